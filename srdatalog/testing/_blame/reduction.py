"""Making runs that pass and runs that fail, from one input and a predicate that knows its answer.

The input is shrunk twice, always so that the predicate holds before the stages. Shrinking freely
leaves the *bare* program, which only states the answer, as `Num(7)` does. Shrinking while the
result stays wrong leaves the *witness*. Each of its ops is then tried alone in the answer's place,
as in `Sub(7, 0)`.
"""

import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice, product
from typing import NamedTuple

from srdatalog.ir.core import Op, children, walk
from srdatalog.ir.core._ops import bottom_up

from .. import _tuning as tuning
from .._isolation.guard import Guard, Stuck
from .._programs.cursors import ANY_OP, Cursor, Unfit, leaves, put_all, size_of
from .._programs.dictionary import Dictionary
from .._programs.sorts import literals, value_field
from ..shrinking import Shrinker
from .elimination import Evidence, Failure
from .locating import Judge
from .replay import Log, Replay, Route

_SLOWER = 20  # A candidate is given up if it takes so many times as long as the input did,
_LEAST_SECONDS = 0.5  # and longer than this.


class Reduction(NamedTuple):
    witness: Log
    rules: list[str]  # The suspects, the likeliest first.
    site: Op | None  # The op of the input that the witness grew from, if that is known.
    has_passed: bool  # Whether any program did.


class Reducer:
    def __init__(
        self, replay: Replay, route: Route, judge: Judge, predicate: object, guard: Guard
    ) -> None:
        self._replay, self._route, self._judge, self._guard = replay, route, judge, guard
        self._predicate, self._has_passed = predicate, False
        self._evidence = Evidence(replay, lambda leaf: True, lambda program, route: None)
        self._origins: dict[int, tuple[Op, Op]] = {}  # A copy, to keep its id, and its original.

    def reduce(self, program: Op) -> Reduction | None:
        """Return `None` if these stages go wrong only after the earlier ones."""
        started = time.perf_counter()
        self._result_class = type(self._replay.run(program, self._route).result.program)
        self._judge(program, True)
        self._seconds = max(_LEAST_SECONDS, _SLOWER * (time.perf_counter() - started))
        self._literals = _literals_for(self._replay, program, self._predicate)
        whole, passes = self._try(program)
        if whole is None or passes:
            return None
        bare, passes = self._shrunk(whole, may_pass=True)
        failing, site = [bare], None
        if passes:
            self._evidence.passed(bare)
            failing = [self._shrunk(whole, may_pass=False)[0]]
            for op, alone in islice(self._failing_alone(failing[0].program, bare.program), 1):
                if sum(type(x) is type(op) for x in walk(failing[0].program)) == 1:
                    site = self._origin(op)
                failing = alone
        failure = Failure(failing[0], failing[0].firings)
        self._evidence.failed(failure)
        [(_, rules)] = self._evidence.blames([failure])
        # A literal that every failing program has, and the bare one lacks, may be lowered wrongly.
        needed = set.intersection(*({*walk(x.program)} for x in failing)) - {*walk(bare.program)}
        rules += [x.rule for x in failure.firings if not children(x.op) and x.op in needed]
        return Reduction(failing[0], list(dict.fromkeys(rules)), site, self._has_passed)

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
            self._has_passed |= verdict == "holds"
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

    def _origin(self, op: Op) -> Op:
        return self._origins.get(id(op), (op, op))[1]

    def _follow(self, before: Op, after: Op) -> None:
        """Pair the ops on the way to one edit with their copies."""
        known, pairs = set(map(id, walk(before))), [(before, after)]
        for old, new in pairs:
            if id(new) not in known and type(old) is type(new):
                known.add(id(new))
                self._origins[id(new)] = new, self._origin(old)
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
