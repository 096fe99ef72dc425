"""What a formula is: a model that the user writes out, as an equation or as terms."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from ...errors import InputError
from .addends import RandomTerm
from .syntax import Call, Name, parse, require_length


@dataclass(frozen=True)
class LeftSide:
    """The target that a formula names, if it does, and whether it is under a logarithm."""

    target: str = ""
    log: bool = False


@dataclass(frozen=True)
class Columns:
    """The columns that a formula uses, and those of them that it treats as categories."""

    inputs: tuple[str, ...]
    categories: tuple[str, ...] = ()

    def __or__(self, other: "Columns") -> "Columns":
        return Columns(
            tuple(dict.fromkeys(self.inputs + other.inputs)), self.categories + other.categories
        )


class Formula:
    """The contract. `str` gives the name that `Fit.model` reports."""

    @property
    def left(self) -> LeftSide:
        raise NotImplementedError

    @property
    def random_terms(self) -> tuple[RandomTerm, ...]:
        return ()

    @property
    def has_smooths(self) -> bool:
        return False

    @property
    def has_offsets(self) -> bool:
        return False

    def with_random_terms(self, terms: Sequence[RandomTerm]) -> "Formula | None":
        """The same with these in place of its own, or None if it has no place for one of them."""
        return None

    def with_terms(self, terms: Sequence[str]) -> "Formula | None":
        """The same with these terms too, or None if it is not made of terms."""
        return None

    def with_smooths(self, columns: Sequence[str]) -> "Formula | None":
        """The same with a smooth of each of these columns too, or None if it can have none."""
        return None

    def written_for(self, columns: Sequence[str]) -> "Formula":
        """The same as plain text, if it depends on what columns there are."""
        return self

    def columns(self, offered: Sequence[str]) -> Columns | None:
        """Those that it uses, or None if it takes whichever would be chosen for any model."""
        raise NotImplementedError

    def without(self, column: str) -> "Formula | None":
        """The same with no use of this column, or None if that would take more than leaving out a term."""
        return None


def split(text: str, signs: str) -> tuple[LeftSide, int]:
    """What stands before the first of these signs outside backticks, and where the
    right side starts."""
    require_length(text)
    found = re.match(rf"((?:`[^`]*`|[^`{signs}])*)[{signs}]", text)
    if found is None or not found[1].strip():
        return LeftSide(), found.end() if found else 0
    if found[1].strip().startswith("cbind("):
        raise InputError(
            "Write the successes alone on the left side, and give their trials with --likelihood binomial "
            '--trials COL (likelihood="binomial", trials=).'
        )
    match parse(found[1]).steps:
        case [Name(target, "")]:
            return LeftSide(target), found.end()
        case [Name(target, ""), Call("log")]:
            return LeftSide(target, True), found.end()
    raise InputError(
        f"The left side must be the target or its natural logarithm, as in y or log(y), not "
        f"{found[1].strip()!r}. Put a name that has brackets or signs between backticks."
    )
