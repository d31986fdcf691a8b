"""`free_names`, `substitute`, `rename_binders` and `alpha_equal`."""

from collections.abc import Callable, Mapping
from typing import TypeVar, cast

from .._base.op import Op, require_op
from .._base.wording import brief, with_hint
from .alpha import Freshening, Numbering, resolves_alike
from .counts import NONE, Key, count, items
from .marks import Namespace, name_of_namespace
from .names import summary
from .substitution import Substitution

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
    if not isinstance(free, dict) and len(values) <= _FEW_NAMES:  # `op` has many more.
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
    freshening = Freshening(name_of_namespace(namespace), fresh)
    result = freshening.run(op, NONE)
    if clashes := freshening.clashes(summary(op).free):
        is_repeated = summary(result).has_duplicates and not summary(op).has_duplicates
        if is_repeated or not resolves_alike(op, result):
            harm = "be bound twice in one scope" if is_repeated else "capture a reference"
            problem = f"fresh returned {' and '.join(map(repr, clashes[:3]))}, which would {harm}"
            hint = "return names that are not in use, as ctx.fresh does"
            raise ValueError(with_hint(problem, hint))
    return cast("_OpT", result)  # A copy is of the same class.


def alpha_equal(left: Op, right: Op) -> bool:
    """Tell whether two ops are `==`, but for the names of the bindings within them."""
    require_op(left)
    require_op(right)
    numbering = Numbering(left, right)
    return numbering.run(left, NONE) == numbering.run(right, NONE)
