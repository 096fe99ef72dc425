"""What must hold for every method. test_combinations.py crosses them with every kind of model."""

from dataclasses import dataclass

import arviz_stats
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import bayes_compare as bc
from bayes_compare.methods.registry import BASE_METHODS
from helpers import line, slow, wave

PLAIN = [slow(name) if name == "hmc" else name for name in BASE_METHODS]
VARIANTS = [
    "bootstrap:resampling=residual",
    "bootstrap:resampling=wild:combine=balancing",
    "ml:penalty=on",
]


@pytest.mark.parametrize("method", [*PLAIN, *VARIANTS, slow("hmc:form=joint")])
def test_400_rows_of_a_line_give_the_textbook_interval(method):
    x, y = line(400)
    new, textbook = np.array([0.0, 5.0, 12.0]), stats.linregress(x, y)
    sd = np.sqrt(np.sum((y - textbook.intercept - textbook.slope * x) ** 2) / 398)
    leverage = 1 / 400 + (new - x.mean()) ** 2 / (400 * x.var())
    mean = textbook.intercept + textbook.slope * new
    half = stats.t.ppf(0.975, 398) * sd * np.sqrt(1 + leverage)
    fit = bc.fit(x, y, method, "linear")
    found = fit.predict(new)
    # 200 replicates know an sd to 5%, and balancing moves the centre by a part of that sd.
    # Dividing by N and using a Gaussian for the t, as ml does, narrows the interval by 0.55%.
    loose = "bootstrap" in method or "joint" in method
    ends = 0.1 if "balancing" in method else 0.02 if loose else 0.01
    np.testing.assert_allclose(
        [found.lower, found.upper], [mean - half, mean + half], atol=ends * half[0]
    )
    np.testing.assert_allclose(
        found.function_sd, sd * np.sqrt(leverage), rtol=0.2 if loose else 0.01
    )
    assert fit.coefficients().sd["x"] == pytest.approx(textbook.stderr, rel=0.2 if loose else 0.01)


@pytest.mark.parametrize("method", PLAIN)
@pytest.mark.parametrize(("origin", "unit"), [(1990, 1.0), (0, 1e-7), (0, 1e7)])
def test_results_do_not_depend_on_units_or_origin(method, origin, unit):
    """Rounding sends chains apart, and on a Gaussian process their sampling error is a tenth."""
    model = "basis" if method == "hmc" else "auto"
    x = np.arange(31.0)
    y = np.sin(x / 5) + 0.2 * np.random.default_rng(0).standard_normal(31)
    new = np.array([-2.0, 10.5, 30.0])
    plain = bc.fit(x, y, method, model, "constant")
    moved = bc.fit(x + origin, (y + 3) * unit, method, model, "constant")
    expected, found = plain.predict(new), moved.predict(new + origin) / unit
    tolerance = 0.03 if method == "hmc" else 1e-6
    assert moved.model == plain.model
    for name in ("function_sd", "noise_sd"):
        np.testing.assert_allclose(found[name], expected[name], rtol=tolerance)
    for name in ("mean", "lower", "upper"):
        assert (abs(found[name] - 3 - expected[name]) < 3 * tolerance * expected.total_sd).all()
    shifted = moved.log_density(x + origin, (y + 3) * unit) + np.log(unit)
    np.testing.assert_allclose(shifted, plain.log_density(x, y), atol=3 * tolerance)


@pytest.mark.parametrize("method", ["bootstrap", slow("hmc")])
def test_another_seed_gives_other_numbers(method):
    first, other = (bc.fit(*wave(30), method, "rbf:5", seed=s).predict([0.0]) for s in (1, 2))
    assert not first.identical(other)


@pytest.mark.parametrize("method", PLAIN)
def test_with_six_rows_the_intercept_is_uncertain(method):
    x, y = np.arange(6.0), np.array([5.1, 4.7, 5.4, 5.3, 4.6, 5.0])
    found = bc.fit(x, y, method, "linear").predict([2.5])
    assert found.function_sd[0] > 0.8 * y.std() / np.sqrt(6)


@pytest.mark.parametrize("method", PLAIN)
@pytest.mark.parametrize(
    "model", ["linear", "poly:2", "rbf:25", "sigmoid:25", "tanh:25", "average"]
)
def test_every_model_fits_several_inputs(method, model):
    rng = np.random.default_rng(0)
    x = pd.DataFrame(rng.uniform(-1, 1, (200, 2)), columns=["a", "b"])
    truth = x.a - 0.5 * x.b
    fit = bc.fit(x, truth + 0.1 * rng.standard_normal(200), method, model, "constant")
    found = fit.predict(x[["b", "a"]])
    assert np.sqrt(np.mean((found["mean"].values - truth) ** 2)) < 0.07
    np.testing.assert_allclose(found.noise_sd, 0.1, rtol=0.25)
    np.testing.assert_allclose(found.total_sd**2, found.function_sd**2 + found.noise_sd**2)


