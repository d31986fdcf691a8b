"""The bindings that are visible at a frame, and how often each is used, kept up to date.

Nothing here is built until a rule asks for a name. Each frame on the way down to that rule then
gets a `Scope`, counted from the summaries of its operands. A firing only changes the counts by the
difference between two summaries, and wakes the rules whose answers that changes.
"""

from __future__ import annotations

from bisect import bisect_left, insort
from typing import Final

from .._base.op import Op
from .._ops.containers import tuple_ends
from .._ops.counts import NONE, Counts, Key, add, count, items
from .._ops.names import (
    Bound,
    Summary,
    bound_by,
    bound_for_ancestors,
    bound_for_siblings,
    bound_throughout,
    references,
    summary,
)
from .._ops.splicing import Outcome, Splice
from .frames import ASIDE, OUTSIDE, Frame
from .limits import LARGE_RUN
from .lookout import Lookout

# A slot, then the slots within the splices in it. Zeros at the end of those are left out.
Position = tuple[int, ...]
Span = tuple[int, int]  # A slot, and the one after the last.
_FIELDS: Final[Position] = (-3,)  # Where a binding over an op's own fields starts,
_THROUGHOUT: Final[Position] = (-2,)  # and one for all of it, which is the nearer of the two.
ITSELF: Final[Position] = (ASIDE,)
_EVERYWHERE: Final = [(ASIDE, 2**60)]
_FEW_NAMES: Final = 8


class Entry:
    """One binding at one place. Without a `bound`, it stands for a name that is not bound."""

    def __init__(
        self, owner: Frame, bound: Bound | None, start: Position, spans: list[Span]
    ) -> None:
        self.owner = owner  # The frame at which its scope ends.
        self.bound = bound
        self.start, self.spans = start, spans  # It is visible after `start`, in those slots.
        self.count = 0
        self.frame: Frame | None = None  # The binder's, if something in it may have changed.
        self.is_read_whole = False
        self.readers: dict[Frame, None] = {}  # The frames that have looked it up,
        self.counters: dict[Frame, None] = {}  # and those that have asked for its count.


_NO_ENTRIES: Final[list[Entry]] = []


class Scope:
    """The bindings whose scopes end at one frame."""

    def __init__(self, scopes: Scopes, frame: Frame) -> None:
        self.scopes, self.depth = scopes, frame.depth
        self.entries: dict[Key, list[Entry]] = {}  # In the order of their starts.
        self.made: list[Entry] = []  # The bindings that the frame's own op makes, for any scope.

    def add(self, key: Key, entry: Entry) -> None:
        if (entries := self.entries.get(key)) is None:
            self.entries[key] = [entry]
        else:
            insort(entries, entry, key=_start)

    def resolve(self, key: Key, position: Position) -> Entry | None:
        entries, slot = self.entries.get(key, _NO_ENTRIES), position[0]
        for number in range(_before(entries, position) - 1, -1, -1):
            for first, end in entries[number].spans:
                if first <= slot < end:
                    return entries[number]
        return None

    def starting_at(self, key: Key, start: Position) -> Entry | None:
        entries = self.entries.get(key, _NO_ENTRIES)
        if len(entries) == 1:
            return entries[0] if entries[0].start == start else None
        number = _before(entries, start)
        return entries[number] if number < len(entries) and entries[number].start == start else None

    def operand_changed(self, slot: int) -> None:
        for entry in self.made:
            if entry.readers and (entry.is_read_whole or slot in value_slots(entry)):
                self.scopes.wake(entry, entry.readers)


def _start(entry: Entry) -> Position:
    return entry.start


def _before(entries: list[Entry], position: Position) -> int:
    """Count the entries that start before a position. Most names have just one."""
    if len(entries) == 1 and (slot := entries[0].start[0]) != position[0]:
        return int(slot < position[0])
    return bisect_left(entries, position, key=_start)


def value_slots(entry: Entry) -> range:
    if entry.frame is None or entry.bound is None or entry.bound.mark.value is None:
        return range(0)
    return entry.frame.slots().span(entry.bound.mark.value)


