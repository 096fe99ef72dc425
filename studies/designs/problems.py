"""The simulated problems of the comparison studies, with no curve stated."""

from bayes_compare.study.simulations import SIMULATIONS

from .parts import LOG_LINEAR, STUDENT, TEXTBOOK, of_simulation

# Student's t is the nearest that can be stated to noise that is sometimes ten times larger.
_ORACLES = {"varying-noise": LOG_LINEAR, "outliers": STUDENT}

DESIGNS = {
    f"problem-{name}-{rows}": of_simulation(simulation, rows, _ORACLES.get(name, TEXTBOOK))
    for name, simulation in SIMULATIONS.items()
    for rows in (15, 50, 150)
}
