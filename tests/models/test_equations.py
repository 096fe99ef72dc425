"""The user's own equation: its parameters by every method, and what can go wrong with them."""

import json

import arviz_stats
import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.optimize import brentq, curve_fit, minimize, minimize_scalar

import bayes_compare as bc
from bayes_compare.inference.equations.profile import Profile
from bayes_compare.inference.equations.squares import Squares
from bayes_compare.models.formulas import NAMED
from helpers import decay, line, opened, slow

DECAY = "y = c + a*exp(-k*t)"
SATURATION = "rate = Vm*conc/(K + conc)"


def falling(t, c, a, k):
    return c + a * np.exp(-k * t)


def saturation(highest=8.0, noise=0.4, seed=1, rows=12):
    """Vm is 10 and K is 2."""
    conc = np.linspace(highest / rows, highest, rows)
    rate = 10 * conc / (2 + conc) + noise * np.random.default_rng(seed).standard_normal(rows)
    return pd.DataFrame({"conc": conc}), pd.Series(rate, name="rate")


def said(fit, words):
    return any(words in each for each in fit.warnings)


@pytest.mark.parametrize("method", ["evidence", "map"])
@pytest.mark.parametrize("model", [DECAY, falling, bc.Equation(falling, start=[4, 2, 1])])
def test_intervals_are_the_standard_errors_of_curve_fit_times_t(model, method):
    x, y = decay()
    best, covariance = curve_fit(falling, x.t, y, [5, 3, 1], xtol=1e-14, ftol=1e-14)
    fit = bc.fit(x, y, method, model)
    table, errors = fit.coefficients(), np.sqrt(covariance.diagonal())
    assert list(table.index) == ["c", "a", "k"] and fit.trusted and not fit.warnings
    np.testing.assert_allclose(table.estimate, best, rtol=1e-6)
    np.testing.assert_allclose(table.unshrunk_se, errors, rtol=1e-4)
    np.testing.assert_allclose(table.upper - best, errors * stats.t.ppf(0.975, 17), rtol=2e-3)


def test_ml_keeps_its_bias_and_the_bootstrap_and_conformal_fit_too():
    x, y = decay(80)
    best, covariance = curve_fit(falling, x.t, y, [5, 3, 1])
    errors = np.sqrt(covariance.diagonal())
    tables = {each: bc.fit(x, y, each, DECAY).coefficients() for each in ("ml", "bootstrap")}
    np.testing.assert_allclose(tables["ml"].sd, errors * np.sqrt(77 / 80), rtol=1e-3)
    np.testing.assert_allclose(tables["bootstrap"].sd, errors, rtol=0.35)
    assert (abs(tables["bootstrap"].estimate - best) < errors / 2).all()
    # Each conformal error is from a fit that has not seen its row.
    conformity = bc.fit(x[:20], y[:20], "conformal:folds=20", DECAY, "constant").conformity
    errors = []
    for row in range(20):
        found = bc.fit(x[:20].drop(row), y[:20].drop(row), model=DECAY, noise="constant").predict(
            x.loc[[row]]
        )
        errors.append(abs(y[row] - found["mean"].item()) / found.total_sd.item())
    np.testing.assert_allclose(conformity, np.sort(errors), rtol=1e-3)


@pytest.mark.parametrize(("across", "up"), [(1e-9, 1e12), (1e7, 1e-8)])
def test_parameters_are_in_the_users_units_however_large_or_small(across, up):
    x, y = decay()
    plain, other = (
        bc.fit(x * a, y * b, model=DECAY).coefficients() for a, b in ((1, 1), (across, up))
    )
    for name in ("estimate", "lower"):
        np.testing.assert_allclose(other[name], plain[name] * [up, up, 1 / across], rtol=1e-5)


