"""When an estimate ± t standard errors misdescribes an equation's parameter."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import stats
from scipy.integrate import cumulative_trapezoid

from bayes_compare import api as bc
from bayes_compare.arrays import Array, generator
from bayes_compare.data.text import number
from bayes_compare.fits.fit import Fit
from bayes_compare.fits.plotting import INK
from bayes_compare.report.blocks import Figure, Table, Text
from bayes_compare.report.drawing import image

from .panels import BAYES, COLOURS, GREY, WINE, keyed, panel, points
from .parts import Control, Exercise, Explorer, Lesson, frame, thinned
from .samples import Sample

CODE = """
    import textwrap
    import numpy as np
    import bayes_compare as bc

    Vm, K, noise_sd = 10, 2, 0.3
    noise = np.random.default_rng(1).normal(0, noise_sd, 12)

    def measure(highest):
        x = np.linspace(highest / 12, highest, 12)
        return x, Vm * x / (K + x) + noise

    for highest in (20, 2, 0.5):
        fit = bc.fit(*measure(highest), model="michaelis-menten", noise="constant")
        lower, upper = fit.coefficients().loc["K", ["lower", "upper"]]
        print(f"Up to {highest} mM: K is {lower:.2f} to {upper:.2f}, trusted {fit.trusted}")
        print(textwrap.fill(fit.warnings[0], 72) if fit.warnings else "No warning.")
        print()
"""

DERIVATION = r"""
The rate rises with the concentration $x$ towards a plateau $V_m$, and is half way there at $x = K$:

$$y(x) = V_m g(x) \qquad g(x) = \frac{x}{K + x}$$

Least squares finds the $\hat{K}$ with the smallest sum of squared residuals, $S_0$. The noise
variance is then estimated as $s^2 = S_0/(N - 2)$, as in [lesson 5](05-noise-bias.html). The usual
standard error $e$ comes from the curve's tangent in its parameters, as in [lesson
10](10-networks.html). With $q$ the 97.5% point of Student's t on $N - 2$ degrees of freedom, the
**symmetric interval** is $\hat{K} \pm q e$. It is exact if the curve is linear in its parameters.

To do without the tangent, hold $K$ at another value and fit $V_m$ again. That is a linear problem,
so the least sum of squares has a closed form:

$$S(K) = \sum_i t_i^2 - \frac{(\sum_i g_i t_i)^2}{\sum_i g_i^2} \qquad τ(K) = \frac{\sqrt{S(K) - S_0}}{s}$$

The **profile-likelihood interval** holds every $K$ with $τ(K) < q$. For the tangent, $τ$ is the
distance from $\hat{K}$ in standard errors, and the two intervals are the same.

Now let $K$ grow far beyond every $x$. The curve becomes the straight line $(V_m/K) x$, and $S(K)$
levels off at that line's sum of squares. If $τ$ is still below $q$ there, the interval has no upper
end: the rows **do not determine** $K$.

The posterior integrates where the profile fits. Take flat priors on $V_m$, $K$ and $\ln σ_ν$. The
integrals over $V_m$ and the noise have closed forms, and leave

$$p(K|D) \propto \frac{S(K)^{-(N - 1)/2}}{\sqrt{\sum_i g_i^2}}$$

