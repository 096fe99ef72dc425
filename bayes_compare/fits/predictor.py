"""A fit's predictions and draws at encoded inputs, in the user's units."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np

from ..arrays import Array, blocks
from ..models.distribution import Distribution
from ..models.linalg import low_rank_factor
from ..models.prediction import Prediction, systematic
from .fitted import Fitted
from .groups import in_known_groups

# Some of the rows that were asked for.
Rows = Array | slice

_Fit = TypeVar("_Fit", bound=Fitted)


@dataclass(frozen=True, eq=False)
class Draws:
    """Joint draws in the user's units: (draws, rows), and (draws, terms) for coefficients.

    weights, weight_precisions: w and α of a single basis model, and otherwise no columns.
    parts: which of the fit's parts each draw came from.
    group_sd: the spread of new groups' curves, which `noise_sd` leaves out.
    shape: (draws, 1), the likelihood's shape parameter, or NaN.
    """

    function: Array
    noise_sd: Array
    constant_noise: bool
    terms: list[str]
    coefficients: Array
    weights: Array
    weight_precisions: Array
    parts: Array
    group_sd: Array
    shape: Array


class Predictor:
    def __init__(self, fit: Fitted) -> None:
        self.fit, self.data, self.parts = fit, fit.data, fit.parts

    @property
    def inner(self) -> "Predictor":
        """The predictor on the scales that were modelled."""
        return self

    def evaluate(
        self,
        inputs: Array,
        measure: Callable[[Distribution, Rows], Mapping[str, Array]],
        target_sd: Array | None = None,
        groups: Array | None = None,
    ) -> dict[str, Array]:
        """Measure the prediction a block of rows at a time, and join the results. A row in one of the
        `groups` that the fit has seen gets that group's own curve."""
        width = sum(part.posterior.width(part.model) for part in self.parts)
        pieces: list[tuple[Rows, Array | None]] = [(at, None) for at in blocks(len(inputs), width)]
        order: Rows = slice(None)
        if groups is not None and (known := self.known_groups(groups)).any():
            own, others = np.flatnonzero(known), np.flatnonzero(~known)
            pieces = [(own[at], groups[own[at]]) for at in blocks(len(own), width)]
            pieces += [(others[at], None) for at in blocks(len(others), width) if len(others)]
            order = np.argsort(np.append(own, others))
        results = [
            measure(
                self.prediction(inputs[at], None if target_sd is None else target_sd[at], of), at
            )
            for at, of in pieces
        ]
        return {
            name: np.concatenate([each[name] for each in results])[order] for name in results[0]
        }

    def known_groups(self, groups: Array | None) -> Array:
        """Whether each of these groups has effects that the fit has learned."""
        if groups is None or self.data.groups is None or not self.parts[0].model.grouped:
            return np.zeros(0, bool)
        return np.isin(groups, self.data.groups)

    def prediction(
        self, inputs: Array, target_sd: Array | None = None, groups: Array | None = None
    ) -> Distribution:
        """At all the rows at once, in new groups or in known `groups`. For many rows, use `evaluate`."""
        return self.modelled_prediction(inputs, target_sd, groups)

    def modelled_prediction(
        self, inputs: Array, target_sd: Array | None = None, groups: Array | None = None
    ) -> Prediction:
        """The same, on the scale that the target was modelled on."""
        scaling = self.data.scaling
        x = scaling.inputs(inputs)
        found = Prediction.mixed(
            [part.share for part in self.parts],
            [
                part.posterior.predict(part.model, x)
                if groups is None
                else in_known_groups(part, self.data, x, groups)
                for part in self.parts
            ],
        ).rescaled(scaling.target_shift, scaling.target_scale)
        if np.any(known := self.known_variance(inputs, target_sd)):
            found = replace(found, noise_variances=found.noise_variances + known)
        # Conformal errors are those of groups that were left out, and say nothing of a known one.
        return replace(found, conformity=self.fit.conformity if groups is None else None)

    def modelled_rows(self, inputs: Array, target_sd: Array | None) -> tuple[Array, Array | None]:
        """New rows and their known errors, on the scales that were modelled."""
        return inputs, target_sd

    def in_own_units(self, draws: Draws) -> Draws:
        """From draws on the scale that the target was modelled on."""
        return draws

    def moments(self, inputs: Array, target_sd: Array | None = None) -> dict[str, Array]:
        """The mean and the three standard deviations at each row."""
        return self.evaluate(inputs, lambda prediction, _: describe(prediction), target_sd)

    def draw(
        self,
        inputs: Array,
        count: int,
        rng: np.random.Generator,
        ordered: bool = False,
        target_sd: Array | None = None,
    ) -> Draws:
        """`ordered` keeps a sampler's draws in their chains."""
        scaling, (names, matrix, shift), first = self.data.scaling, self.terms(), self.parts[0]
        x, basis = scaling.inputs(inputs), len(self.parts) == 1 and first.model.mean.linear
        basis &= not first.model.mean.nonparametric
        counts = np.bincount(systematic(np.array([part.share for part in self.parts]), count))
        pieces, between, shapes = [], [], []
        for part, n in zip(self.parts, counts, strict=False):
            size = part.model.mean.size
            wanted = np.vstack([matrix.reshape(len(names), size), np.eye(size * basis, size)])
            pieces.append(part.posterior.draw(part.model, x, wanted, n, rng))
            chosen, shape = systematic(part.posterior.shares, n), part.posterior.shape
            between.append(part.posterior.group_variances(part.model, x)[chosen])
            shapes.append(np.full(n, np.nan) if shape is None else shape[chosen])
        order = np.arange(count) if ordered else rng.permutation(count)
        function, noise_sd, projected = (
            np.concatenate(each)[order] * scaling.target_scale for each in zip(*pieces, strict=True)
        )
        terms, weights = np.split(projected, [len(names)], axis=1)
        alphas = np.empty((count, 0))
        if basis and (nodes := first.posterior.weight_precisions) is not None:
            chosen = systematic(first.posterior.shares, count)[order]
            alphas = nodes[chosen] / scaling.target_scale**2
            if first.posterior.cell_widths is not None:
                alphas *= np.exp(first.posterior.within_cells(np.log(nodes), 0, chosen, rng))
        known = self.known_variance(inputs, target_sd)
        constant = all(part.model.constant_noise for part in self.parts) and np.ndim(known) == 0
        noise_sd, function = np.sqrt(noise_sd**2 + known), function + scaling.target_shift
        parts = np.repeat(np.arange(len(counts)), counts)[order]
        group_sd = np.sqrt(np.concatenate(between)[order]) * scaling.target_scale
        own = (terms + shift, weights, alphas, parts, group_sd, np.concatenate(shapes)[order, None])
        return Draws(function, noise_sd, constant, names, *own)

    def covariance(self, inputs: Array, other: Array) -> Array:
        """The function's, between each row of `inputs` and each row of `other`."""
        first = self._weight_factor(inputs)
        pieces = (other[at] for at in blocks(len(other), first.shape[1] + len(inputs)))
        return np.hstack(
            [first @ self._weight_factor(each).T + self._omitted(inputs, each) for each in pieces]
        )

    def factor(self, inputs: Array) -> Array:
        """A matrix F such that the function's covariance is FFᵀ."""
        factor = self._weight_factor(inputs)
        if any(part.model.mean.nonparametric for part in self.parts):
            return np.hstack([factor, low_rank_factor(self._omitted, inputs)])
        return factor

    def _omitted(self, inputs: Array, other: Array) -> Any:
        """The covariance of what the weights of Gaussian processes leave out."""
        scaling, total = self.data.scaling, 0.0
        x = scaling.inputs(inputs)
        others = x if other is inputs else scaling.inputs(other)
        for part in self.parts:
            if (curve := part.model.mean).nonparametric:
                variance = part.posterior.shares @ part.posterior.signal_variances(curve)
                total += part.share * variance * curve.omitted_covariance(x, others)
        return total * scaling.target_scale**2

    def _weight_factor(self, inputs: Array) -> Array:
        x, shares = self.data.scaling.inputs(inputs), np.array([part.share for part in self.parts])
        means, factors = zip(
            *(part.posterior.factor(part.model, x) for part in self.parts), strict=True
        )
        between = (np.array(means) - shares @ means).T * np.sqrt(shares)
        within = [np.sqrt(share) * each for share, each in zip(shares, factors, strict=True)]
        return np.hstack([between, *within]) * self.data.scaling.target_scale

    def terms(self) -> tuple[list[str], Array, Array]:
        """Names, and the matrix and shift that take weights to coefficients; empty if none."""
        scaling = self.data.scaling
        found = self.fit.model != "average" and self.parts[0].model.mean.coefficients(
            self.data.schema.names, scaling.input_shift, scaling.input_scale
        )
        names, matrix = found or ([], np.empty(0))
        return (
            names,
            matrix,
            self.parts[0].model.mean.coefficient_offsets(len(names), scaling.target_shift),
        )

    def known_variance(self, inputs: Array, target_sd: Array | None) -> Array | float:
        """What known errors add to the noise variance: one number, unless it differs by row."""
        data, scale = self.data, self.data.scaling.target_scale
        if not self.parts[0].model.likelihood.known_errors:
            return 0.0
        own = typical = 0.0 if data.target_sd is None else np.mean(data.target_sd**2)
        if target_sd is not None:
            own = np.nan_to_num(target_sd**2, nan=typical)
        total: Any = 0.0
        x = data.scaling.inputs(inputs)
        for part in self.parts:
            model = part.model
            members = part.posterior.weights[systematic(part.posterior.shares, 20)]
            total += part.share * model.likelihood.known_variance(
                model.mean, members, x, own / scale**2
            )
        return total * scale**2


def on_log_scale(fit: Fitted) -> bool:
    """Whether the curve that was fitted is the logarithm of the one that users see."""
    return fit.data.log_target or fit.parts[0].model.likelihood.counts


def modelled(fit: _Fit) -> _Fit:
    """The same fit, with its rows on the scales that they were modelled on."""
    return replace(fit, data=fit.data.modelled) if fit.data.transform else fit


def describe(prediction: Distribution, level: float | None = None) -> dict[str, Array]:
    """The columns that users see; with a level, the interval too."""
    names = ("mean", "function_sd", "noise_sd", "total_sd")
    columns = {name: getattr(prediction, name) for name in names}
    if (share := prediction.group_share) is not None:
        whole = columns["noise_sd"]
        columns |= {"noise_sd": whole * np.sqrt(1 - share), "group_sd": whole * np.sqrt(share)}
    if level is not None:
        columns["lower"], columns["upper"] = prediction.interval(level)
    return columns
