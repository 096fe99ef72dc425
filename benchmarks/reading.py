"""The time and memory to read a million clean rows and turn them into numbers, beside pandas.read_csv.

    python benchmarks/reading.py [--rows 1000000]

Each time is the least of three, and each peak is that of a new process, imports included.
"""

import argparse
import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pandas as pd

from bayes_compare.data.prepare import prepare_table
from bayes_compare.data.reading.files import read_table
from bayes_compare.data.table import Reading


def write(kind: str, rows: int, path: Path) -> None:
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(rows, 4)), columns=["a", "b", "c", "y"])
    if kind != "full digits":
        frame = frame.round(4)
    if kind == "a category":
        frame["a"] = rng.choice(["north", "south", "east"], rows)
    if kind == "a date":
        frame["a"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(np.arange(rows), "min")
    if kind == "empty cells":
        frame["a"] = frame.a.mask(rng.random(rows) < 0.01)
    frame.to_csv(path, index=False)


def ours(path: Path) -> object:
    return prepare_table(read_table(path, ["y"], Reading()), "y")


def peer(path: Path) -> object:
    return pd.read_csv(path, parse_dates=["a"] if path.stem == "a date" else False)


def measure(name: str, path: Path) -> tuple[float, float]:
    seconds = []
    for _ in range(3):
        started = time.process_time()
        globals()[name](path)
        seconds.append(time.process_time() - started)
    return min(seconds), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    rows = parser.parse_args().rows
    with (
        tempfile.TemporaryDirectory() as folder,
        ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool,
    ):
        for kind in ("full digits", "four decimals", "empty cells", "a category", "a date"):
            pool.submit(write, kind, rows, path := Path(folder, f"{kind}.csv")).result()
            own, other = (pool.submit(measure, name, path).result() for name in ("ours", "peer"))
            print(
                f"{kind:<14} {own[0] / other[0]:.1f} times as long: {own[0]:.2f} s and {own[1]:.0f} MB, "
                f"against {other[0]:.2f} s and {other[1]:.0f} MB",
                flush=True,
            )


if __name__ == "__main__":
    main()
