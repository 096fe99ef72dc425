"""The study runner: its numbers, its files, and what happens when things go wrong."""

import re
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy.stats import chi

import bayes_compare as bc
from bayes_compare.study import cell
from bayes_compare.study.summary import median
from helpers import ROOT, line

SMALL = {
    "problems": ["smooth"],
    "sizes": [20],
    "models": ["poly:3"],
    "methods": ["evidence", "ml"],
    "replicates": 3,
}
MINE = """
import time
from dataclasses import dataclass

import bayes_compare as bc

line = bc.Simulation(function=lambda x: 2 * x, noise_sd=0.5, description="<b>A line</b>")

@dataclass
class Mine:
    name: str
    pause: float = 0.0

    def fit(self, model, data, rng):
        time.sleep(self.pause)
        if self.name == "flaky" and data.target[0] > 0:
            raise RuntimeError("bad luck")
        return bc.Evidence().fit(model, data, rng)

flaky, slow = Mine("flaky"), Mine("slow", 0.4)
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("mine.py").write_text(MINE)


def numbers(fits):
    return fits.drop(columns=["seconds", "set_up_seconds"])


def saved_cells(folder):
    return {path.name: path.stat().st_mtime_ns for path in Path(folder, "cells").glob("*.json")}


def wait_for(condition, process):
    deadline = time.monotonic() + 600
    while not condition():
        assert process.poll() is None
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.mark.calibration
def test_bias_spread_and_coverage_match_the_theory_of_least_squares():
    plan = {
        "problems": "mine.py:line",
        "sizes": 10,
        "models": "linear",
        "methods": "ml",
        "replicates": 400,
    }
    row = bc.run_study(plan, "o", jobs=1).summary.iloc[0]
    ratio = chi(8, scale=10**-0.5)
    assert row.noise_bias == pytest.approx(ratio.mean() - 1, abs=3 * row.noise_bias_se)
    assert row.noise_spread == pytest.approx(ratio.std(), abs=3 * row.noise_spread_se)
    assert row.noise_bias_se == pytest.approx(ratio.std() / 20, rel=0.15)
    assert row.noise_spread_se == pytest.approx(ratio.std() / np.sqrt(800), rel=0.25)
    # Both are 2 T₈(1.96 √0.8) − 1.
    assert row.coverage == pytest.approx(0.8823, abs=3 * row.coverage_se)
    assert row.function_coverage == pytest.approx(0.8823, abs=3 * row.function_coverage_se)
    assert not row.covers


def test_the_error_of_a_median():
    values = pd.Series(np.random.default_rng(0).standard_normal(40_000))
    assert median(values)[1] == pytest.approx(np.sqrt(np.pi / 2 / 40_000), rel=0.15)


@pytest.mark.slow
def test_a_file_with_every_kind_of_problem_and_a_method_that_fails(cli):
    pd.DataFrame(dict(zip("xy", line(40), strict=True))).to_csv("t.csv", sep=";", decimal=",")
    Path("s.toml").write_text(
        """
        problems = ["mine.py:line", "olympic-marathon", {source = "t.csv", target = "y", name = "=a/b"}]
        sizes = [12, 20]
        models = ["linear"]
        methods = ["evidence", "exact", "mine.py:flaky"]
        replicates = 6
        """
    )
    done = cli("study", "s.toml", "--jobs", 1)
    fits, summary, claims = (
        pd.read_csv(f"study-s/{name}.csv") for name in ("results", "summary", "claims")
    )
    failed = fits[fits.status == "failed"]
    assert done.exit_code == 1
    assert len(fits) == 3 * 2 * 6 * 3
    assert set(failed.method) == {"flaky"}
    assert (summary.failed * summary.fits).sum() == pytest.approx(len(failed))
    assert list(summary.groupby("problem", sort=False).noise_bias.count().items()) == [
        ("line", 6),
        ("olympic-marathon", 0),
        ("'=a/b", 0),
    ]
    assert ",".join(claims) == "claim,source_value,measured,holds,verdict,reason,source"
    flaky = claims[claims.claim.str.contains("flaky")]
    assert set(zip(flaky.holds, flaky.verdict, strict=True)) == {(False, "fails")}
    assert flaky.reason.str.contains(r"\d of its 6 fits failed").all()
    page = Path("study-s/report.html").read_text()
    assert f"{len(failed)} failed. For example: RuntimeError: bad luck" in page
    assert "&lt;b&gt;A line" in page
    with xr.open_datatree("study-s/study.nc", engine="h5netcdf") as tree:
        np.testing.assert_allclose(tree["fits"]["coverage"], fits.coverage)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"replicate": 3}, "Did you mean 'replicates'"),
        ({"replicates": 0}, "replicates: Input should be greater"),
        ({"replicates": 10**9}, "limit"),
        ({"sizes": [20, "many"]}, "sizes 2"),
        ({"quick": {"size": [5]}}, "Did you mean 'sizes'"),
        ({"problems": ["smooth", "smoth"]}, "Did you mean 'smooth'"),
        ({"problems": ["smooth", "smooth"]}, "Two problems"),
        ({"problems": [{"source": "gap", "model": "rbf"}]}, "Did you mean 'models'"),
        ({"problems": ["olympic-marathon"], "sizes": [27]}, "leaves none"),
        ({"problems": ["t.csv"]}, "needs a `target`"),
        ({"problems": ["mine.py:nothing"]}, "defines no 'nothing'"),
        ({"problems": ["mine.py:slow"]}, "must be a bayes_compare.Simulation"),
        ({"methods": ["evidence", "hmc:draw=3"]}, "Did you mean 'draws'"),
        ({"methods": ["other.py:x"]}, "Cannot read other.py"),
        ({"methods": ["exact"], "models": ["linear", "mlp:2"]}, "cannot fit mlp:2"),
        ({"noises": ["loud"]}, "no noise 'loud'"),
        ({"prior": "groups=input"}, "precision for each input"),
    ],
)
def test_mistakes_are_named_before_any_work(change, message):
    with pytest.raises(bc.InputError, match=message):
        bc.run_study(SMALL | change, "o", jobs=1)
    assert not Path("o").exists()


def test_mistakes_on_the_command_line(cli):
    Path("s.toml").write_text("problems = [smooth]")
    for words, message in [
        ("s.toml", "line 1"),
        ("hessian", "Did you mean 'hessians'"),
        ("hessians --data .", "oil-flow"),
    ]:
        done = cli("study", *words.split())
        assert (done.exit_code, message in done.stderr) == (2, True)


@pytest.mark.slow
@pytest.mark.usefixtures("undrawn")
def test_only_new_or_changed_cells_are_run(monkeypatch):
    calls, set_up = [], cell.set_up
    monkeypatch.setattr(cell, "set_up", lambda *arguments: calls.append(1) or set_up(*arguments))

    def runs(**change):
        calls.clear()
        bc.run_study(SMALL | change, "o", jobs=1)
        return len(calls)

    assert (runs(), runs(), runs(replicates=4, title="Other")) == (3, 0, 1)
    changes = {
        "seed": 1,
        "level": 0.9,
        "prior": "improper",
        "scale": False,
        "sizes": 21,
        "models": "linear",
        "noises": "constant",
        "methods": "ml:penalty=on",
    }
    assert {runs(**{name: value}) for name, value in changes.items()} == {3}
    assert (runs(problems="mine.py:line"), runs(problems="mine.py:line")) == (3, 0)
    Path("mine.py").write_text(MINE.replace("2 * x", "3 * x"))
    assert runs(problems="mine.py:line") == 3
    for seed in (0, 1):
        pd.DataFrame(dict(zip("xy", line(30, seed), strict=True))).to_csv("t.csv")
        assert runs(problems={"source": "t.csv", "target": "y"}) == 3
    for path in Path("o/cells").iterdir():
        path.write_text('{"fits": [')
    assert runs() == 3


@pytest.mark.slow
def test_a_killed_study_resumes_with_the_same_numbers():
    Path("s.toml").write_text(
        'problems = "smooth"\nmodels = "linear"\nmethods = "mine.py:slow"\nreplicates = 8'
    )
    with subprocess.Popen(
        [sys.executable, "-m", "bayes_compare", "study", "s.toml", "--jobs", "1", "--out", "o"]
    ) as process:
        wait_for(lambda: len(saved_cells("o")) >= 2, process)
        process.kill()
    before = saved_cells("o")
    resumed = bc.run_study("s.toml", "o", jobs=1)
    assert len(before) < len(saved_cells("o")) == 8
    assert saved_cells("o").items() >= before.items()
    whole = bc.run_study("s.toml", "whole", jobs=2)
    pd.testing.assert_frame_equal(
        numbers(resumed.tables["fits"]), numbers(whole.tables["fits"]), check_exact=True
    )


def with_tls(folder):
    """The environment after the manual's commands, which make their key in this folder."""
    (commands,) = re.findall(r"```sh\n(umask.*?)```", (ROOT / "docs/studies.md").read_text(), re.S)
    done = subprocess.run(
        ["sh", "-ec", f"{commands}env -0"], cwd=folder, capture_output=True, check=True
    )
    return dict(each.split("=", 1) for each in done.stdout.decode().split("\0") if each)


