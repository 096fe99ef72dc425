"""Whatever goes wrong, earlier results and other people's files stay as they were."""

import errno
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
import xarray as xr

import bayes_compare as bc
from helpers import line

QUICK = (
    "run",
    "motorcycle",
    "--methods",
    "evidence",
    "--model",
    "linear",
    "--noise",
    "constant",
    "--folds",
    "0",
)


def contents(folder):
    paths = (each for each in Path(folder).rglob("*") if each.name not in ("figures", "tables"))
    return {
        path.name: path.is_file() and path.read_bytes()
        for path in paths
        if "earlier" not in path.parts
    }


@pytest.fixture
def earlier(cli, saved):
    shutil.copytree(saved, "o")
    Path("o/mine.txt").write_text("keep me")
    return contents("o")


def test_a_new_run_replaces_our_files_alone(cli, earlier):
    assert cli(*QUICK, "--out", "o").exit_code == 0
    assert [name for name, content in contents("o").items() if content == earlier[name]] == [
        "mine.txt"
    ]


@pytest.mark.usefixtures("undrawn")
@pytest.mark.parametrize(
    ("fault", "status"), [(OSError(errno.ENOSPC, "No space left"), 2), (KeyboardInterrupt(), 130)]
)
def test_a_fault_while_writing_changes_nothing(cli, earlier, monkeypatch, fault, status):
    written = []

    def sync(handle):
        written.append(handle)
        if len(written) == 3:
            raise fault

    monkeypatch.setattr(os, "fsync", sync)
    assert cli(*QUICK, "--out", "o").exit_code == status
    assert contents("o") == earlier


@pytest.mark.stack
@pytest.mark.slow
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_stopping_a_sampler_changes_nothing(earlier, number):
    words = [*QUICK, "--methods", "hmc:draws=100000:chains=64", "--out", "o"]
    program = (
        "import signal, sys, nutpie; from bayes_compare.cli import app; sample = nutpie.sample\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "nutpie.sample = lambda *a, **k: (sample(*a, **k), print('sampling', flush=True))[0]; app()"
    )
    with subprocess.Popen(
        [sys.executable, "-c", program, *words],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    ) as process:
        try:
            assert process.stdout.readline() == "sampling\n"
            process.send_signal(number)
            assert "Traceback" not in process.communicate(timeout=120)[1]
        finally:
            process.kill()
    assert process.returncode == (-signal.SIGKILL if number == signal.SIGKILL else 130)
    assert contents("o") == earlier


@pytest.fixture
def long_run(cli, monkeypatch, undrawn):
    """The words of a run on 600 rows, and a function that interrupts it at the nth fit by `ml`."""
    x, y = line(600)
    pd.DataFrame({"x": x, "y": y}).to_csv("rows.csv", index=False)
    fit, calls = bc.ML.fit, []

    def stop_at(number):
        def interrupted(*arguments):
            calls.append(None)
            if len(calls) == number:
                raise KeyboardInterrupt
            return fit(*arguments)

        calls.clear()
        monkeypatch.setattr(bc.ML, "fit", interrupted)
        return calls

    return [
        "run",
        "rows.csv",
        "--model",
        "y ~ x",
        "--methods",
        "ml,evidence",
        "--folds",
        "3",
    ], stop_at


def test_a_long_run_answers_first_and_resumes_to_the_same_results(cli, long_run):
    words, stop_at = long_run
    stop_at(3)
    stopped = cli(*words, "--out", "o")
    assert stopped.exit_code == 130 and "A first answer" in stopped.stderr
    assert stopped.stderr.index("A first answer") < stopped.stderr.index("ml, all rows")
    report = Path("o/report.html").read_text()
    assert "more for each unit" in report and "the held-out scores of ml and evidence" in report

    calls = stop_at(0)
    assert cli(*words, "--out", "o").exit_code == 0 and len(calls) == 2
    assert cli(*words, "--out", "whole").exit_code == 0
    resumed, whole = contents("o"), contents("whole")
    assert resumed.keys() == whole.keys() and resumed["predictions.csv"] == whole["predictions.csv"]
    assert bc.load("o").findings() == bc.load("whole").findings()
    assert (
        bc.load("o").fits["ml"].predict([3.0]).identical(bc.load("whole").fits["ml"].predict([3.0]))
    )


