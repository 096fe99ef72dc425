"""A comparison that is ready to run."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ..data.dataset import Dataset
from ..external import External
from ..methods import Method
from ..selection.recipe import Recipe
from .journal import Journal
from .record import JointRecord
from .run import run


@dataclass(frozen=True, eq=False)
class Request:
    """The arguments of `run`. `options` has those of its keywords that are not named here."""

    datasets: Sequence[Dataset]
    tests: Sequence[Dataset] | None
    recipe: Recipe
    methods: Sequence[Method | External]
    folds: Any
    options: Mapping[str, Any]

    @property
    def notes(self) -> list[str]:
        """Which rows and columns were left out and why, and how doubtful cells were read."""
        rows = (*self.datasets, *(self.tests or ()))
        return list(dict.fromkeys(note for each in rows for note in each.notes))

    def run(self, journal: Journal | None = None) -> JointRecord:
        return run(
            self.datasets,
            self.tests,
            self.recipe,
            self.methods,
            folds=self.folds,
            journal=journal or Journal(),
            **self.options,
        )
