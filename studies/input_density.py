"""The thesis's figures 3.5 to 3.13: the function variance against the density of the inputs."""

from collections.abc import Iterator
from itertools import product

import numpy as np
import pandas as pd
from scipy.integrate import simpson
from scipy.spatial.distance import cdist
from scipy.stats import norm

from bayes_compare.api import fit
from bayes_compare.arrays import Array, generator
from bayes_compare.data.text import listed, number, with_error
from bayes_compare.fits.fit import Fit
from bayes_compare.models.curves.bases import GaussianBasis
from bayes_compare.models.prior import Prior
from bayes_compare.report.blocks import Block, Figure, Image, Text
from bayes_compare.study.charts import finished, lines
from bayes_compare.study.contract import Claim, Conclusion, Study, Tables, Task
from bayes_compare.study.verdicts import between

from .claims import annotated, near, near_on_average
from .error_bar_bounds import function_variance

_FAMILIES = ("rbf:7", "sigmoid:7", "tanh:7", "poly:7")
_SIZES = ("rbf:5", "rbf:8", "rbf:11", "rbf:14")
_ALPHA = 1e-10
_ROWS = 1000
_SAMPLES = 10
_SOURCES = {
    r"^\(3\.|Figure 3\.[6-9]": "Thesis, figures 3.5 to 3.9: the effective kernels",
    "network": "Thesis, figure 3.13: a network's variance is inverse to the density",
    "": "Thesis, figures 3.10 to 3.12: a basis's variance is inverse to the density",
}
# The density is above a tenth of its peak within this distance of the centre.
_DENSE = float(np.sqrt(2 * np.log(10)))


def study(quick: bool) -> Study:
    sides = {
        1: (3, 7, 30) if quick else (2, 3, 5, 7, 10, 14, 20, 30, 40),
        2: (3, 8) if quick else (2, 3, 4, 6, 8, 10, 12, 15),
    }
    return Study(
        "Error bars and the density of the inputs",
        "Is the function variance inversely proportional to the density of the inputs, and where "
        "does that fail? (Thesis, sections 3.4 and 3.5.)",
        [
            Task(disjoint),
            *(Task(kernels, (model,)) for model in _FAMILIES + _SIZES),
            *(Task(samples, (model, n)) for model in _FAMILIES for n in range(2 if quick else 5)),
            *(Task(analytic_slope, (inputs, side)) for inputs in sides for side in sides[inputs]),
            *(Task(network, (n,)) for n in range(2 if quick else 20)),
            *(Task(other_networks, (n,)) for n in range(2 if quick else 20)),
        ],
        conclude,
    )


def _without_prior(x: Array, model: str) -> Fit:
    """The variance does not depend on the targets."""
    prior = Prior(weight_precision=_ALPHA, noise_precision=1, shared_intercept=True)
    return fit(x, np.sin(x), "evidence", model, "constant", prior=prior, scale=False)


def disjoint() -> Tables:
    """An indicator for each square of a 5 × 5 grid, with α = β = 1."""
    x = generator(0, "disjoint").standard_normal((_ROWS, 2))
    squares = np.digitize(x, [-1.8, -0.6, 0.6, 1.8]) @ np.array([5, 1])
    variance = function_variance(np.eye(25)[squares], np.eye(25), 1.0, 1.0)
    return {
        "disjoint": pd.DataFrame({"rows": np.bincount(squares, minlength=25), "variance": variance})
    }


def kernels(model: str) -> Tables:
    """(3.38) and (3.44). Evenly spaced quantiles stand in for the Gaussian density."""
    fitted = _without_prior(norm.ppf((np.arange(_ROWS) + 0.5) / _ROWS), model)
    z = np.linspace(-3.2, 3.2, 161)
    kernel = _ROWS * fitted.covariance(z) * norm.pdf(z)
    volume = simpson(kernel**2, x=z)
    widths = np.sqrt(simpson((kernel * (z - z[:, None])) ** 2, x=z) / volume)
    shown = [
        pd.DataFrame(
            {
                "centre": z[n].round(),
                "z": z,
                "kernel": kernel[n],
                "total": fitted.effective_kernel(z[[n]]).sum(),
            }
        )
        for n in (80, 130)
    ]
    return {
        "kernels": pd.concat(shown).assign(model=model),
        "volumes": pd.DataFrame(
            {"model": model, "x": z, "inverse_volume": volume, "width": widths}
        ),
    }


