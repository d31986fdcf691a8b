"""Finding a faulty lowering with a predicate that reads only whole programs.

The input is shrunk twice, always so that the predicate holds before the stages: a subtree gives
way to one of its parts, or to the literal that it evaluates to. Shrinking freely leaves the
*bare* program, which only states the answer. Shrinking while the result stays wrong leaves the
*witness*. The rules that fire on the witness are suspect, less those that the bare program clears.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, islice, product

from srdatalog.ir.core import Op, Position, children, walk, walk_paths
from srdatalog.ir.core._ops import bottom_up

from .narrowing import Judge
from .replay import Log, Replay
from .tracing import Watched
from .variants import Editor, make_literal, may_be_literal, substitute, value_of

_BUDGET = 400_000  # Ops in all the variants of one search, so that a large input ends it early.
_MOST_GUESSES = 48
_SMALL = 50  # The literals of a witness are varied only if it has fewer ops than this.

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


class Reducer:
    def __init__(self, judge: Judge, replay: Replay, program: Op) -> None:
        self._judge, self._replay, self._input = judge, replay, program
        self._predicate = Watched(judge.predicate, program)
        self._editor = Editor()
        self._budget, self._size = _BUDGET, _size(program)
        self._result_class = type(replay.run(program).result.program)
        self._passing: list[Trial] = []

    def reduce(self) -> Reduction | None:
        whole = self._try(self._input)
        if whole is None or whole.passed:
            return None  # These stages go wrong only after the earlier ones.
        bare = self._shrink(whole, self._literal_classes(), lambda trial: True)
        leaves = [p for p in islice(walk_paths(bare.program), _SMALL) if not children(p.op)]
        answer = leaves[0] if len(leaves) == 1 and may_be_literal(type(leaves[0].op)) else None
        literals = [type(answer.op)] if answer else []
        witness = bare
        if bare.passed:
            witness = self._shrink(whole, literals, lambda trial: not trial.passed)
        site, cleared = None, set[_Case]()
        if answer and bare.passed and _size(witness.program) < _SMALL:
            self._budget = _BUDGET
            for op in bottom_up(witness.program):
                if failing := self._on_its_own(op, answer, is_root=op is witness.program):
                    witness, site = failing[0], self._editor.origin(op)
                    cleared = self._cleared(op, failing, bare, answer)
                    break
        cases = [case for case in witness.cases if case not in cleared] or witness.cases
        doubt = {case for trial in self._passing for case in trial.cases}
        cases.sort(key=lambda case: (bare.passed and case in bare.cases, case in doubt))
        rules = list(dict.fromkeys(rule for rule, _ in cases))
        return Reduction(witness, rules, site, self._passing)

    def _try(self, variant: Op | None) -> Trial | None:
        self._budget -= self._size
        if variant is None or self._budget < 0 or not self._predicate.ask(variant):
            return None
        if not self._replay.driver.verify(variant).ok:
            return None
        log = self._replay.run(variant)
        if not log.result.report.ok:
            return None
        answer = self._predicate.ask(log.result.program)
        unread = answer is None or (not answer and self._judge.rejects_strangers)
        if unread and type(log.result.program) is not self._result_class:
            return None  # Without its usual root, the result may just be no whole program.
        trial = Trial(variant, log, bool(answer))
        if answer and len(self._passing) < 100:
            self._passing.append(trial)
        return trial

    def _literal_classes(self) -> list[type[Op]]:
        owners = self._replay.driver.compiler._op_owners()
        used = dict.fromkeys(map(type, walk(self._input)))
        dialects = set(map(owners.get, used))
        classes = dict.fromkeys([*used, *(cls for cls in owners if owners[cls] in dialects)])
        return list(filter(may_be_literal, classes))

    def _shrink(
        self, best: Trial, literals: Sequence[type[Op]], keep: Callable[[Trial], bool]
    ) -> Trial:
        """Sweep the program from the top, until a whole sweep finds nothing to simplify."""
        self._budget, self._size = _BUDGET, _size(best.program)
        done, changed = 0, False
        while self._budget > 0:
            for position in islice(walk_paths(best.program), done, None):
                if smaller := next(filter(keep, self._simpler(position, literals)), None):
                    best, changed, self._size = smaller, True, _size(smaller.program)
                if smaller or self._budget <= 0:
                    break
                done += 1
            else:
                if not changed:
                    break
                done, changed = 0, False
        return best

    def _simpler(self, position: Position, literals: Sequence[type[Op]]) -> Iterator[Trial]:
        op = position.op
        if type(op) not in literals:
            guesses = (make_literal(cls, v) for v, cls in product(self._guesses(op), literals))
            trials = (self._try(self._editor.put(position, x)) for x in guesses if x is not None)
            yield from islice(filter(None, trials), 3)  # Where the value is unused, any will do.
        parts = [*children(op), *(part for child in children(op) for part in children(child))]
        for part in (None, *parts[:16]):
            if trial := self._try(self._editor.put(position, part)):
                yield trial

    def _guesses(self, op: Op) -> Iterator[object]:
        known = self._predicate.values
        own, others = known.get(id(self._editor.origin(op)), {}), islice(reversed(known[None]), 24)
        return islice(dict.fromkeys([*reversed(own), *others, *range(24)]), _MOST_GUESSES)

    def _on_its_own(self, op: Op, answer: Position, *, is_root: bool) -> list[Trial]:
        """Return failing programs that consist of `op`, with literals that make it the answer."""
        cls, value = type(answer.op), value_of(answer.op)
        if type(op) is cls:
            return []
        values = [value]
        if isinstance(value, int | float):
            values += [0, 1, value + 1, value - 1, 2, value + 2, value - 2, 3, -1, -value]
        pool = [x for v in dict.fromkeys(values) if (x := make_literal(cls, v)) is not None]
        literals = [leaf for leaf in walk(op) if type(leaf) is cls]
        self._size = _size(op)
        choices = [*product(pool, repeat=min(len(literals), 3)), literals]
        variants = (substitute(op, dict(zip(map(id, literals), c, strict=False))) for c in choices)
        trials = (self._try(x if is_root else self._editor.put(answer, x)) for x in variants)
        return list(islice((trial for trial in trials if trial and not trial.passed), 24))

    def _cleared(self, op: Op, failing: list[Trial], bare: Trial, answer: Position) -> set[_Case]:
        """Clear the rules for literals, and for the ops around them, where there is evidence."""
        cls, value = type(answer.op), value_of(answer.op)
        inner = {(f.rule, type(f.op)) for f in bare.log.firings if not children(f.op)}
        used = [{value_of(x) for x in walk(t.program) if type(x) is cls} - {value} for t in failing]
        any_literals_do = not all(used) or any(a.isdisjoint(b) for a, b in combinations(used, 2))
        path = answer.path
        others_do_not = all(type(child) is cls for child in children(op)) and any(
            position.path == path and children(position.op)
            for trial in self._passing
            for position in islice(walk_paths(trial.program), _SMALL)
        )
        outer = set(bare.cases) - inner
        return (inner if any_literals_do else set()) | (outer if others_do_not else set())


def _size(program: Op) -> int:
    return sum(1 for _ in walk(program))
