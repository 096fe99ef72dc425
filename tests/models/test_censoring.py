"""Targets that are known only to lie beyond a limit."""

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats

import bayes_compare as bc
from helpers import line, second_differences, slow, told

LOW, HIGH = 7.0, 19.0
X, Y = line(80, noise=2.0)
LINE = {"model": "~ x", "noise": "constant"}

pytestmark = pytest.mark.filterwarnings("ignore::bayes_compare.DataWarning")


def written(y=Y, below="<7", above=">19"):
    return [below if each < LOW else above if each > HIGH else str(each) for each in y]


def tobit(at):
    noise = stats.norm(at[0] + at[1] * X, np.exp(at[2]))
    bounds = np.where(Y < LOW, noise.logcdf(LOW), noise.logsf(HIGH))
    return -np.where((Y < LOW) | (Y > HIGH), bounds, noise.logpdf(Y)).sum()


@pytest.mark.parametrize(
    ("method", "tolerance"),
    [("ml", 0.05), ("evidence", 0.12), ("map", 0.12), slow("hmc", 0.2), ("bootstrap", 0.25)],
)
def test_the_fit_matches_the_tobit_likelihood(method, tolerance):
    best = optimize.minimize(tobit, [0, 1, 1]).x
    sds = np.sqrt(np.diag(np.linalg.inv(second_differences(tobit, best))))[:2]
    found = bc.fit(X, written(), method, **LINE).coefficients()
    np.testing.assert_allclose((found.estimate - best[:2]) / sds, 0, atol=tolerance)
    np.testing.assert_allclose(found.sd, sds, rtol=tolerance)


@pytest.mark.parametrize(
    ("below", "above"), [("< 7.0", "> 19"), ("<=7", ">=19"), ("≤7", "≥ 19"), (" <7e0 ", "＞19")]
)
def test_each_way_of_writing_a_limit_gives_the_same_fit(below, above):
    first, second = (bc.fit(X, y, "ml", **LINE) for y in (written(), written(Y, below, above)))
    pd.testing.assert_frame_equal(first.coefficients(), second.coefficients())


def test_limits_in_a_file_with_decimal_commas(cli):
    table = pd.DataFrame({"x": X.astype(str), "y": written(Y, "<7.0", ">19.0")})
    table.replace(r"\.", ",", regex=True).to_csv("rows.csv", sep=";", index=False)
    cli(
        "run",
        "rows.csv",
        "--model",
        "y ~ x",
        "--noise",
        "constant",
        "--methods",
        "ml",
        "--out",
        "o",
    )
    saved = bc.load("o")
    expected = bc.fit(X, written(), "ml", **LINE).coefficients()
    np.testing.assert_allclose(saved.fits["ml"].coefficients().estimate, expected.estimate)
    assert f"{np.sum(Y < LOW)} lie below a limit" in " ".join(saved.findings())


def test_a_censored_row_is_scored_by_its_probability():
    fit = bc.fit(X, written(), "ml", **LINE)
    at = fit.predict([3.0])
    normal = stats.norm(at["mean"].item(), at.total_sd.item())
    expected = [normal.logcdf(6), normal.logsf(6), normal.logpdf(6)]
    np.testing.assert_allclose(fit.log_density([3.0] * 3, ["<6", ">6", "6"]), expected, rtol=1e-6)


def test_on_a_log_scale_the_limits_are_logged_too():
    cells = [f"<{np.exp(LOW / 5)}" if each < LOW else str(np.exp(each / 5)) for each in Y]
    logged = bc.fit(X, cells, "ml", transform="log", **LINE).coefficients()
    plain = bc.fit(X, [f"<{LOW}" if y < LOW else str(y) for y in Y], "ml", **LINE).coefficients()
    np.testing.assert_allclose(5 * logged.estimate, plain.estimate, rtol=1e-4)


@pytest.mark.parametrize("word", ["ND", "n.d.", "<LOD", "BDL", "not detected"])
def test_a_word_with_no_limit_is_refused(word):
    with pytest.raises(bc.InputError, match="gives no limit"):
        bc.fit(X, written(below=word), **LINE)


def test_limits_on_both_sides_determine_a_level():
    table = pd.DataFrame({"x": X, "arm": ["a", "b"] * 40})
    cells = np.where(table.arm == "b", np.where(Y < 10, "<10", ">10"), Y.astype(str))
    assert bc.fit(table, cells, model="~ x + arm").trusted


def test_a_level_that_is_all_censored_gets_no_trusted_error_bar():
    table = pd.DataFrame({"x": X, "arm": ["a", "b"] * 40})
    fit = bc.fit(table, np.where(table.arm == "b", "<0", Y.astype(str)), model="~ x + arm")
    assert not fit.trusted
    assert "all censored" in told(fit)
