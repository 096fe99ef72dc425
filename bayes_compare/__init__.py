"""Error bars for a regression by several methods, and a fair comparison of them.

`fit` runs one method and `compare` runs several on identical held-out rows. Names are imported
on first use, so that the command line starts at once.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from . import caches as _caches

if TYPE_CHECKING:
    from .api import compare, compare_models, dataset, fit, load, sample_prior
    from .errors import DataWarning, FitWarning, InputError
    from .external import External
    from .findings import Finding, Remedy
    from .fits.fit import Fit
    from .fits.hessians import ErrorSurface
    from .fits.joint import JointFit
    from .fits.posterior import Posterior
    from .methods import HMC, MAP, ML, Bootstrap, Conformal, Evidence, Exact, Variational
    from .model_comparison import ModelComparison
    from .models.formulas import Equation
    from .models.prior import Prior
    from .result import Comparison, JointComparison
    from .study.designs.design import Design, Quantity
    from .study.runner import StudyResult, run_study
    from .study.simulations import Simulation

__version__ = "0.2.0"

_caches.ensure_compile_folder()

__all__ = [
    "HMC",
    "MAP",
    "ML",
    "Bootstrap",
    "Comparison",
    "Conformal",
    "DataWarning",
    "Design",
    "Equation",
    "ErrorSurface",
    "Evidence",
    "Exact",
    "External",
    "Finding",
    "Fit",
    "FitWarning",
    "InputError",
    "JointComparison",
    "JointFit",
    "ModelComparison",
    "Posterior",
    "Prior",
    "Quantity",
    "Remedy",
    "Simulation",
    "StudyResult",
    "Variational",
    "compare",
    "compare_models",
    "dataset",
    "fit",
    "load",
    "run_study",
    "sample_prior",
]

_HOMES = {
    "model_comparison": ("ModelComparison",),
    "api": ("compare", "compare_models", "dataset", "fit", "load", "sample_prior"),
    "errors": ("DataWarning", "FitWarning", "InputError"),
    "external": ("External",),
    "findings": ("Finding", "Remedy"),
    "fits.fit": ("Fit",),
    "fits.hessians": ("ErrorSurface",),
    "methods": ("HMC", "MAP", "ML", "Bootstrap", "Conformal", "Evidence", "Exact", "Variational"),
    "models.formulas": ("Equation",),
    "models.prior": ("Prior",),
    "fits.posterior": ("Posterior",),
    "result": ("Comparison", "JointComparison"),
    "fits.joint": ("JointFit",),
    "study.designs.design": ("Design", "Quantity"),
    "study.runner": ("StudyResult", "run_study"),
    "study.simulations": ("Simulation",),
}


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f".{module}", __name__), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
