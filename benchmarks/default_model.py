"""Coverage on the shipped simulations, with one setting for all of them.

    python benchmarks/default_model.py [--method evidence] [--model auto] [--sets 100]
        [--sizes 15,50,150] [--problems smooth,gap] [--out FILE.csv]

Every method and model sees the same data sets. Each is scored on 200 new rows: the share of the true
curve inside the 95% band, the share of targets inside the 95% interval, and the log density.
"""

import argparse
import zlib
from itertools import product

import numpy as np
import pandas as pd

import bayes_compare as bc
from bayes_compare.fits.transformed import predictor_of
from bayes_compare.study.simulations import SIMULATIONS


def scores(problem: str, rows: int, replicate: int, method: str, model: str) -> dict[str, float]:
    rng = np.random.default_rng([1, zlib.crc32(problem.encode()), rows, replicate])
    x, y, _, _ = SIMULATIONS[problem].sample(rng, rows)
    inputs, targets, truth, _ = SIMULATIONS[problem].sample(rng, 200, test=True)
    fit = bc.fit(x, y, method, model)
    found = predictor_of(fit).prediction(inputs)
    return {
        "band": found.without_noise().covers(truth, 0.95).mean(),
        "interval": found.covers(targets, 0.95).mean(),
        "log_density": found.log_density(targets).mean(),
        "warned": bool(fit.warnings),
        "untrusted": not fit.trusted,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--method", default="evidence")
    parser.add_argument("--model", default="auto")
    parser.add_argument("--sets", type=int, default=100)
    parser.add_argument("--sizes", default="15,50,150")
    parser.add_argument("--problems", default=",".join(SIMULATIONS))
    parser.add_argument("--out", help="a CSV file for each data set's scores")
    options, tables = parser.parse_args(), []
    for rows, problem in product(map(int, options.sizes.split(",")), options.problems.split(",")):
        table = pd.DataFrame(
            scores(problem, rows, n, options.method, options.model) for n in range(options.sets)
        )
        mean = table.mean()
        print(
            f"{problem:<18}{rows:>4} rows  band {mean.band:.1%} ± {table.band.sem():.1%}  interval "
            f"{mean.interval:.1%}  median log density {table.log_density.median():.3f}  "
            f"warned {mean.warned:.0%}  untrusted {mean.untrusted:.0%}",
            flush=True,
        )
        tables.append(table.assign(problem=problem, rows=rows))
        if options.out:
            pd.concat(tables).to_csv(options.out, index_label="replicate")


if __name__ == "__main__":
    main()
