"""What a program may rely on. Lines can be added to interface.txt, but never changed or removed."""

import inspect
import re
from pathlib import Path

import numpy as np
import pytest
from typer.main import get_command

import bayes_compare as bc
from bayes_compare.cli import app
from bayes_compare.sklearn import Regressor

HERE = Path(__file__).parent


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


def test_the_released_interface_is_still_offered():
    released = set((HERE / "interface.txt").read_text().splitlines())
    assert len(released) > 200
    assert released - set(offered()) == set()


def test_every_released_option_has_its_default_pinned():
    text = (HERE / "interface.txt").read_text()
    options = {f"{each})" for each in re.findall(r"^([\w.]+\(\w+)=", text, re.MULTILINE)}
    flags = {each.split(" defaults to ")[0] for each in offered() if " defaults to " in each}
    unpinned = {
        each
        for each in options | (flags & set(text.splitlines()))
        if f"\n{each} defaults to " not in text
    }
    # These default to functions, which the next test pins by what they return.
    assert unpinned == {"Simulation(inputs)", "Simulation(errors)"}


def test_a_simulation_defaults_to_uniform_inputs_and_gaussian_errors():
    simulation, seeded = bc.Simulation(function=np.sin, noise_sd=1), np.random.default_rng
    np.testing.assert_array_equal(
        np.ravel(simulation.inputs(seeded(0), 5)), seeded(0).uniform(-3, 3, 5)
    )
    np.testing.assert_array_equal(simulation.errors(seeded(0), 5), seeded(0).standard_normal(5))


@pytest.mark.parametrize("kind", [bc.Fit, bc.JointFit, bc.Comparison, bc.JointComparison])
def test_results_have_no_method_that_the_reference_leaves_out(kind):
    text, saved = (
        (HERE.parent / "docs/reference.md").read_text(),
        getattr(kind, "__dataclass_fields__", ()),
    )
    missing = [name for name in members(kind) if f"`{name}" not in text and f".{name}(" not in text]
    assert [name for name in missing if name not in saved] == []
