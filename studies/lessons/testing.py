"""Why held-out rows cannot test a parameter's interval, and a simulation can."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from bayes_compare.arrays import Array, generator
from bayes_compare.report.blocks import Figure, Image
from bayes_compare.report.drawing import image

from .panels import BAYES, WINE, Z, band, keyed, panel, points, truth
from .parts import Control, Exercise, Explorer, Lesson, frame, thinned
from .samples import Sample

CODE = """
    import numpy as np
    import bayes_compare as bc

    class Overconfident:
        \"\"\"Least squares, with the weights' error bars cut to 40%.\"\"\"

        name = "overconfident"

        def fit(self, model, data, rng):
            design = model.mean.features(data.x)
            weights, squares, *_ = np.linalg.lstsq(design, data.y)
            variance = squares[0] / (len(data) - 2)
            axes = 0.4 * np.linalg.cholesky(variance * np.linalg.inv(design.T @ design))
            posterior = bc.Posterior(weights[None], -np.log([[variance]]), axes=axes)
            return bc.Fit.of(model, data, posterior)

    x = np.linspace(0, 4, 100)
    y = 0.5 * x + np.random.default_rng(0).normal(size=100)
    methods = ["evidence", Overconfident()]
    result = bc.compare(x, y, model="~ x", noise="constant", methods=methods)

    held_out = result.table().coverage
    simulated = result.simulate(100, methods=methods, jobs=1).coverage
    for name in held_out.index:
        rows, slopes = held_out[name], simulated[name, "x"]
        print(f"{name}: {rows:.0%} of held-out rows, {slopes:.0%} of slopes")
"""

DERIVATION = r"""
A held-out row tests the interval for a new target. Its variance has the two parts of
[lesson 4](04-two-parts.html). With $k$ weights and $N$ rows, the curve's part is on average $k/N$
of the noise's:

$$σ_t^2 = σ_ν^2 + σ_w^2 \approx σ_ν^2 (1 + k/N)$$

Now suppose that a method gets the noise right, but multiplies the error bar of every weight by $c$. Its
prediction interval is then too short by the factor

$$\sqrt{\frac{1 + c^2 k/N}{1 + k/N}}$$

This tends to 1 as the rows grow, **whatever $c$ is**. The interval for a slope has no noise in it, so it is
too short by $c$ itself, for any $N$. With $Φ$ the Gaussian's distribution function, a 95% interval that is
too short by a factor $f$ contains the truth with probability

$$2Φ(1.96 f) - 1$$

