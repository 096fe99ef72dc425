"""Every method with every curve family, kind of noise and fixed hyperparameter.

The manual's tables say which combinations work. Each of those must recover a known truth, and each
of the rest must be refused before the method starts.
"""

import re
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import product

import numpy as np
import pytest
from scipy import stats

import bayes_compare as bc
import crossed_models
from bayes_compare.methods import METHODS
from bayes_compare.models.curves import FAMILIES
from bayes_compare.models.likelihoods import LIKELIHOODS
from helpers import ROOT, slow


def read_tables():
    """The page's tables, each as {row: {column: cell}}."""
    text = (ROOT / "docs/extensions.md").read_text().replace("`", "")
    for table in re.findall(r"(?:^\|.*\n)+", text, re.MULTILINE):
        head, _, *rows = (re.split(r"\s*\|\s*", line)[1:-1] for line in table.splitlines())
        yield {row[0]: dict(zip(head[1:], row[1:], strict=True)) for row in rows}


BY_METHOD, BY_HYPERPARAMETER = read_tables()

ROWS, WEIGHTS, SD = 120, 5, 0.5
X, NEW = np.linspace(0, 10, ROWS), np.array([2.0, 5.0, 8.0])
FIXED = {"noise_precision": SD**-2, "weight_precision": 0.1, "noise_weight_precision": 2.0}
SAMPLERS = ("hmc", "variational")
CHEAP = {
    "evidence": bc.Evidence(restarts=1),
    "map": bc.MAP(restarts=1),
    "bootstrap": bc.Bootstrap(replicates=20),
    "hmc": bc.HMC(chains=2, draws=60, tune=100, max_depth=6, retry=False),
    "variational": bc.Variational(steps=1200, draws=400),
    "conformal": bc.Conformal(base=bc.Evidence(restarts=1), folds=2),
}


def truth(x):
    return 20 + 4 * np.tanh((x - 5) / 4)


def slope(x):
    return np.cosh((x - 5) / 4) ** -2


def growing(x):
    return SD * np.exp((x - 5) / 5)


def even_sample(quantile):
    """Quantiles in golden-ratio order, so that every stretch of rows is a fair sample. An
    estimate is then far nearer the truth than random rows would allow."""
    ranks = np.argsort(np.argsort(np.arange(1, ROWS + 1) * (np.sqrt(5) - 1) / 2 % 1))
    return quantile((ranks + 0.5) / ROWS)


@dataclass(frozen=True)
class Noise:
    """One kind of noise: its rows in the manual's tables, how to ask for it, the errors at X, and
    their true sd at NEW. `reach` is half the width of their 95% interval, in units of that sd.
    Gaussian rows with the sd `training_sd` would say as much about the curve as the training rows."""

    rows: tuple[str, ...]
    options: dict
    errors: np.ndarray
    sd: np.ndarray | float
    reach: float = 1.96
    new: dict = field(default_factory=dict)
    training_sd: np.ndarray | float | None = None


Z, T = even_sample(stats.norm.ppf), even_sample(stats.t(5).ppf)
T_SD, T_REACH = stats.t(5).std(), stats.t(5).ppf(0.975) / stats.t(5).std()
# The Fisher information about the centre of a t is (ν + 1) / (ν + 3).
T_TRAINING_SD = np.sqrt(8 / 6)
OWN_SD, NEW_OWN_SD, INPUT_SD = np.resize([0.1, 0.3, 0.6], ROWS), np.array([0.1, 1.0, 0.4]), 0.6
BRANCHES = stats.Mixture([stats.Normal(mu=-0.96, sigma=0.28), stats.Normal(mu=0.96, sigma=0.28)])
NOISES = {
    "gaussian": Noise(("Constant Gaussian noise",), {"noise": "constant"}, SD * Z, SD),
    "varying": Noise(("Varying noise",), {"noise": "linear"}, growing(X) * Z, growing(NEW)),
    "student": Noise(
        ("Student's t noise",),
        {"noise": "constant", "likelihood": "student"},
        SD * T,
        SD * T_SD,
        T_REACH,
        training_sd=SD * T_TRAINING_SD,
    ),
    "varying student": Noise(
        ("Student's t noise", "Varying noise"),
        {"noise": "linear", "likelihood": "student"},
        growing(X) * T,
        growing(NEW) * T_SD,
        T_REACH,
        training_sd=growing(NEW) * T_TRAINING_SD,
    ),
    "mixture": Noise(
        ("Mixtures",),
        {"likelihood": "mixture:2"},
        even_sample(BRANCHES.icdf),
        1.0,
        BRANCHES.icdf(0.975),
    ),
    "target_sd": Noise(
        ("Known errors",),
        {"target_sd": OWN_SD},
        np.hypot(SD, OWN_SD) * Z,
        np.hypot(SD, NEW_OWN_SD),
        new={"target_sd": NEW_OWN_SD},
        training_sd=np.mean(1 / (SD**2 + OWN_SD**2)) ** -0.5,
    ),
    "input_sd": Noise(
        ("Known errors",),
        {"input_sd": INPUT_SD},
        np.hypot(SD, INPUT_SD * slope(X)) * Z,
        np.hypot(SD, INPUT_SD * slope(NEW)),
    ),
}


