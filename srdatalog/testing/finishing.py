"""Finding a faulty rewrite in a dialect that the predicate cannot read.

Most rewrites are optional. So their stage can be cut short at any step, and the later stages then
take the program to where the predicate reads it.
"""

from bisect import bisect_left
from collections.abc import Iterator
from functools import cache
from itertools import product
from typing import NamedTuple

from srdatalog.ir.core import Firing

from .narrowing import Judge, Window
from .replay import Log, Replay


class Turn(NamedTuple):
    """The first rewrite with which the pipeline ends badly, and how it ends without and with it."""

    firing: Firing
    without: Log
    including: Log

    @property
    def suspects(self) -> list[str]:
        """The rewrite may only have built an op that a later rule gets wrong."""
        sound = {(firing.rule, type(firing.op)) for firing in self.without.firings}
        new = (f.rule for f in self.including.firings if (f.rule, type(f.op)) not in sound)
        return list(dict.fromkeys([self.firing.rule, *new]))


class _Cut:
    """One round of a rewrite stage, cut short at some step and finished by the `rest`."""

    def __init__(self, judge: Judge, replay: Replay, rest: Replay, log: Log, number: int) -> None:
        self._judge, self._replay, self._rest, self._log = judge, replay, rest, log
        self._steps, self._start = log.steps_of(number), log.start_of(number)
        self._finish = cache(self._finished)

    def starts_well(self) -> bool:
        return self._ends_well(self._steps[0])

    def turn(self) -> Turn | None:
        steps = self._steps
        if self._ends_well(steps[-1]):
            return None
        step = steps[bisect_left(steps, True, key=lambda step: not self._ends_well(step))]
        if not self._finish(step).result.report.ok:
            return None  # The later stages need more of the rewriting than this.
        return Turn(self._log.firings[step - 1], self._finish(step - 1), self._finish(step))

    def _finished(self, step: int) -> Log:
        if step == self._steps[0]:
            return self._rest.run(self._start)
        return self._rest.run(self._replay.run(self._log.start_of(0), step).result.program)

    def _ends_well(self, step: int) -> bool:
        result = self._finish(step).result
        return result.report.ok and bool(self._judge.ask(result.program))


def find_turn(judge: Judge, replay: Replay, window: Window) -> Turn | None:
    """Prefer a result that is wrong to one that may only lack a rewrite, and so cannot be read."""
    unread = None
    for turn in _turns(judge, replay, window):
        if judge.ask(turn.including.result.program) is False and not judge.rejects_strangers:
            return turn
        unread = unread or turn
    return unread


def _turns(judge: Judge, replay: Replay, window: Window) -> Iterator[Turn]:
    """Look first with as little later rewriting as can be, which would redo what was cut off."""
    log = window.log
    rounds = range(window.first, min(window.last, len(log.ends)))
    rewriting = [n for n in rounds if log.begun[n].kind == "rewrite" and len(log.steps_of(n)) > 1]
    for is_lean, number in product((True, False), rewriting):
        rest = replay.after(log.begun[number], log.begun[number : window.last + 1])
        choices = _dispensable(replay, log, number) if is_lean else [set[str]()]
        cuts = (_Cut(judge, replay, rest.without(dropped), log, number) for dropped in choices)
        if (cut := next(filter(_Cut.starts_well, cuts), None)) and (turn := cut.turn()):
            yield turn


def _dispensable(replay: Replay, log: Log, number: int) -> Iterator[set[str]]:
    """Yield sets of rewrites that the later stages might do without, the largest first."""
    steps = log.steps_of(number)
    fired = dict.fromkeys(firing.rule for firing in log.firings[steps[0] : steps[-1]])
    yield replay.optional_rules() | fired.keys()
    yield set(fired)
    yield from ({rule} for rule in fired if len(fired) > 1)
