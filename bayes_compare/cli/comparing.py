"""`run`."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from ..comparison.advice import command_line
from ..comparison.request import Request
from ..comparison.rivals import run_rivals
from ..data.bundled import BUNDLED
from ..data.dataset import Dataset
from ..data.new_rows import scored_rows
from ..data.notes import shareable
from ..data.prepare import chosen_columns
from ..data.reading.files import read_table
from ..data.structure import Stated
from ..data.text import listed
from ..errors import InputError
from ..inference.threads import one_thread
from ..methods import resolve_all
from ..models.prior import parse_prior
from ..report.drawing import require_format
from ..result import MARKS, as_result
from ..selection.datasets import datasets_for
from ..selection.recipe import Recipe
from ..storage.files import require_writable
from .equations import each_model, model_of
from .invocation import default_folder, saved_flags, unsaved_flags
from .showing import show_result, tell_faults
from .terminal import assignments, names, reading, tell
from .unfinished import Unfinished, is_worth_keeping, remove_unfinished


@one_thread()
def run(
    data: str, out: Path | None, jobs: int | None, quiet: bool, figures: str, **options: Any
) -> int:
    require_format(figures)
    models = options["model"] or ["auto"]
    if models[1:] and data == "-":
        raise InputError(
            "Rival models each read the table, so it must be a file, and not standard input."
        )
    requests = [_request(data, jobs, quiet, options | own) for own in each_model(models, options)]
    first = requests[0].datasets[0]
    as_typed = unsaved_flags(options["test"], out, jobs, figures)
    out = out or default_folder(first)
    require_writable(out, MARKS)
    if not quiet:
        predicted = listed(each.schema.target for each in requests[0].datasets)
        columns = (column for each in requests for column in each.datasets[0].schema.columns)
        used = listed(dict.fromkeys(column.description for column in columns) or ["no input"])
        tell(
            f"Using {len(first):,} of {first.table_rows:,} rows to predict {predicted} from {used}."
        )
    notes = dict.fromkeys(note for each in requests for note in each.notes)
    for note in notes:
        tell(f"Note: {note}")

    unfinished = Unfinished(requests[0], out, quiet)
    try:
        if requests[1:]:
            record = next(iter(run_rivals(requests).values()))
        else:
            record = requests[0].run(unfinished if is_worth_keeping(requests[0]) else None)
        result = as_result(record)
        result.save(out, figures=figures)
    except KeyboardInterrupt:
        unfinished.stop()
        raise
    remove_unfinished(out)
    told = {*notes, *map(shareable, notes)}
    for note in (each for part in record.records for each in part.data.all_notes):
        if note not in told:
            tell(f"Note: {note}")
    tell_faults(result, quiet)
    if not quiet:
        show_result(result, data, as_typed, out)
    return int(any(each.error for part in record.records for each in part.outcomes))


def _request(data: str, jobs: int | None, quiet: bool, options: dict[str, Any]) -> Request:
    """For one model."""
    recipe = Recipe(
        model_of(*(options[each] for each in ("model", "start", "bounds", "priors"))),
        options["noise"],
        parse_prior(options["prior"]),
        options["seed"],
        options["likelihood"],
        options["transform"],
        options["dependence"],
    )
    methods = resolve_all(options["methods"])
    bundled = None if Path(data).is_file() else BUNDLED.get(data)
    stated = recipe.formula.left.target if recipe.formula else ""
    recipe, datasets, tests = _read(
        recipe,
        bundled.path if bundled else data,
        options["target"] or stated or (bundled.target if bundled else None),
        options,
    )
    source, flags = Path(data).name, saved_flags(options, datasets[0])
    settings = {
        "jobs": jobs,
        "progress": not quiet,
        "command": command_line(source, flags),
        "source": source,
        "flags": flags,
        "credit": bundled.credit if bundled else "",
        **{name: options[name] for name in ("level", "correlation", "sensitivity")},
    }
    return Request(datasets, tests, recipe, methods, options["folds"], settings)


def _read(
    recipe: Recipe, path: str | Path, target: str | None, options: dict[str, Any]
) -> tuple[Recipe, list[Dataset], list[Dataset] | None]:
    table = read_table(path, [target, *names(target)] if target else [], reading(options))
    if not target and options["replicate_columns"] not in (None, "none"):
        target = table.names[-1]  # The column into which they were stacked.
    if not (targets := names(target, table.names)):
        raise InputError(f"Name the column to predict with --target: {', '.join(table.names)}.")
    inputs, ignore, categories = (
        names(options[each], table.names) for each in ("inputs", "ignore", "categories")
    )
    recipe, datasets = datasets_for(
        recipe,
        table,
        **chosen_columns(table, targets, inputs, ignore, categories, options["target_sd"]),
        scaled=options["scale"],
        input_sd=_input_sd(options["input_sd"]),
        trials=options["trials"] and _number_or_name(options["trials"]),
        weights=options["weights"],
        structure=Stated(
            options["group"],
            names(options["group_slopes"], table.names),
            options["time"],
            options["time_model"] or "auto",
        ),
    )
    if not options["test"]:
        return recipe, datasets, None
    wanted = [
        *(each.schema.target for each in datasets),
        *(column.name for column in datasets[0].schema.columns),
    ]
    # A sheet or a header's line describes one file, where the other options describe habits.
    held = read_table(
        options["test"], wanted, replace(reading(options), sheet=options["test_sheet"], header=None)
    )
    return recipe, datasets, [scored_rows(held, None, each) for each in datasets]


def _input_sd(text: str | None) -> Any:
    try:
        if text and "=" in text:
            return {name: _number_or_name(sd) for name, sd in assignments(text, "dose=0.1").items()}
        return float(text) if text else None
    except ValueError as error:
        raise InputError(
            f"--input-sd takes a number, or pairs such as dose=0.1,age=COL, not {text!r}."
        ) from error


def _number_or_name(text: str) -> float | str:
    try:
        return float(text)
    except ValueError:
        return text
