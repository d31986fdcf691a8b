"""`Context`: what a rule can ask of the driver."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Never, NoReturn, TypeVar, cast, overload

from pydantic import BaseModel

from .._base.op import Op, OpClass, display_name
from .._base.report import VerificationError
from .._base.wording import brief, with_hint
from .._ops.analysis import Inherited
from .._ops.marks import Namespace
from .._ops.splicing import ops_of
from .._ops.traversal import Ancestor, as_ancestor, fold_into
from .binding import BoundRule
from .frames import OUTSIDE
from .lookout import Lookout
from .lowerer import Lowerer
from .naming import count_uses, look_up
from .scopes import Entry, value_slots
from .walker import Walker

_T = TypeVar("_T")
_DefaultT = TypeVar("_DefaultT")
_OpT = TypeVar("_OpT", bound=Op)
_ModelT = TypeVar("_ModelT", bound=BaseModel)
# Always `None`. Spelled as a union, because mypy objects to using the value of a plain `-> None`.
_Declined = Never | None  # noqa: RUF020
_REQUIRED = object()


class Binding:
    """What `ctx.lookup` finds: the binding of `name`, as it is when the rule reads it."""

    def __init__(self, walker: Lookout, entry: Entry) -> None:
        assert entry.bound is not None
        self._walker, self._entry, self._bound = walker, entry, entry.bound

    @property
    def name(self) -> str:
        """The name that was looked up."""
        return self._bound.key[1]

    @property
    def op(self) -> Op:
        """The binder. If it is an ancestor, this costs what reading that ancestor does."""
        entry = self._entry
        entry.is_read_whole = True
        if entry.frame is None:
            return self._bound.op
        self._walker.current(entry.frame)
        return entry.frame.op

    @property
    def value(self) -> Op | None:
        """The op in the binder's `value` field, if it declares one."""
        frame, name = self._entry.frame, self._bound.mark.value
        if name is None:
            return None
        if frame is not None and frame.plan.layout.field(name).kind == "op":
            slot = value_slots(self._entry)[0]
            if frame.changed and (below := frame.changed.get(slot)) is not None:
                frame.put(slot, self._walker.current(below), below.author)
            value = frame.operands[slot]
        elif isinstance(value := getattr(self.op, name), tuple):
            value = value[self._bound.number] if self._bound.number < len(value) else None
        return value if isinstance(value, Op) else None

    def __repr__(self) -> str:
        return f"<binding of {self.name!r} by {type(self._bound.op).__name__}>"


