"""Targets that are known only to lie below or above a limit, written as `<2.0` or `>90`."""

import re
from dataclasses import replace

import numpy as np

from ..arrays import Array
from ..errors import InputError
from .reading.cells import Cells
from .reading.numerals import BOUND
from .text import counted

# What laboratories write in place of a limit.
_NO_LIMIT = (
    r"(?i)[<>≤≥＜＞]=?\s*[a-z.]+|n\.?d\.?|not detected|non-?detect|b[dq]l|b?l?lo[dq]|ulo[dq]"
)


def without_signs(target: Cells) -> tuple[Cells, Array | None]:
    """The cells as plain numbers, and each row's side if any has one: −1 if its value is below that
    number, 1 if it is above, and otherwise 0."""
    if target.typed or target.plain:
        return target, None
    text = target.text
    stated = {each.strip().lower() for each in target.table.reading.missing}
    counts = ~text.str.lower().isin(stated).to_numpy(bool)
    if len(rows := np.flatnonzero(text.str.fullmatch(_NO_LIMIT).to_numpy(bool) & counts)):
        raise InputError(
            f"The target {target.name!r} holds {text.iloc[rows[0]]!r} in {target.table.where(rows)}, "
            "which gives no limit. Write the limit in its place, as in <0.5. To leave such rows out "
            "would bias the curve."
        )
    signed = text.str.match(BOUND).to_numpy(bool) & counts
    if any(re.match(BOUND, each) for each in text[~counts].unique()):
        target.notes.append(
            f"Censored values of {target.name!r} were taken as missing, which biases the curve. To fit "
            "them as bounds, take them out of --missing."
        )
    if not signed.any():
        return target, None
    sides = signed * np.where(text.str.match("[<≤＜]").to_numpy(bool), -1, 1)
    frame = target.table.frame.copy(deep=False)
    frame[target.name] = text.mask(signed, text.str.replace(f"^{BOUND}", "", regex=True))
    note = f"Read {counted(int(signed.sum()), 'value')} of {target.name!r} as censored, such as "
    note += f"{text[signed].iloc[0]}. Each is fitted as a bound."
    return Cells(
        replace(target.table, frame=frame), target.name, notes=[*target.notes, note]
    ), sides
