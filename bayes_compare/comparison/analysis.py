"""The tables derived from a record, each computed once and only when asked for."""

from dataclasses import dataclass
from functools import cached_property, partial
from itertools import chain

import numpy as np
import pandas as pd

from ..arrays import Array
from ..findings import has_fault, with_code
from ..fits.fit import Fit
from ..fits.fitted import holds_kernel, integrates_kernel
from ..fits.relevance import noise_relevance, relevance
from ..selection.problem import NOISE_HELD
from .agreement import Probed, agreement, at_probes
from .quoted import Quoted
from .record import Record
from .scores import clusters_of, coverage_by_region, design_effect
from .sharing import shared_out
from .tables import method_table

# An input that moves the noise sd by less than about this share gets no figures on that account.
_NOISE_MATTERS = 0.1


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
                has_fault(fit.checks),
                with_code(fit.checks, NOISE_HELD) is not None,
                fit.conformity is not None,
                holds_kernel(fit),
                order.index(fit.fidelity),
            ),
            default=None,
        )

    @cached_property
    def design_effect(self) -> float:
        """How many held-out rows test the coverage as well as one independent row would."""
        found = [
            max(
                design_effect(each, clusters_of(rows))
                for each in (rows["coverage"].values, np.abs(rows["pit"].values - 0.5))
            )
            for rows in self.record.held_out.values()
        ]
        return float(np.median(found or [1.0]))

    @property
    def scored_rows(self) -> float:
        """How many independent rows the held-out ones are worth."""
        return len(self.record.scored or ()) / self.design_effect

    @cached_property
    def probed(self) -> Probed:
        """The predictions of every fit and of the reference, over the inputs' range and beyond."""
        reference = self.record.reference
        fits = self.record.fits | ({reference.method: reference} if reference else {})
        return at_probes(fits) if fits else {}

    @cached_property
    def agreement(self) -> pd.DataFrame | None:
        return self._against(self.record.reference)

    @cached_property
    def standard(self) -> Fit | None:
        """What the findings measure the function sds against: the reference, unless there is none or
        it holds length scales that the lead does not."""
        reference, lead = self.record.reference, self.lead
        if lead is None or has_fault(lead.checks):
            return reference
        outdone = reference is None or (holds_kernel(reference) and integrates_kernel(lead))
        return lead if outdone else reference

    @cached_property
    def against_standard(self) -> pd.DataFrame | None:
        same = self.standard is self.record.reference
        return self.agreement if same else self._against(self.standard)

    def _against(self, fit: Fit | None) -> pd.DataFrame | None:
        if fit is None or not set(self.record.fits) - {fit.method}:
            return None
        table = agreement(self.probed, fit.method)
        return table[table.index.isin(self.record.fits, level="method")]

    @cached_property
    def relevance(self) -> Array:
        inputs = len(self.record.data.schema.columns)
        return np.full(inputs, np.nan) if self.lead is None else relevance(self.lead)

    @cached_property
    def ranked_inputs(self) -> list[int]:
        return [int(column) for column in np.argsort(-self.relevance, kind="stable")]

    @cached_property
    def noise_relevance(self) -> Array:
        return 0 * self.relevance if self.lead is None else noise_relevance(self.lead)

    @property
    def noise_input(self) -> int | None:
        """The input that the noise depends on most, if it varies."""
        return (
            int(self.noise_relevance.argmax()) if self.noise_relevance.max(initial=0) > 0 else None
        )

    @cached_property
    def main_inputs(self) -> list[int]:
        """As `ranked_inputs`, but one that the noise depends on comes second at the latest."""
        ranked, noise = self.ranked_inputs, self.noise_input
        if noise is None or not self.noise_relevance[noise] > _NOISE_MATTERS:
            return ranked
        return list(dict.fromkeys([ranked[0], noise, *ranked]))

    @cached_property
    def quoted(self) -> Quoted:
        """Which numbers answer the user's question."""
        if self.lead is None:
            return Quoted(False, ())
        return Quoted.of(self.lead, self.record.settings.model, self.ranked_inputs)

    @cached_property
    def intervals(self) -> dict[str, pd.DataFrame]:
        """Those numbers by each method, the lead first."""
        level, fits = self.record.settings.level, self.best_first
        tables = shared_out([partial(self.quoted.table, fit, level) for fit in fits.values()])
        return dict(zip(fits, tables, strict=True))

    @property
    def best_first(self) -> dict[str, Fit]:
        """The fits, with the lead first."""
        return ({self.lead.method: self.lead} if self.lead else {}) | self.record.fits

    def input_table(self) -> pd.DataFrame:
        """Most relevant first. `noise_effect` is there if the noise varies, and `precision` if a fit
        estimated one for each input."""
        columns = self.record.data.schema.columns
        table = pd.DataFrame(
            {"effect": self.relevance}, pd.Index([each.name for each in columns], name="input")
        )
        if self.noise_input is not None:
            table["noise_effect"] = self.noise_relevance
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
