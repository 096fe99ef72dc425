"""PyMC's own samplers: classic hybrid Monte Carlo, and NUTS for when nutpie fails."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pymc as pm

from ...models.isolation import isolated_model
from .potentials import pymc_model
from .pymc_density import lock, quiet
from .target import Target
from .trace import STATISTICS, Trace


def classic(target: Target, chains: int, draws: int, tune: int, accept: float, seed: int) -> Trace:
    # Targets have about unit scale, where a quarter of an orbit is π/2 long.
    step = partial(pm.HamiltonianMC, path_length=2.0, target_accept=accept)
    return _sample(target, step, chains, draws, tune, seed)


def nuts(
    target: Target, chains: int, draws: int, tune: int, accept: float, seed: int, depth: int
) -> Trace:
    step = partial(pm.NUTS, target_accept=accept, max_treedepth=depth)
    return _sample(target, step, chains, draws, tune, seed)


def _sample(
    target: Target, make_step: Callable[[], Any], chains: int, draws: int, tune: int, seed: int
) -> Trace:
    started, rng = time.perf_counter(), np.random.default_rng(seed)
    with lock, quiet(), isolated_model(), pymc_model(target):
        step = make_step()
        compile_seconds = time.perf_counter() - started
        result = pm.sample(
            draws,
            tune=tune,
            chains=chains,
            cores=1,
            step=step,
            initvals=[{"position": target.start(rng)} for _ in range(chains)],
            random_seed=seed,
            progressbar=False,
            compute_convergence_checks=False,
        )
    positions = np.array(result["posterior"]["position"])
    if positions.shape[:2] != (chains, draws):
        raise KeyboardInterrupt  # PyMC returns what it has when it is interrupted.
    stats = {name: np.array(result["sample_stats"][name]) for name in STATISTICS}
    return Trace(positions.reshape(chains * draws, -1), stats, compile_seconds)
