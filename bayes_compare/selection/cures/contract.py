"""What a cure is: a function from a posed problem to a proposal, or to None."""

from collections.abc import Callable
from dataclasses import dataclass

from ...data.dataset import Dataset
from ...models.model import Model
from ..posing import Posed
from ..recipe import Recipe


@dataclass(frozen=True, eq=False)
class Proposal:
    """The rows and the recipe of a problem to pose in place of another.

    note: one sentence on what was chosen and why, and then the option that turns it off.
    holds: whether to keep that problem, once it is posed.
    runner_up: as for a `Posed`.
    """

    data: Dataset
    recipe: Recipe
    note: str
    holds: Callable[[Posed], bool] = lambda _: True
    runner_up: tuple[Model, float] | None = None


Cure = Callable[[Posed], Proposal | None]


def to_prevent(keyword: str, value: str) -> str:
    """The end of a note."""
    return f'To prevent it, use --{keyword} {value} ({keyword}="{value}").'
