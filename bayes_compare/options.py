"""The default methods, the kind of value that each option takes, and options typed as `name=value`."""

import reprlib
from collections.abc import Iterable, Mapping
from dataclasses import fields
from functools import cache
from typing import Annotated, Any, Literal, get_args, get_origin

from .errors import InputError, unknown

DEFAULT_METHODS = ("evidence", "map", "bootstrap", "hmc")


def require_valid(**given: Any) -> None:
    """Raise InputError if an option of a public function has a value of the wrong kind. Whether a name
    or a number is a sound one is checked where it is used."""
    from pydantic import ValidationError

    for name, value in given.items():
        adapter, wanted = _kinds()[name]
        try:
            adapter.validate_python(value)
        except ValidationError:
            raise InputError(f"{name} must be {wanted}, not {reprlib.repr(value)}.") from None


@cache
def _kinds() -> dict[str, tuple[Any, str]]:
    """By option, its validator and that in words. Built on first use, so that `--help` starts at once."""
    from pydantic import AfterValidator, FiniteFloat, StrictStr, TypeAdapter

    def axes(value: Any) -> None:
        if value is not None and not hasattr(value, "fill_between"):
            raise ValueError

    text = (StrictStr, "text")
    column = (StrictStr | None, "the name of an input")
    kinds: dict[str, tuple[Any, str]] = {
        **dict.fromkeys(
            ("noise", "likelihood", "correlation", "transform", "time_model", "dependence", "rule"),
            text,
        ),
        "summary_rows": (Literal["keep", "skip"] | None, '"keep" or "skip"'),
        **dict.fromkeys(
            ("group_slopes", "by"),
            (StrictStr | list[StrictStr] | None, "the name of an input, or a list of them"),
        ),
        "factor": (StrictStr, "the name of an input"),
        **dict.fromkeys(
            ("expression", "derive"), (StrictStr | list[StrictStr], "text, or a list of texts")
        ),
        "invert": (FiniteFloat | list[FiniteFloat], "a response, or a list of them"),
        "input": column,
        "at": (Mapping[StrictStr, Any] | None, 'the other inputs by name, as in {"age": 40}'),
        "ranges": (
            Mapping[StrictStr, tuple[Any, Any]] | None,
            'a pair of ends for each input by name, as in {"dose": (0, 10)}',
        ),
        "ax": (Annotated[Any, AfterValidator(axes)], "matplotlib's axes (an input goes in input=)"),
    }
    return {name: (TypeAdapter(kind), wanted) for name, (kind, wanted) in kinds.items()}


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
