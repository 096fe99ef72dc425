"""Dividing the squared residuals by N, by N − 1 and by N − γ."""

from dataclasses import dataclass

import numpy as np

from bayes_compare import api as bc
from bayes_compare.arrays import Array, generator
from bayes_compare.data.text import number, with_error
from bayes_compare.fits.fit import Fit
from bayes_compare.fits.plotting import INK
from bayes_compare.report.blocks import Figure
from bayes_compare.report.drawing import image

from .panels import BAYES, COLOURS, GREY, cursor, keyed, panel, points, truth
from .parts import Control, Exercise, Explorer, Lesson, frame, thinned
from .samples import Sample

CODE = """
    import numpy as np
    import bayes_compare as bc

    rng = np.random.default_rng(0)
    x, noise_sd = np.linspace(-3, 3, 30), 0.3
    targets = np.sin(x) + rng.normal(0, noise_sd, (50, 30))  # 50 data sets

    for method in ("ml", "evidence"):
        fits = [bc.fit(x, y, method, model="rbf:12", noise="constant") for y in targets]
        variance = np.mean([1 / fit.diagnostics["noise_precision"] for fit in fits])
        print(f"{method}: {variance / noise_sd**2:.2f} of the true noise variance")
"""

DERIVATION = r"""
Write $S$ for the sum of squared residuals. Maximum likelihood estimates the noise variance as
$S/N$. Start with the simplest curve, a constant. The average $\bar{t}$ is closer to the targets
than the true constant $c$ is, because it was chosen to be:

$$\sum_i (t_i - c)^2 = S + N (\bar{t} - c)^2$$

Over many data sets, the left side averages $N σ_ν^2$ and the last term averages $σ_ν^2$. So $S$
averages $(N - 1) σ_ν^2$. The fit has absorbed one row's worth of noise. Least squares with $k$
weights absorbs $k$ rows' worth.

Under a prior, a weight is only partly free. Let $λ_j$ be the eigenvalues of $β Φ^T Φ$. Along each
eigenvector the data supply a precision $λ_j$ and the prior supplies $α$. The data's shares add up
to the **effective number of parameters**:

$$γ = \sum_j \frac{λ_j}{λ_j + α}$$

Now choose $β$ by the evidence of [lesson 3](03-occam.html), which integrates over the weights in
place of fitting them. The evidence holds $\ln {|A|}$, the sum of $\ln (λ_j + α)$. Each $λ_j$ is
proportional to $β$, so that sum has the derivative $γ/β$:

$$\frac{∂}{∂β} \ln p(D) = \frac{N}{2β} - \frac{S}{2} - \frac{γ}{2β}$$

Set this to zero, and the correction appears unasked:

$$σ_ν^2 = \frac{1}{β} = \frac{S}{N - γ}$$

For a constant with a flat prior, $γ = 1$, and this is the familiar $N - 1$.
"""


@dataclass(frozen=True, eq=False)
class _Repeats:
    """Both methods on many data sets. `ratios` holds estimates over the true noise variance."""

    example: dict[str, Fit]
    ratios: dict[str, Array]
    gamma: float

    @classmethod
    def of(cls, x: Array, targets: Array, model: str, noise_sd: float) -> "_Repeats":
        fits = {
            method: [bc.fit(x, y, method, model, "constant") for y in targets]
            for method in ("ml", "evidence")
        }
        ratios = {
            method: np.array([1 / fit.diagnostics["noise_precision"] for fit in each]) / noise_sd**2
            for method, each in fits.items()
        }
        gamma = np.mean([fit.diagnostics["effective_parameters"] for fit in fits["evidence"]])
        return cls({method: each[0] for method, each in fits.items()}, ratios, float(gamma))

    def error(self, method: str) -> float:
        return float(self.ratios[method].std(ddof=1) / np.sqrt(len(self.ratios[method])))

    def shown(self, method: str) -> str:
        return with_error(self.ratios[method].mean(), self.error(method))

    def near(self, method: str, expected: float) -> bool:
        return bool(abs(self.ratios[method].mean() - expected) < 4 * self.error(method))


