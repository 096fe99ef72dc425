"""`list`."""

import textwrap
from dataclasses import fields
from typing import Any, get_args

from ..data.bundled import BUNDLED
from ..methods import METHODS
from ..models.curves import FAMILIES
from ..models.formulas import NAMED
from ..models.likelihoods import likelihood_specs
from ..models.noise import NOISE_CHOICES, STATED_NOISES
from ..models.specs import COMPOSITES, SEARCHES
from ..study.shipped import STUDIES
from ..study.simulations import SIMULATIONS


def catalogue() -> int:
    sections = {
        "Bundled data": {name: f"{e.description}. {e.credit}." for name, e in BUNDLED.items()},
        "Models (--model); leave out the size to have it chosen": {
            **COMPOSITES,
            **SEARCHES,
            "linear": "A straight line, or a plane with several inputs",
            **{family.usage: family.description for family in FAMILIES.values()},
        },
        'Equations (--model) in one input x; or write your own, or terms as in "y ~ dose*site"': {
            name: each.text for name, each in NAMED.items()
        },
        "Noise (--noise)": NOISE_CHOICES | STATED_NOISES,
        "Likelihoods (--likelihood)": likelihood_specs(),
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
                textwrap.fill(text, 100, initial_indent=f"  {name:<25}", subsequent_indent=" " * 27)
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
