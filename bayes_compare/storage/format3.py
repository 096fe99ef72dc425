"""What format 3 changed, and the step to it from the state of an earlier file.

It is laid out as format 2 is. Where that held warnings as text, with their advice inside, this holds
findings; and beside a run's command it holds that command's flags. Where that had one grouping, this has any
number, each with its terms. This module uses none of the package's
classes: what an earlier file means must not change with them.
"""

import re
import shlex
from typing import Any

import numpy as np

from .state import State, is_state

# Earlier messages advised an option by writing its flag and then its keyword: --model gp (model="gp").
_OPTIONS = "model|noise|likelihood|transform|methods|folds|group|group-slopes|time"
_ADVICE = re.compile(rf"""--({_OPTIONS}) ((?:'[^']*'|"[^"]*"|[^\s'"])+) \(\w+=""")
_SWITCHES = ("--no-scale", "--sensitivity")
# The text fields of a record, each with the code, the severity and the headline of its finding.
_OF_RECORD = {
    "lack_of_fit": ("lack-of-fit", "objection", "Change the model before using these error bars."),
    "log_advice": ("log-scale", "objection", "Change the scale before using these error bars."),
    "asymmetry": ("skewed-parameter", "caution", ""),
}


def upgraded(root: State) -> State:
    """The state of a file of format 1 or 2, changed in place."""
    seen: set[int] = set()

    def visit(value: Any) -> None:
        if not isinstance(value, list | dict) or id(value) in seen:
            return
        seen.add(id(value))
        for each in value.values() if isinstance(value, dict) else value:
            visit(each)
        if isinstance(value, dict) and is_state(value) and value["kind"] in _STEPS:
            _STEPS[value["kind"]](value)

    visit(root)
    return root


def _fit(state: State) -> None:
    state["checks"] = _findings(state.pop("warnings"), state.pop("trusted"))


def _outcome(state: State) -> None:
    """Its fit has been upgraded. An external method was trusted only if it had no warnings."""
    texts, fit = state.pop("warnings"), state["fit"]
    trusted = (
        not any(each["severity"] == "fault" for each in fit["checks"])
        if fit
        else not (state.get("external") and texts)
    )
    state["checks"] = _findings(texts, trusted)


def _record(state: State) -> None:
    checks = [
        _finding("saved", "objection", each["headline"], each["detail"])
        for each in state.pop("objections", [])
    ]
    for name, kind in _OF_RECORD.items():
        if text := state.pop(name, ""):
            checks.append(_finding(*kind, text))
    state["checks"] = checks


def _settings(state: State) -> None:
    state["source"], state["flags"] = "", {}
    if state["command"].startswith("bayes-compare"):
        words = iter(shlex.split(state["command"])[2:])
        state["source"] = next(words)
        state["flags"] = {word[2:]: "" if word in _SWITCHES else next(words) for word in words}


def _structure(state: State) -> None:
    name, levels, codes = (state.pop(each) for each in ("group", "levels", "groups"))
    grouping = {"kind": "grouping", "columns": [name], "levels": levels, "codes": codes}
    state |= {
        "groupings": [] if codes is None else [grouping],
        "nested": 1,
        "short_form": 0,
        "convention": "",
    }


def _dependence(state: State) -> None:
    design = {"kind": "slopes", "inputs": state.pop("slopes")}
    term = {
        "kind": "group effects",
        "grouping": 0,
        "design": design,
        "parameter": "",
        "modes": None,
    }
    serial = {"kind": "serial noise"} | {
        name: state.pop(name) for name in ("gap", "span", "nugget")
    }
    state |= {
        "terms": [term] if state.pop("grouped") else [],
        "serial": serial if serial["gap"] else None,
        "weights": None,
    }


def _equation(state: State) -> None:
    link = "log" if state["logged"] else ""
    state |= {"link": link, "definitions": [], "logged": np.zeros(len(state["labels"]), bool)}


_STEPS = {
    "fit": _fit,
    "outcome": _outcome,
    "record": _record,
    "settings": _settings,
    "structure": _structure,
    "dependence": _dependence,
    "equation": _equation,
}


def _findings(texts: list[str], trusted: bool) -> list[State]:
    """The first warning of a fit that was not trusted stood as the reason."""
    found = [_finding("saved", "caution", "", each) for each in texts]
    if not trusted:
        found[:1] = [
            _finding("saved", "fault", "", next(iter(texts), "The method gave no reason."))
        ]
    return found


def _finding(code: str, severity: str, headline: str, text: str) -> State:
    """The text stays as it was, so its remedies need no wording."""
    remedies = [
        {"kind": "remedy", "changes": _change(flag, shlex.split(value)[0]), "wording": ""}
        for flag, value in _ADVICE.findall(text)
    ]
    fields = {
        "code": code,
        "severity": severity,
        "message": text,
        "remedies": remedies,
        "headline": headline,
    }
    return {"kind": "finding", **fields}


def _change(flag: str, value: str) -> dict[str, Any]:
    if flag == "group-slopes":
        return {"group_slopes": value.split(",")}
    return {"folds": int(value)} if flag == "folds" else {flag.replace("methods", "method"): value}
