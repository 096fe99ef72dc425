"""Networks: their derivatives, their error bars, and what the comparison does about them."""

import numpy as np
import pandas as pd
import pytest

import bayes_compare as bc
from bayes_compare.inference.solvers.choice import solver_for
from bayes_compare.inference.solvers.dense.laplace import INDEFINITE
from bayes_compare.models.curves.network import Network
from bayes_compare.models.variables import unknowns_at
from helpers import differences, fan, fan_sd, function_variance, second_differences, wave

OPTIMISERS = ["evidence", "map", "bootstrap", "ml"]


def ridge(rows, seed=0):
    """Two inputs matter and two do not."""
    rng = np.random.default_rng(seed)
    x = pd.DataFrame(rng.standard_normal((rows, 4)), columns=["idle", "bent", "spare", "straight"])
    return x, np.sin(2 * x.bent) + 0.5 * x.straight + 0.1 * rng.standard_normal(rows)


@pytest.fixture(scope="module")
def surface():
    """Away from the mode, where the residuals make the outer product wrong."""
    found = bc.ErrorSurface.of(bc.fit(*ridge(40), "evidence:restarts=1", "mlp:2", "constant"))
    return found.at(found.weights + np.random.default_rng(0).normal(0, 0.3, len(found.weights)))


def test_the_tangent_has_the_values_and_the_scaled_slopes():
    rng, network = np.random.default_rng(0), Network(3, 4)
    features, factors = network.features(rng.standard_normal((7, 3))), rng.uniform(1, 2, 7)
    weights = network.initial(rng)
    values, scaled_slopes = network.tangent(weights, features)
    np.testing.assert_allclose(values, network.forward(np, weights, features))
    for row, factor in enumerate(factors):
        expected = differences(lambda w, row=row: network.forward(np, w, features)[row], weights)
        np.testing.assert_allclose(scaled_slopes(factors)[row], factor * expected, atol=1e-7)


def test_the_gradient_matches_finite_differences(surface):
    expected = differences(lambda w: surface.at(w).value(), surface.weights)
    np.testing.assert_allclose(surface.gradient(), expected, rtol=1e-6, atol=1e-5)


@pytest.mark.parametrize(
    ("way", "tolerance"),
    [("r-operator", 1e-12), ("gradient-differences", 1e-6), ("error-differences", 1e-5)],
)
def test_the_exact_hessians_agree(surface, way, tolerance):
    exact = surface.hessian("backpropagation")
    assert np.abs(surface.hessian(way) - exact).max() < tolerance * np.abs(exact).max()


def test_the_outer_product_differs_by_no_more_than_weyls_bound(surface):
    """(2.11)."""
    exact, outer = surface.hessian(), surface.hessian("outer-product")
    shifts = np.linalg.eigvalsh(exact) - np.linalg.eigvalsh(outer)
    low, *_, high = np.linalg.eigvalsh(exact - outer)
    assert np.abs(shifts).max() > 1
    assert low <= shifts.min() <= shifts.max() <= high


def test_the_outer_product_is_exact_without_residuals():
    x = np.linspace(-2, 2, 30)
    fit = bc.fit(x, np.tanh(2 * x), "evidence:restarts=1", "mlp:1", "constant")
    found = bc.ErrorSurface.of(fit)
    exact = found.hessian()
    assert np.abs(found.hessian("outer-product") - exact).max() < 1e-6 * np.abs(exact).max()


def test_the_exact_hessian_gives_the_bars_of_a_finite_difference_one():
    x, y = wave(200)
    prior = bc.Prior(weight_precision=0.1, noise_precision=10, shared_intercept=True)

    def curve(w):
        return w[0] + np.tanh(x[:, None] * w[5:] + w[3:5]) @ w[1:3]

    for method in ("evidence", "map"):
        fit = bc.fit(x, y, f"{method}:hessian=exact:restarts=1", "mlp:2", prior=prior, scale=False)
        mode = bc.ErrorSurface.of(fit).weights
        hessian = second_differences(
            lambda w: (10 * np.sum((curve(w) - y) ** 2) + 0.1 * w @ w) / 2, mode
        )
        expected = function_variance(differences(curve, mode), np.linalg.inv(hessian))
        np.testing.assert_allclose(fit.predict(x).function_sd ** 2, expected, rtol=1e-3)


def test_an_indefinite_hessian_is_reported_and_the_outer_product_used(monkeypatch):
    x, y = wave(60)
    monkeypatch.setattr(
        "bayes_compare.models.curves.network.Network.second_order_term",
        lambda self, *_: -1e6 * np.eye(self.size),
    )
    for method in (bc.Evidence, bc.MAP):
        outer, exact = (
            bc.fit(x, y, method(hessian=way, restarts=1), "mlp:2", "constant")
            for way in ("outer", "exact")
        )
        assert INDEFINITE in exact.checks
        np.testing.assert_allclose(
            exact.predict(x).function_sd, outer.predict(x).function_sd, rtol=0.1
        )


@pytest.mark.parametrize("method", OPTIMISERS)
def test_the_function_sd_is_larger_in_a_gap(method):
    x, y = wave(200, noise=0.1)
    kept = np.abs(x) > 1.2
    gap, *sides = (
        bc.fit(x[kept], y[kept], method, "mlp:6", "constant").predict([0, -2, 2]).function_sd
    )
    assert gap > 1.5 * max(sides)


@pytest.mark.parametrize("method", OPTIMISERS)
@pytest.mark.parametrize("noise", [0.05, 5])
def test_small_and_large_noise_are_recovered(method, noise):
    x, y = wave(200, noise=noise)
    assert bc.fit(x, y, method, "mlp:6", "constant").predict([0]).noise_sd == pytest.approx(
        noise, rel=0.2
    )


