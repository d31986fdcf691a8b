"""What the equality of ops looks at in a value."""

from .._base.op import Op
from .._ops.equality import Identity, exact
from .._ops.field_types import FieldType
from .._ops.layout import Field


def is_indirect(field: Field) -> bool:
    return field.opaque


def compared_field(op: Op, field: Field) -> object:
    return compared_value(getattr(op, field.name), field.type)


def compared_value(value: object, expected: FieldType) -> object:
    return Identity(value)


def same(one: object, other: object) -> bool:
    return one is other or exact(one) == exact(other)
