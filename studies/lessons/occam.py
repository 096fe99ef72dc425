"""The evidence as a judge of polynomial order, on the Olympic marathon."""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from bayes_compare import api as bc
from bayes_compare.arrays import Array
from bayes_compare.data.text import number
from bayes_compare.fits.fit import Fit
from bayes_compare.fits.plotting import INK
from bayes_compare.fits.transformed import predictor_of
from bayes_compare.models.prior import Prior
from bayes_compare.report.blocks import Figure, Table
from bayes_compare.report.drawing import image

from .panels import BAYES, COLOURS, GREY, cursor, interval, keyed, panel, points
from .parts import Control, Exercise, Explorer, Lesson, frame, thinned
from .samples import Sample

CODE = """
    import bayes_compare as bc

    table, pace = bc.dataset("olympic-marathon")
    x = (table["year"] - 1954) / 58
    prior = bc.Prior(weight_precision=1, shared_intercept=True)

    fits = []
    print("order  best fit  Occam  evidence")
    for order in range(7):
        fit = bc.fit(x, pace, model=f"poly:{order}", noise="constant", prior=prior, scale=False)
        fits.append(fit)
        terms = [fit.diagnostics[f"log_{n}"] for n in ("best_fit", "occam_factor", "evidence")]
        print("{:5} {:9.1f} {:6.1f} {:9.1f}".format(order, *terms))
"""

DERIVATION = r"""
Maximum likelihood asks how well a model's **best** weights explain the data. A larger polynomial
contains the smaller ones, so it can never do worse. The **evidence** asks how well the model's
weights explain the data **on average**, over the prior:

$$p(D) = \int p(D|w) \, p(w) \, dw$$

The integrand is a Gaussian bump in $w$, with its peak at the posterior mean $m$ and the precision
matrix $A$ of [lesson 2](02-basis-functions.html). Its integral is its height times its volume,
which follows from the determinant of $A$, written ${|A|}$:

$$p(D) = p(D|m) \, p(m) \, (2π)^{k/2} {|A|}^{-1/2}$$

Put in the prior on the $k$ weights and take logarithms. Around a vector, as in ${|m|}$, bars mean its
length. The evidence splits in two:

$$\ln p(D) = \ln p(D|m) + \ln O \qquad
\ln O = -\frac{α}{2} {|m|}^2 - \frac{1}{2} \ln \frac{|A|}{α^k}$$

The first term rewards a **best fit**. The second is the log of the **Occam factor** $O$, which is
at most one. It is roughly the share of the prior's volume that survives the data. Every weight that
the data have to tune shrinks that share, so it must earn its place by improving the fit.

The evidence is also a function of $α$ and $β$. Choosing them to maximise it is the **evidence
framework**. Here $α$ is fixed and $β$ is chosen in that way for each order.
"""

_ORDERS = list(range(7))
_LAST_SEEN = 1980
_YEARS = np.linspace(1890, 2018, 90)
_AXES = ("year", (1890, 2018), "pace (min/km)", (2, 5.6))


@dataclass(frozen=True, eq=False)
class _Trial:
    """One order, fitted to the early races and judged on the late ones."""

    fits: dict[str, Fit]
    training: dict[str, float]
    validation: dict[str, float]


