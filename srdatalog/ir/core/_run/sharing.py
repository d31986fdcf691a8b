"""How a result that equals the matched op differs from it in what is shared."""

from collections.abc import Callable

from .._base.op import Op
from .._ops.layout import layout_of


class Sharing:
    """Lays a result over the equal op that it replaces. Each new op then stands for an old one."""

    def __init__(self, matched: Op, result: Op, is_old: Callable[[Op], bool]) -> None:
        self.copied: list[tuple[Op, int]] = []  # For each new operand: the old op, and its uses.
        self._gains: dict[int, tuple[Op, int]] = {}
        stands_for: dict[int, tuple[Op, int]] = {}
        pairs: list[tuple[object, object]] = [(matched, result)]
        for old, new in pairs:
            if old is new or not (isinstance(old, Op) and isinstance(new, Op)):
                continue
            if is_old(new):
                self._move_use(old, new)
            elif id(new) in stands_for:
                first, uses = stands_for[id(new)]
                stands_for[id(new)] = first, uses + 1
                self._move_use(old, first)
            else:
                stands_for[id(new)] = old, 1
                operands = layout_of(type(old)).operands
                pairs += zip(operands(old), operands(new), strict=False)
        self.copied = [each for each in stands_for.values() if each[0] is not matched]

    def gainers(self) -> list[Op]:
        """Return the old ops that would have more uses than they have."""
        return [op for op, gain in self._gains.values() if gain > 0]

    def _move_use(self, loser: Op, gainer: Op) -> None:
        for op, change in ((loser, -1), (gainer, 1)):
            self._gains[id(op)] = op, self._gains.get(id(op), (op, 0))[1] + change
