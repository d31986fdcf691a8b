"""A rule's questions where ops may have several users, all of whom must agree on the answer."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from typing import Final

from .._base.op import Op
from .._ops.analysis import Inherited
from .._ops.counts import Key, items
from .._ops.equality import exact
from .._ops.names import bound_by, references, summary
from .._ops.traversal import Step
from . import faults
from .binding import Plan
from .cells import Cell, Graph
from .dispatch import Dispatcher
from .nodes import Node, Position, Readers
from .questions import OUTSIDE, Questions, Reads
from .signals import Fault
from .tables import ITSELF, Entry, Table
from .unlowered import SourceQuestions, Unlowered
from .views import built, view_of

_SCOPES: Final = "scopes"  # The key of the nearest places above a cell at which some scope ends.
_AMBIGUOUS: Final = object()
_Place = tuple[Cell | None, Position]


class Facts:
    """What each cell gets from its users, by a key: a class to enclose it, or an `@inherited`."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._known: dict[object, dict[Cell, object]] = {}
        self._handed: dict[tuple[object, Cell, str], object] = {}
        self._read: dict[object, set[Cell]] = {}  # Those whose operands an `@inherited` has read.

    def clear(self) -> None:
        self._known, self._handed, self._read = {}, {}, {}

    def update(self) -> bool:
        """After a firing, drop each table that it has made wrong. Tell whether there was one."""
        wrong = [key for key in self._known if not self._still_holds(key)]
        for key in wrong:
            del self._known[key]
            self._read.pop(key, None)
            self._handed = {}
        return bool(wrong)

    def _still_holds(self, key: object) -> bool:
        if key in self._read and not self._read[key].isdisjoint(self._graph.outdated):
            return False
        known = self._known[key]
        for cell in self._graph.dead:
            known.pop(cell, None)
        for user, slot in self._graph.moved:
            if (cell := user.child(slot)) in known:
                place = cell.place(user, slot)
                try:
                    if place[0] is not None and self._passes(key, place[0]):
                        self.of(place[0], key)
                    value = self._through(key, place)
                except Exception:  # A rule will meet this too, and be named for it.
                    return False
                if not self._agree(key, self._joined(key, [known[cell], value]), known[cell]):
                    return False
        return True

    def of(self, top: Cell, key: object) -> object:
        known, stack = self._known.setdefault(key, {}), [top]
        while stack:
            if (cell := stack[-1]) in known:
                stack.pop()
                continue
            places = cell.places()
            missing = [x for x, _ in places if x and x not in known and self._passes(key, x)]
            if missing:
                stack += missing
            else:
                known[cell] = self._joined(key, [self._through(key, place) for place in places])
        return known[top]

    def _passes(self, key: object, user: Cell) -> bool:
        """Tell whether what a user hands down depends on what it gets."""
        if isinstance(key, type):
            return not isinstance(user.op, key)
        return key is not _SCOPES or not summary(user.op).has_scope

    def _through(self, key: object, place: _Place) -> object:
        user = place[0]
        if user is None:
            return (
                key.root if isinstance(key, Inherited) else frozenset() if key is _SCOPES else None
            )
        if not self._passes(key, user):
            return frozenset([place]) if key is _SCOPES else user
        above = self._known[key][user]
        if not isinstance(key, Inherited) or above is _AMBIGUOUS:
            return above
        if (where := (key, user, user.field_of(place[1][0]))) not in self._handed:
            parent = view_of(user.op, partial(self._read_operands, key, user))
            self._handed[where] = key.function(parent, where[2], above)
        return self._handed[where]

    def _read_operands(self, key: object, cell: Cell) -> Op:
        self._read.setdefault(key, set()).add(cell)
        self._graph.current(cell)
        return cell.op

    def _joined(self, key: object, values: list[object]) -> object:
        first = values[0]
        if all([self._agree(key, first, x) for x in values]):  # noqa: C419
            return first
        if key is _SCOPES:
            return frozenset([x for each in values if isinstance(each, frozenset) for x in each])
        return _AMBIGUOUS

    def _agree(self, key: object, one: object, other: object) -> bool:
        if one is other or isinstance(key, type):
            return one is other
        return one == other if key is _SCOPES else exact(one) == exact(other)


