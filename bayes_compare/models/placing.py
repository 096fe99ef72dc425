"""Make a model of a pair of specs, with its curves placed on some rows."""

from dataclasses import replace

from ..arrays import generator
from ..data.dataset import Dataset
from .likelihoods.base import Likelihood
from .model import Model
from .noise import CONSTANT, place_noise
from .prior import Prior
from .specs import Spec


def place_model(
    mean: Spec,
    noise: Spec,
    prior: Prior,
    likelihood: Likelihood,
    data: Dataset,
    seed: int,
    label: str,
) -> Model:
    """`prior` is in scaled units. The seed and the label, which names the rows, decide any random centres."""
    curve = place_noise(noise, data.x, prior.noise_level, generator(seed, label, "noise centres"))
    model = Model(
        str(mean),
        likelihood.curve(mean.place(data.x, generator(seed, label, "centres"))),
        "constant" if noise == CONSTANT else str(noise),
        curve,
        prior,
        likelihood,
    )
    # A prior that is flat in the sd would draw the intercept down without end, if bases could make up for it.
    return replace(model, noise=curve.centred(data.x)) if model.level_prior.shape < 0 else model
