"""The tables derived from a record, each computed once and only when asked for."""

from dataclasses import dataclass
from functools import cached_property
from itertools import chain

import numpy as np
import pandas as pd

from ..arrays import Array
from ..fits.averaging import holds_kernel
from ..fits.fit import Fit
from .agreement import agreement
from .record import Record
from .relevance import relevance
from .scores import coverage_by_region
from .tables import method_table


@dataclass(frozen=True, eq=False)
class Analysis:
    record: Record

    @cached_property
    def table(self) -> pd.DataFrame:
        return method_table(self.record)

    @cached_property
    def lead(self) -> Fit | None:
        """The fit that speaks for the data: the reference if it was asked for, or else the
        trusted fit that is nearest the true posterior, and of those the first."""
        order = ["exact", "sampled", "approximate"]
        fits = self.record.fits.values()
        return min(
            fits,
            key=lambda fit: (
                not fit.trusted,
                fit.conformity is not None,
                holds_kernel(fit),
                order.index(fit.fidelity),
            ),
            default=None,
        )

    @cached_property
    def agreement(self) -> pd.DataFrame | None:
        reference = self.record.reference
        if reference is None:
            return None
        others = {name: fit for name, fit in self.record.fits.items() if name != reference.method}
        return agreement(others, reference) if others else None

    @cached_property
    def relevance(self) -> Array:
        inputs = len(self.record.data.schema.columns)
        return np.full(inputs, np.nan) if self.lead is None else relevance(self.lead)

    @cached_property
    def ranked_inputs(self) -> list[int]:
        return [int(column) for column in np.argsort(-self.relevance, kind="stable")]

    def input_table(self) -> pd.DataFrame:
        """Most relevant first. `precision` is there if a fit estimated one for each input."""
        columns = self.record.data.schema.columns
        table = pd.DataFrame(
            {"effect": self.relevance}, pd.Index([each.name for each in columns], name="input")
        )
        keys = [[f"input_precision[{name}]" for name in each.names] for each in columns]
        for fit in self.record.fits.values():
            if "precision" not in table and all(key in fit.diagnostics for key in chain(*keys)):
                table["precision"] = [min(fit.diagnostics[key] for key in each) for each in keys]
        return table.iloc[self.ranked_inputs]

    def regions(self, column: int) -> pd.DataFrame | None:
        scored, held_out = self.record.scored, self.record.held_out
        if scored is None or not held_out:
            return None
        values = scored.schema.values(scored.inputs, column)
        return coverage_by_region(held_out, values, bool(scored.schema.columns[column].levels))
