"""Running a rule and the evaluator on `numbers`, and asking z3 to turn each branch they take."""

import heapq
import itertools
import operator
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from random import Random
from typing import NamedTuple

from srdatalog.ir.core import Op, walk
from srdatalog.ir.core._ops import layout_of

from .._isolation.guard import Guard, Stuck
from .._programs.sorts import Sort
from ..findings import Unknown
from .numbers import Path, TooLarge
from .problem import Problem, Swap
from .queries import LIMITS, Queries
from .shapes import Shapes
from .terms import Condition, Term, Values

_MOST_OPS, _MOST_INPUTS = 200, 8
_WELCOME = 3  # So many programs are proposed only because the rule fires on them.
# Work, at about 1 for a microsecond.
_CALL, _RUN, _OP, _STEP, _HANG = 150, 400, 40, 8, 1_000_000
_Tree = dict[Condition, "_Tree"]


class _Branch(NamedTuple):
    """A way that no run has taken. The cheapest goes first, and then one that tests the result."""

    level: int
    is_early: bool
    number: int  # No two have the same, so a comparison ends here.
    conditions: Sequence[Condition]
    values: Values


@dataclass(eq=False)
class _Template:
    """A program whose integers may take any values."""

    program: Op
    size: int
    weight: int  # Its work counts so many times.
    waiting: list[_Branch]
    work: int = 0
    seen: _Tree = field(default_factory=dict)
    pins: dict[Term, list[int]] = field(default_factory=dict)


class Solver:
    """Proposes programs for one rule. `work` is the same on every machine."""

    def __init__(self, problem: Problem, guard: Guard) -> None:
        self._problem, self._guard, self._random = problem, guard, Random(problem.seed)
        self._queries = Queries(problem.seed)
        self._shapes = Shapes(problem, self._queries, guard)
        self._templates: dict[Op, _Template] = {}
        self._host: tuple[Op, Op] | None = None  # A program, and the op that a shape may replace.
        self._order = itertools.count(1)
        self.work = self._shaping = self._judged = 0
        self.served = 0  # As `work`, but a retry counts more, since it seldom finds anything.

    @property
    def is_idle(self) -> bool:
        return not (self._can_shape() or any(x.waiting for x in self._templates.values()))

    def offer(self, program: Op) -> None:
        """Take a valid program on which the rule fires, or declines only for its numbers."""
        sites = (x for x in walk(program) if isinstance(x, self._problem.rule.matches))
        self._host = self._host or next(((program, site) for site in sites), None)
        self._add(program, self._literals(), 4)  # A shape has only what the rule needs,
        self._add(program, None, 16)  # and a literal mostly does for a variable.

    def step(self) -> Op | None:
        """Give a turn to the search for shapes, which gets a quarter, or else to a template."""
        busy = (x for x in self._templates.values() if x.waiting)
        template = min(
            busy, key=lambda x: x.work * x.weight * 3 ** x.waiting[0].level, default=None
        )
        if self._can_shape() and (template is None or 4 * self._shaping < self.work):
            template = None
        started, asked, hangs = self.work, self._queries.work, self._guard.hangs
        is_retry = template is not None and template.waiting[0].level > 0
        found = self._follow(template) if template else self._shape()
        self.work += _CALL + self._queries.work - asked + _HANG * (self._guard.hangs - hangs)
        self.served += (self.work - started) * (4 if is_retry else 1)
        if template:
            template.work += self.work - started
        else:
            self._shaping += self.work - started
        return found

    def _can_shape(self) -> bool:
        is_root = issubclass(self._problem.rule.matches, self._problem.roots)
        return bool(self._shapes.waiting) and (is_root or self._host is not None)

    def _shape(self) -> Op | None:
        if self._can_shape() and (op := self._shapes.step()) is not None:
            host, site = (op, op) if isinstance(op, self._problem.roots) else self._host or (op, op)
            self._add(host, lambda old, _: op if old is site else old)
        return None

    def _literals(self) -> Swap:
        """An input is the user's to give, but a literal in a variable's place may be any number."""
        literals: dict[Op, Op] = {}

        def swap(op: Op, sort: Sort) -> Op:
            forms = self._shapes.literals(sort)
            if layout_of(type(op)).operand_fields or not forms or type(op) is forms[0].cls:
                return op
            return literals.setdefault(op, forms[0].build())

        return swap

    def _add(self, program: Op, swap: Swap | None, handicap: int = 1) -> None:
        if (size := len(list(itertools.islice(walk(program), _MOST_OPS)))) == _MOST_OPS:
            return
        self.work += 2 * _OP * size
        numbers = itertools.count()
        with suppress(Exception):  # An op's class may refuse the swap, or those numbers.
            key = program = self._problem.concrete(program, swap)
            with suppress(Exception):
                key = self._problem.rebuilt(program, lambda *_: next(numbers))
            new = _Template(program, size, handicap * size, [_Branch(0, False, 0, (), {})])
            known = self._templates.setdefault(key, new)
            known.weight = min(known.weight, new.weight)

    def _follow(self, template: _Template) -> Op | None:
        branch = heapq.heappop(template.waiting)
        values = branch.values
        if branch.conditions:
            answer = self._queries.answer(branch.conditions, values, branch.level)
            self.work += _STEP * len(branch.conditions)
            if answer.values is None:
                if not answer.is_final and branch.level + 1 < len(LIMITS):
                    heapq.heappush(template.waiting, branch._replace(level=branch.level + 1))
                return None
            values = values | answer.values
        path = Path(values, template.pins)
        try:
            return self._guard.call(lambda: self._run(template, path))
        except (Stuck, TooLarge):
            return None
        finally:
            path.is_over = True
            self.work += _RUN + _OP * template.size + _STEP * path.steps

    def _run(self, template: _Template, path: Path) -> Op | None:
        """Run once, note the other way of each branch, and return the program if it is suspect."""
        problem, result, is_tried, is_suspect = self._problem, None, False, False
        with suppress(Exception):  # If it is tried, and has no result, then the rule has raised.
            if is_tried := bool(problem.valid(program := problem.symbolic(template.program, path))):
                is_tried = (result := problem.run(program)) is not None
        self._note(template, path, len(shared := path.conditions))
        agree, count = problem.agree or operator.eq, min(len(problem.inputs), _MOST_INPUTS)
        for given in self._random.sample(problem.inputs, count) if is_tried else ():
            path.conditions, early = dict(shared), None
            self.work += _RUN
            try:
                before = problem.meaning(program, *given)
                early, self._judged = len(path.conditions), self._judged + 1
                is_suspect |= self._judged <= _WELCOME
                is_suspect |= result is None or not agree(before, problem.meaning(result, *given))
            except Exception as error:
                is_suspect |= early is not None and not isinstance(error, Unknown)
            self._note(template, path, len(path.conditions) if early is None else early)
        return problem.concrete(program) if is_suspect else None

    def _note(self, template: _Template, path: Path, early: int) -> None:
        conditions, seen = list(path.conditions.items()), template.seen
        for at, (term, outcome) in enumerate(conditions):
            if (other := (term, not outcome)) not in seen:
                seen[other] = {}
                way = [*conditions[:at], other]
                branch = _Branch(0, at < early, next(self._order), way, path.values)
                heapq.heappush(template.waiting, branch)
            seen = seen.setdefault((term, outcome), {})
