"""The study file of this name. hmc takes eight times as long as the other methods together, so it gets only
the first data sets of each setting, and is compared with them on those."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from bayes_compare.study.contract import Conclusion, Study, Tables, Task
from bayes_compare.study.runner import from_plan
from bayes_compare.study.summary import JUDGED, summarise
from bayes_compare.study.tally import in_words

_SAMPLER, _SAMPLED_SETS, _LEVEL = "hmc", 10, 0.95
_AGAINST_REFERENCE = ["distance", "function_sd_ratio", "beyond_sd_ratio"]


def study(quick: bool) -> Study:
    plain = from_plan(Path(__file__).with_name("which-error-bar.toml"), quick)
    return replace(
        plain,
        tasks=[_with_its_methods(each) for each in plain.tasks],
        conclude=lambda tables: conclude(tables, plain),
    )


def _with_its_methods(task: Task) -> Task:
    (cell,) = task.arguments
    if cell.replicate < _SAMPLED_SETS:
        return task
    others = tuple(each for each in cell.methods if each != _SAMPLER)
    return replace(task, arguments=(replace(cell, methods=others),))


def conclude(tables: Tables, plain: Study) -> Conclusion:
    fits = tables["fits"].copy()
    later = fits.replicate >= _SAMPLED_SETS
    # Without the sampler the reference would be another one.
    fits.loc[later, _AGAINST_REFERENCE] = np.nan
    whole = plain.conclude({"fits": fits})
    if not later.any():
        return whole
    others = whole.summary[whole.summary.method != _SAMPLER]
    shared = summarise(fits[~later], _LEVEL)
    answer = [
        f"{in_words(others, 'coverage', _LEVEL)} {_SAMPLER} is counted apart.",
        in_words(others, "function_coverage", _LEVEL),
        f"{_SAMPLER} ran on only the first {_SAMPLED_SETS} of each setting's {fits.replicate.nunique()} "
        "data sets, so the tables leave it undecided more often. The next two counts are fair to it, since "
        "they judge every method by just those.",
        *(in_words(shared, score, _LEVEL) for score in JUDGED),
        whole.answer[-1],
    ]
    return replace(whole, answer=answer)
