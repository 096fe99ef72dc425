"""Rank models by their evidence (1.49), over the mean curve and the noise curve."""

from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Array, generator
from ..data.dataset import Dataset
from ..data.limits import MAX_WEIGHTS
from ..errors import InputError
from ..fits.fit import Fit
from ..fits.fitted import Ranked
from ..fits.posterior import Posterior
from ..inference.laplace import gaussian_at
from ..inference.mode import EVIDENCE, Mode, find_mode
from ..inference.objective import Objective
from ..inference.starts import evidence_mode, with_noise_of
from ..methods import Evidence
from ..models.curves.process import EXACT_ROWS
from ..models.likelihoods import Likelihood
from ..models.likelihoods.gaussian import KnownErrors
from ..models.likelihoods.student import Student
from ..models.model import Model
from ..models.noise import CONSTANT, noise_candidates, place_noise
from ..models.precisions import Precisions
from ..models.prior import Prior
from ..models.specs import LINEAR, Spec
from ..models.spectrum import Spectrum
from .heavy_tails import OUTLIERS_NOT_VARYING, heavy_tail_gain, studentised_residuals
from .noise_checks import (
    BELOW_ROUNDING,
    COLLAPSED_CURVES,
    about_rounding,
    noise_faults,
    rounding_sd,
)

# Varying noise that trails constant noise by more than this many nats is not pursued further.
_HOPELESS = 2.0
# A network this many nats behind a smaller one is too large, and not merely badly trained.
_PAST_PEAK = 5.0
# Enough to rank models, since the evidence is flat at its peak.
_RANKING = replace(EVIDENCE, tolerance=3e-3)
# A change in the noise that so many rows cannot show is too small to move an error bar.
_SCREENED_ROWS = 20_000
# Student's t is tried if it gains this many nats on the errors, as on few Gaussian samples.
_HEAVY = 1.0
# A noise curve that leads Student's t of one scale by this many nats is no artefact of outliers.
_DECISIVE = 5.0
# Evidence of this many nats is strong (Kass and Raftery 1995), and worth a warning.
_STRONG = 3.0


@dataclass(frozen=True, eq=False)
class Candidate:
    """`posterior` is the Laplace approximation, if ranking the model gave one."""

    model: Model
    entry: Ranked
    beta: Array | None = None
    posterior: Posterior | None = None

    @property
    def score(self) -> float:
        return self.entry.log_evidence + self.entry.log_prior

    @property
    def steady(self) -> bool:
        return self.model.constant_noise


