"""The fields of an op class: which hold operands, which hold data, and of what types.

An op's operands are numbered across all its fields. Each number is a *slot*, which holds an op or
`None`. Everything that traverses or rebuilds a program works on that one flat list.
"""

import dataclasses
import functools
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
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
from .containers import frozen, parts_of, spell_step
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
    item_type,
    may_resize,
)
from .marks import Binds, Namespace, Refers
from .parsing import Unsupported, declared, parse_field
from .records import is_record
from .reloading import may_see_leftovers

Fit = Literal["one", "optional", "any"]  # How many ops may take the place of one.
Rebuild = Callable[[Op, Sequence[object], object], Op]  # From an op, its operands and an origin.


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


class Layout:
    """What the core knows about one op class. Accessors are generated when first used."""

    def __init__(self, cls: type[Op], fields: tuple[Field, ...]) -> None:
        self.cls = cls
        self.fields = fields  # All but `location`.
        self.data_fields = tuple(field for field in fields if field.kind == "data")
        self.operand_fields = tuple(field for field in fields if field.kind != "data")
        self.single_places = [Place(f.name, None, _fit(f.type)) for f in self.operand_fields]
        self.is_fixed = all(field.kind == "op" for field in self.operand_fields)  # A slot each.
        self.binders = tuple((f, f.mark) for f in fields if isinstance(f.mark, Binds))
        self.references = tuple((f, f.mark) for f in fields if isinstance(f.mark, Refers))
        # The same, with what it is slow to ask of a pydantic model.
        self.binder_spaces = [(f, mark, mark.namespace.name) for f, mark in self.binders]
        self.reference_spaces = [(f.name, mark.namespace.name) for f, mark in self.references]
        self.compared_fields = tuple(field for field in fields if field.spec.compare)

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return Layout, (self.cls, self.fields)

    @functools.cached_property
    def operands(self) -> Callable[[Op], list[object]]:
        getter: Callable[[Op], list[object]] = codegen.operand_getter(self._kinds())
        return getter

    @functools.cached_property
    def rebuild(self) -> Rebuild:
        copy: Rebuild = codegen.rebuilder(self.cls, self._kinds())
        return copy

    @functools.cached_property
    def is_well_typed(self) -> Callable[[Op], bool]:
        """Tells whether each field of an op, and its location, is accepted by its type."""
        types = {field.name: field.type for field in (*self.fields, LOCATION) if not field.opaque}
        check: Callable[[Op], bool] = codegen.type_checker(types)
        return check

    def _kinds(self) -> dict[str, Kind]:
        return {field.name: field.kind for field in self.fields}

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
    copy = object.__new__(type(op))
    object.__setattr__(copy, "__built__", origin)
    for field in (*layout_of(type(op)).fields, LOCATION):
        object.__setattr__(copy, field.name, getattr(op, field.name))
    return copy


def replaced(op: Op, values: Mapping[str, object], origin: object = None) -> Op:
    """Copy an op with other values in some fields, and let its `__post_init__` see them."""
    copy = twin(op, origin)
    for name, value in values.items():
        object.__setattr__(copy, name, value)
    if check := getattr(copy, "__post_init__", None):
        check()
    return copy


LOCATION = Field(
    "location", Either((Instance(Location), Instance(NoneType))), "data", dataclasses.fields(Op)[0]
)


def layout_of(cls: type[Op]) -> Layout:
    """Return the layout of an op class, or raise `RegistrationError` if it has none."""
    layout: Layout | None = cls.__dict__.get("__layout__")
    if layout is not None:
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
    layout = Layout(cls, tuple(fields))
    keyed = [f for f in fields if any(isinstance(each, Keyed) for each in f.type.nested())]
    _fit_constructor(cls, {field.name: field.freezer() for field in keyed}, list(unresolved))
    for name, reason in unresolved.items():
        raise Unresolved(f"field {cls.__name__}.{name}{defined}: cannot resolve {reason}")
    if final or not (scope.has_evaluated and may_see_leftovers(cls)):
        type.__setattr__(cls, "__layout__", layout)
        scope.release()
    return layout


def _parse(cls: type[Op], name: str, scope: Scope) -> FieldType:
    base = declared(cls, name)[0]
    if base is not cls and "__layout__" in vars(base) and not getattr(base, "__parameters__", ()):
        return layout_of(base).field(name).type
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
