"""Find an equation's least-squares solutions with no starting values.

Random values are drawn around the scales of the inputs, their reciprocals and the target. Parameters on
which the equation is linear are solved for at each draw (variable projection; Golub and Pereyra 1973).
The best draws then improve by redrawing one parameter at a time, and the best of those are polished.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from ...arrays import Array, blocks, spaced
from .hints import about_periods, are_numeric, missed_feature, roughness
from .squares import LeastSquaresFit, Squares

_ROWS = 250
_DRAWS, _CLIMBERS, _ROUNDS_EACH = 1000, 60, 8
# The climbers that are polished, for each parameter that had to be drawn and at most.
_POLISHED_EACH, _POLISHED = 8, 30


def solutions(squares: Squares, given: Array, rng: np.random.Generator) -> list[LeastSquaresFit]:
    """Local minima, best first. Each search starts from `given`, wherever that is not NaN. A second looks
    where the first has left its largest residuals, if those stand out."""
    count = max(_ROWS, 10 * len(given))
    rows = np.lexsort(squares.features.T)[spaced(len(squares.target), count)]
    periods = about_periods(squares)
    if len(periods) and len(squares.target) > count:
        # Every so many rows would have aliases that all the rows do not.
        rows = rng.choice(len(squares.target), count, replace=False)
    found = _minima(squares, _Search(squares, rows, given, periods, rng))
    if missed := missed_feature(squares, found[0].parameters):
        search = _Search(squares, np.union1d(rows, missed.rows), given, missed.values, rng)
        found = sorted(found + _minima(squares, search), key=lambda each: each.cost)
    return _mirrored(squares, found[0]) + found


def _minima(squares: Squares, search: "_Search") -> list[LeastSquaresFit]:
    if not search.drawn:
        starts, _ = search.completed(search.draws(1))
    else:
        starts, costs = _best(*search.completed(search.draws(_DRAWS)), _CLIMBERS)
        for _ in range(_ROUNDS_EACH * (len(search.drawn) - 1)):
            tried, new_costs = search.completed(search.changed(starts))
            better = new_costs < costs
            starts[better], costs[better] = tried[better], new_costs[better]
        starts, _ = _best(starts, costs, min(_POLISHED_EACH * len(search.drawn), _POLISHED))
    found = [search.sample.solve(each, steps=100, tolerance=1e-8) for each in starts]
    distinct = {tuple(f"{value:.2e}" for value in each.parameters): each for each in found}
    leading = sorted(distinct.values(), key=partial(_merit, search.sample))
    return sorted(
        (squares.solve(each.parameters) for each in leading[:8]), key=lambda each: each.cost
    )


def _merit(squares: Squares, found: LeastSquaresFit) -> tuple[float, float]:
    """Of solutions that fit alike, as aliases do, the smoothest comes first."""
    return float(f"{found.cost:.5e}"), roughness(squares, found.parameters)


def _mirrored(squares: Squares, best: LeastSquaresFit) -> list[LeastSquaresFit]:
    """If the sign of some parameters makes no difference: the solution with those all positive, and
    with one of them negative."""
    curve, parameters = squares.curve, best.parameters
    flipped = parameters * (1 - 2 * np.eye(len(parameters)))
    same = (squares.residuals(flipped) == squares.residuals(parameters)).all(axis=1)
    same &= (curve.lower <= -np.abs(parameters)) & (np.abs(parameters) <= curve.upper)
    if not same.any():
        return []
    positive = np.where(same, np.abs(parameters), parameters)
    negative = np.where(np.arange(len(same)) == np.argmax(same), -positive, positive)
    return [replace(best, parameters=each) for each in (positive, negative)]


def _best(starts: Array, costs: Array, count: int) -> tuple[Array, Array]:
    order = np.argsort(costs, kind="stable")[:count]
    return starts[order], costs[order]


class _Search:
    """On these rows. A parameter that differs by a category has one draw for all its levels.

    hints: values that some parameter is likely to have.
    """

    def __init__(
        self, squares: Squares, rows: Array, given: Array, hints: Array, rng: np.random.Generator
    ) -> None:
        curve, self.given, self.hints, self.rng = squares.curve, given, hints, rng
        self.sample = self.plain = Squares(
            curve, squares.features[rows], squares.target[rows], squares.row_scale[rows]
        )
        if curve.link == "log":
            # The logarithm would hide what is linear. To first order it only weights the rows.
            target = np.exp(self.sample.target)
            scale = self.sample.row_scale / target
            self.plain = Squares(replace(curve, link=""), self.sample.features, target, scale)
        places = curve.function.places
        unknown = [name for name, at in places.items() if np.isnan(given[at]).any()]
        flat = [name for name in unknown if np.isinf(curve.prior_sd[places[name]]).all()]
        linear = self.plain.curve.function.linear_among(flat)
        self.linear = [place for name in linear for place in places[name]]
        self.drawn = [places[name] for name in unknown if name not in linear]

    def draws(self, count: int) -> Array:
        """(count, parameters)."""
        starts = np.tile(np.nan_to_num(self.given), (count, 1))
        for places in self.drawn:
            starts[:, places] = self._values(count, places.start)[:, None]
        return np.where(np.isnan(self.given), starts, self.given)

    def changed(self, starts: Array) -> Array:
        """Each with one parameter drawn afresh, or else moved a little."""
        changed, fresh = starts.copy(), self.draws(len(starts))
        chosen = self.rng.integers(len(self.drawn), size=len(starts))
        nudged = starts * np.exp(self.rng.normal(0, 0.2, (len(starts), 1)))
        fresh = np.where(self.rng.random((len(starts), 1)) < 0.3, nudged, fresh)
        for n, places in enumerate(self.drawn):
            changed[np.ix_(chosen == n, places)] = fresh[np.ix_(chosen == n, places)]
        return changed

    def completed(self, starts: Array) -> tuple[Array, Array]:
        """Within the bounds and with the linear parameters solved for; and the cost of each."""
        plain, curve, costs = self.plain, self.plain.curve, np.empty(len(starts))
        starts = np.clip(starts, curve.lower, curve.upper)
        with np.errstate(all="ignore"):
            for at in blocks(len(starts), plain.features.shape[0] * starts.shape[1]):
                if self.linear:
                    starts[at, self.linear] = self._linear_solution(starts[at])
                starts[at] = np.clip(starts[at], curve.lower, curve.upper)
                costs[at] = (self.sample.residuals(starts[at]) ** 2).sum(axis=1)
        return starts, costs

    def _linear_solution(self, starts: Array) -> Array:
        plain, zeroed = self.plain, starts.copy()
        zeroed[:, self.linear] = 0.0
        rest, design = plain.curve.function.jacobian(zeroed.T[:, :, None], plain.features)
        design = design[:, :, self.linear] * plain.row_scale[:, None]
        lengths = np.linalg.norm(design, axis=1, keepdims=True) + 1e-300
        design = np.nan_to_num(design / lengths)
        turned = design.transpose(0, 2, 1)
        left = ((plain.target - rest) * plain.row_scale)[:, :, None]
        found = np.linalg.solve(turned @ design + 1e-12 * np.eye(len(self.linear)), turned @ left)
        return np.nan_to_num(found[:, :, 0] / lengths[:, 0], posinf=0.0, neginf=0.0)

    def _values(self, count: int, place: int) -> Array:
        rng, curve, features = self.rng, self.plain.curve, self.plain.features
        numeric = np.flatnonzero(are_numeric(features))
        column = rng.choice(numeric if len(numeric) else features.shape[1], count)
        x = features[rng.integers(len(features), size=count), column]
        span = np.ptp(features, axis=0)[column] + 1e-300
        size, y = np.where(x == 0, span, np.abs(x)), np.abs(self.plain.target).mean()
        with np.errstate(all="ignore"):
            scales = np.array(
                [span / 8, 3 / span, 1 / size, size, 1 + 0 * x, 1 + 0 * x, y + 0 * x, 1 / y + 0 * x,
                 size**-2, size**2, size**-3, np.log(size)]
            )  # fmt: skip
        odds = np.array([3, 3, 2, 2, 2, 2, 1, 0.5, 0.5, 0.5, 0.25, 0.5])
        values = scales[rng.choice(len(odds), count, p=odds / odds.sum()), np.arange(count)]
        values *= np.exp(rng.normal(0, 1.0, count)) * rng.choice([1, 1, 1, -1], count)
        # A place on the input's axis, such as a peak's centre, must be hit closely.
        values = np.where(rng.random(count) < 0.2, x + span * rng.normal(0, 0.02, count), values)
        if len(self.hints):
            values = np.where(rng.random(count) < 0.5, rng.choice(self.hints, count), values)
        if np.isfinite(curve.prior_sd[place]):
            from_prior = rng.normal(curve.centre[place], curve.prior_sd[place], count)
            values = np.where(rng.random(count) < 0.7, from_prior, values)
        lower, upper = curve.lower[place], curve.upper[place]
        if np.isfinite(upper - lower):
            inside = rng.uniform(lower, upper, count)
        else:
            inside = lower + np.abs(values) if np.isfinite(lower) else upper - np.abs(values)
        return np.nan_to_num(np.where((lower < values) & (values < upper), values, inside))
