"""The nested solver, behind the protocol."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from ....arrays import Array
from ....data.dataset import Dataset
from ....findings import Finding, caution, use
from ....fits.fit import Fit
from ....fits.fitted import Part
from ....models.model import Model, Point
from ...coordinates import Coordinates, noise_curve_coordinates
from ...optimise import maximise
from ...resample import Resampling
from ..base import LEAST_SPARE, Collapsed, LaplaceOptions, Optimum, Residuals, Solver
from ..regression import Conditional
from .integration import hyperparameter_draws, integrated_parts, marginal_mode
from .modes import Modes, find_modes
from .resampling import bootstrap
from .results import as_if_known, diagnostics_of, fit_of, maximum_diagnostics, plugged_in
from .sampling import Innovations, NestedCollapsed, WorkingGaussian

# Under this share of the true sd, a 95% interval covers less than 88%.
_NARROW = 0.8


class NestedOptimum(Optimum):
    def __init__(self, modes: Modes) -> None:
        self.modes, self.data = modes, modes.data
        # Each row's place among the rows in order of group and time.
        self._places = (
            np.argsort(self.data.structure.order)
            if self.data.structure
            else np.arange(len(self.data))
        )

    @property
    def model(self) -> Model:
        return self.modes.model

    @property
    def point(self) -> Point:
        return self.modes.point

    @property
    def log_evidence(self) -> float:
        return self.modes.log_evidence

    @property
    def effective_parameters(self) -> float:
        return self.modes.best.effective_parameters

    @cached_property
    def gaussian(self) -> Part:
        return plugged_in(self.modes)

    @property
    def row_precision(self) -> Array:
        return self.modes.best.covariance.precisions[self._places]

    @property
    def conditional(self) -> Conditional:
        return self.modes.best

    def as_independent(self) -> tuple[Dataset, Array]:
        best, scaling = self.modes.best, self.data.scaling
        beta = 1 / (best.covariance.white + best.setting.serial)
        independent = np.linalg.pinv((best.jacobian.T * beta) @ best.jacobian).diagonal()
        beta = beta * min(np.median(independent / (best.factor**2).sum(axis=1)), 1.0)
        target = scaling.target_shift + scaling.target_scale * (best.target - best.shared)
        return replace(best.data, target=target).with_scaling(scaling), beta

    def residuals(self, rows: Array) -> Residuals:
        best, at = self.modes.best, self._places[rows]
        setting, covariance = best.setting, best.covariance
        design = best.jacobian if self.model.mean.has_tangent else best.jacobian[:, :1]
        whitened = covariance.innovations(np.column_stack([best.residuals, design]))[at]
        taken = covariance.solve(best.jacobian)[at] @ best.factor
        precisions = np.maximum(
            covariance.precisions[at] - np.vecdot(taken, taken),
            LEAST_SPARE * covariance.precisions[at],
        )
        sds = np.sqrt(self.modes.nested.observed.unit(setting.variance) + setting.serial)[at]
        studentised = best.solved[at] / np.sqrt(precisions)
        data = self.data.scaled_subset(rows)
        fitted = best.fitted[at]
        skew = np.sqrt(self.model.likelihood.weight_over_expected(data.y, fitted, setting.at.shape))
        values, design = whitened[:, 0] * skew, whitened[:, 1:] / skew[:, None]
        return Residuals(data, values, design, studentised, fitted, sds)

    def findings(self) -> list[Finding]:
        best = self.modes.best
        if not (curve := best.setting.curve).nonparametric:
            return []
        omitted = (
            curve.omitted_variance(best.data.x, best.setting.features) / best.setting.at.alphas[0]
        )
        if omitted @ best.covariance.precisions <= 0.25 * len(omitted):
            return []
        centres = curve.size - 1
        message = (
            f"The curve bends more than its {centres} inducing rows can follow, which widens the "
            "error bars."
        )
        return [caution("few-inducing-rows", message, use(model=f"gp:{3 * centres}"))]

    def diagnostics(self) -> dict[str, float]:
        return diagnostics_of(self.modes)

    def integrated(self, options: LaplaceOptions, rng: np.random.Generator) -> Fit:
        modes = self.modes
        if options.plug_in:
            fit = fit_of(modes, [self.gaussian], as_if_known(modes))
        else:
            draws = hyperparameter_draws(modes, rng)
            fit = fit_of(modes, integrated_parts(modes, draws), draws=draws)
        return fit.with_diagnostics({"log_evidence": modes.log_evidence})

    def marginal_mode(self, options: LaplaceOptions, rng: np.random.Generator) -> Fit:
        """A process has its α held with its kernel, and so has a smooth. They have no end of weights,
        and with
        α integrated out their only mode is the spike at zero."""
        modes = self.modes.holding(alphas=self.model.mean.has_process)
        if options.plug_in:
            return fit_of(modes, [plugged_in(modes)], as_if_known(modes))
        draws = hyperparameter_draws(modes, rng)
        part, ratio = marginal_mode(modes, draws)
        message = (
            f"The Gaussian at the mode has as little as {ratio:.0%} of the posterior's sd in one direction, "
            "so some intervals are too narrow."
        )
        findings = (
            [caution("narrow-mode", message, use(method="evidence"))] if ratio < _NARROW else []
        )
        return fit_of(modes, [part], findings, draws)

    def collapsed(self, insist: bool) -> Collapsed | None:
        return NestedCollapsed(self.modes.nested, self.model) if self.modes.nested.exact else None

    def noise_coordinates(self) -> list[Coordinates]:
        nested = self.modes.nested
        rows = self.modes.factors[0][nested.hyperparameters.places["noise_weights"]]
        if not len(rows):
            return []
        innovations = [Innovations(nested.dependence)] if nested.dependence.serial else []
        point = self.point
        at = {"noise_weights": point.noise_weights, "dependence": point.dependence}
        for each in innovations:
            each.start(at)
        centred = replace(point, noise_weights=at["noise_weights"])
        factor = np.linalg.cholesky(rows @ rows.T)
        return [*noise_curve_coordinates(self.model, centred, factor, len(self.data)), *innovations]

    def weight_coordinates(self, skipped: int) -> list[Coordinates]:
        return [] if skipped else [WorkingGaussian(self.modes.nested, self.modes.best)]


class NestedSolver(Solver):
    integrates = ("kernel", "weight precision", "noise", "shape", "dependence")
    reestimates = ("noise", "shape", "dependence")

    def optimise(self, rng: np.random.Generator) -> Optimum:
        return NestedOptimum(find_modes(self.model, self.data))

    def for_sampling(self, rng: np.random.Generator, collapse: bool) -> Optimum:
        return NestedOptimum(find_modes(self.model, self.data).holding(alphas=False))

    def maximise_likelihood(self, penalty: str, two_stage: bool, rng: np.random.Generator) -> Fit:
        """A penalty is the α of the highest evidence. `auto` has none for a curve with coefficients.

        Weights that have no prior are maximised over too, so the variances come out too small, as they
        do in ML and not in REML.
        """
        model, data, scaling = self.model, self.data, self.data.scaling
        has_terms = model.mean.coefficients(
            data.schema.names, scaling.input_shift, scaling.input_scale
        )
        if penalty == "off" or (
            penalty == "auto" and has_terms and not model.prior.weight_precision
        ):
            model = model.without_shrinkage(data)
        modes = find_modes(model, data).holding(alphas=True)
        nested, flat = modes.nested, not modes.best.setting.precisions.any()

        def log_likelihood(theta: Array) -> float:
            if (found := nested.attempt(theta)) is None:
                return -np.inf
            at = found.setting.at
            total = found.log_likelihood + nested.errors.log_density(at.input_errors)
            total += model.likelihood.shape_penalty(at.shape)
            return float(total - flat * np.log(found.factor.diagonal()).sum())

        likeliest = Modes(nested, data, [maximise(log_likelihood, modes.theta, tolerance=1e-6)])
        fit = fit_of(likeliest, [plugged_in(likeliest)], as_if_known(modes))
        return fit.with_diagnostics(maximum_diagnostics(likeliest)) if flat else fit

    def resample(self, options: Resampling, rng: np.random.Generator) -> Fit:
        return bootstrap(
            find_modes(self.model, self.data).holding(alphas=True), options.replicates, rng
        )
