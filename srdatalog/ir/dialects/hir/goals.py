"""The literals of a normal rule, as the join planner sees them."""

from collections.abc import Callable, Iterable, Sequence
from collections.abc import Set as AbstractSet
from dataclasses import dataclass, field
from itertools import takewhile
from typing import TypeVar

from .. import mir
from ..expr import Call, Expr, Function, Var, may_fail, variables
from .clauses import occurrences
from .ops import Constraint, Literal, Reduce

_T = TypeVar("_T")
ORDERINGS = (Function.LESS, Function.LESS_EQUAL, Function.GREATER, Function.GREATER_EQUAL)
_MOST_INVERSIONS = 16  # Each one nests the result deeper, and targets have limits.


@dataclass(eq=False)
class Goal:
    """A literal that is not a positive atom: it runs as soon as its variables are bound."""

    literal: Literal
    position: int
    variables: set[str] = field(init=False)
    may_fail: bool = field(init=False)

    def __post_init__(self) -> None:
        literal = self.literal
        if isinstance(literal, Reduce):
            self.variables = {literal.variable, *literal.group}
        else:
            self.variables = variables(literal)
        self.may_fail = may_fail(literal)


@dataclass(eq=False)
class Access:
    """An atom, and how far it has been matched. The order of that decides the index it needs."""

    name: str
    relation: str
    version: mir.Version
    position: int
    arity: int
    unmatched: dict[int, Expr]  # Arguments, by column.
    matched: list[int] = field(default_factory=list)
    is_open: bool = False
    may_fail: bool = False

    def __post_init__(self) -> None:
        self.all_variables = self.variables

    @property
    def variables(self) -> set[str]:
        return {value.name for value in self.unmatched.values() if isinstance(value, Var)}

    @property
    def index(self) -> mir.Index:
        rest = [column for column in range(self.arity) if column not in self.matched]
        return mir.Index(self.relation, (*self.matched, *rest))

    def advance(self, columns: Sequence[int]) -> tuple[mir.Cursor, tuple[Expr, ...]]:
        """Match `columns` next. Returns the cursor before that, and their arguments."""
        cursor = mir.Cursor(self.name, self.arity, len(self.matched))
        self.matched += columns
        return cursor, tuple(self.unmatched.pop(column) for column in columns)

    def known_columns(self, bound: set[str]) -> list[int]:
        """Return the columns that can be looked up now. A delta has only its declared order."""

        def is_known(column: int) -> bool:
            return not isinstance(value := self.unmatched[column], Var) or value.name in bound

        if self.version is mir.Version.DELTA:
            return list(takewhile(is_known, self.unmatched))
        return list(filter(is_known, self.unmatched))

    def column_of(self, variable: str) -> int:
        return next(
            c for c, v in self.unmatched.items() if isinstance(v, Var) and v.name == variable
        )


class Reach:
    """Where lookups lead: from a variable of an atom to its others, and through equations."""

    def __init__(self, atoms: Iterable[set[str]], conditions: Iterable[Expr]) -> None:
        # For each variable: what else a step from it needs, and what the step gives.
        self._steps: dict[str, list[tuple[set[str], set[str]]]] = {}
        for names in atoms:
            for name in names:
                self._steps.setdefault(name, []).append((set(), names))
        for condition in conditions:
            names = variables(condition)
            for result in (name for name in names if solve(condition, name)):
                for name in names - {result}:
                    self._steps.setdefault(name, []).append((names - {result}, {result}))

    def starting_at(self, names: set[str]) -> set[str]:
        reached, queue = set(names), list(names)
        for name in queue:
            for needs, gives in self._steps.get(name, ()):
                if needs <= reached:
                    queue += gives - reached
                    reached |= gives
        return reached


def connected(items: Iterable[_T], names: Callable[[_T], AbstractSet[str]]) -> list[list[_T]]:
    """Group the items that share names, directly or through others. Their order is kept."""
    listed = [(item, names(item)) for item in items]
    users: dict[str, list[int]] = {}
    for number, (_, used) in enumerate(listed):
        for name in used:
            users.setdefault(name, []).append(number)
    groups, seen = [], set()
    for start in range(len(listed)):
        if start not in seen:
            seen.add(start)
            group = [start]
            for number in group:
                for name in listed[number][1]:
                    new = [other for other in users.pop(name, ()) if other not in seen]
                    seen.update(new)
                    group += new
            groups.append([listed[number][0] for number in sorted(group)])
    return groups


def is_definition(literal: Literal, name: str) -> bool:
    """Tell whether a literal equates the variable `name` with a computed value."""
    match literal:
        case Constraint(Call(Function.EQUAL, (Var(lone), Call()) | (Call(), Var(lone)))):
            return lone == name
    return False


def solve(condition: Expr, name: str) -> Expr | None:
    """Return the one value of `name` for which an equation holds, if it is easy to find.

    Wrapping addition and exclusive or can be undone exactly. That lets a join go from `r(x - 1)`
    to `x` by a lookup, though a program cannot ground a variable this way.
    """
    if not (isinstance(condition, Call) and condition.function is Function.EQUAL):
        return None
    if sum(use.name == name for use in occurrences(condition)) != 1:
        return None
    unknown, value = sorted(condition.arguments, key=lambda side: name not in variables(side))
    for _ in range(_MOST_INVERSIONS):
        if not isinstance(unknown, Call):
            return value
        function, arguments = unknown.function, unknown.arguments
        on_left = name in variables(arguments[0])
        unknown, other = arguments[0 if on_left else -1], arguments[-1 if on_left else 0]
        match function:
            case Function.NEGATE | Function.BIT_NOT:
                value = Call(function, (value,))
            case Function.BIT_XOR:
                value = Call(function, (value, other))
            case Function.ADD:
                value = Call(Function.SUBTRACT, (value, other))
            case Function.SUBTRACT:
                value = (
                    Call(Function.ADD, (value, other))
                    if on_left
                    else Call(function, (other, value))
                )
            case _:
                return None
    return None
