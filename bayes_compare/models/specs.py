"""Model specs such as `rbf:12`: parsing, the sizes to try, and placing the curve on the data."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Array
from ..data.limits import MAX_CELLS, MAX_WEIGHTS
from ..errors import InputError, unknown
from .curves import FAMILIES, Curve
from .formulas import NAMED

# A search stays below this, so that its time is predictable.
MAX_SEARCHED_WEIGHTS = 350


SEARCHES = {
    "basis": "The basis, family and size, with the highest evidence",
    "average": "The likely bases, each weighted by its evidence",
}
# Specs that stand for others. Their `candidates` are those of their costliest part.
COMPOSITES = {
    "auto": "gp, or basis for a method or a prior that is about weights",
    "stack": "gp and mlp, blended by held-out rows",
}


@dataclass(frozen=True)
class Spec:
    """One family at one size. `bare` if that is the family's own size, which its name leaves out."""

    family: str
    size: int
    bare: bool = False

    def __str__(self) -> str:
        if self.bare:
            return self.family
        return "linear" if self == LINEAR else f"{self.family}:{self.size}"

    def weights(self, inputs: int) -> int:
        return FAMILIES[self.family].weights(self.size, inputs)

    def place(self, x: Array, rng: np.random.Generator) -> Curve:
        return FAMILIES[self.family].place(self.size, x, rng)


LINEAR = Spec("poly", 1)


def candidates(text: str, rows: int, inputs: int) -> list[Spec]:
    """The models that a spec stands for: one, or the sizes worth ranking on this many rows."""
    name, colon, number = str(text).strip().lower().partition(":")
    if name not in {*COMPOSITES, *FAMILIES, *SEARCHES, "linear"}:
        raise unknown("model", name, [*COMPOSITES, *SEARCHES, "linear", *FAMILIES, *NAMED])
    if name not in FAMILIES and colon:
        raise InputError(f"The model {name!r} takes no size, so {text!r} is not a model.")
    if name in COMPOSITES:
        return candidates("gp" if name == "auto" else "mlp", rows, inputs)
    if name in SEARCHES:
        searched = [family for family, each in FAMILIES.items() if each.searched]
        return [spec for family in searched for spec in sizes(family, rows, inputs)]
    if name != "linear" and not colon:
        own = FAMILIES[name].own_size
        return [Spec(name, own(rows), bare=True)] if own else sizes(name, rows, inputs)
    spec = LINEAR if name == "linear" else Spec(name, _size(name, number))
    if spec.size > MAX_WEIGHTS or spec.weights(inputs) > MAX_WEIGHTS:
        raise InputError(
            f"{spec} on {inputs} input(s) has more weights than the limit of {MAX_WEIGHTS:,}. "
            "Choose a smaller size or fewer inputs."
        )
    if rows * spec.weights(inputs) > MAX_CELLS:
        raise InputError(
            f"{spec} has {spec.weights(inputs):,} weights for {rows:,} rows, and the limit on their "
            f"product is {MAX_CELLS:,}. Choose a smaller size."
        )
    return [spec]


def _size(name: str, number: str) -> int:
    family = FAMILIES[name]
    if not number.strip().isdecimal() or len(number) > 100 or int(number) < family.smallest:
        raise InputError(
            f"The size in {family.usage} must be a whole number of at least {family.smallest}, "
            f"not {number!r}."
        )
    return int(number)


def sizes(name: str, rows: int, inputs: int) -> list[Spec]:
    """The smallest size, and every other that these rows can support."""
    family = FAMILIES[name]
    tried = family.sizes_for_one if inputs == 1 else family.sizes_for_many
    smallest, *others = (Spec(name, size) for size in tried)
    most = min(MAX_SEARCHED_WEIGHTS, rows // family.rows_per_weight + 1, MAX_CELLS // rows)
    return [
        *candidates(str(smallest), rows, inputs),
        *(spec for spec in others if spec.weights(inputs) <= most),
    ]


# The most work in one evaluation of a process, as rows × inducing rows².
_PROCESS_WORK = 1e8


def inducing_rows(rows: int, inputs: int) -> int:
    """How many a process has in a latent Gaussian model, unless the user says."""
    return int(min(rows, np.clip(np.sqrt(_PROCESS_WORK / rows), 50, min(25 + 35 * inputs, 250))))
