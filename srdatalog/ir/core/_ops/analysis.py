"""`@analysis` and `@inherited`: facts that flow up a program, and down it."""

import functools
import inspect
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Generic, TypeVar, cast

from .._base.errors import RegistrationError
from .._base.op import Op, facts_of, require_op
from .._base.wording import brief, with_hint
from .annotations import Scope, Unresolved, signature_of
from .traversal import bottom_up

_T = TypeVar("_T")
_OpT = TypeVar("_OpT", bound=Op)
_DEEPEST = 24  # Calls of analyses inside one another, before the ops below are done first.


@dataclass(frozen=True, eq=False)
class _Analysis:
    function: Callable[..., object]
    classes: tuple[type, ...]  # What its parameter is annotated with.


class _Calls(threading.local):
    def __init__(self) -> None:
        self.stack: list[_Analysis] = []
        self.base = 0  # How many of those had begun when the ops below were last started on.
        self.failures: dict[tuple[_Analysis, int], tuple[Op, Exception]] = {}


_calls = _Calls()


def analysis(function: Callable[[_OpT], _T]) -> Callable[[_OpT], _T]:
    """Make a pure function of an op keep its result for as long as the op lives.

    It may call itself on operands, at any depth. In a deep program it is therefore also tried on
    ops below, of its parameter's class, that it might not have asked for.
    """
    _require_parameters(function, "analysis", ("op",))
    this = _Analysis(function, tuple(_annotated_classes(function)) or (Op,))

    @functools.wraps(function)
    def cached(op: _OpT) -> _T:
        facts = getattr(op, "__facts__", None)
        known = facts[this] if facts and this in facts else _compute(this, op)
        return cast("_T", known)  # Only `function` fills that entry.

    return cached


def _compute(this: _Analysis, op: Op) -> object:
    require_op(op)
    if _calls.failures and (failure := _calls.failures.get((this, id(op)))):
        raise failure[1].with_traceback(None)
    stack = _calls.stack
    stack.append(this)
    try:
        if len(stack) - _calls.base > _DEEPEST:
            _start_from_below(op)
        value = facts_of(op)[this] = this.function(op)
    finally:
        stack.pop()
        if not stack:
            _calls.failures.clear()
    return value


def _start_from_below(root: Op) -> None:
    """Run the analyses under way on the ops below `root`, so that none has to recurse far."""
    base, _calls.base = _calls.base, len(_calls.stack)
    active = list(dict.fromkeys(_calls.stack[base:]))

    def missing(op: Op) -> list[_Analysis]:
        return [
            each
            for each in active
            if isinstance(op, each.classes)
            and each not in facts_of(op)
            and (each, id(op)) not in _calls.failures
        ]

    def is_done(op: Op) -> bool:
        return any(isinstance(op, each.classes) for each in active) and not missing(op)

    try:
        for op in bottom_up(root, skip=is_done):
            for each in missing(op) if op is not root else ():
                try:
                    if each not in facts_of(op):
                        _compute(each, op)
                except Exception as error:  # It matters only if the op is asked about.
                    _calls.failures[each, id(op)] = op, error
    finally:
        _calls.base = base


def _annotated_classes(function: Callable[..., object]) -> Iterator[type]:
    with suppress(Unresolved, ValueError):
        first = next(iter(signature_of(function, unwrap=True).parameters.values()))
        options = list(Scope(function).alternatives(first.annotation))
        yield from (cls for cls in options if isinstance(cls, type) and issubclass(cls, Op))


@dataclass(frozen=True, eq=False)
class Inherited(Generic[_T]):
    """What `@inherited` makes of a function, to be given to `ctx.inherited`. It stays callable."""

    function: Callable[[Op, str, _T], _T]
    root: _T

    def __call__(self, parent: Op, field: str, above: _T) -> _T:
        """Call the decorated function."""
        return self.function(parent, field, above)


class _Decorator:
    def __init__(self, root: object) -> None:
        self._root = root

    def __call__(self, function: Callable[[Op, str, _T], _T]) -> Inherited[_T]:
        _require_parameters(function, "inherited(root=...)", ("parent", "field", "above"))
        return Inherited(function, cast("_T", self._root))  # It is given before `_T` is known.


def inherited(*, root: object) -> _Decorator:
    """Declare a value that is handed down a program, starting as `root`.

    The function `(parent, field, above)` gives the value for the ops in one field of `parent`, from
    the value for `parent` itself. It may read the other fields, but not that one.
    """
    return _Decorator(root)


def _require_parameters(function: object, decorator: str, names: tuple[str, ...]) -> None:
    call = f"({', '.join(names)})"
    problem = f"@{decorator} is on {getattr(function, '__name__', brief(function))}, which"
    if inspect.isgeneratorfunction(function) or inspect.iscoroutinefunction(function):
        raise RegistrationError(with_hint(f"{problem} gives a result only once", "use a plain def"))
    try:
        signature_of(cast("Callable[..., object]", function), unwrap=False).bind(*names)
    except TypeError:
        hint = f"decorate a function that takes {call}"
        raise RegistrationError(with_hint(f"{problem} cannot be called as {call}", hint)) from None
    except ValueError:
        return  # Some built-ins keep their signatures to themselves.
