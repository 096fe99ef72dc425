"""The command line: arguments only. The work, and every slow import, is in the other modules here."""

import gc
import sys
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Annotated, Any

import typer
from typer import Argument, Option

from .. import __version__
from ..errors import InputError
from ..options import DEFAULT_METHODS
from .streams import tolerant_stderr, tolerant_stdout

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

Results = Annotated[Path, Argument(metavar="DIR", help="A folder that `run` wrote.")]
OneMethod = Annotated[
    str | None, Option(metavar="NAME", help="One method. By default, all that were run.")
]
OneTarget = Annotated[str | None, Option(metavar="COL", help="Which target, if there are several.")]
Level = Annotated[
    float | None, Option(help="The probability that an interval holds. By default, the run's.")
]
Input = Annotated[
    str | None, Option(metavar="COL", help="The input to vary, if several are numeric.")
]
Figures = Annotated[
    str, Option(metavar="FORMAT", help="Write each figure as pdf or png, as well as svg.")
]
Held = Annotated[str | None, Option(metavar="A=1,B=x", help="The values of the other inputs.")]
Factor = Annotated[str, Argument(metavar="FACTOR", help="A category, or an input with few values.")]
By = Annotated[
    str | None, Option(metavar="A,B", help="Other factors, to go through level by level.")
]
Jobs = Annotated[
    int | None, Option(metavar="N", help="Worker processes. By default, one for each core.")
]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Run on this Dask scheduler.")]


# How to read a table. None is needed unless a message asks for it.
Sheet = Annotated[str | None, Option(metavar="NAME", help="The sheet of a workbook.")]
Header = Annotated[int | None, Option(metavar="LINE", help="The header's line, or 0 for none.")]
Separator = Annotated[
    str | None, Option(metavar="NAME", help="comma, semicolon, tab, bar or space.")
]
Encoding = Annotated[
    str | None, Option(metavar="NAME", help="If not UTF-8, UTF-16 or Windows-1252.")
]
Decimal = Annotated[
    str | None, Option(metavar="MARK", help="point or comma, for cells like 1,234.")
]
Dates = Annotated[
    str | None, Option(metavar="ORDER", help="dmy, mdy or ymd, for cells like 1/2/24.")
]
Missing = Annotated[str | None, Option(metavar="A,B", help="More spellings of a missing value.")]
SummaryRows = Annotated[
    str | None, Option(metavar="WHAT", help="keep or skip rows that look like totals or means.")
]
HiddenRows = Annotated[
    str | None, Option(metavar="WHAT", help="keep or skip the rows that a sheet hides.")
]
CellFormats = Annotated[
    str | None, Option(metavar="WHAT", help="ignore the units that a sheet's formats show.")
]
Codes = Annotated[
    str | None, Option(metavar="WHAT", help="keep a lone value such as -999 as a measurement.")
]
Clock = Annotated[str | None, Option(metavar="UNIT", help="hours or minutes, for cells like 2:30.")]
Years = Annotated[
    str | None, Option(metavar="WHEN", help="past or future, for two-digit years that lie ahead.")
]
Shares = Annotated[
    str | None,
    Option(
        metavar="KIND", help="fractions or percentages, for 0.12 where the other table has 12%."
    ),
]


def _version(asked: bool) -> None:
    if asked:
        typer.echo(f"bayes-compare {__version__}")
        raise typer.Exit


