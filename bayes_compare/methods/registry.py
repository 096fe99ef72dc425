"""The methods that stand alone, and specs such as `bootstrap:resampling=wild` that name a method.

A method that wraps another takes its base from here, and is itself listed in the package's METHODS.
"""

from collections.abc import Mapping
from typing import Any

from ..errors import InputError, unknown
from ..external import External
from ..options import parse_options
from .adapter import Adapter
from .bootstrap import Bootstrap
from .contract import Builtin, Method
from .evidence import Evidence
from .exact import Exact
from .hmc import HMC
from .map import MAP
from .ml import ML

BASE_METHODS: dict[str, type[Builtin]] = {
    method.keyword: method for method in (Evidence, MAP, Bootstrap, HMC, ML, Exact)
}


def resolve_among(method: Any, known: Mapping[str, type[Builtin]]) -> Method:
    """The one of `known` that a spec names. Any other object with `name` and `fit` is adapted."""
    if isinstance(method, External):
        raise InputError(
            f"The external method {method.name} is only scored, among the methods of compare or of a "
            "study. To fit it by itself, use its own library."
        )
    if isinstance(method, Method):
        return method
    if not isinstance(method, str):
        if isinstance(method, type) or not {"name", "fit"} <= set(dir(method)):
            raise InputError(
                f"{method!r} is not a method. Give a name such as 'evidence', or an object with "
                "a `name` and a `fit(model, data, rng)`. For another library's model, give "
                "bc.External(model) to compare."
            )
        return Adapter(method)
    keyword, *settings = (piece.strip() for piece in method.lower().split(":"))
    if keyword not in known:
        raise unknown("method", keyword, known)
    kind = known[keyword]
    return kind(**parse_options(keyword, settings, kind))
