"""What `run` prints of its result: the answer first, and then which method it is from, and why."""

import shlex
import sys
from collections.abc import Mapping
from itertools import chain
from pathlib import Path

from ..comparison.advice import Advice
from ..comparison.correlations import correlation_findings
from ..comparison.findings import untold
from ..comparison.interval_findings import can_simulate
from ..report.answer import answer_block, comparison_block, rival_block
from ..report.components import component_block
from ..result import Comparison, JointComparison
from ..storage.exhibits import REPORT
from .terminal import bullets, show_table, tell, tell_warnings


def tell_faults(result: Comparison | JointComparison, quiet: bool) -> None:
    """Warnings and errors, on standard error. One that the same screen shows as a finding is left to that."""
    targets, warnings = _targets(result), {}
    same_screen = not quiet and sys.stdout.isatty() and sys.stderr.isatty()
    for target, own in targets.items():
        told = own._findings if same_screen else []
        for each in own._record.outcomes:
            label = f"{target}, " * (len(targets) > 1) + each.name
            warnings[label] = [finding.text for finding in untold(each.checks, told)]
            if each.error and not same_screen:
                tell(f"Error: {label} failed: {each.error}")
    tell_warnings(warnings)


def show_result(
    result: Comparison | JointComparison, source: str, flags: Mapping[str, str], out: Path
) -> None:
    """`source` and `flags` are as they were typed."""
    targets = _targets(result)
    for each in targets.values():
        _show_target(each)
    if isinstance(result, JointComparison):
        bullets([f"{each.headline} {each.detail}" for each in correlation_findings(result._record)])
    advice = (
        Advice(each._record, source, flags).commands(each._remedies) for each in targets.values()
    )
    if lines := dict.fromkeys(chain(*advice)):
        print("To follow the advice above:", *lines, sep="\n  ", end="\n\n")
    for target, each in targets.items():
        if can_simulate(each._analysis):
            words = [
                "bayes-compare",
                "simulate",
                str(out),
                *["--target", target] * (len(targets) > 1),
            ]
            print(f"To test the intervals: {shlex.join(words)}")
    print(f"Report: {out / REPORT}")


def _show_target(result: Comparison) -> None:
    """The findings that change nothing are left to the report."""
    analysis, record = result._analysis, result._record
    target = record.data.schema.target
    if table := answer_block(analysis):
        show_table(f"\nThe answer for {target}", table)
    if record.settings.prior.flat_weights and not analysis.quoted.parameters and analysis.lead:
        advice = "For those, type --model linear or poly:2."
        print(f"The model {analysis.lead.model} has no coefficients. {advice}\n")
    found = result._findings
    shown = [*found[:1], *(each for each in found[1:] if each.prominent or each.commands)]
    bullets([each.text for each in shown])
    print()
    tables = {
        "Rival models": rival_block(record),
        "The methods compared": comparison_block(analysis),
        f"Variance components for {target}": component_block(record),
    }
    for title, table in tables.items():
        if table:
            show_table(title, table)


def _targets(result: Comparison | JointComparison) -> dict[str, Comparison]:
    return (
        result.targets
        if isinstance(result, JointComparison)
        else {result._record.data.schema.target: result}
    )
