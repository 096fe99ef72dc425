"""Whether the intervals for an equation's parameters, and for what follows from them, hold the truth."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from scipy.integrate import quad
from scipy.optimize import OptimizeWarning, curve_fit
from scipy.special import stdtrit

from bayes_compare.arrays import Array, generator
from bayes_compare.comparison.attempt import attempt
from bayes_compare.data.prepare import paired
from bayes_compare.data.text import listed, number
from bayes_compare.fits.fit import Fit
from bayes_compare.fits.plotting import INK
from bayes_compare.methods import resolve
from bayes_compare.models.formulas.equation import NAMED
from bayes_compare.models.prior import Prior
from bayes_compare.report.blocks import Block, Figure, Image, Table, Text
from bayes_compare.report.drawing import image
from bayes_compare.selection.datasets import datasets_for
from bayes_compare.selection.recipe import Recipe
from bayes_compare.selection.setup import set_up
from bayes_compare.study.charts import lines
from bayes_compare.study.contract import Claim, Conclusion, Study, Tables, Task
from bayes_compare.study.verdicts import between, share_between

from .claims import annotated, near
from .means import means

_METHODS, _PEER = ("evidence", "map", "bootstrap", "hmc"), "curve_fit"
_KINDS = ("parameters", "derived quantities", "read-backs")
# hmc takes longer than the others together, so it gets only the first data sets.
_SETS, _SAMPLED_SETS = 100, 20
_SIZES, _NOISE_SD = (12, 40), 5.0
_CELL = ["curve", "rows"]
# The coverage, in per cent, that is asked of a 95% interval.
_LOW, _HIGH = 92, 97


@dataclass(frozen=True, eq=False)
class Experiment:
    """A true curve, its design and what is asked of it. The functions are written as for `curve_fit`,
    apart from the package's own, so that neither the truth nor the peer depends on the package.

    inverse: the input that gives a response.
    derived: a function of the parameters, by the expression that `Fit.derive` is given.
    unknowns: the true inputs of the samples that are read back.
    """

    model: str
    truth: Mapping[str, float]
    curve: Callable[..., Array]
    inverse: Callable[..., float]
    designs: Mapping[int, Array]
    derived: Mapping[str, Callable[..., float]]
    slope_at: float
    area_to: float
    unknowns: tuple[float, ...]

    @property
    def labels(self) -> pd.DataFrame:
        """The kind and the name of each quantity, in the order of `quantities`."""
        names = (
            list(self.truth),
            [*self.derived, f"slope at {self.slope_at:g}", f"area from 0 to {self.area_to:g}"],
            [f"read-back at {each:g}" for each in self.unknowns],
        )
        rows = [(kind, name) for kind, each in zip(_KINDS, names, strict=True) for name in each]
        return pd.DataFrame(rows, columns=["kind", "quantity"])

    def quantities(self, parameters: Array, responses: Array) -> Array:
        """The value of each quantity. It is NaN for a response that the curve never reaches."""
        before, after = self.curve(self.slope_at + np.array([-1e-4, 1e-4]), *parameters)
        return np.array(
            [
                *parameters,
                *(each(*parameters) for each in self.derived.values()),
                (after - before) / 2e-4,
                quad(self.curve, 0, self.area_to, tuple(parameters), full_output=True)[0],
                *(self.inverse(each, *parameters) for each in responses),
            ]
        )


# Each curve changes by 100. The unknowns lie near a quarter, a half and three quarters of that.
EXPERIMENTS = {
    "decay": Experiment(
        "exponential-decay",
        {"amplitude": 100.0, "k": 0.3, "baseline": 10.0},
        lambda x, amplitude, k, baseline: amplitude * np.exp(-k * x) + baseline,
        lambda y, amplitude, k, baseline: np.log(amplitude / (y - baseline)) / k,
        {12: np.linspace(0, 12, 12), 40: np.linspace(0, 12, 10).repeat(4)},
        {"log(2)/k": lambda amplitude, k, baseline: np.log(2) / k},
        slope_at=0,
        area_to=12,
        unknowns=(1, 2.5, 4.5),
    ),
    "dose-response": Experiment(
        "four-parameter-logistic",
        {"first": 10.0, "last": 110.0, "ec50": 1.5, "hill": 1.2},
        lambda x, first, last, ec50, hill: last + (first - last) / (1 + (x / ec50) ** hill),
        lambda y, first, last, ec50, hill: ec50 * ((y - first) / (last - y)) ** (1 / hill),
        {
            12: np.append(0, np.geomspace(0.01, 100, 11)),
            40: np.append(0, np.geomspace(0.01, 100, 9)).repeat(4),
        },
        # The dose that gives 90% of the effect.
        {"ec50*9^(1/hill)": lambda first, last, ec50, hill: ec50 * 9 ** (1 / hill)},
        slope_at=1.5,
        area_to=100,
        unknowns=(0.6, 1.5, 4),
    ),
}


def study(quick: bool) -> Study:
    """A quick run leaves out hmc, which would compile a model for each curve."""
    sets, sampled = (2, 0) if quick else (_SETS, _SAMPLED_SETS)
    return Study(
        "Error bars for an equation",
        "On decays and dose-response curves, how often do 95% intervals hold the true parameters, "
        "the quantities derived from them, and the input behind a new measurement?",
        [
            Task(
                measure, (name, rows, replicate, _METHODS if replicate < sampled else _METHODS[:-1])
            )
            for replicate in range(sets)
            for name in EXPERIMENTS
            for rows in _SIZES
        ],
        conclude,
    )


def measure(name: str, rows: int, replicate: int, methods: Sequence[str]) -> Tables:
    """Every method on one data set and one fresh measurement of each unknown."""
    experiment, rng = EXPERIMENTS[name], generator(0, "equation", name, rows, replicate)
    x, true = experiment.designs[rows], np.array(list(experiment.truth.values()))
    y = rng.normal(experiment.curve(x, *true), _NOISE_SD)
    noiseless = experiment.curve(np.array(experiment.unknowns), *true)
    responses = rng.normal(noiseless, _NOISE_SD)
    asked = experiment.labels.assign(truth=experiment.quantities(true, noiseless))

    recipe = Recipe(
        experiment.model, "auto", Prior(), replicate, likelihood="auto", dependence="auto"
    )
    recipe, (data,) = datasets_for(recipe, *paired(x, y))
    problem, ends, fits = set_up(data, recipe), {}, []
    for method in methods:
        made = attempt(resolve(method), problem, partial(_intervals, experiment, responses))
        ends[method] = np.full((len(asked), 2), np.nan) if made.error else made.scores
        told = made.fit.warnings if made.fit else ()
        fits.append(
            {
                "method": method,
                "status": "failed" if made.error else "untrusted" if made.doubt else "trusted",
                "reason": made.reason,
                "warned": any("symmetric intervals mislead" in each for each in told),
                "noise": problem.model.noise_name,
                "seconds": made.seconds - made.compile_seconds,
            }
        )
    ends[_PEER] = delta_intervals(experiment, x, y, responses)
    status = "trusted" if np.isfinite(ends[_PEER][: len(true)]).all() else "failed"
    fits.append({"method": _PEER, "status": status, "warned": False, "noise": "constant"})
    where = {"curve": name, "rows": rows, "replicate": replicate}
    return {
        "fits": pd.DataFrame(fits).assign(**where),
        "intervals": pd.concat(
            asked.assign(method=method, lower=each[:, 0], upper=each[:, 1], **where)
            for method, each in ends.items()
        ),
    }


def _intervals(experiment: Experiment, responses: Array, fit: Fit) -> Array:
    """(quantities, 2). If a response has several solutions, the first is the one that counts."""
    read = fit.invert(responses)
    tables = [
        fit.coefficients().loc[list(experiment.truth)],
        fit.derive(list(experiment.derived)),
        fit.slope([experiment.slope_at]),
        fit.area(0, experiment.area_to),
        read[~read.index.duplicated()],
    ]
    return np.vstack([each[["lower", "upper"]].to_numpy() for each in tables])


def delta_intervals(experiment: Experiment, x: Array, y: Array, responses: Array) -> Array:
    """(quantities, 2): estimate ± 1.96 sd, from `curve_fit` started at the truth and the delta
    method. Each response adds the residual variance to its own read-back."""
    count = len(experiment.truth)
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore", OptimizeWarning)
        try:
            best, covariance = curve_fit(experiment.curve, x, y, list(experiment.truth.values()))
        except RuntimeError:
            return np.full((len(experiment.labels), 2), np.nan)
        noise_variance = np.sum((y - experiment.curve(x, *best)) ** 2) / (len(x) - count)

        def values(point: Array) -> Array:
            return experiment.quantities(point[:count], point[count:])

        point = np.append(best, responses)
        steps = 1e-4 * np.diag(np.abs(point))
        jacobian = np.array(
            [(values(point + h) - values(point - h)) / (2 * h.sum()) for h in steps]
        )
        variances = np.einsum("iq,ij,jq->q", jacobian[:count], covariance, jacobian[:count])
        variances += noise_variance * (jacobian[count:] ** 2).sum(axis=0)
        return values(point)[:, None] + 1.96 * np.outer(np.sqrt(variances), [-1, 1])


def scored(tables: Tables) -> pd.DataFrame:
    """Each interval with its fit's status, and whether it `held` the truth. A missing one did not."""
    found = tables["intervals"].merge(tables["fits"], on=[*_CELL, "replicate", "method"])
    width = found.upper - found.lower
    same = [found[name] for name in (*_CELL, "replicate", "quantity")]
    return found.assign(
        held=(found.lower <= found.truth) & (found.truth <= found.upper),
        endless=np.isinf(width),
        width=width / width.where(found.method == "evidence").groupby(same).transform("first"),
    )


