"""The sections that test the error bars: on held-out rows, and by the sampler's diagnostics."""

from collections.abc import Iterator

import pandas as pd

from ..comparison.scores import PROPER, differences
from ..comparison.verdict import RUINOUS, miscalibrated, void_scores
from ..data.text import listed, number, percent, with_error
from ..fits.export import datatree
from ..inference.sampling.convergence import MAX_R_HAT, MIN_EFFECTIVE_DRAWS
from . import arviz_figures as az
from .blocks import Block, Figure, Table
from .view import View

# Scores that differ by no more than this share of their size differ by rounding.
_ROUNDING = 1e-6
_LABELS = {
    "log_density": "log density ↑",
    "crps": "CRPS ↓",
    "rmse": "RMSE ↓",
    "width": "interval width",
    "interval_score": "interval score ↓",
    "squared_error": "squared error ↓",
}


def calibration(view: View) -> Iterator[Block]:
    record, analysis = view.record, view.analysis
    if record.scored is None or not record.held_out:
        return
    methods = list(record.held_out)
    regions = [("all", len(record.scored), analysis.table.coverage[methods])]
    for column in analysis.main_inputs[: 1 + (analysis.noise_input in analysis.main_inputs[1:2])]:
        for (low, high, rows), shares in pd.DataFrame(analysis.regions(column)).iterrows():
            regions.append((record.data.where(column, low, high), rows, shares[methods]))
    yield Table(
        ["where", "rows", *methods],
        [
            [name, f"{rows:,}", *(f"{each:.1%}" for each in shares)]
            for name, rows, shares in regions
        ],
        f"The share of held-out rows inside the {percent(view.level)} interval, overall and by region. "
        "A miss is marked if it matters and chance does not explain it.",
        frozenset(
            (index, place + 2)
            for index, (_, rows, shares) in enumerate(regions)
            for place, share in enumerate(shares)
            if miscalibrated(share, rows / analysis.design_effect, view.level)
        ),
    )
    pits = {
        name: rows["pit"].values
        for name, rows in record.held_out.items()
        if rows["pit"].notnull().any()
    }
    if len(record.scored) >= 10 and pits:
        yield Figure(
            az.pit(pits, view.colours),
            "Calibration at every level at once. A calibrated method's line stays near zero; ArviZ "
            "shades the range that chance allows, or marks the points outside it. Up then down means "
            "that the error bars are too narrow for most rows, and down then up, too wide.",
        )


def scores(view: View) -> Iterator[Block]:
    held_out, table = view.record.held_out, view.analysis.table
    if not held_out:
        return
    shown, void = [name for name in _LABELS if name in table], void_scores(view.analysis)

    def cell(method: str, name: str, value: float, error: float) -> str:
        return (
            "not trusted" if method in void and name == "log_density" else with_error(value, error)
        )

    yield Table(
        ["method", *(_LABELS[name] for name in shown)],
        [
            [
                method,
                *(
                    cell(method, name, table[name][method], table[f"{name}_se"][method])
                    for name in shown
                ),
            ]
            for method in held_out
        ],
        "Means per held-out row ± one standard error; arrows point to better. Log density and CRPS "
        "judge the whole distribution, RMSE the mean alone, and the interval score the width and "
        "the misses together."
        + " A dash marks a score that a method's output does not allow: an interval alone has no density."
        * bool(table.log_density[list(held_out)].isna().any())
        + " A log density is not trusted if fits that failed their own checks have ruined it."
        * bool(void),
    )
    if len(held_out) < 2 or len(view.record.scored or ()) < 2:
        return
    paired = {name: differences(held_out, name) for name in PROPER}
    yield Table(
        ["method", *(_LABELS[name] for name in paired)],
        [
            [
                method,
                *(
                    "–"
                    if method not in each.index
                    else "best"
                    if each.index[0] == method
                    else "the same"
                    if abs(each.difference[method]) <= _ROUNDING * abs(each[name][method])
                    else cell(method, name, each.difference[method], each.difference_se[method])
                    for name, each in paired.items()
                ),
            ]
            for method in held_out
        ],
        "Each score less the best method's, paired row by row. Pairing cancels the luck of the rows, "
        "so use these errors to compare methods. A gap under two of them is no clear difference.",
    )
    near = paired["log_density"].difference >= -RUINOUS
    if near.sum() > 1:
        far = "" if near.all() else f" Too far behind to draw: {listed(near.index[~near])}."
        yield Figure(
            [az.comparison(paired["log_density"][near], view.colours)],
            f"The paired gaps in log density, ± one standard error.{far}",
        )


def sensitivity(view: View) -> Iterator[Block]:
    if shifts := view.record.shifts:
        yield Table(
            [
                "method",
                "hyperprior",
                "model",
                "noise",
                "noise sd",
                "function sd",
                "function sd, beyond",
                "curve moves by",
            ],
            [
                [
                    each.method,
                    each.prior,
                    each.model or "failed",
                    each.noise,
                    *(
                        f"×{number(ratio)}"
                        for ratio in (
                            each.noise_sd_ratio,
                            each.function_sd_ratio,
                            each.beyond_sd_ratio,
                        )
                    ),
                    number(each.mean_shift, 1),
                ]
                for each in shifts
            ],
            "Each method refitted to all rows, with the model chosen afresh, against its "
            "original fit. The Gamma prior on α keeps its "
            "mean, with a tenth of the variance or ten times it. The curve's move is in total sds.",
        )


def sampler(view: View) -> Iterator[Block]:
    needed = {"r_hat", "effective_draws", "divergences"}
    fits = {name: fit for name, fit in view.record.fits.items() if needed <= set(fit.diagnostics)}
    if fits:
        yield Table(
            ["method", "largest R-hat", "fewest effective draws", "divergences", "converged"],
            [
                [
                    name,
                    f"{fit.diagnostics['r_hat']:.3f}",
                    f"{fit.diagnostics['effective_draws']:.0f}",
                    f"{fit.diagnostics['divergences']:.0f}",
                    "yes" if fit.trusted else "no",
                ]
                for name, fit in fits.items()
            ],
            "Judged on the noise and on the curve at up to 25 rows, or on the hyperparameters where "
            f"only those are sampled. R-hat must be at most {MAX_R_HAT}, "
            f"with at least {MIN_EFFECTIVE_DRAWS} effective draws.",
        )
        trees = {
            name: datatree(fit, view.landmarks.rows[:2])
            for name, fit in fits.items()
            if fit.sample_stats
        }
        traces = [
            az.chains(tree, name, label)
            for variable, label in (("noise_sd", "noise sd"), ("function", "the curve"))
            for name, tree in az.one_value(trees, variable, -1).items()
        ]
        if traces:
            yield Figure(
                traces,
                f"Each chain's draws where {view.landmarks.labels[:2][-1]}. They should overlap "
                "like static, with no drift and no flat stretches.",
            )
    if checked := [each for each in view.record.outcomes if each.loo]:
        table = view.analysis.table
        yield Table(
            ["method", "leave-one-out", "held out", "rows with Pareto k > 0.7"],
            [
                [
                    each.name,
                    with_error(each.loo["log_density"], each.loo["log_density_se"]),
                    with_error(table.log_density[each.name], table.log_density_se[each.name]),
                    f"{each.loo['unreliable_rows']:.0f} of {each.loo['rows']:.0f}",
                ]
                for each in checked
            ],
            "Log density per row by ArviZ's PSIS leave-one-out, which is valid only for the true "
            "posterior. It trains on more rows and does not choose the model afresh, so expect it "
            "to be a little higher. It is unreliable for rows with a high Pareto k.",
        )
