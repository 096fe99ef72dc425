"""Options typed as `name=value`, for methods and for the prior."""

from collections.abc import Iterable
from dataclasses import fields
from typing import Any

from .errors import InputError, unknown


def parse_options(owner: str, settings: Iterable[str], kind: type) -> dict[str, Any]:
    """Arguments for the dataclass `kind`. A switch needs no value; an optional field is a number."""
    defaults = {field.name: field.default for field in fields(kind)}
    options = {}
    for setting in settings:
        name, _, text = (piece.strip().lower() for piece in setting.partition("="))
        name = name.replace("-", "_")
        if name not in defaults:
            raise unknown(f"{owner} option", name, defaults)
        options[name] = _value(
            name, text, float if defaults[name] is None else type(defaults[name])
        )
    return options


def _value(name: str, text: str, kind: type) -> Any:
    try:
        return {"": True, "true": True, "false": False}[text] if kind is bool else kind(text)
    except (KeyError, ValueError):
        wanted = {bool: "true or false", int: "a whole number"}.get(kind, "a number")
        raise InputError(f"The option {name} must be {wanted}, not {text!r}.") from None
