"""Warnings and diagnostics that several methods share."""

import numpy as np

from ..data.dataset import Dataset
from ..models.model import Model
from .mode import Point, Solution


def few_left(model: Model, spare_rows: float) -> list[str]:
    """For a method that approximates the doubt about its noise estimate, or ignores it."""
    if spare_rows >= 10 or model.level_prior.fixed:
        return []
    return [
        f"Only about {max(spare_rows, 0):.0f} rows' worth of information is left to measure the "
        "noise. This method does not fully allow for that, so its intervals are too narrow."
    ]


def shrunk(
    kept: float, supported: float, subject: str, noise: bool = False
) -> tuple[list[str], list[str]]:
    """Faults and cautions for a fit that keeps fewer effective weights than the evidence supports."""
    counts = f"it keeps {kept:.1f} effective weights where the evidence supports {supported:.1f}"
    if kept < supported / 3 and supported > (1.5 if noise else 0):
        effect = (
            "The noise is nearly constant, so error bars are too narrow where it is really large"
            if noise
            else "The curve is too flat and its function error bars are too small"
        )
        return [
            f"{subject} collapsed into the spike at zero {'noise ' * noise}weights: {counts}. "
            f"{effect}. Use a smaller model or another method."
        ], []
    if kept < 0.75 * supported and supported - kept > 1:
        return [], [
            f"Many {'noise ' * noise}weights are ill-determined, and they pull the "
            f"{'noise ' * noise}curve towards flat: {counts}."
        ]
    return [], []


def shrinkage(found: Solution, evidence: Solution, subject: str) -> tuple[list[str], list[str]]:
    """`shrunk`, for both curves."""
    mean = shrunk(found.determined.sum(), evidence.determined.sum(), subject)
    noise = shrunk(found.noise_determined.sum(), evidence.noise_determined.sum(), subject, True)
    return mean[0] + noise[0], mean[1] + noise[1]


def precision_diagnostics(model: Model, data: Dataset, point: Point) -> dict[str, float]:
    """Each precision that is a single number, in the user's units."""
    variance, found = data.scaling.target_scale**2, {}
    if len(point.alphas) == 1 and model.mean.linear:
        found["weight_precision"] = float(point.alphas[0]) / variance
    if model.prior.groups == "input" or (model.prior.groups == "auto" and not model.mean.linear):
        # In scaled units, so that inputs can be compared: a high precision means little relevance.
        names = data.schema.names
        for name, alpha in zip(names, point.alphas[-len(names) :], strict=True):
            found[f"input_precision[{name}]"] = float(alpha)
    if model.constant_noise:
        log_beta = model.noise.values(point.noise_weights[None], data.x[:1])
        found["noise_precision"] = float(np.exp(log_beta.item())) / variance
    elif len(point.noise_alphas) == 1:
        found["noise_weight_precision"] = float(point.noise_alphas[0])
    return found
