"""Test a named curve against a Gaussian process.

With independent rows, a curve is rejected only if three things hold. Its residuals show a pattern,
which is cheap to see and seldom so by chance. The evidence strongly favours the process. And the two
curves lie further apart than their error bars allow. A network is not tested, because its evidence is
too rough (section 1.6.3).
"""

from dataclasses import replace

import numpy as np
from scipy.special import chdtrc

from ..arrays import Array, blocks, generator, spaced
from ..data.dataset import Dataset
from ..data.text import number
from ..findings import Finding, Remedy, objection, use
from ..fits.fit import Fit
from ..fits.transformed import predictor_of
from ..inference.solvers.base import Optimum
from ..inference.solvers.choice import solver_for
from ..inference.solvers.regression import Conditional
from ..models.model import Model
from ..models.noise import noise_candidates
from ..models.placing import place_model
from ..models.prior import Prior
from ..models.specs import candidates
from .score_test import bends, lack_of_fit_p_value
from .subject import STRONG, Subject

# The score test takes this many cells of the inputs, within these limits on the rows. The process is
# fitted to the lesser number of rows, and then to the greater if the score test was sure.
_CELLS, _ROWS = 20_000, (300, 1000)
# p-values of the score test.
_HINT, _SURE = 0.02, 1e-4
# The p-value at which the test of dependent rows, which has no further steps, rejects.
_REJECTS = 0.003
# The share of the rows at which two 95% bands may part by chance.
_ALLOWED = 0.05
_LABEL = "lack of fit"


def lack_of_fit(subject: Subject) -> Finding | None:
    model = subject.model
    if not model.mean.has_tangent or not subject.data.schema.columns:
        return None
    if found := subject.conditional:
        seen = _under_covariance(found)
    else:
        seen = _against_process(model, subject.data, subject.seed)
    if not seen:
        return None
    wording = "Change it, or use {}." if model.mean.stated else "Use {}."
    return does_not_fit(subject, seen, use(wording, model=_more_flexible(subject)))


def does_not_fit(subject: Subject, seen: str, *remedies: Remedy) -> Finding:
    """The objection to a curve. `seen` says what shows it to be wrong."""
    return objection(
        "lack-of-fit",
        "Change the model before using these error bars.",
        f"The model {subject.model.name} does not fit: {seen}",
        *remedies,
    )


def _more_flexible(subject: Subject) -> str:
    """A Gaussian process. It would lose a formula's random terms and offsets, so that gets smooths."""
    formula, data = subject.formula, subject.data
    if not (formula and (formula.random_terms or formula.has_offsets)):
        return "gp"
    curved = [
        each.name
        for n, each in enumerate(data.schema.columns)
        if not each.levels and len(np.unique(data.schema.values(data.inputs[:1000], n))) > 3
    ]
    return str(formula.with_smooths(curved) or "gp")


def _under_covariance(found: Conditional) -> str:
    """What a score test for smooth bends shows, under the fitted covariance of the rows."""
    data, left, least = found.data, found.residuals, 1.0
    if len(data) < 10:
        return ""
    # What the noise is, as a multiple of what the likelihood takes it for.
    excess = max(float(left @ found.solved) / max(len(data) - found.effective_parameters, 1.0), 1.0)
    families = bends(data.x, found.target - left, spaced(len(data), 20_000))
    for features in families:
        solved = found.covariance.solve(features)
        taken = solved.T @ found.jacobian @ found.factor
        values, vectors = np.linalg.eigh(features.T @ solved - taken @ taken.T)
        kept = values > 1e-6 * np.sum(features * solved) + 1e-100
        squares = np.sum((found.solved @ features @ vectors[:, kept]) ** 2 / values[kept])
        least = min(least, chdtrc(kept.sum(), squares / excess) if kept.any() else 1.0)
    if not least * len(families) < _REJECTS:
        return ""
    return (
        "its residuals follow a pattern that the noise does not explain. The curve's error bars "
        "leave this out."
    )


def _against_process(model: Model, data: Dataset, seed: int) -> str:
    """What the three steps show, if they all reject the curve."""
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
        if np.ptp(sample.target) > 0 and (gap := _gap(tested, sample, seed)):
            return (
                "its residuals follow a pattern, and the evidence strongly favours a Gaussian process. "
                f"{gap} The curve's error bars leave this out, and the noise sd takes it in."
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


def _gap(model: Model, data: Dataset, seed: int) -> str:
    """Where the curve is wrong, if the process shows it to be. Both have the default prior, because
    an improper one gives no evidence to compare."""
    noises = [
        noise_candidates(name, *data.x.shape)[0]
        for name in dict.fromkeys(["constant", model.noise_name])
    ]
    likelihood = model.likelihood.for_rows(data)
    scores, found = [], []
    for name in (model.name, "gp"):
        optima: list[Optimum] = []
        for noise in noises:
            placed = place_model(
                candidates(name, *data.x.shape)[0], noise, Prior(), likelihood, data, seed, "all"
            )
            optima.append(
                solver_for(placed, data).rank(
                    generator(seed, _LABEL), optima[0] if optima else None
                )
            )
        best = max(optima, key=lambda each: each.log_evidence)
        part = replace(best.gaussian, posterior=replace(best.gaussian.posterior, plug_in=True))
        found.append(predictor_of(Fit(data, (part,))).moments(data.inputs, data.target_sd))
        # The two priors on the noise level are improper and differ, so neither is counted.
        beta = np.median(data.scaling.target_scale / found[-1]["noise_sd"]) ** 2
        scores.append(best.log_evidence - best.model.level_prior.log_density(beta))
    named, process = found
    apart = np.abs(named["mean"] - process["mean"])
    distances = apart / np.hypot(named["function_sd"], process["function_sd"])
    if not (scores[1] - scores[0] > STRONG and np.mean(distances > 2) > _ALLOWED):
        return ""
    worst, schema = int(np.argmax(apart * (distances > 2))), data.schema
    most = f"by up to {number(apart[worst], 2)}"
    if len(schema.columns) == 1:
        value = schema.values(data.inputs, 0)[worst]
        most += f" (where {data.where(0, value)})"
    share = np.mean(distances > 2)
    return f"At {share:.0%} of the rows the two differ beyond their error bars, {most}."
