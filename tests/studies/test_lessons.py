"""The lessons: what they claim, the code that they show, and their controls in a browser."""

import base64
import re

import numpy as np
import pytest
from bayes_compare.studies.lessons import build, course
from bayes_compare.studies.lessons.belief import Belief, basis
from bayes_compare.studies.lessons.dynamics import Bowl
from bayes_compare.studies.lessons.markup import inline, paragraphs
from bayes_compare.studies.lessons.networks import Mode
from bayes_compare.studies.lessons.parts import Explorer
from bayes_compare.studies.lessons.spike import Ridge
from bayes_compare.studies.lessons.symmetric_bar import Experiment, misses
from scipy import optimize, stats
from scipy.stats import multivariate_normal

import bayes_compare as bc
from bayes_compare.report.blocks import Table
from helpers import ROOT, assert_tables_fit, differences, gaussian_design, sample_on, slow, wave

each_page = pytest.mark.parametrize("name", course.PAGES)
INCLUDED = ROOT / "reports/lessons"
# In full, these fit hundreds of simulated data sets.
SIMULATED = {"noise_bias", "spike", "bootstrap", "varying_noise"}
SAMPLED = {"monte_carlo", "networks"}
SHOWN = """explorer => {
    const frames = [...explorer.querySelectorAll(".panels")];
    const visible = frames.filter(frame => frame.checkVisibility());
    return {
        frames: visible.map(frame => frames.indexOf(frame)),
        images: [...visible[0].querySelectorAll("img")].map(image => image.src),
        caption: explorer.querySelector("figcaption").textContent,
    };
}"""


@pytest.fixture(scope="module")
def built():
    """One quick build: its pages, and the lessons behind them."""
    lessons, compute = {}, course.compute
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            course, "compute", lambda name, quick: lessons.setdefault(name, compute(name, quick))
        )
        return build(quick=True), lessons


@pytest.fixture(scope="module")
def pages(built):
    return built[0]


@pytest.fixture(scope="module")
def lessons(built):
    return built[1]


@pytest.fixture
def opened(browser, pages, tmp_path):
    """Opens a page from a file, at a phone's width. It may neither complain nor load anything."""
    page, faults = browser.new_page(viewport={"width": 380, "height": 800}), []

    def open_page(name):
        (tmp_path / name).write_text(pages[name], encoding="utf-8")
        address = (tmp_path / name).as_uri()
        page.on("console", lambda message: faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda request: request.url == address or faults.append(request.url))
        page.goto(address)
        return page

    yield open_page
    page.close()
    assert not faults


def explorers(lesson):
    return [block for block in lesson.blocks if isinstance(block, Explorer)]


def assert_prints_what_is_included(name, sample):
    """To a unit in the last digit, which another processor may round the other way. Rounding sends a
    sampler's chains and a network's training further apart than that."""
    code, shown = sample_on((INCLUDED / name).read_text("utf-8"))
    assert code == sample.code
    number, sampled = re.compile(r"-?\d+\.?\d*"), course.PAGES[name] in SAMPLED
    for line, printed in zip(shown.splitlines(), sample.output.splitlines(), strict=True):
        if sampled and re.search("effective_draws|divergences", line):
            continue
        # The Monte Carlo error of a network's spread in a gap is about a tenth.
        allowed = (0.45 if "hmc:" in line else 0.25) * sampled
        # Whether so few divergences pass their limit is a matter of chance.
        line, printed = (re.sub(r"trusted \w+  hmc:.*", "", each) for each in (line, printed))
        assert number.sub("", line).split() == number.sub("", printed).split()
        for old, new in zip(number.findall(line), number.findall(printed), strict=True):
            unit = 10.0 ** -len(old.partition(".")[2])
            assert float(new) == pytest.approx(float(old), abs=1.01 * unit, rel=allowed), line


def failed(lesson):
    return [claim for claim, held in lesson.claims.items() if not held]


@pytest.mark.slow
def test_the_index_links_the_lessons_and_every_link_resolves(pages):
    assert list(pages) == ["index.html", *course.PAGES]
    assert re.findall(r'<li><a href="(.*?)"', pages["index.html"]) == list(course.PAGES)
    assert len(course.PAGES) == 13
    for text in pages.values():
        assert '<meta name="generator" content="bayes-compare">' in text
        assert set(re.findall(r'<a [^>]*href="(.*?)"', text)) <= set(pages)
        assert len(text.encode()) < 2e6


