"""The evidence framework against MAP, and the spike that MAP can fall into."""

from dataclasses import dataclass

import numpy as np
from scipy.stats import chi

from bayes_compare import api as bc
from bayes_compare.arrays import Array, generator
from bayes_compare.data.text import number
from bayes_compare.fits.fit import Fit
from bayes_compare.fits.plotting import INK
from bayes_compare.fits.transformed import predictor_of
from bayes_compare.models.prior import Prior
from bayes_compare.report.blocks import Figure, Table
from bayes_compare.report.drawing import image

from .panels import BAYES, COLOURS, GREY, SKY, curve, keyed, panel, points
from .parts import Control, Exercise, Explorer, Lesson, frame, thinned
from .samples import Sample

CODE = """
    import numpy as np
    import bayes_compare as bc

    rng = np.random.default_rng(1)
    x, noise_sd = np.linspace(-3, 3, 30), 0.5
    y = np.sin(x) + rng.normal(0, noise_sd, 30)

    for method in ("exact", "evidence:plug_in", "map:plug_in"):
        fit = bc.fit(x, y, method, model="rbf:24", noise="constant", scale=False)
        noise = fit.predict([0.0])["noise_sd"].item()
        gamma = fit.diagnostics["effective_parameters"]
        print(f"{method:16}  noise sd {noise:.2f}  gamma {gamma:4.1f}  trusted {fit.trusted}")
"""

DERIVATION = r"""
The full posterior averages over the weights and the precisions together. There are two short cuts.
The **evidence framework** integrates out the weights, and then optimises $α$ and $β$. The **MAP**
method (maximum a posteriori) integrates out $α$ and $β$, optimises the weights, and fits a Gaussian
at that peak.

Take the prior $p(α) \propto 1/α$, which favours no scale. Integrating the Gaussian prior on $k$
weights over $α$ is a Gamma integral:

$$p(w) \propto \int α^{k/2 - 1} e^{-α {|w|}^2 / 2} \, dα \propto {|w|}^{-k}$$

The same step for $β$ turns the likelihood into a power of the sum of squared residuals $S$:

$$\ln p(w|D) = -\frac{N}{2} \ln S - k \ln {|w|} + \text{const}$$

Nothing has been approximated. But as $w$ goes to zero, $S$ stays finite and the second term goes to
infinity. That is the **spike**. At any other peak, the gradient vanishes where the weights are
those of a Gaussian prior with an effective precision. Compare it with the precision that the
evidence chooses:

$$α_{\text{MAP}} = \frac{k}{{|w|}^2} \qquad α_{\text{evidence}} = \frac{γ}{{|w|}^2}$$

The evidence counts only the $γ$ weights that the data determine ([lesson 5](05-noise-bias.html)).
MAP counts all $k$, as if the undetermined ones had been measured to be zero. So it picks a larger
$α$, which shrinks the weights, which raises $α$ again. With enough undetermined weights nothing
stops the slide.

The library's default prior on $α$ is a broad Gamma distribution, which rounds the spike off at a
finite height. The intercept has a flat prior, and is left out of $w$, $k$ and $γ$ in these
formulas.
"""

_METHODS = ("evidence", "map", "exact")


@dataclass(frozen=True, eq=False)
class Ridge:
    """The highest posterior density at each length of w, which a ridge regression attains."""

    lengths: Array
    heights: Array

    @classmethod
    def of(cls, fit: Fit, prior: Prior) -> "Ridge":
        spectrum = fit.parts[0].model.spectrum(fit.data)
        size, misfit = spectrum.squares(np.geomspace(1e5, 1e-6, 400), 1.0)
        heights = sum(
            -(count / 2 + each.shape) * np.log(squares / 2 + each.rate)
            for each, count, squares in (
                (prior.weights, spectrum.penalised.sum(), size),
                (prior.noise, spectrum.rows, misfit),
            )
        )
        return cls(np.sqrt(size), np.asarray(heights))

    def at(self, length: float) -> float:
        return float(np.interp(length, self.lengths, self.heights))


