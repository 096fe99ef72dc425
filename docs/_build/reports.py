"""Rebuild the studies and lessons that reports/ includes, and its index. `make reports` runs this.

reports/sources.json records the source from which each was built, and a test compares that with the present one.
"""

import argparse
import hashlib
import json
import re
import shutil
from pathlib import Path

from bayes_compare.study.entry import FILE
from bayes_compare.study.gallery import write_index, write_lessons
from bayes_compare.study.runner import conduct, named_study
from bayes_compare.study.shipped import STUDIES

ROOT = Path(__file__).parents[2]
NAMES = [*STUDIES, "lessons"]
_RECORD = "sources.json"
_TAKES_TABLES = "against-the-field"
# The module in `from .module import name`, or the modules in `from . import one, other`.
_NEIGHBOURS = re.compile(r"^from \.(?:(\w+)[\w.]* import| import (.+))", re.MULTILINE)


def sources(folder: Path, module: str) -> set[Path]:
    """The files of a module or package in `folder`, with its plan, and those of what it imports from there."""
    if (folder / module).is_dir():
        files = (folder / module).rglob("*.*")
        return {each for each in files if each.suffix in (".py", ".html", ".css", ".js")}
    code = folder / f"{module}.py"
    found = {code, *folder.glob(f"{module.replace('_', '-')}.toml")}
    for one, several in _NEIGHBOURS.findall(code.read_text("utf-8")):
        for name in (one or several).split(", "):
            found |= sources(folder, name)
    return found


def digest(folder: Path, name: str) -> str:
    """It changes with the study, and not with the package that the study measures."""
    files = sources(folder, name.replace("-", "_"))
    texts = {each.relative_to(folder).as_posix(): each.read_text("utf-8") for each in files}
    return hashlib.sha256(json.dumps(texts, sort_keys=True).encode()).hexdigest()


def outdated(folder: Path, reports: Path) -> list[str]:
    """The studies in `folder` that have changed since their pages in `reports` were built."""
    recorded = json.loads((reports / _RECORD).read_bytes())
    return [name for name in NAMES if recorded.get(name) != digest(folder, name)]


def rebuild(name: str, work: Path, reports: Path, tables: Path | None) -> None:
    source = digest(ROOT / "studies", name)
    if name == "lessons":
        write_lessons(reports / name, quick=False)
    else:
        study = named_study(name, False, tables if name == _TAKES_TABLES else None)
        conduct(study, work / name, False, None, None, None, "svg", indexed=True)
        (reports / name).mkdir(exist_ok=True)
        for file in ("report.html", "claims.csv", FILE):
            shutil.copy(work / name / file, reports / name)
    recorded = json.loads((reports / _RECORD).read_bytes()) | {name: source}
    (reports / _RECORD).write_text(json.dumps(recorded, indent=2, sort_keys=True) + "\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("studies", nargs="*", help="By default, all of them and the lessons")
    parser.add_argument("--tables", type=Path, help=f"A folder of real tables for {_TAKES_TABLES}")
    parser.add_argument("--work", type=Path, default=ROOT / "build/studies")
    given = parser.parse_args()
    if unknown := sorted({*given.studies} - {*NAMES}):
        parser.error(f"There is no study {unknown[0]!r}. Choose from {', '.join(NAMES)}.")
    for name in given.studies or NAMES:
        print(name, flush=True)
        rebuild(name, given.work, ROOT / "reports", given.tables)
    write_index(ROOT / "reports", STUDIES, quick=False)


if __name__ == "__main__":
    main()
