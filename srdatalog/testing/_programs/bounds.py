"""The constraints of `annotated_types`, which pydantic's `Field` also gives."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import annotated_types as at
from pydantic.fields import FieldInfo


@dataclass(frozen=True)
class Bounds:
    constraints: tuple[object, ...] = ()

    def including(self, marks: Iterable[object]) -> "Bounds":
        return Bounds((*self.constraints, *_constraints(marks)))

    def admit(self, value: object) -> bool:
        """As in pydantic, the bounds of an optional value say nothing about `None`."""
        if value is None or not self.constraints:
            return True
        try:
            return all(_holds(constraint, value) for constraint in self.constraints)
        except Exception:  # A predicate is the user's, and a bound may be of another type.
            return False

    def lower(self) -> list[object]:
        return [c.ge if isinstance(c, at.Ge) else c.gt for c in self._of((at.Ge, at.Gt))]

    def upper(self) -> list[object]:
        return [c.le if isinstance(c, at.Le) else c.lt for c in self._of((at.Le, at.Lt))]

    def steps(self) -> list[object]:
        return [c.multiple_of for c in self._of((at.MultipleOf,))]

    def limits(self) -> list[object]:
        return [*self.lower(), *self.upper(), *self.steps()]

    def lengths(self) -> tuple[int, int]:
        shortest = max((int(c.min_length) for c in self._of((at.MinLen,))), default=0)
        return shortest, min((int(c.max_length) for c in self._of((at.MaxLen,))), default=2**32)

    def _of(self, kinds: tuple[type, ...]) -> list[Any]:  # Each kind has a field of its own.
        return [constraint for constraint in self.constraints if isinstance(constraint, kinds)]


def _constraints(marks: Iterable[object]) -> Iterator[object]:
    for mark in marks:
        if isinstance(mark, FieldInfo):
            yield from _constraints(mark.metadata)
        elif isinstance(mark, at.BaseMetadata | at.Predicate):
            yield mark
        elif isinstance(mark, at.GroupedMetadata):
            yield from _constraints(mark)


def _holds(constraint: object, value: Any) -> object:  # Whatever can be compared with the bound.
    match constraint:
        case at.Gt(bound) | at.Ge(bound):
            return value > bound if isinstance(constraint, at.Gt) else value >= bound
        case at.Lt(bound) | at.Le(bound):
            return value < bound if isinstance(constraint, at.Lt) else value <= bound
        case at.MultipleOf(step):
            return value % step == 0
        case at.MinLen(length) | at.MaxLen(length):
            return len(value) >= length if type(constraint) is at.MinLen else len(value) <= length
    return constraint.func(value) if isinstance(constraint, at.Predicate) else True
