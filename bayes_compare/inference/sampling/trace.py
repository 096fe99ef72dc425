"""What a sampler returns."""

from dataclasses import dataclass

from ...arrays import Array

STATISTICS = ("diverging", "energy")


@dataclass(frozen=True, eq=False)
class Trace:
    """`positions` is (chains × draws, size), chain after chain; each statistic is (chain, draw)."""

    positions: Array
    stats: dict[str, Array]
    compile_seconds: float

    def thinned(self, stride: int) -> "Trace":
        stats = {name: each[:, ::stride] for name, each in self.stats.items()}
        return Trace(self.positions[::stride], stats, self.compile_seconds)
