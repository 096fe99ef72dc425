"""What each command does and says. Each returns its exit status."""

import csv
import shlex
import sys
import textwrap
from collections.abc import Sequence
from dataclasses import fields, replace
from pathlib import Path
from typing import Any, get_args

import pandas as pd

from .api import compare_data, load, resolve_all
from .comparison.tables import PREDICTED
from .data.bundled import BUNDLED
from .data.files import read_table
from .data.new_rows import NewRows, scored_rows
from .data.prepare import prepare_table
from .data.table import Reading, matching
from .data.text import csv_text, listed, number, with_error
from .errors import InputError, unknown
from .methods import METHODS
from .models.noise import NOISE_CHOICES
from .models.prior import parse_prior
from .models.specs import FAMILIES, SEARCHES
from .output import require_writable, write_files
from .problem import Recipe
from .result import MARKS, REPORT, Comparison
from .studies import STUDIES
from .study.simulations import SIMULATIONS


def run(data: str, out: Path, jobs: int, quiet: bool, **options: Any) -> int:
    recipe = Recipe(
        options["model"], options["noise"], parse_prior(options["prior"]), options["seed"]
    )
    methods = resolve_all(options["methods"])
    bundled = None if Path(data).is_file() else BUNDLED.get(data)
    target, reading = options["target"] or (bundled and bundled.target), _reading(options)
    table = read_table(bundled.path if bundled else data, [target] if target else [], reading)
    if not target:
        raise InputError(f"Name the column to predict with --target: {', '.join(table.names)}.")
    inputs, ignore, categories = (
        _names(options[each], table.names) for each in ("inputs", "ignore", "categories")
    )
    rows, test = prepare_table(table, target, inputs, ignore, categories, options["scale"]), None
    if options["test"]:
        # A sheet or a header's line describes one file, where the other options describe habits.
        wanted = [rows.schema.target, *(column.name for column in rows.schema.columns)]
        held = read_table(
            options["test"], wanted, replace(reading, sheet=options["test_sheet"], header=None)
        )
        test = scored_rows(held, None, rows)
    require_writable(out, MARKS)
    if not quiet:
        used = listed(column.description for column in rows.schema.columns)
        _tell(
            f"Using {len(rows):,} of {len(table):,} rows to predict {rows.schema.target} from {used}."
        )
    for note in rows.notes + (test.notes if test else ()):
        _tell(f"Note: {note}")
    result = compare_data(
        rows,
        test,
        recipe,
        methods,
        folds=options["folds"],
        level=options["level"],
        jobs=jobs,
        progress=not quiet,
        command=_command(data, options),
        credit=bundled.credit if bundled else "",
    )
    result.save(out)
    for each in result.outcomes:
        for text in each.warnings:
            _tell(f"Warning: {each.name}: {text}")
        if each.error:
            _tell(f"Error: {each.name} failed: {each.error}")
    if not quiet:
        _show(result)
        print(f"Report: {out / REPORT}")
    return int(any(each.error for each in result.outcomes))


def predict(
    directory: Path, new_data: str, method: str | None, level: float | None, **options: Any
) -> int:
    result = load(directory)
    fits = result.fits
    if method is not None:
        name = method if method in fits else method.strip().lower()
        if name not in fits:
            raise unknown("fitted method", method, fits)
        fits = {name: fits[name]}
    if not fits:
        raise InputError(
            f"Every method in {directory} failed, so there is nothing to predict with."
        )
    table = read_table(
        new_data, [column.name for column in result.data.schema.columns], _reading(options)
    )
    new = NewRows.read(table, result.data)
    level = result.settings.level if level is None else level
    frames = {
        name: fit.predict_rows(new, level).to_dataframe()[[*PREDICTED, "extrapolated", "note"]]
        for name, fit in fits.items()
    }
    for note in new.notes + new.reach:
        _tell(f"Note: {note}")
    for name, fit in fits.items():
        for text in fit.warnings:
            _tell(f"Warning: {name}: {text}")
    sys.stdout.write(csv_text(pd.concat(frames, names=["method"]).reset_index()))
    return 0


def report(directory: Path) -> int:
    page = load(directory).to_html()
    folder = directory if directory.is_dir() else directory.parent
    write_files(folder, {REPORT: page}, MARKS)
    print(f"Report: {folder / REPORT}")
    return 0


