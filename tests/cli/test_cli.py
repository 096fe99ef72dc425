import io
import json
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bayes_compare as bc
from helpers import wave

QUICK = ("--methods", "evidence", "--model", "linear", "--noise", "constant")


def test_help_imports_no_numerical_library():
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "bayes_compare", "--help"],
        capture_output=True,
        text=True,
        check=True,
    )
    assert "predict" in done.stdout
    assert "typer" in done.stderr
    assert not any(name in done.stderr for name in ("pymc", "numpy", "pandas"))


def test_list_names_everything(cli):
    shown = cli("list").stdout
    for name in ("motorcycle", "Silverman", "olympic-marathon", "rbf:K", "exact", "resampling="):
        assert name in shown


@pytest.mark.usefixtures("undrawn")
def test_the_command_in_the_report_repeats_the_run(cli):
    options = ("--methods", "bootstrap:replicates=30", "--prior", "improper,shared_intercept")
    done = cli(
        "run",
        "olympic-marathon",
        *options,
        "--noise",
        "constant",
        "--seed",
        7,
        "--out",
        "a",
        "--quiet",
    )
    assert (done.exit_code, done.stdout) == (0, "")
    first = bc.load("a")
    assert first._record.settings.prior == bc.Prior.improper(shared_intercept=True)
    assert cli(*shlex.split(first._record.settings.command)[1:], "--out", "b").exit_code == 0
    assert Path("a/predictions.csv").read_text() == Path("b/predictions.csv").read_text()


def test_run_with_chosen_inputs_and_a_test_file(cli):
    for name, seed in (("train.csv", 0), ("test.csv", 1)):
        x, y = wave(30, seed)
        pd.DataFrame({"other": x**2, "y": y, "x": x}).to_csv(name, index=False)
    done = cli(
        "run",
        "train.csv",
        "--target",
        "y",
        "--inputs",
        "x",
        "--test",
        "test.csv",
        *QUICK,
        "--out",
        "o",
    )
    assert done.exit_code == 0
    summary = json.loads(Path("o/summary.json").read_text())
    expected = bc.fit(*wave(30), model="linear", noise="constant").log_density(x, y).mean()
    assert summary["inputs"] == ["x"]
    assert summary["methods"]["evidence"]["log_density"] == pytest.approx(expected)


def test_without_held_out_rows_scores_are_null(cli):
    assert cli("run", "motorcycle", *QUICK, "--folds", 0, "--out", "o").exit_code == 0
    assert json.loads(Path("o/summary.json").read_text())["methods"]["evidence"]["coverage"] is None
    assert len(pd.read_csv("o/predictions.csv")) == 133


def test_predict_writes_csv(cli, comparison, saved):
    Path("new.csv").write_text("note,x\na,0.5\nb,1.5\n")
    table = pd.read_csv(io.StringIO(cli("predict", saved, "new.csv", "--method", "map").stdout))
    np.testing.assert_allclose(table.upper, comparison.fits["map"].predict([0.5, 1.5]).upper)
    assert len(pd.read_csv(io.StringIO(cli("predict", saved, "new.csv").stdout))) == 12
    assert cli("predict", saved, "new.csv", "--method", "mpa").exit_code == 2


@pytest.mark.slow
def test_report_rebuilds_the_same_page_without_fitting(cli, saved, monkeypatch):
    Path("results.nc").write_bytes((saved / "results.nc").read_bytes())
    monkeypatch.delattr("bayes_compare.selection.problem.Problem.solve")
    assert cli("report", ".").exit_code == 0
    assert Path("report.html").read_bytes() == (saved / "report.html").read_bytes()


def test_a_failed_method_gives_status_1_and_the_rest_is_written(cli, monkeypatch):
    monkeypatch.setattr(bc.ML, "fit", lambda *_: 1 / 0)
    done = cli("run", "motorcycle", *QUICK, "--methods", "ml,evidence", "--out", "o")
    assert done.exit_code == 1
    assert "ml failed" in done.stderr
    assert bc.load("o").table().status.to_dict() == {"ml": "failed", "evidence": "ok"}


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("nothing.csv --target y", "nothing.csv"),
        ("motorcycle --target acceleration", "Did you mean 'acceleration_g'"),
        ("motorcycle --model rbg:3", "Did you mean 'rbf'"),
        ("motorcycle --model rbf:0", "at least 1"),
        ("motorcycle --model poly:2.5", "whole number"),
        ("motorcycle --model rbf:1000000", "limit"),
        ("motorcycle --noise loud", "noise"),
        ("motorcycle --methods evidnce", "Did you mean 'evidence'"),
        ("motorcycle --methods ml,ml", "only once"),
        ("motorcycle --methods hmc:form=mixed", "collapsed"),
        ("motorcycle --methods hmc:draws=many", "whole number"),
        ("motorcycle --level 95", "between 0 and 1"),
        ("motorcycle --level nan", "between 0 and 1"),
        ("motorcycle --folds 1", "at least 2"),
        ("motorcycle --folds 134", "more folds"),
        ("motorcycle --seed -1", "seed"),
        ("motorcycle --jobs 0", "jobs"),
        ("motorcycle --prior weight_precision=0", "above zero"),
    ],
)
def test_bad_usage_gives_status_2_and_one_message(cli, words, message):
    done = cli("run", *words.split(), "--quiet")
    assert done.exit_code == 2
    assert message in done.stderr
    assert len(done.stderr.splitlines()) == 1
    assert not list(Path().iterdir())
