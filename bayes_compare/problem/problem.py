"""The one problem that all methods solve on a set of rows, and its solution by a method."""

from dataclasses import dataclass, replace

from ..arrays import generator
from ..data.dataset import Dataset
from ..data.transform import Transform
from ..fits.fit import Fit
from ..fits.fitted import Part, Ranked
from ..inference.method import Method, fit_models, require_support
from ..models.model import Model
from .cautions import (
    about_known_errors,
    about_negative,
    about_spread,
    prediction_faults,
)
from .input_checks import about_flattening
from .noise_checks import noise_faults
from .objection import Objection
from .scales import STRONG, about_target
from .sparse_rows import about_few_rows, about_gap, about_rare_levels

# Diagnostics that are log densities of the targets.
_DENSITIES = ("log_evidence", "log_best_fit")
_EVIDENCE = ("log_evidence", "log_occam_factor")
_SYMMETRIC = (
    'This method\'s symmetric intervals mislead here. {} Use --methods hmc (method="hmc"), which '
    "follows that shape."
)


@dataclass(frozen=True, eq=False)
class Problem:
    data: Dataset
    models: tuple[Model, ...]
    shares: tuple[float, ...]
    ranked: tuple[Ranked, ...]
    varying_log_odds: float | None
    warnings: tuple[str, ...]
    seed: int
    label: str
    # Why no method can be trusted here.
    faults: tuple[str, ...] = ()
    # The warning that the curve does not fit, if a Gaussian process shows that.
    lack_of_fit: str = ""
    # Why a symmetric interval misleads for an equation's parameters, if it does.
    asymmetry: str = ""
    # ln of the odds for the target's logarithm, if that was weighed and is not what is modelled.
    log_scale_odds: float = 0.0
    # The other assumptions that the rows contradict, the gravest first.
    objections: tuple[Objection, ...] = ()
    # As for a Fit.
    unshrunk: Part | None = None

    @property
    def log_advice(self) -> str:
        """The advice to take the target's logarithm, if the evidence for it is strong."""
        strong = self.log_scale_odds > STRONG
        return about_target(self.data.schema.target, self.log_scale_odds) if strong else ""

    def require(self, method: Method) -> None:
        """Raise InputError if the method cannot fit these models."""
        for model in self.models:
            require_support(method, model)

    def solve(self, method: Method) -> Fit:
        self.require(method)
        rng = generator(self.seed, self.label, method.name)
        return self.with_common_checks(
            fit_models(method, self.models, self.shares, self.data.modelled, rng), method
        )

    def with_common_checks(self, fit: Fit, method: Method) -> Fit:
        """Add the warnings that apply to every method, and the ranking of the models. The fit is
        to the modelled rows, and comes back with the user's."""
        faults = (
            *self.faults,
            *noise_faults(fit),
            *prediction_faults(replace(fit, data=self.data)),
        )
        scatter = about_known_errors(fit, self.ranked[0].effective_parameters)
        transform, symmetric = (
            self.data.transform or Transform(),
            fit.parts[0].posterior.axes is not None,
        )
        jacobian = transform.log_jacobian(self.data.target[self.data.measured])
        diagnostics = {
            name: value + jacobian if name in _DENSITIES else value
            for name, value in fit.diagnostics.items()
            if name not in _EVIDENCE or _has_evidence(fit.parts[0].model)
        }
        # A formula's noise curves share its flat prior, so their differences have a meaning.
        model = self.models[0]
        unranked = model.mean.stated and not _has_evidence(model)
        offset = -self.ranked[0].log_evidence if unranked else jacobian
        return replace(
            fit,
            data=self.data,
            diagnostics=diagnostics,
            warnings=(
                *faults,
                *(each.detail for each in self.objections),
                *filter(None, [self.log_advice]),
                *fit.warnings,
                *filter(None, [self.lack_of_fit]),
                *about_few_rows(self.data),
                *about_gap(fit),
                *about_rare_levels(self.data, method),
                *about_spread(fit),
                *scatter,
                *about_flattening(fit),
                *self.warnings,
                *[_SYMMETRIC.format(self.asymmetry)] * bool(symmetric and self.asymmetry),
                *([] if transform.log_target else about_negative(fit, self.log_scale_odds)),
            ),
            trusted=fit.trusted and not faults,
            method=method.name,
            unshrunk=self.unshrunk if fit.parts[0].model.latent else None,
            ranked=tuple(
                replace(each, log_evidence=each.log_evidence + offset) for each in self.ranked
            ),
            varying_log_odds=self.varying_log_odds,
        )


def _has_evidence(model: Model) -> bool:
    """Each weight with a flat prior adds an arbitrary constant to the log evidence, so a useless term can
    raise it. Only a flat intercept is allowed, which is the same in every model."""
    return set(model.weight_prior.flat) <= {model.mean.intercept}
