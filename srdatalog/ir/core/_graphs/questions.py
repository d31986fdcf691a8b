"""A rule's questions where ops may have several users, all of whom must agree on the answer."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator

from .._base.op import Op
from .._ops.analysis import Inherited
from .._ops.counts import Key, items
from .._ops.names import bound_by, references, summary
from .._ops.traversal import Step
from .._run import faults
from .._run.dispatch import Dispatcher
from .._run.nodes import Node, Position, Readers
from .._run.questions import OUTSIDE, Questions, Reads
from .._run.signals import Fault
from .._run.tables import ITSELF, Entry, Table
from .cells import Cell, Graph
from .facts import AMBIGUOUS, SCOPES, Facts
from .views import built, view_of


class _Counts:
    """The uses of each binding of one name."""

    def __init__(self, cells: Iterable[Cell]) -> None:
        self.numbers: Counter[Entry | None] = Counter()
        self.counted: dict[Cell, dict[Entry | None, int]] = {}
        self.changed = list(cells)  # The references that have come or gone since they were counted.


class GraphQuestions(Questions):
    """Answers at the cell that `cursor` gives, and notes in `reads` what the answers rest on."""

    def __init__(self, dispatcher: Dispatcher, graph: Graph, cursor: Callable[[], Cell]) -> None:
        self._dispatcher, self._graph, self._cursor = dispatcher, graph, cursor
        self.reads: Reads | None = None  # The engine takes it away.
        self.facts = Facts(graph)
        self._tables: dict[Cell, Table] = {}
        self._entries: dict[Node, list[Entry]] = {}  # By the binder.
        self._referrers: dict[Key, Counter[Cell]] | None = None
        self._counts: dict[Key, _Counts] = {}
        self._readers: dict[Key, Readers] = {}

    def update(self, woken: list[Node]) -> None:
        """Follow a firing, and add to `woken` those whose names it concerns."""
        graph = self._graph
        if self.facts.update():
            self._counts = {}
        if not self._readers:  # No rule has asked for a name.
            return
        for cell in [x for x in graph.dead + graph.added if x.splice is None]:
            keys = references(cell.op)
            for key in keys if self._referrers is not None else ():
                self._refer(key, cell)
                if key in self._counts:
                    self._counts[key].changed.append(cell)
            for bound in bound_by(cell.op):
                self._counts.pop(bound.key, None)
                keys.append(bound.key)
            for key in keys:
                if key in self._readers:
                    self._readers[key].wake(woken)
            for entry in self._entries.pop(cell, ()):
                if isinstance(entry.owner, Cell) and entry.owner in self._tables:
                    self._tables[entry.owner].remove(entry)
            self._tables.pop(cell, None)
        for cell in graph.added + [user.child(slot) for user, slot in graph.moved]:
            if cell.splice is None and (summary(cell.op).following or summary(cell.op).exported):
                graph.current(graph.top)
                self.facts.clear()
                self._tables, self._entries, self._counts = {}, {}, {}
                break

    def _refer(self, key: Key, cell: Cell) -> None:
        assert self._referrers is not None
        cells = self._referrers.setdefault(key, Counter())
        if cell.is_dropped:
            cells.pop(cell, None)
        else:
            cells[cell] += 1

    def _reads(self, reach: int = OUTSIDE) -> Reads:
        self._dispatcher.note_question()
        self._dispatcher.note_shown()
        self.reads = self.reads or Reads()
        self.reads.reach = min(self.reads.reach, reach)
        return self.reads

    def depend_on_run(self, may_change: bool) -> None:
        self._reads().has_state |= may_change

    def _fact(self, key: object, question: str) -> object:
        self._reads()
        if (value := self.facts.of(self._cursor(), key)) is AMBIGUOUS:
            self.facts.clear()  # It may be from a user that has gone since.
            if (value := self.facts.of(self._cursor(), key)) is AMBIGUOUS:
                raise self.ambiguous(self._cursor(), question)
        return value

    def ambiguous(self, cell: Cell, question: str) -> BaseException:
        rule = self._dispatcher.rule
        while len(cell.edges) == 1:
            cell = next(iter(cell.edges))[0]
        error = faults.ambiguous_node(rule, cell.op, question)
        return ValueError(str(error)) if rule is None else Fault(error, rule)  # `None` in a test.

    def around(self, cls: type) -> Cell | None:
        found = self._fact(cls, "its parent" if cls is Op else f"the enclosing {cls.__name__}")
        return found if isinstance(found, Cell) else None

    def enclosing(self, cls: type) -> Op | None:
        cell = self.around(cls)
        if cell is None or not cell.is_outdated:
            return None if cell is None else cell.op
        return view_of(cell.op, lambda: self._read(cell))

    def snapshot(self, cls: type) -> Op | None:
        cell = self.around(cls)
        return None if cell is None else cell.arrived

    def _read(self, cell: Cell) -> Op:
        copier = self._dispatcher.copier
        before = copier.work
        self._graph.current(cell)
        self._dispatcher.charge(copier.work - before)
        self._dispatcher.fuel.visits += 1
        return cell.op

    def ancestors(self) -> Iterator[Step]:
        self._reads()
        cell = self._cursor()
        while (user := (places := cell.places())[0][0]) is not None:
            if len(places) > 1:
                raise self.ambiguous(cell, "its ancestors")
            op, offset = self._read(user), 0
            slot, *inner = places[0][1]
            below = user.child(slot)
            for number in inner:
                offset += number if below.row is None else below.row.start(number)
                below = below.child(number)
            field, at = user.slots().place_now(op, slot, offset)
            yield op, field, at
            cell = user

    def users(self, op: Op) -> int | None:
        cell = self._graph.cell_of(op) or self._graph.cell_of(built(op))
        if cell is None:
            return None
        cell.user_readers = cell.user_readers or Readers()
        self.reads = self.reads or Reads()
        self.reads.names.append(cell.user_readers)
        return self._graph.users(cell)

    def handed(self, key: object) -> object:
        if not isinstance(key, Inherited):
            return None  # Only a lowering gives values.
        return self._fact(key, f"the value of {getattr(key.function, '__name__', 'a function')}")

    def _table(self, cell: Cell) -> Table:
        if cell not in self._tables:
            self._graph.current(cell)
            table = self._tables[cell] = Table(cell)
            for entry in table.fill():
                self._entries.setdefault(entry.binder, []).append(entry)
        return self._tables[cell]

    def _resolve(self, cell: Cell, position: Position, key: Key) -> set[Entry | None]:
        """Return what a name means at a position in a cell, on each way up."""
        found: set[Entry | None] = set()
        places, seen = [(cell, position)], {cell}
        for cell, position in places:
            table = self._table(cell) if summary(cell.op).has_scope else None
            if table is not None and (entry := table.resolve(key, position)) is not None:
                found.add(entry)
            elif cell not in seen or len(places) == 1:
                seen.add(cell)
                above = self.facts.of(cell, SCOPES)
                assert isinstance(above, frozenset)
                places += [place for place in above if not place[0].is_dropped]
                if not above:
                    found.add(None)
        return found

    def lookup(self, key: Key) -> Entry | None:
        self._reads().names.append(self._readers.setdefault(key, Readers()))
        if len(found := self._resolve(self._cursor(), ITSELF, key)) != 1:
            self.facts.clear()  # One may be from a user that has gone since.
            if len(found := self._resolve(self._cursor(), ITSELF, key)) != 1:
                raise self.ambiguous(self._cursor(), f'the binding of "{key[1]}"')
        return found.pop()

    def binder(self, entry: Entry) -> Op:
        assert isinstance(entry.binder, Cell)
        return self._read(entry.binder)

    def value(self, entry: Entry) -> Op | None:
        binder, slot = entry.binder, entry.value_slot()
        assert isinstance(binder, Cell)
        if slot is None or (cell := binder.cells[slot]) is None:
            return None
        if not isinstance(value := self._graph.current(cell), Op):
            return None
        for key, _ in items(summary(value).free):
            if self._resolve(binder, (slot,), key) != self._resolve(self._cursor(), ITSELF, key):
                return None
        return value

    def uses(self, key: Key) -> int:
        cell = self._cursor()
        self._reads().names.append(self._readers.setdefault(key, Readers()))
        if self._referrers is None:
            self._referrers = {}
            for each in self._graph.all_cells():
                for name in references(each.op) if each.splice is None else ():
                    self._refer(name, each)
        referrers = self._referrers.get(key, Counter())
        counts = self._counts[key] = self._counts.get(key) or _Counts(referrers)
        while counts.changed:
            each = counts.changed.pop()
            counts.numbers.subtract(counts.counted.pop(each, {}))
            if each in referrers:
                entries = self._resolve(each, ITSELF, key)
                counts.counted[each] = dict.fromkeys(entries, referrers[each])
                counts.numbers.update(counts.counted[each])
        if any(bound.key == key for bound in bound_by(cell.op)):
            return sum([counts.numbers[x] for x in self._entries.get(cell, ())])
        entry = self.lookup(key)
        return 0 if entry is None else counts.numbers[entry]
