"""The bindings that are visible at a node, and how often each is used, kept up to date.

Nothing here is built until a rule asks for a name. Each node on the way down to that rule then gets
a `Table`, counted from the summaries of its operands. A firing changes the counts by the difference
between two summaries. It returns the readers whom that concerns, and never calls the engine.
"""

from bisect import bisect_right, insort
from typing import Final

from .._base.op import Op
from .._ops.counts import NONE, Counts, Key, add, items
from .._ops.names import bound_by, summary
from .._ops.splicing import Outcome
from .nodes import Copier, Node, Position, Readers
from .tables import ITSELF, Entry, Table, Uses, descend, positions_under, start_of, wide_binders

_MOST_LISTED: Final = 16  # A larger table is searched for every name, so entering it costs nothing.
_ANY_DEPTH: Final = 2**30
_NO_TABLE: Final = object()
_NO_ENTRIES: Final[list[Entry]] = []


class Scopes:
    """The tables on the way down to one node. To `move` to another costs the distance."""

    def __init__(self, copier: Copier) -> None:
        self._copier = copier
        self._unbound: dict[Key, Readers] = {}
        self._path: list[Node] = []  # By depth.
        self._tables: list[Table] = []  # Those of the nodes on the path,
        self._listed: dict[Key, list[Table]] = {}  # the small ones by their names,
        self._large: list[Table] = []  # the others,
        self._with_uses: list[Table] = []  # and all that have `uses`.
        self._old: Counts = NONE  # While a node is replaced: its free names,
        self._gone: list[Entry] = []  # its bindings that are visible outside it,
        self._counts: dict[Entry, int] = {}  # and the counts as they were.
        self._woken: list[Node] = []

    def table(self, node: Node) -> Table | None:
        """Return a node's table, if some scope ends there."""
        if node.table is None and node.operands:
            node.table = _NO_TABLE
            if node.splice is None:
                node.current(self._copier)
                if summary(node.op).has_scope:
                    table = node.table = Table(node)
                    for entry in table.fill():
                        self._register(entry)
                    table.count_uses()
        return _table_of(node)

    def _register(self, entry: Entry) -> None:
        node: Node | None = entry.binder
        entry.next, entry.binder.entry = _entry_of(entry.binder), entry
        while node is not None and node is not entry.owner:
            node.is_pinned, node = True, node.above

    def move(self, node: Node) -> None:
        """Make the path that of the nodes above one."""
        path, above = self._path, node.above
        way: list[Node] | None = None
        while above is not None and (above.depth >= len(path) or path[above.depth] is not above):
            way = way or []
            way.append(above)
            above = above.above
        depth = 0 if above is None else above.depth + 1
        while self._tables and self._tables[-1].depth >= depth:
            self._pop()
        while len(path) > depth:
            path.pop()
        while way:
            self._leave_holder_at(each := way.pop())
            path.append(each)
            if (table := self.table(each)) is not None:
                self._push(table)
        self._leave_holder_at(node)

    def _leave_holder_at(self, node: Node) -> None:
        if node.holder is not None and (table := _table_of(node.holder)) is not None:
            table.at = node.position()

    def _push(self, table: Table) -> None:
        self._tables.append(table)
        table.is_listed = len(table.entries) <= _MOST_LISTED
        if table.is_listed:
            for key in table.entries:
                self._list(key, table)
        else:
            self._large.append(table)
        if table.uses is not None:
            self._with_uses.append(table)

    def _list(self, key: Key, table: Table) -> None:
        tables = self._listed.get(key)
        if tables is None:
            self._listed[key] = [table]
        elif tables[-1].depth < table.depth:
            tables.append(table)
        else:
            insort(tables, table, key=_depth)

    def _unlist(self, key: Key, table: Table) -> None:
        tables = self._listed[key]
        if len(tables) == 1:
            del self._listed[key]
        elif tables[-1] is table:
            tables.pop()
        else:
            tables.remove(table)

    def _pop(self) -> None:
        table = self._tables.pop()
        if table.is_listed:
            for key in table.entries:
                self._unlist(key, table)
        else:
            self._large.pop()
        if table.uses is not None:
            self._with_uses.pop()

    def resolve(self, key: Key, below: int = _ANY_DEPTH) -> Entry | None:
        """Find a name in the tables of the path that are less deep than `below`."""
        found: Entry | None = None
        if self._listed and (tables := self._listed.get(key)) is not None:
            for table in reversed(tables):
                if table.depth < below and (found := table.resolve(key, table.at)) is not None:
                    break
        for table in reversed(self._large):
            if found is not None and table.depth < found.owner.depth:
                break
            if table.depth < below and (entry := table.resolve(key, table.at)) is not None:
                return entry
        return found

    def sees_as_binder(self, node: Node, entry: Entry) -> bool:
        """Tell whether each name means at the path's end what it does in an entry's binder.

        So it is in SSA form, where only one table lies above both. If not, ask name by name.
        """
        table = self._tables[-1] if self._tables else None
        if table is None or table.node is not entry.owner or not table.is_uniform:
            return False
        inner: Node | None = entry.binder
        while inner is not None and inner is not entry.owner and self.table(inner) is None:
            inner = inner.above
        table.is_trusted = True
        return inner is entry.owner and self.table(node) is None

    def visible(self, node: Node, key: Key) -> Entry | None:
        """Find a name from the node to which the path leads."""
        table = self.table(node)
        return (table.resolve(key, ITSELF) if table else None) or self.resolve(key)

    def visible_in(self, node: Node, slot: int, key: Key) -> Entry | None:
        """Find a name from a slot of any node, which need not be on the path."""
        position: Position = (slot,)
        while True:
            table = self.table(node)
            if table is not None and (entry := table.resolve(key, position)) is not None:
                return entry
            if node.depth < len(self._path) and self._path[node.depth] is node:
                return self.resolve(key, node.depth)
            if node.holder is None:
                return None
            node, position = node.holder, node.position()

    def entry_of(self, node: Node, key: Key, over: object) -> Entry | None:
        """Return the entry for a binding that is visible outside its binder, at the path's end."""
        owner = node.enclosing(over) if isinstance(over, type) else node.holder
        if owner is None or (table := _table_of(owner)) is None:
            return None
        return table.throughout(key) if isinstance(over, type) else table.starting_at(key, table.at)

    def unbound_readers(self, key: Key) -> Readers:
        if key not in self._unbound:
            self._unbound[key] = Readers()
        return self._unbound[key]

    def operand_changed(self, node: Node, slot: int, woken: list[Node]) -> None:
        """Add to `woken` those who have read a binder, or the value in that slot."""
        entry = _entry_of(node)
        while entry is not None:
            _wake(entry.op_readers, woken)
            if entry.readers is not None and entry.value_slot() == slot:
                entry.readers.wake(woken)
            entry = entry.next

    def before_replacing(self, node: Node) -> None:
        """Note what is in a node that is about to hold something else."""
        self.move(node)
        self._old, self._gone = summary(node.op).free, []
        if node.is_pinned:
            found = [node]
            for each in found:
                entry = _entry_of(each)
                while entry is not None:
                    if entry.owner.depth < node.depth:
                        self._gone.append(entry)
                    entry = entry.next
                if each.kept:
                    found += [below for below in each.kept if below is not None and below.is_pinned]

    def after_replacing(self, node: Node, new: Outcome) -> list[Node]:
        """Bring the tables up to date with what the node now holds, and return whom to wake."""
        self._woken, self._counts = [], {}
        come: list[Entry] = []
        if isinstance(new, Op):
            self._count_all(add(summary(new).free, self._old, -1), 1)
            self._find_binders(node, new, (), come)
        else:
            self._count_all(self._old, -1)
            table = None if node.holder is None else _table_of(node.holder)
            for op, slots in positions_under(new, ()):
                if table is not None:
                    table.at = node.position() + slots
                self._count_all(summary(op).free, 1)
                self._find_binders(node, op, slots, come)
            self._leave_holder_at(node)
        if come or self._gone:
            self._rebind(node, come)
        for entry, earlier in self._counts.items():
            if entry.count != earlier:
                _wake(entry.count_readers, self._woken)
        return self._woken

    def _find_binders(self, node: Node, op: Op, slots: Position, come: list[Entry]) -> None:
        """Add the bindings of an op in a result that are visible outside it."""
        names = summary(op)
        if not (names.following or names.exported) or node.holder is None:
            return
        binder = descend(node, slots if slots or node.splice is None else (0,))
        if names.following:
            table = self._table_on_path(node.holder, node)
            come += table.entries_for_following(binder, binder.position())
        if names.exported:
            classes = [cls for cls in names.exported if not isinstance(op, cls)]
            own = [(x, binder) for x in bound_by(op) if isinstance(x.mark.over, type)]
            for bound, at in wide_binders(binder, classes) + own:
                over = bound.mark.over
                if isinstance(over, type) and (owner := node.enclosing(over)) is not None:
                    come.append(self._table_on_path(owner, node).entry_for_all(bound, at))

    def _table_on_path(self, node: Node, end: Node) -> Table:
        """Return the table of a node on the path, which may be the first to bind anything there."""
        table = _table_of(node)
        if table is None:
            self._distrust()
            table = node.table = Table(node)
            insort(self._tables, table, key=_depth)
            table.is_listed = True
            below = self._path[node.depth + 1 :]
            table.at = next((x for x in below if x.splice is None), end).position()
        return table

    def _count_all(self, free: Counts, sign: int) -> None:
        if free:
            for key, number in items(free):
                self._count(key, sign * number, self.resolve(key), _ANY_DEPTH)

    def _count(self, key: Key, number: int, entry: Entry | None, below: int) -> None:
        """Count uses of an entry, which pass through the tables that are less deep than `below`."""
        if entry is not None:
            self._counts.setdefault(entry, entry.count)
            entry.count += number
        for table in reversed(self._with_uses):
            if entry is not None and table.depth < entry.owner.depth:
                break
            if table.depth < below and table.uses is not None:
                uses = table.uses.setdefault(key, Uses())
                uses.add(table.at, number)
                if not uses.positions:
                    del table.uses[key]

    def _count_at(self, table: Table, key: Key, position: Position, number: int) -> Entry | None:
        """Count uses that stand at a position in a table's node, and return their entry."""
        entry = table.resolve(key, position) or self.resolve(key, table.depth)
        self._count(key, number, entry, table.depth)
        return entry

    def _rebind(self, node: Node, come: list[Entry]) -> None:
        """Exchange the bindings. All uses are counted by now, as the old bindings would have it."""
        kept = {(x.owner, x.key, x.start): x for x in self._gone} if come else {}
        added: list[Entry] = []
        stay: set[Entry] = set()
        for entry in come:
            old = kept.pop((entry.owner, entry.key, entry.start), None)
            if old is None:
                added.append(entry)
            else:
                old.take_over(entry)
                _wake(old.op_readers, self._woken)
                _wake(old.readers, self._woken)
                stay.add(old)
            self._register(old or entry)
        changes = [(entry, False) for entry in self._gone if entry not in stay]
        changes += [(entry, True) for entry in added]
        if len(changes) > 1:  # An outer table sees a name only as the inner ones leave it free.
            changes.sort(key=_height)
        for entry, is_added in changes:
            table = self._table_on_path(entry.owner, node)
            if is_added:
                self._bind(table, entry, node)
            else:
                self._unbind(table, entry, node)

    def _bind(self, table: Table, entry: Entry, node: Node) -> None:
        key, uses = entry.key, self._uses(table, entry.key, node)
        others = table.entries.get(key, _NO_ENTRIES)
        number = bisect_right(others, entry.start, key=start_of)
        is_plain = entry.bound.is_following and table.node.plan.is_flat
        if not is_plain or (number and others[number - 1].start == entry.start):
            for hidden in [*others, self.resolve(key, table.depth)]:
                self._wake_readers(key, hidden)
            self._count_again(table, key, uses, -1)
            self._enter(table, entry)
            self._count_again(table, key, uses, 1)
            return
        # It takes the uses up to the next binder. Those may be many, so add up the fewer.
        first, end = uses.after(entry.start), uses.after((entry.end - 1, _ANY_DEPTH))
        if number < len(others):
            end = min(end, uses.after(others[number].start))
        earlier = table.resolve(key, entry.start)
        start = uses.after(earlier.start) if earlier and earlier.bound.is_following else -end
        if earlier is not None and first - start < end - first:
            entry.count = earlier.count - sum(uses.numbers[start:first])
        else:
            entry.count = sum(uses.numbers[first:end])
        self._wake_readers(key, self._count_at(table, key, entry.start, -entry.count))
        self._enter(table, entry)

    def _unbind(self, table: Table, entry: Entry, node: Node) -> None:
        self._wake_readers(entry.key, entry)
        if entry.count and not entry.bound.is_following:
            uses = self._uses(table, entry.key, node)
            self._count_again(table, entry.key, uses, -1)
            self._remove(table, entry)
            self._count_again(table, entry.key, uses, 1)
            return
        self._remove(table, entry)
        if entry.count:  # What followed it now sees the binding that it hid.
            heir = table.starting_at(entry.key, entry.start)
            position = entry.start if heir is None else (*entry.start, 0)
            self._count_at(table, entry.key, position, entry.count)

    def _count_again(self, table: Table, key: Key, uses: Uses, sign: int) -> None:
        for position, number in zip(uses.positions, uses.numbers, strict=True):
            self._count_at(table, key, position, sign * number)

    def _uses(self, table: Table, key: Key, node: Node) -> Uses:
        uses = table.uses
        if uses is None:
            node.mark_dirty()
            table.node.current(self._copier)
            uses = table.list_uses()
            insort(self._with_uses, table, key=_depth)
        return uses.get(key) or Uses()

    def _enter(self, table: Table, entry: Entry) -> None:
        if table.is_listed and entry.key not in table.entries:
            self._list(entry.key, table)
        if table.is_uniform and not entry.is_throughout():
            self._distrust()
        table.add(entry)

    def _distrust(self) -> None:
        """Wake all to whom `sees_as_binder` may have said what no longer holds."""
        for table in self._tables:
            if table.is_trusted:
                table.is_trusted = False
                for entries in table.entries.values():
                    for entry in entries:
                        _wake(entry.readers, self._woken)

    def _remove(self, table: Table, entry: Entry) -> None:
        table.remove(entry)
        if table.is_listed and entry.key not in table.entries:
            self._unlist(entry.key, table)

    def _wake_readers(self, key: Key, entry: Entry | None) -> None:
        if entry is None:
            _wake(self._unbound.pop(key, None), self._woken)
        else:
            _wake(entry.readers, self._woken)


def _table_of(node: Node) -> Table | None:
    table = node.table
    return table if isinstance(table, Table) else None


def _entry_of(node: Node) -> Entry | None:
    entry = node.entry
    return entry if isinstance(entry, Entry) else None


def _wake(readers: Readers | None, woken: list[Node]) -> None:
    if readers is not None:
        readers.wake(woken)


def _depth(table: Table) -> int:
    return table.depth


def _height(change: tuple[Entry, bool]) -> int:
    return -change[0].owner.depth
