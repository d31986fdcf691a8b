"""What a stage remembers of the ops that it has met, so that a shared one is visited once."""

from collections.abc import Hashable, Iterable
from typing import Final

from .._base.op import Op
from .._ops.equality import exact
from .._ops.layout import layout_of
from .._ops.splicing import Outcome, Splice
from .._ops.traversal import fold_into, walk

# An op that a rule built and the walker is yet to visit, or one that it is in the middle of.
MET: Final = "met"
# An op whose outcome depends on where it stands.
PLACED: Final = "placed"
# A copy that stands for a shared op at one position. The original has the entry that counts.
TWIN: Final = "twin"

OP_WEIGHT: Final = 32  # What an op takes in memory, counted in operands.
_LEAST_GARBAGE: Final = 256 * OP_WEIGHT

Handed = tuple[tuple[object, ...], tuple[object, ...]]  # What rules asked for, and the values.


class Memo:
    """`known` maps an op's id to its outcome, or to a mark. An op that maps to itself is settled.

    Until it is visited, an op of the input is absent, or `None` in a lowering. Each op with an
    entry is kept alive, so that its id is not used again, and `prune` drops those that have left
    the program.
    """

    def __init__(self, program: Op) -> None:
        self.program = program
        self.input_ids: set[int] | None = None
        self.late_inputs = 0  # The twins among those that were made on the way.
        self.known: dict[int, object] = {}
        self.garbage = 0  # At most this much has left the program since the last pruning.
        self.most_garbage = _LEAST_GARBAGE
        self._marked: list[object] = []
        self._last: dict[int, tuple[Handed, Outcome]] = {}
        self._by_values: dict[int, dict[tuple[object, ...], dict[Hashable, Outcome]]] = {}

    def inputs(self) -> set[int]:
        """Return the ids of the ops of the stage's input. Most stages never need them."""
        if self.input_ids is None:
            self.input_ids = set(map(id, walk(self.program)))
        return self.input_ids

    def input_size(self) -> int:
        return len(self.inputs()) - self.late_inputs

    def mark(self, op: Op, mark: object) -> None:
        self.known[id(op)] = mark
        self._marked.append(op)

    def keep(self, op: object) -> None:
        self._marked.append(op)

    def remember(self, op: Op, handed: Handed, outcome: Outcome) -> None:
        """Note the outcome of a placed op for the values that were handed down to it."""
        self._file(op)
        self._last[id(op)] = handed, outcome

    def outcomes(self, op: Op) -> dict[tuple[object, ...], dict[Hashable, Outcome]]:
        """Return an op's outcomes, by what its rules asked for, then by `exact` of the values."""
        self._file(op)
        return self._by_values.get(id(op), {})

    def _file(self, op: Op) -> None:
        """Values may be large, so they are hashed only if the op is met again."""
        if (last := self._last.pop(id(op), None)) is not None:
            (asked, values), outcome = last
            table = self._by_values.setdefault(id(op), {})
            table.setdefault(asked, {})[exact(values)] = outcome

    def positions(self, under_way: list[Op]) -> int:
        """Count the visits that some ops will take, if each placed op gets one for each path."""
        placed = {key for key, entry in self.known.items() if entry is PLACED}
        placed = (placed - self._last.keys() - self._by_values.keys()) | set(map(id, under_way))
        sizes: dict[int, tuple[Op, int]] = {}

        def size(op: Op, below: tuple[int, ...]) -> int:
            return min(1 + sum(below), 2**60) if id(op) in placed else 0

        return max([fold_into(sizes, op, size) for op in under_way], default=0)

    def prune(self, roots: Iterable[object], under_way: Iterable[object]) -> int:
        """Keep what is under `roots`, and the marks of the ops that are being visited."""
        live: dict[int, object] = {}
        found = list(roots)
        for item in found:
            if id(item) not in live and isinstance(item, (Op, Splice)):
                live[id(item)] = item
                found += item.items if isinstance(item, Splice) else _operands(item)
                if isinstance(outcome := self.known.get(id(item)), (Op, Splice)):
                    found.append(outcome)
        live |= {id(op): op for op in under_way}
        kept = {key: entry for key, entry in self.known.items() if key in live}
        met = {x: TWIN if self.known[x] is TWIN else MET for x in self.known.keys() & self.inputs()}
        self.known.clear()
        self.known.update(met | kept)
        self._marked = [live[key] for key in kept]
        self._last = {key: entry for key, entry in self._last.items() if key in kept}
        self._by_values = {key: entry for key, entry in self._by_values.items() if key in kept}
        self.garbage = 0
        self.most_garbage = max(_LEAST_GARBAGE, 2 * OP_WEIGHT * (len(found) + len(met)))
        return len(live)


def _operands(op: Op) -> list[object]:
    return layout_of(type(op)).operands(op)
