"""Choose a model for a flat prior.

A flat prior has no normalising constant, so the evidence cannot compare bases under it. They are
ranked under the proper prior with the same other settings, and the flat prior then replaces it.
"""

from dataclasses import replace

from ..data.dataset import Dataset
from ..errors import InputError
from ..models.curves import FAMILIES
from ..models.curves.polynomial import Polynomial
from ..models.likelihoods import Likelihood
from ..models.model import Model
from ..models.noise import CONSTANT
from ..models.prior import Prior
from ..models.rank import NullSpace
from ..models.specs import Spec
from .selection import Candidate, Search

_OR_SHRINK = "or leave out --prior flat (prior=Prior.flat())."


class FlatSearch(Search):
    def __init__(
        self, data: Dataset, prior: Prior, seed: int, label: str, likelihood: Likelihood
    ) -> None:
        super().__init__(data, replace(prior, flat_weights=False), seed, label, likelihood)

    def usable(self, means: list[Spec]) -> list[Spec]:
        family = FAMILIES[means[0].family]
        if family.own_size or family.multimodal:
            raise InputError(
                "A Gaussian process, a network and their stack cannot be fitted without a prior on "
                "their weights. For a flat prior, type --model linear, poly:2 or basis "
                f'(model="linear"), {_OR_SHRINK}'
            )
        objections = [self._objection(each) for each in means]
        if all(objections):
            raise InputError(objections[0])
        return [each for each, why in zip(means, objections, strict=True) if not why]

    def choose(
        self, means: list[Spec], noises: list[Spec], test_noise: bool
    ) -> tuple[list[Candidate], float | None]:
        ranking, log_odds = super().choose(self.usable(means), noises, test_noise)
        self.warn_of_aliased(self.finished(ranking[0]))
        return ranking, log_odds

    def warn_of_aliased(self, model: Model) -> None:
        if isinstance(model.mean, Polynomial) and model.mean.aliased:
            self.warnings.append(self._about_aliased(model.mean))

    def finished(self, candidate: Candidate) -> Model:
        model = super().finished(candidate)
        curve = model.mean
        if isinstance(curve, Polynomial):
            curve = replace(curve, aliased=NullSpace.of(curve, self.data.x).aliased())
        return replace(model, mean=curve, prior=replace(model.prior, flat_weights=True), peak=None)

    def _objection(self, mean: Spec) -> str:
        """Why the posterior of this curve would be improper, if it would."""
        curve, rows = self.place(mean, CONSTANT).mean, len(self.data)
        if not curve.linear:
            return f"A flat prior needs a basis. Type --model linear or basis, {_OR_SHRINK}"
        rank = curve.size - NullSpace.of(curve, self.data.x).nullity
        if rank >= rows and (curve.size > rows or not self.prior.noise_precision):
            held_out = "" if self.label == "all" else "hold out no rows with --folds 0 (folds=0), "
            return (
                f"A flat prior needs more rows than weights, and {mean} has {curve.size:,} weights "
                f"for the {rows:,} rows that it is fitted to. Choose a smaller --model (model=) or "
                f"fewer --inputs, {held_out}{_OR_SHRINK}"
            )
        if rank < curve.size and not isinstance(curve, Polynomial):
            return (
                f"These inputs determine only {rank} of the {curve.size} weights of {mean}, and a "
                f'flat prior cannot settle the rest. Type --model basis (model="basis"), {_OR_SHRINK}'
            )
        return ""

    def _about_aliased(self, curve: Polynomial) -> str:
        names = curve.names(self.data.schema.names)
        shown = ", ".join(names[each] for each in curve.aliased[:5])
        more = f" and {len(curve.aliased) - 5} more" * (len(curve.aliased) > 5)
        return (
            f"In these rows, other terms add up to {shown}{more}, which the fit leaves out. Its error "
            "bars hold only at inputs where that is still so. Drop an input that repeats others with "
            "--ignore, or lower the degree of --model (model=)."
        )