def samples(model: str, replicate: int) -> Tables:
    x = np.sort(generator(0, "density", replicate).standard_normal(_ROWS))
    return _against_density("samples", _without_prior(x, model), x, replicate)


def _trained(
    replicate: int, units: int = 2, noise_sd: float = 0.1, prior: Prior | None = None
) -> tuple[Fit, Array]:
    rng = generator(0, "network", replicate)
    x = np.sort(rng.standard_normal(100))
    y = np.sin(x) + rng.normal(0, noise_sd, 100)
    method = "evidence:restarts=1:plug_in"
    return fit(x, y, method, f"mlp:{units}", "constant", replicate, prior=prior), x


def network(replicate: int) -> Tables:
    return _against_density("network", *_trained(replicate), replicate)


def other_networks(replicate: int) -> Tables:
    """The same rows with one thing changed at a time, to find what the slope depends on."""
    weak = Prior(weight_precision=1e-3, groups="single")
    arms = {
        "a tenth of the noise": _trained(replicate, noise_sd=0.01),
        "next to no prior": _trained(replicate, prior=weak),
        "eight units": _trained(replicate, 8),
        "eight units and next to no prior": _trained(replicate, 8, prior=weak),
    }
    rows = [
        {"change": name, "slope": _slope(x[:, None], fitted.predict(x).function_sd.values ** 2)}
        for name, (fitted, x) in arms.items()
    ]
    return {"other_networks": pd.DataFrame(rows)}


def _against_density(table: str, fitted: Fit, x: Array, replicate: int) -> Tables:
    variance, labels = (
        fitted.predict(x).function_sd.values ** 2,
        {"model": fitted.model, "replicate": replicate},
    )
    shown = np.unique(np.searchsorted(x, np.linspace(x[0], x[-1], 80)))
    return {
        table: pd.DataFrame(
            {"x": x[shown], "density": norm.pdf(x[shown]), "variance": variance[shown], **labels}
        ),
        "slopes": pd.DataFrame([{"slope": _slope(x[:, None], variance), **labels}]),
    }


def _slope(x: Array, variance: Array) -> float:
    """Of ln variance on ln density, where the density is above a tenth of its peak."""
    squares = (x**2).sum(axis=1)
    dense = squares < _DENSE**2
    return float(np.polyfit(-squares[dense] / 2, np.log(variance[dense]), 1)[0])


def analytic_hessian(bases: GaussianBasis) -> Array:
    """∫ φφᵀ p dx for a standard Gaussian p (A.8). The bias is a basis of infinite width."""
    centres, sharpness = np.pad(bases.centres, [(1, 0), (0, 0)]), np.pad(bases.widths**-2, (1, 0))
    pulls, own = centres * sharpness[:, None], (centres**2).sum(axis=1) * sharpness
    precision = 1 + np.add.outer(sharpness, sharpness)
    exponent = cdist(pulls, -pulls, "sqeuclidean") / precision - np.add.outer(own, own)
    return precision ** (-centres.shape[1] / 2) * np.exp(exponent / 2)


def analytic_slope(inputs: int, side: int) -> Tables:
    """Ten samples of 5,000, each with its own grid of bases (A.1)."""
    rng, slopes = generator(0, "slope", inputs), []
    for x in rng.standard_normal((_SAMPLES, 5000, inputs)):
        axes = np.linspace(x.min(axis=0), x.max(axis=0), side).T
        bases = GaussianBasis(
            np.array(list(product(*axes))), np.full(side**inputs, np.ptp(x, axis=0).mean() / side)
        )
        design = bases.features(x)
        solved = np.linalg.solve(analytic_hessian(bases) + _ALPHA * np.eye(bases.size), design.T)
        slopes.append(_slope(x, np.einsum("ij,ji->i", design, solved)))
    row = {
        "inputs": inputs,
        "weights": bases.size,
        "slope": np.mean(slopes),
        "slope_se": pd.Series(slopes).sem(),
    }
    return {"analytic": pd.DataFrame([row])}


