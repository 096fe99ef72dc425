"""A report with its folders `figures` and `tables`, which can hold files of the user's too.

Nothing that the user may still want is deleted. A file that they edited, or that the new results have no
counterpart of, moves to the folder `earlier`.
"""

import hashlib
import re
from collections.abc import Mapping
from contextlib import suppress
from itertools import count
from pathlib import Path

from ..errors import InputError
from .files import Content, is_ours, remove_abandoned_scratch, write_files

REPORT = "report.html"
EARLIER = "earlier"
# Lists the figures and tables that bayes-compare wrote, each with the hash of what it wrote.
MANIFEST = ".bayes-compare-files"
_ENTRY = r"(?m)^((?:figures|tables)/[a-z0-9-]+\.[a-z]+)(?: ([0-9a-f]+))?$"


def write_with_exhibits(
    directory: Path,
    files: Mapping[str, Content],
    exhibits: Mapping[str, str | bytes],
    marks: Mapping[str, bytes],
    same_results: bool = False,
) -> None:
    """All in one step, so that a fault never leaves a new report beside old tables.

    same_results: what is in the folder already shows these results, so it can stay beside the new files.
    """
    remove_abandoned_scratch(directory)
    manifest = directory / MANIFEST
    listed = (
        re.findall(_ENTRY, manifest.read_text("utf-8", "replace")) if manifest.is_file() else []
    )
    written = {name: digest for name, digest in listed if (directory / name).is_file()}
    foreign = [name for name in sorted(exhibits.keys() - written) if (directory / name).exists()]
    if foreign:
        without_report = {name: each for name, each in files.items() if name != REPORT}
        write_with_exhibits(directory, without_report, {}, marks, same_results)
        raise InputError(
            f"{directory / foreign[0]} exists and was not written by bayes-compare. The results are "
            "saved, but not their report. Move it, and write the report again."
        )
    edited = [
        name
        for name in written.keys() & exhibits
        if _digest((directory / name).read_bytes()) not in (written[name], _digest(exhibits[name]))
    ]
    stale = [] if same_results else sorted(written.keys() - exhibits)
    if not same_results and REPORT not in files and is_ours(directory / REPORT, marks[REPORT]):
        stale.append(REPORT)
    entries = {name: digest for name, digest in written.items() if name not in stale}
    entries |= {name: _digest(content) for name, content in exhibits.items()}
    text = "".join(f"{name} {digest}".strip() + "\n" for name, digest in entries.items())
    new = {**files, **exhibits, **({MANIFEST: text} if listed or entries else {})}
    moves = {name: _free_place(directory, name) for name in (*edited, *stale)}
    write_files(directory, new, marks, moves)
    for folder in ("figures", "tables"):
        with suppress(OSError):
            (directory / folder).rmdir()


def _digest(content: str | bytes) -> str:
    return hashlib.sha256(content.encode() if isinstance(content, str) else content).hexdigest()


def _free_place(directory: Path, name: str) -> Path:
    own = Path(name)
    stems = (f"{own.stem}.{n}" if n else own.stem for n in count())
    places = (directory / EARLIER / f"{stem}{own.suffix}" for stem in stems)
    return next(each for each in places if not each.exists())
