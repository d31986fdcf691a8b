"""Listing and replacing the operands of an op, whatever the shape of its fields.

An op's operands are numbered across all its fields. Each number is a *slot*, which holds an op or
`None`. Everything that traverses or rebuilds a program works on that one flat list.
"""

from collections.abc import Callable, Iterator, Mapping
from typing import Final

from .._base.errors import RegistrationError
from .._base.op import Op
from .._base.sites import mark
from .._base.wording import with_hint
from . import codegen
from .annotations import Scope, Unresolved
from .codegen import Kind
from .containers import gather, parts_of, refill, spell_step
from .field_types import (
    FieldType,
    Many,
    item_type,
    may_resize,
)
from .fields import LOCATION, Field, Fit, Index, Place, Steps, declared_fields
from .marks import Binds, Refers
from .reloading import may_see_leftovers

__all__ = [
    "LOCATION",
    "Field",
    "Index",
    "Layout",
    "Place",
    "Steps",
    "layout_of",
    "place_in_tuple",
    "places_in",
    "prepare",
    "replaced",
    "twin",
]

_ALLOCATE: Final = object.__new__


class Layout:
    """What the core knows about one op class."""

    def __init__(self, cls: type[Op], fields: tuple[Field, ...]) -> None:
        self.cls = cls
        self.fields = fields  # All but `location`.
        self.names = [field.name for field in (*fields, LOCATION)]
        self.data_fields = tuple(field for field in fields if field.kind == "data")
        self.operand_fields = tuple(field for field in fields if field.kind != "data")
        self.single_places = [Place(f.name, None, _fit(f.type)) for f in self.operand_fields]
        self.is_fixed = all(field.kind == "op" for field in self.operand_fields)  # A slot each.
        self.binders = tuple((f, f.mark) for f in fields if isinstance(f.mark, Binds))
        self.references = tuple((f, f.mark) for f in fields if isinstance(f.mark, Refers))
        # The same, with what it is slow to ask of a pydantic model.
        self.binder_spaces = [(f, x, x.namespace.name) for f, x in self.binders]
        self.reference_spaces = [(f.name, x.namespace.name) for f, x in self.references]
        self.compared_fields = tuple(field for field in fields if field.spec.compare)
        self._kinds: dict[str, Kind] = {field.name: field.kind for field in fields}
        self.operands: Callable[[Op], list[object]] = codegen.operand_getter(self._kinds)
        self._kept = [field.name for field in (*self.data_fields, LOCATION)]
        self._replaced = [(field.name, field.kind) for field in self.operand_fields]
        self._has_check = hasattr(cls, "__post_init__")
        self._is_well_typed: Callable[[Op], bool] | None = None  # Generated when first used.

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return Layout, (self.cls, self.fields)

    def rebuild(self, op: Op, operands: list[object], origin: object) -> Op:
        """Copy an op with other operands, as many as it had."""
        new: Op = _ALLOCATE(self.cls)
        mark(new, origin)
        for name in self._kept:
            object.__setattr__(new, name, getattr(op, name))
        slot = 0
        for name, kind in self._replaced:
            value, width = operands[slot] if slot < len(operands) else None, 1
            if kind == "nested":
                width = len(gather(old := getattr(op, name)))
                value = refill(old, iter([(x,) for x in operands[slot : slot + width]]).__next__)[0]
            elif kind == "ops" and isinstance(old := getattr(op, name), tuple):
                width = len(old)
                value = tuple(operands[slot : slot + width])
            object.__setattr__(new, name, value)
            slot += width
        if self._has_check:
            getattr(new, "__post_init__")()  # noqa: B009  (`Op` does not declare it.)
        return new

    @property
    def is_well_typed(self) -> Callable[[Op], bool]:
        """Tells whether each field of an op, and its location, is accepted by its type."""
        if (check := self._is_well_typed) is None:
            types = {f.name: f.type for f in (*self.fields, LOCATION) if not f.opaque}
            check = self._is_well_typed = codegen.type_checker(types)
        return check

    def field(self, name: str) -> Field:
        return next(field for field in self.fields if field.name == name)

    def places(self, op: Op) -> list[Place]:
        """Describe each slot of `op`."""
        return [place for f in self.operand_fields for place in places_in(f, getattr(op, f.name))]

    def slots(self, op: Op) -> Iterator[tuple[Op, str, Index]]:
        """Yield each operand of `op`, with its field and where it stands in that."""
        for field in self.operand_fields:
            value = getattr(op, field.name)
            if field.kind == "nested":
                found = _nested_slots(field.type, value, None, "one")
                yield from ((x, field.name, at) for x, at, _ in found if x is not None)
            elif field.kind == "ops" and isinstance(value, tuple):
                yield from ((x, field.name, i) for i, x in enumerate(value) if isinstance(x, Op))
            elif isinstance(value, Op):
                yield value, field.name, None


