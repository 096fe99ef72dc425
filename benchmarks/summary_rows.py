"""How often the reader loses a row of data, and how often it takes a summary row for data.

    python benchmarks/summary_rows.py [--tables 2000] [--seed 1]

The tables are those of tests/simulated_tables.py.
"""

import argparse
import sys
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd

from bayes_compare import InputError
from bayes_compare.data.reading.files import read_table
from bayes_compare.data.table import Reading

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from simulated_tables import FOOTERS, data, with_footer, with_subtotals


def outcome(frame: pd.DataFrame, rows: int, path: Path) -> str:
    frame.to_csv(path, index=False)
    try:
        found = len(read_table(path, ["y"], Reading()))
    except InputError:
        return "asked"
    return "right" if found == rows else "lost data" if found < rows else "kept a summary"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=1)
    options, counts = parser.parse_args(), {}
    with tempfile.TemporaryDirectory() as folder:
        for n in range(options.tables):
            frame, places = data(np.random.default_rng([options.seed, n]))
            frame, names = frame.dropna(how="all"), FOOTERS[n % len(FOOTERS)]
            labelled = "labelled" if "label" in frame else "unlabelled"
            cases = {
                "no summary": frame,
                f"{labelled} footer: {', '.join(names)}": with_footer(frame, names, places),
            }
            if len(frame) >= 12 and names != FOOTERS[-1]:
                cases[f"subtotals: {', '.join(names)}"] = with_subtotals(frame, names, places)
            for case, table in cases.items():
                found = outcome(table, len(frame), Path(folder, "table.csv"))
                counts.setdefault(case, Counter())[found] += 1
    print(pd.DataFrame(counts).T.fillna(0).astype(int).sort_index().to_string())


if __name__ == "__main__":
    main()
