"""The folders `figures` and `tables`, which can hold files of the user's too."""

import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from ..errors import InputError
from .files import write_files

# Lists the files in them that bayes-compare wrote, and may replace.
MANIFEST = ".bayes-compare-files"
_NAME = r"(?:figures|tables)/[a-z0-9-]+\.[a-z]+"


def write_exhibits(directory: Path, files: Mapping[str, str | bytes]) -> None:
    """Those of an earlier run are removed, since they would not match the report."""
    manifest = directory / MANIFEST
    listed = manifest.read_text("utf-8", "replace").split() if manifest.is_file() else []
    earlier = {each for each in listed if re.fullmatch(_NAME, each)}
    for name in sorted(set(files) - earlier):
        if (directory / name).exists():
            raise InputError(
                f"{directory / name} exists and was not written by bayes-compare. The results are "
                "saved, but not their figures and tables. Move it, and write the report again."
            )
    if files or earlier:
        write_files(directory, {MANIFEST: "\n".join(sorted({*files, *earlier})), **files}, {})
        for name in earlier - set(files):
            with suppress(OSError):
                (directory / name).unlink()
                (directory / name).parent.rmdir()
        write_files(directory, {MANIFEST: "\n".join(files)}, {})
