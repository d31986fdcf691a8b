"""A lowering's questions, where its input may hold graph nodes."""

from __future__ import annotations

from .._base.op import Op
from .._ops.analysis import Inherited
from .._ops.counts import Key
from .._ops.names import bound_by
from .._run.binding import Plan
from .._run.dispatch import Dispatcher
from .._run.nodes import Node
from .._run.questions import Reads
from .._run.unlowered import IN_PLACE, SourceQuestions, Unlowered
from .cells import Cell, Graph
from .questions import GraphQuestions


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
            elif not isinstance(question, Node):
                raise NotImplementedError(f"no check that all users agree on {question!r}")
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
        source = self.source
        while cell is None and op is self.source.op and source.slot == IN_PLACE and source.host:
            source = source.host  # A new node has the users of the one whose place it takes.
            cell = graph.cell_of(source.op)
        return None if cell is None else graph.users(cell)
