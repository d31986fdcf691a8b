"""What a stage remembers of the ops that it has visited, so that a shared one is visited once."""

from collections.abc import Callable, Hashable
from itertools import compress, count, islice
from operator import is_not
from typing import Final

from .._base.op import Op, facts_of
from .._ops.equality import exact, is_immutable
from .._ops.splicing import Outcome
from .nodes import WIDE
from .origins import SETTLED, VISITED, any_origin, set_origin

Keys = tuple[object, ...]  # `@inherited` functions, and classes for `ctx.given`.
Values = tuple[object, ...]


class ContextDependent:
    """Stands for an op whose outcome depends on where it is.

    Where it depends on handed-down values alone, this has the outcome for each of those.
    """

    def __init__(self) -> None:
        self.last: tuple[Keys, Values, Outcome] | None = None  # Filed only if the op comes again.
        self.is_reused = False
        self.filed: dict[Keys, dict[Hashable, Outcome]] = {}

    def is_visited_each_time(self) -> bool:
        """Tell whether it has no outcomes by values, or many of which none has been of use."""
        outcomes = sum(map(len, self.filed.values())) + (self.last is not None)
        return not outcomes or (outcomes > 8 and not self.is_reused)


_ON_POSITION: Final = ContextDependent()


class Memo:
    """The outcome of each visited op, or the fact that it has none that holds everywhere.

    Ops that are older than the stage are in a table, since other threads may be at work on them.
    What the stage has made carries its own note, which thus lasts no longer than the op.
    """

    def __init__(self, stage: object) -> None:
        self._stage = stage
        self._notes: dict[int, object] = {}
        self._held: list[object] = []  # The ops with those ids.
        self._numbers: dict[int, tuple[object, int, bool]] = {}  # For handed values, by their ids.
        self._distinct: dict[Hashable, int] = {}
        self._wide: tuple[Op, list[int]] | None = None  # The last wide op, with its answer,
        self._settled: list[object] = []  # and its settled operands by slot.

    def count(self) -> int:
        """Count the visited ops that are older than the stage."""
        return len(self._notes)

    def is_own(self, op: object) -> bool:
        """Tell whether this stage has made an op."""
        origin = any_origin(op)
        return origin is not None and origin.stage is self._stage

    def recall(self, op: Op) -> object:
        """Return an op's outcome, a `ContextDependent`, or `None` if it has not been visited."""
        origin = any_origin(op)
        if origin is None or origin.stage is not self._stage:
            return self._notes.get(id(op))
        if origin.mark == SETTLED:
            return op
        return facts_of(op).get(self._stage, _ON_POSITION) if origin.mark == VISITED else None

    def remember(self, op: Op, note: object) -> None:
        """Note the outcome that an op has wherever it stands. An op that is its own is settled."""
        origin = any_origin(op)
        if origin is None or origin.stage is not self._stage:
            self._notes[id(op)] = note
            self._held.append(op)
        elif note is op:
            set_origin(op, origin.marked(SETTLED))
        else:
            set_origin(op, origin.marked(VISITED))
            if note is not _ON_POSITION:
                facts_of(op)[self._stage] = note

    def forget(self, op: Op) -> None:
        self._notes.pop(id(op), None)
        facts_of(op).pop(self._stage, None)

    def remember_dependent(self, op: Op, is_known: bool) -> None:
        """Note that an op has no outcome that holds everywhere, unless more is known already."""
        if not is_known:
            self.remember(op, _ON_POSITION)

    def remember_for(self, op: Op, keys: Keys, values: Values, outcome: Outcome) -> None:
        """Note the outcome that an op has wherever it is handed those values."""
        note = self.recall(op)
        if note is _ON_POSITION or not isinstance(note, ContextDependent):
            self.remember(op, note := ContextDependent())
        self._file(note)
        note.last = keys, values, outcome

    def outcome_for(
        self, note: ContextDependent, values_here: Callable[[Keys], Values | None], is_node: bool
    ) -> Outcome | None:
        """Return what an op became where it was handed values equal to those here.

        A given value that can change may have, so it counts only for a graph node.
        """
        self._file(note)
        for keys, outcomes in note.filed.items():
            values = values_here(keys)
            if values is not None and (outcome := outcomes.get(self._key(values))) is not None:
                given = [x for key, x in zip(keys, values, strict=True) if isinstance(key, type)]
                if is_node or all(self._numbers[id(value)][2] for value in given):
                    note.is_reused = True
                    return outcome
        return None

    def _file(self, note: ContextDependent) -> None:
        if note.last is not None:
            (keys, values, outcome), note.last = note.last, None
            note.filed.setdefault(keys, {})[self._key(values)] = outcome

    def _key(self, values: Values) -> Hashable:
        """Number each value so that equal ones agree. It may be large, so it is read only once."""
        for value in values:
            if id(value) not in self._numbers:
                try:
                    key, is_fixed = exact(value), is_immutable(value)
                except RecursionError:
                    key, is_fixed = object(), False
                number = self._distinct.setdefault(key, len(self._distinct))
                self._numbers[id(value)] = value, number, is_fixed
        return tuple([self._numbers[id(value)][1] for value in values])

    def unsettled(self, op: Op, operands: list[object]) -> list[int]:
        """Return the slots of a wide op in which something may be left to do.

        Such an op is often the last one with a few operands changed, which this passes in bulk.
        """
        if self._wide is not None and self._wide[0] is op:
            return self._wide[1]
        older = self._settled
        slots = [
            *islice(compress(count(), map(is_not, operands, older)), WIDE),
            *range(len(older), len(operands)),
        ]
        if len(slots) >= WIDE:
            known = set(map(id, older))
            slots = [n for n, x in enumerate(operands) if id(x) not in known]
        slots = [n for n in slots if not self.is_settled(operands[n])]
        self._wide, self._settled = (op, slots), list(operands)
        for slot in slots:
            self._settled[slot] = None
        return slots

    def is_settled(self, item: object) -> bool:
        return self.recall(item) is item if isinstance(item, Op) else item is None
