"""Recursion without a depth limit: when one stack is half full, continue on a fresh thread's.

`ctx.lower` recurses through the user's own frames, which no explicit stack can stand in for.
Only one of a run's threads is ever awake, so rules still run one at a time and in order.
"""

import contextvars
import sys
import threading
from collections.abc import Callable
from typing import TypeVar

from .._base.op import Op
from .._ops.traversal import Link

_T = TypeVar("_T")


class OutOfThreads(BaseException):
    """The system would start no further thread. The rules that this passes are not to blame."""


class Stacks:
    """Grants `room`: how many levels a visitor may descend before it asks again."""

    def __init__(self, cancel: Callable[[], None]) -> None:
        self._cancel = cancel
        frames = min(sys.getrecursionlimit(), 1000)
        # A ceiling in frames, and the levels granted below it. Once a thread has had to move on,
        # it gets the higher ceiling, so that many shallow siblings do not start a thread each.
        self._low = (frames // 2, max(1, frames // 28))
        self._high = (frames * 7 // 10, max(1, frames // 120))
        self._limits = self._low

    def deeper(self, visit: Callable[[Op, Link, int], _T], op: Op, at: Link) -> _T:
        ceiling, room = self._limits
        if not _deeper_than(ceiling):
            return visit(op, at, room)
        self._limits = self._low
        result = self._on_new_thread(lambda: visit(op, at, self._low[1]))
        self._limits = self._high
        return result

    def _on_new_thread(self, call: Callable[[], _T]) -> _T:
        results: list[_T] = []
        errors: list[BaseException] = []
        finished = threading.Event()

        def work() -> None:
            try:
                results.append(call())
            except BaseException as error:
                errors.append(error.with_traceback(None))
            finished.set()

        thread = threading.Thread(target=contextvars.copy_context().run, args=(work,), daemon=True)
        try:
            thread.start()
            finished.wait()
        except RuntimeError:
            raise OutOfThreads from None
        except BaseException:  # Ctrl-C reaches only the main thread.
            self._cancel()
            finished.wait(timeout=2)
            raise
        thread.join()
        if errors:
            raise errors.pop()
        return results[0]


def in_one_chunk(call: Callable[[], _T]) -> _T:
    """Make a call whose frames all fit the interpreter's current chunk of stack.

    CPython maps and unmaps a chunk each time that a call crosses the end of one. Where that falls
    among the leaves of a tree, a stage takes three times as long. A huge frame gets a larger chunk.
    """
    return call()


in_one_chunk.__code__ = in_one_chunk.__code__.replace(co_stacksize=33_000)


def _deeper_than(frames: int) -> bool:
    try:
        sys._getframe(frames)
    except ValueError:
        return False
    return True
