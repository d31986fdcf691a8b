"""A rewrite stage on a program that may hold graph nodes: a worklist of cells, operands first.

A firing outdates all users of its cell, direct or not. They are rebuilt only when their turn comes,
so a run of firings deep in a graph rebuilds what is above them once. Within a *round*, a rule whose
answers have changed is asked again at once, unless it has already been asked in that round.
"""

from heapq import heappop, heappush

from .._base.op import Op
from .._ops.differences import Sharing
from .._ops.splicing import Outcome
from .._ops.walks import Subtree
from .._run.dispatch import Dispatcher
from .._run.engine import Engine
from .._run.nodes import ASIDE, Node, Readers
from .._run.questions import NOWHERE, Questions
from .cells import Cell, Graph
from .questions import GraphQuestions


class GraphRewriter(Engine):
    """Offers each cell to its rules, and again whenever what they have seen has changed."""

    def __init__(self, dispatcher: Dispatcher) -> None:
        super().__init__(dispatcher)
        self._once, self._top_down = dispatcher.bound.once, dispatcher.bound.top_down
        program = dispatcher.program
        self._cursor = Cell(None, ASIDE, program, dispatcher.bound.plan(program), [])
        self._graph = Graph(dispatcher, program, self.plan_of)
        self._questions = GraphQuestions(dispatcher, self._graph, self.cursor)
        self._queue: list[tuple[int, tuple[int, int, int], int, Cell]] = []
        self._pushes = 0
        self._round = 1
        self._next_round: list[Node] = []
        self._restless = Readers()  # Those that have asked for anything but users.
        self._restless_at = 0  # How many firings there were when they were last woken.
        self._has_read_state = False
        dispatcher.shares_differently = self._shares_differently

    def questions(self) -> Questions:
        return self._questions

    def cursor(self) -> Cell:
        return self._cursor

    def walk(self) -> Outcome:
        graph = self._graph
        graph.fill()
        for number, cell in enumerate(graph.added):
            cell.order = number, 0, 0
            self._push(cell, is_first=True)
        while self._queue or self._start_round():
            cell = heappop(self._queue)[3]
            cell.is_queued = False
            if not cell.is_dropped:
                self._offer(cell)
        return graph.current(graph.top)

    def _push(self, cell: Cell, *, is_first: bool) -> None:
        """Only the first offers of a top-down stage go to users before their operands."""
        if cell.plan.rules and cell.splice is None and not (cell.is_queued or cell.is_dropped):
            cell.is_queued, self._pushes = True, self._pushes + 1
            place, firing, number = cell.order
            if is_first and self._top_down:
                heappush(self._queue, (0, (-place, firing, -number), self._pushes, cell))
            else:
                heappush(self._queue, (1, cell.order, self._pushes, cell))

    def _offer(self, cell: Cell) -> None:
        dispatcher, questions = self.dispatcher, self._questions
        self._cursor, cell.round = cell, self._round
        self._graph.current(cell)
        dispatcher.fuel.visits += 1
        for rule in dispatcher.rules_for(cell.op, cell.plan):
            if (new := dispatcher.apply(rule, cell.op, cell.arrived, 0)) is not None:
                questions.reads = None
                self._fire(cell, new)
                if (check := dispatcher.run.after_firing) is not None:
                    check(self.whole(self._graph.current(self._graph.top)), rule)
                return
        reads, questions.reads = questions.reads, None
        if reads is not None and not self._once:
            for readers in reads.names:
                readers.add(cell)
            if reads.reach != NOWHERE:
                self._restless.add(cell)
            if reads.has_state and not self._has_read_state:  # A rule may change it and decline.
                self._has_read_state, self._restless_at = True, -1

    def _fire(self, cell: Cell, new: Outcome) -> None:
        graph, dispatcher, under = self._graph, self.dispatcher, Subtree([cell.op])
        graph.replace(cell, new)
        for number, added in enumerate(graph.added):
            added.order = cell.order[0], -dispatcher.fuel.firings, number
            if not self._once or self._is_unoffered(added.op, cell, under):
                self._push(added, is_first=True)
        woken: list[Node] = []
        self._questions.update(woken)
        if self._once:
            return
        for user in [cell, *graph.outdated]:  # The result may hold the matched op.
            self._push(user, is_first=False)
        for each, before in graph.users_before.items():
            if each.user_readers is not None and len(each.edges) != before:
                each.user_readers.wake(woken)
        for reader in woken:
            if isinstance(reader, Cell) and reader.round < self._round:
                self._push(reader, is_first=False)
            else:
                self._next_round.append(reader)

    def _is_unoffered(self, op: Op, matched: Cell, under: Subtree) -> bool:
        """Tell whether `once` owes an offer to an op of the input at a further position."""
        dispatcher = self.dispatcher
        if dispatcher.memo.is_own(op) or dispatcher.adopter.is_constant(op) or op is matched.op:
            return False
        return self._top_down or not under.holds(op)

    def _start_round(self) -> bool:
        self._round += 1
        firings = self.dispatcher.fuel.firings
        self._wake_all()
        if not self._queue and self._restless_at < firings:
            self._restless_at = firings
            self._questions.facts.clear()
            self._restless.wake(self._next_round)
            self._wake_all()
        return bool(self._queue)

    def _wake_all(self) -> None:
        for cell in self._next_round:
            if isinstance(cell, Cell):
                self._push(cell, is_first=False)
        self._next_round = []

    def _shares_differently(self, op: Op, result: Op) -> bool:
        """Tell whether a result that equals the matched op would change the users of some node."""
        graph = self._graph
        sharing = Sharing(op, result, lambda x: graph.cell_of(x) is not None)
        if any([x.__graph__ for x in sharing.gainers()]):  # noqa: C419
            return True
        for old, uses in sharing.copied:
            if old.__graph__ and (cell := graph.cell_of(old)) and uses < graph.users(cell):
                return True
        return False
