"""Another library's model, as a method."""

import inspect
import sys
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

from ..data.text import tidy
from ..errors import InputError
from . import estimators

# What a function is given if it has an argument of that name.
OFFERED = ("level", "seed")


@dataclass(frozen=True, eq=False, repr=False)
class External:
    """A model from outside this package, for the `methods` of `compare` or of a study. It is fitted
    afresh to each training fold, in the user's units, and gets every score that its output allows.

    estimator: any of these:
        - an object with `fit`, and `predict(return_std=)`, `predict(quantiles=)`, `pred_dist` or
          `predict_interval`, as in scikit-learn, NGBoost and MAPIE;
        - a function of (x, y, new) that returns its prediction of new targets: a dictionary with `mean`
          and `sd`, with `lower` and `upper`, with `quantiles` or with `draws`, or a distribution of
          scipy.stats. It is also given `level` and `seed` if it has arguments of those names;
        - a PyMC model that holds its rows in `pm.Data`, or a function of (x, y) that builds a PyMC or
          a Bambi model.
    name: by default, that of the estimator's class or of the function.
    sampling: keywords for `pm.sample`, or for Bambi's `fit`.
    """

    estimator: Any
    name: str = ""
    _: KW_ONLY
    sampling: Mapping[str, Any] = field(default_factory=dict)

    explanation = (
        "A model from outside this package, fitted afresh to the same training rows. It is scored on new "
        "measurements only, and saved results keep its predictions but not the model."
    )

    def __post_init__(self) -> None:
        given = self.estimator
        if is_model(given, "bambi"):
            raise InputError(
                "A Bambi model is tied to the rows that it was built on. Give a function that builds it, as "
                'in bc.External(lambda x, y: bmb.Model("y ~ x", x.join(y)), name="bambi").'
            )
        if isinstance(given, type):
            raise InputError(f"Give an estimator and not its class, as in {given.__name__}().")
        if estimators.is_estimator(given):
            estimators.way_to_predict(given)
        elif not is_model(given, "pymc") and required_arguments(given) not in (2, 3):
            raise InputError(
                "An external method is an estimator, a function of (x, y, new), a PyMC model, or a "
                f"function of (x, y) that builds a PyMC or a Bambi model. It cannot be {given!r}."
            )
        own = getattr(given, "__name__", type(estimators.last_step(given)).__name__)
        if not isinstance(self.name, str) or not (name := tidy(self.name or own.strip("<>"))):
            raise InputError(f"name must be some text, not {self.name!r}.")
        object.__setattr__(self, "name", name)

    def __repr__(self) -> str:
        return f"bc.External(..., name={self.name!r})"


def required_arguments(given: Any) -> int:
    """How many a function must be given, beside those that it may ask for; none for anything else."""
    if not callable(given) or is_model(given, "pymc"):
        return 0
    found = inspect.signature(given).parameters.values()
    plain = (each for each in found if each.kind <= each.POSITIONAL_OR_KEYWORD)
    return sum(each.default is each.empty and each.name not in OFFERED for each in plain)


def is_model(given: Any, library: str) -> bool:
    """Without importing the library, which whoever made one of its models has done."""
    return library in sys.modules and isinstance(given, sys.modules[library].Model)
