"""A second curve for the noise, on the motorcycle data and on simulated data."""

import numpy as np
import xarray as xr

from bayes_compare import api as bc
from bayes_compare.arrays import Array, generator
from bayes_compare.data.bundled import BUNDLED
from bayes_compare.data.text import number, with_error
from bayes_compare.fits.fit import Fit
from bayes_compare.fits.transformed import predictor_of
from bayes_compare.models.prior import Prior
from bayes_compare.report.blocks import Figure, Table
from bayes_compare.report.drawing import image

from .panels import BAYES, COLOURS, GREY, interval, keyed, panel, points, truth
from .parts import Control, Exercise, Explorer, Lesson, frame, thinned
from .samples import Sample

CODE = """
    import bayes_compare as bc

    x, y = bc.dataset("motorcycle")
    results = {}
    for noise in ("constant", "varying"):
        results[noise] = bc.compare(
            x, y, model="rbf:12", noise=noise, methods="evidence", folds=10, progress=False
        )
        row = results[noise].table().loc["evidence"]
        print(f"{noise:8}  log density {row.log_density:.2f}  coverage {row.coverage:.0%}")
"""

DERIVATION = r"""
Give the noise a curve of its own, with basis functions $ψ$ and weights $u$. It models the logarithm
of the precision, so the variance is always positive:

$$β(x) = \exp (u^T ψ(x))$$

For a given noise curve, the posterior of $w$ is that of [lesson 2](02-basis-functions.html) with
each row weighted by its own precision $β_i$. Noisy rows count for less:

$$A = αI + \sum_i β_i φ(x_i) φ(x_i)^T$$

Now find the noise. Write $r_i$ for a residual. Minus twice the log likelihood is a sum of $β_i
r_i^2 - \ln β_i$, and each term is least at $1/β_i = r_i^2$. That is dangerous. If the curve passes
through a row, the noise there can go to zero and the likelihood to infinity. The row then weighs
more, and holds the curve still tighter.

Integrating over $w$, as in [lesson 5](05-noise-bias.html), adds $\ln {|A|}$ to the cost. Its
derivative with respect to $β_i$ is the function variance at that row. So each row now pulls its
noise variance towards

$$\frac{1}{β_i} = r_i^2 + σ_w^2(x_i)$$

A row that the curve is free to pass through has a small residual but a large function variance, so
it no longer argues for zero noise. The noise curve smooths these row-by-row values, under a prior
of its own. The library updates $w$, $u$ and the two prior precisions in turn until they settle.
"""

_PRIOR = Prior(weight_precision=1, noise_weight_precision=0.25)


