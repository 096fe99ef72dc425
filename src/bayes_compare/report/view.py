"""What the sections share."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..arrays import Array
from ..comparison.agreement import REACH
from ..comparison.analysis import Analysis
from ..comparison.record import Record
from .arviz_figures import Trees, draws_at
from .drawing import colours
from .slices import Slice, through_typical_row

_MAX_SLICES = 3


@dataclass(frozen=True, eq=False)
class View:
    analysis: Analysis

    @property
    def record(self) -> Record:
        return self.analysis.record

    @property
    def target(self) -> str:
        return self.record.data.schema.target

    @property
    def level(self) -> float:
        return self.record.settings.level

    @cached_property
    def colours(self) -> dict[str, str]:
        return colours(each.name for each in self.record.outcomes)

    @cached_property
    def slices(self) -> list[Slice]:
        """Along the inputs that matter most."""
        return [
            Slice.along(self.record, each) for each in self.analysis.ranked_inputs[:_MAX_SLICES]
        ]

    @property
    def varying(self) -> bool:
        return any(fit.noise != "constant" for fit in self.record.fits.values())

    @cached_property
    def landmarks(self) -> Array:
        """Four rows along the main input: its 10th, 50th and 90th percentiles, and one beyond."""
        column = self.analysis.ranked_inputs[0]
        values = self.record.data.inputs[:, column]
        inside = np.quantile(values, [0.1, 0.5, 0.9], method="nearest")
        beyond = values.max() + REACH / 2 * np.ptp(values)
        return through_typical_row(self.record.data, column, np.append(inside, beyond))

    def landmark(self, row: int) -> str:
        column = self.analysis.ranked_inputs[0]
        value = self.landmarks[row, column]
        return ("Beyond: " if row == 3 else "") + self.record.data.schema.span(column, value, value)

    @cached_property
    def trees(self) -> Trees:
        """Each method's draws at the landmarks."""
        return draws_at(self.record.fits, self.landmarks)
