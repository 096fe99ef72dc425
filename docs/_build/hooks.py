"""What MkDocs needs beside the pages: the files outside docs/ that they link to, and the commands' help."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from mkdocs.structure.files import File, Files
from typer.testing import CliRunner

from bayes_compare.cli import app

ROOT = Path(__file__).parents[2]
_BESIDE = ("reports/**/*.html", "reports/**/*.csv", "examples/*.*", "CHANGELOG.md")
_COMMANDS = "<!-- commands -->"


def on_files(files: Files, config: Any) -> Files:
    for path in (each for pattern in _BESIDE for each in sorted(ROOT.glob(pattern))):
        address = path.relative_to(ROOT).as_posix()
        files.append(File.generated(config, address, abs_src_path=str(path)))
    return files


def on_page_markdown(markdown: str, page: Any, **_: Any) -> str:
    """The pages are written to be read in the repository, where those files lie one folder further up."""
    if page.file.src_uri == "CHANGELOG.md":
        markdown = markdown.replace("](docs/", "](")
    markdown = re.sub(r"\]\(\.\./(?=(?:\.\./)?(?:reports/|examples/|CHANGELOG))", "](", markdown)
    # In a table, this Markdown needs no escape for a bar inside code, and would show one.
    markdown = markdown.replace(r"\|", "|")
    return markdown.replace(_COMMANDS, "\n".join(_help_pages())) if _COMMANDS in markdown else markdown


def _help_pages() -> Iterator[str]:
    listing = _help().partition("Commands:")[2]
    for name in re.findall(r"^  ([a-z]+) ", listing, re.MULTILINE):
        yield f"## {name}\n\n```text\n{_help(name)}```\n"


def _help(*command: str) -> str:
    return CliRunner().invoke(app, [*command, "--help"], prog_name="bayes-compare").stdout
