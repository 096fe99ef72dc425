"""What a lesson is made of. Text fields hold the markup that `markup.py` describes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any, ClassVar

from bayes_compare.report.blocks import Figure, Image, Table, Text

from .samples import Sample


@dataclass(frozen=True)
class Control:
    """A slider with step buttons, or radio buttons if its values have no order.

    shown: each value as text. By default, `str` of it.
    clicks: for each value, where it lies across a panel, from 0 to 1. A click on a panel then
        picks the nearest.
    """

    label: str
    values: Sequence[Any]
    shown: Callable[[Any], str] = str
    ordered: bool = True
    clicks: Sequence[float] = ()

    @property
    def names(self) -> list[str]:
        return [self.shown(value) for value in self.values]


@dataclass(frozen=True)
class Explorer:
    """A figure for every setting of the controls, with the last control changing fastest."""

    kind: ClassVar[str] = "explorer"
    title: str
    hint: str
    controls: tuple[Control, ...]
    frames: tuple[Figure, ...]

    @classmethod
    def of(
        cls, title: str, hint: str, draw: Callable[..., Figure], *controls: Control
    ) -> "Explorer":
        """`draw` takes one value of each control."""
        settings = product(*(control.values for control in controls))
        return cls(title, hint, controls, tuple(draw(*each) for each in settings))


@dataclass(frozen=True)
class Exercise:
    question: str
    answer: str


@dataclass(frozen=True, kw_only=True)
class Lesson:
    """claims: what the text says of the computed frames, and whether it held in this build. The
    page warns of any that did not."""

    title: str
    question: str
    setting: str
    derivation: str
    blocks: Sequence[Explorer | Figure | Table | Text]
    sample: Sample
    about_sample: str
    answer: str
    exercises: tuple[Exercise, Exercise]
    sources: str
    claims: dict[str, Any]


def frame(caption: str, *images: Image) -> Figure:
    return Figure(list(images), caption)


def thinned(values: Sequence[Any], quick: bool) -> list[Any]:
    """A quick build keeps the first, middle and last values."""
    return [values[0], values[len(values) // 2], values[-1]] if quick else list(values)
