"""What the benchmarks of speed share: a row of results, and the table of them."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, WhiteKernel

ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}


@dataclass
class Row:
    work: str
    ratio: float
    target: float
    detail: str
    agrees: bool


def timed(work: Callable[[], Any], repeats: int = 1) -> tuple[float, Any]:
    """The shortest of the times, and the result."""
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - started)
    return min(times), result


def faster(
    work: str, ours: float, theirs: float, target: float, agrees: Any, more: str = ""
) -> Row:
    return Row(
        work, theirs / ours, target, f"{ours:.3g} s against {theirs:.3g} s{more}", bool(agrees)
    )


def output(*words: Any, **variables: str) -> str:
    return subprocess.run(
        list(map(str, words)),
        check=True,
        capture_output=True,
        text=True,
        env=os.environ | variables,
    ).stdout


def wave(rows: int) -> tuple[np.ndarray, np.ndarray]:
    """Standardised targets, so that a plain model has the package's prior."""
    rng = np.random.default_rng(0)
    x = rng.uniform(-3, 3, rows)
    y = np.sin(2 * x) + 0.3 * rng.standard_normal(rows)
    return x, (y - y.mean()) / y.std()


def ard_process(x: np.ndarray, y: np.ndarray) -> GaussianProcessRegressor:
    """scikit-learn's, with a length scale for each of these standardised inputs."""
    kernel = 1.0 * RBF(np.ones(x.shape[1])) + WhiteKernel(0.1)
    return GaussianProcessRegressor(kernel, normalize_y=True).fit(x, y)


def show(jobs: dict[str, Callable[[], Iterator[Row]]], wanted: str | None) -> None:
    """A row whose two answers disagree ends the run with an error."""
    wrong = []
    for name in wanted.split(",") if wanted else jobs:
        for row in jobs[name]():
            verdict = "met" if row.ratio >= row.target else "MISSED"
            print(
                f"{row.work:<58}× {row.ratio:<7.3g}{verdict} ({row.target:.3g})  {row.detail}",
                flush=True,
            )
            wrong += [] if row.agrees else [row.work]
    if wrong:
        sys.exit(f"The answers do not agree: {'; '.join(wrong)}")
