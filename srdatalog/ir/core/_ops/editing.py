"""Rebuilding a program outside the driver."""

from collections.abc import Callable, Sequence
from typing import TypeAlias, TypeVar, cast

from .._base.op import Op, OpClass, require_op
from .editor import Editor

RuleResult: TypeAlias = Op | Sequence[Op] | None
_OpT = TypeVar("_OpT", bound=Op)
_RootT = TypeVar("_RootT", bound=Op)


def map_children(op: _OpT, fn: Callable[[Op], RuleResult]) -> _OpT:
    """Return a copy of `op` with `fn(child)` for each operand, or `op` itself if none changed.

    `fn` is called once for each of `children(op)`, in that order, also for one that is repeated.
    """
    require_op(op)
    editor = Editor(fn, Op)
    return cast("_OpT", editor.edit(op, editor.each_operand))  # A copy is of the same class.


def transform(
    root: _RootT, cls: OpClass[_OpT], fn: Callable[[_OpT], RuleResult], *, top_down: bool = False
) -> _RootT:
    """Apply `fn` once to each `cls` under `root`, operands first. It returns what a rule may.

    With `top_down`, an op goes before its operands. What `fn` built is never offered to it, but
    the input's ops inside its result then are.
    """
    require_op(root)
    editor = Editor(fn, cls)
    new = editor.edit(root, editor.downwards if top_down else editor.upwards)
    return cast("_RootT", new)  # As in any field, `fn` answers for what takes an op's place.