However good the rows are, this does not fall to zero as $K$ grows. So its area is infinite: it is
**improper** until $K$ has an upper bound or a proper prior.
"""

_MODEL = "michaelis-menten"
# Values of K, from far below every concentration to where the curve is a straight line.
_GRID = np.geomspace(1e-3, 1e5, 4001)
_CONSTANT = "K (mM)"


def _shapes(x: Array, constants: Array) -> Array:
    """g, as (values of K, rows)."""
    return x / (constants[:, None] + x)


def _squares(x: Array, targets: Array, constants: Array) -> Array:
    """S(K), along a last axis that replaces the rows of `targets`."""
    shapes = _shapes(x, constants)
    explained = (targets @ shapes.T) ** 2 / (shapes**2).sum(axis=1)
    return (targets**2).sum(axis=-1, keepdims=True) - explained


def _critical(rows: int) -> float:
    return float(stats.t.ppf(0.975, rows - 2))


@dataclass(frozen=True, eq=False)
class Experiment:
    """Michaelis-Menten rates: the library's fit, and K's profile and posterior on a grid."""

    x: Array
    y: Array

    @cached_property
    def fit(self) -> Fit:
        return bc.fit(self.x, self.y, "evidence", _MODEL, "constant")

    @cached_property
    def tangent(self) -> Array:
        """K's estimate and standard error."""
        return self.fit.coefficients().loc["K", ["estimate", "unshrunk_se"]].to_numpy(float)

    @property
    def symmetric(self) -> Array:
        """The symmetric interval, not cut off at zero."""
        return self.tangent[0] + _critical(len(self.x)) * self.tangent[1] * np.array([-1, 1])

    @property
    def least(self) -> float:
        return float(_squares(self.x, self.y, self.tangent[:1])[0])

    def tau(self, constants: Array) -> Array:
        rise = np.maximum(_squares(self.x, self.y, constants) - self.least, 0)
        return np.sqrt(rise / self.least * (len(self.x) - 2))

    @cached_property
    def profile(self) -> Array:
        """The profile-likelihood interval. Its upper end is infinite if it has none."""
        tau, critical = self.tau(_GRID), _critical(len(self.x))
        best = tau.argmin()
        lower = np.interp(critical, tau[best::-1], _GRID[best::-1], right=0)
        return np.array([lower, np.interp(critical, tau[best:], _GRID[best:], right=np.inf)])

    def posterior(self, bound: float) -> tuple[Array, Array, Array]:
        """Values of K, the density there and its central 95%, for a prior flat up to `bound`."""
        grid = np.r_[_GRID[bound > _GRID], bound]
        density = _squares(self.x, self.y, grid) ** (-(len(self.x) - 1) / 2)
        density /= np.linalg.norm(_shapes(self.x, grid), axis=1)
        mass = cumulative_trapezoid(density, grid, initial=0)
        return grid, density / mass[-1], np.interp([0.025, 0.975], mass / mass[-1], grid)

    def curve(self, constant: float, at: Array) -> Array:
        """The best curve with K held at `constant`."""
        shape = self.x / (constant + self.x)
        return (shape @ self.y) / (shape @ shape) * at / (constant + at)

    @property
    def gives_profile(self) -> bool:
        """Whether the library's upper end is nearer the profile's than the symmetric one."""
        upper = self.fit.coefficients().upper["K"]
        return bool(abs(upper - self.profile[1]) < abs(upper - self.symmetric[1]))

    def says(self, words: str) -> bool:
        return any(words in each for each in self.fit.warnings)

    @property
    def verdict(self) -> str:
        if self.says("do not determine K"):
            return (
                "The library says that the rows do not determine K, and the fit is **not trusted**."
            )
        if self.gives_profile:
            return "The library sees that K is skewed, and **gives the profile interval**."
        return "The library gives the symmetric interval, which is near enough."


def misses(x: Array, targets: Array, truth: float) -> dict[str, Array]:
    """For each interval, the shares of data sets in which it lies wholly below and wholly above
    the true K. `targets` is (data sets, rows)."""
    grid, critical = _GRID[::2], _critical(len(x))
    squares = _squares(x, targets, grid)
    estimates, least = grid[squares.argmin(axis=1)], squares.min(axis=1)
    variance, shapes = least / (len(x) - 2), _shapes(x, estimates)
    lengths = (shapes**2).sum(axis=1, keepdims=True)
    # The curve's derivative in K, less the part that a change of Vm can undo.
    slopes = (shapes * targets).sum(axis=1, keepdims=True) / lengths * shapes**2 / x
    slopes -= (slopes * shapes).sum(axis=1, keepdims=True) / lengths * shapes
    rises = {
        "symmetric": (estimates - truth) ** 2 * (slopes**2).sum(axis=1),
        "profile": _squares(x, targets, np.array([truth]))[:, 0] - least,
    }
    sides = np.array([estimates < truth, estimates > truth])
    return {
        name: (sides & (rise > critical**2 * variance)).mean(axis=1) for name, rise in rises.items()
    }


