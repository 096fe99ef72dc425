"""A comparison as users hold it."""

import html
import json
from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import pandas as pd

from .comparison import storage, tables
from .comparison.analysis import Analysis
from .comparison.correlations import correlation_table
from .comparison.findings import findings
from .comparison.record import JointRecord, Record
from .comparison.scores import PROPER, differences
from .data.text import csv_pieces
from .errors import InputError, unknown
from .joint import JointFit
from .output import Content, write_files

T = TypeVar("T")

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

    def sensitivity(self) -> pd.DataFrame:
        """How each fit moved under a narrower and a wider hyperprior."""
        if not self.shifts:
            raise InputError("That needs a comparison with sensitivity=True.")
        return pd.DataFrame(self.shifts).set_index(["prior", "method"])

    def to_html(self) -> str:
        """The report, as one self-contained page."""
        from .report.page import render

        return render(self._analysis)

    def save(self, directory: str | Path) -> None:
        """Write results.nc, summary.json, predictions.csv and report.html."""
        _save(
            self,
            tables.summary(self, self._analysis.table),
            tables.prediction_table(self),
            directory,
        )

    def __repr__(self) -> str:
        shown = ["status", "noise_sd", "function_sd", "log_density", "coverage", "rmse"]
        return f"<Comparison on {len(self.data)} rows>\n{self._analysis.table[shown]}"

    def _repr_html_(self) -> str:
        return _framed(self.to_html())

    def _require_held_out(self) -> None:
        if not self.held_out:
            raise InputError("No rows were held out. Compare with folds or a test set.")


@dataclass(frozen=True, eq=False, repr=False)
class JointComparison(JointRecord):
    """Several methods on several targets."""

    @cached_property
    def targets(self) -> dict[str, Comparison]:
        """Each target's own comparison, by name."""
        return {each.data.schema.target: recast(Comparison, each) for each in self.records}

    @property
    def fits(self) -> dict[str, JointFit]:
        """Each method's fit to all rows."""
        return {
            method: JointFit(
                {name: each.fits[method] for name, each in self.targets.items()},
                self.noise_correlations.get(method),
            )
            for method in self.records[0].fits
            if all(method in each.fits for each in self.records)
        }

    def table(self) -> pd.DataFrame:
        """One row for each target and method."""
        return pd.concat(
            {name: each.table() for name, each in self.targets.items()}, names=["target"]
        )

    def correlations(self) -> pd.DataFrame:
        """By method and pair of targets: the mean correlation of the noise, its sd and its range."""
        return correlation_table(self)

    def findings(self) -> list[str]:
        """The correlation, and each target's verdict and warnings."""
        from .report.joint import joint_findings

        return [
            f"{each.headline} {each.detail}".strip()
            for each in joint_findings(self, self._analyses)
        ]

    def to_html(self) -> str:
        from .report.joint import render

        return render(self, self._analyses)

    def save(self, directory: str | Path) -> None:
        """The files of a single target, with a `target` column and a `targets` key."""
        own = {name: tables.summary(each, each.table()) for name, each in self.targets.items()}
        shared = {key: next(iter(own.values()))[key] for key in ("format", "rows", "inputs")}
        summary = shared | {
            "targets": own,
            "correlations": self.correlations().reset_index().to_dict("records"),
        }
        predictions = pd.concat(
            tables.prediction_table(each).assign(target=name) for name, each in self.targets.items()
        )
        _save(self, summary, predictions, directory)

    def __repr__(self) -> str:
        return "\n".join(f"{name}: {each!r}" for name, each in self.targets.items())

    def _repr_html_(self) -> str:
        return _framed(self.to_html())

    @property
    def _analyses(self) -> list[Analysis]:
        return [each._analysis for each in self.targets.values()]


def recast(kind: type[T], record: Any) -> T:
    return kind(**{field.name: getattr(record, field.name) for field in fields(record)})


def as_result(record: Record | JointRecord) -> Comparison | JointComparison:
    if isinstance(record, Record):
        return recast(Comparison, record)
    return (
        as_result(record.records[0])
        if len(record.records) == 1
        else recast(JointComparison, record)
    )


def _save(
    result: Comparison | JointComparison,
    summary: dict[str, Any],
    predictions: pd.DataFrame,
    directory: str | Path,
) -> None:
    files: dict[str, Content] = {
        RESULTS: storage.encoded(result),
        "summary.json": json.dumps(summary, indent=2, allow_nan=False) + "\n",
        "predictions.csv": csv_pieces(predictions),
        REPORT: result.to_html(),
    }
    write_files(Path(directory), files, MARKS)


def _framed(page: str) -> str:
    """A frame keeps the report's styles out of a notebook."""
    style = "width:100%;height:45rem;border:1px solid #ccc"
    return f'<iframe title="bayes-compare report" style="{style}" srcdoc="{html.escape(page)}"></iframe>'