def lesson(quick: bool) -> Lesson:
    sample, sets = Sample.run(CODE), 20 if quick else 200
    x, y, noise_sd = sample["x"], sample["y"], sample["noise_sd"]
    fits = {
        bases: {method: _fit(x, y, method, bases) for method in _METHODS}
        for bases in thinned([3, 5, 8, 12, 16, 20, 24], quick)
    }
    least, most = min(fits), max(fits)
    targets = np.sin(x) + generator(0, "targets").normal(0, noise_sd, (sets, len(x)))
    collapses = {
        bases: sum(int(_fit(x, each, "map", bases).diagnostics["collapsed"]) for each in targets)
        for bases in fits
    }
    apart = {m: _apart(fits[most][m], fits[most]["exact"]) for m in ("evidence", "map")}
    gamma, long = _gamma(fits[most]["evidence"]), np.linspace(-3, 3, 30_000)
    plenty = _gamma(_fit(long, generator(0, "rows").normal(np.sin(long), noise_sd), "evidence", 5))
    return Lesson(
        title="Optimise or integrate",
        question="""Integrating out the precisions is exact, and optimising them is not. Why does
            the exact step give the worse answer?""",
        setting=f"""The data are {len(x)} rows simulated from a sine, with a noise sd of
            {noise_sd:g}. The model is small enough to sum over both precisions on a grid. That is
            the method `exact`, and it shows what either short cut should have found.""",
        derivation=DERIVATION,
        blocks=[
            _spike(fits),
            Table(
                ["Bumps", "MAP collapsed in"],
                [[str(bases), f"{count} of {sets}"] for bases, count in collapses.items()],
                """The data set above was chosen to show the collapse. This is how often the library
                reports one when the noise is drawn afresh.""",
            ),
            _shell(quick),
        ],
        sample=sample,
        about_sample="""The library detects a collapse, marks the fit as untrusted and explains in
            `fit.warnings`. The printed γ includes the intercept.""",
        answer=f"""The harm comes from the next step, which lets a peak stand for the whole
            distribution. In many dimensions the peak can be far from nearly all the probability.
            With {most} bumps, the evidence curve stays within {number(apart["evidence"], 2)}
            posterior sds of the exact one, and MAP's strays by {number(apart["map"], 2)}. Integrate
            over the many quantities that the data leave loose, and optimise the few that they pin
            down.""",
        exercises=(
            Exercise(
                f"""With {most} bumps, the evidence finds γ = {number(gamma)} besides the intercept.
                Starting from those weights, by what factor does MAP's formula raise α? When would
                the two agree?""",
                f"""By k/γ, which is {number(most / gamma, 2)}. The weights then shrink, and α rises
                further. The formulas agree when γ is close to k, that is, when the data determine
                every weight. That takes more rows than these: even with {least} bumps, γ is only
                {number(_gamma(fits[least]["evidence"]))}. With {len(long):,} rows and 5 bumps it is
                {number(plenty)}.""",
            ),
            Exercise(
                "A collapsed curve is flat, with a narrow band. Where did the targets' variation go?",
                f"""Into the noise. With {most} bumps, MAP puts the noise sd at
                {number(_noise(fits[most]["map"]), 2)} and the exact posterior puts it at
                {number(_noise(fits[most]["exact"]), 2)}. Intervals for new targets may still cover
                most of them, while the statement about the curve is confidently wrong. Always look
                at both parts of an error bar.""",
            ),
        ),
        sources="the thesis, section 1.6.2, which reviews the debate between Wolpert and MacKay.",
        claims={
            "MAP agrees with exact for the smallest model": (
                _apart(fits[least]["map"], fits[least]["exact"]) < 0.5
            ),
            "many rows determine nearly every weight": plenty > 0.9 * 5,
            "MAP collapses for the largest model": not fits[most]["map"].trusted,
            "the evidence stays near exact and MAP does not": apart["evidence"]
            < 0.5
            < 2
            < apart["map"],
            "collapse is more common with more weights": collapses[most] > collapses[least],
            "the collapsed mode is shorter than nearly all draws": (
                _length(fits[most]["map"]) < _typical_lengths(fits[most]["exact"])[0] / 5
            ),
            "the collapse inflates the noise": _noise(fits[most]["map"])
            > _noise(fits[most]["exact"]),
        },
    )


def _fit(x: Array, y: Array, method: str, bases: int) -> Fit:
    """Both approximations take the thesis's form, with the noise plugged in."""
    spec = method if method == "exact" else f"{method}:plug_in"
    return bc.fit(x, y, spec, f"rbf:{bases}", "constant", scale=False)


def _gamma(fit: Fit) -> float:
    """Without the intercept."""
    return fit.diagnostics["effective_parameters"] - 1


def _noise(fit: Fit) -> float:
    return fit.predict([0.0])["noise_sd"].item()


