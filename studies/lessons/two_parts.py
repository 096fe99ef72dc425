"""Noise variance and function variance, and what one more row does to each."""

import numpy as np

from bayes_compare import api as bc
from bayes_compare.arrays import Array, generator
from bayes_compare.data.text import number
from bayes_compare.fits.fit import Fit
from bayes_compare.fits.plotting import INK
from bayes_compare.report.blocks import Figure
from bayes_compare.report.drawing import image

from .panels import BAYES, GREY, SKY, WINE, across, band, curve, keyed, panel, points
from .parts import Control, Exercise, Explorer, Lesson, frame, thinned
from .samples import Sample

CODE = """
    import numpy as np
    import bayes_compare as bc

    rng = np.random.default_rng(1)
    noise_sd = 0.2
    x = np.r_[np.linspace(0, 3.5, 14), np.linspace(7.5, 10, 6)]
    y = np.sin(x) + rng.normal(0, noise_sd, len(x))

    prior = bc.Prior(weight_precision=3, noise_precision=noise_sd**-2, shared_intercept=True)
    fit = bc.fit(x, y, model="rbf:12", prior=prior, scale=False)
    at = fit.predict([2.0, 5.5])  # among the data, and in the gap
    print(at.to_dataframe()[["noise_sd", "function_sd", "total_sd"]].round(3))
"""

DERIVATION = r"""
A new target is the curve plus fresh noise. The two are independent, so their variances add:

$$σ_t^2(x) = σ_ν^2 + σ_w^2(x) \qquad σ_w^2(x) = φ(x)^T A^{-1} φ(x)$$

The **noise variance** $σ_ν^2 = 1/β$ belongs to the measurement. The **function variance** $σ_w^2$
belongs to your knowledge of the curve. Now add one row at the input $z$, keeping $α$, $β$ and the
basis as they are. The precision matrix gains one term, and the Sherman–Morrison identity gives its
new inverse:

$$A_{\text{new}} = A + β φ(z) φ(z)^T \qquad
A_{\text{new}}^{-1} = A^{-1} - \frac{A^{-1} φ(z) φ(z)^T A^{-1}}{σ_ν^2 + σ_w^2(z)}$$

Multiply by $φ(x)$ on both sides. Write $V(x, z) = φ(x)^T A^{-1} φ(z)$ for the posterior covariance
between the curve at $x$ and at $z$:

$$σ_{w,\text{new}}^2(x) = σ_w^2(x) - \frac{V(x, z)^2}{σ_ν^2 + σ_w^2(z)}$$

A square is subtracted, so the error bar cannot grow anywhere. The new target does not appear at
all. And at $x = z$, where $V = σ_w^2$, the result is below the noise variance however large it was
before:

$$σ_{w,\text{new}}^2(z) = σ_ν^2 \, \frac{σ_w^2(z)}{σ_ν^2 + σ_w^2(z)} < σ_ν^2$$

So at any training input, the total variance lies between one and two noise variances.
"""

_LIMITS = (0.0, 10.0)
_GRID = np.linspace(*_LIMITS, 101)


def lesson(quick: bool) -> Lesson:
    sample = Sample.run(CODE)
    x, y, noise_sd = sample["x"], sample["y"], sample["noise_sd"]

    def refit(inputs: Array, targets: Array) -> Fit:
        return bc.fit(
            inputs, targets, model=sample["fit"].model, prior=sample["prior"], scale=False
        )

    def variance(fit: Fit, at: Array = _GRID) -> Array:
        return fit.predict(at)["function_sd"].to_numpy() ** 2

    places = [float(z) for z in thinned(np.linspace(0.5, 9.5, 19).tolist(), quick)]
    added = {z: refit(np.append(x, z), np.append(y, np.sin(z))) for z in places}
    before = variance(sample["fit"])
    gains = {z: 1 - variance(fit).mean() / before.mean() for z, fit in added.items()}
    best, worst = max(places, key=lambda z: gains[z]), min(places, key=lambda z: gains[z])
    grown = {}
    for rows in thinned([5, 10, 20, 40, 80, 160, 320], quick):
        inputs = np.linspace(*_LIMITS, rows)
        grown[rows] = refit(inputs, np.sin(inputs) + generator(0, rows).normal(0, noise_sd, rows))
    in_gap, gap_sd = sample["at"].isel(row=1), float(sample["at"]["function_sd"][1])
    narrowed = np.sqrt(1 / (gap_sd**-2 + noise_sd**-2))
    return Lesson(
        title="The two parts of an error bar",
        question="Will more data shrink your error bar, and where should you measure next?",
        setting=f"""There are two things to be unsure of: where the curve is, and how far the next
            target will fall from it. The data are simulated from a sine, with a known noise sd of
            {noise_sd:g} and a gap in the inputs.""",
        derivation=DERIVATION,
        blocks=[_one_more(sample["fit"], added, gains), _many_more(grown)],
        sample=sample,
        about_sample="""Every prediction carries both parts. Use `function_sd` for a statement about
            the curve, and `total_sd` for a statement about the next measurement.""",
        answer=f"""More data shrink the function part and leave the noise. So measure where the
            function part is large. Of the places offered here, a row at x = {best:g} removes
            {gains[best]:.0%} of the average function variance, and one at x = {worst:g} removes
            {gains[worst]:.1%}. You can work that out before you measure.""",
        exercises=(
            Exercise(
                f"""The output gives a function sd of {number(gap_sd)} in the gap, and a noise sd of
                {noise_sd:g}. What are the function sd and the total sd there after one measurement
                at that very input? And after very many?""",
                f"""The last equation of the derivation gives a function sd of {number(narrowed)}.
                The total falls from {number(float(in_gap["total_sd"]))} to
                {number(np.hypot(narrowed, noise_sd))}. Very many measurements take the function sd
                to zero and the total to {noise_sd:g}, and no lower.""",
            ),
            Exercise(
                """You add a row to real data and refit, and the error bars get wider. Does that
                contradict the derivation?""",
                """No. The derivation holds α, β and the basis fixed. In practice they are
                estimated, and a surprising target raises the estimate of the noise, which can widen
                the bars everywhere. [Lesson 5](05-noise-bias.html) is about that estimate.""",
            ),
        ),
        sources="""the thesis, section 3.3. Its equations (3.13) and (3.21) have a plus where the
            identity needs a minus.""",
        claims={
            "a row never widens the error bar": all(
                (variance(fit) <= before + 1e-12).all() for fit in added.values()
            ),
            "at the new row, function variance is below noise variance": all(
                variance(fit, np.array([z]))[0] < noise_sd**2 for z, fit in added.items()
            ),
            "the best place is in the gap": np.abs(x - best).min() > 1,
            "the mean function variance is γ/N of the noise variance": all(
                np.isclose(
                    variance(fit, fit.data.inputs).mean() * rows,
                    fit.diagnostics["effective_parameters"] * noise_sd**2,
                )
                for rows, fit in grown.items()
            ),
        },
    )


