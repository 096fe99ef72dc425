"""What a method is."""

from dataclasses import dataclass, fields
from typing import ClassVar, Protocol, runtime_checkable

import numpy as np

from ..data.dataset import Dataset
from ..fits import Fit
from ..models.model import Model
from ..options import require_choices


@runtime_checkable
class Method(Protocol):
    """Anything with a name that can fit a model. It draws random numbers from `rng` alone.

    It may also have `explanation`, a sentence or two for the report, and `require(model)`, which
    raises InputError for a model that it cannot fit. If it has `constant_noise_only` set, then the
    noise `auto` stays constant for all methods that run beside it.
    """

    @property
    def name(self) -> str: ...

    def fit(self, model: Model, data: Dataset, rng: np.random.Generator) -> Fit: ...


@dataclass(frozen=True, kw_only=True)
class Builtin:
    """A shipped method. Its fields are its options, and its name is the spec that rebuilds it."""

    keyword: ClassVar[str]
    explanation: ClassVar[str]

    def __post_init__(self) -> None:
        require_choices(self.keyword, self)

    @property
    def name(self) -> str:
        changed = [
            f"{field.name}={str(getattr(self, field.name)).lower()}"
            for field in fields(self)
            if getattr(self, field.name) != field.default
        ]
        return ":".join([self.keyword, *changed])
