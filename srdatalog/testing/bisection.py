"""`bisect`: which rule broke the program?"""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice, product

from pydantic import BaseModel

from srdatalog.ir.core import Firing, Op, PassDriver, Pipeline, VerificationFailed, children, walk
from srdatalog.ir.core._base import describe_exception, with_hint
from srdatalog.ir.core._ops import bottom_up

from . import _tuning as tuning
from ._blame.elimination import Evidence, Failure
from ._blame.locating import Verdict, Window, first_break, narrowed
from ._blame.replay import Log, Replay, Route
from ._isolation.guard import Guard, Stuck, watched
from ._programs.cursors import ANY_OP, Cursor, Unfit, leaves, put_all, size_of
from ._programs.dictionary import Dictionary
from ._programs.sorts import literals, value_field
from .assertions import ir_diff
from .shrinking import Shrinker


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
        reducer = _Reducer(replay, window.route, judge, guard)
        if (reduction := reducer.reduce(window.rounds[0].before)) is None:
            return None
    witness, suspects = reduction
    if not reducer.has_passed and judge(witness.result.program, False) == "unread":
        return None  # For all that is known, the predicate cannot read any result of these stages.
    if len(suspects) > 1 and (again := _locate(replay, judge, witness)):
        if again.is_direct and len(again.rounds) < len(window.rounds):  # Now it reads more.
            suspects = (_eliminate(replay, judge, again) or [suspects])[0]
        suspects = [rule for rule in suspects if rule in again.rules] or again.rules
    return suspects, witness.program, witness.result.program, reducer.site


class _Reducer:
    """Makes runs that pass and runs that fail, for elimination, from the one input.

    That is shrunk twice, always so that the predicate holds before the stages. Shrinking freely
    leaves the *bare* program, which only states the answer, as `Num(7)` does. Shrinking while the
    result stays wrong leaves the *witness*. Each of its ops is then tried alone in the answer's
    place, as in `Sub(7, 0)`. `site` is the op of the input that the witness grew from, if known.
    """

    def __init__(self, replay: Replay, route: Route, judge: _Judge, guard: Guard) -> None:
        self._replay, self._route, self._judge, self._guard = replay, route, judge, guard
        self.has_passed = False
        self.site: Op | None = None
        self._evidence = Evidence(replay, lambda leaf: True, lambda program, route: None)
        self._origins: dict[int, tuple[Op, Op]] = {}  # A copy, to keep its id, and its original.

    def reduce(self, program: Op) -> tuple[Log, list[str]] | None:
        """Return the witness and the suspects, unless these stages go wrong only after others."""
        started = time.perf_counter()
        self._result_class = type(self._replay.run(program, self._route).result.program)
        self._judge(program, True)
        self._seconds = max(tuning.LEAST_SECONDS, tuning.SLOWER * (time.perf_counter() - started))
        self._literals = _literals_for(self._replay, program, self._judge.predicate)
        whole, passes = self._try(program)
        if whole is None or passes:
            return None
        bare, passes = self._shrunk(whole, may_pass=True)
        failing = [bare]
        if passes:
            self._evidence.passed(bare)
            failing = [self._shrunk(whole, may_pass=False)[0]]
            for op, alone in islice(self._failing_alone(failing[0].program, bare.program), 1):
                if sum(type(x) is type(op) for x in walk(failing[0].program)) == 1:
                    self.site = self._origins.get(id(op), (op, op))[1]
                failing = alone
        failure = Failure(failing[0], failing[0].firings)
        self._evidence.failed(failure)
        [(_, rules)] = self._evidence.blames([failure])
        # A literal that every failing program has, and the bare one lacks, may be lowered wrongly.
        needed = set.intersection(*({*walk(x.program)} for x in failing)) - {*walk(bare.program)}
        rules += [x.rule for x in failure.firings if not children(x.op) and x.op in needed]
        return failing[0], list(dict.fromkeys(rules))

    def _try(self, program: Op) -> tuple[Log | None, bool]:
        """Run a program if it satisfies the predicate, and tell whether its result does too."""

        def attempt() -> tuple[Log | None, bool]:
            replay = self._replay
            if self._judge(program, True) != "holds":
                return None, False
            if not replay.driver.verify(program, config=replay.config).ok:
                return None, False
            if not (result := (log := replay.run(program, self._route)).result).report.ok:
                return None, False
            is_whole = type(result.program) is self._result_class  # Else it may be no program.
            verdict = self._judge(result.program, not is_whole)
            self.has_passed |= verdict == "holds"
            return log if is_whole or verdict != "unread" else None, verdict == "holds"

        with suppress(Stuck):  # An altered program may keep the predicate or a rule busy for ever.
            if self._guard.hangs < 2 * tuning.FEW:
                return self._guard.call(attempt, self._seconds)
        return None, False

    def _shrunk(self, log: Log, *, may_pass: bool) -> tuple[Log, bool]:
        best = log, False

        def is_kept(program: Op) -> bool:
            nonlocal best
            log, passes = self._try(program)
            if log is None or (passes and not may_pass):
                return False
            self._follow(best[0].program, program)
            best = log, passes
            return True

        def offer(cursor: Cursor) -> Iterable[Op]:
            return filter(cursor.sort.accepts, self._literals)

        self._origins.clear()
        shrinker = Shrinker(is_kept, root=ANY_OP, leaves=offer, budget=tuning.OPS_TO_SHRINK)
        shrinker.shrunk(log.program)
        return best

    def _failing_alone(self, witness: Op, bare: Op) -> Iterator[tuple[Op, list[Log]]]:
        """Yield ops of the witness, each with the failing programs in which it is the answer."""
        if max(size_of(witness), size_of(bare)) > tuning.LARGEST_PROGRAM:
            return
        answer, *others = leaves(Cursor(bare).walk())
        if others or not value_field(type(answer.op)):
            return
        for is_deep, op in product((False, True), filter(children, bottom_up(witness))):
            failing: list[Log] = []
            for variant in _varied(op, answer.op, is_deep=is_deep):
                with suppress(Unfit):
                    if len(failing) < tuning.SEVERAL and (op is witness or answer.sort.accepts(op)):
                        log, passes = self._try(variant if op is witness else answer.put(variant))
                        failing += [log] if log and not passes else []
            if failing:
                yield op, failing

    def _follow(self, before: Op, after: Op) -> None:
        """Pair the ops on the way to one edit with their copies."""
        known, pairs = set(map(id, walk(before))), [(before, after)]
        for old, new in pairs:
            if id(new) not in known and type(old) is type(new):
                known.add(id(new))
                self._origins[id(new)] = new, self._origins.get(id(old), (old, old))[1]
                if len(children(old)) == len(children(new)):
                    pairs += zip(children(old), children(new), strict=True)


