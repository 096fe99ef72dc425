"""Groups, series, counts and censored targets that the user states, with each kind of curve.

The truth is a parabola in x, or its exponential. The oracle has that parabola as its terms.
"""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from bayes_compare import Design
from bayes_compare.arrays import Array

from .parts import autoregression, curve

_GROUPS, _GROUP_SIZE = 12, 8
_ROWS = _GROUPS * _GROUP_SIZE
_SD = 0.3
_AT = pd.DataFrame({"x": [0.7, 2.0, 3.3]})
_TERMS = "y ~ x + I(x^2)"
_PARABOLA = "a + b*x + c*x^2"


def _parabola(x: Array) -> Array:
    return 1 + 0.9 * x - 0.12 * x**2


@dataclass(frozen=True)
class Structure:
    """The options that a user states, and rows for which they are true.

    limit: targets below it are censored.
    """

    description: str
    options: dict[str, Any] = field(default_factory=dict)
    limit: float | None = None

    @property
    def counts(self) -> bool:
        return "likelihood" in self.options

    @property
    def exponential(self) -> bool:
        """Whether the parabola describes the logarithm."""
        return self.counts or "transform" in self.options

    def simulate(self, rng: np.random.Generator) -> pd.DataFrame:
        table = pd.DataFrame({"x": rng.uniform(0, 4, _ROWS)})
        x, site = table.x.to_numpy(), np.arange(_GROUPS).repeat(_GROUP_SIZE)
        predictor = _parabola(x)
        if "group" in self.options:
            table["site"] = site
            predictor += rng.normal(0, _SD, _GROUPS)[site]
        if "group_slopes" in self.options:
            predictor += rng.normal(0, _SD, _GROUPS)[site] * (x - 2) / 2
        if "time" in self.options:
            predictor += _SD * self._serial_noise(rng)
        y = self._counts(predictor, rng) if self.counts else self._measured(predictor, x, rng)
        if self.limit is not None:
            y = np.where(y < self.limit, f"<{self.limit}", y.astype(str))
        return table.assign(y=y)

    def _serial_noise(self, rng: np.random.Generator) -> Array:
        if "group" not in self.options:
            return autoregression(rng, _ROWS, 0.6)
        return np.concatenate([autoregression(rng, _GROUP_SIZE, 0.6) for _ in range(_GROUPS)])

    def _counts(self, predictor: Array, rng: np.random.Generator) -> Array:
        spread = 1 if self.options["likelihood"] == "poisson" else rng.gamma(5, 1 / 5, _ROWS)
        return rng.poisson(np.exp(predictor) * spread)

    def _measured(self, predictor: Array, x: Array, rng: np.random.Generator) -> Array:
        y = predictor
        if "time" not in self.options:
            y = rng.normal(predictor, 0.1 * np.exp(0.4 * x) if "noise" in self.options else _SD)
        return np.exp(y) if self.exponential else y

    def mean(self, x: Array) -> Array:
        """Of a new target. The exponential of a Gaussian has the mean exp(μ + σ²/2)."""
        if not self.exponential:
            return _parabola(x)
        scatters = [not self.counts, "group" in self.options, "time" in self.options]
        return np.exp(_parabola(x) + sum(scatters) * _SD**2 / 2)

    def design(self, kind_of_curve: str) -> Design:
        equation = f"y = exp({_PARABOLA})" if self.exponential else f"y = {_PARABOLA}"
        models = {"terms": _TERMS, "equation": equation, "rbf": "rbf:5"}
        return Design(
            description=f"{_ROWS} rows on a parabola: {self.description}",
            simulate=self.simulate,
            model=models.get(kind_of_curve, kind_of_curve),
            options=self.options,
            quantities=[curve(_AT, self.mean(_AT.x.to_numpy()))],
            oracle={"model": _TERMS},
        )


_GROUP, _TIME = {"group": "site"}, {"time": "row"}
_POISSON, _LOG = {"likelihood": "poisson"}, {"transform": "log"}

SINGLE = {
    "groups": Structure("12 groups, each with an offset", _GROUP),
    "series": Structure("AR(1) noise with a correlation of 0.6", _TIME),
    "poisson": Structure("the logarithm of the mean of Poisson counts", _POISSON),
    "negative-binomial": Structure(
        "the logarithm of the mean of counts of size 5", {"likelihood": "negative-binomial"}
    ),
    "censored": Structure("about a third are below a detection limit", limit=2.0),
}
COMBINED = {
    "slopes": Structure(
        "12 groups, each with an offset and a slope", _GROUP | {"group_slopes": "x"}
    ),
    "series-in-groups": Structure("12 groups, each a series with an offset", _GROUP | _TIME),
    "counts-in-groups": Structure("Poisson counts in 12 groups", _GROUP | _POISSON),
    "series-of-counts": Structure("Poisson counts whose mean wanders", _TIME | _POISSON),
    "censored-groups": Structure("12 groups, with a detection limit", _GROUP, limit=1.6),
    "censored-logs": Structure("the logarithm, with a detection limit", _LOG, limit=7.0),
    "logs-in-groups": Structure("the logarithm, in 12 groups", _GROUP | _LOG),
    "known-errors-in-groups": Structure(
        "12 groups, with part of the noise known", _GROUP | {"target_sd": np.full(_ROWS, 0.2)}
    ),
    "varying-noise-in-groups": Structure(
        "12 groups, with noise that grows five-fold", _GROUP | {"noise": "linear"}
    ),
}

DESIGNS = {
    f"stated-{name}-{kind_of_curve}": structure.design(kind_of_curve)
    for structures, curves in (
        (SINGLE, ("terms", "equation", "rbf", "gp")),
        (COMBINED, ("terms", "equation", "basis", "auto")),
    )
    for name, structure in structures.items()
    for kind_of_curve in curves
}
