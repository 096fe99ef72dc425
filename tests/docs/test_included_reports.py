"""The pages in reports/ are those of the present studies."""

import html
import re
import runpy
import shutil

import pytest
from bayes_compare.studies import STUDIES

from bayes_compare.study.entry import read_entry
from helpers import ROOT

REPORTS = ROOT / "reports"
outdated = runpy.run_path(ROOT / "docs/_build/reports.py")["outdated"]


def text_of(page):
    return html.unescape((REPORTS / page).read_text("utf-8"))


def test_no_included_page_is_older_than_its_study():
    names = outdated(ROOT / "studies", REPORTS)
    assert not names, f'Run: make reports STUDIES="{" ".join(names)}"'


@pytest.mark.parametrize(
    ("file", "studies"),
    [
        ("hessians.py", {"hessians"}),
        ("which-error-bar.toml", {"which-error-bar"}),
        ("pipeline.py", {"oil-flow"}),
        ("peers.py", {"against-the-field"}),
        ("calibration.toml", {"calibration", "dependent-rows"}),
        ("designs/mixed.py", {"calibration", "dependent-rows", "one-table"}),
        ("lessons/occam.py", {"lessons"}),
    ],
)
def test_a_change_outdates_just_the_pages_that_rest_on_it(file, studies, tmp_path):
    copy = shutil.copytree(ROOT / "studies", tmp_path / "studies")
    with (copy / file).open("a") as source:
        source.write("# Changed.\n")
    assert set(outdated(copy, REPORTS)) == studies


@pytest.mark.parametrize("name", STUDIES)
def test_the_index_gives_the_answer_of_each_whole_run(name):
    answer, page = read_entry(REPORTS / name).answer, text_of(f"{name}/report.html")
    assert answer in page
    assert answer in text_of("index.html")
    assert "This is a quick run" not in page


def test_the_index_opens_with_which_method_to_use():
    index = text_of("index.html")
    (advice,) = read_entry(REPORTS / "which-error-bar").advice
    assert index.index(advice.rows[-1][0]) < index.index("calibration/report.html")


def test_for_15_rows_the_manual_advises_what_the_study_does():
    (advice,) = read_entry(REPORTS / "which-error-bar").advice
    advised = {setting: methods.split(", ") for setting, methods, _ in advice.rows}
    readme, guide = ((ROOT / page).read_text() for page in ("README.md", "docs/choosing.md"))
    for text, words, setting in (
        (readme, "and outliers", "outliers, 15 rows"),
        (guide, "they have outliers", "outliers, 15 rows"),
        (guide, "grow along the curve", "varying-noise, 15 rows"),
    ):
        assert re.search(rf"{words}, quote `(\w+)`", text)[1] in advised[setting]
