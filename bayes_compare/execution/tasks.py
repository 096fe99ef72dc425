"""A unit of work that returns some tables."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

Tables = Mapping[str, pd.DataFrame]


@dataclass(frozen=True, eq=False)
class Task:
    """The arguments carry everything that the function needs, since a worker may share no disk.

    label: names it to the user. By default, the function and its arguments do.
    failed: gives its tables, from the arguments and a reason, if it keeps killing its worker.
    identity: what its result depends on, for arguments that are too large or too changeable to hash.
    """

    function: Callable[..., Tables]
    arguments: tuple[Any, ...] = ()
    label: str = ""
    failed: Callable[..., Tables] | None = None
    identity: Any = None

    def __str__(self) -> str:
        shown = (each for each in self.arguments if isinstance(each, str | int | float))
        return self.label or f"{self.function.__name__}({', '.join(map(str, shown))})"
