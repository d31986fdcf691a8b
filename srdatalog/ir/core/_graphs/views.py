"""An op whose operands are filled in when they are first read.

To rebuild a graph takes as long as it is large, and most rules that ask for the enclosing op read
only its data. So they get an instance of the very class, with the slots for its operands unset.
"""

from collections.abc import Callable
from types import MemberDescriptorType

from .._base.op import Op, facts_of
from .._ops.layout import LOCATION, layout_of


class _Pending:
    def __init__(self, build: Callable[[], Op]) -> None:
        self.build = build


def view_of(op: Op, build: Callable[[], Op]) -> Op:
    """Return an op with the data of `op`, and the operands of what `build` will return."""
    cls, layout = type(op), layout_of(type(op))
    are_slots = [
        isinstance(getattr(cls, x.name, None), MemberDescriptorType) for x in layout.fields
    ]
    if (
        not all(are_slots)
        or hasattr(cls, "__post_init__")
        or getattr(cls, "__getattr__", _fill) is not _fill
    ):
        return build()
    if not hasattr(cls, "__getattr__"):
        type.__setattr__(cls, "__getattr__", _fill)
    view = object.__new__(cls)
    object.__setattr__(view, "__built__", getattr(op, "__built__", None))
    for field in (*layout.data_fields, LOCATION):
        object.__setattr__(view, field.name, getattr(op, field.name))
    facts_of(view)[_Pending] = _Pending(build)
    return view


def built(op: Op) -> Op:
    """Return the op that a view stands for. Any other op stands for itself."""
    pending = getattr(op, "__facts__", {}).get(_Pending)
    return pending.build() if isinstance(pending, _Pending) else op


def _fill(view: Op, name: str) -> object:
    """Python calls this for an attribute that is not set."""
    names = [field.name for field in layout_of(type(view)).operand_fields]
    if name in names and (op := built(view)) is not view:
        for each in names:
            object.__setattr__(view, each, getattr(op, each))
        facts_of(view)[_Pending] = _Pending(lambda: op)
    return object.__getattribute__(view, name)
