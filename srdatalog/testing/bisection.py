"""`bisect`: which rule broke the program?"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from pydantic import BaseModel

from srdatalog.ir.core import Firing, Op, PassDriver, Pipeline, VerificationFailed, walk
from srdatalog.ir.core._base import describe_exception, with_hint

from ._blame.locating import Verdict, Window, first_break, narrowed
from ._blame.reduction import Reducer
from ._blame.replay import Log, Replay
from ._isolation.guard import watched
from .assertions import ir_diff


@dataclass(frozen=True)
class Bisection:
    """How far `bisect` got. The predicate holds on `before`, but not on `after`.

    If `exact`, those two are the whole program on both sides of `firing`. Otherwise the predicate
    could not judge each step, and they are the closest pair that it could, perhaps made smaller.
    `suspects` has the ids of the rules that remain, the likeliest first, and `stages` says where
    they ran. `error` is what the predicate raises on `after`, if anything.
    """

    suspects: tuple[str, ...]
    stages: tuple[str, ...]
    firing: Firing | None = field(repr=False)
    exact: bool
    before: Op = field(repr=False)
    after: Op = field(repr=False)
    error: Exception | None = None

    @property
    def rule(self) -> str | None:
        """The id of the rule at fault, unless several remain suspect."""
        return self.suspects[0] if len(self.suspects) == 1 else None

    @property
    def step(self) -> int | None:
        """The number of the firing at fault, as `opt --trace` and `--stop-at-step` count."""
        return self.firing.step if self.firing else None

    def __str__(self) -> str:
        stages = " or ".join(f'"{name}"' for name in self.stages)
        step = f" at step {self.step}," if self.firing else ""
        lines = [f"{self.rule or 'a rule'} breaks the predicate{step} in stage {stages}"]
        if not self.rule:
            lines.append(f"  suspects: {', '.join(self.suspects)}")
            lines.append("  hint: to narrow these down, let the predicate read the IR in between")
        elif not self.exact:
            lines.append("  found by elimination: the predicate cannot judge the steps in between")
        if self.error:
            lines.append(f"  the predicate raises {describe_exception(self.error)}")
        return "\n".join([*lines, ir_diff(self.before, self.after, "before", "after")])


def bisect(
    driver: PassDriver,
    program: Op,
    pipeline: Pipeline,
    predicate: Callable[[Op], object],
    *,
    state: Iterable[object] = (),
    config: Iterable[BaseModel] = (),
) -> Bisection | None:
    """Find the first rule application after which `predicate(program)` no longer holds.

    Returns `None` if it holds after every stage. The predicate may raise on IR that it cannot
    read. The pipeline runs many times, each time with a deep copy of `state`, and with `config`.
    """
    if not predicate(program):
        problem = "the predicate does not hold for the input, so no rule can have broken it"
        raise ValueError(with_hint(problem, "state what is true before the pipeline runs"))
    if isinstance(config, BaseModel):
        raise TypeError(with_hint("config= is one model, not a list", "write config=[...]"))
    replay = Replay(driver, pipeline, tuple(state), tuple(config))
    judge = _Judge(predicate, driver, program)
    log = replay.run(program, replay.whole)
    if (window := _locate(replay, judge, log)) is None:
        if not log.result.report.ok:
            raise VerificationFailed(log.result.report) from log.result.cause
        return None
    suspects, before, after, site = window.rules, window.before, window.after, None
    exact = window.is_direct and len(window.firings) == 1
    if window.is_direct and not exact and (found := _eliminate(replay, judge, window)):
        fewer, before, after, site = found
        suspects = [rule for rule in fewer if rule in suspects] or suspects
    firings = window.firings
    if not window.is_direct and len(firings) > 1:  # Some of those are of another run.
        firings = [firing for each in window.rounds for firing in each.firings]
    firings = [firing for firing in firings if firing.rule in suspects]
    at_site = [firing for firing in firings if firing.op is site] or firings
    return Bisection(
        suspects=tuple(suspects),
        stages=tuple(dict.fromkeys(log.round_of(firing).stage.name for firing in firings)),
        firing=at_site[0] if len(at_site) == len(suspects) == 1 else None,
        exact=exact,
        before=before,
        after=after,
        error=error if isinstance(error := judge.ask(after), Exception) else None,
    )


class _Stranger(Op):
    """An op that no predicate knows."""


class _Judge:
    """The predicate, and the mixes of dialects that it is known to read."""

    def __init__(self, predicate: Callable[[Op], object], driver: PassDriver, good: Op) -> None:
        self.predicate, self._owners = predicate, driver.compiler._op_owners()
        self._readable = {self._dialects(good)}
        # If it rejects what it does not know, a rejection may mean no more than that.
        self._rejects_strangers = self.ask(_Stranger()) is False

    def ask(self, program: Op) -> bool | Exception:
        try:
            return bool(self.predicate(program))
        except Exception as error:
            return error

    def __call__(self, program: Op, is_partial: bool) -> Verdict:
        if (answer := self.ask(program)) is True:
            self._readable.update([] if is_partial else [self._dialects(program)])
            return "holds"
        if answer is False and not self._rejects_strangers:
            return "fails"
        is_known = not is_partial and any(map(self._dialects(program).issubset, self._readable))
        return "raises" if is_known else "unread"

    def _dialects(self, program: Op) -> frozenset[str | None]:
        return frozenset(map(self._owners.get, map(type, walk(program))))


def _locate(replay: Replay, judge: _Judge, log: Log) -> Window | None:
    rounds, is_partial = [each for each in log.rounds if each.firings], False
    if rounds and rounds[-1].after is None:  # The run has failed, but perhaps a break came first.
        rounds[-1].after = replay.run(log.program, log.route, len(log.firings)).result.program
        is_partial = rounds[-1].is_lowering
    verdicts = [judge(x.after, is_partial and x is rounds[-1]) for x in rounds if x.after]
    if verdicts[-1:] == ["holds"]:  # All ended well, so an exception on the way was no break.
        verdicts = [
            "unread" if x == "raises" and each.after and judge.ask(each.after) else x
            for each, x in zip(rounds, verdicts, strict=True)
        ]
    elif verdicts and log.result.report.ok:
        verdicts[-1] = "fails"
    window = first_break(log, list(zip(rounds, verdicts, strict=True)))
    return window and narrowed(replay, judge, window)


def _eliminate(
    replay: Replay, judge: _Judge, window: Window
) -> tuple[list[str], Op, Op, Op | None] | None:
    """Return the suspects on a smaller program, that program, its result, and where it is from."""
    with watched() as guard:
        reducer = Reducer(replay, window.route, judge, judge.predicate, guard)
        if (reduction := reducer.reduce(window.rounds[0].before)) is None:
            return None
    witness, suspects = reduction.witness, reduction.rules
    if not reduction.has_passed and judge(witness.result.program, False) == "unread":
        return None  # For all that is known, the predicate cannot read any result of these stages.
    if len(suspects) > 1 and (again := _locate(replay, judge, witness)):
        if again.is_direct and len(again.rounds) < len(window.rounds):  # Now it reads more.
            suspects = (_eliminate(replay, judge, again) or [suspects])[0]
        suspects = [rule for rule in suspects if rule in again.rules] or again.rules
    return suspects, witness.program, witness.result.program, reduction.site
