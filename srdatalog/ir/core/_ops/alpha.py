"""Alpha conversion: giving bindings new names, or names that depend only on where they are."""

from collections.abc import Callable

from .._base.op import Op
from .._base.wording import brief
from .counts import NONE, Counts, count
from .layout import layout_of
from .names import Bound, bound_by, operands_in, references
from .rebinding import Rebinding
from .scoping import Scopes
from .traversal import bottom_up, children


class Freshening(Rebinding):
    def __init__(self, space: str, fresh: Callable[[str], object]) -> None:
        super().__init__()
        self._space, self._fresh = space, fresh
        self._given: dict[str, set[str]] = {}  # The old names, by the new.

    def choose(self, op: Op, scopes: Scopes, table: Counts) -> dict[Bound, str]:
        names = {}
        for bound in scopes.all:
            space, old = bound.key
            if space == self._space:
                if not isinstance(new := self._fresh(old), str):
                    raise TypeError(f"fresh({old!r}) returned {brief(new)}, which is no name")
                names[bound] = new
                self._given.setdefault(new, set()).add(old)
        self.choices += len(names)
        return names

    def clashes(self, free: Counts) -> list[str]:
        """List the new names that stand for two old ones. No other can have captured anything."""
        return [
            new
            for new, olds in self._given.items()
            if len(olds) > 1 or (count(free, (self._space, new)) and new not in olds)
        ]


class Numbering(Rebinding):
    """Names each binding after the height of its scope, and its place among the bindings there.

    That does not depend on where the scope stands, so shared ops stay shared. Each name begins with
    the longest in its namespace: it is new, and looks as the ops' classes expect.
    """

    def __init__(self, left: Op, right: Op, *, every_field: bool = False) -> None:
        super().__init__()
        self._prefixes: dict[str, str] = {}
        self._heights: dict[int, int] = {}
        for op in [*bottom_up(left), *bottom_up(right)]:
            for space, name in (*references(op), *(bound.key for bound in bound_by(op))):
                self._prefixes[space] = max(name, self._prefixes.get(space, ""), key=len)
            fields = [
                x for x in layout_of(type(op)).operand_fields if x.spec.compare or every_field
            ]
            below = [self._heights[id(x)] for field in fields for x, _ in operands_in(op, field)]
            self._heights[id(op)] = 1 + max(below, default=0)

    def choose(self, op: Op, scopes: Scopes, table: Counts) -> dict[Bound, str]:
        numbers: dict[object, int] = {}
        names = {}
        for bound in scopes.all:
            # A name that is bound twice throughout an op is one binding, shared or not.
            identity = (bound.key, over) if isinstance(over := bound.mark.over, type) else bound
            number = numbers.setdefault(identity, len(numbers))
            names[bound] = f"{self._prefixes[bound.key[0]]}_{self._heights[id(op)]}_{number}"
        return names


def resolves_alike(op: Op, renamed: Op) -> bool:
    """Tell whether each reference in a renamed copy still means the same binding."""
    numbering = Numbering(op, renamed, every_field=True)
    pairs = [(numbering.run(op, NONE), numbering.run(renamed, NONE))]
    seen: set[tuple[int, int]] = set()
    for one, other in pairs:
        if (id(one), id(other)) not in seen:
            seen.add((id(one), id(other)))
            if references(one) != references(other):
                return False
            pairs += zip(children(one), children(other), strict=True)
    return True
