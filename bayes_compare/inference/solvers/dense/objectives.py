"""Which steps the mode finder takes for a model."""

from ....data.dataset import Dataset
from ....models.model import Model
from .equation_objective import EquationObjective
from .objective import Objective
from .scores import ScoreObjective


def objective_for(model: Model, data: Dataset) -> Objective:
    if not model.likelihood.single_output:
        return ScoreObjective(model, data)
    return (EquationObjective if model.mean.equation else Objective)(model, data)