def lesson(quick: bool) -> Lesson:
    sample, sets = Sample.run(CODE), 10 if quick else 100
    x, y = sample["x"].to_numpy()[:, 0], sample["y"].to_numpy()
    model = sample["results"]["constant"].fits["evidence"].model
    noises = thinned(["constant", "linear", "rbf:3", "rbf:5", "rbf:8", "rbf:12", "rbf:20"], quick)
    fits = {noise: bc.fit(x, y, "evidence", model, noise) for noise in noises}
    evidence = {noise: float(fit.ranking()["log_evidence"][0]) for noise, fit in fits.items()}
    steady, varying = (each.held_out["evidence"] for each in sample["results"].values())
    gain = (varying["log_density"] - steady["log_density"]).to_numpy()
    error = gain.std(ddof=1) / np.sqrt(len(gain))
    quarters = np.array_split(np.argsort(x, kind="stable"), 4)
    early = [float(each["width"][quarters[0]].mean()) for each in (steady, varying)]
    simulated = {
        rows: _simulated(rows, sets) for rows in thinned([15, 20, 30, 50, 100, 200], quick)
    }
    fewest, most = simulated[min(simulated)], simulated[max(simulated)]
    return Lesson(
        title="Noise that varies",
        question="An interval covers 95% of the targets overall. Can it still be wrong?",
        setting=f"""The data are {len(x)} readings of head acceleration in a simulated motorcycle
            crash. At first the readings barely scatter, and later they scatter widely. One noise
            level cannot describe both.""",
        derivation=DERIVATION,
        blocks=[
            _flexibility(fits, evidence),
            _regions(x, quarters, steady, varying),
            _bias(simulated, sets),
        ],
        sample=sample,
        about_sample="""`varying` chooses the noise curve by its evidence, inside each fold. The log
            density scores how probable the held-out targets were, and higher is better.""",
        answer=f"""Yes. Constant noise covers {float(steady["coverage"].mean()):.0%} of held-out
            rows, yet its intervals in the first quarter are {early[0] / early[1]:.1f} times as wide
            as those of the varying model. Overall coverage cannot see that. The held-out log
            density can: letting the noise vary raises it by {with_error(gain.mean(), error)} for
            each row. Check error bars region by region, and when rows are few, integrate over the
            curve before you estimate the noise.""",
        exercises=(
            Exercise(
                """Two rows measure the same quantity, one with a noise sd of 1 and one with 3. What
                weight should each get, and how much better is that than a plain average?""",
                f"""Weight by precision: {1 / (1 + 3**-2):.0%} and {3**-2 / (1 + 3**-2):.0%}. The
                result has an sd of {(1 + 3**-2) ** -0.5:.2f}. The plain average has
                {np.hypot(1, 3) / 2:.2f}, which is worse than throwing the noisy row away.""",
            ),
            Exercise(
                """An isolated row has a basis function all to itself, with a very wide prior on its
                weight. What do the two rules for $1/β_i$ say about the noise there?""",
                """The curve passes through the row, so the residual is zero and maximum likelihood
                asks for zero noise. For the evidence, the function variance at that row equals its
                noise variance ([lesson 4](04-two-parts.html)), so the rule reads $1/β_i = 0 +
                1/β_i$. Any value satisfies it. The row says nothing about the noise, which is
                right, and its neighbours and the prior decide.""",
            ),
        ),
        sources=f"the thesis, sections 4.3 to 4.7. The data are from {BUNDLED['motorcycle'].credit}.",
        claims={
            "constant noise has about the right overall coverage": (
                abs(steady["coverage"].mean() - 0.95) < 0.04
            ),
            "constant noise is far too wide early on": early[0] > 2 * early[1],
            "varying noise scores better on held-out rows": gain.mean() > 2 * error,
            "the evidence prefers varying noise": max(evidence.values())
            > evidence["constant"] + 10,
            "with few rows, maximum likelihood is further below the truth": (
                _ratio(fewest["ml"]) < min(0.8, _ratio(fewest["evidence"]) - 0.1)
            ),
            "with many rows, both are near the truth": all(
                abs(_ratio(each) - 1) < 0.15 for each in most.values()
            ),
        },
    )


def _flexibility(fits: dict[str, Fit], evidence: dict[str, float]) -> Explorer:
    data = fits["constant"].data
    grid = np.linspace(data.inputs.min(), data.inputs.max(), 150)
    steady = fits["constant"].predict(grid)

    def draw(noise: str) -> Figure:
        at, gain = fits[noise].predict(grid), evidence[noise] - evidence["constant"]
        bands = panel("time (ms)", (0, 60), "acceleration (g)", (-200, 130))
        interval(bands, grid, at, BAYES)
        points(bands, data.inputs, data.target)
        level = panel("time (ms)", (0, 60), "noise sd (g)", (0, 85))
        residuals = data.target - predictor_of(fits[noise]).moments(data.inputs)["mean"]
        level.plot(data.inputs, np.abs(residuals), ".", color=GREY, ms=4, label="size of residual")
        level.plot(grid, steady["noise_sd"], ":", color=BAYES, label="constant")
        level.plot(grid, at["noise_sd"], color=BAYES, linewidth=2, label="this noise curve")
        low, high = float(at["noise_sd"].min()), float(at["noise_sd"].max())
        caption = f"""With `{noise}`, the noise sd runs from {number(low, 2)} to {number(high, 2)}
            g. Its log evidence, less that of constant noise, is {number(gain)}."""
        return frame(
            f"The noise sd is {number(low)} g everywhere." if noise == "constant" else caption,
            image(keyed(bands), f"The motorcycle data with intervals, under {noise} noise"),
            image(keyed(level), f"The noise sd against time, under {noise} noise"),
        )

    hint = """The curve for the mean keeps its basis, and the curve for the noise grows more
        flexible. Watch the band tighten at early times. The evidence of [lesson 3](03-occam.html)
        can choose this curve too."""
    return Explorer.of("Let the noise vary", hint, draw, Control("Noise curve", list(fits)))


