"""One cell of a comparison study: every method on one data set."""

import time
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from ..arrays import Array, generator
from ..comparison.agreement import against, probes
from ..comparison.attempt import Attempt, attempt, external_attempt, reason, reference
from ..comparison.scores import score, summarise
from ..data.dataset import Dataset
from ..data.schema import Column, Schema
from ..errors import InputError
from ..external import External
from ..fits.fit import Fit
from ..fits.transformed import predictor_of
from ..methods import Method, own_methods, resolve_all
from ..selection.problem import Problem
from ..selection.recipe import Recipe
from ..selection.setup import set_up
from .contract import Tables
from .custom import Custom
from .simulations import SIMULATIONS

_TEST_ROWS = 200
_PROBES = 16


@dataclass(frozen=True, eq=False)
class Cell:
    """`source` is a shipped simulation's name, a user's simulation, or a table to draw rows from."""

    problem: str
    source: str | Custom | Dataset
    size: int
    replicate: int
    recipe: Recipe
    methods: tuple[str | Custom, ...]
    level: float
    scale: bool

    def __str__(self) -> str:
        return (
            f"{self.problem}, {self.size} rows, model {self.recipe.model}, {self.recipe.noise} noise, "
            f"replicate {self.replicate}"
        )

    def row(self, method: str) -> dict[str, object]:
        """The columns that identify one fit."""
        return {
            "problem": self.problem,
            "size": self.size,
            "model": self.recipe.model,
            "noise": self.recipe.noise,
            "replicate": self.replicate,
            "method": method,
        }

    def sample(self) -> "Sample":
        """The same rows for every model, so that models can be compared in pairs."""
        rng = generator(self.recipe.seed, self.problem, self.size, self.replicate)
        if isinstance(self.source, Dataset):
            return _split(self.source, self.size, rng)
        simulation = (
            SIMULATIONS[self.source] if isinstance(self.source, str) else self.source.load()
        )
        x, y, _, noise_sd = simulation.sample(rng, self.size)
        names = [f"x{n + 1}" for n in range(x.shape[1])]
        schema = Schema(tuple(map(Column, names if names[1:] else ["x"])), "y")
        data = Dataset(schema, x, y, np.arange(len(y)), len(y), self.scale)
        inputs, targets, truth, _ = simulation.sample(rng, _TEST_ROWS, test=True)
        test = Dataset(schema, inputs, targets, np.arange(len(targets)), len(targets))
        return Sample(data, test, truth, noise_sd)

    def resolved(self) -> list[Method | External]:
        return resolve_all(
            [each if isinstance(each, str) else each.load() for each in self.methods]
        )


@dataclass(frozen=True, eq=False)
class Sample:
    """Training rows; test rows with the true function there; the true noise at the training rows."""

    data: Dataset
    test: Dataset
    truth: Array | None = None
    noise_sd: Array | None = None


def _split(source: Dataset, size: int, rng: np.random.Generator) -> Sample:
    """No group has rows on both sides, and a series without groups is tested on one stretch."""
    order, structure = rng.permutation(len(source)), source.structure
    if structure and source.groups is None:
        order = np.roll(structure.order, -order[0])
    elif structure:
        order = np.argsort(
            rng.permutation(len(structure.groupings[0].levels))[source.groups], kind="stable"
        )
    train, test = source.subset(order[:size]), source.subset(order[size:][:1000])
    if train.groups is not None and test.groups is not None:
        if (seen := np.isin(test.groups, train.groups)).all():
            raise InputError(f"A size of {size} leaves no whole group to test on.")
        test = test.subset(~seen)
    return Sample(train, test)


