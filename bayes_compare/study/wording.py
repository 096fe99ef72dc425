"""How the parts of a comparison study's page name a setting and show a share."""

import numpy as np
import pandas as pd

from ..data.text import fixed


def share(row: pd.Series, score: str) -> str:
    """In per cent, with its error."""
    value, error = 100 * row[score], 100 * row[f"{score}_se"]
    if not np.isfinite(value):
        return "–"
    digits = int(error < 2)
    return f"{fixed(value, digits)} ± {fixed(error, digits)}" if error > 0.05 else fixed(value, 0)


def setting_names(summary: pd.DataFrame) -> pd.Series:
    """The rows, and the model or noise where one problem has several."""
    names = summary["size"].astype(str) + " rows"
    for column in ("model", "noise"):
        several = summary.groupby("problem")[column].transform("nunique") > 1
        names = names.where(
            ~several, names + ", " + summary[column] + " noise" * (column == "noise")
        )
    return names
