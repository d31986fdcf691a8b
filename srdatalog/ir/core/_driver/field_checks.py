"""Checking every field of every op against its annotation."""

from collections.abc import Collection

from .._base.op import Op
from .._ops.layout import Layout, layout_of

Checked = dict[int, Op]  # Ops with operands, in and under which all fields are right.


class FieldChecks:
    def __init__(self) -> None:
        self._layouts: dict[type, Layout] = {}

    def classes(self) -> Collection[type]:
        return self._layouts.keys()

    def faulty(self, program: object, checked: Checked) -> set[int]:
        """Return the ids of the ops with a wrong field. If there are any, `checked` is spoiled."""
        layouts, faulty = self._layouts, set[int]()
        found = [program]
        for op in found:
            if not isinstance(op, Op) or (key := id(op)) in checked:
                continue
            if (layout := layouts.get(type(op))) is None:
                layout = layouts[type(op)] = layout_of(type(op))
            if layout.operand_fields:
                checked[key] = op
                found += layout.operands(op)
            if not layout.is_well_typed(op):
                faulty.add(key)
        return faulty