@pytest.mark.parametrize("method", OPTIMISERS)
@pytest.mark.parametrize("noise", ["rbf:4", "mlp:2"])
def test_a_network_with_varying_noise(method, noise):
    new = np.array([-2.0, 0.0, 2.0])
    found = bc.fit(*fan(600), method, "mlp:3", noise).predict(new)
    np.testing.assert_allclose(found.noise_sd, fan_sd(new), rtol=0.25)
    assert (np.abs(found["mean"] - np.sin(new)) < 4 * found.function_sd).all()


@pytest.mark.parametrize("method", OPTIMISERS)
def test_twelve_units_on_ten_rows_give_finite_bars_and_a_warning(method):
    fit = bc.fit(*wave(10), method, "mlp:12")
    assert np.isfinite(fit.predict(np.linspace(-9, 9, 7)).to_dataarray()).all()
    assert any("37 weights for 10 rows" in each for each in fit.warnings)


@pytest.mark.parametrize(("model", "groups"), [("mlp:4", "auto"), ("linear", "input")])
def test_inputs_of_pure_noise_rank_last(model, groups):
    x, y = ridge(300)
    result = bc.compare(
        x,
        y + x.bent,
        model=model,
        noise="constant",
        methods="evidence",
        folds=0,
        prior=bc.Prior(groups=groups),
    )
    table = result.relevance()
    assert list(table.index[:2]) == ["bent", "straight"]
    assert table.precision[2:].min() > 2 * table.precision[:2].max()
    assert "prior precision" in result.to_html()


@pytest.mark.parametrize(("groups", "count"), [("single", 1), ("layer", 3), ("input", 6)])
def test_precisions_can_be_shared_by_all_weights_a_layer_or_an_input(groups, count):
    x, y = ridge(150)
    fit = bc.fit(x, y, "evidence:restarts=1", "mlp:4", "constant", prior=bc.Prior(groups=groups))
    assert len(fit.parts[0].model.weight_prior.members) == count
    assert fit.predict(x[:1]).noise_sd == pytest.approx(0.1, rel=0.3)


def test_a_committee_adds_its_spread_to_the_function_variance():
    """(4.57)."""
    x, y = wave(40)
    fit, new = bc.fit(x, y, "evidence:restarts=4", "mlp:4", "constant"), np.array([[5.0]])
    members = [bc.Fit.of(part.model, fit.data, part.posterior).predict(new) for part in fit.parts]
    means, variances = ([each[name].item() for each in members] for name in ("mean", "function_sd"))
    assert np.var(means) > 0
    assert fit.predict(new).function_sd ** 2 == pytest.approx(
        np.var(means) + np.mean(np.square(variances))
    )
    assert (
        len(bc.fit(x, y, "evidence:restarts=4:committee=evidence", "mlp:4", "constant").parts) == 2
    )


def test_mlp_chooses_its_size_and_survives_saving(tmp_path):
    x, y = ridge(120)
    result = bc.compare(x, y, model="mlp", noise="constant", methods="evidence", folds=0)
    fit = result.fits["evidence"]
    assert fit.model == fit.ranking().model[0]
    assert len(fit.ranking()) > 1
    assert len(fit.parts) == 5
    result.save(tmp_path)
    assert bc.load(tmp_path).fits["evidence"].predict(x).identical(fit.predict(x))


def test_the_search_stays_with_a_basis_and_says_when_a_network_is_better():
    def said(x, y):
        result = bc.compare(x, y, model="basis", noise="constant", methods="evidence", folds=0)
        assert not result.fits["evidence"].model.startswith("mlp")
        return any(each.startswith("A network would clearly") for each in result.findings())

    assert said(*ridge(300))
    assert not said(*wave(300))


def test_the_collapsed_gradient_holds_with_little_noise():
    fit = bc.fit(*wave(60, noise=1e-4), "evidence:restarts=1", "mlp:8", "constant")
    optimum = solver_for(fit.parts[0].model, fit.data).for_sampling(np.random.default_rng(1), True)
    collapsed, at = optimum.collapsed(True), unknowns_at(optimum.point, optimum.model)
    at["weights"] = at["weights"][collapsed.outer :] + 1e-3
    expected = differences(
        lambda w: collapsed.log_likelihood(at | {"weights": w})[0], at["weights"], 1e-4
    )
    found = collapsed.log_likelihood(at)[1]["weights"]
    assert np.abs(found - expected).max() < 0.01 * np.abs(expected).max()


@pytest.mark.slow
def test_hmc_on_a_network_holds_out_one_fifth_and_is_the_reference_only_if_converged():
    x, y = wave(60)
    y += 2 * np.tanh(x) - np.sin(x)  # One unit is enough, so no other can wander.
    options = {"model": "mlp:1", "noise": "constant"}
    good = bc.compare(x, y, methods="evidence,hmc", **options)
    assert [each.sizes["row"] for each in good.held_out.values()] == [12, 12]
    assert good.reference.method == "hmc"
    assert good.table().noise_sd["hmc"] == pytest.approx(0.3, rel=0.2)
    assert good.agreement().function_sd_ratio["inside", "evidence"] == pytest.approx(1, abs=0.25)
    short = bc.compare(
        x, y, methods=["evidence", bc.HMC(draws=20, tune=20, retry=False)], folds=0, **options
    )
    assert short.reference is None
    assert list(short.table().trusted) == [True, False]
