"""The manual's examples run, and its links lead somewhere."""

import re
import tomllib
from pathlib import Path

import pytest

import bayes_compare as bc
from bayes_compare.study.plan import read_plan

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize(
    "page", [each for each in PAGES if blocks(each, "python")], ids=lambda page: page.name
)
def test_the_examples_run(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    exec("\n".join(blocks(page, "python")), {})
    printed = capsys.readouterr().out
    assert printed
    assert "failed" not in printed


def test_the_study_file_is_valid():
    (text,) = blocks(ROOT / "docs/studies.md", "toml")
    assert read_plan(tomllib.loads(text), quick=True).sizes == [20]


def test_links_lead_somewhere():
    links = [
        page.parent / link
        for page in PAGES
        for link in re.findall(r"]\(([\w./-]+)[#)]", page.read_text())
    ]
    assert len(links) > 10
    assert [link for link in links if not link.exists()] == []


def test_every_public_name_is_in_the_reference():
    text = (ROOT / "docs/reference.md").read_text() + (ROOT / "docs/tables.md").read_text()
    assert [name for name in bc.__all__ if f"`{name}" not in text] == []
