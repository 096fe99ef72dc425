"""The thesis's figures 2.1 and 2.2 and table 2.1: how good and how costly each Hessian is."""

import time
from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.optimize import minimize
from scipy.special import chdtrc

from bayes_compare.api import fit
from bayes_compare.arrays import Array, generator, spaced
from bayes_compare.data.text import listed, number
from bayes_compare.fits.hessians import WAYS, ErrorSurface
from bayes_compare.models.curves.network import Network
from bayes_compare.models.prior import Prior
from bayes_compare.report.blocks import Figure, Text
from bayes_compare.study.charts import finished, lines
from bayes_compare.study.contract import Claim, Conclusion, Study, Tables, Task
from bayes_compare.study.verdicts import median_between

from .claims import among, annotated, near

_TABLE = {
    "α": 0.293,
    "β": 69.05,
    "trace of the exact Hessian": 2.240e4,
    "trace of the outer product": 2.230e4,
    "trace of the inverse exact Hessian": 4.432,
    "trace of the inverse outer product": 10.460,
    "determinant of the exact Hessian": 1.667e23,
    "determinant of the outer product": 2.91e21,
    "determinant of the inverse exact Hessian": 5.998e-24,
    "determinant of the inverse outer product": 3.437e-23,
}
_WIDER = 1.5
_SLOPES = dict.fromkeys(WAYS, 2) | {"error-differences": 3}
_SOURCES = {
    "^Table 2.1": "Thesis, table 2.1: the sizes of the two Hessians",
    "^Figure 2.2": "Thesis, figure 2.2: the cost of each Hessian",
    "": "Thesis, figure 2.1: the outer product errs in the small eigenvalues",
}
_REASONS = {
    "as printed": "The table has a misprint: a determinant and that of the inverse must multiply to 1.",
}


def study(quick: bool) -> Study:
    return Study(
        "Five ways to a network's Hessian",
        "How far is the outer product from the exact Hessian, and how does the cost of each way grow "
        "with the number of weights? (Thesis, chapter 2.)",
        [
            *(
                Task(each, (n,))
                for each in (train, on_wider_inputs)
                for n in range(4 if quick else 40)
            ),
            Task(timings, (quick,)),
        ],
        conclude,
    )


def on_wider_inputs(replicate: int) -> Tables:
    """The thesis does not give its inputs' range, so this shows what depends on that."""
    return {"wider_sizes": train(replicate, _WIDER)["sizes"]}


def train(replicate: int, reach: float = 1.0) -> Tables:
    """Four units on 30 rows: α and β by the evidence, then BFGS from a random start at those. The
    inputs lie within `reach` times π of zero."""
    rng = generator(0, "hessians", replicate)
    x = reach * rng.uniform(-np.pi, np.pi, 30)
    prior = Prior.improper(groups="single", shared_intercept=True)
    found = fit(
        x,
        np.sin(x) + rng.normal(0, 0.1, 30),
        "evidence:restarts=1",
        "mlp:4",
        "constant",
        replicate,
        prior=prior,
        scale=False,
    )
    surface, beta = ErrorSurface.of(found), found.diagnostics["noise_precision"]
    alpha = found.diagnostics["effective_parameters"] / (surface.weights @ surface.weights)

    def cost(w: Array) -> tuple[float, Array]:
        return surface.at(w).value() + alpha * w @ w / 2, surface.at(w).gradient() + alpha * w

    path = [rng.normal(0, 0.5, 13)]
    minimize(cost, path[0], jac=True, method="BFGS", callback=lambda w: path.append(w.copy()))
    steps = []
    for cycle in spaced(len(path), 40):
        exact, outer = (
            surface.at(path[cycle]).hessian(way) + alpha * np.eye(13)
            for way in ("backpropagation", "outer-product")
        )
        true, rough, missing = map(np.linalg.eigvalsh, (exact, outer, exact - outer))
        slack = 1e-9 * true[-1]
        steps.append(
            {
                "cycle": cycle,
                "error": cost(path[cycle])[0],
                "entry_gap": np.sum((1 - outer / exact) ** 2),
                "eigenvalue_gap": np.sum((1 - rough / true) ** 2),
                "weyl": missing[0] - slack
                <= (true - rough).min()
                <= (true - rough).max()
                <= missing[-1] + slack,
            }
        )
    sizes = [
        alpha,
        beta,
        *(
            reduce(each**power)
            for reduce in (np.sum, np.prod)
            for power in (1, -1)
            for each in (true, rough)
        ),
    ]
    tables = {
        "training": pd.DataFrame(steps),
        "eigenvalues": pd.DataFrame({"rank": range(13), "exact": true, "outer": rough}),
        "sizes": pd.DataFrame({"quantity": list(_TABLE), "value": sizes}),
    }
    return {name: each.assign(replicate=replicate) for name, each in tables.items()}


