"""A target of true and false, or of yes and no, as ones and zeros."""

from dataclasses import replace

from .reading.cells import Cells

_PAIRS = ({"false": 0.0, "true": 1.0}, {"no": 0.0, "yes": 1.0})


def as_zero_and_one(target: Cells) -> Cells:
    """Any other target is left as it is."""
    if target.kind != "category":
        return target
    words = target.words().str.lower()
    for pair in _PAIRS:
        if set(words.dropna()) <= set(pair):
            frame = target.table.frame.copy(deep=False)
            frame[target.name] = words.map(pair).astype(float).to_numpy()
            return Cells(replace(target.table, frame=frame), target.name, notes=target.notes)
    return target
