"""How often each method's quoted interval contains the truth, as one table. `make calibrate` runs this.

It is the shipped study `calibration`, widened to every design. Finished fits stay in the output folder, so
a second run with the same code does only what is missing. Where R has lme4 and nlme, they fit the mixed
designs too.
"""

import argparse
import math
from typing import Any

import pandas as pd
import r_peers
from bayes_compare.studies.calibration import PLAN

import bayes_compare as bc
from bayes_compare.options import DEFAULT_METHODS
from bayes_compare.study.designs.cell import DesignCell
from bayes_compare.study.settings import read_settings
from bayes_compare.study.verdicts import WORDS
from bayes_compare.study.wording import share

KEY = (
    "Each cell: coverage % ± its standard error (data sets), width over the oracle's, share of fits that "
    "warn.\n! marks coverage that is shown to fall short."
)

# What the shipped study leaves out. Where it has a design and a method, its own entry counts.
SOLVED = ["evidence", "map", "bootstrap"]
THE_REST = [
    {"source": "*", "methods": SOLVED, "replicates": 30},
    {"source": "stated-*", "methods": SOLVED, "replicates": 3},
    {"source": "stated-*-terms", "methods": SOLVED, "replicates": 20},
    {"source": "plain-*", "methods": ["hmc"], "replicates": 10},
    {"source": "unstated-*", "methods": ["hmc"], "replicates": 10},
]


def plan_for(designs: list[str], methods: list[str], sets: int | None) -> dict[str, Any]:
    """The shipped plan and the rest of the designs; or with any argument, a uniform plan in which hmc gets a
    quarter of the sets."""
    plan = dict(read_settings(PLAN))
    if not (designs or methods or sets):
        return plan | {"designs": [*THE_REST, *plan["designs"]]}
    sets = sets or 200
    entries = [
        {
            "source": pattern,
            "methods": [method],
            "replicates": math.ceil(sets / 4) if method.startswith("hmc") else sets,
        }
        for pattern in designs or ["*"]
        for method in methods or DEFAULT_METHODS
    ]
    return plan | {"designs": entries}


def cell(row: pd.Series) -> str:
    mark = "!" if row.verdict == WORDS[False] else ""
    width = "–" if math.isnan(row.width_ratio) else f"×{row.width_ratio:.2f}"
    return f"{mark}{share(row, 'coverage')} ({row.sets}) {width:>5} {row.warned:4.0%}"


def table(summary: pd.DataFrame) -> str:
    cells = summary.assign(cell=summary.apply(cell, axis=1))
    wide = cells.pivot_table("cell", ["design", "quantity"], "method", "first", sort=False)
    return wide.rename_axis(columns=None).to_string(na_rep="not run")


def beside_r(summary: pd.DataFrame, seed: int) -> pd.DataFrame:
    """The coverage of R's Wald intervals, or nlme's t intervals, on the data sets that `evidence` had."""
    found = []
    for name, rows in summary[summary.method == "evidence"].groupby("design", sort=False):
        if not (peer := r_peers.PEERS.get(str(name).rpartition("-")[0])):
            continue
        cells = [
            DesignCell(str(name), str(name), "evidence", n, seed, 0.95)
            for n in range(rows.sets.max())
        ]
        ends = r_peers.intervals(
            peer[1], (each.design.table(each.stream("rows")) for each in cells)
        )
        for quantity in cells[0].design.quantities:
            own = ends[ends.term == r_peers.r_name(quantity.name)]
            covered = ((own.lower <= quantity.truth) & (quantity.truth <= own.upper)).sum() / len(
                cells
            )
            found.append((name, quantity.name, peer[0], f"{covered:.1%} ({len(cells)})"))
    return pd.DataFrame(found, columns=["design", "quantity", "peer", "coverage"])


def names(text: str) -> list[str]:
    return text.replace(",", " ").split()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--designs", type=names, default=[], help="Names, or patterns as in plain-*"
    )
    parser.add_argument("--methods", type=names, default=[])
    parser.add_argument("--sets", type=int, help="Data sets for each design")
    parser.add_argument("--out", default="build/calibration")
    given = parser.parse_args()
    try:
        plan = plan_for(given.designs, given.methods, given.sets)
        result = bc.run_study(plan, given.out, progress=True)
    except bc.InputError as error:
        parser.error(str(error))
    print(table(result.summary), KEY, sep="\n\n", end="\n\n")
    if r_peers.has_r() and len(peers := beside_r(result.summary, plan.get("seed", 0))):
        print(peers.to_string(index=False), end="\n\n")
    print(f"Report: {given.out}/report.html")


if __name__ == "__main__":
    main()
