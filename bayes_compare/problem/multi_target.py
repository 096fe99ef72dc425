"""Solve the problems of several targets, together where the method can fit their correlation."""

from collections.abc import Sequence
from dataclasses import replace

from ..arrays import generator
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
        and any(map(fits_correlation, methods))
        and all(len(each.models) == 1 and each.models[0].plain for each in problems)
        and not any(each.data.transform or each.models[0].mean.stated for each in problems)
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


def fits_correlation(method: Method) -> bool:
    return getattr(method, "fits_correlation", False)


def solve_together(problems: Sequence[Problem], method: Method, correlation: str) -> JointFit:
    """A method that cannot fit the correlation takes the targets one by one."""
    first, names = problems[0], [each.data.schema.target for each in problems]
    if correlation == "none" or not fits_correlation(method):
        return JointFit(
            {name: each.solve(method) for name, each in zip(names, problems, strict=True)}
        )
    rng = generator(first.seed, first.label, method.name, "together")
    curve, models = (
        place_correlation(correlation, first.data.x, rng),
        [each.models[0] for each in problems],
    )
    fits, found = method.fit_jointly(models, [each.data for each in problems], curve, rng)  # type: ignore[attr-defined]
    fits = [
        each.with_common_checks(replace(fit, joint=True), method)
        for each, fit in zip(problems, fits, strict=True)
    ]
    return JointFit(dict(zip(names, fits, strict=True)), found)
