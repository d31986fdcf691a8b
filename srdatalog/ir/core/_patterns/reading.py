"""From the op that a pattern's function has built to terms, checking each against its field."""

import dataclasses
from collections.abc import Sequence

from .._base.op import Op, display_name
from .._base.wording import brief
from .._ops.commuting import check_commutative, commutative_fields
from .._ops.containers import FrozenMapping, gather, is_record, parts_of
from .._ops.encoding import view_as
from .._ops.equality import Identity
from .._ops.field_types import DATA, FieldType, coded_option, item_type, unrolled
from .._ops.layout import Field, layout_of
from .._ops.records import is_unique
from .holes import Hole, Place, are_disjoint
from .terms import Blank, Compound, Constant, Ignored, Kind, Term, is_indirect
from .tracing import Refusal, StandIn, holds_stand_in

_MOST_POSITIONS, _DEEPEST = 10_000, 100
_NONE = frozenset[int]()


class Reader:
    """Reads one formula, and notes where its holes stand."""

    def __init__(self, stand_ins: Sequence[StandIn], types: Sequence[FieldType]) -> None:
        self._names = [stand_in.__hole__ for stand_in in stand_ins]
        self._numbers = {id(stand_in): number for number, stand_in in enumerate(stand_ins)}
        self._types = types
        self._places: list[list[Place]] = [[] for _ in stand_ins]
        self._ops: dict[int, tuple[Compound, int]] = {}  # By id: the term, and its positions.
        self._positions = 0

    def read(self, formula: object) -> tuple[Compound, tuple[Hole, ...]]:
        if type(formula) is StandIn:
            hint = "to match every op of a class, give that class to the rule in place of a pattern"
            raise Refusal(f"is only the hole {formula.__hole__}", hint)
        if not isinstance(formula, Op):
            shown = f"a {type(formula).__name__}" if holds_stand_in(formula) else brief(formula)
            raise Refusal(f"returns {shown}, which is no op", "return the formula to match")
        root = self._op(formula, 0)
        for name, places in zip(self._names, self._places, strict=True):
            if not places:
                hint = "put it in a field of an op, or remove the parameter"
                raise Refusal(f"does not use the hole {name}", hint)
        return root, tuple(map(Hole, self._names, self._types, map(tuple, self._places)))

    def _op(self, op: Op, depth: int) -> Compound:
        if (known := self._ops.get(id(op))) is not None:
            self._count(known[1], depth)
            return known[0]
        cls, before = type(op), self._positions
        check_commutative(cls)
        names = commutative_fields(cls)
        fields = [field for field in layout_of(cls).fields if field.spec.init]
        parts = tuple(self._field(op, field, names == (field.name,), depth + 1) for field in fields)
        term = Compound(
            _holes_in(parts),
            "op",
            cls,
            tuple(field.name for field in fields),
            parts,
            tuple(n for n, field in enumerate(fields) if field.name in names and len(names) > 1),
            tuple((n, field) for n, field in enumerate(fields) if is_indirect(field)),
        )
        self._ops[id(op)] = term, self._positions - before
        return term

    def _field(self, op: Op, field: Field, commutes: bool, depth: int) -> Term:
        value, place = getattr(op, field.name), Place(type(op), field.name, field.type)
        if not field.spec.compare and not holds_stand_in(value):
            return Ignored(_NONE, value)
        if commutes and type(value) is tuple:
            term = self._container(value, field, place, depth)
            return dataclasses.replace(term, commuting=tuple(range(len(value))))
        return self._term(value, field, place, depth)

    def _term(self, value: object, field: Field, place: Place, depth: int) -> Term:
        self._count(1, depth)
        if type(value) is StandIn:
            return self._blank(value, field, place)
        has_holes = holds_stand_in(value)
        if has_holes and (field.opaque or coded_option(place.type, value)):
            kind = "opaque" if field.opaque else "encoded"
            problem = f"has a hole inside the {kind} {_spell(place)}"
            raise Refusal(problem, "make that whole value one hole")
        if field.opaque:
            return Constant(_NONE, value, Identity(value))
        if isinstance(value, Op) and place.type.accepts(value):
            return self._op(value, depth)
        if parts_of(value) and (has_holes or _may_commute_inside(value, place)):
            return self._container(value, field, place, depth)
        if has_holes or not place.type.accepts(value):
            raise _misfit(f"a value of type {display_name(type(value))}", place)
        compared = view_as(field, place.type, value)
        return Constant(_NONE, value, compared)

    def _blank(self, stand_in: StandIn, field: Field, place: Place) -> Blank:
        if (number := self._numbers.get(id(stand_in))) is None:
            problem = f"holds the hole {stand_in.__hole__} of another pattern"
            raise Refusal(problem, "call that pattern with holes of this one")
        allowed = self._types[number]
        if are_disjoint(allowed, place.type):
            raise _misfit(f"the hole {stand_in.__hole__}: {allowed.spell(display_name)}", place)
        self._places[number].append(place)
        return Blank(frozenset([number]), number, allowed, is_plain=not is_indirect(field))

    def _container(self, value: object, field: Field, place: Place, depth: int) -> Compound:
        cls, (keys, items) = type(value), parts_of(value) or ((), ())
        specs = getattr(cls, "__dataclass_fields__", {})
        parts: list[Term] = []
        for key, item in zip(keys, items, strict=True):
            if key in specs and not specs[key].compare and not holds_stand_in(item):
                parts.append(Ignored(_NONE, item))
            elif (expected := _item_type(place.type, value, key)) is None:
                raise _misfit(f"a {cls.__name__} of {len(items)}", place)
            else:
                parts.append(self._term(item, field, place._replace(type=expected), depth + 1))
        kind: Kind = "record" if is_record(cls) else "mapping" if cls is FrozenMapping else "tuple"
        return Compound(_holes_in(parts), kind, cls, tuple(keys), tuple(parts))

    def _count(self, positions: int, depth: int) -> None:
        self._positions += positions
        if self._positions > _MOST_POSITIONS or depth > _DEEPEST:
            problem = f"has over {_MOST_POSITIONS:,} positions, or is over {_DEEPEST} deep"
            raise Refusal(problem, "match the top with a pattern, and the rest in the rule")


def _may_commute_inside(container: object, place: Place) -> bool:
    """Tell whether a container holds ops, and is compared by what it holds."""
    cls = type(container)
    is_whole = coded_option(place.type, container) or (is_record(cls) and is_unique(cls))
    return not is_whole and any(found is not None for found in gather(container))


def _item_type(expected: FieldType, container: object, key: object) -> FieldType | None:
    """Return the type of an item, unless no such container may stand here."""
    if (found := item_type(expected, container, key)).parts:
        return found.parts[0] if len(found.parts) == 1 else found
    return DATA if any(option is DATA for option in unrolled(expected)) else None


def _holes_in(parts: Sequence[Term]) -> frozenset[int]:
    return _NONE.union(*(part.holes for part in parts))


def _spell(place: Place) -> str:
    return f"{place.cls.__name__}.{place.field}"


def _misfit(what: str, place: Place) -> Refusal:
    expected = place.type.spell(display_name)
    problem = f"can never match: it has {what} in {_spell(place)}, where {expected} belongs"
    return Refusal(problem, "correct the formula, or the annotation")
