"""Terms that several PyMC models of `hmc` have, and the model of a target."""

from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pytensor.gradient import disconnected_grad
from pytensor.graph import Op

from ...models.isolation import isolated_model
from .target import Data, Density, Target, log_precisions


def pymc_model(target: Target) -> pm.Model:
    with isolated_model(check_bounds=False) as model:
        data = {name: pm.Data(name, each) for name, each in target.values.items()}
        position = pm.Flat("position", shape=(data["size"],))
        if target.build:
            target.build(position, data, *target.layout)
        else:
            assert target.density is not None
            pm.Potential(
                "density", _ValueAndGradient(target.density).make_node(position).outputs[0]
            )
    return model


def add_hyperprior(position: Any, data: Data) -> Any:
    """The log precisions. A fixed one has no scale, and its position is a spare normal."""
    logs = log_precisions(position, data)
    gamma = data["shape"] * logs - data["rate"] * pt.exp(logs)
    pm.Potential("hyperprior", pt.sum(pt.switch(data["scale"] > 0, gamma, -(position**2) / 2)))
    return logs


def add_likelihood(residuals: Any, log_beta: Any) -> None:
    pm.Potential("likelihood", pt.sum(log_beta - pt.exp(log_beta) * residuals**2) / 2)


def with_gradient_of(value: Any, other: Any) -> Any:
    return disconnected_grad(value) + (other - disconnected_grad(other))


class _ValueAndGradient(Op):
    itypes, otypes = [pt.dvector], [pt.dscalar, pt.dvector]

    def __init__(self, density: Density) -> None:
        self.density = density

    def perform(self, node: Any, inputs: Any, outputs: Any) -> None:
        outputs[0][0], outputs[1][0] = map(np.asarray, self.density(np.array(inputs[0])))

    def pullback(self, inputs: Any, outputs: Any, cotangents: Any) -> list[Any]:
        return [cotangents[0] * outputs[1]]

    # Its name before PyTensor 3.
    L_op = pullback  # type: ignore[assignment]
