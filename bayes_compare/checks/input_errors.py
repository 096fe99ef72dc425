"""What known errors of the inputs do to a curve that is not corrected for them."""

import numpy as np

from ..arrays import spaced
from ..data.text import listed, number
from ..findings import Finding, caution, fault, use
from ..fits.transformed import predictor_of
from ..models.input_errors import corrects, error_shares
from .subject import FitSubject, Subject

# Past this share of an input's variance, what is left of it is too ill-determined to divide by.
_OVERWHELMING = 0.75


def overwhelming_errors(subject: Subject) -> list[Finding]:
    data = subject.data
    if data.input_sd is None:
        return []
    noisy, shares, _ = error_shares(data)
    if shares.max() < _OVERWHELMING:
        return []
    message = (
        f"The stated error of {data.schema.names[noisy[shares.argmax()]]} makes up "
        f"{min(shares.max(), 1):.0%} of its variance, so the rows say next to nothing of its true values. "
        "Check --input-sd (input_sd=), or measure over a wider range."
    )
    return [fault("input-errors-overwhelm", message)]


def flattening(subject: FitSubject) -> list[Finding]:
    """The fitted curve is the true one averaged over each row's possible true inputs. Averaging it so
    once more shows about how far that has moved it."""
    fit = subject.fit
    data, model = fit.data, fit.parts[0].model
    if data.input_sd is None or (model.latent and corrects(model, data)):
        return []
    noisy, shares, expected_errors = error_shares(data)
    rows, units, predictor = spaced(len(data), 100), data.scaling.input_scale, predictor_of(fit)
    expected = data.inputs[rows].copy()
    expected[:, noisy] -= expected_errors[rows] * units[noisy] / np.maximum(shares, 1)
    at, middle = predictor.moments(data.inputs[rows]), predictor.moments(expected)["mean"]
    moved = middle - at["mean"]
    for step in np.diag(data.input_sd * units)[noisy] * np.sqrt(np.maximum(1 - shares, 0))[:, None]:
        moved += (
            sum(predictor.moments(expected + each)["mean"] - middle for each in (step, -step)) / 2
        )
    moved = np.abs(np.nan_to_num(moved))
    worst = float(np.nanmax(moved / np.maximum(at["function_sd"], 1e-300)))
    if shares.max() < 0.005 and worst < 0.3:
        return []
    slopes = listed(
        f"{number(100 * min(share, 1), 2)}% in {data.schema.names[n]}"
        for n, share in zip(noisy, shares, strict=True)
    )
    message = (
        f"The errors of the inputs flatten this curve, and it is not corrected for that. Its overall slope "
        f"is too shallow by about {slopes}, and it is off by up to {number(moved.max(), 2)}, or "
        f"{number(worst, 2)} function sds. It still predicts from inputs that are measured alike."
    )
    if corrects(model, data):
        return [
            caution("flattened", message, use("For the true curve, use {}.", method="evidence"))
        ]
    cure = "The true curve needs a line, terms or an equation, with no groups or series."
    remedies = [] if data.structure else [use("For a line, use {}.", model="linear")]
    return [caution("flattened", f"{message} {cure}", *remedies)]
