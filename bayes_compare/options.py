"""The default methods, and options typed as `name=value` for a method or for the prior."""

from collections.abc import Iterable
from dataclasses import fields
from typing import Any, Literal, get_args, get_origin

from .errors import InputError, unknown

DEFAULT_METHODS = ("evidence", "map", "bootstrap", "hmc")


def parse_options(owner: str, settings: Iterable[str], kind: type) -> dict[str, Any]:
    """Arguments for the dataclass `kind`. A switch needs no value."""
    kinds = {field.name: _kind(field.type) for field in fields(kind)}
    options = {}
    for setting in settings:
        name, _, text = (piece.strip().lower() for piece in setting.partition("="))
        name = name.replace("-", "_")
        if name not in kinds:
            raise unknown(f"{owner} option", name, kinds)
        options[name] = _value(name, text, kinds[name])
    return options


def require_choices(owner: str, options: Any) -> None:
    """Check each field of a dataclass that is typed as a Literal."""
    for field in fields(options):
        value, choices = getattr(options, field.name), get_args(field.type)
        if get_origin(field.type) is Literal and value not in choices:
            raise unknown(f"{owner} {field.name}", str(value), choices)


def _kind(annotation: Any) -> type:
    """The type to convert to, looking through `| None`."""
    return str if get_origin(annotation) is Literal else (get_args(annotation) or [annotation])[0]


def _value(name: str, text: str, kind: type) -> Any:
    try:
        return {"": True, "true": True, "false": False}[text] if kind is bool else kind(text)
    except (KeyError, ValueError):
        wanted = {bool: "true or false", int: "a whole number"}.get(kind, "a number")
        raise InputError(f"The option {name} must be {wanted}, not {text!r}.") from None
