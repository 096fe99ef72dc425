"""What a program may rely on: interface.txt lists the names, flags and defaults that the manual shows.

A line that is changed or removed needs its upgrade step in CHANGELOG.md.
"""

import inspect
import re
from pathlib import Path

import numpy as np
import pytest
from typer.main import get_command

import bayes_compare as bc
from bayes_compare.cli import app
from bayes_compare.sklearn import Regressor
from helpers import ROOT, TESTS

pytestmark = pytest.mark.stack

LISTED = set((TESTS / "interface.txt").read_text().splitlines())
MANUAL = "\n".join(page.read_text() for page in (ROOT / "README.md", *ROOT.glob("docs/**/*.md")))
CODE = "\n".join(re.findall(r"^```.*?^```|`[^`\n]+`", MANUAL, re.MULTILINE | re.DOTALL))


def shown(default):
    return repr(default.as_posix() if isinstance(default, Path) else default)


def arguments(name, function):
    yield name
    given = [
        each for each in inspect.signature(function).parameters.values() if each.name != "self"
    ]
    for position, each in enumerate(given):
        place = "" if each.kind == each.KEYWORD_ONLY else f" at {position}"
        if each.kind != each.VAR_KEYWORD:
            yield f"{name}({each.name}{'=' * (each.default is not each.empty)}{place})"
        if each.default is not each.empty:
            yield f"{name}({each.name}) defaults to {shown(each.default)}"


def members(kind):
    return [name for name in dir(kind) if not name.startswith("_")]


def offered():
    for name, value in (
        {each: getattr(bc, each) for each in bc.__all__} | {"Regressor": Regressor}
    ).items():
        if inspect.isclass(value) and issubclass(value, Exception):
            yield f"{name} is a {value.__base__.__name__}"
            continue
        yield from arguments(name, value)
        for member in members(value) if inspect.isclass(value) else ():
            found, label = getattr(value, member), f"{name}.{member}"
            routine = inspect.isroutine(found) and callable(found)
            yield from arguments(label, found) if routine else [label]
        yield from (f"{name}.{field}" for field in getattr(value, "__dataclass_fields__", ()))
    yield from (f"bayes-compare {flag}" for each in get_command(app).params for flag in each.opts)
    for name, command in get_command(app).commands.items():
        yield f"bayes-compare {name}"
        for position, each in enumerate(command.params):
            for flag in (*each.opts, *each.secondary_opts):
                word = flag if flag.startswith("-") else f"{flag.upper()} at {position}"
                yield f"bayes-compare {name} {word}"
            if not each.required:
                yield f"bayes-compare {name} {each.opts[0]} defaults to {shown(each.default)}"


def has_word(text, word):
    return bool(re.search(rf"(?<![\w-]){re.escape(word)}(?![\w-])", text))


def is_in_the_manual(line):
    """Whether the manual has, as code, the flag or the last name in this line of interface.txt. A default
    must stand on one line with that name or its flag, except that of a switch, which goes without saying."""
    subject, _, default = line.partition(" defaults to ")
    # The manual has its own placeholders for a command's arguments.
    subject = re.sub(r"( [A-Z_]+)? at \d+| is a \w+", "", subject)
    name = re.findall(r"[\w-]+", subject)[-1]
    if default in ("", "True", "False"):
        return has_word(CODE, name)
    value, flag = re.sub("[(') ]", "", default), f"--{name.replace('_', '-')}"
    naming = (each for each in MANUAL.splitlines() if has_word(each, name) or has_word(each, flag))
    return value not in ("None", "") and any(has_word(each, value) for each in naming)


def test_what_is_listed_is_offered():
    assert len(LISTED) > 200
    assert LISTED - set(offered()) == set()


def test_what_is_listed_is_in_the_manual():
    assert sorted(line for line in LISTED if not is_in_the_manual(line)) == []
    assert not is_in_the_manual("fit(colour=)")
    assert not is_in_the_manual("fit(seed) defaults to 77")


def test_each_command_flag_and_function_in_the_manual_is_listed():
    """A class has members for the package's own use too, whose names the manual may use in passing."""
    owners = {"bayes-compare", *(name for name in bc.__all__ if name.islower())}
    lines = {line for line in offered() if re.split("[ (]", line)[0] in owners or line.isalnum()}
    assert set(filter(is_in_the_manual, lines)) - LISTED == set()


def test_a_simulation_defaults_to_uniform_inputs_and_gaussian_errors():
    simulation, seeded = bc.Simulation(function=np.sin, noise_sd=1), np.random.default_rng
    np.testing.assert_array_equal(
        np.ravel(simulation.inputs(seeded(0), 5)), seeded(0).uniform(-3, 3, 5)
    )
    np.testing.assert_array_equal(simulation.errors(seeded(0), 5), seeded(0).standard_normal(5))


@pytest.mark.parametrize("kind", [bc.Fit, bc.JointFit, bc.Comparison, bc.JointComparison])
def test_results_have_no_method_that_the_reference_leaves_out(kind):
    text, saved = (
        (ROOT / "docs/reference.md").read_text(),
        getattr(kind, "__dataclass_fields__", ()),
    )
    missing = [name for name in members(kind) if f"`{name}" not in text and f".{name}(" not in text]
    assert [name for name in missing if name not in saved] == []
