"""Totals, means and the like are told from data by their arithmetic."""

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
def test_summaries_in_any_language_are_left_out_with_a_note(add, names, form):
    found, notes = targets(add(DATA, names, 2), form)
    assert found == sorted(DATA.y)
    assert "of other rows" in notes


def test_a_sum_needs_no_label():
    table = simulated.with_footer(DATA, ["sum"], 2)
    for frame in (table.replace("合計", ""), table.drop(columns="label")):
        assert targets(frame)[0] == sorted(DATA.y)


def test_labels_in_a_numeric_column_and_a_statistic_that_is_not_known():
    footer = pd.DataFrame(
        {"x": ["Media", "Asimetría", "Desv."], "y": DATA.y.agg(["mean", "skew", "std"])}
    )
    assert targets(pd.concat([DATA[["x", "y"]], footer.round(3)]))[0] == sorted(DATA.y)


def test_subtotals_and_a_grand_total():
    table = pd.concat(
        [simulated.with_subtotals(DATA, ["sum"], 2), simulated.summary(DATA, "sum", 2)]
    )
    found, notes = targets(table)
    assert found == sorted(DATA.y)
    assert "lines 6, 11, 16 and 17" in notes


def test_a_sum_that_is_out_of_date_in_one_column_is_still_a_sum():
    table = simulated.with_subtotals(DATA, ["sum"], 2)
    table.iloc[0, 1] = 7.0
    assert targets(table)[0] == sorted(DATA.y)


@pytest.mark.parametrize(
    ("seed", "names"),
    [
        ([1, 363], ["mean", "se"]),
        *(([3, n], ["min", "max"]) for n in (74, 104, 699, 809)),
    ],
)
def test_data_just_above_a_summary_are_not_taken_for_part_of_it(seed, names, tmp_path):
    """The last row equals the median, has a gap, has a label of its own, or doubles the one before."""
    frame, places = simulated.data(np.random.default_rng(seed))
    try:
        assert kept(simulated.with_footer(frame, names, places), tmp_path / "t.csv") >= len(frame)
    except bc.InputError as error:
        assert "--summary-rows" in str(error)


def test_a_row_of_data_below_a_total_is_not_lost():
    table = pd.concat([simulated.with_footer(DATA[:-1], ["sum"], 2), DATA[-1:]])
    with pytest.raises(bc.InputError, match="unclear whether lines 13 and 14"):
        targets(table)


def test_an_unclear_row_names_the_option_that_settles_it():
    table = simulated.with_footer(DATA[["x", "y"]], ["mean"], 2)
    with pytest.raises(bc.InputError, match=r"unclear whether line 14 .* --summary-rows skip"):
        targets(table)
    assert targets(table, summary_rows="skip")[0] == sorted(DATA.y)
    assert targets(table, summary_rows="keep")[0] == sorted(table.y)


def test_a_short_row_of_totals_is_not_skipped_when_told_to_keep_it(tmp_path):
    path = tmp_path / "short.csv"
    path.write_text(DATA.to_csv(index=False) + "Total,5\n")
    assert len(read_table(path, [], Reading())) == len(DATA)
    with pytest.raises(bc.InputError, match="Found 2 cells on line 14"):
        read_table(path, [], Reading(summary_rows="keep"))


def test_a_word_alone_is_enough_only_if_it_can_mean_nothing_else():
    last = pd.DataFrame({"label": ["Total"], "x": [61.0], "y": [9.5]})
    assert len(targets(pd.concat([DATA, last]))[0]) == 12
    assert len(targets(pd.concat([DATA, last.assign(label="SD")]))[0]) == 13


def test_a_row_to_predict_at_may_be_the_mean_of_the_others(tmp_path):
    path = tmp_path / "new.csv"
    simulated.with_footer(DATA, ["mean"], 2).to_csv(path, index=False)
    assert len(read_table(path, ["x"], Reading(), measured=False)) == 13
    assert len(read_table(path, ["x"], Reading(summary_rows="skip"), measured=False)) == 12


def kept(frame, path):
    frame.to_csv(path, index=False)
    return len(read_table(path, list(frame)[-1:], Reading()))


def test_no_row_of_a_simulated_table_is_lost(tmp_path):
    for seed in range(100):
        frame = simulated.data(np.random.default_rng([2, seed]))[0].dropna(how="all")
        assert kept(frame, Path(tmp_path, "t.csv")) == len(frame), seed


@pytest.mark.parametrize(
    "name", ["grunfeld", "longley", "stackloss", "statecrime", "fair", "cpunish"]
)
def test_no_row_of_a_real_table_is_lost(name, tmp_path):
    frame = getattr(sm.datasets, name).load_pandas().data
    for count in (5, 8, 15, 42, len(frame)):
        assert kept(frame[:count], Path(tmp_path, "t.csv")) == len(frame[:count])