There is a second obstacle. All held-out rows are predicted from one fitted line, so together they witness a
single error of the slope. Coverage is a share of *repeated* experiments. To count it you need many data sets
whose true slope is known, and only a **simulation** has those.
"""

_SLOPE, _SETS, _SHOWN, _HELD_OUT = 0.5, 4000, 40, 200
_GRID = np.linspace(0, 4, 30)


@dataclass(frozen=True, eq=False)
class _Trials:
    """Least squares on many data sets with a known noise sd of one, and a new row for each."""

    x: Array
    lines: Array
    new_x: Array
    new_y: Array

    @classmethod
    def of(cls, rows: int) -> "_Trials":
        rng, x = generator(0, "testing", rows), np.linspace(0, 4, rows)
        lines = np.polyfit(x, _SLOPE * x[:, None] + rng.normal(size=(rows, _SETS)), 1)
        new_x = rng.uniform(0, 4, _SETS)
        return cls(x, lines, new_x, _SLOPE * new_x + rng.normal(size=_SETS))

    @property
    def slope_sd(self) -> float:
        return float((len(self.x) * self.x.var()) ** -0.5)

    def total_sd(self, at: Array, factor: float) -> Array:
        function_variance = 1 / len(self.x) + ((at - self.x.mean()) * self.slope_sd) ** 2
        return np.sqrt(1 + factor**2 * function_variance)

    def rows_covered(self, factor: float) -> float:
        errors = self.new_y - self.lines[0] * self.new_x - self.lines[1]
        return float(np.mean(np.abs(errors) < Z * self.total_sd(self.new_x, factor)))

    def slopes_covered(self, factor: float) -> Array:
        return np.abs(self.lines[0] - _SLOPE) < Z * factor * self.slope_sd


def _coverage(factor: float) -> float:
    """Of a 95% interval that is too short by this factor."""
    return float(2 * ndtr(Z * factor) - 1)


def _prediction_coverage(factor: float, rows: int) -> float:
    return _coverage(np.sqrt((1 + factor**2 * 2 / rows) / (1 + 2 / rows)))


def lesson(quick: bool) -> Lesson:
    trials = {rows: _Trials.of(rows) for rows in (10, 100)}
    factors = thinned([1.0, 0.7, 0.5, 0.3, 0.1], quick)
    sample, many, least = Sample.run(CODE), trials[100], factors[-1]
    halved, shortfall = _prediction_coverage(0.5, 100), 0.95 - _prediction_coverage(0.5, 100)
    needed = [4 * 0.95 * 0.05 / gap**2 for gap in (shortfall, 0.95 - _coverage(0.5))]
    error = np.sqrt(0.25 / _SETS)
    return Lesson(
        title="What held-out rows cannot test",
        question="A model predicts 95% of new rows. Can you then trust its error bar for the slope?",
        setting=f"""A line is fitted to rows whose noise is known. One method is right, and the others have
            its error bars for the weights multiplied by a factor below one. Each is tested in two ways:
            on held-out rows, and on {_SETS:,} simulated data sets.""",
        derivation=DERIVATION,
        blocks=[_explorer(trials, factors)],
        sample=sample,
        about_sample="""A method that is wrong on purpose, beside the library's. `compare` scores both on
            held-out rows. `simulate` draws a true line from the posterior, makes new targets at the same
            inputs, fits again, and counts how often each interval contains that truth.""",
        answer=f"""No. With 100 rows, a method whose error bars for the weights are {least:.0%} of the right
            size still covers {many.rows_covered(least):.1%} of new rows, against
            {many.rows_covered(1):.1%} for the right method. Its interval contains the true slope in
            {many.slopes_covered(least).mean():.0%} of data sets. Held-out rows test the noise, and hardly
            anything else. To test the interval that you will quote, simulate your own design. That has a
            limit too: the truths come from the fitted model, so it cannot show that the model is wrong.""",
        exercises=(
            Exercise(
                """With 100 rows and two weights, a method's error bars for the weights are half of what they
                should be. What share of new rows does it cover, and what share of true slopes?""",
                f"""The prediction interval is too short by $\\sqrt{{1.005/1.02}}$, so it covers
                {halved:.1%} of new rows. The slope's is too short by a half, and covers
                {_coverage(0.5):.0%}. Set the factor to 0.5 to see both.""",
            ),
            Exercise(
                """A share near 95% from $n$ independent trials has the standard error
                $\\sqrt{0.95 × 0.05/n}$. How many held-out rows would show that method's shortfall, by two
                standard errors? How many simulated data sets?""",
                f"""The shortfall on new rows is {100 * shortfall:.2f} of a point, which takes about
                {round(needed[0], -3):,.0f} rows. That on slopes is
                {100 * (0.95 - _coverage(0.5)):.0f} points,
                which {np.ceil(needed[1]):.0f} data sets would already begin to show. The rows would also
                have to come from many separate fits.""",
            ),
        ),
        sources="T. P. Morris, I. R. White and M. J. Crowther, Statistics in Medicine 38, 2019.",
        claims={
            "the slope's coverage follows the formula at any number of rows": all(
                abs(each.slopes_covered(c).mean() - _coverage(c)) < 4 * error
                for each in trials.values()
                for c in factors
            ),
            "so does that of new rows": all(
                abs(each.rows_covered(c) - _prediction_coverage(c, rows)) < 2 * error
                for rows, each in trials.items()
                for c in factors
            ),
            "held-out rows do not expose the sample's method": np.ptp(sample["held_out"]) <= 0.03,
            "its simulation does": sample["simulated"]["overconfident", "x"]
            < 0.75
            < sample["simulated"]["evidence", "x"] - 0.1,
        },
    )


def _explorer(trials: dict[int, _Trials], factors: list[float]) -> Explorer:
    def draw(rows: int, factor: float) -> Figure:
        found = trials[rows]
        return frame(
            f"""Over all the data sets, the prediction intervals contain {found.rows_covered(factor):.1%} of
            new rows, and the slope's intervals contain the true slope in
            {found.slopes_covered(factor).mean():.0%}.""",
            _predictions(found, factor),
            _slopes(found, factor),
        )

    hint = """Shrink the error bars of the weights. The prediction interval on the first panel hardly moves,
        and with more rows it moves less. On the second, each line is one data set's interval for
        the slope."""
    return Explorer.of(
        "Two tests of one method",
        hint,
        draw,
        Control("Training rows", list(trials), ordered=False),
        Control("Factor on the weights' error bars, c", factors, "{:g}".format),
    )


def _predictions(found: _Trials, factor: float) -> Image:
    axes, mean = panel("input, x", (0, 4), "target", (-4, 6)), np.polyval(found.lines[:, 0], _GRID)
    band(axes, _GRID, mean, found.total_sd(_GRID, factor), BAYES, "95% for a new target")
    truth(axes, _GRID, _SLOPE * _GRID)
    points(axes, found.new_x[:_HELD_OUT], found.new_y[:_HELD_OUT], "held out")
    return image(keyed(axes), "Held-out rows against one fit's prediction interval")


def _slopes(found: _Trials, factor: float) -> Image:
    axes = panel("slope", (-0.6, 1.6), "simulated data set", (0, _SHOWN + 1))
    slopes, reach = found.lines[0, :_SHOWN], Z * factor * found.slope_sd
    covered, sets = found.slopes_covered(factor)[:_SHOWN], np.arange(1, _SHOWN + 1)
    for chosen, colour, label in ((covered, BAYES, "contains it"), (~covered, WINE, "misses")):
        ends = slopes[chosen] - reach, slopes[chosen] + reach
        axes.hlines(sets[chosen], *ends, color=colour, linewidth=2, label=label)
    truth(axes, [_SLOPE, _SLOPE], [0, _SHOWN + 1])
    return image(keyed(axes), f"The slope's interval on each of {_SHOWN} simulated data sets")
