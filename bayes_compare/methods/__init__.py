"""The methods, and specs such as `bootstrap:resampling=wild:replicates=500` that name them."""

from collections.abc import Sequence
from typing import Any

from ..inference.method import Builtin, Method
from .bootstrap import Bootstrap
from .conformal import Conformal
from .evidence import Evidence
from .exact import Exact
from .hmc import HMC
from .map import MAP
from .ml import ML
from .registry import BASE_METHODS, resolve_among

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
    "resolve",
    "resolve_all",
]

METHODS: dict[str, type[Builtin]] = {**BASE_METHODS, Conformal.keyword: Conformal}


def resolve(method: Any) -> Method:
    """The method that a spec names. An object with `name` and `fit` is returned as it is."""
    return resolve_among(method, METHODS)


def resolve_all(methods: str | Method | Sequence[str | Method]) -> list[Method]:
    if isinstance(methods, str):
        methods = [each for each in methods.split(",") if each.strip()]
    return [resolve(each) for each in ([methods] if isinstance(methods, Method) else methods)]