def _width(kernel: pd.DataFrame) -> float:
    """The root mean square distance of K² from the kernel's centre."""
    return float(np.sqrt(np.average((kernel.z - kernel.centre) ** 2, weights=kernel.kernel**2)))


def _claims(tables: Tables) -> Iterator[Claim]:
    cells, kernel = tables["disjoint"], tables["kernels"]
    yield near(
        "(3.31): with disjoint bases the variance is 1 / (α + βn); the largest gap",
        0,
        (cells.variance - 1 / (1 + cells.rows)).abs().max(),
        1e-9,
    )
    yield near(
        "(3.39): each effective kernel sums to 1; the largest gap",
        0,
        (kernel.total - 1).abs().max(),
        1e-6,
    )
    widths = {key: _width(each) for key, each in kernel.groupby(["model", "centre"])}
    slopes = dict(iter(tables["slopes"].groupby("model").slope))
    for model in _FAMILIES:
        middle = kernel[(kernel.model == model) & (kernel.centre == 0)].set_index("z").kernel
        yield near(
            f"Figure 3.6, {model}: the kernel for x = 0 peaks there",
            0,
            round(float(middle.idxmax()), 6),
            0.2,
        )
        inner, outer = widths[model, 0], widths[model, 2]
        yield Claim(
            f"Figure 3.7, {model}: the kernel is wider at x = 2 than at 0",
            "wider",
            f"{number(outer, 2)} against {number(inner, 2)}",
            outer > inner,
        )
        volume = tables["volumes"][tables["volumes"].model == model]
        sparse, dense = (
            np.ptp(each) for _, each in volume.inverse_volume.groupby(volume.x.abs() < _DENSE)
        )
        yield Claim(
            f"Figure 3.9, {model}: 1/V(x) varies at least twice as much where rows are sparse",
            "much more",
            f"{number(sparse, 2)} against {number(dense, 2)}",
            sparse > 2 * dense,
        )
        yield near_on_average(
            f"Figures 3.10 and 3.11, {model}: the slope where rows are dense",
            -1,
            slopes[model],
            0.25,
        )
    narrowing = [widths[model, 0] for model in _SIZES]
    yield Claim(
        "Figure 3.8: kernels narrow as bases are added",
        "narrower",
        ", ".join(number(each, 2) for each in narrowing),
        bool((np.diff(narrowing) < 0).all()),
    )
    for inputs, rows in tables["analytic"].groupby("inputs"):
        last = rows.iloc[-1]
        yield Claim(
            f"Figure 3.12, {inputs} input(s): the slope with the most bases, to within 0.1",
            "-1",
            with_error(last.slope, last.slope_se),
            between(last.slope, last.slope_se, _SAMPLES, -1.1, -0.9),
        )
    yield near_on_average(
        "Figure 3.13: the slope for a network of two units", -1, slopes["mlp:2"], 0.25
    )


def _reasons(tables: Tables) -> dict[str, str]:
    arms = tables["other_networks"].groupby("change", sort=False).slope
    slopes = listed(f"{with_error(own.mean(), own.sem())} with {name}" for name, own in arms)
    tanh = tables["volumes"].query("model == 'tanh:7' and 0 <= x <= 2.8")
    inner, outer = tanh.width[tanh.x < 1.1], tanh.width[tanh.x > 1.7]
    return {
        "Figure 3.13": "The relation is derived for many bases, and two units are too few. The noise and the "
        f"prior are not the cause: the slope is {slopes}.",
        "Figure 3.7, tanh": "The width swings with the input's place among the centres, and the "
        "thesis does not give "
        f"its centres. Over one period of their grid it runs from {number(inner.min(), 2)} to "
        f"{number(inner.max(), 2)} near 0, and from {number(outer.min(), 2)} to "
        f"{number(outer.max(), 2)} near 2. "
        "The logistic bases are the same functions at half the steepness, and bear the thesis out.",
    }


def _logarithmic(rows: pd.DataFrame, title: str) -> Image:
    logs = pd.DataFrame(
        {"ln density": np.log(rows.density), "ln function variance": np.log(rows.variance)}
    )
    axes = lines(logs, "ln density", "ln function variance", title=title, marker=".")
    axes.axline(
        tuple(logs[rows.x.abs() < 1].mean()), slope=-1, color="k", ls=":", lw=0.9, label="slope −1"
    )
    return finished(axes)


