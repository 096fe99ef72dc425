"""A file as people save it gives the same rows as its clean form, or a message with the cause."""

import csv
import datetime
import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bayes_compare as bc
from table_files import column, read, rows, workbook

CLEAN = "x,température,y\n1.5,20,3.25\n2.5,-4,1200.5\n4,7,0.5\n5.25,9,8\n6,1,9.75\n"
ROWS = [[1.5, 20, 3.25], [2.5, -4, 1200.5], [4, 7, 0.5], [5.25, 9, 8], [6, 1, 9.75]]
HEADER, *LINES = CLEAN.splitlines()
BODY = "\n".join(LINES) + "\n"
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")


def each_line(change):
    return "".join(change(n, line) + "\n" for n, line in enumerate(CLEAN.splitlines()))


SAME = {
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", " | "),
    "aligned": each_line(lambda _, line: "".join(f"{cell:>14}" for cell in line.split(","))),
    "semicolons and decimal commas": EUROPEAN,
    "thousands with a point": EUROPEAN.replace("1200,5", "1.200,5"),
    "thousands with a space": EUROPEAN.replace("1200,5", "1\xa0200,5"),
    "thousands with a comma": CLEAN.replace("1200.5", '"1,200.5"'),
    "quoted decimal commas": each_line(
        lambda _, line: '"' + line.replace(",", '", "').replace(".", ",") + '"'
    ),
    "typographic minus": CLEAN.replace("-", "−"),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "Windows-1252": CLEAN.encode("cp1252"),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "title": "Trial 4, plot of y,,\n,,\n" + CLEAN,
    "export details": "Exported,2024-01-02\nRows,5\n\n" + CLEAN,
    "comments": f"# made by a logger\n{HEADER}\n# started\n{BODY}",
    "commented header": "# " + CLEAN.replace(",", " "),
    "units": f"{HEADER}\nm,°C,kg\n{BODY}",
    "total and source": CLEAN + "Total,33,1222\nSource: our own trial\n",
    "empty rows and columns": each_line(lambda _, line: f",{line},,\n,,,,,"),
    "padded names": f" x ,température  , Y\n{BODY}",
    "saved index": each_line(lambda n, line: f"{n - 1 if n else ''},{line}"),
    "R's row names": each_line(lambda n, line: f'"{n}" ' * bool(n) + line.replace(",", " ")),
    "row numbers": each_line(lambda n, line: f"{n or 'No.'},{line}"),
    "identifier, constant and remarks": each_line(
        lambda n, line: f"S{n},1,{line},{'odd' * (n == 2)}" if n else f"code,batch,{line},remark"
    ),
    "units in cells": each_line(lambda n, line: f"${line} kg" if n else line),
    "missing values": CLEAN
    + "".join(f"1,{each},2\n" for each in ("NA", "", "#N/A"))
    + "1,2,-\n1,2,null\n1,2,?\n",
    "workbook": workbook(
        a=[["A title"], [], [None, *HEADER.split(",")], *([None, *row] for row in ROWS)],
        b=[["notes"]],
    ),
    "Parquet": pd.read_csv(io.StringIO(CLEAN)).to_parquet(),
}


@pytest.mark.parametrize("form", SAME)
def test_an_ordinary_file_gives_the_clean_rows(form):
    data = read(SAME[form])
    assert data.schema.names == ["x", "température"]
    assert rows(data) == ROWS