@app.callback()
def main(
    version: Annotated[
        bool, Option("--version", callback=_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Put error bars on a regression by several methods, and see which to believe."""


@app.command()
def run(
    data: Annotated[
        str, Argument(metavar="DATA", help="A table file, - for standard input, or a bundled name.")
    ],
    target: Annotated[
        str | None, Option(metavar="COL", help="The column to predict, or several as A,B.")
    ] = None,
    inputs: Annotated[
        str | None, Option(metavar="A,B", help="The input columns. By default, all the others.")
    ] = None,
    ignore: Annotated[str | None, Option(metavar="A,B", help="Columns to leave out.")] = None,
    categories: Annotated[
        str | None, Option(metavar="A,B", help="Columns to treat as categories, even if numbers.")
    ] = None,
    model: Annotated[
        list[str] | None,
        Option(
            metavar="SPEC",
            help='The curve: a name from `list`, an equation such as "y = a*exp(-k*x)", or terms such '
            'as "y ~ dose + (1|site)". By default, auto. Repeat it to compare rival models.',
        ),
    ] = None,
    start: Annotated[
        str | None, Option(metavar="A=1,B=2", help="Starting values for an equation's parameters.")
    ] = None,
    bounds: Annotated[
        str | None, Option(metavar="A=0..1,B=0..", help="Limits on an equation's parameters.")
    ] = None,
    priors: Annotated[
        str | None,
        Option(metavar="A=1+-0.1", help="Normal priors on an equation's parameters: mean and sd."),
    ] = None,
    transform: Annotated[
        str, Option(metavar="SCALE", help="The scale to model the target on: auto, none or log.")
    ] = "auto",
    noise: Annotated[str, Option(metavar="SPEC", help="The noise; see `list`.")] = "auto",
    likelihood: Annotated[
        str,
        Option(
            metavar="SPEC",
            help="auto, gaussian, student, mixture:M, poisson, negative-binomial, binomial or gamma.",
        ),
    ] = "auto",
    dependence: Annotated[
        str,
        Option(metavar="KIND", help="auto fits groups and series that it finds; none only warns."),
    ] = "auto",
    group: Annotated[
        str | None,
        Option(
            metavar="COL",
            help="Whose rows belong together, such as a site or a subject; or inputs.",
        ),
    ] = None,
    group_slopes: Annotated[
        str | None, Option(metavar="A,B", help="Inputs whose slopes differ by group.")
    ] = None,
    time: Annotated[
        str | None,
        Option(
            metavar="COL",
            help="What orders a series with correlated noise; or row, for the table's order.",
        ),
    ] = None,
    time_model: Annotated[
        str | None,
        Option(metavar="KIND", help="auto, or ar1 for no white noise and no offsets of groups."),
    ] = None,
    correlation: Annotated[
        str, Option(metavar="KIND", help="Of several targets' noise: none, constant or varying.")
    ] = "auto",
    target_sd: Annotated[
        str | None, Option(metavar="COL", help="A column of each row's known error.")
    ] = None,
    input_sd: Annotated[
        str | None,
        Option(metavar="A=0.1,B=COL", help="The known errors of inputs, to correct for."),
    ] = None,
    trials: Annotated[
        str | None,
        Option(metavar="COL", help="How many the successes are out of: a column, or one number."),
    ] = None,
    weights: Annotated[
        str | None, Option(metavar="COL", help="A column of each row's relative precision.")
    ] = None,
    methods: Annotated[
        str, Option(metavar="A,B", help="Methods, with options as in hmc:draws=1000; see `list`.")
    ] = ",".join(DEFAULT_METHODS),
    folds: Annotated[
        int | None,
        Option(
            metavar="K",
            help="Folds to hold out, or 0. By default 5, or one fifth of many rows.",
        ),
    ] = None,
    test: Annotated[
        str | None, Option(metavar="FILE", help="Score on this table instead of folds.")
    ] = None,
    test_sheet: Annotated[
        str | None, Option(metavar="NAME", help="The sheet of the test file.")
    ] = None,
    level: Annotated[float, Option(help="The probability that an interval holds.")] = 0.95,
    seed: Annotated[int, Option(help="The same seed gives the same numbers.")] = 0,
    prior: Annotated[
        str,
        Option(
            metavar="A=1,B",
            help="flat, for coefficients that are not shrunk; or settings, as in "
            "weight_precision=1,shared_intercept or improper.",
        ),
    ] = "",
    sensitivity: Annotated[
        bool, Option("--sensitivity", help="Also refit under a narrower and a wider hyperprior.")
    ] = False,
    scale: Annotated[bool, Option(help="Standardise the inputs and the target.")] = True,
    jobs: Jobs = None,
    out: Annotated[
        Path | None,
        Option(
            metavar="DIR",
            help="Where to write. By default bayes-compare-results, with a number if that holds the "
            "results of other rows.",
        ),
    ] = None,
    quiet: Annotated[bool, Option("--quiet", help="Show only warnings and errors.")] = False,
    sheet: Sheet = None,
    header: Header = None,
    separator: Separator = None,
    encoding: Encoding = None,
    decimal: Decimal = None,
    dates: Dates = None,
    missing: Missing = None,
    summary_rows: SummaryRows = None,
    hidden_rows: HiddenRows = None,
    cell_formats: CellFormats = None,
    codes: Codes = None,
    clock: Clock = None,
    years: Years = None,
    shares: Shares = None,
    replicate_columns: Annotated[
        str | None,
        Option(
            metavar="A,B,C", help="Columns side by side that are repeats of the target; or none."
        ),
    ] = None,
    figures: Figures = "svg",
) -> None:
    """Compare the methods on a table, and write a report."""
    _dispatch("comparing", "run", **locals())


@app.command()
def predict(
    directory: Results,
    new_data: Annotated[str, Argument(metavar="NEW_DATA", help="A table with the input columns.")],
    method: OneMethod = None,
    level: Level = None,
    simultaneous: Annotated[
        bool,
        Option("--simultaneous", help="Widen the curve's band to hold the whole curve at once."),
    ] = False,
    sheet: Sheet = None,
    header: Header = None,
    separator: Separator = None,
    encoding: Encoding = None,
    decimal: Decimal = None,
    dates: Dates = None,
    missing: Missing = None,
    summary_rows: SummaryRows = None,
    hidden_rows: HiddenRows = None,
    cell_formats: CellFormats = None,
    codes: Codes = None,
    clock: Clock = None,
    years: Years = None,
    shares: Shares = None,
) -> None:
    """Write predictions for new rows, as CSV on standard output."""
    _dispatch("saved", "predict", **locals())


@app.command()
def suggest(
    directory: Results,
    count: Annotated[
        int, Option(metavar="N", help="How many, each allowing for those before it.")
    ] = 1,
    candidates: Annotated[
        str | None, Option(metavar="FILE", help="Choose among this table's rows.")
    ] = None,
    within: Annotated[
        str | None,
        Option(
            "--range", metavar="A=0..10", help="Search here. By default, the range of the data."
        ),
    ] = None,
    rule: Annotated[
        str,
        Option(help="average: most reduce the mean variance. variance: go where it is largest."),
    ] = "average",
    method: Annotated[
        str | None, Option(metavar="NAME", help="By default, the one that the report recommends.")
    ] = None,
    target: OneTarget = None,
    sheet: Sheet = None,
    header: Header = None,
    separator: Separator = None,
    encoding: Encoding = None,
    decimal: Decimal = None,
    dates: Dates = None,
    missing: Missing = None,
    summary_rows: SummaryRows = None,
    hidden_rows: HiddenRows = None,
    cell_formats: CellFormats = None,
    codes: Codes = None,
    clock: Clock = None,
    years: Years = None,
    shares: Shares = None,
) -> None:
    """Write the next inputs to measure, as CSV on standard output."""
    _dispatch("saved", "suggest", **locals())


# So that a negative number is an argument, and not an unknown option.
_SIGNED = {"ignore_unknown_options": True}


@app.command(context_settings=_SIGNED)
def derive(
    directory: Results,
    expressions: Annotated[
        list[str], Argument(metavar="EXPRESSION...", help='In the parameters, such as "log(2)/k".')
    ],
    method: OneMethod = None,
    level: Level = None,
    target: OneTarget = None,
) -> None:
    """Write expressions in the parameters with their error bars, as CSV."""
    _dispatch("deriving", "derive", **locals())


@app.command(context_settings=_SIGNED)
def slope(
    directory: Results,
    values: Annotated[list[str], Argument(metavar="X...", help="Values of the input.")],
    input: Input = None,
    at: Held = None,
    method: OneMethod = None,
    level: Level = None,
    target: OneTarget = None,
) -> None:
    """Write the curve's slope with its error bar, as CSV."""
    _dispatch("deriving", "slope", **locals())


@app.command(context_settings=_SIGNED)
def area(
    directory: Results,
    start: Annotated[str, Argument(metavar="FROM", help="A value of the input.")],
    end: Annotated[str, Argument(metavar="TO", help="Another.")],
    input: Input = None,
    at: Held = None,
    method: OneMethod = None,
    level: Level = None,
    target: OneTarget = None,
) -> None:
    """Write the area under the curve with its error bar, as CSV."""
    _dispatch("deriving", "area", **locals())


@app.command(context_settings=_SIGNED)
def invert(
    directory: Results,
    responses: Annotated[list[float], Argument(metavar="Y...", help="Measured responses.")],
    replicates: Annotated[
        float,
        Option(
            metavar="N", help="How many readings each is the mean of, or inf for the curve itself."
        ),
    ] = 1,
    target_sd: Annotated[
        float | None, Option(metavar="SD", help="One reading's error, if the run had known errors.")
    ] = None,
    input: Input = None,
    at: Held = None,
    method: OneMethod = None,
    level: Level = None,
    target: OneTarget = None,
) -> None:
    """Read a response back: write the input that gives it with its error bar, as CSV."""
    _dispatch("deriving", "invert", **locals())


@app.command()
def means(
    directory: Results,
    factor: Factor,
    by: By = None,
    at: Held = None,
    method: OneMethod = None,
    level: Level = None,
    target: OneTarget = None,
) -> None:
    """Write each level's mean, averaged over the other factors and the groups, as CSV."""
    _dispatch("deriving", "means", **locals())


@app.command()
def contrasts(
    directory: Results,
    factor: Factor,
    by: By = None,
    against: Annotated[
        str | None, Option(metavar="LEVEL", help="A control. By default, every pair is compared.")
    ] = None,
    simultaneous: Annotated[
        bool, Option("--simultaneous", help="Widen the intervals so that they hold together.")
    ] = False,
    at: Held = None,
    method: OneMethod = None,
    level: Level = None,
    target: OneTarget = None,
) -> None:
    """Write the differences between the levels' means, or under a link their ratios, as CSV."""
    _dispatch("deriving", "contrasts", **locals())


@app.command()
def effects(
    directory: Results, method: OneMethod = None, level: Level = None, target: OneTarget = None
) -> None:
    """Write each input's average slope, or each level's average difference, as CSV."""
    _dispatch("deriving", "effects", **locals())


@app.command()
def simulate(
    directory: Results,
    sets: Annotated[int, Option(metavar="N", help="How many data sets to simulate.")] = 200,
    derive: Annotated[
        list[str] | None,
        Option(
            metavar="EXPRESSION", help="One in the parameters, to test too. It can be repeated."
        ),
    ] = None,
    invert: Annotated[
        list[float] | None,
        Option(metavar="Y", help="A response whose read-back to test. It can be repeated."),
    ] = None,
    design: Annotated[
        str | None,
        Option(
            metavar="FILE",
            help="Rows to simulate in place of yours, to see how wide their intervals are.",
        ),
    ] = None,
    noise: Annotated[
        str, Option(metavar="KIND", help="fitted, resampled from the residuals, or both in turn.")
    ] = "both",
    methods: Annotated[
        str | None, Option(metavar="A,B", help="By default, those of the run.")
    ] = None,
    seed: Annotated[int | None, Option(help="By default, that of the run.")] = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    target: OneTarget = None,
    quiet: Annotated[bool, Option("--quiet", help="Show only errors.")] = False,
    figures: Figures = "svg",
    sheet: Sheet = None,
    header: Header = None,
    separator: Separator = None,
    encoding: Encoding = None,
    decimal: Decimal = None,
    dates: Dates = None,
    missing: Missing = None,
    summary_rows: SummaryRows = None,
    hidden_rows: HiddenRows = None,
    cell_formats: CellFormats = None,
    codes: Codes = None,
    clock: Clock = None,
    years: Years = None,
    shares: Shares = None,
) -> None:
    """Test each method's intervals on data simulated from your own design, and add that to the report."""
    _dispatch("simulating", "simulate", **locals())


@app.command()
def report(directory: Results, figures: Figures = "svg") -> None:
    """Rebuild the HTML report, its figures and its tables from saved results."""
    _dispatch("saved", "report", **locals())


@app.command()
def study(
    name: Annotated[
        str,
        Argument(
            metavar="NAME|FILE.toml",
            help="A study from `list`, `lessons`, `all`, or your own file.",
        ),
    ],
    quick: Annotated[bool, Option("--quick", help="A short run, to check that it works.")] = False,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    data: Annotated[
        Path | None,
        Option(
            metavar="DIR",
            help="Real data: tables for against-the-field, or train.csv and test.csv for oil-flow.",
        ),
    ] = None,
    out: Annotated[
        Path | None,
        Option(metavar="DIR", help="Where to write, and to resume. By default, study-NAME."),
    ] = None,
    quiet: Annotated[bool, Option("--quiet", help="Show only errors.")] = False,
    figures: Figures = "svg",
) -> None:
    """Repeat a comparison over problems, sizes and seeds, or build the lessons."""
    _dispatch("studying", "study", **locals())


@app.command("list")
def catalogue() -> None:
    """Show the bundled data, models, methods and studies."""
    _dispatch("listing", "catalogue")


def _imported(name: str) -> ModuleType:
    """Libraries make half a million lasting objects, which the garbage collector need never visit."""
    if name not in sys.modules:
        gc.disable()
        try:
            import_module(name)
            gc.freeze()
        finally:
            gc.enable()
    return import_module(name)


def _dispatch(module: str, command: str, /, **arguments: Any) -> None:
    commands = _imported(f"{__package__}.{module}")
    with tolerant_stderr():
        try:
            with tolerant_stdout():
                status = getattr(commands, command)(**arguments)
        except InputError as error:
            print(f"Error: {error}", file=sys.stderr)
            status = 2
    raise typer.Exit(status)