def coverage(intervals: pd.DataFrame, by: list[str]) -> pd.DataFrame:
    """`held` in per cent, with its standard error. The intervals of one data set miss together, so
    each data set counts as one observation: the share of its intervals that held."""
    sets = list(dict.fromkeys([*by, *_CELL, "replicate"]))
    shares = 100 * intervals.groupby(sets, sort=False).held.mean()
    return means(shares.reset_index(), by, ["held"])


def conclude(tables: Tables) -> Conclusion:
    intervals, fits = scored(tables), tables["fits"]
    by_kind = coverage(intervals, ["method", *_CELL, "kind"])
    pooled = coverage(intervals, ["method", *_CELL])
    overall = coverage(intervals, ["method"])
    sets = fits.groupby("method", sort=False).replicate.nunique()
    claims = [
        _in_band(f"All settings together: the intervals of {method}", each, sets[method])
        for method, each in overall.iterrows()
    ]
    claims += [
        _in_band(f"{curve}, {rows} rows: the intervals of hmc for {kind}", each, sets[method])
        for (method, curve, rows, kind), each in by_kind.iterrows()
        if method == "hmc"
    ]
    claims += [
        _in_band(f"{curve}, {rows} rows: all the intervals of {method}", each, sets[method])
        for (method, curve, rows), each in pooled.iterrows()
        if method != "hmc"
    ]
    shares = (f"{_shown(each)}% by {method}" for method, each in overall.iterrows())
    peer = intervals[(intervals.method == _PEER) & (intervals.kind == "parameters")]
    claims += [
        near(
            f"{curve}, {rows} rows: the median width for a parameter by {_PEER}, over that by "
            "evidence, is 1.96 over Student's t",
            round(1.96 / stdtrit(rows - len(EXPERIMENTS[curve].truth), 0.975), 3),
            width,
            0.01,
        )
        for (curve, rows), width in peer.groupby(_CELL, sort=False).width.median().items()
    ]
    return Conclusion(
        [
            f"Over all settings, the share that hold it is {listed(shares)}.",
            *_answer(by_kind, fits),
        ],
        annotated(claims, None, _reasons(intervals)),
        {
            "Coverage": _coverage_blocks(intervals, by_kind, sets),
            "Warnings and widths": _warning_blocks(intervals, fits),
            "Each quantity": [_quantity_table(intervals, name) for name in EXPERIMENTS],
            "The experiments": _description(),
        },
    )


