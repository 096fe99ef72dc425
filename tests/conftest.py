import gc
import os
import shutil

# Tests run two at a time on small matrices, where BLAS threads only get in each other's way.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
# For the same reason, a run has workers only where its test asks for them.
os.environ["LOKY_MAX_CPU_COUNT"] = "1"

import matplotlib.pyplot as plt
import pytest
from hypothesis import settings
from playwright.sync_api import sync_playwright
from typer.testing import CliRunner

import bayes_compare as bc
from bayes_compare.cli import app
from helpers import ROOT, wave

settings.register_profile("quick", max_examples=30, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")


def pytest_collection_finish():
    """The libraries and the collected tests are a million lasting objects. Visiting them again and again
    would take the garbage collector a good part of the run."""
    gc.collect()
    gc.freeze()
    gc.set_threshold(50_000)


@pytest.fixture(scope="session")
def comparison():
    """All six methods on one small problem."""
    methods = "evidence,map,bootstrap,hmc,ml,exact"
    return bc.compare(*wave(60), model="poly:5", noise="constant", methods=methods, folds=3)


@pytest.fixture(scope="session")
def saved(comparison, tmp_path_factory):
    folder = tmp_path_factory.mktemp("saved")
    comparison.save(folder)
    return folder


@pytest.fixture
def interpreted():
    """PyTensor evaluates its graphs in Python, and compiles nothing."""
    import pytensor

    with pytensor.config.change_flags(mode="FAST_COMPILE", cxx=""):
        yield


@pytest.fixture
def cli(tmp_path, monkeypatch):
    """Runs the command line in an empty folder. An uncaught exception fails the test."""
    monkeypatch.chdir(tmp_path)

    def run(*words, **options):
        return CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False, **options)

    return run


@pytest.fixture
def clone(tmp_path, monkeypatch):
    """A working folder that has the examples."""
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    yield
    plt.close("all")


@pytest.fixture(scope="session")
def browser():
    found = map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))
    path = os.environ.get("CHROMIUM") or next(filter(None, found), None)
    if path is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not installed")
    with sync_playwright() as playwright:
        quiet = ["--disable-background-networking", "--disable-component-update"]
        yield playwright.chromium.launch(executable_path=path, args=quiet)


@pytest.fixture
def undrawn(monkeypatch):
    """Figures are built, but not laid out or drawn, which is over half of a report's time. It is for tests
    that read only a page's text, of a kind of page that another test draws."""
    from matplotlib.figure import Figure

    blank = b'<svg xmlns="http://www.w3.org/2000/svg" width="1" height="1"/>'
    monkeypatch.setattr(Figure, "get_layout_engine", lambda figure: None)
    monkeypatch.setattr(Figure, "savefig", lambda figure, file, **options: file.write(blank))
