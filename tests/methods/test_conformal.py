"""Conformal intervals, and a comparison that includes a method with no density."""

import json

import numpy as np
import pytest

import bayes_compare as bc
from helpers import line, opened, wave


def test_the_interval_is_the_rank_of_leave_one_out_errors():
    x, y = line(39)
    errors = []
    for n in range(39):
        found = bc.fit(np.delete(x, n), np.delete(y, n), "ml", "linear", "constant").predict(x[[n]])
        errors.append(abs(y[n] - found["mean"].item()) / found.total_sd.item())
    found = bc.fit(x, y, bc.Conformal(base=bc.ML(), folds=39), "linear", "constant").predict(
        [3.0], 0.9
    )
    assert (found.upper - found["mean"]) / found.total_sd == pytest.approx(np.sort(errors)[35])


class Level:
    """Predicts the mean of its rows plus an offset that depends on the model, with unit noise."""

    name = "level"

    def fit(self, model, data, rng):
        weights = model.mean.constant(data.y.mean() + model.mean.size / 4)
        return bc.Fit.of(model, data, bc.Posterior(weights[None], model.noise.constant(0.0)[None]))


def test_under_an_average_the_errors_are_those_of_the_averaged_predictor():
    x, y = wave(24)
    fit = bc.fit(x, y, bc.Conformal(base=Level(), folds=24), "average", "constant")
    shares = np.array([part.share for part in fit.parts])
    offsets = np.array([part.model.mean.size / 4 for part in fit.parts])
    assert np.ptp(offsets) > 0
    total_sd = np.sqrt(1 + shares @ (offsets - shares @ offsets) ** 2)
    scaled = (y - y.mean()) / y.std()
    others = (scaled.sum() - scaled) / 23
    errors = np.sort(np.abs(scaled - others - shares @ offsets)) / total_sd
    found = fit.predict([0.0], 0.8)
    assert (found.upper - found["mean"]).item() == pytest.approx(errors[19] * total_sd * y.std())
    np.testing.assert_allclose(fit.conformity, errors)


def test_an_average_of_separately_calibrated_fits_says_that_it_is_not_calibrated():
    class Wrapper:
        name = "wrapper"
        fit = bc.Conformal(folds=2).fit

    fit = bc.fit(*wave(24), Wrapper(), "average", "constant")
    assert fit.conformity is None
    assert any("not conformal" in text for text in fit.warnings)


@pytest.mark.parametrize("base", ["conformal", "Conformal:folds=3", bc.Conformal()])
def test_it_cannot_be_its_own_base(base):
    with pytest.raises(bc.InputError, match="must be another method"):
        bc.Conformal(base=base)


def test_it_repairs_an_overconfident_method():
    covered = {"ml": [], "conformal:base=ml": []}
    for seed in range(40):
        x, y = wave(300, seed + 100)
        for method, shares in covered.items():
            found = bc.fit(*wave(30, seed), method, "rbf:12", "constant").predict(x, 0.9)
            shares.append(((found.lower < y) & (y < found.upper)).mean())
    plain, repaired = map(np.mean, covered.values())
    assert plain < 0.82
    assert 0.88 < repaired < 0.95


def test_with_too_few_rows_it_says_how_many_it_needs():
    fit = bc.fit(*line(7), "conformal", "linear")
    assert np.isfinite(fit.predict([1], 0.8).upper)
    for call in (
        lambda: fit.predict([1]),
        lambda: bc.compare(*line(7), methods="conformal", folds=0),
    ):
        with pytest.raises(bc.InputError, match="at least 19 training rows, and there are 7"):
            call()


@pytest.mark.slow
@pytest.mark.parametrize("methods", ["conformal", "conformal,evidence,ml"])
def test_the_comparison_copes_without_a_density(methods, browser, tmp_path):
    result = bc.compare(*wave(80), model="rbf:6", methods=methods)
    result.save(tmp_path)
    scores = json.loads((tmp_path / "summary.json").read_text())["methods"]["conformal"]
    assert (scores["log_density"], scores["crps"]) == (None, None)
    assert scores["coverage"] > 0.9
    assert result.findings()[0].startswith(
        f"Use the error bars of {'evidence' if ',' in methods else 'conformal'}"
    )
    assert "nan" not in opened(browser, tmp_path).inner_text("body")
    assert (
        bc.load(tmp_path)
        .fits["conformal"]
        .predict([0])
        .identical(result.fits["conformal"].predict([0]))
    )
