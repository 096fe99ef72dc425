"""NUTS by nutpie, and classic hybrid Monte Carlo by PyMC, on a log density.

Each samples a PyMC model of one vector, whose only term is an Op that calls that density. nutpie compiles a
model afresh in every process and for every size of its variables, which takes ten seconds or more for a
whole model. This one takes two, and serves every model with as many unknowns.
"""

import time
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

import numpy as np
import nutpie
import pymc as pm

from ...arrays import Array
from ...models.isolation import interpreted, isolated_model, quiet
from .ops import LogDensity, LogDensityOp

_STATISTICS = ("diverging", "energy")
_UNPADDED = 128


@dataclass(frozen=True)
class Run:
    """What a sampler is asked for. `depth` is the most doublings of a trajectory."""

    chains: int
    draws: int
    tune: int
    target_accept: float
    depth: int
    seed: int


@dataclass(frozen=True, eq=False)
class Trace:
    """`positions` is (chain, draw, coordinate), and each statistic is (chain, draw)."""

    positions: Array
    stats: dict[str, Array]
    compile_seconds: float


def nuts(density: LogDensity, size: int, run: Run) -> Trace:
    """Each chain starts uniformly within one of the origin."""
    started = time.perf_counter()
    op, compiled = _compiled(padded := _padded(size))
    compile_seconds = time.perf_counter() - started
    op.function = guarded = _Guarded(
        density if padded == size else partial(_with_spare, density, size)
    )
    # A blocking call would swallow Ctrl-C and return a short trace. The density holds Python's lock, so
    # chains on several cores would only wait for each other.
    sampler = nutpie.sample(
        compiled,
        chains=run.chains,
        cores=1,
        draws=run.draws,
        tune=run.tune,
        target_accept=run.target_accept,
        maxdepth=run.depth,
        seed=run.seed,
        save_warmup=False,
        progress_bar=False,
        blocking=False,
    )
    try:
        result = sampler.wait()
    except BaseException:
        sampler.cancel()
        raise
    if guarded.error:
        raise guarded.error
    trace = _trace(result, run, compile_seconds)
    return replace(trace, positions=trace.positions[..., :size])


def classic(density: LogDensity, size: int, run: Run) -> Trace:
    """With trajectories of a set length."""
    started, rng = time.perf_counter(), np.random.default_rng(run.seed)
    with isolated_model():
        _add_position(size, LogDensityOp(density))
        # The density has about unit scale, where a quarter of an orbit is π/2 long.
        step = pm.HamiltonianMC(path_length=2.0, target_accept=run.target_accept)
        compile_seconds = time.perf_counter() - started
        result = pm.sample(
            run.draws,
            tune=run.tune,
            chains=run.chains,
            cores=1,
            step=step,
            initvals=[{"position": rng.uniform(-1, 1, size)} for _ in range(run.chains)],
            random_seed=run.seed,
            progressbar=False,
            compute_convergence_checks=False,
        )
    return _trace(result, run, compile_seconds)


def _padded(size: int) -> int:
    """Each draw of a kernel and each fold has its own number of weights. Rounded up to a power of two they
    share one compiled model, and a sampler's steps shrink only as the fourth root of that number."""
    return size if size <= _UNPADDED else 2 ** (size - 1).bit_length()


def _with_spare(density: LogDensity, size: int, position: Array) -> tuple[float, Array]:
    """The density of the first coordinates, times a standard normal for the rest."""
    (value, gradient), spare = density(position[:size]), position[size:]
    return value - float(spare @ spare) / 2, np.concatenate([gradient, -spare])


@cache
def _compiled(size: int) -> tuple[LogDensityOp, Any]:
    op = LogDensityOp(_standard_normal)
    with quiet(), isolated_model() as model:
        _add_position(size, op)
        with interpreted():  # For its starting points alone.
            return op, nutpie.compile_pymc_model(model)


def _add_position(size: int, op: LogDensityOp) -> None:
    pm.Potential("log_density", op.value(pm.Flat("position", shape=size)))


def _standard_normal(position: Array) -> tuple[float, Array]:
    return -float(position @ position) / 2, -position


@dataclass
class _Guarded:
    """A density that nutpie calls from a thread of its own, where an exception would be lost. So one is
    kept in `error`, and the chains run out on a standard normal."""

    density: LogDensity
    error: Exception | None = None

    def __call__(self, position: Array) -> tuple[float, Array]:
        if self.error is None:
            try:
                with np.errstate(all="ignore"):
                    return self.density(position)
            except Exception as error:
                self.error = error
        return _standard_normal(position)


def _trace(result: Any, run: Run, compile_seconds: float) -> Trace:
    positions = np.array(result["posterior"]["position"])
    if positions.shape[:2] != (run.chains, run.draws):
        raise KeyboardInterrupt  # A sampler returns what it has when it is interrupted.
    stats = {name: np.array(result["sample_stats"][name]) for name in _STATISTICS}
    return Trace(positions, stats, compile_seconds)
