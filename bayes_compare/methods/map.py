"""MAP: integrate out α and β, find the mode of what is left (1.47), and fit a Gaussian there.

That posterior has a spike at w = 0, and another at zero residual when the curve can pass through
every row. The mode can slide into either (section 1.6.2). The fit then says so, and still returns
what the method gave.
"""

from dataclasses import dataclass

import numpy as np

from ..data.dataset import Dataset
from ..fits.fit import Fit
from ..inference.solvers.base import Optimum
from ..inference.solvers.choice import draws_kernel, solver_for
from ..models.model import Model
from .contract import Treatment
from .laplace import Laplace


@dataclass(frozen=True, kw_only=True)
class MAP(Laplace):
    """The mode of (1.47) nearest the evidence solution, with the Hessian of (1.47) itself.

    That Gaussian is too narrow on few rows: its β counts all N of them, though the curve has used up
    γ. With constant noise it is rescaled to N − γ and mixed over β, unless `plug_in` is set. For a
    flat prior this gives the true posterior, which is Student's t.

    With varying noise, α_w and α_u are integrated out and the mode is joint in w and u. Under heavy
    tails that mode gives only each α, and the noise is fitted with w integrated out.
    """

    keyword = "map"
    explanation = (
        "Averages over the noise level and prior strength exactly, then puts a Gaussian on the "
        "peak of what is left. When the data leave many weights undetermined, that peak is far "
        "from where most of the probability lies."
    )

    def treatment(self, model: Model, data: Dataset) -> Treatment:
        found = dict.fromkeys(model.hyperparameters, "integrated")
        if "shape" not in solver_for(model, data).integrates:
            found["shape"] = "optimised"
        if model.latent and model.mean.has_process:
            found["weight precision"] = "held"
        if model.latent and self.plug_in:
            found = dict.fromkeys(found, "optimised")
        return found | {"kernel": "drawn" if draws_kernel(model) and not self.plug_in else "held"}

    def _from_optimum(self, optimum: Optimum, rng: np.random.Generator) -> Fit:
        return optimum.marginal_mode(self.options, rng)
