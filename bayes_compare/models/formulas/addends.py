"""The terms that are no columns of a design: random effects, smooths and offsets.

Each is an addend of its own, so they are taken out of a formula before the rest is multiplied out.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from ...errors import InputError
from .factors import Factor
from .syntax import quoted, syntax_error

_QUOTED = r"""`[^`]*`|'[^']*'|"[^"]*\""""
_COLUMN = r"`[^`]+`|[\w.]+"
_NUMBER = r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"


@dataclass(frozen=True)
class RandomTerm:
    """`(terms | columns)`, as in lme4. `parameter` is the equation's parameter that it belongs to, if any."""

    terms: str
    columns: tuple[str, ...]
    parameter: str = ""

    def __str__(self) -> str:
        return f"({self.terms}|{':'.join(map(quoted, self.columns))})"


@dataclass(frozen=True)
class SmoothTerm:
    """`s(factor, by=column, period=number)`. A period of zero stands for none."""

    factor: Factor
    by: str = ""
    period: float = 0.0


@dataclass(frozen=True)
class Addends:
    """A right side, taken apart.

    design: the text with blanks in place of those terms, so that each character keeps its place.
    others: every addend that is no random term, as it was typed and with its sign.
    """

    design: str
    others: tuple[str, ...]
    random: tuple[RandomTerm, ...]
    smooths: tuple[SmoothTerm, ...]
    offsets: tuple[Factor, ...]


def addends_of(text: str, start: int) -> Addends:
    """Of the right side that begins at `start`."""
    design, others = " " * start, []
    random, smooths, offsets = list[RandomTerm](), list[SmoothTerm](), list[Factor]()
    for piece in pieces(text[start:], "+-"):
        body = piece.strip().removeprefix("+").strip()
        name, inside = _call(body)
        if name == "" and len(pieces(inside, "|")) > 1:
            random += _random_terms(inside)
        else:
            others.append(piece)
            if name == "s":
                smooths.append(_smooth(inside))
            elif name == "offset":
                offsets.append(_factor(inside))
            else:
                _require_plain(text, len(design), piece)
                design += piece
                continue
        design += " " * len(piece)
    unique = (tuple(dict.fromkeys(each)) for each in (random, smooths, offsets))
    return Addends(design, tuple(others), *unique)  # type: ignore[arg-type]


def pieces(text: str, signs: str) -> list[str]:
    """The text, cut before each of these signs that is outside brackets and quotes."""
    cuts = [0, *(place for place, sign, depth in _signs(text) if sign in signs and not depth)]
    return [text[start:stop] for start, stop in zip(cuts, [*cuts[1:], None], strict=True)]


def _signs(text: str) -> Iterator[tuple[int, str, int]]:
    """Each character outside quotes, with its place and the depth of brackets after it."""
    depth = 0
    for found in re.finditer(rf"{_QUOTED}|(\S)", text):
        if sign := found[1]:
            depth += (sign == "(") - (sign == ")")
            yield found.start(), sign, depth


def _call(text: str) -> tuple[str | None, str]:
    """The name before a pair of brackets and the text within them, if that is the whole text."""
    found = re.fullmatch(r"(\w*)\s*(\(.*\))", text, re.DOTALL)
    if not found or [place for place, _, depth in _signs(found[2]) if not depth] != [
        len(found[2]) - 1
    ]:
        return None, ""
    return found[1], found[2][1:-1]


def _require_plain(text: str, place: int, piece: str) -> None:
    bare = re.sub(_QUOTED, lambda found: " " * len(found[0]), piece)
    if found := re.search(r"\||(?<![\w.])(s|offset)\s*\(", bare):
        advice = "Add each of (1|site), s(x) and offset(x) as a term of its own, with +"
        raise syntax_error(text, place + found.start(), advice)


def _random_terms(inside: str) -> list[RandomTerm]:
    """`a/b` stands for a and a:b, and `||` for effects that are not correlated."""
    terms, *bars = pieces(inside, "|")
    if not terms.strip() or bars[:-1] not in ([], ["|"]):
        raise InputError(
            f"Write ({inside}) with the terms that vary before one bar, as in (1|site)."
        )
    parts = [terms.strip()]
    if bars[1:]:
        typed = [each.strip(" +") for each in pieces(terms, "+-")]
        slopes = [
            f"0 + {each}" for each in typed if each.replace(" ", "") not in ("", "1", "0", "-1")
        ]
        parts = (
            slopes if {"0", "-1"} & {each.replace(" ", "") for each in typed} else ["1", *slopes]
        )
    found, columns = [], list[str]()
    for level in pieces(bars[-1][1:], "/"):
        for piece in pieces(level.removeprefix("/"), ":"):
            if not re.fullmatch(_COLUMN, name := piece.removeprefix(":").strip()):
                raise InputError(
                    f"After the bar of ({inside}) comes a column, or columns joined by : or /, as in "
                    "(1|farm/plot). Put a name that has spaces or signs between backticks."
                )
            columns.append(name.strip("`"))
        found += [RandomTerm(each, tuple(dict.fromkeys(columns))) for each in parts]
    return found


def _smooth(inside: str) -> SmoothTerm:
    first, *options = pieces(inside, ",")
    by, period = "", 0.0
    for option in options:
        if found := re.fullmatch(rf",\s*by\s*=\s*({_COLUMN})\s*", option):
            by = found[1].strip("`")
        elif (found := re.fullmatch(rf",\s*period\s*=\s*({_NUMBER})\s*", option)) and 0 < float(
            found[1]
        ) < 1e300:
            period = float(found[1])
        else:
            raise InputError(
                f"s({inside}) is not a smooth. It takes one input, and can have by= a column and "
                "period= a number above zero, as in s(x, by=site) or s(month, period=12)."
            )
    return SmoothTerm(_factor(first), by, period)


def _factor(text: str) -> Factor:
    """Of a column, or of arithmetic in columns."""
    if re.fullmatch(_COLUMN, text := text.strip()) and not re.fullmatch(_NUMBER, text):
        return Factor.of_column(text.strip("`"))
    return Factor.of_call(text if _call(text)[0] else f"I({text})")