@pytest.mark.slow
@each_page
def test_what_the_text_claims_is_true_of_the_frames(lessons, name):
    assert len(lessons[name].claims) >= 3
    assert not failed(lessons[name])


@pytest.mark.slow
def test_a_claim_that_fails_is_shown_to_the_reader(lessons, pages):
    name, lesson = next(iter(lessons.items()))
    doubtful = type(lesson)(**vars(lesson) | {"claims": {"the moon is square": False}})
    assert "did not hold in this build: the moon" in course.render({name: doubtful}, True)[name]
    assert "did not hold" not in pages[name]


@pytest.mark.slow
@each_page
def test_the_code_on_the_page_prints_the_output_on_the_page(pages, name, capsys):
    code, output = sample_on(pages[name])
    exec(code, {})
    assert capsys.readouterr().out.rstrip() == output != ""
    assert set(re.findall(r"\bbc\.(\w+)", code)) <= set(bc.__all__)


@pytest.mark.slow
@each_page
def test_frames_differ_and_their_axes_do_not(lessons, name):
    def ticks(image):
        svg = base64.b64decode(image.source.split(",")[1]).decode()
        return re.findall(r'<g id="[xy]tick_\d+">.*?(<text.*?</text>)', svg, re.S)

    for explorer in explorers(lessons[name]):
        first, *others = explorer.frames
        distinct = {tuple(image.source for image in each.images) for each in explorer.frames}
        assert len(distinct) == len(explorer.frames) > 1
        wanted = [ticks(image) for image in first.images]
        assert all(wanted)
        for frame in others:
            assert [ticks(image) for image in frame.images] == wanted


@pytest.mark.slow
def test_a_lesson_is_the_same_each_time(lessons):
    name = "08-monte-carlo.html"
    again = course.compute(name, quick=True)
    assert course.render({name: again}, True) == course.render({name: lessons[name]}, True)


@pytest.mark.slow
@each_page
def test_each_control_changes_its_figure_by_keyboard(opened, lessons, name):
    page = opened(name)
    figures = page.locator(".explorer").all()
    assert figures
    for figure, explorer in zip(figures, explorers(lessons[name]), strict=True):
        setting, sizes = [0] * len(explorer.controls), [len(c.values) for c in explorer.controls]
        for index, control in enumerate(figure.locator(".control").all()):
            before = figure.evaluate(SHOWN)
            control.locator("input").first.press("ArrowRight")
            setting[index] += 1
            after = figure.evaluate(SHOWN)
            assert after["frames"] == [np.ravel_multi_index(setting, sizes)]
            assert after["images"] != before["images"]
            assert after["caption"] != before["caption"]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["index.html", *course.PAGES])
def test_a_page_fits_a_phone_with_its_maths_typeset(opened, name):
    page = opened(name)
    if name != "index.html":
        answers = page.locator("details > p:first-of-type")
        assert [each.is_visible() for each in answers.all()] == [False, False]
        for summary in page.locator("summary").all():
            summary.press("Enter")
        assert [each.is_visible() for each in answers.all()] == [True, True]
        assert page.locator("#derivation .equation math").first.bounding_box()["height"] > 10
    assert page.evaluate("document.documentElement.scrollWidth") <= 380
    assert_tables_fit(page)
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0 && image.alt)")
    prose = page.evaluate("""() => {
        for (const code of document.querySelectorAll("pre, script")) code.remove();
        return document.body.textContent;
    }""")
    assert not re.findall(r"[$\\`{}]|\*\*|\bnan\b", prose)


@pytest.mark.slow
def test_step_buttons_stop_at_the_ends_and_a_click_places_the_row(opened):
    figure = opened("04-two-parts.html").locator(".explorer").first
    visited = []
    for step in (-1, 1, 1, 1, -1):
        figure.locator(f'button[data-step="{step}"]').click(force=True)
        visited += figure.evaluate(SHOWN)["frames"]
    assert visited == [0, 1, 2, 2, 1]
    for panel, share, place in ((0, 0.95, "9.5"), (1, 0.1, "0.5"), (0, 0.55, "5")):
        image = figure.locator("img:visible").nth(panel)
        image.click(position={"x": share * image.bounding_box()["width"], "y": 100})
        assert f"A row at x = {place} " in figure.evaluate(SHOWN)["caption"]
        assert figure.locator("input").get_attribute("aria-valuetext") == place


