"""Simulated problems, and plain dense formulas to check the package's fast ones against."""

import html
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from bayes_compare.studies.designs import DESIGNS
from scipy.signal import lfilter

from bayes_compare.inference.solvers.choice import solver_for

TESTS = Path(__file__).parent
ROOT = TESTS.parent


def slow(*values):
    """One case of a parametrised test, in the slow tier."""
    return pytest.param(*values, marks=pytest.mark.slow)


def run_python(code, **environment):
    """The output of a new process, which must end cleanly. It can import these helpers."""
    environment["PYTHONPATH"] = os.pathsep.join([str(TESTS), str(ROOT)])
    done = subprocess.run(
        [sys.executable, "-c", code],
        env=os.environ | environment,
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()


def blocks(page, language):
    """The fenced code of a Markdown page."""
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def wave(rows, seed=0, noise=0.3):
    rng = np.random.default_rng(seed)
    x = rng.uniform(-3, 3, rows)
    return x, np.sin(x) + noise * rng.standard_normal(rows)


def line(rows, seed=0, noise=0.5):
    rng = np.random.default_rng(seed)
    x = rng.uniform(0, 10, rows)
    return x, 1 + 2 * x + noise * rng.standard_normal(rows)


def gaussian_design(x, count, at=None):
    """(A.1), written out."""
    centres, width = np.linspace(x.min(), x.max(), count), np.ptp(x) / count
    at = x if at is None else np.asarray(at, float)
    return np.column_stack(
        [np.ones(len(at)), np.exp(-((at[:, None] - centres) ** 2) / 2 / width**2)]
    )


def function_variance(design, covariance):
    return np.einsum("ij,jk,ik->i", design, covariance, design)


def differences(function, point, step=1e-5):
    """Central differences of a scalar or array function; the last axis is the variable's."""
    steps = step * np.eye(len(point))
    return np.stack([(function(point + h) - function(point - h)) / 2 / step for h in steps], -1)


def second_differences(function, point, step=1e-4):
    return differences(lambda at: differences(function, at, step), point, step)


def fan_sd(x):
    return 0.2 * np.exp(0.5 * x)


def fan(rows, seed=0):
    """The wave, with noise that grows twenty-fold from left to right."""
    x, y = wave(rows, seed, noise=1.0)
    return x, np.sin(x) + (y - np.sin(x)) * fan_sd(x)


def opened(browser, folder):
    """The page at a phone's width and unfolded, after the checks that every report must pass."""
    page, faults = browser.new_page(viewport={"width": 380, "height": 800}), []
    address = (folder / "report.html").as_uri()
    page.on("console", lambda message: faults.append(message.text))
    page.on("pageerror", faults.append)
    page.on("request", lambda request: request.url == address or faults.append(request.url))
    page.goto(address)
    assert not faults
    page.locator("details:has(h2)").evaluate_all("all => all.forEach(each => (each.open = true))")
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0 && image.alt)")
    assert page.evaluate("document.documentElement.scrollWidth") <= 380
    assert page.locator("section").first.get_attribute("id") == "findings"
    return page


def surface(rows, seed=0):
    """Two inputs and a target, all far from zero mean and unit scale."""
    rng = np.random.default_rng(seed)
    x = pd.DataFrame({"a": rng.uniform(0, 100, rows), "b": rng.uniform(0, 1, rows)})
    return x, (50 + 7 * np.sin(x.a / 15) + 6 * x.b**2 + rng.standard_normal(rows)).to_numpy()


def decay(rows=20, seed=0, noise=0.1):
    """5 + 3 exp(−0.7 t), from t = 0."""
    t = np.linspace(0, 6, rows)
    y = 5 + 3 * np.exp(-0.7 * t) + noise * np.random.default_rng(seed).standard_normal(rows)
    return pd.DataFrame({"t": t}), pd.Series(y, name="y")


