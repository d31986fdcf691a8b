"""Facts that flow down the edges of a graph, and must agree on all edges to one node."""

from __future__ import annotations

from functools import partial
from typing import Final

from .._base.op import Op
from .._ops.analysis import Inherited
from .._ops.equality import exact
from .._ops.names import summary
from .._run.nodes import Position
from .cells import Cell, Graph
from .views import view_of

SCOPES: Final = "scopes"  # The key of the nearest places above a cell at which some scope ends.
AMBIGUOUS: Final = object()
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
        return key is not SCOPES or not summary(user.op).has_scope

    def _through(self, key: object, place: _Place) -> object:
        user = place[0]
        if user is None:
            return (
                key.root if isinstance(key, Inherited) else frozenset() if key is SCOPES else None
            )
        if not self._passes(key, user):
            return frozenset([place]) if key is SCOPES else user
        above = self._known[key][user]
        if not isinstance(key, Inherited) or above is AMBIGUOUS:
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
        if key is SCOPES:
            return frozenset([x for each in values if isinstance(each, frozenset) for x in each])
        return AMBIGUOUS

    def _agree(self, key: object, one: object, other: object) -> bool:
        if one is other or isinstance(key, type):
            return one is other
        return one == other if key is SCOPES else exact(one) == exact(other)
