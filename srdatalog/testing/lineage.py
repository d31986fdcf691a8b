"""Telling which op of the input an op of a shrunk program is a copy of."""

from srdatalog.ir.core import Op, children, walk
from srdatalog.ir.core._ops import layout_of

from ._programs.spots import size_of


class Lineage:
    def __init__(self) -> None:
        self._copies: dict[int, tuple[Op, Op]] = {}  # The copy, to keep its id, and its origin.

    def origin(self, op: Op) -> Op:
        """An op whose origin cannot be told is its own."""
        return self._copies.get(id(op), (op, op))[1]

    def follow(self, before: Op, after: Op) -> None:
        """Pair the ops on the way to one edit with their copies."""
        known, pairs = set(map(id, walk(before))), [(before, after)]
        for old, new in pairs:
            if id(new) not in known and _is_copy(old, new):
                known.add(id(new))
                self._copies[id(new)] = new, self.origin(old)
                if len(children(old)) == len(children(new)):
                    pairs += zip(children(old), children(new), strict=True)


def _is_copy(old: Op, new: Op) -> bool:
    """Only values have changed in a copy, or else only one operand has."""
    if type(old) is not type(new):
        return False
    changed = set(map(id, children(new))) - set(map(id, children(old)))
    data = (field.name for field in layout_of(type(old)).data_fields)
    has_same_data = all(getattr(old, name) is getattr(new, name) for name in data)
    return size_of(old) == size_of(new) or (len(changed) <= 1 and has_same_data)
