"""Mixed models that the user states, each with few groups and with more. The quantities are the
population's."""

from functools import partial

import numpy as np
import pandas as pd
from scipy.special import expit

from bayes_compare import Design, Quantity

DOSE_RESPONSE = "y = top/(1 + 10^(hill*(logec50 - log10(conc))))"


def _runs(groups: int, rng: np.random.Generator) -> pd.DataFrame:
    run = np.arange(groups).repeat(18)
    conc = np.tile(np.logspace(-2, 2, 9).repeat(2), groups)
    logec50 = rng.normal(0, 0.2, groups)[run]
    y = rng.normal(100 / (1 + 10 ** (logec50 - np.log10(conc))), 3)
    return pd.DataFrame({"run": run, "conc": conc, "y": y})


def _split_plot(groups: int, rng: np.random.Generator) -> pd.DataFrame:
    plot, level = np.divmod(np.arange(12 * groups), 4)
    block, variety = np.divmod(plot, 3)
    shared = rng.normal(0, 14, groups)[block] + rng.normal(0, 10, 3 * groups)[plot]
    y = rng.normal(80 + 6 * variety + 15 * level + shared, 13)
    return pd.DataFrame(
        {"block": block, "variety": np.array([*"ABC"])[variety], "nitrogen": 0.2 * level, "y": y}
    )


def _crossed(groups: int, rng: np.random.Generator) -> pd.DataFrame:
    subject, item = np.divmod(np.arange(groups**2), groups)
    short = item % 2 == 0
    shared = rng.normal(0, 1, groups)[subject] + rng.normal(0, 1, groups)[item]
    y = rng.normal(shared - 0.8 * short, 0.7)
    return pd.DataFrame(
        {"subject": subject, "item": item, "kind": np.where(short, "short", "long"), "y": y}
    )


def _herds(groups: int, rng: np.random.Generator) -> pd.DataFrame:
    herd, period = np.divmod(np.arange(4 * groups), 4)
    size = rng.integers(10, 30, len(herd))
    y = rng.binomial(size, expit(-0.5 - 0.4 * period + rng.normal(0, 0.7, groups)[herd]))
    return pd.DataFrame({"herd": herd, "period": period, "size": size, "y": y})


def _rates(groups: int, rng: np.random.Generator) -> pd.DataFrame:
    clinic = np.arange(groups).repeat(6)
    age, years = rng.uniform(-1, 1, len(clinic)), rng.uniform(20, 200, len(clinic))
    y = rng.poisson(years * np.exp(-3 + 0.6 * age + rng.normal(0, 0.5, groups)[clinic]))
    return pd.DataFrame({"clinic": clinic, "age": age, "years": years, "y": y})


def _triples(rng: np.random.Generator) -> pd.DataFrame:
    subject, x = np.arange(100).repeat(3), rng.standard_normal(300)
    y = rng.binomial(1, expit(-0.5 + x + rng.normal(0, 2, 100)[subject]))
    return pd.DataFrame({"subject": subject, "x": x, "y": y})


def _quantities(truths: dict[str, float]) -> list[Quantity]:
    return [Quantity(name, value) for name, value in truths.items()]


def _with(groups: int) -> dict[str, Design]:
    curve = _quantities({"logec50": 0.0, "hill": 1.0, "top": 100.0})
    return {
        "runs": Design(
            description=f"{groups} runs of a dose-response curve, whose EC50 varies",
            simulate=partial(_runs, groups),
            model=f"{DOSE_RESPONSE}; logec50 ~ (1|run)",
            quantities=curve,
        ),
        "chosen-runs": Design(
            description=f"{groups} runs of that curve, with the parameters that vary left to the evidence",
            simulate=partial(_runs, groups),
            model=DOSE_RESPONSE,
            options={"group": "run"},
            quantities=curve,
        ),
        "split-plot": Design(
            description=f"{groups} blocks of three plots, each split between four levels of nitrogen",
            simulate=partial(_split_plot, groups),
            model="y ~ variety + nitrogen + (1|block/variety)",
            quantities=_quantities({"intercept": 80.0, "variety=C": 12.0, "nitrogen": 75.0}),
        ),
        "crossed": Design(
            description=f"{groups} subjects by as many items, of two kinds",
            simulate=partial(_crossed, groups),
            model="y ~ kind + (1|subject) + (1|item)",
            quantities=_quantities({"intercept": 0.0, "kind=short": -0.8}),
        ),
        "binomial": Design(
            description=f"{groups} herds, with the cases among 10 to 29 animals in four periods",
            simulate=partial(_herds, groups),
            model="y ~ period + (1|herd)",
            options={"likelihood": "binomial", "trials": "size"},
            quantities=_quantities({"intercept": -0.5, "period": -0.4}),
        ),
        "rate": Design(
            description=f"{groups} clinics, with six counts over known years of exposure",
            simulate=partial(_rates, groups),
            model="y ~ age + offset(log(years)) + (1|clinic)",
            options={"likelihood": "poisson"},
            quantities=_quantities({"intercept": -3.0, "age": 0.6}),
        ),
    }


DESIGNS = {
    f"mixed-{name}-{groups}": each for groups in (6, 20) for name, each in _with(groups).items()
}
DESIGNS["mixed-binary-triples"] = Design(
    description="100 subjects with three outcomes of 0 or 1 each, whose log odds have an sd of 2",
    simulate=_triples,
    model="y ~ x + (1|subject)",
    options={"likelihood": "binomial"},
    quantities=_quantities({"intercept": -0.5, "x": 1.0}),
)
