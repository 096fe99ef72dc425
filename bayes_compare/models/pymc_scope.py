"""What terms use to add their variables to the open PyMC model. Importing this module imports PyMC.

Variables are named, and in the user's units. Terms get them back in scaled units. Every number that
comes from the rows enters through `Scope.numbers`, so that one compiled density can serve every fold.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from ..arrays import Array
from ..data.dataset import Dataset
from .bounds import Bounded
from .prior import SMALLEST_RATE, Hyperprior
from .weight_prior import Shared, WeightPrior

# The sds of the normals that stand in for flat priors: on a weight, as a multiple of its size or of the
# target's spread, and on the logarithm of a precision.
_WIDE_WEIGHT, _WIDE_LOG = 100.0, 30.0
# Past this ln β, the rows are fitted to rounding error, and only the floor under the noise holds it.
_NEAR_FLOOR = 40.0
# Names that a model may use after an equation's parameters are added.
_RESERVED = {"y", "log_y", "function", "features", "row", "group", "group_effects", "series"}


@dataclass(frozen=True, eq=False)
class Variable:
    """A free variable, whose transformed value is offset + slope × `size` entries of a slot.

    bounded: for an equation's parameter, where that line only touches the true transform.
    """

    variable: Any
    slot: str
    size: int
    offset: Array | float
    slope: Array | float
    bounded: Bounded | None = None


class Scope:
    """The variables of one target.

    weights, weight_sds: a guess at the mean curve's weights, and about how well they are known.
    log_beta: a guess at the level of the noise.
    spread: of the target, on the curve's scale.
    gaussian: whether the rows are independent and Gaussian, so that a term may integrate itself out.
    tensor: makes a constant or a shared variable of an array.
    """

    pm, xp = pm, pt

    def __init__(
        self,
        data: Dataset,
        weights: Array,
        weight_sds: Array,
        log_beta: float,
        spread: float,
        gaussian: bool,
        tensor: Callable[[Array], Any],
    ) -> None:
        self._tensor = tensor
        self.data, self.spread, self.gaussian = data, spread, gaussian
        self._weights, self._weight_sds, self._log_beta = weights, weight_sds, log_beta
        self.variables: list[Variable] = []
        self._values: dict[str, list[Any]] = {}

    def numbers(self, value: Any) -> Any:
        return self._tensor(np.array(value, float, order="C"))

    def indices(self, value: Any) -> Any:
        return self._tensor(np.array(value, np.int64))

    def values(self, slot: str) -> Any:
        """The entries of a slot that have been added so far, as one vector, with any that are fixed."""
        pieces = self._values.get(slot)
        return pt.concatenate(pieces) if pieces else pt.zeros(0)

    def add_coordinate(self, name: str, labels: Any) -> None:
        model = pm.modelcontext(None)
        if name not in model.coords:
            model.add_coord(name, labels)

    def add_precision(
        self, name: str, slot: str, prior: Hyperprior, unit: float, sd_name: str = "sd"
    ) -> None:
        """A precision of values that are `unit` times the scaled ones. Its slot gets its logarithm. If
        the prior is flat in their sd, that is the free variable, and is called `sd_name`."""
        shift = 2 * np.log(unit)
        if prior.fixed:
            self._values.setdefault(slot, []).append(self.numbers(np.log(prior.fixed))[None])
            return
        if prior.shape > 0:
            rate = self.numbers(prior.rate * unit**2)
            precision = pm.Gamma(name, self.numbers(prior.shape), rate)
            self._free(precision, pt.log(precision), slot, -shift)
            return
        if prior.shape == -0.5:
            sd = pm.HalfNormal(sd_name, self.numbers(_WIDE_WEIGHT * unit * self.spread))
            precision = pm.Deterministic(name, sd**-2)
            self._free(sd, pt.log(sd), slot, shift / 2, -0.5)
        else:
            # Not a LogNormal, which a sampler would start at its vast mean.
            centre = self.numbers(-shift - 2 * np.log(self.spread))
            logarithm = pm.Normal(f"log_{name}", centre, _WIDE_LOG)
            precision = pm.Deterministic(name, pt.exp(logarithm))
            self._free(logarithm, logarithm, slot, -shift)
        if prior.rate > SMALLEST_RATE or self._log_beta > _NEAR_FLOOR:
            pm.Potential(f"{name}_rate", -self.numbers(prior.rate * unit**2) * precision)

    def add_precisions(self, prior: WeightPrior, prefix: str, unit: float) -> None:
        """An α for each group of a curve's weights. `prefix` is `noise_` for the noise curve."""
        for group, hyperprior in zip(prior.groups, prior.hyperpriors, strict=True):
            name = f"{prefix}{group.precision}_precision"
            self.add_precision(name, f"{prefix}alphas", hyperprior, unit)

    def add_weights(self, prior: WeightPrior, prefix: str, unit: float, skipped: int = 0) -> Any:
        """A variable for each block of a curve's weights but the first `skipped`, in multiples of
        `unit`. Returns the whole slot."""
        names, start = [each.precision for each in prior.groups], 0
        for block in prior.blocks:
            at = slice(start, start + block.size)
            start = at.stop
            if at.stop <= skipped:
                continue
            if isinstance(block.prior, Shared):
                log_alpha = self.values(f"{prefix}alphas")[names.index(block.prior.precision)]
                sd = self.numbers(unit) * pt.exp(-log_alpha / 2)
            elif np.isfinite(block.prior.sd):
                sd = self.numbers(unit * block.prior.sd)
            else:
                sd = self.numbers(unit * (_WIDE_LOG if prefix else self._wide_sds[at]))
            weights = pm.Normal(prefix + block.name, 0, sd, shape=self._shape(block.size))
            self._free(weights, weights, f"{prefix}weights", 0.0, unit, block.size)
        return self.values(f"{prefix}weights")

    def add_level(self, unit: float) -> Any:
        """A flat intercept by itself."""
        wide = _WIDE_WEIGHT * max(abs(self.data.y.mean()), self.spread)
        return pm.Normal("intercept", 0, self.numbers(unit * wide)) / self.numbers(unit)

    def add_parameter(self, label: str, weight: int, bounded: Bounded, prior_sd: float) -> Any:
        """One of an equation's parameters, given its place among the weights. A name that the model
        itself uses gets an underscore."""
        taken = label in _RESERVED or label in pm.modelcontext(None).named_vars
        name = label.replace("/", "_") + "_" * taken
        guess = self._weights[weight], self._weight_sds[weight]
        ends = {"lower": bounded.lower, "upper": bounded.upper}
        bounds = {side: self.numbers(end) for side, end in ends.items() if np.isfinite(end)}
        start = bounded.inside(*guess)
        if len(bounds) == 2 and np.isinf(prior_sd):
            parameter = pm.Uniform(name, initval=start, **bounds)
        else:
            flat = max(self._wide_sds[weight] * bounded.unit, _WIDE_WEIGHT * abs(start))
            sd = self.numbers(prior_sd if np.isfinite(prior_sd) else flat)
            kind = pm.TruncatedNormal if bounds else pm.Normal
            parameter = kind(name, self.numbers(bounded.centre), sd, initval=start, **bounds)
        self.variables.append(Variable(parameter, "weights", 1, *bounded.tangent(*guess), bounded))
        return parameter

    def add_log_normal(
        self, name: str, slot: str, mean: Any, sd: Any, log_unit: Any, dims: str | None = None
    ) -> None:
        """Its slot gets the logarithm of its ratio to a unit, which has this mean and sd."""
        value = pm.LogNormal(name, self.numbers(mean + log_unit), self.numbers(sd), dims=dims)
        self._free(value, pt.log(value), slot, log_unit, size=np.size(mean))

    def add_shape(self, name: str, lower: float, gamma_shape: float, gamma_rate: float) -> Any:
        """A likelihood's own parameter, which exceeds `lower` by a gamma variable."""
        excess = pm.Gamma(f"{name}_excess", gamma_shape, gamma_rate)
        self._free(excess, pt.log(excess), "shape")
        return pm.Deterministic(name, lower + excess)

    def add_half_cauchy(self, name: str, slot: str, scale: float, size: int) -> None:
        """Sds in the target's units. Their slot gets the logarithms."""
        unit = self.data.scaling.target_scale
        sds = pm.HalfCauchy(name, self.numbers(unit * scale), shape=size)
        self._free(sds, pt.log(sds), slot, np.log(unit), size=size)

    def add_share(self, name: str, slot: str, size: int | None = None) -> None:
        """Uniform between zero and one. Its slot gets the logit."""
        share = pm.Uniform(name, 0, 1, shape=size)
        self._free(share, pm.math.logit(share), slot, size=size or 1)

    def add_correlations(self, name: str, slot: str, powers: list[int]) -> None:
        """Each has the density (1 − r²)^(power/2 − 1). Its slot gets atanh r."""
        halves = np.array(powers) / 2
        share = pm.Beta(f"{name}_share", halves, halves, shape=len(powers))
        pm.Deterministic(name, 2 * share - 1)
        self._free(share, pm.math.logit(share), slot, 0.0, 2.0, len(powers))

    def add_standard_normal(self, name: str, slot: str, size: int) -> None:
        values = pm.Normal(name, shape=size)
        self._free(values, values, slot, size=size)

    def add_effects(
        self, root: Mapping[tuple[int, int], Any], groups: list[str], suffix: str
    ) -> Any:
        """(groups, effects), given the entries of the lower Cholesky factor of their covariance. The
        effects are added one by one, each given those before it. Their names end in the `suffix`."""
        self.add_coordinate(f"group{suffix}", groups)
        unit, count = self.data.scaling.target_scale, 1 + max(row for row, _ in root)
        effects: list[Any] = []
        standard: list[Any] = []
        for row in range(count):
            mean = sum(root[row, column] * each for column, each in enumerate(standard))
            name = f"group_slope_{row}" if row else "group_effects"
            scale = self.numbers(unit)
            own = pm.Normal(
                name + suffix, scale * mean, scale * root[row, row], dims=f"group{suffix}"
            )
            effects.append(self._free(own, own, "group_effects", 0.0, unit, len(groups)))
            standard.append((effects[-1] - mean) / root[row, row])
        return pt.stack(effects, axis=1)

    def add_series(self, carried: Any, fresh: Any, size: int) -> Any:
        """A Markov chain of unit variance. See `markov_chain`."""
        series = markov_chain(
            "series", pt.zeros_like(carried), pt.ones_like(carried), carried, fresh
        )
        return self._free(series, series, "series", size=size)

    def _free(
        self,
        variable: Any,
        transformed: Any,
        slot: str,
        offset: Any = 0.0,
        slope: float = 1.0,
        size: int = 1,
    ) -> Any:
        """Record a variable, given its transform, and return its piece of the slot."""
        self.variables.append(Variable(variable, slot, size, offset, slope))
        piece = pt.atleast_1d((transformed - self.numbers(offset)) / self.numbers(slope))
        self._values.setdefault(slot, []).append(piece)
        return piece

    def _shape(self, size: int) -> tuple[Any]:
        return (self.indices(size),)

    @property
    def _wide_sds(self) -> Array:
        """Of the normals that stand in for flat priors on the mean curve's weights."""
        return _WIDE_WEIGHT * np.maximum(np.abs(self._weights) + self._weight_sds, self.spread)


