"""Values that go together must be matched: rows by their index, and columns by their unit."""

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import bayes_compare as bc
from bayes_compare.cli import app
from helpers import line

pytestmark = pytest.mark.filterwarnings("ignore::bayes_compare.DataWarning")
TABLE = pd.DataFrame(dict(zip("xy", line(40), strict=True))).assign(
    sd=np.linspace(0.3, 0.7, 40), group=np.arange(40) // 10
)
SHUFFLED = TABLE.sample(frac=1, random_state=0)


def test_an_index_in_another_order_is_refused_wherever_rows_are_paired():
    x, y, fit = SHUFFLED[["x"]], SHUFFLED.y, bc.fit(TABLE[["x"]], TABLE.y, target_sd=TABLE.sd)
    for name, call in (
        ("target_sd", lambda: bc.fit(x, y, target_sd=TABLE.sd)),
        ("target_sd", lambda: fit.predict(x, target_sd=TABLE.sd)),
        ("target_sd", lambda: fit.log_density(x, y, target_sd=TABLE.sd)),
        ("folds", lambda: bc.compare(x, y, methods="evidence", folds=TABLE.group)),
        ("the target", lambda: bc.fit({"x": SHUFFLED.x}, TABLE.y)),
    ):
        with pytest.raises(bc.InputError, match=f"and {name} have the same index in different"):
            call()
    by_position = bc.fit(x.to_numpy(), y, target_sd=SHUFFLED.sd).predict([5])
    assert by_position["mean"].item() == pytest.approx(fit.predict([5])["mean"].item())


def test_columns_that_lost_different_rows_are_not_paired_by_position():
    gaps = TABLE.assign(x=TABLE.x.mask(TABLE.index == 3), y=TABLE.y.mask(TABLE.index == 30))
    with pytest.raises(bc.InputError, match="different indexes"):
        bc.fit(gaps.x.dropna(), gaps.y.dropna())


@pytest.mark.parametrize("index", [None, "group", ["group", "sd"]])
def test_predictions_join_their_own_rows(index):
    fit = bc.fit(TABLE[["x"]], TABLE.y, model="linear")
    rows = SHUFFLED if index is None else SHUFFLED.set_index(index)
    joined = rows.assign(mean=fit.predict(rows[["x"]]).to_dataframe()["mean"])
    assert np.allclose(joined["mean"], 1 + 2 * joined.x, atol=0.5)


def unit(values, name):
    return [f"{each:.4f} {name}" for each in values]


def test_another_unit_is_refused_also_after_saving(tmp_path):
    x, y = {"x": unit(TABLE.x, "mg")}, unit(TABLE.y, "s")
    bc.compare(x, y, model="linear", methods="evidence", folds=0).save(tmp_path)
    fit = bc.load(tmp_path).fits["evidence"]
    assert fit.predict({"x": ["5 mg"]})["mean"].item() == fit.predict([5])["mean"].item()
    with pytest.raises(bc.InputError, match="is in g, but that of the training rows is in mg"):
        fit.predict({"x": ["5 g"]})
    with pytest.raises(bc.InputError, match="is in ms, but that of the training rows is in s"):
        fit.log_density([5], ["11000 ms"])
    with pytest.raises(bc.InputError, match="is in ms, but the target is in s"):
        bc.fit(x, y, target_sd=["500 ms"] * 40)
    with pytest.raises(bc.InputError, match="could be a share of the target"):
        bc.fit(TABLE.x, TABLE.y, target_sd=["5%"] * 40)


def test_predict_keeps_the_missing_codes_and_names_a_missing_error(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    TABLE[["x", "y", "sd"]].to_csv("table.csv", index=False)
    (tmp_path / "new.csv").write_text("x,sd\n-999,0.5\n5,\n5,0.5\n")
    run = "run table.csv --target y --target-sd sd --missing -999 --methods evidence --out out"
    assert CliRunner().invoke(app, run).exit_code == 0
    lines = CliRunner().invoke(app, "predict out new.csv").stdout.splitlines()
    assert [each.split(",")[9] for each in lines[-3:]] == [
        "x is missing",
        "sd is taken as typical",
        "",
    ]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"target_sd": "sd"}, "no column 'sd'"),
        ({"target_sd": {"y": 0.5}}, "target_sd must be a column's name, one number"),
        ({"scale": "no"}, "scale must be True or False"),
    ],
)
def test_an_option_of_the_wrong_kind_is_named(options, words):
    with pytest.raises(bc.InputError, match=words):
        bc.fit(*line(20), **options)
