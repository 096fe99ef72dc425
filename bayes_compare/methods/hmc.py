"""Hamiltonian (hybrid) Monte Carlo over the weights and hyperparameters (section 1.6.7)."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

import numpy as np

from ..arrays import Array
from ..data.dataset import Dataset
from ..errors import require_count, require_fraction
from ..fits.fit import Fit
from ..inference.checks import holding_kernel
from ..inference.cost import Workload
from ..inference.equations.confinement import about_confinement, confined
from ..inference.latent.solution import solve
from ..inference.method import Builtin
from ..inference.process.conditioning import process_of
from ..inference.sampling.chains import TUNE, fit_from_draws, run_chains
from ..inference.sampling.convergence import monitored_values
from ..inference.sampling.target import Target
from ..models.correlation import Correlation
from ..models.curves import Curve
from ..models.model import Model

# Rows × weights², the work in one step of the collapsed form.
_COLLAPSE_BELOW = 1e6
# Each step in a Gaussian process's length scales costs the cube of the rows.
_SAMPLED_KERNEL_ROWS = 250
_BRANCHES = (
    "A longer run may not help a mixture. A flexible curve can join its branches up in several ways, "
    "and a chain seldom passes from one to another. Use a small basis, such as "
    '--model poly:3 (model="poly:3"), or --methods bootstrap (method="bootstrap").'
)


@dataclass(frozen=True, kw_only=True)
class HMC(Builtin):
    """The full posterior, sampled by nutpie or by PyMC.

    form: `collapsed` integrates out the weights on which the mean is linear, and draws them exactly
        afterwards. `joint` samples everything, and so checks that integral. `auto` is collapsed
        unless the noise varies under a large basis, where each step would cost too much.
    sampler: `nuts`, or `classic` hybrid Monte Carlo with trajectories of a set length.
    draws, tune: for each chain. Unless given, tune is from 100 to 400, as the model needs.
    target_accept: unless given, from 0.75 to 0.95, as the model needs.
    max_depth: a NUTS trajectory has at most 2^max_depth steps. Unless given, 10. The longest ones of a
        network with one output gain little, so it has 7, or 8 on a retry after divergences.
    retry: if it does not converge but comes near, run once more for three times the draws, keeping
        every third draw. Steps are then smaller, for a network only if trajectories diverged.
    """

    form: Literal["auto", "collapsed", "joint"] = "auto"
    sampler: Literal["nuts", "classic"] = "nuts"
    chains: int = 4
    draws: int = 500
    tune: int | None = None
    target_accept: float | None = None
    max_depth: int | None = None
    retry: bool = True

    keyword = "hmc"
    conjugate_options = ("form",)
    fits_correlation = slow_on_networks = True
    explanation = (
        "Draws the curve, the noise and the prior strength from their joint posterior by simulated "
        "dynamics. It is the slowest method, and once converged its only error is sampling error."
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        require_count("chains", self.chains, 2, 64)
        require_count("draws", self.draws, 10, 100_000)
        if self.tune is not None:
            require_count("tune", self.tune, 10, 100_000)
        if self.max_depth is not None:
            require_count("max_depth", self.max_depth, 1, 20)
        if self.target_accept is not None:
            require_fraction("target_accept", self.target_accept)

    def cost(self, work: Workload) -> float:
        if not (work.multimodal or work.varying_noise):
            return work.mode
        gradient = 1e6 + (40 if work.either_multimodal else 5) * work.rows * work.weights
        leapfrog_steps = 120 if work.either_multimodal else 15
        return self.chains * ((self.tune or TUNE) + self.draws) * leapfrog_steps * gradient

    def fit_jointly(
        self,
        models: Sequence[Model],
        datasets: Sequence[Dataset],
        curve: Curve,
        rng: np.random.Generator,
    ) -> tuple[list[Fit], Correlation]:
        from ..inference.sampling.correlated import sample

        return sample(self, models, datasets, curve, rng)

    def fit_latent(self, model: Model, data: Dataset, rng: np.random.Generator) -> Fit:
        started = time.perf_counter()
        from ..inference.sampling.latent import sample

        importing = time.perf_counter() - started
        fit = sample(self, solve(model, data).holding(alphas=False), rng, importing)
        return holding_kernel(fit) if model.mean.nonparametric else fit

    def fit(self, model: Model, data: Dataset, rng: np.random.Generator) -> Fit:
        started = time.perf_counter()
        # Importing Numba and PyMC takes seconds, so only a fit that needs them pays for it.
        from ..inference.sampling import localised, process

        if model.mean.nonparametric and self._samples_kernel(model, data):
            return process.sample(self, model, data, rng, time.perf_counter() - started)
        held, collapses = confined(model, data, rng), self._collapses(model, data)
        if self.form == "auto" and not collapses and localised.suits(model):
            make: Callable[[], Target] = partial(localised.localised, model, data, rng)
        else:
            from ..inference.sampling import conjugate, direct, general

            if model.conjugate:
                form = conjugate.joint if self.form == "joint" else conjugate.collapsed
                make = partial(form, model, data)
            elif not model.likelihood.single_output:
                make = partial(direct.direct, model, data, rng)
            else:
                make = partial(general.general, held, data, collapses, rng)
        importing = time.perf_counter() - started
        target = make()

        def read(positions: Array, stats: dict[str, Array]) -> list[tuple[Fit, Array]]:
            fit = fit_from_draws(model, data, *target.posterior(positions, rng), stats)
            return [(fit, positions if target.precisions_only else monitored_values(fit, rng))]

        (fit,) = run_chains(self, target, read, not model.multimodal, rng, importing)
        if not (fit.trusted or model.likelihood.single_output):
            fit = replace(fit, warnings=(*fit.warnings, _BRANCHES))
        return holding_kernel(fit) if model.mean.nonparametric else about_confinement(fit, held)

    def _samples_kernel(self, model: Model, data: Dataset) -> bool:
        affordable = len(data) <= min(_SAMPLED_KERNEL_ROWS, process_of(model).most_centres)
        return affordable and model.likelihood.normal and self.form != "joint"

    def _collapses(self, model: Model, data: Dataset) -> bool:
        if not model.likelihood.normal or not model.mean.outer:
            return False
        if self.form != "auto":
            return self.form == "collapsed"
        return not model.mean.linear or len(data) * model.mean.size**2 < _COLLAPSE_BELOW