def study(name: str, out: Path | None, quiet: bool, **options: Any) -> int:
    from .study.runner import run_study, write_index, write_lessons

    out, results = out or Path(f"study-{Path(name).stem}"), {}
    gallery = name == "all"
    for each in STUDIES if gallery else [] if name == "lessons" else [name]:
        result = results[each] = run_study(
            each, out / each if gallery else out, progress=not quiet, **options
        )
        if not quiet:
            print(result.title)
            _bullets(
                [
                    *result.answer,
                    f"{result.claims.holds.sum()} of {len(result.claims)} claims hold.",
                ]
            )
    if name in ("all", "lessons"):
        write_lessons(out / "lessons" if gallery else out, options["quick"])
    if gallery:
        write_index(out, results)
    if not quiet:
        print(f"Report: {out / ('index.html' if name in ('all', 'lessons') else REPORT)}")
    fits = (each.tables["fits"] for each in results.values() if "fits" in each.tables)
    if failed := sum((each.status == "failed").sum() for each in fits):
        _tell(f"Error: {failed} fit(s) failed. The report counts them and gives the reasons.")
    return int(failed > 0)


def catalogue() -> int:
    sections = {
        "Bundled data": {name: f"{e.description}. {e.credit}." for name, e in BUNDLED.items()},
        "Models (--model); leave out the size to have it chosen": {
            **SEARCHES,
            "linear": "A straight line, or a plane with several inputs",
            **{family.usage: family.description for family in FAMILIES.values()},
        },
        "Noise (--noise)": NOISE_CHOICES,
        "Methods (--methods), with options as in bootstrap:resampling=wild": {
            name: f"{kind.explanation} {_options(kind)}" for name, kind in METHODS.items()
        },
        "Studies": {
            **STUDIES,
            "lessons": "A short course, as pages to play with",
            "all": "All of these, with an index",
        },
        "Simulated problems, for study files": {
            name: each.description for name, each in SIMULATIONS.items()
        },
    }
    for title, entries in sections.items():
        print(title)
        for name, text in entries.items():
            print(
                textwrap.fill(text, 100, initial_indent=f"  {name:<23}", subsequent_indent=" " * 25)
            )
        print()
    return 0


def _options(kind: type) -> str:
    options = [
        f"{field.name}={_choices(field.type) or str(field.default).lower()}"
        for field in fields(kind)
    ]
    return f"Options: {', '.join(options)}." if options else ""


def _choices(annotation: Any) -> str:
    return "|".join(each for each in get_args(annotation) if isinstance(each, str))


def _names(text: str | None, known: Sequence[str] = ()) -> list[str]:
    """A list typed with commas. A name that has a comma goes alone, or in double quotes."""
    if text and matching(text, known):
        return [text]
    return [
        each.strip()
        for each in next(csv.reader([text or ""], skipinitialspace=True))
        if each.strip()
    ]


def _reading(options: dict[str, Any]) -> Reading:
    given = {field.name: options[field.name] for field in fields(Reading)}
    return replace(Reading(**given), missing=_names(options["missing"]))


def _command(data: str, options: dict[str, Any]) -> str:
    """Every option that decides the numbers, spelled out."""
    words = ["bayes-compare", "run", data]
    for name, value in options.items():
        if name == "scale":
            words += [] if value else ["--no-scale"]
        elif value is not None and value != "":
            words += [f"--{name.replace('_', '-')}", str(value)]
    return shlex.join(words)


def _bullets(sentences: Sequence[str]) -> None:
    for sentence in sentences:
        print(textwrap.fill(sentence, 100, initial_indent="- ", subsequent_indent="  "))


def _show(result: Comparison) -> None:
    _bullets(result.findings())
    table = result.table()
    shown = table[["noise_sd", "function_sd"]].map(number)
    if result.held_out:
        shown["log_density"] = list(map(with_error, table.log_density, table.log_density_se))
        shown["coverage"] = table.coverage.map("{:.1%}".format, na_action="ignore").fillna("–")
    shown["seconds"] = table.seconds.map(lambda seconds: number(seconds, 2))
    print(f"\n{shown.rename_axis(None).to_string()}\n")


def _tell(message: str) -> None:
    print(message, file=sys.stderr)