# A sampler compiles each kind of model, so CI has each family, noise and fixed value only once.
COMPILED = {
    ("poly", "varying student", None),
    ("rbf", "target_sd", "weight_precision"),
    ("tanh", "varying", "noise_weight_precision"),
    ("sigmoid", "input_sd", "noise_precision"),
    ("mlp", "gaussian", None),
    ("gp", "varying", None),
    ("gp", "target_sd", "weight_precision"),
    ("Equations", "student", None),
    ("Terms", "gaussian", None),
}
FORMULAS = {
    "Equations": "c + a*tanh((x - m)/w)",
    "Terms": "~ x + I(x^2) + I(x^3) + I(x^4)",
}


def spec(family):
    """The smallest size with enough weights. Curves of one size share a compiled sampler."""
    found = FAMILIES[family]
    if ":" not in found.usage or found.own_size:
        return family
    return f"{family}:{min(n for n in found.sizes_for_one if found.weights(n, 1) >= WEIGHTS)}"


def promise(method, family, noise, fixed):
    """What the manual says of this combination: `yes`, `no` or `no effect`."""
    curve = "Networks" if FAMILIES[family].multimodal else "Bases"
    if FAMILIES[family].own_size:
        curve = "Gaussian processes"
        if noise == "mixture":
            return "no"
    rows = [curve, *NOISES[noise].rows, *(["Fixed hyperparameters"] if fixed else [])]
    cells = {BY_HYPERPARAMETER[row][fixed] for row in NOISES[noise].rows} if fixed else {"yes"}
    if "no" in cells or any(BY_METHOD[row][method] == "no" for row in rows):
        return "no"
    return "yes" if "yes" in cells else "no effect"


def is_affordable(method, family, noise, fixed):
    """variational is too slow for the whole cross, even outside CI."""
    return method != "variational" or (family, noise, fixed) in COMPILED


def case(method, *rest, is_slow=False):
    """The samplers are slow wherever they start. methods/test_variational.py has a Gaussian process."""
    if method not in SAMPLERS:
        return slow(method, *rest) if is_slow else pytest.param(method, *rest)
    in_ci = not rest or (*rest, None)[:3] in COMPILED
    if in_ci and not (method == "variational" and "gp" in rest):
        return slow(method, *rest)
    return pytest.param(method, *rest, marks=pytest.mark.calibration)


def cases(promised, hyperparameters=(None, *FIXED)):
    """Of those that are fitted, the fast tier has a mixture on one family, and a Gaussian process with
    nothing fixed."""
    found = []
    for each in product(METHODS, FAMILIES, NOISES, hyperparameters):
        if promise(*each) != promised:
            continue
        _, family, noise, fixed = each
        if promised != "yes":
            found.append(each)
        elif is_affordable(*each):
            costly = family != "poly" if noise == "mixture" else family == "gp" and fixed
            found.append(case(*each, is_slow=costly))
    return pytest.mark.parametrize(("method", "family", "noise", "fixed"), found)


def fit(method, family, noise, **held):
    y, chosen = truth(X) + NOISES[noise].errors, CHEAP.get(method, method)
    if (method, noise) == ("hmc", "mixture"):
        # A chain needs longer to uncross the branches.
        chosen = replace(chosen, tune=250)
    return bc.fit(X, y, chosen, spec(family), prior=bc.Prior(**held), **NOISES[noise].options)


def predict(fitted, noise):
    return fitted.predict(NEW, **NOISES[noise].new)


@cache
def with_nothing_fixed(method, family, noise):
    fitted = fit(method, family, noise)
    return fitted, predict(fitted, noise)


