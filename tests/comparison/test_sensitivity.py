"""Refitting under a narrower and a wider hyperprior."""

import numpy as np
import pytest

import bayes_compare as bc
from bayes_compare.comparison.agreement import probes
from helpers import wave

OPTIONS = {"model": "rbf:8", "noise": "constant"}


def test_the_table_is_the_ratio_of_two_plain_fits():
    x, y = wave(10)
    result = bc.compare(x, y, methods="evidence", folds=0, sensitivity=True, **OPTIONS)
    narrow = bc.fit(x, y, prior=bc.Prior(weight_shape=1, weight_rate=0.1), **OPTIONS)
    at = probes(narrow)["inside"]
    ratios = narrow.predict(at).function_sd / result.fits["evidence"].predict(at).function_sd
    assert result.sensitivity().function_sd_ratio["narrower", "evidence"] == pytest.approx(
        np.exp(np.log(ratios).mean())
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("rows", "noise", "words"), [(300, 0.3, "do not depend"), (8, 0.3, "Some conclusions depend")]
)
def test_the_report_says_whether_the_conclusions_move(rows, noise, words, tmp_path):
    bc.compare(
        *wave(rows, noise=noise), methods="evidence,map,exact", folds=0, sensitivity=True, **OPTIONS
    ).save(tmp_path)
    page = bc.load(tmp_path).to_html()
    assert f"{words} on the hyperprior" in page
    assert 'id="sensitivity"' in page


def test_it_needs_a_hyperprior_to_vary(cli):
    done = cli("run", "motorcycle", "--sensitivity", "--prior", "improper")
    assert (done.exit_code, "needs one" in done.stderr) == (2, True)
