"""Solve the user's equation on some rows, with its parameters' terms and under the likelihood's link."""

from dataclasses import dataclass, replace

from ..arrays import generator
from ..data.dataset import Dataset
from ..findings import Finding, has_fault
from ..models.curves.equation import EquationCurve
from ..models.formulas import Equation
from .equation_setup import about_lookalikes, unsolved_curve, written_out
from .equation_solution import STARTS_REPLACED, Solved, centred, solve_equation
from .parameter_setup import with_terms
from .recipe import Recipe


@dataclass(frozen=True, eq=False)
class Solutions:
    """equation: written out in the table's columns.
    plain: its solution without any terms of its parameters.
    data: the rows that it was solved on. linked: those on the scale of the likelihood's link.
    """

    equation: Equation
    plain: Solved
    data: Dataset
    linked: Dataset
    link: str
    seed: int
    label: str

    @classmethod
    def of(
        cls, equation: Equation, data: Dataset, linked: Dataset, recipe: Recipe, label: str
    ) -> "Solutions":
        """A probability is solved for as it is, since the log odds of 0 and 1 would mislead a search."""
        equation, link = (
            written_out(equation, data.schema),
            recipe.distribution.link.name,
        )
        if recipe.transform == "log" and not equation.left.log:
            link = "log"
        rows = (
            replace(data, target=data.per_trial).with_scaling(linked.scaling)
            if link == "logit"
            else linked
        )
        curve, starts = unsolved_curve(equation, rows, "" if link == "logit" else link)
        solved = solve_equation(curve, starts, rows, generator(recipe.seed, label, "starts"))
        return cls(equation, solved, rows, linked, link, recipe.seed, label)

    def with_terms(self, equation: Equation, plain: EquationCurve | None = None) -> Solved:
        """For this form of the equation, from the best solution without terms or from another."""
        curve, findings = plain or self.plain.curve, self.plain.findings
        if any(each.log or each.terms.expanded(["."])[1:] for each in equation.parameter_terms):
            size, (curve, starts) = len(curve.labels), with_terms(curve, equation, self.data)
            if len(curve.labels) == size:
                curve = centred(curve, starts, self.data)
            else:
                solved = solve_equation(
                    curve, starts, self.data, generator(self.seed, self.label, "terms")
                )
                curve, findings = (
                    solved.curve,
                    [each for each in solved.findings if each.code != STARTS_REPLACED],
                )
        if self.link != curve.link:
            curve = centred(replace(curve, link=self.link), curve.best, self.linked)
        return Solved(curve, [*self._lookalikes(has_fault(findings)), *findings])

    def _lookalikes(self, failed: bool) -> list[Finding]:
        """After a failure, a mistyped column is the likeliest cause, and is said first."""
        found = about_lookalikes(self.plain.curve, self.data.schema)
        return [replace(each, severity="fault") for each in found] if failed else found
