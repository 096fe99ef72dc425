"""What the sections share."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..arrays import Array
from ..comparison.agreement import REACH
from ..comparison.analysis import Analysis
from ..comparison.record import Record
from ..fits.predictor import on_log_scale
from .arviz_figures import Trees, draws_at
from .drawing import colours
from .slices import Slice, finite_rows, through_typical_row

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
        """Whether the noise sd differs from one input to another, as it always does on a log scale."""
        return any(
            on_log_scale(fit) or fit.noise != "constant" for fit in self.record.fits.values()
        )

    @cached_property
    def landmarks(self) -> Array:
        """Rows along the main input: its 10th, 50th and 90th percentiles, and one beyond. If all
        inputs are categories, its commonest levels."""
        data, column = self.record.data, self._landmark_column
        if levels := data.schema.columns[column].levels:
            return through_typical_row(data, column, np.arange(min(3, len(levels))))
        values = data.schema.values(data.inputs, column)
        inside = np.quantile(values, [0.1, 0.5, 0.9], method="nearest")
        beyond = values.max() + REACH / 2 * np.ptp(values)
        whole_days = data.schema.columns[column].kind == "date" and np.ptp(values) > 30
        rows = through_typical_row(
            data, column, np.append(inside, round(beyond) if whole_days else beyond)
        )
        return rows[finite_rows(self.record, rows)]

    def landmark(self, row: int) -> str:
        schema, column = self.record.data.schema, self._landmark_column
        value = schema.values(self.landmarks, column)[row]
        return ("Beyond: " if row == 3 else "") + schema.columns[column].span(value, value)

    @property
    def _landmark_column(self) -> int:
        columns = self.record.data.schema.columns
        return min(self.analysis.ranked_inputs, key=lambda column: bool(columns[column].levels))

    @cached_property
    def trees(self) -> Trees:
        """Each method's draws at the landmarks."""
        return draws_at(self.record.fits, self.landmarks)
