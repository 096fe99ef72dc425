"""Hamiltonian (hybrid) Monte Carlo over the weights and hyperparameters (section 1.6.7)."""

import time
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

import numpy as np

from ..data.dataset import Dataset
from ..errors import require_count, require_fraction
from ..fits import Fit
from ..models.model import Model
from .base import Builtin
from .convergence import judged
from .exact import improper_faults

# Rows × weights², the work in one step of the collapsed form.
_COLLAPSE_BELOW = 1e6
# Chains with a higher R-hat are in different modes, and a longer run would not join them.
_SEPARATE_MODES = 1.2


@dataclass(frozen=True, kw_only=True)
class HMC(Builtin):
    """The full posterior, sampled from a PyMC model.

    form: `collapsed` integrates out the weights on which the mean is linear, and draws them exactly
        afterwards. `joint` samples everything, and so checks that integral. `auto` is collapsed
        unless the noise varies under a large basis, where each step would cost too much.
    sampler: `nuts`, or `classic` hybrid Monte Carlo with trajectories of a set length.
    draws, tune: for each chain.
    target_accept: 0.85 for a basis and 0.95 for a network, unless given.
    max_depth: a NUTS trajectory has at most 2^max_depth steps.
    retry: if it does not converge but comes near, run once more with smaller steps and for three
        times as long, keeping every third draw.
    """

    form: Literal["auto", "collapsed", "joint"] = "auto"
    sampler: Literal["nuts", "classic"] = "nuts"
    chains: int = 4
    draws: int = 500
    tune: int = 400
    target_accept: float | None = None
    max_depth: int = 10
    retry: bool = True

    keyword = "hmc"
    explanation = (
        "Draws the curve, the noise and the prior strength from their joint posterior by simulated "
        "dynamics. It is the slowest method, and once converged its only error is sampling error."
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        require_count("chains", self.chains, 2, 64)
        require_count("draws", self.draws, 10, 100_000)
        require_count("tune", self.tune, 10, 100_000)
        require_count("max_depth", self.max_depth, 1, 20)
        if self.target_accept is not None:
            require_fraction("target_accept", self.target_accept)

    def fit(self, model: Model, data: Dataset, rng: np.random.Generator) -> Fit:
        started = time.perf_counter()
        # Importing PyMC takes seconds, so only a fit that samples pays for it.
        from . import conjugate_targets, general_target, samplers

        importing = time.perf_counter() - started
        if model.conjugate:
            target = (
                conjugate_targets.joint if self.form == "joint" else conjugate_targets.collapsed
            )(model, data)
        else:
            target = general_target.general(model, data, self._collapses(model, data), rng)
        sample = (
            partial(samplers.nuts, depth=self.max_depth)
            if self.sampler == "nuts"
            else samplers.classic
        )
        compile_seconds, accept = importing, self.target_accept or (0.85 if model.linear else 0.95)
        for stride in (1, 3)[: 1 + self.retry]:
            seed = int(rng.integers(2**31))
            trace = sample(
                target, self.chains, stride * self.draws, stride * self.tune, accept, seed
            )
            compile_seconds += trace.compile_seconds
            trace = trace.thinned(stride)
            posterior, alphas = target.read(trace.positions, rng)
            faults = improper_faults(alphas, posterior.shares)
            fit = Fit.of(
                model, data, posterior, faults, trusted=not faults, sample_stats=trace.stats
            )
            fit = judged(fit, rng)
            if fit.trusted or faults or fit.diagnostics["r_hat"] > _SEPARATE_MODES:
                break
            accept = max(accept, 0.95 if model.linear else 0.97)
        return replace(fit, diagnostics={**fit.diagnostics, "compile_seconds": compile_seconds})

    def _collapses(self, model: Model, data: Dataset) -> bool:
        if self.form != "auto":
            return self.form == "collapsed"
        return not model.mean.linear or len(data) * model.mean.size**2 < _COLLAPSE_BELOW
