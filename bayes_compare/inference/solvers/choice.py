"""The one place where a model's solver is chosen."""

from ...data.dataset import Dataset
from ...models.model import Model
from .base import Solver
from .dense.solver import DenseSolver, ScoreSolver
from .kernel.solver import KernelSolver
from .nested.solver import NestedSolver
from .spectral import SpectralSolver


def solver_for(model: Model, data: Dataset) -> Solver:
    """The quickest that can fit the model."""
    if model.latent:
        return NestedSolver(model, data)
    if len(model.mean.hyperparameters):
        return KernelSolver(model, data, solver_for)
    if model.conjugate:
        return SpectralSolver(model, data)
    return DenseSolver(model, data) if model.likelihood.single_output else ScoreSolver(model, data)


def draws_kernel(model: Model) -> bool:
    """Whether its solver gives `map` and `bootstrap` draws of a process's kernel. The others hold it."""
    return model.mean.nonparametric and not model.latent
