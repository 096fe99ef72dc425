"""Variational inference: the Gaussian that is nearest the posterior of all the unknowns together."""

import time
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Literal

import numpy as np

from ..data.dataset import Dataset
from ..errors import InputError, require_count
from ..fits.fit import Fit
from ..fits.fitted import Part
from ..fits.pymc_variables import Draws, hyperparameters_of, named_values, posterior_of
from ..inference.checks import shape_diagnostics
from ..inference.cost import Workload
from ..inference.method import Builtin
from ..inference.process.conditioning import process_of
from ..inference.process.integration import peak_diagnostics
from ..inference.process.peak import Peak, find_peak
from ..models.likelihoods import Likelihood
from ..models.model import Model
from ..models.prediction import systematic
from .evidence import Evidence

if TYPE_CHECKING:
    from ..inference.advi import Approximation

MAX_PARETO_K = 0.7
# In sds. Chance alone moves the end of an interval by about a fifth.
_MAX_DRIFT = 0.5
# Each step in a Gaussian process's hyperparameters costs the cube of the rows.
_PROCESS_ROWS = 500
# A process costs a factorisation to predict with, so only so many of its draws are kept.
_KERNELS = 64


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

    def require(self, model: Model) -> None:
        if not model.mean.nonparametric:
            return
        if not model.likelihood.normal or process_of(model).most_centres > _PROCESS_ROWS:
            raise _no_process()

    def cost(self, work: Workload) -> float:
        return 2 * self.steps * (1e6 + 5 * work.rows * work.weights)

    def fit(self, model: Model, data: Dataset, rng: np.random.Generator) -> Fit:
        started = time.perf_counter()
        # Importing PyMC takes seconds, so only a fit that needs it pays for it.
        from ..fits.pymc_model import pymc_model
        from ..inference.advi import approximate

        importing, peak = time.perf_counter() - started, None
        if model.mean.nonparametric:
            if len(data) > process_of(model).most_centres:
                raise _no_process()
            peak = find_peak(model, data)
            first = Fit(data, (Part(1.0, *peak.given(peak.theta)),))
        else:
            first = Evidence(restarts=1, plug_in=True).fit(model, data, rng)
        start = named_values(first.parts[0].model, data, first.parts[0].posterior)
        full_rank = self.family == "full-rank"
        found = approximate(pymc_model(first), start, full_rank, self.steps, self.draws, rng)
        if peak:
            fit = _of_process(peak, found.draws)
        else:
            posterior = posterior_of(model, data, found.draws)
            fit = Fit.of(
                model, data, posterior, diagnostics=shape_diagnostics(model, posterior.shape)
            )
        faults = self._faults(found)
        numbers = {"pareto_k": found.pareto_k, "compile_seconds": importing + found.compile_seconds}
        return replace(
            fit,
            warnings=(*fit.warnings, *faults),
            trusted=fit.trusted and not faults,
            diagnostics={**fit.diagnostics, **numbers},
        )

    def _faults(self, found: "Approximation") -> list[str]:
        faults = []
        if found.drift > _MAX_DRIFT:
            faults.append(
                f"ADVI had not settled: an interval was still moving by {found.drift:.1f} sds. Run it for "
                f"longer, as with variational:steps={4 * self.steps}."
            )
        if not found.pareto_k <= MAX_PARETO_K:
            other = (
                "Try variational:family=full-rank, or use" if self.family == "mean-field" else "Use"
            )
            faults.append(
                f"The {self.family} Gaussian is far from the posterior: the Pareto k of their ratio is "
                f"{found.pareto_k:.2f} (limit {MAX_PARETO_K}), so its error bars may be too narrow or in "
                f'the wrong place. {other} --methods hmc (method="hmc").'
            )
        return faults


def _no_process() -> InputError:
    return InputError(
        "The method variational fits a Gaussian process only with Gaussian noise, and on at most "
        f'{_PROCESS_ROWS} rows that are all centres. Use --model basis (model="basis"), or another method.'
    )


def _of_process(peak: Peak, draws: Draws) -> Fit:
    """A process for each of some draws of the hyperparameters, spread over the noise's."""
    thetas = hyperparameters_of(peak.model, peak.data, draws)
    order = np.argsort(thetas[:, peak.hyperposterior.alpha + 1])
    kept = thetas[order[systematic(np.full(len(order), 1 / len(order)), _KERNELS)]]
    parts = tuple(Part(1 / len(kept), *peak.given(each)) for each in kept)
    return Fit(peak.data, parts, diagnostics=peak_diagnostics(peak))
