"""Simulate the tables of the manual's worked examples, and write each as CSV beside this file.

Each function's docstring gives the truth, against which the example's answer can be judged.
"""

from pathlib import Path

import numpy as np
import pandas as pd


def calibration_line(rng: np.random.Generator) -> pd.DataFrame:
    """The peak area is 2 + 40 × conc, and its noise sd is 4% of that."""
    conc = np.repeat([0.5, 1, 2, 5, 10, 20, 50], 4)
    area = (2 + 40 * conc) * rng.normal(1, 0.04, len(conc))
    return pd.DataFrame({"conc": conc, "area": area.round(1)})


def clearance(rng: np.random.Generator) -> pd.DataFrame:
    """Two phases, with the rates 1.5 and 0.15 an hour."""
    hours = np.repeat([0.25, 0.5, 0.75, 1, 1.5, 2, 3, 4, 6, 8, 12, 16, 24], 2)
    conc = 30 * np.exp(-1.5 * hours) + 12 * np.exp(-0.15 * hours)
    return pd.DataFrame({"hours": hours, "conc": rng.normal(conc, 0.3).round(2)})


def dose_response(rng: np.random.Generator) -> pd.DataFrame:
    """The typical EC50 is 10. Its logarithm has an sd of 0.3 between runs."""
    run, dose = np.repeat(np.arange(6), 8), np.tile([0.3, 1, 3, 6, 10, 30, 100, 300], 6)
    ec50 = 10 * np.exp(rng.normal(0, 0.3, 6))[run]
    response = rng.normal(100 / (1 + ec50 / dose), 3)
    return pd.DataFrame(
        {"run": np.array(list("ABCDEF"))[run], "dose": dose, "response": response.round(1)}
    )


def field_trial(rng: np.random.Generator) -> pd.DataFrame:
    """Against the control, compost adds 0.3 t/ha, nitrogen 1.0 and both together 1.2."""
    gains = {"control": 0.0, "compost": 0.3, "nitrogen": 1.0, "both": 1.2}
    block = np.repeat(np.arange(8), len(gains))
    harvest = 5 + rng.normal(0, 0.8, 8)[block] + rng.normal(np.tile(list(gains.values()), 8), 0.3)
    return pd.DataFrame(
        {"block": block + 1, "treatment": list(gains) * 8, "harvest": harvest.round(2)}
    )


def mortality(rng: np.random.Generator) -> pd.DataFrame:
    """Half of the animals die at a concentration of 8."""
    conc, exposed = np.repeat([1, 2, 4, 8, 16, 32, 64], 3), rng.integers(18, 23, 21)
    dead = rng.binomial(exposed, 1 / (1 + (8 / conc) ** 1.8))
    return pd.DataFrame({"conc": conc, "exposed": exposed, "dead": dead})


def river(rng: np.random.Generator) -> pd.DataFrame:
    """Nitrate falls by 0.05 mg/L a year, under a yearly cycle and noise that lingers from month to month."""
    year, noise = 2012 + np.arange(144) / 12, rng.normal(0, 0.2, 144)
    for month in range(1, len(noise)):
        noise[month] += 0.6 * noise[month - 1]
    nitrate = 4 - 0.05 * (year - 2012) + 0.8 * np.cos(2 * np.pi * year) + noise
    return pd.DataFrame({"year": year.round(4), "nitrate": nitrate.round(2)})


def reactor_yield(temperature: np.ndarray, minutes: np.ndarray) -> np.ndarray:
    return 30 + 50 * np.exp(-(((temperature - 80) / 18) ** 2)) * (1 - np.exp(-minutes / 20))


def reactor(rng: np.random.Generator) -> pd.DataFrame:
    """The yield peaks at 80 °C and levels off with time. Stirring does nothing. The noise sd is 2."""
    table = pd.DataFrame(
        rng.uniform([40, 5, 100], [120, 90, 600], (150, 3)).round(),
        columns=["temperature", "minutes", "stirring"],
    )
    truth = reactor_yield(table.temperature.to_numpy(), table.minutes.to_numpy())
    return table.assign(product=rng.normal(truth, 2).round(1))


SIMULATORS = (calibration_line, clearance, dose_response, field_trial, mortality, river, reactor)
TABLES = {
    f"{each.__name__.replace('_', '-')}.csv": each(np.random.default_rng(0)) for each in SIMULATORS
}

if __name__ == "__main__":
    for name, table in TABLES.items():
        table.to_csv(Path(__file__).with_name(name), index=False)