def _positions(slots: list[object]) -> list[tuple[Op, Position]]:
    """Return the ops in some slots, in order, with their positions."""
    found: list[tuple[Op, Position]] = []
    for slot, item in enumerate(slots):
        if isinstance(item, Op):
            found.append((item, (slot,)))
        elif isinstance(item, Splice) and item.size:
            stack: list[tuple[object, Position]] = [(item, (slot,))]
            while stack:
                item, position = stack.pop()
                if isinstance(item, Splice):
                    stack += [(x, (*position, n)) for n, x in enumerate(item.items)][::-1]
                elif isinstance(item, Op):
                    found.append((item, _trimmed(position)))
    return found


def _trimmed(position: Position) -> Position:
    end = len(position)
    while end > 1 and position[end - 1] == 0:
        end -= 1
    return position[:end]


class Scopes:
    """The scopes on the way down to one frame. To `move` them costs the distance."""

    def __init__(self, walker: Lookout) -> None:
        self.walker = walker
        self._path: list[Frame] = []
        self._scopes: list[Scope] = []
        self._at = walker.frame
        self._visible: dict[Key, list[Scope]] = {}  # The scopes on the path that have the name.
        self._unbound: dict[Key, Entry] = {}
        self._free: Counts | None = None  # Of the whole program, when these tables were begun.
        self._watched: dict[Entry, None] = {}
        self._ends: dict[Frame, tuple[object, list[int | None]]] = {}

    def move(self, frame: Frame) -> None:
        path, way, above = self._path, [], frame.above
        if above is not None and above.depth + 1 == len(path) and self._holds(above):
            self._at = frame  # Only to a sibling.
            return
        while above is not None and (above.depth >= len(path) or not self._holds(above)):
            way.append(above)
            above = above.above
        while len(path) > (0 if above is None else above.depth + 1):
            self._ends.pop(path.pop(), None)
            for key in self._scopes.pop().entries:
                self._visible[key].pop()
        if self._free is None:
            root = way[-1] if way else frame
            if any(len(each.operands) >= LARGE_RUN for each in way):
                self.walker.run.pause_collection()
            self._free = _free_in(self.walker.current(root))
        for each in reversed(way):
            self._at = each
            scope = self.scope_of(each)
            scope.made = self.made(each) if each.splice is None else []
            for entry in scope.made:  # In a lowering, a new op may stand in for the binder.
                if entry.bound is not None and type(entry.bound.op) is type(each.op):
                    entry.frame = each
            for key in scope.entries:
                self._visible.setdefault(key, []).append(scope)
            path.append(each)
            self._scopes.append(scope)
        self._at = frame

    def _holds(self, frame: Frame) -> bool:
        return self._path[frame.depth] is frame and self._scopes[frame.depth] is frame.scope

    def scope_of(self, frame: Frame) -> Scope:
        if frame.scope is not None and frame.scope.scopes is self:
            return frame.scope
        scope = Scope(self, frame)
        op = self.walker.current(frame)
        if frame.splice is None and isinstance(op, Op) and summary(op).has_scope:
            self._index(scope, frame, op)
        frame.scope = scope
        return scope

    def _index(self, scope: Scope, frame: Frame, op: Op) -> None:
        for bound in bound_by(op):
            if isinstance(over := bound.mark.over, tuple):
                spans = [frame.slots().span(name) for name in over]
                entry = Entry(frame, bound, _FIELDS, [(x.start, x.stop) for x in spans])
                entry.frame = frame
                scope.add(bound.key, entry)
        for bound in reversed(bound_throughout(op)):
            scope.add(bound.key, Entry(frame, bound, _THROUGHOUT, _EVERYWHERE))
        below = _positions(frame.operands)
        for child, position in below:
            for bound in bound_for_siblings(child):
                if (entry_ := self._following(frame, bound, position)) is not None:
                    scope.add(bound.key, entry_)
        for key in references(op):
            if (own := scope.resolve(key, ITSELF)) is not None:
                own.count += 1
        for child, position in below:
            free, is_few = summary(child).free, len(scope.entries) <= _FEW_NAMES
            for key, n in (
                [(key, count(free, key)) for key in scope.entries] if is_few else items(free)
            ):
                if n and (found := scope.resolve(key, position)) is not None:
                    found.count += n

    def _following(self, holder: Frame, bound: Bound, position: Position) -> Entry | None:
        slots = holder.slots()
        if (ends := self._ends.get(holder)) is None or ends[0] is not slots:
            fields = [getattr(slots.op, field.name) for field in slots.layout.operand_fields]
            ends = self._ends[holder] = slots, tuple_ends(fields)
        end = ends[1][position[0]]
        return None if end is None else Entry(holder, bound, position, [(position[0], end)])

    def _position(self, depth: int, last: Position = ()) -> Position:
        """Tell where the way down to the current frame leaves the frame at a depth."""
        if depth + 1 == len(self._path) and not last:
            return (self._at.slot,)
        slots: list[int] = []
        while depth + 1 < len(self._path):
            depth += 1
            slots.append(self._path[depth].slot)
            if self._path[depth].splice is None:
                return _trimmed(tuple(slots))
        return _trimmed((*slots, self._at.slot, *last))

    def resolve(self, key: Key, last: Position = ()) -> Entry:
        """Find a name from the current frame, or from a place in a splice that it is to hold."""
        for scope in reversed(self._visible.get(key, [])):
            if (entry := scope.resolve(key, self._position(scope.depth, last))) is not None:
                return entry
        if key not in self._unbound:
            root = self._path[0] if self._path else self._at
            self._unbound[key] = Entry(root, None, (), [])
            self._unbound[key].count = count(self._free or NONE, key)
        return self._unbound[key]

    def made(self, frame: Frame) -> list[Entry]:
        """Return the bindings that the op of the current frame makes."""
        found = [self.entry_of(frame, bound) for bound in bound_by(frame.op)]
        return [entry for entry in found if entry is not None]

    def entry_of(self, frame: Frame, bound: Bound) -> Entry | None:
        if isinstance(bound.mark.over, tuple):
            entries = self.scope_of(frame).entries.get(bound.key, [])
            return next((x for x in entries if x.start == _FIELDS and _is_at(x.bound, bound)), None)
        if bound.is_following:
            return self.following_entry(frame, bound.key)
        owner = self.owner(frame, bound)
        if owner is None or owner.scope is None:
            return None
        return owner.scope.starting_at(bound.key, _THROUGHOUT)

    def following_entry(self, frame: Frame, key: Key) -> Entry | None:
        """Return the binding that the op of the current frame makes for its later siblings."""
        owner = frame.holder()
        if owner is None or owner.scope is None:
            return None
        return owner.scope.starting_at(key, self._position(owner.depth))

    def owner(self, frame: Frame, bound: Bound) -> Frame | None:
        over = bound.mark.over
        return frame.enclosing(over) if isinstance(over, type) else frame.holder()

    def replace(self, frame: Frame, new: Outcome) -> None:
        """Bring the tables up to date with what is about to take the place of a frame's op."""
        self.move(frame)
        old, news = frame.op, _positions([new])
        changes: dict[Entry, int] = {}
        before = summary(old)
        come = [(bound, at[1:]) for op, at in news for bound in _exports(op)]
        if not (before.following or before.exported or come):
            self._count(add(_free_in(new), before.free, -1), 1, (), changes)
        else:
            self._count(before.free, -1, (), changes)
            if not self._rebind(frame, self._exported(frame, before), come, changes):
                return self._start_over()
            for op, at in news:
                self._count(summary(op).free, 1, at[1:], changes)
        for entry, earlier in changes.items():
            if entry.count != earlier:
                self.wake(entry, entry.counters)
        return None

    def _count(self, free: Counts, sign: int, last: Position, changes: dict[Entry, int]) -> None:
        for key, number in items(free):
            entry = self.resolve(key, last)
            changes.setdefault(entry, entry.count)
            entry.count += sign * number

    def _exported(self, frame: Frame, names: Summary) -> list[Entry | None]:
        """Return the bindings under the current frame that are visible outside it."""
        found = [self.following_entry(frame, key) for key in names.following]
        if names.exported:
            found += [self.entry_of(frame, bound) for bound in bound_for_ancestors(frame.op)]
        return found

    def _rebind(
        self,
        frame: Frame,
        gone: list[Entry | None],
        come: list[tuple[Bound, Position]],
        changes: dict[Entry, int],
    ) -> bool:
        """Exchange bindings, unless that would leave it unknown how often one is used."""
        old: dict[tuple[Frame, Key, bool], Entry] = {}
        for entry in gone:
            if entry is not None and entry.bound is not None and entry.owner.scope is not None:
                entries = entry.owner.scope.entries[entry.bound.key]
                number = _before(entries, entry.start) if len(entries) > 1 else 0
                if number + 1 < len(entries) and entries[number + 1].start == entry.start:
                    return False
                entries.pop(number)
                old[entry.owner, entry.bound.key, not entry.bound.is_following] = entry
        added: list[tuple[Scope, Key, Entry]] = []
        handled: set[tuple[Frame, Key, bool]] = set()
        for bound, last in reversed(come):  # The last binder of a name takes over what follows.
            owner, is_wide = self.owner(frame, bound), not bound.is_following
            if owner is None or owner.scope is None:
                continue
            new = Entry(owner, bound, _THROUGHOUT, _EVERYWHERE) if is_wide else None
            new = new or self._following(owner, bound, self._position(owner.depth, last))
            if new is None:
                continue
            name = owner, bound.key, is_wide
            if is_wide and (name in handled or owner.scope.starting_at(bound.key, _THROUGHOUT)):
                return False
            if (entry := old.pop(name, None)) is not None:
                entry.bound, entry.start, entry.frame, new = bound, new.start, None, entry
                self.wake(entry, entry.readers)
            elif name not in handled and not self._may_hide(bound.key, owner, is_wide):
                return False
            handled.add(name)
            added.append((owner.scope, bound.key, new))
        for scope, key, entry in reversed(added):
            if key not in scope.entries:
                insort(self._visible.setdefault(key, []), scope, key=_depth)
            scope.add(key, entry)
        for (_, key, is_wide), entry in old.items():
            if entry.count and is_wide:
                return False
            if entry.count:  # What followed it now sees the binding that it hid.
                self._count({key: entry.count}, 1, (), changes)
                changes.pop(entry, None)
            self.wake(entry, entry.readers)
            self.wake(entry, entry.counters)
        return True

    def _may_hide(self, key: Key, owner: Frame, is_wide: bool) -> bool:
        """Tell whether nothing uses what a new binding would hide, and wake those who saw that."""
        if is_wide and any(
            s.depth >= owner.depth for s in self._visible.get(key, ()) if s.entries[key]
        ):
            return False
        hidden = self.resolve(key)
        self.wake(hidden, hidden.readers)
        self.wake(hidden, hidden.counters)
        return not hidden.count

    def _start_over(self) -> None:
        """Count everything anew, when it is next asked for."""
        for entry in self._watched:
            for frame in (*entry.readers, *entry.counters):
                self.walker.wake(frame)
        self.walker.scopes = Scopes(self.walker)

    def watch(self, entry: Entry, waiting: dict[Frame, None]) -> None:
        walker = self.walker
        asker = walker.frame
        asker.reach = min(asker.reach, OUTSIDE if entry.bound is None else entry.owner.depth)
        if walker.asks_again:
            waiting[asker] = self._watched[entry] = None

    def wake(self, entry: Entry, waiting: dict[Frame, None]) -> None:
        if not waiting:
            return
        for frame in waiting:
            self.walker.wake_for(entry.owner, frame)
        waiting.clear()
        if not entry.readers and not entry.counters:
            self._watched.pop(entry, None)

    def close(self) -> None:
        """Break the cycles among these tables, so that their memory is free at once."""
        for scope in self._scopes:
            scope.entries.clear()
        self._scopes, self._visible, self._watched = [], {}, {}


def _is_at(one: Bound | None, other: Bound) -> bool:
    """Tell whether two bindings, of an op and of its copy, are made at the same place in it."""
    return one is not None and (one.field, one.number) == (other.field, other.number)


def _depth(scope: Scope) -> int:
    return scope.depth


def _exports(op: Op) -> list[Bound]:
    following = bound_for_siblings(op)
    return following + bound_for_ancestors(op) if summary(op).exported else following


def _free_in(outcome: Outcome) -> Counts:
    free = NONE
    for op, _ in _positions([outcome]):
        free = add(free, summary(op).free)
    return free
