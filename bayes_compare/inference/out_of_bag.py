"""The noise, as judged by ensemble members on the rows that they did not see."""

import numpy as np

from ..arrays import Array, blocks
from ..data.dataset import Dataset
from ..models.curves import Curve
from .objective import Errors


def out_of_bag(curve: Curve, members: Array, unseen: Array, data: Dataset) -> Errors:
    """At each row, the squared error and the variance of the members that missed it.

    The error is modelled as Normal(0, noise variance + that variance). With equal spreads, the
    most likely noise variance is the mean square less the spread. The likelihood keeps one row on
    which the members disagree wildly from deciding the answer.
    """
    judged = unseen.sum(axis=0) >= 2
    rows, squares, spread = np.flatnonzero(judged), np.zeros(len(data)), np.zeros(len(data))
    for block in blocks(len(rows), len(members)):
        at = rows[block]
        values, mask = curve.values(members, data.x[at]), unseen[:, at]
        count = mask.sum(axis=0)
        mean = (values * mask).sum(axis=0) / count
        squares[at] = (data.y[at] - mean) ** 2
        spread[at] = (((values - mean) * mask) ** 2).sum(axis=0) / (count - 1)
    return Errors(squares, judged.astype(float), spread)
