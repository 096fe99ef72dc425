"""The saved state of a model, and of its curves, likelihood and prior."""

from collections.abc import Mapping
from typing import Any

from ..errors import InputError
from ..models.curves import CURVES, Curve
from ..models.likelihoods import LIKELIHOODS, Likelihood
from ..models.model import Model
from ..models.prior import Prior
from ..models.shared.dependence import Dependence
from ..models.shared.group_effects import GroupEffects
from ..models.shared.serial_noise import SerialNoise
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


_SERIAL_FIELDS = ("gap", "span", "nugget")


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
    terms = [
        {
            "kind": "group effects",
            "grouping": each.grouping,
            "design": _piece_state(each.design),
            "parameter": each.parameter,
            "modes": each.modes,
        }
        for each in dependence.terms
    ]
    serial = dependence.serial and {"kind": "serial noise"} | {
        name: getattr(dependence.serial, name) for name in _SERIAL_FIELDS
    }
    return {"kind": "dependence", "terms": terms, "serial": serial, "weights": dependence.weights}


def _dependence(state: State | None) -> Dependence | None:
    if state is None:
        return None
    terms = tuple(
        GroupEffects(
            each["grouping"],
            _piece(each["design"], CURVES, "a curve"),
            each["parameter"],
            each["modes"],
        )
        for each in state["terms"]
    )
    serial = state["serial"] and SerialNoise(*(state["serial"][name] for name in _SERIAL_FIELDS))
    return Dependence(terms, serial, state["weights"])


def _piece_state(piece: Curve | Likelihood) -> State:
    kind = getattr(piece, "kind", "")
    if type(piece) not in (CURVES.get(kind), LIKELIHOODS.get(kind)):
        raise InputError(f"A {type(piece).__name__} cannot be saved in a results file.")

    def saved(value: Any) -> Any:
        if isinstance(value, list):
            return list(map(saved, value))
        return _piece_state(value) if isinstance(value, Curve) else value

    return {"kind": kind} | {name: saved(value) for name, value in piece.state().items()}


def _piece(state: State, registry: Mapping[str, Any], noun: str) -> Any:
    """The curve or likelihood that has this state."""
    if state["kind"] not in registry:
        raise unknown_kind(state, noun)

    def built(value: Any) -> Any:
        if isinstance(value, list):
            return list(map(built, value))
        return _piece(value, CURVES, "a curve") if is_state(value) else value

    own = {name: built(value) for name, value in state.items() if name != "kind"}
    return registry[state["kind"]].from_state(own)