def assert_near_the_truth(found, method, noise):
    assert np.isfinite(found.to_dataarray()).all()
    names = ("mean", "function_sd", "noise_sd", "total_sd", "lower", "upper")
    mean, function_sd, noise_sd, total_sd, lower, upper = (found[name].values for name in names)
    np.testing.assert_allclose(total_sd**2, function_sd**2 + noise_sd**2)
    np.testing.assert_array_less(lower, mean)
    np.testing.assert_array_less(mean, upper)
    # Least squares leaves the curve this variance, on average over the rows.
    standard_error = np.sqrt(WEIGHTS / ROWS) * (
        noise.sd if noise.training_sd is None else noise.training_sd
    )
    np.testing.assert_array_less(abs(mean - truth(NEW)), 2 * standard_error)
    # A prior can leave as little as one weight's worth. 20 replicates know an sd to 16%.
    least = standard_error / np.sqrt(WEIGHTS) * (1 - 2 * 0.16 if method == "bootstrap" else 0.9)
    np.testing.assert_array_less(least, function_sd)
    np.testing.assert_array_less(function_sd, 2.5 * standard_error)
    # Twice the standard error of an sd that half the rows measure.
    tolerance = 2 / np.sqrt(ROWS)
    np.testing.assert_allclose(noise_sd, noise.sd, rtol=tolerance)
    half_width = noise.reach * np.hypot(noise.sd, standard_error)
    np.testing.assert_array_less((1 - tolerance) * half_width, (upper - lower) / 2)
    np.testing.assert_array_less((upper - lower) / 2, (1 + tolerance) * half_width)


def assert_holds_noise_precision(fitted, found, method, family, noise):
    scale = fitted.data.scaling.target_scale
    for part in fitted.parts:
        log_beta = part.model.noise.values(part.posterior.noise_weights, fitted.data.x)
        np.testing.assert_allclose(np.exp(log_beta) / scale**2, FIXED["noise_precision"])
        assert part.posterior.noise_axes is None
    if noise == "student":
        factor = sum(
            part.share * np.mean(part.posterior.shape / (part.posterior.shape - 2))
            for part in fitted.parts
        )
        np.testing.assert_allclose(found.noise_sd**2, SD**2 * factor, rtol=1e-6)
    elif noise == "input_sd":
        ahead, behind = (fitted.predict(NEW + step)["mean"].values for step in (1e-3, -1e-3))
        added = (INPUT_SD * (ahead - behind) / 2e-3) ** 2
        # An ensemble's mean square slope is a little over the square of its mean slope.
        np.testing.assert_allclose(found.noise_sd**2 - SD**2, added, rtol=0.1)
    else:
        np.testing.assert_allclose(found.noise_sd, NOISES[noise].sd)


def assert_holds_weight_precision(fitted, found, method, family, noise):
    """Not every method records α, but under a huge one each must give a flat curve. A
    Gaussian process gives a straight line, because its trend is a hyperparameter of its own."""
    if (alphas := fitted.parts[0].posterior.weight_precisions) is not None:
        scale = fitted.data.scaling.target_scale
        np.testing.assert_allclose(alphas / scale**2, FIXED["weight_precision"])
    stiff = fit(method, family, noise, weight_precision=2e4)
    if FAMILIES[family].own_size:
        # The truth's second difference here is 1.04.
        moved = np.diff(stiff.predict([0, 2.5, 5])["mean"].values, 2).item()
    else:
        moved = np.ptp(predict(stiff, noise)["mean"].values)
    assert abs(moved) < 0.01 * np.ptp(truth(NEW))


def assert_holds_noise_weight_precision(fitted, found, method, family, noise):
    """Under a huge α_u the noise cannot vary, although the true sd triples across NEW."""
    if method in ("evidence", "map", "ml"):
        assert fitted.diagnostics["noise_weight_precision"] == FIXED["noise_weight_precision"]
    level = predict(fit(method, family, noise, noise_weight_precision=1e6), noise).noise_sd
    np.testing.assert_allclose(level, level[0].item(), rtol=0.01)


HOLDS = {
    "noise_precision": assert_holds_noise_precision,
    "weight_precision": assert_holds_weight_precision,
    "noise_weight_precision": assert_holds_noise_weight_precision,
}


@cases("yes")
def test_what_the_manual_offers_recovers_the_truth(method, family, noise, fixed):
    if fixed:
        fitted = fit(method, family, noise, **{fixed: FIXED[fixed]})
        found = predict(fitted, noise)
        HOLDS[fixed](fitted, found, method, family, noise)
    else:
        fitted, found = with_nothing_fixed(method, family, noise)
    assert fitted.model == spec(family)
    assert fitted.likelihood == NOISES[noise].options.get("likelihood", "gaussian").split(":")[0]
    # Chains this short fail their own checks.
    assert (
        fitted.trusted
        or method == "hmc"
        or re.search("Pareto k|ADVI had not settled", fitted.warnings[0])
    )
    assert not any("optimiser did not converge" in each for each in fitted.warnings)
    assert_near_the_truth(found, method, NOISES[noise])


@cases("yes", [None])
def test_the_same_seed_gives_the_same_numbers(method, family, noise, fixed):
    """Even after fixing the hyperparameters that the manual says have no effect."""
    idle = {
        name: value
        for name, value in FIXED.items()
        if promise(method, family, noise, name) == "no effect"
    }
    again = predict(fit(method, family, noise, **idle), noise)
    assert again.identical(with_nothing_fixed(method, family, noise)[1])


