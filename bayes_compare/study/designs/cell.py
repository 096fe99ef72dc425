"""One cell of a study of designs: one method on one data set.

It calls the public `fit`, so what is measured is what a user gets, with every automatic choice.
"""

import time
import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ... import api
from ...arrays import generator
from ...comparison.attempt import reason
from ...errors import InputError
from ...fits.fit import Fit
from ...methods import Evidence, Method, resolve
from ..contract import Tables
from ..custom import Custom
from ..shipped import shipped
from .design import Design, Quantity

# Stands in for a method's name: `evidence`, with the true noise model stated.
ORACLE = "oracle"


@dataclass(frozen=True)
class DesignCell:
    """`source` is a shipped design's name, or a user's design."""

    name: str
    source: str | Custom
    method: str | Custom
    replicate: int
    seed: int
    level: float

    def __str__(self) -> str:
        return f"{self.name}, {self.method_name}, replicate {self.replicate}"

    @property
    def design(self) -> Design:
        if isinstance(self.source, str):
            return shipped("designs").DESIGNS[self.source]
        return self.source.load()

    @property
    def method_name(self) -> str:
        return ORACLE if self.method == ORACLE else self.resolved().name

    def resolved(self) -> Method:
        if self.method == ORACLE:
            return Evidence()
        return resolve(self.method if isinstance(self.method, str) else self.method.load())

    def stream(self, purpose: str) -> np.random.Generator:
        """The same for every method, so that they can be compared in pairs."""
        return generator(self.seed, self.name, self.replicate, purpose)

    def fit(self) -> Fit:
        design = self.design
        table = design.table(self.stream("rows"))
        options = design.oracle_options(table) if self.method == ORACLE else design.user_options()
        return api.fit(
            table.drop(columns=design.target),
            table[design.target],
            self.resolved(),
            seed=int(self.stream("fit").integers(2**31)),
            **options,
        )

    def score(self, quantity: Quantity, fit: Fit) -> dict[str, float]:
        """The share of its intervals that contain the truth, and their mean width. A missing interval
        contains nothing."""
        truth = quantity.true_values(self.stream(f"truth of {quantity.name}"))
        lower, upper = quantity.ends(fit, self.level)
        if len(lower) != len(truth):
            raise InputError(
                f"The quantity {quantity.name!r} has {len(truth)} true values for {len(lower)} intervals."
            )
        return {
            "coverage": float(np.mean((lower <= truth) & (truth <= upper))),
            "width": float(np.mean(upper - lower)),
        }


def run_cell(cell: DesignCell) -> Tables:
    """`fits` has a row for the fit, and `intervals` one for each quantity."""
    started = time.perf_counter()
    try:
        with warnings.catch_warnings():
            # What the fit has to say is read from it below.
            warnings.simplefilter("ignore", UserWarning)
            fit = cell.fit()
            scores = [cell.score(each, fit) for each in cell.design.quantities]
    except Exception as error:
        return failed_cell(cell, reason(error))
    outcome = {
        "status": "ok" if fit.trusted else "untrusted",
        "warned": bool(fit.warnings),
        "message": next(iter(fit.warnings), ""),
        "plain": (fit.noise, fit.likelihood, fit.transform) == ("constant", "gaussian", "none")
        and fit.data.structure is None,
        "seconds": time.perf_counter() - started,
    }
    return _tables(cell, outcome, scores)


def failed_cell(cell: DesignCell, why: str) -> Tables:
    """A fit that gave no interval counts as a miss."""
    outcome = {
        "status": "failed",
        "warned": False,
        "message": why,
        "plain": False,
        "seconds": np.nan,
    }
    return _tables(
        cell, outcome, [{"coverage": 0.0, "width": np.nan}] * len(cell.design.quantities)
    )


def _tables(cell: DesignCell, outcome: dict[str, Any], scores: list[dict[str, float]]) -> Tables:
    where = {"design": cell.name, "replicate": cell.replicate, "method": cell.method_name}
    intervals = [
        {**where, "quantity": each.name, "new_measurement": each.is_new_measurement, **score}
        for each, score in zip(cell.design.quantities, scores, strict=True)
    ]
    return {"fits": pd.DataFrame([where | outcome]), "intervals": pd.DataFrame(intervals)}
