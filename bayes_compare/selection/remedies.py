"""Offer a remedy only if the options that it leads to would be accepted."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from ..arrays import generator, spaced
from ..data.dataset import Dataset
from ..data.grouping import Grouping
from ..data.structure import Structure
from ..errors import InputError
from ..findings import Finding, Remedy
from ..methods import resolve
from ..methods.contract import Method, require_support
from ..methods.evidence import Evidence
from ..models.formulas import formula_of
from ..models.model import Model
from ..models.noise import noise_candidates, place_noise
from ..models.prior import Prior, parse_prior
from ..models.shared.dependence import Dependence
from .combinations import latent_reason, require_workable
from .recipe import Recipe
from .scales import require_positive
from .shortlist import shortlist_for

# The keywords that a recipe holds.
_OF_RECIPE = ("model", "noise", "likelihood", "transform", "dependence", "prior")


@dataclass(frozen=True, eq=False)
class Options:
    """What the user asked for, the rows, and the model that this gave."""

    recipe: Recipe
    data: Dataset
    model: Model
    level: float = 0.95

    def with_offered_remedies(self, finding: Finding, method: Method) -> Finding:
        """For one method's fit. Where that cannot fit the changed model, the remedy names one that can."""
        offered = []
        for remedy in filter(None, map(self.offered, finding.remedies)):
            if "method" not in remedy:
                nearest = self.changed(remedy).nearest(method) or Evidence()
                remedy = (
                    remedy
                    if nearest is method
                    else replace(remedy, changes={**remedy, "method": nearest.name})
                )
            if dict(remedy) != {"method": method.name}:
                offered.append(remedy)
        return replace(finding, remedies=tuple(offered))

    def offered(self, remedy: Remedy) -> Remedy | None:
        """The remedy, with the fewest further changes that get it accepted; or None if it would change
        nothing or be refused. A logarithm on the left side of a formula outlasts that formula."""
        recipe = self.recipe
        if all(
            name in _OF_RECIPE and vars(recipe)[name] == value for name, value in remedy.items()
        ):
            return None
        if (formula := recipe.formula) and "model" in remedy and not formula_of(remedy["model"]):
            if formula.random_terms or formula.has_offsets:
                return None  # A curve by name would lose them.
            if recipe.target_in_model:
                remedy = replace(remedy, changes={**remedy, "y": formula.left.target})
            if formula.left.log:
                remedy = replace(remedy, changes={**remedy, "transform": "log"})
        resets = [
            each for each in self._resets() if each[0] not in remedy and "method" not in remedy
        ]
        for count in range(len(resets) + 1):
            for further in combinations(resets, count):
                whole = replace(remedy, changes={**remedy, **dict(further)})
                with suppress(InputError):
                    changed = self.changed(whole)
                    if "method" in whole:
                        require_support(resolve(whole["method"]), changed.model, changed.data)
                    return whole
        return None

    def _resets(self) -> Iterator[tuple[str, str | None]]:
        """The user's choices that can stand in a remedy's way, each with the value that does not."""
        if self.recipe.prior != Prior():
            yield "prior", None
        if self.recipe.noise not in ("auto", "constant"):
            yield "noise", "auto"
        if self.recipe.transform == "log":
            yield "transform", "none"
        if self.recipe.multimodal:
            yield "model", "gp"

    def changed(self, remedy: Remedy) -> "Options":
        """With a model that is placed but not fitted. It raises the InputError that a run would."""
        if remedy.keys() <= {"method", "group_slopes"}:
            return self
        if "folds" in remedy:
            return self._in_a_fold(remedy["folds"])
        recipe, data = self._recipe(remedy), self._data(remedy)
        require_workable(data, recipe)
        if recipe.transform == "log":
            require_positive(data)
        likelihood = recipe.distribution.for_rows(data)
        latent, model = bool(latent_reason(data, recipe)), self.model
        if recipe.correlated and (
            latent
            or not likelihood.conjugate
            or recipe.transform == "log"
            or recipe.model == "average"
        ):
            raise InputError("The correlation of the targets' noise could not be fitted.")
        if [remedy.get("group")] == [each.name for each in data.schema.columns]:
            raise InputError("No input would be left.")

        if "model" in remedy or likelihood.own_scatter:
            rows = data.modelled.subset(spaced(len(data), 500))
            mean = shortlist_for(rows, recipe, "all").means[0]
            model = replace(
                model, mean=likelihood.curve(mean.place(rows.x, generator(0))), prior=recipe.prior
            )
        if "noise" in remedy and not recipe.states_noise:
            noise = noise_candidates(recipe.noise, *data.x.shape)[0]
            model = replace(model, noise=place_noise(noise, data.x[:500], None, generator(0)))
        dependence = model.dependence or (Dependence() if latent else None)
        return Options(recipe, data, replace(model, likelihood=likelihood, dependence=dependence))

    def nearest(self, method: Method) -> Method | None:
        """The method if it can fit the model; or else the same without its options, if that can."""
        for each in (method, method.without_options()):
            with suppress(InputError):
                require_support(each, self.model, self.data)
                each.require_rows(len(self.data), self.level)
                return each
        return None

    def _in_a_fold(self, folds: int) -> "Options":
        rows = len(self.data) * (folds - 1) // folds
        if len(self.model.weight_prior.flat) >= rows:
            raise InputError("A fold would have no more rows than coefficients.")
        return replace(self, data=self.data.subset(spaced(len(self.data), rows)))

    def _recipe(self, remedy: Remedy) -> Recipe:
        changes = {name: value for name, value in remedy.items() if name in _OF_RECIPE}
        if "prior" in changes:
            changes["prior"] = parse_prior(changes["prior"] or "")
        if "model" in changes:
            changes["formula"] = None
        return replace(self.recipe, **changes)

    def _data(self, remedy: Remedy) -> Dataset:
        """A new group or time has only its name, since the check that found it has tested its values."""
        data = replace(self.data, target_sd=None) if "target_sd" in remedy else self.data
        if remedy.keys() & {"group", "time"}:
            structure = data.structure or Structure()
            if "group" in remedy:
                alternate = Grouping((remedy["group"],), ("0", "1"), np.arange(len(data)) % 2)
                structure = replace(structure, groupings=(alternate,), nested=1, short_form=0)
            data = replace(
                data, structure=replace(structure, time=remedy.get("time", structure.time))
            )
        return data
