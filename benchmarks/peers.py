"""Each fit beside what a user would otherwise run, on the same data and one thread.

    python benchmarks/peers.py [--rows linear,hmc] [--uci FOLDER] [--lidar FILE]

A ratio above 1 is in this package's favour. FOLDER is as for uci.py, and FILE as for varying_noise.py;
without them their rows are left out. The rows beside mgcv need R's Rscript.
"""

import argparse
import shutil
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import arviz_stats
import numpy as np
import nutpie
import pandas as pd
import plain_pymc
import statsmodels.formula.api as smf
import xarray as xr
from scipy.stats import norm
from sklearn.ensemble import BaggingRegressor
from sklearn.linear_model import BayesianRidge, Ridge
from threadpoolctl import threadpool_limits
from timing import ONE_THREAD, Row, ard_process, faster, output, show, timed, wave

import bayes_compare as bc

GRID = np.linspace(-2.8, 2.8, 25)
# For a plain and an adaptive smooth, the shortest of five times and then the fitted curve.
GAULSS = """
suppressMessages(library(mgcv))
rows <- read.csv(commandArgs(TRUE)[1])
for (curve in c(y ~ s(x), y ~ s(x, bs = "ad"))) {
  fit <- function() gam(list(curve, ~ s(x)), data = rows, family = gaulss())
  cat(min(replicate(5, system.time(fit())[3])), fitted(fit())[, 1], "\\n")
}
"""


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
        150,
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
    yield sampled("hmc, 8 units, against non-centred PyMC", 3, (x, y), "mlp:8", model, curve)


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


def grouped() -> Iterator[Row]:
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": rng.normal(size=10_000), "site": np.arange(10_000) // 10})
    table["y"] = table.x + rng.normal(size=1000)[table.site] + rng.normal(size=10_000)
    ours, fit = timed(
        partial(bc.fit, table[["x", "site"]], table.y, "evidence", "~ x", "constant", group="site"),
        3,
    )
    theirs, peer = timed(lambda: smf.mixedlm("y ~ x", table, groups="site").fit(), 3)
    found = fit.coefficients().loc["x"]
    agrees = np.allclose([found.iloc[0], found.sd], [peer.params.x, peer.bse.x], rtol=0.01)
    yield faster("evidence, 1,000 groups, against MixedLM", ours, theirs, 5, agrees)


def varying_noise(lidar: Path | None) -> Iterator[Row]:
    tables = {"motorcycle": np.column_stack(bc.dataset("motorcycle"))}
    for name, rows in (
        tables | ({"lidar": pd.read_csv(lidar).to_numpy()} if lidar else {})
    ).items():
        ours, fit = timed(partial(bc.fit, *rows.T, "evidence", "gp", "varying"), 5)
        with tempfile.TemporaryDirectory() as folder:
            pd.DataFrame(rows, columns=["x", "y"]).to_csv(path := Path(folder, "rows.csv"))
            (script := Path(folder, "gaulss.R")).write_text(GAULSS)
            lines = output("Rscript", script, path, **ONE_THREAD).splitlines()
        found = fit.predict(rows[:, 0])
        for kind, (theirs, *curve) in zip(("plain", "adaptive"), np.loadtxt(lines), strict=True):
            agrees = np.median(abs(found["mean"] - np.array(curve)) / found.function_sd) < 1
            yield faster(f"evidence, gp, {name}, against {kind} gaulss", ours, theirs, 2, agrees)


def splits(folder: Path) -> Iterator[tuple[tuple[np.ndarray, np.ndarray], np.ndarray, np.ndarray]]:
    """The first three standard splits of the concrete data, with standardised inputs."""
    table = pd.read_csv(folder / "concrete.csv").to_numpy()
    for line in (folder / "concrete.test-rows.txt").read_text().splitlines()[:3]:
        test = np.isin(np.arange(len(table)), np.array(line.split(), int))
        inputs = (table[:, :-1] - table[~test, :-1].mean(axis=0)) / table[~test, :-1].std(axis=0)
        yield (inputs[~test], table[~test, -1]), inputs[test], table[test, -1]


def on_concrete(folder: Path, pairs: list[tuple[str, str, float]]) -> Iterator[Row]:
    """For each of our models, its peer and the target."""

    def scored(name: str, train: Any, x: np.ndarray, y: np.ndarray) -> tuple[float, float]:
        if name == "NGBoost":
            from ngboost import NGBRegressor

            seconds, fit = timed(partial(NGBRegressor(verbose=False, random_state=0).fit, *train))
            return seconds, fit.pred_dist(x).logpdf(y).mean()
        if name == "an ARD process":
            seconds, fit = timed(partial(ard_process, *train))
            return seconds, norm(*fit.predict(x, return_std=True)).logpdf(y).mean()
        seconds, fit = timed(partial(bc.fit, *train, "evidence", name, "constant"))
        return seconds, fit.log_density(x, y).mean()

    names = dict.fromkeys(name for pair in pairs for name in pair[:2])
    found = {
        name: np.mean([scored(name, *each) for each in splits(folder)], axis=0) for name in names
    }
    for model, peer, target in pairs:
        (ours, score), (theirs, other) = found[model], found[peer]
        more = f"; log density {score:.3f} against {other:.3f}"
        yield faster(
            f"evidence, {model}, against {peer}", ours, theirs, target, score > other, more
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", help="By default, all.")
    parser.add_argument("--uci", type=Path)
    parser.add_argument("--lidar", type=Path)
    options = parser.parse_args()
    works = (linear, hmc, bootstrap, network_hmc, grouped)
    jobs: dict[str, Callable[[], Iterator[Row]]] = {each.__name__: each for each in works}
    if shutil.which("Rscript"):
        jobs["varying_noise"] = partial(varying_noise, options.lidar)
    if options.uci:
        process = [("gp", "an ARD process", 3.0), ("mlp", "an ARD process", 2.0)]
        jobs["concrete"] = partial(on_concrete, options.uci, process)
        jobs["boosting"] = partial(on_concrete, options.uci, [("mlp", "NGBoost", 2.0)])
    with threadpool_limits(1):
        show(jobs, options.rows)


if __name__ == "__main__":
    main()
