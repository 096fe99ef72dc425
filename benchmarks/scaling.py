"""Time and peak memory at ten times the rows, for every method's fit and for a prediction.

    python benchmarks/scaling.py [--noises constant,rbf:5] [--methods evidence,map]

Fits have 10,000 and 100,000 rows and 20 Gaussian bases. Memory is what Python, NumPy and the compiled
densities allocate.
"""

import argparse
import time
import tracemalloc
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

import bayes_compare as bc

METHODS = "evidence,map,ml,bootstrap,exact,conformal,hmc:draws=100:tune=150:chains=2:retry=false"
MOST = 12


def fan(rows: int) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(0)
    x = rng.uniform(-3, 3, rows)
    return x, np.sin(x) + 0.2 * np.exp(x / 2) * rng.standard_normal(rows)


def cost(work: Callable[[], Any]) -> tuple[float, float]:
    """Seconds and megabytes, from separate calls because tracing slows one down. Short work is
    repeated, and its least time is taken."""
    times: list[float] = []
    while sum(times) < 5:
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return min(times), peak / 1e6


def show(name: str, small: Callable[[], Any], large: Callable[[], Any]) -> None:
    small()  # Imports and compiles.
    with threadpool_limits(1):
        (quick, light), (slow, heavy) = cost(small), cost(large)
    verdict = "met" if max(slow / quick, heavy / light) <= MOST else "MISSED"
    print(
        f"{name:<28}time × {slow / quick:.1f} ({quick:.2g} s to {slow:.2g} s)  memory × "
        f"{heavy / light:.1f} ({light:.0f} MB to {heavy:.0f} MB)  {verdict} ({MOST})",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--noises", default="constant,rbf:5")
    parser.add_argument("--methods", default=METHODS)
    options = parser.parse_args()
    for noise in options.noises.split(","):
        for method in options.methods.split(","):
            if method != "exact" or noise == "constant":
                fits = (
                    partial(bc.fit, *fan(n), method, "rbf:20", noise) for n in (10_000, 100_000)
                )
                show(f"{method.partition(':')[0]}, {noise} noise", *fits)
    fit = bc.fit(*fan(1000), "hmc:draws=1000", "rbf:20", "constant")
    show("predict from 4,000 draws", *(partial(fit.predict, fan(n)[0]) for n in (2000, 20_000)))


if __name__ == "__main__":
    main()
