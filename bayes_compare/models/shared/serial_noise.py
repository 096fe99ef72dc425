"""The noise of a series, as a term of the model.

Two rows of one series have the correlation ρ^(their distance in time / the typical gap), which is AR(1) in
continuous time. A share of the noise variance, the nugget, can be white. The term's hyperparameters are
logit ρ and the logit of that share. A method that takes their `values` allows any leading axes.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.special import expit, log_expit

from ...arrays import Array
from ...data.dataset import Dataset
from ...errors import InputError
from ..likelihoods.base import Likelihood
from ..likelihoods.observed import Observed

if TYPE_CHECKING:
    from ..pymc_scope import Scope


@dataclass(frozen=True)
class SerialNoise:
    """gap, span: the median time between neighbours, and a series' length in such gaps."""

    gap: float
    span: float
    nugget: bool = False

    @classmethod
    def of(cls, data: Dataset, likelihood: Likelihood) -> "SerialNoise | None":
        """The simplest that the rows allow, if they have times. A series is Gaussian, so any other noise is
        its nugget. Rows at one time need one too, and so does censoring. Counts have scatter of their own."""
        if (structure := data.structure) is None or structure.times is None:
            return None
        gaps = time_gaps(data.subset(structure.order))
        series, gaps = np.isinf(gaps).sum(), gaps[np.isfinite(gaps)]
        if not gaps.any():
            raise InputError(
                f"{structure.time} never changes{' within a group' * bool(structure.group)}, so it "
                "cannot order a series. Leave out --time (time=)."
            )
        if not gaps.all() and structure.time_model == "ar1":
            raise InputError(
                f"Some rows of one series have the same {structure.time}, and under the time model ar1 "
                "they would have to be equal. Leave out --time-model (time_model=)."
            )
        gap = float(np.median(gaps[gaps > 0]))
        all_serial = gaps.all() and Observed.of(likelihood, data).gaussian
        return cls(
            gap, float(gaps.sum() / series / gap), not (all_serial or likelihood.own_scatter)
        )

    @property
    def size(self) -> int:
        return 1 + self.nugget

    def log_correlation(self, values: Array) -> Array:
        """ln ρ."""
        return log_expit(values[..., 0])

    def white_share(self, values: Array) -> Array | float:
        return expit(values[..., 1]) if self.nugget else 0.0

    def start(self, correlation: float) -> Array:
        return np.log(correlation / (1 - correlation)) * (np.arange(self.size) == 0)

    def log_prior(self, values: Array) -> float:
        """ρ and the nugget's share are uniform. `log_prior_factor` has the rest."""
        return float(np.sum(log_expit(values) + log_expit(-values)))

    def log_prior_factor(self, xp: Any, values: Any, span: Any) -> Any:
        """A correlation cannot last much longer than the series."""
        return -xp.log1p((span * xp.logaddexp(0.0, -values[0])) ** -2.0)

    def add_hyperparameters(self, scope: "Scope") -> None:
        """Add the distributions of `log_prior` to a PyMC model."""
        scope.add_share("serial_correlation", "dependence")
        if self.nugget:
            scope.add_share("white_share", "dependence")

    def split_noise(self, scope: "Scope", values: Any, variance: Any) -> tuple[Any, Any]:
        """The white part of a noise variance in a PyMC model, or None; and its serial part."""
        if not self.nugget:
            return None, variance
        return scope.xp.sigmoid(values[1]) * variance, scope.xp.sigmoid(-values[1]) * variance

    def transitions(self, scope: "Scope", values: Any, gaps: Array) -> tuple[Any, Any]:
        """In a PyMC model, given each value's gap in time since the one before it: its correlation with
        that one, and the share of its variance that this leaves."""
        pt, linked = scope.xp, scope.numbers(np.isfinite(gaps))
        logs = -pt.softplus(-values[0]) * scope.numbers(
            np.where(np.isfinite(gaps), gaps / self.gap, 1.0)
        )
        return linked * pt.exp(logs), 1 - linked - linked * pt.expm1(2 * logs)


def time_gaps(ordered: Dataset) -> Array:
    """For rows by group and time, the time since the row before; infinite where a series starts."""
    assert ordered.structure is not None and ordered.structure.times is not None
    gaps = np.diff(ordered.structure.times, prepend=-np.inf)
    if series := ordered.structure.series:
        gaps[1:][np.diff(series.codes) != 0] = np.inf
    return gaps
