"""Carry out a comparison's steps here or in workers. No result depends on where, or on the order."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ..workers import Pool


@dataclass(frozen=True, eq=False)
class Step:
    """work: gives its result.
    then: takes that result in this process, or None if the work killed its worker. It may add steps.
    compiles: it needs PyMC, which a worker takes many seconds to get ready.
    local: it must not be sent to a worker.
    """

    name: str
    work: Callable[[], Any]
    then: Callable[[Any], None]
    compiles: bool = False
    local: bool = False


class Steps:
    """A queue. `tell` is given each step's name: as it begins here, or as it ends in a worker."""

    def __init__(self, pool: Pool, tell: Callable[[str], None]) -> None:
        self._pool, self._tell = pool, tell
        self._waiting: list[Step] = []
        self._running: dict[str, Step] = {}

    def add(self, step: Step) -> None:
        self._waiting.append(step)

    def run_here(self, step: Step) -> None:
        self._tell(step.name)
        step.then(step.work())

    def hand_out(self, spare: int = 0) -> None:
        """To all the idle workers but so many. The first worker takes the steps that compile, and the others
        take those only when nothing else is left."""
        for number in self._pool.idle[: max(self._pool.size - spare, 0)]:
            if sendable := [each for each in self._waiting if not each.local]:
                step = min(sendable, key=lambda each: each.compiles != (number == 0))
                self._waiting.remove(step)
                self._running[step.name] = step
                self._pool.start(number, step.name, step.work)

    def finish(self) -> None:
        """Without workers, the latest step's own steps come first, so that one fold's rows are held at a
        time."""
        while self._waiting or self._running:
            self.hand_out()
            if self._running:
                name, result = self._pool.next_ended()
                self._tell(name)
                self._running.pop(name).then(result)
            else:
                step, *later = self._waiting
                self._waiting = []
                self.run_here(step)
                self._waiting += later