def sites(groups=12, size=6, seed=0, spread=1.0, slope_spread=0.0):
    """1 + 0.5 x, with an offset and a slope for each site, and noise of sd 0.5. The rows are shuffled."""
    rng = np.random.default_rng(seed)
    site = rng.permutation(np.arange(groups).repeat(size))
    x, offsets, slopes = rng.uniform(0, 4, len(site)), *rng.standard_normal((2, groups))[:, site]
    y = 1 + 0.5 * x + spread * offsets + slope_spread * slopes * x + rng.normal(0, 0.5, len(x))
    return pd.DataFrame({"x": x, "site": [f"s{each}" for each in site]}), y


def autoregression(rng, rows, correlation):
    """Stationary, with a variance of one."""
    fresh = rng.standard_normal(rows)
    fresh[1:] *= np.sqrt(1 - correlation**2)
    return lfilter([1], [1, -correlation], fresh)


def series(rows=100, correlation=0.7, seed=0):
    """1 + 0.05 day, with AR(1) noise of sd 1."""
    day = np.arange(rows, dtype=float)
    noise = autoregression(np.random.default_rng(seed), rows, correlation)
    return pd.DataFrame({"day": day}), 1 + 0.05 * day + noise


def assert_within_monte_carlo_error(sampled, exact, at=(-2.5, 0.0, 1.0, 3.6)):
    """Four standard errors, as ArviZ measures them on the chains."""
    import arviz_stats

    tree, truth, found = sampled.to_datatree(at), exact.predict(at), sampled.predict(at)
    error = arviz_stats.mcse(tree)["function"].values
    assert (abs(found["mean"] - truth["mean"]) < 4 * error).all()
    error = arviz_stats.mcse(tree, method="sd")["function"].values
    assert (abs(found.function_sd - truth.function_sd) < 4 * error).all()
    error = arviz_stats.mcse(tree["posterior"].to_dataset()[["noise_sd"]] ** 2)["noise_sd"].item()
    assert abs(found.noise_sd[0] ** 2 - truth.noise_sd[0] ** 2) <= 4 * error + 1e-12


def told(fit):
    return " ".join(fit.warnings)


def designed(name, seed=0):
    """A table of a shipped design, and the options that its user would give."""
    design = DESIGNS[name]
    return design.table(np.random.default_rng(seed)), dict(design.user_options())


def codes(fit):
    return {each.code for each in fit.checks}


def remedy(fit, code):
    """The first for the finding with this code, as keywords."""
    return dict(next(each for each in fit.checks if each.code == code).remedies[0])


# For each table: whether it overflows, whether it says so, and whether its first heading and its last
# column can be seen together.
_SCROLLED = """boxes => boxes.filter(box => box.offsetParent).map(box => {
    box.scrollLeft = box.scrollWidth;
    const [frame, first, last] = [box, box.querySelector("tbody th"), box.querySelector("td:last-child")]
        .map(each => each.getBoundingClientRect());
    return [box.scrollWidth > box.clientWidth + 1, getComputedStyle(box, "::before").display != "none",
        first.left >= frame.left - 1 && first.right < frame.right - 100 && last.right <= frame.right + 1];
})"""


def assert_tables_fit(page):
    """On a phone a wide table scrolls under its rows' names and says so. On A4 each fits whole, in
    type of 8 points or more. Returns how many have to scroll."""
    found = page.locator(".scroll").evaluate_all(_SCROLLED)
    assert all(wide == told and (whole or not wide) for wide, told, whole in found)
    page.emulate_media(media="print")
    page.set_viewport_size({"width": 680, "height": 1000})
    assert page.evaluate("document.documentElement.scrollWidth") <= 680
    sizes = "cells => cells.map(each => parseFloat(getComputedStyle(each).fontSize) * 0.75)"
    assert min(page.locator("td").evaluate_all(sizes), default=8) >= 8
    page.emulate_media(media="screen")
    page.set_viewport_size({"width": 380, "height": 800})
    return sum(wide for wide, _, _ in found)


def optimum_of(model, data):
    return solver_for(model, data).optimise(np.random.default_rng(0))


def sample_on(page):
    """A lesson's code, and what its page shows that code to print."""
    return [
        html.unescape(re.search(f'<pre class="{kind}"[^>]*><{tag}>(.*?)</', page, re.S)[1])
        for kind, tag in (("sample", "code"), ("output", "samp"))
    ]
