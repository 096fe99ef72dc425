"""The sizes past which a request is refused, before anything is allocated for it."""

from ..errors import InputError

MAX_BYTES = 1_000_000_000
MAX_ROWS = 5_000_000
MAX_COLUMNS = 2000
MAX_TARGETS = 8
MAX_WEIGHTS = 5000
MAX_NOISE_WEIGHTS = 300
# Rows × columns of a table, and rows × weights of a model.
MAX_CELLS = 500_000_000
MAX_CELLS_IN_STUDY = 1_000_000


def require_table_size(rows: int, columns: int, subject: str) -> None:
    for count, most, noun in (
        (rows, MAX_ROWS, "rows"),
        (columns, MAX_COLUMNS, "columns"),
        (rows * columns, MAX_CELLS, "cells"),
    ):
        if count > most:
            raise InputError(f"{subject} has {count:,} {noun}, and the limit is {most:,}.")
