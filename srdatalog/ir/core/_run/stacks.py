"""Recursion without a depth limit: when one stack is nearly half full, go on with a new thread's.

Only `ctx.lower` needs this. It recurses through the user's own frames, which no explicit stack can
stand in for. One of a run's threads is awake at a time, so rules still run one by one, in order.
"""

import contextvars
import sys
import threading
from collections.abc import Callable
from types import FrameType
from typing import TypeVar

from .signals import OutOfStack

_T = TypeVar("_T")
_UNSET = object()


class Stacks:
    def __init__(self) -> None:
        # A rule is promised 300 frames, and calls through C may count half as much again.
        self._low = self._ceiling = min(sys.getrecursionlimit(), 1000) * 2 // 5
        self._threads = 0
        self.last: FrameType | None = None  # The frame that last asked, which its callers restore,
        self.depth = 0  # and how many there are up to that one.

    def is_full(self) -> bool:
        """Tell whether the caller has to move on. Only frames since the last call are counted."""
        frame: FrameType | None = sys._getframe(1)
        here, last, count = frame, self.last, 0
        while frame is not last and frame is not None:
            frame, count = frame.f_back, count + 1
        self.last, self.depth = here, count + (0 if frame is None else self.depth)
        return self.depth > self._ceiling

    def are_many(self) -> bool:
        return self._threads > 8

    def run(self, call: Callable[[], _T], interrupt: Callable[[], None]) -> _T:
        """Make a call on a new thread, and keep what it writes to context variables."""
        results: list[_T] = []
        errors: list[BaseException] = []
        finished, context = threading.Event(), contextvars.copy_context()

        def work() -> None:
            try:
                results.append(context.run(call))
            except BaseException as error:
                errors.append(error.with_traceback(None))
            finished.set()

        self._ceiling, self._threads = self._low, self._threads + 1
        try:
            (thread := threading.Thread(target=work, daemon=True)).start()
            finished.wait()
        except (RuntimeError, MemoryError):
            raise OutOfStack from None
        except BaseException:  # Ctrl-C reaches only the main thread.
            interrupt()
            finished.wait(timeout=2)
            raise
        thread.join()
        # This thread may now go a little deeper, so that many siblings do not start one each.
        self._ceiling, self._threads = self._low * 9 // 8, self._threads - 1
        for variable, value in context.items():
            if variable.get(_UNSET) is not value:
                variable.set(value)
        if errors:
            raise errors.pop()
        return results[0]
