"""A comparison as users hold it."""

import html
import json
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pandas as pd
import xarray as xr

from .comparison import tables
from .comparison.advice import Advice
from .comparison.analysis import Analysis
from .comparison.answer import answer_table, quoted_first
from .comparison.correlations import correlation_table, joint_findings
from .comparison.findings import other_warnings, statements
from .comparison.paragraph import methods_paragraph
from .comparison.record import JointRecord, Record, not_kept
from .comparison.scores import PROPER, differences
from .comparison.verdict import Statement
from .data.table import Table, as_table
from .data.text import csv_text, listed
from .errors import InputError, unknown
from .findings import Remedy
from .fits.fit import Fit
from .fits.joint import JointFit
from .options import require_valid
from .simulating import simulate
from .storage import results as storage
from .storage.exhibits import REPORT, write_with_exhibits
from .storage.files import Content, is_ours

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from .report.exhibits import Page

# Each file that `save` writes, and bytes that tell it from a file of the user's with that name.
MARKS = {
    storage.RESULTS: b"bayes-compare",
    REPORT: b'content="bayes-compare"',
    "summary.json": b'"methods": {',
    "predictions.csv": b"method,row,mean,function_sd,",
}


class _NoFit(InputError, KeyError):
    __str__ = InputError.__str__


class _Fits(dict[str, Fit]):
    """Says why an external method is not among them."""

    def __init__(self, fits: dict[str, Fit], external: list[str]) -> None:
        super().__init__(fits)
        self.external = external

    def __missing__(self, name: str) -> Fit:
        raise _NoFit(not_kept(name)) if name in self.external else KeyError(name)


