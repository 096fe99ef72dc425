"""Run NUTS (by nutpie) or classic hybrid Monte Carlo (by PyMC) on a target."""

import logging
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import nutpie
import pymc as pm

from ..arrays import Array
from .targets import Target

# Compiling takes seconds, and swapping in new data takes none.
_compiled: dict[tuple[Any, ...], Any] = {}


@dataclass(frozen=True, eq=False)
class Trace:
    """`positions` is (chains × draws, size), chain after chain; each statistic is (chain, draw)."""

    positions: Array
    stats: dict[str, Array]
    compile_seconds: float


def nuts(target: Target, chains: int, draws: int, tune: int, accept: float, seed: int) -> Trace:
    started, key = time.perf_counter(), (target.build, target.layout)
    with _quiet():
        if key not in _compiled:
            _compiled[key] = nutpie.compile_pymc_model(target.model())
        compile_seconds = time.perf_counter() - started
        # A blocking call would swallow Ctrl-C and return a short trace.
        sampler = nutpie.sample(
            _compiled[key].with_data(**target.data),
            chains=chains,
            draws=draws,
            tune=tune,
            target_accept=accept,
            seed=seed,
            save_warmup=False,
            progress_bar=False,
            blocking=False,
        )
        try:
            result = sampler.wait()
        except BaseException:
            sampler.cancel()
            raise
    return _trace(result, chains, draws, compile_seconds)


def classic(target: Target, chains: int, draws: int, tune: int, accept: float, seed: int) -> Trace:
    started = time.perf_counter()
    with _quiet(), target.model():
        # Targets have about unit scale, where a quarter of an orbit is π/2 long.
        step = pm.HamiltonianMC(path_length=2.0, target_accept=accept)
        compile_seconds = time.perf_counter() - started
        result = pm.sample(
            draws,
            tune=tune,
            chains=chains,
            cores=1,
            step=step,
            initvals=[
                {"position": start}
                for start in np.random.default_rng(seed).uniform(-1, 1, (chains, target.layout[0]))
            ],
            random_seed=seed,
            progressbar=False,
            compute_convergence_checks=False,
        )
    return _trace(result, chains, draws, compile_seconds)


def _trace(result: Any, chains: int, draws: int, compile_seconds: float) -> Trace:
    positions = np.array(result["posterior"]["position"])
    if positions.shape[:2] != (chains, draws):
        raise KeyboardInterrupt  # PyMC returns what it has when it is interrupted.
    stats = {name: np.array(result["sample_stats"][name]) for name in ("diverging", "energy")}
    return Trace(positions.reshape(chains * draws, -1), stats, compile_seconds)


@contextmanager
def _quiet() -> Iterator[None]:
    """The libraries' advice is about models that the user did not write."""
    logger = logging.getLogger("pymc")
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            yield
    finally:
        logger.setLevel(level)
