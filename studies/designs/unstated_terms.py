"""Experiments whose true model has terms or a likelihood that the user leaves out. They write only the
curve."""

import numpy as np
import pandas as pd
from scipy.special import expit

from bayes_compare import Design, Quantity

from .mixed import DOSE_RESPONSE
from .parts import TEXTBOOK
from .terms import means_of_repeats


def _runs(rng: np.random.Generator) -> pd.DataFrame:
    run = np.arange(6).repeat(27)
    conc = np.tile(np.logspace(-2, 2, 9).repeat(3), 6)
    logec50 = rng.normal(0, 0.2, 6)[run]
    y = rng.normal(100 / (1 + 10 ** (logec50 - np.log10(conc))), 3)
    return pd.DataFrame({"run": [f"run{each}" for each in run], "conc": conc, "y": y})


def _nested(rng: np.random.Generator) -> pd.DataFrame:
    animal = np.arange(12).repeat(8)
    treated = animal >= 6
    y = rng.normal(9 + 0.8 * treated + rng.normal(0, 0.8, 12)[animal], 0.6)
    arm = np.where(treated, "drug", "control")
    return pd.DataFrame({"arm": arm, "mouse": 1 + animal % 6, "y": y})


def _crossed(rng: np.random.Generator) -> pd.DataFrame:
    subject, item = np.divmod(np.arange(144), 12)
    short = item % 2 == 0
    effects = rng.normal(0, 1, 12)[subject] + rng.normal(0, 1, 12)[item]
    return pd.DataFrame(
        {
            "subject": [f"s{each}" for each in subject],
            "item": [f"w{each}" for each in item],
            "kind": np.where(short, "short", "long"),
            "y": rng.normal(effects - 0.8 * short, 0.7),
        }
    )


def _proportions(rng: np.random.Generator) -> pd.DataFrame:
    dose = np.repeat(2.0 ** np.arange(7), 2)
    trials = rng.integers(20, 31, len(dose))
    dead = rng.binomial(trials, 1 / (1 + (8 / dose) ** 2.5))
    return pd.DataFrame({"dose": dose, "n": trials, "dead": dead, "y": dead / trials})


def _binary(rng: np.random.Generator) -> pd.DataFrame:
    x = rng.standard_normal(120)
    return pd.DataFrame({"x": x, "y": rng.binomial(1, expit(0.3 + 1.5 * x))})


def _errors_in_both(rng: np.random.Generator) -> pd.DataFrame:
    true_x = np.linspace(0.5, 10, 20)
    x_sd = np.resize([1.5, 0.05], 20)
    x, y = rng.normal([true_x, 1 + 2 * true_x], [x_sd, np.full(20, 0.1)])
    return pd.DataFrame({"x": x, "sx": x_sd, "sy": 0.1, "y": y})


DESIGNS = {
    "unstated-ec50-runs": Design(
        description="Six runs of a dose-response curve, between which log₁₀ EC50 has an sd of 0.2",
        simulate=_runs,
        model=DOSE_RESPONSE,
        quantities=[Quantity("logec50", 0)],
        oracle=TEXTBOOK | {"model": f"{DOSE_RESPONSE}; logec50 ~ (1|run)"},
    ),
    "unstated-nested": Design(
        description="Two arms of six mice, numbered 1 to 6 in each, with eight readings of each mouse",
        simulate=_nested,
        model="y ~ arm",
        quantities=[Quantity("arm=drug", 0.8)],
        oracle=TEXTBOOK | {"model": "y ~ arm + (1|arm:mouse)"},
    ),
    "unstated-crossed": Design(
        description="12 subjects each see 12 items of two kinds. Subjects and items both have offsets",
        simulate=_crossed,
        model="y ~ kind",
        quantities=[Quantity("kind=short", -0.8)],
        oracle=TEXTBOOK | {"model": "y ~ kind + (1|subject) + (1|item)"},
    ),
    "unstated-proportion": Design(
        description="The share that die out of 20 to 30, in two dishes at each of seven doses",
        simulate=_proportions,
        model="y = 1/(1 + (lc50/dose)^hill)",
        quantities=[Quantity("lc50", 8)],
    ),
    "unstated-binary": Design(
        description="120 outcomes of 0 or 1, with a logistic slope of 1.5",
        simulate=_binary,
        model="y = expit(a + b*x)",
        quantities=[Quantity("b", 1.5)],
        oracle={"likelihood": "binomial"},
    ),
    "unstated-weights": Design(
        description="24 rows on a line, each the mean of n repeats, with n from 1 to 50",
        simulate=means_of_repeats,
        model="y ~ x",
        quantities=[Quantity("x", 0.5)],
        oracle=TEXTBOOK | {"weights": "n"},
    ),
    "unstated-york": Design(
        description="20 rows on a line, whose x has an error of sd 1.5 and 0.05 in turn",
        simulate=_errors_in_both,
        model="y ~ x",
        quantities=[Quantity("x", 2)],
        oracle=TEXTBOOK | {"input_sd": {"x": "sx"}, "target_sd": "sy"},
    ),
}
