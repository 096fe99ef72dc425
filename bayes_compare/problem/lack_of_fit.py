"""Test a named curve against a Gaussian process.

A curve is rejected only if three things hold. Its residuals show a pattern, which is cheap to see and
seldom so by chance. The evidence strongly favours the process. And the two curves lie further apart
than their error bars allow. A network is not tested, because its evidence is too rough (section 1.6.3).
"""

from dataclasses import replace

import numpy as np

from ..arrays import Array, blocks, generator
from ..data.dataset import Dataset
from ..data.text import number
from ..fits.transformed import predictor_of
from ..methods import Evidence
from ..models.likelihoods import Likelihood
from ..models.model import Model
from ..models.noise import noise_candidates
from ..models.prior import Prior
from ..models.specs import candidates
from .process_search import ProcessSearch
from .score_test import lack_of_fit_p_value
from .selection import Search

# The score test takes this many cells of the inputs, within these limits on the rows. The process is
# fitted to the lesser number of rows, and then to the greater if the score test was sure.
_CELLS, _ROWS = 20_000, (300, 1000)
# p-values of the score test.
_HINT, _SURE = 0.02, 1e-4
# ln of the odds that Kass and Raftery (1995) call strong.
_STRONG = 3.0
# The share of the rows at which two 95% bands may part by chance.
_ALLOWED = 0.05
_LABEL = "lack of fit"


def lack_of_fit(model: Model, data: Dataset, likelihood: Likelihood, seed: int) -> str:
    """The warning that the model's curve does not fit, or nothing. `likelihood` is as the user
    named it, without any known errors."""
    if not model.mean.has_tangent or not likelihood.single_output:
        return ""
    most = max(int(np.clip(_CELLS / data.x.shape[1], *_ROWS)), 2 * model.mean.size)
    rows = generator(seed, _LABEL).choice(len(data), min(max(most, _ROWS[1]), len(data)), False)
    x, y = data.x[rows[:most]], data.y[rows[:most]]
    curve, weights = model.mean, model.mean.initial(generator(seed, _LABEL))
    design = curve.jacobian(weights, x)
    # An equation is tested on its tangent at the least-squares solution.
    p_value = lack_of_fit_p_value(
        x, y - curve.values(weights[None], x)[0] + design @ weights, design
    )
    if not p_value < _HINT:
        return ""
    tested = model
    if curve.stated:
        # Flat priors give no evidence to compare, so a constant is tested on the residuals.
        tested, data = replace(model, name="poly:0"), _residuals(model, data, weights)
    again = p_value < _SURE and len(rows) > _ROWS[0]
    for count in _ROWS if again else _ROWS[:1]:
        sample = replace(data.subset(np.sort(rows[:count])), scaled=True)
        if np.ptp(sample.target) > 0 and (gap := _gap(tested, sample, likelihood, seed)):
            prior = " and the default prior" * (model.prior.is_about_weights and not curve.stated)
            advice = "Change it, or use" if curve.stated else "Use"
            return (
                f"The model {model.name} does not fit: its residuals follow a pattern, and the evidence "
                f"strongly favours a Gaussian process. {gap} The curve's error bars leave this out, and "
                f'the noise sd takes it in. {advice} --model gp (model="gp"){prior}.'
            )
    return ""


def _residuals(model: Model, data: Dataset, weights: Array) -> Dataset:
    """The same rows, with what least squares leaves of the target in its place."""
    if model.mean.linear:
        spectrum = model.spectrum(data)
        weights = spectrum.axes @ spectrum.mode(1.0, 1.0)
    fitted = [
        model.mean.values(weights[None], data.x[at])[0] for at in blocks(len(data), len(weights))
    ]
    return replace(data, target=(data.y - np.concatenate(fitted)) * data.scaling.target_scale)


def _gap(model: Model, data: Dataset, likelihood: Likelihood, seed: int) -> str:
    """Where the curve is wrong, if the process shows it to be. Both have the default prior, because
    an improper one gives no evidence to compare."""
    noises = [
        noise_candidates(name, *data.x.shape)[0]
        for name in dict.fromkeys(["constant", model.noise_name])
    ]
    scores, found = [], []
    for kind, name in ((Search, model.name), (ProcessSearch, "gp")):
        search = kind(data, Prior(), seed, "all", likelihood)
        best = search.ranking(candidates(name, *data.x.shape), noises)[0]
        fit = Evidence(plug_in=True).fit(search.finished(best), data, generator(seed, _LABEL))
        found.append(predictor_of(fit).moments(data.inputs, data.target_sd))
        # The two priors on the noise level are improper and differ, so neither is counted.
        beta = np.median(data.scaling.target_scale / found[-1]["noise_sd"]) ** 2
        scores.append(best.score - best.model.level_prior.log_density(beta))
    named, process = found
    apart = np.abs(named["mean"] - process["mean"])
    distances = apart / np.hypot(named["function_sd"], process["function_sd"])
    if not (scores[1] - scores[0] > _STRONG and np.mean(distances > 2) > _ALLOWED):
        return ""
    worst, schema = int(np.argmax(apart * (distances > 2))), data.schema
    most = f"by up to {number(apart[worst], 2)}"
    if len(schema.columns) == 1:
        value = schema.values(data.inputs, 0)[worst]
        most += f" (where {data.where(0, value)})"
    share = np.mean(distances > 2)
    return f"At {share:.0%} of the rows the two differ beyond their error bars, {most}."
