"""A simulated table like a real one, with several times its rows."""

import numpy as np
import pandas as pd

import bayes_compare as bc

# An input with more values than this is a measurement, and not a setting or a level.
_FEW_VALUES = 20
_JITTER = 0.02


def enlarged(table: pd.DataFrame, target: str, times: int, model: str = "auto") -> pd.DataFrame:
    """Its rows of inputs are drawn at random and jittered. Each gets a target from the model's fit to the
    real rows, since copies of the real targets would look like measurements with no noise."""
    if times == 1:
        return table
    rng, table = np.random.default_rng(0), table.dropna()
    rows = table.drop(columns=target).sample(times * len(table), replace=True, random_state=rng)
    for name, values in rows.select_dtypes("number").items():
        if values.nunique() > _FEW_VALUES:
            rows[name] = values * np.exp(rng.normal(0, _JITTER, len(rows)))
    drawn = bc.fit(table, target, model=model).to_datatree(rows, draws=1)["predictions"]
    return rows.assign(**{target: drawn["y"].to_numpy()[0, 0]}).reset_index(drop=True)
