"""What is known of each row beside its inputs, its target and that target's error."""

from dataclasses import dataclass, fields, replace

from ..arrays import Array


@dataclass(frozen=True, eq=False)
class Particulars:
    """Each has an entry for every row, or is None if it is not known.

    groups: (rows, groupings), each row's code in each of the structure's groupings.
    trials: how many the target's successes are out of. By default one.
    weights: each row's precision, over that of a typical training row.
    input_ratios: (rows, encoded inputs), each input's error over that of a typical training row.
    """

    groups: Array | None = None
    times: Array | None = None
    trials: Array | None = None
    weights: Array | None = None
    input_ratios: Array | None = None

    def subset(self, chosen: Array | slice) -> "Particulars":
        known = {each.name: getattr(self, each.name) for each in fields(self)}
        return Particulars(
            **{name: each[chosen] for name, each in known.items() if each is not None}
        )

    @property
    def unrelated(self) -> "Particulars":
        """Those of like rows that share no group and no series with any other."""
        return replace(self, groups=None, times=None)


TYPICAL = Particulars()
