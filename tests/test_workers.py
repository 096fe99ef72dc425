"""A comparison outlives its workers, and they do not outlive it."""

import os
import subprocess
import sys
import time
from dataclasses import dataclass

import psutil
import pytest

import bayes_compare as bc
from helpers import line

pytestmark = pytest.mark.slow


@dataclass
class Deadly:
    name: str = "deadly"

    def fit(self, model, data, rng):
        if len(data) == 12:
            os._exit(9)
        return bc.Evidence().fit(model, data, rng)


def test_a_method_that_kills_its_worker_loses_no_other_result():
    options = {"model": "linear", "noise": "constant", "folds": 2}
    result = bc.compare(*line(12), methods=[Deadly(), "evidence"], jobs=2, **options)
    assert list(result.errors) == ["deadly"]
    assert "worker process died" in result.errors["deadly"]
    alone = bc.compare(*line(12), methods="evidence", **options)
    assert result.held_out["evidence"].identical(alone.held_out["evidence"])


SLEEPERS = """
import os, pathlib, sys, time
from bayes_compare.workers import in_workers

def sleep(folder=sys.argv[1]):
    pathlib.Path(folder, str(os.getpid())).touch()
    time.sleep(300)

list(in_workers({"a": sleep, "b": sleep}, 2))
"""


def is_running(process):
    return process.is_running() and process.status() != psutil.STATUS_ZOMBIE


def test_workers_end_when_their_run_is_killed(tmp_path):
    deadline = time.monotonic() + 120
    with subprocess.Popen([sys.executable, "-c", SLEEPERS, tmp_path]) as run:
        while len(list(tmp_path.iterdir())) < 2 and time.monotonic() < deadline:
            time.sleep(0.05)
        workers = [psutil.Process(int(each.name)) for each in tmp_path.iterdir()]
        run.kill()
    while any(map(is_running, workers)) and time.monotonic() < deadline:
        time.sleep(0.05)
    assert len(workers) == 2
    assert not any(map(is_running, workers))