def lesson(quick: bool) -> Lesson:
    sample, sets = Sample.run(CODE), 2000 if quick else 4000
    plateau, truth, noise_sd = sample["Vm"], sample["K"], sample["noise_sd"]
    found = {h: Experiment(*sample["measure"](h)) for h in (20, 10, 5, 3, 2, 1.5, 1, 0.7, 0.5)}
    wide, short, shortest = found[20], found[1], found[0.5]
    rows = len(wide.x)
    noise = generator(0, "rates").normal(0, noise_sd, (sets, rows))
    missed = {
        highest: misses(each.x, plateau * each.x / (truth + each.x) + noise, truth)
        for highest, each in found.items()
    }
    error = float(np.sqrt(0.025 * 0.975 / sets))
    too_low, too_high = missed[1]["symmetric"]
    bounds, critical = thinned([10, 30, 100, 1000, 10_000], quick), _critical(rows)
    ends = {
        highest: np.array([found[highest].posterior(bound)[2][1] for bound in bounds])
        for highest in (20, 2, 0.5)
    }
    line = float(np.linalg.lstsq(shortest.x[:, None], shortest.y)[1][0])
    level = float(np.sqrt((line / shortest.least - 1) * (rows - 2)))
    least = number(shortest.least, 4)
    rewritten = bc.fit(short.x, short.y, "evidence", "a*x/(1 + r*x)", "constant")
    reciprocal = (
        rewritten.coefficients().loc["r", ["unshrunk_lower", "unshrunk_upper"]].to_numpy(float)
    )
    inverted = 1 / reciprocal[::-1]
    sampled = {
        highest: bc.fit(found[highest].x, found[highest].y, "hmc", "michaelis-menten", "constant")
        for highest in ((20,) if quick else (20, 2, 0.5))
    }
    return Lesson(
        title="When the symmetric error bar misleads",
        question="A fit reports a parameter as an estimate ± an error. When is that the wrong shape?",
        setting=f"""An enzyme's rate is measured at {rows} evenly spaced concentrations, and the
            Michaelis-Menten equation is fitted to find its constant $K$. The rates are simulated
            with $V_m = {plateau}$, $K = {truth}$ mM and a noise sd of {noise_sd}. Only the highest
            concentration changes. Every frame has the same noise, chosen so that the estimate stays
            near the truth and you can watch the error bar alone. All intervals are 95%.""",
        derivation=DERIVATION,
        blocks=[
            _profiles({h: found[h] for h in thinned(list(found), quick)}),
            Text(f"""One data set cannot show which interval is right. So repeat each experiment
                {sets:,} times with fresh noise, and count the misses on each side."""),
            _misses(missed, error),
            _posteriors({highest: found[highest] for highest in ends}, bounds),
            Text("""By default, `hmc` and the bootstrap leave that tail out. They keep each parameter that
                has no bound of its own, here Vm too, within a few times its profile interval. If
                the profile has no end, they use a large multiple of the symmetric interval. They
                warn if their draws or refits come near the limit. A limit adds no knowledge: where
                the rows do not determine K, no method is trusted."""),
            _beside_sampler(found, sampled),
        ],
        sample=sample,
        about_sample="""The default method, `evidence`, checks the symmetric interval against the
            profile, and gives the profile's where the two differ much. It finds those ends a little
            less precisely than this page does. Here is its interval in each of three cases, and
            the first warning, if any.""",
        answer=f"""When the curve is far from linear in the parameter, over the width of the error
            bar. With concentrations up to 20 mM it is nearly linear: the symmetric interval is
            {_span(wide.symmetric)} and the profile's is {_span(wide.profile)}. Up to 1 mM they are
            {_span(short.symmetric)} and {_span(short.profile)}. There the symmetric interval lies
            below the true K in {too_low:.1%} of experiments and above it in {too_high:.1%}, where
            each should be 2.5%. Up to 0.5 mM it is still finite, but the rows give only a lower
            limit.

            So quote the library's interval, and not an estimate ± an error. If the library
            says that a parameter is not determined, another method
            will not help. Measure until the curve levels off, well above K, or state what you know
            as a bound or a prior and report it with the result.""",
        exercises=(
            Exercise(
                f"""With concentrations up to 0.5 mM, the best curve leaves $S_0 =
                {least}$ on {rows} rows. The best straight line through the origin
                leaves {number(line, 4)}, and $q = {number(critical)}$. Has the profile interval an
                upper end? What do these rows measure?""",
                f"""No. The line is the limit of large $K$, so $τ$ levels off at

                $$\\sqrt{{\\frac{{{number(line, 4)} - {least}}}{{{least} / {rows - 2}}}}}
                = {number(level)}$$

                That is below $q$. The rows cannot tell the curve from a line, so they cannot say
                where it levels off. They measure its initial slope, $V_m/K$, and show that $K$ is
                above {number(shortest.profile[0], 2)} mM.""",
            ),
            Exercise(
                f"""Write the same curve as $a x/(1 + r x)$, so that $r = 1/K$. With concentrations
                up to 1 mM, the symmetric interval for $r$ is {_span(reciprocal)}. Turn it into an
                interval for $K$. Does it match the one found before? What is the profile interval
                for $r$?""",
                f"""The reciprocals of its ends give {_span(inverted)}, where the symmetric interval
                for $K$ was {_span(short.symmetric)}. The rows and the best curve are the same, so a
                symmetric interval depends on how the equation is written. The profile does not,
                because it compares curves only by how well they fit. Its interval for $r$ is the
                reciprocal of {_span(short.profile)}, which is {_span(1 / short.profile[::-1])}.""",
            ),
        ),
        sources="""Bates and Watts, Nonlinear Regression Analysis and Its Applications (1988),
            chapter 6.""",
        claims={
            "over a wide range hmc agrees with the profile": np.allclose(
                _ends(sampled[20]), wide.profile, rtol=0.05
            ),
            "the estimate stays near the truth": all(
                abs(each.tangent[0] / truth - 1) < 0.1 for each in found.values()
            ),
            "over a wide range the intervals agree, with no warning": not wide.fit.warnings
            and np.allclose(wide.symmetric, wide.profile, rtol=0.03),
            "over a short range the profile reaches much further up, and the library gives it": (
                short.profile[1] > 2 * short.symmetric[1] and short.gives_profile
            ),
            "a fit is trusted just where the profile has an upper end": all(
                each.fit.trusted == np.isfinite(each.profile[1]) != each.says("do not determine K")
                for each in found.values()
            ),
            "over the shortest range a straight line fits": level < critical
            and np.isinf(shortest.profile[1]),
            "the symmetric interval misses on one side": too_low > 0.05 and too_high < 0.005,
            "the profile interval misses no more often than it promises": all(
                each["profile"].max() < 0.025 + 4 * error for each in missed.values()
            ),
            "over the shortest range it seldom lies above the truth": missed[0.5]["profile"][1]
            < 0.01,
            "over a wide range the bound does not matter": np.ptp(ends[20]) < 0.01 * ends[20][0],
            "up to 2 mM, a distant bound takes over": ends[2][0] < bounds[0] / 2
            and ends[2][-1] > bounds[-1] / 2,
            "over the shortest range the bound sets the upper end": all(
                ends[0.5] > 0.9 * np.array(bounds)
            ),
            "the symmetric interval for 1/K gives another answer": inverted[1]
            > 2 * short.symmetric[1],
        },
    )


