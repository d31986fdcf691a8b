"""Edits that hold for each use of a shared op, of which a program may have exponentially many."""

from collections import Counter
from collections.abc import Iterable

from srdatalog.ir.core import Op, children, walk
from srdatalog.ir.core._ops import bottom_up, layout_of, with_operands

from .spots import ANY_OP, Spot, Unfit


def shared_ops(ops: Iterable[Op]) -> set[int]:
    """Return the ids of the operands that these ops use more than once."""
    uses = Counter(id(x) for op in ops for x in children(op))
    return {key for key, count in uses.items() if count > 1}


def put_at_each_use(program: Op, spot: Spot, new: object) -> Op:
    """Put a value in the op that holds a spot, wherever that op stands, or raise `Unfit`."""
    holder, *inside = _from_holder(spot)
    assert isinstance(holder.value, Op)
    local = Spot(holder.value, ANY_OP)
    for step in inside:
        local = Spot(step.value, step.sort, local, step.key)
    return replace_each_use(program, holder.value, local.put(new))


def replace_each_use(program: Op, old: Op, new: Op) -> Op:
    """Raise `Unfit` if a field or an op refuses the result."""
    copies, below = {id(old): new}, set(map(id, walk(old)))
    for op in bottom_up(program, skip=lambda op: id(op) in below):
        if any(id(x) in copies for x in children(op)):
            layout = layout_of(type(op))
            operands = [copies.get(id(x), x) for x in layout.operands(op)]
            try:
                copy = copies[id(op)] = with_operands(op, layout, operands)
            except Exception as error:  # An op's own checks are a user's code.
                raise Unfit(error) from None
            if not _fits_its_fields(copy) and _fits_its_fields(op):
                raise Unfit
    return copies[id(program)]


def _fits_its_fields(op: Op) -> bool:
    return all(field.sort.accepts(field.value) for field in Spot(op, ANY_OP).inside())


def _from_holder(spot: Spot) -> list[Spot]:
    path = [spot]
    while (above := path[-1].above) is not None:
        path.append(above)
        if isinstance(above.value, Op):
            break
    return path[::-1]
