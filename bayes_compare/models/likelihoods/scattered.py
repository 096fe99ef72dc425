"""Likelihoods whose scatter follows from their mean, as in a generalised linear model (McCullagh and Nelder
1989). The curve is that mean on the scale of a link."""

from typing import Any

import numpy as np

from ...arrays import Array
from ...data.dataset import Dataset
from ...errors import InputError
from ..prediction import Prediction
from ..prior import Hyperprior
from .base import Likelihood, Members


class Scattered(Likelihood):
    """1 / β is the variance of a series' noise on the link's scale. Without a series it plays no part."""

    own_scatter = True
    scale_name = "serial sd"

    def level_prior(self, stated: Hyperprior) -> Hyperprior:
        """The targets' own scatter can be all that there is, so the prior is flat in the sd."""
        return stated.flat_in_sd()

    def scale_mixture(self, shape: Any) -> tuple[Array, Array]:
        return np.ones(1), np.ones((1, 1))

    def predictive(self, members: Members, gaussian: Prediction) -> Prediction:
        """That on the scale of the link. `distribution` makes targets of it."""
        return gaussian


def refuse_targets(data: Dataset, bad: Array, rule: str, advice: str) -> None:
    """Raise InputError if any row is `bad`."""
    if len(rows := np.flatnonzero(bad)):
        found = f"{data.schema.target} is {data.target[rows[0]]:g} in {data.describe(rows)}"
        raise InputError(f"{rule}, and {found}. {advice}")
