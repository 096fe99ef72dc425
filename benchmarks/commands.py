"""Whole commands, from starting Python to the last file written.

    python benchmarks/commands.py [--rows demo,concrete] [--uci FOLDER]

A ratio above 1 is in this package's favour. FOLDER is as for uci.py; without it the row on the concrete
data is left out. The demo is timed beside the first release, which is taken from the git history. It and
the concrete run may use every core, as they do by default. The other rows have one thread.
"""

import argparse
import json
import os
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from timing import ONE_THREAD, Row, ard_process, faster, output, show, timed, wave

COMMAND = Path(sys.executable).with_name("bayes-compare")
FIRST_RELEASE = "91286c2"
on_one_thread = partial(output, **ONE_THREAD)


def noise_sd(out: Path, method: str = "hmc") -> float:
    return json.loads((out / "summary.json").read_text())["methods"][method]["noise_sd"]


def demo() -> Iterator[Row]:
    """The first run of each fills an empty compile cache."""
    with tempfile.TemporaryDirectory() as name:
        folder, checkout = Path(name), Path(__file__).parent.parent
        output("git", "-C", checkout, "archive", "-o", folder / "first.tar", FIRST_RELEASE, "src")
        output("tar", "-xf", folder / "first.tar", "-C", folder)

        def run(version: str) -> float:
            variables = {
                "NUMBA_CACHE_DIR": str(folder / version / "numba"),
                "PYTENSOR_FLAGS": f"base_compiledir={folder / version / 'pytensor'}",
                "PYTHONPATH": str(folder / "src" if version == "first" else checkout),
            }
            words = (
                "-P",
                "-m",
                "bayes_compare",
                "run",
                "motorcycle",
                "--out",
                folder / version / "out",
            )
            return timed(partial(output, sys.executable, *words, **variables))[0]

        cold, fresh = [run("first"), run("now")][1], noise_sd(folder / "now" / "out")
        first, warm = np.min([[run("first"), run("now")] for _ in range(2)], axis=0)
        agrees = np.isclose(
            *(noise_sd(folder / each / "out") for each in ("first", "now")), rtol=0.1
        )
        repeats = fresh == noise_sd(folder / "now" / "out")
    yield faster(
        "the demo with an empty compile cache, against a full one", cold, warm, 1 / 1.5, repeats
    )
    yield faster("the demo against the first release", warm, first, 2, agrees)


def concrete(uci: Path) -> Iterator[Row]:
    table = pd.read_csv(uci / "concrete.csv")
    x, y = table.iloc[:, :-1], table.iloc[:, -1]
    theirs, peer = timed(partial(ard_process, ((x - x.mean()) / x.std()).to_numpy(), y))
    with tempfile.TemporaryDirectory() as out:
        words = (COMMAND, "run", uci / "concrete.csv", "--target", y.name, "--out", out)
        for more in ((), ("--jobs", os.cpu_count())):
            ours = timed(partial(output, *words, *more))[0]
            # The kernels differ, and only ours has a noise curve.
            ratio = noise_sd(Path(out)) / (peer.kernel_.k2.noise_level**0.5 * y.std())
            work = " ".join(map(str, ("run", *more, "on concrete, against one ARD process")))
            yield faster(work, ours, theirs, 1 / 6, 0.5 < ratio < 2)


def whole_run() -> Iterator[Row]:
    """Each twice, so that both have their compiled code on disk."""
    with tempfile.TemporaryDirectory() as folder:
        table, out = Path(folder, "table.csv"), Path(folder, "out")
        pd.DataFrame(dict(zip("xy", wave(2000), strict=True))).to_csv(table, index=False)
        options = ("--target", "y", "--model", "rbf:30", "--noise", "constant", "--out", out)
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
    parser.add_argument("--uci", type=Path)
    options = parser.parse_args()
    jobs = {each.__name__: each for each in (demo, whole_run, study, help_page)}
    show(jobs | ({"concrete": partial(concrete, options.uci)} if options.uci else {}), options.rows)


if __name__ == "__main__":
    main()
