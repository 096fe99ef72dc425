"""A mixture density network (Bishop 1994): a curve's bases feed M Gaussian branches.

Each branch has three outputs: its centre, its log precision, and the logit of its probability.
The weights are the (bases, 3M) matrix of output weights, and then a network's inner weights.
"""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy.special import logsumexp, softmax

from ...arrays import Array
from ...errors import InputError
from ..curves import Curve, register_curve
from ..namespace import special
from ..prediction import Prediction
from ..prior import Hyperprior
from ..weight_prior import Block, Shared
from .base import Likelihood, Members

MAX_BRANCHES = 10
# Keeps a branch from collapsing onto one row, or onto rows with equal targets.
SMALLEST_VARIANCE = 1e-6


@dataclass(frozen=True)
class MixtureCurve(Curve):
    """The outputs of `count` branches. As a curve, its value is the mixture's mean."""

    curve: Curve
    count: int

    kind = "mixture outputs"

    @property
    def linear(self) -> bool:
        return False

    @property
    def multimodal(self) -> bool:
        return True

    def blocks(self, grouping: str) -> list[Block]:
        size = self.curve.size + self.curve.outer * (3 * self.count - 1)
        return [Block("weights", size, Shared())]

    def state(self) -> dict[str, Any]:
        return {"curve": self.curve, "count": self.count}

    def features(self, x: Array) -> Array:
        return self.curve.features(x)

    def outputs(self, xp: Any, weights: Any, features: Any) -> tuple[Any, Any, Any]:
        """Centres, variances and logits, each (rows, branches)."""
        count, end = self.count, self.curve.outer * 3 * self.count
        basis = self.curve.basis(xp, weights[end:], features)
        values = xp.dot(basis, weights[:end].reshape((self.curve.outer, 3 * count)))
        variances = SMALLEST_VARIANCE + xp.exp(-xp.clip(values[:, count : 2 * count], -50, 50))
        return values[:, :count], variances, values[:, 2 * count :]

    def branches(self, weights: Array, features: Array) -> tuple[Array, Array, Array]:
        """Centres, variances and probabilities."""
        centres, variances, logits = self.outputs(np, weights, features)
        return centres, variances, softmax(logits, axis=1)

    def forward(self, xp: Any, weights: Any, features: Any) -> Any:
        centres, _, logits = self.outputs(xp, weights, features)
        shares = xp.exp(logits - logits.max(axis=1, keepdims=True))
        return (centres * shares).sum(axis=1) / shares.sum(axis=1)

    def jacobian_at(self, weights: Array, features: Array) -> Array:
        centres, _, shares = self.branches(weights, features)
        apart = centres - (centres * shares).sum(axis=1, keepdims=True)
        return self.row_gradients(
            weights, features, np.hstack([shares, 0 * shares, shares * apart])
        )

    def row_gradients(self, weights: Array, features: Array, cotangent: Array) -> Array:
        """(rows, size), by backpropagation from each row's derivatives by the 3M outputs."""
        end = self.curve.outer * 3 * self.count
        basis = self.curve.basis(np, weights[end:], features)
        pieces = [basis[:, :, None] * cotangent[:, None]]
        if not self.curve.linear:
            matrix = weights[:end].reshape(self.curve.outer, -1)
            deltas = (cotangent @ matrix.T * (1 - basis**2))[:, 1:]
            pieces.append(features[:, :, None] * deltas[:, None])
        return np.hstack(
            [each.reshape(len(basis), each.shape[1] * each.shape[2]) for each in pieces]
        )


register_curve(MixtureCurve)


