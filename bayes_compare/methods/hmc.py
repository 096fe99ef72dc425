"""Hamiltonian (hybrid) Monte Carlo over the weights and hyperparameters (section 1.6.7)."""

import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Literal

import numpy as np

from ..data.dataset import Dataset
from ..errors import require_count, require_fraction
from ..findings import caution, use
from ..fits.fit import Fit
from ..models.correlation import Correlation
from ..models.curves import Curve
from ..models.model import Model
from .contract import Builtin, Method, Treatment, held_kernel

_BRANCHES = caution(
    "branches-not-joined",
    "A longer run may not help a mixture. A flexible curve can join its branches up in several ways, "
    "and a chain seldom passes from one to another.",
    use("Use a small basis, such as {}.", model="poly:3"),
    use("Or use {}.", method="bootstrap"),
)


@dataclass(frozen=True, kw_only=True)
class HMC(Builtin):
    """The full posterior of the PyMC model, sampled by nutpie or by PyMC.

    form: `collapsed` integrates out the weights on which the mean is linear, and draws them exactly
        afterwards. `joint` samples everything, and so checks that integral. `auto` is collapsed
        unless the noise varies under a large basis, where each step would cost too much.
    sampler: `nuts`, or `classic` hybrid Monte Carlo with trajectories of a set length.
    draws, tune: for each chain. Unless given, tune is from 100 to 400, as the model needs. Unless either is
        given, a fit that is only scored takes a fifth of the draws.
    target_accept: unless given, from 0.8 to 0.95, as the model needs.
    max_depth: a NUTS trajectory has at most 2^max_depth steps. Unless given, 10. The longest ones of a
        network with one output gain little, so it has 7, and a Gaussian process on many rows has 4;
        or either has 8 on a retry after divergences.
    retry: if it does not converge but comes near, run once more for three times the draws, keeping
        every third draw. Steps are then smaller, for a network only if trajectories diverged.
    """

    form: Literal["auto", "collapsed", "joint"] = "auto"
    sampler: Literal["nuts", "classic"] = "nuts"
    chains: int = 4
    draws: int = 500
    tune: int | None = None
    target_accept: float | None = None
    max_depth: int | None = None
    retry: bool = True

    keyword = "hmc"

    slow_on_networks = True
    compiles = True
    explanation = (
        "Draws the curve, the noise and the prior strength from their joint posterior by simulated "
        "dynamics. It is the slowest method, and once converged its only error is sampling error."
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        require_count("chains", self.chains, 2, 64)
        require_count("draws", self.draws, 10, 100_000)
        if self.tune is not None:
            require_count("tune", self.tune, 10, 100_000)
        if self.max_depth is not None:
            require_count("max_depth", self.max_depth, 1, 20)
        if self.target_accept is not None:
            require_fraction("target_accept", self.target_accept)

    @property
    def fits_correlation(self) -> bool:
        return True

    @property
    def effort(self) -> float:
        """The share of its draws that it takes."""
        return 1.0

    def for_scoring(self) -> Method:
        """Unless the user has set the length of the chains, or has derived a method from this one."""
        stated = (self.draws, self.tune) != (HMC.draws, HMC.tune)
        return self if stated or type(self) is not HMC else _Brief(**asdict(self))

    def treatment(self, model: Model, data: Dataset) -> Treatment:
        found = dict.fromkeys(model.hyperparameters, "sampled") | held_kernel(model)
        if held_kernel(model) and self.form != "joint" and self.chains >= 4:
            found["kernel"] = "drawn"
        return found

    def fit(self, model: Model, data: Dataset, rng: np.random.Generator) -> Fit:
        started = time.perf_counter()
        # Importing PyMC takes seconds, so only a fit that needs it pays for it.
        from ..inference.sampling.chains import sample

        importing = time.perf_counter() - started
        fit = self._with_remedy(sample(self, self.form, model, data, rng))
        if not (fit.trusted or model.likelihood.single_output):
            fit = fit.with_findings([_BRANCHES])
        return fit.with_diagnostics(
            {"compile_seconds": importing + fit.diagnostics["compile_seconds"]}
        )

    def fit_jointly(
        self,
        models: Sequence[Model],
        datasets: Sequence[Dataset],
        curve: Curve,
        rng: np.random.Generator,
    ) -> tuple[list[Fit], Correlation]:
        from ..inference.sampling.correlated import sample_together

        fits, correlation = sample_together(self, models, datasets, curve, rng)
        return list(map(self._with_remedy, fits)), correlation

    def _with_remedy(self, fit: Fit) -> Fit:
        """A longer run, with its other options as they are."""
        longer = replace(self, draws=min(4 * self.draws, 100_000)).name
        remedy = use("A longer run may help, as with {}.", method=longer)
        checks = [
            replace(each, remedies=(*each.remedies, remedy))
            if each.code == "chains-not-converged"
            else each
            for each in fit.checks
        ]
        return replace(fit, checks=tuple(checks))


class _Brief(HMC):
    """A score needs a few hundred draws, and not an interval's tails."""

    @property
    def effort(self) -> float:
        return 0.2
