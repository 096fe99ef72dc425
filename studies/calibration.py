"""How often the number that a user would quote is right, on the shipped designs."""

from collections.abc import Iterable
from fnmatch import filter as matching
from pathlib import Path
from typing import Any

from bayes_compare.study.contract import Study
from bayes_compare.study.runner import from_plan
from bayes_compare.study.settings import read_settings

from .designs import DESIGNS

PLAN = Path(__file__).with_name("calibration.toml")


def study(quick: bool) -> Study:
    return from_plan(PLAN, quick)


def plan_for(names: Iterable[str]) -> dict[str, Any]:
    """The part of the plan that is about these designs. A study of it shares this one's cells."""
    plan = read_settings(PLAN)
    designs = [
        entry | {"source": name}
        for name in names
        for entry in plan["designs"]
        if name in matching(DESIGNS, entry["source"])
    ]
    return {"methods": plan["methods"], "designs": designs}
