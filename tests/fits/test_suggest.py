"""Where to measure next."""

import io

import numpy as np
import pandas as pd
import pytest

import bayes_compare as bc
from helpers import wave

KNOWN = {
    "model": "poly:4",
    "scale": False,
    "prior": bc.Prior(weight_precision=1, noise_precision=10),
}


@pytest.mark.parametrize("rule", ["variance", "average"])
def test_a_batch_is_what_refitting_after_each_row_would_choose(rule):
    (x, y), candidates = wave(12), np.linspace(-3, 3.2, 15)
    found = bc.fit(x, y, **KNOWN).suggest(candidates, 4, rule=rule)

    def variances(rows):
        return bc.fit(rows, np.sin(rows), **KNOWN).predict(candidates).function_sd.values ** 2

    for _, row in found.iterrows():
        before, after = variances(x), [variances(np.append(x, each)).mean() for each in candidates]
        merit = np.where(
            np.isin(candidates, x), -np.inf, before if rule == "variance" else np.negative(after)
        )
        assert row.x == candidates[np.argmax(merit)]
        assert row.variance_reduction == pytest.approx(1 - after[np.argmax(merit)] / before.mean())
        x = np.append(x, row.x)


@pytest.mark.parametrize("method", ["evidence", "bootstrap", "exact"])
def test_it_fills_a_gap(method):
    x, y = wave(150)
    fit = bc.fit(x[np.abs(x) > 1], y[np.abs(x) > 1], method, "rbf:10", "constant")
    assert abs(fit.suggest().x[0]) < 1
    assert "There are no rows where x is -1" in " ".join(fit.warnings)


def test_on_the_command_line(cli, saved):
    table = pd.read_csv(
        io.StringIO(
            cli("suggest", saved, "--count", 3, "--range", "x=-1..5", "--rule", "variance").stdout
        )
    )
    assert (len(table), table.x[0]) == (3, 5)
    done = cli("suggest", saved, "--candidates", "-", "--count", 2, input="x,id\nNA,a\n0,b\n9,c\n")
    assert list(pd.read_csv(io.StringIO(done.stdout)).row) == [2, 1]
    for words, message in [
        ("--range x=5..1", "the lower first"),
        ("--range 1..2", "must name"),
        ("--rule best", "no rule"),
        ("--count 0", "count"),
    ]:
        done = cli("suggest", saved, *words.split())
        assert (done.exit_code, message in done.stderr) == (2, True)
