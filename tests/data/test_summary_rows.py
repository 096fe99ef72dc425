"""A row is left out only if its label and its target both say that it is a summary."""

import itertools
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

import bayes_compare as bc
import simulated_tables as simulated
from bayes_compare.data.reading.files import read_table
from bayes_compare.data.table import Reading
from table_files import read, workbook

X = np.arange(1, 13) * 10.0
DATA = pd.DataFrame(
    {
        "label": [f"S{n}" for n in range(12)],
        "x": X,
        "y": (2 + 0.1 * X + np.random.default_rng(0).normal(0, 0.2, 12)).round(2),
    }
)
FORMS = {
    "CSV": lambda frame: frame.to_csv(index=False),
    "decimal commas": lambda frame: frame.to_csv(index=False, sep=";", decimal=","),
    "workbook": lambda frame: workbook(a=[list(frame), *frame.to_numpy().tolist()]),
    "upside down": lambda frame: frame[::-1].to_csv(index=False),
}


def targets(frame, form="CSV", **options):
    data = read(FORMS[form](frame), inputs=["x"], **options)
    return sorted(data.target), " ".join(data.notes)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("names", simulated.FOOTERS, ids="-".join)
@pytest.mark.parametrize("add", [simulated.with_footer, simulated.with_subtotals])
def test_labelled_summaries_are_left_out_with_a_note(add, names, form):
    found, notes = targets(add(DATA, names, 2), form)
    assert found == sorted(DATA.y)
    assert "of other rows" in notes


def test_words_in_a_numeric_column_are_labels_in_any_language():
    footer = pd.DataFrame({"x": ["Keskiarvo", "Hajonta"], "y": DATA.y.agg(["mean", "std"])})
    assert targets(pd.concat([DATA[["x", "y"]], footer.round(3)]))[0] == sorted(DATA.y)


def test_subtotals_and_a_grand_total():
    grand = simulated.summary(DATA, "sum", 2)
    for total in (grand, grand.assign(label="Grand Total")):
        found, notes = targets(pd.concat([simulated.with_subtotals(DATA, ["sum"], 2), total]))
        assert found == sorted(DATA.y)
        assert "lines 6, 11, 16 and 17" in notes


def test_a_sum_that_is_out_of_date_in_an_input_is_still_a_sum():
    table = simulated.with_subtotals(DATA, ["sum"], 2)
    table.iloc[0, 1] = 7.0
    assert targets(table)[0] == sorted(DATA.y)


def test_a_row_of_data_below_a_total_is_kept():
    table = pd.concat([simulated.with_footer(DATA[:-1], ["sum"], 2), DATA[-1:]])
    assert targets(table)[0] == sorted(DATA.y)


@pytest.mark.parametrize("label", ["S12", "", "Yhteensä", None])
@pytest.mark.parametrize("statistic", ["sum", "mean"])
def test_a_whole_row_that_agrees_under_an_ordinary_label_is_asked_about(statistic, label):
    table = pd.concat([DATA, simulated.summary(DATA, statistic, 2).assign(label=label)])
    table = table.drop(columns=["label"] if label is None else [])
    with pytest.raises(bc.InputError, match=r"unclear whether line 14 .* --summary-rows skip"):
        targets(table)
    assert targets(table, summary_rows="skip")[0] == sorted(DATA.y)
    assert targets(table, summary_rows="keep")[0] == sorted(table.y)


@pytest.mark.parametrize("names", [("min", "max"), ("max", "min"), ("mean", "sd"), ("mean", "se")])
def test_two_unlabelled_rows_that_agree_are_asked_about(names):
    whole = DATA[["x", "y"]].round()
    frame = simulated.with_footer(whole, names, 0)
    with pytest.raises(bc.InputError, match="lines 14 and 15"):
        targets(frame)
    assert targets(frame, summary_rows="skip")[0] == sorted(whole.y)


def test_subtotals_under_an_unknown_word_are_asked_about():
    table = simulated.with_subtotals(DATA, ["sum"], 2).replace("合計", "Yhteensä")
    with pytest.raises(bc.InputError, match="unclear whether lines 6, 11 and 16"):
        targets(table)


@pytest.mark.parametrize("label", ["Total", "Mean", "SD", "Max"])
def test_a_label_alone_loses_no_row(label):
    last = pd.DataFrame({"label": [label], "x": [61.0], "y": [9.5]})
    assert len(targets(pd.concat([DATA, last]))[0]) == 13


