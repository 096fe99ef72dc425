"""The bootstrap measures how much a fit varies, and not how far it is from the truth."""

from dataclasses import dataclass

import numpy as np

from bayes_compare import api as bc
from bayes_compare.arrays import Array, generator
from bayes_compare.data.text import number
from bayes_compare.fits.fit import Fit
from bayes_compare.fits.plotting import INK
from bayes_compare.fits.transformed import predictor_of
from bayes_compare.inference.solvers.dense.objective import Objective
from bayes_compare.inference.solvers.dense.refits import Ridge
from bayes_compare.report.blocks import Figure, Table
from bayes_compare.report.drawing import image

from .panels import COLOURS, GREY, WINE, Z, curve, keyed, panel, points, truth
from .parts import Control, Exercise, Explorer, Lesson, frame, thinned
from .samples import Sample

CODE = """
    import numpy as np
    import bayes_compare as bc

    rng = np.random.default_rng(3)
    x, noise_sd = rng.uniform(-3, 3, 60), 0.3
    y = np.sin(x) + rng.normal(0, noise_sd, 60)

    fits = {}
    for model in ("rbf:6", "linear"):
        fits[model] = bc.fit(x, y, "bootstrap", model, noise="constant")
        at = fits[model].predict([1.5]).isel(row=0)
        print(f"{model:6}  {at['mean']:.2f} +- {at['function_sd']:.2f}  truth {np.sin(1.5):.2f}")
"""

DERIVATION = r"""
Imagine repeating the whole experiment many times, and fitting a curve $y(x)$ to each data set.
Write angle brackets for the average over repeats, and $f(x)$ for the truth. Add and subtract $⟨y⟩$
inside the squared error. The cross term averages to zero, which leaves a **variance** and a squared
**bias**:

$$⟨(y - f)^2⟩ = ⟨(y - ⟨y⟩)^2⟩ + (⟨y⟩ - f)^2$$

You have only one data set. The bootstrap lets it stand in for the population: draw $N$ rows from it
**with replacement**, refit, and do that $B$ times. The mean and spread of the refitted curves $y_b$
are

$$\bar{y} = \frac{1}{B} \sum_b y_b \qquad σ_w^2 = \frac{1}{B} \sum_b (y_b - \bar{y})^2$$

That imitates the variance term. The truth appears nowhere in it, so it says nothing of the bias. It
also leaves out the noise on a new target. For that, note that a given row escapes all $N$ draws
with probability

$$(1 - 1/N)^N \approx 1/e$$

So each row is **out of bag** for about a third of the curves, and can test them. The library
estimates the noise from those errors, less the part that the spread of the curves already explains.
It also makes the usual small-sample correction. A fit with $γ$ effective parameters leaves residuals
that are too small, so $σ_w^2$ is multiplied by $N / (N - γ)$, and the intervals are widened as
Student's t is with $N - γ$ degrees of freedom.
"""

_GRID, _COLOUR = np.linspace(-3, 3, 61), COLOURS["bootstrap"]
_GAP = (-1.0, 1.0)
# The share of a Gaussian within one sd. Quantiles stand in for moments, which one wild fit would swamp.
_ONE_SD = 0.683
_WILD = 5


@dataclass(frozen=True)
class _Case:
    name: str
    model: str
    gap: bool = False

    @property
    def judged(self) -> Array:
        """Where on the grid the case is scored: the central half of the gap, or else all but the ends."""
        return np.abs(_GRID - np.mean(_GAP)) < 0.55 if self.gap else np.abs(_GRID) < 2.55

    def inputs(self, rng: np.random.Generator, rows: int) -> Array:
        width = self.gap * (_GAP[1] - _GAP[0])
        x = rng.uniform(-3, 3 - width, rows)
        return x + width * (x > _GAP[0])


_CASES = (
    _Case("a suitable model", "rbf:6"),
    _Case("too stiff a model", "linear"),
    _Case("narrow bumps and a gap", "rbf:25", gap=True),
)


