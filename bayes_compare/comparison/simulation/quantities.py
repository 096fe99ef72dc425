"""What is judged in a simulation. Each kind of quantity is measured on a fit and on the truth alike."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from ...arrays import Array, spaced
from ...errors import InputError
from ...fits.bands import band
from ...fits.fit import Fit
from ...fits.marginal_means import compares_by_ratio, contrast_table
from ...fits.reference_grid import ReferenceGrid
from ...fits.transformed import predictor_of
from ..agreement import probes
from ..performance import CURVE, CURVE_BEYOND
from ..quoted import Quoted

# Takes a fit and a level. It gives estimate, lower and upper by name, with a row for each point of a band.
Measure = Callable[[Fit, float], pd.DataFrame]

_PROBES = 30
# A category with more levels than the first has them compared with one, and with more than the second none.
_MOST_PAIRED, _MOST_LEVELS = 5, 12
_MOST_FACTORS = 3


@dataclass(frozen=True, eq=False)
class Quantity:
    measure: Measure

    def asked_of(
        self, truth: Fit, level: float, rng: np.random.Generator
    ) -> tuple[Measure, pd.Series]:
        """What to measure on the fits to this truth's data, and the true values."""
        return self.measure, self.measure(truth, level).estimate


@dataclass(frozen=True, eq=False)
class ReadBack:
    """The input behind one new reading, whose true input is `value`."""

    name: str
    value: float

    def asked_of(
        self, truth: Fit, level: float, rng: np.random.Generator
    ) -> tuple[Measure, pd.Series]:
        """A single trial has no interval to invert, so a probability is read off the curve."""
        found = predictor_of(truth).prediction(np.array([[self.value]]))
        exact = truth.parts[0].model.likelihood.coarse
        reading = (found.mean if exact else found.quantile(rng.uniform())).item()
        return partial(self._measure, reading), pd.Series({self.name: self.value})

    def _measure(self, reading: float, fit: Fit, level: float) -> pd.DataFrame:
        return fit.invert(reading, level=level).head(1).set_axis([self.name])


def quantities(
    fit: Fit, quoted: Quoted, derive: Sequence[str], invert: Sequence[float]
) -> list[Quantity | ReadBack]:
    """`derive` has expressions, and `invert` responses whose inputs are to be read back."""
    found: list[Quantity | ReadBack] = [Quantity(quoted.table), *_contrasts(fit, quoted)]
    if derive:
        found.append(Quantity(partial(_derived, list(derive))))
    found += _read_backs(fit, quoted, invert)
    names = {"inside": CURVE, "beyond": CURVE_BEYOND}
    return found + [
        Quantity(partial(_band, names[region], inputs))
        for region, inputs in probed_inputs(fit).items()
    ]


def probed_inputs(fit: Fit) -> dict[str, Array]:
    """Where the bands are judged. A model with no input has only its mean, which is a parameter."""
    return probes(fit, _PROBES) if fit.data.schema.columns else {}


def _band(name: str, inputs: Array, fit: Fit, level: float) -> pd.DataFrame:
    found = predictor_of(fit).as_shown(inputs, lambda each: {"mean": each.mean} | band(each, level))
    table = pd.DataFrame(found, [name] * len(inputs))
    return table.set_axis(["estimate", "lower", "upper"], axis=1)


def _derived(expressions: list[str], fit: Fit, level: float) -> pd.DataFrame:
    return fit.derive(expressions, level)


def _contrasts(fit: Fit, quoted: Quoted) -> Iterator[Quantity]:
    """Without interactions, the contrast of two levels is a coefficient or an effect already."""
    terms = predictor_of(fit).terms()[0] if quoted.parameters else []
    fewest = 2 if any(":" in each for each in terms) else 3
    factors = [
        each for each in fit.data.schema.columns if fewest <= len(each.levels) <= _MOST_LEVELS
    ]
    # A link that was chosen for the user can differ from one data set to the next.
    ratios = bool(terms) and not fit.parts[0].model.mean.equation and compares_by_ratio(fit)
    for column in factors[:_MOST_FACTORS]:
        control = column.levels[0] if len(column.levels) > _MOST_PAIRED else None
        with suppress(InputError):  # The other factors may have too many levels.
            grid = ReferenceGrid.of(fit.data, column.name, (), {})
            yield Quantity(partial(_contrast, grid, control, ratios))


def _contrast(
    grid: ReferenceGrid, control: str | None, ratios: bool, fit: Fit, level: float
) -> pd.DataFrame:
    table = contrast_table(fit, grid, control, False, ratios, level)
    return table.rename(f"{grid.columns[-1].name}: ".__add__)


def _read_backs(fit: Fit, quoted: Quoted, responses: Sequence[float]) -> Iterator[ReadBack]:
    """Unasked, a curve that the user wrote gets one amid its inputs, if it only rises or only falls."""
    columns = fit.data.schema.columns
    if len(columns) != 1 or columns[0].kind != "number":
        if responses:
            raise InputError("Read-backs are simulated only for a curve with one numeric input.")
        return
    for response in responses:
        values = fit.invert(response).estimate
        if len(values) > 1 or values.isna().any():
            raise InputError(f"The fitted curve does not reach {response:g} at exactly one input.")
        yield ReadBack(f"read-back of {response:g}", values.item())
    seen = np.unique(fit.data.inputs[:, 0])
    if quoted.parameters and not responses and len(seen) > 2:
        steps = np.diff(predictor_of(fit).moments(seen[spaced(len(seen), 100), None])["mean"])
        if (steps > 0).all() or (steps < 0).all():
            middle = float(seen[(len(seen) - 1) // 2])
            yield ReadBack(f"read-back where {fit.data.where(0, middle)}", middle)
