"""Rival models for one target, scored by one method on the same rows and the same folds."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np

from ..arrays import generator
from ..data.dataset import Dataset
from ..data.text import counted
from ..data.transform import Transform
from ..errors import InputError
from ..fits.fit import Fit
from ..fits.transformed import predictor_of
from ..inference.threads import one_thread
from ..methods import ML, own_methods
from ..models.shared.dependence import Dependence
from ..selection.setup import set_up
from .folds import five_folds, held_out_rows
from .record import JointRecord, Record, Rival
from .request import Request
from .rival_findings import preferred
from .scores import differences

_MOST_MODELS = 20


def run_rivals(requests: Sequence[Request]) -> dict[str, JointRecord]:
    """By model, with the preferred one first. Each record lists all the rivals. The first of the methods
    scores them, and the others are run on the preferred model alone."""
    names = _names(requests)
    requests = _on_common_rows(requests)
    folds = requests[0].folds if requests[0].tests else _common_folds(requests)
    by_model = {
        name: replace(each, folds=folds) for name, each in zip(names, requests, strict=True)
    }
    scorer = own_methods(requests[0].methods)[:1]
    records = {}
    for name, request in by_model.items():
        try:
            records[name] = replace(request, methods=scorer).run()
        except InputError as error:
            raise InputError(f"For the model {name}: {error}") from error
    rivals = _rivals({name: each.records[0] for name, each in records.items()}, scorer[0].name)
    best = preferred(rivals).model
    if len(requests[0].methods) > 1:
        records[best] = by_model[best].run()
    return {
        name: replace(records[name], records=(replace(records[name].records[0], rivals=rivals),))
        for name in dict.fromkeys([best, *(each.model for each in rivals)])
    }


def _names(requests: Sequence[Request]) -> list[str]:
    """An equation's text does not tell it from the same one under other bounds or priors."""
    names = [each.recipe.model for each in requests]
    if not 2 <= len(names) <= _MOST_MODELS:
        raise InputError(f"Give from 2 to {_MOST_MODELS} models to compare, not {len(names)}.")
    if len(set(names)) < len(names):
        names = [repr(each.recipe.formula or each.recipe.model) for each in requests]
    if len(set(names)) < len(names):
        raise InputError("Give each model only once.")
    if len({data.schema.target for each in requests for data in each.datasets}) > 1:
        raise InputError("Rival models must all be of one target.")
    if not own_methods(requests[0].methods):
        raise InputError("Rival models are scored by one of this package's methods. Give one.")
    return names


def _on_common_rows(requests: Sequence[Request]) -> list[Request]:
    """A row with a gap in one model's columns is left out of all."""
    datasets = _common([each.datasets[0] for each in requests])
    found = [replace(each, datasets=[own]) for each, own in zip(requests, datasets, strict=True)]
    if tests := [each.tests[0] for each in requests if each.tests]:
        found = [
            replace(each, tests=[own]) for each, own in zip(found, _common(tests), strict=True)
        ]
    return found


def _common(datasets: list[Dataset]) -> list[Dataset]:
    rows, found = reduce(np.intersect1d, [each.rows for each in datasets]), []
    for data in datasets:
        if lost := len(data) - len(rows):
            note = f"Left out {counted(lost, 'more row')}, which a rival model cannot use."
            data = replace(data.subset(np.isin(data.rows, rows)), notes=(*data.notes, note))
        found.append(data)
    return found


def _common_folds(requests: Sequence[Request]) -> Any:
    """A label for each row of the table. If any model has groups or a series, stated or found, they are held
    out as it needs."""
    folds, seed = requests[0].folds, requests[0].recipe.seed
    if np.ndim(folds) or folds == 0:
        return folds
    data = next((each.datasets[0] for each in requests if each.datasets[0].structure), None)
    data = data or _with_found_structure(requests)
    masks = five_folds(data, seed) if folds is None else held_out_rows(data, folds, seed)
    labels = np.zeros(data.table_rows, int)
    labels[data.rows] = np.argmax(masks, axis=0)
    return labels


def _with_found_structure(requests: Sequence[Request]) -> Dataset:
    """The rows of the first model that finds any, or else those of the first model."""
    for each in requests:
        # A model that cannot be fitted is named when it is run.
        with one_thread(), suppress(InputError):
            if (data := set_up(each.datasets[0], each.recipe, test_curve=False).data).structure:
                return data
    return requests[0].datasets[0]


def _rivals(records: dict[str, Record], method: str) -> tuple[Rival, ...]:
    """Best first by their held-out scores, and then any that have none."""
    held_out = {name: each.held_out[method] for name, each in records.items() if each.held_out}
    clusters = next((each["cluster"] for each in held_out.values() if "cluster" in each), None)
    if clusters is not None:
        held_out = {name: each.assign(cluster=clusters) for name, each in held_out.items()}
    scores = differences(held_out, "log_density")
    scores = scores.reindex(list(dict.fromkeys([*scores.index, *records])))
    found = []
    for name, row in scores.iterrows():
        outcome = records[str(name)].outcomes[0]
        aicc, parameters = corrected_aic(outcome.fit) if outcome.fit else (np.nan, np.nan)
        score, gap, error = map(float, row)
        found.append(Rival(str(name), method, score, gap, error, aicc, parameters, outcome.trusted))
    return tuple(found)


def corrected_aic(fit: Fit) -> tuple[float, float]:
    """AICc (Hurvich and Tsai 1989), and the number of parameters, with those of the noise among them.

    It is at the maximum of the likelihood, with any groups' effects integrated out, and is for the target in
    its own units. A curve that needs its prior has none, and gets its effective number of parameters.
    """
    model, data = fit.parts[0].model, fit.data
    effective = (fit.ranked[0].effective_parameters if fit.ranked else model.mean.size) + 1.0
    has_terms = predictor_of(fit).terms()[0] and not model.mean.has_process
    if not (has_terms and (model.constant_noise or model.noise.stated)):
        return np.nan, effective
    latent = replace(model, dependence=model.dependence or Dependence(), start=None)
    try:
        with one_thread():
            found = ML(penalty="off").fit(latent, data.modelled, generator(0)).diagnostics
    except InputError:
        return np.nan, effective
    if "parameters" not in found or (spare := len(data) - found["parameters"] - 1) <= 0:
        return np.nan, found.get("parameters", effective)
    jacobian = (data.transform or Transform()).log_jacobian(data.target[data.measured])
    deviance, count = -2 * (found["log_best_fit"] + jacobian), found["parameters"]
    return deviance + 2 * count + 2 * count * (count + 1) / spare, count
