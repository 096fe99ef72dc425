"""Time and peak memory at 100,000 rows, as multiples of those at 10,000.

    python benchmarks/scaling.py [--noise rbf:5] [--methods evidence,map]

The mean has 20 Gaussian bases. Memory is what Python and NumPy allocate during the fit.
"""

import argparse
import time
import tracemalloc

import numpy as np
from threadpoolctl import threadpool_limits

import bayes_compare as bc


def cost(rows: int, method: str, noise: str) -> tuple[float, float]:
    """Seconds and megabytes, from separate fits because tracing slows one down."""
    rng = np.random.default_rng(0)
    x = rng.uniform(-3, 3, rows)
    y = np.sin(x) + 0.2 * np.exp(x / 2) * rng.standard_normal(rows)
    tracemalloc.start()
    bc.fit(x, y, method, "rbf:20", noise)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    started = time.perf_counter()
    bc.fit(x, y, method, "rbf:20", noise)
    return time.perf_counter() - started, peak / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--noise", default="rbf:5")
    parser.add_argument(
        "--methods", default="evidence,map,ml,bootstrap,hmc:draws=100:tune=150:chains=2:retry=false"
    )
    options = parser.parse_args()
    for method in options.methods.split(","):
        cost(2000, method, options.noise)  # Imports and compiles.
        with threadpool_limits(1):
            small, large = (cost(rows, method, options.noise) for rows in (10_000, 100_000))
        print(
            f"{method.partition(':')[0]:<10} time × {large[0] / small[0]:.1f} ({small[0]:.2g} s to "
            f"{large[0]:.2g} s)  memory × {large[1] / small[1]:.1f} ({small[1]:.0f} MB to {large[1]:.0f} MB)",
            flush=True,
        )


if __name__ == "__main__":
    main()
