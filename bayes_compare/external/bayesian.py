"""A user's own PyMC or Bambi model: sample it on the training rows, and predict the new ones."""

import warnings
from collections.abc import Mapping
from inspect import signature
from typing import Any

import numpy as np
import pandas as pd
import pymc as pm
from scipy.special import logsumexp

from ..arrays import Array
from ..data.text import listed
from ..errors import InputError
from ..inference.sampling.convergence import failed_checks, mixing
from ..models.isolation import interpreted, lock, quiet
from .outputs import Output, from_draws

_SAMPLING = {"chains": 4, "draws": 500, "tune": 500, "cores": 1, "progressbar": False}
_HOW = (
    'Hold the inputs, as they are given, in pm.Data("x", x) or in a pm.Data named after each column, and '
    'the target in another, as in pm.Normal("y", mean, sd, observed=pm.Data("target", y), shape=mean.shape).'
)
_CODES = (
    'Hold a category or the groups as in pm.Data("site", x.site.cat.codes), and give the model an effect '
    "for each of x.site.cat.categories, even those that have no training rows."
)


def sample_and_predict(
    model: Any,
    x: pd.DataFrame,
    y: pd.Series,
    new: pd.DataFrame,
    level: float,
    options: Mapping[str, Any],
) -> tuple[Output, str]:
    """`model` already has the training rows, x and y. The text says why not to trust the result."""
    with lock, quiet():
        predict = _by_pymc if isinstance(model, pm.Model) else _by_bambi
        trace, draws, log_likelihoods = predict(model, x, y, new, _SAMPLING | dict(options))

    def density(targets: Array) -> Array:
        with lock, quiet(), interpreted():
            found = _pooled(log_likelihoods(targets))
        return logsumexp(found, axis=0) - np.log(len(found))

    return from_draws(_pooled(draws), len(new), level, density), _doubt(trace)


def with_rows(model: pm.Model, x: pd.DataFrame, y: Any) -> pm.Model:
    """A copy of the model, with these rows in its containers."""
    copied = model.copy()
    values = _inputs(copied, x) | {_target(copied): np.asarray(y)}
    for name, each in values.items():
        rows = copied.named_vars_to_dims.get(name, (None,))[0]
        labels = {rows: range(len(x))} if copied.coords.get(rows) is not None else None
        if not np.allclose(stored := each.astype(copied[name].dtype), each):
            raise InputError(
                f"The pm.Data {name!r} holds whole numbers, and these rows are not. Give it floats."
            )
        copied.set_data(name, stored, labels)
    return copied


def _inputs(model: pm.Model, x: pd.DataFrame) -> dict[str, Array]:
    """By the name of each container of inputs, its values for these rows. A category has its codes."""
    coded = x.apply(lambda each: each.cat.codes if each.dtype == "category" else each)
    held = {each.name: each for each in model.data_vars}
    found = {name: coded[name].to_numpy() for name in x if name in held and held[name].ndim == 1}
    if "x" in held and "x" not in found:
        if held["x"].ndim != 2 and x.shape[1] > 1:
            raise InputError(
                f"The pm.Data 'x' has one column, and the inputs are {listed(x.columns)}. {_HOW}"
            )
        found["x"] = coded.to_numpy() if held["x"].ndim == 2 else coded.iloc[:, 0].to_numpy()
    if not found:
        raise InputError(f"The model has no pm.Data named x or {listed(x.columns)}. {_HOW}")
    return found


def _target(model: pm.Model) -> str:
    """The name of the container of the observed values."""
    from pytensor.graph.traversal import ancestors

    observed = [model.rvs_to_values[each] for each in model.observed_RVs]
    held = [each for each in model.data_vars if each in set(ancestors(observed))]
    if len(observed) != 1 or len(held) != 1:
        raise InputError(f"The model must have one observed variable, held in a pm.Data. {_HOW}")
    return str(held[0].name)


