"""An equation's starts, bounds and priors, as they are typed on the command line."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from ..errors import InputError
from ..findings import typed
from ..models.formulas import NAMED, Equation, Formula, formula_of
from .terminal import assignments


def each_model(models: list[str], options: Mapping[str, Any]) -> list[dict[str, Any]]:
    """For each model, the options that are its own. Of rival models, each gets the starts, bounds and priors
    of the parameters that it has, and one with no left side gets the target that another names."""
    if len(models) == 1:
        return [{"model": models[0]}]
    formulas = [formula_of(each) for each in models]
    named = next((each.left.target for each in formulas if each and each.left.target), None)
    found = [{"model": each, "target": options["target"] or named} for each in models]
    for option in ("start", "bounds", "priors"):
        given = assignments(options[option], "k=0.5")
        kept = [[name for name in given if _has_parameter(each, name)] for each in formulas]
        if unused := [name for name in given if not any(name in each for each in kept)]:
            raise InputError(
                f"--{option} names {unused[0]!r}, which is a parameter of none of the models."
            )
        for own, names in zip(found, kept, strict=True):
            own[option] = typed([f"{name}={given[name]}" for name in names]) if names else None
    return found


def _has_parameter(formula: Formula | None, name: str) -> bool:
    """`name` can be of one level, as in K[treated]."""
    if not isinstance(formula, Equation):
        return False
    text = NAMED[formula.head].text if formula.head in NAMED else str(formula)
    return bool(
        set(re.findall(r"\w+", name.replace("log(", ""))[:1]) & set(re.findall(r"\w+", text))
    )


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
