"""Write a set of files so that a fault leaves the earlier ones as they were."""

import mmap
import os
import tempfile
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from ..errors import InputError

# Whole, or in pieces that are made as they are written.
Content = str | bytes | Iterable[str | bytes | memoryview]


def write_files(directory: Path, files: Mapping[str, Content], marks: Mapping[str, bytes]) -> None:
    """The files replace their namesakes only once all are whole on disk. A namesake without its
    mark is someone else's, and is an error."""
    try:
        _require_ours(directory, {name: marks[name] for name in files if name in marks})
        directory.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=directory, prefix=".bayes-compare-") as scratch:
            for name, content in files.items():
                Path(scratch, name).parent.mkdir(exist_ok=True)
                (directory / name).parent.mkdir(exist_ok=True)
                with Path(scratch, name).open("wb") as file:
                    for piece in [content] if isinstance(content, str | bytes) else content:
                        file.write(piece.encode() if isinstance(piece, str) else piece)
                    file.flush()
                    os.fsync(file.fileno())
            for name in files:
                Path(scratch, name).replace(directory / name)
    except OSError as error:
        raise InputError(f"Cannot write to {directory}: {error.strerror or error}.") from error


def require_writable(directory: Path, marks: Mapping[str, bytes]) -> None:
    """Try it out, and leave no new folder behind."""
    missing = [each for each in (directory, *directory.parents) if not os.path.lexists(each)]
    write_files(directory, {}, marks)
    for each in missing:
        with suppress(OSError):
            each.rmdir()
    _require_ours(directory, marks)


def remove_if_ours(path: Path, mark: bytes) -> None:
    with suppress(OSError, ValueError):
        if _holds(path, mark):
            path.unlink()


def _require_ours(directory: Path, marks: Mapping[str, bytes]) -> None:
    for name, mark in marks.items():
        path = directory / name
        try:
            ours = not path.exists() or not path.stat().st_size or _holds(path, mark)
        except OSError:
            ours = False
        if not ours:
            raise InputError(
                f"{path} exists and was not written by bayes-compare. Move it, or write to another folder."
            )


def _holds(path: Path, mark: bytes) -> bool:
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        return content.find(mark) >= 0
