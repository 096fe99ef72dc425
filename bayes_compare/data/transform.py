"""The scales on which the target and the inputs are modelled: their own, or logarithmic."""

from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Array
from .schema import Schema
from .text import listed

TRANSFORMS = ("auto", "none", "log")


@dataclass(frozen=True)
class Transform:
    """log_target: whether the target is modelled by its natural logarithm.
    thresholds: for each encoded input, zero if it keeps its own scale. Otherwise it becomes
        asinh(x / threshold) + ln(threshold / 2), which is ln x above the threshold and is finite at zero.
    chosen: whether the target's scale was chosen by the evidence, and not by the user.
    smearing: what skewed residuals add to the logarithm of the target's mean, beyond half their variance.
    """

    log_target: bool = False
    thresholds: tuple[float, ...] = ()
    chosen: bool = False
    smearing: float = 0.0

    def inputs(self, inputs: Array) -> Array:
        if not any(self.thresholds):
            return inputs
        changed = np.array(inputs, float)
        for column in np.flatnonzero(self.thresholds):
            threshold = self.thresholds[column]
            changed[:, column] = np.arcsinh(inputs[:, column] / threshold) + np.log(threshold / 2)
        return changed

    def log_jacobian(self, target: Array) -> float:
        """What turns the log density of the modelled targets into that of the user's."""
        return -float(np.log(target).sum()) if self.log_target else 0.0

    def schema(self, schema: Schema) -> Schema:
        """With the names of what is modelled."""
        logged = self.logged_inputs(schema.names)
        columns = tuple(
            replace(each, name=f"log({each.name})") if each.name in logged else each
            for each in schema.columns
        )
        target = f"log({schema.target})" if self.log_target else schema.target
        return replace(schema, columns=columns, target=target)

    def notes(self, schema: Schema) -> tuple[str, ...]:
        """What the user should be told of a scale that they did not ask for."""
        names = [schema.target] * self.chosen + self.logged_inputs(schema.names)
        if not names:
            return ()
        return (
            f"Modelled {listed(names)} on a log scale, which the evidence strongly favours. Results are "
            'in the table\'s own units. To prevent it, use --transform none (transform="none").',
        )

    def logged_inputs(self, names: list[str]) -> list[str]:
        return [names[column] for column in np.flatnonzero(self.thresholds)]


def log_threshold(values: Array) -> float:
    """An input's threshold for `Transform`, or zero unless the values span decades and crowd at the
    low end. A value of zero comes a decade below the next."""
    least, most = values.min(), values.max()
    if least < 0 or np.mean(values < most / 8) < 0.5:
        return 0.0
    smallest = values[values > 0].min()
    if most < 100 * smallest:
        return 0.0
    return float(smallest / (1000 if least else 5))
