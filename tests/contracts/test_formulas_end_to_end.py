"""Each kind of formula, from a file to a report, saved results, and everything that follows from a fit."""

import io

import numpy as np
import pandas as pd
import pytest

import bayes_compare as bc
from helpers import designed, slow

NAMES = [
    "mixed-split-plot-6",
    "mixed-binomial-6",
    "terms-meta-analysis",
    slow("mixed-runs-6"),
    slow("mixed-chosen-runs-6"),
    slow("mixed-crossed-6"),
    slow("mixed-rate-6"),
    slow("terms-smooth"),
    slow("terms-power"),
    slow("terms-noise-by-level"),
    slow("terms-weights"),
    slow("terms-gamma"),
]


@pytest.mark.usefixtures("undrawn")
@pytest.mark.parametrize("name", NAMES)
def test_the_command_line_gives_the_numbers_of_python(name, cli, tmp_path):
    table, options = designed(name)
    table.to_csv("rows.csv", index=False)
    flags = [
        word
        for option, value in options.items()
        for word in (f"--{option.replace('_', '-')}", value)
    ]
    assert (
        cli(
            "run", "rows.csv", *flags, "--methods", "evidence,ml", "--folds", 2, "--out", "out"
        ).exit_code
        == 0
    )
    fit, loaded = bc.fit(table, **options), bc.load("out").fits["evidence"]
    np.testing.assert_allclose(loaded.coefficients().sd, fit.coefficients().sd, rtol=1e-3)
    found = pd.read_csv(
        io.StringIO(cli("predict", "out", "rows.csv", "--method", "evidence").stdout)
    )
    np.testing.assert_allclose(found.total_sd, fit.predict(table).total_sd, rtol=1e-3)
    assert "Variance components" in (tmp_path / "out/report.html").read_text() or name in (
        "terms-smooth",
        "terms-weights",
    )

    draws = fit.to_datatree(draws=500)["posterior_predictive"]["y"].stack(sample=["chain", "draw"])
    in_new_groups = table.drop(
        columns=["block", "herd", "run", "subject", "item", "clinic"], errors="ignore"
    )
    expected = fit.predict(in_new_groups)
    inside = (expected.lower.values[:, None] <= draws.values) & (
        draws.values <= expected.upper.values[:, None]
    )
    assert 0.93 < inside.mean() < 0.99
