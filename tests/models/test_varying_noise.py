"""Input-dependent noise: the thesis's chapter 4 and appendix C."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import logsumexp, softmax
from scipy.stats import loggamma, multivariate_normal
from scipy.stats import t as student

import bayes_compare as bc
from bayes_compare.findings import with_code
from bayes_compare.inference.solvers.dense.marginal import Marginal
from bayes_compare.inference.solvers.dense.mode import CHEAP_EVIDENCE, EVIDENCE, find_mode
from bayes_compare.inference.solvers.dense.noise_floor import ResolvedErrors
from bayes_compare.inference.solvers.dense.objective import Objective
from bayes_compare.inference.solvers.dense.starts import evidence_mode
from helpers import (
    differences,
    fan,
    fan_sd,
    function_variance,
    gaussian_design,
    second_differences,
    slow,
    wave,
)

METHODS = ["evidence", "map", "bootstrap", slow("hmc"), "ml"]
VARIANTS = [
    "evidence:plug_in",
    "evidence:reestimate=cheap",
    "bootstrap:resampling=residual",
    "bootstrap:resampling=wild:combine=balancing",
    "ml:noise_fit=two-stage",
    "ml:penalty=off",
]
SHARED = {"scale": False, "prior": bc.Prior.improper(shared_intercept=True)}


def posed(x, y, model, noise, **options):
    fit = bc.fit(x, y, "evidence", model, noise, **options)
    return fit.parts[0].model, fit.data


@pytest.fixture(scope="module")
def marginal():
    """M at any u and prior precisions of w, and one such point, away from the mode."""
    x, y = fan(30)
    curves = Objective(*posed(x, y, "rbf:5", "rbf:3", **SHARED))

    def at(u, precisions):
        mean = curves.linearise(np.zeros(6), curves.beta(u), precisions)
        return Marginal(mean, curves.noise_jacobian(u), precisions)

    return at, np.array([1.0, 0.8, -0.3, 0.4]), np.linspace(0.5, 3, 6)


def test_the_error_function_is_the_n_by_n_marginal_likelihood(marginal):
    at, u, precisions = marginal
    x, y = fan(30)
    design = gaussian_design(x, 5)
    covariance = design / precisions @ design.T + np.diag(np.exp(-gaussian_design(x, 3) @ u))
    constant = np.log(precisions).sum() / 2 - 15 * np.log(2 * np.pi)
    assert constant - at(u, precisions).value == pytest.approx(
        multivariate_normal(cov=covariance).logpdf(y)
    )


def test_gradient_and_hessian_match_finite_differences(marginal):
    at, u, precisions = marginal
    found = at(u, precisions)
    np.testing.assert_allclose(
        found.gradient, differences(lambda v: at(v, precisions).value, u), rtol=1e-6
    )
    np.testing.assert_allclose(
        found.hessian, differences(lambda v: at(v, precisions).gradient, u), rtol=1e-6
    )


def test_the_derivative_in_alpha_matches_finite_differences(marginal):
    at, u, precisions = marginal
    root = np.linalg.cholesky(np.linalg.inv(at(u, precisions).hessian + np.eye(4)))
    expected = differences(lambda p: np.linalg.slogdet(at(u, p).hessian + np.eye(4))[1], precisions)
    np.testing.assert_allclose(
        at(u, precisions).log_determinant_gradient(root), expected, rtol=1e-5
    )


def test_the_solution_is_stationary_at_all_three_levels():
    model, data = posed(*fan(80), "rbf:5", "rbf:3", **SHARED)
    curves = Objective(model, data)
    point = evidence_mode(model, data, None, replace(EVIDENCE, tolerance=1e-7)).point

    def at(u, alpha):
        mean = curves.linearise(point.weights, curves.beta(u), np.full(6, alpha))
        return Marginal(mean, curves.noise_jacobian(u), np.full(6, alpha))

    def third_level(logs):
        """(4.50), with the terms that depend on α_w through the mode of w."""
        (alpha, noise_alpha), u = np.exp(logs), point.noise_weights
        volume = np.linalg.slogdet(at(u, alpha).hessian + noise_alpha * np.eye(4))[1]
        return at(u, alpha).value + (noise_alpha * u @ u + volume - 6 * logs[0] - 4 * logs[1]) / 2

    u, (alpha,), (noise_alpha,) = point.noise_weights, point.alphas, point.noise_alphas
    np.testing.assert_allclose(at(u, alpha).gradient + noise_alpha * u, 0, atol=1e-4)
    np.testing.assert_allclose(differences(third_level, np.log([alpha, noise_alpha])), 0, atol=1e-4)
    cheap = find_mode(curves, point, CHEAP_EVIDENCE).point
    assert cheap.alphas[0] == pytest.approx(6 / (cheap.weights @ cheap.weights), rel=2e-3)
    assert cheap.noise_alphas[0] == pytest.approx(
        4 / (cheap.noise_weights @ cheap.noise_weights), rel=2e-3
    )


@pytest.mark.parametrize(
    "method", [bc.Evidence(), bc.MAP(), bc.ML(penalty="on"), slow(bc.HMC(draws=2000))]
)
def test_a_constant_noise_curve_gives_the_constant_noise_results(method, monkeypatch):
    """The general code against the closed forms, on the same model."""
    model, data = posed(*wave(50), "rbf:6", "poly:0")
    expected = method.fit(model, data, np.random.default_rng(0)).predict([-2.0, 0.0, 3.5])
    monkeypatch.setattr(type(model), "conjugate", False)
    found = method.fit(replace(model), data, np.random.default_rng(0)).predict([-2.0, 0.0, 3.5])
    tolerance = 0.05 if method.name.startswith("hmc") else 2e-3
    np.testing.assert_allclose(
        found.to_dataarray(), expected.to_dataarray(), rtol=tolerance, atol=tolerance / 10
    )


def test_map_is_the_joint_mode_with_both_precisions_integrated_out():
    x, y = fan(150)
    design, noise_design = gaussian_design(x, 5), gaussian_design(x, 2)

    def cost(both):
        w, u = both[:6], both[6:]
        misfit = np.sum(np.exp(noise_design @ u) * (design @ w - y) ** 2 - noise_design @ u) / 2
        return misfit + 3 * np.log(w @ w) + 1.5 * np.log(u @ u)

    start = np.concatenate([np.linalg.lstsq(design, y)[0], [2, 1, -1]])
    mode = minimize(cost, start, jac="3-point", options={"gtol": 1e-8}).x
    covariance = np.linalg.inv(second_differences(cost, mode))
    found = bc.fit(x, y, "map", "rbf:5", "rbf:2", **SHARED).predict(x)
    np.testing.assert_allclose(found["mean"], design @ mode[:6], atol=1e-4)
    np.testing.assert_allclose(
        found.function_sd**2, function_variance(design, covariance[:6, :6]), rtol=1e-3
    )
    log_normal_mean = np.exp(
        function_variance(noise_design, covariance[6:, 6:]) / 2 - noise_design @ mode[6:]
    )
    np.testing.assert_allclose(found.noise_sd**2, log_normal_mean, rtol=1e-3)


@pytest.mark.slow
@pytest.mark.parametrize("form", ["collapsed", "joint"])
def test_hmc_and_the_model_evidence_match_quadrature(form):
    """A line with a linear noise curve. α_u integrates to a Student's t, which leaves a 3-d grid."""
    x, y = fan(25, seed=3)
    x, y = (x - x.mean()) / x.std(), (y - y.mean()) / y.std()
    axes = np.arange(-1.5, 4, 0.1), np.arange(-3.5, 2, 0.1), np.arange(-12, 7, 0.5)
    level, slope, log_alpha = (each.reshape(-1, 1) for each in np.meshgrid(*axes))
    design, log_beta = np.column_stack([x**0, x]), level + slope * x
    hessian = np.einsum("gn,ni,nj->gij", np.exp(log_beta), design, design)
    hessian[:, 1, 1] += np.exp(log_alpha[:, 0])
    pull, covariance = np.exp(log_beta) * y @ design, np.linalg.inv(hessian)
    weights = np.einsum("gij,gj->gi", covariance, pull)
    log_mass = (log_beta - np.exp(log_beta) * y**2).sum(axis=1) + (pull * weights).sum(axis=1)
    log_mass = (
        log_mass + log_alpha[:, 0] - np.linalg.slogdet(hessian)[1] - 24 * np.log(2 * np.pi)
    ) / 2
    log_mass += (
        loggamma(0.1, -np.log(0.01)).logpdf(log_alpha) + student(0.2, 0, 0.1**0.5).logpdf(slope)
    )[:, 0]
    mass, fit = softmax(log_mass), bc.fit(x, y, bc.HMC(form=form, draws=2500), "linear", "linear")
    found, slope_sd = (
        fit.predict(x),
        np.sqrt(mass @ (covariance[:, 1, 1] + weights[:, 1] ** 2) - (mass @ weights[:, 1]) ** 2),
    )
    assert fit.trusted
    np.testing.assert_allclose(found.noise_sd**2, mass @ np.exp(-log_beta), rtol=0.05)
    assert fit.coefficients().shrunk_estimate["x"] == pytest.approx(
        mass @ weights[:, 1], abs=0.06 * slope_sd
    )
    assert fit.coefficients().shrunk_sd["x"] == pytest.approx(slope_sd, rel=0.05)
    assert fit.ranking().log_evidence[0] == pytest.approx(
        logsumexp(log_mass) + np.log(0.005), abs=0.6
    )


