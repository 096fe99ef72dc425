"""Run NUTS on a target, by nutpie.

For speed, this uses parts of nutpie that it does not promise to keep. If one is missing or has
changed, PyMC's slower NUTS takes its place.
"""

import ctypes
import itertools
import logging
import threading
import time
import warnings
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace

import numpy as np
import pyarrow

from ...arrays import Array
from ..threads import cores
from .target import Compiled, Density, Target
from .trace import STATISTICS, Trace

# One fit at a time, since the filters of warnings are global.
_lock = threading.Lock()


def nuts(
    target: Target, chains: int, draws: int, tune: int, accept: float, seed: int, depth: int
) -> Trace:
    started, density = time.perf_counter(), target.density
    # A trajectory may overflow far from the posterior, which ends it and is no concern of the user's.
    with _lock, warnings.catch_warnings(action="ignore"), ExitStack() as held:
        if density is None:
            from . import pymc_density  # Importing PyMC takes a second or more.

            held.enter_context(pymc_density.lock)
            held.enter_context(pymc_density.quiet())
            density = pymc_density.log_density(target)
        density(np.zeros(target.size))  # The first call is the one that compiles.
        callbacks, trace = _Callbacks(target, density), None
        with suppress(ImportError):
            import nutpie  # noqa: F401
        compile_seconds = time.perf_counter() - started
        try:
            trace = _by_nutpie(callbacks, chains, draws, tune, accept, seed, depth)
        except Exception:
            logging.getLogger(__name__).info("nutpie failed, so PyMC samples.", exc_info=True)
    if callbacks.error:
        raise callbacks.error
    if trace is None:
        from . import pymc_samplers

        trace = pymc_samplers.nuts(target, chains, draws, tune, accept, seed, depth)
    return replace(trace, compile_seconds=compile_seconds + trace.compile_seconds)


@dataclass
class _Callbacks:
    """The density and the starting points, which nutpie asks for from a thread of its own.

    When one chain fails, nutpie leaves the others running, and they crash Python as it exits. So
    an exception is kept in `error`, and the chains run out on a standard normal.
    """

    target: Target
    log_density: Density
    error: Exception | None = None

    def density(self, position: Array) -> tuple[float, Array]:
        if self.error is None:
            try:
                value, gradient = self.log_density(position)
                return float(value), gradient
            except Exception as error:
                self.error = error
        return -float(position @ position) / 2, -position

    def start(self, seed: int) -> Array:
        rng = np.random.default_rng(seed)
        try:
            for _ in range(100):
                position = self.target.start(rng)
                if np.isfinite(np.append(*self.density(position))).all():
                    return position
            raise FloatingPointError("The log density is not finite at any starting point.")
        except Exception as error:
            self.error = error
            return np.ones(self.target.size)


def _by_nutpie(
    callbacks: _Callbacks, chains: int, draws: int, tune: int, accept: float, seed: int, depth: int
) -> Trace:
    import nutpie
    from nutpie.compiled_pyfunc import from_pyfunc

    size, density = callbacks.target.size, callbacks.log_density
    density = density if isinstance(density, Compiled) else callbacks.density
    # A blocking call would swallow Ctrl-C and return a short trace.
    sampler = nutpie.sample(
        from_pyfunc(
            size,
            lambda: density,
            lambda *seeds: _recorder(tune + draws),
            [np.dtype(float)],
            [(size,)],
            ["position"],
            make_initial_point_fn=callbacks.start,
        ),
        chains=chains,
        cores=min(cores(), chains) if callbacks.target.shares_cores else 1,
        draws=draws,
        tune=tune,
        target_accept=accept,
        maxdepth=depth,
        seed=seed,
        save_warmup=False,
        progress_bar=False,
        blocking=False,
        return_raw_trace=True,
    )
    try:
        result = sampler.wait()
    except BaseException:
        sampler.cancel()
        raise
    # Arrow batches, one for each chain, with the tuning steps first.
    values, stats = (
        [pyarrow.record_batch(each)[tune:] for each in part] for part in result.get_arrow_trace()
    )
    positions = np.concatenate([each["position"].flatten() for each in values])
    return Trace(
        positions.reshape(chains * draws, size),
        {name: np.array([np.asarray(each[name]) for each in stats]) for name in STATISTICS},
        0.0,
    )


def _recorder(steps: int) -> Callable[[Array], dict[str, Array]]:
    """What nutpie calls after each step of one chain.

    It calls from a thread of its own, for which Python would build and destroy a thread state at
    every gradient. That is half the cost of a small model, so one state is held for the chain.
    """
    try:
        hold, release = ctypes.pythonapi.PyGILState_Ensure, ctypes.pythonapi.PyGILState_Release
    except AttributeError:
        return lambda position: {"position": position}
    counter, held = itertools.count(1), {}

    def record(position: Array) -> dict[str, Array]:
        step, thread = next(counter), threading.get_ident()
        if step == 1:
            held[thread] = hold()
        elif step == steps and thread in held:
            release(held.pop(thread))
        return {"position": position}

    return record