def _sections(tables: Tables) -> dict[str, list[Block]]:
    kernel, volumes, cells = (
        tables["kernels"],
        tables["volumes"],
        tables["disjoint"].query("rows > 0").sort_values("rows"),
    )
    counts = lines(cells, "rows", "variance", log="xy", marker=".")
    counts.plot(cells.rows, 1 / cells.rows, "k:", lw=0.9, label="1 / rows")
    counts.set_xticks(ticks := [1, 3, 10, 30, 100, 300], map(str, ticks))
    panels = []
    for models, centre in ((_FAMILIES, 0), (_FAMILIES, 2), (_SIZES, 0)):
        rows = kernel[kernel.model.isin(models) & (kernel.centre == centre)]
        axes = lines(rows, "z", "kernel", "model", title=f"The kernel for x = {centre}")
        axes.fill_between(rows.z[:161], norm.pdf(rows.z[:161]), color="#e4e4e4", zorder=0)
        panels.append(finished(axes))
    panels.append(
        finished(
            lines(volumes[volumes.model.isin(_FAMILIES)], "x", "inverse_volume", "model", log="y"),
            ylabel="1 / V(x)",
        )
    )
    shapes, logs = [], []
    for model, rows in tables["samples"].groupby("model", sort=False):
        axes = lines(
            rows.assign(precision=1 / rows.variance), "x", "precision", title=str(model), marker="."
        )
        rows = rows.sort_values("x")
        axes.plot(
            rows.x,
            rows.density * (1 / rows.variance / rows.density).median(),
            "k:",
            lw=0.9,
            label="density, scaled",
        )
        shapes.append(finished(axes, ylabel="1 / function variance"))
        logs.append(_logarithmic(rows, str(model)))
    slopes = [
        finished(lines(rows, "weights", "slope", title=f"{inputs} input(s)", marker="o"), {"": -1})
        for inputs, rows in tables["analytic"].groupby("inputs")
    ]
    return {
        "Disjoint bases": [
            Figure(
                [finished(counts, xlabel="rows in the square", ylabel="function variance")],
                "After figure 3.5: with one basis for each square of a grid, the variance falls "
                "as 1 / rows once they outweigh the prior.",
            )
        ],
        "Effective kernels": [
            Figure(
                panels,
                "After figures 3.6 to 3.9. The mean at x is the targets weighted by this kernel. "
                "Grey is the density of the inputs; 1 / V(x) is the integral of the kernel's square.",
            ),
        ],
        "Variance against density": [
            Figure(
                shapes,
                "After figure 3.10: samples of 1,000 rows. The dots should have the shape of the "
                "dotted density.",
            ),
            Figure(
                logs,
                "After figure 3.11. The relation should hold at the right, where rows are dense.",
            ),
            Figure(
                slopes,
                "After figure 3.12, with the analytic Hessian (A.8). The slope should tend to −1.",
            ),
            Figure(
                [_logarithmic(tables["network"].query("replicate == 0"), "mlp:2")],
                "After figure 3.13: one of the networks, on 100 rows.",
            ),
            Text(
                "The inputs are standard Gaussian, and a basis has next to no prior (α = 1e-10). "
                "Slopes count rows where the density is above a tenth of its peak."
            ),
        ],
    }


def conclude(tables: Tables) -> Conclusion:
    most, slopes = (
        tables["analytic"].groupby("inputs").slope.last(),
        tables["slopes"].groupby("model").slope.mean(),
    )
    return Conclusion(
        [
            f"{'Yes' if (most + 1).abs().max() < 0.1 else 'Only roughly'}, "
            "for a large basis and where rows are dense. "
            f"With many bases, ln variance falls against ln density with a slope of "
            f"{number(most[1])} for one input and "
            f"{number(most[2])} for two. Exact inverse proportion is −1. "
            f"With seven bases the slope is from {number(slopes[list(_FAMILIES)].min(), 2)} to "
            f"{number(slopes[list(_FAMILIES)].max(), 2)}, "
            f"and for a network of two units it is {number(slopes['mlp:2'], 2)}.",
        ],
        annotated(_claims(tables), _SOURCES, _reasons(tables)),
        _sections(tables),
    )
