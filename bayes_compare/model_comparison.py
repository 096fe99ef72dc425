"""Rival models as users hold them."""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from .comparison.record import JointRecord
from .comparison.rival_findings import rival_statement
from .fits.fit import Fit
from .result import Comparison


class ModelComparison:
    """Several models for one target, from `compare_models`.

    best: the name of the preferred model. Of those that fit equally well, it is the simplest.
    comparisons: each model's own comparison, by name.
    """

    def __init__(self, records: Mapping[str, JointRecord]) -> None:
        self.comparisons = {name: Comparison(each.records[0]) for name, each in records.items()}
        self.best = next(iter(records))
        self._rivals = records[self.best].records[0].rivals

    @property
    def fits(self) -> dict[str, Fit]:
        """Each model's fit to all rows, by the method that scored them."""
        method = self._rivals[0].method
        return {
            name: each.fits[method]
            for name, each in self.comparisons.items()
            if method in each.fits
        }

    def table(self) -> pd.DataFrame:
        """One row for each model, best first by `log_density`, which is for each held-out row. `difference`
        is that less the best, paired by row. `aicc` is NaN for a curve that needs its prior, such as a
        Gaussian process, and `parameters` is then the effective number."""
        return pd.DataFrame(self._rivals).set_index("model").drop(columns="method")

    def findings(self) -> list[str]:
        """Which model to prefer, or that some fit equally well."""
        found = rival_statement(self._rivals)
        return [found.text]

    def to_html(self) -> str:
        """The preferred model's report, with a section on its rivals."""
        return self.comparisons[self.best].to_html()

    def save(self, directory: str | Path, *, report: bool = True, figures: str = "svg") -> None:
        """The preferred model's files, as for a `Comparison`. They hold the table of its rivals."""
        self.comparisons[self.best].save(directory, report=report, figures=figures)

    def __repr__(self) -> str:
        return f"<ModelComparison>\n{self.table()}\n{self.findings()[0]}"
