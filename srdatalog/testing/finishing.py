"""Finding a faulty rewrite in a dialect that the predicate cannot read.

Rewrites are optional. So their stage can be cut short at any step, and the later stages then take
the program to where the predicate reads it.
"""

from bisect import bisect_left
from functools import cache
from typing import NamedTuple

from srdatalog.ir.core import Firing, Op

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


def find_turn(judge: Judge, replay: Replay, program: Op, window: Window) -> Turn | None:
    ends = window.log.ends
    for number in range(window.first, min(window.last, len(ends))):
        steps = range(ends[number - 1].steps if number else 0, ends[number].steps + 1)
        if ends[number].stage.kind == "rewrite" and len(steps) > 1:
            rest = replay.only(number + 1, window.last)
            if turn := _in_stage(judge, replay, rest, program, steps, window.log):
                return turn
    return None


def _in_stage(
    judge: Judge, replay: Replay, rest: Replay, program: Op, steps: range, log: Log
) -> Turn | None:
    @cache
    def finish(step: int) -> Log:
        return rest.run(replay.run(program, step).result.program)

    def ends_well(step: int) -> bool:
        result = finish(step).result
        return result.report.ok and bool(judge.ask(result.program))

    if not ends_well(steps[0]) or ends_well(steps[-1]):
        return None
    step = steps[bisect_left(steps, True, key=lambda step: not ends_well(step))]
    if not finish(step).result.report.ok:
        return None  # The later stages need more of the rewriting than this.
    return Turn(log.firings[step - 1], finish(step - 1), finish(step))