@dataclass(frozen=True, eq=False)
class _Repeats:
    """Fresh experiments. `errors` and `sds` are (data sets, grid). `example` has the median sd."""

    example: Fit
    errors: Array
    sds: Array
    judged: Array

    @classmethod
    def of(cls, case: _Case, method: str, sample: Sample, sets: int) -> "_Repeats":
        fits = []
        for seed in range(sets):
            rng = generator(seed, "experiment")
            x = case.inputs(rng, len(sample["x"]))
            y = np.sin(x) + rng.normal(0, sample["noise_sd"], len(x))
            fits.append(bc.fit(x, y, method, case.model, "constant", seed))
        found = [predictor_of(fit).moments(_GRID[:, None]) for fit in fits]
        means, sds = (np.array([at[name] for at in found]) for name in ("mean", "function_sd"))
        middling = np.argsort(sds[:, case.judged].mean(axis=1))[sets // 2]
        return cls(fits[middling], means - np.sin(_GRID), sds, case.judged)

    @property
    def profiles(self) -> Array:
        """At each input: the reported sd, the real spread of the fit, and its error."""
        real = np.abs([self.errors - np.median(self.errors, axis=0), self.errors])
        return np.vstack([np.median(self.sds, axis=0), np.quantile(real, _ONE_SD, axis=1)])

    @property
    def typical(self) -> Array:
        return np.sqrt(np.mean(self.profiles[:, self.judged] ** 2, axis=1))

    @property
    def covered(self) -> Array:
        """For each data set, the share of the truth that the band holds."""
        return (np.abs(self.errors) < Z * self.sds)[:, self.judged].mean(axis=1)

    @property
    def coverage(self) -> str:
        error = self.covered.std(ddof=1) / np.sqrt(len(self.covered))
        return f"{self.covered.mean():.1%}" + (f" ± {error:.1%}" if error else "")


def lesson(quick: bool) -> Lesson:
    sample, sets = Sample.run(CODE), 20 if quick else 150
    repeats, bayes = (
        {case: _Repeats.of(case, method, sample, sets) for case in _CASES}
        for method in ("bootstrap:replicates=50" if quick else "bootstrap", "evidence")
    )
    good, stiff, gap = repeats.values()
    rows = len(sample["x"])
    return Lesson(
        title="The bootstrap",
        question="Can you get an error bar with no prior, just by refitting? What would it miss?",
        setting=f"""The data are {rows} rows simulated from a sine, with a noise sd of
            {sample["noise_sd"]:g}. Because they are simulated, we can also do what the bootstrap
            only imitates, and repeat the experiment. Each fit is least squares with a penalty on
            the weights, chosen by cross-validation.""",
        derivation=DERIVATION,
        blocks=[
            _resamples(sample["fits"]["rbf:6"], quick),
            _cases(repeats, sets),
            Table(
                ["Case", "bootstrap", "evidence"],
                [[case.name, repeats[case].coverage, bayes[case].coverage] for case in _CASES],
                f"""How much of the true curve lies within 1.96 function sds of the fit, over {sets}
                experiments, with standard errors. The aim is 95%. The last case is scored over the
                central half of the gap.""",
            ),
        ],
        sample=sample,
        about_sample="Both models report a small function sd. Only one of them is near the truth.",
        answer=f"""Yes, and it measures how much the fit would change with new data. It misses any
            error that all the refits share. For the straight line it reports an sd of
            {number(stiff.typical[0], 2)} when the error is {number(stiff.typical[2], 2)}. Over the
            central half of the gap it reports {number(gap.typical[0], 2)} when the error is
            {number(gap.typical[2], 2)}. Here the evidence covers the truth in the gap, because its
            prior admits curves that no resample suggests. That helps only if the truth is among
            those curves: for the straight line, it fails just as the bootstrap does.""",
        exercises=(
            Exercise(
                f"How many distinct rows does a resample of these {rows} rows hold, on average?",
                f"""Each row is left out with probability (1 − 1/{rows}) to the power {rows}, which
                is {(1 - 1 / rows) ** rows:.3f}. That leaves
                {rows * (1 - (1 - 1 / rows) ** rows):.1f} distinct rows.""",
            ),
            Exercise(
                """The straight line's band misses most of the truth. Would more resamples help?
                Would more rows?""",
                """Neither. More resamples only measure the same spread more precisely. More rows
                shrink the variance and leave the bias, so the band gets narrower and misses more.
                Change the model. The warning sign is in the residuals, which follow a pattern.""",
            ),
        ),
        sources="the thesis, section 1.7.2.",
        claims={
            "the bootstrap sd is near the real spread of the fit": all(
                0.6 < each.typical[0] / each.typical[1] < 1.6 for each in (good, stiff)
            ),
            "a suitable model's band holds most of the truth": good.covered.mean() > 0.85,
            "a line's band misses most of the truth": stiff.covered.mean() < 0.5,
            "in the gap the error far exceeds the bootstrap sd": gap.typical[2]
            > 2 * gap.typical[0],
            "the evidence does better in the gap": (
                bayes[_CASES[2]].covered.mean() > gap.covered.mean() + 0.2
            ),
            "the evidence does not rescue the line": bayes[_CASES[1]].covered.mean() < 0.5,
        },
    )


def _resamples(fit: Fit, quick: bool) -> Explorer:
    data, model, rows = fit.data, fit.parts[0].model, len(fit.data)
    shown = thinned([1, 2, 3, 4, 5, 10, 20, 50], quick)
    counts = generator(0, "resamples").multinomial(rows, np.full(rows, 1 / rows), shown[-1])
    weights, scaling = Ridge(Objective(model, data)).pairs(counts), data.scaling
    members = model.mean.values(weights, scaling.inputs(_GRID[:, None]))
    members = members * scaling.target_scale + scaling.target_shift

    def draw(count: int) -> Figure:
        drawn, axes = counts[count - 1], panel("input, x", (-3.1, 3.1), "target", (-2, 2))
        x, y, out = data.inputs[:, 0], data.target, drawn == 0
        axes.plot(_GRID, members[:count].T, color=_COLOUR, alpha=0.3, linewidth=0.8)
        axes.plot(_GRID, members[count - 1], color=_COLOUR, linewidth=2.2, label="this refit")
        axes.scatter(x[~out], y[~out], 12 * drawn[~out], color=INK, lw=0, label="drawn", zorder=3)
        axes.plot(x[out], y[out], "x", color=GREY, markersize=4, label="out of bag")
        caption = f"""Resample {count} leaves out {out.sum()} of the {rows} rows, and draws one row
            {drawn.max()} times."""
        if count > 1:
            spread = np.sqrt(members[:count].var(axis=0).mean())
            caption += f" The {count} curves so far have a typical sd of {number(spread, 2)}."
        return frame(
            caption, image(keyed(axes), f"Resample {count}, its curve and the earlier curves")
        )

    hint = (
        "A larger dot is a row that was drawn more often. Earlier refits stay behind as thin lines."
    )
    return Explorer.of("Resample and refit", hint, draw, Control("Resample", shown))


def _cases(repeats: dict[_Case, _Repeats], sets: int) -> Explorer:
    def draw(case: _Case) -> Figure:
        found, fit = repeats[case], repeats[case].example
        bands = panel("input, x", (-3.1, 3.1), "target", (-2, 2))
        curve(
            bands,
            _GRID,
            predictor_of(fit).moments(_GRID[:, None]),
            _COLOUR,
            "bootstrap, ± 1.96 function sd",
        )
        truth(bands, _GRID, np.sin(_GRID))
        points(bands, fit.data.inputs, fit.data.target)
        sizes = panel("input, x", (-3.1, 3.1), "sd or error", (0, 1.1))
        reported, spread, error = found.profiles
        sizes.plot(_GRID, spread, color=GREY, linewidth=3.5, label="real spread of the fit")
        sizes.plot(_GRID, reported, color=_COLOUR, label="bootstrap sd")
        sizes.plot(_GRID, error, "--", color=WINE, label="real error")
        reported, spread, error = (number(each, 2) for each in found.typical)
        where = "on average over the central half of the gap" if case.gap else "away from the ends"
        wild = int(np.sum(found.sds[:, case.judged].max(axis=1) > _WILD))
        exception = (
            f"""In {wild} of the experiments it goes to the other extreme, with an sd above {_WILD}:
            the penalty is too weak, and the refits fly apart."""
            if wild
            else ""
        )
        return frame(
            f"""With {case.name} (`{case.model}`), the bootstrap typically reports an sd of
            {reported} {where}. The fit
            really varies by {spread}, and its error is {error}. {exception}""",
            image(keyed(bands), f"One bootstrap band against the truth, with {case.name}"),
            image(keyed(sizes), f"Reported sd, real spread and real error, with {case.name}"),
        )

    hint = f"""The first panel is one typical experiment. The second sums up {sets} of them, each
        with new inputs and new noise. It shows the median bootstrap sd, and the distances within
        which {_ONE_SD:.0%} of the fits lie from their own median (the spread) and from the truth
        (the error). Where the error exceeds the spread, the cause is bias."""
    control = Control("Case", _CASES, lambda case: case.name, ordered=False)
    return Explorer.of("Check it against real repeats", hint, draw, control)
