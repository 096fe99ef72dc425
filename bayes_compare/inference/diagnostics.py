"""Findings and diagnostics that several solvers share."""

from dataclasses import replace
from typing import Any

import numpy as np

from ..data.dataset import Dataset
from ..findings import Finding, caution, fault, use
from ..fits.fit import Fit
from ..fits.fitted import holds_kernel
from ..models.model import Model, Point

# One row, less what rounding takes from it.
LEAST_SPARE_ROWS = 1 - 1e-6
DRIFTING = caution(
    "not-converged",
    "The search did not converge: the noise or the prior was still drifting at its end.",
)
_HOLDS_KERNEL = caution(
    "kernel-held",
    "It holds the length scales at their most probable values. Uncertainty about them is left out, which "
    "matters with few rows, in gaps and beyond the data. The method evidence includes it.",
)


SMALLER_OR_EVIDENCE = use("Use a smaller model, or {}.", method="evidence")
SMALLER_OR_HMC = use("Try a smaller model, or compare with {}.", method="hmc")


def few_spare_rows(
    model: Model, data: Dataset, spare_rows: float, allowed_for: bool = False
) -> list[Finding]:
    """A finding if few rows are left to measure the noise. It takes far fewer to draw one if the
    method has `allowed_for` that in full: Student's t has no variance at two degrees of freedom."""
    if spare_rows >= (2.5 if allowed_for else 10) or noise_is_known(model, data):
        return []
    if not allowed_for:
        effect = "This method does not fully allow for that, so its intervals are too narrow."
    elif spare_rows < LEAST_SPARE_ROWS:
        effect = "The error bars rest on the prior alone. Use a smaller model or more rows."
    else:
        effect = (
            "The intervals allow for that, but the sds can be far too large: read the intervals, "
            "or use a smaller model or more rows."
        )
    message = (
        f"Only about {max(spare_rows, 0):.0f} rows' worth of information is left to measure the "
        f"noise. {effect}"
    )
    return [caution("few-spare-rows", message)]


def collapse(
    kept: float, supported: float, subject: str, noise: bool = False, harmless: float = 0.0
) -> list[Finding]:
    """For a fit that keeps fewer effective weights than the evidence supports, of the mean curve or of
    the `noise` curve. The loss of up to `harmless` of them is no collapse."""
    counts = f"it keeps {kept:.1f} effective weights where the evidence supports {supported:.1f}"
    which = "noise " if noise else ""
    if kept < supported / 3 and supported > harmless:
        effect = (
            "The noise is nearly constant, so error bars are too narrow where it is really large"
            if noise
            else "The curve is too flat and its function error bars are too small"
        )
        message = f"{subject} collapsed into the spike at zero {which}weights: {counts}. {effect}."
        return [fault("mode-collapsed", message, SMALLER_OR_EVIDENCE)]
    if kept < 0.75 * supported and supported - kept > 1:
        message = (
            f"Many {which}weights are ill-determined, and they pull the {which}curve towards flat: "
            f"{counts}."
        )
        return [caution("mode-shrunk", message)]
    return []


def noise_is_known(model: Model, data: Dataset) -> bool:
    """Whether the user gave the noise, so that the rows need not measure it."""
    return bool(model.prior.noise_precision) or data.target_sd is not None


def point_diagnostics(model: Model, data: Dataset, point: Point) -> dict[str, float]:
    """Each hyperparameter that is a single number, in the user's units."""
    variance, found = data.scaling.target_scale**2, shape_diagnostics(model, point.shape)
    if not model.likelihood.single_output:
        return {"penalty": float(point.alphas[0])}
    if len(point.alphas) == 1 and model.mean.linear:
        found["weight_precision"] = float(point.alphas[0]) / variance
    # In scaled units, so that inputs can be compared: a high precision means little relevance.
    for group, alpha in zip(model.weight_prior.groups, point.alphas, strict=True):
        if group.input is not None:
            found[f"input_precision[{data.schema.names[group.input]}]"] = float(alpha)
    if not model.has_noise:
        return found
    if model.constant_noise:
        log_beta = model.noise.values(point.noise_weights[None], data.x[:1])
        found["noise_precision"] = float(np.exp(log_beta.item())) / variance
    elif len(point.noise_alphas) == 1:
        found["noise_weight_precision"] = float(point.noise_alphas[0])
    return found


def shape_diagnostics(model: Model, shape: Any) -> dict[str, float]:
    """The likelihood's shape parameter, if it has one, from a value or from draws."""
    parameter = model.likelihood.shape_parameter
    return {parameter.name: float(np.median(shape))} if parameter else {}


def evidence_terms(model: Model, data: Dataset, best_fit: float, occam: float) -> dict[str, float]:
    """The log evidence and its two parts, for the target in the user's units."""
    log_scale = np.log(data.scaling.target_scale)
    best_fit -= len(data) * log_scale
    occam += len(model.weight_prior.flat) * log_scale
    return {
        "log_evidence": float(best_fit + occam),
        "log_best_fit": float(best_fit),
        "log_occam_factor": float(occam),
    }


def with_spare_rows_checked(fit: Fit, integrated: bool) -> Fit:
    """The fit, not to be trusted if no row is left to measure the noise. `integrated` says whether it
    is mixed over the noise level."""
    spare_rows = len(fit.data) - fit.diagnostics["effective_parameters"]
    found = few_spare_rows(fit.parts[0].model, fit.data, spare_rows, integrated)
    if spare_rows < LEAST_SPARE_ROWS:
        found = [replace(each, severity="fault") for each in found]
    return fit.with_findings(found)


def with_kernel_checked(fit: Fit) -> Fit:
    """The fit, with a finding if it holds a Gaussian process's length scales."""
    return fit.with_findings([_HOLDS_KERNEL]) if holds_kernel(fit) else fit