def run_cell(cell: Cell) -> Tables:
    methods, problem, choosing = cell.resolved(), None, {}
    label, attempts = f"{cell.problem} {cell.size} {cell.replicate}", {}
    try:
        sample = cell.sample()
        attempts = {
            each.name: _external(each, cell, sample, label)
            for each in methods
            if isinstance(each, External)
        }
        started = time.perf_counter()
        problem = set_up(sample.data, cell.recipe, label) if own_methods(methods) else None
        choosing = {each.name: time.perf_counter() - started for each in own_methods(methods)}
    except Exception as error:
        failed = Attempt(error=f"Before fitting: {reason(error)}")
        attempts = {each.name: failed for each in methods} | attempts
    for each in own_methods(methods):
        if problem and _applies(each, problem):
            attempts[each.name] = attempt(
                each, problem, lambda fit: _scores(fit, sample, cell.level)
            )
    agreement = _agreement(problem, attempts, sample) if problem else {}
    rows = []
    for name in (each.name for each in methods):
        made = attempts.get(name)
        rows.append(
            {
                **cell.row(name),
                "status": _status(made),
                "message": made.reason if made else "",
                "chosen_model": problem.choice.ranked[0].model if problem else "",
                "chosen_noise": problem.choice.ranked[0].noise if problem else "",
                **(made.scores or {} if made else {}),
                **agreement.get(name, {}),
                "seconds": made.seconds - made.compile_seconds if made else np.nan,
                "set_up_seconds": choosing.get(name, np.nan),
            }
        )
    return {"fits": pd.DataFrame(rows)}


def failed_cell(cell: Cell, why: str) -> Tables:
    """What is recorded when a cell cannot be run to its end."""
    outcome = {"status": "failed", "message": why, "chosen_model": "", "chosen_noise": ""}
    return {"fits": pd.DataFrame([cell.row(each.name) | outcome for each in cell.resolved()])}


def _status(made: Attempt | None) -> str:
    if made is None:
        return "inapplicable"
    return "failed" if made.error else "untrusted" if made.doubt else "ok"


def _applies(method: Method, problem: Problem) -> bool:
    try:
        problem.require(method)
    except InputError:
        return False
    return True


def _external(method: External, cell: Cell, sample: Sample, label: str) -> Attempt:
    counts = cell.recipe.distribution.discrete
    rng = generator(cell.recipe.seed, label, method.name)
    made = external_attempt(method, sample.data, sample.test, cell.level, counts, rng)
    return made if made.error else replace(made, scores=_means(made.scores))


def _means(held_out: xr.Dataset) -> dict[str, Any]:
    return {name: mean for name, mean in summarise(held_out).items() if not name.endswith("_se")}


def _scores(fit: Fit, sample: Sample, level: float) -> dict[str, float]:
    scores = _means(score(fit, sample.test, level))
    if sample.truth is not None and sample.noise_sd is not None:
        variance = np.mean(predictor_of(fit).moments(sample.data.inputs[:500])["noise_sd"] ** 2)
        scores["noise_ratio"] = np.sqrt(variance / np.mean(sample.noise_sd[:500] ** 2))
        curve = predictor_of(fit).prediction(sample.test.inputs).without_noise()
        scores["function_coverage"] = np.mean(curve.covers(sample.truth, level))
    return scores


def _agreement(
    problem: Problem, attempts: dict[str, Attempt], sample: Sample
) -> dict[str, dict[str, float]]:
    """At some of the test rows, and for the function sd also beyond the training rows."""
    fits = {name: each.fit for name, each in attempts.items() if each.fit}
    if (truth := reference(problem, fits.values())) is None:
        return {}
    inputs, beyond = sample.test.inputs[:_PROBES], probes(truth, _PROBES).get("beyond")
    expected, table = predictor_of(truth).prediction(inputs), {}
    true = None if beyond is None else predictor_of(truth).prediction(beyond).function_sd
    for name, fit in fits.items():
        found = against(
            expected if fit is truth else predictor_of(fit).prediction(inputs), expected
        )
        table[name] = {each: found[each] for each in ("distance", "function_sd_ratio")}
        if beyond is not None and true is not None:
            own = true if fit is truth else predictor_of(fit).prediction(beyond).function_sd
            table[name]["beyond_sd_ratio"] = float(np.median(own / np.maximum(true, 1e-300)))
    return table