@pytest.mark.parametrize("method", METHODS + VARIANTS)
def test_every_method_recovers_a_known_noise_curve(method):
    new = np.array([-2.0, 0.0, 2.0])
    fit = bc.fit(*fan(1500), method, "rbf:8", "rbf:4")
    assert fit.trusted, fit.warnings
    # Least squares on squared residuals all but ignores the quiet rows.
    rough, found = "two-stage" in method, fit.predict(new).noise_sd
    if rough:
        # Its penalty comes from random folds, which move the quiet end a good deal.
        others = (bc.fit(*fan(1500), method, "rbf:8", "rbf:4", seed) for seed in range(1, 5))
        found = np.median([found, *(each.predict(new).noise_sd for each in others)], axis=0)
    np.testing.assert_allclose(found, fan_sd(new), rtol=0.6 if rough else 0.15)
    assert fit.to_datatree(new)["posterior"]["noise_sd"].dims == ("chain", "draw", "row")


@pytest.mark.slow
def test_experiment_1_of_the_thesis():
    """100 data sets of 10 rows: estimated over true noise variance at the training inputs."""
    rng, ratios = np.random.default_rng(0), {"evidence:plug_in": [], "ml": []}
    prior = bc.Prior(weight_precision=0.1, noise_weight_precision=0.1, shared_intercept=True)
    for x in rng.standard_normal((100, 10)):
        variance = 0.05 + 0.05 * x**2
        y = np.sin(0.35 * np.pi * x) + np.sqrt(variance) * rng.standard_normal(10)
        for method, found in ratios.items():
            fit = bc.fit(x, y, method, "rbf:4", "rbf:4", prior=prior, scale=False)
            found.append([np.mean(fit.predict(x).noise_sd.values ** 2), variance.mean()])
    evidence, ml = (np.divide(*np.mean(found, axis=0)) for found in ratios.values())
    print(f"experiment 1: evidence {evidence:.2f}, ml {ml:.2f}")
    assert 0.8 < evidence < 1.2
    assert ml < 0.7