class Search:
    """Tries pairs of curves on one set of rows, each pair once."""

    def __init__(
        self, data: Dataset, prior: Prior, seed: int, label: str, likelihood: Likelihood
    ) -> None:
        self.data, self.seed, self.label, self.likelihood = data, seed, label, likelihood
        if data.target_sd is not None or data.input_sd is not None:
            if not likelihood.normal:
                raise InputError(
                    "Known errors of the target or the inputs need the gaussian likelihood."
                )
            self.likelihood = KnownErrors(data.target_sd is not None, data.input_sd)
        self.stated, self.prior = prior, prior.scaled(data.scaling.target_scale)
        self.tried: dict[tuple[Spec, Spec], Candidate] = {}
        self.trained: dict[str, Mode] = {}
        # What every fit of the chosen model should say about that choice.
        self.warnings: list[str] = []
        # Why no method can be trusted, and why a symmetric interval for a parameter would mislead.
        self.faults: list[str] = []
        self.asymmetry = ""

    def place(self, mean: Spec, noise: Spec) -> Model:
        x, names = self.data.x, (self.seed, self.label)
        curve = place_noise(noise, x, self.prior.noise_level, generator(*names, "noise centres"))
        model = Model(
            str(mean),
            self.likelihood.curve(mean.place(x, generator(*names, "centres"))),
            "constant" if noise == CONSTANT else str(noise),
            curve,
            self.prior,
            self.likelihood,
        )
        # A prior that is flat in the sd would draw the intercept down without end, if bases could
        # make up for it.
        return replace(model, noise=curve.centred(x)) if model.level_prior.shape < 0 else model

    def usable(self, means: list[Spec]) -> list[Spec]:
        """Those of these curves that it can fit."""
        return means

    def finished(self, candidate: Candidate) -> Model:
        """The model that the methods are given."""
        return candidate.model

    def unranked(self, mean: Spec, noise_name: str) -> Candidate:
        """For a likelihood with several outputs, whose evidence is not known."""
        model = replace(self.place(mean, CONSTANT), noise_name=noise_name)
        if model.mean.size > MAX_WEIGHTS:
            raise InputError(
                f"{mean} under {noise_name} has more weights than the limit of {MAX_WEIGHTS:,}."
            )
        return Candidate(model, Ranked(model.name, noise_name, model.mean.size, np.nan, 0.0))

    def choose(
        self, means: list[Spec], noises: list[Spec], test_noise: bool
    ) -> tuple[list[Candidate], float | None]:
        """The ranking, and ln of the odds that the noise varies. With `test_noise`, those odds are
        found although `noises` holds only constant noise. Where constant noise is on offer, a noise
        curve is passed over if it collapses, or if heavy tails explain the rows better."""
        rivals = noise_candidates("auto", *self.data.x.shape) if test_noise else noises
        if CONSTANT in rivals and self._allow_for_rounding(means):
            return self.ranking(means, [CONSTANT]), None
        if CONSTANT not in rivals or len(rivals) == 1:
            return self.ranking(means, noises), None
        if len(self.data) > _SCREENED_ROWS:
            rows = generator(self.seed, self.label, "screen").choice(
                len(self.data), _SCREENED_ROWS, False
            )
            sample = self._like(self.data.subset(rows), self.likelihood)
            log_odds = sample.choose(means, rivals, False)[1]
            if test_noise or (log_odds is not None and log_odds < 0):
                self.warnings += sample.warnings
                return self.ranking(means, [CONSTANT]), log_odds
        everything = self.ranking(means, rivals)
        ranking = self._without_collapse(everything)
        log_odds = _log_odds_of_varying(ranking)
        if log_odds is None and everything[0].score > ranking[0].score + _STRONG:
            self.warnings.append(COLLAPSED_CURVES)
        if log_odds is not None and log_odds > 0 and self.likelihood.conjugate:
            log_odds = min(log_odds, self._log_odds_under_student(ranking, rivals))
        if test_noise or (log_odds is not None and log_odds < 0 and not ranking[0].steady):
            ranking = [each for each in ranking if each.steady]
        return ranking, log_odds

    def provisional_fit(self, candidate: Candidate) -> Fit:
        """A quick fit by the evidence, on which to check a candidate."""
        if candidate.posterior is not None:
            return Fit.of(candidate.model, self.data, candidate.posterior)
        rng = generator(self.seed, self.label, "provisional")
        return Evidence(plug_in=True).fit(self.finished(candidate), self.data, rng)

    def _like(self, data: Dataset, likelihood: Likelihood) -> "Search":
        return type(self)(data, self.stated, self.seed, self.label, likelihood)

    def _allow_for_rounding(self, means: list[Spec]) -> bool:
        """Whether the noise is all rounding. A process can climb the steps of a rounded target, and
        take the ties on each for proof that there is no noise. The prior on β is then changed, to
        add the variance of rounding to each row's squared error."""
        data, prior, sd = self.data, self.prior, rounding_sd(self.data.y)
        if not sd or prior.noise_precision or prior.noise_level or self.likelihood.known_errors:
            return False
        found = self.tried[self._steady(means), CONSTANT]
        if not found.model.mean.nonparametric or found.beta is None:
            return False
        if np.median(found.beta) ** -0.5 >= BELOW_ROUNDING * sd:
            return False
        # A process learns its noise from a bounded number of distinct rows.
        rows = min(len(np.unique(np.column_stack([data.x, data.y]), axis=0)), EXACT_ROWS)
        self.prior = replace(prior, noise_rate=prior.noise_rate + rows * sd**2 / 2)
        self.tried.clear()
        self.warnings.append(about_rounding(data.target))
        return True

    def _without_collapse(self, ranking: list[Candidate]) -> list[Candidate]:
        """From the first candidate whose noise is constant or passes its checks."""
        while not ranking[0].steady and noise_faults(self.provisional_fit(ranking[0])):
            ranking = ranking[1:]
        return ranking

    def _log_odds_under_student(self, ranking: list[Candidate], noises: list[Spec]) -> float:
        """A noise curve swells around each outlier, and so beats constant Gaussian noise although
        nothing varies. Under Student's t it has no such gain. Infinite if that cannot be the cause."""
        steady, varying = next(each for each in ranking if each.steady), ranking[0]
        if heavy_tail_gain(studentised_residuals(self.provisional_fit(steady))) < _HEAVY:
            return np.inf
        pairs = {each: pair for pair, each in self.tried.items()}
        robust, (mean, noise) = self._like(self.data, Student()), pairs[varying]
        constant = robust._best([(mean, CONSTANT), pairs[steady]], 1)
        score = robust.tried[constant].score
        if varying.score > score + _DECISIVE:
            return np.inf
        # Outliers may have chosen that curve, and hidden a plain trend.
        curves = [(constant[0], each) for each in (noise, LINEAR) if each in noises]
        log_odds = robust.tried[robust._best(curves, len(noises) - 1)].score - score
        if log_odds < 0 and score > steady.score + _STRONG:
            self.warnings.append(OUTLIERS_NOT_VARYING)
        return log_odds

    def ranking(self, means: list[Spec], noises: list[Spec]) -> list[Candidate]:
        """Best first. Every mean is tried with constant noise. Varying noise costs far more, so
        there the search takes one curve at a time."""
        varying = [noise for noise in noises if noise != CONSTANT]
        mean = means[0]
        if CONSTANT in noises or len(means) > 1:
            mean = self._steady(means)
        if varying and not (CONSTANT in noises and self._no_noise_to_model(mean)):
            _, noise = pair = self._best([(mean, each) for each in varying], len(varying))
            hopeful = CONSTANT not in noises or (
                self.tried[pair].score > self.tried[mean, CONSTANT].score - _HOPELESS
            )
            if hopeful and len(means) > 1 and not self.trained:
                promising = [mean, *self._reweighted(means, self.tried[pair].beta)[:3]]
                mean = self._best([(each, noise) for each in promising], len(varying))[0]
                self._best([(mean, each) for each in varying], len(varying))
        found = [each for (_, noise), each in self.tried.items() if noise in noises]
        return sorted(found, key=lambda each: -each.score)

    def _steady(self, means: list[Spec]) -> Spec:
        """The best mean under constant noise. Networks grow only until the evidence falls."""
        pairs = []
        for mean in means:
            pairs.append((mean, CONSTANT))
            best = self._best(pairs, 1)
            if self.trained and self.tried[pairs[-1]].score < self.tried[best].score - _PAST_PEAK:
                break
        return best[0]

    def _best(self, pairs: list[tuple[Spec, Spec]], rivals: int) -> tuple[Spec, Spec]:
        """Constant and varying noise are equally likely beforehand, so the `rivals` varying
        curves share one half between them."""
        for pair in pairs:
            if pair not in self.tried:
                self.tried[pair] = self._assess(self.place(*pair), -float(np.log(rivals)))
        return max(pairs, key=lambda pair: self.tried[pair].score)

    def _assess(self, model: Model, log_prior: float) -> Candidate:
        data, beta, posterior = self.data, None, None
        if model.conjugate:
            precisions = model.precisions(data)
            peak = precisions.peak
            gamma = precisions.spectrum.effective_parameters(*peak)
            log_evidence = precisions.log_model_evidence(*peak)
        else:
            solution = self._solve(model)
            gamma, beta = solution.mean.leverage.sum(), solution.mean.beta
            log_evidence = solution.log_evidence(model) + model.mean.log_symmetries
            point = solution.point
            if trained := self.trained.get(model.name):
                # The covariance is that of the tangent at these weights.
                point = replace(point, weights=trained.point.weights)
            posterior = gaussian_at(model, point, solution.mean.factor, solution.noise_factor)
        log_evidence -= (len(data) - len(model.weight_prior.flat)) * np.log(
            data.scaling.target_scale
        )
        entry = Ranked(
            model.name,
            model.noise_name,
            model.mean.size,
            float(gamma),
            float(log_evidence),
            log_prior,
        )
        return Candidate(model, entry, beta, posterior)

    def _solve(self, model: Model) -> Mode:
        rng = generator(self.seed, self.label, model.name)
        if model.mean.linear:
            return evidence_mode(model, self.data, rng, _RANKING)
        # Noise curves are ranked on one tangent of the trained network, or else whichever had the
        # luckier training would win.
        if model.name not in self.trained:
            steady = model if model.least_squares else model.with_constant_noise()
            self.trained[model.name] = evidence_mode(steady, self.data, rng)
        trained = self.trained[model.name]
        if model.least_squares:
            return trained
        tangent = Objective(model, self.data).linearised(trained.mean)
        return find_mode(tangent, with_noise_of(model, trained), _RANKING, passes=15)

    def _no_noise_to_model(self, mean: Spec) -> bool:
        """The residuals are rounding error, or there are next to none."""
        model = self.tried[mean, CONSTANT].model
        return (
            model.mean.linear
            and model.spectrum(self.data).leftover < 1e-20 * len(self.data) * self.data.y.var()
        )

    def _reweighted(self, means: list[Spec], beta: Array | None) -> list[Spec]:
        """Best first, with the shape of the noise held fixed."""
        assert beta is not None

        def evidence(mean: Spec) -> float:
            model = self.place(mean, CONSTANT)
            design = model.mean.features(self.data.x)
            spectrum = Spectrum.of_design(design, self.data.y, beta, model.weight_prior.flat)
            precisions = Precisions(spectrum, self.prior.weights, self.prior.noise)
            return precisions.log_model_evidence(*precisions.peak)

        return sorted(means, key=evidence, reverse=True)


def _log_odds_of_varying(ranking: list[Candidate]) -> float | None:
    """The best varying model against the best constant one, if both kinds were tried."""
    best = {each.steady: each.score for each in reversed(ranking)}
    return best[False] - best[True] if len(best) == 2 else None
