"""Tables as instruments write them: among settings and other blocks, or with replicates side by side."""

from pathlib import Path

import numpy as np
import pytest

import bayes_compare as bc
from table_files import read, rows, workbook

ROWS = [[n / 2, n * n + 0.25] for n in range(1, 13)]
SETTINGS = "Export of run 7\n\nOperator: lab\nAverages: 5\nGain mode: 2\nExposure (s): 0.1\n"


def lines(table, separator="\t"):
    return "".join(separator.join(map(str, row)) + "\n" for row in table)


def test_settings_above_a_table_with_no_header():
    data = read(SETTINGS + "--- data ---\n" + lines(ROWS), "2")
    assert rows(data) == ROWS
    assert "which is lines 8 to 19" in data.notes[0]


def test_two_rows_of_units_under_a_longer_line_of_settings():
    top = '"LOG5","station","v1","hourly"\n"x","y"\n"V","Deg C"\n"","Avg"\n'
    assert rows(read(top + lines(ROWS, ","))) == ROWS


@pytest.mark.parametrize("form", ["text", "padded", "workbook"])
def test_another_block_below_the_table(form):
    table = [
        ["Plate", "first"],
        [],
        ["x", "y"],
        *ROWS,
        [0],
        [0],
        [],
        ["Results"],
        ["A", 3.5, 2.5, "max"],
    ]
    content = {
        "text": lines(table),
        "padded": lines([[*row, "", "", "", ""][:4] for row in table], ","),
        "workbook": workbook(a=table),
    }[form]
    data = read(content)
    assert rows(data) == ROWS
    assert "Skipped 1 line above and 4 lines below the table" in data.notes[-1]
    assert "3 to 15" in data.notes[-1]


def test_rows_that_go_on_after_a_subheading_are_not_another_block():
    table = [["x", "y"], *ROWS[:8], [], ["second day", ""], *ROWS[8:]]
    assert rows(read(lines(table), missing=["second day"])) == ROWS


def test_nor_are_rows_that_go_on_with_a_remark_beside_each():
    table = [["x", "y", "remark"], *([*row, ""] for row in ROWS[:8]), [], ["later", "", ""]]
    table += [[*row, "redone"] for row in ROWS[8:]]
    assert rows(read(lines(table), missing=["later"])) == ROWS


READINGS = np.random.default_rng(0).normal(np.arange(6)[:, None], 0.1, (6, 3)).round(2)
WIDE = lines(np.column_stack([np.arange(6), READINGS]), ",")
LONG = [[n, each] for n in range(6) for each in READINGS[n]]


@pytest.mark.parametrize("header", ["x,y,,\n", "x,y,y,y\n"])
def test_replicates_side_by_side_are_asked_about_and_then_all_used(header):
    with pytest.raises(bc.InputError, match="--replicate-columns 2,3,4"):
        read(header + WIDE)
    assert rows(read(header + WIDE, replicate_columns=["2", "3", "4"])) == LONG
    assert len(read(header + WIDE, replicate_columns=["none"])) == 6


@pytest.mark.parametrize("target", [[], ["--target", "signal"]])
def test_replicates_with_names_of_their_own(target, cli, undrawn):
    Path("wide.csv").write_text("x,a,b,c\n" + WIDE)
    words = ["--model", "~ x", "--methods", "evidence", "--folds", 0, *target]
    assert cli("run", "wide.csv", "--replicate-columns", "a,b,c", *words).exit_code == 0
    fit = bc.load("bayes-compare-results").fits["evidence"]
    assert fit.coefficients().estimate["x"] == pytest.approx(np.polyfit(*np.transpose(LONG), 1)[0])
    assert "two or more" in cli("run", "wide.csv", "--replicate-columns", "a", *words).stderr
