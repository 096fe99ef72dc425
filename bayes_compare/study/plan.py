"""A study file that lists `problems`, checked in full before any work starts."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from ..comparison.attempt import reason
from ..data.bundled import BUNDLED
from ..data.dataset import MIN_ROWS, Dataset
from ..data.limits import MAX_CELLS_IN_STUDY, MAX_ROWS
from ..data.notes import shareable
from ..data.prepare import chosen_columns
from ..data.reading.files import read_table
from ..data.structure import Stated
from ..data.table import Reading
from ..errors import InputError, unknown
from ..external import External
from ..external.running import require_scorable
from ..methods import own_methods
from ..methods.contract import require_support
from ..models.formulas import Equation, formula_of
from ..models.noise import CONSTANT
from ..models.prior import Prior, parse_prior
from ..selection.combinations import latent_reason, require_workable
from ..selection.datasets import datasets_for
from ..selection.group_terms import stated_terms
from ..selection.recipe import Recipe, scored_on
from ..selection.search import Search
from ..selection.shortlist import shortlist_for
from .cell import Cell
from .custom import Custom, named_by
from .settings import Names, Settings, Strict, as_entry, as_list
from .simulations import SIMULATIONS, Simulation

Sizes = Annotated[
    list[Annotated[int, Field(ge=MIN_ROWS, le=MAX_ROWS)]],
    BeforeValidator(as_list),
    Field(min_length=1),
]


class Entry(Strict):
    """One problem. Its sizes, models, noises, methods, replicates, prior, likelihood, dependence and
    transform replace the study's. `start`, `bounds` and `priors` are for its equations' parameters."""

    source: str
    name: str | None = None
    sizes: Sizes | None = None
    models: Names | None = None
    noises: Names | None = None
    methods: Names | None = None
    replicates: int | None = Field(None, ge=1)
    prior: str | None = None
    likelihood: str | None = None
    dependence: str | None = None
    transform: str | None = None
    start: dict[str, float] = {}
    bounds: dict[str, tuple[float, float]] = {}
    priors: dict[str, tuple[float, float]] = {}
    target: str | None = None
    inputs: list[str] = []
    ignore: list[str] = []
    categories: list[str] = []
    group: str | None = None
    group_slopes: Annotated[list[str], BeforeValidator(as_list)] = []
    time: str | None = None
    time_model: str = "auto"
    trials: str | None = None
    weights: str | None = None
    sheet: str | None = None
    header: int | None = None
    separator: str | None = None
    encoding: str | None = None
    decimal: str | None = None
    dates: str | None = None
    missing: list[str] = []
    summary_rows: str | None = None
    replicate_columns: list[str] = []
    hidden_rows: str | None = None
    cell_formats: str | None = None
    codes: str | None = None
    clock: str | None = None
    years: str | None = None
    shares: str | None = None

    @property
    def label(self) -> str:
        return self.name or (
            self.source.rpartition(":")[2] if ".py:" in self.source else Path(self.source).stem
        )


Source = Annotated[Entry, BeforeValidator(as_entry)]


class Plan(Settings):
    title: str = "A comparison study"
    question: str = "Where can each method's error bars be trusted?"
    problems: Annotated[list[Source], BeforeValidator(as_list), Field(min_length=1)]
    sizes: Sizes | None = None
    models: Names = ["auto"]
    noises: Names = ["auto"]
    prior: str = ""
    likelihood: str = "auto"
    dependence: str = "auto"
    transform: str = "auto"
    scale: bool = True

    entry_kind = Entry
    entries_key = "problems"

    def settings_of(self, entry: Entry) -> "Plan":
        """With whatever this problem has of its own."""
        shared = set(Plan.model_fields) & set(Entry.model_fields)
        own = {name: value for name in shared if (value := getattr(entry, name)) is not None}
        return self.model_copy(update=own)


def cells(plan: Plan, folder: Path) -> tuple[list[Cell], dict[str, str]]:
    """Every cell, and a description of each problem. Files are looked for in `folder`."""
    found: list[Cell] = []
    descriptions: dict[str, str] = {}
    for entry in plan.problems:
        if entry.label in descriptions:
            raise InputError(f"Two problems are called {entry.label!r}. Give one a `name`.")
        with _naming(entry.label):
            source, descriptions[entry.label] = _source(entry, folder, plan.scale)
            used = plan.settings_of(entry)
            methods = tuple(named_by(each, folder) or each for each in used.methods)
            prior = parse_prior(used.prior)
            grid = (_sizes(used.sizes, source), used.models, used.noises)
            for size, model, noise in dict.fromkeys(product(*grid)):
                if len(found) + used.replicates > MAX_CELLS_IN_STUDY:
                    raise InputError(
                        f"The study has more cells than the limit of {MAX_CELLS_IN_STUDY:,}."
                    )
                recipe = Recipe(
                    _model(entry, model),
                    noise,
                    prior,
                    plan.seed,
                    used.likelihood,
                    used.transform,
                    used.dependence,
                )
                rows = source
                if isinstance(source, Dataset) and recipe.formula:
                    rows = _table(entry, folder, plan.scale, recipe)
                    _sizes([size], rows)
                if isinstance(rows, Dataset):
                    recipe = scored_on(recipe, rows.target)
                found += [
                    Cell(entry.label, rows, size, n, recipe, methods, plan.level, plan.scale)
                    for n in range(used.replicates)
                ]
                _rehearse(found[-1])
    return found, descriptions


@contextmanager
def _naming(problem: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"For the problem {problem!r}: {error}") from error


def _source(entry: Entry, folder: Path, scale: bool) -> tuple[str | Custom | Dataset, str]:
    if (entry.group or entry.time or entry.trials or entry.weights) and (
        entry.source in SIMULATIONS or ".py:" in entry.source
    ):
        raise InputError(
            "`group`, `time`, `trials` and `weights` name columns, so they need a table and not a simulation."
        )
    if entry.source in SIMULATIONS:
        return entry.source, SIMULATIONS[entry.source].description
    if custom := named_by(entry.source, folder):
        if not isinstance(simulation := custom.load(), Simulation):
            raise InputError(f"{entry.source} must be a bayes_compare.Simulation.")
        return custom, simulation.description or f"Simulated by {entry.source}"
    bundled = BUNDLED.get(entry.source)
    if not bundled and not Path(entry.source).suffix and not (folder / entry.source).exists():
        raise unknown("problem", entry.source, [*SIMULATIONS, *BUNDLED])
    data = _table(entry, folder, scale, Recipe("auto", "auto", Prior(), 0))
    origin = bundled.credit if bundled else Path(entry.source).name
    return data, " ".join(
        [
            f"Random splits of {len(data):,} rows of {data.schema.target} ({origin}).",
            *map(shareable, data.notes),
        ]
    )


def _table(entry: Entry, folder: Path, scale: bool, recipe: Recipe) -> Dataset:
    """With the columns that this recipe's model calls for."""
    bundled = BUNDLED.get(entry.source)
    if not (target := entry.target or (bundled and bundled.target)):
        raise InputError("A table needs a `target`.")
    reading = Reading(**{name: getattr(entry, name) for name in Reading.__annotations__})
    table = read_table(bundled.path if bundled else folder / entry.source, [target], reading)
    columns = chosen_columns(table, [target], entry.inputs, entry.ignore, entry.categories)
    structure = Stated(entry.group, entry.group_slopes, entry.time, entry.time_model)
    by_row: dict[str, Any] = {"trials": entry.trials, "weights": entry.weights}
    return datasets_for(recipe, table, **columns, scaled=scale, structure=structure, **by_row)[1][0]


