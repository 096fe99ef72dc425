"""A fitted model: predictions and draws in the user's units, and whether to trust them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np
import pandas as pd
import xarray as xr

from .arrays import Array, blocks, generator, spaced
from .data.dataset import Dataset
from .data.new_rows import NewRows, scored_rows
from .data.prepare import paired
from .data.table import as_table
from .errors import InputError, require_count, require_fraction, warn_of
from .export import Draws, datatree
from .models.model import Model
from .posterior import Posterior
from .prediction import Prediction, systematic

MAX_EXPORTED_ROWS = 2000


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
class Fit:
    """The result of one method on one set of rows.

    warnings: what a reader should know before using the error bars.
    trusted: false when the method's own checks say that its error bars are wrong.
    diagnostics: numbers particular to the method, in the user's units.
    """

    data: Dataset
    parts: tuple[Part, ...]
    warnings: tuple[str, ...] = ()
    trusted: bool = True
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

    @classmethod
    def of(
        cls,
        model: Model,
        data: Dataset,
        posterior: Posterior,
        warnings: Sequence[str] = (),
        **rest: Any,
    ) -> "Fit":
        """The fit that a method returns. `rest` sets `trusted` or `diagnostics`."""
        return cls(data, (Part(1.0, model, posterior),), tuple(warnings), **rest)

    @property
    def model(self) -> str:
        """The model's spec, or `average` when several are mixed."""
        names = {part.model.name for part in self.parts}
        return names.pop() if len(names) == 1 else "average"

    @property
    def noise(self) -> str:
        """`constant`, the noise curve's spec, or `average` when several are mixed."""
        names = {part.model.noise_name for part in self.parts}
        return names.pop() if len(names) == 1 else "average"

    @property
    def likelihood(self) -> str:
        """`gaussian`, `student` or `mixture`."""
        return self.parts[0].model.likelihood

    @property
    def notes(self) -> tuple[str, ...]:
        """Which rows and columns were left out and why, and how doubtful cells were read."""
        return self.data.notes

    def predict(self, x: Any, level: float = 0.95, *, target_sd: Any = None) -> xr.Dataset:
        """mean, function_sd, noise_sd, total_sd, and the interval for a new target, by `row`.

        A row with a missing value or an unseen category gets NaN. The coordinate `extrapolated`
        marks rows outside the training range, and `note` says what is amiss with a row.

        target_sd: for a fit that was given them, the new rows' own errors. By default, the root mean
            square of the training rows'.
        """
        new = NewRows.read(as_table(x), self.data, target_sd)
        warn_of(new.notes)
        return self.predict_rows(new, level)

    def log_density(self, x: Any, y: Any, *, target_sd: Any = None) -> Array:
        """ln p(y | x) for each row, or NaN for a row that cannot be scored."""
        table, (target,) = paired(x, y, 1)
        new = scored_rows(table, target, self.data, target_sd)
        found = self.evaluate(
            new.inputs, lambda p, at: {"": p.log_density(new.target[at])}, new.target_sd
        )
        densities = np.full(new.table_rows, np.nan)
        densities[new.rows] = found[""]
        warn_of(new.notes if len(new) < new.table_rows else ())
        return densities

    def covariance(self, x: Any, other: Any = None) -> Array:
        """The posterior covariance V(x, x') of the function (3.22), between each row of `x` and
        each row of `other`, or of `x` itself. Its diagonal is function_sd²."""
        first = self.factor(self.complete(x))
        return first @ (first if other is None else self.factor(self.complete(other))).T

    def effective_kernel(self, x: Any) -> Array:
        """(rows of `x`, training rows used): how much each training target moves the mean at x.

        It is V(x, x_n) / noise variance at x_n (3.7). For `evidence` on a basis with constant noise
        the mean is exactly this times the targets. Otherwise that holds only approximately.
        """
        inputs = self.data.inputs
        noise = self.evaluate(
            inputs, lambda prediction, _: describe(prediction), self.data.target_sd
        )["noise_sd"]
        return self.factor(self.complete(x)) @ self.factor(inputs).T / noise**2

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

        return suggest(
            self,
            None if candidates is None else self.complete(candidates),
            count,
            rule,
            ranges or {},
        )

    def coefficients(self, level: float = 0.95) -> pd.DataFrame:
        """estimate, sd, lower and upper of each term of a linear or polynomial model."""
        require_fraction("level", level)
        names, matrix, shift = self._terms()
        if not names:
            raise InputError(
                f"Only linear and polynomial models have coefficients, not {self.model}."
            )
        terms = Prediction.mixed(
            [part.share for part in self.parts],
            [part.posterior.project(matrix) for part in self.parts],
        ).rescaled(shift, self.data.scaling.target_scale)
        lower, upper = terms.interval(level)
        columns = {"estimate": terms.mean, "sd": terms.function_sd, "lower": lower, "upper": upper}
        return pd.DataFrame(columns, pd.Index(names, name="term"))

    def ranking(self) -> pd.DataFrame:
        """The models that were considered, best first, with their posterior probabilities."""
        table = pd.DataFrame(self.ranked, columns=list(Ranked.__annotations__))
        scores = table["log_evidence"] + table["log_prior"]
        odds = np.exp(scores - scores.max())
        return table.assign(probability=odds / odds.sum())

    def to_datatree(self, x: Any = None, *, draws: int | None = None, seed: int = 0) -> xr.DataTree:
        """Draws for ArviZ, at the training rows (at most 2,000, evenly spaced) or at `x`.

        A sampler's chains are kept unless `draws` is given. Otherwise there are four chains of
        `draws` (500) independent draws.
        """
        if draws is not None:
            require_count("draws", draws, 1)
        return self.export(None if x is None else self.complete(x), draws, seed)

    def __repr__(self) -> str:
        head = f"<Fit {self.method}: {self.model}, {self.noise} noise, {len(self.data)} rows>"
        return "\n".join([head, *self.notes, *(f"warning: {text}" for text in self.warnings)])

    # The rest works on encoded inputs and serves the package itself.

    def predict_rows(self, new: NewRows, level: float) -> xr.Dataset:
        require_fraction("level", level)
        columns = self.evaluate(
            new.inputs, lambda prediction, _: describe(prediction, level), new.target_sd
        )
        labels = {"extrapolated": ("row", new.extrapolated), "note": ("row", new.remarks)}
        return xr.Dataset(
            {name: ("row", new.spread(values)) for name, values in columns.items()},
            {"row": np.arange(len(new.usable)), **labels},
            {"level": level},
        )

    def export(self, inputs: Array | None, draws: int | None = None, seed: int = 0) -> xr.DataTree:
        stats = self.sample_stats if draws is None else {}
        shape = next((each.shape for each in stats.values()), (4, draws or 500))
        rows = (
            self.data.subset(spaced(len(self.data), MAX_EXPORTED_ROWS)) if inputs is None else None
        )
        at: Any = inputs if rows is None else rows.inputs
        rng = generator(seed, "draws")
        sample = self.draw(at, shape[0] * shape[1], rng, ordered=bool(stats))
        if self.likelihood == "gaussian":
            noise = sample.noise_sd * rng.standard_normal(sample.noise_sd.shape)
        else:
            noise = self.evaluate(
                at, lambda p, _: {"": p.noise_draws(len(sample.function), rng).T}
            )[""].T
        return datatree(sample, noise, shape, self.data.schema, at, rows, self.allows_loo, stats)

    @property
    def allows_loo(self) -> bool:
        return self.fidelity != "approximate" and self.parts[0].model.plain and not self.joint

    def evaluate(
        self,
        inputs: Array,
        measure: Callable[[Prediction, slice], Mapping[str, Array]],
        target_sd: Array | None = None,
    ) -> dict[str, Array]:
        """Measure the prediction a block of rows at a time, and join the results."""
        width = sum(part.posterior.width for part in self.parts)
        results = [
            measure(self.prediction(inputs[at], None if target_sd is None else target_sd[at]), at)
            for at in blocks(len(inputs), width)
        ]
        return {name: np.concatenate([each[name] for each in results]) for name in results[0]}

    def prediction(self, inputs: Array, target_sd: Array | None = None) -> Prediction:
        scaling = self.data.scaling
        x = scaling.inputs(inputs)
        found = Prediction.mixed(
            [part.share for part in self.parts],
            [part.posterior.predict(part.model, x) for part in self.parts],
        ).rescaled(scaling.target_shift, scaling.target_scale)
        if self.parts[0].model.kind == "known":
            found = replace(
                found,
                noise_variances=found.noise_variances + self._known_variance(inputs, target_sd),
            )
        return replace(found, conformity=self.conformity)

    def moments(self, inputs: Array) -> dict[str, Array]:
        """The mean and the three standard deviations at each row."""
        return self.evaluate(inputs, lambda prediction, _: describe(prediction))

    def draw(
        self, inputs: Array, count: int, rng: np.random.Generator, ordered: bool = False
    ) -> Draws:
        scaling, (names, matrix, shift) = self.data.scaling, self._terms()
        x = scaling.inputs(inputs)
        counts = np.bincount(systematic(np.array([part.share for part in self.parts]), count))
        pieces = [
            part.posterior.draw(
                part.model, x, matrix if names else np.empty((0, part.model.mean.size)), n, rng
            )
            for part, n in zip(self.parts, counts, strict=False)
        ]
        order = np.arange(count) if ordered else rng.permutation(count)
        function, noise_sd, terms = (
            np.concatenate(each)[order] * scaling.target_scale for each in zip(*pieces, strict=True)
        )
        constant = all(part.model.constant_noise for part in self.parts)
        if self.parts[0].model.kind == "known":
            noise_sd, constant = (
                np.sqrt(noise_sd**2 + self._known_variance(inputs)),
                constant and self.data.input_sd is None,
            )
        return Draws(function + scaling.target_shift, noise_sd, constant, names, terms + shift)

    @property
    def has_coefficients(self) -> bool:
        return bool(self._terms()[0])

    def _known_variance(self, inputs: Array, target_sd: Array | None = None) -> Array:
        data, variance = self.data, np.zeros(len(inputs))
        if data.target_sd is not None:
            typical = np.mean(data.target_sd**2)
            variance += typical if target_sd is None else np.nan_to_num(target_sd**2, nan=typical)
        for part in self.parts if data.input_sd is not None else ():
            members = part.posterior.weights[systematic(part.posterior.shares, 20)]
            variance += (
                part.share
                * part.model.input_variance(members, data.scaling.inputs(inputs))
                * data.scaling.target_scale**2
            )
        return variance

    def complete(self, x: Any) -> Array:
        """Encoded inputs, where no row may be left out."""
        new = NewRows.read(as_table(x), self.data)
        if not new.usable.all():
            raise InputError(" ".join(new.notes))
        return new.inputs

    def factor(self, inputs: Array) -> Array:
        """A matrix F such that the function's covariance is FFᵀ."""
        x, shares = self.data.scaling.inputs(inputs), np.array([part.share for part in self.parts])
        means, factors = zip(
            *(part.posterior.factor(part.model, x) for part in self.parts), strict=True
        )
        between = (np.array(means) - shares @ means).T * np.sqrt(shares)
        within = [np.sqrt(share) * each for share, each in zip(shares, factors, strict=True)]
        return np.hstack([between, *within]) * self.data.scaling.target_scale

    def _terms(self) -> tuple[list[str], Array, Array]:
        """Names, and the matrix and shift that take weights to coefficients; empty if none."""
        scaling = self.data.scaling
        found = self.model != "average" and self.parts[0].model.mean.coefficients(
            self.data.schema.names, scaling.input_shift, scaling.input_scale
        )
        names, matrix = found or ([], np.empty(0))
        return names, matrix, scaling.target_shift * (np.arange(len(names)) == 0)


def describe(prediction: Prediction, level: float | None = None) -> dict[str, Array]:
    """The columns that users see; with a level, the interval too."""
    names = ("mean", "function_sd", "noise_sd", "total_sd")
    columns = {name: getattr(prediction, name) for name in names}
    if level is not None:
        columns["lower"], columns["upper"] = prediction.interval(level)
    return columns
