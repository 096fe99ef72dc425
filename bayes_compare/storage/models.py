"""The saved state of a model, and of its curves, likelihood and prior."""

from collections.abc import Mapping
from typing import Any

from ..errors import InputError
from ..models.curves import CURVES, Curve
from ..models.dependence import Dependence
from ..models.likelihoods import LIKELIHOODS, Likelihood
from ..models.model import Model
from ..models.prior import Prior
from .state import State, is_state, unknown_kind

_PRIOR_FIELDS = (
    "weight_precision",
    "noise_precision",
    "noise_weight_precision",
    "noise_level",
    "groups",
    "shared_intercept",
    "weight_shape",
    "weight_rate",
    "noise_shape",
    "noise_rate",
    "flat_weights",
)
_DEPENDENCE_FIELDS = ("grouped", "slopes", "gap", "span", "nugget")


def to_state(value: Model | Prior | Curve) -> State:
    """The state of a model, a prior or a curve."""
    if isinstance(value, Model):
        return {
            "kind": "model",
            "name": value.name,
            "mean": _piece_state(value.mean),
            "noise_name": value.noise_name,
            "noise": _piece_state(value.noise),
            "prior": to_state(value.prior),
            "likelihood": _piece_state(value.likelihood),
            "dependence": value.dependence and _dependence_state(value.dependence),
        }
    if isinstance(value, Prior):
        return {"kind": "prior"} | {name: getattr(value, name) for name in _PRIOR_FIELDS}
    return _piece_state(value)


def from_state(state: State) -> Any:
    """The model, prior or curve that has this state."""
    if state["kind"] == "model":
        return Model(
            name=state["name"],
            mean=_piece(state["mean"], CURVES, "a curve"),
            noise_name=state["noise_name"],
            noise=_piece(state["noise"], CURVES, "a curve"),
            prior=from_state(state["prior"]),
            likelihood=_piece(state["likelihood"], LIKELIHOODS, "a likelihood"),
            dependence=_dependence(state.get("dependence")),
        )
    if state["kind"] == "prior":
        filled: State = {"flat_weights": False} | state
        return Prior(**{name: filled[name] for name in _PRIOR_FIELDS})
    return _piece(state, CURVES, "an object")


def _dependence_state(dependence: Dependence) -> State:
    return {"kind": "dependence"} | {name: getattr(dependence, name) for name in _DEPENDENCE_FIELDS}


def _dependence(state: State | None) -> Dependence | None:
    if state is None:
        return None
    own: State = {name: state[name] for name in _DEPENDENCE_FIELDS} | {
        "slopes": tuple(state["slopes"])
    }
    return Dependence(**own)


def _piece_state(piece: Curve | Likelihood) -> State:
    kind = getattr(piece, "kind", "")
    if type(piece) not in (CURVES.get(kind), LIKELIHOODS.get(kind)):
        raise InputError(f"A {type(piece).__name__} cannot be saved in a results file.")
    return {"kind": kind} | {
        name: _piece_state(value) if isinstance(value, Curve) else value
        for name, value in piece.state().items()
    }


def _piece(state: State, registry: Mapping[str, Any], noun: str) -> Any:
    """The curve or likelihood that has this state."""
    if state["kind"] not in registry:
        raise unknown_kind(state, noun)
    own = {
        name: _piece(value, CURVES, "a curve") if is_state(value) else value
        for name, value in state.items()
        if name != "kind"
    }
    return registry[state["kind"]].from_state(own)