def markov_chain(name: str, mean: Any, sd: Any, carried: Any, fresh: Any, **options: Any) -> Any:
    """A Gaussian vector with these means and sds. Each standardised entry is `carried` times the one
    before it, plus independent noise of the variance `fresh`."""
    return pm.CustomDist(
        name,
        mean,
        sd,
        carried,
        fresh,
        logp=_markov_log_density,
        random=_markov_draw,
        support_point=lambda variable, size, mean, *_: mean,
        signature="(n),(n),(n),(n)->(n)",
        **options,
    )


def _markov_log_density(value: Any, mean: Any, sd: Any, carried: Any, fresh: Any) -> Any:
    standard = (value - mean) / sd
    before = pt.concatenate([pt.zeros(1), standard[:-1]])
    return pt.sum(pm.logp(pm.Normal.dist(carried * before, pt.sqrt(fresh)), standard) - pt.log(sd))


def _markov_draw(
    mean: Array, sd: Array, carried: Array, fresh: Array, rng: np.random.Generator, size: Any = None
) -> Array:
    shape = np.shape(mean) if size is None else (*size, np.shape(mean)[-1])
    standard = np.sqrt(fresh) * rng.standard_normal(shape)
    for n in range(1, shape[-1]):
        standard[..., n] += carried[..., n] * standard[..., n - 1]
    return mean + sd * standard
