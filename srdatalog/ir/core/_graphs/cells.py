"""A program with graph nodes, as cells that know their users."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Final, Self

from .._base.op import Op
from .._ops.splicing import Outcome, Splice
from .._ops.traversal import Step, fold
from .._run import faults
from .._run.binding import Plan
from .._run.dispatch import Dispatcher
from .._run.fuel import size_of
from .._run.nodes import ASIDE, Node, Position, Readers
from .._run.signals import Fault

_MOST_POSITIONS: Final = 1_000_000  # Beyond one for each op.
_FIRST_COUNT: Final = 20_000


class Cell(Node):
    """A graph node, or one position of a tree's op. Its `edges` lead to its users."""

    is_node = False  # Whether it may have several users.
    is_outdated = False  # Whether something below has changed. Then all its users are outdated too.
    next: int = 0  # While it is added: how many of its operands have cells.
    user_readers: Readers | None = None  # Those who wait for its number of users to change.
    order: tuple[int, int, int] = (0, 0, 0)  # Operands come before their users, mostly.
    is_queued = False
    round: int = 0  # The last in which its rules were asked.

    def __init__(
        self, above: Self | None, slot: int, op: Op, plan: Plan, operands: list[object]
    ) -> None:
        super().__init__(above, slot, op, plan, operands)
        self.cells: list[Self | None] = [None] * len(operands)  # Those of its operands.
        self.edges: dict[tuple[Self, int], None] = {}  # Each user, with the slot that holds this.

    def child(self, slot: int) -> Self:
        cell = self.cells[slot]
        assert cell is not None
        return cell

    def places(self) -> list[tuple[Self | None, Position]]:
        return [self.place(user, slot) for user, slot in self.edges]

    def place(self, user: Self, slot: int) -> tuple[Self | None, Position]:
        """Return the op at the other end of an edge, `None` at the root, and the place there."""
        position: Position = (slot,)
        while user.splice is not None and user.edges:
            user, slot = next(iter(user.edges))
            position = (slot, *position)
        return user if user.splice is None else None, position

    def steps(self) -> Iterator[Step]:
        """Yield the way up through the first user of each op."""
        places = [(self.above, (self.slot,))] if self.above is not None else self.places()
        while places and (user := places[0][0]) is not None:
            field, at, _ = user.slots().place(places[0][1][0])
            yield user.op, field, at
            places = user.places()


