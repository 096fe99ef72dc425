"""Render remedies as whole commands: the run's own, with the remedy's changes."""

import shlex
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from ..errors import InputError
from ..findings import Remedy, flag_of, typed
from ..methods import resolve
from ..models.formulas import formula_of
from ..options import DEFAULT_METHODS
from ..selection.remedies import Options
from .record import Record

_DEFAULTS = {
    **dict.fromkeys(
        ("model", "transform", "noise", "correlation", "likelihood", "dependence"), "auto"
    ),
    "methods": ",".join(DEFAULT_METHODS),
    "level": "0.95",
    "seed": "0",
}

# By keyword or by flag, its new value; or None to leave it out.
Changes = dict[str, Any]


@dataclass(frozen=True, eq=False)
class Advice:
    """source, flags: in place of the saved ones, which have no paths and say nothing of where to write."""

    record: Record
    source: str = ""
    flags: Mapping[str, str] = field(default_factory=dict)

    def offered(self, remedies: Iterable[Remedy]) -> tuple[Remedy, ...]:
        """Those that would be accepted."""
        options = self._options
        return tuple(filter(None, map(options.offered, remedies))) if options else ()

    def commands(self, remedies: Iterable[Remedy]) -> tuple[str, ...]:
        """One for each offered remedy that the run does not have already. For a run in Python, the
        keywords to change."""
        return self.rendered(self.offered(remedies))

    def rendered(self, offered: Iterable[Remedy]) -> tuple[str, ...]:
        """The same, for remedies that `offered` gave."""
        render = self._command if self.record.settings.source else _keywords
        changes = filter(None, map(self._changes, offered))
        return tuple(dict.fromkeys(map(render, changes)))

    @cached_property
    def _options(self) -> Options | None:
        """None if every method failed."""
        if not (fits := self.record.fits.values()):
            return None
        model = next(iter(fits)).parts[0].model
        return Options(self.record.recipe(), self.record.data, model, self.record.settings.level)

    def _changes(self, remedy: Remedy) -> Changes:
        """With the methods of the whole comparison in place of any one method."""
        changes = {name: value for name, value in remedy.items() if name != "method"}
        names = [each.name for each in self.record.outcomes if not each.external]
        methods = self._able(remedy, names) if changes else _with_method(names, remedy["method"])
        return changes if methods == names else changes | {"methods": methods}

    def _able(self, remedy: Remedy, names: list[str]) -> list[str]:
        """Those of these methods that can fit the changed model, without any options that cannot."""
        assert self._options is not None
        changed, able = self._options.changed(remedy), []
        for name in names:
            try:
                nearest = changed.nearest(resolve(name))
            except InputError:  # It is the user's own, and its name does not say what it can fit.
                able.append(name)
            else:
                able += [nearest.name] if nearest else []
        return list(dict.fromkeys(able)) or ["evidence"]

    def _command(self, changes: Changes) -> str:
        settings = self.record.settings
        changed = {
            flag_of(name): value for name, value in (self._companions(changes) | changes).items()
        }
        # Where to write comes last, so that the saved command is the start of the one that is shown.
        last = {name: value for name, value in self.flags.items() if name not in settings.flags}
        flags = (
            {name: self.flags.get(name, value) for name, value in settings.flags.items()}
            | changed
            | last
        )
        kept = {name: typed(value) for name, value in flags.items() if value is not None}
        return command_line(
            self.source or settings.source,
            {name: value for name, value in kept.items() if value != _DEFAULTS.get(name)},
        )

    def _companions(self, changes: Changes) -> Changes:
        """The flags that keep the same columns in use, where the changes would alter which are chosen."""
        schema, found = self.record.data.schema, Changes()
        inputs = [each.name for each in schema.columns]
        if (
            "model" in changes
            and formula_of(self.record.settings.model)
            and not formula_of(changes["model"])
        ):
            found |= {
                "start": None,
                "bounds": None,
                "priors": None,
                "target": schema.target,
                "inputs": inputs,
            }
        if "target_sd" in changes:
            found["inputs"] = inputs
        if changes.get("group") in inputs and "inputs" in self.record.settings.flags:
            found["inputs"] = [each for each in inputs if each != changes["group"]]
        return found


def command_line(source: str, flags: Mapping[str, str]) -> str:
    """`run` on these data. A flag with an empty value is a switch."""
    words = ["bayes-compare", "run", source]
    for name, value in flags.items():
        words += [f"--{name}", value] if value else [f"--{name}"]
    return shlex.join(words)


def _with_method(names: list[str], wanted: str) -> list[str]:
    """A method with options takes the place of the one that it varies. Any other is added, if it is new."""
    keyword = wanted.partition(":")[0]
    alike = [each for each in names if each.partition(":")[0] == keyword]
    if not alike:
        return [*names, wanted]
    if wanted == keyword or wanted in alike:
        return names
    return [wanted if each == alike[0] else each for each in names]


def _keywords(changes: Changes) -> str:
    return ", ".join(f"{name}={value!r}" for name, value in changes.items())
