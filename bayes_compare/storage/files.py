"""Write a set of files so that a fault leaves the earlier ones as they were."""

import json
import mmap
import os
import re
import shutil
import socket
import tempfile
import time
import zlib
from collections.abc import Iterable, Mapping
from contextlib import suppress
from itertools import count
from pathlib import Path

import h5py
import psutil

from ..errors import InputError

# Whole, or in pieces that are made as they are written.
Content = str | bytes | Iterable[str | bytes | memoryview]
_SCRATCH = ".bayes-compare-"
_HOST = f"{zlib.crc32(socket.gethostname().encode()):08x}"
_DAY = 86_400


def write_files(
    directory: Path,
    files: Mapping[str, Content],
    marks: Mapping[str, bytes],
    moves: Mapping[str, Path] | None = None,
) -> None:
    """The files replace their namesakes only once all are whole on disk. A namesake without its
    mark is someone else's, and is an error, unless it is a damaged one of ours, which is set aside.

    moves: where earlier files go, by name, at that same moment.
    """
    try:
        damaged = _damaged(directory, files, marks)
        directory.mkdir(parents=True, exist_ok=True)
        prefix = f"{_SCRATCH}{_HOST}-{os.getpid()}-"
        with tempfile.TemporaryDirectory(dir=directory, prefix=prefix) as scratch:
            for name, content in files.items():
                Path(scratch, name).parent.mkdir(exist_ok=True)
                (directory / name).parent.mkdir(exist_ok=True)
                with Path(scratch, name).open("wb") as file:
                    for piece in [content] if isinstance(content, str | bytes) else content:
                        file.write(piece.encode() if isinstance(piece, str) else piece)
                    file.flush()
                    os.fsync(file.fileno())
            for path in damaged:
                names = (f"{path.name}.damaged{n or ''}" for n in count())
                path.rename(next(each for each in map(path.with_name, names) if not each.exists()))
            for name, place in (moves or {}).items():
                place.parent.mkdir(exist_ok=True)
                (directory / name).rename(place)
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
    _damaged(directory, marks, marks)


def remove_abandoned_scratch(directory: Path) -> None:
    """A process that is killed while writing leaves its scratch folder. Whether one on another machine
    still runs cannot be known, so its folder is left for a day."""
    for folder in directory.glob(f"{_SCRATCH}*/"):
        own = re.match(rf"{_SCRATCH}{_HOST}-(\d+)-", folder.name)
        with suppress(OSError):
            old = time.time() - folder.stat().st_mtime > _DAY
            if old or (own and not psutil.pid_exists(int(own[1]))):
                shutil.rmtree(folder)


def _damaged(directory: Path, names: Iterable[str], marks: Mapping[str, bytes]) -> list[Path]:
    """Those of these files that have lost their mark, cannot be opened, and lie beside one of ours.
    Any other that lacks its mark is an error."""
    found = []
    for path in (directory / name for name in names if name in marks):
        if not path.exists() or is_ours(path, marks[path.name], if_empty=True):
            continue
        beside = any(is_ours(directory / name, mark) for name, mark in marks.items())
        if not (beside and _is_broken(path)):
            raise InputError(
                f"{path} exists and was not written by bayes-compare, or is damaged. Move it, or write "
                "to another folder."
            )
        found.append(path)
    return found


def is_ours(path: Path, mark: bytes, if_empty: bool = False) -> bool:
    try:
        return _holds(path, mark) if path.stat().st_size else if_empty
    except OSError:
        return False


def _is_broken(path: Path) -> bool:
    """Whether it is not a whole file of the kind that its name says."""
    if not (path.is_file() and os.access(path, os.R_OK)):
        return False
    with path.open("rb") as file:
        start = file.read(64)
    try:
        if path.suffix == ".json":
            json.loads(path.read_bytes())
        elif path.suffix == ".nc" and not start.startswith(b"CDF"):  # The older kind of netCDF.
            h5py.File(path, "r", locking=False).close()
    except (OSError, ValueError):
        return True
    return not start.strip(b"\0")


def _holds(path: Path, mark: bytes) -> bool:
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        return content.find(mark) >= 0
