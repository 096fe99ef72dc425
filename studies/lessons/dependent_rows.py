"""Why rows that share their noise count for less."""

from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from scipy import stats

from bayes_compare import api as bc
from bayes_compare.arrays import Array, generator
from bayes_compare.data.text import number
from bayes_compare.fits.fit import Fit
from bayes_compare.fits.plotting import INK
from bayes_compare.report.blocks import Figure, Image
from bayes_compare.report.drawing import image

from .panels import BAYES, WINE, keyed, panel, points, truth
from .parts import Control, Exercise, Explorer, Lesson, frame, thinned
from .samples import Sample

CODE = """
    import numpy as np
    import bayes_compare as bc

    rng = np.random.default_rng(0)
    site = np.arange(10).repeat(20)  # 20 rows at each of 10 sites
    x = np.linspace(0, 4, 10)[site]
    y = 0.5 * x + rng.normal(size=10)[site] + rng.normal(size=200)
    table = {"x": x, "site": site, "y": y}

    fits = [bc.fit(table, model="y ~ x", noise="constant", group=by) for by in (None, "site")]
    for fit in fits:
        slope = fit.coefficients().loc["x"]
        print(f"{slope.lower:.2f} to {slope.upper:.2f}", [each.code for each in fit.checks])
"""

DERIVATION = r"""
Average $N$ rows whose errors each have the variance $σ^2$. The variance of a sum is the sum of all the
covariances, of every row with every row:

$$\text{Var}(\bar{t}) = \frac{σ^2}{N^2} \sum_i \sum_j r_{ij}$$

Here $r_{ij}$ is the correlation of two rows' errors. For independent rows only the $N$ terms with $i = j$
remain, which gives the familiar $σ^2/N$. Errors that are alike do not cancel, and add more terms.

Suppose that the rows come in groups of $m$, such as repeats at one site, and that two rows of one
group have the correlation $ρ$. Each row then has $m - 1$ partners:

$$\text{Var}(\bar{t}) = \frac{σ^2}{N} (1 + (m - 1) ρ)$$

The factor in brackets is the **design effect**. $N$ divided by it is the **effective number of rows**: so
many independent ones would give the same error bar. With $G$ groups it never passes $G/ρ$, however many
repeats are made.

In a series where neighbours have the correlation $ρ$, and rows $k$ apart have $ρ^k$, each row has
partners on both sides. For a long series, the design effect is:

$$1 + 2ρ + 2ρ^2 + … = \frac{1 + ρ}{1 - ρ}$$

The same factors hold for a slope, if its input is the same throughout each group, or changes slowly
along the series. The cure is to put the correlations into the likelihood. The precision of the weights
then has $Φ^T V^{-1} Φ$ in place of $β Φ^T Φ$, where $V$ is the covariance of the errors.
"""

_SLOPE, _SITES, _SHARED, _LENGTH, _REPEATS = 0.5, 10, 0.5, 100, 2000
_GRID = np.linspace(0, 4, 30)


@dataclass(frozen=True, eq=False)
class _Design:
    """Least squares on many data sets whose errors have a variance of one, and both fits to the first.

    effect: the exact variance of the slope, over what independent rows would give.
    """

    slopes: Array
    errors: Array
    rows: int
    effect: float
    ignored: Fit
    modelled: Fit

    @classmethod
    def of(cls, x: Array, correlations: Array, **structure: Array) -> "_Design":
        normals = generator(0, "dependent rows", len(x)).normal(size=(_REPEATS, len(x)))
        targets = _SLOPE * x + normals @ np.linalg.cholesky(correlations).T
        (slopes, _), squares, *_ = np.polyfit(x, targets.T, 1, full=True)
        errors = np.sqrt(squares / (len(x) - 2) / len(x) / x.var())
        group, time = structure.get("group"), structure.get("time")
        return cls(
            slopes,
            errors,
            len(x),
            _design_effect(x - x.mean(), correlations),
            bc.fit(x, targets[0], "evidence", "~ x", "constant"),
            bc.fit(x, targets[0], "evidence", "~ x", "constant", group=group, time=time),
        )

    @property
    def coverage(self) -> float:
        reach = stats.t(self.rows - 2).ppf(0.975) * self.errors
        return float(np.mean(np.abs(self.slopes - _SLOPE) < reach))

    @property
    def simulated_effect(self) -> float:
        return float(self.slopes.var() * self.rows * self.ignored.data.inputs.var())

    @property
    def widening(self) -> float:
        wide, narrow = (each.coefficients().sd["x"] for each in (self.modelled, self.ignored))
        return float(wide / narrow)