@pytest.mark.parametrize(
    ("name", "truth", "inputs"),
    [
        ("exponential-decay", [40, 0.003, -7], np.linspace(0, 1500, 30)),
        ("michaelis-menten", [0.2, 3e-6], np.linspace(0, 2e-5, 30)),
        ("four-parameter-logistic", [100, 5, 2e-7, 0.8], np.append(0, np.logspace(-10, -4, 29))),
        ("power-law", [3, 0.6], np.linspace(0, 50, 30)),
        ("gaussian-peak", [-9, 6563, 4, 20], np.linspace(6500, 6600, 60)),
    ],
)
def test_each_named_curve_is_found_with_no_starts(name, truth, inputs):
    curves = {
        "exponential-decay": lambda x, a, k, c: a * np.exp(-k * x) + c,
        "michaelis-menten": lambda x, v, k: v * x / (k + x),
        "four-parameter-logistic": lambda x, a, d, e, b: d + (a - d) / (1 + (x / e) ** b),
        "power-law": lambda x, a, b: a * x**b,
        "gaussian-peak": lambda x, h, m, w, c: h * np.exp(-((x - m) ** 2) / 2 / w**2) + c,
    }
    assert set(curves) == set(NAMED)
    y = curves[name](inputs, *truth)
    y += 0.02 * np.ptp(y) * np.random.default_rng(0).standard_normal(len(y))
    # The column has the name of a parameter of two of them.
    fit = bc.fit(pd.DataFrame({"baseline": inputs}), y, model=name, noise="constant")
    table = fit.coefficients()
    assert fit.model == name and fit.trusted
    best = curve_fit(curves[name], inputs, y, truth, method="trf", x_scale=np.abs(truth))[0]
    assert (abs(table.estimate - best) < 0.02 * table.sd).all()


def test_two_peaks_on_a_slope_are_found_with_no_starts():
    x, rng = np.linspace(0, 200, 150), np.random.default_rng(0)
    truth = (
        50 - 0.1 * x + 80 * np.exp(-(((x - 60) / 9) ** 2)) + 40 * np.exp(-(((x - 150) / 14) ** 2))
    )
    text = "c + s*x + a*exp(-((x - m)/v)^2) + b*exp(-((x - n)/w)^2)"
    fit = bc.fit(x, truth + rng.standard_normal(150), model=text)
    assert np.abs(fit.predict(x)["mean"] - truth).max() < 1.5
    assert (fit.coefficients().estimate[["v", "w"]] > 0).all()


def test_a_parameter_can_differ_by_a_category_while_another_is_shared():
    x, y = saturation(rows=24)
    x["state"], y = np.resize([7, 3], 24), y * np.resize([1.0, 1.5], 24)
    x["unused"] = np.nan
    fit = bc.fit(x, y, model=bc.Equation("Vm[state]*conc/(K + conc)", bounds={"Vm": (0, None)}))

    def function(conc, low, high, k):
        return np.where(x.state == 3, low, high) * conc / (k + conc)

    best, covariance = curve_fit(function, x.conc, y, [10, 10, 1])
    table = fit.coefficients()
    assert list(table.index) == ["Vm[3]", "Vm[7]", "K"]
    np.testing.assert_allclose(table.estimate, best, rtol=1e-4)
    np.testing.assert_allclose(table.unshrunk_se, np.sqrt(covariance.diagonal()), rtol=1e-3)


def test_known_errors_weight_the_rows_as_curve_fit_does():
    x, _ = decay(60)
    sd = np.resize([0.03, 0.4], 60)
    y = falling(x.t, 5, 3, 0.7) + sd * np.random.default_rng(2).standard_normal(60)
    best, covariance = curve_fit(falling, x.t, y, [5, 3, 1], sd, absolute_sigma=True)
    table = bc.fit(x, y.to_numpy(), model=DECAY, target_sd=sd).coefficients()
    assert (abs(table.estimate - best) < 0.3 * table.sd).all()
    np.testing.assert_allclose(table.sd, np.sqrt(covariance.diagonal()), rtol=0.25)


def test_an_inputs_error_is_propagated_at_a_dose_of_zero():
    x = np.linspace(0, 9, 30)
    y = 2 * x**1.5 + np.random.default_rng(0).standard_normal(30)
    found = bc.fit(x, y, model="power-law", input_sd=0.05).predict([0, 9]).noise_sd.values
    assert found[1] ** 2 - found[0] ** 2 == pytest.approx((9 * 0.05) ** 2, rel=0.15)


