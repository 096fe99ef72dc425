"""A Gaussian process in a PyMC model, with named priors on the hyperparameters of its kernel."""

from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from ..arrays import Array
from ..data.dataset import Dataset
from ..models.curves.process import GaussianProcess
from ..models.kernel import Kernel, log_prior
from ..models.model import Model
from .pymc_priors import named_precision, noise_scale, observe, wide_sd

# Times the mean of a kernel matrix's diagonal, this keeps it definite.
_JITTER = 1e-10


def add_process(model: Model, data: Dataset, known: Array | float, name: str) -> None:
    """Add to the open PyMC model. `known` is the rows' known noise variance, in the target's units.

    Under Gaussian noise, and with every row a centre, the function is integrated out. Otherwise it
    is `function`, made of standard normal `weights` on the centres.
    """
    curve, scaling = model.mean, data.scaling
    assert isinstance(curve, GaussianProcess)
    kernel = _kernel(curve.kernel, data)
    signal = 1 / named_precision("signal_precision", model.prior.weights, scaling.target_scale)
    wide = scaling.target_scale * wide_sd(abs(data.y.mean()), data)
    level = scaling.target_shift + pm.Normal("intercept", 0, wide)
    z, inducing = curve.kernel.standardised(data.x), len(data) > curve.most_centres
    centres = curve.kernel.standardised(curve.centres) if inducing else z
    matrix = kernel(centres)
    matrix += _JITTER * pt.diagonal(matrix).mean() * pt.eye(len(centres))
    if model.likelihood.normal and not inducing and data.censoring is None:
        covariance = signal * matrix + pt.eye(len(z)) * noise_scale(model, data, known) ** 2
        pm.MvNormal(name, level * np.ones(len(z)), covariance, observed=data.target, dims="row")
        return
    basis = pt.linalg.cholesky(matrix)
    if inducing:
        basis = pt.linalg.solve_triangular(basis, kernel(centres, z), lower=True).T
        # What the centres leave out at each row counts as noise there.
        known = signal * pt.maximum(kernel(z, diag=True) - (basis**2).sum(axis=1), 0) + known
    weights = pm.Normal("weights", shape=len(centres))
    function = pm.Deterministic("function", level + pt.sqrt(signal) * (basis @ weights), dims="row")
    observe(model.likelihood, data, function, noise_scale(model, data, known), name)


def _kernel(kernel: Kernel, data: Dataset) -> Any:
    """Of standardised inputs, with unit signal variance. `length_scale` is in the inputs' units."""
    inputs, units = data.x.shape[1], kernel.scale * data.scaling.input_scale
    mean, sd = log_prior(inputs)
    pm.modelcontext(None).add_coord("input", data.schema.names)
    lengths = pm.LogNormal("length_scale", mean[:-1] + np.log(units), sd[:-1], dims="input")
    trend = pm.LogNormal("trend", mean[-1], sd[-1])
    return pm.gp.cov.Matern52(inputs, lengths / units) + trend**2 * pm.gp.cov.Linear(inputs, 0)