def timings(quick: bool) -> Tables:
    """Processor time, with enough rows that arithmetic outweighs the interpreter."""
    rng, rows = generator(0, "timings"), []
    for way in WAYS:
        for hidden in (2, 4, 8, 16, 32, 64)[
            : 3 if quick else 4 if way == "error-differences" else 6
        ]:
            network, x = Network(2, hidden), rng.standard_normal((4000, 2))
            surface = ErrorSurface(
                network.initial(rng), network, network.features(x), x[:, 0], np.ones(len(x))
            )
            started, count = time.process_time(), 0
            while (spent := time.process_time() - started) < 0.05:
                surface.hessian(way)
                count += 1
            rows.append({"way": way, "weights": network.size, "seconds": spent / count})
    return {"timings": pd.DataFrame(rows)}


def _claims(tables: Tables) -> Iterator[Claim]:
    sizes = tables["sizes"].pivot_table("value", "replicate", "quantity")
    ends = tables["training"].groupby("replicate").agg(["first", "last"])
    values = tables["eigenvalues"]
    gaps = values.assign(gap=(1 - values.outer / values.exact).abs()).pivot_table(
        "gap", "replicate", "rank"
    )
    small, large = gaps.iloc[:, :4].mean(axis=1), gaps.iloc[:, -4:].mean(axis=1)
    trace = (sizes["trace of the outer product"] / sizes["trace of the exact Hessian"] - 1).abs()
    volume = (
        sizes["determinant of the outer product"] / sizes["determinant of the exact Hessian"]
    ).abs()
    volume = np.maximum(volume, 1 / volume)
    falls = ends["entry_gap", "last"] / ends["entry_gap", "first"]
    left, weyl = ends["eigenvalue_gap", "last"], tables["training"].weyl
    yield Claim(
        "The outer product's trace is typically within 1%",
        "0.4% off",
        f"{trace.median():.2%} off",
        median_between(trace, high=0.01),
    )
    yield Claim(
        "Its determinant is typically off by more than a factor of 2",
        "57",
        number(volume.median()),
        median_between(volume, 2),
    )
    yield Claim(
        "Figure 2.1b: training cuts the gap between entries tenfold or more",
        "to negligible",
        f"× {number(falls.median(), 2)}",
        median_between(falls, high=0.1),
    )
    yield Claim(
        "Figure 2.1c: the gap between eigenvalues stays above 0.1",
        "stays significant",
        number(left.median(), 2),
        median_between(left, 0.1),
    )
    yield Claim(
        "Figure 2.1d: the four smallest eigenvalues err ten times more than the four largest",
        "the small ones deviate",
        f"{small.median():.1%} against {large.median():.2%}",
        median_between(small / large, 10),
    )
    yield Claim(
        "Weyl's bound (2.11) holds at every cycle",
        "always",
        f"{weyl.sum()} of {len(weyl)}",
        weyl.all(),
    )
    for name, printed in _TABLE.items():
        yield among(f"Table 2.1: {name}", printed, sizes[name])
    product = (
        _TABLE["determinant of the outer product"]
        * _TABLE["determinant of the inverse outer product"]
    )
    yield near(
        "Table 2.1 as printed: the outer product's two determinants multiply to 1", 1, product, 0.01
    )
    for way, slope in _exponents(tables).items():
        yield near(f"Figure 2.2: the exponent of the cost of {way}", _SLOPES[way], slope, 0.5)


