"""The bootstrap: refit to resampled data, and read the error bar from the spread (1.69)-(1.71)."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from scipy.optimize import nnls

from ..arrays import Array, spaced
from ..data.dataset import Dataset
from ..errors import require_count
from ..fits.fit import Fit
from ..fits.posterior import Posterior
from ..inference import irls as unequal_rows
from ..inference import quasi_newton as mixture
from ..inference.method import Builtin
from ..inference.objective import Curves, Errors
from ..inference.out_of_bag import out_of_bag
from ..inference.penalty import noise_penalty
from ..inference.resampling import Retrain, Ridge
from ..models.model import Model


@dataclass(frozen=True, kw_only=True)
class Bootstrap(Builtin):
    """An ensemble of penalised fits. The noise comes from rows that a member did not see.

    replicates: 200 for a basis and 30 for a network, unless given.
    resampling: `pairs` draws rows; `residual` draws residuals, each in units of its own
        row's noise; `wild` flips each row's own.
    combine: centre the ensemble on its mean (`bagging`), on the member that fits all rows best
        (`bumping`), or on a blend with the least estimated error (`balancing`).
    """

    replicates: int | None = None
    resampling: Literal["pairs", "residual", "wild"] = "pairs"
    combine: Literal["bagging", "bumping", "balancing"] = "bagging"

    keyword = "bootstrap"
    supports = ("student", "mixture", "known")
    plain_options = ("resampling", "combine")
    explanation = (
        "Refits the curve to many resampled copies of the data and measures how much it moves. It "
        "needs no prior, but where there are no data the copies can agree and all be wrong."
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.replicates is not None:
            require_count("replicates", self.replicates, 20, 10_000)

    def fit(self, model: Model, data: Dataset, rng: np.random.Generator) -> Fit:
        rows = len(data)
        replicates = self.replicates or (200 if model.mean.linear else 30)
        # Only pairs leave rows out, so they measure the noise under every kind of resampling.
        draws = (rng.integers(rows, size=rows) for _ in range(replicates))
        counts = np.array([np.bincount(each, minlength=rows).astype(np.uint8) for each in draws])
        if not model.plain:
            found = (mixture if model.kind == "mixture" else unequal_rows).bootstrap(
                model, data, counts, rng
            )
            return replace(found, warnings=tuple(_too_few(rows)))
        curves = Curves(model, data)
        refit, beta = Ridge(curves) if model.ridge else Retrain(curves, data, rng), np.ones(rows)
        # Varying noise is found from an unweighted ensemble, and then weights the rows of another.
        for weighted in [False] if model.constant_noise else [False, True]:
            if weighted:
                refit.weigh(beta)
            members = refit.pairs(counts)
            errors = out_of_bag(model.mean, members, counts == 0, data)
            mean_square = errors.squares.sum() / np.sum(errors.counts)
            level = model.noise.level(-np.log(max(np.median(errors.squares), 1e-26)))
            precisions = model.noise_groups.precisions(noise_penalty(curves, errors, level, rng))
            noise_weights = curves.fit_noise(errors, precisions, level)
            beta = curves.beta(noise_weights)
        if self.resampling != "pairs":
            members = refit.residuals(replicates, self.resampling == "wild", rng)
        posterior = Posterior(
            members,
            np.tile(noise_weights, (replicates, 1)),
            centre=self._centre(model, data, members, counts, beta),
        )
        if not model.constant_noise:
            refitted = [
                curves.fit_noise(errors.weighted(each), precisions, noise_weights)
                for each in counts
            ]
            posterior = replace(posterior, noise_weights=np.array(refitted))
        elif not model.level_prior.fixed:
            information = np.sum(errors.counts / (1 + beta * errors.spread) ** 2) / 2
            posterior = replace(
                posterior, noise_axes=np.array([[max(information, 0.5) ** -0.5]]), plug_in=True
            )
        diagnostics = refit.diagnostics | {
            "out_of_bag_rmse": float(np.sqrt(mean_square)) * data.scaling.target_scale
        }
        return Fit.of(
            model, data, posterior, _warnings(model, errors, beta), diagnostics=diagnostics
        )

    def _centre(
        self, model: Model, data: Dataset, members: Array, counts: Array, beta: Array
    ) -> Array | None:
        if self.combine == "bagging":
            return None
        rows = spaced(len(data), 20_000)
        errors = (model.mean.values(members, data.x[rows]) - data.y[rows]) * np.sqrt(beta[rows])
        if self.combine == "bumping":
            return (np.arange(len(members)) == np.argmin((errors**2).mean(axis=1))).astype(float)
        unseen = counts[:, rows] == 0 if self.resampling == "pairs" else np.ones_like(errors, bool)
        return balance(errors, unseen)


def _warnings(model: Model, errors: Errors, beta: Array) -> list[str]:
    found = []
    if not model.level_prior.fixed and np.median(beta * errors.spread) > 3:
        found.append(
            "The members disagree so much on rows they did not see that little error is left "
            "to call noise. The split between noise and function is unreliable."
        )
    return found + _too_few(len(beta))


def _too_few(rows: int) -> list[str]:
    if rows >= 15:
        return []
    return [
        f"{rows} rows are too few to stand in for the population, so the bootstrap's intervals "
        f"tend to be too narrow."
    ]


def balance(errors: Array, unseen: Array) -> Array:
    """Shares a ≥ 0 with sum 1 that minimise an estimate of the blend's error (Heskes 1997).

    A blend's squared error is Σ a_l E_l less the members' spread about it. E_l is judged on the
    rows that member l did not see, against the other members that did not see them either.
    """
    squares = errors**2
    usual = (squares * unseen).sum(axis=0) / np.maximum(unseen.sum(axis=0), 1)
    excess = ((squares - usual) * unseen).sum(axis=1) / np.maximum(unseen.sum(axis=1), 1)
    apart = errors - errors.mean(axis=0)
    overlap = apart @ apart.T / errors.shape[1]
    unit = np.trace(overlap) / len(overlap) or 1.0
    # As non-negative least squares. The ridge shares weight among members that are equally good,
    # and the heavy last row holds the sum at one.
    root = np.linalg.cholesky(overlap / unit + 1e-3 * np.eye(len(overlap)))
    pull = np.linalg.solve(root, (np.diag(overlap) - excess) / unit / 2)
    shares = nnls(np.vstack([root.T, np.full(len(root), 1e4)]), np.append(pull, 1e4))[0]
    return shares / shares.sum()
