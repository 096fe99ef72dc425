"""A quadrature rule for the area under a fitted curve, fine enough for that curve."""

from collections.abc import Callable

import numpy as np
from numpy.polynomial.legendre import leggauss

from ..arrays import Array, spaced

# Gauss-Legendre panels at first and at most, and the nodes in each.
_PANELS, _MOST_PANELS, _NODES = 40, 2500, 6
# The error allowed, as a share of the area between the curve and its median.
_TOLERANCE = 1e-4


def quadrature_rule(
    curve: Callable[[Array], Array], low: float, high: float, seen: Array
) -> tuple[Array, Array] | None:
    """Points and weights, or None if the integral does not settle, as at a pole or where the curve is
    not finite. The finest panels follow the training inputs `seen`, so no peak among them is missed."""
    seen, span = np.unique(seen), np.ptp(seen)
    outwards = np.geomspace(span / 20, max(high - low, span), 20)
    knots = [np.linspace(low, high, _PANELS), seen[spaced(len(seen), 500)]]
    knots += [seen[0] - outwards, seen[-1] + outwards]
    edges = np.unique(np.clip(np.concatenate(knots), low, high))
    while len(edges) < _MOST_PANELS:
        halved = np.union1d(edges, (edges[1:] + edges[:-1]) / 2)
        points, weights = _rule(halved)
        if not np.isfinite(values := curve(points)).all():
            return None
        allowed = _TOLERANCE * weights @ np.abs(values - np.median(values))
        allowed += 1e-12 * weights @ np.abs(values)
        for count in (_PANELS, 4 * _PANELS, len(edges)):
            rule = _rule(edges[spaced(len(edges), count)])
            if abs(rule[1] @ curve(rule[0]) - weights @ values) <= allowed:
                return rule
        edges = halved
    return None


def _rule(edges: Array) -> tuple[Array, Array]:
    nodes, weights = leggauss(_NODES)
    halves = np.diff(edges, prepend=edges[0])[:, None] / 2
    return (edges[:, None] + halves * (nodes - 1)).ravel(), (halves * weights).ravel()
