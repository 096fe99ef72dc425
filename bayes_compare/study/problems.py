"""The section of a comparison study's page on one problem: its figures and tables."""

from collections.abc import Iterator

import pandas as pd

from ..comparison.scores import PROPER
from ..data.text import number, percent, with_error
from ..report.blocks import Block, Figure, Image, Table, Text
from .charts import dots, finished, lines
from .summary import JUDGED, PAIRED, SETTING
from .verdicts import FEWEST_SETS, WORDS
from .wording import setting_names, share

_COVERED = {
    "coverage": "share of new targets covered",
    "function_coverage": "share of the true curve covered",
}
_SHARES = {
    "coverage": "targets covered %",
    "function_coverage": "curve covered %",
    "noise_bias": "noise bias %",
    "noise_spread": "noise spread %",
    "untrusted": "not trusted %",
    "failed": "failed %",
}
_SCORES = {
    "log_density": "log density ↑",
    "crps": "CRPS ↓",
    "interval_score": "interval score ↓",
    "width": "interval width",
    "distance": "distance",
    "seconds": "seconds",
}


def problem(rows: pd.DataFrame, description: str, level: float) -> Iterator[Block]:
    yield Text(f"{description.rstrip('.')}.")
    if panels := list(_panels(rows, level)):
        yield Figure(
            panels,
            f"Honest {percent(level)} intervals lie on the dotted line. "
            "Bars are one standard error. A method "
            f"that applied to fewer than {FEWEST_SETS} of a setting's data sets has no point there.",
        )
    named = list(zip(setting_names(rows), (row for _, row in rows.iterrows()), strict=True))
    shares, scores, paired = (
        [name for name in each if rows[name].notna().any()] for each in (_SHARES, _SCORES, PAIRED)
    )
    yield Table(
        ["method", "setting", "fits", *map(_SHARES.__getitem__, shares)],
        [
            [row.method, where, str(row.fits), *(share(row, name) for name in shares)]
            for where, row in named
        ],
        "Means over data sets ± their Monte Carlo error. Noise is the estimated sd against the true "
        "one. Coverage is marked where it is shown to fall short.",
        frozenset(
            (n, 3 + shares.index(score))
            for n, (_, row) in enumerate(named)
            for score, (_, verdict) in JUDGED.items()
            if score in shares and row[verdict] == WORDS[False] and not row.failed
        ),
    )
    yield Table(
        ["method", "setting", *map(_SCORES.__getitem__, scores)],
        [[row.method, where, *(_score(row, name) for name in scores)] for where, row in named],
        "The median log density, and means of the rest; arrows point to better. The distance is to the "
        "reference, where there was one, and the time is for one fit.",
    )
    if paired and rows.method.nunique() > 1:
        yield Table(
            ["method", "setting", *map(_SCORES.__getitem__, paired)],
            [
                [row.method, where, *(_difference(row, name, rows) for name in paired)]
                for where, row in named
            ],
            "Each score less the best method's, paired by data set. Pairing cancels the luck of the rows, so "
            "use these errors to compare methods.",
        )


def _score(row: pd.Series, name: str) -> str:
    return number(row[name], 2) if name == "seconds" else with_error(row[name], row[f"{name}_se"])


def _difference(row: pd.Series, name: str, rows: pd.DataFrame) -> str:
    """Medians of paired differences can go round in a circle, and then no method is the best."""
    gap, error = row[f"{name}_difference"], row[f"{name}_difference_se"]
    if gap != 0 or error > 0:
        return with_error(gap, error)
    gaps = rows.loc[(rows[SETTING] == row[SETTING]).all(axis=1), f"{name}_difference"]
    beaten = (gaps > 0 if PROPER[name] else gaps < 0).any()
    return "0" if beaten else "best"


def _panels(rows: pd.DataFrame, level: float) -> Iterator[Image]:
    """Against the size, or if there is only one, by method."""
    rows = rows[rows.fits >= rows.replicates.clip(upper=FEWEST_SETS)]
    for (model, noise), each in rows.groupby(["model", "noise"], sort=False):
        title = f"Model {model}, noise {noise}"
        for score, label in _COVERED.items():
            if (known := each[each[score].notna()]).empty:
                continue
            if each["size"].nunique() == 1:
                yield dots(known, score, label, title, level)
            else:
                axes = lines(known, "size", score, "method", title=title, log="x", marker="o")
                yield finished(axes, {"": level}, xlabel="training rows", ylabel=label)