@pytest.mark.slow
def test_held_out_scores_on_the_motorcycle_data():
    x, y = bc.dataset("motorcycle")
    result = bc.compare(x, y, methods="evidence,hmc", folds=np.arange(133) % 10)
    table, gaps = result.table(), result.differences()
    assert table.log_density["evidence"] >= -4.30
    assert 0.92 <= table.coverage["evidence"] <= 0.98
    assert result.coverage_by_region()["evidence"].min() >= 0.85
    assert -gaps.difference["hmc"] <= table.log_density_se["evidence"]
    assert result.reference.method == "hmc"
    assert any(
        "noise varies with time_ms" in each and "very strong" in each for each in result.findings()
    )


@pytest.mark.parametrize("rows", [30, 100])
def test_auto_stays_constant_on_constant_noise(rows):
    assert sum(bc.fit(*wave(rows, seed)).noise == "constant" for seed in range(30)) >= 27


def test_auto_finds_varying_noise():
    assert all(bc.fit(*fan(100, seed)).noise != "constant" for seed in range(5))


def test_imposing_constant_noise_on_data_that_contradict_it_is_a_finding():
    result = bc.compare(*fan(100), model="rbf:6", methods="evidence", noise="constant")
    assert not result.findings()[0].startswith("Use")
    assert any("the data contradict it" in each for each in result.findings())
    assert with_code(result.fits["evidence"].checks, "noise-held-constant")


def test_exact_leaves_the_noise_of_the_other_methods_alone():
    alone, beside = (
        bc.compare(*fan(100), model="rbf:6", methods=each, folds=0).fits
        for each in ("evidence", "evidence,exact")
    )
    assert beside["evidence"].noise != "constant"
    assert beside["evidence"].predict([0.0]).identical(alone["evidence"].predict([0.0]))
    assert beside["exact"].noise == "constant"
    assert with_code(beside["exact"].checks, "noise-held-constant")