def test_student_noise_ignores_outliers_and_varying_noise_is_found():
    x, y = decay(100)
    spoiled = y + 3.0 * (np.arange(100) % 25 == 3)
    robust, clean = bc.fit(x, spoiled, model=DECAY, likelihood="student"), bc.fit(x, y, model=DECAY)
    assert (
        abs(robust.coefficients().estimate - clean.coefficients().estimate)
        < clean.coefficients().sd
    ).all()
    assert clean.noise == "constant"
    sd = 0.02 * np.exp(0.5 * x.t)
    y = (falling(x.t, 5, 3, 0.7) + sd * np.random.default_rng(0).standard_normal(100)).to_numpy()
    fit = bc.fit(x, y, model=DECAY)
    covariance = curve_fit(falling, x.t, y, [5, 3, 1], sd, absolute_sigma=True)[1]
    assert fit.noise != "constant"
    np.testing.assert_allclose(fit.coefficients().sd, np.sqrt(covariance.diagonal()), rtol=0.25)


def test_a_prior_gives_the_mode_of_its_posterior():
    (x, y), prior = decay(), bc.Prior(noise_precision=100)
    fit = bc.fit(x, y, model=bc.Equation(DECAY, priors={"k": (1.0, 0.05)}), prior=prior)

    def cost(point):
        return 100 * np.sum((falling(x.t, *point) - y) ** 2) + ((point[2] - 1) / 0.05) ** 2

    np.testing.assert_allclose(fit.coefficients().estimate, minimize(cost, [5, 3, 1]).x, rtol=1e-4)
    assert fit.coefficients().sd.k < 0.05


def test_a_profile_interval_is_where_the_refitted_squares_rise_by_t_squared():
    x, y = saturation(3.0)
    fit = bc.fit(x, y, model=SATURATION)
    curve, critical = fit.parts[0].model.mean, stats.t.ppf(0.975, 10)

    def squares(k):
        return np.linalg.lstsq((x.conc / (k + x.conc)).to_numpy()[:, None], y)[1].item()

    best = minimize_scalar(squares, bounds=(0.1, 30))
    ends = [
        brentq(lambda k: squares(k) - best.fun * (1 + critical**2 / 10), best.x, far)
        for far in (0.01, 300)
    ]
    own = Squares(curve, curve.features(fit.data.x), y.to_numpy(), np.ones(12)).at_own_noise(
        curve.best
    )
    profile = Profile(own, curve.best, critical)
    np.testing.assert_allclose([profile.end(1, -1), profile.end(1, 1)], ends, rtol=0.03)
    for method in ("evidence", "map"):
        own = bc.fit(x, y, method, SATURATION)
        np.testing.assert_allclose(
            own.coefficients().loc["K", ["lower", "upper"]].tolist(), ends, rtol=0.03
        )
        np.testing.assert_allclose(
            own.derive("1/K")[["upper", "lower"]].values[0], 1 / np.array(ends), rtol=0.03
        )
        assert own.trusted and not said(own, "symmetric")
    symmetric = bc.fit(x, y, "ml", SATURATION)
    assert said(symmetric, "K is skewed") and said(symmetric, "--methods hmc")
    assert not said(bc.fit(x, y, "bootstrap", SATURATION), "symmetric")


@pytest.mark.parametrize("seed", range(4))
def test_a_parameter_that_can_run_to_infinity_is_not_determined(seed):
    fit = bc.fit(*saturation(0.3, 0.15, seed), model="michaelis-menten")
    assert not fit.trusted and "rows do not determine" in fit.warnings[0]
    assert "K" in fit.warnings[0] and "improper" in fit.warnings[0]


def test_a_parameter_at_its_bound_is_named_and_its_interval_stops_there():
    fit = bc.fit(*decay(), model=bc.Equation(DECAY, bounds={"k": (None, 0.65)}))
    k = fit.coefficients().loc["k"]
    assert said(fit, "k is at its bound of 0.65")
    assert k.lower < k.estimate == pytest.approx(0.65) and k.upper == 0.65


