"""A bootstrap that covers on a Gaussian process.

Refits with one kernel and one penalty all fall back on the same curve where there are no rows, and so agree
there. Here each member has a draw of the hyperparameters, and is penalised towards a draw of the prior
function (Osband, Aslanides and Cassirer 2018).
"""

from dataclasses import replace

import numpy as np

from ....fits.fit import Fit
from ....fits.fitted import Part
from ....models.model import least_information
from ...resample import resample_counts
from ..ridge import RidgeRegression
from .optimum import KernelOptimum

# The draws carry doubt about the noise already. Student's t with fewer degrees of freedom than this would
# count much of it twice.
_LEAST_DOF = 10.0


def with_prior_draws(
    plain: Fit, optimum: KernelOptimum, replicates: int, rng: np.random.Generator
) -> Fit:
    """New members for the `plain` ensemble, whose noise they keep."""
    posterior, parts = plain.parts[0].posterior, []
    for share, drawn in optimum.some_draws(rng):
        model = drawn.held(least_information(len(drawn.data)))
        counts = resample_counts(len(drawn.data), max(round(share * replicates), 2), rng)
        regression = RidgeRegression.weighted(
            model.mean.features(drawn.data.x),
            drawn.data.y,
            drawn.row_precision,
            model.weight_prior.flat,
            drawn.point.alphas[0],
        )
        members = regression.refits_about_prior_draws(counts, rng)
        noisy = rng.integers(len(posterior.weights), size=len(members))
        own = replace(
            posterior,
            weights=members,
            noise_weights=posterior.noise_weights[noisy],
            shape=None if posterior.shape is None else posterior.shape[noisy],
            inflation=1.0,
            noise_dof=posterior.noise_dof and max(posterior.noise_dof, _LEAST_DOF),
        )
        parts.append(Part(share, model, own))
    return replace(plain, parts=tuple(parts))
