"""A comparison's record as saved state, and back. Files of every format are built into objects here.

`KINDS` fixes the names that files use, so that classes and their attributes can be renamed.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import xarray as xr

from ..comparison.performance import Performance, Simulated
from ..comparison.record import JointRecord, Outcome, Record, Rival, Settings, Shift
from ..data.dataset import Dataset, Scaling
from ..data.grouping import Grouping
from ..data.schema import Column, Schema
from ..data.structure import Structure
from ..data.transform import Transform
from ..findings import Finding, Remedy
from ..fits.fit import Fit
from ..fits.fitted import Part, Ranked
from ..fits.posterior import Posterior
from ..fits.profiles import ProfileEnds
from ..models.correlation import Correlation
from . import models
from .state import NewerRelease, State, is_state


@dataclass(frozen=True)
class Kind:
    """How the objects of one class are saved.

    fields: their names in the file, separated by spaces.
    attributes: by field, the class's name for it where that differs.
    defaults: by field, its value in files that were written before it was added.
    """

    cls: type
    fields: str
    attributes: Mapping[str, str] = field(default_factory=dict)
    defaults: Mapping[str, Any] = field(default_factory=dict)

    @property
    def names(self) -> dict[str, str]:
        """Each field's attribute."""
        return {name: self.attributes.get(name, name) for name in self.fields.split()}


KINDS = {
    "joint record": Kind(JointRecord, "records noise_correlations gains"),
    "correlation": Kind(Correlation, "curve targets weights plug_in"),
    "record": Kind(
        Record,
        "data scored settings outcomes reference fold_models versions network_gain shifts "
        "basis_reason checks stated_structure simulations rivals",
        defaults={"basis_reason": "", "stated_structure": None, "simulations": [], "rivals": []},
    ),
    "simulation": Kind(Simulated, "source sets rows design performances"),
    "performance": Kind(
        Performance,
        "method quantity coverage coverage_se width bias failed coverage_fitted coverage_resampled sets",
    ),
    "rival": Kind(
        Rival, "model method log_density difference difference_se aicc parameters trusted"
    ),
    "finding": Kind(Finding, "code severity message remedies headline"),
    "remedy": Kind(Remedy, "changes wording"),
    "settings": Kind(
        Settings,
        "model noise prior scale seed level folds command credit likelihood correlation sensitivity "
        "transform dependence source flags equation",
        defaults={"transform": "none", "dependence": "none", "equation": None},
    ),
    "outcome": Kind(
        Outcome,
        "name explanation fit held_out checks error seconds total_seconds untrusted_folds loo "
        "external treatment",
        defaults={"external": False, "treatment": {}},
    ),
    "shift": Kind(
        Shift,
        "prior method model noise noise_sd_ratio function_sd_ratio beyond_sd_ratio mean_shift error",
    ),
    "data": Kind(
        Dataset,
        "schema inputs target rows table_rows scaled notes target_sd scaling transform structure "
        "censoring trials weights input_ratios",
        defaults=dict.fromkeys(
            ("transform", "structure", "censoring", "trials", "weights", "input_ratios")
        ),
    ),
    "structure": Kind(
        Structure,
        "groupings nested short_form further slopes time times dated time_model convention "
        "anonymous_time",
        defaults={"further": [], "anonymous_time": False},
    ),
    "grouping": Kind(Grouping, "columns levels codes anonymous", defaults={"anonymous": False}),
    "transform": Kind(
        Transform, "log_target thresholds chosen smearing", defaults={"smearing": 0.0}
    ),
    "scaling": Kind(Scaling, "input_shift input_scale target_shift target_scale"),
    "schema": Kind(
        Schema,
        "columns target given named target_convention target_sd target_unit missing percentages "
        "trials weights typical_weight",
        defaults={"percentages": "stored", "trials": "", "weights": "", "typical_weight": 1.0},
    ),
    "column": Kind(
        Column,
        "name type levels convention sd unit sd_column",
        attributes={"type": "kind"},
        defaults={"sd_column": ""},
    ),
    "fit": Kind(
        Fit,
        "data parts checks diagnostics fidelity sample_stats method ranked "
        "varying_log_odds conformity joint unshrunk profiles",
        defaults={"unshrunk": None, "profiles": []},
    ),
    "profile": Kind(ProfileEnds, "parameter levels lower upper"),
    "part": Kind(Part, "share model posterior"),
    "ranked": Kind(Ranked, "model noise weights effective_parameters log_evidence log_prior"),
    "posterior": Kind(
        Posterior,
        "weights noise_weights mass axes spread noise_axes plug_in centre shape weight_precisions "
        "noise_dof noise_share inflation dependence cell_widths",
        defaults={
            "noise_dof": None,
            "noise_share": 1.0,
            "inflation": 1.0,
            "dependence": None,
            "cell_widths": None,
        },
    ),
}


def to_state(record: Record | JointRecord | Mapping[str, Any]) -> State:
    """The state of a record, or of some of its parts by name. It refers to their arrays, and copies none."""
    states: dict[int, State] = {}

    def convert(value: Any) -> Any:
        if value is None or isinstance(
            value, str | int | float | np.generic | np.ndarray | xr.Dataset
        ):
            return value
        if isinstance(value, tuple | list):
            return [convert(each) for each in value]
        if isinstance(value, Mapping) and not isinstance(value, Remedy):
            return {name: convert(each) for name, each in value.items()}
        if id(value) not in states:
            states[id(value)] = state_of(value)
        return states[id(value)]

    def state_of(value: Any) -> State:
        for name, kind in KINDS.items():
            if isinstance(value, kind.cls):
                return {"kind": name} | {
                    saved: convert(getattr(value, own)) for saved, own in kind.names.items()
                }
        return models.to_state(value)

    return convert(record)


def from_state(root: State) -> Any:
    """The inverse of `to_state`. A state that occurs several times becomes one object."""
    objects: dict[int, Any] = {}

    def convert(value: Any) -> Any:
        if isinstance(value, list):
            return tuple(convert(each) for each in value)
        if is_state(value):
            if id(value) not in objects:
                objects[id(value)] = build(value)
            return objects[id(value)]
        if isinstance(value, dict):
            return {name: convert(each) for name, each in value.items()}
        return value

    def build(state: State) -> Any:
        kind = KINDS.get(state["kind"])
        if kind is None:
            return models.from_state(state)
        names, values = kind.names, {**kind.defaults, **state}
        for name, value in state.items():
            # To pass over a field that is in use could change the predictions without a word.
            if name != "kind" and name not in names and value is not None:
                raise NewerRelease(f"the field {name!r} in its {state['kind']}")
        arguments = {own: convert(values[saved]) for saved, own in names.items()}
        if kind.cls is Dataset:
            scaling = arguments.pop("scaling")
            return Dataset(**arguments).with_scaling(scaling)
        return kind.cls(**arguments)

    return convert(root)
