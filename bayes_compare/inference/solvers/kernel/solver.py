"""The search for a Gaussian process's most probable hyperparameters."""

from collections.abc import Callable
from dataclasses import replace
from itertools import product

import numpy as np

from ....arrays import Array, generator
from ....data.dataset import Dataset
from ....fits.fit import Fit
from ....models.curves.process import CHEAP_ROWS, EXACT_ROWS
from ....models.kernel import Kernel
from ....models.linalg import inverse_factor
from ....models.model import Model, Point, least_information
from ....models.prediction import systematic
from ...optimise import Descent, descend
from ...resample import Resampling
from ..base import Optimum, Solver
from .conditioning import process_of
from .marginal import Hyperposterior, Reweighting
from .optimum import KernelOptimum
from .resampling import with_prior_draws

# Past `EXACT_ROWS`: the sizes of a group spread over all the rows, and of groups of neighbours.
_GROUPS = (1000, *[500] * 6)

# In nats. A draw from the posterior is several nats from the optimum, so where steps are dear a search stops
# sooner.
_TOLERANCE, _ROUGH_TOLERANCE = 0.01, 0.3

_REWEIGHTINGS = 12
# The change in ln of a row's noise variance below which it has settled, where rounds are cheap and dear.
_SETTLED, _ROUGHLY_SETTLED = 0.05, 0.2

# The plain resamples whose unseen rows measure the noise.
_FOR_NOISE = 60

# Each step of a sampler in the length scales costs the cube of the rows.
_SAMPLED_ROWS = 250

SolverChoice = Callable[[Model, Dataset], Solver]


