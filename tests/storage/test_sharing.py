"""What is saved can be passed on, and saving never removes what the user may still want."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bayes_compare as bc
from bayes_compare.storage import files
from helpers import line

pytestmark = pytest.mark.usefixtures("undrawn")
QUICK = ("--target", "y", "--model", "linear", "--methods", "evidence")


def table(seed=0):
    return pd.DataFrame(dict(zip("xy", line(12, seed), strict=True)))


def compared(seed=0):
    return bc.compare(
        *line(12, seed), model="linear", noise="constant", methods="evidence", folds=0
    )


def shared_text(folder):
    return "".join(Path(folder, name).read_text() for name in ("report.html", "summary.json"))


def test_a_run_saves_no_path_skipped_text_or_unused_name(cli):
    folder = Path("home/someone").absolute()
    folder.mkdir(parents=True)
    rows = table().assign(diagnosis=[f"case {n}" for n in range(12)], salary=np.arange(12) ** 2)
    (folder / "t.csv").write_text(rows.to_csv(index=False) + "Checked by the night nurse\n")
    words = [folder / "t.csv", *QUICK, "--ignore", "salary", "--test", folder / "t.csv"]
    done = cli("run", *words, "--out", "o")
    assert "night nurse" in done.stderr and "diagnosis" in done.stderr
    text = shared_text("o")
    assert [each for each in ("someone", "nurse", "diagnosis", "salary") if each in text] == []
    assert "Skipped line 14 of t.csv" in text and "Left out 1 column" in text


def test_the_terminals_advice_has_the_path_as_typed(cli):
    Path("private").mkdir()
    table().to_csv("private/t.csv", index=False)
    assert (
        "run private/t.csv"
        in cli("run", "private/t.csv", *QUICK, "--folds", 0, "--out", "o").stdout
    )
    assert "private" not in shared_text("o")


def test_a_data_frames_row_labels_are_not_saved(tmp_path):
    rows = table().set_axis([f"patient {n}" for n in range(12)])
    rows.loc["patient 3", "y"], far = np.nan, rows[4:].assign(x=rows.x[4:] + 20)
    with pytest.warns(bc.DataWarning, match="row patient 3"):
        result = bc.compare(rows[["x"]], rows.y, methods="evidence", test=(far[["x"]], far.y))
    result.save(tmp_path)
    assert "patient" not in shared_text(tmp_path)
    assert "row 3 (counting from 0)" in shared_text(tmp_path)


def contents(folder):
    found = (each for each in Path(folder).rglob("[!.]*") if each.is_file())
    return {each.relative_to(folder).as_posix(): each.read_bytes() for each in found}


def test_writing_the_same_results_again_removes_nothing(cli):
    result = compared()
    result.save("o", figures="pdf")
    before = contents("o")
    assert "figures/overview-1.pdf" in before
    result.save("o", report=False)
    assert cli("report", "o").exit_code == 0
    assert contents("o").keys() == before.keys()


def test_an_edited_figure_and_those_of_other_results_are_set_aside(tmp_path):
    compared().save(tmp_path, figures="pdf")
    (tmp_path / "figures/overview-1.svg").write_text("edited")
    compared(1).save(tmp_path)
    found = contents(tmp_path)
    assert found["earlier/overview-1.svg"] == b"edited" != found["figures/overview-1.svg"]
    assert "earlier/overview-1.pdf" in found and "figures/overview-1.pdf" not in found
    assert [name for name in found if name.startswith("earlier") and name.endswith(".csv")] == []


def test_the_default_folder_is_replaced_only_by_results_of_the_same_rows(cli):
    for seed in (0, 0, 1, 1, 0):
        table(seed).to_csv("t.csv", index=False)
        assert cli("run", "t.csv", *QUICK, "--folds", 0, "--quiet").exit_code == 0
    folders = sorted(Path().glob("bayes-compare-results*"))
    assert [each.name for each in folders] == ["bayes-compare-results", "bayes-compare-results-2"]
    for seed, folder in enumerate(folders):
        np.testing.assert_allclose(bc.load(folder).fits["evidence"].data.target, table(seed).y)


def test_a_disk_that_fills_among_the_tables_changes_nothing(tmp_path, monkeypatch):
    compared().save(tmp_path)
    before, synced = contents(tmp_path), []

    def fsync(descriptor):
        synced.append(descriptor)
        if len(synced) == len(before) - 1:
            raise OSError(28, "No space left on device")

    monkeypatch.setattr(files.os, "fsync", fsync)
    with pytest.raises(bc.InputError, match="No space left"):
        compared(1).save(tmp_path)
    assert contents(tmp_path) == before


def test_a_killed_saves_scratch_folder_is_removed_by_the_next_and_a_running_ones_is_not(tmp_path):
    ended = subprocess.Popen([sys.executable, "-c", ""])
    ended.wait()
    dead, live = (
        tmp_path / f".bayes-compare-{files._HOST}-{n}-a" for n in (ended.pid, os.getpid())
    )
    for each in (dead, live):
        each.mkdir()
        (each / "results.nc").write_text(json.dumps("half"))
    compared().save(tmp_path, report=False)
    assert (dead.exists(), live.exists()) == (False, True)