def _apart(fit: Fit, exact: Fit) -> float:
    """The largest gap between the two means, in exact function sds."""
    found, wanted = (predictor_of(each).moments(fit.data.inputs) for each in (fit, exact))
    return float(np.max(np.abs(found["mean"] - wanted["mean"]) / wanted["function_sd"]))


def _length(fit: Fit) -> float:
    return float(np.linalg.norm(fit.parts[0].posterior.weights[0, 1:]))


def _typical_lengths(exact: Fit) -> Array:
    """The central 95% of |w| over posterior draws."""
    part = exact.parts[0]
    rest = np.eye(part.model.mean.size)[1:]
    weights = part.posterior.draw(part.model, exact.data.x[:1], rest, 4000, generator(0, "w"))[2]
    return np.quantile(np.linalg.norm(weights, axis=1), [0.025, 0.975])


def _spike(fits: dict[int, dict[str, Fit]]) -> Explorer:
    grid = np.linspace(-3, 3, 100)

    def draw(bases: int) -> Figure:
        found, exact = fits[bases], fits[bases]["exact"]
        curves = panel("input, x", (-3.1, 3.1), "target", (-2.5, 2.5))
        slope = panel("length of the weights, |w|", (-0.15, 4), "log density", (-20, 45))
        ridge, improper = Ridge.of(exact, Prior()), Ridge.of(exact, Prior.improper())
        origin, (low, high) = _length(found["evidence"]), _typical_lengths(exact)
        slope.axvspan(low, high, color=SKY, alpha=0.3, lw=0, label="95% of the probability")
        slope.plot(
            ridge.lengths, ridge.heights - ridge.at(origin), color=INK, label="default prior"
        )
        heights = improper.heights - improper.at(origin)
        slope.plot(improper.lengths, heights, ":", color=GREY, label="prior 1/α")
        for method, marker in (("evidence", "o"), ("map", "D")):
            colour, length = COLOURS[method], _length(found[method])
            curve(curves, grid, found[method].predict(grid), colour, method)
            height = ridge.at(length) - ridge.at(origin)
            slope.plot(
                length, height, marker, color=colour, ms=10 - 4 * (marker == "D"), label=method
            )
        curves.plot(grid, exact.predict(grid)["mean"], "--", color=COLOURS["exact"], label="exact")
        points(curves, exact.data.inputs, exact.data.target)
        collapsed = found["map"].diagnostics["collapsed"]
        return frame(
            f"""With {bases} bumps, MAP
            {"**has slid into the spike**" if collapsed else "rests on a local peak"}, at a length
            of {number(_length(found["map"]), 2)}. The evidence has {number(origin, 2)}, with γ =
            {number(_gamma(found["evidence"]))}, and 95% of posterior draws lie between {number(low, 2)} and
            {number(high, 2)}.""",
            image(keyed(curves), f"The evidence, MAP and exact curves with {bases} bumps"),
            image(keyed(slope), f"Posterior density against the length of {bases} weights"),
        )

    hint = """The first panel shows each curve with 1.96 function sds on either side. The second
        shows the highest posterior density at each length of the weight vector, relative to the
        evidence solution. MAP starts from that solution and climbs. Add bumps, and watch its hill
        turn into a slope while the probability stays behind."""
    return Explorer.of("The spike", hint, draw, Control("Bumps, k", list(fits)))


def _shell(quick: bool) -> Explorer:
    radius = np.linspace(0, 8, 200)

    def draw(count: int) -> Figure:
        axes = panel("distance from the peak, in sds", (0, 8), "relative to the largest", (0, 1.05))
        mass = chi.pdf(radius, count)
        axes.plot(radius, np.exp(-(radius**2) / 2), color=INK, label="density at one point")
        label = "probability at that distance"
        axes.fill_between(radius, mass / mass.max(), color=BAYES, alpha=0.35, label=label)
        return frame(
            f"""For k = {count}, half of all draws are more than {number(chi.median(count), 2)} sds
            from the peak. The chance of a draw within one sd of it is
            {number(chi.cdf(1, count), 2)}.""",
            image(keyed(axes), f"Density and probability against distance, in {count} dimensions"),
        )

    hint = """Probability is density times volume, and in many dimensions there is almost no volume
        near any one point. Even a plain Gaussian keeps its probability in a shell. Its peak is at
        least at the centre of that shell. The spike is not."""
    control = Control("Dimensions, k", thinned([1, 2, 3, 6, 12, 24], quick))
    return Explorer.of("Height is not probability", hint, draw, control)
