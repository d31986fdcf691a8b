"""Narrowing a run down to the steps between a program that is good and one that is not.

A predicate seldom understands every program on the way. So it has three verdicts: true, false,
and `None` for a program that it cannot read.
"""

from collections.abc import Callable
from dataclasses import dataclass

from srdatalog.ir.core import Op, VerificationFailed, walk

from .replay import Log, Replay, StageEnd

_SCANNED = 100  # Up to this many steps are tried in order, which finds a break that heals again.
_MOST_UNREAD = 40  # After this many programs in a row without a verdict, the search ends.


class _Stranger(Op):
    """An op that no predicate knows."""


class Judge:
    def __init__(self, predicate: Callable[[Op], object], replay: Replay) -> None:
        self.predicate = predicate
        self._owners = replay.driver.compiler._op_owners()
        self._readable: set[frozenset[str | None]] = set()  # Mixes of dialects that it accepted.
        # If it rejects what it does not know, a rejection may mean no more than that.
        self.rejects_strangers = self.ask(_Stranger()) is False

    def ask(self, program: Op) -> bool | None:
        try:
            return bool(self.predicate(program))
        except Exception:
            return None

    def accept(self, program: Op) -> None:
        self._readable.add(self._dialects(program))

    def verdict(self, program: Op, *, half_lowered: bool = False) -> bool | None:
        """An exception counts as false in dialects that the predicate is known to read."""
        answer = self.ask(program)
        if answer and not half_lowered:
            self.accept(program)
        if answer or (answer is False and not self.rejects_strangers):
            return answer
        known = not half_lowered and any(map(self._dialects(program).issubset, self._readable))
        return False if known else None

    def _dialects(self, program: Op) -> frozenset[str | None]:
        return frozenset(map(self._owners.get, map(type, walk(program))))


@dataclass
class Window:
    """The predicate holds after step `good`, on `before`, and not after step `bad`, on `after`.

    The same is true of the start of stage number `first` and the end of stage number `last`.
    """

    log: Log
    first: int
    last: int
    good: int
    before: Op
    bad: int
    after: Op


def narrow(judge: Judge, replay: Replay, program: Op) -> Window | None:
    window = _among_stages(judge, replay, program)
    if window is None:
        return None
    untried, unread = list(range(window.good + 1, window.bad)), 0
    in_order = len(untried) <= _SCANNED
    while untried and (in_order or unread < _MOST_UNREAD):
        step = untried.pop(0 if in_order else len(untried) // 2)
        stopped = replay.run(program, step)
        state = stopped.result.program
        lowering = window.log.stages[step - 1].kind == "lowering"
        midway = lowering and step not in (end.steps for end in window.log.ends)
        verdict = judge.verdict(state, half_lowered=midway)
        if verdict and midway and not stopped.shows_all_steps():
            verdict = None
        unread = unread + 1 if verdict is None else 0
        if verdict:
            window.good, window.before = step, state
        elif verdict is False:
            window.bad, window.after = step, state
        untried = [other for other in untried if window.good < other < window.bad]
    return window


def _among_stages(judge: Judge, replay: Replay, program: Op) -> Window | None:
    log = replay.run(program)
    ends, failed = list(log.ends), not log.result.report.ok
    if failed and len(log.firings) > (ends[-1].steps if ends else 0):
        state = replay.run(program, len(log.firings)).result.program
        ends.append(StageEnd(log.stages[-1], len(log.firings), state))
    verdicts = [
        judge.verdict(end.program, half_lowered=n >= len(log.ends) and end.stage.kind != "rewrite")
        for n, end in enumerate(ends)
    ]
    if verdicts and verdicts[-1]:  # All ended well, so an exception on the way was no break.
        verdicts = [
            None if verdict is False and judge.ask(end.program) is None else verdict
            for verdict, end in zip(verdicts, ends, strict=True)
        ]
    elif verdicts and not failed:
        verdicts[-1] = False
    if False not in verdicts:
        if failed:
            raise VerificationFailed(log.result.report) from log.result.cause
        return None
    last = verdicts.index(False)
    first = max((n + 1 for n in range(last) if verdicts[n]), default=0)
    good, before = (ends[first - 1].steps, ends[first - 1].program) if first else (0, program)
    return Window(log, first, last, good, before, ends[last].steps, ends[last].program)
