"""Where an op stands in the unlowered program, which is what a lowering is shown.

The walker reaches an op through the result of its parent's lowering, so its old position is found
by identity, among the ops under that parent. That is only right if no op stands there twice. So
shared ops are told apart beforehand, by giving each position a twin.
"""

from collections import deque
from typing import Final

from .._base.op import Op
from .._ops.layout import layout_of, twin
from .._ops.traversal import fold_into
from .binding import BoundStage, Plan
from .frames import ASIDE, Frame
from .memo import TWIN, Memo
from .observers import Witness
from .signals import Ambiguous

_SPARE_POSITIONS: Final = 10_000  # A program is made a tree if that adds these, and triples it.


class Unlowered:
    def __init__(
        self, bound: BoundStage, memo: Memo, shared: set[int], witness: Witness | None
    ) -> None:
        self._bound, self._memo, self._shared, self._witness = bound, memo, shared, witness
        self.originals: dict[int, Op] = {}  # By the ids of their twins.
        self.top: Frame | None = None  # Where the root stands, if it is part of a larger program.
        self._twins: list[Op] = []
        self._early_twins = 0  # Those of `as_tree`.
        self._sizes: dict[int, tuple[Op, int]] = {}

    def as_tree(self, root: Op) -> Op:
        """Return a program in which no op to be lowered is shared, unless that is much larger."""
        if self._size(root) > 4 * len(self._memo.inputs()) + _SPARE_POSITIONS:
            return root
        self._shared.clear()
        seen: set[int] = set()
        done: list[object] = []
        stack: list[tuple[object, list[object] | None]] = [(root, None)]
        while stack:
            op, operands = stack.pop()
            if not isinstance(op, Op) or not self._size(op):
                done.append(op)
            elif operands is None:
                operands = layout_of(type(op)).operands(op)
                stack += [(op, operands), *[(x, None) for x in reversed(operands)]]
            else:
                start = len(done) - len(operands)
                done[start:] = [self._with(op, operands, done[start:], is_new=id(op) in seen)]
                seen.add(id(op))
        self._early_twins = len(self._twins)
        assert isinstance(done[0], Op)
        return done[0]

    def with_own_operands(self, op: Op) -> Op:
        """Return an op with twins for those of its operands that also stand elsewhere."""
        old = layout_of(type(op)).operands(op)
        new = [
            self._with(x, [], [], is_new=True)
            if id(x) in self._shared and isinstance(x, Op) and self._size(x)
            else x
            for x in old
        ]
        op = self._with(op, old, new, is_new=False)
        self._memo.late_inputs = len(self._twins) - self._early_twins
        return op

    def _with(self, op: Op, old: list[object], new: list[object], *, is_new: bool) -> Op:
        origin = getattr(op, "__built__", None)
        if any(a is not b for a, b in zip(old, new, strict=True)):
            copy = layout_of(type(op)).rebuild(op, new, origin)
        elif is_new:
            copy = twin(op, origin)
        else:
            return op
        self.originals[id(copy)] = self.originals.get(id(op), op)
        self._twins.append(copy)
        self._memo.known[id(copy)] = TWIN
        self._memo.inputs().add(id(copy))
        if self._witness is not None:
            self._witness.twinned(op, copy)
        return copy

    def _size(self, root: Op) -> int:
        """Count the positions under an op that have an op to be lowered at or below them."""
        return fold_into(self._sizes, root, self._count)

    def _count(self, op: Op, below: tuple[int, ...]) -> int:
        plan, total = self._bound.plan_for(type(op)), sum(below)
        return min(total + 1, 2**60) if total or (plan and plan.is_lowered) else 0

    def place(self, frame: Frame, *, is_strict: bool) -> Frame:
        """Return a frame whose holders are the unlowered ops above the one that `frame` came to."""
        chain = [frame]
        while chain[-1].place is None and chain[-1].above is not None:
            chain.append(chain[-1].above)
        for each in reversed(chain):
            if each.place is None:
                each.place = self._find(each, is_strict)
            elif each.place.op is not _source(each):  # A new op has taken the place.
                each.place = still_frame(each.place.above, each.place.slot, _source(each))
        assert frame.place is not None
        return frame.place

    def _find(self, frame: Frame, is_strict: bool) -> Frame:
        above, op, met = frame.above, _source(frame), frame.met or frame.first
        if above is None or above.place is None or not isinstance(met, Op):
            top = self.top
            return still_frame(top.above, top.slot, op) if top else still_frame(None, ASIDE, op)
        host = above if above.matched is not None or frame.slot == ASIDE else above.host
        if host is None or host.place is None:
            return still_frame(above.place, frame.slot, op)
        inputs = self._memo.inputs()
        is_new = id(met) not in inputs
        if is_new and frame.matched is None and not frame.plan.is_lowered:
            frame.host = host
            return still_frame(host.place, ASIDE, op)
        if (search := host.place.search) is None:
            search = host.place.search = Search(host.place)
        if (found := search.find(met, inputs, is_new=is_new)) is not None:
            if is_strict and self._shared and search.is_ambiguous(found, inputs):
                raise Ambiguous(met, host)
            return found if found.op is op else still_frame(found.above, found.slot, op)
        if host is above and (host.splice is not None or frame.slot == ASIDE):
            return still_frame(host.place.above, host.place.slot, op)
        return still_frame(host.place, ASIDE, op)


def still_frame(above: Frame | None, slot: int, op: Op) -> Frame:
    """Return a frame that is only looked at, and never walked."""
    layout = layout_of(type(op))
    if not isinstance(plan := vars(layout).get("still_plan"), Plan):
        plan = vars(layout)["still_plan"] = Plan(layout, [])
    return Frame(above, slot, op, plan, False)


def _source(frame: Frame) -> Op:
    return frame.op if frame.plan.is_lowered or frame.matched is None else frame.matched


class Search:
    """A breadth-first search of one lowered op, continued only as far as questions need."""

    def __init__(self, place: Frame) -> None:
        self._root = place
        self._found: dict[int, Frame] = {}
        self._twice: set[int] = set()
        self._new, self._old = deque([place]), deque[Frame]()

    def find(self, wanted: Op, inputs: set[int], *, is_new: bool) -> Frame | None:
        """An op of the input cannot hold a new one, so the search for that leaves those out."""
        while id(wanted) not in self._found and (self._new or (self._old and not is_new)):
            self._expand((self._new or self._old).popleft(), inputs)
        return self._found.get(id(wanted))

    def is_ambiguous(self, frame: Frame, inputs: set[int]) -> bool:
        if frame.above is self._root:
            return False  # An operand is a twin, if it stands anywhere else.
        while self._new or self._old:
            self._expand((self._new or self._old).popleft(), inputs)
        while frame.above is not None and frame is not self._root:
            if id(frame.op) in self._twice:
                return True
            frame = frame.above
        return False

    def _expand(self, frame: Frame, inputs: set[int]) -> None:
        for slot, op in enumerate(frame.operands):
            if id(op) in self._found:
                self._twice.add(id(op))
            elif isinstance(op, Op):
                below = self._found[id(op)] = still_frame(frame, slot, op)
                (self._old if id(op) in inputs else self._new).append(below)