class KernelSolver(Solver):
    """`on_weights` makes the solver of a model whose kernel is held."""

    integrates = ("kernel", "weight precision", "noise")

    def __init__(self, model: Model, data: Dataset, on_weights: SolverChoice) -> None:
        super().__init__(model, data)
        self.on_weights = on_weights

    def optimise(self, rng: np.random.Generator) -> KernelOptimum:
        found = _optimum(self.model, self.data, self.on_weights)
        return replace(found, resumed=self.model.start is not None)

    def rank(self, rng: np.random.Generator, like: Optimum | None = None) -> KernelOptimum:
        model, data = self.model, self.data
        steady = (like.steady or like) if isinstance(like, KernelOptimum) else None
        if model.noise_name == "constant":
            start = model if steady is None else _starting_at(model, steady, steady.point)
            return _optimum(start, data, self.on_weights)
        # A noise curve set free too early explains away what the curve has yet to learn.
        steady = steady or _optimum(model.with_constant_noise(), data, self.on_weights)
        log_beta = steady.hyperposterior.model.noise.values(
            steady.point.noise_weights[None], data.x[:1]
        )
        point = replace(
            steady.point,
            noise_weights=model.noise.constant(log_beta.item()),
            noise_alphas=model.noise_prior.starting(1.0),
        )
        return replace(
            _optimum(_starting_at(model, steady, point), data, self.on_weights), steady=steady
        )

    def for_sampling(self, rng: np.random.Generator, collapse: bool) -> Optimum:
        if collapse and self._can_sample_kernel:
            return self.optimise(rng)
        return self._held(rng).for_sampling(rng, collapse)

    def for_chains(self, chains: int, rng: np.random.Generator) -> list[tuple[int, Optimum]]:
        """Each draw of the kernel gets at least two chains, so that they can check each other."""
        if self._can_sample_kernel or chains < 4:
            return super().for_chains(chains, rng)
        shares, draws = zip(*self.optimise(rng).some_draws(rng, chains // 2), strict=True)
        counts = np.bincount(systematic(np.array(shares), chains))
        solvers = [
            self.on_weights(each.held(least_information(len(self.data))), self.data)
            for each in draws
        ]
        return [
            (int(count), solver.for_sampling(rng, True))
            for count, solver in zip(counts, solvers, strict=True)
        ]

    @property
    def _can_sample_kernel(self) -> bool:
        affordable = len(self.data) <= min(_SAMPLED_ROWS, process_of(self.model).most_centres)
        return affordable and self.model.likelihood.normal

    def maximise_likelihood(self, penalty: str, two_stage: bool, rng: np.random.Generator) -> Fit:
        return self._held(rng).maximise_likelihood(penalty, two_stage, rng)

    def resample(self, options: Resampling, rng: np.random.Generator) -> Fit:
        if options.plain:
            return self._held(rng).resample(options, rng)
        plain = self._held(rng).resample(replace(options, replicates=_FOR_NOISE), rng)
        return with_prior_draws(plain, self.optimise(rng), options.replicates, rng)

    def _held(self, rng: np.random.Generator) -> Solver:
        model = self.model if self.model.start else self.optimise(rng).model
        return self.on_weights(model.on_basis(self.data), self.data)


def _starting_at(model: Model, other: KernelOptimum, point: Point) -> Model:
    return replace(model, mean=model.mean.at(other.kernel.logs), start=point)


def _optimum(model: Model, data: Dataset, on_weights: SolverChoice) -> KernelOptimum:
    """From `model.start` and the model's kernel if it has one, and otherwise from scratch."""
    rows = _first_reweighting(model, data)
    tolerance = _ROUGH_TOLERANCE if model.is_costly(len(data)) else _TOLERANCE
    groups = _groups(data, process_of(model).most_centres)
    if model.start is None:
        theta = _first_guess(model, data, groups[0], rows, on_weights)
        alphas = model.noise_prior.starting(1.0)
    else:
        start, alphas = model.start, model.start.noise_alphas
        logs = process_of(model).kernel.logs
        theta = np.concatenate([logs, np.log(start.alphas), start.noise_weights])
    target = Hyperposterior(model, data, groups, rows)
    optimum = _climb(target, data, theta, alphas, on_weights, tolerance)
    if model.start is None and data.x.shape[1] > 1:
        optimum = _with_every_input(optimum, tolerance)
    for _ in range(0 if model.likelihood.normal and data.input_sd is None else _REWEIGHTINGS):
        if _has_settled(optimum, rows := optimum.reweighted()):
            break
        target = Hyperposterior(model, data, groups, rows)
        optimum = _climb(target, data, optimum.theta, optimum.noise_alphas, on_weights, tolerance)
    return optimum


def _first_reweighting(model: Model, data: Dataset) -> Reweighting:
    """Equal weights, unless an earlier search under this likelihood has left its own for these rows."""
    known = np.zeros(len(data)) + (0.0 if data.y_sd is None else data.y_sd**2)
    start, parameter = model.start, model.likelihood.shape_parameter
    if parameter is None:
        return Reweighting(known, np.ones(len(data)))
    if start is None or not start.weights_rows(len(data)):
        return Reweighting(known, np.ones(len(data)), parameter.start)
    return Reweighting(known, np.asarray(start.row_weights), start.shape)


def _has_settled(optimum: KernelOptimum, rows: Reweighting) -> bool:
    """Whether these weights would leave the shape and nearly every row's noise as they are."""
    before = optimum.hyperposterior.rows
    if before.shape and rows.shape and abs(np.log(rows.shape / before.shape)) > 0.1:
        return False
    noise = optimum.noise(optimum.point.noise_weights)
    moved = rows.known + (noise - before.known) * before.weights / rows.weights
    limit = _ROUGHLY_SETTLED if len(noise) > EXACT_ROWS else _SETTLED
    return bool(np.quantile(np.abs(np.log(moved / noise)), 0.99, method="higher") < limit)


def _with_every_input(optimum: KernelOptimum, tolerance: float) -> KernelOptimum:
    """A climb never switches an input back on, since a long length scale has no gradient. So try once
    more with every input on and less noise, and keep the higher optimum."""
    target, theta = optimum.hyperposterior, optimum.theta.copy()
    lengths = slice(target.alpha - 1)
    theta[lengths] = np.minimum(theta[lengths], target.prior_mean[lengths] - 1)
    theta[target.alpha + 1] += target.free[target.alpha + 1]
    before = target.log_density(optimum.theta)
    other = _climb(target, optimum.data, theta, optimum.noise_alphas, optimum.on_weights, tolerance)
    return other if target.log_density(other.theta) > before else optimum


def _climb(
    target: Hyperposterior,
    data: Dataset,
    theta: Array,
    alphas: Array,
    on_weights: SolverChoice,
    tolerance: float,
) -> KernelOptimum:
    """Newton steps in θ, between which the noise weights' precisions are re-estimated (1.59)."""
    prior, free, theta = target.model.noise_prior, target.free, theta.copy()

    def whole(part: Array) -> Array:
        theta[free] = part
        return theta

    def cost(part: Array) -> float:
        return -target.log_density(whole(part), alphas)

    def derivatives(part: Array) -> tuple[Array, Array]:
        curvature = target.curvature(whole(part), alphas)[np.ix_(free, free)]
        return -target.gradient(theta, alphas)[free], curvature

    search, estimated = Descent(theta[free], 1e-3), len(prior.groups) and not prior.hyperprior.fixed
    for _ in range(60):
        start = search.point
        search = descend(cost, derivatives, search, 1, tolerance)
        # The last step is too small to be worth a factorisation.
        search = replace(search, point=start) if search.converged else search
        factor = inverse_factor(target.curvature(whole(search.point), alphas)[np.ix_(free, free)])
        rows = np.zeros((len(theta), len(factor)))
        rows[free] = factor
        u, determined = target.split(theta)[2], prior.determined(alphas, rows[target.alpha + 1 :])
        moved = prior.estimate(determined, u) if estimated and search.damping < 1 else alphas
        if settled := search.converged and np.abs(np.log(moved / alphas)).max(initial=0) < 0.05:
            break
        alphas = moved
    return KernelOptimum(data, target, theta, alphas, factor, determined, bool(settled), on_weights)


def _first_guess(
    model: Model, data: Dataset, rows: Array, reweighting: Reweighting, on_weights: SolverChoice
) -> Array:
    """The better of two climbs on a few of the rows: from the prior's length scales, and from the best
    of a grid. A short length scale and a large noise are rival explanations, each with its optimum."""
    few = generator(0, "first rows").permutation(rows)[:CHEAP_ROWS]
    target = Hyperposterior(model, data, [few], reweighting)
    variance, alphas = data.y.var(), model.noise_prior.starting(1.0)

    def guess(shorter: float, noise_share: float) -> Array:
        logs = target.prior_mean - np.append(np.full(target.alpha - 1, shorter), 0.0)
        beta = model.level_prior.fixed or 1 / (variance * noise_share)
        alpha = model.prior.weight_precision or min(1 / variance, 1 / model.prior.weights.rate)
        return np.concatenate([logs, [np.log(alpha)], model.noise.constant(np.log(beta))])

    grid = [guess(*each) for each in product((1.0, 2.0, 3.0, 4.0), (0.3, 0.02))]
    starts = [guess(0.0, 0.1), max(grid, key=target.log_density)]
    # The optimum for some of the rows is nats away from that for all, so it is not worth pinning down.
    tolerance = _TOLERANCE if len(few) == len(rows) else _ROUGH_TOLERANCE
    optima = [_climb(target, data, each, alphas, on_weights, tolerance) for each in starts]
    return max((each.theta for each in optima), key=target.log_density)


def _groups(data: Dataset, most_centres: int) -> list[Array]:
    """The rows from which to learn the hyperparameters. Past `EXACT_ROWS`, one random group shows
    the large scales and groups of neighbours show the small ones, at a cost that no longer grows."""
    left = _without_copies(data)
    if len(left) <= max(EXACT_ROWS, most_centres):
        return [left]
    z = Kernel.for_inputs(data.x).standardised(data.x)
    groups: list[Array] = []
    left = generator(0, "groups").permutation(left)
    for size in _GROUPS:
        if groups:
            nearest = np.argsort(((z[left] - z[left[0]]) ** 2).sum(axis=1), kind="stable")
        else:
            nearest = np.arange(len(left))
        groups.append(left[nearest[:size]])
        left = left[np.sort(nearest[size:])]
        if len(left) < 10:
            break
    return groups


def _without_copies(data: Dataset) -> Array:
    """All rows, unless more of those that repeat an input repeat its target too than chance can
    explain. A process would take such copies for proof that there is no noise."""
    distinct = data.distinct_rows()
    replicates, copies = len(distinct) - len(data.distinct_rows(False)), len(data) - len(distinct)
    # Targets on a coarse scale often tie by chance.
    odds = 1 if len(np.unique(data.y)) > len(distinct) / 2 else 10
    return distinct if copies > odds * replicates and len(distinct) > 3 else np.arange(len(data))
