"""Which choices call for a latent Gaussian model, and which cannot go with one. A refusal comes before
any fitting, and names the nearest choice that works."""

import numpy as np

from ..data.dataset import Dataset
from ..errors import InputError
from ..models.likelihoods import parse_likelihood
from ..models.prior import Prior
from .recipe import Recipe


def latent_reason(data: Dataset, recipe: Recipe) -> str:
    """What makes the model a latent Gaussian one, if anything does."""
    if data.structure:
        return "a series" if data.structure.time else "groups"
    if parse_likelihood(recipe.likelihood).counts:
        return "counts"
    return "" if data.censoring is None else "censored values"


def require_workable(data: Dataset, recipe: Recipe) -> None:
    if not (what := latent_reason(data, recipe)):
        return
    likelihood, prior = parse_likelihood(recipe.likelihood), recipe.prior
    if not likelihood.single_output:
        raise InputError(
            f"The {likelihood} likelihood cannot be fitted with {what}. Use --likelihood gaussian "
            '(likelihood="gaussian"), and for errors in proportion to the target, --transform log.'
        )
    if recipe.multimodal:
        raise InputError(
            f'A network or a stack cannot be fitted with {what}. Use --model gp (model="gp") and --noise '
            'auto (noise="auto").'
        )
    white = data.censoring is not None or not (likelihood.normal or likelihood.counts)
    if white and data.structure and data.structure.time_model == "ar1":
        raise InputError(
            "Under the time model ar1 a series is all the noise, so none is left to be censored or to have "
            "heavy tails. Leave out --time-model (time_model=)."
        )
    if likelihood.counts:
        _require_counts(data, recipe, prior)


def _require_counts(data: Dataset, recipe: Recipe, prior: Prior) -> None:
    name, y = data.schema.target, data.target
    if len(bad := np.flatnonzero((y < 0) | (y != np.round(y)) | (y > 1e12))):
        raise InputError(
            f"A count is a whole number from 0 to 10^12, and {name} is {y[bad[0]]:g} in "
            f"{data.describe(bad)}. For a rate, fit the count and write its exposure t into an equation, "
            f'as in "{name} = t*exp(a + b*x)". Otherwise use --likelihood gaussian (likelihood="gaussian").'
        )
    clashes = {
        "censored values. Use --likelihood gaussian with --transform log": data.censoring
        is not None,
        "known errors: their scatter follows from their mean. Leave out --target-sd and --input-sd "
        "(target_sd=, input_sd=)": data.target_sd is not None or data.input_sd is not None,
        "a log scale: their curve is the logarithm of their mean already. Leave out --transform log and "
        "any log on the left side": recipe.transform == "log",
        "a noise curve or a stated noise: their scatter follows from their mean. Leave those out, and "
        "for more scatter use --likelihood negative-binomial": recipe.noise
        not in ("auto", "constant")
        or bool(prior.noise_precision or prior.noise_level),
    }
    for clash in (text for text, found in clashes.items() if found):
        raise InputError(f"Counts cannot be fitted with {clash}.")