def test_steps_of_other_rows_are_not_used_and_earlier_results_outlast_a_stop(cli, long_run):
    words, stop_at = long_run
    cli(*words, "--out", "o")
    before = contents("o")
    stop_at(2)
    assert cli(*words, "--out", "o").exit_code == 130
    assert before.items() < contents("o").items() and Path("o/report-so-far.html").exists()

    pd.read_csv("rows.csv").assign(y=lambda rows: rows.y + 1).to_csv("rows.csv", index=False)
    calls = stop_at(0)
    assert cli(*words, "--out", "o").exit_code == 0 and len(calls) == 4
    assert contents("o").keys() == before.keys()


@pytest.mark.parametrize(
    ("name", "out", "message"),
    [
        ("o", "o", "Cannot write"),
        ("o", "o/inside", "Cannot write"),
        ("predictions.csv", ".", "not written by bayes-compare"),
        ("report.html", ".", "not written by bayes-compare"),
    ],
)
def test_an_unusable_folder_is_found_before_fitting(cli, monkeypatch, name, out, message):
    monkeypatch.delattr("bayes_compare.comparison.request.run")
    Path(name).write_text("mine")
    done = cli(*QUICK, "--out", out)
    assert (done.exit_code, message in done.stderr) == (2, True)
    assert contents(".") == {name: b"mine"}


def command(*words):
    return [sys.executable, "-m", "bayes_compare", *map(str, words)]


@pytest.mark.slow
def test_a_run_outlives_the_reader_of_its_output(tmp_path):
    words = command(*QUICK, "--out", tmp_path)
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as process:
        assert process.stdout.readline().startswith(b"Using 133")
        process.stdout.close()
        assert process.wait(300) == 0
    assert list(bc.load(tmp_path).fits) == ["evidence"]


@pytest.mark.slow
@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
@pytest.mark.parametrize("count", [1, 2000])
def test_output_that_cannot_be_written_is_an_error(saved, count):
    with Path("/dev/full").open("w") as full:
        done = subprocess.run(
            command("predict", saved, "-", "--method", "evidence"),
            input="x\n" + "0.5\n" * count,
            stdout=full,
            stderr=subprocess.PIPE,
            text=True,
        )
    assert done.returncode == 2
    assert done.stderr.endswith(
        "Error: Cannot write to standard output: No space left on device.\n"
    )


@pytest.mark.usefixtures("undrawn")
@pytest.mark.parametrize("name", ["results.nc", "summary.json"])
@pytest.mark.parametrize(
    "damage", [lambda whole: whole[:40], lambda whole: bytes(len(whole))], ids=["cut", "zeroed"]
)
def test_a_damaged_file_of_ours_is_set_aside(comparison, saved, tmp_path, name, damage):
    folder = shutil.copytree(saved, tmp_path / "o")
    damaged = damage((folder / name).read_bytes())
    for aside in ("damaged", "damaged1"):
        (folder / name).write_bytes(damaged)
        comparison.save(folder, report=False)
        assert (folder / f"{name}.{aside}").read_bytes() == damaged
    assert list(bc.load(folder).fits) == list(comparison.fits)


def test_a_rerun_replaces_damaged_results_but_not_a_whole_file_of_someone_else(cli, earlier):
    xr.Dataset({"mine": 1}).to_netcdf("o/results.nc", engine="h5netcdf")
    assert "not written by bayes-compare" in cli(*QUICK, "--out", "o").stderr
    Path("o/results.nc").write_bytes(earlier["results.nc"][:100])
    assert cli(*QUICK, "--out", "o").exit_code == 0


@pytest.mark.stack
@pytest.mark.slow
def test_hmc_needs_no_home_folder(tmp_path):
    (tmp_path / "file").touch()
    caches = ("PYTENSOR", "XDG_", "MPLCONFIGDIR")
    environment = {name: each for name, each in os.environ.items() if not name.startswith(caches)}
    program = (
        "import bayes_compare as bc\n"
        "print(bc.fit(*bc.dataset('olympic-marathon'), 'hmc', 'linear', noise='constant').method)"
    )
    done = subprocess.run(
        [sys.executable, "-c", program],
        env=environment | {"HOME": str(tmp_path / "file/home")},
        capture_output=True,
        text=True,
    )
    assert done.stdout == "hmc\n", done.stderr
