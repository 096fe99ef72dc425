"""Models that the user writes out: equations with parameters of their own, and terms as in R."""

import re
from typing import Any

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
    if "~" in re.sub("`[^`]*`", "", text):
        return Terms(text)
    is_spec = re.fullmatch(r"[\w-]*\s*(:.*)?", text) and text.lower() not in NAMED
    return None if is_spec else Equation(text)