def _in_band(subject: str, found: pd.Series, sets: int) -> Claim:
    if found.held in (0, 100):
        # The data sets then show no scatter, and only their number bounds the share.
        holds = share_between([found.held] * sets, _LOW / 100, _HIGH / 100)
    else:
        holds = between(found.held, found.held_se, sets, _LOW, _HIGH)
    return Claim(
        f"{subject} hold the truth {_LOW}% to {_HIGH}% of the time",
        "95%",
        f"{_shown(found)}%",
        holds,
    )


def _reasons(intervals: pd.DataFrame) -> dict[str, str]:
    """By a pattern for a claim's opening."""
    others = intervals[intervals.method != "evidence"].groupby([*_CELL, "method"]).width.median()
    reasons = {f"intervals of {_PEER}": "It takes 1.96 sds, where Student's t takes more."}
    for (curve, rows, method), width in others.items():
        reasons[f"^{curve}, {rows} rows: .* of {method} "] = (
            f"They are typically {width:.2f} times as wide as those of evidence."
        )
    return reasons


def _shown(found: pd.Series) -> str:
    return f"{found.held:.1f}" + (f" ± {found.held_se:.1f}" if found.held_se > 0 else "")


def _answer(by_kind: pd.DataFrame, fits: pd.DataFrame) -> list[str]:
    sentences = []
    for method, found in by_kind.held.groupby("method", sort=False):
        spans = [
            f"{each.min():.1f}% to {each.max():.1f}% of the time on {rows} rows"
            for rows, each in found.groupby("rows")
        ]
        sentences.append(
            f"The intervals of {method} hold the truth {listed(spans)}. Of its {len(found)} figures, "
            f"{found.between(_LOW, _HIGH).sum()} are within {_LOW}% to {_HIGH}%."
        )
    warned = fits[fits.method == "evidence"].warned
    doubted = (fits.status != "trusted").groupby(fits.method, sort=False).mean().drop(_PEER)
    return [
        *sentences,
        f"The method evidence warns that a symmetric interval misleads in {warned.sum()} of its "
        f"{len(warned)} fits.",
        "The share of fits that fail or are not trusted is "
        f"{listed(f'{share:.1%} for {method}' for method, share in doubted.items())}. They count in "
        "the figures above.",
    ]


