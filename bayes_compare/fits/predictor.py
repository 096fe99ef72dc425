"""A fit's predictions and draws at encoded inputs, in the user's units."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np

from ..arrays import Array, blocks
from ..data.dataset import Dataset
from ..data.particulars import TYPICAL, Particulars
from ..models.distribution import Distribution
from ..models.linalg import low_rank_factor
from ..models.prediction import Prediction, systematic
from .fitted import Fitted
from .related_rows import after_last_row, in_known_groups, related_prediction

# Some of the rows that were asked for.
Rows = Array | slice

# Such rows are predicted by few components, and each block costs a pass over the fit's own rows.
_RELATED_WIDTH = 256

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
        particulars: Particulars = TYPICAL,
    ) -> dict[str, Array]:
        """Measure the prediction a block of rows at a time, and join the results. A row of a group that the
        fit has seen gets that group's own curve, and one after the end of a series gets a forecast."""
        width = sum(part.posterior.width(part.model) for part in self.parts)
        unrelated = particulars.unrelated
        pieces: list[tuple[Rows, Particulars]] = [
            (at, unrelated) for at in blocks(len(inputs), width)
        ]
        order: Rows = slice(None)
        if np.any(related := self.in_known_groups(particulars) | self.forecasts(particulars)):
            own, others = np.flatnonzero(related), np.flatnonzero(np.logical_not(related))
            pieces = [(own[at], particulars) for at in blocks(len(own), min(width, _RELATED_WIDTH))]
            pieces += [(others[at], unrelated) for at in blocks(len(others), width) if len(others)]
            order = np.argsort(np.append(own, others))
        results = [
            measure(
                self.prediction(
                    inputs[at], None if target_sd is None else target_sd[at], of.subset(at)
                ),
                at,
            )
            for at, of in pieces
        ]
        return {
            name: np.concatenate([each[name] for each in results])[order] for name in results[0]
        }

    def in_known_groups(self, particulars: Particulars) -> Array | bool:
        """Whether each row is of a group whose effects the fit has learned."""
        return in_known_groups(self.parts[0].model, self.data, particulars)

    def forecasts(self, particulars: Particulars) -> Array | bool:
        """Whether each row's prediction uses the last residuals of its series. Conformal intervals were not
        calibrated for that."""
        return self.fit.conformity is None and after_last_row(
            self.parts[0].model, self.data, particulars
        )

    def prediction(
        self, inputs: Array, target_sd: Array | None = None, particulars: Particulars = TYPICAL
    ) -> Distribution:
        """At all the rows at once. Give groups or times only if they relate every row to the fit's own. For
        many rows, or any others, use `evaluate`."""
        return self.modelled_prediction(inputs, target_sd, particulars)

    def modelled_prediction(
        self, inputs: Array, target_sd: Array | None = None, particulars: Particulars = TYPICAL
    ) -> Prediction:
        """The same, on the scale that the target was modelled on."""
        scaling = self.data.scaling
        x, related = (
            scaling.inputs(inputs),
            particulars.groups is not None or particulars.times is not None,
        )
        found = Prediction.mixed(
            [part.share for part in self.parts],
            [
                related_prediction(part, self.data, x, particulars)
                if related
                else part.posterior.predict(part.model, x)
                for part in self.parts
            ],
        ).rescaled(scaling.target_shift, scaling.target_scale)
        if particulars.weights is not None:
            found = found.with_noise_scaled(1 / particulars.weights)
        if np.any(known := self.known_variance(inputs, target_sd, particulars.input_ratios)):
            found = replace(found, noise_variances=found.noise_variances + known)
        # Conformal errors are those of groups that were left out, and say nothing of a known one.
        return replace(found, conformity=None if related else self.fit.conformity)

    def modelled_rows(self, inputs: Array, target_sd: Array | None) -> tuple[Array, Array | None]:
        """New rows and their known errors, on the scales that were modelled."""
        return inputs, target_sd

    def in_own_units(self, draws: Draws) -> Draws:
        """From draws on the scale that the target was modelled on."""
        return draws

    def moments(
        self, inputs: Array, target_sd: Array | None = None, particulars: Particulars = TYPICAL
    ) -> dict[str, Array]:
        """The mean and the three standard deviations at each row."""
        return self.evaluate(
            inputs, lambda prediction, _: describe(prediction), target_sd, particulars
        )

    def moments_like(self, rows: Dataset) -> dict[str, Array]:
        """The same at new rows that are like these, but of new groups and series."""
        return self.moments(rows.inputs, rows.target_sd, rows.particulars.unrelated)

    def as_shown(
        self, inputs: Array, measure: Callable[[Distribution], Mapping[str, Array]]
    ) -> dict[str, Array]:
        """Measures in the target's units, for figures and tables. Successes are shown as a proportion of a
        typical row's trials."""
        trials = self.data.typical_trials
        particulars = Particulars(trials=np.full(len(inputs), trials))
        found = self.evaluate(inputs, lambda prediction, _: measure(prediction), None, particulars)
        return {name: each / trials for name, each in found.items()}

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
        own = (
            first.model.mean.shown(terms + shift)[0],
            weights,
            alphas,
            parts,
            group_sd,
            np.concatenate(shapes)[order, None],
        )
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

    def known_variance(
        self, inputs: Array, target_sd: Array | None, input_ratios: Array | None = None
    ) -> Array | float:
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
                model.mean, members, x, own / scale**2, input_ratios
            )
        return total * scale**2


def on_log_scale(fit: Fitted) -> bool:
    """Whether the curve that was fitted is the logarithm of the one that users see."""
    return fit.data.log_target or fit.parts[0].model.likelihood.link.name == "log"


def fitted_scale(fit: Fitted) -> str:
    """What the curve that was fitted is of, in words; or nothing if that is the target itself."""
    link, target = fit.parts[0].model.likelihood.link, fit.data.schema.target
    if fit.data.log_target:
        return f"the natural logarithm of {target}"
    return link.scale.format(target) if link.name else ""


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