class Graph:
    """The cells of a program. Replacing one leaves a record of what came, went and changed."""

    def __init__(
        self, dispatcher: Dispatcher, program: Op, plan_of: Callable[[Node, int, object], Plan]
    ) -> None:
        self._dispatcher, self._copier, self._plan_of = dispatcher, dispatcher.copier, plan_of
        self._by_id: dict[int, Cell] = {}  # By their ops, as those arrived and as they are.
        self._next_count = _FIRST_COUNT
        self.added: list[Cell] = []  # Operands first.
        self.dead: list[Cell] = []
        self.moved: list[tuple[Cell, int]] = []  # The new edges to old cells.
        self.outdated: list[Cell] = []
        self.users_before: dict[Cell, int] = {}
        self.top = self._splice(Splice([program]), program)  # It holds the root.

    def fill(self) -> None:
        """Give the whole program its cells."""
        self._fill(self.top, None, False)

    def cell_of(self, op: Op) -> Cell | None:
        return self._by_id.get(id(op))

    def all_cells(self) -> list[Cell]:
        found, seen = [self.top], {self.top}
        for cell in found:
            for below in cell.cells:
                if below is not None and below not in seen:
                    seen.add(below)
                    found.append(below)
        return found

    def users(self, cell: Cell) -> int:
        return len(cell.edges) - (self.top.cells[0] is cell)

    def _splice(self, splice: Splice, op: Op) -> Cell:
        cell = Cell(None, ASIDE, op, self._dispatcher.bound.plan(op), list(splice.items))
        cell.hold_splice(splice)
        return cell

    def _fill(self, top: Cell, matched: Cell | None, moves_trees: bool) -> None:
        """Give cells to all that is under a new one. An op of the program keeps its own."""
        stack, is_backward = [top], self._dispatcher.bound.top_down
        while stack:
            cell = stack[-1]
            if cell.next == len(cell.operands):
                self.added.append(stack.pop())
                if stack and cell.is_outdated:
                    stack[-1].is_outdated = True
                continue
            slot = len(cell.operands) - 1 - cell.next if is_backward else cell.next
            cell.next += 1
            if (item := cell.operands[slot]) is None:
                continue
            below = self._by_id.get(id(item))
            if (
                below is not None
                and (below.is_node or moves_trees)
                and self._may_stand(below, matched)
            ):
                cell.is_outdated = cell.is_outdated or below.is_outdated or below.op is not item
                self.moved.append((cell, slot))
            else:
                stack.append(below := self._new_cell(cell, slot, item))
            self._link(cell, slot, below)
            if len(self.added) > self._next_count:
                self._count_positions(top)

    def _new_cell(self, user: Cell, slot: int, item: object) -> Cell:
        plan = self._plan_of(user, slot, item)
        assert isinstance(item, Op)
        cell = self._by_id[id(item)] = Cell(None, ASIDE, item, plan, plan.operands(item))
        cell.is_node = plan.is_node
        return cell

    def _count_positions(self, top: Cell) -> None:
        """Refuse at once if the shared ops of a tree would take too many cells."""
        if len(self.added) > 2 * len(self._by_id):
            for op in top.operands:
                if isinstance(op, Op) and _positions(op) - size_of(op) > _MOST_POSITIONS:
                    raise Fault(faults.too_many_positions_beside_nodes(_MOST_POSITIONS), None)
        self._next_count = max(self._next_count, 2 * len(self.added))

    def _may_stand(self, cell: Cell, matched: Cell | None) -> bool:
        """Tell whether a cell may be in a result. A user of the matched op would make a cycle."""
        if matched is None or not cell.is_outdated:
            return True
        found, seen = [cell], {cell}
        for each in found:
            for below in each.cells if each.is_outdated else ():
                if below is matched:
                    return False
                if below is not None and below not in seen:
                    seen.add(below)
                    found.append(below)
        return True

    def _link(self, user: Cell, slot: int, cell: Cell) -> None:
        self.users_before.setdefault(cell, len(cell.edges))
        user.cells[slot] = cell
        cell.edges[user, slot] = None

    def _unlink(self, user: Cell, slot: int) -> None:
        """Take away an edge, and with it each cell that is left without users."""
        edges = [(user, slot)]
        for user, slot in edges:
            cell, user.cells[slot] = user.cells[slot], None
            if cell is not None:
                self.users_before.setdefault(cell, len(cell.edges))
                del cell.edges[user, slot]
                if not cell.edges:
                    cell.is_dropped = True
                    self.dead.append(cell)
                    self._forget(cell, cell.op)
                    self._forget(cell, cell.arrived)
                    edges += [(cell, number) for number in range(len(cell.cells))]

    def _forget(self, cell: Cell, op: Op) -> None:
        if self._by_id.get(id(op)) is cell:
            del self._by_id[id(op)]

    def replace(self, cell: Cell, new: Outcome) -> None:
        """Put a result in the place of a cell, for all of its users."""
        self.added, self.dead, self.moved, self.outdated = [], [], [], []
        self.users_before = {}
        edges = list(cell.edges)
        self._outdate([user for user, _ in edges])
        result = self._splice(new if isinstance(new, Splice) else Splice([new]), cell.op)
        self._fill(result, cell, True)
        self.added.pop()
        parts = [result.child(slot) for slot in range(len(result.cells))]
        for part in parts:
            part.author = self._dispatcher.rule
            part.is_node = part.is_node or len(edges) > 1
        for user, slot in edges:
            below = parts[0] if isinstance(new, Op) else self._spliced(new, parts, cell.op)
            self._unlink(user, slot)
            self._link(user, slot, below)
            self.moved.append((user, slot))
        for slot in range(len(parts)):
            self._unlink(result, slot)
        self.moved = [(user, slot) for user, slot in self.moved if user.cells[slot] is not None]
        for user, slot in list(self.moved):
            if not (below := user.child(slot)).is_node and len(below.edges) > 1:
                self._give_own_position(user, slot)

    def _spliced(self, splice: Splice, parts: list[Cell], op: Op) -> Cell:
        cell = self._splice(splice, op)
        cell.is_outdated, cell.author = True, self._dispatcher.rule
        for slot, part in enumerate(parts):
            self._link(cell, slot, part)
            self.moved.append((cell, slot))
        return cell

    def _give_own_position(self, user: Cell, slot: int) -> None:
        """An op of a tree has come to stand twice."""
        op = self.current(user.child(slot))
        clone = self._new_cell(user, slot, op)
        self._fill(clone, None, False)
        self._unlink(user, slot)
        self._link(user, slot, clone)

    def _outdate(self, found: list[Cell]) -> None:
        for cell in found:
            if not cell.is_outdated:
                cell.is_outdated = True
                self.outdated.append(cell)
                found += [user for user, _ in cell.edges]

    def current(self, top: Cell) -> Outcome:
        """Return what a cell holds, with all changes below it."""
        stack = [(top, False)] if top.is_outdated else []
        while stack:
            cell, is_ready = stack.pop()
            if is_ready:
                self._rebuild(cell)
            elif cell.is_outdated:
                stack.append((cell, True))
                stack += [(x, False) for x in cell.cells if x is not None and x.is_outdated]
        return top.built(self._copier)

    def _rebuild(self, cell: Cell) -> None:
        for slot, below in enumerate(cell.cells):
            try:
                if below is not None:
                    cell.put(slot, below.built(self._copier), below.author)
            except Fault:  # A stopped run drops what has no place yet.
                if not self._dispatcher.run.stopped:
                    raise
        cell.is_outdated, old = False, cell.op
        cell.built(self._copier)
        if cell.op is not old and not cell.is_dropped:
            if old is not cell.arrived:
                self._forget(cell, old)
            self._by_id[id(cell.op)] = cell


def _positions(root: Op) -> int:
    """Count the cells that an op would take."""
    nodes = [0]

    def count(op: Op, below: tuple[int, ...]) -> int:
        size = min(1 + sum(below), 2**60)
        nodes[0] += size * op.__graph__
        return size * (not op.__graph__)

    return fold(root, count) + nodes[0]
