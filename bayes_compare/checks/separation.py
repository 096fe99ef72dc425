"""Counts of zero, trials that all end alike and censored values bound the curve on one side only. Where
a weight rests on such rows alone, its likelihood has no maximum."""

from collections.abc import Iterator

import numpy as np
from scipy.linalg import orth
from scipy.optimize import linprog

from ..arrays import Array
from ..findings import Finding, fault, use
from .subject import Subject


def separation(subject: Subject) -> Iterator[Finding]:
    model, found = subject.model, subject.conditional
    if found is None or not len(flat := model.weight_prior.flat):
        return
    data, edges = found.data, model.likelihood.at(found.data).edges(found.data.target)
    sides = data.censoring if edges is None else edges
    if sides is None or not len(rows := _separated(found.jacobian[:, flat], sides)):
        return
    if len(np.unique(sides[rows])) > 1 and edges is not None:
        problem = "The successes and the failures are perfectly separated, so any steeper curve fits better"
        cure = "and no error bar holds for its slope. Measure more rows where the outcome changes."
    else:
        kind = "censored" if edges is None else "zero" if sides[rows[0]] < 0 else "successes"
        problem = (
            f"Part of the curve rests only on rows that are all {kind}, such as "
            f"{data.describe(rows[:1])}. They bound it on one side"
        )
        cure = "and no error bar holds for it. Merge their level with another, or leave them out."
    yield fault(
        "separation", f"{problem}, {cure}", use("Or use {}, whose prior limits it.", model="linear")
    )


def _separated(design: Array, sides: Array) -> Array:
    """The rows that the curve can move ever further to their own side, with no other row against it
    (Albert and Anderson 1984)."""
    design, bounds = orth(design / (np.linalg.norm(design, axis=0) + 1e-300)), np.flatnonzero(sides)
    squares, directions = np.linalg.eigh(design[sides == 0].T @ design[sides == 0])
    if not (free := squares < 1e-10).any():
        return bounds[:0]
    moves = sides[bounds, None] * (design[bounds] @ directions[:, free])
    moves[np.abs(moves) < 1e-4 * np.abs(moves).max()] = 0.0
    best = linprog(-moves.sum(axis=0), -moves, np.zeros(len(moves)), bounds=(-1, 1)).x
    return bounds[moves @ best > 1e-3 * np.abs(moves).max()]
