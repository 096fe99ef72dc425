"""Solve the problems of several targets, together where the method can fit their correlation."""

from collections.abc import Sequence
from dataclasses import replace

from ..errors import InputError, unknown
from ..fits.joint import JointFit
from ..methods import Method
from ..models.correlation import CORRELATIONS, place_correlation
from .problem import Problem


def correlation_for(asked: str, problems: Sequence[Problem], methods: Sequence[Method]) -> str:
    """`auto` is `constant` wherever that can be fitted, and otherwise `none`."""
    if asked not in ("auto", *CORRELATIONS):
        raise unknown("correlation", asked, ("auto", *CORRELATIONS))
    able = (
        len(problems) > 1
        and any(each.fits_correlation for each in methods)
        and all(len(each.choice.models) == 1 and each.model.plain for each in problems)
        and not any(each.data.transform or each.model.mean.stated for each in problems)
    )
    if asked == "auto":
        return "constant" if able else "none"
    if asked != "none" and not able:
        raise InputError(
            "Correlated noise needs several targets, the method ml or hmc, Gaussian noise with "
            "no known errors, groups, series or censored values, no log scale, and a model other "
            "than average, an equation or terms."
        )
    return asked


def solve_together(problems: Sequence[Problem], method: Method, correlation: str) -> JointFit:
    """A method that cannot fit the correlation takes the targets one by one."""
    first, names = problems[0], [each.data.schema.target for each in problems]
    if correlation == "none" or not method.fits_correlation:
        return JointFit(
            {name: each.solve(method) for name, each in zip(names, problems, strict=True)}
        )
    rng = first.generator(method.name, "together")
    curve = place_correlation(correlation, first.data.x, rng)
    models = [each.model.on_basis(each.data) for each in problems]
    fits, found = method.fit_jointly(models, [each.data for each in problems], curve, rng)
    fits = [
        each.finished(replace(fit, joint=True), method)
        for each, fit in zip(problems, fits, strict=True)
    ]
    return JointFit(dict(zip(names, fits, strict=True)), found)
