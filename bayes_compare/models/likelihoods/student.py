"""Student's t noise: a Gaussian whose precision at each row is β times a Gamma(ν/2, ν/2) weight.

ν − 2 has the prior Gamma(2, 0.1), after Juárez and Steel (2010). Keeping ν above 2 keeps the noise
variance, ν / (ν − 2) / β, finite.
"""

from typing import Any

import numpy as np
from scipy.special import gammainc, gammaincinv, ndtr, stdtr

from ...arrays import Array
from ..namespace import special
from .base import Likelihood, Members, ShapeParameter

# The probabilities at which the weight's distribution is cut, finely in the tail that makes outliers.
_CUTS = np.concatenate([[0.0], ndtr(np.linspace(-6.5, 2.5, 31)), [1.0]])


class Student(Likelihood):
    kind = "student"
    description = "Student's t, for data with outliers. Its degrees of freedom are inferred"
    # Heavy tails at first, so that outliers lose their hold before ν is estimated.
    shape_parameter = ShapeParameter("degrees_of_freedom", 2.0, 2.0, 0.1, start=3.0)
    heavy_tailed = True
    scale_name = "noise scale"
    shape_sentence = (
        "The t has about {value} degrees of freedom ({method}); 30 or more is near Gaussian."
    )

    def log_density(self, xp: Any, y: Any, outputs: Any, log_precision: Any, shape: Any) -> Any:
        gammaln, squares = special(xp).gammaln, xp.exp(log_precision) * (y - outputs) ** 2
        constant = gammaln((shape + 1) / 2) - gammaln(shape / 2) - xp.log(np.pi * shape) / 2
        return constant + (log_precision - (shape + 1) * xp.log1p(squares / shape)) / 2

    def observe(
        self, pm: Any, outputs: Any, sd: Any, shape: Any, units: Any, **options: Any
    ) -> Any:
        return pm.StudentT(nu=shape, mu=outputs, sigma=sd, **options)

    def row_weights(self, squares: Array, shape: Any) -> Array:
        """Each row's expected weight, which is near zero for an outlier."""
        return (shape + 1) / (shape + squares)

    def log_cdf(self, z: Array, shape: Any) -> Array:
        return np.log(np.maximum(stdtr(shape, z), 1e-300))

    def information(self, shape: Any) -> tuple[float, float]:
        return (shape + 1) / (shape + 3), shape / (2 * shape + 6)

    def scale_mixture(self, shape: Any) -> tuple[Array, Array]:
        """It has the t's variance exactly."""
        mass, edges = np.diff(_CUTS), gammaincinv(shape / 2, _CUTS[:, None])
        shares = np.diff(gammainc(shape / 2 - 1, edges), axis=0) / mass[:, None]
        return mass, shares * shape / (shape - 2)

    def noise_variances(self, members: Members, variances: Array, chosen: Array) -> Array:
        assert members.shape is not None
        return variances * (members.shape / (members.shape - 2))[chosen, None]
