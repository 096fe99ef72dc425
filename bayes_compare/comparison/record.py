"""Everything that a comparison found. Reports and tables read this and never fit."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import xarray as xr

from ..data.dataset import Dataset
from ..data.structure import Structure
from ..findings import Finding, has_fault
from ..fits.fit import Fit
from ..models.correlation import Correlation
from ..models.formulas import Equation, formula_of
from ..models.prior import Prior
from ..selection.recipe import Recipe, with_correlation
from .performance import Simulated


@dataclass(frozen=True)
class Settings:
    model: str
    noise: str
    prior: Prior
    scale: bool
    seed: int
    level: float
    # The number of folds, which is 0 with a test set or nothing held out. They may leave out some rows.
    folds: int
    # The command or call that repeats the run.
    command: str
    credit: str = ""
    likelihood: str = "gaussian"
    correlation: str = "auto"
    sensitivity: bool = False
    transform: str = "auto"
    dependence: str = "none"
    # For a run from the command line: its data's name, and each flag's value, which is empty for a switch.
    source: str = ""
    flags: Mapping[str, str] = field(default_factory=dict)
    # For an equation: the arguments of `Equation` that state it in full.
    equation: Mapping[str, Any] | None = None


@dataclass(frozen=True, eq=False)
class Outcome:
    """One method's results. If it failed, `error` says why and what is missing is None.

    held_out: by `row`, the prediction and its scores, from fits that did not see that row.
    seconds: the fit to all rows, without compilation. `total_seconds` includes folds and that.
    external: it is another library's model. It then has no `fit`, and `seconds` is for one fold.
    treatment: what it did with each kind of hyperparameter.
    """

    name: str
    explanation: str
    fit: Fit | None
    held_out: xr.Dataset | None
    checks: tuple[Finding, ...]
    error: str
    seconds: float
    total_seconds: float
    untrusted_folds: int = 0
    loo: Mapping[str, float] = field(default_factory=dict)
    external: bool = False
    treatment: Mapping[str, str] = field(default_factory=dict)

    @property
    def warnings(self) -> tuple[str, ...]:
        return tuple(each.text for each in self.checks)

    @property
    def trusted(self) -> bool:
        """Whether it is faultless, and the rows do not contradict its model."""
        return self.faultless and (self.fit is None or self.fit.trusted)

    @property
    def faultless(self) -> bool:
        """Whether it passed its own checks: on all rows, or for an external method in every fold."""
        if self.external:
            return not (self.error or has_fault(self.checks))
        return self.fit is not None and not has_fault(self.fit.checks)


def not_kept(name: str) -> str:
    """What to tell a user who asks for an external method's fit."""
    return (
        f"{name} is an external method. The results keep its held-out predictions and scores, but not its "
        "model, so it cannot predict new rows here. For that, fit it with its own library."
    )


@dataclass(frozen=True)
class Shift:
    """One method under another hyperprior. Each sd is a ratio to the original's, and `mean_shift`
    is the root mean square move of the mean, in total sds."""

    prior: str
    method: str
    model: str
    noise: str
    noise_sd_ratio: float
    function_sd_ratio: float
    beyond_sd_ratio: float
    mean_shift: float
    error: str = ""


@dataclass(frozen=True)
class Rival:
    """One of several models, as one method fitted it.

    log_density: held out, for each row. difference: less that of the best, paired by row.
    parameters: how many it has, or effectively has if it has no AICc.
    """

    model: str
    method: str
    log_density: float
    difference: float
    difference_se: float
    aicc: float
    parameters: float
    trusted: bool


@dataclass(frozen=True, eq=False, repr=False)
class Record:
    """`scored` holds the rows that were held out: all or some of `data`, or the test set.

    reference: the true posterior on all rows, if a method could compute it.
    fold_models: what each training fold chose.
    network_gain: for a Gaussian process, or a basis that a search chose, a network's lead over it
        in a short trial, in log density per row, and the standard error of that.
    shifts: how the fits moved under other hyperpriors, if that was asked for.
    basis_reason: why the model `auto` was a basis and not a Gaussian process, if it was.
    checks: the findings about the model, which all the methods share.
    stated_structure: what the user gave of the groups and the series, if more was found for them.
    simulations: at most one of these rows, and one of each other design.
    rivals: if the model was chosen among several, how each did.
    missing: in words, what a run that has not finished is still to do. Such a record is never saved.
    """

    data: Dataset
    scored: Dataset | None
    settings: Settings
    outcomes: tuple[Outcome, ...]
    reference: Fit | None
    fold_models: tuple[str, ...]
    versions: Mapping[str, str]
    network_gain: tuple[float, float] | None = None
    shifts: tuple[Shift, ...] = ()
    basis_reason: str = ""
    checks: tuple[Finding, ...] = ()
    stated_structure: Structure | None = None
    simulations: tuple[Simulated, ...] = ()
    rivals: tuple[Rival, ...] = ()
    missing: tuple[str, ...] = ()

    @property
    def simulation(self) -> Simulated | None:
        """That of the user's own rows."""
        return next((each for each in self.simulations if not each.design), None)

    def recipe(self) -> Recipe:
        """The user's choices, with which the run can be made again."""
        used = self.settings
        formula = Equation(**used.equation) if used.equation else formula_of(used.model)
        if formula and not used.equation:
            formula = formula.written_for([each.name for each in self.data.schema.columns])
        options = (
            used.noise,
            used.prior,
            used.seed,
            used.likelihood,
            used.transform,
            used.dependence,
        )
        return with_correlation(Recipe(formula or used.model, *options), used.correlation)

    @property
    def likelihood(self) -> str:
        """The one that was stated, or that `auto` chose on all rows."""
        stated = self.settings.likelihood
        chosen = (fit.likelihood for fit in self.fits.values() if fit.likelihood != "gaussian")
        return next(chosen, "gaussian") if stated == "auto" else stated

    @property
    def objections(self) -> list[Finding]:
        """The assumptions that the rows contradict, the gravest first."""
        return [each for each in self.checks if each.severity == "objection"]

    @property
    def notes(self) -> tuple[str, ...]:
        """Which rows and columns were left out and why, and how doubtful cells were read."""
        return tuple(
            dict.fromkeys(self.data.all_notes + (self.scored.notes if self.scored else ()))
        )

    @property
    def fits(self) -> dict[str, Fit]:
        """Each method's fit to all rows."""
        return {each.name: each.fit for each in self.outcomes if each.fit is not None}

    @property
    def external(self) -> list[str]:
        """The names of the methods from other libraries."""
        return [each.name for each in self.outcomes if each.external]

    @property
    def held_out(self) -> dict[str, xr.Dataset]:
        """Each method's held-out predictions and scores, by `row`."""
        return {each.name: each.held_out for each in self.outcomes if each.held_out is not None}


@dataclass(frozen=True, eq=False, repr=False)
class JointRecord:
    """A record for each target and, by method, the correlation of their noise.

    gains: what that correlation adds to the held-out log density per row, with its standard error.
    """

    records: tuple[Record, ...]
    noise_correlations: Mapping[str, Correlation]
    gains: Mapping[str, tuple[float, float]]

    @property
    def notes(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(note for each in self.records for note in each.notes))