@dataclass(frozen=True, eq=False)
class Mixture(Likelihood):
    count: int

    kind, argument = "mixture", ":M"
    description = "M Gaussians that each follow the input, for a target with several branches"
    single_output = False

    @classmethod
    def parse(cls, argument: str) -> "Mixture":
        if argument not in map(str, range(2, MAX_BRANCHES + 1)):
            text = f"mixture:{argument}".removesuffix(":")
            raise InputError(
                f"A mixture needs from 2 to {MAX_BRANCHES} branches, as in mixture:2, not {text!r}."
            )
        return cls(int(argument))

    def state(self) -> dict[str, Any]:
        return {"count": self.count}

    def curve(self, mean: Curve) -> Curve:
        if not mean.outer or mean.intercept != 0:
            raise InputError("A mixture needs a network, or a basis that starts with an intercept.")
        return MixtureCurve(mean, self.count)

    def level_prior(self, stated: Hyperprior) -> Hyperprior:
        """The branches have their own widths, so β is not used."""
        return Hyperprior(0.0, 0.0, 1.0)

    def log_density(self, xp: Any, y: Any, outputs: Any, log_precision: Any, shape: Any) -> Any:
        return special(xp).logsumexp(_branch_log_densities(xp, y, outputs), axis=1)

    def observe(
        self, pm: Any, outputs: Any, sd: Any, shape: Any, units: Any, **options: Any
    ) -> Any:
        (centres, variances, logits), (shift, scale) = outputs, units
        return pm.NormalMixture(
            w=pm.math.softmax(logits, axis=1),
            mu=shift + scale * centres,
            sigma=scale * variances**0.5,
            **options,
        )

    def scores(self, curve: Any, weights: Array, features: Array, y: Array) -> tuple[Array, Array]:
        centres, variances, logits = outputs = curve.outputs(np, weights, features)
        logs, errors = _branch_log_densities(np, y, outputs), y[:, None] - centres
        total = logsumexp(logs, axis=1, keepdims=True)
        responsibility = np.exp(logs - total)
        by_widths = (1 - errors**2 / variances) * (1 - SMALLEST_VARIANCE / variances) / 2
        cotangent = [
            responsibility * errors / variances,
            responsibility * by_widths,
            responsibility - softmax(logits, axis=1),
        ]
        return total[:, 0], curve.row_gradients(weights, features, np.hstack(cotangent))

    def start(self, curve: Any, y: Array, rng: np.random.Generator) -> Array:
        """The branches begin spread over the targets, each wide enough to meet the next."""
        count, inner = self.count, curve.curve
        matrix = rng.normal(0, 0.05, (inner.outer, 3 * count))
        matrix[0, :count] = np.quantile(y, (np.arange(count) + 0.5) / count)
        matrix[0, count : 2 * count] = np.log(count / y.var())
        return np.append(matrix, inner.initial(rng)[inner.outer :])

    def noise_variances(self, members: Members, variances: Array, chosen: Array) -> Array:
        centres, noise, shares = _branches(members)
        return ((shares * (noise + centres**2)).sum(1) - (shares * centres).sum(1) ** 2)[chosen]

    def predictive(self, members: Members, gaussian: Prediction) -> Prediction:
        curve: Any = members.curve
        centres, noise, shares = _branches(members)
        means, variances = gaussian.means[:, None], gaussian.function_variances[:, None]
        if members.propagate:
            # A branch is widened by the doubt about its own centre. Doubt about which branch a row
            # takes widens none: it only moves variance from the noise to the function.
            by = partial(curve.row_gradients, features=curve.features(members.x))
            units = np.eye(3 * self.count)[: self.count, None].repeat(len(members.x), axis=1)
            own = np.stack([members.propagate(partial(by, cotangent=each)) for each in units], 1)
            most = (shares * (own + (centres - means) ** 2)).sum(axis=1, keepdims=True)
            variances = np.minimum(variances, most)
            noise = noise + own - variances
        arrays = np.broadcast_arrays(means, variances, noise, shares * self.count, centres - means)
        rows = len(gaussian.mass) * self.count
        means, variances, noise, tilts, offsets = (a.reshape(rows, len(members.x)) for a in arrays)
        mass = gaussian.mass.repeat(self.count) / self.count
        return Prediction(mass, means, variances, noise, tilts, offsets)

    def width(self, components: int) -> int:
        return components * self.count


def _branch_log_densities(xp: Any, y: Any, outputs: Any) -> Any:
    """ln of each branch's probability times its density at y, by (row, branch)."""
    centres, variances, logits = outputs
    logits = logits - logits.max(axis=1, keepdims=True)
    log_shares = logits - xp.log(xp.exp(logits).sum(axis=1, keepdims=True))
    return (
        log_shares - ((y[:, None] - centres) ** 2 / variances + xp.log(2 * np.pi * variances)) / 2
    )


def _branches(members: Members) -> Array:
    """Centres, variances and probabilities, each by (member, branch, row)."""
    curve: Any = members.curve
    features = curve.features(members.x)
    return np.array([curve.branches(each, features) for each in members.weights]).transpose(
        1, 0, 3, 2
    )
