"""`data=`: the values that the author gives for some fields."""

import importlib
from collections.abc import Iterable, Mapping, Sequence
from typing import Protocol, TypeAlias

from srdatalog.ir.core._base import brief, display_name, suggest, with_hint
from srdatalog.ir.core._ops import field_types as types
from srdatalog.ir.core._ops import frozen

from .sorts import Sort


class Strategy(Protocol):
    """A Hypothesis strategy, named so that a program without Hypothesis still type-checks."""

    def validate(self) -> None: ...


Values: TypeAlias = Strategy | Iterable[object]
FieldName: TypeAlias = str | tuple[type, str]


class Data(Protocol):
    """A mapping from fields to their values. As a `Mapping`, its keys could be of one type only."""

    def items(self) -> Iterable[tuple[FieldName, Values]]: ...


def given_values(data: Data, fields: Sequence[Sort], seed: int) -> dict[Sort, list[object]]:
    """Return the values for each of `fields` that `data` names."""
    if not isinstance(data, Mapping):
        hint = 'write data={"Class.field": [...]}'
        raise TypeError(with_hint(f"data= is {brief(data)}, not a mapping", hint))
    found: dict[Sort, list[object]] = {}
    for name, source in data.items():
        named = [sort for sort in fields if name in _spellings(sort)]
        if not named:
            shown = name if isinstance(name, str) else brief(name)
            hint = suggest(shown, (f"{x.owner.__name__}.{x.field}" for x in fields))
            problem = f'data= names "{shown}", which is no field of the programs\' ops'
            raise ValueError(with_hint(problem, hint))
        values = _listed(source, seed)
        for sort in named:
            found[sort] = _fitting(values, sort)
    return found


def _spellings(sort: Sort) -> list[FieldName]:
    """A field may also be named by a base class of its owner."""
    owners = sort.owner.__mro__
    names = [name for cls in owners for name in (cls.__name__, display_name(cls))]
    return [*((cls, sort.field) for cls in owners), *(f"{name}.{sort.field}" for name in names)]


def _listed(source: object, seed: int) -> list[object]:
    if type(source).__module__.startswith("hypothesis."):
        drawing = importlib.import_module("..drawing", __package__)  # It imports Hypothesis.
        return list(drawing.examples(source, seed))
    if isinstance(source, str | bytes) or not isinstance(source, Iterable):
        problem = f"data= holds {brief(source)} for a field"
        raise TypeError(with_hint(problem, "give a list of values, or a Hypothesis strategy"))
    return sorted(source, key=repr) if isinstance(source, set | frozenset) else list(source)


def _fitting(values: list[object], sort: Sort) -> list[object]:
    is_foreign = any(isinstance(x, types.Coded | types.Anything) for x in sort.declared.nested())
    held = values if is_foreign else list(map(frozen, values))
    for value in held:
        if not sort.declared.accepts(value):
            problem = f"data= gives {brief(value)} for {sort.owner.__name__}.{sort.field}"
            raise TypeError(f"{problem}, which is declared {sort.declared.spell(display_name)}")
    return [value for value in held if sort.accepts(value)]
