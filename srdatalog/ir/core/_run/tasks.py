"""The nodes of a lowering's output, and where among them `ctx.insert_before` puts its ops."""

from __future__ import annotations

from typing import Final

from .._base.op import Op
from . import faults
from .binding import BoundRule
from .memo import Keys
from .nodes import ASIDE, Node
from .questions import NO_KEYS
from .signals import Fault
from .unlowered import Source, Unlowered

_NO_BLOCKS: Final[list[Block]] = []


class Task(Node):
    """A node of the output. It holds an op to be lowered, then what that has become."""

    first: Op | None = None  # What stood here at first, if the memo is to have its outcome.
    source: Source  # The op that is lowered here, or else the one under which it stands.
    matched: Op | None = None  # The op on which a rule last fired here.
    is_due = False  # Whether the rules are yet to be asked.
    next: int = 0  # The slot to visit next.
    has_looked = False  # Whether a rule here or below has asked where it stands.
    keys: Keys = NO_KEYS  # What such rules have been handed from above.
    inserted: list[object] | None = None  # What `ctx.insert_before` has put before this op,
    inserter: BoundRule | None = None  # and for which rule.
    blocks: list[Block] = _NO_BLOCKS  # Where rules here or below have inserted ops, for graphs.


class Block:
    """The tuple into which the statements for a graph node went. Its other users must be in it."""

    def __init__(self, statement: Task, label: object) -> None:
        self.statement, self.holder, self.label = statement, statement.holder, label


def statement_for(start: Task, cls: type, unlowered: Unlowered) -> Task:
    """Return the nearest task, `start` included, that holds a `cls` or the result for one."""
    task, here = _nearest(start, cls), unlowered.position(start.source)
    source = here if isinstance(here.op, cls) else here.enclosing(cls)
    if task.above is None and unlowered.is_strict:
        raise LookupError(faults.nowhere_to_insert(cls, was_taken_apart=source is not None))
    if source is not None and task.above is not None and id(task.source.op) in unlowered.inputs:
        place = unlowered.position(task.source, is_strict=False)
        if source.depth > place.depth and place in source.path():
            raise LookupError(faults.nowhere_to_insert(cls, was_taken_apart=True))
    return task


def _nearest(task: Task, cls: type) -> Task:
    """If there is none, this gives the task under which all others stand."""
    passed: list[Task] = []
    while not (isinstance(task.op, cls) or isinstance(task.matched, cls)):
        above = (task.nearest.get(cls) if task.nearest else None) or task.above
        if above is None:
            break
        passed.append(task)
        task = above
    for each in passed:
        each.nearest = {**(each.nearest or {}), cls: task}
    return task


def label_of(task: Task, unlowered: Unlowered) -> object:
    """Tell apart the tuples in which the operands of one task stand."""
    source = task.source
    if task.matched is not None and id(task.first) in unlowered.inputs:
        while source.host is not None and id(source.op) not in unlowered.inputs:
            source = source.host  # A new op has taken its place.
    place = unlowered.position(source, is_strict=False)
    if id(source.op) in unlowered.inputs and place.holder is not None:
        return place.holder, place.holder.field_of(place.held_in)
    holder = task.holder
    return "" if holder is None or task.held_in == ASIDE else holder.field_of(task.held_in)


def require_within(blocks: list[Block], op: Op, unlowered: Unlowered) -> None:
    """Refuse a further use of a graph node from outside the tuples that have its statements."""
    for block in blocks:
        task = None if block.holder is None else block.holder.open
        while task is not None and label_of(task, unlowered) != block.label:
            task = task.open if task.splice is not None else None
        if task is None:
            rule = block.statement.inserter
            raise Fault(faults.emitted_out_of_reach(rule, op), rule)
