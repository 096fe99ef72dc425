"""A simulator of dual-energy gamma densitometry, after the design of Bishop and James (1993).

Six beams cross a pipe of oil, water and gas. Each is counted at two energies, and the two counts
give its path lengths in water and in oil. The constants are round figures of our own.
"""

import numpy as np
import pandas as pd
from scipy.optimize import brentq

from bayes_compare.arrays import Array

# Three level beams and three upright ones, this far from the axis of a pipe of radius 1.
_OFFSETS = np.array([-0.7, -0.1, 0.5])
CHORDS = np.tile(2 * np.sqrt(1 - _OFFSETS**2), 2)
# Over one radius, for each energy, in water, oil and gas.
_ATTENUATION = np.array([[1.7, 1.3, 0.3], [0.46, 0.42, 0.1]])
CONFIGURATIONS = ("homogeneous", "stratified", "annular", "inverse annular")


def path_lengths(fractions: Array, configuration: str) -> Array:
    """(beams, phases) in radii, for fractions of water, oil and gas."""
    water, oil, gas = fractions
    if configuration == "homogeneous":
        return np.outer(CHORDS, fractions)
    if configuration == "stratified":
        # How much of each beam lies below the top of the water, and below the top of the oil.
        half = CHORDS[3:] / 2
        ends = [
            np.append(CHORDS[:3] * (level > _OFFSETS), np.clip(level, -half, half) + half)
            for level in map(_level, (water, water + oil))
        ]
    else:
        # Water is at the wall and gas in the core, or oil at the wall and water in the core.
        order = (gas, gas + oil) if configuration == "annular" else (water, water + gas)
        ends = [np.tile(2 * np.sqrt(np.maximum(area - _OFFSETS**2, 0)), 2) for area in order]
    layers = np.diff([0 * CHORDS, *ends, CHORDS], axis=0).T
    return layers[
        :,
        {"stratified": [0, 1, 2], "annular": [2, 1, 0], "inverse annular": [0, 2, 1]}[
            configuration
        ],
    ]


def _level(share: float) -> float:
    """The height below which this share of the pipe lies."""
    return float(
        brentq(lambda h: 0.5 + (np.arcsin(h) + h * np.sqrt(1 - h**2)) / np.pi - share, -1, 1)
    )


def simulate(rng: np.random.Generator, rows: int, photons: float = 1e5) -> pd.DataFrame:
    """Path lengths as measured from Poisson counts, and the true fraction of oil."""
    fractions = rng.dirichlet(np.ones(3), rows)
    paths = np.array([path_lengths(each, str(rng.choice(CONFIGURATIONS))) for each in fractions])
    absorbed = -np.log(rng.poisson(photons * np.exp(-paths @ _ATTENUATION.T)) / photons)
    # Gas fills what is left of each chord.
    beyond_gas = absorbed - CHORDS[:, None] * _ATTENUATION[:, 2]
    measured = beyond_gas @ np.linalg.inv(_ATTENUATION[:, :2] - _ATTENUATION[:, 2:]).T
    names = [f"beam{n + 1}_{phase}_path" for n in range(6) for phase in ("water", "oil")]
    return pd.DataFrame(measured.reshape(rows, 12), columns=names).assign(
        oil_fraction=fractions[:, 1]
    )
