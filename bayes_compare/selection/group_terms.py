"""The terms of group effects that a recipe calls for on some rows.

An equation with the option `group` names no parameter to vary, so the evidence chooses among them.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from ..arrays import generator
from ..checks.subject import STRONG
from ..data.dataset import Dataset
from ..data.prepare import group_as_input
from ..data.structure import MAX_SLOPES
from ..data.text import listed
from ..errors import InputError
from ..inference.solvers.base import Optimum
from ..inference.solvers.choice import solver_for
from ..models.curves.base import Curve
from ..models.curves.equation import EquationCurve
from ..models.curves.slopes import Slopes
from ..models.formulas import Equation, Formula, Terms
from ..models.formulas.addends import RandomTerm
from ..models.noise import CONSTANT
from ..models.shared.dependence import short_form
from ..models.shared.group_effects import GroupEffects
from .equation_solution import RIVAL, Solved
from .recipe import Recipe
from .search import Search
from .shortlist import Placed, Shortlist
from .terms_setup import terms_curve

# The evidence chooses among at most so many of an equation's parameters, and tries so many of its solutions.
_MOST_CANDIDATES, _MOST_SOLUTIONS = 8, 3
# ln of the odds that Kass and Raftery (1995) call more than a bare mention.
_WORTH_A_MENTION = 1.0


@dataclass(frozen=True, eq=False)
class Grouped:
    """The shortlist to go with these terms, and a sentence on any choice that was made."""

    shortlist: Shortlist
    terms: list[GroupEffects]
    note: str = ""


def group_terms(shortlist: Shortlist, recipe: Recipe, label: str) -> Grouped:
    data, solutions = shortlist.data, shortlist.solutions
    stated, short = stated_terms(recipe.formula, data), short_form(data)
    if short and short[0].grouping in [each.grouping for each in stated]:
        if short[0].count > 1:
            raise InputError(
                "Write the slopes into the model's own term, as in (1 + x|site), or leave that term out."
            )
        short = short[1:]
    if solutions is None or not (stated or short) or (short and short[0].count > 1 and not stated):
        return Grouped(shortlist, stated + short)
    if stated and short:
        name = data.structure.groupings[short[0].grouping].name  # type: ignore[union-attr]
        raise InputError(
            f"Say which parameters vary by {name} too, as in k ~ (1|{name}), or leave out --group (group=)."
        )
    return _Trials(shortlist, recipe, label).best(short[0].grouping if short else None)


def stated_terms(formula: Formula | None, data: Dataset) -> list[GroupEffects]:
    """Those that the formula has."""
    found: list[GroupEffects] = []
    seen: set[tuple[int, str, str]] = set()
    for term in formula.random_terms if formula else ():
        assert data.structure is not None and formula is not None
        place, design = data.structure.place_of(term.columns), _design(term, data)
        _require_no_input(data.structure.groupings[place].name, formula, term, data)
        names = design.coefficients(
            data.schema.names, data.scaling.input_shift, data.scaling.input_scale
        )
        keys = {(place, term.parameter, name) for name in names[0]} if names else set()
        if keys & seen:
            raise InputError(
                f"{term} repeats an effect of an earlier term. For a slope alone, write (0 + "
                f"x|{term.columns[-1]})."
            )
        seen |= keys
        found.append(GroupEffects(place, design, term.parameter))
    return found


def _design(term: RandomTerm, data: Dataset) -> Curve:
    """An intercept and plain columns are as the option `group_slopes` has them."""
    terms, schema = Terms(f"~ {term.terms}"), data.schema
    design: Curve = terms_curve(terms, data).unaliased()
    first, *others = terms.expanded([each.name for each in schema.columns])
    places = {each.name: at for each, at in zip(schema.columns, schema.places, strict=True)}
    if first == () and all(
        len(each) == 1 and each[0].column and each[0].reference is None for each in others
    ):
        own = [places[str(each[0].column)] for each in others]
        design = Slopes(tuple(n for at in own for n in range(at.start, at.stop)))
    if design.size > 1 + MAX_SLOPES:
        raise InputError(
            f"{term} gives each group {design.size} effects, and the limit is {1 + MAX_SLOPES}."
        )
    return design


def _require_no_input(name: str, formula: Formula, term: RandomTerm, data: Dataset) -> None:
    """A category among the other terms has an effect for each of its levels already."""
    is_category = any(each.name == name and each.levels for each in data.schema.columns)
    if is_category and not term.parameter and (fixed := formula.with_random_terms([])):
        used = fixed.columns([each.name for each in data.schema.columns])
        if used and name in used.inputs:
            raise group_as_input(name)


@dataclass(frozen=True, eq=False)
class _Trial:
    """It has no `optimum` if the rows do not determine it."""

    equation: Equation
    solved: Solved
    terms: list[GroupEffects]
    optimum: Optimum | None

    @property
    def log_evidence(self) -> float:
        return self.optimum.log_evidence if self.optimum else -np.inf

    def stays_positive(self, parameter: str) -> bool:
        """Whether every group's value of it is above zero; or without an optimum, that of all rows."""
        curve, least = self.solved.curve, 0.0
        values = curve.best
        if self.optimum and (dependence := self.optimum.model.dependence):
            modes = [each.modes for each in dependence.terms if each.parameter == parameter]
            values, least = curve.parameters(self.optimum.point.weights), np.min(np.array(modes))
        return bool(
            values[curve.places_of(parameter)].min() + least * curve.shift_unit(parameter) > 0
        )


