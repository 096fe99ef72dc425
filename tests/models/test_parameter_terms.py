"""Terms for an equation's parameters, against SciPy, a linear mixed model and the analysis of each
group alone."""

import numpy as np
import pandas as pd
import pytest
from bayes_compare.studies.designs.mixed import DOSE_RESPONSE
from scipy import stats
from scipy.optimize import curve_fit

import bayes_compare as bc
from helpers import codes, designed, remedy, sites, slow

RUNS, BY_RUN = designed("mixed-runs-6")
DECAY = "y = A*exp(-k*t)"


def mice(spread=0.0, seed=0):
    """Twelve, of which half get a drug that halves their rate."""
    rng, mouse = np.random.default_rng(seed), np.arange(12).repeat(10)
    t, drug = np.tile(np.linspace(0, 900, 10), 12), mouse % 2
    k = 0.004 * np.exp(np.log(0.5) * drug + rng.normal(0, spread, 12)[mouse])
    y = rng.normal(50 * np.exp(-k * t), 0.5)
    return pd.DataFrame({"t": t, "mouse": mouse, "drug": np.array(["A", "B"])[drug], "y": y})


def test_fixed_terms_match_curve_fit():
    table = mice()
    found = bc.fit(table, model=f"{DECAY}; log(k) ~ drug", noise="constant").coefficients()

    def curve(t, a, log_k, change):
        return a * np.exp(-np.exp(log_k + change * (table.drug == "B")) * t)

    best, covariance = curve_fit(curve, table.t, table.y, [50, -5, 0])
    ends = best + np.outer([0, -1, 1], stats.t.isf(0.025, 117) * np.sqrt(covariance.diagonal()))
    ends[:, 1] = np.exp(ends[:, 1])
    assert list(found.index) == ["A", "k", "log(k):drug=B"]
    np.testing.assert_allclose(found[["estimate", "lower", "upper"]].T, ends, rtol=1e-4)


def test_a_reference_level_moves_the_parameter_and_not_the_curve():
    first, second = (
        bc.fit(mice(), model=f"{DECAY}; log(k) ~ {terms}", noise="constant")
        for terms in ("drug", 'C(drug, ref="B")')
    )
    derived = first.derive("k*exp(`log(k):drug=B`)").estimate.item()
    assert second.coefficients().estimate["k"] == pytest.approx(derived, rel=1e-5)
    np.testing.assert_allclose(
        *(each.predict(mice()[:20])["mean"] for each in (first, second)), rtol=1e-5
    )


def test_a_line_whose_parameters_vary_is_the_linear_mixed_model():
    x, y = sites(slope_spread=0.5)
    found, expected = (
        bc.fit(x, y, "ml", model, "constant")
        for model in ("a + b*x; a + b ~ (1|site)", "~ x + (x||site)")
    )
    for table in ("coefficients", "variance_components", "by_group"):
        columns = ["estimate"] if table == "variance_components" else ["estimate", "sd"]
        np.testing.assert_allclose(
            getattr(found, table)()[columns],
            getattr(expected, table)()[columns],
            rtol=5e-3,
            atol=2e-3,
        )
    for rows in (x, x[["x"]]):
        np.testing.assert_allclose(
            found.predict(rows).total_sd, expected.predict(rows).total_sd, rtol=5e-3
        )


@pytest.mark.parametrize(
    ("method", "tolerance"), [("evidence", 0.1), slow("bootstrap", 0.3), slow("hmc", 0.2)]
)
def test_the_population_has_the_t_interval_of_its_groups_own_values(method, tolerance):
    table = mice(0.3)
    fit = bc.fit(
        table, method=method, model=f"{DECAY}; log(k) ~ drug + (1|mouse)", noise="constant"
    )
    own = np.array(
        [
            curve_fit(lambda t, k: 50 * np.exp(-np.exp(k) * t), rows.t, rows.y, -5)[0][0]
            for _, rows in table.groupby("mouse")
        ]
    )
    low, high = stats.ttest_ind(own[1::2], own[::2]).confidence_interval()
    row = fit.coefficients().loc["log(k):drug=B"]
    np.testing.assert_allclose(
        [row.lower, row.upper], [low, high], atol=tolerance * (high - low) / 2
    )
    # The control group's values are each mouse's own. The drug's add its coefficient.
    found = fit.by_group().loc["mouse", "k"].estimate.rename(int).sort_index()
    np.testing.assert_allclose(found[::2], np.exp(own[::2]), rtol=0.02)


