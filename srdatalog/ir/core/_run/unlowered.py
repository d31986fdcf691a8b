"""Where an op stands in the unlowered program, which is what a lowering is shown.

The lowerer reaches an op through the results of the rules above it, so its position is found by
its identity. That is only right if no op stands twice. So each further position of a shared op gets
a clone beforehand. Where those would be too many, an op gets clones of its own operands only.
"""

from __future__ import annotations

from typing import Any, Final

from .._base.op import Op
from .._ops.layout import twin
from .._ops.splicing import ops_of
from .._ops.walks import OpSet, fold_into
from . import faults
from .dispatch import Dispatcher
from .nodes import ASIDE, Node
from .questions import TreeQuestions
from .signals import Fault

INSIDE: Final = -1  # The slot of an op that is somewhere in what a rule has made of its host,
IN_PLACE: Final = -2  # and of one that takes the host's place.
_SPARE_POSITIONS: Final = 10_000  # A program is made a tree if that adds these, and triples it.


class Source:
    """An op as the lowerer came to it: as an operand of `host`, or from the rule on that."""

    node: Node | None = None  # Its position, once that has been asked for.
    searches: dict[bool, Search] | None = None  # For graph nodes under it, and for other ops.
    wrappers: dict[type, tuple[Source, Source] | None] | None = None  # The answers of `_wrapper`.

    def __init__(self, op: Op, host: Source | None, slot: int) -> None:
        self.op, self.host, self.slot = op, host, slot


class Search:
    """A breadth-first search of the ops under one node, continued only as far as it must."""

    def __init__(self, top: Node, skipped: OpSet, enters_nodes: bool) -> None:
        self._top, self._skipped, self._enters_nodes = top, skipped, enters_nodes
        self._found: list[Op] = [top.op]
        self._next = 0
        self._holders: dict[int, tuple[Op, int]] = {}
        self._twice: set[int] = set()
        self._nodes: dict[int, tuple[Node, bool]] = {id(top.op): (top, False)}

    def find(self, op: Op, *, to_the_end: bool) -> tuple[Node, bool] | None:
        """Return an op's first position, and whether the search has met another."""
        holders, found = self._holders, self._found
        while self._next < len(found) and (to_the_end or id(op) not in holders):
            holder = found[self._next]
            self._next += 1
            for slot, item in enumerate(self._top.plan.stage.plan(holder).operands(holder)):
                if id(item) in holders:
                    self._twice.add(id(item))
                elif isinstance(item, Op) and item not in self._skipped:
                    holders[id(item)] = holder, slot
                    if self._enters_nodes or not item.__graph__:
                        found.append(item)
        way: list[Op] = []
        while id(op) not in self._nodes:
            if id(op) not in holders:
                return None
            way.append(op)
            op = holders[id(op)][0]
        node, is_repeated = self._nodes[id(op)]
        for op in reversed(way):
            node, is_repeated = node.child(holders[id(op)][1]), is_repeated or id(op) in self._twice
            self._nodes[id(op)] = node, is_repeated
        return node, is_repeated


class _Copying:
    """An op whose operands are being given clones."""

    def __init__(self, above: _Copying | None, op: Op, operands: list[object]) -> None:
        self.above, self.op, self.operands = above, op, operands
        self.slot = 0
        self.has_work = False  # Whether there is an op to be lowered here or below.
        self.has_changed = False


