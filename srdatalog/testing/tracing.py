"""Watching a predicate run: how much work it does, and which values it computes."""

import sys
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType

from srdatalog.ir.core import Op


class _Overrun(BaseException):
    """Ends a predicate that runs for too long, whatever it catches."""


class Watched:
    """A predicate that is safe to call on altered programs, which may loop for ever.

    The first call, on `program`, sets the allowance for the later ones. It also reveals what the
    ops evaluate to, if the predicate evaluates them: `values` has the scalars that functions
    returned, under the id of each op among their arguments, and all of them under `None`.
    """

    def __init__(self, predicate: Callable[[Op], object], program: Op) -> None:
        self._predicate = predicate
        self._events = 0
        self.values: defaultdict[int | None, dict[object, None]] = defaultdict(dict)
        with _profiling(self._learn):
            predicate(program)
        self._allowance = 20 * self._events + 20_000

    def ask(self, program: Op) -> bool | None:
        """Return the predicate's answer, or `None` if it raises or does not end."""
        self._events = 0
        try:
            with _profiling(self._count):
                return bool(self._predicate(program))
        except (Exception, _Overrun):
            return None

    def _learn(self, frame: FrameType, event: str, result: object) -> None:
        self._events += 1
        if event == "return" and isinstance(result, int | float | str):
            names = frame.f_code.co_varnames[: frame.f_code.co_argcount]
            ops = [value for value in map(frame.f_locals.get, names) if isinstance(value, Op)]
            for key in (None, *map(id, ops)) if not isinstance(result, bool) else ():
                self.values[key][result] = None

    def _count(self, frame: FrameType, event: str, result: object) -> None:
        self._events += 1
        if self._events > self._allowance:
            raise _Overrun


@contextmanager
def _profiling(function: Callable[[FrameType, str, object], None]) -> Iterator[None]:
    previous = sys.getprofile()
    sys.setprofile(function)
    try:
        yield
    finally:
        sys.setprofile(previous)
