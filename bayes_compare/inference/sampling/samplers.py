"""Run NUTS (by nutpie) or classic hybrid Monte Carlo (by PyMC) on a target."""

import ctypes
import itertools
import logging
import threading
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import nutpie
import pyarrow
import pymc as pm
import pytensor
from nutpie.compiled_pyfunc import from_pyfunc

from ...arrays import Array
from .target import Target

_STATISTICS = ("diverging", "energy")
# For each density, its model and compiled function. PyTensor also keeps the machine code on disk,
# which `nutpie.compile_pymc_model` does not: that would cost half a minute in every process.
_compiled: dict[tuple[Any, ...], tuple[pm.Model, Any]] = {}
# A compiled function holds its data, so it serves one fit at a time.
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
        density = log_density(target)
        compile_seconds = time.perf_counter() - started
        # A blocking call would swallow Ctrl-C and return a short trace.
        sampler = nutpie.sample(
            from_pyfunc(
                target.size,
                lambda: density,
                lambda *seeds: _recorder(tune + draws),
                [np.dtype(float)],
                [(target.size,)],
                ["position"],
                make_initial_point_fn=lambda seed: target.start(np.random.default_rng(seed)),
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
        positions.reshape(chains * draws, target.size),
        {name: np.array([np.asarray(each[name]) for each in stats]) for name in _STATISTICS},
        compile_seconds,
    )


def _recorder(steps: int) -> Callable[[Array], dict[str, Array]]:
    """What nutpie calls after each step of one chain.

    It calls from a thread of its own, for which Python would build and destroy a thread state at
    every gradient. That is half the cost of a small model, so one state is held for the chain.
    """
    counter, held = itertools.count(1), {}

    def record(position: Array) -> dict[str, Array]:
        step, thread = next(counter), threading.get_ident()
        if step == 1:
            held[thread] = ctypes.pythonapi.PyGILState_Ensure()
        elif step == steps and thread in held:
            ctypes.pythonapi.PyGILState_Release(held.pop(thread))
        return {"position": position}

    return record


def log_density(target: Target) -> Callable[[Array], tuple[float, Array]]:
    """Takes a position to the model's log density and gradient, until the next call."""
    key = (target.build, *target.layout)
    if key not in _compiled:
        _compiled[key] = _compile(target)
    model, function = _compiled[key]
    pm.set_data(target.values, model=model)
    # As nutpie does, call the machine code itself. PyTensor's wrapper costs as much as a small model.
    code, data = function.vm.jit_fn, [each.storage[0] for each in function.input_storage[1:]]

    def density(position: Array) -> tuple[float, Array]:
        value, gradient = code(position, *data)
        return float(value), gradient

    return density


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


def classic(target: Target, chains: int, draws: int, tune: int, accept: float, seed: int) -> Trace:
    started, rng = time.perf_counter(), np.random.default_rng(seed)
    with quiet(), target.model():
        # Targets have about unit scale, where a quarter of an orbit is π/2 long.
        step = pm.HamiltonianMC(path_length=2.0, target_accept=accept)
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
