"""Put the sections together as one page."""

import base64
import hashlib
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from ..comparison.analysis import Analysis
from ..comparison.sharing import shared_out
from ..data.text import listed
from . import (
    answer,
    background,
    calculator,
    checks,
    components,
    error_bars,
    external,
    noise,
    parameters,
    simulation,
)
from .blocks import Block, Section
from .drawing import figure_format, house_style
from .exhibits import Page, with_files
from .view import View

# A section's anchor, its title, what yields its blocks, and whether that needs a fit. One that yields
# nothing is left out.
_Maker = tuple[str, str, Callable[[View], Iterable[Block]], bool]
_OPEN = (
    ("warnings", "Warnings", background.warnings, False),
    ("rivals", "Rival models", answer.rivals, False),
    ("comparison", "The methods compared", answer.comparison, True),
    ("simulation", "On simulated data", simulation.coverage, True),
)
_FOLDED = (
    ("paper", "For a paper's methods section", answer.for_a_paper, True),
    ("simulation-details", "Widths and biases on simulated data", simulation.details, True),
    ("parameters", "Parameters", parameters.parameters, True),
    ("calculator", "Predictions as numbers", calculator.calculator, True),
    ("density", "The density", error_bars.density, True),
    ("bands", "The error bars", error_bars.bands, True),
    ("external", "External methods", external.intervals, False),
    ("predictions", "Predicted and observed", error_bars.predictions, True),
    ("coefficients", "Coefficients", parameters.coefficients, True),
    ("split", "How much is noise", error_bars.split, True),
    ("components", "Variance components", components.components, True),
    ("noise", "Noise estimates", noise.noise, True),
    ("curve", "Uncertainty about the curve", error_bars.curve, True),
    ("calibration", "Calibration", checks.calibration, True),
    ("scores", "Scores", checks.scores, False),
    ("sampler", "Checks on the posterior", checks.sampler, True),
    ("sensitivity", "Sensitivity to the prior", checks.sensitivity, True),
    ("ranking", "Choice of model", background.model, True),
    ("methods", "Methods and cost", background.methods, False),
    ("settings", "Data and settings", background.settings, False),
)


def sections_of(view: View) -> tuple[list[Section], list[Section]]:
    """Those that are open, and those that are folded."""
    shown = _made(view, _OPEN)
    folded = shared_out(
        [partial(_made_in_style, view, [each], figure_format()) for each in _FOLDED]
    )
    return shown, [section for each in folded for section in each]


def _made_in_style(view: View, sections: Sequence[_Maker], figures: str) -> list[Section]:
    with house_style(figures):
        return _made(view, sections)


def _made(view: View, sections: Sequence[_Maker]) -> list[Section]:
    return [
        (anchor, title, blocks)
        for anchor, title, make, needs_fit in sections
        if (view.analysis.lead or not needs_fit) and (blocks := list(make(view)))
    ]


def opening(view: View) -> list[Block]:
    """The answer and the figure."""
    return [*filter(None, [answer.answer_block(view.analysis)]), *error_bars.overview(view)]


def render(analysis: Analysis, figures: str = "svg") -> Page:
    view = View(analysis)
    with house_style(figures):
        first, (shown, folded) = opening(view), sections_of(view)
    return page(
        "report.html",
        shown,
        first,
        folded,
        target=view.target,
        data=analysis.record.data,
        notes=analysis.record.notes,
        lead=analysis.lead,
        findings=view.findings,
        colours=view.colours,
    )


def render_opening(analyses: Sequence[Analysis]) -> str:
    """For a run that has not finished: each target's answer, figure and warnings, in a page that stands
    alone. It takes a small part of the time of a whole report."""
    views, first = list(map(View, analyses)), analyses[0].record
    with house_style():
        blocks = [block for view in views for block in opening(view)]
        sections = [
            (f"{anchor}-{n}", f"{view.target}: " * (len(views) > 1) + title, own)
            for n, view in enumerate(views, start=1)
            for anchor, title, own in _made(view, _OPEN)
        ]
    return page(
        "report.html",
        sections,
        blocks,
        target=listed(view.target for view in views),
        data=first.data,
        notes=first.notes,
        lead=analyses[0].lead if len(views) == 1 else None,
        findings=[
            each
            for n, view in enumerate(views)
            for each in view.findings[bool(n) :]
            if each.prominent
        ],
        colours=views[0].colours,
    ).html


def page(
    template: str,
    sections: Sequence[Section],
    opening: Sequence[Block] = (),
    folded: Sequence[Section] = (),
    **values: Any,
) -> Page:
    """The `opening` stands at the top, before any section. The `folded` sections come last."""
    (top, *rest), files = with_files([("overview", "", list(opening)), *sections, *folded])
    environment = Environment(
        loader=PackageLoader("bayes_compare.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    # The page's policy lets this one script run, and no other.
    script = environment.get_template("report.js").render()
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    values |= {"sections": rest, "opening": top[2], "script": script, "digest": digest}
    values["folded"] = [anchor for anchor, _, _ in folded]
    return Page(environment.get_template(template).render(**values), files)
