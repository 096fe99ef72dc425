"""The specs that choose the curve for ln β(x), the log precision of the noise."""

import numpy as np

from ..arrays import Array
from ..data.limits import MAX_NOISE_WEIGHTS
from ..errors import InputError, unknown
from .curves import FAMILIES
from .curves.noise import NoiseCurve
from .specs import LINEAR, Spec, candidates, sizes

CONSTANT = Spec("poly", 0)
NOISE_CHOICES = {
    "auto": "Constant or varying, whichever has the higher evidence",
    "constant": "The same at every input",
    "varying": "A smooth curve, its size chosen by evidence; or give any model spec, such as rbf:6",
}
POWER, PROPORTION = "power", "proportion"
# The noises that follow the mean.
OF_MEAN = (POWER, PROPORTION)
STATED_NOISES = {
    POWER: "An sd that is a power of the mean",
    PROPORTION: "A variance that goes as p(1 − p), for a proportion or a percentage p",
    "~ terms": "Terms for the logarithm of the sd, as in ~ site",
}
# With fewer rows than this, `auto` does not look for a pattern in the noise.
MIN_ROWS_TO_VARY = 20
# A search gives each weight of a noise curve at least this many rows.
_ROWS_PER_WEIGHT = 5
# The bulk of an input leaves out this share of the rows at each end, and reaches at most so many sds.
_TAIL, _BULK_SDS = 0.005, 3.0


def noise_candidates(text: str, rows: int, inputs: int) -> list[Spec]:
    name = text.partition(":")[0]
    if text not in NOISE_CHOICES and name not in {*FAMILIES, "linear"}:
        raise unknown("noise", text, [*NOISE_CHOICES, *OF_MEAN, "linear", *FAMILIES])
    if text == "constant" or (text == "auto" and (rows < MIN_ROWS_TO_VARY or not inputs)):
        return [CONSTANT]
    if not inputs:
        raise InputError(
            'The model has no input along which the noise could vary. Give it terms: --noise "~ site".'
        )
    if text in NOISE_CHOICES:
        counts = (3, 5, 8, 12) if inputs == 1 else (5, 15)
        specs = [LINEAR, *(Spec("rbf", size) for size in counts)]
    elif text in FAMILIES:
        specs = sizes(text, rows, inputs)
    else:
        specs = candidates(text, rows, inputs)
    if len(specs) > 1:
        most = min(rows / _ROWS_PER_WEIGHT, 41)
        small = [spec for spec in specs if spec.weights(inputs) <= most]
        specs = small or [min(specs, key=lambda spec: spec.weights(inputs))]
    if specs[0].weights(inputs) > MAX_NOISE_WEIGHTS:
        raise InputError(
            f"The noise curve {specs[0]} has more weights than the limit of {MAX_NOISE_WEIGHTS}."
        )
    return [CONSTANT, *specs] if text == "auto" else specs


def place_noise(spec: Spec, x: Array, level: float | None, rng: np.random.Generator) -> NoiseCurve:
    """`level` is the noise sd that the prior is centred on, if the user stated one."""
    offset = None if level is None else -2 * float(np.log(level))
    box = x[:1] if spec == CONSTANT else _within_bulk(x)
    curve = spec.place(x if spec == CONSTANT else box, rng)
    if curve.intercept != 0:
        raise InputError(
            f"{spec} cannot be a noise curve, because it does not start with an intercept."
        )
    if curve.stated:  # The user vouches for it at any input.
        return NoiseCurve(curve, np.full(x.shape[1], -np.inf), np.full(x.shape[1], np.inf), offset)
    return NoiseCurve(curve, box.min(axis=0), box.max(axis=0), offset)


def _within_bulk(x: Array) -> Array:
    """The inputs, with the far tail of each held at its edge. The noise is the exponential of its curve, so
    a slope that suits the bulk of the rows would run away at a row that lies 20 sds out."""
    ends = np.quantile(x, _TAIL, 0, method="lower"), np.quantile(x, 1 - _TAIL, 0, method="higher")
    x = np.clip(x, *ends)
    mean, reach = x.mean(axis=0), _BULK_SDS * x.std(axis=0)
    return np.clip(x, mean - reach, mean + reach)
