"""The thesis's figures 3.1 to 3.4, and its bounds on what rows do to an error bar."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from bayes_compare.api import fit
from bayes_compare.arrays import Array, generator
from bayes_compare.data.text import number
from bayes_compare.models.curves.bases import GaussianBasis
from bayes_compare.models.prior import Prior
from bayes_compare.models.specs import Spec
from bayes_compare.models.spectrum import Spectrum
from bayes_compare.report.blocks import Figure, Text
from bayes_compare.study.charts import finished, lines
from bayes_compare.study.contract import Claim, Conclusion, Study, Tables, Task

from .claims import annotated, near

_NOISE_VARIANCE = 0.1
_SOURCES = {
    r"^\(3\.|Figure 3\.[12]": "Thesis, section 3.3: the bounds on an error bar",
    r"Figure 3\.[34]": "Thesis, figures 3.3 and 3.4: error bars against flexibility and distance",
}


def study(quick: bool) -> Study:
    return Study(
        "Bounds on an error bar",
        "How large can an error bar be at a measured point, and what can one more row do to it? "
        "(Thesis, section 3.3.)",
        [
            Task(isolated_rows),
            Task(random_problems, (100 if quick else 2000,)),
            Task(flexibility),
            Task(ten_rows),
        ],
        conclude,
    )


def function_variance(design: Array, at: Array, alpha: float, beta: float) -> Array:
    """(3.10) for any design, even one with too few rows for a fit."""
    spectrum = Spectrum.of_design(design, np.zeros(len(design)), np.ones(len(design)))
    return (at @ spectrum.axes) ** 2 @ (1 / spectrum.curvature(alpha, beta))


def isolated_rows() -> Tables:
    grid = np.linspace(0, 1, 201)[:, None]
    bases, curves = GaussianBasis.place(30, grid, generator(0)), []
    for name, rows in {"none": [], "0.3": [0.3], "0.4": [0.4], "0.3 and 0.4": [0.3, 0.4]}.items():
        design = bases.features(np.reshape(rows, (-1, 1)))
        variance = function_variance(design, bases.features(grid), 1.0, 1 / _NOISE_VARIANCE)
        curves.append(
            pd.DataFrame({"rows": name, "x": grid[:, 0], "variance": _NOISE_VARIANCE + variance})
        )
    return {"isolated": pd.concat(curves)}


def random_problems(count: int) -> Tables:
    """Random bases, precisions and rows, often with more weights than rows. In units of the noise."""
    rng, found = generator(0, "bounds"), []
    for _ in range(count):
        rows, (alpha, beta) = rng.integers(2, 60), np.exp(rng.uniform(-4, 4, 2))
        x = rng.standard_normal((rows + 51, rng.integers(1, 4)))
        family = str(rng.choice(["rbf", "tanh", "sigmoid", "poly"]))
        design = (
            Spec(family, int(rng.integers(1, 5 if family == "poly" else 40)))
            .place(x, rng)
            .features(x)
        )
        before, after = (
            beta * function_variance(design[:n], design, alpha, beta) for n in (rows, rows + 1)
        )
        curvatures = beta * np.linalg.svdvals(design[:rows]) ** 2
        found.append(
            {
                "rows": rows,
                "largest_at_a_row": 1 + before[:rows].max(),
                "largest_rise": (after / before - 1).max(),
                "average": before[:rows].mean(),
                "gamma_over_rows": np.sum(curvatures / (curvatures + alpha)) / rows,
                "average_change": rows * (after - before)[:rows].mean(),
            }
        )
    return {"bounds": pd.DataFrame(found)}


def flexibility() -> Tables:
    """49 bases on 200 rows. α is fixed in turn, and the last row lets the evidence choose it."""
    rng, found = generator(0, "flexibility"), []
    x = rng.standard_normal(200)
    y = np.sin(x) + rng.normal(0, np.sqrt(_NOISE_VARIANCE), 200)
    for alpha in [*np.geomspace(1e-3, 1e3, 40), None]:
        prior = Prior.improper(weight_precision=alpha, shared_intercept=True)
        fitted = fit(x, y, "evidence:plug_in", "rbf:49", "constant", prior=prior, scale=False)
        at, numbers, (w,) = fitted.predict(x), fitted.diagnostics, fitted.parts[0].posterior.weights
        misfit = (
            numbers["noise_precision"] * np.sum((at["mean"].values - y) ** 2)
            + numbers["weight_precision"] * w @ w
        )
        found.append(
            {
                "chosen": alpha is None,
                "alpha": numbers["weight_precision"],
                "gamma": numbers["effective_parameters"],
                **{
                    f"{name} variance": float(np.mean(at[f"{name}_sd"] ** 2))
                    for name in ("function", "noise", "total")
                },
                "misfit": misfit / 2,
            }
        )
    return {"flexibility": pd.DataFrame(found)}


def ten_rows() -> Tables:
    rng, grid = generator(0, "ten rows"), np.linspace(-3, 3, 200)
    x = rng.uniform(-3, 3, 10)
    y = np.sin(x) + rng.normal(0, 0.1, 10)
    prior = Prior(noise_precision=100, shared_intercept=True)
    at = fit(x, y, "evidence:plug_in", "rbf:20", "constant", prior=prior, scale=False).predict(grid)
    curve = {
        "x": grid,
        "mean": at["mean"],
        "sd": at.function_sd,
        "distance": np.abs(grid[:, None] - x).min(axis=1),
    }
    return {"example": pd.DataFrame(curve), "example_rows": pd.DataFrame({"x": x, "y": y})}


def _claims(tables: Tables) -> Iterator[Claim]:
    bounds, curves = (
        tables["bounds"],
        tables["isolated"].pivot_table("variance", "x", "rows") / _NOISE_VARIANCE,
    )
    most, rise, changes = (
        bounds.largest_at_a_row.max(),
        bounds.largest_rise.max(),
        bounds.average_change,
    )
    yield Claim(
        "(3.16): at a row, the total variance is at most twice the noise variance",
        "≤ 2",
        f"at most {most:.6f}",
        most <= 2 + 1e-9,
    )
    yield Claim(
        "(3.23): one more row never raises the function variance",
        "no rise",
        f"largest relative change {rise:.1e}",
        rise <= 1e-9,
    )
    yield near(
        "(3.25): the average function variance is γ/N of the noise variance; the largest gap",
        0,
        (bounds.average - bounds.gamma_over_rows).abs().max(),
        1e-9,
    )
    yield Claim(
        "(3.29): N times the average change lies between −1 and 0 noise variances",
        "−1 to 0",
        f"{number(changes.min())} to {number(changes.max())}",
        -1 - 1e-9 <= changes.min() <= changes.max() <= 1e-9,
    )
    before, after = curves.iloc[60][["none", "0.3"]]
    yield Claim(
        "Figure 3.1: one row pulls the variance below twice the noise",
        "< 2",
        f"from {number(before)} to {number(after)}",
        after < 2 < before,
    )
    excess = (curves["0.3 and 0.4"] - curves[["0.3", "0.4"]].min(axis=1)).max()
    yield Claim(
        "Figure 3.2: the single rows' envelope bounds the variance with both",
        "never above",
        f"at most {number(excess)}",
        excess <= 1e-9,
    )
    sweep, best = (
        tables["flexibility"].query("not chosen"),
        tables["flexibility"].query("chosen").iloc[0],
    )
    for part, name, words, sign in (
        ("b", "function variance", "rises", 1),
        ("c", "noise variance", "falls", -1),
    ):
        order = sweep.gamma.corr(sweep[name], method="spearman")
        yield Claim(
            f"Figure 3.3{part}: the {name} {words} with γ (rank correlation past ±0.9)",
            words,
            number(order, 2),
            sign * order > 0.9,
        )
    yield near("Figure 3.3e: at the evidence's α and β the misfit is N/2", 100, best.misfit, 0.01)
    yield near(
        "Figure 3.3d: the total variance there, over its minimum",
        1,
        best["total variance"] / sweep["total variance"].min(),
        0.05,
    )
    order = tables["example"].sd.corr(tables["example"].distance, method="spearman")
    yield Claim(
        "Figure 3.4: error bars grow away from the rows (rank correlation above 0.5)",
        "they grow",
        number(order, 2),
        order > 0.5,
    )


def _turn(sweep: pd.DataFrame) -> str:
    """Why the noise variance does not fall all the way, if it has a minimum."""
    least = sweep.loc[sweep["noise variance"].idxmin()]
    if least.gamma == sweep.gamma.max():
        return ""
    return (
        f"It falls until γ is {least.gamma:.0f}, and then rises, as "
        "N − γ shrinks faster than the residuals."
    )


def conclude(tables: Tables) -> Conclusion:
    claims, isolated, sweep = list(_claims(tables)), tables["isolated"], tables["flexibility"]
    guides = {"noise, and twice that": _NOISE_VARIANCE, "": 2 * _NOISE_VARIANCE}
    isolated = isolated.assign(rows="rows at " + isolated.rows).replace({"rows at none": "no rows"})
    rows = [
        finished(lines(each, "x", "variance", "rows", log="y"), guides, ylabel="total variance")
        for each in (isolated[isolated.rows.isin(["no rows", "rows at 0.3"])], isolated)
    ]
    panels = []
    for name in ("alpha", "function variance", "noise variance", "total variance", "misfit"):
        axes = lines(sweep.query("not chosen"), "gamma", name, log="y" * (name == "alpha"))
        axes.plot(*sweep.query("chosen")[["gamma", name]].iloc[0], "ko", mfc="none", ms=9)
        panels.append(finished(axes, xlabel="effective weights γ"))
    example, points = tables["example"], tables["example_rows"]
    axes = lines(example, "x", "mean")
    axes.fill_between(
        example.x, example["mean"] - example.sd, example["mean"] + example.sd, alpha=0.25, lw=0
    )
    axes.plot(points.x, points.y, "k.")
    average = lines(tables["bounds"][:400], "gamma_over_rows", "average", marker=".")
    return Conclusion(
        [
            "At a measured point the total variance "
            f"{'never exceeds' if claims[0].holds else 'can exceed'} twice "
            "the noise variance, and one more row "
            f"{'never widens' if claims[1].holds else 'can widen'} an error "
            "bar anywhere, so long as α and β stay as they are. That "
            f"was tested on {len(tables['bounds']):,} "
            "random problems.",
            f"The total variance at a row was {claims[0].measured} times the noise variance. So where there "
            "are data, an error bar is mostly a statement about the noise.",
        ],
        annotated(claims, _SOURCES, {"3.3c": _turn(sweep.query("not chosen"))}),
        {
            "One row, then two": [
                Figure(
                    rows,
                    "After figures 3.1 and 3.2, with 30 Gaussian bases and α = 1. Each row pulls "
                    "the variance under the upper dotted line.",
                )
            ],
            "The average error bar": [
                Figure(
                    [finished(average, xlabel="γ / N", ylabel="mean function / noise variance")],
                    "(3.25): each dot is a random problem, and all should lie on the diagonal.",
                ),
                Figure(
                    panels,
                    "After figure 3.3: averages over 200 rows as α varies. The circle marks the "
                    "evidence's choice.",
                ),
            ],
            "Away from the rows": [
                Figure(
                    [finished(axes, ylabel="y")],
                    "After figure 3.4: ± one function sd, from 20 bases on 10 rows.",
                ),
                Text(
                    "The theorems take α and β as fixed. Estimating them afresh after a new row "
                    "can widen an error bar."
                ),
            ],
        },
    )
