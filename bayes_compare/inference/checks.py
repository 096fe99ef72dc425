"""Warnings and diagnostics that several methods share."""

from dataclasses import replace
from typing import Any

import numpy as np

from ..data.dataset import Dataset
from ..fits.fit import Fit
from ..models.model import Model, Point
from .mode import Mode

# One row, less what rounding takes from it.
LEAST_SPARE_ROWS = 1 - 1e-6
DRIFTING = "The search did not converge: the noise or the prior was still drifting at its end."


def few_spare_rows(
    model: Model, data: Dataset, spare_rows: float, allowed_for: bool = False
) -> list[str]:
    """A warning if few rows are left to measure the noise. It takes far fewer to draw one if the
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
    return [
        f"Only about {max(spare_rows, 0):.0f} rows' worth of information is left to measure the "
        f"noise. {effect}"
    ]


def collapse_warnings(
    kept: float, supported: float, subject: str, noise: bool = False, harmless: float = 0.0
) -> tuple[list[str], list[str]]:
    """Faults and cautions for a fit that keeps fewer effective weights than the evidence supports.
    The loss of up to `harmless` of them is no collapse."""
    counts = f"it keeps {kept:.1f} effective weights where the evidence supports {supported:.1f}"
    if kept < supported / 3 and supported > harmless:
        effect = (
            "The noise is nearly constant, so error bars are too narrow where it is really large"
            if noise
            else "The curve is too flat and its function error bars are too small"
        )
        return [
            f"{subject} collapsed into the spike at zero {'noise ' * noise}weights: {counts}. "
            f"{effect}. Use a smaller model, or "
            '--methods evidence (method="evidence").'
        ], []
    if kept < 0.75 * supported and supported - kept > 1:
        return [], [
            f"Many {'noise ' * noise}weights are ill-determined, and they pull the "
            f"{'noise ' * noise}curve towards flat: {counts}."
        ]
    return [], []


def shrinkage(
    found: Mode, evidence: Mode, subject: str, harmless: float = 0.0
) -> tuple[list[str], list[str]]:
    """Faults and cautions for a mode that keeps fewer weights of either curve than the evidence."""
    mean = collapse_warnings(
        found.determined.sum(), evidence.determined.sum(), subject, False, harmless
    )
    noise = collapse_warnings(
        found.noise_determined.sum(), evidence.noise_determined.sum(), subject, True, 1.5
    )
    return mean[0] + noise[0], mean[1] + noise[1]


def not_converged(model: Model, mode: Mode) -> list[str]:
    if mode.converged:
        return []
    if model.mean.linear:
        return [DRIFTING]
    return [
        "The optimiser did not converge: one more step could move the curve by over half its error "
        "bar. Try a smaller model, or compare "
        'with --methods hmc (method="hmc").'
    ]


def holding_kernel(fit: Fit) -> Fit:
    """For a method that otherwise computes the full posterior."""
    warning = (
        "It holds the length scales at their most probable values. Doubt about them is left out, "
        "which matters with few rows, in gaps and beyond the data. The method evidence includes it."
    )
    return replace(fit, warnings=(*fit.warnings, warning))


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
