"""The thesis's figures 4.1, 4.3 and 4.6, with every method."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
from scipy.stats import norm

from bayes_compare.api import fit
from bayes_compare.arrays import Array, generator
from bayes_compare.comparison.scores import mean_and_error
from bayes_compare.data.text import listed, number, with_error
from bayes_compare.fits.fit import Fit
from bayes_compare.fits.summary import typical_sds
from bayes_compare.methods import resolve
from bayes_compare.models.curves.noise import NoiseCurve
from bayes_compare.models.prior import Prior
from bayes_compare.report.blocks import Block, Figure, Image, Table, Text
from bayes_compare.report.drawing import colours, new_axes
from bayes_compare.study.charts import finished, lines
from bayes_compare.study.contract import Claim, Conclusion, Study, Tables, Task
from bayes_compare.study.summary import median
from bayes_compare.study.verdicts import every, mean_between, median_between

from .claims import annotated, near_on_average, on_average

_METHODS = ("evidence", "map", "bootstrap", "hmc", "ml")
_EXPERIMENT = ("evidence:plug_in", *_METHODS)
# hmc takes ten times as long as the rest, so it gets only the first subsets of experiment 1.
_SAMPLED_SUBSETS = 20
_VARIANCE = 0.05
_SOURCES = {
    "Experiment 1: the evidence's mean test|without extreme": "Thesis, experiment 1: its test log densities",
    "Experiment 1": "Thesis, experiment 1: maximum likelihood underestimates the noise, and predicts worse",
    "Figure 4.3": "Thesis, figure 4.3: the bias in the variance of five values",
    "Figure 4.1": "Thesis, figure 4.1: constant noise is overconfident where the noise is large",
}
_PRIOR = Prior(weight_precision=0.1, noise_weight_precision=0.1, shared_intercept=True)
# Ways in which the thesis's experiment 1 may differ from ours.
_RUNS_ON, _NOISE_ALONE, _WIDE = (
    "with the noise curve left to run on beyond the training rows",
    "without the curve's own variance",
    "with the bases spread over all 1,000 rows",
)
# The thesis compares estimates of the variance, and not means of its posterior.
_FIVE_VALUES = {
    "evidence": "evidence:plug_in",
    "map": "map:plug_in",
    "bootstrap": "bootstrap",
    "exact": "exact",
    "ml": "ml",
}


def study(quick: bool) -> Study:
    return Study(
        "The bias in an estimate of the noise",
        "Which methods underestimate the noise on few rows, and what does it cost to hold the "
        "noise constant? (Thesis, chapter 4.)",
        [
            *(Task(two_noise_models, (n,)) for n in range(1 if quick else 10)),
            *(Task(five_values, (n,)) for n in range(4 if quick else 20)),
            *(Task(experiment_1, (n,)) for n in range(3 if quick else 100)),
            *(Task(other_readings, (n,)) for n in range(3 if quick else 100)),
        ],
        conclude,
    )


def two_noise_models(replicate: int) -> Tables:
    """Figure 4.1. Coverage is computed from the true distribution, and weighted by density."""
    rng, curves, scores = generator(0, "figure 4.1", replicate), [], []
    x, grid = rng.standard_normal(100), np.linspace(-2.5, 2.5, 51)
    y, truth = (
        rng.normal(np.sin(x), np.sqrt(0.05 + 0.2 * x**2)),
        norm(np.sin(grid), np.sqrt(0.05 + 0.2 * grid**2)),
    )
    for method in _METHODS:
        for noise in ("constant", "rbf:5"):
            at = fit(x, y, method, "rbf:5", noise, replicate).predict(grid)
            covered, labels = (
                truth.cdf(at.upper) - truth.cdf(at.lower),
                {"method": method, "noise": noise},
            )
            sparse = np.average(covered, weights=norm.pdf(grid) * (np.abs(grid) > 1.5))
            scores.append({**labels, "replicate": replicate, "sparse_coverage": sparse})
            curves.append(
                pd.DataFrame({**labels, "x": grid, "mean": at["mean"], "sd": at.total_sd})
            )
    example = {"bands": pd.concat(curves), "band_rows": pd.DataFrame({"x": x, "y": y})}
    return {"coverage": pd.DataFrame(scores), **({} if replicate else example)}


def five_values(batch: int) -> Tables:
    """Figure 4.3: the variance of five values with an unknown mean. `exact` stands for `hmc`."""
    rows = [
        {
            "method": method,
            "mean": y.mean(),
            "squares": 5 * y.var(),
            "ratio": typical_sds(fit(np.arange(5), y, spec, "poly:0", "constant"))["noise_sd"] ** 2
            / _VARIANCE,
        }
        for y in generator(0, "figure 4.3", batch).normal(0, np.sqrt(_VARIANCE), (50, 5))
        for method, spec in _FIVE_VALUES.items()
    ]
    return {"five_values": pd.DataFrame(rows)}


def _experiment_rows(subset: int) -> tuple[Array, Array, Array, Array]:
    """The inputs, targets and noise variances of 1,000 rows, and which ten are in this subset."""
    rng = generator(0, "experiment 1")
    x = rng.standard_normal(1000)
    variance = 0.05 + 0.05 * x**2
    y = rng.normal(np.sin(0.35 * np.pi * x), np.sqrt(variance))
    return x, y, variance, np.arange(1000) // 10 == subset


def _experiment_fit(x: Array, y: Array, method: str, seed: int) -> Fit:
    return fit(x, y, method, "rbf:4", "rbf:4", seed, prior=_PRIOR, scale=False)


def experiment_1(subset: int) -> Tables:
    """Figure 4.6: train on ten of 1,000 rows, and test on the rest."""
    x, y, variance, own = _experiment_rows(subset)
    grid, curves, scores = np.linspace(-2, 2, 21), [], []
    for method in _EXPERIMENT:
        if method == "hmc" and subset >= _SAMPLED_SUBSETS:
            continue
        fitted = _experiment_fit(x[own], y[own], method, subset)
        at, labels = fitted.predict(grid), {"method": method, "subset": subset}
        curves.append(
            pd.DataFrame(
                {**labels, "x": grid, "mean": at["mean"], "noise_variance": at.noise_sd**2}
            )
        )
        scores.append(
            {
                **labels,
                "estimated": float(np.mean(fitted.predict(x[own]).noise_sd ** 2)),
                "true": variance[own].mean(),
                "log_density": fitted.log_density(x[~own], y[~own]).mean(),
                "trusted": fitted.trusted,
            }
        )
    return {"experiment": pd.DataFrame(scores), "experiment_curves": pd.concat(curves)}


@cache
def _fit_to_all_rows() -> Fit:
    """Its bases span all 1,000 rows, which are the same for every subset."""
    x, y, _, _ = _experiment_rows(0)
    return _experiment_fit(x, y, "ml", 0)


def other_readings(subset: int) -> Tables:
    """Experiment 1's test log density, with one thing changed that the thesis may have done otherwise."""
    x, y, _, own = _experiment_rows(subset)
    wide, new, found = _fit_to_all_rows().parts[0].model, x[~own, None], []
    for method in ("evidence:plug_in", "ml"):
        fitted = _experiment_fit(x[own], y[own], method, subset)
        (part,) = fitted.parts
        assert isinstance(part.model.noise, NoiseCurve)
        noise = replace(part.model.noise, low=np.array([-np.inf]), high=np.array([np.inf]))
        (spread_out,) = resolve(method).fit(wide, fitted.data, generator(subset)).parts
        ours = part.posterior.predict(part.model, new)
        running_on = part.posterior.predict(replace(part.model, noise=noise), new)
        widely = spread_out.posterior.predict(wide, new)
        for reading, mean, sd in (
            (_RUNS_ON, running_on.mean, running_on.total_sd),
            (_NOISE_ALONE, ours.mean, ours.noise_sd),
            (_WIDE, widely.mean, widely.total_sd),
        ):
            density = norm.logpdf(y[~own], mean, sd).mean()
            found.append({"method": method, "reading": reading, "log_density": density})
    return {"readings": pd.DataFrame(found)}