def test_a_parameter_at_a_bound_of_zero_is_still_determined():
    x, y = decay()
    fit = bc.fit(x, y - 5.15, model=bc.Equation(DECAY, bounds={"c": (0, None)}))
    assert fit.trusted and said(fit, "c is at its bound of 0")
    assert fit.derive("2*c").lower.item() == 0
    assert "symmetric interval" in fit.derive("c*k").note.item()


def test_the_bootstrap_carries_the_doubt_of_a_prior():
    model = bc.Equation("c + a*b*exp(-k*t)", priors={"b": (1, 0.05)})
    assert bc.fit(*decay(), "bootstrap", model).coefficients().sd.b == pytest.approx(0.055, rel=0.2)


def test_years_in_an_exponent_need_an_origin_and_the_message_gives_it():
    x, y = decay()
    for model in ("exponential-decay", bc.Equation(DECAY, start=[5, 1e140, 0.16])):
        with pytest.raises(bc.InputError, match=r"with \(t - 2000\) in its place"):
            bc.fit(2000 + 4 * x, y, model=model)
    found = bc.fit(2000 + 4 * x, y, model="c + a*exp(-k*(t - 2000))").coefficients()
    assert 4 * found.sd.k == pytest.approx(bc.fit(x, y, model=DECAY).coefficients().sd.k, rel=1e-4)


@pytest.mark.filterwarnings("ignore:Test set")
def test_a_test_row_where_the_model_is_undefined_is_named():
    x, y = saturation()
    with pytest.raises(bc.InputError, match=r"held-out row 1 \(counting from 0; conc is 0\)"):
        bc.compare(x, y, model="~ log(conc)", methods="evidence", test=([1.0, 0.0], [3.0, 0.1]))


def test_parameters_that_cannot_be_told_apart_get_no_number_and_a_prior_settles_them():
    x, y = decay()
    fit, plain = bc.fit(x, y, model="c + a*b*exp(-k*t)"), bc.fit(x, y, model=DECAY)
    table = fit.coefficients()
    assert not fit.trusted and "a and b cannot be told apart" in fit.warnings[0]
    assert list(table.estimable) == [True, False, False, True] and np.isnan(table.sd.a)
    assert table.sd.k == pytest.approx(plain.coefficients().sd.k, rel=1e-4)
    assert "cannot be estimated" in fit.derive("2*a").note.item()
    assert bc.fit(x, y, model=bc.Equation("c + a*b*exp(-k*t)", priors={"b": (1, 0.01)})).trusted


def test_two_solutions_are_named_only_if_their_curves_differ():
    x, y = decay()
    same = bc.fit(x, y, model="c + a*exp(-r^2*t)")
    assert not same.warnings and same.coefficients().estimate.r > 0
    # Two peaks of one height, and an equation with room for one.
    x = np.linspace(-6, 6, 61)
    y = np.exp(-4 * (x - 3) ** 2) + np.exp(-4 * (x + 3) ** 2) + 0.01 * np.cos(37 * x)
    rival = bc.fit(x, y, model="a*exp(-4*(x - m)^2)", noise="constant")
    assert not rival.trusted and "leave out the uncertainty between them" in rival.warnings[0]


def test_poor_starts_are_replaced_and_an_equation_that_cannot_fit_says_so():
    x = np.linspace(0, 10, 80)
    y = np.sin(3 * x) + 0.1 * np.random.default_rng(0).standard_normal(80)
    fit = bc.fit(x, y, model=bc.Equation("a*sin(w*x)", start={"a": 1, "w": 1}))
    assert said(fit, "starting values led to a poor fit")
    assert fit.coefficients().estimate.w == pytest.approx(3, abs=0.02)
    hopeless = bc.fit(*decay(), model="y = a*t")
    assert not hopeless.trusted and hopeless.warnings[0].startswith("No fit was found")
    assert said(bc.fit(*decay(60), model="y = a + b*t"), "does not fit")


def test_a_parameter_that_resembles_a_column_is_flagged():
    x, y = decay()
    x = x.assign(temp=np.resize([1.0, 2, 4], 20))
    assert said(bc.fit(x, y, model="tmep + a*exp(-k*t)"), "tmep is fitted as a parameter")
    assert not bc.fit(x, y, model="c + exp(-k*(t - t0))").warnings


