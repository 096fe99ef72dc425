"""A simulation's plan, and the work on one of its data sets."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ...arrays import Array, generator
from ...data.dataset import Dataset
from ...data.structure import Structure
from ...data.table import Table
from ...errors import InputError
from ...findings import has_fault
from ...fits.combinations import as_quoted, scaled_inputs
from ...fits.fit import Fit
from ...methods import Method
from ...selection.recipe import Recipe
from ...selection.setup import set_up
from ..analysis import Analysis
from ..attempt import attempt
from ..record import Record
from .design import as_given, planned_rows
from .quantities import Measure, Quantity, ReadBack, probed_inputs, quantities
from .targets import censored, residual_pool, simulated, smearing
from .truth import drawn_truth

NOISES = ("both", "fitted", "resampled")


@dataclass(frozen=True, eq=False)
class Plan:
    """source: the fit from whose posterior the truths are drawn.
    rows: the design, on that fit's scales. stated: as for `as_given`.
    residuals: to resample. Under the noise `both`, every second data set does so.
    """

    source: Fit
    rows: Dataset
    stated: Structure | None
    recipe: Recipe
    methods: Sequence[Method]
    quantities: Sequence[Quantity | ReadBack]
    noise: str
    residuals: Array | None
    level: float
    seed: int

    @classmethod
    def of(
        cls,
        analysis: Analysis,
        methods: Sequence[Method],
        derive: Sequence[str],
        invert: Sequence[float],
        design: Table | None,
        noise: str,
        seed: int,
    ) -> "Plan":
        record, source = analysis.record, _source(analysis)
        _require_whole_equation(record)
        if derive:
            source.derive(derive)  # A mistyped name is an error now, and no failure of the methods.
        residuals = None if noise == "fitted" else residual_pool(source)
        if noise == "resampled" and residuals is None:
            raise InputError(
                "The residuals of counts, proportions, gamma variables and censored values cannot be "
                'resampled. Use --noise fitted (noise="fitted").'
            )
        if analysis.quoted.parameters:
            source = replace(source, parts=as_quoted(source).parts)
        rows = source.data if design is None else planned_rows(design, source)
        return cls(
            source,
            rows,
            record.stated_structure,
            record.recipe(),
            methods,
            quantities(source, analysis.quoted, derive, invert),
            noise,
            residuals,
            record.settings.level,
            seed,
        )


def _source(analysis: Analysis) -> Fit:
    source = analysis.standard
    if source is None or has_fault(source.checks):
        raise InputError(
            "No method passed its own checks, so there is no posterior to draw truths from. Follow the "
            "warnings first."
        )
    if not source.parts[0].model.likelihood.single_output:
        raise InputError(
            "A mixture has no one curve, so there is no truth to test intervals against."
        )
    return replace(source, conformity=None, sample_stats={})


def _require_whole_equation(record: Record) -> None:
    """Files of formats 1 and 2 have an equation's text, and its bounds and priors only in the fits."""
    curves = [fit.parts[0].model.mean.equation for fit in record.fits.values()]
    if record.settings.equation or not all(curves):
        return
    bounded = min(np.isfinite([each.lower, each.upper]).any(axis=0).sum() for each in curves)
    known = getattr(record.recipe().formula, "bounds", None) or {}
    if bounded > len(known) or np.isfinite(curves[0].prior_sd).any():
        raise InputError(
            "An earlier release saved these results, without the equation's bounds and priors. Run the "
            "comparison again, and simulate that."
        )


def one_data_set(plan: Plan, number: int) -> dict[str, pd.DataFrame]:
    """The table `intervals`, with a row for each method and quantity."""
    rng = generator(plan.seed, "simulation", number)
    resampled = plan.residuals is not None and (plan.noise == "resampled" or number % 2 == 1)
    residuals = plan.residuals if resampled else None
    truth = _truth(plan, residuals, rng)
    asked = [each.asked_of(truth, plan.level, rng) for each in plan.quantities]
    rows = as_given(censored(simulated(truth, residuals, rng), plan.source.data, rng), plan.stated)

    fits: list[Fit | None] = [None] * len(plan.methods)
    # Simulated rows can be unfit for the model, as when every trial is a success. That is a miss for all.
    with suppress(InputError, np.linalg.LinAlgError):
        recipe = replace(plan.recipe, seed=int(rng.integers(2**31)))
        problem = set_up(rows, recipe, test_curve=False)
        fits = [attempt(method.for_scoring(), problem).fit for method in plan.methods]
    scores = [
        _scored(measure, true, fit, plan.level).assign(method=method.name)
        for method, fit in zip(plan.methods, fits, strict=True)
        for measure, true in asked
    ]
    return {"intervals": pd.concat(scores).reset_index().assign(resampled=resampled)}


def _truth(plan: Plan, residuals: Array | None, rng: np.random.Generator) -> Fit:
    """With the design for its rows."""
    source, rows = plan.source, plan.rows
    probes = np.vstack([rows.inputs[:0], *probed_inputs(source).values()])
    truth = replace(drawn_truth(source, rows.x, scaled_inputs(source, probes), rng), data=rows)
    if not (rows.transform and rows.log_target):
        return truth
    transform = replace(rows.transform, smearing=smearing(truth, residuals))
    return replace(truth, data=replace(rows, transform=transform).with_scaling(rows.scaling))


def _scored(measure: Measure, true: pd.Series, fit: Fit | None, level: float) -> pd.DataFrame:
    """By quantity, as means over a band's points. One that has no true value is left out."""
    true = _by_point(true).dropna()
    found = pd.DataFrame(np.nan, true.index, ["estimate", "lower", "upper"])
    if fit is not None:
        with suppress(InputError):  # A level that a design lacks, or a response beyond a log scale.
            found = _by_point(measure(fit, level)[found.columns]).reindex(true.index)
    scores = {
        "covered": (found.lower <= true) & (true <= found.upper),
        "width": found.upper - found.lower,
        "error": found.estimate - true,
    }
    return pd.DataFrame(scores, dtype=float).groupby("quantity", sort=False).mean()


def _by_point(values: Any) -> Any:
    """A Series or a DataFrame, indexed by its names and by the position within each."""
    points = values.groupby(level=0).cumcount()
    return values.set_axis(
        pd.MultiIndex.from_arrays([values.index, points], names=["quantity", ""])
    )
