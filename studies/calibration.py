"""How often the number that a user would quote is right, on every shipped design."""

from pathlib import Path

from bayes_compare.study.contract import Study
from bayes_compare.study.runner import from_plan

PLAN = Path(__file__).with_name("calibration.toml")


def study(quick: bool) -> Study:
    return from_plan(PLAN, quick)
