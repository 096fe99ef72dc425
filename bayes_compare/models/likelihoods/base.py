"""What a likelihood is: the distribution of a target, given the curve and the noise precision β."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, ClassVar, NamedTuple

import numpy as np
import scipy.special
from scipy.optimize import minimize_scalar
from scipy.special import log_ndtr, logsumexp

from ...arrays import Array
from ...data.dataset import Dataset
from ...data.particulars import Particulars
from ...errors import InputError
from ..curves import Curve
from ..distribution import Distribution
from ..prediction import Prediction, systematic
from ..prior import Hyperprior
from .links import Link

# The most components of a posterior that are each spread into a mixture of scales.
MAX_SPREAD_COMPONENTS = 250
# Where a density is not log-concave, a row keeps this share of its weight in reweighted least squares.
_LEAST_CURVATURE = 0.2


@dataclass(frozen=True)
class ShapeParameter:
    """A likelihood's own parameter, such as the ν of Student's t. It is `lower` plus an excess with
    a Gamma prior. A search holds it at `start` for its first few passes."""

    name: str
    lower: float
    gamma_shape: float
    gamma_rate: float
    start: float

    def value(self, xp: Any, log_excess: Any) -> Any:
        return self.lower + xp.exp(log_excess)

    def log_prior(self, xp: Any, log_excess: Any) -> Any:
        """The density of the logarithm of the excess."""
        shape, rate = self.gamma_shape, self.gamma_rate
        constant = shape * np.log(rate) - scipy.special.gammaln(shape)
        return constant + shape * log_excess - rate * xp.exp(log_excess)

    def mode(self, log_likelihood: Callable[[float], float]) -> float:
        """The most probable value."""
        found = minimize_scalar(
            lambda at: -log_likelihood(self.value(np, at)) - self.log_prior(np, at),
            bounds=(-5, 6),
            options={"xatol": 1e-6},
        )
        return float(self.value(np, found.x))


@dataclass(frozen=True, eq=False)
class Working:
    """The weighted regression that stands in for a likelihood near the present curve f, as in
    iteratively reweighted least squares. Each array has a value for each row.

    target, precision: the score, ∂ ln p / ∂f, is precision × (target − f).
    squares: the squared error that β is fitted to.
    information: the curvature in f, as a multiple of `precision`.
    noise_information: the Fisher information about ln β.
    """

    target: Array
    precision: Array
    squares: Array
    information: float = 1.0
    noise_information: float = 0.5


class Derivatives(NamedTuple):
    """Each row's log density, its slope in the curve's value f, and a positive weight that stands for
    minus its second derivative."""

    log_density: Array
    score: Array
    weight: Array


@dataclass(frozen=True, eq=False)
class Members:
    """A posterior's components at some scaled inputs `x`.

    propagate: if they are Gaussians, takes a function from weights to the Jacobian of any quantity,
        and gives that quantity's variance by (component, row).
    """

    curve: Curve
    x: Array
    weights: Array
    shape: Array | None
    propagate: Callable[[Callable[[Array], Array]], Array] | None


class Likelihood:
    """The contract, with the defaults of additive noise that is a scale mixture of Gaussians.

    Such noise needs `kind`, `description`, `log_density`, `row_weights`, `scale_mixture` and
    `observe`. An argument `shape` is the value of the shape parameter, or None if there is none.
    """

    # The name that it is saved under.
    kind: ClassVar[str]
    description: ClassVar[str]
    # What follows the name in a spec, such as ":M".
    argument: ClassVar[str] = ""
    shape_parameter: ClassVar[ShapeParameter | None] = None
    link: ClassVar[Link] = Link()
    # What a table of variance components calls 1 / √β.
    scale_name: ClassVar[str] = "noise sd"
    # Whether the report names the outliers, and what it then says of the shape parameter.
    heavy_tailed: ClassVar[bool] = False
    shape_sentence: ClassVar[str] = "The shape parameter is about {value} ({method})."
    # Each row is Gaussian, so that weights can be integrated out for a given noise.
    normal: ClassVar[bool] = False
    # Each row is Gaussian with precision β and no more, so that closed forms hold for β too.
    conjugate: ClassVar[bool] = False
    # The rows bring variances of their own, which add to 1 / β.
    known_errors: ClassVar[bool] = False
    # It takes one curve and β, and has a `working` regression. If not, the curve has several
    # outputs that give the whole distribution, and is fitted by its `scores`.
    single_output: ClassVar[bool] = True
    # Its scatter follows from its mean, and the curve is on the scale of its link. See `Scattered`.
    own_scatter: ClassVar[bool] = False
    # The target is a whole number, and is scored by its probability.
    discrete: ClassVar[bool] = False
    # A row can say so little that a small group's effect is far from Gaussian.
    coarse: ClassVar[bool] = False

    @classmethod
    def parse(cls, argument: str) -> "Likelihood":
        """From the text after the colon of its spec."""
        return cls()

    @property
    def name(self) -> str:
        """What `Fit.likelihood` reports."""
        return self.kind

    def __str__(self) -> str:
        return self.name

    def state(self) -> dict[str, Any]:
        """What to save: numbers, text and arrays."""
        return {}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> "Likelihood":
        """The inverse of `state`."""
        return cls(**state)

    def curve(self, mean: Curve) -> Curve:
        """The curve to fit, given the one that the user named."""
        return mean

    def for_rows(self, data: Dataset) -> "Likelihood":
        """The likelihood to fit, given any errors that the user stated for these rows."""
        if data.target_sd is not None or data.input_sd is not None:
            raise InputError(
                "Known errors of the target or the inputs need the gaussian likelihood."
            )
        return self

    def at(
        self, data: Dataset | Particulars, whole_numbers: Callable[[Array], Any] = np.asarray
    ) -> "Likelihood":
        """With whatever it must know of these very rows, such as their trials, as `whole_numbers` gives
        it."""
        return self

    def require_targets(self, data: Dataset) -> None:
        """Raise InputError for a target that it cannot have given."""
        if data.trials is not None:
            raise InputError('Trials need --likelihood binomial (likelihood="binomial").')

    def weight_over_expected(self, y: Array, f: Array, shape: Any) -> Array:
        """A row's weight over its mean at f. Where that moves with the target, the working residuals are
        skewed, and the checks undo it."""
        return np.ones(len(y))

    def linked(self, y: Array) -> Array:
        """The targets on the curve's scale, moved in from any value that has no place there."""
        return y

    def edges(self, y: Array) -> Array | None:
        """−1 for a target that is likelier the lower the curve is, without end, and 1 for the reverse."""
        return None

    def level_prior(self, stated: Hyperprior) -> Hyperprior:
        """The prior on β, given the user's."""
        return stated

    def known_variance(
        self,
        curve: Curve,
        weights: Array,
        x: Array,
        target_variance: Array | float,
        input_ratios: Array | None = None,
    ) -> Array | float:
        """What known errors add to 1 / β at each row, averaged over the rows of `weights`."""
        return 0.0

    def log_density(self, xp: Any, y: Any, outputs: Any, log_precision: Any, shape: Any) -> Any:
        """ln p(y) at each row, in the array namespace `xp` (NumPy or PyTensor)."""
        raise NotImplementedError

    def derivatives(self, y: Array, f: Array, variance: Array, shape: Any) -> Derivatives:
        """At the curve's values f, where `variance` is 1 / β plus any known variance."""
        sd = np.sqrt(variance)
        z, step = (y - f) / sd, 1e-4
        ahead, behind = (each * self.row_weights(each**2, shape) for each in (z + step, z - step))
        weights = self.row_weights(z**2, shape)
        curvature = np.maximum((ahead - behind) / (2 * step), _LEAST_CURVATURE * weights)
        log_density = self.log_density(np, y, f, -np.log(variance), shape)
        return Derivatives(log_density, weights * z / sd, curvature / variance)

    def first_guess(self, y: Array, curve: Callable[[], Array]) -> Array:
        """Values on the curve's scale, from which to search for a mode. `curve` gives a rough fit's.
        From the targets themselves, an outlier would keep its hold."""
        return curve() if self.heavy_tailed else self.linked(y)

    def scatter(self, means: Array, shape: Array, rng: np.random.Generator) -> Array:
        """New targets about these means, with whatever scatter it has that β does not give."""
        return means

    def log_cdf(self, z: Array, shape: Any) -> Array:
        """ln of the probability that the noise is below z, in units of 1 / √β."""
        mass, factors = self.scale_mixture(None if shape is None else np.array([shape]))
        return logsumexp(log_ndtr(z / np.sqrt(factors)), b=mass[:, None], axis=0)

    def simulate(self, f: Array, variance: Array, shape: Any, rng: np.random.Generator) -> Array:
        """A target for each of the curve's values f."""
        mass, factors = self.scale_mixture(None if shape is None else np.array([shape]))
        drawn = rng.choice(factors[:, 0], len(f), p=mass / mass.sum())
        return rng.normal(f, np.sqrt(drawn * variance))

    def own_variance(self, y: Array, shape: Any, constant: Callable[[float], Any] = float) -> Any:
        """About how much a row scatters on the curve's scale, whatever β is. What comes from the rows is
        passed through `constant`."""
        return 0.0

    def scatter_variance(self, mean: Array, square: Array, shape: Array) -> Array | float:
        """What `scatter` adds to the variance of a target whose mean has this mean and this mean square."""
        return 0.0

    def in_words(self, shape: Any, trials: str) -> str:
        """What it takes the target for, given its shape parameter and the name of any column of trials."""
        return self.description

    def distribution(
        self, linked: Prediction, shapes: Array | None, trials: Array | None
    ) -> Distribution:
        """That of a new target, given that on the curve's scale. `shapes` are the posterior's quantiles of
        the shape parameter at `SHAPE_LEVELS`."""
        return linked

    def shape_penalty(self, shape: Any) -> float:
        """What maximum likelihood keeps of the shape's prior. It needs that where the shape has a lower
        limit above zero, since the noise variance is infinite there."""
        parameter = self.shape_parameter
        if parameter is None or not parameter.lower:
            return 0.0
        return float(parameter.log_prior(np, np.log(shape - parameter.lower)))

    def observe(
        self, pm: Any, outputs: Any, sd: Any, shape: Any, units: Any, **options: Any
    ) -> Any:
        """The PyMC variable for the target, made with `options`. `units` is the target's shift and
        scale. A single output is already in those units, and so is `sd`, which is 1 / √β."""
        raise NotImplementedError

    def row_weights(self, squares: Array, shape: Any) -> Array | float:
        """−2 ∂ ln p / ∂z², given each row's squared error z² in units of 1 / β."""
        raise NotImplementedError

    def information(self, shape: Any) -> tuple[float, float]:
        """The Fisher information about the curve, in units of β times the mean row weight, and
        that about ln β; by quadrature."""
        z = np.sinh(steps := np.linspace(-7, 7, 401))
        mass = np.exp(self.log_density(np, z, 0.0, 0.0, shape)) * np.cosh(steps) * np.diff(steps)[0]
        weights = self.row_weights(z**2, shape) + 0 * z
        location = mass @ (weights * z) ** 2 / (mass @ weights)
        return float(location), float(mass @ (1 - weights * z**2) ** 2 / 4)

    def working(
        self, y: Array, function: Array, precision: Array, shape: Any, spare: Array | float = 1.0
    ) -> Working:
        """`spare` is 1 − leverage: the share of its error's variance that a residual keeps."""
        squares = (y - function) ** 2
        weights = self.row_weights(squares * precision / np.maximum(spare, 1e-3), shape)
        return Working(y, weights * precision, weights * squares, *self.information(shape))

    def scores(self, curve: Any, weights: Array, features: Array, y: Array) -> tuple[Array, Array]:
        """With several outputs: each row's log density, and its gradient in the weights."""
        raise NotImplementedError

    def start(self, curve: Any, y: Array, rng: np.random.Generator) -> Array:
        """With several outputs: random weights from which to search for a mode."""
        return curve.initial(rng)

    def scale_mixture(self, shape: Any) -> tuple[Array, Array]:
        """The noise as a mixture of Gaussians, widest first: each one's probability, and its
        variance in units of 1 / β, with a column for each value in `shape` or one for all."""
        raise NotImplementedError

    def noise_variances(self, members: Members, variances: Array, chosen: Array) -> Array:
        """The noise's variance in the `chosen` components, given 1 / β by (chosen, row)."""
        mass, factors = self.scale_mixture(members.shape)
        return variances * np.broadcast_to(mass @ factors, len(members.weights))[chosen, None]

    def predictive(self, members: Members, gaussian: Prediction) -> Prediction:
        """The distribution of a new target, given what it would be if the noise were Gaussian."""
        mass, means, variances = gaussian.mass, gaussian.means, gaussian.function_variances
        scale_mass, factors = self.scale_mixture(members.shape)
        factors = np.tile(factors, len(mass) // factors.shape[1])
        shared, between = gaussian.shared_variances, gaussian.group_variances
        noise = gaussian.noise_variances - (0.0 if shared is None else shared)
        kept: Array | slice = slice(None)
        whole = (mass * (scale_mass @ factors)) @ noise
        if sampled := len(mass) > MAX_SPREAD_COMPONENTS:
            # A sample of them, moved to keep the mean and the two variances of them all.
            kept = systematic(mass, MAX_SPREAD_COMPONENTS)
            sd = np.sqrt(mass @ (means - gaussian.mean) ** 2)
            apart = means[kept] - means[kept[0]]  # Equal means give exact zeros.
            apart -= apart.mean(axis=0)
            means = gaussian.mean + apart * sd / np.maximum(apart.std(axis=0), 1e-300)
            mass, factors = np.full(len(kept), 1 / len(kept)), factors[:, kept]
            variances, noise = variances[kept], noise[kept]
        noise = factors[:, :, None] * noise
        if sampled:
            # The far tail decides the variance, and all but nothing else.
            rest = np.einsum("s,c,scp->p", scale_mass[1:], mass, noise[1:])
            noise[0] = np.maximum((whole - rest) / scale_mass[0], noise[1])
        copies = (len(scale_mass), 1)
        return replace(
            gaussian,
            mass=np.outer(scale_mass, mass).ravel(),
            means=np.tile(means, copies),
            function_variances=np.tile(variances, copies),
            noise_variances=np.concatenate(noise + (0.0 if shared is None else shared[kept])),
            group_variances=None if between is None else np.tile(between[kept], copies),
            shared_variances=None,
        )

    def width(self, components: int) -> int:
        """Roughly how many Gaussians `predictive` makes of this many components."""
        parameter = self.shape_parameter
        scales = len(self.scale_mixture(parameter and np.array([parameter.start]))[0])
        return max(components, min(components, MAX_SPREAD_COMPONENTS) * scales)