def _reasons(tables: Tables) -> dict[str, str]:
    """What the other readings give for each of the thesis's two test log densities."""
    ours = tables["experiment"].query("method == 'evidence:plug_in'").log_density.to_numpy()
    bayes, ml = (
        each.groupby("reading", sort=False).log_density
        for _, each in tables["readings"].groupby("method", sort=False)
    )
    means = (f"{with_error(*mean_and_error(each.to_numpy()))} {name}" for name, each in bayes)
    medians = (f"{with_error(*median(each))} {name}" for name, each in ml)
    return {
        "mean test log density": f"We tried three other readings of the thesis. It is {listed(means)}. "
        f"A total over a subset's ten rows, in place of a mean, would be "
        f"{with_error(*mean_and_error(10 * ours))}.",
        "without extreme": "The thesis does not say which values it omits, or where its bases lie. The "
        f"median is {listed(medians)}.",
    }


def _experiment_scores(tables: Tables) -> pd.DataFrame:
    groups = tables["experiment"].groupby("method", sort=False)
    return pd.DataFrame(
        [
            (
                *mean_and_error(each.estimated / each.true.mean()),
                *median(each.estimated / each.true),
                each.log_density.mean(),
                *median(each.log_density),
                1 - each.trusted.mean(),
            )
            for _, each in groups
        ],
        [name for name, _ in groups],
        ["ratio", "ratio_se", "typical", "typical_se", "mean", "median", "median_se", "doubted"],
    )


