"""An assumption that the rows contradict."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Objection:
    """`detail` is a warning of every fit, and ends with what to type. `headline` is the verdict."""

    headline: str
    detail: str
