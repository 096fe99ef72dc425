"""One level spelt in several ways, and text in several encodings."""

import numpy as np
import pandas as pd
import pytest

import bayes_compare as bc
from table_files import column, read

LEVELS = ["Zürich", "St. Gallen"] * 8
SLIPS = ["zürich", "ZÜRICH", "Zu\u0308rich", "Ｚürich", "Zürich.", "St Gallen"]


@pytest.mark.parametrize("slip", SLIPS)
def test_a_slip_joins_its_level_with_a_note(slip):
    data = column([*LEVELS, slip])
    assert sorted(data.schema.columns[0].levels) == ["St. Gallen", "Zürich"]
    assert data.inputs[-1] == data.inputs[int(slip == "St Gallen")]
    assert f"Read {slip!r} in 'x' (1 row) as" in data.notes[0]


@pytest.mark.parametrize(
    ("cells", "options"),
    [
        (["AA"] * 30 + ["Aa"] * 9 + ["aa"] * 2, {}),
        (["wild", "Wild"] * 5, {}),
        ([*LEVELS, "zürich"], {"categories": ["x"]}),
    ],
)
def test_levels_that_may_be_meant_are_kept_apart_with_a_note(cells, options):
    data = column(cells, **options)
    assert set(data.schema.columns[0].levels) == set(cells)
    assert "which are kept apart" in data.notes[0]


def test_a_decimal_point_is_no_full_stop():
    data = column(["v1.5"] * 6 + ["v15"])
    assert (len(data.schema.columns[0].levels), data.notes) == (2, ())


def test_new_rows_and_groups_are_matched_in_the_same_way():
    rng = np.random.default_rng(0)
    sites = np.repeat(["Zürich", "Bern", "Chur", "Sion", "Genf"], 6).astype(object)
    x = pd.DataFrame({"x": rng.normal(size=30), "site": sites})
    y = x.x + np.repeat([3, 0, -2, 1, 5], 6) + rng.normal(0, 0.2, 30)
    x.loc[0, "site"] = "zürich."
    for options in ({}, {"group": "site"}):
        with pytest.warns(bc.DataWarning, match="as 'Zürich'"):
            fit = bc.fit(x, y, model="linear", **options)
        means = fit.predict({"x": [0.0] * 6, "site": ["Zürich", *SLIPS[:5]]})["mean"]
        np.testing.assert_allclose(means, 3, atol=0.3)


MIXED = "".join(f"{each},{n * n}\n" for n, each in enumerate(LEVELS)).encode() + b"Z\xfcrich,3\n"


def test_a_named_encoding_is_one_strict_decode():
    with pytest.raises(bc.InputError, match=r"Line 18 of .* byte 0xfc, which is not utf-8"):
        read(b"x,y\n" + MIXED, encoding="utf-8")
    assert len(read(b"\xef\xbb\xbfx,y\n" + MIXED[:-9], encoding="utf-8")) == 16
    with pytest.raises(bc.InputError, match="no encoding 'hex'"):
        read(MIXED, encoding="hex")


def test_without_one_a_stray_byte_makes_no_new_level():
    assert len(read(b"x,y\n" + MIXED).schema.columns[0].levels) == 2


@pytest.mark.parametrize("cell", [lambda n: bytes([255, n]), lambda n: [n, 1], lambda n: {"a": n}])
def test_a_parquet_column_that_is_not_text_or_numbers_is_left_out(cell):
    frame = pd.DataFrame({"x": range(8), "blob": map(cell, range(8)), "y": np.arange(8) ** 2})
    data = read(frame.to_parquet())
    assert (data.schema.names, data.notes[0][:13]) == (["x"], "Left out blob")
    with pytest.raises(bc.InputError, match="target 'blob' holds text"):
        read(frame.to_parquet(), "blob")
