"""Prior, likelihood and posterior, for one weight and then for two."""

from typing import Any

import numpy as np
from scipy.stats import norm

from bayes_compare.data.text import counted, number
from bayes_compare.fits.plotting import INK
from bayes_compare.report.blocks import Figure
from bayes_compare.report.drawing import image

from .belief import Belief, basis
from .panels import BAYES, GREY, WINE, Z, curve, ellipse, keyed, panel, points, truth
from .parts import Control, Exercise, Explorer, Lesson, frame, thinned
from .samples import Sample

CODE = """
    import numpy as np
    import bayes_compare as bc

    rng = np.random.default_rng(4)
    intercept, slope, alpha, beta = 1.0, -0.6, 1.0, 4.0
    x = rng.uniform(-1, 3, 16)
    noise = rng.normal(0, beta**-0.5, 16)
    y = intercept + slope * x + noise

    prior = bc.Prior(weight_precision=alpha, noise_precision=beta, shared_intercept=True)
    fit = bc.fit(x, y, model="linear", prior=prior, scale=False)
    print(fit.coefficients().filter(regex="^shrunk_").round(3))
"""

DERIVATION = r"""
Let each target be an unknown constant plus Gaussian noise of known precision $β$ (a precision is one
over a variance). Before any data, describe the constant $c$ by a Gaussian of mean zero and precision
$α$. That is the **prior**. The **likelihood** is the probability of the $N$ targets, read as a
function of $c$. Bayes' rule multiplies the two and rescales the product to give the **posterior**:

$$p(c|D) \propto p(D|c) \, p(c)$$

Both factors are Gaussian, so their logarithms are quadratic in $c$:

$$\ln p(c|D) = -\frac{β}{2} \sum_i (t_i - c)^2 - \frac{α}{2} c^2 + \text{const}$$

A quadratic logarithm means another Gaussian. The term in $c^2$ gives its precision, and the term in
$c$ then gives its mean $m$, in terms of the average target $\bar{t}$:

$$A = α + Nβ \qquad m = \frac{Nβ}{α + Nβ} \, \bar{t}$$

Precisions add, and the mean is a compromise between zero and the average, weighted by precision. For a
line $y = c + sx$, the same steps give a Gaussian over the pair $(c, s)$. Its precision is now a matrix,
and its covariance is the inverse of that matrix:

$$A = \begin{pmatrix} α + Nβ & β \sum x_i \\ β \sum x_i & α + β \sum x_i^2 \end{pmatrix}$$

The prior treated $c$ and $s$ as **independent**: it was one Gaussian times another. The entry off the
diagonal spoils that. Unless the inputs sum to zero, the posterior is **correlated**, and learning one
weight would tell you something about the other.
"""

_GRID = np.linspace(-4, 4, 61)


def lesson(quick: bool) -> Lesson:
    sample = Sample.run(CODE)
    x, y, alpha, beta = (sample[name] for name in ("x", "y", "alpha", "beta"))
    line, rows = basis("linear", x), Control("Rows seen", thinned([0, 1, 2, 4, 8, 16], quick))
    beliefs = {seen: Belief.after(line, x, y, alpha, beta, seen) for seen in rows.values}
    last, centred = beliefs[len(x)], Belief.after(line, x - x.mean(), y, alpha, beta)
    table = sample["fit"].coefficients()
    needed = int(np.ceil((10**2 - alpha) / beta))
    return Lesson(
        title="Prior, likelihood, posterior",
        question="You measure something a few times, with noise. How sure should you be of it?",
        setting=f"""An error bar is the width of a probability distribution over something you do not
            know. This lesson builds that distribution for one number, then for the two numbers that make
            a line. The data are simulated, with a known noise sd of {beta**-0.5:g}.""",
        derivation=DERIVATION,
        blocks=[
            _intercept(sample, rows),
            _line(sample, rows, beliefs),
            _correlation(sample, quick),
        ],
        sample=sample,
        about_sample="""Fixing both precisions and turning scaling off gives the model derived above. The
            table is the last frame of the second figure. Its columns are called shrunk because the prior
            pulls them towards zero.""",
        answer=f"""Add the precision of the prior to that of the data, and take one over the square
            root. With several weights, keep the whole covariance matrix: here the intercept and
            slope have a correlation of {number(last.correlation, 2)}, and their two separate error
            bars cannot tell you the error bar of the line.""",
        exercises=(
            Exercise(
                f"""For the constant, with α = {alpha:g} and β = {beta:g}, how many rows bring the
                posterior sd down to 0.1? Does it matter what the targets turn out to be?""",
                f"""The precision α + Nβ must reach 1 / 0.1², which takes {needed} rows. The targets
                do not matter. With α and β known, they move the posterior but do not change its
                width.""",
            ),
            Exercise(
                "How could you make the intercept and slope independent without collecting other data?",
                rf"""Subtract the mean input from every input. Then $\sum x_i = 0$ and $A$ is
                diagonal. The intercept now means the height of the line in the middle of the data,
                which is better known: its sd is {number(centred.sd[0], 2)} where it was
                {number(last.sd[0], 2)}.""",
            ),
        ),
        sources="the lecture, on univariate Bayesian linear regression; the thesis, sections 1.1 and 1.2.",
        claims={
            "the printed table is the last frame": np.allclose(
                table[["shrunk_estimate", "shrunk_sd"]], np.column_stack([last.mean, last.sd])
            ),
            "centring makes the weights independent": abs(centred.correlation) < 1e-9,
            "centring narrows the intercept": centred.sd[0] < last.sd[0],
        },
    )


