"""A time limit on calls within this process. It stops Python code, but no long call into C."""

import ctypes
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

_T = TypeVar("_T")
_FIRST_LIMIT, _LEAST_LIMIT = 1.0, 0.02  # Seconds.


class Stuck(Exception):
    """A call did not end in time, or `ended_process`. `cause` has its frames, if any are left."""

    def __init__(self, cause: BaseException | None = None, *, ended_process: bool = False) -> None:
        super().__init__("ends the process" if ended_process else "does not end in time")
        self.cause, self.ended_process = cause, ended_process


class Interrupt(BaseException):
    """Thrown into a call whose time is up. It passes any `except Exception`."""


class Guard:
    """Until something hangs, the limit is generous, so that the clock has no say in a result.

    Each hang then halves it, down to some multiple of what a call usually takes.
    """

    def __init__(self) -> None:
        self.hangs = 0
        self._calls, self._seconds = 0, 0.0

    def call(self, function: Callable[[], _T], seconds: float | None = None) -> _T:
        """Return what `function` does, or raise `Stuck`."""
        usual = self._seconds / max(self._calls, 1)
        limit = seconds or max(_FIRST_LIMIT / 2 ** min(self.hangs, 20), _LEAST_LIMIT, 50 * usual)
        started = time.perf_counter()
        try:
            result = self._limited(function, limit)
        except SystemExit as error:
            raise Stuck(error, ended_process=True) from None
        except Stuck:
            self.hangs += 1
            raise
        if seconds is None:
            self._calls += 1
            self._seconds += time.perf_counter() - started
        return result

    def _limited(self, function: Callable[[], _T], seconds: float) -> _T:
        raise NotImplementedError


class _Watched(Guard):
    """A second thread throws `Interrupt` into the one that makes the calls."""

    def __init__(self) -> None:
        super().__init__()
        self.finished = threading.Event()
        self._thread = ctypes.c_ulong(threading.get_ident())
        self._deadline: float | None = None
        self._has_thrown = False
        self._lock = threading.Lock()

    def watch(self) -> None:
        while not self.finished.wait(_LEAST_LIMIT / 2):
            with self._lock:
                if self._deadline is not None and time.monotonic() > self._deadline:
                    self._deadline, self._has_thrown = time.monotonic() + _FIRST_LIMIT, True
                    throw = ctypes.pythonapi.PyThreadState_SetAsyncExc
                    throw(self._thread, ctypes.py_object(Interrupt))

    def _limited(self, function: Callable[[], _T], seconds: float) -> _T:
        self._has_thrown = False
        try:
            try:
                self._deadline = time.monotonic() + seconds
                result = function()
            finally:
                self._disarm()
        except Interrupt as interrupt:
            self._disarm()
            raise Stuck(interrupt) from None
        if self._has_thrown:  # The function has caught it.
            raise Stuck
        return result

    def _disarm(self) -> None:
        with self._lock:
            self._deadline = None
        # One that was thrown arrives by the end of a call. To take it back instead would leave
        # Python 3.11 spinning in the next function that is traced.
        time.monotonic()


@contextmanager
def watched() -> Iterator[Guard]:
    """Give a guard for the calls of this thread."""
    guard = _Watched()
    watchdog = threading.Thread(target=guard.watch, name="srdatalog watchdog", daemon=True)
    watchdog.start()
    try:
        yield guard
    finally:
        guard.finished.set()
        watchdog.join()