def _coverage_blocks(
    intervals: pd.DataFrame, by_kind: pd.DataFrame, sets: pd.Series
) -> list[Block]:
    trusted = intervals[(intervals.status == "trusted") & (intervals.method != _PEER)]
    limits = (by_kind.held - by_kind.held_se).min() - 1, 100.5
    return [
        Figure(
            [_panel(by_kind, curve, rows, limits) for curve in EXPERIMENTS for rows in _SIZES],
            f"A mark should lie in the grey band, from {_LOW}% to {_HIGH}%. Above it the intervals are "
            "too wide, and below it they claim too much. Bars are one standard error.",
        ),
        _coverage_table(
            by_kind,
            "The per cent of 95% intervals that hold the truth. The data sets of each setting number "
            f"{listed(f'{count} for {method}' for method, count in sets.items())}. "
            "A missing interval counts as a miss. The standard error is between data sets, "
            f"since the intervals of one miss together. Marked figures are outside {_LOW} to {_HIGH}.",
        ),
        _coverage_table(
            coverage(trusted, ["method", *_CELL, "kind"]), "The same, over the trusted fits alone."
        ),
    ]


def _panel(by_kind: pd.DataFrame, curve: str, rows: int, limits: tuple[float, float]) -> Image:
    found = by_kind.xs((curve, rows), level=_CELL).reset_index()
    places, methods = pd.factorize(found.method)
    found["place"] = found.kind.map(_KINDS.index) + 0.12 * (places - (len(methods) - 1) / 2)
    axes = lines(found, "place", "held", "method", title=f"{curve}, {rows} rows", marker="o")
    for line in axes.lines:
        line.set_linestyle("")
    axes.axhspan(_LOW, _HIGH, color="0.92", zorder=0)
    axes.axhline(95, color=INK, lw=0.9, ls=":")
    axes.set_xticks(range(len(_KINDS)), _KINDS)
    axes.set(xlabel="", ylabel="95% intervals that hold, %", ylim=(min(limits[0], 90), limits[1]))
    axes.legend(
        loc="upper center", bbox_to_anchor=(0.45, -0.1), ncols=5, columnspacing=0.6, handletextpad=0
    )
    return image(axes, f"Coverage by each method for each kind of quantity: {curve}, {rows} rows")


