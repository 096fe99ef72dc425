"""The saved state of a model, and of its curves, likelihood and prior."""

from typing import Any

from ..errors import InputError
from ..models.branches import Branches
from ..models.curves import Bumps, Curve, Polynomial, Steps
from ..models.model import Model
from ..models.network import Network
from ..models.noise import NoiseCurve
from ..models.prior import Prior
from .state import State, unknown_kind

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
)


def to_state(value: Model | Prior | Curve) -> State:
    """The state of a model, a prior or a curve."""
    if isinstance(value, Model):
        return {
            "kind": "model",
            "name": value.name,
            "mean": _curve_state(value.mean),
            "noise_name": value.noise_name,
            "noise": _curve_state(value.noise),
            "prior": to_state(value.prior),
            "likelihood": _likelihood_state(value),
        }
    if isinstance(value, Prior):
        return {"kind": "prior"} | {name: getattr(value, name) for name in _PRIOR_FIELDS}
    return _curve_state(value)


def from_state(state: State) -> Any:
    """The model, prior or curve that has this state."""
    if state["kind"] == "model":
        return Model(
            name=state["name"],
            mean=_curve(state["mean"]),
            noise_name=state["noise_name"],
            noise=_curve(state["noise"]),
            prior=from_state(state["prior"]),
            **_likelihood_arguments(state["likelihood"]),
        )
    if state["kind"] == "prior":
        return Prior(**{name: state[name] for name in _PRIOR_FIELDS})
    return _curve(state, "an object")


def _curve_state(curve: Curve) -> State:
    match curve:
        case Polynomial():
            return {"kind": "polynomial", "inputs": curve.inputs, "degree": curve.degree}
        case Bumps():
            return {"kind": "gaussian basis", "centres": curve.centres, "widths": curve.widths}
        case Steps():
            return {
                "kind": "sigmoid basis",
                "activation": curve.shape,
                "gains": curve.gains,
                "offsets": curve.offsets,
            }
        case Network():
            return {"kind": "network", "inputs": curve.inputs, "hidden": curve.hidden}
        case NoiseCurve():
            return {
                "kind": "noise curve",
                "curve": _curve_state(curve.curve),
                "low": curve.low,
                "high": curve.high,
                "offset": curve.offset,
            }
        case Branches():
            inner = _curve_state(curve.curve)
            return {"kind": "mixture outputs", "curve": inner, "count": curve.count}
    raise InputError(f"A {type(curve).__name__} cannot be saved in a results file.")


def _curve(state: State, noun: str = "a curve") -> Curve:
    match state["kind"]:
        case "polynomial":
            return Polynomial(state["inputs"], state["degree"])
        case "gaussian basis":
            return Bumps(state["centres"], state["widths"])
        case "sigmoid basis":
            return Steps(state["activation"], state["gains"], state["offsets"])
        case "network":
            return Network(state["inputs"], state["hidden"])
        case "noise curve":
            return NoiseCurve(_curve(state["curve"]), state["low"], state["high"], state["offset"])
        case "mixture outputs":
            return Branches(_curve(state["curve"]), state["count"])
    raise unknown_kind(state, noun)


def _likelihood_state(model: Model) -> State:
    if model.kind == "known":
        return {"kind": "known", "target_sd": model.target_sd, "input_sd": model.input_sd}
    if isinstance(model.mean, Branches):
        return {"kind": "mixture", "count": model.mean.count}
    return {"kind": model.likelihood}


def _likelihood_arguments(state: State) -> dict[str, Any]:
    """The keywords that give a Model this likelihood."""
    match state["kind"]:
        case "gaussian" | "student" | "mixture":
            return {"likelihood": state["kind"]}
        case "known":
            return {"target_sd": state["target_sd"], "input_sd": state["input_sd"]}
    raise unknown_kind(state, "a likelihood")
