"""What a check found, and the changes of options that would cure it.

Findings are data. Their text, and the commands that follow their advice, are rendered from them.
"""

import json
import shlex
from collections.abc import Iterable, Iterator, Mapping
from csv import writer
from dataclasses import dataclass
from io import StringIO
from typing import Any, Literal, get_args

from .errors import unknown

Severity = Literal["fault", "objection", "caution"]
SEVERITIES: tuple[Severity, ...] = get_args(Severity)


@dataclass(frozen=True, eq=False)
class Remedy(Mapping[str, Any]):
    """Keywords of `fit` or `compare` with their new values, to be given beside the others as they were.

    wording: a sentence with {} where the options go, or nothing if the message names them already.
    """

    changes: Mapping[str, Any]
    wording: str = "Use {}."

    def __post_init__(self) -> None:
        # A saved list comes back as a tuple.
        changes = {
            name: list(each) if isinstance(each, tuple) else each
            for name, each in self.changes.items()
        }
        object.__setattr__(self, "changes", changes)

    def __getitem__(self, keyword: str) -> Any:
        return self.changes[keyword]

    def __iter__(self) -> Iterator[str]:
        return iter(self.changes)

    def __len__(self) -> int:
        return len(self.changes)

    @property
    def text(self) -> str:
        """The sentence, with each option as a flag and as a keyword."""
        options = " with ".join(_both_ways(*each) for each in self.items())
        return self.wording.replace("{}", options)


@dataclass(frozen=True)
class Finding:
    """Something to know before using a fit's error bars.

    code: names the kind of finding, and stays the same from release to release.
    severity: a `fault` is a failure of the fit. An `objection` is an assumption that the rows contradict,
        and decides a comparison's verdict. After either the fit is not trusted. A `caution` qualifies the
        error bars.
    headline: a short sentence, for a finding that a comparison lists among its conclusions.
    """

    code: str
    severity: Severity
    message: str
    remedies: tuple[Remedy, ...] = ()
    headline: str = ""

    def __post_init__(self) -> None:
        if self.severity not in SEVERITIES:
            raise unknown("severity", str(self.severity), SEVERITIES)

    @property
    def text(self) -> str:
        """The message, and then each remedy."""
        return " ".join(filter(None, [self.message, *(each.text for each in self.remedies)]))


def use(wording: str = "Use {}.", /, **changes: Any) -> Remedy:
    """The remedy that sets these keywords. None leaves one out."""
    return Remedy(changes, wording)


def fault(code: str, message: str, *remedies: Remedy) -> Finding:
    return Finding(code, "fault", message, remedies)


def objection(code: str, headline: str, message: str, *remedies: Remedy) -> Finding:
    return Finding(code, "objection", message, remedies, headline)


def caution(code: str, message: str, *remedies: Remedy) -> Finding:
    return Finding(code, "caution", message, remedies)


def gravest_first(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    """Those of one severity keep their order."""
    return tuple(sorted(findings, key=lambda each: SEVERITIES.index(each.severity)))


def has_fault(findings: Iterable[Finding]) -> bool:
    return any(each.severity == "fault" for each in findings)


def with_code(findings: Iterable[Finding], code: str) -> Finding | None:
    """The first that has this code."""
    return next((each for each in findings if each.code == code), None)


def flag_of(keyword: str) -> str:
    """The command line's name for a keyword, without its dashes."""
    return {"method": "methods", "y": "target"}.get(keyword, keyword.replace("_", "-"))


def typed(value: Any) -> str:
    """A value as the command line takes it. A list has commas, and quotes where its items need them."""
    if not isinstance(value, list | tuple):
        return str(value)
    text = StringIO()
    writer(text, lineterminator="").writerow(value)
    return text.getvalue()


def _both_ways(keyword: str, value: Any) -> str:
    if value is None:
        return f"no --{flag_of(keyword)} ({keyword}=None)"
    in_python = json.dumps(value, ensure_ascii=False)
    return f"--{flag_of(keyword)} {shlex.quote(typed(value))} ({keyword}={in_python})"
