"""Each exercise of the included lessons, worked as a reader would from the numbers on its page."""

import math
import re
from dataclasses import dataclass

import numpy as np
import pytest
from bs4 import BeautifulSoup
from scipy import stats

from helpers import ROOT, sample_on


@dataclass
class Page:
    code: str
    output: str
    questions: list[str]
    answers: list[str]


def lesson(number):
    (path,) = (ROOT / "reports/lessons").glob(f"{number:02}-*.html")
    text = path.read_text("utf-8")
    page = BeautifulSoup(text, "html.parser")
    answers = [each.extract() for each in page.select("#exercises details")]
    questions = page.select("#exercises li")
    texts = ([" ".join(each.get_text(" ").split()) for each in own] for own in (questions, answers))
    return Page(*sample_on(text), *texts)


def read(text, pattern):
    """The numbers that stand where the pattern has #."""
    found = re.search(pattern.replace("#", r"(-?\d[\d,]*(?:\.\d+)?)"), text)
    assert found, f"{pattern!r} is not in {text!r}"
    return [float(each.replace(",", "")) for each in found.groups()]


def worked(*values, rel=0.02):
    """The page rounds both what the reader starts from and what it answers."""
    return pytest.approx(list(values), rel=rel)


def test_bayes_rule():
    page = lesson(1)
    alpha, beta, sd = read(page.questions[0], "α = # and β = #.* down to #")
    assert read(page.answers[0], "takes # rows") == [math.ceil((sd**-2 - alpha) / beta)]
    (rows,), (before,) = (
        read(page.code, r"uniform\(.*, #\)"),
        read(page.output, r"intercept +\S+ +#"),
    )
    centred = (alpha + rows * beta) ** -0.5
    assert read(page.answers[1], "sd is # where it was #") == [round(centred, 2), before]


def test_occam():
    page = lesson(3)
    evidence = np.loadtxt(page.output.splitlines()[1:])[:, -1]
    best, *rivals = map(
        int, read(page.questions[0], "order # against order #, and against order #")
    )
    assert best == evidence.argmax()
    odds = np.exp(evidence[best] - evidence[rivals])
    assert read(page.answers[0], "about # to 1, and # to 1") == worked(*odds, rel=0.11)


def test_two_parts():
    page = lesson(4)
    noise, function, total = read(page.output, r"\n1 +# +# +#")
    assert read(page.questions[0], "sd of # in the gap, and a noise sd of #") == [function, noise]
    after = (function**-2 + noise**-2) ** -0.5
    found = read(page.answers[0], "sd of #. The total falls from # to #")
    assert found == worked(after, total, math.hypot(after, noise), rel=0.005)


def test_noise_bias():
    page = lesson(5)
    weights, rows = read(page.questions[0], "fits # weights to # rows")
    share = 1 - weights / rows
    assert read(page.answers[0], "= # of the truth.* that is #") == worked(share, share**0.5)


def test_spike():
    page = lesson(6)
    bumps, gamma = read(page.questions[0], "With # bumps.* γ = #")
    assert read(page.output, "evidence:plug_in.* gamma +#") == worked(gamma + 1, rel=0.005)
    assert read(page.answers[0], "which is #") == worked(bumps / gamma)
    noises = [read(page.output, f"{name} +noise sd #")[0] for name in ("map:plug_in", "exact")]
    assert read(page.answers[1], "noise sd at # and .* at #") == noises


def test_bootstrap():
    page = lesson(7)
    rows = int(read(page.questions[0], "these # rows")[0])
    resamples = np.random.default_rng(0).integers(rows, size=(4000, rows))
    distinct = np.mean([len(set(each)) for each in resamples])
    assert read(page.answers[0], "leaves # distinct") == worked(distinct, rel=0.005)


def test_monte_carlo():
    page = lesson(8)
    (draws,) = read(page.output, "effective_draws: #")
    assert read(page.questions[0], "about # effective") == worked(draws, rel=0.05)
    assert read(page.answers[0], "about #%") == worked(100 / draws**0.5, rel=0.03)
    sd, limit = read(page.answers[1], "its sd is #, and steps above #")
    assert limit == 2 * sd


def test_varying_noise():
    page = lesson(9)
    sds = np.array(read(page.questions[0], "sd of # and one with #"))
    weights = sds**-2 / np.sum(sds**-2)
    found = read(page.answers[0], "#% and #%.* sd of #. The plain average has #")
    assert found == worked(*(100 * weights), math.hypot(*(weights * sds)), math.hypot(*(sds / 2)))


def test_networks():
    page = lesson(10)
    units = int(read(page.questions[1], "with # tanh")[0])
    assert f"mlp:{units}" in page.code
    assert read(page.answers[1], "makes # copies") == [2**units * math.factorial(units)]


def test_symmetric_bar():
    page = lesson(11)
    least, rows, line, q = read(page.questions[0], "= # on # rows.* leaves #, and q = #")
    assert [q] == worked(stats.t.ppf(0.975, rows - 2), rel=0.005)
    level = math.sqrt((line - least) / (least / (rows - 2)))
    assert level < q and read(page.answers[0], "= # That is below") == worked(level)
    assert read(page.answers[0], "above # mM") == read(page.output, r"0\.5 mM: K is #")
    lower, upper = read(page.questions[1], "r is # to #")
    assert read(page.answers[1], "ends give # to #") == worked(1 / upper, 1 / lower)
    lower, upper, *reciprocal = read(page.answers[1], "reciprocal of # to #, which is # to #")
    assert reciprocal == worked(1 / upper, 1 / lower)


def test_dependent_rows():
    """By the variance of a mean, and of least squares on ten inputs from 0 to 4."""
    page = lesson(12)
    rows, sites, rho = read(page.questions[0], "have # rows at each of # sites, with ρ = #")

    def worth(rows, sites):
        return sites / (rho + (1 - rho) / rows)

    now, repeated, spread = worth(rows, sites), worth(2 * rows, sites), worth(rows, 2 * sites)
    assert read(page.answers[0], "= # now.*= #. With twice.*= #") == [
        *np.round([now, repeated, spread])
    ]
    shorter = 100 * (1 - np.sqrt([now / repeated, now / spread]))
    assert read(page.answers[0], "by #%, and more sites by #%") == [*shorter.round()]
    solver = np.linalg.pinv(np.vander(np.linspace(0, 4, 10), 2, increasing=True))[0]
    effect = solver @ (rho + (1 - rho) * np.eye(10)) @ solver / (solver @ solver)
    assert read(page.answers[1], "its effect is #") == [round(effect, 2)]


def test_testing():
    page, z = lesson(13), stats.norm.ppf(0.975)
    share = 2 / read(page.questions[0], "With # rows and two weights")[0]
    rows, slopes = 2 * stats.norm.cdf([z * math.sqrt((1 + share / 4) / (1 + share)), z / 2]) - 1
    found = read(page.answers[0], "covers #% of new rows.* covers #%")
    assert found == [round(100 * rows, 1), round(100 * slopes)]
    needed = [4 * 0.95 * 0.05 / (0.95 - each) ** 2 for each in (rows, slopes)]
    found = read(page.answers[1], "about # rows.* which # data sets")
    assert found == worked(needed[0], math.ceil(needed[1]))
