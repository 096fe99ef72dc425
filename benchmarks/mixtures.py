"""Whether hmc converges on four targets that have several branches, with 150 rows each.

python benchmarks/mixtures.py [--model mlp:8] [--method hmc]
"""

import argparse
import time

import numpy as np

import bayes_compare as bc


def problems(rows: int = 150) -> dict[str, tuple[np.ndarray, np.ndarray, int]]:
    """The input, the target and the number of branches."""
    rng = np.random.default_rng(0)
    t, side, noise = rng.uniform(-1, 1, rows), rng.choice([-1, 1], rows), rng.normal(size=rows)
    u = (t + 1) / 2
    return {
        "square root": (t**2 + 0.02 * noise, t, 2),
        "inverse sine": (u + 0.3 * np.sin(2 * np.pi * u) + 0.05 * noise, u, 3),
        "crossing lines": (t, side * t + 0.1 * noise, 2),
        "parting lines": (t, side * (2 + t) + 0.3 * noise, 2),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="mlp:8")
    parser.add_argument("--method", default="hmc")
    options = parser.parse_args()
    for name, (x, y, branches) in problems().items():
        started = time.perf_counter()
        fit = bc.fit(x, y, options.method, options.model, likelihood=f"mixture:{branches}")
        print(
            f"{name:<16}trusted {fit.trusted}  R-hat {fit.diagnostics['r_hat']:.3f}  "
            f"{fit.diagnostics['effective_draws']:.0f} effective draws  "
            f"{time.perf_counter() - started:.0f} s",
            flush=True,
        )


if __name__ == "__main__":
    main()
