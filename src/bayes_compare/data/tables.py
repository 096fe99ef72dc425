"""Read a table from a file."""

from pathlib import Path

import pandas as pd

from ..errors import InputError


def read_table(path: Path) -> pd.DataFrame:
    try:
        return pd.read_csv(path)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read {path}: {error}") from error
