"""Simulation-based calibration (Talts and others 2018).

Draw the truth from the prior, and data from the truth. Among draws from a correct posterior, the
rank of the truth is then uniform.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.stats import chisquare

from bayes_compare.arrays import Array, generator
from bayes_compare.comparison.attempt import attempt
from bayes_compare.data.prepare import prepare
from bayes_compare.data.text import listed, number
from bayes_compare.fits.transformed import predictor_of
from bayes_compare.methods import resolve
from bayes_compare.models.prior import Prior
from bayes_compare.models.weight_prior import WeightPrior
from bayes_compare.report import arviz_figures as az
from bayes_compare.report.blocks import Block, Figure, Table
from bayes_compare.report.drawing import colours
from bayes_compare.selection.recipe import Recipe
from bayes_compare.selection.setup import set_up
from bayes_compare.study.contract import Claim, Conclusion, Study, Tables, Task
from bayes_compare.study.verdicts import Verdict, every, share_between

# Calibration needs a proper prior on everything.
_PRIOR = Prior(shared_intercept=True, weight_shape=3, weight_rate=3, noise_shape=3, noise_rate=0.3)
_SHORT = "chains=2:draws=300:tune=300:retry=false"
_SETTINGS: dict[str, tuple[str, str, tuple[str, ...]]] = {
    "A basis with constant noise": (
        "rbf:8",
        "constant",
        ("evidence", "map", "exact", f"hmc:{_SHORT}", f"hmc:form=joint:{_SHORT}"),
    ),
    "A basis with varying noise": ("rbf:4", "rbf:3", ("evidence", "map", f"hmc:{_SHORT}")),
    "A network": ("mlp:3", "constant", ("evidence", "map", f"hmc:{_SHORT}")),
}
_SETS = 200
# hmc takes five times as long on a network, and so gets only the first data sets. On 100, χ² still expects
# five ranks in each bin.
_SAMPLED_NETWORKS = 100
_ROWS = 15
_DRAWS = 100
_SIGNIFICANCE = 0.01
# Twice as many misses as a right posterior has.
_LEAST_HELD = 0.8


def study(quick: bool) -> Study:
    settings = list(_SETTINGS)[: 1 if quick else None]
    return Study(
        "Is each posterior the right one?",
        f"When the truth is drawn from the prior, does each Bayesian method rank it uniformly "
        f"among its draws? With {_ROWS} rows, "
        "the samplers and the quadrature should, and the Gaussian approximations need not.",
        [Task(ranks, (setting, n)) for setting in settings for n in range(12 if quick else _SETS)],
        conclude,
    )


def _from_prior(groups: WeightPrior, rng: np.random.Generator) -> Array:
    alphas = np.array([rng.gamma(each.shape, 1 / each.rate) for each in groups.hyperpriors])
    return rng.normal(0, groups.precisions(alphas) ** -0.5)


def ranks(setting: str, replicate: int) -> Tables:
    spec, noise, methods = _SETTINGS[setting]
    if spec.startswith("mlp") and replicate >= _SAMPLED_NETWORKS:
        methods = tuple(each for each in methods if not each.startswith("hmc"))
    rng, recipe = generator(0, setting, replicate), Recipe(spec, noise, _PRIOR, replicate)
    x, at = rng.uniform(-2, 2, (_ROWS, 1)), np.array([[0.5]])
    # Bases are placed by the inputs alone, so any targets give the model that will be fitted.
    (model,) = set_up(prepare(x, rng.standard_normal(_ROWS), False), recipe).choice.models
    w = _from_prior(model.weight_prior, rng)
    u = (
        np.log([rng.gamma(_PRIOR.noise_shape, 1 / _PRIOR.noise_rate)])
        if model.constant_noise
        else _from_prior(model.noise_prior, rng)
    )
    rows = np.vstack([at, x])
    (function,), (sd,) = (
        model.mean.values(w[None], rows),
        np.exp(-model.noise.values(u[None], rows) / 2),
    )
    problem, found = set_up(prepare(x, rng.normal(function, sd)[1:], False), recipe), []
    for method in methods:
        made = attempt(
            resolve(method), problem, lambda fit: predictor_of(fit).draw(at, _DRAWS, rng)
        )
        labels = {
            "setting": setting,
            "replicate": replicate,
            "method": method.removesuffix(f":{_SHORT}"),
            "error": made.error,
        }
        for quantity, name, truth in (
            ("the curve", "function", function[0]),
            ("the noise sd", "noise_sd", sd[0]),
        ):
            below = np.nan if made.error else np.sum(getattr(made.scores, name) < truth)
            found.append(
                {**labels, "quantity": quantity, "rank": (below + rng.random()) / (_DRAWS + 1)}
            )
    return {"ranks": pd.DataFrame(found)}


def _chance(values: pd.Series) -> float:
    """Of ranks this uneven, by χ² on bins that are finer in the tails."""
    edges = np.array([0, 0.05, 0.2, 0.4, 0.6, 0.8, 0.95, 1])
    return float(
        chisquare(np.histogram(values.dropna(), edges)[0], np.diff(edges) * values.count()).pvalue
    )


def _section(rows: pd.DataFrame) -> Iterator[Block]:
    groups = rows.groupby(["method", "quantity"], sort=False)["rank"]
    yield Table(
        [
            "method",
            "quantity",
            "data sets",
            "truth in the central 90%",
            "χ² p-value",
            "failed fits",
        ],
        [
            [
                str(method),
                str(quantity),
                str(len(each)),
                f"{each.dropna().between(0.05, 0.95).mean():.0%}",
                number(_chance(each), 2),
                str(each.isna().sum()),
            ]
            for (method, quantity), each in groups
        ],
        "At x = 0.5. Every fit counts, converged or not.",
    )
    for quantity, each in rows.dropna().groupby("quantity"):
        values = {
            str(method): own.to_numpy()
            for method, own in each.groupby("method", sort=False)["rank"]
        }
        yield Figure(
            az.pit(
                values,
                colours(rows.method.unique()),
                f"rank of the truth, for {quantity}",
                "excess of data sets",
            ),
            f"ArviZ's rank plots for {quantity}. A right posterior stays near zero. Up then down "
            f"means too narrow, and one hump means a bias.",
        )


def _calibrated(rows: pd.DataFrame) -> Verdict:
    """Passing a test of uniformity shows little with few data sets, so the tails must be bounded too."""
    values = [each.dropna() for _, each in rows.groupby("quantity")["rank"]]
    # Each method is tested on two quantities.
    if min(map(_chance, values)) < _SIGNIFICANCE / 2:
        return False
    return every(share_between(each.between(0.05, 0.95), _LEAST_HELD) for each in values)


def _why_not(method: str) -> str:
    return (
        ""
        if method.startswith(("exact", "hmc"))
        else "It is an approximation: a Gaussian at one value of the prior's precisions."
    )


def conclude(tables: Tables) -> Conclusion:
    table = tables["ranks"]
    claims = {
        (setting, str(method)): Claim(
            f"{setting}: the ranks of {method} pass a test of uniformity "
            "at the 1% level, and its central 90% "
            f"holds the truth at least {_LEAST_HELD:.0%} of the time",
            "uniform, if the posterior is right",
            f"smallest p = {number(rows.groupby('quantity')['rank'].agg(_chance).min(), 2)}",
            calibrated := _calibrated(rows),
            _why_not(str(method)) * (calibrated is False),
        )
        for (setting, method), rows in table.groupby(["setting", "method"], sort=False)
    }
    verbs = {True: "passed", False: "failed", None: "had too few data sets to tell"}
    answer = [
        f"{setting}: "
        + "; ".join(
            f"{listed(names)} {verb}"
            for verdict, verb in verbs.items()
            if (
                names := [
                    name
                    for (own, name), each in claims.items()
                    if own == setting and each.holds is verdict
                ]
            )
        )
        + "."
        for setting in table.setting.unique()
    ]
    return Conclusion(
        [" ".join(answer)],
        list(claims.values()),
        {str(name): list(_section(rows)) for name, rows in table.groupby("setting", sort=False)},
    )