class Unlowered:
    """The input of a lowering stage, as nodes that never change. They are made when asked for."""

    def __init__(self, dispatcher: Dispatcher) -> None:
        self._dispatcher, self._bound = dispatcher, dispatcher.bound
        self.program = dispatcher.program
        self.inputs = dispatcher.adopter.inputs
        self.is_strict = True  # Whether a position that cannot be told is an error.
        self._shared: set[int] = set()  # The ops that stand twice, and have something to lower.
        self._clones: list[Op] = []
        self._operand_of: dict[int, tuple[Source, int]] = {}  # From `with_own_operands`.
        self._has_work: dict[int, tuple[Op, bool]] = {}
        self._root: Node | None = None
        self._search: Search | None = None

    def take_input(self) -> bool:
        """Note the ops of the input, and tell whether all are of the dialects expected."""
        found: list[Any] = [self.program]  # Ops, and whatever else stands in their places.
        inputs, bound, is_expected = self.inputs, self._bound, True
        for op in found:
            plan = bound.plans.get(type(op)) or (bound.plan(op) if isinstance(op, Op) else None)
            if plan is not None:
                if not inputs.add(op):
                    if not plan.is_inert:
                        self._shared.add(id(op))
                elif plan.has_operands:
                    found += plan.operands(op)
                is_expected = is_expected and plan.is_expected
        return is_expected

    def make_tree(self) -> None:
        """Clone the shared ops that have something to lower, unless that makes too many."""
        if self._shared and (tree := self._as_tree(4 * len(self.inputs) + _SPARE_POSITIONS)):
            self.program = tree
            if not self._bound.has_graphs:
                self._shared = set()

    def _as_tree(self, most_positions: int) -> Op | None:
        has_work: dict[int, bool] = {}
        frame = top = _Copying(None, self.program, [self.program])
        while most_positions:
            if frame.slot < len(frame.operands):
                op = frame.operands[frame.slot]
                frame.slot += 1
                if isinstance(op, Op) and has_work.get(id(op), True):
                    plan = self._bound.plan(op)
                    if not (plan.is_inert or plan.is_node):
                        frame, most_positions = (
                            _Copying(frame, op, plan.operands(op)),
                            most_positions - 1,
                        )
                        frame.has_work = plan.is_lowered
            elif (above := frame.above) is None:
                return ops_of(top.operands[0])[0]
            else:
                if frame.has_changed or (frame.has_work and id(frame.op) in has_work):
                    operands = frame.operands if frame.has_changed else None
                    above.operands[above.slot - 1] = self._clone(frame.op, operands)
                    above.has_changed = True
                has_work[id(frame.op)] = frame.has_work
                above.has_work = above.has_work or frame.has_work
                frame = above
        return None

    def with_own_operands(self, source: Source) -> Op:
        """Return an op with clones for those of its operands that also stand elsewhere."""
        op = source.op
        is_input = not (
            self._dispatcher.memo.is_own(op) or self._dispatcher.adopter.is_constant(op)
        )
        if is_input and not self._shared:
            return op
        operands, seen, has_changed = self._bound.plan(op).operands(op), set[int](), False
        for slot, item in enumerate(operands):
            is_shared = id(item) in self._shared if is_input else id(item) in seen
            if (
                is_shared
                and isinstance(item, Op)
                and fold_into(self._has_work, item, self._is_work)
            ):
                operands[slot], has_changed = self._clone(item, None), True
                self._operand_of[id(operands[slot])] = source, slot
            elif item not in self.inputs:
                seen.add(id(item))
        return self._clone(op, operands) if has_changed else op

    def _is_work(self, op: Op, below: tuple[bool, ...]) -> bool:
        plan = self._bound.plan(op)
        return (plan.is_lowered or any(below)) and not plan.is_node

    def _clone(self, op: Op, operands: list[object] | None) -> Op:
        dispatcher, layout = self._dispatcher, self._bound.plan(op).layout
        origin = dispatcher.copier.origin(op)
        copy = twin(op, origin) if operands is None else layout.rebuild(op, operands, origin)
        dispatcher.originals[id(copy)] = dispatcher.original(op)
        self._clones.append(copy)
        if op in self.inputs:
            self.inputs.add(copy)
        if dispatcher.run.witness is not None:
            dispatcher.run.witness.twinned(op, copy)
        return copy

    def close(self) -> None:
        if self._root is not None:
            self._root.release()

    def root(self) -> Node:
        if self._root is None:
            self._root = self.node_for(None, ASIDE, self.program)
        return self._root

    def node_for(self, above: Node | None, slot: int, op: Op) -> Node:
        plan = self._bound.plan(op)
        return Node(above, slot, op, plan, plan.operands(op))

    def position(self, source: Source, *, is_strict: bool = True) -> Node:
        """Return the node whose holders are the unlowered ops above a source."""
        way: list[Source] = []
        each: Source | None = source
        while each is not None and each.node is None:
            found = self._in_program(each.op)
            if found is not None and not found[1]:
                each.node = found[0]
            else:
                way.append(each)
                each = each.host
        for each in reversed(way):
            each.node = self._by_host(each, is_strict and self.is_strict)
        assert source.node is not None
        return source.node

    def enclosing(self, source: Source, node: Node, cls: type) -> Node | None:
        """Find the nearest `cls` above a source, also among new ops that rules put around it."""
        found = node.enclosing(cls)
        if (pair := self._wrapper(source, cls)) is not None:
            wrapper, wrapped = (self.position(each, is_strict=False) for each in pair)
            if found is None or found.depth < wrapped.depth:
                return wrapper
        return found

    def _wrapper(self, start: Source, cls: type) -> tuple[Source, Source] | None:
        """Return the nearest new `cls` around an op of the input, and that op."""
        passed: list[Source] = []
        found: tuple[Source, Source] | None = None
        source: Source | None = start
        while source is not None and found is None:
            if source.wrappers is not None and cls in source.wrappers:
                found = source.wrappers[cls]
                break
            if source.op in self.inputs:
                passed.append(source)
            elif passed and isinstance(source.op, cls):
                found = source, passed[-1]
            source = source.host
        for each in passed:
            each.wrappers = {**(each.wrappers or {}), cls: found}
        return found

    def _in_program(self, op: Op) -> tuple[Node, bool] | None:
        if op not in self.inputs or id(op) in self._operand_of:
            return None
        if self._search is None:
            self._search = Search(self.root(), OpSet(), True)
        return self._search.find(op, to_the_end=bool(self._shared))

    def _by_host(self, source: Source, is_strict: bool) -> Node:
        """Place an op that is new, or that stands more than once."""
        op, host = source.op, source.host
        assert host is not None and host.node is not None
        if source.slot >= 0:
            return host.node.child(source.slot)
        if (held := self._operand_of.get(id(op))) is not None:
            return self.position(held[0], is_strict=is_strict).child(held[1])
        is_input = op in self.inputs
        while is_input and host.op not in self.inputs and host.host is not None:
            host = host.host
        node, found = self.position(host, is_strict=is_strict), None
        if is_input or host.op not in self.inputs:
            is_node, host.searches = op.__graph__ or not is_input, host.searches or {}
            if is_node not in host.searches:
                host.searches[is_node] = Search(node, OpSet() if is_input else self.inputs, is_node)
            found = host.searches[is_node].find(op, to_the_end=not op.__graph__)
        if (found := found or self._in_program(op)) is None:
            if source.slot == IN_PLACE:
                return self.node_for(node.above, node.slot, op)
            return self.node_for(node, ASIDE, op)
        if found[1] and is_strict and not op.__graph__:
            rule = self._dispatcher.rule
            raise Fault(faults.ambiguous_position(rule, op), rule)
        return found[0]


class SourceQuestions(TreeQuestions):
    """Answers at the position of the source that the lowerer is at."""

    def __init__(self, dispatcher: Dispatcher, unlowered: Unlowered) -> None:
        super().__init__(dispatcher)
        self.unlowered = unlowered
        self.source = Source(unlowered.program, None, INSIDE)

    def position(self) -> Node:
        return self.source.node or self.unlowered.position(self.source)

    def nearest(self, node: Node, cls: type) -> Node | None:
        return self.unlowered.enclosing(self.source, node, cls)
