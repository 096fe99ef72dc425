"""A workbook is read as its user sees it."""

import datetime
import io
import re
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest

import bayes_compare as bc
from bayes_compare.storage import records
from table_files import column, read, rows

RATES = np.arange(5, 30, 2)
QUICK = ("--target", "y", "--model", "linear", "--methods", "evidence", "--folds", "0", "--quiet")


def sheet_of(cells, formats=()):
    sheet = openpyxl.Workbook().active
    for row in cells:
        sheet.append(row)
    for letter, number_format in dict(formats).items():
        for cell in sheet[letter][1:]:
            cell.number_format = number_format
    return sheet


def saved(sheet):
    sheet.parent.save(buffer := io.BytesIO())
    return buffer.getvalue()


def rewritten(content, pattern, replacement):
    with (
        zipfile.ZipFile(io.BytesIO(content)) as old,
        zipfile.ZipFile(new := io.BytesIO(), "w") as to,
    ):
        for name in old.namelist():
            to.writestr(name, re.sub(pattern, replacement, old.read(name)))
    return new.getvalue()


def write(name, form, rates, target=False):
    """A table of rates, where y is the rate in per cent."""
    y = rates + 0.01 * np.cos(7.0 * np.arange(len(rates)) ** 2)
    cells = {
        "workbook": rates / 100,
        "signs": [f"{each}%" for each in rates],
        "fractions": rates / 100,
        "percentages": rates,
    }[form]
    frame = pd.DataFrame({"rate": cells, "y": y}).iloc[:, : 1 + target]
    content = frame.to_csv(index=False).encode()
    if form == "workbook":
        content = saved(sheet_of([list(frame), *frame.to_numpy().tolist()], {"A": "0.0%"}))
    Path(name).write_bytes(content)


def predicted(cli, form, rate, folder="o"):
    write("new", form, np.array([rate]))
    done = cli("predict", folder, "new")
    return pd.read_csv(io.StringIO(done.stdout))["mean"][0], done.stderr


FORMS = ["workbook", "signs", "fractions", "percentages"]


@pytest.mark.parametrize("trained", FORMS)
def test_a_percentage_predicts_the_same_in_any_form(cli, monkeypatch, trained):
    monkeypatch.setattr(bc.Comparison, "_page", lambda *_: False)
    write("rates", trained, RATES, target=True)
    assert cli("run", "rates", *QUICK, "--out", "o").exit_code == 0
    for form in FORMS:
        # Between two columns of plain numbers, nothing says that either is a share.
        if {form, trained} != {"fractions", "percentages"}:
            mean, notes = predicted(cli, form, 12)
            assert mean == pytest.approx(12, abs=0.05), form
            if "fractions" in {form, trained} and form != trained:
                assert "because the training rows run from" in notes


def test_results_saved_when_a_workbook_gave_fractions_predict_what_they_did(cli, monkeypatch):
    """3% is read as 0.03, although 3 would lie among the training rows."""
    kind = records.KINDS["schema"]
    with monkeypatch.context() as earlier:
        fields = kind.fields.replace(" percentages", "")
        earlier.setitem(records.KINDS, "schema", records.Kind(kind.cls, fields))
        x = pd.DataFrame({"rate": RATES / 5})
        y = 100 * x.rate + 0.01 * np.cos(7.0 * np.arange(len(x)) ** 2)
        bc.compare(x, y, model="linear", methods="evidence", folds=0).save("o", report=False)
        levels = pd.DataFrame({"rate": pd.Categorical([0.03, 0.1] * 4)})
        y = 100 * levels.rate.astype(float) + 0.01 * np.cos(7.0 * np.arange(8) ** 2)
        bc.compare(levels, y, model="linear", methods="evidence", folds=0).save("c", report=False)
    assert predicted(cli, "workbook", 10, "c")[0] == pytest.approx(10, abs=0.05)
    assert predicted(cli, "workbook", 3)[0] == pytest.approx(3, abs=0.05)
    assert predicted(cli, "signs", 250)[0] == pytest.approx(250, abs=0.05)


