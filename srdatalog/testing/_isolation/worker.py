"""The guard of a forked process, which outlives even a call that it has to be killed for.

The worker keeps a *spare*: a fork of itself that does nothing but wait. If the worker dies in a
call, the spare takes over, repeats the work since it was forked, and skips that call.
"""

import gc
import mmap
import os
import signal
import struct
import time
from collections.abc import Callable
from typing import TypeVar

from .guard import Guard, Stuck
from .processes import end, fork_alone

_T = TypeVar("_T")
_SPARE_AGE = 0.5  # Seconds, after which a new one is forked.
_CALL = struct.Struct("qdd")  # Its number; its limit, or 0 between calls; when it is killed.


class Worker(Guard):
    """One timer interrupts a call after its share of CPU time. A later one kills the process."""

    def __init__(self) -> None:
        super().__init__()
        self._current = mmap.mmap(-1, _CALL.size)  # Forks share it.
        self._number = 0
        self._fatal: dict[tuple[int, bool], Stuck] = {}
        self._spare: tuple[int, int] | None = None  # Its process id, and the pipe it waits on.
        self._spare_until = 0.0
        signal.signal(signal.SIGPROF, self._on_timer)
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, (signal.SIGPROF, signal.SIGALRM))
        gc.freeze()  # A collection would touch, and so copy, all that was inherited.

    def _limited(self, function: Callable[[], _T], seconds: float) -> _T:
        while time.monotonic() > self._spare_until:
            self._renew_spare()
        self._number += 1
        try:
            if fatal := self._fatal.get((self._number, seconds > 1)):
                raise fatal
            return super()._limited(function, seconds)
        except Stuck:
            self._spare_until = 0  # So that no spare has to wait for this call again.
            raise

    def _set_timer(self, seconds: float) -> None:
        last_resort = seconds and 2 * seconds + 0.1
        _CALL.pack_into(self._current, 0, self._number, seconds, time.monotonic() + last_resort)
        signal.setitimer(signal.ITIMER_PROF, seconds)
        signal.setitimer(signal.ITIMER_REAL, last_resort)

    def _renew_spare(self) -> None:
        """If the user's code has started threads since, the older spare stays."""
        waiting, alive = os.pipe()
        if (pid := fork_alone()) == 0:
            for descriptor in (alive, *(self._spare or ())[1:]):
                os.close(descriptor)
            os.read(waiting, 1)  # It returns when the worker has died.
            self._take_over()
        elif pid is None:
            os.close(alive)
        else:
            self.dismiss_spare()
            self._spare = pid, alive
        os.close(waiting)
        self._spare_until = 0 if pid == 0 else time.monotonic() + _SPARE_AGE

    def _take_over(self) -> None:
        number, seconds, killed_at = _CALL.unpack(self._current)
        if not seconds:  # No call is to blame, so the same would happen again.
            os._exit(1)
        self._spare = None
        self._set_timer(0)
        self._fatal[number, seconds > 1] = Stuck(ended_process=time.monotonic() < killed_at)

    def dismiss_spare(self) -> None:
        if self._spare is not None:
            (pid, alive), self._spare = self._spare, None
            end(pid)
            os.close(alive)
