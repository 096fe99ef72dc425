"""What `hmc` gains by integrating weights out, and by compiling the Kalman filter.

    python benchmarks/marginal.py

The peer is the same model as `to_pymc()` gives it, sampled by nutpie for as many draws. Neither side's
compiling is counted.
"""

import time
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import nutpie
from threadpoolctl import threadpool_limits

import bayes_compare as bc
from bayes_compare.inference.solvers.choice import solver_for
from bayes_compare.models.variables import unknowns_at


def seconds(work: Callable[[], Any], repeats: int = 1) -> float:
    started = time.perf_counter()
    for _ in range(repeats):
        work()
    return (time.perf_counter() - started) / repeats


def against_plain(name: str, x: Any, y: Any, **options: Any) -> None:
    fit = bc.fit(x, y, "hmc:draws=10:tune=10:retry=false", **options)
    compiled = nutpie.compile_pymc_model(fit.to_pymc())
    ours = seconds(partial(bc.fit, x, y, "hmc", **options))
    run = {"chains": 4, "cores": 1, "draws": 500, "tune": 300, "seed": 0, "progress_bar": False}
    theirs = seconds(partial(nutpie.sample, compiled, **run))
    print(
        f"{name}: {theirs / ours:.1f} times as fast ({ours:.1f} s against {theirs:.1f} s)",
        flush=True,
    )


def filter_against_matrix() -> None:
    fit, rng = bc.fit(*bc.dataset("motorcycle"), "evidence:plug_in"), np.random.default_rng(0)
    optimum: Any = solver_for(fit.parts[0].model, fit.data).optimise(rng)
    at, collapsed = unknowns_at(optimum.point, optimum.model), optimum.collapsed(True)

    def by_matrix() -> None:
        theta = optimum.theta + rng.normal(0, 0.01, len(optimum.theta))
        optimum.hyperposterior.log_likelihood(theta)
        optimum.hyperposterior.likelihood_gradient(theta)

    collapsed.log_likelihood(at)
    ratio = seconds(by_matrix, 500) / seconds(partial(collapsed.log_likelihood, at), 500)
    print(f"The filter's gradient on motorcycle: {ratio:.1f} times as fast as the matrix's")


def main() -> None:
    warnings.simplefilter("ignore")
    rng = np.random.default_rng(0)
    x, site = rng.uniform(-3, 3, 2000), np.arange(2000) % 200
    y = np.sin(x) + rng.normal(0, 0.3, 2000)
    with threadpool_limits(1):
        against_plain("The default process on motorcycle", *bc.dataset("motorcycle"))
        against_plain("30 bases on 2,000 rows", x, y, model="rbf:30", noise="constant")
        grouped = x + y - np.sin(x) + rng.normal(size=200)[site]
        against_plain("A line in 200 groups", x, grouped, model="~ x", noise="constant", group=site)
        filter_against_matrix()


if __name__ == "__main__":
    main()
