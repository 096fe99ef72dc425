"""The speed of `evidence` on mixed models, beside R's lme4. Run it on an idle machine that has R.

    python benchmarks/mixed_models.py [--only tables,crossed,scaling]

The small tables are lme4's and nlme's own. Neither side's start-up is counted.
"""

import argparse
import resource
import warnings
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from r_peers import has_r, run_r
from timing import Row, faster, show, timed

import bayes_compare as bc

# By R's name for the table: our options, and R's call.
TABLES: dict[str, tuple[dict[str, Any], str]] = {
    "Penicillin": ({"model": "diameter ~ 1 + (1|plate) + (1|sample)"}, "lmer({model}, d)"),
    "Oats": ({"model": "yield ~ Variety + nitro + (1|Block/Variety)"}, "lmer({model}, d)"),
    "sleepstudy": ({"model": "Reaction ~ Days + (Days|Subject)"}, "lmer({model}, d)"),
    "cbpp": (
        {"model": "incidence ~ C(period) + (1|herd)", "likelihood": "binomial", "trials": "size"},
        "glmer(cbind(incidence, size - incidence) ~ factor(period) + (1|herd), d, binomial)",
    ),
}


def in_r(call: str, table: pd.DataFrame, profile: bool) -> pd.DataFrame:
    """The `seconds`, and each coefficient's `estimate` and `error`."""
    work = f"fit <- {call}" + "; suppressMessages(confint(fit))" * profile
    columns = "seconds = took[[3]], estimate = fixef(fit), error = sqrt(diag(as.matrix(vcov(fit))))"
    return run_r(
        f"invisible(lmer(Reaction ~ (1|Subject), sleepstudy)); took <- system.time({{{work}}}); "
        f"data.frame({columns})",
        table,
    )


def agrees(fit: bc.Fit, theirs: pd.DataFrame) -> bool:
    return bool(
        (np.abs(fit.coefficients().estimate.values - theirs.estimate) < 0.3 * theirs.error).all()
    )


def tables() -> Iterator[Row]:
    for name, (options, call) in TABLES.items():
        table = run_r(f"as.data.frame({name})")
        theirs = in_r(call.format(**options), table, profile=True)
        ours, fit = timed(partial(bc.fit, table, **options), 2)
        yield faster(
            f"{name}, beside lme4 with its profile intervals",
            ours,
            theirs.seconds[0],
            1,
            agrees(fit, theirs),
        )


def crossed() -> Iterator[Row]:
    rng, rows, model = np.random.default_rng(0), 100_000, "y ~ x + (1|a) + (1|b)"
    a, b, x = rng.integers(3000, size=rows), rng.integers(1000, size=rows), rng.normal(size=rows)
    y = rng.normal(x + rng.normal(0, 0.7, 3000)[a] + rng.normal(0, 0.5, 1000)[b])
    table = pd.DataFrame({"a": a, "b": b, "x": x, "y": y})
    theirs = in_r(f"lmer({model}, d)", table, profile=False)
    ours, fit = timed(partial(bc.fit, table, model=model))
    memory = f"; {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MB"
    work = "100,000 rows in 3,000 by 1,000 groups, beside lmer"
    yield faster(work, ours, theirs.seconds[0], 0.5, agrees(fit, theirs), memory)


def scaling() -> Iterator[Row]:
    """Ten times the rows should take at most about ten times as long."""
    kinds = {
        "nested groups": {"model": "y ~ x + (1|farm/plot)"},
        "a series": {"model": "y ~ x", "time": "row"},
    }
    for name, options in kinds.items():
        small, large = (
            timed(partial(bc.fit, _plots(rows), **options))[0] for rows in (20_000, 200_000)
        )
        yield faster(f"Ten times the rows of {name}, beside ten fits", large, 10 * small, 0.8, True)


def _plots(rows: int) -> pd.DataFrame:
    rng, plot = np.random.default_rng(0), np.arange(rows) // 5
    x, shared = (
        rng.normal(size=rows),
        rng.normal(size=rows)[plot] + rng.normal(size=rows)[plot // 4],
    )
    return pd.DataFrame({"farm": plot // 4, "plot": plot % 4, "x": x, "y": rng.normal(x + shared)})


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only")
    warnings.simplefilter("ignore")
    if has_r():
        show({"tables": tables, "crossed": crossed, "scaling": scaling}, parser.parse_args().only)
    else:
        print("R with lme4 and nlme is not installed, so mixed models are not timed.")
