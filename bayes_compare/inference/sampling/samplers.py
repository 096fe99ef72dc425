"""Run NUTS (by nutpie) or classic hybrid Monte Carlo (by PyMC) on a target.

For speed, NUTS uses parts of PyTensor and nutpie that neither promises to keep. If one is missing
or has changed, a slower public interface takes its place: the compiled function's own call for
PyTensor's, and PyMC's NUTS for nutpie's.
"""

import ctypes
import itertools
import logging
import threading
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow
import pymc as pm
import pytensor

from ...arrays import Array
from ...models.isolation import isolated_model
from .target import Target

Density = Callable[[Array], tuple[Any, Array]]

_STATISTICS = ("diverging", "energy")
# For each density, its model and compiled function. PyTensor also keeps the machine code on disk,
# which `nutpie.compile_pymc_model` does not: that would cost half a minute in every process.
_compiled: dict[tuple[Any, ...], tuple[pm.Model, Any]] = {}
# One fit at a time: a compiled function holds its data, and PyTensor's settings are global.
_lock = threading.Lock()


@dataclass(frozen=True, eq=False)
class Trace:
    """`positions` is (chains × draws, size), chain after chain; each statistic is (chain, draw)."""

    positions: Array
    stats: dict[str, Array]
    compile_seconds: float

    def thinned(self, stride: int) -> "Trace":
        stats = {name: each[:, ::stride] for name, each in self.stats.items()}
        return Trace(self.positions[::stride], stats, self.compile_seconds)


def nuts(
    target: Target, chains: int, draws: int, tune: int, accept: float, seed: int, depth: int
) -> Trace:
    with _lock, quiet():
        started = time.perf_counter()
        callbacks = _Callbacks(target, target.density or log_density(target))
        compile_seconds = time.perf_counter() - started
        try:
            trace = _by_nutpie(callbacks, chains, draws, tune, accept, seed, depth)
        except Exception:
            logging.getLogger(__name__).info("nutpie failed, so PyMC samples.", exc_info=True)
            trace = None
    if callbacks.error:
        raise callbacks.error
    if trace is None:
        step = partial(pm.NUTS, target_accept=accept, max_treedepth=depth)
        trace = _by_pymc(target, step, chains, draws, tune, seed)
    return replace(trace, compile_seconds=compile_seconds + trace.compile_seconds)


def classic(target: Target, chains: int, draws: int, tune: int, accept: float, seed: int) -> Trace:
    # Targets have about unit scale, where a quarter of an orbit is π/2 long.
    step = partial(pm.HamiltonianMC, path_length=2.0, target_accept=accept)
    return _by_pymc(target, step, chains, draws, tune, seed)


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

    size = callbacks.target.size
    # A blocking call would swallow Ctrl-C and return a short trace.
    sampler = nutpie.sample(
        from_pyfunc(
            size,
            lambda: callbacks.density,
            lambda *seeds: _recorder(tune + draws),
            [np.dtype(float)],
            [(size,)],
            ["position"],
            make_initial_point_fn=callbacks.start,
        ),
        chains=chains,
        cores=1,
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
        {name: np.array([np.asarray(each[name]) for each in stats]) for name in _STATISTICS},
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


def log_density(target: Target) -> Density:
    """The target's log density and its gradient, as a function of the position.

    Targets of one layout share a compiled function, so it is valid until the next call of this one.
    """
    key = (target.build, *target.layout)
    with isolated_model():
        if key not in _compiled:
            _compiled[key] = _compile(target)
        model, function = _compiled[key]
        pm.set_data(target.values, model=model)
    code, data = _unwrapped(function, np.full(target.size, 0.1))
    return lambda position: code(position, *data)


def _unwrapped(function: Any, position: Array) -> tuple[Any, list[Array]]:
    """A PyTensor function's machine code and data, if they give its result at this position; or
    else the function itself, whose wrapper costs as much as a small model."""
    expected = np.append(*function(position))
    with suppress(Exception):
        code, data = function.vm.jit_fn, [each.storage[0] for each in function.input_storage[1:]]
        if np.array_equal(np.append(*code(position, *data)), expected, equal_nan=True):
            return code, data
    return function, []


def _compile(target: Target) -> tuple[pm.Model, Any]:
    model = target.model()
    logp, (position,) = model.logp(), model.value_vars
    # Fast maths rounds differently in fresh and in cached code, so a seed would not repeat.
    with pytensor.config.change_flags(numba__fastmath=False):
        function = pm.compile(
            [position], [logp, pytensor.grad(logp, position)], mode="NUMBA", trust_input=True
        )
        function(np.zeros(target.size))  # The first call is the one that compiles.
    return model, function


def _by_pymc(
    target: Target, make_step: Callable[[], Any], chains: int, draws: int, tune: int, seed: int
) -> Trace:
    started, rng = time.perf_counter(), np.random.default_rng(seed)
    with _lock, quiet(), isolated_model(), target.model():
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
    stats = {name: np.array(result["sample_stats"][name]) for name in _STATISTICS}
    return Trace(positions.reshape(chains * draws, -1), stats, compile_seconds)


@contextmanager
def quiet() -> Iterator[None]:
    """The libraries' advice is about models that the user did not write. PyTensor also logs a
    traceback when it skips a rewrite, which leaves the density as it was."""
    levels = {"pymc": logging.ERROR, "pytensor.graph.rewriting.basic": logging.CRITICAL}
    with ExitStack() as stack, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for name, level in levels.items():
            logger = logging.getLogger(name)
            stack.callback(logger.setLevel, logger.level)
            logger.setLevel(level)
        yield
