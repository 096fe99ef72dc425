"""The shipped studies and lessons. They are written on top of the package, as a user's would be,
so the package finds them by name and never imports them itself."""

from importlib import import_module
from types import ModuleType


def shipped(name: str) -> ModuleType:
    """The module of a study such as `oil-flow`, or of the `lessons`."""
    return import_module(f"bayes_compare.studies.{name.replace('-', '_')}")


STUDIES: dict[str, str] = import_module("bayes_compare.studies").STUDIES
