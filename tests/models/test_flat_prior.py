"""Under a flat prior, the Bayesian methods give the intervals of least squares."""

import json

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from typer.testing import CliRunner

import bayes_compare as bc
from bayes_compare.cli import app
from bayes_compare.models.prior import parse_prior
from helpers import fan

FLAT = bc.Prior.flat()


def plane(rows):
    rng = np.random.default_rng(rows)
    x = rng.normal(10, 3, (rows, 2))
    return x, 5 + 0.3 * x[:, 0] + rng.standard_normal(rows)


def flat_fit(x, y, method="evidence", model="linear", noise="constant", **options):
    return bc.fit(x, y, method, model, noise, **{"prior": FLAT} | options)


def assert_same_intervals(found, expected, share):
    """Each end lies within this share of the interval's width."""
    assert (np.abs(found - expected) / np.diff(expected)).max() < share


@pytest.mark.parametrize("rows", [5, 7, 200])
@pytest.mark.parametrize("method", ["evidence", "map", "exact"])
def test_intervals_are_those_of_ordinary_least_squares(method, rows):
    x, y = plane(rows)
    fit, expected = flat_fit(x, y, method), sm.OLS(y, sm.add_constant(x)).fit()
    table, new = fit.coefficients(), fit.predict(x + 1)
    assert_same_intervals(table[["lower", "upper"]].values, expected.conf_int(), 1e-3)
    wanted = expected.get_prediction(sm.add_constant(x + 1)).conf_int(obs=True)
    assert_same_intervals(np.column_stack([new.lower, new.upper]), wanted, 1e-3)
    assert not table.shrunk.any()


@pytest.mark.slow
@pytest.mark.parametrize("rows", [9, 200])
def test_the_sampler_gives_them_too(rows):
    x, y = plane(rows)
    fit, expected = flat_fit(x, y, "hmc:draws=2000"), sm.OLS(y, sm.add_constant(x)).fit()
    assert fit.trusted
    assert_same_intervals(fit.coefficients()[["lower", "upper"]].values, expected.conf_int(), 0.02)


@pytest.mark.parametrize("method", ["ml:penalty=on", "bootstrap:resampling=residual"])
def test_the_other_methods_have_no_penalty(method):
    x, y = plane(20)
    fit, expected = flat_fit(x, y, method), sm.OLS(y, sm.add_constant(x)).fit()
    assert fit.diagnostics["penalty"] == 0
    assert (abs(fit.coefficients().estimate - expected.params) < 0.3 * expected.bse).all()


def test_a_known_noise_gives_normal_intervals():
    x, y = plane(6)
    table = flat_fit(x, y, prior=parse_prior("flat, noise_precision=4")).coefficients()
    expected = sm.OLS(y, sm.add_constant(x)).fit(cov_type="fixed scale", cov_kwds={"scale": 0.25})
    for ends in (["lower", "upper"], ["unshrunk_lower", "unshrunk_upper"]):
        assert_same_intervals(table[ends].values, expected.conf_int(), 1e-6)


def test_known_errors_weight_the_rows():
    rng = np.random.default_rng(0)
    x, sds = rng.standard_normal((200, 2)), rng.uniform(1, 5, 200)
    y = 0.2 * x[:, 0] + 0.7 * sds * rng.standard_normal(200)
    table = flat_fit(x, y, target_sd=sds).coefficients()
    expected = sm.WLS(y, sm.add_constant(x), sds**-2).fit(cov_type="fixed scale")
    assert_same_intervals(table[["lower", "upper"]].values, expected.conf_int(), 0.03)


def test_varying_noise_weights_the_rows():
    x, y = fan(300)
    fit = flat_fit(x, y, model="poly:5", noise="linear")
    expected = sm.WLS(y, np.vander(x, 6, increasing=True), fit.predict(x).noise_sd.values ** -2)
    found = fit.coefficients()[["lower", "upper"]].values
    assert_same_intervals(found, expected.fit().conf_int(), 0.03)


def test_auto_is_the_basis_that_the_default_prior_ranks_first():
    x, y = fan(60)
    fit, usual = flat_fit(x, y, model="auto"), bc.fit(x, y, model="basis", noise="constant")
    pd.testing.assert_frame_equal(fit.ranking(), usual.ranking())
    assert fit.diagnostics["effective_parameters"] == pytest.approx(usual.ranking().weights[0])


@pytest.mark.parametrize(
    ("model", "advice"),
    [
        *((each, "type --model linear") for each in ("gp", "stack", "mlp:3")),
        ("poly:30", "smaller --model"),
        ("rbf:8", "determine only 4 of the 9 weights"),
    ],
)
def test_an_improper_posterior_is_refused(model, advice):
    x = np.repeat([0.0, 1, 2, 10], 1 if model == "poly:30" else 5)
    with pytest.raises(bc.InputError, match=advice):
        flat_fit(x, np.sin(np.arange(len(x))), model=model)


def test_a_flat_prior_has_no_weight_precision():
    with pytest.raises(bc.InputError, match="leave out weight_precision"):
        parse_prior("flat,weight_precision=1")


@pytest.mark.parametrize(
    "options", [{}, {"noise": "linear"}, {"likelihood": "student"}], ids=["plain", "varying", "t"]
)
def test_a_repeated_input_changes_no_prediction(options):
    x, y = plane(40)
    doubled = np.column_stack([x, 2 * x[:, 0] + 1])
    fit = flat_fit(doubled, y, **options)
    found, expected = fit.predict(doubled), flat_fit(x, y, **options).predict(x)
    assert (abs(found["mean"] - expected["mean"]) < 0.2 * expected.function_sd).all()
    np.testing.assert_allclose(found.function_sd, expected.function_sd, rtol=0.1)
    assert any("which the fit leaves out" in each for each in fit.warnings)


@pytest.mark.slow
def test_the_command_line_shows_saves_and_reproduces_it(tmp_path):
    x, y = plane(30)
    table = pd.DataFrame({"a": x[:, 0], "b": x[:, 1], "twice": 2 * x[:, 1], "y": y})
    table.to_csv(tmp_path / "rows.csv", index=False)
    words = (
        f"--target y --model linear --noise constant --methods exact --folds 2 --out {tmp_path}/out"
    )
    ran = CliRunner().invoke(
        app, ["run", f"{tmp_path}/rows.csv", *words.split(), "--prior", "flat"]
    )
    assert ran.exit_code == 0, ran.output
    page = (tmp_path / "out/report.html").read_text()
    assert ran.stdout.count("cannot be estimated\n") == 2 and "cannot be estimated<" in page
    assert "--prior flat" in page
    json.loads((tmp_path / "out/summary.json").read_text(), parse_constant=pytest.fail)
    fit = bc.load(tmp_path / "out").fits["exact"]
    assert fit.parts[0].model.prior == FLAT
    found = fit.coefficients().loc[["a"], ["lower", "upper"]].values
    assert_same_intervals(found, sm.OLS(y, sm.add_constant(x)).fit().conf_int()[[1]], 1e-3)


@pytest.mark.slow
def test_a_study_file_can_ask_for_it(tmp_path):
    settings = 'problems = ["smooth"]\nsizes = [20]\nmodels = ["poly:5"]\nnoises = ["constant"]\n'
    settings += 'methods = ["exact", "ml"]\nreplicates = 2\nprior = "flat"\n'
    (tmp_path / "flat.toml").write_text(settings)
    fits = bc.run_study(tmp_path / "flat.toml", tmp_path / "out", jobs=1).tables["fits"]
    exact, ml = (fits[fits.method == each].rmse.values for each in ("exact", "ml"))
    np.testing.assert_allclose(exact, ml)
