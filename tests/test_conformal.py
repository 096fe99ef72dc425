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
