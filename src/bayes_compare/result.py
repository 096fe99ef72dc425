"""A comparison as users hold it."""

import html
import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import pandas as pd

from .comparison import storage, tables
from .comparison.analysis import Analysis
from .comparison.findings import findings
from .comparison.record import Record
from .comparison.scores import PROPER, differences
from .data.text import csv_text
from .errors import InputError, unknown
from .output import write_files

RESULTS = "results.nc"
REPORT = "report.html"
# Each file that `save` writes, and bytes that tell it from a file of the user's with that name.
MARKS = {
    RESULTS: b"bayes-compare",
    REPORT: b'content="bayes-compare"',
    "summary.json": b'"methods": {',
    "predictions.csv": b"method,row,mean,function_sd,",
}


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Record):
    """Several methods on one problem. `fits` and `held_out` are dictionaries by method name."""

    @cached_property
    def _analysis(self) -> Analysis:
        return Analysis(self)

    def table(self) -> pd.DataFrame:
        """One row per method: typical error bars, and held-out scores with standard errors."""
        return self._analysis.table.copy()

    def findings(self) -> list[str]:
        """What the comparison shows, in plain sentences."""
        return [f"{each.headline} {each.detail}".strip() for each in findings(self._analysis)]

    def differences(self, score: str = "log_density") -> pd.DataFrame:
        """Each method's held-out score less the best method's, paired by row; best first."""
        if score not in PROPER:
            raise unknown("score", score, PROPER)
        self._require_held_out()
        return differences(self.held_out, score)

    def coverage_by_region(self, input: str | None = None) -> pd.DataFrame:
        """Held-out coverage in each quarter of an input, or at each of its categories. By default,
        the input that matters most."""
        self._require_held_out()
        columns = self.data.schema.columns
        names = [each.name for each in columns]
        if input is not None and input not in names:
            raise unknown("input", input, names)
        column = self._analysis.ranked_inputs[0] if input is None else names.index(input)
        table = pd.DataFrame(self._analysis.regions(column))
        for end in ("low", "high"):
            table = table.rename(index=columns[column].decode, level=end)
        return table

    def agreement(self) -> pd.DataFrame:
        """Each method's error bars against the reference's, inside the data and beyond it."""
        if self._analysis.agreement is None:
            raise InputError(
                "That needs a reference (exact, or a converged hmc) and another method."
            )
        return self._analysis.agreement.copy()

    def relevance(self) -> pd.DataFrame:
        """The inputs, most relevant first. `effect` is how far the fitted mean moves when an input
        is shuffled. With an α for each input, `precision` is that α: high means irrelevant."""
        return self._analysis.input_table()

    def to_html(self) -> str:
        """The report, as one self-contained page."""
        from .report.page import render

        return render(self._analysis)

    def save(self, directory: str | Path) -> None:
        """Write results.nc, summary.json, predictions.csv and report.html."""
        summary = tables.summary(self, self._analysis.table)
        files: dict[str, str | bytes] = {
            RESULTS: storage.encoded(self),
            "summary.json": json.dumps(summary, indent=2, allow_nan=False) + "\n",
            "predictions.csv": csv_text(tables.prediction_table(self)),
            REPORT: self.to_html(),
        }
        write_files(Path(directory), files, MARKS)

    def __repr__(self) -> str:
        shown = ["status", "noise_sd", "function_sd", "log_density", "coverage", "rmse"]
        return f"<Comparison on {len(self.data)} rows>\n{self._analysis.table[shown]}"

    def _repr_html_(self) -> str:
        # A frame keeps the report's styles out of the notebook.
        style = "width:100%;height:45rem;border:1px solid #ccc"
        page = html.escape(self.to_html())
        return f'<iframe title="bayes-compare report" style="{style}" srcdoc="{page}"></iframe>'

    def _require_held_out(self) -> None:
        if not self.held_out:
            raise InputError("No rows were held out. Compare with folds or a test set.")