def test_a_known_group_has_its_own_curve_and_a_new_one_the_spread_of_all():
    table = mice(0.3)
    fit = bc.fit(table, model=f"{DECAY}; log(k) ~ drug + (1|mouse)", noise="constant")
    known = fit.predict(table)
    assert np.std(known["mean"] - table.y) < 0.5
    assert known.total_sd.max() < 0.7
    new = pd.concat(mice(0.3, seed) for seed in range(1, 12)).drop(columns="mouse")
    found = fit.predict(new)
    assert 0.9 < np.mean((found.lower.values < new.y) & (new.y < found.upper.values)) < 0.995


def test_with_a_group_the_evidence_chooses_what_varies_and_says_so():
    fit = bc.fit(RUNS, model=DOSE_RESPONSE, group="run", noise="constant")
    stated = bc.fit(RUNS, noise="constant", **BY_RUN)
    assert "Let logec50 vary by run" in fit.notes[-1]
    np.testing.assert_allclose(fit.coefficients().sd, stated.coefficients().sd, rtol=1e-3)


def test_a_named_curves_positive_parameter_varies_by_its_logarithm():
    fit = bc.fit(RUNS, "y", "ml", "four-parameter-logistic", "constant", group="run")
    assert list(fit.variance_components().index) == ["noise sd", "group sd[log(ec50)]"]
    stated = bc.fit(RUNS, "y", "ml", "four-parameter-logistic; log(ec50) ~ (1|run)", "constant")
    np.testing.assert_allclose(
        fit.coefficients().estimate, stated.coefficients().estimate, atol=1e-3
    )


def test_a_parameter_that_should_vary_too_is_found_and_cured():
    fit = bc.fit(RUNS, model=f"{DOSE_RESPONSE}; top ~ (1|run)", noise="constant")
    cure = remedy(fit, "group-slopes")
    assert cure == {"model": f"{DOSE_RESPONSE}; top ~ (1|run); logec50 ~ (1|run)"}
    assert "group-slopes" not in codes(bc.fit(RUNS, noise="constant", **cure))


@pytest.mark.parametrize(("varied", "fixed"), [("ka", "ke"), ("ke", "ka")])
def test_of_two_rates_that_can_change_places_the_one_that_varies_is_found(varied, fixed):
    rng, subject = np.random.default_rng(0), np.arange(8).repeat(9)
    t = np.tile([0.25, 0.5, 1, 2, 3, 5, 8, 12, 24], 8)
    fast = 1.5 * np.exp(rng.normal(0, 0.5, 8))[subject]
    y = rng.normal(10 * fast * 0.1 * (np.exp(-0.1 * t) - np.exp(-fast * t)) / (fast - 0.1), 0.02)
    model = f"y = c*ka*ke*(exp(-ke*t) - exp(-ka*t))/(ka - ke); log({varied}) ~ (1|subject)"
    fit = bc.fit(
        pd.DataFrame({"t": t, "subject": subject, "y": y}),
        method="ml",
        model=model,
        noise="constant",
    )
    assert fit.coefficients().estimate[fixed] == pytest.approx(0.1, rel=0.05)
    assert "rival-solution" not in codes(fit)


@pytest.mark.parametrize(
    ("terms", "words"),
    [
        ("K ~ drug", "no parameter 'K'"),
        ("t ~ drug", "t is a column"),
        ("k ~ drug; log(k) ~ (1|mouse)", "terms twice"),
        ("k ~ 0 + drug", "keep the intercept"),
        ("sqrt(k) ~ drug", "parameter or its logarithm"),
        ("k = drug", "After a semicolon"),
        ("k ~ s(t)", "can be no s"),
        ("k ~ dose", "no column 'dose'"),
        ("k ~ (1|cage)", "no column 'cage'"),
    ],
)
def test_bad_terms_get_their_own_message(terms, words):
    with pytest.raises(bc.InputError, match=words):
        bc.fit(mice(), model=f"{DECAY}; {terms}")


def test_a_negative_parameter_has_no_logarithm():
    with pytest.raises(bc.InputError, match="k is not above zero"):
        bc.fit(mice(), model="y = A*exp(k*t); log(k) ~ drug")