class GraphQuestions(Questions):
    """Answers at the cell that `cursor` gives, and notes in `reads` what the answers rest on."""

    def __init__(self, dispatcher: Dispatcher, graph: Graph, cursor: Callable[[], Cell]) -> None:
        self._dispatcher, self._graph, self._cursor = dispatcher, graph, cursor
        self.reads: Reads | None = None  # The engine takes it away.
        self.facts = Facts(graph)
        self._tables: dict[Cell, Table] = {}
        self._entries: dict[Node, list[Entry]] = {}  # By the binder.
        self._referrers: dict[Key, Counter[Cell]] | None = None
        self._counts: dict[Key, Counter[Entry | None]] = {}
        self._readers: dict[Key, Readers] = {}

    def update(self, woken: list[Node]) -> None:
        """Follow a firing, and add to `woken` those whose names it concerns."""
        graph = self._graph
        if self.facts.update():
            self._counts = {}
        if not self._readers:
            return
        for cell in [x for x in graph.dead + graph.added if x.splice is None]:
            keys = references(cell.op)
            for key in keys if self._referrers is not None else ():
                self._refer(key, cell)
            for key in keys + [bound.key for bound in bound_by(cell.op)]:
                self._counts.pop(key, None)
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
        self.reads = self.reads or Reads()
        self.reads.reach = min(self.reads.reach, reach)
        return self.reads

    def depend_on_run(self, may_change: bool) -> None:
        self._reads().has_state |= may_change

    def _fact(self, key: object, question: str) -> object:
        self._reads()
        if (value := self.facts.of(self._cursor(), key)) is _AMBIGUOUS:
            self.facts.clear()  # It may be from a user that has gone since.
            if (value := self.facts.of(self._cursor(), key)) is _AMBIGUOUS:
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
                above = self.facts.of(cell, _SCOPES)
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
        if key not in self._counts:
            counts = Counter[Entry | None]()
            for each, number in self._referrers.get(key, Counter()).items():
                counts.update(dict.fromkeys(self._resolve(each, ITSELF, key), number))
            self._counts[key] = counts
        if any(bound.key == key for bound in bound_by(cell.op)):
            return sum([self._counts[key][x] for x in self._entries.get(cell, ())])
        entry = self.lookup(key)
        return 0 if entry is None else self._counts[key][entry]


class CheckedQuestions(SourceQuestions):
    """Answers in a program that never changes, at the position by which a node was reached.

    Where the answer lies above a graph node, it checks that the other users would get the same.
    """

    def __init__(self, dispatcher: Dispatcher, unlowered: Unlowered) -> None:
        super().__init__(dispatcher, unlowered)
        self._graph: tuple[Graph, GraphQuestions] | None = None
        self._nodes: dict[Node, Node | None] = {}  # The nearest graph node at or above each.
        self._cell: Cell | None = None

    def _cells(self) -> tuple[Graph, GraphQuestions]:
        if self._graph is None:
            graph = Graph(self.dispatcher, self.unlowered.program, self._plan_of)
            graph.fill()
            self._graph = graph, GraphQuestions(self.dispatcher, graph, self._cursor)
        return self._graph

    def _plan_of(self, above: Node, slot: int, item: object) -> Plan:
        assert isinstance(item, Op), "a field that is for ops holds something else"
        return self.dispatcher.bound.plan(item)

    def _cursor(self) -> Cell:
        assert self._cell is not None
        return self._cell

    def _at(self, node: Node) -> GraphQuestions | None:
        """Return the questions at the cell of a node's op, if the program holds that."""
        graph, questions = self._cells()
        self._cell, questions.reads = graph.cell_of(node.op), None
        return None if self._cell is None else questions

    def _graph_node(self, start: Node) -> Node | None:
        passed: list[Node] = []
        node: Node | None = start
        while node is not None and node not in self._nodes:
            if node.plan.is_node and self._at(node) is not None:
                self._nodes[node] = node
            else:
                passed.append(node)
                node = node.holder
        found = None if node is None else self._nodes[node]
        self._nodes.update(dict.fromkeys(passed, found))
        return found

    def depend(self, on: Node | None, question: object) -> Reads:
        node = self._graph_node(question if isinstance(question, Node) else self.position())
        is_above = node is not None and (on is None or on.depth < node.depth)
        if node is not None and is_above and (questions := self._at(node)) is not None:
            if isinstance(question, type):
                questions.around(question)
            elif isinstance(question, tuple):
                questions.lookup(question)
            elif node is question and len(self._cursor().edges) > 1:
                raise questions.ambiguous(self._cursor(), "its ancestors")
        return super().depend(on, question)

    def handed(self, key: object) -> object:
        node = self._graph_node(self.position()) if isinstance(key, Inherited) else None
        if node is not None and (questions := self._at(node)) is not None:
            questions.handed(key)
        return super().handed(key)

    def uses(self, key: Key) -> int:
        """The tables of a tree count paths, where this must count each node once."""
        number, node = super().uses(key), self.position()
        if not number:
            return number
        binds = any(bound.key == key for bound in bound_by(node.op))
        entry = None if binds else self.lookup(key)
        questions = self._at(node if entry is None else entry.binder)
        return number if questions is None else questions.uses(key)

    def users(self, op: Op) -> int | None:
        graph = self._cells()[0]
        cell = graph.cell_of(op) or graph.cell_of(self.dispatcher.original(op))
        return None if cell is None else graph.users(cell)
