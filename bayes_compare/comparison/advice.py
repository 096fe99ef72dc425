"""Turn the advice in a message into whole commands.

A message advises an option by writing its flag and then its keyword: --model gp (model="gp"). Messages
are saved as text, so that form is what is read here. The command is the run's own, with that option
changed, and with whatever could not go with it changed too.
"""

import re
import shlex
from collections.abc import Iterator
from csv import writer
from io import StringIO

from ..models.formulas import formula_of
from ..options import DEFAULT_METHODS
from .record import Record

_OPTIONS = "model|noise|likelihood|transform|prior|methods|folds|group|group-slopes|time"
_ADVICE = re.compile(rf"""--({_OPTIONS}) ((?:'[^']*'|"[^"]*"|[^\s'"])+) \(\w+=""")
_DEFAULTS = {
    **dict.fromkeys(("model", "transform", "noise", "correlation"), "auto"),
    "likelihood": "gaussian",
    "methods": ",".join(DEFAULT_METHODS),
    "level": "0.95",
    "seed": "0",
}
_SWITCHES = ("--no-scale", "--sensitivity")
_COUNTS = ("poisson", "negative-binomial")
# What Python's `compare` has no keyword for.
_FLAGS_ONLY = ("target", "inputs", "ignore", "categories", "start", "bounds", "priors")
# The options of methods that need independent rows with Gaussian noise.
_GAUSSIAN_ONLY = r":(hessian|reestimate|resampling|combine|form|noise_fit)=[^:]*"

# By flag, its new value; or None to leave it out.
Changes = dict[str, str | None]


def commands(text: str, record: Record) -> tuple[str, ...]:
    """One for each option that the text advises and the run does not have already. For a run in
    Python, the keywords to change."""
    found, command = [], record.settings.command
    for option, value in _ADVICE.findall(text):
        if changes := _changes(record, option, shlex.split(value)[0]):
            cli = command.startswith("bayes-compare")
            found.append(_command(command, changes) if cli else _keywords(changes))
    return tuple(dict.fromkeys(found))


def _changes(record: Record, option: str, value: str) -> Changes:
    used, methods = record.settings, [each.name for each in record.outcomes if not each.external]
    if option == "methods":
        present = value in (each.partition(":")[0] for each in methods)
        return {} if present else {"methods": ",".join([*methods, value])}
    if vars(used).get(option) == value:
        return {}
    changes: Changes = {option: value, **dict(_clashes(record, option, value))}
    structured = option in ("group", "time") or value in _COUNTS
    if structured or (option in ("likelihood", "noise") and value not in ("gaussian", "constant")):
        unable = ("exact", "conformal")[: 1 + structured]
        kept = [each for each in methods if each.partition(":")[0] not in unable]
        kept = [re.sub(_GAUSSIAN_ONLY, "", each) if option != "noise" else each for each in kept]
        if kept != methods:
            changes["methods"] = ",".join(dict.fromkeys(kept or ["evidence"]))
    return changes


def _clashes(record: Record, option: str, value: str) -> Iterator[tuple[str, str | None]]:
    used, data = record.settings, record.data
    inputs, formula = [each.name for each in data.schema.columns], formula_of(used.model)
    counts, dependent = value in _COUNTS, option in ("group", "time")
    # A formula cannot be rewritten for the user, so the default curve stands in for it.
    if leaves_formula := bool(formula) and option == "group" and value in inputs:
        yield "model", "auto"
    if formula and (option == "model" or leaves_formula):
        yield from dict.fromkeys(("start", "bounds", "priors")).items()
        yield from {"target": data.schema.target, "inputs": typed_list(inputs)}.items()
        yield from [("transform", "log")] * (data.log_target and used.transform != "log")
    if option == "model" and value.startswith(("gp", "stack", "mlp", "auto")):
        yield from [("prior", None)] * used.prior.is_about_weights
    if option == "group" and value in inputs:
        yield "inputs", typed_list([each for each in inputs if each != value])
    if (dependent or counts) and used.model.startswith(("mlp", "stack", "average")):
        yield "model", "basis" if used.model == "average" else "gp"
    if dependent and used.likelihood not in ("gaussian", *_COUNTS):
        yield "likelihood", "gaussian"
    if option == "likelihood" and value != "gaussian":
        if data.target_sd is not None:
            yield from {"target-sd": None, "inputs": typed_list(inputs)}.items()
        yield from [("input-sd", None)] * (data.input_sd is not None)
    if counts:
        yield from [("noise", "auto")] * (used.noise not in ("auto", "constant"))
        yield from [("transform", "none")] * (used.transform == "log")
    if (dependent or option == "likelihood") and used.correlation not in ("auto", "none"):
        yield "correlation", "auto"


def typed_list(names: list[str]) -> str:
    """As a list is typed."""
    writer(text := StringIO(), lineterminator="").writerow(names)
    return text.getvalue()


def _command(command: str, changes: Changes) -> str:
    head, words, options = (given := shlex.split(command))[:3], iter(given[3:]), Changes()
    for word in words:
        options[word[2:]] = "" if word in _SWITCHES else next(words)
    for name, value in (options | changes).items():
        if value is not None and value != _DEFAULTS.get(name):
            head += [f"--{name}", *[value] * bool(value)]
    return shlex.join(head)


def _keywords(changes: Changes) -> str:
    return ", ".join(
        f"{name.replace('-', '_')}={_in_python(name, value)}"
        for name, value in changes.items()
        if name not in _FLAGS_ONLY
    )


def _in_python(name: str, value: str | None) -> str:
    if value and name in ("folds", "prior"):
        return value if name == "folds" else "bc.Prior.flat()"
    return repr(value.split(",") if value and name in ("methods", "group-slopes") else value)