def _table_reasons(tables: Tables) -> dict[str, str]:
    """For the numbers of table 2.1, by the pattern of their claims."""
    usual, wider = (
        tables[name].pivot_table("value", "replicate", "quantity")
        for name in ("sizes", "wider_sizes")
    )
    # 1 / β is the true noise variance times a χ² over its degrees of freedom, of which there are under 30.
    chance = chdtrc(30 - 9, (30 - 9) * 100 / _TABLE["β"])
    reasons = {
        "2.1: β": f"It is a chance value of one data set. The true β is 100, and "
        f"{(usual['β'] <= _TABLE['β']).sum()} "
        f"of our {len(usual)} sets give one as low. With 9 effective weights, theory expects {chance:.0%}."
    }
    for name in (each for each in _TABLE if each.startswith("determinant")):
        low, high = wider[name].abs().quantile([0.05, 0.95])
        if low <= _TABLE[name] <= high:
            reasons[f"2.1: {name}"] = (
                f"The thesis does not give its inputs, and this depends on their range. With inputs "
                f"to ±{_WIDER}π "
                f"in place of ±π, our central 90% is {number(low)} to {number(high)}, which "
                "contains its value."
            )
    return reasons


def _exponent(seconds: pd.Series) -> float:
    """Of a cost that is indexed by the number of weights, over its last three points."""
    last = seconds.tail(3)
    return float(np.polyfit(np.log(last.index), np.log(last), 1)[0])


def _costs(tables: Tables) -> dict[str, pd.Series]:
    ways = tables["timings"].set_index("weights").groupby("way", sort=False).seconds
    return {str(way): seconds for way, seconds in ways}


def _exponents(tables: Tables) -> dict[str, float]:
    return {way: _exponent(seconds) for way, seconds in _costs(tables).items()}


def _cost_reasons(tables: Tables) -> dict[str, str]:
    costs = _costs(tables)
    whole, outer = costs["backpropagation"], costs["outer-product"]
    added = (whole - outer).tail(3)
    if (added <= 0).any():
        return {}
    return {
        "cost of backpropagation": "It is the outer product, whose exponent is "
        f"{_exponent(outer):.1f}, plus a term that joins only the weights of one hidden unit. That term has "
        f"the exponent {_exponent(added):.1f}, and at {whole.index[-1]} weights still takes "
        f"{added.iloc[-1] / whole.iloc[-1]:.0%} of the time."
    }


def conclude(tables: Tables) -> Conclusion:
    claims, first = list(_claims(tables)), tables["training"].query("replicate == 0")
    labels = {
        "error": "penalised error",
        "entry_gap": "squared relative gap, entries",
        "eigenvalue_gap": "squared relative gap, eigenvalues",
    }
    panels = [
        finished(lines(first, "cycle", name, log="y"), ylabel=label, xlabel="BFGS cycle")
        for name, label in labels.items()
    ]
    axes = lines(tables["eigenvalues"].query("exact > 0"), "exact", "outer", log="xy", marker=".")
    axes.plot(axes.get_xlim(), axes.get_xlim(), "k:", lw=0.9)
    axes.set_xticks(ticks := [0.1, 1, 10, 100, 1000, 10_000], map(str, ticks))
    panels.append(finished(axes, xlabel="eigenvalue, exact", ylabel="eigenvalue, outer product"))
    cost = lines(tables["timings"], "weights", "seconds", "way", log="xy", marker="o")
    return Conclusion(
        [
            f"At a trained network, the outer product's trace is typically {claims[0].measured}, "
            f"and its determinant "
            f"is off by a factor of {claims[1].measured}. The cost grows "
            "as the number of weights to the power "
            f"{listed(f'{slope:.1f} for {way}' for way, slope in _exponents(tables).items())}.",
            f"The error is in the small eigenvalues: {claims[4].measured} for the large ones.",
        ],
        annotated(claims, _SOURCES, _REASONS | _table_reasons(tables) | _cost_reasons(tables)),
        {
            "Accuracy": [
                Figure(
                    panels,
                    "After figure 2.1. Three panels follow one training run. The last has every "
                    "data set: look at the small end.",
                ),
                Text(
                    "Each data set is 30 rows of sin x with noise of sd 0.1. The thesis used one "
                    "such set and does not give its inputs; "
                    "ours are uniform from −π to π. So a number of its table holds if it lies among ours."
                ),
            ],
            "Cost": [
                Figure(
                    [finished(cost)],
                    "After figure 2.2, on 4,000 rows. The claims give the slope over each line's "
                    "last three points. The thesis's exponents are those of many weights. With these few, "
                    "work that grows more slowly still counts, and flattens the lines.",
                )
            ],
        },
    )
