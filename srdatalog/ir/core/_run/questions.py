"""A rule's questions: what every engine must answer, and the answers at a node of a tree."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Final

from .._base.op import Op
from .._base.wording import brief
from .._ops.analysis import Inherited
from .._ops.counts import Key, items
from .._ops.marks import Namespace
from .._ops.names import bound_by, summary, uses_in_fields
from .._ops.traversal import Step
from .dispatch import Dispatcher
from .memo import Keys, Values
from .nodes import ASIDE, Node, Readers
from .scopes import Scopes
from .tables import Entry

OUTSIDE: Final = -1  # The reach of an answer that may depend on anything,
NOWHERE: Final = 2**30  # and of one that holds wherever the op stands.
NO_KEYS: Final[Keys] = ()


class Questions(ABC):
    """What `Context` asks on behalf of the rule at work. Its methods say what each means."""

    @abstractmethod
    def enclosing(self, cls: type) -> Op | None: ...
    @abstractmethod
    def snapshot(self, cls: type) -> Op | None: ...
    @abstractmethod
    def ancestors(self) -> Iterator[Step]: ...
    @abstractmethod
    def lookup(self, key: Key) -> Entry | None: ...
    @abstractmethod
    def binder(self, entry: Entry) -> Op: ...
    @abstractmethod
    def value(self, entry: Entry) -> Op | None: ...
    @abstractmethod
    def uses(self, key: Key) -> int: ...
    @abstractmethod
    def users(self, op: Op) -> int | None:
        """Give `None` for an op that is not in the program."""

    @abstractmethod
    def handed(self, key: object) -> object:
        """Return the value of an `@inherited` function, or the given one of a class."""

    @abstractmethod
    def depend_on_run(self, may_change: bool) -> None:
        """The rule has been given something that belongs to the whole run."""


class Reads:
    """What the rules at one op have been shown. The engine decides what follows from that."""

    def __init__(self) -> None:
        self.reach = NOWHERE  # The least depth that an answer depends on.
        self.ancestor: Node | None = None  # The farthest that was read.
        self.names: list[Readers] = []  # Where to wait for the answers about names to change.
        self.handed = NO_KEYS
        self.has_state = False


class TreeQuestions(Questions):
    """Answers at the node that `position` gives, and notes in `reads` what the answers rest on."""

    def __init__(self, dispatcher: Dispatcher) -> None:
        self.dispatcher = dispatcher
        self.reads: Reads | None = None  # The engine takes it away.
        self.scopes: Scopes | None = None
        self.given: dict[type, object] = {}  # What the calls of `ctx.lower` under way hand down.
        self._is_asked_again = dispatcher.bound.is_rewriting and not dispatcher.bound.once

    @abstractmethod
    def position(self) -> Node:
        """Return the node whose holders are the ancestors that the rule at work is shown."""

    def nearest(self, node: Node, cls: type) -> Node | None:
        return node.enclosing(cls)

    def depend(self, on: Node | None, question: object) -> Reads:
        """Note that an answer rests on the way up to a node, or with `None` on all of the way.

        `question` is the class or name that was sought, or else the node whose holder was read.
        """
        reads = self._reads()
        reads.reach = min(reads.reach, OUTSIDE if on is None else on.depth)
        return reads

    def _reads(self) -> Reads:
        self.dispatcher.note_question()
        if self.reads is None:
            self.reads = Reads()
        return self.reads

    def depend_on_run(self, may_change: bool) -> None:
        reads = self._reads()
        reads.reach, reads.has_state = OUTSIDE, reads.has_state or may_change
        if may_change:
            self.dispatcher.note_shown()

    def enclosing(self, cls: type) -> Op | None:
        node = self.position()
        holder = node.holder if cls is Op else self.nearest(node, cls)
        reads = self.depend(holder, cls)
        return None if holder is None else self._read(holder, reads)

    def snapshot(self, cls: type) -> Op | None:
        holder = self.nearest(self.position(), cls)
        self.depend(holder, cls)
        self.dispatcher.note_shown()
        return None if holder is None else holder.arrived

    def ancestors(self) -> Iterator[Step]:
        node = self.position()
        while (holder := node.holder) is not None:
            self._read(holder, self.depend(holder, node))
            self.dispatcher.fuel.visits += 1  # To find the index costs as much again.
            yield node.step(holder)
            node = holder
        self.depend(None, node)

    def _read(self, holder: Node, reads: Reads) -> Op:
        if reads.ancestor is None or holder.depth < reads.ancestor.depth:
            reads.ancestor = holder
        return self.dispatcher.read(holder)

    def users(self, op: Op) -> int | None:
        return None

    def _scopes_at(self, node: Node) -> Scopes:
        if self.scopes is None:
            self.scopes = Scopes(self.dispatcher.copier)
        self.scopes.move(node)
        return self.scopes

    def lookup(self, key: Key) -> Entry | None:
        node = self.position()
        scopes = self._scopes_at(node)
        return self._watched(scopes, key, scopes.visible(node, key))

    def _watched(self, scopes: Scopes, key: Key, entry: Entry | None) -> Entry | None:
        reads = self.depend(None if entry is None else entry.owner, key)
        if self._is_asked_again and entry is None:
            reads.names.append(scopes.unbound_readers(key))
        elif self._is_asked_again and entry is not None:
            entry.readers = entry.readers or Readers()
            reads.names.append(entry.readers)
        return entry

    def binder(self, entry: Entry) -> Op:
        self.position()
        if self._is_asked_again:
            entry.op_readers = entry.op_readers or Readers()
            self._reads().names.append(entry.op_readers)
        return self.dispatcher.read(entry.binder)

    def value(self, entry: Entry) -> Op | None:
        node, slot = self.position(), entry.value_slot()
        if slot is None:
            return None
        value = entry.binder.operand(slot, self.dispatcher.copier)
        if not isinstance(value, Op):
            return None
        self.dispatcher.note_shown()
        if not (scopes := self._scopes_at(node)).sees_as_binder(node, entry):
            for key, _ in items(summary(value).free):
                here = self._watched(scopes, key, scopes.visible(node, key))
                if (there := scopes.visible_in(entry.binder, slot, key)) is not here:
                    self._watched(scopes, key, there)
                    return None
        return value

    def uses(self, key: Key) -> int:
        node = self.position()
        for bound in bound_by(node.op):
            if bound.key == key:
                if isinstance(over := bound.mark.over, tuple):
                    return uses_in_fields(bound)  # That does not depend on where the op stands.
                entry = self._scopes_at(node).entry_of(node, key, over)
                break
        else:
            entry = self.lookup(key)
        reads = self.depend(None if entry is None else entry.owner, key)
        if entry is None:
            return 0
        if self._is_asked_again:
            entry.count_readers = entry.count_readers or Readers()
            reads.names.append(entry.count_readers)
        return entry.count

    def handed(self, key: object) -> object:
        reads = self._reads()
        self.dispatcher.note_shown()
        if key not in reads.handed:
            reads.handed = (*reads.handed, key)
        return self._handed(key)

    def values_for(self, keys: Keys) -> Values | None:
        try:
            return tuple([self._handed(key) for key in keys])
        except Exception:  # A rule will meet this too, and be named for it.
            return None

    def _handed(self, key: object) -> object:
        if isinstance(key, type):
            for value in reversed(self.given.values()):
                if isinstance(value, key):
                    return value
            return None
        assert isinstance(key, Inherited)
        node, value = self.position(), key.root
        way: list[tuple[Node, int]] = []
        while (holder := node.holder) is not None:
            if node.held_in != ASIDE:
                if (
                    holder.handed
                    and (known := (key, holder.field_of(node.held_in))) in holder.handed
                ):
                    value = holder.handed[known]
                    break
                way.append((holder, node.held_in))
            node = holder
        copier = self.dispatcher.copier
        for holder, slot in reversed(way):  # The function does not read the field on the way down.
            for other in [x for x in holder.dirty or () if x != slot]:
                holder.operand(other, copier)
            holder.built(copier)
            value = key.function(holder.op, field := holder.field_of(slot), value)
            holder.handed = {**(holder.handed or {}), (key, field): value}
        return value


def key_of(namespace: object, name: object) -> Key:
    if not (isinstance(namespace, Namespace) and isinstance(name, str)):
        raise TypeError(f"expected a Namespace and a name, not {brief((namespace, name))}")
    return namespace.name, name


def merged(keys: Keys, more: Keys) -> Keys:
    """Join two sets of handed-down keys."""
    if not keys or keys is more:
        return more
    return keys + tuple([key for key in more if key not in keys])
