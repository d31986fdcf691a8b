"""The guard of a forked process, which outlives even a call that it has to be killed for.

The worker keeps a *spare*: a fork of itself that does nothing but wait. If the worker dies in a
call, the spare takes over, repeats the little work since it was forked, and skips that call.
"""

import gc
import mmap
import os
import resource
import signal
import struct
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from .guard import Guard, Interrupt, Stuck

_T = TypeVar("_T")
_SPARE_AGE = 0.5  # Seconds, after which a new one is forked.
_MEMORY = 512 * 2**20  # Bytes that the worker may add to what it was forked with.
_CALL = struct.Struct("qdd")  # Its number, or 0 between calls; its limit; when it is killed.


class Worker(Guard):
    """One timer interrupts a call after its share of CPU time. A later one kills the process."""

    def __init__(self) -> None:
        super().__init__()
        self._current = mmap.mmap(-1, _CALL.size)  # Forks share it.
        self._number = 0
        self._fatal: dict[tuple[int, bool], Stuck] = {}
        self._spare: tuple[int, int] | None = None  # Its process id, and the pipe it waits on.
        self._spare_until = 0.0
        self._is_armed = False
        self._interrupt: Interrupt | None = None
        signal.signal(signal.SIGPROF, self._expire)
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, (signal.SIGPROF, signal.SIGALRM))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        _limit_memory()
        gc.freeze()  # A collection would touch, and so copy, all that was inherited.

    def _limited(self, function: Callable[[], _T], seconds: float) -> _T:
        if time.monotonic() > self._spare_until:
            self._renew_spare()
        self._number += 1
        if fatal := self._fatal.pop((self._number, seconds > 1), None):
            self._spare_until = 0
            raise fatal
        self._interrupt = None
        with suppress(Interrupt):
            try:
                self._arm(seconds)
                result = function()
            finally:
                self._disarm()
        if self._interrupt:  # Also if the function has caught it.
            self._disarm()
            self._spare_until = 0  # So that no spare has to wait for this call again.
            raise Stuck(self._interrupt)
        return result

    def _arm(self, seconds: float) -> None:
        last_resort = 2 * seconds + 0.1
        _CALL.pack_into(self._current, 0, self._number, seconds, time.monotonic() + last_resort)
        self._is_armed = True
        signal.setitimer(signal.ITIMER_PROF, seconds)
        signal.setitimer(signal.ITIMER_REAL, last_resort)

    def _disarm(self) -> None:
        self._is_armed = False
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.setitimer(signal.ITIMER_REAL, 0)
        _CALL.pack_into(self._current, 0, 0, 0, 0)

    def _expire(self, number: int, frame: object) -> None:
        if self._is_armed:
            self._interrupt = Interrupt()
            raise self._interrupt

    def _renew_spare(self) -> None:
        self.dismiss_spare()
        while self._spare is None:
            waiting, alive = os.pipe()
            if pid := os.fork():
                os.close(waiting)
                self._spare = pid, alive
            else:
                os.close(alive)
                os.read(waiting, 1)  # It returns when the worker has died.
                os.close(waiting)
                self._take_over()
        self._spare_until = time.monotonic() + _SPARE_AGE

    def _take_over(self) -> None:
        number, seconds, killed_at = _CALL.unpack(self._current)
        if not number:  # No call is to blame, so the same would happen again.
            os._exit(1)
        self._disarm()
        self._fatal[number, seconds > 1] = Stuck(ended_process=time.monotonic() < killed_at)

    def dismiss_spare(self) -> None:
        if self._spare is not None:
            (pid, alive), self._spare = self._spare, None
            os.kill(pid, signal.SIGKILL)
            os.close(alive)
            with suppress(ChildProcessError):  # The program may have told the system to reap.
                os.waitpid(pid, 0)


def _limit_memory() -> None:
    """Turn a huge value into a `MemoryError`, on the one system that enforces such a limit."""
    if sys.platform == "linux":
        with suppress(OSError, ValueError):
            used = int(Path("/proc/self/statm").read_text().split()[5]) * mmap.PAGESIZE
            soft, hard = resource.getrlimit(resource.RLIMIT_DATA)
            if soft == resource.RLIM_INFINITY or used + _MEMORY < soft:
                resource.setrlimit(resource.RLIMIT_DATA, (used + _MEMORY, hard))
