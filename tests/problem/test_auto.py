"""`auto` is a Gaussian process, and a basis under a prior about weights. `stack` adds networks to it."""

from functools import cache

import numpy as np
import pytest
from scipy import integrate, stats

import bayes_compare as bc
from bayes_compare.selection.stack import likely_share
from helpers import line, wave

NEW = np.array([-2.0, 0.5, 2.0])


class LeastSquares:
    """A user's method, which knows only weights."""

    name = "own"

    def fit(self, model, data, rng):
        design = model.mean.features(data.x)
        weights = np.linalg.lstsq(design, data.y)[0]
        log_beta = -np.log(np.mean((data.y - design @ weights) ** 2))
        posterior = bc.Posterior(weights[None], model.noise.constant(log_beta)[None])
        return bc.Fit.of(model, data, posterior)


@pytest.fixture
def reloaded(tmp_path, monkeypatch):
    monkeypatch.setattr(bc.Comparison, "_page", lambda *_: False)

    def reload(result):
        result.save(tmp_path)
        return bc.load(tmp_path)

    return reload


def test_a_users_method_gets_the_basis_of_the_process_and_changes_no_other():
    x, y = wave(80, noise=0.1)
    alone = bc.fit(x, y, noise="constant")
    result = bc.compare(x, y, methods=["evidence", LeastSquares()], noise="constant", folds=2)
    assert not result.errors
    assert [each.model for each in result.fits.values()] == ["gp", "gp"]
    assert result.fits["evidence"].predict(NEW).identical(alone.predict(NEW))
    np.testing.assert_allclose(result.fits["own"].predict(NEW)["mean"], np.sin(NEW), atol=0.2)


@pytest.mark.parametrize(
    "prior", [bc.Prior.improper(), bc.Prior(shared_intercept=True), bc.Prior(weight_precision=1)]
)
def test_a_prior_about_weights_gets_a_basis(prior):
    auto, basis = (bc.fit(*wave(30), model=each, prior=prior) for each in ("auto", "basis"))
    assert auto.predict(NEW).identical(basis.predict(NEW))


def test_exact_runs_on_the_process():
    fit = bc.fit(*wave(60), "exact")
    found = fit.predict(NEW)
    assert (fit.model, fit.noise) == ("gp", "constant")
    np.testing.assert_array_less(abs(found["mean"] - np.sin(NEW)), 3 * found.function_sd)
    np.testing.assert_allclose(found.noise_sd, 0.3, rtol=0.2)


@pytest.mark.parametrize("model", ["auto", "gp"])
def test_a_process_has_no_coefficients_and_says_what_to_type(model):
    with pytest.raises(bc.InputError, match='model="linear"'):
        bc.fit(*line(40), model=model).coefficients()


def test_the_likely_share_is_its_posterior_mean():
    first, second = np.random.default_rng(0).normal([[0.3], [0.0]], 1, (2, 40))

    def density(share):
        return stats.beta(2, 2).pdf(share) * np.prod(
            share * np.exp(first) + (1 - share) * np.exp(second)
        )

    total, moment = (integrate.quad(lambda s, n=n: s**n * density(s), 0, 1)[0] for n in (0, 1))
    assert likely_share(first, second) == pytest.approx(moment / total, abs=1e-3)
    assert likely_share(first, first) == pytest.approx(0.5)
    # Three rows that only the first can explain make the posterior Beta(5, 2).
    assert likely_share(np.zeros(3), np.full(3, -np.inf)) == pytest.approx(5 / 7, abs=1e-3)


@cache
def stacked():
    method = bc.Evidence(restarts=2, plug_in=True)
    return bc.compare(*wave(50), model="stack", noise="constant", methods=[method], folds=0)


def test_a_stack_is_the_mixture_of_its_parts():
    (fit,), y = stacked().fits.values(), np.array([-1.0, 0.0, 2.0])
    share = sum(part.share for part in fit.parts if part.model.name == "gp")
    assert fit.model == "stack"
    assert 0.1 < share < 0.9
    assert share != pytest.approx(0.5)
    assert sum(part.share for part in fit.parts) == pytest.approx(1)
    densities = [
        part.share * np.exp(bc.Fit.of(part.model, fit.data, part.posterior).log_density(NEW, y))
        for part in fit.parts
    ]
    np.testing.assert_allclose(fit.log_density(NEW, y), np.log(sum(densities)))
    found = fit.predict(NEW)
    np.testing.assert_array_less(abs(found["mean"] - np.sin(NEW)), 3 * found.function_sd)
    np.testing.assert_allclose(fit.covariance(NEW).diagonal(), found.function_sd**2)
    draws = fit.to_datatree(NEW)["posterior"]["function"]
    np.testing.assert_allclose(draws.std(("chain", "draw")), found.function_sd, rtol=0.1)


def test_a_stack_is_saved(reloaded):
    (fit,), (loaded,) = stacked().fits.values(), reloaded(stacked()).fits.values()
    assert loaded.model == "stack"
    assert loaded.predict(NEW).identical(fit.predict(NEW))
