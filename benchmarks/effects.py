"""How often a slope's 95% interval holds the truth: `python benchmarks/effects.py CASE DATA_SETS`."""

import sys

import numpy as np

import bayes_compare as bc

CASES = ("eight", "small", "collinear", "varying", "student", "known")


def simulate(case: str, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray, float, dict]:
    """Inputs, a target on which only the first acts, that slope, and the options that suit the noise."""
    rows, slope, options = 20 if case == "small" else 60, 0.5, {"noise": "constant"}
    x, errors = rng.standard_normal((rows, 8)), rng.standard_normal(rows)
    if case == "collinear":
        x, slope = np.column_stack([x[:, 0], x[:, 0] + 0.1 * x[:, 1]]), 1.0
    elif case == "varying":
        x, errors, options = x[:, :3], errors * np.exp(0.6 * x[:, 0]), {"noise": "linear"}
    elif case == "student":
        errors, options["likelihood"] = rng.standard_t(3, rows), "student"
    elif case == "known":
        options["target_sd"] = rng.uniform(0.5, 2, rows)
        errors *= options["target_sd"]
    return x, slope * x[:, 0] + errors, slope, options


def covers(case: str, seed: int) -> list[bool]:
    x, y, slope, options = simulate(case, np.random.default_rng(seed))
    default, flat = (
        bc.fit(x, y, model="linear", prior=prior, **options).coefficients().iloc[1]
        for prior in (bc.Prior(), bc.Prior.flat())
    )
    return [
        default.shrunk_lower < slope < default.shrunk_upper,
        default.lower < slope < default.upper,
        flat.lower < slope < flat.upper,
    ]


if __name__ == "__main__":
    if len(sys.argv) != 3 or sys.argv[1] not in CASES:
        sys.exit(f"Give one of {', '.join(CASES)}, and a number of data sets.")
    shares = np.mean([covers(sys.argv[1], seed) for seed in range(int(sys.argv[2]))], axis=0)
    print("shrunk {:.1%}, quoted {:.1%}, flat {:.1%}".format(*shares))
