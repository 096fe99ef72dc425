"""Tune a Gaussian process's kernel, and rank the noise curves to go with it."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from ..data.dataset import Dataset
from ..errors import InputError
from ..fits.fit import Fit
from ..fits.fitted import Part, Ranked
from ..inference.process.conditioning import process_of
from ..inference.process.peak import Peak, find_peak
from ..models.likelihoods import Likelihood
from ..models.model import Model
from ..models.noise import CONSTANT
from ..models.specs import Spec
from .selection import Candidate, Search


class ProcessSearch(Search):
    # With constant noise, climb from this peak of a like problem, and search no further.
    start: Peak | None = None

    @cached_property
    def peaks(self) -> dict[str, Peak]:
        """By the name of the noise."""
        return {}

    def finished(self, candidate: Candidate) -> Model:
        return self.peaks[candidate.model.noise_name].basis_model()

    def tuned(self, candidate: Candidate) -> Model:
        """With its kernel, but without the basis, which costs an eigendecomposition."""
        return self.peaks[candidate.model.noise_name].model

    def provisional_fit(self, candidate: Candidate) -> Fit:
        peak = self.peaks[candidate.model.noise_name]
        return Fit(self.data, (Part(1.0, *peak.given(peak.theta)),))

    def _like(self, data: Dataset, likelihood: Likelihood) -> Search:
        found = super()._like(data, likelihood)
        if data is self.data and isinstance(found, ProcessSearch):
            # Under any likelihood a search first finds the Gaussian one's peak, and then reweights the rows.
            found.start = self.peaks.get("constant")
        return found

    def _assess(self, model: Model, log_prior: float) -> Candidate:
        if self.prior.shared_intercept:
            raise InputError(
                "A Gaussian process has a flat intercept. For shared_intercept, set the model to basis."
            )
        if model.noise_name != "constant":
            model = self._from_constant_noise(model)
        elif start := self.start:
            curve = replace(process_of(model), kernel=start.kernel)
            model = replace(model, mean=curve, peak=start.point)
        peak = self.peaks[model.noise_name] = find_peak(model, self.data)
        log_evidence = peak.log_evidence - (len(self.data) - 1) * np.log(
            self.data.scaling.target_scale
        )
        # Rows that were not used would multiply a noise curve's chance gain, so they are no evidence.
        steady = self.peaks.get("constant", peak)
        log_evidence += steady.unused_log_likelihood - peak.unused_log_likelihood
        size = min(len(self.data), process_of(model).most_centres) + 1
        entry = Ranked(
            model.name, model.noise_name, size, peak.effective_parameters, log_evidence, log_prior
        )
        return Candidate(model, entry, 1 / peak.noise(peak.point.noise_weights))

    def _from_constant_noise(self, model: Model) -> Model:
        """A noise curve set free too early explains away what the curve has yet to learn."""
        steady = self.peaks.get("constant") or find_peak(model.with_constant_noise(), self.data)
        if not self.prior.noise_level:
            self.peaks["constant"] = steady
        log_beta = steady.hyperposterior.model.noise.values(
            steady.point.noise_weights[None], self.data.x[:1]
        )
        start = replace(
            steady.point,
            noise_weights=model.noise.constant(log_beta.item()),
            noise_alphas=model.noise_prior.starting(1.0),
        )
        curve = replace(process_of(model), kernel=steady.kernel)
        return replace(model, mean=curve, peak=start)

    def _no_noise_to_model(self, mean: Spec) -> bool:
        beta = self.tried[mean, CONSTANT].beta
        return beta is not None and beta.min() * self.data.y.var() > 1e8
