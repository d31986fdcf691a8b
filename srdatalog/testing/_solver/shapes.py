"""Building the ops that a rule fires on: an operand stays a hole until the rule looks at it."""

import copy
import heapq
import itertools
import traceback
from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import suppress
from enum import Enum
from functools import cache
from typing import NamedTuple, NoReturn

from srdatalog.ir.core import Op
from srdatalog.ir.core._ops import field_types, layout_of

from .._isolation.guard import Guard
from .._programs.sorts import Option, Sort, any_of, fields_of
from ..context import Context
from .numbers import Path, TooLarge
from .problem import Problem, limits
from .queries import Queries
from .terms import Term, Values

_MOST_FORMS = 256  # Of one class.
_MOST_OPS = 24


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


class Form(NamedTuple):
    """An op class, and a value for each field. A `Sort` among them stands for a new hole."""

    cls: type[Op]
    row: tuple[object, ...]

    def build(self) -> Op:
        make: Callable[..., Op] = self.cls
        return make(**dict(zip(fields_of(self.cls), map(_with_holes, self.row), strict=True)))


def _with_holes(value: object) -> object:
    if type(value) is tuple:
        return tuple(map(_with_holes, value))
    return Hole(value) if isinstance(value, Sort) else value


class _Guess(NamedTuple):
    """`op` with other `values`, or with a `filling` in one `hole`."""

    op: Op
    known: int  # How many of the rule's branches have been tried both ways.
    values: Values
    hole: Hole | None = None
    filling: Form | Hole | None = None


class Shapes:
    def __init__(self, problem: Problem, queries: Queries, guard: Guard) -> None:
        self._problem, self._queries, self._guard = problem, queries, guard
        self._context = Context(state=copy.deepcopy(problem.state), config=problem.config)
        self._forms, self.literals = cache(self._forms_of), cache(self._literals_of)
        self._pins: dict[Term, list[int]] = {}
        self._asked: Counter[Hashable] = Counter()  # By the place in the rule's code.
        self._order, self._rank = itertools.count(), 0
        self.waiting: list[tuple[int, int, _Guess]] = []
        root = Hole(any_of(problem.rule.matches))
        self._push(0, *(_Guess(root, 0, {}, root, form) for form in self._forms(root.sort)))

    def step(self) -> Op | None:
        """Call the rule once. Return the op if it has fired or raised, and no hole is left."""
        self._rank, _, guess = heapq.heappop(self.waiting)
        path = Path(guess.values, self._pins)
        try:
            op, is_done = self._guard.call(lambda: self._attempt(guess, path))
        except (Exception, Asked, TooLarge):  # The op's class has refused, or the rule hangs.
            return None
        finally:
            path.is_over = True
        conditions = list(path.conditions.items())
        for at, (term, outcome) in list(enumerate(conditions))[guess.known :]:
            wanted = [*conditions[:at], (term, not outcome)]
            answers = (self._queries.answer(wanted, path.values, level) for level in range(4))
            if found := next((x.values for x in answers if x.is_final), None):
                self._push(self._rank, _Guess(op, at + 1, path.values | found))
        return op if is_done else None

    def _attempt(self, guess: _Guess, path: Path) -> tuple[Op, bool]:
        met: list[Op] = []

        def swap(op: Op, sort: Sort) -> Op:
            if op is guess.hole and (filling := guess.filling) is not None:
                op = filling if isinstance(filling, Op) else filling.build()
            met.append(op)
            return op

        op, fillings = self._problem.symbolic(guess.op, path, swap), list[Form | Hole]()
        rank, hole = self._rank, next((x for x in met if type(x) is Hole), None)
        try:
            with suppress(Exception):  # Perhaps only for a hole, or for want of surroundings.
                if self._problem.rule.apply(op, self._context) is None:
                    return op, False
            fillings += (self.literals(hole.sort) or self._forms(hole.sort)) if hole else ()
        except Asked as asked:
            # A place that has seldom asked goes first, or a recursive helper would take all turns.
            frames = traceback.walk_tb(asked.__traceback__)
            self._asked[place := frozenset((x.f_code, x.f_lasti) for x, _ in frames)] += 1
            rank, hole, other = self._asked[place], asked.hole, asked.compared
            fillings += [other, *self.literals(hole.sort)] if other else self._forms(hole.sort)
        if len(met) <= _MOST_OPS:
            self._push(rank, *(_Guess(op, len(path.conditions), {}, hole, x) for x in fillings))
        return op, hole is None

    def _literals_of(self, sort: Sort) -> list[Form]:
        """List the leaves that hold an integer. One of them can take the place of any operand."""
        return [form for form in self._forms(sort) if self._is_literal(form.cls)]

    def _is_literal(self, cls: type[Op]) -> bool:
        options = (option for sort in fields_of(cls).values() for option in sort.options)
        return not layout_of(cls).operand_fields and any(map(self._problem.is_variable, options))

    def _push(self, rank: int, *guesses: _Guess) -> None:
        for guess in guesses:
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
