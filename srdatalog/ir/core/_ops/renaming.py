"""`free_names`, `substitute`, `rename_binders` and `alpha_equal`."""

from collections.abc import Callable, Mapping
from typing import TypeVar, cast

from .._base.op import Op, require_op
from .._base.wording import brief, with_hint
from .counts import NONE, Counts, Key, count, items
from .layout import layout_of
from .marks import Namespace, name_of_namespace
from .names import Bound, bound_by, operands_in, references, summary
from .rebinding import Rebinding
from .scoping import Scopes
from .substitution import Substitution
from .traversal import bottom_up, children

_OpT = TypeVar("_OpT", bound=Op)
_FEW_NAMES = 64


def free_names(op: Op, namespace: Namespace) -> frozenset[str]:
    """Return the names of a namespace that `op` refers to, and does not bind itself."""
    require_op(op)
    space = name_of_namespace(namespace)
    return frozenset([name for (each, name), _ in items(summary(op).free) if each == space])


def substitute(op: _OpT, namespace: Namespace, values: Mapping[str, Op | str]) -> _OpT:
    """Put an op in the place of each free reference to some names. A `str` only renames those.

    A binder that would capture a name of what is put in is renamed. It raises `ValueError` where an
    op cannot stand without loss, as for the target of an assignment.
    """
    require_op(op)
    space, free = name_of_namespace(namespace), summary(op).free
    if len(values) <= _FEW_NAMES:
        names = [name for name in values if count(free, (space, name))]
    else:
        names = [name for (each, name), _ in items(free) if each == space and name in values]
    used: dict[Key, Op | str] = {(space, name): values[name] for name in names}
    for (_, name), value in used.items():
        if not isinstance(value, Op | str):
            raise TypeError(f'the value for "{name}" is {brief(value)}, not an op or a name')
    # As in any field, the caller answers for what takes the place of the root.
    return cast("_OpT", Substitution(op, used).result()) if used else op


def rename_binders(op: _OpT, namespace: Namespace, fresh: Callable[[str], str]) -> _OpT:
    """Give each binding whose scope lies within `op`, and its references, the name `fresh(old)`.

    It raises `ValueError` if a new name would capture a reference, or be bound twice in one scope.
    """
    require_op(op)
    freshening = _Freshening(name_of_namespace(namespace), fresh)
    result = freshening.run(op, NONE)
    if clashes := freshening.clashes(summary(op).free):
        is_repeated = summary(result).has_duplicates and not summary(op).has_duplicates
        if is_repeated or not _resolves_alike(op, result):
            harm = "be bound twice in one scope" if is_repeated else "capture a reference"
            problem = f"fresh returned {' and '.join(map(repr, clashes[:3]))}, which would {harm}"
            hint = "return names that are not in use, as ctx.fresh does"
            raise ValueError(with_hint(problem, hint))
    return cast("_OpT", result)  # A copy is of the same class.


def alpha_equal(left: Op, right: Op) -> bool:
    """Tell whether two ops are `==`, but for the names of the bindings within them."""
    require_op(left)
    require_op(right)
    numbering = _Numbering(left, right)
    return numbering.run(left, NONE) == numbering.run(right, NONE)


def _resolves_alike(op: Op, renamed: Op) -> bool:
    """Tell whether each reference in a renamed copy still means the same binding."""
    numbering = _Numbering(op, renamed, every_field=True)
    pairs = [(numbering.run(op, NONE), numbering.run(renamed, NONE))]
    seen: set[tuple[int, int]] = set()
    for one, other in pairs:
        if (id(one), id(other)) not in seen:
            seen.add((id(one), id(other)))
            if references(one) != references(other):
                return False
            pairs += zip(children(one), children(other), strict=True)
    return True


class _Freshening(Rebinding):
    def __init__(self, space: str, fresh: Callable[[str], str]) -> None:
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


class _Numbering(Rebinding):
    """Names each binding after the height of its scope, and its place among the bindings there.

    That does not depend on where the scope stands, so shared ops stay shared. Each name begins with
    the longest in its namespace: it is new, and looks as the ops' classes expect.
    """

    def __init__(self, *roots: Op, every_field: bool = False) -> None:
        super().__init__()
        self._prefixes: dict[str, str] = {}
        self._heights: dict[int, int] = {}
        for op in (op for root in roots for op in bottom_up(root)):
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
