"""Checking every field of every op against its annotation."""

from collections.abc import Callable, Collection

from .._base.op import Op
from .._ops.layout import LOCATION, layout_of

Checked = dict[int, Op]  # Ops with operands, in and under which all fields are right.


class _Check:
    def __init__(self, cls: type[Op]) -> None:
        layout = layout_of(cls)
        self.operands = layout.operands if layout.operand_fields else None
        self.by_class: list[tuple[str, tuple[type, ...]]] = []
        self.by_value: list[tuple[str, Callable[[object], bool]]] = []
        for field in (*layout.fields, LOCATION):
            if (classes := field.type.as_classes()) is not None:
                self.by_class.append((field.name, classes))
            else:
                self.by_value.append((field.name, field.type.accepts))

    def passes(self, op: Op) -> bool:
        for name, classes in self.by_class:
            if not isinstance(getattr(op, name), classes):
                return False
        for name, accepts in self.by_value:  # noqa: SIM110  (Quicker than `all`.)
            if not accepts(getattr(op, name)):
                return False
        return True


class FieldChecks:
    def __init__(self) -> None:
        self._checks: dict[type, _Check] = {}

    def classes(self) -> Collection[type]:
        return self._checks.keys()

    def faulty(self, program: object, checked: Checked) -> set[int]:
        """Return the ids of the ops with a wrong field. If there are any, `checked` is spoiled."""
        checks, faulty = self._checks, set[int]()
        found = [program]
        for op in found:
            if not isinstance(op, Op):
                continue
            if (check := checks.get(type(op))) is None:
                check = checks[type(op)] = _Check(type(op))
            if check.operands is not None:
                if (key := id(op)) in checked:
                    continue
                checked[key] = op
                found += check.operands(op)
            if not check.passes(op):
                faulty.add(id(op))
        return faulty
