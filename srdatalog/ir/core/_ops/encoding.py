"""The values of `Encoded` types, as equality, text and files see them.

An op holds such a value as it was given. Whoever needs its data takes a *view* of the field: the
same tuples, records and mappings, with a `Cell` in the place of each value. Only a cell encodes.
"""

from functools import cached_property
from operator import is_
from weakref import WeakValueDictionary

from .._base.op import Op, display_name, facts_of
from .._base.wording import brief, describe_exception, with_hint
from .containers import FrozenMapping, assemble, frozen, is_record, parts_of
from .field_types import (
    DATA,
    Coded,
    Either,
    FieldType,
    Keyed,
    Many,
    coded_option,
    item_type,
    unrolled,
)
from .layout import Field, layout_of
from .records import bare_record, is_unique


class EncodeError(TypeError):
    """An `encode` raised, or gave something that no field may hold."""


class Cell:
    """A value of an encoded type. `name` is what a file calls that type, and `place` the field."""

    def __init__(self, value: object, name: str, coded: Coded, place: str) -> None:
        self.value, self.name, self._coded, self._place = value, name, coded, place

    @cached_property
    def data(self) -> object:
        """What `encode` gives."""
        culprit = f"the encode of {self._place}"
        try:
            data = frozen(self._coded.mark.encode(self.value))
        except Exception as error:
            raise EncodeError(f"{culprit} raised {describe_exception(error)}") from error
        if not DATA.accepts(data):
            misfit = _misfit(data)
            problem = (
                f"{culprit} gave {brief(misfit)}, and no field may hold a {type(misfit).__name__}"
            )
            hint = "give built-in numbers, str and bytes, perhaps in tuples, mappings or records"
            raise EncodeError(with_hint(problem, hint))
        return data


def _misfit(data: object) -> object:
    keys, items = (data, ()) if type(data) is frozenset else parts_of(data) or ((), ())
    return next((_misfit(x) for x in (*keys, *items) if not DATA.accepts(x)), data)


class _Original:
    """A record that equals only itself, with the one view that stands for it."""

    def __init__(self, record: object, view: object) -> None:
        self.record, self.view = record, view


# So that ops which hold one value share its data. Each entry holds the object whose id is its key,
# and lasts as long as an op's view holds the entry.
_cells = WeakValueDictionary[tuple[int, str, int], Cell]()
_originals = WeakValueDictionary[int, _Original]()


def view(op: Op, field: Field) -> object:
    """Return a field's value, with a cell for each encoded value. This encodes nothing yet."""
    value = getattr(op, field.name)
    if not field.coders:
        return value
    facts, key = facts_of(op), (_Viewer, field.name)
    if not isinstance(viewer := facts.get(key), _Viewer):
        place = f"{display_name(type(op))}.{field.name}"
        viewer = facts[key] = _Viewer(place, field, field.type, value)
    return viewer.view


def view_by_name(op: Op, name: str) -> object:
    return view(op, layout_of(type(op)).field(name))


def view_as(field: Field, expected: FieldType, value: object) -> object:
    """Return the view of a value that is in no op. `expected` is the field's type, or a part."""
    return _Viewer(field.name, field, expected, value).view if field.coders else value


class _Viewer:
    def __init__(self, place: str, field: Field, expected: FieldType, value: object) -> None:
        self._names = {coded: name for name, coded in field.coders.items()}
        self._place = place
        self._originals: list[_Original] = []
        self.view = self._view(expected, value)

    def _view(self, expected: FieldType, value: object) -> object:
        if coded := coded_option(expected, value):
            key = id(value), self._names[coded], id(coded.mark)
            return _cells.setdefault(key, Cell(value, key[1], coded, self._place))
        if type(value) is frozenset:
            inner = _first_parts(expected, Many)
            return frozenset(self._view(inner, item) for item in value)
        if (parts := parts_of(value)) is None:
            return value
        cls, keys = type(value), parts[0]
        items = [self._view(item_type(expected, value, k), x) for k, x in zip(*parts, strict=True)]
        if cls is FrozenMapping:
            keys = [self._view(_first_parts(expected, Keyed), key) for key in keys]
        if all(map(is_, (*keys, *items), (*parts[0], *parts[1]))):
            return value
        if not is_record(cls):
            return assemble(cls, keys, items)
        record = bare_record(cls, dict(zip(map(str, keys), items, strict=True)))
        if not is_unique(cls):
            return record
        self._originals.append(_originals.setdefault(id(value), _Original(value, record)))
        return self._originals[-1].view


def _first_parts(expected: FieldType, kind: type[FieldType]) -> FieldType:
    """Return the type of a set's items, or of a mapping's keys."""
    return Either(tuple(x.parts[0] for x in unrolled(expected) if isinstance(x, kind)))


def decoded(field: Field, name: str, data: object) -> object:
    """Undo a cell's encoding, or raise `ValueError` with the cause."""
    if name not in field.coders:
        hint = f"choose from {', '.join(field.coders)}" if field.coders else "write a plain value"
        raise ValueError(with_hint(f'the field "{field.name}" has no encoded {brief(name)}', hint))
    try:
        return field.coders[name].mark.decode(data)
    except Exception as error:
        cause = describe_exception(error)
        raise ValueError(f'the decode of the field "{field.name}" raised {cause}') from error
