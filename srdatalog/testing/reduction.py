"""Finding a faulty lowering with a predicate that reads only whole programs.

The input is shrunk twice, always so that the predicate holds before the stages. Shrinking freely
leaves the *bare* program, which only states the answer, as `Num(7)` does. Shrinking while the
result stays wrong leaves the *witness*. Each of its ops is then tried alone in the answer's place,
as in `Sub(7, 0)`. The rules that fire on the least failing program are suspect, less those that
passing programs clear.
"""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import combinations, islice, product

from srdatalog.ir.core import Op, children, walk
from srdatalog.ir.core._ops import bottom_up

from ._isolation.guard import Guard, Stuck, watched
from ._programs.spots import ANY_OP, Spot, Unfit, put_all, size_of, spots
from .lineage import Lineage
from .literals import Literals, is_literal, like, value_of
from .narrowing import Judge
from .replay import Log, Replay
from .shrinking import Shrinker

_BUDGET = 400_000  # Ops in all the candidates of one shrinking, so that a large input ends it.
_SMALL = 50  # The ops of a witness are tried alone only if it has fewer than this.
_SLOWER = 20  # A candidate is given up if it takes so many times as long as the input did,
_LEAST_SECONDS = 0.5  # and longer than this.
_MOST_HANGS = 10

_Case = tuple[str, type[Op]]  # A rule, and the class of an op that it fired on.


@dataclass(frozen=True)
class Trial:
    """A program that satisfies the predicate, and whether its result does too."""

    program: Op
    log: Log
    passed: bool

    @property
    def cases(self) -> list[_Case]:
        return [(firing.rule, type(firing.op)) for firing in self.log.firings]


@dataclass(frozen=True)
class Reduction:
    witness: Trial
    suspects: list[str]  # The likeliest first.
    site: Op | None  # The op of the input that the witness grew from, if that is known.
    passing: list[Trial]


def reduced(judge: Judge, replay: Replay, program: Op) -> Reduction | None:
    """Return `None` if these stages go wrong only after the earlier ones."""
    with watched() as guard:
        return _Reducer(judge, replay, program, guard).reduce()


