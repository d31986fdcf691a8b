"""Building the ops that a rule fires on: an operand stays a hole until the rule looks at it."""

import copy
import heapq
import itertools
import traceback
from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from enum import Enum
from functools import cache
from typing import NoReturn

from srdatalog.ir.core import Op, walk
from srdatalog.ir.core._ops import field_types, layout_of

from .._isolation.guard import Guard
from .._programs.sorts import Option, Sort, any_of, fields_of
from ..context import Context
from .numbers import Path, TooLarge
from .problem import Problem, limits
from .queries import Queries
from .terms import Condition, Term, Values

_MOST_FORMS = 64  # Of one class.
_MOST_OPS = 16


class Hole(Op):
    """Any op of a `sort`. Whoever asks what it is, or compares it, is stopped by `Asked`."""

    __slots__ = ("sort",)
    sort: Sort

    def __init__(self, sort: Sort) -> None:
        super().__init__()
        object.__setattr__(self, "sort", sort)

    @property  # type: ignore[misc]  # It is only read, by `isinstance` and `match`.
    def __class__(self) -> type["Hole"]:
        raise Asked(self)

    def __getattr__(self, name: str) -> NoReturn:
        raise AttributeError(name) if name.startswith("__") else Asked(self)

    def __eq__(self, other: object) -> bool:
        if other is not self:
            raise Asked(self, other if type(other) is Hole else None)
        return True

    def __hash__(self) -> NoReturn:
        raise Asked(self)


class Asked(BaseException):
    def __init__(self, hole: Hole, compared: Hole | None = None) -> None:
        self.hole, self.compared = hole, compared


@dataclass(frozen=True)
class Form:
    """An op class, and a value for each field. A `Sort` among them stands for a new hole."""

    cls: type[Op]
    row: tuple[object, ...]

    @property
    def is_literal(self) -> bool:
        """A leaf that holds an integer can take the place of any operand."""
        return int in map(type, self.row) and not layout_of(self.cls).operand_fields

    def build(self) -> Op:
        make: Callable[..., Op] = self.cls
        return make(**dict(zip(fields_of(self.cls), map(_with_holes, self.row), strict=True)))


def _with_holes(value: object) -> object:
    if type(value) is tuple:
        return tuple(map(_with_holes, value))
    return Hole(value) if isinstance(value, Sort) else value


@dataclass(frozen=True)
class _Guess:
    """`op`, with a `filling` in one `hole`, or else with numbers that meet `wanted`."""

    op: Op
    known: int = 0  # How many of the rule's branches have been tried both ways.
    hole: Hole | None = None
    filling: Form | Hole | None = None
    wanted: Sequence[Condition] = ()

    def swap(self, op: Op, sort: Sort) -> Op:
        if op is not self.hole or self.filling is None:
            return op
        return self.filling if isinstance(self.filling, Op) else self.filling.build()


class Shapes:
    def __init__(self, problem: Problem, queries: Queries, guard: Guard) -> None:
        self._problem, self._queries, self._guard = problem, queries, guard
        self.runs = 0
        self._context = Context(state=copy.deepcopy(problem.state), config=problem.config)
        self._forms = cache(self._forms_of)
        self._pins: dict[Term, list[int]] = {}
        self._asked: Counter[Hashable] = Counter()  # By the place in the rule's code.
        self._order, self._rank = itertools.count(), 0
        self.waiting: list[tuple[int, int, _Guess]] = []
        self._refine(root := Hole(any_of(problem.rule.matches)), root, 0, None)

    def step(self) -> Op | None:
        self._rank, _, guess = heapq.heappop(self.waiting)
        values = self._queries.answer(guess.wanted, 0).values if guess.wanted else {}
        if values is None:
            return None
        self.runs += 1
        return self._guard.call(lambda: self._attempt(guess, values))

    def _attempt(self, guess: _Guess, values: Values) -> Op | None:
        """Call the rule once. Return the op if it has fired or raised, and no hole is left."""
        path, op = Path(values, self._pins), guess.op
        try:
            op = self._problem.symbolic(op, path, guess.swap)
        except (Exception, Asked, TooLarge):  # The op's class has refused.
            return None
        try:
            if self._problem.rule.apply(op, self._context) is None:
                return None
        except Asked as asked:
            frames = traceback.walk_tb(asked.__traceback__)
            place = frozenset((frame.f_code, frame.f_lasti) for frame, _ in frames)
            self._refine(op, asked.hole, len(path.conditions), place, asked.compared)
            return None
        except TooLarge:
            return None
        except Exception:  # Perhaps only for a hole, or for want of surroundings.
            pass
        finally:
            path.is_over = True
            conditions = list(path.conditions.items())
            for at, (term, outcome) in list(enumerate(conditions))[guess.known :]:
                wanted = [*conditions[:at], (term, not outcome)]
                self._push(self._rank, _Guess(op, at + 1, wanted=wanted))
        if holes := [x for x in walk(op) if type(x) is Hole]:
            for form in self.literals(holes[0].sort) or self._forms(holes[0].sort):
                self._push(self._rank, _Guess(op, len(conditions), holes[0], form))
            return None
        return self._problem.concrete(op)

    def literals(self, sort: Sort) -> list[Form]:
        return [form for form in self._forms(sort) if form.is_literal]

    def _refine(
        self, op: Op, hole: Hole, known: int, place: Hashable, compared: Hole | None = None
    ) -> None:
        """A place that has seldom asked goes first, or a recursive helper would take all turns."""
        self._asked[place] += 1
        forms: Sequence[Form | Hole] = self._forms(hole.sort)
        if compared is not None:
            forms = [compared, *self.literals(hole.sort)]
        if sum(1 for _ in walk(op)) <= _MOST_OPS:
            for form in forms:
                self._push(self._asked[place], _Guess(op, known, hole, form))

    def _push(self, rank: int, guess: _Guess) -> None:
        heapq.heappush(self.waiting, (rank, next(self._order), guess))

    def _forms_of(self, sort: Sort) -> list[Form]:
        bases = tuple(base for option in sort.options for base in option.type.as_classes() or ())
        forms: list[Form] = []
        for cls in (cls for cls in self._problem.classes if issubclass(cls, bases)):
            choices = [list(self._choices(each)) for each in fields_of(cls).values()]
            rows = itertools.islice(itertools.product(*choices), _MOST_FORMS)
            forms += (Form(cls, row) for row in rows)
        return forms

    def _choices(self, sort: Sort) -> Iterator[object]:
        """Yield values for a field, with a `Sort` for each hole."""
        if (given := self._problem.fixed.get((sort.owner, sort.field))) is not None:
            yield from given
            return
        for option in sort.options:
            yield from self._values(option)

    def _values(self, option: Option) -> Sequence[object]:
        match option.type:
            case _ if self._problem.is_variable(option):
                near = (1, *(end + step for end in limits(option) for step in (0, 1, -1)), 0)
                return [x for x in near if option.bounds.admit(x)][:1]
            case field_types.Choice(values):
                return values
            case field_types.Instance(cls) if issubclass(cls, Op):
                return [any_of(cls)]
            case field_types.Instance(cls) if issubclass(cls, Enum):
                return list(cls)
            case field_types.Many(container, _) if container is tuple:
                items = list(self._choices(option.parts[0]))[:1]
                return [tuple(items * length) for length in range(4)]
        code = getattr(self._problem.rule.apply, "__code__", None)
        words = [x for x in (code.co_consts if code else ()) if isinstance(x, str)]
        return [x for x in (False, True, None, *words) if option.accepts(x)]