def _span(ends: Array) -> str:
    if np.isinf(ends[1]):
        return f"everything above {number(ends[0], 2)}"
    return " to ".join(f"{end:,.0f}" if end >= 100 else number(end) for end in ends)


def _ends(fit: Fit) -> Array:
    return fit.coefficients().loc["K", ["lower", "upper"]].to_numpy(float)


def _beside_sampler(found: dict[float, Experiment], sampled: dict[float, Fit]) -> Table:
    return Table(
        ["Highest concentration", "Symmetric", "Profile", "hmc"],
        [
            [
                f"{highest} mM",
                _span(found[highest].symmetric),
                _span(found[highest].profile),
                _span(_ends(fit)) + ", not trusted" * (not fit.trusted),
            ]
            for highest, fit in sampled.items()
        ],
        "The 95% interval for K, in mM, and what the library's sampler gives with no bound from you.",
        prose=True,
    )


def _profiles(found: dict[float, Experiment]) -> Explorer:
    at, constants = np.geomspace(0.03, 30, 90), np.linspace(0.02, 10, 500)

    def draw(highest: float) -> Figure:
        each = found[highest]
        (estimate, error), critical = each.tangent, _critical(len(each.x))
        curves = panel(
            "concentration, x (mM)",
            (0.03, 30),
            "rate",
            (-1, 16),
            xscale="log",
            yticks=range(0, 16, 5),
        )
        curves.plot(at, each.curve(estimate, at), color=INK, linewidth=1.1, label="best fit")
        lower, upper = (each.curve(end, at) for end in np.minimum(each.profile, _GRID[-1]))
        curves.plot(at, lower, "--", color=WINE, label="K at the profile interval's ends")
        curves.plot(at, upper, "--", color=WINE)
        points(curves, each.x, each.y)
        tau = panel(_CONSTANT, (-1, 10), "τ", (-1, 5), yticks=range(6))
        corners = np.array([-1, estimate, 10])
        tau.plot(corners, np.abs(corners - estimate) / error, color=BAYES, label="symmetric")
        tau.plot(constants, each.tau(constants), "--", color=WINE, label="profile")
        tau.axhline(critical, color=GREY, linewidth=1, label=f"q = {number(critical)}")
        for height, ends, colour in ((-0.3, each.symmetric, BAYES), (-0.7, each.profile, WINE)):
            tau.hlines(height, *np.clip(ends, -1, 10), color=colour, linewidth=4)
        return frame(
            f"""Up to {highest} mM, K is estimated as {number(estimate)}. The symmetric interval is
            {_span(each.symmetric)}, and the profile interval is {_span(each.profile)}.
            {each.verdict}""",
            image(keyed(curves), f"Rates up to {highest} mM, and three curves that fit them"),
            image(keyed(tau), f"K's profile and both intervals, from rates up to {highest} mM"),
        )

    hint = """Step towards lower concentrations. The dashed curves both fit the rows, and part where
        there are none. In the second panel, each interval is where its line lies below q, and is
        drawn as a bar underneath. The tangent always gives two straight arms. The profile's right
        arm sinks until it never reaches q."""
    control = Control("Highest concentration", list(found), "{} mM".format)
    return Explorer.of("Measure less of the curve", hint, draw, control)