@pytest.mark.slow
def test_a_lesson_prints_with_or_without_its_answers(opened):
    page = opened("13-testing.html")
    page.evaluate("() => { window.printed = 0; window.print = () => window.printed++; }")
    for label, shown in (("Print with answers", True), ("Print without answers", False)):
        page.emulate_media(media="screen")
        page.get_by_text(label).click()
        page.emulate_media(media="print")
        answers = page.locator("details > p:first-of-type").all()
        assert [each.is_visible() for each in answers] == [shown, shown]
        assert not page.get_by_text(label).is_visible()
    assert page.evaluate("window.printed") == 2


def test_markup_escapes_text_and_typesets_maths():
    assert inline("a <b> & `<c>` **d**") == (
        "a &lt;b&gt; &amp; <code>&lt;c&gt;</code> <strong>d</strong>"
    )
    shown = paragraphs("So $x^2$.\n\n$$\\frac{a}{b} \\qquad c < d$$")
    assert [shown.count(tag) for tag in ("<p>", "<msup>", "<mfrac>", '"block"')] == [1, 1, 1, 2]


@pytest.mark.parametrize("seen", [0, 1, 3, 20])
def test_a_belief_is_the_textbook_posterior(seen):
    x, y = wave(20)
    design = gaussian_design(x, 6)[:seen]
    covariance = np.linalg.inv(2 * np.eye(7) + 9 * design.T @ design)
    belief = Belief.after(basis("rbf:6", x), x, y, 2, 9, seen)
    np.testing.assert_allclose(belief.covariance, covariance, atol=1e-10)
    np.testing.assert_allclose(belief.mean, 9 * covariance @ design.T @ y[:seen], atol=1e-10)


@pytest.mark.slow
def test_the_olympic_table_matches_polyfit_and_a_gaussian_density(lessons):
    table = next(each for each in lessons["03-occam.html"].blocks if isinstance(each, Table))
    year, pace = bc.dataset("olympic-marathon")
    x, y = (year["year"].to_numpy() - 1954) / 58, pace.to_numpy()
    early = year["year"].to_numpy() <= 1980
    for order, row in enumerate(table.rows):
        _, training, validation, _, evidence = (float(cell.replace("−", "-")) for cell in row)
        errors = np.polyval(np.polyfit(x[early], y[early], order), x) - y
        assert training == pytest.approx(np.sqrt(np.mean(errors[early] ** 2)), rel=0.005)
        assert validation == pytest.approx(np.sqrt(np.mean(errors[~early] ** 2)), rel=0.005)
        design = np.vander(x[early], order + 1)
        best = max(
            multivariate_normal(cov=design @ design.T + noise * np.eye(len(design))).logpdf(
                y[early]
            )
            for noise in np.geomspace(0.03, 0.6, 60)
        )
        assert evidence == pytest.approx(best, abs=0.06)


def test_the_drawn_ridge_peaks_where_map_stops():
    fit = bc.fit(*wave(40), "map", "rbf:6", "constant", scale=False)
    ridge, length = Ridge.of(fit, bc.Prior()), np.linalg.norm(fit.parts[0].posterior.weights[0, 1:])
    assert fit.trusted
    assert ridge.lengths[ridge.heights.argmax()] == pytest.approx(length, rel=0.02)


@pytest.mark.parametrize("sampler", ["hybrid", "walk"])
def test_the_drawn_samplers_sample_their_gaussian(sampler):
    covariance, rng = np.array([[1.0, -0.6], [-0.6, 1.0]]), np.random.default_rng(0)
    bowl = Bowl(np.array([3.0, -1.0]), np.linalg.inv(covariance))
    # Steps this large would inflate the narrow variance by half if every proposal were accepted.
    moves = bowl.hybrid(6000, 0.8, 3, rng) if sampler == "hybrid" else bowl.walk(30_000, 1.5, rng)
    draws = np.array([move.end for move in moves]) - bowl.mean
    white = draws @ np.linalg.cholesky(bowl.precision)
    # Each run is worth over 2,000 independent draws, so these are about four standard errors.
    np.testing.assert_allclose(white.mean(axis=0), 0, atol=0.09)
    np.testing.assert_allclose(np.cov(white.T), np.eye(2), atol=0.13)


@pytest.mark.slow
def test_the_drawn_network_cost_is_least_at_the_mode_and_its_tangent_is_the_fit(lessons):
    fit = lessons["10-networks.html"].sample["fits"]["evidence:restarts=1"]
    mode, x = Mode.of(fit), np.linspace(-4, 4, 9)
    slopes = differences(lambda sds: mode.rise(mode.axes @ sds), np.zeros(len(mode.axes)))
    assert np.abs(slopes).max() < 0.2
    at, tangents = fit.predict(x), mode.curves(mode.axes.T, x)[1]
    sd = np.linalg.norm(tangents - at["mean"].to_numpy(), axis=0)
    # The fit mixes that Gaussian over the noise level, into Student's t.
    widening = stats.t.std(fit.parts[0].posterior.noise_dof)
    np.testing.assert_allclose(sd * widening, at["function_sd"], rtol=1e-5)


