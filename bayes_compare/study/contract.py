"""What a study is: tasks that each return some tables, and a conclusion drawn from those alone."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import pandas as pd

from ..execution.tasks import Tables as Tables
from ..execution.tasks import Task as Task
from ..report.blocks import Block
from .verdicts import Verdict

# The title of the section with which a comparison study opens.
ADVICE = "Which method to use"


@dataclass(frozen=True)
class Claim:
    """claim: with its threshold.
    holds: None if there are too few data sets to tell.
    reason: why it does not hold, if that is known.
    source: the result of a publication that it tests, if any.
    """

    claim: str
    source_value: str
    measured: str
    holds: Verdict
    reason: str = ""
    source: str = ""

    def __post_init__(self) -> None:
        object.__setattr__(self, "holds", None if self.holds is None else bool(self.holds))


@dataclass(frozen=True, eq=False)
class Conclusion:
    """`answer` is a few plain sentences, whose first item answers the question by itself.
    `summary` becomes summary.csv."""

    answer: Sequence[str]
    claims: Sequence[Claim]
    sections: Mapping[str, Sequence[Block]]
    summary: pd.DataFrame = field(default_factory=pd.DataFrame)


@dataclass(frozen=True, eq=False)
class Study:
    title: str
    question: str
    tasks: Sequence[Task]
    conclude: Callable[[Tables], Conclusion]
