"""The constraints of `annotated_types`, which pydantic's `Field` also gives."""

from collections.abc import Iterable, Iterator, Sized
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

    def ranges(self) -> "Bounds":
        """Return only the lower and upper limits."""
        return Bounds(tuple(self._of((at.Ge, at.Gt, at.Le, at.Lt))))

    def lower(self) -> list[object]:
        return [c.ge if isinstance(c, at.Ge) else c.gt for c in self._of((at.Ge, at.Gt))]

    def upper(self) -> list[object]:
        return [c.le if isinstance(c, at.Le) else c.lt for c in self._of((at.Le, at.Lt))]

    def steps(self) -> list[object]:
        return [c.multiple_of for c in self._of((at.MultipleOf,))]

    def shortest(self) -> int:
        return max((int(c.min_length) for c in self._of((at.MinLen,))), default=0)

    def longest(self, default: int) -> int:
        return min([default, *(int(c.max_length) for c in self._of((at.MaxLen,)))])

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
        case at.Gt(bound):
            return value > bound
        case at.Ge(bound):
            return value >= bound
        case at.Lt(bound):
            return value < bound
        case at.Le(bound):
            return value <= bound
        case at.MultipleOf(step):
            return value % step == 0
        case at.MinLen(length):
            return isinstance(value, Sized) and len(value) >= length
        case at.MaxLen(length):
            return isinstance(value, Sized) and len(value) <= length
        case at.Predicate(holds):
            return holds(value)
    return True
