"""Tables of many designs as people save them, with and without summary rows."""

import numpy as np
import pandas as pd

STATISTICS = {
    "sum": np.sum,
    "mean": np.mean,
    "sd": lambda values: np.std(values, ddof=1),
    "se": lambda values: np.std(values, ddof=1) / np.sqrt(len(values)),
    "n": len,
    "min": np.min,
    "max": np.max,
    "median": np.median,
}
FOOTERS = [("sum",), ("mean",), ("mean", "sd", "n"), ("mean", "se"), ("min", "max")]
WORDS = dict(
    zip(STATISTICS, ["合計", "Moyenne", "Écart", "EE", "N", "Mín", "Máx", "Mediana"], strict=True)
)
DESIGNS = ["uniform", "grid", "replicated", "doubling", "centre last", "ratings"]
LABELS = ["none", "codes", "names", "sorted groups", "mixed groups"]


def data(rng):
    """Rows of data alone, and the number of decimals in their measurements."""
    rows, places = int(rng.choice([5, 8, 12, 20, 50, 200])), int(rng.choice([0, 1, 2, 2, 3]))
    design, labels = rng.choice(DESIGNS), rng.choice(LABELS)
    x = {
        "uniform": rng.uniform(0, 50, rows).round(1),
        "grid": np.arange(rows) * rng.choice([1, 5, 0.5]),
        "replicated": (np.arange(rows) // 3 + 1) * 10.0,
        "doubling": 2.0 ** (np.arange(rows) % 12),
        "centre last": np.append(np.resize([10.0, 30.0], rows - 2), [20.0, 20.0]),
        "ratings": rng.integers(1, 6, rows).astype(float),
    }[design]
    frame = pd.DataFrame({"x": x})
    for n in range(rng.choice([0, 0, 1, 4])):
        frame[f"z{n}"] = (
            rng.integers(0, 2, rows) if n % 2 else rng.normal(20, 5, rows).round(places)
        )
    share = x / x.max()
    curve = 10 * share / (share + 0.2) if rng.random() < 0.5 else 2 + 10 * share
    frame["y"] = (curve + rng.choice([0.1, 0.3, 2]) * rng.normal(size=rows)).round(places)
    if rng.random() < 0.2:
        frame = frame.mask(rng.random(frame.shape) < 0.05)
    if labels != "none":
        letters = list("abcdefghijklmnop")
        text = {
            "codes": [f"S{n}" for n in range(rows)],
            "names": ["".join(rng.choice(letters, 6)).title() for _ in range(rows)],
            "sorted groups": np.sort(rng.choice(["east", "north", "south", "west"], rows)),
            "mixed groups": rng.choice(["east", "north", "south"], rows),
        }[labels]
        frame.insert(0, "label", text)
    return frame, places


def summary(frame, name, places):
    numbers = frame.select_dtypes("number")
    row = {each: round(STATISTICS[name](numbers[each].dropna()), places + 1) for each in numbers}
    return pd.DataFrame([row | {"label": WORDS[name]}]).reindex(columns=frame.columns)


def with_footer(frame, names, places):
    return pd.concat([frame, *(summary(frame, name, places) for name in names)])


def with_subtotals(frame, names, places, groups=3):
    parts = [frame.iloc[rows] for rows in np.array_split(np.arange(len(frame)), groups)]
    parts = [part.assign(label=label) for part, label in zip(parts, "ABCDEF", strict=False)]
    return pd.concat([with_footer(part, names, places) for part in parts])
