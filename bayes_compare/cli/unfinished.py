"""A run that has not finished: its first answer, its report so far, and the steps from which it resumes."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

import joblib

from ..comparison.analysis import Analysis
from ..comparison.journal import Journal
from ..comparison.record import JointRecord
from ..comparison.request import Request
from ..errors import InputError
from ..execution.executor import environment
from ..methods import own_methods
from ..report.answer import answer_block
from ..report.page import render_opening
from ..result import MARKS
from ..storage.exhibits import REPORT
from ..storage.files import is_ours, write_files
from ..storage.results import RESULTS
from ..storage.steps import read_step, remove_steps, write_step
from .terminal import table_text, tell

_STEPS = ".bayes-compare-steps"
# The report so far has this name beside the results of an earlier run, whose own report must last.
_SO_FAR = "report-so-far.html"
# With fewer rows and no sampler, a whole run takes seconds.
_MANY_ROWS = 500


def is_worth_keeping(request: Request) -> bool:
    """Whether a run lasts long enough to be answered early, and to be interrupted."""
    samples = any(each.compiles for each in own_methods(request.methods))
    return samples or len(request.datasets[0]) >= _MANY_ROWS


class Unfinished(Journal):
    def __init__(self, request: Request, out: Path, quiet: bool) -> None:
        self._request, self._out, self._quiet = request, out, quiet
        self._report = _SO_FAR if (out / RESULTS).exists() else REPORT
        self._so_far: Callable[[], JointRecord] | None = None

    def answered(self, so_far: Callable[[], JointRecord]) -> None:
        self._so_far = so_far
        analyses = list(map(Analysis, so_far().records))
        for analysis in () if self._quiet else analyses:
            if table := answer_block(analysis):
                tell(table_text("A first answer, which no held-out row has tested yet", table))
        if self._write(analyses) and not self._quiet:
            tell(f"Report so far: {self._out / self._report}")

    def keep(self, step: str, result: Mapping[str, Any]) -> None:
        write_step(self._out / _STEPS, self._name(step), result)

    def recall(self, step: str) -> Mapping[str, Any] | None:
        return read_step(self._out / _STEPS, self._name(step))

    def stop(self) -> None:
        """After an interruption, report all that has finished."""
        if self._so_far and self._write(list(map(Analysis, self._so_far().records))):
            tell(
                f"Stopped. What has finished is in {self._out / self._report}. The same command resumes."
            )

    def _write(self, analyses: list[Analysis]) -> bool:
        """Whether it could. A fault that lasts is told when the results are saved."""
        with suppress(InputError):
            page = render_opening(analyses)
            write_files(self._out, {self._report: page}, {self._report: MARKS[REPORT]})
            return True
        return False

    def _name(self, step: str) -> str:
        return str(joblib.hash([self._identity, step]))

    @cached_property
    def _identity(self) -> str:
        """A hash of all that the results depend on: the code, the command and the rows as they were read."""
        request = self._request
        rows = [
            [
                each.inputs,
                each.target,
                each.rows,
                each.target_sd,
                each.censoring,
                *vars(each.particulars).values(),
            ]
            + [label.values for label in each.labels]
            + [
                repr(each.schema),
                [own.levels for own in each.structure.groupings] if each.structure else None,
            ]
            for each in (*request.datasets, *(request.tests or ()))
        ]
        return str(joblib.hash([environment(), request.options["command"], rows]))


def remove_unfinished(out: Path) -> None:
    """Once a run's results are saved, what it or any other had left there is out of date."""
    remove_steps(out / _STEPS)
    if is_ours(out / _SO_FAR, MARKS[REPORT]):
        (out / _SO_FAR).unlink()
