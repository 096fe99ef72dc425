"""Each job beside what a user would otherwise run, on the same data and one thread.

    python benchmarks/peers.py [--rows linear,hmc] [--uci FOLDER]

A ratio above 1 is in this package's favour. A row whose two answers disagree ends the run with an
error. FOLDER is as for uci.py; without it the row on the concrete data is left out.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import arviz_stats
import numpy as np
import nutpie
import pandas as pd
import plain_pymc
import xarray as xr
from ngboost import NGBRegressor
from scipy.stats import norm
from sklearn.ensemble import BaggingRegressor
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, WhiteKernel
from sklearn.linear_model import BayesianRidge, Ridge
from threadpoolctl import threadpool_limits

import bayes_compare as bc

GRID = np.linspace(-2.8, 2.8, 25)
COMMAND = Path(sys.executable).with_name("bayes-compare")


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


def output(*words: Any) -> str:
    threads = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    return subprocess.run(
        list(map(str, words)), check=True, capture_output=True, text=True, env=os.environ | threads
    ).stdout


def wave(rows: int) -> tuple[np.ndarray, np.ndarray]:
    """Standardised targets, so that a plain model has the package's prior."""
    rng = np.random.default_rng(0)
    x = rng.uniform(-3, 3, rows)
    y = np.sin(2 * x) + 0.3 * rng.standard_normal(rows)
    return x, (y - y.mean()) / y.std()


def linear() -> Iterator[Row]:
    for rows in (10_000, 200_000):
        rng = np.random.default_rng(0)
        x = rng.standard_normal((rows, 100))
        y = x @ rng.standard_normal(100) + rng.standard_normal(rows)
        ours, fit = timed(partial(bc.fit, x, y, "evidence", "linear", "constant"), 5)
        theirs, peer = timed(partial(BayesianRidge().fit, x, y), 5)
        found = fit.predict(x[:50])
        agrees = np.allclose([found["mean"], found.total_sd], peer.predict(x[:50], True), atol=5e-3)
        yield faster(f"evidence, {rows:,} × 100, against BayesianRidge", ours, theirs, 3, agrees)


def sampled(
    work: str, target: float, data: Any, spec: str, model: Any, curve: Callable[[Any], np.ndarray]
) -> Row:
    """The fewest effective draws of the function on a grid and of the noise sd, per second.

    Draws and seconds are each totalled over the seeds, so that a retry counts for all that it costs.
    """
    compiled = nutpie.compile_pymc_model(model)
    bc.fit(*data, "hmc:draws=10:tune=10:retry=false", spec, "constant")
    effective, seconds, moments, r_hats = [], [], [], []
    for seed in range(6):
        ours, fit = timed(partial(bc.fit, *data, "hmc", spec, "constant", seed))
        theirs, trace = timed(
            partial(nutpie.sample, compiled, chains=4, cores=1, seed=seed, progress_bar=False)
        )
        own, plain = fit.to_datatree(GRID)["posterior"], trace["posterior"]
        values = [
            np.dstack([own["function"], own["noise_sd"]]),
            np.dstack(
                [curve(plain) + plain["intercept"].values[..., None], np.exp(plain["log_sd"])]
            ),
        ]
        draws = [xr.Dataset({"v": (("chain", "draw", "at"), each)}) for each in values]
        effective.append([float(arviz_stats.ess(each)["v"].min()) for each in draws])
        seconds.append([ours, theirs])
        r_hats.append([float(arviz_stats.rhat(each)["v"].max()) for each in draws])
        moments.append([[each.mean(axis=(0, 1)), each.std(axis=(0, 1))] for each in values])
    ours, theirs = np.sum(effective, axis=0) / np.sum(seconds, axis=0)
    (mean, sd), (plain_mean, plain_sd) = np.mean(moments, axis=0)
    agrees = (np.abs(mean - plain_mean) < 0.25 * sd).all() and np.allclose(sd, plain_sd, rtol=0.2)
    worst = np.max(r_hats, axis=0)
    detail = (
        f"{ours:.4g} against {theirs:.3g} draws a second; R-hat {worst[0]:.3f} and {worst[1]:.3f}"
    )
    return Row(work, ours / theirs, target, detail, bool(agrees))


def hmc() -> Iterator[Row]:
    x, y = wave(2000)
    yield sampled(
        "hmc, 30 bases, against centred PyMC",
        100,
        (x, y),
        "rbf:30",
        plain_pymc.centred_basis(x, y),
        lambda draws: draws["w"].values @ plain_pymc.bumps(x, GRID).T,
    )


def network_hmc() -> Iterator[Row]:
    x, y = wave(100)

    def curve(draws: Any) -> np.ndarray:
        out, bias, gain = np.moveaxis(draws["z"].values / np.sqrt(draws["alpha"].values), 2, 0)[
            :, :, :, None
        ]
        return (out * np.tanh(bias + gain * ((GRID - x.mean()) / x.std())[:, None])).sum(axis=-1)

    model = plain_pymc.non_centred_network((x - x.mean()) / x.std(), y, 8)
    yield sampled("hmc, 8 units, against non-centred PyMC", 2, (x, y), "mlp:8", model, curve)


