"""The methods, and specs such as `bootstrap:resampling=wild:replicates=500` that name them."""

from collections.abc import Iterable, Sequence
from typing import Any

from ..external import External
from .bootstrap import Bootstrap
from .conformal import Conformal
from .contract import Builtin, Method
from .evidence import Evidence
from .exact import Exact
from .hmc import HMC
from .map import MAP
from .ml import ML
from .registry import BASE_METHODS, resolve_among
from .variational import Variational

__all__ = [
    "HMC",
    "MAP",
    "METHODS",
    "ML",
    "Bootstrap",
    "Conformal",
    "Evidence",
    "Exact",
    "Method",
    "Variational",
    "own_methods",
    "resolve",
    "resolve_all",
]

METHODS: dict[str, type[Builtin]] = {
    **BASE_METHODS,
    Conformal.keyword: Conformal,
    Variational.keyword: Variational,
}


def resolve(method: Any) -> Method:
    """The method that a spec names. Any other object with `name` and `fit` is adapted."""
    return resolve_among(method, METHODS)


def resolve_all(methods: Any) -> list[Method | External]:
    """From specs with commas between them, from one method, or from any number of specs and methods."""
    if isinstance(methods, str):
        methods = [each for each in methods.split(",") if each.strip()]
    elif not isinstance(methods, Iterable) or hasattr(methods, "fit"):
        methods = [methods]
    return [each if isinstance(each, External) else resolve(each) for each in methods]


def own_methods(methods: Sequence[Method | External]) -> list[Method]:
    """Those that fit this package's models."""
    return [each for each in methods if not isinstance(each, External)]
