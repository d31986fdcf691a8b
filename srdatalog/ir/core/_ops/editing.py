"""Rebuilding a program outside the driver."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from operator import is_
from typing import TypeAlias, TypeVar, cast

from .._base.errors import Misfit
from .._base.op import SITE, Op, OpClass, Site, require_op
from .._base.wording import brief, with_hint
from .layout import layout_of
from .splicing import Outcome, as_outcome, ops_of, spliced, the_one, with_operands
from .traversal import walk

RuleResult: TypeAlias = Op | Sequence[Op] | None
_OpT = TypeVar("_OpT", bound=Op)
_RootT = TypeVar("_RootT", bound=Op)


def map_children(op: _OpT, fn: Callable[[Op], RuleResult]) -> _OpT:
    """Return a copy of `op` with `fn(child)` for each operand, or `op` itself if none changed.

    `fn` is called once for each of `children(op)`, in that order, also for one that is repeated.
    """
    require_op(op)
    layout = layout_of(type(op))
    old = layout.operands(op)
    with _editing(fn) as call:
        new = [call(x) if isinstance(x, Op) else x for x in old]
        if all(map(is_, old, new)):
            return op
        return cast("_OpT", with_operands(op, layout, new, SITE.get().origin))  # Of the same class.


def transform(
    root: _RootT, cls: OpClass[_OpT], fn: Callable[[_OpT], RuleResult], *, top_down: bool = False
) -> _RootT:
    """Apply `fn` once to each `cls` under `root`, operands first. It returns what a rule may.

    With `top_down`, an op goes before its operands. What `fn` built is never offered to it, but
    the input's ops inside its result then are.
    """
    require_op(root)
    with _editing(fn) as call:
        new = the_one((_downwards if top_down else _upwards)(root, cls, call), "the root")
    return cast("_RootT", new)  # As in any field, `fn` answers for what takes an op's place.


def _upwards(root: Op, cls: type[Op], call: Callable[[Op], Outcome]) -> Outcome:
    outcomes: dict[int, Outcome] = {}
    stack: list[tuple[object, bool]] = [(root, False)]
    while stack:
        op, ready = stack.pop()
        if not isinstance(op, Op) or id(op) in outcomes:
            continue
        if not ready and (operands := layout_of(type(op)).operands(op)):
            stack.append((op, True))
            stack += [(x, False) for x in reversed(operands)]
        else:
            new = _rebuilt(op, outcomes) if ready else op
            outcomes[id(op)] = call(new) if isinstance(new, cls) else new
    return outcomes[id(root)]


def _downwards(root: Op, cls: type[Op], call: Callable[[Op], Outcome]) -> Outcome:
    unmet = set(map(id, walk(root)))
    outcomes: dict[int, Outcome] = {}
    results: list[Outcome] = []  # Kept, so that their ids are not used again.
    # A task is to enter an op, to rebuild it, or to finish what took its place.
    stack: list[tuple[object, Outcome | None]] = [(root, None)]
    while stack:
        op, result = stack.pop()
        if not isinstance(op, Op) or (result is None and id(op) in outcomes):
            continue
        if result is op:
            outcomes[id(op)] = _rebuilt(op, outcomes)
        elif result is not None:
            outcomes[id(op)] = spliced(outcomes[id(x)] for x in ops_of(result))
        else:
            results.append(result := call(op) if id(op) in unmet and isinstance(op, cls) else op)
            unmet.discard(id(op))
            below = layout_of(type(op)).operands(op) if result is op else ops_of(result)
            stack += [(op, result), *((x, None) for x in reversed(below))]
    return outcomes[id(root)]


def _rebuilt(op: Op, outcomes: dict[int, Outcome]) -> Op:
    layout = layout_of(type(op))
    old = layout.operands(op)
    new = [outcomes.get(id(x), x) for x in old]
    return op if all(map(is_, old, new)) else with_operands(op, layout, new, SITE.get().origin)


@contextmanager
def _editing(fn: Callable[..., RuleResult]) -> Iterator[Callable[[Op], Outcome]]:
    """Give a way to call `fn`, by which what it builds has the location of its argument."""
    outer = SITE.get()
    site, name = Site(None, outer.origin), getattr(fn, "__name__", "the function")

    def call(op: Op) -> Outcome:
        site.location = op.location or outer.location
        if (result := fn(op)) is None:
            return op
        if (outcome := as_outcome(result)) is None:
            problem = f"{name} returned {brief(result)}, which is neither an op nor a list of ops"
            raise TypeError(with_hint(problem, "return an op, a list or tuple of ops, or None"))
        return outcome

    token = SITE.set(site)
    try:
        yield call
    except Misfit as error:
        hint = "return one op here; a list can be spliced only into a tuple of any length"
        raise ValueError(with_hint(f"{name} {error}", hint)) from None
    finally:
        SITE.reset(token)
