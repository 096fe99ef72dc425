import numpy as np
import pytest
from scipy.special import expit

import bayes_compare as bc
from bayes_compare import arrays
from bayes_compare.models.specs import Spec
from helpers import gaussian_design, line, slow, wave


def test_grid_bases_follow_equation_a_1():
    x = wave(20)[0]
    steps = (x[:, None] - np.linspace(x.min(), x.max(), 5)) / (np.ptp(x) / 5)
    expected = {
        "rbf": gaussian_design(x, 5)[:, 1:],
        "sigmoid": expit(steps),
        "tanh": np.tanh(steps),
    }
    for family, bases in expected.items():
        design = Spec(family, 5).place(x[:, None], np.random.default_rng(0)).features(x[:, None])
        np.testing.assert_allclose(design, np.column_stack([x**0, bases]), atol=1e-12)


def test_with_many_inputs_centres_are_distinct_rows_and_widths_are_mean_distances():
    x = np.repeat(np.random.default_rng(0).standard_normal((10, 3)), 4, axis=0)
    curve = Spec("rbf", 10).place(x, np.random.default_rng(0))
    assert {*map(tuple, curve.centres)} == {*map(tuple, x)}
    assert curve.widths[3] == pytest.approx(np.linalg.norm(x - curve.centres[3], axis=1).mean())


def test_evidence_finds_the_true_order():
    x, y = line(200)
    assert bc.fit(x, y, model="basis").model == "linear"
    fit = bc.fit(x, y + 0.3 * (x - 5) ** 3, model="poly", noise="constant")
    assert fit.model == "poly:3"
    assert fit.ranking().log_evidence.is_monotonic_decreasing
    assert fit.ranking().probability.sum() == pytest.approx(1)


def test_averaging_mixes_the_models_by_their_evidence():
    x, y = wave(40)
    new, fit = [-1.0, 3.5], bc.fit(x, y, model="average", noise="constant")
    ranking = fit.ranking().head(len(fit.parts))
    shares = (ranking.probability / ranking.probability.sum()).to_numpy()
    singles = [bc.fit(x, y, model=name, noise="constant").predict(new) for name in ranking.model]
    means, sds = (np.array([each[name] for each in singles]) for name in ("mean", "total_sd"))
    assert len(singles) > 2
    np.testing.assert_allclose(fit.predict(new)["mean"], shares @ means)
    variance = shares @ (sds**2 + (means - shares @ means) ** 2)
    np.testing.assert_allclose(fit.predict(new).total_sd ** 2, variance)


def test_prior_samples_have_the_prior_covariance():
    x = np.linspace(-1, 1, 5)
    draws = bc.sample_prior(x, "rbf:4", weight_precision=4, noise_precision=10, draws=40_000)
    design = gaussian_design(x, 4)
    np.testing.assert_allclose(np.cov(draws.T), design @ design.T / 4 + np.eye(5) / 10, atol=0.025)


@pytest.mark.parametrize("model", ["linear", "poly:12"])
def test_working_in_blocks_changes_nothing(model, monkeypatch):
    x, y = wave(300)
    whole = bc.fit(x, y, "bootstrap", model, "constant").predict(x)
    monkeypatch.setattr(arrays, "BLOCK_CELLS", 500)
    blocked = bc.fit(x, y, "bootstrap", model, "constant").predict(x)
    np.testing.assert_allclose(blocked.to_dataarray(), whole.to_dataarray(), atol=1e-7)


@pytest.mark.parametrize("method", ["evidence", "map", "bootstrap", slow("hmc"), "ml", "exact"])
def test_degenerate_data_give_finite_bars_and_a_warning(method):
    x, y = wave(40)
    cases = {
        "exact combinations": (np.column_stack([x, 2 * x + 1]), y, "linear"),
        "pass through every row": (x[:8], y[:8], "rbf:25"),
        "fits the data exactly": (x, 1 + x + x**5, "poly:5"),
    }
    for phrase, (inputs, target, model) in cases.items():
        fit = bc.fit(inputs, target, method, model)
        assert np.isfinite(fit.predict(inputs + 0.1).to_dataarray()).all()
        assert np.isfinite(fit.log_density(inputs, target)).all()
        assert any(phrase in text for text in fit.warnings)


def test_prior_samples_take_inputs_in_any_form():
    x = np.linspace(0, 1, 9)
    assert bc.sample_prior({"dose": x}, "rbf:3").identical(bc.sample_prior(x, "rbf:3"))
