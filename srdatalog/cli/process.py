"""What a command sets up when it is a process of its own: its streams and its signals."""

import io
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from .conventions import UsageError

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer

_STOPPING = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]


class _Stdout(io.FileIO):
    """Names itself in a failure, and fails only once, since Python flushes it again at exit."""

    has_failed = False

    def write(self, data: "ReadableBuffer", /) -> int:
        try:
            return memoryview(data).nbytes if self.has_failed else super().write(data)
        except OSError as error:
            self.has_failed = True
            if isinstance(error, BrokenPipeError):
                raise
            raise UsageError(f"stdout: cannot be written: {error.strerror}") from None


def prepare_streams() -> None:
    """Make a closed or full stdout an error, but only for a command that prints."""
    if sys.stderr is None:  # `print` would take stdout in its place.
        sys.stderr = os.fdopen(os.open(os.devnull, os.O_WRONLY), "w", errors="backslashreplace")
    if sys.stdout is None:  # Writing to this fails as writing to a closed one does.
        sys.stdout = open(os.open(os.devnull, os.O_RDONLY), "w", closefd=False)  # noqa: SIM115
    if isinstance(given := sys.stdout, io.TextIOWrapper) and not given.isatty():
        # It is buffered even under `python -u`, where the rest of a partial write would be lost.
        buffer = io.BufferedWriter(_Stdout(given.fileno(), "w", closefd=False))
        sys.stdout = io.TextIOWrapper(
            buffer, given.encoding, given.errors, line_buffering=given.write_through
        )


@contextmanager
def unwinding_on_signals() -> Iterator[None]:
    """Clean up after SIGTERM or SIGHUP as after Ctrl-C, and only then die of the signal."""
    received: list[int] = []

    def interrupt(number: int, frame: object) -> None:
        received.append(number)
        if len(received) == 1:  # A second one must not break off the cleaning up.
            raise KeyboardInterrupt

    for number in _STOPPING:
        if signal.getsignal(number) is signal.SIG_DFL:  # Under nohup, SIGHUP stays ignored.
            signal.signal(number, interrupt)
    try:
        yield
    finally:
        if received:
            signal.signal(received[0], signal.SIG_DFL)
            signal.raise_signal(received[0])
