"""A basis that can fit the curve, named by the user or left to the search."""

from bayes_compare.study.simulations import SIMULATIONS

from .parts import LOG_LINEAR, TEXTBOOK, of_simulation

_SMOOTH = SIMULATIONS["smooth"]

DESIGNS = {
    "basis-poly": of_simulation(_SMOOTH, 100, TEXTBOOK, "poly:5"),
    "basis-rbf": of_simulation(_SMOOTH, 100, TEXTBOOK, "rbf:8"),
    "basis-search-100": of_simulation(_SMOOTH, 100, TEXTBOOK, "basis"),
    "basis-search-500": of_simulation(_SMOOTH, 500, TEXTBOOK, "basis"),
    "basis-varying-noise": of_simulation(SIMULATIONS["varying-noise"], 100, LOG_LINEAR, "basis"),
}
