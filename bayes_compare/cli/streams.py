"""Standard output and error that cannot end a command, so that a closed pipe loses no work."""

import errno
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from typing import Any

from ..errors import InputError


class _Stream:
    """After the first fault in writing, which it keeps, the text goes nowhere."""

    def __init__(self, stream: Any) -> None:
        self._stream = stream
        self.fault: OSError | None = None

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        self._attempt(self._stream.write, text)
        return len(text)

    def flush(self) -> None:
        self._attempt(self._stream.flush)

    def _attempt(self, action: Callable[..., object], *arguments: str) -> None:
        try:
            action(*arguments)
        except OSError as error:
            self.fault = self.fault or error
            # Python flushes the stream again at exit.
            nowhere = os.open(os.devnull, os.O_WRONLY)
            os.dup2(nowhere, self._stream.fileno())
            os.close(nowhere)


@contextmanager
def tolerant_stderr() -> Iterator[None]:
    with redirect_stderr(_Stream(sys.stderr)):
        yield


@contextmanager
def tolerant_stdout() -> Iterator[None]:
    """A fault is an error at the end, unless it is that the reader had seen enough, as `head` has."""
    sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
    with redirect_stdout(_Stream(sys.stdout)) as stream:
        try:
            yield
        finally:
            stream.flush()
    if stream.fault and stream.fault.errno != errno.EPIPE:
        raise InputError(f"Cannot write to standard output: {stream.fault.strerror}.")