def lesson(quick: bool) -> Lesson:
    sample, sets = Sample.run(CODE), 60 if quick else 200
    x, noise_sd = sample["x"], sample["noise_sd"]
    constants = {
        rows: _Repeats.of(
            np.arange(rows), generator(0, rows).normal(size=(sets, rows)), "poly:0", 1
        )
        for rows in thinned([4, 6, 10, 20, 50], quick)
    }
    targets = np.sin(x) + generator(0, "targets").normal(0, noise_sd, (sets, len(x)))
    curves = {
        bases + 1: _Repeats.of(x, targets, f"rbf:{bases}", noise_sd)
        for bases in thinned([4, 6, 9, 12, 15, 19, 23], quick)
    }
    most, rows = max(curves), len(x)
    largest = curves[most]
    return Lesson(
        title="Why maximum likelihood underestimates noise",
        question="The residuals are what the curve failed to explain. Why are they smaller than the noise?",
        setting=f"""The noise level is seldom known. Usually it must be read from the same rows that
            the curve was fitted to. A bias shows only on average, so each frame here sums up {sets}
            simulated data sets whose noise is known. A figure after ± is a standard error.""",
        derivation=DERIVATION,
        blocks=[_constant(constants), _curve(curves, rows)],
        sample=sample,
        about_sample="`ml` divides by N, and `evidence` divides by N − γ.",
        answer=f"""The curve has fitted part of the noise, and that part is missing from the
            residuals. With {most} weights on {rows} rows, maximum likelihood finds
            {largest.shown("ml")} of the true variance. The evidence finds
            {largest.shown("evidence")}. Dividing by N − γ is exactly unbiased for a constant. For a
            curve whose α is learned from the same rows it is only approximately so.""",
        exercises=(
            Exercise(
                f"""Least squares fits {most} weights to {rows} rows, and the model can represent
                the true curve. By what factor is the noise sd typically too small?""",
                f"""The variance averages (N − k)/N = {number(1 - most / rows, 2)} of the truth. The
                square root of that is {number(np.sqrt(1 - most / rows), 2)}. Both parts of the
                error bar are proportional to the noise sd, so the whole bar is too short by this
                factor.""",
            ),
            Exercise(
                r"""[Lesson 4](04-two-parts.html) found that the function variance averages $γ σ_ν^2
                / N$ over the training inputs. Use that to write the estimate $S/(N - γ)$ without
                $γ$.""",
                r"""Rearrange $(N - γ) σ_ν^2 = S$, and substitute:

                    $$σ_ν^2 = \frac{S}{N} + \frac{γ}{N} σ_ν^2 = \frac{S}{N} + \frac{1}{N} \sum_i σ_w^2(x_i)$$

                    The noise variance is the mean squared residual plus the mean function variance.
                    Uncertainty about the curve makes up for what the curve absorbed. [Lesson
                    9](09-varying-noise.html) uses this row by row.""",
            ),
        ),
        sources="the thesis, sections 1.7.1 and 4.4.",
        claims={
            "for a constant, the evidence divides by N − 1": all(
                np.allclose(each.ratios["evidence"] * (n - 1), each.ratios["ml"] * n)
                for n, each in constants.items()
            ),
            "dividing by N − 1 is unbiased": all(c.near("evidence", 1) for c in constants.values()),
            "least squares keeps (N − k)/N of the variance": all(
                each.near("ml", 1 - k / rows) for k, each in curves.items()
            ),
            "the evidence stays near the truth": all(
                abs(each.ratios["evidence"].mean() - 1) < 0.2 for each in curves.values()
            ),
            "γ grows more slowly than the number of weights": largest.gamma < 0.7 * most,
        },
    )


def _constant(constants: dict[int, _Repeats]) -> Explorer:
    edges = np.linspace(0, 3, 21)

    def draw(rows: int) -> Figure:
        found = constants[rows]
        axes = panel("estimated / true noise variance", (0, 3), "share of data sets", (0, 0.42))
        for method, label in (("ml", "S / N"), ("evidence", "S / (N − 1)")):
            ratios, colour = found.ratios[method], COLOURS[method]
            shares = np.histogram(ratios, edges)[0] / len(ratios)
            axes.stairs(shares, edges, color=colour, linewidth=1.6, label=label)
            axes.plot(ratios.mean(), 0.4, "v", color=colour, markersize=8)
        axes.axvline(1, color=INK, linestyle="--", linewidth=1, label="truth")
        return frame(
            f"""With {rows} rows, dividing by N averages {found.shown("ml")} of the truth, where
            theory says {number(1 - 1 / rows)}. Dividing by N − 1 averages
            {found.shown("evidence")}.""",
            image(keyed(axes), f"Histograms of two noise estimates from {rows} rows"),
        )

    hint = """The triangles mark the averages. With few rows, either estimate can be far off for one
        data set. The correction fixes the average and does nothing about the scatter."""
    return Explorer.of("A constant: N or N − 1", hint, draw, Control("Rows, N", list(constants)))


def _curve(curves: dict[int, _Repeats], rows: int) -> Explorer:
    grid, sizes = np.linspace(-3, 3, 120), np.array(list(curves))
    ml, bayes = (
        np.array([c.ratios[m].mean() for c in curves.values()]) for m in ("ml", "evidence")
    )

    def draw(weights: int) -> Figure:
        found, fits = curves[weights], panel("input, x", (-3.1, 3.1), "target", (-2, 2))
        for method, fit in found.example.items():
            fits.plot(grid, fit.predict(grid)["mean"], color=COLOURS[method], label=method)
        truth(fits, grid, np.sin(grid))
        points(fits, fit.data.inputs, fit.data.target)
        bias = panel("weights, k", (3, 26), "estimated / true noise variance", (0, 1.3))
        bias.axhline(1, color=INK, linestyle="--", linewidth=1)
        bias.plot(sizes, ml, "o", color=COLOURS["ml"], label="ml: S / N", zorder=3)
        bias.plot(sizes, 1 - sizes / rows, color=GREY, label="theory: (N − k) / N")
        bias.plot(sizes, ml * rows / (rows - 1), "+", color=INK, label="ml's S / (N − 1)")
        bias.plot(sizes, bayes, "s-", color=BAYES, label="evidence: S / (N − γ)")
        cursor(bias, weights)
        return frame(
            f"""With {weights} weights, maximum likelihood averages {found.shown("ml")} of the true
            variance. The evidence uses γ = {number(found.gamma)} of them on average, and finds
            {found.shown("evidence")}.""",
            image(keyed(fits), f"Both fits with {weights} weights, on one of the data sets"),
            image(
                keyed(bias, 2),
                f"Average noise estimates by number of weights, with {weights} marked",
            ),
        )

    hint = f"""There are {rows} rows throughout. As weights are added, the maximum likelihood curve
        chases the targets and its residuals shrink. N − 1 is now far too small a correction."""
    return Explorer.of("A curve: N − γ", hint, draw, Control("Weights, k", list(curves)))
