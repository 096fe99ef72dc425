"""The bootstrap: refit to resampled data, and read the error bar from the spread (1.69)-(1.71)."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.optimize import nnls

from ..arrays import Array, spaced
from ..data.dataset import Dataset
from ..errors import require_count
from ..fits import Fit
from ..models.model import Model
from ..posterior import Posterior
from .base import Builtin
from .out_of_bag import OutOfBag
from .penalty import penalty_ratio
from .resampling import Ridge


@dataclass(frozen=True, kw_only=True)
class Bootstrap(Builtin):
    """An ensemble of penalised fits. The noise comes from rows that a member did not see.

    resampling: `pairs` draws rows; `residual` draws residuals; `wild` flips each row's own.
    combine: centre the ensemble on its mean (`bagging`), on the member that fits all rows best
        (`bumping`), or on a blend with the least estimated error (`balancing`).
    """

    replicates: int = 200
    resampling: Literal["pairs", "residual", "wild"] = "pairs"
    combine: Literal["bagging", "bumping", "balancing"] = "bagging"

    keyword = "bootstrap"
    explanation = (
        "Refits the curve to many resampled copies of the data and measures how much it moves. It "
        "needs no prior, but where there are no data the copies can agree and all be wrong."
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        require_count("replicates", self.replicates, 20, 10_000)

    def fit(self, model: Model, data: Dataset, rng: np.random.Generator) -> Fit:
        spectrum, rows = model.spectrum(data), len(data)
        # Tuned once on the original rows: duplicates in a resample would reward overfitting.
        ratio = penalty_ratio(model, data, spectrum)
        ridge = Ridge(model.mean.features(data.x), data.y, spectrum, ratio)
        # Only pairs leave rows out, so they measure the noise under every kind of resampling.
        draws = (rng.integers(rows, size=rows) for _ in range(self.replicates))
        counts = np.array([np.bincount(each, minlength=rows).astype(np.uint8) for each in draws])
        members = ridge.pairs(counts)
        unseen = OutOfBag.of(model.mean, members, counts == 0, data)
        if self.resampling != "pairs":
            members = ridge.residuals(self.replicates, self.resampling == "wild", rng)
        variance, log_variance_sd = unseen.noise_variance()
        warnings = []
        if beta := model.prior.noise_precision:
            variance = 1 / beta
        elif variance < unseen.mean_square / 4:
            warnings.append(
                "The members disagree so much on rows they did not see that little error is left "
                "to call noise. The split between noise and function is unreliable."
            )
        # The noise estimate already allows for the members' spread, so all share it.
        posterior = Posterior(
            weights=members,
            noise_weights=np.full((self.replicates, 1), -np.log(variance)),
            noise_axes=None if beta else np.array([[log_variance_sd]]),
            plug_in=True,
            centre=self._centre(model, data, members, counts),
        )
        if rows < 15:
            warnings.append(
                f"{rows} rows are too few to stand in for the population, so the bootstrap's "
                "intervals tend to be too narrow."
            )
        diagnostics = {
            "penalty": ratio,
            "effective_parameters": float(spectrum.effective_parameters(ratio, 1.0)),
            "out_of_bag_rmse": float(np.sqrt(unseen.mean_square)) * data.scaling.target_scale,
        }
        return Fit.of(model, data, posterior, warnings, diagnostics=diagnostics)

    def _centre(self, model: Model, data: Dataset, members: Array, counts: Array) -> Array | None:
        if self.combine == "bagging":
            return None
        rows = spaced(len(data), 20_000)
        errors = model.mean.values(members, data.x[rows]) - data.y[rows]
        if self.combine == "bumping":
            return (np.arange(len(members)) == np.argmin((errors**2).mean(axis=1))).astype(float)
        unseen = counts[:, rows] == 0 if self.resampling == "pairs" else np.ones_like(errors, bool)
        return balance(errors, unseen)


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
