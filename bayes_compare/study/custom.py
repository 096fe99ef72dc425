"""A user's own simulation or method, named in a study file as `file.py:name`."""

import sys
import types
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..comparison.attempt import reason
from ..errors import InputError


@dataclass(frozen=True)
class Custom:
    """An object in a user's Python file. The text travels with each cell, and is part of its key."""

    text: str
    file: str
    attribute: str

    def load(self) -> Any:
        name = f"bayes_compare_user_{zlib.crc32(self.text.encode())}"
        if name not in sys.modules:
            # Dataclasses look their module up while they are being defined.
            module = sys.modules[name] = types.ModuleType(name)
            try:
                exec(compile(self.text, self.file, "exec"), module.__dict__)
            except Exception as error:
                del sys.modules[name]
                raise InputError(f"{self.file} failed to load: {reason(error)}") from error
        if not hasattr(sys.modules[name], self.attribute):
            raise InputError(f"{self.file} defines no {self.attribute!r}.")
        return getattr(sys.modules[name], self.attribute)


def named_by(text: str, folder: Path) -> Custom | None:
    """None if the text names no Python file."""
    file, _, attribute = text.rpartition(":")
    if not file.endswith(".py"):
        return None
    try:
        return Custom((folder / file).read_text("utf-8-sig"), file, attribute)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read {file}: {error}") from error
