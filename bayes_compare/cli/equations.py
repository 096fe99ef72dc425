"""An equation's starts, bounds and priors, as they are typed on the command line."""

import re
from dataclasses import replace

from ..errors import InputError
from ..models.formulas import Equation, Formula, formula_of
from .terminal import assignments


def model_of(text: str, start: str | None, bounds: str | None, priors: str | None) -> str | Formula:
    if not (start or bounds or priors):
        return text
    if not isinstance(equation := formula_of(text), Equation):
        raise InputError(
            "--start, --bounds and --priors are for the parameters of an equation, as in "
            f'--model "y = a*exp(-k*x)", and {text!r} is not one.'
        )
    return replace(
        equation,
        start={name: each[0] for name, each in _numbers(start, "--start", "k=0.5,a=10").items()},  # type: ignore[misc]
        bounds=_numbers(bounds, "--bounds", "k=0..1,a=0..", r"\.\.", True),  # type: ignore[arg-type]
        priors=_numbers(priors, "--priors", "k=0.5+-0.1", r"\+/?-|±"),  # type: ignore[arg-type]
    )


def _numbers(
    text: str | None, flag: str, example: str, separator: str = "", optional: bool = False
) -> dict[str, tuple[float | None, ...]]:
    """By name: one number, or the two that `separator` parts. If `optional`, either can be left out."""
    found = {}
    try:
        for name, value in assignments(text, example).items():
            pieces = re.split(separator, value) if separator else [value]
            if len(pieces) != 1 + bool(separator):
                raise ValueError
            found[name.strip()] = tuple(
                None if optional and not each.strip() else float(each) for each in pieces
            )
    except ValueError:
        raise InputError(f"{flag} takes pairs such as {example}, not {text!r}.") from None
    return found
