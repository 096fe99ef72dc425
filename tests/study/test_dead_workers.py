"""A study finishes when a worker process dies."""

import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import bayes_compare as bc
from bayes_compare.study import runner
from bayes_compare.study.contract import Conclusion, Study, Task

MINE = """
import os
from dataclasses import dataclass
from pathlib import Path

import bayes_compare as bc

@dataclass
class Deadly:
    name: str = "deadly"

    def fit(self, model, data, rng):
        first = len(data) == 12 and not (mark := Path({folder!r}, "died")).exists()
        if first:
            mark.touch()
        if first or (len(data) == 14 and not Path({folder!r}, "mended").exists()):
            os._exit(9)
        return bc.Evidence().fit(model, data, rng)

deadly = Deadly()
"""
STUDY = """
problems = ["smooth"]
sizes = [10, 12, 14, 16]
models = "linear"
noises = "constant"
methods = ["mine.py:deadly"]
replicates = 1
"""
CELL = "smooth, 14 rows, model linear, constant noise, replicate 0"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """The cell of 12 rows kills its worker once, and that of 14 every time."""
    monkeypatch.chdir(tmp_path)
    Path("mine.py").write_text(MINE.format(folder=str(tmp_path)))
    Path("s.toml").write_text(STUDY)


def statuses():
    return list(pd.read_csv("study-s/results.csv").status == "failed")


@pytest.mark.slow
def test_a_cell_is_retried_then_recorded_as_failed_and_tried_again_later(cli):
    done = cli("study", "s.toml", "--jobs", 2)
    assert (done.exit_code, statuses()) == (1, [False, False, True, False])
    assert f"lack of memory: {CELL}." in done.stderr
    assert CELL in Path("study-s/report.html").read_text()
    Path("mended").touch()
    assert (cli("study", "s.toml", "--jobs", 2).exit_code, statuses()) == (0, [False] * 4)


@pytest.mark.slow
def test_a_cell_that_ends_the_only_process_cannot_do_so_twice():
    Path("died").touch()
    words = [sys.executable, "-m", "bayes_compare", "study", "s.toml", "--jobs", "1", "--quiet"]
    assert [subprocess.run(words).returncode for _ in range(2)] == [9, 1]
    assert statuses() == [False, False, True, False]


@pytest.mark.slow
def test_a_cluster_records_the_cell_that_kills_its_workers():
    import dask
    from distributed import LocalCluster

    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with (
        dask.config.set({"distributed.scheduler.allowed-failures": 0}),
        LocalCluster(n_workers=1, threads_per_worker=1, **local) as cluster,
    ):
        result = bc.run_study("s.toml", "study-s", scheduler=cluster.scheduler_address)
    assert (result.failed_cells, statuses()) == ((CELL,), [False, False, True, False])


def test_a_conclusion_that_needs_a_failed_cell_names_it():
    study = Study("", "", [], lambda tables: Conclusion([str(tables["only"])], [], {}))
    with pytest.raises(
        bc.InputError, match=r"in 1 cell: sorted\(a, 3\)\. .* finished cells are kept"
    ):
        runner._concluded(study, {}, [Task(sorted, ("a", 3))])