def _claims(tables: Tables) -> Iterator[Claim]:
    rows = tables["experiment"]
    rows = rows.assign(ratio=rows.estimated / rows.groupby("method").true.transform("mean"))
    ratio, density = (
        rows.pivot_table(name, "subset", "method") for name in ("ratio", "log_density")
    )
    bayes, ml = density["evidence:plug_in"], density["ml"]
    yield near_on_average(
        "Experiment 1: the evidence's noise variance over the true one",
        1,
        ratio["evidence:plug_in"],
        0.2,
    )
    yield on_average(
        "Experiment 1: that of penalised ml is below 0.7",
        "systematically low",
        ratio["ml"],
        high=0.7,
    )
    yield near_on_average("Experiment 1: the evidence's mean test log density", -9.5, bayes, 2)
    yield Claim(
        "Experiment 1: that of ml without extreme values (we take the median), to within 4",
        "-17.5",
        with_error(*median(ml)),
        median_between(ml, -21.5, -13.5),
    )
    yield Claim(
        "Experiment 1: the evidence has the higher test log density in most subsets",
        "−9.5 against −17.5",
        f"{number(bayes.median())} against {number(ml.median())}",
        median_between(bayes - ml, 0),
    )
    ratios = tables["five_values"].groupby("method").ratio
    for method, expected, equation in (("ml", 0.8, "(4.11)"), ("evidence", 1, "(4.13)")):
        claim = f"Figure 4.3, {equation}: {method}'s variance of five values over the true one"
        yield near_on_average(claim, expected, ratios.get_group(method), 0.1)
    for method, own in tables["coverage"].groupby("method", sort=False):
        covered = own.pivot_table("sparse_coverage", "replicate", "noise")
        steady, varying = covered["constant"], covered["rbf:5"]
        yield Claim(
            f"Figure 4.1, {method}: where rows are sparse, constant noise covers under 90% and "
            f"varying noise covers more",
            "constant noise is overconfident",
            f"{steady.mean():.0%} and {varying.mean():.0%}",
            every([mean_between(steady, high=0.9), mean_between(varying - steady, 0)]),
        )


def _bands(tables: Tables) -> Iterator[Image]:
    points = tables["band_rows"]
    for (method, noise), rows in tables["bands"].groupby(["method", "noise"], sort=False):
        axes, colour = (
            new_axes("x", "y", f"{method}, {noise} noise"),
            colours(_METHODS)[str(method)],
        )
        axes.fill_between(
            rows.x, rows["mean"] - rows.sd, rows["mean"] + rows.sd, color=colour, alpha=0.25, lw=0
        )
        axes.plot(rows.x, rows["mean"], color=colour)
        axes.plot(points.x, points.y, "k.", ms=3)
        yield finished(axes, xlim=(-2.6, 2.6), ylim=(-3.5, 3.5))


def _likelihoods(tables: Tables) -> list[Image]:
    """For the first sample of five."""
    first = tables["five_values"].iloc[0]
    means, variances = (
        first["mean"] + np.linspace(-1, 1, 60) * np.sqrt(first.squares / 3),
        np.linspace(0.02, 1.2, 80) * first.squares,
    )
    joint = variances[:, None] ** -2.5 * np.exp(
        -(first.squares + 5 * (means - first["mean"]) ** 2) / 2 / variances[:, None]
    )
    contours, curves = (
        new_axes("mean", "variance", "The likelihood of five values"),
        new_axes("variance", "likelihood over its peak"),
    )
    contours.contour(means, variances, joint, 6, colors="k", linewidths=0.8)
    for method, label, count in (
        ("ml", "at the best mean", 5),
        ("evidence", "with the mean integrated out", 4),
    ):
        curve = variances ** (-count / 2) * np.exp(-first.squares / 2 / variances)
        curves.plot(variances, curve / curve.max(), color=colours(_METHODS)[method], label=label)
    return [finished(contours), finished(curves)]