def _by_pymc(
    model: pm.Model, x: pd.DataFrame, y: pd.Series, new: pd.DataFrame, options: dict[str, Any]
) -> tuple[Any, Any, Any]:
    _require_own_rows(model, x, y, new)
    (name,), seed = (each.name for each in model.observed_RVs), options["random_seed"]
    trace = pm.sample(model=model, compute_convergence_checks=False, **options)
    # The free variables alone, since any others belong to the training rows.
    kept = trace["posterior"]
    kept = getattr(kept, "dataset", kept)[[each.name for each in model.free_RVs]]
    drawn = pm.sample_posterior_predictive(
        kept,
        model=with_rows(model, new, np.resize(y, len(new))),
        var_names=[name],
        random_seed=seed,
        progressbar=False,
    )

    def log_likelihoods(targets: Array) -> Any:
        at_new = with_rows(model, new, targets)
        keywords = {"extend_inferencedata": False, "progressbar": False}
        return pm.compute_log_likelihood(trace, model=at_new, **keywords)[name]

    return (kept, trace["sample_stats"]), drawn["posterior_predictive"][name], log_likelihoods


def _require_own_rows(model: pm.Model, x: pd.DataFrame, y: pd.Series, new: pd.DataFrame) -> None:
    """New rows take the training rows' place in the containers. That predicts them only if each row's
    density depends on that row alone, as it was given."""
    # Each element has a value of its own, so that other codes for a category's levels show.
    point = {
        name: each + np.linspace(0.3, 0.6, each.size).reshape(each.shape)
        for name, each in model.initial_point(0).items()
    }

    def densities(own: pm.Model) -> Array:
        function = own.compile_fn(
            own.logp(own.observed_RVs, sum=False)[0],
            inputs=own.value_vars,
            mode="FAST_COMPILE",
            on_unused_input="ignore",
        )
        return np.ravel(function(point))

    # Copies of one row move any statistic of the rows, where the new ones might not.
    rows = pd.concat([x, new, x.iloc[[0] * len(x)]])
    more = with_rows(model, rows, np.resize(y, len(rows)))
    try:
        before, after = densities(model), densities(more)
    except IndexError as error:
        raise InputError(
            f"The model has no effect for some level of a category. {_CODES}"
        ) from error
    except (ValueError, AssertionError) as error:
        raise InputError(f"The model cannot take another number of rows. {_HOW}") from error
    if len(before) != len(x) or not np.allclose(before, after[: len(x)], 1e-6, equal_nan=True):
        raise InputError(
            "The model changes when new rows are put into its pm.Data: it holds scaled or recoded values "
            "there, or scales by a statistic of the container. Scale by plain numbers inside the model. "
            + (_CODES if (x.dtypes == "category").any() else _HOW)
        )


def _by_bambi(
    model: Any, x: pd.DataFrame, y: pd.Series, new: pd.DataFrame, options: dict[str, Any]
) -> tuple[Any, Any, Any]:
    trace = model.fit(compute_convergence_checks=False, **options)
    keywords = {"inplace": False, "random_seed": options["random_seed"]}
    # Bambi is to handle new groups unasked, and warns of this keyword until it removes it.
    if "|" in model.formula.main and "sample_new_groups" in signature(model.predict).parameters:
        keywords["sample_new_groups"] = True
    with interpreted(), warnings.catch_warnings():
        warnings.filterwarnings("once", category=FutureWarning, module=__name__)
        drawn = model.predict(trace, "response", new, **keywords)
    group = next(each for each in ("predictions", "posterior_predictive") if each in drawn)
    if list(drawn[group].data_vars) != [y.name]:
        raise InputError(
            f"The left side of the formula must be {y.name} itself, since scores are in its own units."
        )

    def log_likelihoods(targets: Array) -> Any:
        # The model's own compute_log_likelihood refuses new groups, which `predict` has drawn effects for.
        rows = new.assign(**{str(y.name): targets})
        return model.family.log_likelihood(model=model, posterior=drawn["posterior"], data=rows)

    return (trace["posterior"], trace["sample_stats"]), drawn[group][y.name], log_likelihoods


def _pooled(values: Any) -> Array:
    """From (chain, draw, row) to (draws, rows)."""
    return np.concatenate(np.asarray(values))


def _doubt(trace: tuple[Any, Any]) -> str:
    posterior, statistics = trace
    values = [np.reshape(v.values, (*v.shape[:2], -1)) for v in posterior.data_vars.values()]
    diverging = statistics["diverging"].values if "diverging" in statistics else np.zeros(1, bool)
    if not (failed := failed_checks(*mixing(np.concatenate(values, axis=2)), diverging)):
        return ""
    return (
        f"The sampler did not converge: {'; '.join(failed)}. Give it more, as in "
        "bc.External(..., sampling={'draws': 2000, 'target_accept': 0.95})."
    )