def _design_effect(weights: Array, correlations: Array) -> float:
    """Of an estimate that is this weighted sum of the rows."""
    return float(weights @ correlations @ weights / (weights @ weights))


def _within_sites(sites: int, size: int) -> Array:
    """The correlations of rows that come site by site."""
    return np.kron(np.eye(sites), _SHARED + (1 - _SHARED) * np.eye(size))


def _worth(sites: int, size: int) -> float:
    """The effective number of rows."""
    return sites * size / _design_effect(np.ones(sites * size), _within_sites(sites, size))


def _crossed_effects() -> tuple[float, float, float]:
    """Of the slope, the mean and the intercept, when every site has the same ten inputs from 0 to 4."""
    x, correlations = np.tile(np.linspace(0, 4, 10), _SITES), _within_sites(_SITES, 10)
    slope, intercept = np.linalg.pinv(np.vander(x, 2))
    return (
        _design_effect(slope, correlations),
        _design_effect(np.ones(len(x)), correlations),
        _design_effect(intercept, correlations),
    )


def _sites(size: int) -> _Design:
    site = np.arange(_SITES).repeat(size)
    return _Design.of(np.linspace(0, 4, _SITES)[site], _within_sites(_SITES, size), group=site)


def _series(correlation: float) -> _Design:
    steps = np.arange(_LENGTH)
    correlations = correlation ** np.abs(steps[:, None] - steps)
    return _Design.of(np.linspace(0, 4, _LENGTH), correlations, time=steps)


def lesson(quick: bool) -> Lesson:
    sites = {size: _sites(size) for size in thinned([2, 3, 5, 10, 20, 40], quick)}
    series = {rho: _series(rho) for rho in thinned([0.0, 0.2, 0.4, 0.5, 0.6, 0.7, 0.8], quick)}
    size, rho = max(sites), max(series)
    most, slowest = sites[size], series[rho]
    now, repeated, spread = _worth(_SITES, 10), _worth(_SITES, 20), _worth(2 * _SITES, 10)
    of_slope, of_mean, of_intercept = _crossed_effects()
    sample = Sample.run(CODE)
    return Lesson(
        title="Why rows that are not independent count for less",
        question="Four times the rows should halve an error bar. When do they hardly shorten it at all?",
        setting=f"""Every lesson so far gave each row an error of its own. But repeats at one site share
            that site's quirks, and today's weather lingers into tomorrow. Each frame here fits a line
            to one such data set, and sums up least squares on {_REPEATS:,} more.""",
        derivation=DERIVATION,
        blocks=[_by_site(sites), _in_time(series)],
        sample=sample,
        about_sample="""The same rows, first taken as independent and then by site. The true slope is 0.5.
            The first fit sees in its residuals that rows of one site go together, and has the
            finding `groups`.
            Each site has one input, so its offset also looks like a bend in the curve: hence
            `lack-of-fit`.""",
        answer=f"""When the new rows repeat the old ones' errors. {most.rows} rows at {_SITES} sites are
            worth {most.rows / most.effect:.0f} independent ones here, and an interval that counts all
            {most.rows} holds the true slope in {most.coverage:.0%} of data sets. In a series with a
            correlation of {rho} it holds it in {slowest.coverage:.0%}. The estimate stays right on
            average, and the residuals have the right size. Only the error bar is wrong.""",
        exercises=(
            Exercise(
                f"""You have 10 rows at each of {_SITES} sites, with $ρ = {_SHARED}$, and can afford 100
                more. Compare 10 more at each site with 10 rows at each of {_SITES} new sites.""",
                f"""The 100 rows are worth 100 / 5.5 = {now:.0f} now. With 20 at each site, 200 / 10.5 =
                {repeated:.0f}. With twice the sites, 200 / 5.5 = {spread:.0f}. More repeats shorten the error
                bar by {1 - (now / repeated) ** 0.5:.0%}, and more sites by
                {1 - (now / spread) ** 0.5:.0%}.""",
            ),
            Exercise(
                """Each site is now measured at several inputs, the same ones everywhere. Does ignoring the
                sites still make the slope's error bar too short?""",
                f"""No: it makes it too long. A site's offset moves all its rows alike, so it cancels from
                the slope, whose variance falls by the factor $1 - ρ$. This is why a paired test beats an
                unpaired one. The mean of all rows keeps the whole design effect, which with ten inputs from
                0 to 4 is {of_mean:.1f}. The intercept depends on both, and its effect is
                {of_intercept:.2f}.""",
            ),
        ),
        sources="L. Kish, Survey Sampling, 1965; and N. M. Laird and J. H. Ware, Biometrics 38, 1982.",
        claims={
            "the simulated slopes scatter as the design effect says": all(
                abs(each.simulated_effect / each.effect - 1) < 0.12
                for each in (*sites.values(), *series.values())
            ),
            "the first exercise agrees with the slider": all(
                np.isclose(each.rows / each.effect, _worth(_SITES, m)) for m, each in sites.items()
            ),
            "sites that cross the input shrink the slope's variance by 1 − ρ": np.isclose(
                of_slope, 1 - _SHARED
            ),
            "the sample's first fit has the two findings, and the second none": [
                [each.code for each in fit.checks] for fit in sample["fits"]
            ]
            == [["groups", "lack-of-fit"], []],
            "the design effect of groups is 1 + (m − 1)ρ": all(
                abs(each.effect / (1 + (m - 1) * _SHARED) - 1) < 1e-9 for m, each in sites.items()
            ),
            "that of a series is near (1 + ρ)/(1 − ρ)": all(
                abs(each.effect * (1 - r) / (1 + r) - 1) < 0.2 for r, each in series.items()
            ),
            "independent rows are covered 95% of the time": abs(series[0.0].coverage - 0.95)
            < 0.015,
            "more repeats make the coverage worse": most.coverage
            < sites[min(sites)].coverage - 0.2,
            "modelling the dependence widens the band": min(most.widening, slowest.widening) > 2,
        },
    )


