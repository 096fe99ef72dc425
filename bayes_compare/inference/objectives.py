"""Which steps the mode finder takes for a model."""

from ..data.dataset import Dataset
from ..models.curves.equation import EquationCurve
from ..models.model import Model
from .equations.objective import EquationObjective
from .objective import Objective
from .quasi_newton import ScoreObjective


def objective_for(model: Model, data: Dataset) -> Objective:
    if not model.likelihood.single_output:
        return ScoreObjective(model, data)
    return (EquationObjective if isinstance(model.mean, EquationCurve) else Objective)(model, data)