@pytest.mark.stack
@pytest.mark.parametrize("method", PLAIN)
def test_draws_agree_with_predictions_and_arviz_reads_them(method):
    x, y = wave(40)
    fit = bc.fit(x, y, method, "poly:3", "constant")
    tree, found = fit.to_datatree(draws=5000), fit.predict(x)
    function = tree["posterior"]["function"]
    assert (abs(function.mean(("chain", "draw")) - found["mean"]) < 0.03 * found.function_sd).all()
    np.testing.assert_allclose(function.std(("chain", "draw")), found.function_sd, rtol=0.025)
    summary = arviz_stats.summary(tree, var_names="coefficient", kind="stats", round_to="none")
    np.testing.assert_allclose(summary["sd"], fit.coefficients().shrunk_sd, rtol=0.025)
    assert ("log_likelihood" in tree) == (method in ("hmc", "exact"))


def test_draws_have_the_covariance_of_the_formula():
    x, y = wave(25)
    prior = bc.Prior(weight_precision=2, noise_precision=9, shared_intercept=True)
    design = np.vander(x, 4, increasing=True)
    expected = np.linalg.inv(9 * design.T @ design + 2 * np.eye(4))
    tree = bc.fit(x, y, model="poly:3", prior=prior, scale=False).to_datatree(draws=10_000)
    found = np.cov(tree["posterior"]["coefficient"].values.reshape(-1, 4).T)
    sds = np.sqrt(np.diag(expected))
    assert (abs(found - expected) / np.outer(sds, sds)).max() < 4 * np.sqrt(2 / 40_000)


@dataclass(frozen=True)
class Average:
    """A user's own method: the mean of the target, whatever the input."""

    name: str = "average"

    def fit(self, model, data, rng):
        weights = np.zeros((1, model.mean.size))
        weights[0, 0] = data.y.mean()
        return bc.Fit.of(model, data, bc.Posterior(weights, [[-np.log(data.y.var())]]))


def test_a_users_own_method_is_compared_saved_and_reported(tmp_path):
    x, y = wave(40)
    bc.compare(x, y, model="rbf:5", noise="constant", methods=["evidence", Average()]).save(
        tmp_path
    )
    result = bc.load(tmp_path)
    assert result.table().noise_sd["average"] == pytest.approx(y.std())
    assert list(result.differences().index) == ["evidence", "average"]
    assert 'data-method="average"' in (tmp_path / "report.html").read_text()


def test_a_users_method_that_ignores_the_noise_curve_is_told_so():
    with pytest.raises(
        bc.InputError, match=r"noise_weights must have the shape \(1, 4\), not \(1, 1\)"
    ):
        bc.fit(*wave(40), Average(), "linear", "rbf:3")


@pytest.mark.parametrize("method", ["bootstrap", "bootstrap:combine=bumping", "exact"])
def test_the_covariance_is_that_of_the_draws(method):
    fit, new = bc.fit(*wave(40), method, "rbf:6", "constant"), [-3.5, -1.0, 0.0, 2.0]
    draws = fit.to_datatree(new, draws=5000)["posterior"]["function"].values.reshape(-1, 4)
    found, sds = fit.covariance(new), fit.predict(new).function_sd.values
    np.testing.assert_allclose(np.diag(found), sds**2)
    assert (abs(found - np.cov(draws.T)) / np.outer(sds, sds)).max() < 4 * np.sqrt(2 / 20_000)


def test_working_in_blocks_of_rows_changes_nothing(monkeypatch, tmp_path):
    x, y = wave(60)

    def results(name):
        result = bc.compare(
            x, y, model="rbf:5", noise="linear", methods="evidence,bootstrap", folds=2
        )
        monkeypatch.setattr(bc.Comparison, "_page", lambda *_: False)
        result.save(tmp_path / name)
        kernel = result.fits["bootstrap"].effective_kernel(x[:3])
        return (
            pd.read_csv(tmp_path / name / "predictions.csv"),
            result.held_out["bootstrap"],
            kernel,
        )

    whole = results("whole")
    monkeypatch.setattr("bayes_compare.arrays.BLOCK_CELLS", 200)
    table, held_out, kernel = results("blocks")
    pd.testing.assert_frame_equal(table, whole[0], rtol=1e-6)
    np.testing.assert_allclose(held_out.to_dataframe(), whole[1].to_dataframe(), rtol=1e-6)
    np.testing.assert_allclose(kernel, whole[2], atol=1e-8)
