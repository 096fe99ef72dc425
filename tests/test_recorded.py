"""Today's predictions against the first release's, which are in recorded/predictions.csv.

That release took a constant noise as known, its bootstrap had no small-sample correction, and it let
noisy inputs flatten a line. With those three corrections switched off its predictions must hold. The last
test states what the first two change, and test_input_errors.py the third.
"""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bayes_compare as bc
from bayes_compare.inference.laplace import Laplace
from bayes_compare.problem import setup
from recorded.cases import Case

RECORDED = pd.read_csv(Path(__file__).parent / "recorded/predictions.csv", index_col=[0, 1, 2])
CASES = {
    Case(*names): row.reshape(5, 3)
    for names, row in zip(RECORDED.index, RECORDED.values, strict=True)
}


def distance(found, recorded):
    """The largest change in any column, in units of that row's total sd."""
    return np.max(np.abs(found - recorded) / np.hypot(recorded[1], recorded[2]))


def decided_by_rounding(case):
    """Searches that stop far from any one mode. In the first release too, changing the targets in
    their twelfth digit moved these by a tenth of an sd or more."""
    if case.likelihood == "mixture":
        return case.curve in ("poly", "sigmoid")
    return case.method == "ml:penalty=off" and case.curve == "network" and not is_gaussian(case)


def is_gaussian(case):
    return case.likelihood in ("gaussian", "varying")


def tolerance(case):
    if case.method == "hmc":
        # The chains take other paths, so this allows for their Monte Carlo error.
        return 0.2
    # A search over many modes stops once its steps are small, so its path shows in the result.
    if case.likelihood == "mixture" or (case.curve == "network" and not is_gaussian(case)):
        return 0.06
    return 2e-3


def costly(case):
    """Each of these samples for a minute or more."""
    return case.method == "hmc" and (case.curve == "network" or case.likelihood == "mixture")


@pytest.fixture
def as_released(monkeypatch):
    """`plug_in` is set inside the method, since its name seeds its random numbers."""
    fit = Laplace.fit

    def plugged_in(method, model, data, rng):
        return fit(
            replace(method, plug_in=method.plug_in or model.constant_noise), model, data, rng
        )

    monkeypatch.setattr(Laplace, "fit", plugged_in)
    monkeypatch.setattr(bc.Bootstrap, "_corrected", lambda method, posterior, *rest: posterior)
    monkeypatch.setattr(setup, "corrects", lambda model, data: False)


@pytest.mark.slow
@pytest.mark.one_stack
@pytest.mark.parametrize(
    "case", [each for each in CASES if not (decided_by_rounding(each) or costly(each))], ids=str
)
def test_recorded_predictions_hold(case, as_released):
    # Under known errors only hmc had the prior that is flat in the extra sd. This undoes it.
    earlier = case.likelihood.endswith("-sd") and case.method != "hmc"
    # On these heavy-tailed errors the search took a noise curve, by 0.04 nats. It now sees that
    # Student's t explains them better and keeps the noise constant, so its old choice is named.
    searched = (case.curve, case.likelihood) == ("auto", "gaussian") and case.method != "exact"
    chosen = {"model": "rbf:4", "noise": "rbf:3"} if searched else None
    found = case.predict(chosen=chosen, **({"noise_shape": 1e-12} if earlier else {}))
    assert distance(found, CASES[case]) < tolerance(case)


@pytest.mark.parametrize(
    ("method", "function_variance", "noise_variance"),
    [
        ("evidence", 58 / 56, 58 / 56),
        ("map", 60 / 56, 58 / 56 * 60 / 62),
        ("bootstrap:replicates=20", 60 / 56, 58 / 56),
    ],
)
def test_the_corrections_keep_the_mean_and_widen_the_bars(
    method, function_variance, noise_variance
):
    """A line on 60 rows leaves 58 degrees of freedom, where t has the variance 58 / 56. The function
    variances of map and the bootstrap also gain 60 / 58. map's noise variance was 62 / 60 of the
    squares over 58."""
    case = Case(method, "linear", "gaussian")
    found, recorded = case.predict(), CASES[case]
    np.testing.assert_allclose(found[0], recorded[0], rtol=1e-5)
    np.testing.assert_allclose((found[1] / recorded[1]) ** 2, function_variance, rtol=3e-3)
    np.testing.assert_allclose((found[2] / recorded[2]) ** 2, noise_variance, rtol=3e-3)
