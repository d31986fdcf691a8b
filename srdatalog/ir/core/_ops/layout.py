"""The fields of an op class: which hold operands, which hold data, and of what types."""

import dataclasses
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from types import NoneType
from typing import Literal

from .._base.errors import RegistrationError
from .._base.op import Location, Op
from .._base.wording import with_hint
from . import codegen
from .annotations import Scope, Unresolved
from .field_types import Either, FieldType, Fixed, Instance, Many, Unsupported, declared, parse

Kind = Literal["data", "op", "ops"]
Getter = Callable[[Op], tuple[object, ...]]
Check = Callable[[Op], tuple[object, ...] | None]


@dataclass(frozen=True, slots=True)
class Field:
    name: str
    type: FieldType
    kind: Kind
    spec: dataclasses.Field[object]

    @property
    def required(self) -> bool:
        missing = dataclasses.MISSING
        return self.spec.init and self.spec.default is self.spec.default_factory is missing


class Layout:
    """What the core knows about one op class. Accessors are generated when first used."""

    def __init__(self, cls: type[Op], fields: tuple[Field, ...]) -> None:
        self.cls = cls
        self.fields = fields  # All but `location`.
        self.data_fields = tuple(f.name for f in fields if f.kind == "data")
        self.operand_fields = tuple((f.name, f.kind == "ops") for f in fields if f.kind != "data")

    @cached_property
    def operands(self) -> Getter:
        getter: Getter = codegen.operand_getter(self.operand_fields)
        return getter

    @cached_property
    def is_shallow(self) -> Callable[..., bool]:
        test: Callable[..., bool] = codegen.shallow_test(self.operand_fields)
        return test

    @cached_property
    def with_operands(self) -> Callable[..., Op]:
        copy: Callable[..., Op] = codegen.copier(self.cls, [n for n, _ in self.operand_fields])
        return copy

    @cached_property
    def checked_operands(self) -> Check:
        tests = {f.name: f.type.as_classes() or f.type.accepts for f in (*self.fields, LOCATION)}
        check: Check = codegen.checker(tests, self.operand_fields)
        return check

    def slots(self, op: Op) -> Iterator[tuple[Op, str, int | None]]:
        """Yield each operand of `op` with its field and, in a tuple, its index."""
        for name, many in self.operand_fields:
            value = getattr(op, name)
            if many and isinstance(value, tuple):
                yield from ((x, name, i) for i, x in enumerate(value) if isinstance(x, Op))
            elif not many and isinstance(value, Op):
                yield value, name, None

    def field(self, name: str) -> Field:
        return next(field for field in self.fields if field.name == name)


LOCATION = Field(
    "location", Either((Instance(Location), Instance(NoneType))), "data", dataclasses.fields(Op)[0]
)


def layout_of(cls: type[Op]) -> Layout:
    """Return the layout of an op class, or raise `RegistrationError` if it has none."""
    layout: Layout | None = cls.__dict__.get("__layout__")
    if layout is not None:
        return layout
    try:
        return _resolve(cls, {})
    except Unresolved as error:
        hint = "define or import that name at run time, before the dialect is registered"
        raise RegistrationError(with_hint(str(error), hint)) from None


def prepare(cls: type[Op], siblings: Mapping[str, object], defined: str) -> None:
    """Check a new op class's fields. Those that name something undefined wait for `layout_of`."""
    if "__layout__" not in vars(cls):
        type.__setattr__(cls, "__pending__", (Scope(cls, siblings), defined))
        try:
            _resolve(cls, siblings)
        except Unresolved:
            return


def _resolve(cls: type[Op], siblings: Mapping[str, object]) -> Layout:
    own_scope, defined = vars(cls).get("__pending__") or (Scope(cls), "")
    fields, unresolved = [], None
    for spec in dataclasses.fields(cls):
        if spec.name == "location":
            continue
        base, annotation = declared(cls, spec.name)
        culprit = f"field {cls.__name__}.{spec.name}{defined}"
        try:
            if base is not cls and "__layout__" in vars(base):
                parsed = layout_of(base).field(spec.name).type
            else:
                scope = own_scope if base is cls else _scope_of(base, siblings)
                parsed = parse(annotation, scope)
            fields.append(Field(spec.name, parsed, _kind(parsed), spec))
        except Unsupported as error:
            problem, hint = error.args
            raise RegistrationError(with_hint(f"{culprit}: {problem}", hint)) from None
        except Unresolved as error:
            unresolved = unresolved or Unresolved(f"{culprit}: cannot resolve {error}")
    if unresolved:
        raise unresolved
    layout = Layout(cls, tuple(fields))
    type.__setattr__(cls, "__layout__", layout)
    type.__setattr__(cls, "__pending__", None)
    return layout


def _scope_of(base: type, siblings: Mapping[str, object]) -> Scope:
    pending: tuple[Scope, str] | None = vars(base).get("__pending__")
    return pending[0] if pending else Scope(base, siblings)


def _kind(parsed: FieldType) -> Kind:
    if not parsed.holds_ops():
        return "data"
    if _is_operand(parsed):
        return "op"
    options = parsed.parts if isinstance(parsed, Either) else (parsed,)
    if all(_is_operand_tuple(option) or option == Instance(NoneType) for option in options):
        return "ops"
    raise Unsupported(
        "it mixes ops with data, or nests them where no traversal would look",
        "hold an op, an optional op or a tuple of either; make each pair or group an op of its own",
    )


def _is_operand(parsed: FieldType) -> bool:
    classes = parsed.as_classes()
    return classes is not None and all(issubclass(cls, Op | NoneType) for cls in classes)


def _is_operand_tuple(parsed: FieldType) -> bool:
    is_tuple = isinstance(parsed, Fixed) or (isinstance(parsed, Many) and parsed.container is tuple)
    return is_tuple and all(map(_is_operand, parsed.parts))
