"""The ancestors that a lowering sees: the unlowered ops.

The traversal reaches a source op through the result of its parent's lowering. Most rules never
ask where they are, so it only leaves a mark in the chain of links, and the op's old position is
worked out here, on demand.
"""

from collections import deque
from collections.abc import Iterator
from typing import TypeAlias

from .._base.op import Op
from .._ops.layout import layout_of
from .._ops.traversal import Link
from .._planning.pipeline import Stage
from .run import Run

REPLACING = ""  # As a link's field: what stands here replaces the link's op, or is part of that.
_NEARBY = 64  # How many ops are searched for one that is probably new.

_Step: TypeAlias = tuple[Op, str, int | None, Link]


class _Search:
    """A breadth-first search of one replaced op, continued only as far as questions need."""

    def __init__(self, op: Op, at: Link) -> None:
        self._queue = deque([(op, at)])
        self._places: dict[int, deque[_Step]] = {}

    def find(self, wanted: Op, limit: int | None) -> _Step | None:
        """Return a position of `wanted`. If it has several, each question gets the next."""
        while id(wanted) not in self._places and self._queue:
            if limit is not None and len(self._places) > limit:
                return None
            op, at = self._queue.popleft()
            for operand, field, index in layout_of(type(op)).slots(op):
                if id(operand) not in self._places:
                    self._queue.append((operand, (op, field, index, at)))
                self._places.setdefault(id(operand), deque()).append((op, field, index, at))
        if places := self._places.get(id(wanted)):
            places.rotate(-1)
            return places[-1]
        return None


class Surroundings:
    def __init__(self, run: Run, stage: Stage) -> None:
        self._run, self._stage = run, stage
        self._searches: dict[tuple[int, int], tuple[_Step, _Search]] = {}
        self._answers: dict[tuple[int, int], tuple[_Step, _Step | None]] = {}

    def links(self, op: Op, at: Link) -> Iterator[_Step]:
        while at is not None:
            self._run.memory.climbed += 1
            mark: Link = at
            while mark is not None and mark[1] != REPLACING and self._is_result(mark[0]):
                self._run.memory.climbed += 1
                mark = mark[3]
            if mark is None or mark[1] != REPLACING:
                yield at
            elif old := self._old_position(op, at, mark):
                yield (at := old)
            elif mark is not at:  # A new op inside the result: a part of the op it came from.
                yield (at := mark)
            op, at = at[0], at[3]

    def _old_position(self, op: Op, at: _Step, mark: _Step) -> _Step | None:
        if (id(op), id(at)) not in self._answers:
            replaced, _, _, above = mark
            key = id(replaced), id(above)
            if key not in self._searches:
                self._searches[key] = mark, _Search(replaced, above)
            found = self._searches[key][1].find(op, _NEARBY if self._is_new(op) else None)
            self._answers[id(op), id(at)] = at, found
        return self._answers[id(op), id(at)][1]

    def _is_new(self, op: Op) -> bool:
        builder = self._run.provenance.builder(op)
        return builder is not None and builder.stage == self._stage.name

    def _is_result(self, op: Op) -> bool:
        return self._is_new(op) and self._run.owners.get(type(op)) not in self._stage.dialects