@pytest.mark.parametrize(
    ("model", "words"),
    [
        ("y = a + b*log(t)", r"not finite .* row 0 \(counting from 0; t is 0\)"),
        (lambda: bc.Equation("a/(t - b)", start=[1, 6]), "at the starting values, in row 19"),
        ("y = a*exp(-k*T)", "none of the columns, which are t"),
        ("z = a*t", "left side is z, but the target is y"),
        ("sqrt(y) = a*t", "target or its natural logarithm"),
        ("y = 2*t", "no parameter"),
        ("y = a*t + y", "cannot also be on the right"),
        ("y = a[sight]*t", "Did you mean 'site'"),
        ("y = a*t + b*site", r"b\[site\]"),
        ("y = a*t + b*one", r"one \(constant\)"),
        ("michaelis-menten", "one numeric input"),
        (lambda: bc.Equation(DECAY, start={"kk": 1}), "no parameter 'kk'. Did you mean 'k'"),
        (lambda: bc.Equation(DECAY, start={"t": 1}), "t is a column"),
        (lambda: bc.Equation(DECAY, start=[1, 2]), "2 starts"),
        (lambda: bc.Equation(DECAY, start={"k": 2}, bounds={"k": (0, 1)}), "outside its bounds"),
        (lambda: bc.Equation(DECAY, bounds={"k": (1, 1)}), "the lower first"),
        (lambda: bc.Equation(DECAY, priors={"k": (1, 0)}), "above zero"),
        (lambda: bc.Equation(DECAY, priors={"k": 1}), "pair of numbers"),
        ("y = " + "+".join(f"b{n}*t^{n}" for n in range(20)), "more rows than parameters"),
    ],
)
@pytest.mark.filterwarnings("ignore:Left out one")
def test_bad_input_gets_its_own_message(model, words):
    x, y = decay()
    with pytest.raises(bc.InputError, match=words):
        bc.fit(
            x.assign(site=["a", "b"] * 10, one=1, y=y),
            y,
            model=model() if callable(model) else model,
        )


def test_a_mistyped_name_of_a_curve_gets_a_suggestion():
    with pytest.raises(bc.InputError, match="Did you mean 'michaelis-menten'"):
        bc.fit(*decay(), model="michaelis-mentn")


def test_a_row_where_the_equation_is_undefined_gets_a_note():
    x = np.linspace(1, 9, 20)
    fit = bc.fit(x, np.sqrt(x) + 0.02 * np.cos(11 * x), model="a*x^b")
    found = fit.predict([-1, 4])
    assert np.isnan(found["mean"][0]) and found.note[0] == "the equation is not finite here"
    assert found["mean"][1] == pytest.approx(2, abs=0.02)
    slopes = fit.slope([-1, 0, 4])
    assert slopes.estimate[:2].isna().all() and "zero or to infinity" in slopes.note[1]
    assert slopes.note[0] == found.note[0] and slopes.estimate[2] == pytest.approx(0.25, abs=0.01)


@pytest.mark.slow
@pytest.mark.parametrize("bounds", [(0, 8), (1.5, None), (None, 2.5)])
def test_hmc_matches_quadrature_under_bounds_and_a_prior(bounds):
    x, y = saturation(4.0)
    x.loc[0, "conc"], y[0] = 0.0, 0.1
    # A power of one, whose derivative at zero needs its limit.
    model = bc.Equation(
        "Vm*(conc/K)^1/(1 + (conc/K)^1)", bounds={"K": bounds}, priors={"Vm": (10, 2)}
    )
    # With so many draws, the tolerance is over four Monte Carlo errors of the upper end.
    fit = bc.fit(x, y, "hmc:draws=16000", model, "constant")
    vm = np.linspace(4, 20, 500)[:, None, None]
    k = np.linspace(bounds[0] or 0.2, min(bounds[1] or 9, 9), 700)[:, None]
    squares = ((vm * x.conc.values / (k + x.conc.values) - y.values) ** 2).sum(axis=2)
    mass = (squares**-6 * stats.norm.pdf(vm[:, 0], 10, 2)).sum(axis=0)
    expected = np.interp([0.025, 0.5, 0.975], np.cumsum(mass) / mass.sum(), k[:, 0])
    found = fit.coefficients().loc["K"]
    assert fit.trusted
    np.testing.assert_allclose(
        found[["lower", "estimate", "upper"]].astype(float), expected, atol=0.2 * found.sd
    )


