"""What the sections share."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..arrays import Array
from ..comparison.agreement import REACH
from ..comparison.analysis import Analysis
from ..comparison.findings import statements
from ..comparison.record import Record
from ..comparison.verdict import Statement
from ..fits.predictor import fitted_scale
from ..fits.slices import Slice, finite_rows, held_values, through_typical_row
from .arviz_figures import Trees, draws_at
from .drawing import colours

_MAX_SLICES = 3


@dataclass(frozen=True, eq=False)
class Landmarks:
    """Rows along one input: its 10th, 50th and 90th percentiles, and one beyond; or of a category,
    its commonest levels. `held` gives the other inputs' values, and `trees` each method's draws."""

    rows: Array
    labels: list[str]
    held: str
    trees: Trees

    @classmethod
    def along(cls, record: Record, column: int) -> "Landmarks":
        data = record.data
        measured, kind = data.schema.values(data.inputs, column), data.schema.columns[column].kind
        if kind == "category":
            values = np.argsort(-np.bincount(measured.astype(int)), kind="stable")[:3]
        else:
            beyond = measured.max() + REACH / 2 * np.ptp(measured)
            whole = kind == "date" or (measured == np.round(measured)).all()
            values = np.append(
                np.quantile(measured, [0.1, 0.5, 0.9], method="nearest"),
                round(beyond) if whole and np.ptp(measured) > 30 else beyond,
            )
        rows = through_typical_row(data, column, values)
        labels = ["Beyond: " * (n == 3) + data.where(column, at) for n, at in enumerate(values)]
        kept = np.flatnonzero(finite_rows(record.fits.values(), rows))
        held = held_values(data, [column])
        return cls(rows[kept], [labels[n] for n in kept], held, draws_at(record.fits, rows[kept]))


@dataclass(frozen=True, eq=False)
class View:
    analysis: Analysis

    @property
    def record(self) -> Record:
        return self.analysis.record

    @property
    def target(self) -> str:
        return self.record.data.per_trial_name

    @property
    def level(self) -> float:
        return self.record.settings.level

    @cached_property
    def findings(self) -> list[Statement]:
        return statements(self.analysis)

    @cached_property
    def colours(self) -> dict[str, str]:
        return colours(each.name for each in self.record.outcomes)

    @cached_property
    def slices(self) -> list[Slice]:
        """Along the inputs that matter most, to the curve or to the noise."""
        columns = self.analysis.main_inputs[:_MAX_SLICES]
        return [Slice.along(self.record.fits, each, self.level) for each in columns]

    @property
    def varying(self) -> bool:
        """Whether the noise sd differs from one input to another, as it always does on a log scale."""
        return any(
            fitted_scale(fit) or fit.noise != "constant" for fit in self.record.fits.values()
        )

    @cached_property
    def landmarks(self) -> Landmarks:
        """Along the main numeric input, if there is one."""
        if not self.record.data.schema.columns:
            row = self.record.data.inputs[:1]
            return Landmarks(row, ["Any row"], "", draws_at(self.record.fits, row))
        return Landmarks.along(self.record, self._landmark_column)

    @cached_property
    def noise_landmarks(self) -> Landmarks:
        """Along the input that the noise depends on most."""
        column = self.analysis.noise_input
        if column is None or column == self._landmark_column:
            return self.landmarks
        return Landmarks.along(self.record, column)

    @property
    def _landmark_column(self) -> int:
        columns = self.record.data.schema.columns
        return min(self.analysis.ranked_inputs, key=lambda column: bool(columns[column].levels))


def holding(held: str) -> str:
    """A caption's sentence on the inputs that do not vary, if there are any."""
    return f" The other inputs are held where {held}." * bool(held)
