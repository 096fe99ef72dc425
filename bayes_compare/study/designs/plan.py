"""A study file that lists `designs`, checked in full before any work starts."""

import warnings
from dataclasses import replace
from fnmatch import filter as matching
from pathlib import Path
from typing import Annotated

from pydantic import BeforeValidator, Field

from ...comparison.attempt import reason
from ...data.limits import MAX_CELLS_IN_STUDY
from ...errors import InputError, unknown
from ...external import External
from ..custom import Custom, named_by
from ..settings import Names, Settings, Strict, as_entry, as_list
from ..shipped import shipped
from .cell import ORACLE, DesignCell
from .design import Design


class DesignEntry(Strict):
    """One design, or all the shipped ones that match a pattern. Its methods and replicates replace the
    study's."""

    source: str
    name: str | None = None
    methods: Names | None = None
    replicates: int | None = Field(None, ge=1)


class DesignPlan(Settings):
    title: str = "A study of quoted intervals"
    question: str = "How often does each method's interval contain the truth?"
    designs: Annotated[
        list[Annotated[DesignEntry, BeforeValidator(as_entry)]],
        BeforeValidator(as_list),
        Field(min_length=1),
    ]

    entry_kind = DesignEntry
    entries_key = "designs"


def cells(plan: DesignPlan, folder: Path) -> tuple[list[DesignCell], dict[str, Design]]:
    """Every cell, and each design by its name. Files are looked for in `folder`.

    Of several entries for one design and method, the last counts. The oracle gets every data set that
    some method has.
    """
    sources: dict[str, str | Custom] = {}
    wanted: dict[str, dict[str | Custom, int]] = {}
    for entry in plan.designs:
        methods = [_method(each, folder) for each in entry.methods or plan.methods]
        for name, source in _sources(entry, folder).items():
            if sources.setdefault(name, source) != source:
                raise InputError(f"Two designs are called {name!r}. Give one a `name`.")
            own = dict.fromkeys(methods, entry.replicates or plan.replicates)
            wanted.setdefault(name, {}).update(own)
    replicates: dict[DesignCell, int] = {}
    for name, by_method in wanted.items():
        oracle = DesignCell(name, sources[name], ORACLE, 0, plan.seed, plan.level)
        replicates |= _of_design(oracle, by_method)
    if sum(replicates.values()) > MAX_CELLS_IN_STUDY:
        raise InputError(f"The study has more cells than the limit of {MAX_CELLS_IN_STUDY:,}.")
    # In this order, a run that is stopped early has some data sets of every design.
    found = [
        replace(cell, replicate=replicate)
        for replicate in range(max(replicates.values()))
        for cell, count in replicates.items()
        if replicate < count
    ]
    return found, {cell.name: cell.design for cell in replicates}


def _of_design(oracle: DesignCell, by_method: dict[str | Custom, int]) -> dict[DesignCell, int]:
    """The first cell of the oracle and of each method, with its number of replicates."""
    own = {replace(oracle, method=method): count for method, count in by_method.items()}
    if len({ORACLE, *(cell.method_name for cell in own)}) <= len(own):
        raise InputError(f"Give each method only once, and none the name {ORACLE!r}.")
    if isinstance(oracle.source, Custom):
        _rehearse(oracle)
    return own if oracle.design.oracle is None else {oracle: max(own.values())} | own


def _method(text: str, folder: Path) -> str | Custom:
    custom = named_by(text, folder)
    if custom and isinstance(custom.load(), External):
        raise InputError(
            f"{text} is an External model, which has no parameters to score. List `problems` to compare "
            "its predictions."
        )
    return custom or text


def _sources(entry: DesignEntry, folder: Path) -> dict[str, str | Custom]:
    if custom := named_by(entry.source, folder):
        if not isinstance(custom.load(), Design):
            raise InputError(f"{entry.source} must be a bayes_compare.Design.")
        return {entry.name or custom.attribute: custom}
    known = shipped("designs").DESIGNS
    names = matching(known, entry.source)
    if not names:
        raise unknown("design", entry.source, known)
    if entry.name and len(names) > 1:
        raise InputError(
            f"{entry.source!r} matches {len(names)} designs, so it cannot have a `name`."
        )
    return {entry.name or name: name for name in names}


def _rehearse(oracle: DesignCell) -> None:
    """Fit a user's design once, since only a fit can tell whether its quantities exist."""
    plain = replace(oracle, method="evidence")
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", UserWarning)
            for cell in [plain] if oracle.design.oracle is None else [plain, oracle]:
                fit = cell.fit()
                for quantity in cell.design.quantities:
                    cell.score(quantity, fit)
    except Exception as error:
        raise InputError(f"For the design {oracle.name!r}: {reason(error)}") from error
