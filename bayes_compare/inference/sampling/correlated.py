"""Several targets with correlated noise: each one's own PyMC model, joined by the correlation's weights."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from ...arrays import Array, spaced
from ...data.dataset import Dataset
from ...fits.fit import Fit
from ...models import correlation
from ...models.correlation import Correlation, pairs
from ...models.curves.base import Curve
from ...models.model import Model
from ...models.pymc_model import Definition
from ...models.pymc_scope import Variable
from ..solvers.choice import solver_for
from .chains import Options, run_chains
from .convergence import monitored_values
from .density import Density, sampled_model
from .target import Target


def sample_together(
    options: Options,
    models: Sequence[Model],
    datasets: Sequence[Dataset],
    curve: Curve,
    rng: np.random.Generator,
) -> tuple[list[Fit], Correlation]:
    """`curve` is that of the correlation."""
    optima = [
        solver_for(*each).for_sampling(rng, False) for each in zip(models, datasets, strict=True)
    ]
    features, count = curve.features(datasets[0].x), len(pairs(len(optima)))
    weights: list[Array] = []
    with sampled_model() as built:
        targets, errors = [], []
        for n, optimum in enumerate(optima):
            with pm.Model(f"target{n}"):
                targets.append(Target(optimum, None))
                errors.append(_standard_errors(targets[-1].definition))
        scope = targets[0].definition.scope
        shared = pm.Normal("correlation_weights", shape=(scope.indices(count * curve.size),))
        values = shared.reshape((count, -1)) @ scope.numbers(features.T)
        pm.Potential("likelihood", pt.sum(correlation.log_density(pt, errors, values)))
        density = Density(
            built, targets, [Variable(shared, "correlation", count * curve.size, 0.0, 1.0)]
        )

        def read(positions: Array, stats: dict[str, Array]) -> list[tuple[Fit, Array]]:
            weights.append(positions[:, density.shared].reshape(len(positions), count, -1))
            watched = (weights[-1] @ features[spaced(len(features), 5)].T).reshape(
                len(positions), -1
            )
            fits = [
                each.fit(
                    each.unknowns(positions[:, at]),
                    options.chains,
                    rng,
                    sample_stats=stats,
                    joint=True,
                )
                for each, at in zip(targets, density.places, strict=True)
            ]
            return [(fit, np.hstack([monitored_values(fit, rng), watched])) for fit in fits]

        fits = run_chains(options, options.chains, density, read, rng)
    return fits, Correlation(curve, len(optima), weights[-1])


def _standard_errors(definition: Definition) -> Any:
    """Each row's error over its noise sd. The model gets the Jacobian of that scaling."""
    errors = definition.scope.numbers(definition.data.y) - definition.add_curve().function
    sd = pt.sqrt(definition.white) * pt.ones_like(errors)
    pm.Potential("scale", -pt.sum(pt.log(sd)))
    return errors / sd