@pytest.mark.calibration
@pytest.mark.parametrize("seed", [1, 2])
def test_the_samplers_spread_on_the_network_is_that_on_the_page_for_any_seed(lessons, seed):
    sample, method = lessons["10-networks.html"].sample, "hmc:target_accept=0.999:retry=false"
    fit = bc.fit(sample["x"], sample["y"], method, "mlp:4", "constant", seed)
    at = fit.predict([2.0, 0.0, 4.5], level=0.68)
    printed = sample_on((INCLUDED / "10-networks.html").read_text("utf-8"))[1].splitlines()[-1]
    shown = np.array(re.search(r"\[(.*)]", printed)[1].split(), float)
    np.testing.assert_allclose((at.function_upper - at.function_lower) / 2, shown, 0.45, 0.01)


def saturating(x, plateau, constant):
    return plateau * x / (constant + x)


def rates(highest, sets):
    x = np.linspace(highest / 12, highest, 12)
    return x, saturating(x, 10, 2) + np.random.default_rng(1).normal(0, 0.3, (sets, 12))


def refitted_tau(x, y, constant):
    """The profile at one K, by SciPy's least squares."""
    best = optimize.curve_fit(saturating, x, y, [10, 2])[0]
    least = np.sum((y - saturating(x, *best)) ** 2)
    held = np.linalg.lstsq(saturating(x, 1, constant)[:, None], y)[1][0]
    return np.sqrt((held / least - 1) * (len(x) - 2))


@pytest.mark.parametrize("highest", [20, 1])
def test_the_drawn_intervals_for_k_match_curve_fit(highest):
    x, (y,) = rates(highest, 1)
    found, critical = Experiment(x, y), stats.t.ppf(0.975, 10)
    best, covariance = optimize.curve_fit(saturating, x, y, [10, 2])
    reach = critical * np.sqrt(covariance[1, 1])
    np.testing.assert_allclose(found.symmetric, [best[1] - reach, best[1] + reach], atol=1e-3)
    assert found.profile[0] < best[1] < found.profile[1]
    np.testing.assert_allclose([refitted_tau(x, y, end) for end in found.profile], critical, 1e-3)


def test_the_drawn_posterior_of_k_matches_a_sum_over_all_three_unknowns():
    x, (y,) = rates(2, 1)
    constants, plateaus = np.linspace(0.5, 10, 381), np.linspace(0, 50, 1001)
    squares = ((y - saturating(x, plateaus[:, None, None], constants[:, None])) ** 2).sum(axis=-1)
    density = sum(
        sd ** -len(x) * np.exp(-squares / (2 * sd**2)).sum(axis=0)
        for sd in np.geomspace(0.05, 3, 30)
    )
    below = (density.cumsum() - density / 2) / density.sum()
    wanted = np.interp([0.025, 0.975], below, constants)
    np.testing.assert_allclose(Experiment(x, y).posterior(10)[2], wanted, rtol=0.005)


def test_the_counted_misses_are_those_of_curve_fit():
    (x, targets), critical = rates(2, 300), stats.t.ppf(0.975, 10)
    wanted = {"symmetric": np.zeros(2), "profile": np.zeros(2)}
    for y in targets:
        (_, estimate), covariance = optimize.curve_fit(saturating, x, y, [10, 2])
        side = int(estimate > 2)
        wanted["symmetric"][side] += abs(estimate - 2) > critical * np.sqrt(covariance[1, 1])
        wanted["profile"][side] += refitted_tau(x, y, 2) > critical
    for name, shares in misses(x, targets, 2).items():
        assert wanted[name].sum() > 5
        # The grid can move one borderline data set across.
        np.testing.assert_allclose(shares * len(targets), wanted[name], atol=1.01)


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(page, marks=pytest.mark.calibration) if module in SIMULATED else slow(page)
        for page, module in course.PAGES.items()
    ],
)
def test_the_full_build_holds_its_claims_matches_the_included_page_and_stays_small(name):
    lesson = course.compute(name, quick=False)
    assert not failed(lesson)
    assert_prints_what_is_included(name, lesson.sample)
    assert len(course.render({name: lesson}, False)[name].encode()) < 2e6
