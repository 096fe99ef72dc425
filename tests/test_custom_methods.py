"""Mistakes in a user's own method are named, before they can reach an error bar or a file."""

from dataclasses import dataclass

import numpy as np
import pytest

import bayes_compare as bc
from helpers import line

W, U = np.ones((2, 2)), np.zeros((2, 1))


@dataclass
class Own:
    make: object
    name = "own"

    def fit(self, model, data, rng):
        return self.make(lambda *given, **more: bc.Fit.of(model, data, *given, **more))


def fitted(make):
    return bc.fit(*line(20), Own(make), "linear", "constant")


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda of: None, "must return Fit.of"),
        (lambda of: of(bc.Posterior(W, U, axes=np.ones((2, 2, 2)))), "one matrix for all"),
        (lambda of: of(bc.Posterior(W, U, mass=[2, -1])), "mass must be"),
        (lambda of: of(bc.Posterior(W, U), diagnostics={"a": np.arange(3)}), "must be one number"),
    ],
)
def test_a_malformed_result(make, words):
    with pytest.raises(bc.InputError, match=words):
        fitted(make)


def test_one_warning_stays_whole_and_lost_weights_are_not_trusted():
    assert fitted(lambda of: of(bc.Posterior(W, U), "careful")).warnings == ("careful",)
    assert not fitted(lambda of: of(bc.Posterior(W * np.nan, U))).trusted


def test_a_failure_on_several_targets_is_told_by_method():
    x, y = line(20)
    methods = ["evidence", Own(lambda of: 1 / 0)]
    result = bc.compare(x, {"a": y, "b": -y}, model="linear", methods=methods, folds=0)
    reason = "ZeroDivisionError: division by zero"
    assert result.errors == {"own": f"a: {reason} b: {reason}"}
    assert result.warnings["evidence"] == result.fits["evidence"].warnings
    assert result.fits["evidence"].method == "evidence"
