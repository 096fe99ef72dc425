"""The one list of checks, which serves every kind of model."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

from ..findings import Finding, gravest_first, has_fault, with_code
from . import (
    counts,
    dependence,
    groups,
    input_errors,
    interpolation,
    known_errors,
    noise,
    outliers,
    parameters,
    peaks,
    predictions,
    proportions,
    rows,
    scale,
    separation,
    sparse_rows,
)
from .subject import FitSubject, Subject


@dataclass(frozen=True)
class Check:
    """A test of the model, which every fit then shares, or of each fit.

    costly: the test of the model is made only on all the rows, and only if no fault has been found.
    """

    of_model: Callable[[Subject], Iterable[Finding]] | None = None
    of_fit: Callable[[FitSubject], Iterable[Finding]] | None = None
    costly: bool = True


# Findings of one severity are told in this order.
CHECKS = [
    Check(input_errors.overwhelming_errors, costly=False),
    Check(separation.separation, costly=False),
    Check(interpolation.interpolation, costly=False),
    Check(parameters.profiles, parameters.symmetric_intervals),
    Check(known_errors.zero_errors, known_errors.small_scatter),
    Check(counts.unstated_counts),
    Check(counts.dispersion),
    Check(proportions.overdispersion, proportions.poor_approximation),
    Check(groups.missing_slopes),
    Check(groups.fixed_parameters),
    Check(dependence.patterns),
    Check(peaks.narrow_peak),
    Check(scale.log_scale, scale.below_zero),
    Check(outliers.outliers),
    Check(groups.few_groups),
    Check(groups.short_series),
    Check(lambda subject: subject.optimum.findings() if subject.optimum else []),
    Check(rows.collinear_inputs, costly=False),
    Check(rows.copied_rows, costly=False),
    Check(rows.piled_rows, costly=False),
    Check(
        noise.few_rows_for_curve, lambda subject: noise.collapsed_noise(subject.fit), costly=False
    ),
    Check(of_fit=predictions.worse_than_constant),
    Check(of_fit=sparse_rows.gap),
    Check(of_fit=sparse_rows.rare_levels),
    Check(of_fit=predictions.wild_between_rows),
    Check(of_fit=input_errors.flattening),
]


def register_check(check: Check) -> None:
    CHECKS.append(check)


def check_model(subject: Subject, thorough: bool) -> tuple[Finding, ...]:
    """The findings that the subject came with, and those of every check. Unless `thorough`, the costly
    checks are left out."""
    for check in CHECKS:
        affordable = thorough and subject.optimum is not None and not has_fault(subject.found)
        if check.of_model and (affordable or not check.costly):
            subject.found.extend(check.of_model(subject))
    if with_code(subject.found, outliers.OUTLIERS):
        # The search's finding about them would repeat the advice.
        subject.found[:] = [
            replace(each, remedies=()) if each.code == "outliers-not-varying" else each
            for each in subject.found
        ]
    return gravest_first(subject.found)


def check_fit(subject: FitSubject) -> list[Finding]:
    return [each for check in CHECKS if check.of_fit for each in check.of_fit(subject)]