def _one_more(first: Fit, added: dict[float, Fit], gains: dict[float, float]) -> Explorer:
    before = first.predict(_GRID)

    def draw(z: float) -> Figure:
        after = added[z].predict(_GRID)
        bands = panel("input, x", _LIMITS, "target", (-2.4, 2.4))
        band(bands, _GRID, after["mean"], after["total_sd"], SKY, "95% for a target")
        curve(bands, _GRID, after, BAYES, "curve, with 95%")
        points(bands, first.data.inputs, first.data.target)
        bands.plot(z, added[z].data.target[-1], "*", color=WINE, ms=13, label="new row", zorder=5)
        parts = panel("input, x", _LIMITS, "sd", (0, 0.8))
        parts.plot(_GRID, before["function_sd"], color=GREY, linewidth=3, label="function, before")
        parts.plot(_GRID, after["function_sd"], color=BAYES, label="function, after")
        parts.plot(_GRID, after["noise_sd"], "--", color=INK, linewidth=1, label="noise")
        was, now = (fit.predict([z])["function_sd"].item() for fit in (first, added[z]))
        parts.plot(z, now, "*", color=WINE, markersize=13)
        return frame(
            f"""A row at x = {z:g} takes the function sd there from {number(was, 2)} to
            {number(now, 2)}. It removes {gains[z]:.1%} of the function variance, averaged over the
            plot.""",
            image(keyed(bands), f"The curve and its two bands with a row added at x = {z:g}"),
            image(keyed(parts), f"The function sd before and after a row at x = {z:g}"),
        )

    hint = """Click or tap either panel to put the new row there, or use the slider. Its target is
        set on the true curve. Find the place where it does most good. In the second panel, the star
        never rises above the noise."""
    clicks = across(np.array(list(added)), _LIMITS)
    control = Control("Input of the new row", list(added), "{:g}".format, clicks=clicks)
    return Explorer.of("Add one row", hint, draw, control)


def _many_more(grown: dict[int, Fit]) -> Explorer:
    def draw(rows: int) -> Figure:
        fit = grown[rows]
        at, own = fit.predict(_GRID), fit.predict(fit.data.inputs)
        axes = panel("input, x", _LIMITS, "target", (-2.4, 2.4))
        band(axes, _GRID, at["mean"], at["total_sd"], SKY, "95% for a target")
        curve(axes, _GRID, at, BAYES, "curve, with 95%")
        points(axes, fit.data.inputs, fit.data.target)
        ratio = float(np.mean((own["function_sd"] / own["noise_sd"]) ** 2))
        gamma = fit.diagnostics["effective_parameters"]
        return frame(
            f"""Averaged over the {rows} training inputs, the function variance is {number(ratio)} of the
            noise variance. The data determine γ = {number(gamma)} weights, and γ/N =
            {number(gamma / rows)}.""",
            image(keyed(axes), f"The curve's band inside the band for a target, with {rows} rows"),
        )

    hint = """The inner band closes in and the outer one stalls. Averaged over the training inputs, the
        function variance is exactly $γ/N$ noise variances, where $γ$ counts the weights that the data
        determine. The next lesson defines it."""
    return Explorer.of("Add many rows", hint, draw, Control("Rows", list(grown)))