def bootstrap() -> Iterator[Row]:
    x, y = wave(2000)
    ours, fit = timed(lambda: bc.fit(x, y, "bootstrap:replicates=200", "rbf:30", "constant"), 5)
    bagging = BaggingRegressor(Ridge(fit.diagnostics["penalty"]), 200, random_state=0)
    theirs, peer = timed(partial(bagging.fit, plain_pymc.bumps(x, x), y), 5)
    members = np.array([each.predict(plain_pymc.bumps(x, GRID)) for each in peer.estimators_])
    found = fit.predict(GRID)
    agrees = (abs(found["mean"] - members.mean(axis=0)) < 0.4 * found.function_sd).all()
    agrees &= np.allclose(found.function_sd, members.std(axis=0), rtol=0.25)
    yield faster("bootstrap against BaggingRegressor", ours, theirs, 5, agrees)


def whole_run() -> Iterator[Row]:
    """Each twice, so that both have their compiled code on disk."""
    with tempfile.TemporaryDirectory() as folder:
        table, out = Path(folder, "table.csv"), Path(folder, "out")
        pd.DataFrame(dict(zip("xy", wave(2000), strict=True))).to_csv(table, index=False)
        options = ("--target", "y", "--model", "rbf:30", "--noise", "constant", "--out", out)
        ours, _ = timed(lambda: output(COMMAND, "run", table, *options), 2)
        theirs, noise = timed(lambda: output(sys.executable, plain_pymc.__file__, table), 2)
        found = json.loads((out / "summary.json").read_text())["methods"]["hmc"]["noise_sd"]
    agrees = np.isclose(found, float(noise), rtol=0.01)
    yield faster("the run command against one PyMC fit", ours, theirs, 1, agrees)


def concrete(folder: Path) -> Iterator[Row]:
    """The mean over the first three standard splits."""
    table, found = pd.read_csv(folder / "concrete.csv").to_numpy(), []
    for line in (folder / "concrete.test-rows.txt").read_text().splitlines()[:3]:
        test = np.isin(np.arange(len(table)), np.array(line.split(), int))
        inputs = (table[:, :-1] - table[~test, :-1].mean(axis=0)) / table[~test, :-1].std(axis=0)
        train, x, y = (inputs[~test], table[~test, -1]), inputs[test], table[test, -1]
        kernel = 1.0 * RBF(np.ones(x.shape[1])) + WhiteKernel(0.1)
        times, (fit, process, boosted) = zip(
            timed(partial(bc.fit, *train, "evidence", "mlp", "constant")),
            timed(partial(GaussianProcessRegressor(kernel, normalize_y=True).fit, *train)),
            timed(partial(NGBRegressor(verbose=False, random_state=0).fit, *train)),
            strict=True,
        )
        densities = (
            fit.log_density(x, y),
            norm(*process.predict(x, return_std=True)).logpdf(y),
            boosted.pred_dist(x).logpdf(y),
        )
        found.append([times, np.mean(densities, axis=1)])
    times, scores = np.mean(found, axis=0)
    for n, peer in ((1, "an ARD Gaussian process"), (2, "NGBoost")):
        more = f"; log density {scores[0]:.3f} against {scores[n]:.3f}"
        yield faster(
            f"evidence, mlp, against {peer}", times[0], times[n], 2, scores[0] > scores[n], more
        )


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
                timed(partial(output, COMMAND, "study", plan, "--jobs", jobs, "--out", out))[0]
            )
            fits.append(pd.read_csv(out / "results.csv").drop(columns="seconds"))
    yield faster("a study on 2 workers against 1", times[1], times[0], 1.7, fits[0].equals(fits[1]))


def help_page() -> Iterator[Row]:
    ours, text = timed(lambda: output(COMMAND, "--help"), 10)
    bare = "import typer; app = typer.Typer(rich_markup_mode=None); app.command()(lambda: 0); app()"
    theirs, plain = timed(lambda: output(sys.executable, "-c", bare, "--help"), 10)
    yield faster(
        "--help against bare Typer", ours, theirs, 0.5, "Usage" in text and "Usage" in plain
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", help="By default, all.")
    parser.add_argument("--uci", type=Path)
    options = parser.parse_args()
    works = (linear, hmc, bootstrap, whole_run, network_hmc, study, help_page)
    jobs: dict[str, Callable[[], Iterator[Row]]] = {each.__name__: each for each in works}
    if options.uci:
        jobs["concrete"] = partial(concrete, options.uci)
    wrong = []
    for name in options.rows.split(",") if options.rows else jobs:
        with threadpool_limits(1):
            for row in jobs[name]():
                verdict = "met" if row.ratio >= row.target else "MISSED"
                print(
                    f"{row.work:<52}× {row.ratio:<7.3g}{verdict} ({row.target:g})  {row.detail}",
                    flush=True,
                )
                wrong += [] if row.agrees else [row.work]
    if wrong:
        sys.exit(f"The answers do not agree: {'; '.join(wrong)}")


if __name__ == "__main__":
    main()
