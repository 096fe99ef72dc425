"""Mistakes in a user's own method are named, before they can reach an error bar or a file."""

import json
from dataclasses import dataclass
from fractions import Fraction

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


@dataclass
class LeastSquares:
    diagnostics: dict
    dof: float | None = None
    name = "own"

    def accepts(self, likelihood):
        return likelihood.name in ("gaussian", "student")

    def fit(self, model, data, rng):
        design = model.mean.features(data.x)
        weights = np.linalg.lstsq(design, data.y)[0]
        members = weights + 0.01 * rng.standard_normal((8, len(weights)))
        log_precision = np.full((8, 1), -np.log(np.var(data.y - design @ weights)))
        dof = None if self.dof is None else np.full(8, self.dof)
        posterior = bc.Posterior(members, log_precision, dof=dof)
        return bc.Fit.of(model, data, posterior, diagnostics=self.diagnostics)


def compared(method, **options):
    x, y = line(30)
    inputs = {"a": x, "b": np.random.default_rng(1).standard_normal(30)}
    result = bc.compare(
        inputs, y, model="linear", noise="constant", methods=[method], folds=2, **options
    )
    assert not result.errors
    return result


@pytest.mark.parametrize("dof", [None, 7.0])
@pytest.mark.parametrize("diagnostics", [{}, {"degrees_of_freedom": 99.0}])
def test_the_degrees_of_freedom_are_told_from_the_posterior(dof, diagnostics):
    told = " ".join(compared(LeastSquares(diagnostics, dof), likelihood="student").findings())
    assert ("about 7.0 degrees of freedom" if dof else "own gave no degrees of freedom") in told


@pytest.mark.usefixtures("undrawn")
@pytest.mark.parametrize(
    ("diagnostics", "likelihood"),
    [
        ({}, "student"),
        ({"r_hat": 1.0}, "gaussian"),
        ({"input_precision[a]": 2.0, "compile_seconds": np.nan}, "gaussian"),
        ({"r_hat": np.nan, "effective_draws": np.inf, "divergences": 0}, "gaussian"),
        ({"kind": np.float32(0.5), (1, 2): np.int64(3), "array": Fraction(1, 4)}, "gaussian"),
    ],
)
def test_no_diagnostic_stops_the_report_or_the_files(diagnostics, likelihood, cli, tmp_path):
    compared(LeastSquares(diagnostics), likelihood=likelihood).save(tmp_path)
    summary = json.loads((tmp_path / "summary.json").read_text())["methods"]["own"]
    expected = {str(name): float(value) for name, value in diagnostics.items()}
    assert summary["diagnostics"] == {
        name: value if np.isfinite(value) else None for name, value in expected.items()
    }
    assert summary["seconds"] > 0
    loaded = bc.load(tmp_path)
    np.testing.assert_equal(loaded.fits["own"].diagnostics, expected)
    assert list(loaded.relevance()) == ["effect"]
    if len(diagnostics) == 1:
        assert cli("report", tmp_path).exit_code == 0
