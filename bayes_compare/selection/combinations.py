"""Which choices call for a latent Gaussian model, and which cannot go with one. A refusal comes before
any fitting, and names the nearest choice that works."""

from ..data.dataset import Dataset
from ..errors import InputError
from ..models.likelihoods import Likelihood
from ..models.noise import OF_MEAN, PROPORTION
from .recipe import Recipe


def latent_reason(data: Dataset, recipe: Recipe) -> str:
    """What calls for the solver of latent Gaussian models, if anything does."""
    likelihood = recipe.distribution
    reasons = {
        "a series": data.structure and data.structure.time,
        "groups": data.structure,
        "counts" if likelihood.discrete else f"the {likelihood} likelihood": likelihood.own_scatter,
        "censored values": data.censoring is not None,
        "weights": data.weights is not None,
        "stated noise terms": recipe.states_noise,
        "smooths": recipe.formula and recipe.formula.has_smooths,
    }
    return next((reason for reason, holds in reasons.items() if holds), "")


def require_workable(data: Dataset, recipe: Recipe) -> None:
    likelihood, prior = recipe.distribution, recipe.prior
    likelihood.require_targets(data)
    if not (what := latent_reason(data, recipe)):
        return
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
    white = data.censoring is not None or not (likelihood.normal or likelihood.own_scatter)
    if white and data.structure and data.structure.time_model == "ar1":
        raise InputError(
            "Under the time model ar1 a series is all the noise, so none is left to be censored or to have "
            "heavy tails. Leave out --time-model (time_model=)."
        )
    if recipe.states_noise and (prior.noise_precision or prior.noise_level):
        raise InputError(
            "Give either the noise's terms, or its level or precision in the prior, not both."
        )
    if recipe.noise in OF_MEAN and recipe.transform == "log":
        raise InputError(
            "On a log scale the noise is in proportion to the mean already. Leave out --noise "
            f'{recipe.noise} (noise="{recipe.noise}"), or the logarithm.'
        )
    if recipe.noise == PROPORTION and not 0 <= data.target.min() <= data.target.max() <= 100:
        raise InputError(
            f"The noise of a proportion needs {data.schema.target} to lie from 0 to 1, or from 0 to 100."
        )
    if likelihood.own_scatter:
        _require_own_scatter(data, recipe, likelihood)


def _require_own_scatter(data: Dataset, recipe: Recipe, likelihood: Likelihood) -> None:
    prior, groupings = recipe.prior, data.structure.groupings if data.structure else ()
    single = any(each.count == len(data) for each in groupings)
    clashes = {
        "censored values. Use --likelihood gaussian with --transform log": data.censoring
        is not None,
        "known errors: their scatter follows from their mean. Leave out --target-sd and --input-sd "
        "(target_sd=, input_sd=)": data.target_sd is not None or data.input_sd is not None,
        "weights: their scatter follows from their mean. Leave those out. An exposure t is the term "
        "offset(log(t)), and a sample's size is the binomial's trials": data.weights is not None,
        f"a log scale: their curve is {likelihood.link.scale.format('them')} already. Leave out "
        "--transform log and "
        "any log on the left side": recipe.transform == "log",
        "a noise curve or a stated noise: their scatter follows from their mean. Leave those out, and "
        "for more scatter of counts use --likelihood negative-binomial": recipe.noise
        not in ("auto", "constant")
        or bool(prior.noise_precision or prior.noise_level),
        "a group for every row, when each is a single trial. Leave that grouping out": single
        and likelihood.coarse
        and (data.trials is None or data.trials.max() == 1),
    }
    for clash in (text for text, found in clashes.items() if found):
        raise InputError(
            f"{'Counts' if likelihood.discrete else 'Gamma variables'} cannot be fitted with {clash}."
        )