def steep_dose_response():
    """One dose lies on the slope, so any steeper curve fits almost as well."""
    dose = np.append(0, np.geomspace(0.01, 100, 11))
    noise = 5 * np.random.default_rng(3).standard_normal(12)
    return dose, 110 - 100 / (1 + (dose / 1.5) ** 2) + noise


@pytest.mark.parametrize("method", ["bootstrap", slow("hmc")])
def test_members_do_not_run_off_along_a_plateau_and_say_when_they_press_on_the_limit(method):
    fit = bc.fit(*steep_dose_response(), method, "four-parameter-logistic")
    table = fit.coefficients()
    assert table.sd.max() < 50 and table.lower.ec50 < 1.5 < table.upper.ec50 < 10
    assert said(fit, "hill can run far from the best fit")
    assert not said(bc.fit(*decay(40), method, "exponential-decay"), "can run far")


def test_the_pymc_model_has_the_parameters_by_name(interpreted):
    x, y = decay()
    fit = bc.fit(x, y, model=bc.Equation(DECAY, bounds={"k": (0, None)}, priors={"a": (3, 0.5)}))
    model = fit.to_pymc()
    assert {"c", "a", "k"} <= {each.name for each in model.free_RVs}
    values = model["function"].eval({model["c"]: 5.0, model["a"]: 3.0, model["k"]: 0.7})
    np.testing.assert_allclose(values, falling(x.t, 5, 3, 0.7))


def test_the_command_line_goes_from_a_table_to_parameters_and_a_read_back(cli, tmp_path):
    x, y = saturation(3.0)
    x.assign(rate=y, remark="").to_csv("rates.csv", index=False)
    options = "--start", "Vm=8", "--bounds", "K=0..", "--priors", "Vm=10+-30", "--folds", 0
    done = cli(
        "run",
        "rates.csv",
        "--model",
        SATURATION,
        *options,
        "--methods",
        "evidence,ml",
        "--out",
        "o",
    )
    model = bc.Equation(
        SATURATION, start={"Vm": 8}, bounds={"K": (0, None)}, priors={"Vm": (10, 30)}
    )
    fit = bc.fit(x, y, model=model)
    assert done.exit_code == 0 and "The answer for rate" in done.stdout
    assert "A symmetric error bar misleads here" in done.stdout
    saved = json.loads((tmp_path / "o/summary.json").read_text())["methods"]["evidence"][
        "parameters"
    ]
    assert saved["K"]["upper"] == pytest.approx(fit.coefficients().upper.K)
    expected = {
        ("derive", "Vm/K"): fit.derive("Vm/K"),
        ("slope", 1): fit.slope([1]),
        ("area", 1, 2): fit.area(1, 2),
        ("invert", 4, "--replicates", 3): fit.invert(4, 3),
    }
    for (command, *words), table in expected.items():
        lines = cli(command, "o", *words, "--method", "evidence").stdout.splitlines()
        np.testing.assert_allclose(
            np.array(lines[1].split(",")[2:6], float), table.iloc[0, :4].astype(float)
        )
    for flag, text in (("--bounds", "K=0"), ("--start", "K=a"), ("--priors", "K=1")):
        assert (
            f"{flag} takes pairs"
            in cli("run", "rates.csv", "--model", SATURATION, flag, text).stderr
        )
    assert "is not one" in cli("run", "rates.csv", "--target", "rate", "--start", "K=1").stderr


@pytest.mark.slow
def test_the_report_leads_with_the_parameters_and_keeps_names_as_text(browser, tmp_path):
    x, y = saturation(3.0)
    model = "`<b>V</b>`*conc/(K + conc)"
    bc.compare(x, y, model=model, methods="evidence,bootstrap:replicates=50", folds=2).save(
        tmp_path
    )
    section = opened(browser, tmp_path).locator("#parameters")
    assert "<b>V</b>" in section.inner_text() and "K is skewed" in section.inner_text()
    alts = [each.get_attribute("alt") for each in section.locator("img").all()]
    assert [alt.split()[0] for alt in alts] == ["Forest", "Forest", "Each"]