def _intercept(sample: Sample, rows: Control) -> Explorer:
    x, beta, true = sample["x"], sample["beta"], sample["intercept"]
    y, grid = true + sample["noise"], np.linspace(-2, 2.5, 300)

    def draw(prior_sd: float, seen: int) -> Figure:
        belief = Belief.after(basis("poly:0", x), x, y, prior_sd**-2, beta, seen)
        mean, sd = belief.mean[0], belief.sd[0]
        axes = panel("the constant, c", (-2, 2.5), "probability density", (-0.15, 4))
        axes.plot(grid, norm.pdf(grid, 0, prior_sd), color=GREY, linewidth=3, label="prior")
        caption = "With no rows, the posterior is the prior."
        if seen:
            likelihood = norm.pdf(grid, y[:seen].mean(), (seen * beta) ** -0.5)
            axes.plot(grid, likelihood, "--", color=WINE, label="likelihood")
            points(axes, y[:seen], np.zeros(seen), "targets")
            caption = f"""The targets average {number(y[:seen].mean(), 3)}. The prior supplies
                {(sd / prior_sd) ** 2:.0%} of the precision, and pulls the mean that share of the way to
                zero."""
        axes.fill_between(
            grid, norm.pdf(grid, mean, sd), color=BAYES, alpha=0.35, label="posterior"
        )
        return frame(
            f"{caption} The posterior has mean {number(mean, 3)} and sd {number(sd, 2)}.",
            image(keyed(axes, 4), f"Prior, likelihood and posterior after {counted(seen, 'row')}"),
        )

    hint = f"""The true constant is {true:g}. Add rows and watch the posterior leave the prior for the
        likelihood, which is drawn with unit area. Then try a prior that is confident and wrong."""
    priors = Control("Prior sd", [1.0, 0.2], "{:g}".format, ordered=False)
    return Explorer.of("One unknown", hint, draw, priors, rows)


def _line(sample: Sample, rows: Control, beliefs: dict[int, Belief]) -> Explorer:
    x, y, true = sample["x"], sample["y"], (sample["intercept"], sample["slope"])

    def draw(seen: int) -> Figure:
        belief, prior = beliefs[seen], beliefs[0]
        weights = panel("intercept, c", (-3, 3), "slope, s", (-3, 3))
        ellipse(weights, prior.mean, prior.covariance, color=GREY, linewidth=3, label="prior, 95%")
        ellipse(weights, belief.mean, belief.covariance, color=BAYES, label="posterior, 95%")
        weights.plot(*true, "+", color=INK, markersize=9, label="truth")
        lines = panel("input, x", (-2, 4), "target", (-4, 4))
        drawn = lines.plot(_GRID, belief.curves(_GRID, 12), color=BAYES, alpha=0.5, linewidth=1)
        drawn[0].set_label("lines from the posterior")
        truth(lines, _GRID, true[0] + true[1] * _GRID)
        points(lines, x[:seen], y[:seen])
        after = f"after {counted(seen, 'row')}"
        return frame(
            f"""{after.capitalize()}, the intercept is {number(belief.mean[0], 2)} with sd
            {number(belief.sd[0], 2)}, and the slope is {number(belief.mean[1], 2)} with sd
            {number(belief.sd[1], 2)}. Their correlation is {number(round(belief.correlation, 2), 2)}.""",
            image(keyed(weights), f"The posterior of intercept and slope as an ellipse, {after}"),
            image(keyed(lines), f"Lines drawn from the posterior {after}"),
        )

    hint = """Each point in the first panel is a whole line in the second. One row pins the line at one
        input and leaves it free to pivot, so the circle becomes a long ellipse."""
    return Explorer.of("Slope and intercept", hint, draw, rows)


def _correlation(sample: Sample, quick: bool) -> Explorer:
    def draw(centre: float) -> Figure:
        x = (sample["x"] - sample["x"].mean()) / 2 + centre
        y = sample["intercept"] + sample["slope"] * x + sample["noise"]
        belief = Belief.after(basis("linear", x), x, y, sample["alpha"], sample["beta"])
        apart = Belief(belief.curve, belief.mean, np.diag(belief.sd))
        weights = panel("intercept, c", (-0.6, 2.6), "slope, s", (-1.5, 0.4))
        ellipse(weights, belief.mean, belief.covariance, color=BAYES, label="posterior, 95%")
        ignored: dict[str, Any] = {"color": WINE, "linestyle": "--", "label": "correlation ignored"}
        ellipse(weights, apart.mean, apart.covariance, **ignored)
        lines, wrong = panel("input, x", (-4, 4), "target", (-4, 6)), apart.at(_GRID)
        curve(lines, _GRID, belief.at(_GRID), BAYES, "line, with 95% band")
        lines.plot(_GRID, wrong["mean"] + Z * wrong["function_sd"], **ignored)
        lines.plot(_GRID, wrong["mean"] - Z * wrong["function_sd"], "--", color=WINE)
        points(lines, x, y)
        right, naive = (each.at(np.array([centre]))["function_sd"][0] for each in (belief, apart))
        return frame(
            f"""The correlation is {number(round(belief.correlation, 2), 2)}. In the middle of the
            data the line's sd is {number(right, 2)}. Treating the weights as independent gives
            {number(naive, 2)}.""",
            image(
                keyed(weights), f"Ellipses with and without correlation, inputs around {centre:g}"
            ),
            image(keyed(lines), "The line's band, with and without the correlation"),
        )

    hint = """Slide the inputs away from zero. A line through data on the right can trade a higher
        intercept for a lower slope, so the ellipse tilts. The dashed outlines keep each weight's own sd
        and forget the tilt."""
    centres = [0.0, 1.0, 2.0] if quick else [0.0, 0.25, 0.5, 1.0, 1.5, 2.0]
    return Explorer.of(
        "Independent or correlated", hint, draw, Control("Mean input", centres, "{:g}".format)
    )
