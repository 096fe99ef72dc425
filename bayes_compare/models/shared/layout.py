"""Where the rows lie among the groups and the series. None of it changes with the hyperparameters.

The rows must be in their structure's `order`. The effects of all terms are one vector: term by term, and
within a term, effect by effect with a value for each group.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from ...arrays import Array
from ...data.dataset import Dataset
from .dependence import Dependence
from .serial_noise import time_gaps


@dataclass(frozen=True, eq=False)
class Membership:
    """The rows in one term's groups.

    design: (rows, effects), the term's z.
    codes: each group's position among its grouping's `levels`, which are so many. members: each row's group.
    places: (groups, effects), where each lies in the vector of all effects.
    starts: each group's first row, if the groups are nested and so lie in one piece.
    """

    design: Array
    levels: int
    codes: Array
    members: Array
    places: Array
    starts: Array | None

    def positions(self, codes: Array) -> Array:
        """The group with each of these codes, or −1 if the rows have no such group."""
        table = np.full(max(self.codes.max(), codes.max(initial=0)) + 2, -1)
        table[self.codes] = np.arange(len(self.codes))
        return table[np.maximum(codes, -1)]

    def sparse(self, design: Array, members: Array) -> csr_array:
        """Z for rows with this design in these groups, with a group's effects side by side. A row whose
        group is −1 has none."""
        count = design.shape[1]
        columns = np.maximum(members, 0)[:, None] * count + np.arange(count)
        values = (design * (members >= 0)[:, None]).ravel()
        ends = np.arange(len(design) + 1) * count
        return csr_array((values, columns.ravel(), ends), (len(design), self.places.size))


class Layout:
    """terms: the `Membership` of each term of the dependence.
    nested, crossed: the terms of either kind, the first with the innermost groups first.
    gaps: for a series, each row's time since the row before, in typical gaps.
    size: the length of the vector of effects.
    """

    def __init__(self, dependence: Dependence, ordered: Dataset) -> None:
        self.dependence, self.rows, self.size = dependence, len(ordered), 0
        self.terms: list[Membership] = []
        for term in dependence.terms:
            assert ordered.structure is not None
            grouping, starts = ordered.structure.groupings[term.grouping], None
            own = grouping.codes
            if term.grouping < ordered.structure.nested:
                first = np.append(True, np.diff(own) != 0)
                codes, members, starts = own[first], np.cumsum(first) - 1, np.flatnonzero(first)
            else:
                codes, members = np.unique(own, return_inverse=True)
            places = self.size + np.arange(term.count * len(codes)).reshape(term.count, -1).T
            self.terms.append(
                Membership(
                    term.design.features(ordered.x),
                    len(grouping.levels),
                    codes,
                    members,
                    places,
                    starts,
                )
            )
            self.size += places.size
        inner_first = sorted(range(len(self.terms)), key=lambda n: -dependence.terms[n].grouping)
        self.nested = [n for n in inner_first if self.terms[n].starts is not None]
        self.crossed = [n for n in inner_first if self.terms[n].starts is None]
        self.gaps = time_gaps(ordered) / dependence.serial.gap if dependence.serial else np.empty(0)

    @cached_property
    def series_starts(self) -> Array:
        return np.flatnonzero(np.isinf(self.gaps))

    def effects_at_modes(self) -> Array:
        """Those that a search left with the terms, or zero."""
        effects = np.zeros(self.size)
        for term, own in zip(self.dependence.terms, self.terms, strict=True):
            if term.modes is not None:
                effects[own.places] = term.modes[own.codes]
        return effects

    def with_modes(self, weights: Array, effects: Array) -> Dependence:
        """The dependence, knowing where the curve's weights and these effects have their mode."""
        terms = []
        for term, own in zip(self.dependence.terms, self.terms, strict=True):
            modes = np.zeros((own.levels, term.count))
            modes[own.codes] = effects[own.places]
            terms.append(replace(term, modes=modes))
        return replace(self.dependence, terms=tuple(terms), weights=weights)

    def shifts(self, effects: Array) -> dict[str, Array]:
        """By parameter, what these effects add to it at each row."""
        found: dict[str, Array] = {}
        for term, own in zip(self.dependence.terms, self.terms, strict=True):
            shift = np.vecdot(own.design, effects[own.places][own.members])
            found[term.parameter] = found.get(term.parameter, 0.0) + shift
        return found
