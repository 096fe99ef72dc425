"""Run the code that a lesson shows, so that its printed output is real."""

import io
from dataclasses import dataclass
from functools import partial
from textwrap import dedent
from typing import Any


@dataclass(frozen=True, eq=False)
class Sample:
    """`names` holds the code's variables. A lesson draws from these very data and fits."""

    code: str
    output: str
    names: dict[str, Any]

    @classmethod
    def run(cls, code: str) -> "Sample":
        code, printed = dedent(code).strip(), io.StringIO()
        names: dict[str, Any] = {"print": partial(print, file=printed)}
        exec(compile(code, "<lesson sample>", "exec"), names)
        return cls(code, printed.getvalue().rstrip(), names)

    def __getitem__(self, name: str) -> Any:
        return self.names[name]
