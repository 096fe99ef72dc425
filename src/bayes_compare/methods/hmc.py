"""Hamiltonian (hybrid) Monte Carlo over the weights and hyperparameters (section 1.6.7)."""

import time
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from ..data.dataset import Dataset
from ..errors import require_count, require_fraction
from ..fits import Fit
from ..models.model import Model
from .base import Builtin
from .convergence import judged


@dataclass(frozen=True, kw_only=True)
class HMC(Builtin):
    """The full posterior, sampled from a PyMC model.

    form: `collapsed` integrates out the weights and samples α and β. `joint` samples everything,
        and so checks that integral. `auto` is collapsed where that is possible.
    sampler: `nuts`, or `classic` hybrid Monte Carlo with trajectories of a set length.
    draws, tune: for each chain.
    """

    form: Literal["auto", "collapsed", "joint"] = "auto"
    sampler: Literal["nuts", "classic"] = "nuts"
    chains: int = 4
    draws: int = 500
    tune: int = 400
    target_accept: float = 0.85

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
        require_fraction("target_accept", self.target_accept)

    def fit(self, model: Model, data: Dataset, rng: np.random.Generator) -> Fit:
        started = time.perf_counter()
        # Importing PyMC takes seconds, so only a fit that samples pays for it.
        from . import samplers, targets

        importing = time.perf_counter() - started
        target = (targets.joint if self.form == "joint" else targets.collapsed)(model, data)
        sample = samplers.nuts if self.sampler == "nuts" else samplers.classic
        trace = sample(
            target, self.chains, self.draws, self.tune, self.target_accept, int(rng.integers(2**31))
        )
        posterior, faults = target.read(trace.positions)
        fit = Fit.of(model, data, posterior, faults, trusted=not faults, sample_stats=trace.stats)
        fit = judged(fit, rng)
        return replace(
            fit,
            diagnostics={**fit.diagnostics, "compile_seconds": importing + trace.compile_seconds},
        )