@pytest.mark.slow
def test_a_cluster_gives_the_serial_numbers_and_survives_losing_a_worker(tmp_path):
    """The workers share one cold compile cache, and cannot see the user's files. All have the manual's
    settings for TLS."""
    from distributed import Client, Security

    dask = (sys.executable, "-m", "dask")
    away = tmp_path / "away"
    away.mkdir()
    secure = with_tls(away)
    Path("s.toml").write_text(
        'problems = ["mine.py:line", "olympic-marathon"]\nsizes = 20\n'
        'models = "linear"\nnoises = "constant"\n'
        'methods = ["hmc", "bootstrap", "mine.py:slow"]\nreplicates = 5'
    )
    with ExitStack() as stack:

        def start(*words, cwd=away):
            flags = {"PYTENSOR_FLAGS": f"base_compiledir={away / 'cache'}"}
            process = stack.enter_context(subprocess.Popen(words, cwd=cwd, env=secure | flags))
            stack.callback(process.kill)
            return process

        local = (
            "--host",
            "127.0.0.1",
            "--no-dashboard",
            "--dashboard-address",
            "127.0.0.1:0",
            "--scheduler-file",
            "s.json",
        )
        scheduler = start(*dask, "scheduler", "--protocol", "tls", "--port", "0", *local)
        wait_for((away / "s.json").exists, scheduler)
        workers = [
            start(*dask, "worker", "--protocol", "tls", "--no-nanny", "--nthreads", "1", *local)
            for _ in range(2)
        ]
        keys = {"tls_client_cert": str(away / "cert.pem"), "tls_client_key": str(away / "key.pem")}
        security = Security(tls_ca_file=str(away / "cert.pem"), require_encryption=True, **keys)
        client = stack.enter_context(
            Client(scheduler_file=str(away / "s.json"), set_as_default=False, security=security)
        )
        assert client.scheduler.address.startswith("tls://127.0.0.1")
        with pytest.raises(bc.InputError, match="Cannot reach"):
            bc.run_study("s.toml", "keyless", scheduler=client.scheduler.address)
        client.wait_for_workers(2, timeout=120)
        study = start(
            sys.executable,
            "-m",
            "bayes_compare",
            "study",
            "s.toml",
            "--scheduler",
            client.scheduler.address,
            cwd=tmp_path,
        )
        wait_for(lambda: len(saved_cells("study-s")) >= 2, study)
        assert all(client.processing().values())
        workers[0].kill()
        assert study.wait(600) == 0
    bc.run_study("s.toml", "serial", jobs=1)
    cluster, serial = (
        numbers(pd.read_csv(f"{each}/results.csv")) for each in ("study-s", "serial")
    )
    assert set(cluster.status) == {"ok"}
    pd.testing.assert_frame_equal(cluster, serial, check_exact=True)