@pytest.mark.parametrize(
    ("number_format", "first"),
    [("0%", 7), ("0.00%;[Red]-0.00%", 7), ('0.00"%"', 0.07), ("0.00\\%", 0.07), ("0.00_%", 0.07)],
)
def test_only_a_format_that_scales_the_cell_makes_a_percentage(number_format, first):
    cells = [["x", "y"], [0.07, 3], [0.12345, 1], [1, 4], [0.29, 9]]
    values = read(saved(sheet_of(cells, {"A": number_format}))).inputs[:, 0]
    assert list(values) == ([7, 12.345, 100, 29] if first == 7 else [0.07, 0.12345, 1, 0.29])


def test_errors_must_be_formatted_like_a_target_of_percentages(cli):
    cells = [["x", "y", "sd"], *([n, 0.1 + n**2 / 100, 0.01] for n in range(6))]
    Path("t.xlsx").write_bytes(saved(sheet_of(cells, {"B": "0%"})))
    assert (
        "Format it as a percentage too" in cli("run", "t.xlsx", *QUICK, "--target-sd", "sd").stderr
    )


BATCHES = [["batch", "x", "y"], *(["ab"[n // 3] * (n % 3 == 0), n, n * n + 1] for n in range(6))]


def test_a_cell_merged_downwards_belongs_to_each_of_its_rows():
    sheet = sheet_of(BATCHES)
    sheet.merge_cells("A2:A4")
    sheet.merge_cells("A5:A9")
    assert rows(read(saved(sheet))) == [[n // 3, n, n * n + 1] for n in range(6)]


def test_a_merged_target_is_one_measurement():
    sheet = sheet_of([row[1:] for row in BATCHES])
    sheet.merge_cells("B2:B3")
    data = read(saved(sheet))
    assert list(data.inputs[:, 0]) == [0, 2, 3, 4, 5]
    assert "counts in its first row only" in data.notes[0]


def test_a_header_merged_over_two_rows_is_one_header():
    sheet = sheet_of([["x", "y"], [], *(row[1:] for row in BATCHES[1:])])
    sheet.merge_cells("A1:A2")
    sheet.merge_cells("B1:B2")
    assert len(read(saved(sheet))) == 6


@pytest.mark.parametrize("stored", [b"<v></v>", b"<v>0</v>"], ids=["openpyxl", "XlsxWriter"])
def test_formulas_with_no_stored_value_are_named(stored):
    cells = [["x", "twice", "y"], *([n, f"=2*A{n + 2}", n * n] for n in range(5))]
    content = rewritten(saved(sheet_of(cells)), rb"</f><v ?(/>|></v>)", b"</f>" + stored)
    assert "5 formulas with no stored value, such as in B2" in read(content).notes[0]
    with pytest.raises(bc.InputError, match=r"no stored value, such as in B2\. Open it"):
        read(content, "twice")


def test_formulas_with_stored_values_are_numbers():
    cells = [["x", "y"], *([n, f"={n * n}"] for n in range(5))]
    content = rewritten(
        saved(sheet_of(cells)), rb"<f>(\d+)</f><v ?(/>|></v>)", rb"<f>\1</f><v>\1</v>"
    )
    data = read(content)
    assert (list(data.target), data.notes) == ([0, 1, 4, 9, 16], ())


def test_formulas_that_all_equal_zero_are_numbers_unless_the_file_asks_to_calculate_them():
    cells = [["x", "blank", "y"], *([n, "=0*1" if n % 2 else n, n * n] for n in range(6))]
    content = rewritten(saved(sheet_of(cells)), rb"</f><v ?(/>|></v>)", b"</f><v>0</v>")
    assert len(read(rewritten(content, rb' fullCalcOnLoad="1"', b""))) == 6


def test_a_hidden_sheet_needs_no_choice():
    sheet = sheet_of(row[1:] for row in BATCHES)
    hidden = sheet.parent.copy_worksheet(sheet)
    hidden.title, hidden.sheet_state, hidden["B2"] = "old", "hidden", 7
    assert list(read(saved(sheet)).target) == [1, 2, 5, 10, 17, 26]
    assert read(saved(sheet), sheet="old").target[0] == 7


def test_hidden_rows_are_asked_about():
    sheet = sheet_of(row[1:] for row in BATCHES)
    sheet.row_dimensions[3].hidden = sheet.row_dimensions[5].hidden = True
    with pytest.raises(bc.InputError, match=r"hides rows 3 and 5 .* --hidden-rows skip"):
        read(saved(sheet))
    assert list(read(saved(sheet), hidden_rows="skip").target) == [1, 5, 17, 26]
    assert len(read(saved(sheet), hidden_rows="keep")) == 6


@pytest.mark.parametrize(
    ("model", "inputs"), [("linear", ["x"]), ("y ~ .", ["x"]), ("y ~ x + old", ["x", "old"])]
)
def test_a_hidden_column_is_used_only_if_it_is_named(model, inputs, cli, monkeypatch):
    monkeypatch.setattr(bc.Comparison, "_page", lambda *_: False)
    sheet = sheet_of([["x", "old", "y"], *([n, n % 3, n * n] for n in range(8))])
    sheet.column_dimensions["B"].hidden = True
    Path("t.xlsx").write_bytes(saved(sheet))
    options = [model if each == "linear" else each for each in QUICK]
    assert cli("run", "t.xlsx", *options, "--out", "o").exit_code == 0
    assert bc.load("o").fits["evidence"].data.schema.names == inputs


def test_formats_that_show_several_units_are_asked_about():
    sheet = sheet_of([["x", "y"], [250, 1], [500, 3], [750, 4], [1, 6]], {"A": '0" mg"'})
    assert len(read(saved(sheet))) == 4
    sheet["A5"].number_format = "0\\ \\g"
    with pytest.raises(bc.InputError, match=r"mg in A4 and g in A5.* --cell-formats ignore"):
        read(saved(sheet))
    assert len(read(saved(sheet), cell_formats="ignore")) == 4


def test_empty_formatted_cells_are_no_columns():
    sheet = sheet_of(row[1:] for row in BATCHES[1:])
    for row in range(1, 7):
        sheet.cell(row, 3000).number_format = "0.00"
    data = read(saved(sheet), "2")
    assert (data.schema.given, len(data)) == (("column1", "column2"), 6)


def test_a_plain_share_that_suits_both_readings_is_asked_about(cli, monkeypatch):
    monkeypatch.setattr(bc.Comparison, "_page", lambda *_: False)
    write("rates", "signs", np.arange(0, 30, 2), target=True)
    cli("run", "rates", *QUICK, "--out", "o")
    write("new", "fractions", np.array([12]))
    assert "--shares fractions" in cli("predict", "o", "new").stderr
    for shares, expected in (("fractions", 12), ("percentages", 0.12)):
        found = pd.read_csv(io.StringIO(cli("predict", "o", "new", "--shares", shares).stdout))
        assert found["mean"][0] == pytest.approx(expected, abs=0.05)


MINUTES = [30, 485, 750, 1410]


@pytest.mark.parametrize(
    "cells",
    [
        ["0:30", "08:05", "12:30", "23:30"],
        ["00:30:00", "8:05:00", "12:30:00", "23:30:00"],
        ["12:30 AM", "8:05 am", "12:30 PM", "11:30:00 p.m."],
        ["30:00.0", "485:00.0", "750:00", "1410:00.0"],
        [str(pd.Timedelta(minutes=each)) for each in MINUTES],
    ],
)
def test_times_in_text_become_days_as_a_timedelta_does(cells):
    data = column(cells, clock="hours")
    np.testing.assert_allclose(data.inputs[:, 0] * 1440, MINUTES)
    assert "in days" in data.notes[0]


def test_times_and_durations_in_a_workbook_become_days():
    cells = [
        [datetime.time(*divmod(each, 60)), datetime.timedelta(minutes=3 * each + n), n * n]
        for n, each in enumerate(MINUTES)
    ]
    data = read(saved(sheet_of([["at", "lasted", "y"], *cells])))
    np.testing.assert_allclose(
        data.inputs * 1440, [[30, 90], [485, 1456], [750, 2252], [1410, 4233]]
    )


def test_what_only_looks_like_a_time_is_not_read_as_one():
    assert column(["1:10", "1:20", "1:40"] * 2).schema.columns[0].levels == ("1:10", "1:20", "1:40")
    with pytest.raises(bc.InputError, match=r"'59:30' in line 2 .* not a time like the others"):
        column(["59:30", "1:02:10", "1:04:00", "1:09:12"])
    fit = bc.fit({"hour": [1, 5, 9, 12, 14]}, [1, 3, 2, 5, 4], model="linear")
    with pytest.raises(bc.InputError, match="holds times"):
        fit.predict({"hour": ["08:30:00"]})
