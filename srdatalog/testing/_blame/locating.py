"""Narrowing a run down to the firings between a program that is good and one that is not."""

from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import chain, product, tee
from typing import Literal, TypeAlias

from srdatalog.ir.core import Firing, Op

from .. import _tuning as tuning
from .replay import Log, Replay, Round, Route

# An evaluator seldom understands every program on the way. If it raises, that counts against a
# program only where it is known to read such IR. Elsewhere the program is "unread".
Verdict: TypeAlias = Literal["holds", "fails", "raises", "unread"]
Judge: TypeAlias = Callable[[Op, bool], Verdict]  # It is told whether a program is half lowered.
BROKEN = ("fails", "raises")


@dataclass(frozen=True)
class Window:
    """`before` is good and `after` is not. The `firings` are those that can have made it so.

    If it is not `is_direct`, the two are the results of the later stages, without and with the
    first of these firings.
    """

    log: Log
    rounds: Sequence[Round]
    firings: Sequence[Firing]
    before: Op
    after: Op
    is_direct: bool = True

    @property
    def rules(self) -> list[str]:
        return list(dict.fromkeys(firing.rule for firing in self.firings))

    @property
    def route(self) -> Route:
        numbers = [each.number for each in self.rounds]
        return replace(self.log.route, first=min(numbers), last=max(numbers))


def first_break(log: Log, verdicts: Sequence[tuple[Round, Verdict]]) -> Window | None:
    """Return the rounds from the last one that ended well to the first that did not."""
    first = 0
    for at, (each, verdict) in enumerate(verdicts):
        if verdict == "holds":
            first = at + 1
        elif verdict in BROKEN:
            rounds = [x for x, _ in verdicts[first : at + 1]]
            firings = [firing for x in rounds for firing in x.firings]
            return Window(log, rounds, firings, rounds[0].before, each.after or each.before)
    return None


def narrowed(replay: Replay, judge: Judge, window: Window) -> Window:
    window = _by_steps(replay, judge, window)
    if len(window.firings) < 2:
        return window
    turns, again = tee(_turns(replay, judge, window))
    failing = (x for x in turns if judge(x.after, False) == "fails")
    return next(chain(failing, again), window)  # What only raises may only lack a rewrite.


def _by_steps(replay: Replay, judge: Judge, window: Window) -> Window:
    """Stop the run after a firing, and judge the program as it stands."""
    log, untried, unread = window.log, list(window.firings[:-1]), 0
    in_order = len(untried) <= tuning.MANY  # That also finds a break that heals again.
    while untried and (in_order or unread < tuning.SEVERAL):
        firing = untried.pop(0 if in_order else len(untried) // 2)
        verdict, program = verdict_at(replay, judge, log, firing)
        unread = unread + 1 if verdict == "unread" else 0
        at = firing.step - window.firings[0].step + 1
        if verdict == "holds":
            window = replace(window, firings=window.firings[at:], before=program)
        elif verdict in BROKEN:
            window = replace(window, firings=window.firings[:at], after=program)
        untried = [x for x in untried if window.firings[0].step <= x.step < window.firings[-1].step]
    return window


def verdict_at(replay: Replay, judge: Judge, log: Log, firing: Firing) -> tuple[Verdict, Op]:
    own = log.round_of(firing)
    if own.after and firing is own.firings[-1]:
        return judge(own.after, False), own.after
    stopped = replay.run(log.program, log.route, firing.step)
    verdict = judge(stopped.result.program, own.is_lowering)
    is_whole = stopped.result.report.ok and (not own.is_lowering or stopped.shows_all_steps())
    return verdict if is_whole else "unread", stopped.result.program


def _turns(replay: Replay, judge: Judge, window: Window) -> Iterator[Window]:
    """Find a faulty rewrite in IR that cannot be read: cut its stage short, and run the rest.

    The rest first runs with as few rewrites as it can, since they would redo what was cut off.
    """
    rewriting = [x for x in window.rounds[:-1] if x.firings and not x.is_lowering]
    for is_lean, own in product((True, False), rewriting):
        last = max(x.number for x in window.rounds[window.rounds.index(own) :])
        rest = replace(window.log.route, first=own.number + 1, last=last)
        fired = {firing.rule: None for firing in own.firings}.keys()
        lean = [replay.optional | fired, set(fired), *({x} for x in fired if len(fired) > 1)]
        for dropped in lean if is_lean else [set[str]()]:
            starts_well, turn = _turn(replay, judge, window, own, rest.without(dropped))
            yield from filter(None, [turn])
            if starts_well:
                break


def _turn(
    replay: Replay, judge: Judge, window: Window, own: Round, rest: Route
) -> tuple[bool, Window | None]:
    """Tell whether the rest ends well with no firing of a round. If so, find one that spoils it."""
    log, count = window.log, len(own.firings)

    @cache
    def finished(steps: int) -> Log:
        cut = replay.run(log.program, log.route, own.firings[steps - 1].step) if steps else None
        return replay.run(cut.result.program if cut else own.before, rest)

    def ends_badly(steps: int) -> bool:
        result = finished(steps).result
        return not result.report.ok or judge(result.program, False) != "holds"

    if ends_badly(0) or not ends_badly(count):
        return not ends_badly(0), None
    steps = bisect_left(range(count + 1), True, key=ends_badly)
    good, bad = finished(steps - 1), finished(steps)
    if not bad.result.report.ok:
        return True, None  # The later stages need more of the rewriting than this.
    # The rewrite may only have built an op that a later rule gets wrong.
    sound = {(firing.rule, type(firing.op)) for firing in good.firings}
    new = (firing for firing in bad.firings if (firing.rule, type(firing.op)) not in sound)
    firings = [own.firings[steps - 1], *new]
    return True, Window(log, window.rounds, firings, good.result.program, bad.result.program, False)
