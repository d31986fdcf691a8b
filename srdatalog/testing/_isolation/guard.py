"""A time limit on calls within this process. It stops Python code, but no long call into C."""

import ctypes
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType
from typing import TypeVar

from srdatalog.ir.core._driver import collection_paused

from .debuggers import is_paused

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
        self._caller: FrameType | None = None  # While a call is under way.
        self._is_late = False

    def call(self, function: Callable[[], _T], seconds: float | None = None) -> _T:
        """Return what `function` does, or raise `Stuck`."""
        usual = self._seconds / max(self._calls, 1)
        limit = seconds or max(_FIRST_LIMIT / 2 ** min(self.hangs, 20), _LEAST_LIMIT, 50 * usual)
        started = time.perf_counter()
        try:
            with collection_paused():  # Collecting the caller's heap can take as long as a hang.
                result = self._limited(function, limit)
        except SystemExit as error:
            raise Stuck(error, ended_process=True) from None
        except Stuck:
            self.hangs += 1
            raise
        if seconds is None:
            self._calls += 1
            self._seconds += min(time.perf_counter() - started, limit)
        return result

    def _limited(self, function: Callable[[], _T], seconds: float) -> _T:
        self._is_late = False
        try:
            try:
                self._caller = sys._getframe()
                self._set_timer(seconds)
                result = function()
            finally:
                self._caller = None
                self._set_timer(0)
        except Interrupt as interrupt:
            self._caller = None  # It may have come before the lines above.
            self._set_timer(0)
            raise Stuck(interrupt) from None
        if self._is_late:  # The function has caught the interrupt.
            raise Stuck
        return result

    def _set_timer(self, seconds: float) -> None:
        """Have `_on_timer` called after so long, and again each second. 0 stops that."""
        signal.setitimer(signal.ITIMER_REAL, seconds, _FIRST_LIMIT)

    def _on_timer(self, number: int, frame: FrameType | None) -> None:
        if (caller := self._caller) and not is_paused(frame, caller):
            self._is_late = True
            raise Interrupt


class _Watched(Guard):
    """Where no signal can, a second thread throws `Interrupt` into the one that makes the calls."""

    def __init__(self) -> None:
        super().__init__()
        self.finished = threading.Event()
        self._thread = threading.get_ident()
        self._deadline = 0.0
        self._lock = threading.Lock()

    def watch(self) -> None:
        while not self.finished.wait(_LEAST_LIMIT / 2):
            with self._lock:
                if 0 < self._deadline < time.monotonic():
                    self._deadline = time.monotonic() + _FIRST_LIMIT
                    try:
                        self._on_timer(0, sys._current_frames().get(self._thread))
                    except Interrupt:
                        throw = ctypes.pythonapi.PyThreadState_SetAsyncExc
                        throw(ctypes.c_ulong(self._thread), ctypes.py_object(Interrupt))

    def _set_timer(self, seconds: float) -> None:
        with self._lock:
            self._deadline = seconds and time.monotonic() + seconds
        # One that was thrown arrives by the end of a call. To take it back instead would leave
        # Python 3.11 spinning in the next function that is traced.
        time.monotonic()


@contextmanager
def watched() -> Iterator[Guard]:
    """Give a guard for the calls of this thread. A signal also stops waits and long arithmetic."""
    is_main = threading.current_thread() is threading.main_thread()
    if is_main and hasattr(signal, "setitimer") and _is_alarm_free():
        guard = Guard()
        signal.signal(signal.SIGALRM, guard._on_timer)
        try:
            yield guard
        finally:
            signal.signal(signal.SIGALRM, signal.SIG_DFL)
        return
    guard = _Watched()
    watchdog = threading.Thread(target=guard.watch, name="srdatalog watchdog", daemon=True)
    watchdog.start()
    try:
        yield guard
    finally:
        guard.finished.set()
        watchdog.join()


def _is_alarm_free() -> bool:
    is_blocked = signal.SIGALRM in signal.pthread_sigmask(signal.SIG_BLOCK, ())
    is_default = signal.getsignal(signal.SIGALRM) is signal.SIG_DFL
    return is_default and not is_blocked and not signal.getitimer(signal.ITIMER_REAL)[0]