class Comparison:
    """Several methods on one problem, from `compare` or `load`."""

    def __init__(self, record: Record) -> None:
        self._record, self._analysis = record, Analysis(record)

    @cached_property
    def fits(self) -> dict[str, Fit]:
        """Each method's fit to all rows. An external method has none."""
        return _Fits(self._record.fits, self._record.external)

    @property
    def held_out(self) -> dict[str, xr.Dataset]:
        """Each method's held-out predictions and scores, by `row`."""
        return self._record.held_out

    @property
    def reference(self) -> Fit | None:
        """The true posterior on all rows, if a method could compute it."""
        return self._record.reference

    @property
    def notes(self) -> tuple[str, ...]:
        """Which rows and columns were left out and why, and how doubtful cells were read."""
        return self._record.notes

    @property
    def warnings(self) -> dict[str, tuple[str, ...]]:
        """Each method's warnings, about its fit to all rows and about its folds."""
        return {each.name: each.warnings for each in self._record.outcomes}

    @property
    def errors(self) -> dict[str, str]:
        """Why each method that failed did so."""
        return {each.name: each.error for each in self._record.outcomes if each.error}

    def table(self) -> pd.DataFrame:
        """One row per method: typical error bars, and held-out scores with standard errors."""
        return self._analysis.table.copy()

    def answer(self) -> pd.DataFrame:
        """What to quote: a row for each parameter or, without any, for each input's average effect. It has
        the `method` that is recommended for it, that method's `estimate`, `sd`, `lower` and `upper`, and
        those in `words`."""
        return answer_table(self._analysis)

    def methods_paragraph(self) -> str:
        """The model, the method and the version, for the methods section of a paper."""
        return methods_paragraph(self._analysis)

    def findings(self) -> list[str]:
        """What the comparison shows, in plain sentences: the verdict first, and last any other warnings."""
        found = self._findings
        others = (
            f"{listed(names)}: {each.text}" for each, names in other_warnings(self._record, found)
        )
        return [*(each.text for each in found), *others]

    def advice(self) -> list[str]:
        """A whole command for each option that the findings or the warnings advise. For a comparison
        that was made in Python, the keywords to give to `compare`."""
        return list(Advice(self._record).commands(self._remedies))

    @property
    def _remedies(self) -> list[Remedy]:
        checks = (each for outcome in self._record.outcomes for each in outcome.checks)
        return [remedy for each in self._findings for remedy in each.remedies] + [
            remedy for each in checks for remedy in each.remedies
        ]

    @cached_property
    def _findings(self) -> list[Statement]:
        return statements(self._analysis)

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
        columns = self._record.data.schema.columns
        names = [each.name for each in columns]
        if input is not None and input not in names:
            raise unknown("input", input, names)
        self._record.data.schema.require_inputs("divide the rows by")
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
        is shuffled, and if the noise varies, `noise_effect` is that for ln of its sd. With an α
        for each input, `precision` is that α: high means irrelevant."""
        return self._analysis.input_table()

    def sensitivity(self) -> pd.DataFrame:
        """How each fit moved under a narrower and a wider hyperprior."""
        if not self._record.shifts:
            raise InputError("That needs a comparison with sensitivity=True.")
        return pd.DataFrame(self._record.shifts).set_index(["prior", "method"])

    def simulate(
        self,
        sets: int = 200,
        *,
        derive: str | Sequence[str] = (),
        invert: float | Sequence[float] = (),
        design: Any = None,
        noise: str = "both",
        methods: Any = None,
        seed: int | None = None,
        jobs: int | None = None,
        scheduler: str | None = None,
        resume: str | Path | None = None,
        progress: bool | None = None,
    ) -> pd.DataFrame:
        """How often each method's intervals contain the truth, on your own design.

        Truths are drawn from the best posterior, targets are simulated from each at your rows, and every
        method is fitted afresh. That tests the methods, and not the model itself. The result becomes part
        of this comparison: its verdict, its report and what it saves.

        The table is by method and quantity: each parameter or effect, contrast and read-back, and the bands
        `curve` and `curve beyond`. It has `coverage`, `coverage_se`, the median `width` and `bias`, the
        number of data sets that `failed`, and the coverage under each kind of noise.

        sets: how many data sets to simulate.
        derive: expressions in the parameters, to test too.
        invert: responses whose read-backs to test. By default there is one, in the middle of the inputs.
        design: a table of rows to simulate in place of yours, to see how wide their intervals would be.
        noise: `fitted`, `resampled` from the residuals, or `both` in turn.
        methods: by default, those of the comparison.
        seed: by default, that of the comparison.
        jobs: local processes; by default, one for each core.
        scheduler: the address of a Dask scheduler to use instead.
        resume: a folder that keeps finished data sets, which are not run again.
        """
        require_valid(derive=derive, invert=invert)
        record = simulate(
            self._analysis,
            sets=sets,
            derive=[derive] if isinstance(derive, str) else list(derive),
            invert=[float(each) for each in np.atleast_1d(invert)],
            design=design if design is None or isinstance(design, Table) else as_table(design),
            noise=noise,
            methods=methods,
            seed=seed,
            jobs=jobs,
            scheduler=scheduler,
            resume=None if resume is None else Path(resume),
            progress=progress,
        )
        self._record, self._analysis = record, Analysis(record)
        vars(self).pop("_findings", None)  # The verdict now rests on the simulation.
        return record.simulations[-1].table()

    def simulation(self) -> pd.DataFrame:
        """The table that `simulate` last gave for these rows, also after saving."""
        if self._record.simulation is None:
            raise InputError("These rows have not been simulated. Use simulate().")
        return self._record.simulation.table()

    def to_html(self) -> str:
        """The report, as one self-contained page."""
        return self._page().html

    def plot(self, ax: "Axes | None" = None, *, input: str | None = None) -> "Figure":
        """As `Fit.plot`, for the recommended method. Beside a single curve, or the means of a single
        factor, the other methods are drawn too."""
        from .fits.portrait import plot
        from .report.drawing import colours

        require_valid(ax=ax, input=input)
        if not (fits := quoted_first(self._analysis)):
            raise InputError("Every method failed, so there is nothing to draw. See `errors`.")
        return plot(fits, colours(self.warnings), ax, input, self._record.settings.level)

    def save(self, directory: str | Path, *, report: bool = True, figures: str = "svg") -> None:
        """Write results.nc, summary.json and predictions.csv.

        report: also write report.html, and its figures and tables in folders of those names. That is
            the slow part.
        figures: `pdf` or `png` writes each figure in that format too.
        """
        summary = tables.summary(self._record, self._analysis.table)
        predictions = tables.predictions(self._record)
        _save(self._record, summary, predictions, report and self._page(figures), Path(directory))

    def _page(self, figures: str = "svg") -> "Page":
        from .report.page import render

        return render(self._analysis, figures)

    def __repr__(self) -> str:
        shown = ["status", "noise_sd", "function_sd", "log_density", "coverage", "rmse"]
        return f"<Comparison on {len(self._record.data):,} rows>\n{self._analysis.table[shown]}"

    def _repr_html_(self) -> str:
        return _framed(self.to_html())

    def _require_held_out(self) -> None:
        if not self.held_out:
            raise InputError("No rows were held out. Compare with folds or a test set.")


class JointComparison:
    """Several methods on several targets."""

    def __init__(self, record: JointRecord) -> None:
        self._joint = record
        self._targets = {each.data.schema.target: Comparison(each) for each in record.records}

    @property
    def _record(self) -> JointRecord:
        """With any simulations that the targets have gained."""
        return replace(self._joint, records=tuple(each._record for each in self._targets.values()))

    @property
    def _analyses(self) -> list[Analysis]:
        return [each._analysis for each in self._targets.values()]

    @property
    def targets(self) -> dict[str, Comparison]:
        """Each target's own comparison, by name."""
        return dict(self._targets)

    @property
    def notes(self) -> tuple[str, ...]:
        """As for one target."""
        return self._record.notes

    @property
    def warnings(self) -> dict[str, tuple[str, ...]]:
        """As for one target. Each starts with its target's name."""
        found: dict[str, tuple[str, ...]] = {}
        for name, each in self._targets.items():
            for method, texts in each.warnings.items():
                found[method] = (*found.get(method, ()), *(f"{name}: {text}" for text in texts))
        return found

    @property
    def errors(self) -> dict[str, str]:
        """Why each method that failed on any target did so."""
        found: dict[str, str] = {}
        for name, each in self._targets.items():
            for method, error in each.errors.items():
                found[method] = f"{found.get(method, '')} {name}: {error}".strip()
        return found

    @property
    def fits(self) -> dict[str, JointFit]:
        """Each method's fit to all rows."""
        return {
            method: JointFit(
                {name: each.fits[method] for name, each in self.targets.items()},
                self._record.noise_correlations.get(method),
            )
            for method in self._record.records[0].fits
            if all(method in each.fits for each in self.targets.values())
        }

    def table(self) -> pd.DataFrame:
        """One row for each target and method."""
        return pd.concat(
            {name: each.table() for name, each in self.targets.items()}, names=["target"]
        )

    def correlations(self) -> pd.DataFrame:
        """By method and pair of targets: the mean correlation of the noise, its sd and its range."""
        return correlation_table(self._record)

    def findings(self) -> list[str]:
        """The correlation, and each target's verdict and warnings."""
        return [each.text for each in joint_findings(self._record, self._analyses)]

    def advice(self) -> list[str]:
        """That of every target."""
        return list(dict.fromkeys(chain(*(each.advice() for each in self.targets.values()))))

    def to_html(self) -> str:
        return self._page().html

    def _page(self, figures: str = "svg") -> "Page":
        from .report.joint import render

        return render(self._record, self._analyses, figures)

    def save(self, directory: str | Path, *, report: bool = True, figures: str = "svg") -> None:
        """The files of a single target, with a `target` column and a `targets` key."""
        own = {
            name: tables.summary(each._record, each.table()) for name, each in self.targets.items()
        }
        shared = {key: next(iter(own.values()))[key] for key in ("format", "rows", "inputs")}
        summary = shared | {
            "targets": own,
            "correlations": self.correlations().reset_index().to_dict("records"),
        }
        predictions = (
            piece.assign(target=each.data.schema.target)
            for each in self._record.records
            for piece in tables.predictions(each)
        )
        _save(self._record, summary, predictions, report and self._page(figures), Path(directory))

    def __repr__(self) -> str:
        return "\n".join(f"{name}: {each!r}" for name, each in self.targets.items())

    def _repr_html_(self) -> str:
        return _framed(self.to_html())


def as_result(record: JointRecord) -> Comparison | JointComparison:
    return JointComparison(record) if len(record.records) > 1 else Comparison(record.records[0])


def _save(
    record: Record | JointRecord,
    summary: dict[str, Any],
    predictions: Iterable[pd.DataFrame],
    page: "Page | Literal[False]",
    directory: Path,
) -> None:
    text = json.dumps(summary, indent=2, allow_nan=False) + "\n"
    files: dict[str, Content] = {
        storage.RESULTS: storage.encoded(record),
        "summary.json": text,
        "predictions.csv": (csv_text(each, header=not n) for n, each in enumerate(predictions)),
        **({REPORT: page.html} if page else {}),
    }
    # The summary holds each method's time, so no other run has the same one.
    same_results = is_ours(directory / "summary.json", text.encode())
    write_with_exhibits(directory, files, page.files if page else {}, MARKS, same_results)


def _framed(page: str) -> str:
    """A frame keeps the report's styles out of a notebook."""
    style = "width:100%;height:45rem;border:1px solid #ccc"
    return f'<iframe title="bayes-compare report" style="{style}" srcdoc="{html.escape(page)}"></iframe>'
