"""The lessons in order, and their pages."""

import warnings
from importlib import import_module

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

from bayes_compare import FitWarning
from bayes_compare.inference.threads import one_thread
from bayes_compare.report.drawing import house_style

from .markup import inline, paragraphs
from .panels import compact
from .parts import Lesson

# Each is a module with `lesson(quick)`.
_MODULES = (
    "bayes_rule",
    "basis_functions",
    "occam",
    "two_parts",
    "noise_bias",
    "spike",
    "bootstrap",
    "monte_carlo",
    "varying_noise",
    "networks",
    "symmetric_bar",
    "dependent_rows",
    "testing",
)
PAGES = {f"{n:02}-{name.replace('_', '-')}.html": name for n, name in enumerate(_MODULES, 1)}


def build(quick: bool = False) -> dict[str, str]:
    """Each page's text by its file name, with index.html first.

    quick: fewer frames and simulated data sets, and no sampling of a network.
    """
    return render({page: compute(page, quick) for page in PAGES}, quick)


def compute(page: str, quick: bool) -> Lesson:
    with house_style(), one_thread():
        # The lessons fit wrong models on purpose. `house_style` puts the filters back.
        warnings.simplefilter("ignore", FitWarning)
        return import_module(f".{PAGES[page]}", __package__).lesson(quick)


def render(lessons: dict[str, Lesson], quick: bool) -> dict[str, str]:
    environment = Environment(
        loader=ChoiceLoader(
            [PackageLoader("bayes_compare.studies.lessons"), PackageLoader("bayes_compare.report")]
        ),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(compact=compact, inline=inline, paragraphs=paragraphs)
    environment.globals.update(course=list(lessons.items()), quick=quick)
    pages = {"index.html": environment.get_template("index.html").render()}
    template = environment.get_template("lesson.html")
    for number, (page, lesson) in enumerate(lessons.items(), 1):
        pages[page] = template.render(lesson=lesson, number=number)
    return pages
