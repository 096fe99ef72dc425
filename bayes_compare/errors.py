"""The one exception, for a request that cannot be met as given, the two warnings, and their wording."""

import warnings
from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from numbers import Integral, Real


class InputError(ValueError):
    """Bad data, settings or files. The message names the cause and is fit to show to a user."""


class DataWarning(UserWarning):
    """Rows or columns were left out, or were read in a way that the user should know of."""


class FitWarning(UserWarning):
    """Something to know before using a fit's error bars, or that they are not to be trusted."""


def warn_about_fit(told: Iterable[str], trusted: bool) -> None:
    """Each of a fit's warnings, from a public function to the line that called it. If the fit is not
    trusted, the first says so."""
    messages = list(told)
    if not trusted:
        messages[:1] = [" ".join(["Do not trust these error bars.", *messages[:1]])]
    for message in messages:
        warnings.warn(message, FitWarning, stacklevel=3)


def warn_of(notes: Sequence[str]) -> None:
    """From a public function, to the line that called it."""
    if notes:
        warnings.warn(" ".join(notes), DataWarning, stacklevel=3)


def unknown(kind: str, name: str, known: Iterable[str]) -> InputError:
    """The error for a name that is not among those known, with the nearest one suggested."""
    folded = {option.casefold(): option for option in known}
    nearest = get_close_matches(name.casefold(), folded, n=1)
    hint = f" Did you mean {folded[nearest[0]]!r}?" if nearest else ""
    options = list(folded.values())
    listed = ", ".join(options[:20]) + (", ..." if len(options) > 20 else "")
    return InputError(f"There is no {kind} {name!r}.{hint} Choose from: {listed or 'none'}.")


def require_count(name: str, value: object, least: int, most: int | None = None) -> None:
    whole = isinstance(value, Integral) and not isinstance(value, bool)
    if not whole or not least <= value <= (most or value):  # type: ignore[operator]
        span = f"from {least} to {most:,}" if most else f"of at least {least}"
        raise InputError(f"{name} must be a whole number {span}, not {value!r}.")


def require_fraction(name: str, value: object) -> None:
    if not isinstance(value, Real) or not 0 < float(value) < 1:
        raise InputError(f"{name} must lie between 0 and 1, such as 0.95, not {value!r}.")
