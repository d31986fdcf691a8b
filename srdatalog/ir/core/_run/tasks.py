"""The nodes of a lowering's output, and where among them `ctx.insert_before` puts its ops."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Final

from .._base.op import Op
from . import faults
from .binding import BoundRule
from .memo import Keys
from .nodes import ASIDE, Node
from .questions import NO_KEYS
from .signals import Fault
from .unlowered import Source, Unlowered

_NO_BLOCKS: Final[dict[object, Block]] = {}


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
    calls: int = 0  # Of `ctx.lower` and `ctx.lower_all`, by the rules here.
    blocks: dict[object, Block] = _NO_BLOCKS  # Where the graph nodes here and below were emitted.


class Block:
    """Where a statement stands in the output, as far as the lowerer can tell.

    The statements for a graph node go before its first user's, so each other user must follow that.
    """

    def __init__(self, task: Task, unlowered: Unlowered) -> None:
        self.statement, self.holder = task, task.holder
        while task.first not in unlowered.inputs and (above := task.above) and above.splice:
            task = above  # A new op in a list stands where the list does.
        source, holder = task.source, self.holder
        is_input = task.first in unlowered.inputs
        while is_input and source.op not in unlowered.inputs and source.host is not None:
            source = source.host  # A new op has taken its place.
        node = unlowered.position(source, is_strict=False) if is_input else None
        self.call = holder.calls if holder is not None and task.held_in == ASIDE else 0
        self.slot = 0 if node is None else node.held_in
        # Its tuple in the input and in the output. A rule's call may be for any tuple.
        self.tuple = (
            (node.holder, node.holder.field_of(self.slot)) if node and node.holder else self.call,
            holder.field_of(task.held_in) if holder is not None and not self.call else "",
        )

    def precedes(self, other: Block) -> bool:
        return self.tuple == other.tuple and (self.call == other.call or self.slot < other.slot)


def joined(blocks: dict[object, Block], more: Iterable[Block]) -> dict[object, Block]:
    """Keep the last block for each tuple, since what follows that follows the others."""
    found = dict(blocks)
    for block in more:
        last = found.setdefault(key := (block.holder, block.tuple), block)
        if last.precedes(block):
            found[key] = block
    return found


def statement_for(start: Task, cls: type, unlowered: Unlowered) -> Task:
    """Return the nearest task, `start` included, that holds a `cls` or the result for one."""
    task, here = _nearest(start, cls), unlowered.position(start.source)
    source = here if isinstance(here.op, cls) else here.enclosing(cls)
    if task.above is None and unlowered.is_strict:
        raise LookupError(faults.nowhere_to_insert(cls, was_taken_apart=source is not None))
    if source is not None and task.above is not None and task.source.op in unlowered.inputs:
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


def require_within(blocks: Iterable[Block], op: Op, unlowered: Unlowered) -> None:
    """Refuse a further use of a graph node, unless it follows the node's statements."""
    for block in blocks:
        task = None if block.holder is None else block.holder.open
        while task is not None and not block.precedes(Block(task, unlowered)):
            task = task.open if task.splice is not None else None
        if task is None:
            rule = block.statement.inserter
            raise Fault(faults.emitted_out_of_reach(rule, op), rule)
