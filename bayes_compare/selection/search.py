"""Rank models by their evidence (1.49), over the mean curve, any nugget and the noise curve."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import dropwhile, groupby

import numpy as np

from ..arrays import Array, generator, spaced
from ..checks.noise import BELOW_ROUNDING, collapsed_noise, rounding_sd
from ..checks.outliers import heavy_tail_gain
from ..checks.score_test import lack_of_fit_p_value
from ..checks.subject import STRONG
from ..data.dataset import Dataset
from ..data.limits import MAX_WEIGHTS
from ..errors import InputError
from ..findings import Finding, caution, use
from ..fits.fit import Fit
from ..fits.fitted import Ranked
from ..inference.solvers.base import Optimum, Residuals
from ..inference.solvers.choice import solver_for
from ..models.curves.process import EXACT_ROWS
from ..models.likelihoods.base import Likelihood
from ..models.likelihoods.student import Student
from ..models.model import Model
from ..models.noise import CONSTANT, noise_candidates
from ..models.placing import place_model
from ..models.precisions import Precisions
from ..models.prior import Prior
from ..models.shared.dependence import Dependence
from ..models.shared.group_effects import GroupEffects
from ..models.specs import LINEAR, Spec
from ..models.spectrum import Spectrum

# Varying noise that trails constant noise by more than this many nats is not pursued further.
_HOPELESS = 2.0

# A change in the noise that so many rows cannot show is too small to move an error bar.
_SCREENED_ROWS = 20_000
# The rows whose residuals are screened for heavy tails and for the shape of the noise.
_RESIDUAL_ROWS = 5000

# Student's t is tried if it gains this many nats on the errors, as on few Gaussian samples.
_HEAVY = 1.0

# A noise curve that leads Student's t of one scale by this many nats is no artefact of outliers.
_DECISIVE = 5.0

# A size this many nats behind a smaller one of its family is too large, and not merely badly trained.
_PAST_BEST = 5.0
# With dependent rows, noise curves are ranked only if the residuals' sizes give a p-value below this.
_LATENT_SCREEN = 0.02

_COLLAPSED_CURVES = caution(
    "noise-curves-collapsed",
    "The noise seems to vary, but every noise curve collapsed towards zero, as it does where many rows share "
    "one value. So the noise is kept constant, and the error bars may be too wide at some inputs and too "
    "narrow at others.",
    use("To see the simplest curve, use {}.", noise="linear"),
)
_OUTLIERS_NOT_VARYING = caution(
    "outliers-not-varying",
    "Outliers explain the errors better than noise that varies with the input, so the noise is "
    "kept constant.",
    use("They pull the curve and widen every interval: use {}.", likelihood="student"),
)


@dataclass(frozen=True, eq=False)
class Candidate:
    """A model as it was placed, and its optimum. A likelihood with several outputs has none."""

    placed: Model
    optimum: Optimum | None
    entry: Ranked

    @property
    def model(self) -> Model:
        return self.optimum.model if self.optimum else self.placed

    @property
    def solved(self) -> Optimum:
        assert self.optimum is not None
        return self.optimum

    @property
    def score(self) -> float:
        return self.entry.log_evidence + self.entry.log_prior

    @property
    def steady(self) -> bool:
        return self.placed.constant_noise

    @cached_property
    def errors(self) -> Residuals:
        """Of rows spread over the table."""
        return self.solved.residuals(spaced(len(self.solved.data), _RESIDUAL_ROWS))

    @cached_property
    def collapsed(self) -> bool:
        """Whether it has a noise curve that falls towards zero."""
        if self.steady:
            return False
        return bool(collapsed_noise(Fit(self.solved.data, (self.solved.gaussian,))))


class Search:
    """Tries pairs of curves on one set of rows, each pair once.

    terms: the group effects, if its models are latent Gaussian ones. Each of those costs far more, so few are
        tried.
    findings: what every fit of the chosen model should say about that choice.
    starts: for a mean curve, an optimum from which the solver may start.
    """

    def __init__(
        self,
        data: Dataset,
        prior: Prior,
        seed: int,
        label: str,
        likelihood: Likelihood,
        terms: Sequence[GroupEffects] | None = None,
    ) -> None:
        self.data = data
        self.seed = seed
        self.label = label
        self.likelihood = likelihood.for_rows(data)
        self.stated, self.prior = prior, prior.scaled(data.scaling.target_scale)
        self.dependence = None if terms is None else Dependence.of(data, likelihood, terms)
        self.tried: dict[tuple[Spec, Spec], Candidate] = {}
        self.starts: dict[Spec, Optimum] = {}
        self.findings: list[Finding] = []

    def noise_curves(self, text: str) -> list[Spec]:
        """Those that a spec stands for. Constant noise comes first, if it is on offer."""
        found = noise_candidates(text, *self.data.x.shape)
        if self.prior.noise_precision and CONSTANT not in found:
            raise InputError(
                "noise_precision fixes one noise level, so the noise cannot also vary."
            )
        given = (
            self.prior.noise_precision
            or self.likelihood.known_errors
            or self.likelihood.own_scatter
        )
        if given and CONSTANT in found:
            return [CONSTANT]
        few = self.dependence is not None and len(found) > 3
        return [each for each in found if each.size in (0, 1, 5)] if few else found

    def place(self, mean: Spec, noise: Spec) -> Model:
        model = place_model(
            mean, noise, self.prior, self.likelihood, self.data, self.seed, self.label
        )
        return replace(model, dependence=self.dependence)

    def unranked(self, mean: Spec, noise_name: str) -> Candidate:
        """For a likelihood with several outputs, whose evidence is not known."""
        model = replace(self.place(mean, CONSTANT), noise_name=noise_name)
        if model.mean.size > MAX_WEIGHTS:
            raise InputError(
                f"{mean} under {noise_name} has more weights than the limit of {MAX_WEIGHTS:,}."
            )
        return Candidate(model, None, Ranked(model.name, noise_name, model.mean.size, np.nan, 0.0))

    def choose(
        self, means: list[Spec], noises: list[Spec], test_noise: bool, screen: float = np.inf
    ) -> tuple[list[Candidate], float | None]:
        """The ranking, and ln of the odds that the noise varies.

        Where constant noise is on offer, a noise curve is passed over if it collapses, or if heavy tails
        explain the rows better.

        test_noise: find those odds although `noises` holds only constant noise.
        screen: try noise curves only if the residuals' sizes give a p-value below this.
        """
        self._choose_nugget(means)
        rivals = self.noise_curves("auto") if test_noise else noises
        if CONSTANT in rivals and self._allow_for_rounding(means):
            return self.ranking(means, [CONSTANT]), None
        if CONSTANT not in rivals or len(rivals) == 1:
            return self.ranking(means, noises), None
        if not self._may_vary(means, min(screen, _LATENT_SCREEN) if self.dependence else screen):
            return self.ranking(means, [CONSTANT]), None
        if len(self.data) > _SCREENED_ROWS and not self.dependence:
            rows = generator(self.seed, self.label, "screen").choice(
                len(self.data), _SCREENED_ROWS, False
            )
            sample = self._like(self.data.scaled_subset(rows), self.likelihood)
            log_odds = sample.choose(means, rivals, False)[1]
            if test_noise or (log_odds is not None and log_odds < 0):
                self.findings += sample.findings
                return self.ranking(means, [CONSTANT]), log_odds

        everything = self.ranking(means, rivals)
        ranking = list(dropwhile(lambda each: each.collapsed, everything))
        log_odds = _log_odds_of_varying(ranking)
        if log_odds is None and everything[0].score > ranking[0].score + STRONG:
            self.findings.append(_COLLAPSED_CURVES)
        if log_odds is not None and log_odds > 0 and self.likelihood.conjugate:
            log_odds = min(log_odds, self._log_odds_under_student(ranking, rivals))
        if test_noise or (log_odds is not None and log_odds < 0 and not ranking[0].steady):
            ranking = [each for each in ranking if each.steady]
        return ranking, log_odds

    def ranking(self, means: list[Spec], noises: list[Spec]) -> list[Candidate]:
        """Best first. Every mean is tried with constant noise. Varying noise costs far more, so
        there the search takes one curve at a time."""
        varying = [noise for noise in noises if noise != CONSTANT]
        mean = self._steady(means) if CONSTANT in noises or len(means) > 1 else means[0]
        if varying and not (CONSTANT in noises and self._no_noise_to_model(mean)):
            shortlist = self._screened(mean, varying) if CONSTANT in noises else varying
            _, noise = pair = self._best([(mean, each) for each in shortlist], len(varying))
            best = self.tried[pair]
            hopeful = (
                CONSTANT not in noises or best.score > self.tried[mean, CONSTANT].score - _HOPELESS
            )
            if hopeful and len(means) > 1 and best.placed.mean.linear and not self.dependence:
                promising = [mean, *self._reweighted(means, best.solved.row_precision)[:3]]
                mean = self._best([(each, noise) for each in promising], len(varying))[0]
                self._best([(mean, each) for each in varying], len(varying))
        found = [each for (_, noise), each in self.tried.items() if noise in noises]
        return sorted(found, key=lambda each: -each.score)

    @cached_property
    def under_student(self) -> "Search":
        """The same search with Student's t, which starts from this one's optima."""
        robust = self._like(self.data, Student())
        robust.starts = dict(self.starts)
        return robust

    def _screened(self, mean: Spec, curves: list[Spec]) -> list[Spec]:
        """The noise curves that are worth a full fit. Where that is costly they are first ranked on the
        residuals under constant noise, and fitted in that order until one does not collapse."""
        steady = self.tried[mean, CONSTANT]
        if not steady.placed.is_costly(len(self.data)):
            return curves
        search, fitted = self._on_errors(steady, self.likelihood), []
        for noise in sorted(curves, key=lambda each: -search.assess(CONSTANT, each).score):
            fitted.append(noise)
            if not self.tried[self._best([(mean, noise)], len(curves))].collapsed:
                break
        return fitted

    def _on_errors(self, steady: Candidate, likelihood: Likelihood) -> "Search":
        """A search whose target is that model's residuals, where a noise curve costs little to fit."""
        found = steady.errors
        unscaled = replace(found.data.scaling, target_shift=0.0, target_scale=1.0)
        errors = replace(found.data, target=found.studentised).with_scaling(unscaled)
        return Search(errors, Prior(), self.seed, self.label, likelihood)

    def _like(self, data: Dataset, likelihood: Likelihood) -> "Search":
        return Search(
            data,
            self.stated,
            self.seed,
            self.label,
            likelihood,
            self.dependence.terms if self.dependence else None,
        )

    def _choose_nugget(self, means: list[Spec]) -> None:
        """A series gets white noise too if the evidence favours that."""
        simple, structure = self.dependence, self.data.structure
        if not (simple and structure and simple.serial) or simple.serial.nugget:
            return
        if structure.time_model != "auto" or self.likelihood.own_scatter:
            return
        mean, self.dependence = (
            self._steady(means),
            replace(simple, serial=replace(simple.serial, nugget=True)),
        )
        rival = self.assess(mean, CONSTANT)
        if rival.score > self.tried[mean, CONSTANT].score:
            self.tried[mean, CONSTANT] = rival
        else:
            self.dependence = simple

    def _may_vary(self, means: list[Spec], screen: float) -> bool:
        """Whether a score test of the residuals' sizes gives a p-value below this."""
        if np.isinf(screen):
            return True
        rows = np.flatnonzero(self.data.measured)
        found = self.tried[self._steady(means), CONSTANT].solved.residuals(
            rows[spaced(len(rows), 2000)]
        )
        sizes = np.abs(found.whitened)
        if np.max(sizes * found.sds) < 1e-10 * np.abs(self.data.y).max():
            return False
        return lack_of_fit_p_value(found.data.x, sizes, np.ones((len(sizes), 1))) < screen

    def _allow_for_rounding(self, means: list[Spec]) -> bool:
        """Whether the noise is all rounding. A process can climb the steps of a rounded target, and
        take the ties on each for proof that there is no noise. The prior on β is then changed, to
        add the variance of rounding to each row's squared error."""
        data, prior, sd = self.data, self.prior, rounding_sd(self.data.y)
        given = prior.noise_precision or prior.noise_level or self.likelihood.known_errors
        if not sd or given or self.likelihood.own_scatter:
            return False
        found = self.tried[self._steady(means), CONSTANT]
        if not found.placed.mean.nonparametric:
            return False
        if np.median(found.solved.row_precision) ** -0.5 >= BELOW_ROUNDING * sd:
            return False
        # A process learns its noise from a bounded number of distinct rows.
        rows = min(len(np.unique(np.column_stack([data.x, data.y]), axis=0)), EXACT_ROWS)
        self.prior = replace(prior, noise_rate=prior.noise_rate + rows * sd**2 / 2)
        self.tried.clear()
        self.starts.clear()
        sd = rounding_sd(data.target)
        message = (
            f"The target moves in steps of {sd * np.sqrt(12):.3g}, and its ties would draw the noise to "
            f"zero. It is taken to be rounded, which adds noise of sd {sd:.2g}. If the values are exact, "
            "fix 1 / sd² with --prior noise_precision=P (prior=Prior(noise_precision=P))."
        )
        self.findings.append(caution("rounded-target", message))
        return True

    def _log_odds_under_student(self, ranking: list[Candidate], noises: list[Spec]) -> float:
        """A noise curve swells around each outlier, and so beats constant Gaussian noise although
        nothing varies. Under Student's t it has no such gain. Infinite if that cannot be the cause."""
        steady, varying = next(each for each in ranking if each.steady), ranking[0]
        gain = heavy_tail_gain(steady.errors.studentised)
        if gain < _HEAVY:
            return np.inf
        pairs = {each: pair for pair, each in self.tried.items()}
        mean, noise = pairs[varying]
        if steady.placed.is_costly(len(self.data)):
            outdone = varying.score - steady.score > gain + _DECISIVE
            if outdone or self._errors_vary_under_student(steady, noise):
                return np.inf
        robust = self.under_student
        constant = robust._best([(mean, CONSTANT), pairs[steady]], 1)
        score = robust.tried[constant].score
        if varying.score > score + _DECISIVE:
            return np.inf
        # Outliers may have chosen that curve, and hidden a plain trend.
        curves = [(constant[0], each) for each in (noise, LINEAR) if each in noises]
        log_odds = robust.tried[robust._best(curves, len(noises) - 1)].score - score
        if log_odds < 0 and score > steady.score + STRONG:
            self.findings.append(_OUTLIERS_NOT_VARYING)
        return log_odds

    def _errors_vary_under_student(self, steady: Candidate, noise: Spec) -> bool:
        """Whether that model's residuals show this noise curve beyond doubt, with heavy tails allowed for."""
        search = self._on_errors(steady, Student())
        constant, varying = (search.assess(CONSTANT, each).score for each in (CONSTANT, noise))
        return varying > constant + _DECISIVE

    def _steady(self, means: list[Spec]) -> Spec:
        """The best mean under constant noise. A costly family grows only until the evidence falls: at one
        size for a network, and at two in a row for a latent Gaussian model."""
        pairs = []
        for _, family in groupby(means, lambda spec: spec.family):
            scores: list[float] = []
            for mean in family:
                pairs.append((mean, CONSTANT))
                found = self.tried[self._best(pairs[-1:], 1)]
                scores.append(found.score)
                patience = (
                    2 if self.dependence else 1 if found.placed.mean.multimodal else len(means)
                )
                if (
                    len(scores) >= 2 * patience
                    and max(scores[-patience:]) < max(scores) - _PAST_BEST
                ):
                    break
        return self._best(pairs, 1)[0]

    def _best(self, pairs: list[tuple[Spec, Spec]], rivals: int) -> tuple[Spec, Spec]:
        """Constant and varying noise are equally likely beforehand, so the `rivals` varying
        curves share one half between them."""
        for pair in pairs:
            if pair not in self.tried:
                self.tried[pair] = self.assess(*pair, -float(np.log(rivals)))
        return max(pairs, key=lambda pair: self.tried[pair].score)

    def assess(self, mean: Spec, noise: Spec, log_prior: float = 0.0) -> Candidate:
        """One pair of curves, which is not recorded as tried."""
        model, rng = self.place(mean, noise), generator(self.seed, self.label, str(mean))
        optimum = solver_for(model, self.data).rank(rng, self.starts.get(mean))
        if noise == CONSTANT or mean not in self.starts:
            self.starts[mean] = optimum
        figures = optimum.weight_count, optimum.effective_parameters, float(optimum.log_evidence)
        return Candidate(model, optimum, Ranked(model.name, model.noise_name, *figures, log_prior))

    def _no_noise_to_model(self, mean: Spec) -> bool:
        """The residuals are rounding error, or there are next to none."""
        found, variance = self.tried[mean, CONSTANT], self.data.y.var()
        if found.placed.mean.nonparametric:
            return bool(found.solved.row_precision.min() * variance > 1e8)
        model = found.placed
        return (
            model.mean.linear
            and model.spectrum(self.data).leftover < 1e-20 * len(self.data) * variance
        )

    def _reweighted(self, means: list[Spec], beta: Array) -> list[Spec]:
        """Best first, with the shape of the noise held fixed."""

        def evidence(mean: Spec) -> float:
            model = self.place(mean, CONSTANT)
            design = model.mean.features(self.data.x)
            spectrum = Spectrum.of_design(design, self.data.y, beta, model.weight_prior.flat)
            precisions = Precisions(spectrum, self.prior.weights, self.prior.noise)
            return precisions.log_model_evidence(*precisions.optimum)

        return sorted(means, key=evidence, reverse=True)


def _log_odds_of_varying(ranking: list[Candidate]) -> float | None:
    """The best varying model against the best constant one, if both kinds were tried."""
    best = {each.steady: each.score for each in reversed(ranking)}
    return best[False] - best[True] if len(best) == 2 else None
