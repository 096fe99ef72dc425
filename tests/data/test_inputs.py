"""Tables given in Python, new rows for a fit, and awkward but legitimate data."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bayes_compare as bc
from helpers import line, slow, wave

PLAIN = {"model": "linear", "noise": "constant"}
QUICK = ("--methods", "evidence", "--model", "linear", "--noise", "constant", "--out", "o")
METHODS = ["evidence", "map", "bootstrap", slow("hmc"), "ml", "exact"]


@pytest.fixture
def farm():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "plot id": np.arange(90),
            "sown": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(300, size=90), "D"),
            "soil": rng.choice(["clay", "loam", "=sand"], 90),
            "rain": rng.uniform(0, 5, 90),
        }
    )
    days = (table.sown - table.sown.min()).dt.days
    return table.assign(
        crop=0.02 * days + 3 * (table.soil == "loam") + table.rain + rng.normal(0, 0.1, 90)
    )


def test_every_form_of_input_and_target_gives_the_same_fit():
    x, y = line(20)
    expected = bc.fit(x, y, **PLAIN).predict([1.0, 2.0])
    inputs = (list(x), x[:, None], pd.Series(x, name="a"), pd.DataFrame(x), {"a": x}, x.astype(str))
    targets = (
        list(y),
        y[:, None],
        pd.Series(y),
        pd.DataFrame({"b": y}),
        pd.array(y),
        y.astype(object),
    )
    for given, target in zip(inputs, targets, strict=True):
        assert bc.fit(given, target, **PLAIN).predict([1.0, 2.0]).identical(expected)


def test_dates_and_categories_match_least_squares_by_hand(farm):
    with pytest.warns(bc.DataWarning, match="plot id"):
        fit = bc.fit(farm.drop(columns="crop"), farm.crop, "ml", **PLAIN)
    design = np.column_stack(
        [pd.get_dummies(farm.soil), farm.rain, (farm.sown - farm.sown.min()).dt.days]
    ).astype(float)
    expected = design @ np.linalg.lstsq(design, farm.crop)[0]
    np.testing.assert_allclose(fit.predict(farm.iloc[:, ::-1])["mean"], expected)
    assert fit.coefficients().estimate["sown"] == pytest.approx(0.02, rel=0.03)


def test_missing_values_cost_rows_with_a_warning():
    x, y = line(20)
    gaps = np.ma.masked_array(x, np.arange(20) == 3)
    with pytest.warns(bc.DataWarning, match="Dropped 1 row "):
        fit = bc.fit(gaps, y, **PLAIN)
    assert fit.predict(x).identical(bc.fit(np.delete(x, 3), np.delete(y, 3), **PLAIN).predict(x))
    with pytest.warns(bc.DataWarning, match="row 3"):
        assert list(np.flatnonzero(np.isnan(fit.log_density(gaps, y)))) == [3]


def test_an_array_keeps_its_positions_when_a_column_is_left_out():
    x, y = line(20)
    wide = np.column_stack([np.ones(20), x])
    with pytest.warns(bc.DataWarning, match="constant"):
        assert bc.fit(wide, y, **PLAIN).predict(wide).identical(bc.fit(x, y, **PLAIN).predict(x))


def test_mistakes_in_python_are_named():
    x, y = (pd.Series(each, name=name) for each, name in zip(line(20), "xy", strict=True))
    for given, target, message in [
        (x, y[:5], "20 rows, but the target has 5"),
        (x, y[::-1], "different orders"),
        (pd.concat([x, y], axis=1), y, "also among the inputs"),
        (np.ones((20, 2, 2)), y, "vector or a table"),
        ([[1, 2], [3]], y, "vector or a table"),
        (x.replace(x[4], np.inf), y, "row 4, which is infinite"),
        (np.broadcast_to(1.0, (6_000_000, 1)), y, "limit is 5,000,000"),
    ]:
        with pytest.raises(bc.InputError, match=message):
            bc.fit(given, target)
    with pytest.raises(bc.InputError, match="1 input column, but these rows have 2"):
        bc.fit(x, y, **PLAIN).predict(np.ones((3, 2)))


NEW = "RAIN;soil;sown;crop\n1,5;LOAM;2020-06-01;7\n1;peat;2020-06-01;7\n"
NEW += ";clay;2020-06-01;7\n9;=sand;2020-06-01;12\n"


def test_predict_keeps_every_row_and_says_what_is_amiss(cli, farm):
    done = cli("run", "-", "--target", "Crop", *QUICK, input=farm.to_csv())
    assert "from sown (date), soil (3 categories) and rain" in done.stderr
    assert "plot id (an identifier" in done.stderr
    assert ": an identifier" in Path("o/report.html").read_text()
    done = cli("predict", "o", "-", input=NEW)
    table = pd.read_csv(io.StringIO(done.stdout))
    assert table["mean"][0] == pytest.approx(
        0.02 * (pd.Timestamp("2020-06-01") - farm.sown.min()).days + 4.5, abs=0.1
    )
    assert list(table["mean"].isna()) == [False, True, True, False]
    assert list(table.extrapolated) == [False, False, False, True]
    assert list(table.note[1:]) == [
        "soil has the unseen category 'peat'",
        "rain is missing",
        "rain is outside the training range",
    ]
    assert "line 3 of standard input: soil has the unseen category 'peat'" in done.stderr
    assert "Extrapolating in rain" in done.stderr
    for text, message in [
        ("rain,soil\n1,clay\n", "no column 'sown'"),
        ("2020-06-01,clay,1\n", "no header"),
    ]:
        done = cli("predict", "o", "-", input=text)
        assert (done.exit_code, message in done.stderr) == (2, True)


def test_a_test_file_keeps_every_row_too(cli, farm):
    farm.to_parquet("farm.parquet")
    Path("new.csv").write_text(NEW)
    done = cli("run", "farm.parquet", "--target", "crop", "--test", "new.csv", *QUICK)
    assert "'peat'" in done.stderr
    assert "Extrapolating in rain" in Path("o/report.html").read_text()
    assert list(pd.read_csv("o/predictions.csv")["mean"].isna()) == [False, True, True, False]


def test_one_column_of_new_rows_keeps_its_gaps_and_its_decimal_commas(cli):
    cli("run", "motorcycle", *QUICK, "--folds", 0)
    table = pd.read_csv(
        io.StringIO(cli("predict", "o", "-", input="time_ms\n10,5\n\n20,25\n").stdout)
    )
    expected = bc.load("o").fits["evidence"].predict([10.5, 20.25])["mean"].values
    np.testing.assert_allclose(table["mean"], [expected[0], np.nan, expected[1]])


def test_text_that_a_spreadsheet_would_run_is_quoted(cli):
    pd.DataFrame(dict(zip(["=x+1", "[red]y"], line(20), strict=True))).to_csv("t.csv", index=False)
    assert "[red]y" in cli("run", "t.csv", "--target", "[red]y", *QUICK).stdout
    assert ",'=x+1 is missing" in cli("predict", "o", "-", input="=x+1\nNA\n").stdout


@pytest.mark.usefixtures("undrawn")
@pytest.mark.parametrize("inputs", [["sown"], ["soil"], ["soil", "sown"]])
def test_dates_and_categories_are_reported_as_such(farm, inputs):
    result = bc.compare(
        farm[inputs], farm.crop, model="linear", noise="linear", methods="evidence,ml", folds=2
    )
    assert ("sown is 2020-" if "sown" in inputs else "soil is loam") in result.to_html()
    ends = result.coverage_by_region(inputs[0]).index.get_level_values("low")
    assert ends.min() == farm[inputs[0]].min()


@pytest.mark.parametrize("method", METHODS)
def test_awkward_data_give_finite_results_and_the_warning_due(method):
    x, y = wave(30)
    grid = np.arange(21.0)
    for given, target, model, warning in [
        (np.column_stack([x, 2 * x]), y, "linear", "exact combinations"),
        (np.tile(x[:10], 3), np.tile(y[:10], 3), "poly:3", "repeat"),
        (x[:8], y[:8], "rbf:25", "26 weights for 8 rows"),
        (grid, np.polyval(np.ones(6), grid), "poly:5", "fits the data exactly"),
    ]:
        fit = bc.fit(given, target, method, model, "constant")
        assert np.isfinite(fit.predict(given).to_dataarray()).all()
        assert warning in " ".join(fit.warnings)


@pytest.mark.parametrize(
    "options", [{"model": "poly:40"}, {"model": "mlp:1000000"}, {"noise": "poly:3"}]
)
def test_a_model_past_the_limit_is_refused(options):
    x = np.random.default_rng(0).normal(size=(50, 30))
    with pytest.raises(bc.InputError, match="limit"):
        bc.compare(x, x[:, 0], **options)
