"""`Context`: what a rule can ask of the driver."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import starmap
from typing import Never, NoReturn, TypeVar, cast, overload

from pydantic import BaseModel

from .._base.op import Op, OpClass, display_name
from .._base.report import VerificationError
from .._base.wording import brief, with_hint
from .._ops.analysis import Inherited
from .._ops.marks import Namespace
from .._ops.printer import summarize
from .._ops.traversal import Ancestor, as_ancestor, fold_into
from .engine import Engine
from .nodes import ASIDE
from .questions import Questions, key_of
from .signals import Fault
from .tables import Entry

_T = TypeVar("_T")
_DefaultT = TypeVar("_DefaultT")
_OpT = TypeVar("_OpT", bound=Op)
_ModelT = TypeVar("_ModelT", bound=BaseModel)
# Always `None`. Spelled as a union, because mypy objects to using the value of a plain `-> None`.
_Declined = Never | None  # noqa: RUF020
_REQUIRED = object()


class Binding:
    """What `ctx.lookup` finds: the binding of `name`, as it is when the rule reads it."""

    __slots__ = ("_entry", "_questions")

    def __init__(self, questions: Questions, entry: Entry) -> None:
        self._questions, self._entry = questions, entry

    @property
    def name(self) -> str:
        """The name that was looked up."""
        return self._entry.key[1]

    @property
    def op(self) -> Op:
        """The binder. If it is an ancestor, this costs what reading that ancestor does."""
        return self._questions.binder(self._entry)

    @property
    def value(self) -> Op | None:
        """The op in the binder's `value` field, if it means the same at the matched op.

        It is `None` if the binder declares no value, or if one of the value's free names is bound
        otherwise here, so that moving it would capture that name.
        """
        return self._questions.value(self._entry)

    def __repr__(self) -> str:
        return f"<binding of {self.name!r} by {type(self._entry.bound.op).__name__}>"


class Context:
    """The second argument of every rule. The driver makes it; so does `srdatalog.testing`.

    A rewrite sees the program as the firings before it left it. If it declines, it is asked again
    when something that it looked at has changed. A lowering sees the unlowered program.
    """

    __slots__ = ("_engine", "_lower", "_questions")

    def __init__(self, engine: Engine) -> None:
        self._engine, self._questions = engine, engine.questions()
        self._lower: Callable[[Op, object, int], Sequence[Op]] = engine.lower

    @property
    def parent(self) -> Op | None:
        """The op that holds the matched one, or `None` at the root."""
        return self._questions.enclosing(Op)

    def ancestors(self) -> Iterator[Ancestor]:
        """Yield `(op, field, index)` for each op above the matched one, nearest first."""
        return starmap(as_ancestor, self._questions.ancestors())

    def enclosing(self, cls: OpClass[_OpT]) -> _OpT | None:
        """Return the nearest ancestor of a class, if there is one."""
        return cast("_OpT | None", self._questions.enclosing(cls))  # It was found by its class.

    def snapshot(self, cls: OpClass[_OpT]) -> _OpT | None:
        """Return the nearest ancestor of a class as it stood when the stage came to it.

        It is for facts that the stage's rules keep true. An `@analysis` of it is computed once,
        and a rule is not asked again on its account.
        """
        return cast("_OpT | None", self._questions.snapshot(cls))  # It was found by its class.

    def lookup(self, namespace: Namespace, name: str) -> Binding | None:
        """Return the binding of a name that is visible at the matched op, if there is one."""
        entry = self._questions.lookup(key_of(namespace, name))
        return None if entry is None else Binding(self._questions, entry)

    def uses(self, namespace: Namespace, name: str) -> int:
        """Count the references to the matched op's binding of a name, or else the visible one."""
        return self._questions.uses(key_of(namespace, name))

    def users(self, op: Op) -> int:
        """Count the operand slots that hold a node of a graph dialect, in the program as it is."""
        if not isinstance(op, Op):
            raise TypeError(f"ctx.users takes an op, not {brief(op)}")
        if not op.__graph__:
            problem = (
                f"ctx.users takes a node of a graph, but {display_name(type(op))} is of a tree"
            )
            hint = "declare its Dialect with graph=True, or count a name's references with ctx.uses"
            raise TypeError(with_hint(problem, hint))
        if (number := self._questions.users(op)) is None:
            problem = f"ctx.users was given {summarize(op, 1)}, which is not in the program"
            raise ValueError(with_hint(problem, "pass the very op, not an equal or a new one"))
        return number

    def inherited(self, function: Inherited[_T]) -> _T:
        """Return the value that an `@inherited` function hands down to the matched op."""
        if not isinstance(function, Inherited):
            problem = f"ctx.inherited was given {getattr(function, '__name__', brief(function))}"
            raise TypeError(with_hint(problem, "decorate the function with @inherited(root=...)"))
        return cast("_T", self._questions.handed(function))  # As `function` gives it.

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
        value = self._questions.handed(cls)
        if value is None and default is _REQUIRED:
            hint = "pass given= to ctx.lower in a rule above, or a default to ctx.given"
            raise LookupError(with_hint(f"no {cls.__name__} was given to this op", hint))
        return default if value is None else value

    def config(self, cls: type[_ModelT]) -> _ModelT:
        """Return the frozen model of that class in `config=`, or else `cls()`."""
        return self._engine.dispatcher.run.memory.config(cls)

    def fresh(self, prefix: str) -> str:
        """Return a name that the program does not hold, the same from run to run."""
        self._questions.depend_on_run(may_change=False)
        return self._engine.dispatcher.run.memory.names.fresh(prefix)

    def state(self, cls: type[_T]) -> _T:
        """Return the run's one `cls`: the one given to `execute`, or else a new `cls()`."""
        self._questions.depend_on_run(may_change=True)
        return self._engine.dispatcher.run.memory.state(cls)

    def fold(self, op: Op, fn: Callable[[Op, tuple[_T, ...]], _T]) -> _T:
        """Compute `fn(op, child_results)` bottom-up. Results are kept for the run, by `fn`."""
        known = self._engine.dispatcher.run.memory.folds.setdefault(fn, {})
        return fold_into(cast("dict[int, tuple[Op, _T]]", known), op, fn)  # Only `fn` fills it.

    def decline(self, reason: str) -> _Declined:
        """Return `None`, and keep the reason for traces and `not-lowered` reports."""
        self._engine.dispatcher.reason = reason
        return None

    def report(self, error: VerificationError) -> None:
        """Add a finding about `error.op`, or the matched op. An error fails the stage."""
        if not isinstance(error, VerificationError):
            problem = f"ctx.report takes a VerificationError, not {brief(error)}"
            raise TypeError(with_hint(problem, "write VerificationError(message=...)"))
        self._engine.report(error)

    def lower(self, op: Op, cls: OpClass[_OpT], *, given: object = None) -> _OpT:
        """Lower `op` now, and return the one `cls` that it becomes. `given` is for `ctx.given`."""
        results = self._lower(op, given, 0)
        if len(results) == 1 and isinstance(result := results[0], cls):
            return result
        if len(results) != 1:
            self._mismatch(op, f"{len(results)} ops", cls, "use ctx.lower_all")
        return self._expect(op, results[0], cls)

    def lower_all(
        self, ops: Op | Iterable[Op], cls: OpClass[_OpT], *, given: object = None
    ) -> tuple[_OpT, ...]:
        """Lower an op or several now, and return all that they become, each a `cls`."""
        sources = (ops,) if isinstance(ops, Op) else ops
        lowered = ((op, self._lower(op, given, number)) for number, op in enumerate(sources))
        return tuple([self._expect(op, x, cls) for op, results in lowered for x in results])

    def insert_before(self, cls: OpClass[Op], *ops: Op) -> None:
        """Lower `ops`, and put them before the nearest `cls`: the matched op, or one above it."""
        if isinstance(cls, Op):
            problem = "ctx.insert_before takes the class to insert before, then the ops"
            raise TypeError(with_hint(problem, "write ctx.insert_before(Statement, op)"))
        for op in ops:
            if not isinstance(op, Op):
                problem = f"ctx.insert_before takes an op, not {type(op).__name__}"
                raise TypeError(f"{problem}; unpack a list with *")
        self._engine.insert_before(cls, ops)

    def _expect(self, op: Op, result: Op, cls: type[_OpT]) -> _OpT:
        if not isinstance(result, cls):
            hint = "correct that lowering, or ask for a base class"
            self._mismatch(op, display_name(type(result)), cls, hint)
        return result

    def _mismatch(self, op: Op, became: str, cls: type[Op], hint: str) -> NoReturn:
        name, rule = display_name(type(op)), self._engine.dispatcher.rule
        wanted = getattr(cls, "__name__", cls)  # A union has no name.
        problem = f"{name} lowered to {became}, where one {wanted} was asked for"
        if rule is None:
            raise TypeError(with_hint(problem, hint))
        fault = VerificationError(
            code="bad-result", message=f"in {rule.name}, {problem}", hint=hint
        )
        at = self._engine.cursor().below(ASIDE, op, self._engine.dispatcher.bound.plan(op))
        raise Fault(fault, rule, None, at)
