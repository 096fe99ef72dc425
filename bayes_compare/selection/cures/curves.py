"""Terms for the model `auto`, where the rows have what one smooth process cannot: a cycle, or a narrow peak.

The process would take either for noise. The terms are kept if the evidence strongly favours them.
"""

from dataclasses import replace

import numpy as np

from ...checks.cycles import cycle_in
from ...checks.peaks import missed_peak
from ...checks.subject import STRONG
from ...data.structure import Structure
from ...data.text import number
from ...models.formulas.syntax import quoted
from ..posing import Posed
from .contract import Proposal, to_prevent
from .dependence import along_input

# Terms add up, and with more inputs than this they would lose too much of what a process can follow.
_MOST_INPUTS = 3
# An input with fewer values than this has a straight term.
_FEWEST_VALUES = 3


def cycle(posed: Posed) -> Proposal | None:
    """It comes with a series, since the smooth trend would otherwise follow any serial noise."""
    if not _is_open(posed) or not (found := posed.subject.once(cycle_in)):
        return None
    wording = f"a cycle along {found.name}, with a period of {number(found.period)}"
    data = posed.data
    if not posed.recipe.chooses_dependence or data.structure:
        return _proposal(posed, [found.term], wording)
    series = replace(data, structure=along_input(Structure(), found.column, data))
    return replace(_proposal(posed, [found.term], f"{wording}, under serial noise"), data=series)


def peak(posed: Posed) -> Proposal | None:
    """The bump comes with its derivatives by its place and its width, which carry the doubt about those."""
    if not _is_open(posed) or not (found := posed.subject.once(missed_peak)):
        return None
    (column,) = posed.data.schema.columns
    z = f"(({quoted(column.name)} - {found.centre:.12g})/{found.sd:.3g})".replace("- -", "+ ")
    terms = [f"I({factor}exp(-{z}^2/2))" for factor in ("", f"{z}*", f"{z}^2*")]
    return _proposal(
        posed, terms, f"a narrow peak or dip where {posed.data.where(0, found.centre)}"
    )


def _is_open(posed: Posed) -> bool:
    """The terms are in the inputs on their own scales."""
    recipe, transform = posed.recipe, posed.problem.data.transform
    logged = transform is not None and any(transform.thresholds)
    few = len(posed.data.schema.columns) <= _MOST_INPUTS
    default = recipe.model == "auto" and recipe.curve == "gp" and not recipe.is_textbook
    return default and few and not logged


def _proposal(posed: Posed, added: list[str], wording: str) -> Proposal:
    schema, logged = posed.data.schema, posed.problem.data.log_target
    bends = [
        not column.levels and len(np.unique(schema.values(posed.data.inputs, n))) >= _FEWEST_VALUES
        for n, column in enumerate(schema.columns)
    ]
    names = (quoted(each.name) for each in schema.columns)
    trend = [f"s({name})" if bent else name for name, bent in zip(names, bends, strict=True)]
    left = f"log({quoted(schema.target)})" if logged else quoted(schema.target)
    model = f"{left} ~ {' + '.join([*trend, *added])}"
    return Proposal(
        posed.data,
        replace(posed.recipe, model=model, transform="log" if logged else "none"),
        f"Modelled {'the logarithm of ' * logged}{schema.target} as a smooth trend and {wording}. "
        f"{to_prevent('model', 'gp')}",
        lambda rival: rival.log_evidence > posed.log_evidence + STRONG,
    )
