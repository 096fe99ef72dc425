"""The run command on 1,000,000 rows and 100 Gaussian bases: its peak memory and its report's size.

python benchmarks/million.py
"""

import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd


def main() -> None:
    rng = np.random.default_rng(0)
    x = rng.uniform(-3, 3, 1_000_000)
    with tempfile.TemporaryDirectory() as folder:
        table, out = Path(folder, "table.parquet"), Path(folder, "out")
        pd.DataFrame({"x": x, "y": rng.normal(np.sin(2 * x), 0.3)}).to_parquet(table)
        options = ["--target", "y", "--model", "rbf:100", "--methods", "evidence,map", "--quiet"]
        started = time.perf_counter()
        subprocess.run(
            [sys.executable, "-m", "bayes_compare", "run", table, *options, "--out", out],
            check=True,
        )
        seconds, report = time.perf_counter() - started, (out / "report.html").stat().st_size
    # macOS counts bytes, and Linux kilobytes.
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * (
        1 if sys.platform == "darwin" else 1024
    )
    verdict = "met" if peak < 1e9 and report < 5e6 else "MISSED"
    print(
        f"a run on a million rows: peak memory {peak / 1e6:.0f} MB, report {report / 1e6:.2f} MB, "
        f"{seconds:.0f} s  {verdict} (1,000 MB and 5 MB)"
    )


if __name__ == "__main__":
    main()