def lesson(quick: bool) -> Lesson:
    sample = Sample.run(CODE)
    year, pace = sample["table"]["year"].to_numpy(), sample["pace"].to_numpy()
    evidence = np.array([fit.diagnostics["log_evidence"] for fit in sample["fits"]])
    trials = [_trial(year, pace, order) for order in _ORDERS]
    training = [trial.training["ml"] for trial in trials]
    ml, bayes = ([trial.validation[name] for trial in trials] for name in ("ml", "evidence"))
    early = [trial.fits["evidence"].diagnostics["log_evidence"] for trial in trials]
    best, shares, top = int(evidence.argmax()), softmax(evidence), _ORDERS[-1]
    widths = {
        sd: np.array([_fit(year, pace, n, sd).diagnostics["log_evidence"] for n in _ORDERS])
        for sd in thinned([1, 3, 10, 100, 1000], quick)
    }
    # As a reader would find them, from the digits that are printed.
    odds = np.exp(evidence.round(1)[best] - evidence.round(1))
    widest, orders = max(widths), Control("Polynomial order", thinned(_ORDERS, quick))
    return Lesson(
        title="Evidence and Occam's razor",
        question="A more flexible curve always fits better. So how do you know when to stop?",
        setting=f"""The data are the winning paces in {len(year)} men's Olympic marathons, from
            {year[0]} to {year[-1]}. Years are rescaled to run from −1 to 1, and each weight has a
            prior sd of 1, as in the lecture. The candidates are polynomials of order 0 to {top}.""",
        derivation=DERIVATION,
        blocks=[
            _validation(year, pace, trials, orders),
            Table(
                ["Order", "ML, training", "ML, validation", "Bayes, validation", "Log evidence"],
                [
                    [str(n), *(number(each[n]) for each in (training, ml, bayes, early))]
                    for n in _ORDERS
                ],
                f"""Fits to the races up to {_LAST_SEEN}: root mean square errors in min/km, and the
                evidence from those races alone. The best of each column is marked. Validation rests
                on only {np.sum(year > _LAST_SEEN)} races, so small differences mean little.""",
                frozenset(
                    (int(np.argmin(each)), column)
                    for column, each in enumerate((training, ml, bayes, [-n for n in early]), 1)
                ),
            ),
            _evidence(year, pace, sample["fits"], orders),
            _prior_width(widths),
        ],
        sample=sample,
        about_sample="""Each fit reports its log evidence and the two terms. The lecture shows minus
            the log evidence, at slightly different noise variances.""",
        answer=f"""Stop when the gain in fit no longer pays for the loss in Occam factor. Here that
            is at order {best}, with no race held back. Maximum likelihood alone would take order
            {np.argmin(training)}, and a validation set corrects it to order {np.argmin(ml)}. The
            evidence is not certain, though: with all orders equally likely beforehand, order {best}
            has a probability of {shares[best]:.0%}. And it judges the model together with its
            prior.""",
        exercises=(
            Exercise(
                f"""From the printed output, what are the odds of order {best} against order
                {best - 1}, and against order {best + 1}? Why are they so unequal?""",
                f"""Exponentiate the differences in log evidence: about
                {number(odds[best - 1], 2)} to 1, and
                {number(odds[best + 1], 2)} to 1. A model that is too simple
                misfits many rows and pays for each. A model with one weight to spare pays once, in
                its Occam factor.""",
            ),
            Exercise(
                """To let the data speak for themselves, you make the prior on the weights extremely wide.
                Which order will the evidence choose?""",
                f"""In the limit, the lowest. Once the prior is wide, making it ten times wider
                costs every weight another ln 10 = {np.log(10):.1f}, and the fit gains nothing. At a
                prior sd of {widest:,} the choice has already fallen to order
                {widths[widest].argmax()}. For comparing models, a vague prior is not a neutral one.
                This is why the library learns α from the data unless you fix it.""",
            ),
        ),
        sources="the lecture, on Bayesian polynomials; the thesis, sections 1.6.1 and 1.6.3.",
        claims={
            "training error falls with every order": (np.diff(training) < 0).all(),
            "the evidence and validation choose one order": best == np.argmin(ml) < top,
            "the prior tames the highest order": bayes[top] < ml[top] / 10,
            "too simple costs more than too flexible": shares[best - 1] < shares[best + 1] / 10,
            "a very wide prior favours a lower order": widths[widest].argmax() < best,
        },
    )


def _scaled(year: Array) -> Array:
    return (year - 1954) / 58


def _fit(year: Array, pace: Array, order: int, prior_sd: float = 1.0) -> Fit:
    prior = Prior(weight_precision=prior_sd**-2, shared_intercept=True)
    return bc.fit(
        _scaled(year),
        pace,
        "evidence:plug_in",
        f"poly:{order}",
        "constant",
        prior=prior,
        scale=False,
    )


def _trial(year: Array, pace: Array, order: int) -> _Trial:
    seen = year <= _LAST_SEEN
    fits = {
        "ml": bc.fit(_scaled(year[seen]), pace[seen], "ml", f"poly:{order}", "constant"),
        "evidence": _fit(year[seen], pace[seen], order),
    }
    errors = {
        name: predictor_of(fit).moments(_scaled(year)[:, None])["mean"] - pace
        for name, fit in fits.items()
    }
    training, validation = (
        {name: float(np.sqrt(np.mean(each[rows] ** 2))) for name, each in errors.items()}
        for rows in (seen, ~seen)
    )
    return _Trial(fits, training, validation)