def _experiment(tables: Tables) -> Iterator[Block]:
    groups, panels = (
        tables["experiment_curves"].groupby(["method", "x"], sort=False, as_index=False),
        [],
    )
    for column, combine, title in (
        ("mean", "mean", "Mean over subsets"),
        ("noise_variance", "mean", "Mean over subsets"),
        ("noise_variance", "median", "Median over subsets"),
    ):
        rows = groups[[column]].agg(combine)
        axes, x = (
            lines(rows, "x", column, "method", title=title, log="y" * (column != "mean")),
            rows.x.unique(),
        )
        axes.plot(
            x,
            np.sin(0.35 * np.pi * x) if column == "mean" else 0.05 + 0.05 * x**2,
            "k",
            lw=2.5,
            alpha=0.4,
            label="truth",
        )
        panels.append(finished(axes, ylabel=column.replace("_", " ")))
    yield Figure(
        panels, "After figure 4.6. The methods agree on the curve, and differ on the noise."
    )
    yield Table(
        [
            "method",
            "noise variance over true, mean",
            "the same, median",
            "test log density, mean",
            "the same, median",
            "not trusted",
        ],
        [
            [
                str(name),
                with_error(row.ratio, row.ratio_se),
                with_error(row.typical, row.typical_se),
                number(row["mean"]),
                with_error(row["median"], row.median_se),
                f"{row.doubted:.0%}",
            ]
            for name, row in _experiment_scores(tables).iterrows()
        ],
        "At the training inputs, and on the other 990 rows. Every fit counts, also one that "
        f"marked itself as not to be trusted. hmc has only the first {_SAMPLED_SUBSETS} subsets.",
    )
    yield Text(
        "The thesis's method is evidence:plug_in. A method that integrates over the noise curve "
        "reports the posterior mean of "
        "the variance, which on ten rows under a vague prior lies far above its peak."
    )


def conclude(tables: Tables) -> Conclusion:
    scores, ratios = (
        _experiment_scores(tables),
        tables["five_values"].groupby("method", sort=False).ratio,
    )
    covered = tables["coverage"].groupby("noise").sparse_coverage.mean()
    shared = tables["experiment"].pivot_table("log_density", "subset", "method").dropna()
    return Conclusion(
        [
            f"On ten rows, penalised maximum likelihood finds {scores.ratio['ml']:.0%} of the "
            f"noise variance, and the thesis's method, evidence:plug_in, "
            f"{scores.ratio['evidence:plug_in']:.0%}. "
            f"Where rows are sparse and noisy, 95% intervals cover {covered['constant']:.0%} with "
            f"constant noise and "
            f"{covered['rbf:5']:.0%} with varying noise, on average over the methods.",
            "On ten rows, over the subsets that every method has, the best median test log density is that "
            f"of {shared.median().idxmax()}. Without "
            "plug_in, evidence also integrates over the noise, which the thesis does not.",
        ],
        annotated(_claims(tables), _SOURCES, _reasons(tables)),
        {
            "Experiment 1": list(_experiment(tables)),
            "The variance of five values": [
                Figure(
                    _likelihoods(tables),
                    "After figure 4.3. The contours widen upwards, so integrating out the mean "
                    "moves the peak to a larger variance.",
                ),
                Table(
                    ["method", "estimated over true variance"],
                    [
                        [str(name), with_error(*mean_and_error(each.to_numpy()))]
                        for name, each in ratios
                    ],
                    "Means over many samples, with evidence and map under plug_in. Without it they "
                    "give the posterior mean, as exact and hmc do, which divides by N − 3 and not "
                    "by N − 1. The bootstrap allows for its uncertainty about the noise in the same way.",
                ),
            ],
            "Constant and varying noise": [
                Figure(
                    list(_bands(tables)),
                    "After figure 4.1: ± one total sd, where the true variance is 0.05 + 0.2x². "
                    "Look at the two ends.",
                )
            ],
        },
    )