def _fits(design: _Design, label: str) -> Image:
    axes, data = panel("input, x", (-0.2, 4.2), "target", (-3.5, 5.5)), design.ignored.data
    for fit, colour, name in ((design.modelled, BAYES, label), (design.ignored, WINE, "ignored")):
        at = fit.predict(_GRID)
        lower, upper = at.function_lower, at.function_upper
        axes.fill_between(_GRID, lower, upper, color=colour, alpha=0.35, linewidth=0, label=name)
    truth(axes, _GRID, _SLOPE * _GRID)
    points(axes, data.inputs, data.target)
    return image(keyed(axes), f"The line's 95% band with the dependence ignored, and {label}")


def _scatter(design: _Design) -> Image:
    axes: Axes = panel("estimated slope", (-0.4, 1.4), "density", (0, 10))
    edges, grid = np.linspace(-0.4, 1.4, 46), np.linspace(-0.4, 1.4, 240)
    heights = np.histogram(design.slopes, edges)[0] / _REPEATS / np.diff(edges)
    axes.stairs(heights, edges, color=INK, linewidth=1.3, label="real scatter")
    claimed = stats.norm.pdf(grid, _SLOPE, np.median(design.errors))
    axes.plot(grid, claimed, color=WINE, label="claimed, if ignored")
    return image(
        keyed(axes, 2), "The scatter of the slope over data sets, and what its error bar claims"
    )


def _measured(design: _Design) -> str:
    return f"""The {design.rows} rows are worth {design.rows / design.effect:.0f} independent ones. Taken
        as independent, their 95% interval holds the true slope in {design.coverage:.0%} of data sets.
        On the one shown, modelling the dependence multiplies the slope's sd by
        {number(design.widening, 2)}."""


def _by_site(sites: dict[int, _Design]) -> Explorer:
    def draw(size: int) -> Figure:
        found = sites[size]
        return frame(_measured(found), _fits(found, "by site"), _scatter(found))

    hint = f"""There are {_SITES} sites, and half the variance of the errors is shared within a site. As
        repeats are added, the claimed error bar keeps shrinking. The real scatter soon stops."""
    return Explorer.of(
        "Repeats at each site", hint, draw, Control("Rows at a site, m", list(sites))
    )


def _in_time(series: dict[float, _Design]) -> Explorer:
    def draw(correlation: float) -> Figure:
        found = series[correlation]
        return frame(_measured(found), _fits(found, "as a series"), _scatter(found))

    hint = """The errors have the same sd throughout. As their correlation grows they form slow waves,
        and a wave can tilt the whole line."""
    return Explorer.of(
        "A series", hint, draw, Control("Correlation of neighbours, ρ", list(series))
    )
