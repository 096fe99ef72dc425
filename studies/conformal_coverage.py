"""A study file and nothing more."""

from pathlib import Path

from bayes_compare.study.contract import Study
from bayes_compare.study.runner import from_plan


def study(quick: bool) -> Study:
    return from_plan(Path(__file__).with_name("conformal-coverage.toml"), quick)