def _misses(missed: dict[float, dict[str, Array]], error: float) -> Figure:
    images = []
    for side, word in enumerate(("below", "above")):
        axes = panel(
            "highest concentration (mM)",
            (24, 0.42),
            f"intervals {word} the true K (%)",
            (-0.7, 20),
            xscale="log",
            xticks=[20, 10, 5, 2, 1, 0.5],
            yticks=range(0, 21, 5),
        )
        for name, style, colour in (("symmetric", "s-", BAYES), ("profile", "o--", WINE)):
            shares = [100 * each[name][side] for each in missed.values()]
            axes.plot(list(missed), shares, style, color=colour, markersize=4, label=name)
        axes.axhline(2.5, color=GREY, linewidth=1, label="promised: 2.5%", zorder=0)
        images.append(image(keyed(axes), f"How often each interval lies wholly {word} the true K"))
    return frame(
        f"""The symmetric interval comes to miss on one side only, because a low estimate of K also
        has a small standard error. The profile interval keeps its promise. Over the shortest ranges
        it seldom lies above the truth, because no K makes the curve straighter than a line. A share
        of 2.5% has a standard error of {100 * error:.2f} points here.""",
        *images,
    )


def _posteriors(found: dict[float, Experiment], bounds: list[int]) -> Explorer:
    near, colour = np.linspace(0, 10, 401), COLOURS["hmc"]

    def draw(highest: float, bound: int) -> Figure:
        each = found[highest]
        grid, density, ends = each.posterior(bound)
        tangent = stats.t.pdf(near, len(each.x) - 2, *each.tangent)
        shape = panel(_CONSTANT, (0, 10), "relative density", (0, 1.05))
        shape.plot(near, tangent / tangent.max(), color=BAYES, label="symmetric: Student's t")
        exact = np.interp(near, grid, density)
        shape.plot(near, exact / exact.max(), "--", color=colour, label="posterior")
        mass = panel(_CONSTANT, (0.1, 2e4), "probability below K", (-0.03, 1.03), xscale="log")
        below = cumulative_trapezoid(density, grid, initial=0)
        mass.plot(grid, below, "--", color=colour, label="posterior")
        mass.axvspan(*ends, color=colour, alpha=0.2, lw=0, label="central 95%")
        mass.axvline(bound, color=GREY, linewidth=1.5, label="bound")
        return frame(
            f"""With concentrations up to {highest} mM and K below {bound:,} mM, the posterior's
            interval is {_span(ends)}. The profile interval is {_span(each.profile)}.""",
            image(keyed(shape), f"K's posterior and Student's t, from rates up to {highest} mM"),
            image(keyed(mass), f"K's cumulative posterior probability, with a bound of {bound}"),
        )

    hint = """This is the posterior of the derivation, found by quadrature. Raise the upper bound on
        K. With concentrations up to 20 mM, the interval does not move. Up to 2 mM the peak is
        skewed, and a distant bound lets a tail too low to see outweigh it. Up to 0.5 mM, the
        interval's upper end is little else than the bound that you chose."""
    return Explorer.of(
        "Bound the posterior",
        hint,
        draw,
        Control("Highest concentration", list(found), "{} mM".format, ordered=False),
        Control("Upper bound on K", bounds, "{:,} mM".format),
    )
