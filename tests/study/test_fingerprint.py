"""A saved cell is reused only by the code that computed it."""

import shutil
from pathlib import Path

import bayes_compare.studies as studies
import pytest

import bayes_compare as bc
from bayes_compare.execution import executor
from bayes_compare.study.shipped import shipped

PACKAGE, STUDIES = (Path(each.__file__).parent for each in (bc, studies))


def forget():
    executor._fingerprint.cache_clear()
    executor._origin.cache_clear()


@pytest.fixture(params=["studies", "bayes_compare/studies"], ids=["editable", "wheel"])
def edit(request, tmp_path, monkeypatch):
    """Points the executor at a copy of the source, and gives a function that changes a file of it."""
    package, shipped_studies = tmp_path / "bayes_compare", tmp_path / request.param
    shutil.copytree(PACKAGE, package, ignore=shutil.ignore_patterns("__pycache__", "studies"))
    shutil.copytree(STUDIES, shipped_studies, ignore=shutil.ignore_patterns("__pycache__"))
    forget()
    original = executor._fingerprint()
    monkeypatch.setattr(executor, "__file__", str(package / "execution/executor.py"))
    monkeypatch.setattr(studies, "__file__", str(shipped_studies / "__init__.py"))
    forget()
    # The workers of one cluster may be installed in either way.
    assert executor._fingerprint() == original

    def change(name):
        path = (shipped_studies.parent if name.startswith("studies/") else package) / name
        with path.open("a") as file:
            file.write("\n# Changed.\n")
        forget()

    yield change
    forget()


def test_a_cell_is_run_again_after_a_change_to_what_computes_it(edit, tmp_path):
    tasks, cells = shipped("olympic-polynomials").study(True).tasks[:1], tmp_path / "cells"

    def saved():
        executor.execute(tasks, cells, 1, None, lambda *_: None)
        return len(list(cells.glob("*.json")))

    assert (saved(), saved()) == (1, 1)
    for name in ("report/page.py", "cli/arguments.py", "study/page.py", "studies/lessons/occam.py"):
        edit(name)
        assert saved() == 1, name
    computing = [
        "studies/pipeline.py",
        "studies/error_bar_bounds.py",
        "data/sets/olympic-marathon.csv",
        "study/cell.py",
        # New files, named like ones elsewhere that only show results.
        "inference/summary.py",
        "studies/page.py",
    ]
    for count, name in enumerate(computing, 2):
        edit(name)
        assert saved() == count, name


def test_a_worker_with_another_helper_refuses_the_task(edit):
    task, ours = shipped("olympic-polynomials").study(True).tasks[0], executor.environment()
    edit("studies/pipeline.py")
    with pytest.raises(bc.InputError, match="another version"):
        executor._run(task, ours)


@pytest.mark.parametrize("library", ["numpy", "scipy", "pymc", "pytensor", "nutpie"])
def test_a_worker_with_another_numerical_library_refuses_the_task(library):
    task = shipped("olympic-polynomials").study(True).tasks[0]
    with pytest.raises(bc.InputError, match=rf"another version of {library} \(.*, not 0.1\)"):
        executor._run(task, executor.environment() | {library: "0.1"})


def test_each_part_that_is_left_out_exists():
    missing = [
        name
        for name in executor._PRESENTATION
        if not ((STUDIES.parent if name.startswith("studies/") else PACKAGE) / name).exists()
    ]
    assert missing == []
