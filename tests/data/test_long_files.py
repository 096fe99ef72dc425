"""The quick ways of reading many plain rows give what the general way gives, messages included."""

import csv
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bayes_compare as bc
from bayes_compare.data import limits
from bayes_compare.data.reading import cells, dates, delimited
from bayes_compare.data.reading.files import read_table
from bayes_compare.data.table import Reading, as_table
from table_files import read, rows

RNG = np.random.default_rng(0)
FRAME = pd.DataFrame(
    {
        "x": RNG.normal(size=2400).round(4),
        "site": RNG.choice(["north", "south"], 2400),
        "day": pd.date_range("2020-01-01", periods=2400, freq="h"),
        "y": RNG.normal(size=2400),
    }
)
CLEAN = FRAME.to_csv(index=False)


def with_line(line, text=CLEAN):
    lines = text.splitlines()
    return "\n".join([*lines[:1200], line, *lines[1200:]]) + "\n"


FILES = {
    "clean": CLEAN,
    "quoted": FRAME.to_csv(index=False, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\r\n"),
    "decimal commas": FRAME.to_csv(index=False, sep=";", decimal=","),
    "spaces": FRAME.drop(columns="day").to_csv(index=False, sep=" "),
    "two spaces": with_line("1  north  2", FRAME.drop(columns="day").to_csv(index=False, sep=" ")),
    "title and footer": f"A title\n\n{CLEAN}Total,,,{FRAME.y.sum()}\nSource: us",
    "a separator after each row": CLEAN.replace("\n", ",\n").replace("y,\n", "y\n"),
    **{
        line: with_line(line)
        for line in (
            "",
            ",,,",
            "# paused, for, a, while",
            "x,site,day,y",
            " 1 , north ,2020-01-01, 2 ",
            '1,"north, upper",2020-01-01,2',
            '1,"the ""far"" north",2020-01-01,2',
            '1, "north",2020-01-01,2',
            '1,"two\nlines",2020-01-01,2',
            '1,"north,2020-01-01,2',
            '1,"north"ern,2020-01-01,2',
            "1,north,2020-01-01",
            "1,north,2020-01-01,2,3",
            "NA,NA,NA,2",
            "nan,north,2020-01-01,",
            "0x10,north,2020-01-01,2",
            "1,north,2020-02-30,2",
            "1,north,2020-01-01T10:00:00Z,<2",
            "1,north,2020-01-01,1e200",
        )
    },
}


def outcome(path):
    try:
        data = read(path)
    except bc.InputError as error:
        return str(error)
    return rows(data), data.schema, list(data.rows), data.notes


@pytest.mark.parametrize("form", FILES)
def test_a_long_file_is_read_as_a_short_one_would_be(form, monkeypatch, tmp_path):
    monkeypatch.setattr(
        "tempfile.mkdtemp", lambda *_: (tmp_path / "in").mkdir() or str(tmp_path / "in")
    )
    quick = outcome(FILES[form])
    monkeypatch.setattr(delimited, "_END", 10_000)
    monkeypatch.setattr(cells, "plain_numbers", lambda _: None)
    monkeypatch.setattr(dates, "iso_days", lambda _: None)
    assert quick == outcome(FILES[form])


def test_plain_rows_are_not_read_one_by_one():
    for form in ("clean", "quoted", "title and footer"):
        assert len(delimited.split(FILES[form].encode(), "t", ["y"], None).bulk) > 300
        np.testing.assert_array_equal(read(FILES[form]).target, FRAME.y)


@settings(max_examples=60)
@given(
    st.lists(
        st.from_regex(r"[-+]?[0-9]{0,4}\.?[0-9]{0,4}([eE][-+]?[0-9])?", fullmatch=True)
        | st.sampled_from(["", "NA", "inf", "nan", "1.234", "12.500", "7", "1_0", "1d3", "٣"]),
        min_size=1,
        max_size=4,
    )
)
def test_plain_numbers_are_read_as_any_others(column):
    def found():
        try:
            own = cells.Cells(as_table({"x": column}), "x")
            return own.kind, str(own.numbers().tolist()), own.convention, own.notes
        except bc.InputError as error:
            return str(error)

    quick = found()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(cells, "plain_numbers", lambda _: None)
        assert quick == found()


@pytest.mark.parametrize("cell", ["a", '"a, b"', ' "a"'], ids=["plain", "quoted", "irregular"])
def test_the_limit_on_rows_is_exact_and_is_found_without_holding_them(cell, monkeypatch, tmp_path):
    monkeypatch.setattr(limits, "MAX_ROWS", 40_000)
    path, text = tmp_path / "t.csv", "".join(f"{n % 97},{cell},{n % 89}\n" for n in range(40_000))
    path.write_text(f"x,z,y\n{text}")
    assert len(read_table(path, ["y"], Reading())) == 40_000
    path.write_text(f"x,z,y\n{text}1,{cell},2\n")
    tracemalloc.start()
    try:
        with pytest.raises(bc.InputError, match="40,001 rows, and the limit is 40,000"):
            read_table(path, ["y"], Reading())
        assert tracemalloc.get_traced_memory()[1] < 150 * 40_000
    finally:
        tracemalloc.stop()


def test_a_long_cell_is_read():
    assert len(read(f"x,note,y\n1,{'a' * 200_000},2\n2,,5\n3,,4\n4,,9\n")) == 4