def _regions(x: Array, quarters: list[Array], *held_out: xr.Dataset) -> Table:
    def cells(scores: xr.Dataset, rows: Array) -> list[str]:
        width, inside = float(scores["width"][rows].mean()), int(scores["coverage"][rows].sum())
        return [f"{width:.0f}", f"{inside} of {len(rows)}"]

    return Table(
        ["Time (ms)", "Constant: width", "Constant: covered", "Varying: width", "Varying: covered"],
        [
            [f"{x[rows].min():g} to {x[rows].max():g}"]
            + [cell for scores in held_out for cell in cells(scores, rows)]
            for rows in quarters
        ],
        """95% intervals for held-out rows, in each quarter of the data: their mean width in g, and
        how many targets they cover. With so few rows, a difference of one or two in a count is
        chance.""",
    )


def _true_sd(x: Array) -> Array:
    return 0.1 * np.exp(1.6 * x)


def _simulated(rows: int, sets: int) -> dict[str, Array]:
    """Each method's noise sd at the training inputs, by (data set, row)."""
    x = np.linspace(0, 1, rows)
    targets = np.sin(6 * x) + _true_sd(x) * generator(0, rows).standard_normal((sets, rows))

    def noise_sd(y: Array, method: str) -> Array:
        fit = bc.fit(x, y, method, "rbf:10", "linear", prior=_PRIOR, scale=False)
        return predictor_of(fit).moments(x[:, None])["noise_sd"]

    # Both use their single best noise curve, so that only the integral over w sets them apart.
    methods = {"ml": "ml", "evidence": "evidence:plug_in=true"}
    return {name: np.array([noise_sd(y, spec) for y in targets]) for name, spec in methods.items()}


def _ratio(noise_sd: Array) -> float:
    """The median of the estimated over the true variance."""
    return float(np.median((noise_sd / _true_sd(np.linspace(0, 1, noise_sd.shape[1]))) ** 2))


def _bias(simulated: dict[int, dict[str, Array]], sets: int) -> Explorer:
    def draw(rows: int) -> Figure:
        x, found = np.linspace(0, 1, rows), simulated[rows]
        axes = panel("input, x", (0, 1), "noise sd", (0, 0.7))
        for method, noise_sd in found.items():
            low, middle, high = np.quantile(noise_sd, [0.25, 0.5, 0.75], axis=0)
            axes.fill_between(x, low, high, color=COLOURS[method], alpha=0.2, lw=0)
            axes.plot(x, middle, color=COLOURS[method], label=method)
        truth(axes, x, _true_sd(x))
        ml, bayes = (
            (np.median(found[each], axis=0) / _true_sd(x)) ** 2 for each in ("ml", "evidence")
        )
        return frame(
            f"""With {rows} rows, the median estimate of the noise variance by maximum likelihood runs
            from {ml[0]:.0%} of the truth at the left to {ml[-1]:.0%} at the right. By the evidence it
            runs from {bayes[0]:.0%} to {bayes[-1]:.0%}.""",
            image(keyed(axes), f"Estimated and true noise sd from {rows} rows"),
        )

    hint = f"""These data are simulated, so the noise is known. Both methods fit the same two curves
        under the same fixed penalties. Lines are medians over {sets} data sets, and bands hold the
        middle half. With few rows the penalty also flattens the noise curve, so it is too low where the
        noise is large, and can be too high where that is small."""
    return Explorer.of("The bias returns", hint, draw, Control("Rows", list(simulated)))
