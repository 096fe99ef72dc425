"""Whatever goes wrong, earlier results and other people's files stay as they were."""

import errno
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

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
    return {path.name: path.is_file() and path.read_bytes() for path in paths}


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
    monkeypatch.delattr("bayes_compare.cli.comparing.compare")
    Path(name).write_text("mine")
    done = cli(*QUICK, "--out", out)
    assert (done.exit_code, message in done.stderr) == (2, True)
    assert contents(".") == {name: b"mine"}
