"""What a run tells its caller as it goes, so that the caller can answer early and resume."""

from collections.abc import Callable, Mapping
from typing import Any

from .record import JointRecord


class Journal:
    """The contract. By itself it keeps nothing."""

    def answered(self, so_far: Callable[[], JointRecord]) -> None:
        """Called once, when the first method has fitted all the rows and more is to come. At any later time,
        `so_far` gives the record of what has finished."""

    def keep(self, step: str, result: Mapping[str, Any]) -> None:
        """Called when a step has finished, with values that a results file could hold."""

    def recall(self, step: str) -> Mapping[str, Any] | None:
        """What an earlier run of the same comparison kept for this step."""
        return None
