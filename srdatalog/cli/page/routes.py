"""Following a diagnostic's path, so that the page can mark the very use of a shared op."""

from collections import Counter
from collections.abc import Callable, Iterable
from typing import TypeAlias

from srdatalog.ir.core import Op
from srdatalog.ir.core._ops import layout_of, spell_path

# An operand, and how often its parent holds the same op before it.
_Slot: TypeAlias = tuple[Op, int]
_LONGEST_STEP = 1000  # Past this, a path that leads nowhere is given up.


class Routes:
    """A route has `[op, earlier]` for each position from the root down, as in `_Slot`."""

    def __init__(self, number: Callable[[Op], int]) -> None:
        self._number = number
        self._slots: dict[int, dict[str, _Slot]] = {}  # By the `id` of the parent, and the step.

    def of(self, path: str | None, programs: Iterable[Op]) -> list[list[tuple[int, int]]]:
        """Return a route through each of the programs that has such a path."""
        found = (self._follow(path, root) for root in programs if path is not None)
        return [[(self._number(op), earlier) for op, earlier in route] for route in found if route]

    def _follow(self, path: str, root: Op) -> list[_Slot] | None:
        route, step = [(root, 0)], ""
        for word in path.split(".") if path else ():  # One step may have dots of its own.
            step = f"{step}.{word}" if step else word
            if slot := self._slots_of(route[-1][0]).get(step):
                route.append(slot)
                step = ""
            elif len(step) > _LONGEST_STEP:
                break
        return None if step else route

    def _slots_of(self, op: Op) -> dict[str, _Slot]:
        if id(op) not in self._slots:
            slots, seen = self._slots.setdefault(id(op), {}), Counter[int]()
            for operand, field, at in layout_of(type(op)).slots(op):
                slots[spell_path([(op, field, at)])] = operand, seen[id(operand)]
                seen[id(operand)] += 1
        return self._slots[id(op)]
