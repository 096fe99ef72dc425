"""Numbers and tables as text."""

import math
import re
import textwrap
from collections.abc import Iterable, Sequence
from itertools import takewhile

import pandas as pd

_FORMULA = re.compile(r"^(?=[=+\-@\t\r])(?!-[\d.]+(e[-+]?\d+)?$)")


def csv_text(table: pd.DataFrame, header: bool = True) -> str:
    """CSV in which no text cell can be taken for a formula by a spreadsheet."""
    safe = table.rename(columns=lambda name: _FORMULA.sub("'", name))
    for place, kind in enumerate(table.dtypes):
        if not pd.api.types.is_numeric_dtype(kind):
            safe.isetitem(
                place,
                table.iloc[:, place].astype("string").str.replace(_FORMULA, "'", regex=True).array,
            )
    return safe.to_csv(index=False, header=header, lineterminator="\n")


def number(value: float, digits: int = 3) -> str:
    """To significant digits, without an exponent unless it is far from one."""
    if not math.isfinite(value):
        return "–"
    return _to_place(value, _magnitude(value) - digits + 1) if value else "0"


def with_error(value: float, error: float) -> str:
    """`value ± error`, both rounded at the error's second digit."""
    if not (math.isfinite(value) and math.isfinite(error) and error > 0):
        return number(value)
    return f"{rounded_by(value, error)} ± {rounded_by(error, error)}"


def rounded_by(value: float, error: float) -> str:
    if math.isinf(value):
        return "∞" if value > 0 else "−∞"
    if not (math.isfinite(value) and math.isfinite(error) and error > 0):
        return number(value)
    return _to_place(value, max(_magnitude(error) - 1, _magnitude(value or error) - 12))


def fixed(value: float, places: int) -> str:
    """To so many decimal places."""
    return _to_place(value, -places) if math.isfinite(value) else "–"


def percent(share: float) -> str:
    """A share with the digits that it was given with: 95%, 99.9%."""
    return f"{share * 100:.6g}%"


def tidy(text: str) -> str:
    """Without padding, line breaks or characters that cannot be shown."""
    return "".join(filter(str.isprintable, " ".join(text.split()))).strip()


def shortened(text: str, most: int = 48) -> str:
    return text if len(text) <= most else f"{text[: most // 2]}…{text[1 - most // 2 :]}"


def shortened_apart(texts: Sequence[str], most: int) -> list[str]:
    """Each shortened, but never so far that two which differ read the same. What they all start or end
    with goes first."""
    if len({shortened(each, most) for each in texts}) == len(set(texts)):
        return [shortened(each, most) for each in texts]
    start = _shared_start(texts)
    end = _shared_start([each[start:][::-1] for each in texts])
    cores = [
        f"{'…' * (start > 0)}{each[start : len(each) - end]}{'…' * (end > 0)}" for each in texts
    ]
    while len({shortened(each, most) for each in cores}) < len(set(cores)):
        most += 2
    return [shortened(each, most) for each in cores]


def wrapped(text: str, width: int) -> str:
    """For a figure's label, on up to three lines. Only a text that is longer still is shortened."""
    return textwrap.fill(shortened(text, 3 * width - 10), width)


def times_too_narrow(factor: float) -> str:
    """With the factor, unless it would read as one."""
    return (
        f"about {number(factor, 2)} times too narrow" if factor >= 1.05 else "a little too narrow"
    )


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def listed(names: Iterable[str]) -> str:
    *first, last = names
    return f"{', '.join(first)} and {last}" if first else last


def first_five(names: Sequence[str]) -> str:
    """Listed, with a count of the rest."""
    rest = [f"{len(names) - 5} more"] if len(names) > 5 else []
    return listed([*names[:5], *rest])


def _shared_start(texts: Sequence[str]) -> int:
    """How many characters they all start with: in whole words if there are any, or else all but three."""
    shared = texts[0][
        : len(list(takewhile(lambda each: len(set(each)) == 1, zip(*texts, strict=False))))
    ]
    return shared.rfind(" ") + 1 or max(len(shared) - 3, 0)


def slug(text: str) -> str:
    """For a file's name or an anchor: its plain letters and digits, with hyphens between the words."""
    return "-".join(re.findall("[a-z0-9]+", text.lower()))[:40].strip("-")


def _magnitude(value: float) -> int:
    return math.floor(math.log10(abs(value)))


def _to_place(value: float, place: int) -> str:
    value = round(value, -place) + 0.0
    if value and not -5 < _magnitude(value) < 9:
        text = re.sub(r"e\+?(-?)0*", r"e\1", f"{value:.{max(_magnitude(value) - place, 0)}e}")
    else:
        text = f"{value:,.{max(-place, 0)}f}"
    return ("0" if not value and place < -8 else text).replace("-", "−")