def places_in(field: Field, value: object) -> list[Place]:
    if field.kind == "nested":
        found = _nested_slots(field.type, value, None, _fit(field.type))
        return [Place(field.name, at, fit) for _, at, fit in found]
    if field.kind == "op" or not isinstance(value, tuple):
        return [Place(field.name, None, _fit(field.type))]
    return [place_in_tuple(field, value, index) for index in range(len(value))]


def place_in_tuple(field: Field, value: tuple[object, ...], index: int) -> Place:
    if isinstance(field.type, Many) or may_resize(field.type, value):
        return Place(field.name, index, "any")
    return Place(field.name, index, _fit(item_type(field.type, value, index)))


def _fit(expected: FieldType) -> Fit:
    return "optional" if expected.accepts(None) else "one"


def _nested_slots(
    expected: FieldType, value: object, at: Steps | None, fit: Fit
) -> Iterator[tuple[Op | None, Steps | None, Fit]]:
    if value is None or isinstance(value, Op):
        yield value, at, fit
    elif parts := parts_of(value):
        resizes = may_resize(expected, value)
        for key, item in zip(*parts, strict=True):
            inner, step = item_type(expected, value, key), spell_step(value, key)
            first = key if isinstance(key, int) and isinstance(value, tuple) else None
            below = Steps(at.first, at.text + step) if at else Steps(first, step)
            yield from _nested_slots(inner, item, below, "any" if resizes else _fit(inner))


def twin(op: Op, origin: object) -> Op:
    """Copy an op as it is. Unlike `dataclasses.replace`, this calls no code of its class."""
    copy: Op = _ALLOCATE(type(op))
    mark(copy, origin)
    for name in layout_of(type(op)).names:
        object.__setattr__(copy, name, getattr(op, name))
    return copy


def replaced(op: Op, values: Mapping[str, object], origin: object = None) -> Op:
    """Copy an op with other values in some fields, and let its `__post_init__` see them."""
    copy = twin(op, origin)
    for name, value in values.items():
        object.__setattr__(copy, name, value)
    if check := getattr(copy, "__post_init__", None):
        check()
    return copy


def layout_of(cls: type[Op]) -> Layout:
    """Return the layout of an op class, or raise `RegistrationError` if it has none."""
    layout: Layout = getattr(cls, "__layout__")  # noqa: B009  (`Op` cannot declare its type.)
    if layout.cls is cls:  # Otherwise it is inherited.
        return layout
    try:
        return _resolve(cls)
    except Unresolved as error:
        hint = "define or import that name at run time, before the dialect is registered"
        raise RegistrationError(with_hint(str(error), hint)) from None


def prepare(cls: type[Op], siblings: Mapping[str, object], defined: str) -> None:
    """Check a new op class's fields. Those that name something undefined wait for `layout_of`."""
    if "__layout__" not in vars(cls):
        type.__setattr__(cls, "__source__", (Scope(cls, siblings), defined))
        try:
            _resolve(cls, final=False)
        except Unresolved:
            return


def _resolve(cls: type[Op], *, final: bool = True) -> Layout:
    scope, defined = vars(cls).get("__source__") or (Scope(cls), "")
    layout = Layout(cls, declared_fields(cls, scope, defined))
    if final or not (scope.has_evaluated and may_see_leftovers(cls)):
        type.__setattr__(cls, "__layout__", layout)
        scope.release()
    return layout


type.__setattr__(Op, "__layout__", Layout(Op, ()))