@pytest.mark.parametrize("structure", [{"group": np.arange(60) // 2}, {"time": "row"}], ids=list)
def test_the_bootstrap_of_dependent_rows_keeps_a_prior_that_a_parameter_rests_on(structure):
    """Only a + offset is measured, so the offset has just its prior. 100 members know an sd to 7%."""
    x, y = line(60)
    model = bc.Equation("a + offset + b*x", priors={"offset": (0, 1)})
    fit = bc.fit(x, y, "bootstrap:replicates=100", model, "constant", **structure)
    assert fit.coefficients().sd["offset"] == pytest.approx(1, rel=0.3)


@pytest.mark.parametrize("model", ["a + b*x", "~ x"])
def test_under_a_flat_prior_there_is_no_evidence_to_compare(model):
    fit = bc.fit(*line(30), model=model)
    assert {"log_evidence", "log_occam_factor"}.isdisjoint(fit.diagnostics)
    assert fit.ranking().log_evidence[0] == 0


def test_with_a_prior_on_every_parameter_the_evidence_is_kept_and_a_useless_term_lowers_it():
    x, y = line(30)
    rows = pd.DataFrame({"x": x, "z": np.random.default_rng(1).normal(size=30)})

    def evidence(text, names):
        model = bc.Equation(text, priors=dict.fromkeys(names, (0, 10)))
        return bc.fit(rows, y, model=model, noise="constant").diagnostics["log_evidence"]

    assert evidence("a + b*x + c*z", "abc") < evidence("a + b*x", "ab")


@pytest.mark.slow
def test_a_trusted_hmc_has_enough_draws_in_each_parameters_bulk_and_tails():
    x = np.repeat([0.5, 1, 2, 4], 3)
    for seed in range(4):
        y = np.random.default_rng(seed).normal(10 * x / (3 + x), 0.6)
        fit = bc.fit(x, y, "hmc", "michaelis-menten", seed=seed)
        draws = fit.to_datatree()["posterior"]["coefficient"]
        fewest = min(
            arviz_stats.ess(draws).min(),
            arviz_stats.ess(draws, method="tail", prob=(0.05, 0.95)).min(),
        )
        assert fewest >= 400 or not fit.trusted
        assert fit.diagnostics["effective_draws"] <= fewest * 1.001


@pytest.mark.parametrize("months", [120, 600])
def test_a_period_is_found_and_not_its_alias(months):
    t = np.arange(float(months))
    y = np.random.default_rng(0).normal(10 + 3 * np.sin(2 * np.pi * t / 12 + 1), 1)
    fit = bc.fit({"t": t}, y, model="c + A*sin(2*pi*t/P + phi)", noise="constant")
    assert pytest.approx(12, abs=0.1) == fit.coefficients().estimate.P and not fit.warnings


@pytest.mark.parametrize("centre", [0.2137, 0.7731])
def test_a_peak_of_a_few_rows_is_found_among_thousands(centre):
    x = np.linspace(0, 1, 5000)
    y = np.random.default_rng(0).normal(np.exp(-(((x - centre) / 5e-4) ** 2) / 2), 0.1)
    found = bc.fit(x, y, model="gaussian-peak", noise="constant").coefficients().estimate
    assert found.centre == pytest.approx(centre, abs=2e-4)


@pytest.mark.parametrize("method", ["evidence", "bootstrap", slow("hmc:draws=50:retry=false")])
def test_an_end_that_the_rows_do_not_set_is_unbounded_for_every_method(method):
    x = np.arange(1.0, 13)
    y = 2 * x + np.random.default_rng(0).normal(0, 1, 12)
    fit = bc.fit(x, y, method, "top*x/(half + x)", "constant")
    half = fit.coefficients().loc["half"]
    assert not fit.trusted
    assert np.isinf([half.lower, half.upper]).any() and np.isfinite([half.lower, half.upper]).any()
    assert np.isinf(fit.derive("2*half")[["lower", "upper"]].to_numpy(float)).any()
