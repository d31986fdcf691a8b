"""The fields of an op class, as its annotations declare them, and the checks of those."""

import dataclasses
import functools
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from enum import Enum
from types import NoneType
from typing import Literal, NamedTuple, TypeAlias

from .._base.errors import RegistrationError
from .._base.op import Location, Op
from .._base.wording import with_hint
from . import codegen
from .annotations import Scope, Unresolved
from .codegen import Kind
from .containers import frozen
from .field_types import (
    Anything,
    Coded,
    Either,
    FieldType,
    Fixed,
    Instance,
    Keyed,
    Many,
    Marked,
    Record,
    frozen_as,
)
from .marks import Binds, Namespace, Refers
from .parsing import Unsupported, declared, parse_field
from .records import is_record

Fit = Literal["one", "optional", "any"]  # How many ops may take the place of one.


@dataclass(frozen=True, slots=True)
class Field:
    name: str
    type: FieldType
    kind: Kind
    spec: dataclasses.Field[object]
    mark: Binds | Refers | None = None
    opaque: bool = False
    # The encoded parts of its type, each by the name that a file gives it.
    coders: Mapping[str, Coded] = dataclasses.field(default_factory=dict, compare=False)

    @property
    def required(self) -> bool:
        missing = type(dataclasses.MISSING)  # Not the object itself, which pickling duplicates.
        return (
            self.spec.init and type(self.spec.default) is type(self.spec.default_factory) is missing
        )

    def default(self) -> object:
        """Return the value for a field that is not given, or raise `LookupError`."""
        value, factory = self.spec.default, self.spec.default_factory
        if callable(factory):
            value = factory()
        elif type(value) is type(dataclasses.MISSING):
            raise LookupError(f'the field "{self.name}" has no default')
        return value if self.opaque else self.freezer()(value)

    def freezer(self) -> Callable[[object], object]:
        """Return what makes a `FrozenMapping` of each mapping in a value of this field."""
        return functools.partial(frozen_as, self.type) if self.coders else frozen


class Steps(NamedTuple):
    """The way into a nested field: the outermost index, if that is a tuple's, and all of it."""

    first: int | None
    text: str


Index: TypeAlias = int | Steps | None


class Place(NamedTuple):
    """Where a slot is."""

    field: str
    at: Index
    fit: Fit


LOCATION = Field(
    "location", Either((Instance(Location), Instance(NoneType))), "data", dataclasses.fields(Op)[0]
)


def declared_fields(cls: type[Op], scope: Scope, defined: str) -> tuple[Field, ...]:
    """Return all fields but `location`, and fit the constructor to them, or raise `Unresolved`."""
    fields, unresolved, name = [], {}, ""
    try:
        for spec in dataclasses.fields(cls):
            if (name := spec.name) != "location":
                try:
                    fields.append(_field(_parse(cls, name, scope), spec))
                except Unresolved as error:
                    unresolved[name] = error
        for field in fields if not unresolved else ():
            name = field.name
            _check_binder(field, fields)
    except Unsupported as error:
        problem, hint = f"field {cls.__name__}.{name}{defined}: {error.args[0]}", error.args[1]
        raise RegistrationError(with_hint(problem, hint)) from None
    keyed = [f for f in fields if any(isinstance(each, Keyed) for each in f.type.nested())]
    _fit_constructor(cls, {field.name: field.freezer() for field in keyed}, list(unresolved))
    for name, reason in unresolved.items():
        raise Unresolved(f"field {cls.__name__}.{name}{defined}: cannot resolve {reason}")
    return tuple(fields)


def _parse(cls: type[Op], name: str, scope: Scope) -> FieldType:
    base = declared(cls, name)[0]
    if base is not cls and "__layout__" in vars(base) and not getattr(base, "__parameters__", ()):
        inherited: Field = vars(base)["__layout__"].field(name)
        return inherited.type
    return parse_field(cls, name, scope, vars(base).get("__source__", [Scope(base)])[0])


def _fit_constructor(
    cls: type[Op], freezers: Mapping[str, Callable[[object], object]], unknown: list[str]
) -> None:
    """Make the constructor freeze the fields that hold mappings, or may turn out to."""
    given = vars(cls).get("__init__")
    if codegen.is_generated(given):
        new = codegen.constructor(cls, dict.fromkeys(unknown, frozen) | dict(freezers))
        type.__setattr__(cls, "__init__", new)
    elif given and freezers and not unknown:

        @functools.wraps(given)
        def freezing(op: Op, /, *values: object, **named: object) -> None:
            given(op, *values, **named)
            for name, freeze in freezers.items():
                object.__setattr__(op, name, freeze(getattr(op, name)))

        type.__setattr__(cls, "__init__", freezing)


