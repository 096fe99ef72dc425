"""The section on simulations: of the user's own rows, and of any other designs."""

from collections.abc import Iterator

from ..comparison.performance import Performance, Simulated
from ..data.text import fixed, number, percent, rounded_by
from .blocks import Block, Table
from .view import View


def coverage(view: View) -> Iterator[Block]:
    return (coverage_block(each, view.level) for each in view.record.simulations)


def details(view: View) -> Iterator[Block]:
    return (detail_block(each) for each in view.record.simulations)


def coverage_block(simulation: Simulated, level: float) -> Table:
    """For another design the question is how wide its intervals would be, so those come with it."""
    found = simulation.by_quantity
    methods = list(dict.fromkeys(each.method for each in simulation.performances))
    rows = [
        [name, *(_cell(own[each], bool(simulation.design)) for each in methods)]
        for name, own in found.items()
    ]
    short = frozenset(
        (row, column)
        for row, own in enumerate(found.values())
        for column, method in enumerate(methods, start=1)
        if own[method].falls_short(level)
    )
    shown = "The median width of the" if simulation.design else "The per cent of"
    rest = (
        "intervals, and the per cent that contained the truth"
        if simulation.design
        else "intervals that contained the truth, ± one standard error"
    )
    caption = (
        f"{shown} {percent(level)} {rest}, over {simulation.sets:,} data sets at {_rows(simulation)}. The "
        f"truths were drawn from the posterior of {simulation.source}."
    )
    if short:
        caption += " A marked method falls short by more than chance."
    return Table(["quantity", *methods], rows, caption, short)


def _cell(found: Performance, with_width: bool) -> str:
    if with_width:
        return f"{_width(found)}; {_per_cent(found.coverage)}%"
    return f"{_per_cent(found.coverage)} ± {_per_cent(found.coverage_se)}"


def detail_block(simulation: Simulated) -> Table:
    rows = [
        [
            name,
            each.method,
            _width(each),
            rounded_by(each.bias, each.width / 10),
            _per_cent(each.coverage_fitted),
            _per_cent(each.coverage_resampled),
            f"{each.failed:,}",
        ]
        for name, own in simulation.by_quantity.items()
        for each in own.values()
    ]
    header = [
        "quantity",
        "method",
        "width",
        "bias",
        "covered under fitted noise, %",
        "under resampled residuals, %",
    ]
    return Table(
        [*header, "failed"],
        rows,
        f"At {_rows(simulation)}. The width and the bias are medians over the data sets. Resampled residuals "
        "keep any skew or heavy tails that the model leaves out. A fit that fails counts as a miss.",
        headings=2,
    )


def _rows(simulation: Simulated) -> str:
    whose = f"the {simulation.rows:,} rows of {simulation.design}"
    return whose if simulation.design else f"your own {simulation.rows:,} rows"


def _width(found: Performance) -> str:
    return "∞" if found.width == float("inf") else number(found.width)


def _per_cent(share: float) -> str:
    return fixed(100 * share, 1)