class Context:
    """The second argument of every rule. The driver makes it; so does `srdatalog.testing`.

    A rewrite sees the program as the firings before it left it. If it declines, it is asked again
    when something that it looked at has changed. A lowering sees the unlowered program.
    """

    __slots__ = ("_walker",)

    def __init__(self, walker: Walker) -> None:
        self._walker = walker

    @property
    def parent(self) -> Op | None:
        """The op that holds the matched one, or `None` at the root."""
        return self.enclosing(Op)

    def ancestors(self) -> Iterator[Ancestor]:
        """Yield `(op, field, index)` for each op above the matched one, nearest first."""
        walker = self._walker
        steps = walker.climb(walker.frame, walker.look(self._rule()))
        return (as_ancestor(*step) for step in steps)

    def enclosing(self, cls: OpClass[_OpT]) -> _OpT | None:
        """Return the nearest ancestor of a class, if there is one."""
        walker = self._walker
        position = walker.look(self._rule())
        holder = position.holder() if cls is Op else position.enclosing(cls)
        if holder is None:
            walker.frame.reach = OUTSIDE
            return None
        return cast("_OpT", walker.read(walker.frame, holder))  # It was found by its class.

    def lookup(self, namespace: Namespace, name: str) -> Binding | None:
        """Return the binding of a name that is visible at the matched op, if there is one."""
        entry = look_up(self._walker, namespace, name)
        return None if entry.bound is None else Binding(self._walker, entry)

    def uses(self, namespace: Namespace, name: str) -> int:
        """Count the references to the matched op's binding of a name, or else the visible one."""
        return count_uses(self._walker, namespace, name)

    def inherited(self, function: Inherited[_T]) -> _T:
        """Return the value that an `@inherited` function hands down to the matched op."""
        if not isinstance(function, Inherited):
            problem = f"ctx.inherited was given {getattr(function, '__name__', brief(function))}"
            raise TypeError(with_hint(problem, "decorate the function with @inherited(root=...)"))
        return cast("_T", self._walker.handed(function, self._rule()))  # As `function` gives it.

    @overload
    def given(self, cls: type[_T]) -> _T: ...
    @overload
    def given(self, cls: type[_T], default: _DefaultT) -> _T | _DefaultT: ...
    def given(self, cls: type[_T], default: object = _REQUIRED) -> object:
        """Return the nearest value of a class that a lowering above passed as `given=`.

        If there is none, return `default`, or without one raise `LookupError`.
        """
        if not isinstance(cls, type):
            problem = f"ctx.given takes a class, not {brief(cls)}"
            raise TypeError(with_hint(problem, "wrap the value in a class of its own"))
        value = self._walker.handed(cls, self._rule())
        if value is None and default is _REQUIRED:
            hint = "pass given= to ctx.lower in a rule above, or a default to ctx.given"
            raise LookupError(with_hint(f"no {cls.__name__} was given to this op", hint))
        return default if value is None else value

    def config(self, cls: type[_ModelT]) -> _ModelT:
        """Return the frozen model of that class in `config=`, or else `cls()`."""
        return self._walker.run.memory.config(cls)

    def fresh(self, prefix: str) -> str:
        """Return a name that the input does not hold, the same from run to run."""
        self._walker.depend_on_anything(self._rule(), may_change=False)
        return self._walker.run.memory.fresh(prefix)

    def state(self, cls: type[_T]) -> _T:
        """Return the run's one `cls`: the one given to `execute`, or else a new `cls()`."""
        self._walker.depend_on_anything(self._rule(), may_change=True)
        return self._walker.run.memory.state(cls)

    def fold(self, op: Op, fn: Callable[[Op, tuple[_T, ...]], _T]) -> _T:
        """Compute `fn(op, child_results)` bottom-up. Results are kept for the run, by `fn`."""
        known = self._walker.run.memory.folds.setdefault(fn, {})
        return fold_into(cast("dict[int, tuple[Op, _T]]", known), op, fn)  # Only `fn` fills it.

    def decline(self, reason: str) -> _Declined:
        """Return `None`, and keep the reason for traces and `not-lowered` reports."""
        frame, rule = self._walker.frame, self._rule()
        if frame.reasons is None:
            frame.reasons = {}
        frame.reasons[rule.id if rule else ""] = reason
        return None

    def report(self, error: VerificationError) -> None:
        """Add a finding about `error.op`, or the matched op. An error fails the stage."""
        if not isinstance(error, VerificationError):
            problem = f"ctx.report takes a VerificationError, not {brief(error)}"
            raise TypeError(with_hint(problem, "write VerificationError(message=...)"))
        self._walker.report(error, self._rule())

    def lower(self, op: Op, cls: OpClass[_OpT], *, given: object = None) -> _OpT:
        """Lower `op` now, and return the one `cls` that it becomes. `given` is for `ctx.given`."""
        walker = self._walker
        if isinstance(walker, Lowerer) and isinstance(op, Op):  # As `_lower`, in one frame less.
            outcome = walker.lower(op, given)
            if isinstance(outcome, cls):
                return outcome
            results: Sequence[Op] = ops_of(outcome)
        else:
            results = self._lower(op, given)
        if len(results) != 1:
            self._mismatch(op, f"{len(results)} ops", cls, "use ctx.lower_all")
        return self._expect(op, results[0], cls)

    def lower_all(
        self, ops: Op | Iterable[Op], cls: OpClass[_OpT], *, given: object = None
    ) -> tuple[_OpT, ...]:
        """Lower an op or several now, and return all that they become, each a `cls`."""
        sources = (ops,) if isinstance(ops, Op) else ops
        return tuple([self._expect(op, x, cls) for op in sources for x in self._lower(op, given)])

    def insert_before(self, cls: OpClass[Op], *ops: Op) -> None:
        """Lower `ops`, and put them before the nearest `cls`: the matched op, or one above it."""
        for op in ops:
            _require_one(op, "insert_before")
        self._lowerer("insert_before").insert_before(cls, ops, self._rule())

    def _rule(self) -> BoundRule | None:
        return self._walker.rule_at_work()

    def _lowerer(self, method: str) -> Lowerer:
        if not isinstance(self._walker, Lowerer):
            problem = f"only a lowering can call ctx.{method}; register this rule with @lowering"
            raise RuntimeError(problem)
        return self._walker

    def _lower(self, op: Op, given: object) -> Sequence[Op]:
        walker = self._lowerer("lower")
        _require_one(op, "lower")
        return ops_of(walker.lower(op, given))

    def _expect(self, op: Op, result: Op, cls: type[_OpT]) -> _OpT:
        if not isinstance(result, cls):
            hint = "correct that lowering, or ask for a base class"
            self._mismatch(op, display_name(type(result)), cls, hint)
        return result

    def _mismatch(self, op: Op, became: str, cls: type[Op], hint: str) -> NoReturn:
        name, rule = display_name(type(op)), self._rule()
        wanted = getattr(cls, "__name__", cls)  # A union has no name.
        problem = f"{name} lowered to {became}, where one {wanted} was asked for"
        if rule is None:
            raise TypeError(with_hint(problem, hint))
        fault = VerificationError(
            code="bad-result", message=f"in {rule.name}, {problem}", hint=hint
        )
        self._lowerer("lower").mismatch(op, fault, rule)


def _require_one(op: object, method: str) -> None:
    if not isinstance(op, Op):
        hint = "see ctx.lower_all" if method == "lower" else "unpack a list with *"
        raise TypeError(f"ctx.{method} takes an op, not {type(op).__name__}; {hint}")