@pytest.fixture
def no_fitting(monkeypatch):
    for kind, name in product(METHODS.values(), ("fit", "fit_average", "fit_jointly")):
        monkeypatch.setattr(kind, name, lambda *_: pytest.fail("The method started."))


@cases("no")
def test_the_rest_is_refused_before_the_method_starts(method, family, noise, fixed, no_fitting):
    reasons = rf"The method {method}|The method evidence|its own noise and prior|cannot also vary"
    reasons += "|needs a model with a size" * (noise == "mixture")
    with pytest.raises(bc.InputError, match=reasons):
        fit(method, family, noise, **({fixed: FIXED[fixed]} if fixed else {}))


@pytest.mark.parametrize(
    ("method", "row", "noise"),
    [
        case(*each)
        for each in product(METHODS, FORMULAS, NOISES)
        if is_affordable(*each, None) or each[2] == "mixture"
    ],
)
def test_a_formula_recovers_the_truth_or_is_refused(method, row, noise, request):
    options, chosen = NOISES[noise].options, CHEAP.get(method, method)
    y = truth(X) + NOISES[noise].errors
    if noise == "mixture" or "no" in (
        BY_METHOD[each][method] for each in (row, *NOISES[noise].rows)
    ):
        request.getfixturevalue("no_fitting")
        with pytest.raises(bc.InputError, match=rf"The method {method}|cannot take an equation"):
            bc.fit(X, y, chosen, FORMULAS[row], **options)
    else:
        found = predict(bc.fit(X, y, chosen, FORMULAS[row], **options), noise)
        assert_near_the_truth(found, method, NOISES[noise])


@pytest.mark.parametrize("likelihood", ["student", "mixture:2"])
@pytest.mark.parametrize("known", ["target_sd", "input_sd"])
def test_known_errors_need_the_gaussian_likelihood(likelihood, known, no_fitting):
    with pytest.raises(bc.InputError, match="need the gaussian likelihood"):
        bc.fit(X, truth(X) + Z, "ml", "linear", likelihood=likelihood, **NOISES[known].options)


def fit_two_targets(method, correlation):
    """The second target's noise has the correlation 0.6 with the first's."""
    other = np.random.default_rng(0).permutation(Z)
    other -= Z * (other @ Z) / (Z @ Z)
    y = {"a": truth(X) + SD * Z, "b": truth(X) - 30 + SD * (0.6 * Z + 0.8 * other)}
    return bc.fit(X, y, CHEAP.get(method, method), "poly:4", "constant", correlation=correlation)


@pytest.mark.parametrize("method", [case(each) for each in METHODS])
def test_several_targets_are_each_fitted(method):
    assert BY_METHOD["Several targets"][method] == "yes"
    first, second = (each.predict(NEW) for each in fit_two_targets(method, "none").fits.values())
    assert_near_the_truth(first, method, NOISES["gaussian"])
    np.testing.assert_array_less(abs(second["mean"] + 30 - truth(NEW)), 3 * second.function_sd)


@pytest.mark.parametrize("method", [case(each) for each in METHODS])
def test_their_correlation_is_fitted_or_refused_as_the_manual_says(method, request):
    if BY_METHOD["Their correlation"][method] == "no":
        request.getfixturevalue("no_fitting")
        with pytest.raises(bc.InputError, match="Correlated noise needs"):
            fit_two_targets(method, "constant")
    else:
        found = fit_two_targets(method, "constant").correlation([5.0]).sel(target="a", other="b")
        assert found.item() == pytest.approx(0.6, abs=0.05)


def test_the_tables_and_this_suite_cover_the_same_things():
    noise_rows = {row for each in NOISES.values() for row in each.rows}
    curves = {"Gaussian processes", "Bases", "Networks", *FORMULAS}
    others = {"Fixed hyperparameters", "Several targets", "Their correlation"}
    assert set(BY_METHOD) == noise_rows | curves | others
    assert set(BY_HYPERPARAMETER) == noise_rows
    for table, columns, words in (
        (BY_METHOD, METHODS, {"yes", "no", "where it converges"}),
        (BY_HYPERPARAMETER, FIXED, {"yes", "no", "no effect"}),
    ):
        for row in table.values():
            assert set(row) == set(columns)
            assert set(row.values()) <= words


def test_every_registered_likelihood_is_in_the_suite():
    fits = (with_nothing_fixed("ml", "poly", noise)[0] for noise in NOISES)
    found = {each.parts[0].model.likelihood.kind for each in fits}
    assert found | set(crossed_models.LIKELIHOODS) == set(LIKELIHOODS)