def _coverage_table(found: pd.DataFrame, caption: str) -> Table:
    """A column for each method, which is the index's first level, and a row for the other levels."""
    methods = list(found.index.unique("method"))
    keys = list(found.index.droplevel("method").unique())
    rows, flagged = [], set()
    for n, (curve, size, name) in enumerate(keys):
        rows.append([f"{curve}, {size} rows: {name}"])
        for column, method in enumerate(methods, 1):
            key = (method, curve, size, name)
            rows[-1].append(_shown(found.loc[key]) if key in found.index else "–")
            if key in found.index and not _LOW <= found.held[key] <= _HIGH:
                flagged.add((n, column))
    return Table(["setting", *methods], rows, caption, frozenset(flagged))


def _quantity_table(intervals: pd.DataFrame, curve: str) -> Table:
    return _coverage_table(
        coverage(intervals[intervals.curve == curve], ["method", *_CELL, "quantity"]),
        f"Coverage in per cent for each quantity of the {curve} curve. One figure rests on few misses, "
        "so chance alone marks some.",
    )


def _warning_blocks(intervals: pd.DataFrame, fits: pd.DataFrame) -> list[Block]:
    by, rows = [*_CELL, "method"], []
    own = intervals.groupby(by)
    for (curve, size, method), each in fits.groupby(by, sort=False):
        found, checked = own.get_group((curve, size, method)), method != _PEER
        rows.append(
            [
                f"{curve}, {size} rows: {method}",
                f"{(each.status == 'failed').mean():.1%}",
                f"{(each.status == 'untrusted').mean():.1%}" if checked else "–",
                f"{each.warned.mean():.1%}" if checked else "–",
                f"{found.endless.mean():.1%}",
                number(found.width.median()),
            ]
        )
    symmetric = intervals[intervals.method == "evidence"]
    split = coverage(symmetric, ["warned"]).sort_index()
    cases = [
        f"{_shown(each)}% where it {'warns' if warned else 'does not warn'}"
        for warned, each in split.iterrows()
    ]
    return [
        Table(
            ["setting", "failed", "untrusted", "warned", "endless", "width"],
            rows,
            "The shares of fits that gave no answer, that were not trusted, and that warned of a "
            "misleading symmetric interval; the share of intervals with no upper or no lower limit; and "
            "the median width over that by evidence. Only evidence and map can give that warning.",
        ),
        Text(f"Over all settings and quantities, the coverage of evidence is {listed(cases)}."),
    ]


def _description() -> list[Block]:
    blocks: list[Block] = []
    for name, each in EXPERIMENTS.items():
        truth = listed(f"{key} = {value:g}" for key, value in each.truth.items())
        designs = listed(
            f"{rows} rows have {len(np.unique(x))} values of x from 0 to {x.max():g}"
            for rows, x in each.designs.items()
        )
        blocks.append(
            Text(
                f"The {name} curve is {each.model}, {NAMED[each.model].text}, with {truth}. Its {designs}."
            )
        )
    return [
        *blocks,
        Text(
            "Times are evenly spaced, and doses are a dilution series with a blank. The noise is Gaussian "
            f"with an sd of {_NOISE_SD:g}. A read-back inverts one fresh measurement at the stated input. "
            "The four methods have their default options and no starting values."
        ),
        Text(
            f"SciPy's {_PEER} starts at the truth. Its intervals are the estimate ± 1.96 sd, by the delta "
            "method for derived quantities and read-backs."
        ),
    ]