def _field(parsed: FieldType, spec: dataclasses.Field[object]) -> Field:
    opaque = any(isinstance(each, Anything) for each in parsed.nested())
    if opaque and (parsed.holds_ops() or parsed.as_classes() is None):
        raise Unsupported(
            "only a whole field can be opaque", "write Annotated[T, Opaque] around it"
        )
    _check_class_names(parsed)
    return Field(spec.name, parsed, _kind(parsed), spec, _mark(parsed), opaque, _coders(parsed))


def _check_class_names(parsed: FieldType) -> None:
    """Text names an enum or a record by its bare name, so in one field that must be enough."""
    paths: dict[str, str] = {}
    for cls in parsed.mentioned():
        path = f"{cls.__module__}.{cls.__qualname__}"
        if (is_record(cls) or issubclass(cls, Enum)) and paths.setdefault(
            cls.__name__, path
        ) != path:
            problem = f"a file could not tell {paths[cls.__name__]} from {path}"
            raise Unsupported(problem, "rename one of them")


def _coders(parsed: FieldType) -> dict[str, Coded]:
    for each in parsed.nested():
        options = {option for option in each.options() if isinstance(option, Coded)}
        for cls, count in Counter(cls for x in options for cls in x.classes).most_common(1):
            if count > 1:
                problem = f"it has two ways to encode a {cls.__name__}"
                raise Unsupported(problem, "put one Encoded around the whole union")
    coders: dict[str, Coded] = {}
    for coded in dict.fromkeys(each for each in parsed.nested() if isinstance(each, Coded)):
        name = coded.classes[0].__name__
        coders[f"{name} {len(coders) + 1}" if name in coders else name] = coded
    return coders


def _kind(parsed: FieldType) -> Kind:
    if not parsed.holds_ops():
        return "data"
    if _is_operand(parsed):
        return "op"
    is_flat = all(_is_operand_tuple(x) or x == Instance(NoneType) for x in parsed.options())
    return "ops" if is_flat else "nested"


def _is_operand(parsed: FieldType) -> bool:
    classes = parsed.as_classes()
    return classes is not None and all(issubclass(cls, Op | NoneType) for cls in classes)


def _is_operand_tuple(parsed: FieldType) -> bool:
    return _is_tuple(parsed) and all(map(_is_operand, parsed.parts))


def _is_tuple(parsed: FieldType) -> bool:
    return isinstance(parsed, Fixed) or (isinstance(parsed, Many) and parsed.container is tuple)


def _is_name(parsed: FieldType) -> bool:
    classes = parsed.as_classes() or ()
    return str in classes and set(classes) <= {str, NoneType}


def _marks(parsed: FieldType) -> list[object]:
    return [mark for each in parsed.nested() if isinstance(each, Marked) for mark in each.marks]


def _mark(parsed: FieldType) -> Binds | Refers | None:
    if any(mark is Binds or mark is Refers for mark in _marks(parsed)):
        raise Unsupported("its mark has no namespace", "call it, as in Refers(VARIABLES)")
    if any(isinstance(mark, Namespace) for mark in _marks(parsed)):
        raise Unsupported("a namespace is no mark", "put it in Refers(...) or Binds(..., over=...)")
    marks = list(dict.fromkeys(x for x in _marks(parsed) if isinstance(x, Binds | Refers)))
    if not marks:
        return None
    if len(marks) > 1:
        raise Unsupported("it has two marks", "give each mark a field of its own")
    options = [option for option in parsed.options() if option != Instance(NoneType)]
    items = [
        part for option in options for part in (option.parts if _is_tuple(option) else (option,))
    ]
    partly = any(
        isinstance(x, Fixed) and any(map(_marks, x.parts)) and not all(map(_marks, x.parts))
        for x in options
    )
    if partly or not all(map(_is_name, items)):
        in_record = any(isinstance(each, Record) for each in parsed.nested())
        hint = "make the record an op" if in_record else "mark a str, or a tuple of str"
        raise Unsupported(f"{type(marks[0]).__name__} marks a field that holds no names", hint)
    return marks[0]


def _check_binder(field: Field, fields: list[Field]) -> None:
    if not isinstance(field.mark, Binds):
        return
    operands = [each.name for each in fields if each.kind != "data"]
    over, value = field.mark.over, field.mark.value
    hint = f"choose from {', '.join(operands)}" if operands else "this op has no operands"
    for name in over if isinstance(over, tuple) else ():
        if name not in operands:
            raise Unsupported(f'over= names "{name}", which is no operand field', hint)
    if value is not None:
        kind = next((each.kind for each in fields if each.name == value), "data")
        if kind == "data":
            raise Unsupported(f'value= names "{value}", which is no operand field', hint)
        if kind == "nested" or (kind == "ops" and _is_name(field.type)):
            hint = "name a field that holds one op, or one op for each name"
            raise Unsupported(f'value= names "{value}", which holds several ops', hint)
