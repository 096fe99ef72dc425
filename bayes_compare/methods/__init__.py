"""The methods, and specs such as `bootstrap:resampling=wild:replicates=500` that name them."""

from collections.abc import Sequence
from typing import Any

from ..errors import InputError, unknown
from ..inference.method import Builtin, Method
from ..options import parse_options
from .bootstrap import Bootstrap
from .conformal import Conformal
from .evidence import Evidence
from .exact import Exact
from .hmc import HMC
from .map import MAP
from .ml import ML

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

METHODS: dict[str, type[Builtin]] = {
    method.keyword: method for method in (Evidence, MAP, Bootstrap, HMC, ML, Exact, Conformal)
}


def resolve(method: Any) -> Method:
    """The method that a spec names. An object with `name` and `fit` is returned as it is."""
    if not isinstance(method, str):
        if isinstance(method, type) or not isinstance(method, Method):
            raise InputError(
                f"{method!r} is not a method. Give a name such as 'evidence', or an object with "
                "a `name` and a `fit(model, data, rng)`."
            )
        return method
    keyword, *settings = (piece.strip() for piece in method.lower().split(":"))
    if keyword not in METHODS:
        raise unknown("method", keyword, METHODS)
    kind = METHODS[keyword]
    return kind(**parse_options(keyword, settings, kind))  # type: ignore[return-value]


def resolve_all(methods: str | Method | Sequence[str | Method]) -> list[Method]:
    if isinstance(methods, str):
        methods = [each for each in methods.split(",") if each.strip()]
    return [resolve(each) for each in ([methods] if isinstance(methods, Method) else methods)]
