"""What a method found on one set of rows. Everything else in this package is derived from it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from ..arrays import Array
from ..data.dataset import Dataset
from ..findings import Finding, gravest_first
from ..models.model import Model
from .posterior import Posterior
from .profiles import ProfileEnds


@dataclass(frozen=True, eq=False)
class Part:
    """One model, or one mode of a model, and its share of the predictions (1.53)."""

    share: float
    model: Model
    posterior: Posterior


@dataclass(frozen=True)
class Ranked:
    """A model's evidence (1.49), for the target in the user's units."""

    model: str
    noise: str
    weights: int
    effective_parameters: float
    log_evidence: float
    log_prior: float = 0.0


@dataclass(frozen=True, eq=False, repr=False)
class Fitted:
    """The contents of a `Fit`, without the methods that derive results from them.

    checks: what a reader should know before using the error bars, the gravest first.
    diagnostics: numbers particular to the method, in the user's units.
    """

    data: Dataset
    parts: tuple[Part, ...]
    checks: tuple[Finding, ...] = ()
    diagnostics: Mapping[str, float] = field(default_factory=dict)
    # How the components relate to the true posterior. This decides which of ArviZ's tools apply.
    fidelity: Literal["approximate", "sampled", "exact"] = "approximate"
    # Per-draw statistics of a sampler, each of shape (chain, draw).
    sample_stats: Mapping[str, Array] = field(default_factory=dict)
    method: str = ""
    ranked: tuple[Ranked, ...] = ()
    # ln of the odds of varying against constant noise, if both were tried.
    varying_log_odds: float | None = None
    # For conformal intervals: the sorted errors of unseen rows, in units of their total sd.
    conformity: Array | None = None
    # Fitted together with other targets, whose rows it has learned from too.
    joint: bool = False
    # For a latent Gaussian model whose coefficients are shrunk: its posterior under a flat prior.
    unshrunk: Part | None = None
    # For each parameter of an equation whose symmetric interval would mislead.
    profiles: tuple[ProfileEnds, ...] = ()

    def __post_init__(self) -> None:
        object.__setattr__(self, "checks", gravest_first(self.checks))

    @property
    def warnings(self) -> tuple[str, ...]:
        """The text of each finding in `checks`."""
        return tuple(each.text for each in self.checks)

    @property
    def trusted(self) -> bool:
        """False if any finding is a fault or an objection."""
        return all(each.severity == "caution" for each in self.checks)

    @property
    def model(self) -> str:
        """The model's spec, or `average` or `stack` when several are mixed."""
        names = {part.model.name for part in self.parts}
        blend = "stack" if self.parts[0].model.mean.nonparametric else "average"
        return names.pop() if len(names) == 1 else blend

    @property
    def noise(self) -> str:
        """`constant`, the noise curve's spec, or `average` when several are mixed. A form such as `power`
        keeps its name when constant noise has a small share beside it."""
        first = self.parts[0].model
        same = all(part.model.noise_name == first.noise_name for part in self.parts)
        return first.noise_name if same or first.noise.stated else "average"

    @property
    def likelihood(self) -> str:
        """Its name, such as `gaussian` or `binomial`."""
        return self.parts[0].model.likelihood.name

    @property
    def notes(self) -> tuple[str, ...]:
        """Which rows and columns were left out and why, and how doubtful cells were read."""
        return self.data.all_notes

    @property
    def transform(self) -> str:
        """`log` if the target was modelled by its logarithm, and otherwise `none`."""
        return "log" if self.data.log_target else "none"


def holds_kernel(fit: Fitted) -> bool:
    """Whether it works on the weights of one Gaussian process, and so holds the length scales."""
    return fit.parts[0].model.mean.holds_hyperparameters and not integrates_kernel(fit)


def is_stated(fit: Fitted) -> bool:
    """Whether the user wrote its curve out, as an equation or as terms."""
    return fit.parts[0].model.mean.stated


def has_equation(fit: Fitted) -> bool:
    """Whether its curve is the user's equation."""
    return fit.parts[0].model.mean.equation is not None


def integrates_kernel(fit: Fitted) -> bool:
    """Whether it mixes Gaussian processes of several length scales."""
    return sum(part.model.mean.nonparametric for part in fit.parts) > 1
