"""Write a set of files so that a fault leaves the earlier ones as they were."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from .errors import InputError


@contextmanager
def staged(directory: Path) -> Iterator[Path]:
    """A scratch folder whose files replace their namesakes in `directory` once all are whole."""
    try:
        directory.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=directory, prefix=".bayes-compare-") as scratch:
            yield Path(scratch)
            files = sorted(Path(scratch).iterdir())
            for file in files:
                if (directory / file.name).is_dir():
                    raise InputError(f"Cannot write {directory / file.name}: it is a folder.")
                with file.open("rb+") as handle:
                    os.fsync(handle.fileno())
            for file in files:
                file.replace(directory / file.name)
    except OSError as error:
        raise InputError(f"Cannot write to {directory}: {error.strerror or error}.") from error


def require_writable(directory: Path) -> None:
    """Try it out, and leave no new folder behind."""
    missing = [each for each in (directory, *directory.parents) if not os.path.lexists(each)]
    with staged(directory):
        pass
    for each in missing:
        with suppress(OSError):
            each.rmdir()
