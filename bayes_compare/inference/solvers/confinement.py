"""Keep draws and refits of an equation in the region that its likelihood supports.

Far from the best fit, an equation's likelihood often levels off and does not fall to zero: any steep
enough curve is the same step. However low that plateau is, a flat prior gives it infinite weight, so a
chain that finds it never returns, and a resample's fit can run off along it. So each parameter with no
prior is given limits, several times as far out as its 95% profile-likelihood interval, unless the user's
bounds are about as near. One that varies by group gets none, since it is held by its groups' own
values. A fit whose members come close to such a limit says so.
"""

from dataclasses import replace

import numpy as np
from scipy.special import stdtrit

from ...data.text import listed
from ...findings import caution
from ...fits.fit import Fit
from ...models.model import Model
from ..equations.profile import NEARLY_LINEAR, Profile
from ..equations.squares import Squares
from .base import Optimum

# The limit as a multiple of the interval's reach, unless Student's t has over this much beyond it.
_REACH, _TAIL = 3.0, 5e-5
# The reach of a profile with no end, as a multiple of the symmetric one's.
_ENDLESS = 10.0
# Members beyond this share of the way to a limit are near it.
_NEAR = 0.75
# The share of them that draws a warning. A refit that is stopped at the limit still counts in its
# tail, so it takes a whole tail of those. A chain's draws show only part of the weight that lies beyond.
_MANY_REFITS, _MANY_DRAWS = 0.025, 0.009
# A user's bound is kept if it is within this many times the distance to the limit.
_ABOUT_AS_NEAR = 4.0


def confined(optimum: Optimum) -> Model:
    """The model with those limits among its bounds. Any other than an equation is left as it is."""
    model = optimum.model
    if not (curve := model.mean.equation):
        return model
    data, beta = optimum.as_independent()
    best, spare = curve.parameters(optimum.point.weights), max(len(data) - curve.size, 1)
    squares = Squares.scaled(curve, curve.features(data.x), data.y, beta)
    profile = Profile(squares, best, float(stdtrit(spare, 0.975)))
    if data.structure:
        spare = min(spare, max(data.clusters().max(), 1))
    factor = max(_REACH, stdtrit(spare, 1 - _TAIL) / profile.critical)
    limits, departures = np.array([curve.lower, curve.upper]), profile.departures()
    unheld = np.isinf(curve.prior_sd) & curve.free
    for term in (
        model.dependence.terms if model.dependence and model.dependence.varies_parameters else ()
    ):
        unheld[curve.places_of(term.parameter)] = False
    for side, n in np.argwhere(np.tile(unheld, (2, 1))):
        sign, reach = 2 * side - 1, profile.critical * profile.sds[n]
        if departures[n] > NEARLY_LINEAR:
            end = abs(profile.end(n, sign) - best[n])
            reach = max(end, min(reach, abs(best[n]))) if np.isfinite(end) else _ENDLESS * reach
        distance = max(factor * reach, 1e-12 * abs(best[n]))
        if abs(limits[side, n] - best[n]) > _ABOUT_AS_NEAR * distance:
            limits[side, n] = best[n] + sign * distance
    added = (limits != [curve.lower, curve.upper]).any(axis=0)
    loose = [name for name, places in curve.function.places.items() if added[places].any()]
    # Parameters on which the equation is linear cannot run off while the others are held.
    if curve.function.linear_among(loose) == loose:
        return model
    return replace(model, mean=replace(curve, lower=limits[0], upper=limits[1], best=best))


def with_confinement_checked(fit: Fit, held: Model) -> Fit:
    """The fit, with a finding if its intervals depend on the limits that `held` added."""
    part, curve = fit.parts[0], held.mean.equation
    if not curve:
        return fit
    own = part.model.mean.equation
    added = np.array([curve.lower != own.lower, curve.upper != own.upper])
    room = np.where(added, np.array([curve.lower, curve.upper]) - curve.best, np.inf)
    shares = ((own.parameters(part.posterior.weights) - curve.best)[:, None] / room > _NEAR).mean(
        axis=0
    )
    many = _MANY_DRAWS if fit.sample_stats else _MANY_REFITS
    if not (names := [own.labels[n] for n in np.flatnonzero(shares.max(axis=0) > many)]):
        return fit
    message = (
        f"{listed(names)} can run far from the best fit with little loss, as under an improper "
        f"posterior. The method held {'them' if names[1:] else 'it'} within a few times the profile "
        "interval, and the far end of the error bar depends on that. State what you know with tighter "
        "--bounds or --priors (bounds= or priors= of bc.Equation)."
    )
    return replace(fit, checks=(caution("parameter-confined", message), *fit.checks))
