"""Whole commands on one thread, from starting Python to the last file written.

    python benchmarks/commands.py [--rows study,help_page]

A ratio above 1 is in this package's favour.
"""

import argparse
import json
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from timing import ONE_THREAD, Row, faster, output, show, timed, wave

COMMAND = Path(sys.executable).with_name("bayes-compare")
on_one_thread = partial(output, **ONE_THREAD)


def noise_sd(out: Path, method: str = "hmc") -> float:
    return json.loads((out / "summary.json").read_text())["methods"][method]["noise_sd"]


def whole_run() -> Iterator[Row]:
    """Each twice, so that both have their compiled code on disk."""
    with tempfile.TemporaryDirectory() as folder:
        table, out = Path(folder, "table.csv"), Path(folder, "out")
        pd.DataFrame(dict(zip("xy", wave(2000), strict=True))).to_csv(table, index=False)
        options = (
            "--target",
            "y",
            "--model",
            "rbf:30",
            "--noise",
            "constant",
            "--jobs",
            1,
            "--out",
            out,
        )
        ours, _ = timed(lambda: on_one_thread(COMMAND, "run", table, *options), 2)
        theirs, noise = timed(
            lambda: on_one_thread(sys.executable, Path(__file__).with_name("plain_pymc.py"), table),
            2,
        )
        found = noise_sd(out)
    agrees = np.isclose(found, float(noise), rtol=0.01)
    yield faster("the run command against one PyMC fit", ours, theirs, 1, agrees)


def study() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        plan, times, fits = Path(folder, "plan.toml"), [], []
        plan.write_text(
            'problems = ["smooth"]\nsizes = [150]\nmethods = ["evidence", "map", "bootstrap"]\n'
            "replicates = 300\n"
        )
        for jobs in (1, 2):
            out = Path(folder, str(jobs))
            times.append(
                timed(partial(on_one_thread, COMMAND, "study", plan, "--jobs", jobs, "--out", out))[
                    0
                ]
            )
            fits.append(
                pd.read_csv(out / "results.csv").drop(columns=["seconds", "set_up_seconds"])
            )
    yield faster("a study on 2 workers against 1", times[1], times[0], 1.7, fits[0].equals(fits[1]))


def help_page() -> Iterator[Row]:
    ours, text = timed(lambda: on_one_thread(COMMAND, "--help"), 10)
    bare = "import typer; app = typer.Typer(rich_markup_mode=None); app.command()(lambda: 0); app()"
    theirs, plain = timed(lambda: on_one_thread(sys.executable, "-c", bare, "--help"), 10)
    yield faster(
        "--help against bare Typer", ours, theirs, 0.5, "Usage" in text and "Usage" in plain
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", help="By default, all.")
    options = parser.parse_args()
    jobs = {each.__name__: each for each in (whole_run, study, help_page)}
    show(jobs, options.rows)


if __name__ == "__main__":
    main()
