"""`run`."""

from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

from ..comparison.advice import Advice, command_line
from ..comparison.analysis import Analysis
from ..comparison.record import JointRecord, Record
from ..comparison.run import run as compare
from ..comparison.verdict import void_scores
from ..data.bundled import BUNDLED
from ..data.dataset import Dataset
from ..data.new_rows import scored_rows
from ..data.prepare import chosen_columns
from ..data.reading.files import read_table
from ..data.structure import Stated
from ..data.text import listed, number, with_error
from ..errors import InputError
from ..inference.threads import one_thread
from ..methods import resolve_all
from ..models.prior import parse_prior
from ..report.coefficients import coefficient_block
from ..report.components import component_block
from ..report.drawing import require_format
from ..result import MARKS, JointComparison, as_result
from ..selection.datasets import datasets_for
from ..selection.recipe import Recipe
from ..storage.exhibits import REPORT
from ..storage.files import require_writable
from .equations import model_of
from .invocation import default_folder, saved_flags, unsaved_flags
from .terminal import assignments, bullets, names, reading, show_table, tell, tell_warnings


@one_thread()
def run(data: str, out: Path | None, jobs: int, quiet: bool, figures: str, **options: Any) -> int:
    require_format(figures)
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
    as_typed = unsaved_flags(options["test"], out, jobs, figures)
    source, flags = Path(data).name, saved_flags(options, datasets[0])
    out = out or default_folder(datasets[0])
    require_writable(out, MARKS)
    if not quiet:
        first, predicted = datasets[0], listed(each.schema.target for each in datasets)
        used = listed([column.description for column in first.schema.columns] or ["no input"])
        tell(
            f"Using {len(first):,} of {first.table_rows:,} rows to predict {predicted} from {used}."
        )
    for note in dict.fromkeys(note for each in (*datasets, *(tests or ())) for note in each.notes):
        tell(f"Note: {note}")
    record = compare(
        datasets,
        tests,
        recipe,
        methods,
        jobs=jobs,
        progress=not quiet,
        command=command_line(source, flags),
        source=source,
        flags=flags,
        credit=bundled.credit if bundled else "",
        **{name: options[name] for name in ("folds", "level", "correlation", "sensitivity")},
    )
    result = as_result(record)
    result.save(out, figures=figures)
    outcomes = [
        (f"{part.data.schema.target}, " * (len(datasets) > 1) + each.name, each)
        for part in record.records
        for each in part.outcomes
    ]
    for part in record.records:
        for note in part.data.all_notes[len(datasets[0].notes) :]:
            tell(f"Note: {note}")
    tell_warnings({label: each.warnings for label, each in outcomes})
    for label, each in outcomes:
        if each.error:
            tell(f"Error: {label} failed: {each.error}")
    if not quiet:
        bullets(result.findings())
        _show(result.table(), record)
        for part in record.records:
            _show_coefficients(part, recipe.prior.flat_weights)
            if table := component_block(part):
                show_table(f"Variance components for {part.data.schema.target}", table)
        targets = result.targets.values() if isinstance(result, JointComparison) else [result]
        advice = (Advice(each._record, data, as_typed).commands(each._remedies) for each in targets)
        if lines := dict.fromkeys(chain(*advice)):
            print("To follow the advice above:", *lines, sep="\n  ", end="\n\n")
        print(f"Report: {out / REPORT}")
    return int(any(each.error for _, each in outcomes))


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


def _show(table: Any, record: JointRecord) -> None:
    shown = table.filter(["noise_sd", "group_sd", "function_sd"]).map(number)
    if table.coverage.notna().any():
        shown["log_density"] = list(map(with_error, table.log_density, table.log_density_se))
        void = [
            method in void_scores(Analysis(part))
            for part in record.records
            for method in (each.name for each in part.outcomes)
        ]
        shown.loc[void, "log_density"] = "not trusted"
        shown["coverage"] = table.coverage.map("{:.1%}".format, na_action="ignore").fillna("–")
    shown["seconds"] = table.seconds.map(lambda seconds: number(seconds, 2))
    print(f"\n{shown.rename_axis([None] * shown.index.nlevels).to_string()}\n")


def _show_coefficients(record: Record, wanted: bool) -> None:
    """If they are `wanted` and the model has none, say how to get them."""
    if table := coefficient_block(record):
        noun = "Coefficients" if table.header[0] == "term" else "Parameters"
        show_table(f"{noun} for {record.data.modelled.schema.target}", table)
    elif wanted and record.fits:
        model = next(iter(record.fits.values())).model
        print(f"The model {model} has no coefficients. For those, type --model linear or poly:2.\n")
