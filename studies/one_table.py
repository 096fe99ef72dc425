"""Whether `simulate`, given one table, finds the coverage that a method really has on that design."""

from collections.abc import Sequence
from dataclasses import fields

import pandas as pd

import bayes_compare as bc
from bayes_compare.comparison.performance import CURVE, Performance
from bayes_compare.data.text import fixed, listed
from bayes_compare.fits.plotting import INK
from bayes_compare.report.blocks import Figure, Table, Text
from bayes_compare.report.drawing import colours, image, new_axes
from bayes_compare.study.contract import Claim, Conclusion, Study, Tables, Task
from bayes_compare.study.designs.cell import DesignCell
from bayes_compare.study.designs.study import task_of
from bayes_compare.study.verdicts import mean_between

from .designs import DESIGNS

_LEVEL = 0.95
_PLAIN = ("evidence", "ml", "bootstrap:plain")
# Where rows share errors or have a link, each bootstrap takes seconds.
_LATENT = ("evidence", "ml")
# By design of the study `calibration`: the quantity as `simulate` names it, and the methods.
_CASES = {
    "plain-line-8": ("x", _PLAIN),
    "plain-decay-8": ("k", _PLAIN),
    "plain-curve-20": (CURVE, _PLAIN),
    "problem-narrow-peak-15": (CURVE, _PLAIN),
    "unstated-calibration": ("x", _LATENT),
    "unstated-welch": ("diet=B", _LATENT),
    "unstated-outliers": ("x", _LATENT),
    "unstated-groups-8": ("x", _LATENT),
    "unstated-series-strong": ("day", _LATENT),
    "mixed-rate-6": ("intercept", _LATENT),
}
# In points: the most that an estimate may be off on average, and the coverage that counts as a failure.
_WITHIN, _FAILS = 5, 88


def study(quick: bool) -> Study:
    names = list(_CASES)[:2] if quick else _CASES
    true_sets, tables, sets = (20, 1, 20) if quick else (200, 2, 100)
    tasks = []
    for name in names:
        methods = _CASES[name][1]
        tasks += [Task(estimated, (name, methods, n, sets)) for n in range(tables)]
        # The true coverage is measured as in the study `calibration`, which has many of these cells.
        cells = (
            DesignCell(name, name, method, n, 0, _LEVEL)
            for n in range(true_sets)
            for method in methods
        )
        tasks += map(task_of, cells)
    return Study(
        "Coverage from one table",
        "Given a single table, does simulate find how often each method's interval really contains the "
        "truth on that design?",
        tasks,
        conclude,
    )


def estimated(name: str, methods: Sequence[str], replicate: int, sets: int) -> Tables:
    """What a user with one table of this design would be told."""
    design, cell = DESIGNS[name], DesignCell(name, name, methods[0], replicate, 1, _LEVEL)
    rows = design.table(cell.stream("rows"))
    result = bc.compare(rows, design.target, methods=methods, folds=0, **design.user_options())
    found = result.simulate(sets, jobs=1, progress=False).reset_index()
    found = found[found.quantity == _CASES[name][0]]
    return {"estimated": found.assign(design=name, replicate=replicate)}


def conclude(tables: Tables) -> Conclusion:
    first_quantity = tables["intervals"].drop_duplicates(["design", "replicate", "method"])
    truths = 100 * first_quantity.groupby(["design", "method"], sort=False).coverage.mean()
    found = tables["estimated"].join(truths.rename("true"), on=["design", "method"])
    performances = found[[each.name for each in fields(Performance)]].to_dict("records")
    found["short"] = [Performance(**each).falls_short(_LEVEL) for each in performances]
    found = found.assign(coverage=100 * found.coverage, gap=100 * found.coverage - found.true)
    # The methods share their data sets, so a table counts once.
    gaps = found.gap.abs().groupby([found.design, found.replicate]).mean()
    failing, sound = found[found.true < _FAILS], found[found.true >= 93]
    claims = [
        Claim(
            f"The coverage from one table is within {_WITHIN} points of the true coverage on average",
            f"at most {_WITHIN}",
            fixed(gaps.mean(), 1),
            mean_between(gaps, high=_WITHIN),
        ),
        *(
            Claim(
                f"Where {method} covers under {_FAILS}%, simulate says that it falls short in most tables",
                "over half",
                f"{own.short.sum()} of {len(own)}",
                mean_between(own.short, low=0.5),
            )
            for method, own in failing.groupby("method", sort=False)
        ),
    ]
    answer = [
        f"On average its estimate is {fixed(gaps.mean(), 1)} points from the true coverage, over "
        f"{found.design.nunique()} designs. Chance is part of that gap.",
        f"Where a method really covers under {_FAILS}%, it is shown to fall short in {failing.short.sum()} "
        f"of {len(failing)} cases. Where it covers 93% or more, that is said in {sound.short.sum()} of "
        f"{len(sound)}.",
    ]
    if len(hopeful := found[found.gap > 2 * _WITHIN]):
        cases = dict.fromkeys(f"{each.method} on {each.design}" for each in hopeful.itertuples())
        answer.append(
            f"It is over {2 * _WITHIN} points too hopeful for {listed(cases)}. Its truths come from the "
            "fitted model, so it cannot show what that model misses."
        )
    return Conclusion(answer, claims, {"Estimated and true coverage": _blocks(tables, found)})


def _blocks(tables: Tables, found: pd.DataFrame) -> list[Figure | Table | Text]:
    axes, palette = new_axes("true coverage, %", "from one table, %"), colours(found.method)
    for (method, own), marker in zip(found.groupby("method", sort=False), "os^", strict=False):
        axes.plot(own.true, own.coverage, marker, color=palette[str(method)], label=method, ms=5)
    axes.axline((95, 95), slope=1, color=INK, lw=0.9, ls=":")
    axes.legend()
    rows = [
        [
            design,
            method,
            fixed(own.true.iloc[0], 1),
            "; ".join(fixed(each, 1) for each in own.coverage),
        ]
        for (design, method), own in found.groupby(["design", "method"], sort=False)
    ]
    return [
        Figure(
            [image(axes, "The coverage that simulate estimates, against the true coverage")],
            "Each mark is one method on one table. On the dotted line the estimate is right.",
        ),
        Table(
            ["design", "method", "true coverage, %", "from each table, %"],
            rows,
            f"The true coverage is over {tables['fits'].replicate.nunique()} data sets from the design "
            "itself. A band is judged inside the data.",
        ),
        *(Text(f"{name}: {DESIGNS[name].description}.") for name in found.design.unique()),
    ]
