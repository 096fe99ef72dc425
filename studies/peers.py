"""Other libraries' error bars, set up as their manuals suggest, for the study against-the-field.

Each imports its library only when it is used. None was tuned on the study's problems.
"""

import io
import subprocess
import tempfile
import warnings
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from bayes_compare import External

_MEMBERS = 5
_PROCESS_ROWS = 500
_GAM = """fit <- mgcv::gam(as.formula(commandArgs(TRUE)[1]), data = read.csv("train.csv"), method = "REML")
at <- predict(fit, read.csv("test.csv"), se.fit = TRUE, unconditional = TRUE)
write.csv(data.frame(mean = at$fit, scale = sqrt(at$se.fit^2 + fit$sig2), dof = fit$df.residual))"""


def _standardised(x: pd.DataFrame, new: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """With an indicator for each category, and by the training rows' means and sds."""
    both = pd.get_dummies(pd.concat([x, new]), drop_first=True).apply(pd.to_numeric).to_numpy(float)
    train = both[: len(x)]
    both = (both - train.mean(axis=0)) / np.where(np.ptp(train, axis=0) > 0, train.std(axis=0), 1)
    return both[: len(x)], both[len(x) :]


def _gaussian_process(inputs: int, seed: int) -> Any:
    from sklearn.gaussian_process import GaussianProcessRegressor
    from sklearn.gaussian_process.kernels import Matern, WhiteKernel

    kernel = 1.0 * Matern(np.ones(inputs), nu=2.5) + WhiteKernel(0.1)
    return GaussianProcessRegressor(kernel, normalize_y=True, random_state=seed)


def _process(x: pd.DataFrame, y: pd.Series, new: pd.DataFrame, seed: int) -> dict[str, Any]:
    train, test = _standardised(x, new)
    with warnings.catch_warnings(action="ignore"):
        found = _gaussian_process(train.shape[1], seed).fit(train, y)
    return dict(zip(("mean", "sd"), found.predict(test, return_std=True), strict=True))


def _mapie(
    x: pd.DataFrame, y: pd.Series, new: pd.DataFrame, level: float, seed: int
) -> dict[str, Any]:
    """MAPIE wraps any regressor, so it gets one that suits the rows."""
    from mapie.regression import CrossConformalRegressor
    from sklearn.ensemble import GradientBoostingRegressor

    train, test = _standardised(x, new)
    regressor = (
        _gaussian_process(train.shape[1], seed)
        if len(train) <= _PROCESS_ROWS
        else GradientBoostingRegressor(random_state=seed)
    )
    model = CrossConformalRegressor(regressor, level, random_state=seed)
    with warnings.catch_warnings(action="ignore"):
        mean, ends = model.fit_conformalize(train, y).predict_interval(test)
    return {"mean": mean, "lower": ends[:, 0, 0], "upper": ends[:, 1, 0]}


def _mgcv(x: pd.DataFrame, y: pd.Series, new: pd.DataFrame) -> Any:
    """Student's t about the fitted mean, with the residual degrees of freedom."""
    train, test = _standardised(x, new)
    names = [f"x{n}" for n in range(train.shape[1])]
    # The default of ten functions for each smooth must leave some rows over.
    size = int(np.clip(len(train) // (2 * len(names)), 3, 10))
    terms = [
        f"s({name}, k={size})" if len(np.unique(column)) > size else name
        for name, column in zip(names, train.T, strict=True)
    ]
    with tempfile.TemporaryDirectory() as folder:
        pd.DataFrame(train, columns=names).assign(y=y.to_numpy()).to_csv(Path(folder, "train.csv"))
        pd.DataFrame(test, columns=names).to_csv(Path(folder, "test.csv"))
        command = ["Rscript", "-e", _GAM, f"y ~ {' + '.join(terms)}"]
        printed = subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True)
    found = pd.read_csv(io.StringIO(printed.stdout))
    return stats.t(found.dof, found["mean"], found.scale)


def _ngboost(x: pd.DataFrame, y: pd.Series, new: pd.DataFrame, seed: int) -> Any:
    from ngboost import NGBRegressor

    train, test = _standardised(x, new)
    model = NGBRegressor(
        n_estimators=2000,
        validation_fraction=0.2,
        early_stopping_rounds=20,
        verbose=False,
        random_state=seed,
    )
    with redirect_stdout(io.StringIO()):
        model.fit(train, y.to_numpy())
    return model.pred_dist(test, max_iter=model.best_val_loss_itr + 1).dist


def _bambi(x: pd.DataFrame, y: pd.Series) -> Any:
    import bambi

    size = 6 if x.shape[1] == 1 else 4
    terms = [
        f"bs(`{name}`, df={size})"
        if each.dtype == float and each.nunique() > 2 * size
        else f"`{name}`"
        for name, each in x.items()
        if each.nunique() > 1
    ]
    return bambi.Model(f"`{y.name}` ~ {' + '.join(terms)}", x.join(y))


def _ensemble(x: pd.DataFrame, y: pd.Series, new: pd.DataFrame, seed: int) -> dict[str, Any]:
    """Lakshminarayanan, Pritzel and Blundell (2017): five networks of 50 rectified units, each of which gives
    a mean and a variance, trained by Adam on the log density. Each stops by a fifth of the rows."""
    train, test = _standardised(x, new)
    rng, target = np.random.default_rng(seed), ((y - y.mean()) / y.std()).to_numpy()
    members = [_outputs(_trained(train, target, rng), test)[1] for _ in range(_MEMBERS)]
    means, raw = np.transpose(members, (2, 0, 1))
    sd = np.sqrt(_variance(raw).mean(axis=0) + means.var(axis=0))
    return {"mean": y.mean() + y.std() * means.mean(axis=0), "sd": y.std() * sd}


def _variance(raw: np.ndarray) -> np.ndarray:
    return np.logaddexp(0, raw) + 1e-6


def _outputs(weights: list[np.ndarray], x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    hidden = np.maximum(x @ weights[0] + weights[1], 0)
    return hidden, hidden @ weights[2] + weights[3]


def cost_and_gradients(
    weights: list[np.ndarray], x: np.ndarray, y: np.ndarray
) -> tuple[float, list[np.ndarray]]:
    """Of one network: minus the mean log density, less a constant."""
    hidden, outputs = _outputs(weights, x)
    errors, variance = outputs[:, 0] - y, _variance(outputs[:, 1])
    by_variance = (1 - errors**2 / variance) / variance / 2
    slopes = np.column_stack(
        [errors / variance, by_variance * (1 + np.tanh(outputs[:, 1] / 2)) / 2]
    ) / len(y)
    back = slopes @ weights[2].T * (hidden > 0)
    cost = np.mean(np.log(variance) + errors**2 / variance) / 2
    return float(cost), [x.T @ back, back.sum(axis=0), hidden.T @ slopes, slopes.sum(axis=0)]


def _trained(x: np.ndarray, y: np.ndarray, rng: np.random.Generator) -> list[np.ndarray]:
    held, kept = np.split(rng.permutation(len(y)), [len(y) // 5])
    shapes = [(x.shape[1], 50), (50,), (50, 2), (2,)]
    weights = [
        rng.uniform(-1, 1, each) / np.sqrt(x.shape[1] if n < 2 else 50)
        for n, each in enumerate(shapes)
    ]
    first, second = ([np.zeros(each) for each in shapes] for _ in range(2))
    best = (np.inf, weights)
    for step in range(1, 2001):
        batch = rng.choice(kept, min(len(kept), 100), replace=False)
        gradients = cost_and_gradients(weights, x[batch], y[batch])[1]
        first = [0.9 * m + 0.1 * g for m, g in zip(first, gradients, strict=True)]
        second = [0.999 * v + 0.001 * g**2 for v, g in zip(second, gradients, strict=True)]
        rate = 0.01 * np.sqrt(1 - 0.999**step) / (1 - 0.9**step)
        weights = [
            w - rate * m / (np.sqrt(v) + 1e-8)
            for w, m, v in zip(weights, first, second, strict=True)
        ]
        if step % 10 == 0 and (cost := cost_and_gradients(weights, x[held], y[held])[0]) < best[0]:
            best = (cost, weights)
    return best[1]


sklearn = External(_process, "scikit-learn GP")
mapie = External(_mapie, "MAPIE")
ngboost = External(_ngboost, "NGBoost")
bambi = External(_bambi, "Bambi", sampling={"draws": 1000, "tune": 1000})
mgcv = External(_mgcv, "mgcv")
ensemble = External(_ensemble, "deep ensemble")
