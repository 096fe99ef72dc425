"""The curves, by the kind that each is saved under, and by the specs that users type."""

from .base import Curve, Family
from .bases import GaussianBasis, SigmoidBasis
from .equation import EquationCurve
from .network import Network
from .noise import NoiseCurve
from .offset import WithOffset
from .polynomial import Polynomial
from .power import PowerOfMean, PowerOfProportion
from .process import GaussianProcess
from .slopes import Slopes
from .smooth import Smooth, WithSmooths
from .sum import Sum
from .terms import TermsCurve

__all__ = ["CURVES", "FAMILIES", "Curve", "Family", "register_curve"]

CURVES: dict[str, type[Curve]] = {}
FAMILIES: dict[str, Family] = {}


def register_curve(curve: type[Curve]) -> None:
    CURVES[curve.kind] = curve
    FAMILIES.update({each.usage.partition(":")[0]: each for each in curve.families()})


register_curve(GaussianProcess)
register_curve(Polynomial)
register_curve(GaussianBasis)
register_curve(SigmoidBasis)
register_curve(Network)
register_curve(NoiseCurve)
register_curve(Sum)
register_curve(EquationCurve)
register_curve(TermsCurve)
register_curve(Smooth)
register_curve(WithSmooths)
register_curve(WithOffset)
register_curve(PowerOfMean)
register_curve(PowerOfProportion)
register_curve(Slopes)
