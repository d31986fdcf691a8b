"""The rewriter's nodes, and its cursor among them."""

from __future__ import annotations

from typing import Final

from .._base.op import Op
from .dispatch import Dispatcher
from .memo import Keys
from .nodes import Node, Readers
from .questions import NO_KEYS, NOWHERE, TreeQuestions

NO_SLOTS: Final[list[int]] = []


class Old:
    """The ops in a result that are not to be visited now. They wait for a sweep at `reach`."""

    def __init__(self, ids: set[int], reach: int) -> None:
        self.ids, self.reach = ids, reach


class Visit(Node):
    """A node, and how far the rewriter has come with it."""

    first: Op | None = None  # What stood here when the cursor came, until the memo has its outcome.
    is_known = False  # Whether the memo had a note on that.
    is_entered = False  # A symbol table may have made the node before that.
    is_due = False  # Whether its rules are to be asked.
    is_arriving = False  # Whether the cursor has yet to go on to its operands.
    is_visited = False  # Whether it has been through them once.
    has_changed = False  # Since the cursor came.
    next: int = 0  # The slot to visit next,
    queue: list[int] = NO_SLOTS  # and those to visit after the last one, last first.
    old: Old | None = None  # Set in a result.

    reach: int = NOWHERE  # The least depth that a rule here or below has looked at.
    is_waiting = False  # Whether such a rule has declined.
    woken: set[int] | None = None  # The slots for the next sweep.
    is_backward = False  # Its direction, which turns after each sweep that has fired a rule.
    swept_at: int = NOWHERE  # How many firings there were when the last one began.
    later_start: int = 0  # How long `Rewriter._later` was when the cursor came.
    watchers: Readers | None = None  # The nodes below that have read this op.
    keys: Keys = NO_KEYS  # What rules here or below have been handed,
    key_readers: dict[str, set[int]] | None = None  # and the slots that have such rules, by field.


class Cursor(TreeQuestions):
    """The node that the rewriter is at. A change is marked on the way up only if a rule asks."""

    def __init__(self, dispatcher: Dispatcher, node: Visit) -> None:
        super().__init__(dispatcher)
        self.node = node
        self.changed: Visit | None = None  # The lowest node on the path that is not marked dirty.

    def position(self) -> Node:
        if self.changed is not None:
            self.changed.mark_dirty()
            self.changed = None
        return self.node
