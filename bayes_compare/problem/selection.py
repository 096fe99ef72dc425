"""Rank models by their evidence (1.49), over the mean curve and the noise curve."""

from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Array, generator
from ..data.dataset import Dataset
from ..data.limits import MAX_WEIGHTS
from ..errors import InputError
from ..fits.fit import Ranked
from ..inference.mode import EVIDENCE, Mode, find_mode
from ..inference.objective import Objective
from ..inference.starts import evidence_mode, with_noise_of
from ..models.likelihoods import Likelihood
from ..models.likelihoods.gaussian import KnownErrors
from ..models.model import Model
from ..models.noise import CONSTANT, noise_candidates, place_noise
from ..models.precisions import Precisions
from ..models.prior import Prior
from ..models.specs import Spec
from ..models.spectrum import Spectrum

# Varying noise that trails constant noise by more than this many nats is not pursued further.
_HOPELESS = 2.0
# A network this many nats behind a smaller one is too large, and not merely badly trained.
_PAST_PEAK = 5.0
# Enough to rank models, since the evidence is flat at its peak.
_RANKING = replace(EVIDENCE, tolerance=3e-3)
# A change in the noise that so many rows cannot show is too small to move an error bar.
_SCREENED_ROWS = 20_000


@dataclass(frozen=True, eq=False)
class Candidate:
    model: Model
    entry: Ranked
    beta: Array | None = None

    @property
    def score(self) -> float:
        return self.entry.log_evidence + self.entry.log_prior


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
        found although `noises` holds only constant noise."""
        rivals = noise_candidates("auto", *self.data.x.shape) if test_noise else noises
        if len(self.data) > _SCREENED_ROWS and CONSTANT in rivals and len(rivals) > 1:
            rows = generator(self.seed, self.label, "screen").choice(
                len(self.data), _SCREENED_ROWS, False
            )
            sample = type(self)(
                self.data.subset(rows), self.stated, self.seed, self.label, self.likelihood
            )
            log_odds = _log_odds_of_varying(sample.ranking(means, rivals))
            if test_noise or (log_odds is not None and log_odds < 0):
                return self.ranking(means, [CONSTANT]), log_odds
        ranking = self.ranking(means, noises)
        return ranking, _log_odds_of_varying(self.ranking(means, rivals) if test_noise else ranking)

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
        data, beta = self.data, None
        if model.conjugate:
            precisions = model.precisions(data)
            peak = precisions.peak
            gamma = precisions.spectrum.effective_parameters(*peak)
            log_evidence = precisions.log_model_evidence(*peak)
        else:
            solution = self._solve(model)
            gamma, beta = solution.mean.leverage.sum(), solution.mean.beta
            log_evidence = solution.log_evidence(model) + model.mean.log_symmetries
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
        return Candidate(model, entry, beta)

    def _solve(self, model: Model) -> Mode:
        rng = generator(self.seed, self.label, model.name)
        if model.mean.linear:
            return evidence_mode(model, self.data, rng, _RANKING)
        # Noise curves are ranked on one tangent of the trained network, or else whichever had the
        # luckier training would win.
        if model.name not in self.trained:
            self.trained[model.name] = evidence_mode(model.with_constant_noise(), self.data, rng)
        trained = self.trained[model.name]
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
    best = {each.model.constant_noise: each.score for each in reversed(ranking)}
    return best[False] - best[True] if len(best) == 2 else None