class _Trials:
    """Fits of an equation whose parameters vary by group, under constant noise. A unit of each weight moves
    the curve alike, so a parameter and its logarithm have the same flat prior to first order."""

    def __init__(self, shortlist: Shortlist, recipe: Recipe, label: str) -> None:
        assert shortlist.solutions is not None
        self.shortlist, self.solutions, self.recipe, self.label = (
            shortlist,
            shortlist.solutions,
            recipe,
            label,
        )

    def best(self, grouping: int | None) -> Grouped:
        """Solutions that fit alike without groups, as when two rates change places, need not with them.

        grouping: its position, if the parameters that vary by it are to be chosen.
        """
        plain, equation = self.solutions.plain, self.solutions.equation
        curves = [plain.curve, *plain.rivals][:_MOST_SOLUTIONS]
        if grouping is not None:
            found = self._chosen(grouping)
            return self._grouped(found, found.solved, self._note(found))
        if len(curves) == 1:
            return Grouped(self.shortlist, stated_terms(equation, self.shortlist.data))
        first, *others = sorted(
            (self._tried(equation, each) for each in curves), key=lambda each: -each.log_evidence
        )
        solved = first.solved
        if first.log_evidence > others[0].log_evidence + STRONG:
            solved = replace(
                solved, findings=[each for each in solved.findings if each.code != RIVAL]
            )
        return self._grouped(first, solved)

    def _chosen(self, grouping: int) -> _Trial:
        """Each parameter in turn is the one that raises the evidence most, until none does. One is always
        taken, and one that the later ones have made needless is dropped."""
        assert self.shortlist.data.structure is not None
        columns = self.shortlist.data.structure.groupings[grouping].columns
        candidates = [RandomTerm("1", columns, each) for each in self._candidates()]
        chosen: list[RandomTerm] = []
        best = None
        while left := [each for each in candidates if each not in chosen]:
            trials = {each: self._varying([*chosen, each], candidates) for each in left}
            added = max(trials, key=lambda each: trials[each].log_evidence)
            if best and trials[added].log_evidence <= best.log_evidence:
                break
            best, chosen = trials[added], [*chosen, added]
        assert best is not None
        for each in chosen[:-1] if chosen[2:] else chosen[:0]:
            fewer = [own for own in chosen if own != each]
            if (trial := self._varying(fewer, candidates)).log_evidence > best.log_evidence:
                best, chosen = trial, fewer
        return self._on_best_scales(best)

    def _on_best_scales(self, best: _Trial) -> _Trial:
        """A parameter above zero varies by its logarithm if the evidence favours that, as for a wide
        spread."""
        free = {each.text for each in self.solutions.plain.curve.function.places}
        free -= {each.name for each in self.solutions.equation.parameter_terms}
        varied = [each.parameter for each in best.equation.random_terms]
        for name in [each for each in varied if each in free and best.stays_positive(each)]:
            terms = [
                replace(each, parameter=f"log({name})") if each.parameter == name else each
                for each in best.equation.random_terms
            ]
            with suppress(InputError):  # Its prior may have no logarithm.
                if (
                    trial := self._varying(terms, terms)
                ).log_evidence > best.log_evidence + _WORTH_A_MENTION:
                    best = trial
        return best

    def _candidates(self) -> list[str]:
        """One that is bounded at zero varies by its logarithm, unless its own terms say otherwise."""
        curve = self.solutions.plain.curve
        scales = {each.name: each.scaled_name for each in self.solutions.equation.parameter_terms}
        found = []
        for name, at in curve.function.places.items():
            positive = (curve.lower[at] == 0).all() and (
                curve.best[at] > 1e-6 * curve.unit[at]
            ).all()
            found.append(scales.get(name.text, f"log({name.text})" if positive else name.text))
        return list(dict.fromkeys(found))[:_MOST_CANDIDATES]

    def _varying(self, terms: Sequence[RandomTerm], order: list[RandomTerm]) -> _Trial:
        equation = self.solutions.equation.with_random_terms(sorted(terms, key=order.index))
        assert equation is not None
        return self._tried(equation, self.solutions.plain.curve)

    def _tried(self, equation: Equation, plain: EquationCurve) -> _Trial:
        shortlist, recipe, optimum = self.shortlist, self.recipe, None
        solved, terms = (
            self.solutions.with_terms(equation, plain),
            stated_terms(equation, shortlist.data),
        )
        search = Search(
            shortlist.data,
            shortlist.prior,
            recipe.seed,
            self.label,
            recipe.distribution,
            terms,
        )
        with suppress(InputError):  # The rows may not determine this one.
            model = search.place(self._spec(solved), CONSTANT)
            optimum = solver_for(model, shortlist.data).optimise(generator(recipe.seed))
        return _Trial(equation, solved, terms, optimum)

    def _spec(self, solved: Solved) -> Placed:
        return Placed(self.recipe.model, solved.curve.size, True, solved.curve)

    def _grouped(self, trial: _Trial, solved: Solved, note: str = "") -> Grouped:
        shortlist = replace(self.shortlist, means=[self._spec(solved)], findings=solved.findings)
        return Grouped(shortlist, trial.terms, note)

    def _note(self, trial: _Trial) -> str:
        terms = trial.equation.random_terms
        names, grouping = listed(each.parameter for each in terms), ":".join(terms[0].columns)
        statements = "; ".join(map(str, trial.equation.parameter_terms))
        return (
            f"Let {names} vary by {grouping}, as the evidence favours. To choose for yourself, add terms to "
            f'the equation, as in "; {statements}".'
        )
