"""`Context`: what a rule can ask of the driver."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Never, NoReturn, TypeVar, cast

from .._base.op import Op, OpClass, display_name
from .._base.wording import brief, with_hint
from .._ops.traversal import Ancestor, Link, bottom_up, children

_T = TypeVar("_T")
_OpT = TypeVar("_OpT", bound=Op)
# Always `None`. Spelled as a union, because mypy objects to using the value of a plain `-> None`.
_Declined = Never | None  # noqa: RUF020


class Memory:
    """What the rules of one run share: state, the names in use, and the results of folds."""

    def __init__(self, state: Iterable[object], names: Callable[[], set[str]] = set) -> None:
        self._state: dict[type, object] = {}
        for value in state:
            if isinstance(value, type) or type(value) in self._state:
                problem = f"state= holds {brief(value)}, a class or a second of its class"
                raise ValueError(with_hint(problem, "pass one instance of each class"))
            self._state[type(value)] = value
        self._find_names = names
        self._names: set[str] | None = None
        self._numbers: Counter[str] = Counter()
        self.climbed: int = 0  # Steps up to a parent that the budget has yet to charge.
        self.folds: dict[object, tuple[dict[int, object], list[Op]]] = {}

    def state(self, cls: type[_T]) -> _T:
        for value in (self._state.get(cls), *self._state.values()):
            if isinstance(value, cls):
                return value
        self._state[cls] = made = cls()
        return made

    def fresh(self, prefix: str) -> str:
        if self._names is None:
            self._names = self._find_names()
        while (name := f"{prefix}_{self._numbers[prefix]}") in self._names:
            self._numbers[prefix] += 1
        self._names.add(name)
        return name


class Context:
    """The second argument of every rule. The driver makes it; so does `srdatalog.testing`.

    A rule that uses `parent`, `enclosing`, `ancestors`, `fresh` or `state` depends on its
    surroundings: each position of a shared op then gets its own answer, and a rewrite that
    declined is asked again after the program has changed.
    """

    __slots__ = ("_at", "_enclosing", "_memory", "_op", "_reason", "_uses")

    _op: Op

    def __init__(self, memory: Memory) -> None:
        self._memory = memory
        self._at: Link = None
        self._uses = 0  # How often the surroundings were used.
        self._reason: str | None = None
        self._enclosing: dict[type, dict[int, tuple[Link, Op | None]]] = {}

    @property
    def parent(self) -> Op | None:
        """The op that holds the matched one, or `None` at the root."""
        return next((ancestor.op for ancestor in self.ancestors()), None)

    def ancestors(self) -> Iterator[Ancestor]:
        """Yield `(op, field, index)` for each op above the matched one, nearest first."""
        self._use_surroundings()
        return (Ancestor(*link[:3]) for link in self._links(self._op, self._at))

    def enclosing(self, cls: OpClass[_OpT]) -> _OpT | None:
        """Return the nearest ancestor of a class, if there is one."""
        self._use_surroundings()
        known = self._enclosing.setdefault(cls, {})  # Keeps a deep program's searches linear.
        passed, found = [], None
        for link in self._links(self._op, self._at):
            if isinstance(link[0], cls) or id(link) in known:
                found = link[0] if isinstance(link[0], cls) else known[id(link)][1]
                break
            passed.append(link)
        known.update((id(link), (link, found)) for link in passed)
        return found if isinstance(found, cls) else None

    def fresh(self, prefix: str) -> str:
        """Return a name that the input does not hold, the same from run to run."""
        self._use_surroundings()
        return self._memory.fresh(prefix)

    def state(self, cls: type[_T]) -> _T:
        """Return the run's one `cls`: the one given to `execute`, or else a new `cls()`."""
        self._use_surroundings()
        return self._memory.state(cls)

    def fold(self, op: Op, fn: Callable[[Op, tuple[_T, ...]], _T]) -> _T:
        """Compute `fn(op, child_results)` bottom-up. Results are kept for the run, by `fn`."""
        stored, alive = self._memory.folds.setdefault(fn, ({}, []))
        results = cast("dict[int, _T]", stored)  # Only `fn` fills the table that it keys.
        for node in bottom_up(op, skip=results.__contains__):
            results[id(node)] = fn(node, tuple([results[id(x)] for x in children(node)]))
            alive.append(node)
        return results[id(op)]

    def decline(self, reason: str) -> _Declined:
        """Return `None`, and keep the reason for traces and `not-lowered` reports."""
        self._reason = reason
        return None

    def lower(self, op: Op, cls: OpClass[_OpT]) -> _OpT:
        """Lower `op` now, and return the one `cls` that it becomes."""
        results = self._lower(op)
        if len(results) != 1:
            self._mismatch(op, f"{len(results)} ops", cls, "use ctx.lower_all")
        return self._expect(op, results[0], cls)

    def lower_all(self, ops: Op | Iterable[Op], cls: OpClass[_OpT]) -> tuple[_OpT, ...]:
        """Lower an op or several now, and return all that they become, each a `cls`."""
        sources = (ops,) if isinstance(ops, Op) else ops
        return tuple([self._expect(op, new, cls) for op in sources for new in self._lower(op)])

    def _expect(self, op: Op, result: Op, cls: type[_OpT]) -> _OpT:
        if not isinstance(result, cls):
            hint = "correct that lowering, or ask for a base class"
            self._mismatch(op, display_name(type(result)), cls, hint)
        return result

    def _mismatch(self, op: Op, became: str, cls: type[Op], hint: str) -> NoReturn:
        raise TypeError(with_hint(mismatch(op, became, cls), hint))

    def _use_surroundings(self) -> None:
        self._uses += 1

    def _links(self, op: Op, at: Link) -> Iterator[tuple[Op, str, int | None, Link]]:
        while at is not None:
            self._memory.climbed += 1
            yield at
            at = at[3]

    def _lower(self, op: Op) -> Sequence[Op]:
        raise RuntimeError("only a lowering can call ctx.lower; register this rule with @lowering")


def mismatch(op: Op, became: str, cls: type[Op]) -> str:
    return f"{display_name(type(op))} lowered to {became}, where one {cls.__name__} was asked for"