def test_a_method_that_needs_constant_noise_says_so():
    with pytest.raises(bc.InputError, match="constant noise"):
        bc.compare(*fan(40), noise="varying", methods="exact")


def overfitted(method, seed):
    """A fit with 17 or 22 weights to 25 rows, and its least noise sd over the true one."""
    x, y = wave(25, seed)
    fit = bc.fit(x, y, method, "rbf:10", "rbf:5" if seed % 2 else "rbf:10", dependence="none")
    return fit, fit.predict(x).noise_sd.min().item() / 0.3


@pytest.mark.parametrize("method", METHODS)
def test_with_25_rows_a_prior_keeps_the_noise_from_collapsing(method):
    for seed in range(2 if method == "hmc" else 12):
        fit, least = overfitted(method, seed)
        assert least > 1 / 4, seed
        assert not any("noise collapsed" in each for each in fit.warnings), seed


def test_with_25_rows_and_no_penalty_the_noise_collapses_and_the_fit_says_so():
    fits = [overfitted("ml:penalty=off", seed) for seed in range(12)]
    assert all("The curve spends 11 of" in " ".join(fit.warnings) for fit, _ in fits)
    collapsed = [fit for fit, least in fits if least < 1 / 10]
    assert len(collapsed) >= 9
    for fit in (fit for fit, least in fits if least < 1 / 4):
        assert not fit.trusted
        assert "Use a simpler noise curve" in " ".join(fit.warnings)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("noise", ["poly:3", "rbf:5"])
def test_far_outside_the_data_the_noise_stays_at_its_edge_value(method, noise):
    x, y = fan(100)
    fit = bc.fit(x, y, method, "rbf:6", noise)
    far, edge = fit.predict([-1e9, 1e9]), fit.predict([x.min(), x.max()])
    assert np.isfinite(far.to_dataarray()).all()
    np.testing.assert_allclose(far.noise_sd, edge.noise_sd)


def test_doubt_about_the_noise_curve_widens_the_bars_unless_plugged_in():
    x, y = fan(40)
    full, plain = (
        bc.fit(x, y, each, "rbf:6", "rbf:3") for each in ("evidence", "evidence:plug_in")
    )
    assert (full.predict(x).noise_sd > plain.predict(x).noise_sd).all()
    assert (full.predict(x).function_sd >= plain.predict(x).function_sd).all()
    draws = full.to_datatree(draws=10_000)["posterior"]["noise_sd"]
    np.testing.assert_allclose(
        (draws**2).mean(("chain", "draw")), full.predict(x).noise_sd ** 2, rtol=0.03
    )


@pytest.mark.parametrize("noise", ["constant", "rbf:4"])
@pytest.mark.parametrize("method", METHODS)
def test_a_stated_noise_level_holds_as_firmly_as_the_user_says(method, noise):
    x, y = wave(300)
    firm, loose = (bc.Prior(noise_level=50, noise_weight_precision=each) for each in (1e6, None))
    for prior, expected, tolerance in [(firm, 50, 0.01), (loose, 30, 0.3)]:
        found = bc.fit(x, 100 * y, method, "rbf:6", noise, prior=prior).predict([-2, 0, 2])
        np.testing.assert_allclose(found.noise_sd, expected, rtol=tolerance)


def test_normalised_bases_give_the_same_prior_at_every_input():
    """(C.11), (C.12)."""
    model, data = posed(*wave(40), "linear", "rbf:4", prior=bc.Prior(noise_level=0.5), scale=False)
    np.testing.assert_allclose(np.linalg.norm(model.noise.features(3 * data.x), axis=1), 1)
    np.testing.assert_allclose(model.noise.values(np.zeros((1, 5)), data.x), np.log(1 / 0.5**2))


@pytest.mark.parametrize("method", ["evidence", "map", "bootstrap", "ml"])
def test_results_do_not_depend_on_units(method):
    x, y = fan(60)
    plain, moved = bc.fit(x, y, method), bc.fit(x + 2000, y * 1e-7, method)
    assert plain.noise == moved.noise != "constant"
    found, expected = moved.predict(x + 2000).to_dataarray() * 1e7, plain.predict(x).to_dataarray()
    np.testing.assert_allclose(found[:6], expected[:6], atol=1e-5)
    # An end of the bootstrap's band is one member, and is not averaged over them all.
    np.testing.assert_allclose(found[6:], expected[6:], atol=1e-3)


