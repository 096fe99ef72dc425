"""The numbers that a user would quote from a run: its parameters or, without any, its average effects."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from ..fits.coefficients import quoted_terms
from ..fits.effects import effect_table
from ..fits.fit import Fit
from ..fits.transformed import predictor_of

ENDS = ["estimate", "sd", "lower", "upper"]
EFFECT = "effect of "
# Only the inputs that matter most get an effect.
_MOST_INPUTS = 8
# Models that a search chooses anew for each data set, so that any terms are not the user's own.
_SEARCHED = ("auto", "basis", "average", "poly")


@dataclass(frozen=True)
class Quoted:
    """parameters: whether the curve has coefficients that the user asked for.
    effects: the positions of the inputs that those do not speak for, most relevant first.
    """

    parameters: bool
    effects: tuple[int, ...]

    @classmethod
    def of(cls, fit: Fit, model: str, ranked_inputs: Sequence[int]) -> "Quoted":
        """`model` is as the user gave it."""
        terms = [] if model in _SEARCHED else predictor_of(fit).terms()[0]
        if terms and not fit.parts[0].model.mean.has_process:
            return cls(True, ())
        columns = fit.data.schema.columns
        others = [n for n in ranked_inputs if not set(columns[n].names) <= set(terms)]
        return cls(bool(terms), tuple(others[:_MOST_INPUTS]))

    def table(self, fit: Fit, level: float) -> pd.DataFrame:
        """Each one's estimate, sd and interval. An effect's name starts with "effect of"."""
        tables = []
        if self.parameters:
            tables.append(quoted_terms(fit, level))
        if self.effects:
            tables.append(effect_table(fit, level, self.effects)[ENDS].rename(EFFECT.__add__))
        found = pd.concat(tables) if tables else pd.DataFrame(columns=ENDS, dtype=float)
        return found.rename_axis("quantity")
