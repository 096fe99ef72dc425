"""Models that the user writes out: equations with parameters of their own, and terms as in R."""

import re
from typing import Any

from .addends import pieces
from .base import Formula
from .equation import NAMED, Equation
from .terms import Terms

__all__ = ["NAMED", "Equation", "Formula", "Terms", "formula_of"]


def formula_of(model: Any) -> Formula | None:
    """None for a spec such as `rbf:12`."""
    if isinstance(model, Formula):
        return model
    if callable(model):
        return Equation(model)
    text = str(model).strip()
    bare = re.sub("`[^`]*`", "", text)
    if ";" in bare and any(each[1:].strip() for each in pieces(text, ";")[1:]):
        return Equation(text)
    if "~" in bare:
        return Terms(text)
    is_spec = re.fullmatch(r"[\w-]*\s*(:.*)?", text) and text.lower() not in NAMED
    return None if is_spec else Equation(text)