@pytest.mark.parametrize(("problem", "varies"), [(wave, False), (fan, True)])
def test_a_large_table_is_screened_on_a_sample_and_fitted_on_all_rows(problem, varies):
    x, y = problem(25_000)
    fit = bc.fit(x, y, model="rbf:6")
    assert (fit.noise != "constant", fit.varying_log_odds > 0) == (varies, varies)
    assert fit.predict([0]).identical(bc.fit(x, y, model="rbf:6", noise=fit.noise).predict([0]))
    assert bool(with_code(bc.fit(x, y, "exact", "rbf:6").checks, "noise-held-constant")) == varies


def uniform(rows, seed):
    rng = np.random.default_rng(seed)
    return rng, rng.uniform(0, 1, rows)


@pytest.mark.parametrize("model", ["gp", pytest.param("basis", marks=pytest.mark.slow)])
@pytest.mark.parametrize("kind", ["rounded", "counts", "ratings"])
def test_auto_passes_over_a_noise_curve_that_collapses_on_ties(kind, model):
    rng, x = uniform(80, {"rounded": 2, "counts": 1, "ratings": 3}[kind])
    draw = {
        "rounded": lambda x: np.round(3 * x + 0.05 * rng.standard_normal(len(x))),
        "counts": lambda x: rng.poisson(np.exp(7 * x - 5)),
        "ratings": lambda x: np.clip(np.round(8 * x - 1 + 0.4 * rng.standard_normal(len(x))), 1, 5),
    }[kind]
    y, new = draw(x), np.linspace(x.min(), x.max(), 500)
    assert not bc.fit(x, y, model=model, noise="varying").trusted
    fit = bc.fit(x, y, model=model)
    found, unseen = fit.predict(new), draw(new)
    assert fit.trusted
    assert 0.01 < found.total_sd.min() <= found.total_sd.max() < 10 * y.std()
    assert ((found.lower <= unseen) & (unseen <= found.upper)).mean() > 0.88


@pytest.mark.parametrize("method", ["evidence", "map", "bootstrap"])
def test_a_process_does_not_take_the_ties_of_a_rounded_target_for_zero_noise(method):
    x = uniform(100, 0)[1]
    fit = bc.fit(x, 10 * np.round(2 * x), method)
    assert fit.predict([0.5]).noise_sd.item() == pytest.approx(10 / np.sqrt(12), rel=0.35)
    assert any("steps of 10" in each for each in fit.warnings)


def test_the_prior_against_unresolved_noise_has_the_slope_of_its_cost():
    rng = np.random.default_rng(0)
    doubt, log_beta = rng.lognormal(0, 2, 30), rng.normal(2, 2, 30)
    errors = ResolvedErrors(rng.random(30), rng.random(30), doubt, doubt=doubt, weight=2.0)
    np.testing.assert_allclose(
        errors.derivatives(np.exp(log_beta))[0],
        differences(lambda at: errors.costs(np.exp(at)).sum(), log_beta),
        atol=1e-6,
    )


@pytest.mark.slow
def test_map_does_not_dive_at_the_last_rows_of_the_motorcycle_data():
    """In one of these folds the curve can pass through them. Constant noise scores about −4.6."""
    result = bc.compare(*bc.dataset("motorcycle"), model="basis", methods="map")
    assert result.table().log_density["map"] > -4.35


def test_the_bootstrap_keeps_some_noise_when_its_members_explain_every_error():
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 1, (300, 4))
    y = np.exp(2 * x[:, 0]) * (1 + 0.3 * x[:, 1] * x[:, 2]) + 0.01 * rng.standard_normal(300)
    fit = bc.fit(x[:60], y[:60], "bootstrap", "mlp:8", "constant")
    assert fit.predict(x[:1]).noise_sd > 0.005
    assert np.median(fit.log_density(x[60:], y[60:])) > 0


def test_a_far_row_of_a_long_tailed_input_does_not_make_the_noise_run_away():
    rng = np.random.default_rng(0)
    assets = np.append(rng.exponential(1, 600), 60)
    y = np.exp(rng.normal(4, 0.2 * np.exp(0.25 * np.minimum(assets, 4))))
    fit = bc.fit({"assets": assets}, y, model="~ assets", noise="linear", transform="log")
    assert fit.trusted
    assert fit.predict({"assets": [60]}).noise_sd.item() < 10 * y.std()


def test_the_typical_error_bar_is_the_median_over_the_rows():
    x, y = fan(80)
    result = bc.compare(x, y, model="poly:3", noise="linear", methods="evidence", folds=0)
    expected = np.median(result.fits["evidence"].predict(x).total_sd)
    assert result.table().total_sd.item() == pytest.approx(expected)
