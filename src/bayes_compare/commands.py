"""What each command does and says. Each returns its exit status."""

import shlex
import sys
import textwrap
from dataclasses import fields
from pathlib import Path
from typing import Any, get_args

import pandas as pd

from .api import compare_data, load, resolve_all
from .data.bundled import BUNDLED
from .data.prepare import prepare, prepare_like
from .data.tables import read_table
from .data.text import csv_text, number, with_error
from .errors import InputError, unknown
from .methods import METHODS
from .models.noise import NOISE_CHOICES
from .models.prior import Prior
from .models.specs import FAMILIES, SEARCHES
from .options import parse_options
from .output import require_writable, staged
from .problem import Recipe
from .result import REPORT, Comparison


def run(data: str, out: Path, jobs: int, quiet: bool, **options: Any) -> int:
    recipe = Recipe(options["model"], options["noise"], _prior(options["prior"]), options["seed"])
    methods = resolve_all(options["methods"])
    bundled = None if Path(data).is_file() else BUNDLED.get(data)
    table = read_table(bundled.path if bundled else Path(data))
    target = options["target"] or (bundled and bundled.target)
    if not target:
        raise InputError(f"Name the column to predict with --target: {', '.join(table.columns)}.")
    inputs = (
        options["inputs"].split(",") if options["inputs"] else table.columns.drop(target, "ignore")
    )
    for name in (target, *inputs):
        if name not in table:
            raise unknown("column", name, table.columns)
    rows, test = prepare(table[inputs], table[target], options["scale"]), None
    if options["test"]:
        held = read_table(Path(options["test"]))
        test = prepare_like(rows.schema, held, held[target])
    require_writable(out)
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


def predict(directory: Path, new_data: str, method: str | None, level: float | None) -> int:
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
    table = read_table(Path(new_data))
    level = result.settings.level if level is None else level
    frames = {name: fit.predict(table, level).to_dataframe() for name, fit in fits.items()}
    for name, fit in fits.items():
        for text in fit.warnings:
            _tell(f"Warning: {name}: {text}")
    sys.stdout.write(csv_text(pd.concat(frames, names=["method"]).reset_index()))
    return 0


def report(directory: Path) -> int:
    page = load(directory).to_html()
    folder = directory if directory.is_dir() else directory.parent
    with staged(folder) as scratch:
        (scratch / REPORT).write_text(page, encoding="utf-8")
    print(f"Report: {folder / REPORT}")
    return 0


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
    }
    for title, entries in sections.items():
        print(title)
        for name, text in entries.items():
            print(
                textwrap.fill(text, 100, initial_indent=f"  {name:<18}", subsequent_indent=" " * 20)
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


def _prior(text: str) -> Prior:
    settings = [each.strip().lower() for each in text.split(",") if each.strip()]
    options = parse_options("prior", (each for each in settings if each != "improper"), Prior)
    return Prior.improper(**options) if "improper" in settings else Prior(**options)


def _command(data: str, options: dict[str, Any]) -> str:
    """Every option that decides the numbers, spelled out."""
    words = ["bayes-compare", "run", data]
    for name, value in options.items():
        if name == "scale":
            words += [] if value else ["--no-scale"]
        elif value is not None and value != "":
            words += [f"--{name.replace('_', '-')}", str(value)]
    return shlex.join(words)


def _show(result: Comparison) -> None:
    for sentence in result.findings():
        print(textwrap.fill(sentence, 100, initial_indent="- ", subsequent_indent="  "))
    table = result.table()
    shown = table[["noise_sd", "function_sd"]].map(number)
    if result.held_out:
        shown["log_density"] = list(map(with_error, table.log_density, table.log_density_se))
        shown["coverage"] = table.coverage.map("{:.1%}".format, na_action="ignore").fillna("–")
    shown["seconds"] = table.seconds.map(lambda seconds: number(seconds, 2))
    print(f"\n{shown.rename_axis(None).to_string()}\n")


def _tell(message: str) -> None:
    print(message, file=sys.stderr)
