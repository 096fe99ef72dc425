"""Variational inference: the Gaussian that is nearest the posterior of all the unknowns together."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Literal

import numpy as np

from ..data.dataset import Dataset
from ..errors import require_count
from ..findings import Finding, fault, use
from ..fits.fit import Fit
from ..models.likelihoods import Likelihood
from ..models.model import Model
from .contract import Builtin, Treatment, held_kernel

if TYPE_CHECKING:
    from ..inference.sampling.advi import Approximation

MAX_PARETO_K = 0.7
# In sds. Chance alone moves the end of an interval by about a fifth.
_MAX_DRIFT = 0.5


@dataclass(frozen=True, kw_only=True)
class Variational(Builtin):
    """PyMC's ADVI on the model that `Fit.to_pymc` gives, from the evidence solution.

    family: `mean-field` has independent variables, and `full-rank` any covariance.
    steps: of stochastic gradient ascent.
    draws: from the approximation, which are the fit's members.
    """

    family: Literal["mean-field", "full-rank"] = "full-rank"
    steps: int = 4000
    draws: int = 1000

    keyword = "variational"
    slow_on_networks = True
    compiles = True
    explanation = (
        "Fits one Gaussian to the joint posterior of the curve, the noise and the prior strength, by "
        "PyMC's ADVI. It tends to be too narrow, and tests itself for that by importance sampling."
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        require_count("steps", self.steps, 100, 10_000_000)
        require_count("draws", self.draws, 100, 100_000)

    def accepts(self, likelihood: Likelihood) -> bool:
        return likelihood.single_output

    def treatment(self, model: Model, data: Dataset) -> Treatment:
        return dict.fromkeys(model.hyperparameters, "approximated") | held_kernel(model)

    def fit(self, model: Model, data: Dataset, rng: np.random.Generator) -> Fit:
        started = time.perf_counter()
        # Importing PyMC takes seconds, so only a fit that needs it pays for it.
        from ..inference.sampling.advi import approximate

        importing = time.perf_counter() - started
        found = approximate(model, data, self.family == "full-rank", self.steps, self.draws, rng)
        compiling = importing + found.fit.diagnostics["compile_seconds"]
        fit = found.fit.with_findings(self._faults(found))
        return fit.with_diagnostics({"pareto_k": found.pareto_k, "compile_seconds": compiling})

    def _faults(self, found: "Approximation") -> Iterator[Finding]:
        if found.drift > _MAX_DRIFT:
            message = (
                f"ADVI had not settled: an interval was still moving by {found.drift:.1f} sds."
            )
            longer = replace(self, steps=min(4 * self.steps, 10_000_000)).name
            yield fault(
                "advi-not-settled", message, use("Run it for longer, as with {}.", method=longer)
            )
        if not found.pareto_k <= MAX_PARETO_K:
            message = (
                f"The {self.family} Gaussian is far from the posterior: the Pareto k of their ratio is "
                f"{found.pareto_k:.2f} (limit {MAX_PARETO_K}), so its error bars may be too narrow or in "
                "the wrong place."
            )
            remedies = [use(method="hmc")]
            if self.family == "mean-field":
                remedies.append(use("Or try {}.", method=replace(self, family="full-rank").name))
            yield fault("far-from-posterior", message, *remedies)