def factorial(rng):
    corners = np.array(list(itertools.product([-1, 1], repeat=5)))
    x = np.vstack([corners, np.zeros(5)]) * [5, 0.4, 10, 1, 20] + [40, 6, 30, 4, 100]
    y = 70 + np.append(corners @ [3, 2, -1, 2, 1], 6) + rng.normal(0, 0.5, 33)
    return pd.DataFrame(x, columns=list("abcde")).assign(y=y.round(1))


def combination(rng):
    doses = rng.integers(10, 20, (6, 2))
    dose = np.column_stack([doses, doses.sum(axis=1)]).ravel()
    y = rng.normal(0.5 * dose, 0.2).round(1)
    return pd.DataFrame({"arm": ["first", "second", "both"] * 6, "dose": dose, "y": y})


def simplex(rng):
    shares = np.vstack([np.eye(3), (1 - np.eye(3)) / 2, np.eye(3) / 2 + 1 / 6, np.full(3, 1 / 3)])
    blend = np.repeat(["pure", "binary", "axial", "centroid"], [3, 3, 3, 1])
    y = shares @ [12, 8, 5] - 9 * shares.prod(axis=1) + rng.normal(0, 0.1, 10)
    return pd.DataFrame(shares.round(3), columns=list("abc")).assign(blend=blend, y=y.round(2))


@pytest.mark.parametrize("design", [factorial, combination, simplex])
def test_no_row_of_a_designed_experiment_is_lost(design, tmp_path):
    for seed in range(5):
        frame = design(np.random.default_rng(seed))
        assert kept(frame, tmp_path / "t.csv") == len(frame)


@pytest.mark.parametrize("place", ["index", "column", "numeric column"])
def test_a_data_frames_total_is_left_out_too(place):
    whole = pd.concat([DATA, simulated.summary(DATA, "sum", 2).assign(label="Total")])
    whole = whole.set_index("label") if place == "index" else whole.reset_index(drop=True)
    if place == "numeric column":
        whole = whole.drop(columns="label").assign(x=[*X, "Total"])
    options = {"model": "~ x", "noise": "constant", "target_sd": np.full(13, 0.01)}
    with pytest.warns(bc.DataWarning, match="Skipped row .*: a summary") as caught:
        fit = bc.fit(whole.drop(columns="y"), whole.y, **options)
    assert "missing" not in str(caught[0].message)
    assert fit.coefficients().estimate["x"] == pytest.approx(np.polyfit(X, DATA.y, 1)[0])
    if place != "numeric column":
        assert len(bc.fit(whole[["x"]], whole.y, model="~ x", summary_rows="keep").data) == 13


def test_a_short_row_of_totals_is_not_skipped_when_told_to_keep_it(tmp_path):
    path = tmp_path / "short.csv"
    path.write_text(DATA.to_csv(index=False) + "Total,5\n")
    assert len(read_table(path, [], Reading())) == len(DATA)
    with pytest.raises(bc.InputError, match="Found 2 cells on line 14"):
        read_table(path, [], Reading(summary_rows="keep"))


def test_a_row_to_predict_at_may_be_the_mean_of_the_others(tmp_path):
    path = tmp_path / "new.csv"
    simulated.with_footer(DATA, ["mean"], 2).replace("Moyenne", "S12").to_csv(path, index=False)
    assert len(read_table(path, ["y"], Reading(), measured=False)) == 13
    assert len(read_table(path, ["y"], Reading(summary_rows="skip"), measured=False)) == 12


def kept(frame, path):
    frame.to_csv(path, index=False)
    return len(read_table(path, list(frame)[-1:], Reading()))


def test_no_row_of_a_simulated_table_is_lost(tmp_path):
    """A centre point on a line can be the mean of the others to its last digit, and is then asked about."""
    asked = 0
    for seed in range(100):
        frame = simulated.data(np.random.default_rng([2, seed]))[0].dropna(how="all")
        try:
            assert kept(frame, Path(tmp_path, "t.csv")) == len(frame), seed
        except bc.InputError as error:
            assert "--summary-rows" in str(error)
            asked += 1
    assert asked <= 3


@pytest.mark.parametrize(
    "name", ["grunfeld", "longley", "stackloss", "statecrime", "fair", "cpunish"]
)
def test_no_row_of_a_real_table_is_lost(name, tmp_path):
    frame = getattr(sm.datasets, name).load_pandas().data
    for count in (5, 8, 15, 42, len(frame)):
        assert kept(frame[:count], Path(tmp_path, "t.csv")) == len(frame[:count])