@pytest.mark.parametrize("target", ["3", "column3"])
def test_without_a_header_no_row_is_lost(target):
    assert rows(read(BODY, target)) == ROWS
    assert rows(read("A title\n" + BODY, target)) == ROWS
    assert rows(read(CLEAN, "3")) == ROWS


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        (HEADER, "Too few rows"),
        (CLEAN.replace("5.25", "5.2.5"), "'x' holds '5.2.5' in line 5"),
        (CLEAN.replace(",7,", ",about 7,"), "'about 7' in line 4"),
        (CLEAN.replace(",7,", ",#DIV/0!,"), "'#DIV/0!' in line 4"),
        (CLEAN.replace(",7,", ",7%,"), "'7%' in line 4"),
        (CLEAN.replace("0.5\n5", "-inf\n5"), "line 4 .* infinite"),
        (CLEAN.replace("9.75", "1e200"), "line 6 .* past the limit"),
        (CLEAN.replace("2.5,", "2,5,"), "4 cells on line 3"),
        (CLEAN.replace("4,7,", "4,"), "2 cells on line 4"),
        (CLEAN.replace("4,7", '4,"7'), "quotation mark on line 4"),
        (EUROPEAN.replace("2,5", "2.5"), "'2.5' in line 3"),
        (CLEAN + CLEAN, "header is repeated on line 7"),
        (CLEAN.replace("température", "x"), "Two columns are named 'x'"),
        (CLEAN.replace(",y", ",yy"), "Did you mean 'yy'"),
        ("x,y\n1,a\n2,b\n3,a\n4,b\n", "target 'y' holds text"),
        ("x,y\n1,2\n2,2\n3,2\n4,2\n", "'y' is constant"),
        ("x,y\n1,1\n1,2\n1,3\n1,4\n", r"no input .* x \(constant\)"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1\0\0\0", "Save it as CSV"),
        (SAME["workbook"][:900], "damaged"),
        (SAME["Parquet"][:900], "damaged"),
        (workbook(a=[["x", "y"], [1, 2]], b=[["x", "y"], [1, 2]]), "--sheet"),
        (workbook(a=[["x", "y"], [1, 2], [2, "n.d"], [3, 1], [4, 5]]), "'n.d' in row 3"),
        (",".join(f"c{n}" for n in range(2001)) + "\n" + "1," * 2000 + "1", "limit is 2,000"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "binary",
)
def test_a_faulty_file_gets_a_message_with_the_cause(content, message):
    with pytest.raises(bc.InputError, match=message):
        read(content)


@pytest.mark.parametrize(
    ("cells", "message", "option", "first"),
    [
        (["1,234", "2,500", "12", "9,000"], "--decimal", {"decimal": "point"}, 1234),
        (["1,234", "2,500", "12", "9,000"], "--decimal", {"decimal": "comma"}, 1.234),
        (["1.234", "2.500", "12", "9.000"], "--decimal", {"decimal": "comma"}, 1234),
        (["2/1/70", "3/1/70", "4/1/70", "5/2/70"], "--dates", {"dates": "dmy"}, 1),
        (["2/1/70", "3/1/70", "4/1/70", "5/2/70"], "--dates", {"dates": "mdy"}, 31),
        (["13/01/15", "13/01/16", "13/01/17", "13/01/30"], "--dates", {"dates": "ymd"}, 15720),
        (["1", "2", "-999", "4", "5"], "--missing -999", {"codes": "keep"}, 1),
        (["-99", "1", "2", "4", "5"], "--missing -99 ", {"missing": ["-99"]}, 1),
        (["9999", "10", "200", "40", "50"], "--missing 9999", {"codes": "keep"}, 9999),
        (["2:24", "5:00", "7:30", "10:00"], "--clock", {"clock": "hours"}, 0.1),
        (["14:24", "15:00", "17:30", "20:00"], "--clock", {"clock": "minutes"}, 0.01),
        (["31/12/68", "13/1/85", "14/1/90", "15/1/02"], "--years", {"years": "past"}, -366),
        (
            ["31-Dec-68", "13-Jan-85", "14-Jan-90", "15-Jan-02"],
            "--years",
            {"years": "future"},
            36159,
        ),
        (["bdl", "1", "2", "3", "4"], "--missing", {"missing": ["BDL"]}, 1),
    ],
)
def test_an_ambiguous_column_names_the_option_that_settles_it(cells, message, option, first):
    with pytest.raises(bc.InputError, match=message):
        column(cells)
    assert column(cells, **option).inputs[0, 0] == pytest.approx(first)


def test_other_columns_settle_a_decimal_mark_and_the_notes_say_so():
    data = read("x;y\n1.234;0,5\n2.500;1\n12;2\n9.000;4\n")
    assert list(data.inputs[:, 0]) == [1234, 2500, 12, 9000]
    assert "Read 1.234 in 'x' as 1234" in data.notes[0]
    cells = [["x", "z", "y"], *([f"{n}.500", n + 0.125, f"{n},5"] for n in range(1, 5))]
    assert rows(read(workbook(a=cells)))[0] == [1500, 1.125, 1.5]
    assert column(["1.234", "2.500", "12", "9.000"], ",").inputs[0, 0] == 1.234


def test_options_settle_the_sheet_the_header_and_the_encoding():
    table = [HEADER.split(","), *ROWS]
    assert rows(read(workbook(old=table[:3], New=table), sheet="new")) == ROWS
    with pytest.raises(bc.InputError, match="--header 1 if it is a header"):
        read("0,1,2\n" + BODY, "2")
    assert rows(read("0,1,2\n" + BODY, "2", header=1)) == ROWS
    assert (
        read(CLEAN.replace("température", "жар").encode("cp1251"), encoding="cp1251").schema.names[
            1
        ]
        == "жар"
    )


@pytest.mark.parametrize(
    "form",
    [
        "%Y-%m-%d",
        "%Y/%m/%d",
        "%d.%m.%Y",
        "%m/%d/%y",
        "%d/%m/%Y %H:%M",
        "%d-%b-%y",
        "%B %d %Y",
        "%Y-%m-%dT%H:%M:%SZ",
        "%m/%d/%Y %I:%M %p",
    ],
)
def test_dates_become_days(form):
    dates = pd.to_datetime(["1999-12-31", "2000-01-02", "2000-03-01", "2011-02-03"])
    data = column(dates.strftime(form))
    assert data.schema.columns[0].kind == "date"
    assert list(data.inputs[:, 0]) == [10956, 10958, 11017, 15008]


def test_dates_in_a_workbook_and_dates_that_cannot_be():
    cells = [["x", "y"], *([datetime.datetime(1970, 1, n, 12), n] for n in range(1, 5))]
    assert list(read(workbook(a=cells)).inputs[:, 0]) == [0.5, 1.5, 2.5, 3.5]
    for bad in ("2023-02-30", "soon", "31/12/55"):
        with pytest.raises(bc.InputError, match="line 3"):
            column(["2023-01-05", bad, "2023-03-01", "2023-04-01"])


def test_few_levels_become_categories_and_the_commonest_is_the_baseline():
    data = column(["None", "b ", "b", "-", "b", "None", "NA", "-"])
    assert data.schema.names == ["x=-", "x=None"]
    assert data.inputs.tolist() == [[0, 1], [0, 0], [0, 0], [1, 0], [0, 0], [0, 1], [1, 0]]
    assert column([1, 2, "3+", 1], categories=["x"]).schema.names == ["x=2", "x=3+"]


def test_the_notes_say_what_was_left_out_and_why():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(20, 4)), columns=["y", "a", "b", "c"])
    frame = frame.assign(plant_id=np.arange(20) // 2, day=np.arange(20))
    frame.loc[:7, "a"] = frame.loc[8:14, "b"] = frame.loc[:15, "c"] = np.nan
    data = read(frame.to_csv(index=False))
    assert data.schema.names == ["b", "day"]
    assert list(data.rows) == [*range(8), *range(15, 20)]
    for words in (
        "c (80% empty)",
        "plant_id (an identifier",
        "a (40% empty, which would",
        "Dropped 7 rows",
        "lines 10, 11",
    ):
        assert words in " ".join(data.notes)
    assert read(frame.to_csv(index=False), inputs=["c", "plant_id"]).inputs.shape == (4, 2)


def test_a_code_that_is_near_the_other_values_is_a_number():
    assert column([-99, -60, -20, 10]).inputs[0, 0] == -99


def test_thousands_between_tabs_are_asked_about_if_a_whole_number_would_exceed_them():
    with pytest.raises(bc.InputError, match="--decimal"):
        column(["990", "1.050", "1.200", "1.350"], "\t")
    assert column(["990", "1.050", "1.200", "1.350"], "\t", decimal="comma").inputs[1, 0] == 1050
    assert column(["1", "1.050", "1.200", "1.350"], "\t").inputs[1, 0] == 1.05


def test_a_word_that_only_looks_like_a_missing_value_is_a_level():
    data = column(["Na", "K", "Nat", "Null", "NA"] * 3)
    assert (sorted(data.schema.columns[0].levels), len(data)) == (["K", "Na", "Nat", "Null"], 12)
    region = pd.Series(["NA", "EU", None] * 4, dtype="category", name="region")
    with pytest.warns(bc.DataWarning, match="Dropped 4 rows"):
        assert len(bc.fit(region, np.arange(12.0), model="~ region").data) == 8


def test_a_quoted_cell_is_no_comment():
    data = read('well,x,y\n"# 1",1,2\n# paused\n"# 2",2,3\n"# 3",3,5\n"# 4",4,4\n', inputs=["x"])
    assert list(data.target) == [2, 3, 5, 4]


def test_a_line_break_within_a_cell_keeps_the_line_numbers():
    with pytest.raises(bc.InputError, match="'soon' in line 5"):
        read('note,x,y\n"two\nlines",1,2\nb,2,3\nc,soon,5\nd,4,4\ne,5,6\n')


NAMES = st.text("abcé µ°/$=<>'\"_,;(%)", min_size=1, max_size=8).map(
    lambda text: "n" + " ".join(text.split()) + "m"
)
NUMBERS = st.floats(-1e9, 1e9).map(lambda value: round(value, 2)) | st.floats(1e-12, 1e-3)


@settings(max_examples=120)
@given(
    names=st.lists(NAMES, min_size=3, max_size=3, unique=True),
    values=st.lists(
        st.tuples(NUMBERS, NUMBERS, NUMBERS),
        min_size=4,
        max_size=9,
        unique_by=tuple(lambda row, n=n: row[n] for n in range(3)),
    ),
    form=st.sampled_from([",", ";", "\t", " ", "xlsx", "parquet"]),
    decimal=st.sampled_from(".,"),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    ending=st.sampled_from(["\n", "\r\n"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    title=st.sampled_from(["", "Results, run 3", "# 12"]),
    index=st.booleans(),
)
def test_a_table_in_any_form_reads_back_the_same(
    names, values, form, decimal, encoding, ending, quoting, title, index
):
    frame = pd.DataFrame(values, columns=names)
    if form == "xlsx":
        content = workbook(data=[[title], names, *values])
    elif form == "parquet":
        content = frame.to_parquet(index=index)
    else:
        cells = frame.map(lambda value: repr(value).replace(".", decimal))
        text = cells.to_csv(sep=form, lineterminator=ending, quoting=quoting, index=index)
        content = (title + ending + text).encode(encoding)
    data = read(content, names[-1])
    assert data.schema.names == names[:-1]
    # A workbook keeps 16 digits.
    np.testing.assert_allclose(rows(data), values, rtol=1e-15 if form == "xlsx" else 0)