def _varied(op: Op, answer: Op, *, is_deep: bool) -> Iterator[Op]:
    """Yield an op with literals from which it might make the answer: as operands, or deep down."""
    value = getattr(answer, value_field(type(answer)) or "")
    near = [value]
    if isinstance(value, int | float):
        near += [0, 1, value + 1, value - 1, 2, value + 2, value - 2, 3, -1, -value]
    inner = [x for x in Cursor(op).walk() if isinstance(x.value, Op) and x.sort.accepts(answer)]
    operands = [x for x in inner if sum(isinstance(y.value, Op) for y in x.upwards()) == 2]
    places = ([x for x in inner if value_field(type(x.op))] if is_deep else operands)[:3]
    made = dict.fromkeys(literals(type(answer), near))
    for choice in product(made, repeat=len(places)) if places else ():
        with suppress(Unfit):
            yield put_all(list(zip(places, choice, strict=True)))
    yield from [op] if all(value_field(type(x.op)) for x in places) else ()


def _literals_for(replay: Replay, program: Op, predicate: object) -> list[Op]:
    """They hold the constants of the predicate and of the program, and small numbers."""
    owners, used = replay.driver.compiler._op_owners(), dict.fromkeys(map(type, walk(program)))
    dialects = set(map(owners.get, used))
    classes = dict.fromkeys([*used, *(cls for cls in owners if owners[cls] in dialects)])
    sources = product((Dictionary(predicate), Dictionary(program)), (int, float, str, bool))
    values = [x for found, cls in sources for x in found.values(cls)[: 2 * tuning.FEW]]
    values += range(tuning.SEVERAL)
    return [op for cls in classes for op in dict.fromkeys(literals(cls, values))]