def _validation(year: Array, pace: Array, trials: list[_Trial], orders: Control) -> Explorer:
    seen, names = year <= _LAST_SEEN, {"ml": "ML", "evidence": "Bayes"}

    def draw(order: int) -> Figure:
        trial, curves = trials[order], panel(*_AXES)
        errors = panel("order", (-0.4, 6.4), "rms error (min/km)", (0.05, 50), yscale="log")
        training = [each.training["ml"] for each in trials]
        errors.plot(_ORDERS, training, "s:", color=COLOURS["ml"], mfc="white", label="ML, training")
        for name, label in names.items():
            mean = predictor_of(trial.fits[name]).moments(_scaled(_YEARS)[:, None])["mean"]
            curves.plot(_YEARS, mean, color=COLOURS[name], label=label)
            scores = [each.validation[name] for each in trials]
            errors.plot(_ORDERS, scores, "o-", color=COLOURS[name], label=f"{label}, validation")
        points(curves, year[seen], pace[seen], "training")
        curves.plot(year[~seen], pace[~seen], "o", color=INK, mfc="white", ms=4, label="validation")
        cursor(errors, order)
        return frame(
            f"""At order {order}, maximum likelihood is off by {number(trial.training["ml"])} min/km
            on the races it saw and by {number(trial.validation["ml"])} on the later ones. The
            posterior mean is off by {number(trial.validation["evidence"])} on the later ones.""",
            image(keyed(curves, 4), f"Polynomials of order {order} fitted to the early races"),
            image(keyed(errors, 2), f"Training and validation error by order, with {order} marked"),
        )

    hint = f"""Fit the races up to {_LAST_SEEN} and predict the rest. Maximum likelihood (ML)
        improves on the training races at every step, while its forecast eventually runs wild. The
        prior keeps the Bayesian curve in check."""
    return Explorer.of("Hold some races back", hint, draw, orders)


def _evidence(year: Array, pace: Array, fits: list[Fit], orders: Control) -> Explorer:
    styles = {
        "log_best_fit": ("best fit", INK, "s:"),
        "log_occam_factor": ("Occam factor", GREY, "^--"),
        "log_evidence": ("evidence", BAYES, "o-"),
    }

    def draw(order: int) -> Figure:
        curves, terms = panel(*_AXES), panel("order", (-0.4, 6.4), "logarithm", (-32, 10))
        interval(curves, _YEARS, fits[order].predict(_scaled(_YEARS)), BAYES)
        points(curves, year, pace)
        for name, (label, colour, style) in styles.items():
            values = [fit.diagnostics[name] for fit in fits]
            terms.plot(_ORDERS, values, style, color=colour, label=label)
        cursor(terms, order)
        best, occam, total = (number(fits[order].diagnostics[name]) for name in styles)
        return frame(
            f"""At order {order}, the log best fit is {best} and the log Occam factor is {occam}.
            They sum to a log evidence of {total}.""",
            image(keyed(curves), f"The posterior of order {order} on all races"),
            image(
                keyed(terms), f"The log evidence and its two terms by order, with {order} marked"
            ),
        )

    hint = """Now use every race. The best fit climbs and then levels off, the Occam factor keeps
        falling, and their sum has a peak."""
    return Explorer.of("Ask the evidence", hint, draw, orders)


def _prior_width(widths: dict[int, Array]) -> Explorer:
    def draw(sd: int) -> Figure:
        shares, axes = softmax(widths[sd]), panel("order", (-0.6, 6.6), "probability", (0, 1))
        axes.bar(_ORDERS, shares, color=BAYES)
        axes.set_title("Posterior probability of each order", loc="left")
        return frame(
            f"With a prior sd of {sd:,}, order {shares.argmax()} leads, at {shares.max():.0%}.",
            image(axes, f"The probability of each order at a prior sd of {sd}"),
        )

    hint = "The Occam factor compares the posterior with the prior, so the verdict depends on the prior."
    control = Control("Prior sd of each weight", list(widths), "{:,}".format)
    return Explorer.of("Change the prior", hint, draw, control)
