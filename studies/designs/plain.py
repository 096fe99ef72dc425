"""Designs on which the textbook model is true, so that a default has nothing to cure."""

from functools import partial

import numpy as np
import pandas as pd

from bayes_compare import Design, Quantity
from bayes_compare.study.simulations import SIMULATIONS

from .parts import TEXTBOOK, of_simulation

_SIZES = (8, 20, 100)


def _line(rows: int, rng: np.random.Generator) -> pd.DataFrame:
    x = np.linspace(1, 10, rows)
    return pd.DataFrame({"x": x, "y": rng.normal(3 + 2 * x, 1)})


def _decay(rows: int, rng: np.random.Generator) -> pd.DataFrame:
    t = np.linspace(0, 8, rows)
    return pd.DataFrame({"t": t, "y": rng.normal(100 * np.exp(-0.3 * t), 3)})


DESIGNS = {
    **{
        f"plain-line-{rows}": Design(
            description=f"3 + 2x from 1 to 10, with noise of sd 1; {rows} rows",
            simulate=partial(_line, rows),
            model="y ~ x",
            quantities=[Quantity("x", 2)],
            oracle=TEXTBOOK,
        )
        for rows in _SIZES
    },
    **{
        f"plain-decay-{rows}": Design(
            description=f"100 exp(−0.3 t) from 0 to 8, with noise of sd 3; {rows} rows",
            simulate=partial(_decay, rows),
            model="y = a*exp(-k*t)",
            quantities=[Quantity("k", 0.3), Quantity("log(2)/k", np.log(2) / 0.3)],
            oracle=TEXTBOOK,
        )
        for rows in _SIZES
    },
    **{
        f"plain-curve-{rows}": of_simulation(SIMULATIONS["smooth"], rows, TEXTBOOK)
        for rows in _SIZES
    },
}
