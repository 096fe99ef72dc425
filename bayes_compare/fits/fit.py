"""A fitted model as users hold it: its predictions, and whether to trust them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import xarray as xr

from ..arrays import Array
from ..data.dataset import Dataset
from ..data.new_rows import NewRows, complete_inputs, complete_rows, scored_rows
from ..data.prepare import paired
from ..data.table import as_table
from ..data.text import counted
from ..errors import InputError, require_count, require_fraction, warn_of
from ..findings import Finding, caution, fault, has_fault
from ..models.model import Model
from ..options import require_valid
from . import quantities
from .coefficients import coefficient_table
from .effects import effect_table
from .export import datatree
from .fitted import Fitted, Part, Ranked
from .group_values import group_table
from .inversion import invert
from .marginal_means import compares_by_ratio, contrast_table, mean_table
from .observed import log_likelihood
from .posterior import Posterior
from .reference_grid import ReferenceGrid
from .rows import BELOW_ZERO, predicted_rows
from .summary import summary
from .transect import Transect
from .transformed import predictor_of
from .variance_components import component_table

if TYPE_CHECKING:
    import pymc as pm
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False, repr=False)
class Fit(Fitted):
    """The result of one method on one set of rows."""

    @classmethod
    def of(
        cls,
        model: Model,
        data: Dataset,
        posterior: Posterior,
        warnings: Sequence[str | Finding] = (),
        *,
        trusted: bool = True,
        diagnostics: Mapping[str, float] | None = None,
        **internal: Any,
    ) -> "Fit":
        """The fit that a method returns. A warning that is only text becomes a finding with the code
        `method`. Unless the fit is `trusted`, the first is a fault."""
        for name, curve in (("weights", model.mean), ("noise_weights", model.noise)):
            found, wanted = np.shape(getattr(posterior, name)), (len(posterior.weights), curve.size)
            if found != wanted:
                raise InputError(
                    f"For {model.name} with {model.noise_name} noise, the posterior's {name} must have "
                    f"the shape {wanted}, not {found}."
                )
        told = [warnings] if isinstance(warnings, str) else warnings
        checks = [
            each if isinstance(each, Finding) else caution("method", str(each)) for each in told
        ]
        if not trusted and not has_fault(checks):
            first = checks.pop(0) if checks else caution("method", "The method gave no reason.")
            checks.insert(0, replace(first, severity="fault"))
        numbers: dict[str, float] = {}
        for name, value in (diagnostics or {}).items():
            if not isinstance(value, Real):
                raise InputError(f"The diagnostic {name!r} must be one number, not {value!r}.")
            # As types that JSON can hold.
            numbers[str(name)] = value if isinstance(value, int) else float(value)
        if not (
            np.isfinite(posterior.weights).all() and np.isfinite(posterior.noise_weights).all()
        ):
            checks.insert(0, fault("not-finite", "Some of its weights are not finite."))
        parts = (Part(1.0, model, posterior),)
        return cls(data, parts, tuple(checks), numbers, **internal)

    def with_findings(self, findings: Iterable[Finding]) -> "Fit":
        """The same fit, with these findings after its own."""
        return replace(self, checks=(*self.checks, *findings))

    def with_diagnostics(self, diagnostics: Mapping[str, float]) -> "Fit":
        """The same fit, with these numbers beside its own."""
        return replace(self, diagnostics={**self.diagnostics, **diagnostics})

    def predict(
        self,
        x: Any,
        level: float = 0.95,
        *,
        target_sd: Any = None,
        trials: Any = None,
        weights: Any = None,
        simultaneous: bool = False,
    ) -> xr.Dataset:
        """By `row`: mean, function_sd, noise_sd and total_sd; the interval for a new target, from
        lower to upper; and the band for the curve, from function_lower to function_upper.

        `row` holds the index of a DataFrame or Series, and otherwise counts from 0. A row with a
        missing value or an unseen category gets NaN. The coordinate `extrapolated` marks rows outside
        the training range, and `note` says what is amiss with a row.

        A fit with groups also gives group_sd, the spread between groups, as a third part of total_sd.
        If `x` has the group's column, a row of a known group gets that group's curve, and no such spread.
        If it has the time's column, a row after the end of its series is forecast from the last residuals.

        target_sd: for a fit that was given them, the new rows' own errors. By default, the root mean
            square of the training rows'.
        trials, weights: likewise, unless `x` has their column. By default a row is one trial, so that the
            mean is a probability, and has a typical weight.
        simultaneous: widen the band to hold the whole curve at once, over the training range and `x`.
        """
        new = NewRows.read(as_table(x), self.data, target_sd, trials=trials, weights=weights)
        warn_of(new.notes)
        found = predicted_rows(self, new, level, simultaneous)
        if count := int(np.sum(found.note.values == BELOW_ZERO)):
            warn_of([f"In {counted(count, 'row')}, {BELOW_ZERO}."])
        return found

    def log_density(
        self,
        x: Any,
        y: Any = None,
        *,
        target_sd: Any = None,
        trials: Any = None,
        weights: Any = None,
    ) -> Array:
        """ln p(y | x) for each row, or NaN for a row that cannot be scored. For a count or a censored
        value it is the logarithm of a probability. Without `y`, the table `x` has the target too."""
        table, (target,) = (as_table(x), [None]) if y is None else paired(x, y, 1)
        new = scored_rows(table, target, self.data, target_sd, trials=trials, weights=weights)
        found = predictor_of(self).evaluate(
            new.inputs,
            lambda p, at: {"": log_likelihood(p, new, at)},
            new.target_sd,
            new.particulars,
        )
        densities = np.full(new.table_rows, np.nan)
        densities[new.rows] = found[""]
        warn_of(new.notes if len(new) < new.table_rows else ())
        return densities

    def covariance(self, x: Any, other: Any = None) -> Array:
        """The posterior covariance V(x, x') of the function (3.22), between each row of `x` and
        each row of `other`, or of `x` itself. Its diagonal is function_sd²."""
        first = self._unrelated(complete_rows(x, self.data))
        second = first if other is None else self._unrelated(complete_rows(other, self.data))
        found = predictor_of(self).covariance(first.inputs, second.inputs)
        return (
            found * np.outer(first.trials, second.trials) if self.data.trials is not None else found
        )

    def _unrelated(self, new: NewRows) -> NewRows:
        """The same rows, with a warning if `predict` would give them their own groups' curves."""
        if np.any(predictor_of(self).in_known_groups(new.particulars)):
            warn_of(
                [
                    "This is for the curve of all groups together. A group's own is in predict and by_group."
                ]
            )
        return new

    def effective_kernel(self, x: Any) -> Array:
        """(rows of `x`, training rows used): how much each training target moves the mean at x.

        It is V(x, x_n) / noise variance at x_n (3.7). For `evidence` on a basis with constant noise
        the mean is exactly this times the targets. Otherwise that holds only approximately.
        """
        predictor, inputs = predictor_of(self), self.data.inputs
        covariance = predictor.covariance(complete_inputs(x, self.data), inputs)
        return covariance / predictor.moments_like(self.data)["noise_sd"] ** 2

    def suggest(
        self,
        candidates: Any = None,
        count: int = 1,
        *,
        rule: str = "average",
        ranges: Mapping[str, tuple[Any, Any]] | None = None,
    ) -> pd.DataFrame:
        """The next inputs to measure, best first, each allowing for those before it.

        candidates: rows to choose among, each at most once. Without them it searches `ranges`, by
            input, which default to those of the training rows.
        rule: where the function variance is largest beside the noise (`variance`; MacKay 1992), or
            what most reduces its `average` over the candidates (Cohn 1994).
        """
        from .suggestions import suggest

        require_valid(rule=rule, ranges=ranges)
        return suggest(
            self,
            None if candidates is None else complete_inputs(candidates, self.data),
            count,
            rule,
            ranges or {},
        )

    def coefficients(self, level: float = 0.95) -> pd.DataFrame:
        """estimate, sd, lower and upper of each parameter of an equation, or of each term of a linear
        or polynomial model or of a formula of terms. The model's name heads the table, and is in
        `attrs["model"]`.

        They are never shrunk. Where a prior or a penalty pulls the weights towards zero, they are by
        weighted least squares, and the columns `shrunk_estimate`, `_sd`, `_lower` and `_upper` have the
        values that predictions use. `shrunk` marks a term for which the two differ by over half an sd.
        `unshrunk_estimate`, `_se`, `_lower` and `_upper` are those of least squares for any model.
        A term that the rows do not determine is not `estimable`, and its numbers are NaN.
        """
        require_fraction("level", level)
        return coefficient_table(self, level)

    def variance_components(self, level: float = 0.95) -> pd.DataFrame:
        """estimate (the median), lower and upper of the noise sd, of the sds and correlations of the
        groups' effects, of a series' correlation over its median gap, of stated noise terms, and of a
        likelihood's size or shape. On a log scale or under a link, the sds are on that scale."""
        require_fraction("level", level)
        return component_table(self, level)

    def by_group(self, level: float = 0.95) -> pd.DataFrame:
        """estimate, sd, lower and upper of each group's own intercept, slope or parameter, by grouping, term
        and group. A nested group's includes the effects of those around it. Where the model has no such
        coefficient for the population, the row is the group's difference from it, and `own` is
        false."""
        require_fraction("level", level)
        return group_table(self, level)

    def derive(self, expression: str | Sequence[str], level: float = 0.95) -> pd.DataFrame:
        """estimate, sd, lower, upper and a note, for an expression such as `log(2)/k` in the names
        that `coefficients` gives, or for each of several."""
        require_fraction("level", level)
        require_valid(expression=expression)
        texts = [expression] if isinstance(expression, str) else list(expression)
        return quantities.derive(self, texts, level)

    def means(
        self,
        factor: str,
        level: float = 0.95,
        *,
        by: str | Sequence[str] | None = None,
        at: Mapping[str, Any] | None = None,
    ) -> pd.DataFrame:
        """The same for the estimated marginal mean at each level of a factor, as in R's emmeans.

        The curve is averaged over the groups, and evenly over the levels of the other factors. Numeric inputs
        are held at their means. `attrs["where"]` says so in words.

        factor: a category, or a numeric input with up to 20 values.
        by: other factors, within each of whose levels the means are given. They come first in the index.
        at: values at which to hold other inputs instead.
        """
        require_fraction("level", level)
        return mean_table(self, self._grid(factor, by, at), level)

    def contrasts(
        self,
        factor: str,
        level: float = 0.95,
        *,
        by: str | Sequence[str] | None = None,
        against: Any = None,
        simultaneous: bool = False,
        at: Mapping[str, Any] | None = None,
    ) -> pd.DataFrame:
        """The same for the differences between those means, indexed as "B - A".

        Under a link, or with terms for a logarithm, they are ratios or odds ratios, indexed as "B / A".
        `attrs["scale"]` says which.

        against: a control level, with which each other is compared. By default every pair is.
        simultaneous: widen the intervals so that they hold together, within each level of `by`.
        """
        require_fraction("level", level)
        grid, ratios = self._grid(factor, by, at), compares_by_ratio(self)
        return contrast_table(self, grid, against, simultaneous, ratios, level)

    def _grid(
        self, factor: str, by: str | Sequence[str] | None, at: Mapping[str, Any] | None
    ) -> ReferenceGrid:
        require_valid(factor=factor, by=by, at=at)
        return ReferenceGrid.of(
            self.data, factor, [by] if isinstance(by, str) else by or (), at or {}
        )

    def effects(self, level: float = 0.95) -> pd.DataFrame:
        """The same for each numeric input's slope, and for each level's difference from its category's first,
        on average over the rows. They are in the target's own units, for any curve."""
        require_fraction("level", level)
        return effect_table(self, level)

    def slope(self, x: Any, level: float = 0.95, *, input: str | None = None) -> pd.DataFrame:
        """The same for the curve's slope at each row of `x`, along its only numeric input or along
        `input`. Along a date it is per day."""
        require_fraction("level", level)
        require_valid(input=input)
        new = self._unrelated(NewRows.read(as_table(x), self.data))
        warn_of(new.notes)
        return quantities.slope(self, new, input, level)

    def area(
        self,
        a: Any,
        b: Any,
        level: float = 0.95,
        *,
        input: str | None = None,
        at: Mapping[str, Any] | None = None,
    ) -> pd.DataFrame:
        """The same for the area under the curve from a to b. `at` gives any other inputs' values."""
        require_fraction("level", level)
        require_valid(input=input, at=at)
        return quantities.area(self, (a, b), input, at, level)

    def invert(
        self,
        y: Any,
        replicates: float = 1,
        level: float = 0.95,
        *,
        input: str | None = None,
        at: Mapping[str, Any] | None = None,
        target_sd: float | None = None,
    ) -> pd.DataFrame:
        """The same for the input that gives the response y, or each of several responses. There is a
        row for each solution, and one with NaN and a note if there is none.

        replicates: how many measurements y is the mean of; on a log scale, the geometric mean. With
            `math.inf` it is a value of the curve itself.
        target_sd: for a fit that was given known errors, that of one such measurement.
        """
        require_fraction("level", level)
        require_valid(input=input, at=at)
        return invert(self, y, replicates, target_sd, Transect.of(self.data, input, at), level)

    def summary(self, level: float = 0.95) -> str:
        """The model, the size of its error bars, any coefficients and any warnings, as text."""
        require_fraction("level", level)
        return summary(self, level)

    def plot(
        self, ax: "Axes | None" = None, *, input: str | None = None, level: float = 0.95
    ) -> "Figure":
        """The rows, the curve, its band and the interval for a new measurement, on matplotlib's `ax`
        or in a new figure. It runs along `input`, or the one that matters most. A factor gets a curve
        for each level, or alone the levels' means; and in a new figure, subjects get a panel each. The title
        says where any other inputs are held, and the rows are adjusted to that."""
        from .portrait import plot  # Importing matplotlib takes a while.

        require_valid(ax=ax, input=input)
        return plot({self.method: self}, None, ax, input, level)

    def ranking(self) -> pd.DataFrame:
        """The models that were considered, best first, with their posterior probabilities."""
        table = pd.DataFrame(self.ranked, columns=list(Ranked.__annotations__))
        scores = table["log_evidence"] + table["log_prior"]
        odds = np.exp(scores - scores.max())
        return table.assign(probability=odds / odds.sum())

    def to_datatree(
        self, x: Any = None, *, draws: int | None = None, seed: int = 0, target_sd: Any = None
    ) -> xr.DataTree:
        """Draws for ArviZ, at the training rows (at most 2,000, evenly spaced) or at `x`.

        A sampler's chains are kept unless `draws` is given. Otherwise there are four chains of
        `draws` (500) independent draws. `target_sd` goes with `x`, as in `predict`.
        """
        if draws is not None:
            require_count("draws", draws, 1)
        if x is None:
            if target_sd is not None:
                raise InputError("target_sd goes with x. The training rows have their own.")
            return datatree(self, None, draws, seed)
        new = self._unrelated(complete_rows(x, self.data, target_sd))
        return datatree(self, new.inputs, draws, seed, new.target_sd, new.particulars.unrelated)

    def to_pymc(self) -> "pm.Model":
        """The model and its training rows as a PyMC model, with named priors and the observed
        target `y`. A very wide normal stands in for each flat prior, so that it can be drawn from.
        """
        from .pymc_export import pymc_model  # Importing PyMC takes seconds.

        return pymc_model(self)

    def __repr__(self) -> str:
        head = f"<Fit {self.method}: {self.model}, {self.noise} noise, {len(self.data):,} rows>"
        return "\n".join([head, *self.notes, *(f"warning: {text}" for text in self.warnings)])