def _model(entry: Entry, text: str) -> str | Equation:
    """The entry's starts, bounds and priors go with each of its models that is an equation."""
    if not isinstance(equation := formula_of(text), Equation):
        return text
    return replace(equation, start=entry.start, bounds=entry.bounds, priors=entry.priors)


def _sizes(sizes: list[int] | None, source: str | Custom | Dataset) -> list[int]:
    if not isinstance(source, Dataset):
        return sizes or [100]
    if max(sizes or [0]) >= len(source):
        raise InputError(
            f"A size of {max(sizes or [0])} leaves none of its {len(source)} rows to test on."
        )
    return sizes or [max(len(source) * 4 // 5, MIN_ROWS)]


def _rehearse(cell: Cell) -> None:
    """Everything short of fitting, on the simplest model that a search could choose."""
    entered = cell.resolved()
    if len({each.name for each in entered}) < len(entered):
        raise InputError("Give each method only once.")
    try:
        data = cell.sample().data
    except Exception as error:
        raise InputError(f"Simulating it failed: {reason(error)}") from error
    for each in entered:
        if isinstance(each, External):
            require_scorable(each, data, cell.level, len(data))
    methods = own_methods(entered)
    recipe = replace(cell.recipe, transform="auto")
    require_workable(data, recipe)
    shortlist = shortlist_for(data, recipe, "")
    terms = stated_terms(recipe.formula, shortlist.data) if latent_reason(data, recipe) else None
    search = Search(shortlist.data, shortlist.prior, 0, "", recipe.distribution, terms)
    noise = CONSTANT if recipe.states_noise else search.noise_curves(recipe.noise)[0]
    model = search.place(shortlist.means[0], noise)
    model.weight_prior  # noqa: B018  Raises if the prior's groups do not suit this curve.
    for method in methods:
        require_support(method, model, data)