class _Reducer:
    def __init__(self, judge: Judge, replay: Replay, program: Op, guard: Guard) -> None:
        self._judge, self._replay, self._input, self._guard = judge, replay, program, guard
        self._literals = Literals(replay.driver.compiler, program, judge.predicate)
        self._passing: list[Trial] = []
        started = time.perf_counter()
        self._result_class = type(replay.run(program).result.program)
        judge.ask(program)
        self._seconds = max(_LEAST_SECONDS, _SLOWER * (time.perf_counter() - started))

    def reduce(self) -> Reduction | None:
        whole = self._try(self._input)
        if whole is None or whole.passed:
            return None
        witness = bare = self._shrink(whole, lambda trial: True, Lineage())
        site, cleared, lineage = None, set[_Case](), Lineage()
        if bare.passed:
            witness = self._shrink(whole, lambda trial: not trial.passed, lineage)
        if bare.passed and (answer := _answer(bare.program)) and size_of(witness.program) < _SMALL:
            for op, failing in self._failing_alone(witness.program, answer):
                if sum(type(x) is type(op) for x in walk(witness.program)) == 1:
                    site = lineage.origin(op)
                witness, cleared = failing[0], self._cleared(failing, bare, answer)
                break
        cases = [case for case in witness.cases if case not in cleared] or witness.cases
        doubt = {case for trial in self._passing for case in trial.cases}
        cases.sort(key=lambda case: (bare.passed and case in bare.cases, case in doubt))
        rules = list(dict.fromkeys(rule for rule, _ in cases))
        return Reduction(witness, rules, site, self._passing)

    def _try(self, program: Op) -> Trial | None:
        """An altered program may keep the predicate or a rule busy for ever."""
        if self._guard.hangs >= _MOST_HANGS or not self._ask(program):
            return None
        try:
            log = self._guard.call(lambda: self._run_if_valid(program), self._seconds)
        except Stuck:
            return None
        if log is None or not log.result.report.ok:
            return None
        answer = self._ask(log.result.program)
        unread = answer is None or (not answer and self._judge.rejects_strangers)
        if unread and type(log.result.program) is not self._result_class:
            return None  # Without its usual root, the result may just be no whole program.
        trial = Trial(program, log, bool(answer))
        if answer and len(self._passing) < 100:
            self._passing.append(trial)
        return trial

    def _ask(self, program: Op) -> bool | None:
        try:
            return self._guard.call(lambda: self._judge.ask(program), self._seconds)
        except Stuck:
            return None

    def _run_if_valid(self, program: Op) -> Log | None:
        is_valid = self._replay.driver.verify(program, config=self._replay.config).ok
        return self._replay.run(program) if is_valid else None

    def _shrink(self, best: Trial, keep: Callable[[Trial], bool], lineage: Lineage) -> Trial:
        def is_kept(program: Op) -> bool:
            nonlocal best
            if (trial := self._try(program)) is None or not keep(trial):
                return False
            lineage.follow(best.program, program)
            best = trial
            return True

        leaves = self._literals.for_spot
        Shrinker(is_kept, root=ANY_OP, leaves=leaves, budget=_BUDGET).shrunk(best.program)
        return best

    def _failing_alone(self, witness: Op, answer: Spot) -> Iterator[tuple[Op, list[Trial]]]:
        """Yield ops of the witness, each with the failing programs in which it is the answer."""
        for choose in (_operands, _literals):
            for op in filter(children, bottom_up(witness)):
                variants = _varied(op, choose(op), answer)
                placed = (x if op is witness else _put(answer, x) for x in variants)
                trials = (self._try(program) for program in placed if program is not None)
                if failing := list(islice((x for x in trials if x and not x.passed), 24)):
                    yield op, failing

    def _cleared(self, failing: list[Trial], bare: Trial, answer: Spot) -> set[_Case]:
        """Clear the rules for literals, and for the ops around them, where there is evidence."""
        assert isinstance(answer.value, Op)
        cls, value = type(answer.value), value_of(answer.value)
        inner = {(f.rule, type(f.op)) for f in bare.log.firings if not children(f.op)}
        used = [{value_of(x) for x in walk(t.program) if type(x) is cls} - {value} for t in failing]
        any_literals_do = not all(used) or any(a.isdisjoint(b) for a, b in combinations(used, 2))
        op = _at(answer, failing[0].program)
        others = (_at(answer, trial.program) for trial in self._passing)
        others_do_not = (
            op is not None
            and all(type(child) is cls for child in children(op))
            and any(other is not None and children(other) for other in others)
        )
        outer = set(bare.cases) - inner
        return (inner if any_literals_do else set()) | (outer if others_do_not else set())


def _answer(bare: Op) -> Spot | None:
    """Find the literal that is the only leaf of a program."""
    if size_of(bare) >= _SMALL:
        return None
    leaves = [x for x in spots(bare) if isinstance(x.value, Op) and not children(x.value)]
    return leaves[0] if len(leaves) == 1 and is_literal(leaves[0].value) else None


def _operands(op: Op) -> list[Spot]:
    found = [x for x in spots(op) if isinstance(x.value, Op)]
    return [x for x in found if sum(isinstance(y.value, Op) for y in x.upwards()) == 2]


def _literals(op: Op) -> list[Spot]:
    return [x for x in spots(op) if is_literal(x.value)]


def _varied(op: Op, places: list[Spot], answer: Spot) -> Iterator[Op]:
    """Yield an op with literals like the answer at the first few of some places, and as it is."""
    assert isinstance(answer.value, Op)
    places = [x for x in places if x.sort.accepts(answer.value)][:3]
    for choice in product(like(answer.value), repeat=len(places)) if places else ():
        try:
            yield put_all(list(zip(places, choice, strict=True)))
        except Unfit:
            continue
    yield from [op] if all(is_literal(x.value) for x in places) else ()


def _put(spot: Spot, op: Op) -> Op | None:
    try:
        return spot.put(op) if spot.sort.accepts(op) else None
    except Unfit:
        return None


def _at(spot: Spot, program: Op) -> Op | None:
    """Return the op that another program has at a spot."""
    try:
        found = spot.within(program).value
    except Unfit:
        return None
    return found if isinstance(found, Op) else None
