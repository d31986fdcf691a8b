"""The fields of an op whose order does not matter to its meaning."""

import dataclasses
from collections.abc import Iterator
from itertools import pairwise

from .._base.errors import RegistrationError
from .._base.op import Op
from .._base.wording import brief, quoted, suggest, with_hint
from .field_types import Many
from .layout import Field, layout_of, replaced
from .marks import Binds


def declare_commutative(cls: type[Op], names: object, defined: str) -> None:
    """Record `commutative=`. With `None`, the class keeps what it inherits."""

    def refuse(problem: str, hint: str) -> RegistrationError:
        return RegistrationError(with_hint(f"op {cls.__name__}{defined}: {problem}", hint))

    if names is None:
        return
    if not isinstance(names, tuple) or not all(isinstance(name, str) for name in names):
        problem = f"commutative={brief(names)} is not a tuple of field names"
        raise refuse(problem, 'write commutative=("lhs", "rhs")')
    fields = [field.name for field in dataclasses.fields(cls) if field.name != "location"]
    for position, name in enumerate(names):
        if name not in fields:
            hint = suggest(name, fields) if fields else "this op has no fields"
            raise refuse(f'commutative= names "{name}", which is no field', hint)
        if name in names[:position]:
            raise refuse(f'commutative= names "{name}" twice', "name each field once")
    type.__setattr__(cls, "__commutative__", tuple(name for name in fields if name in names))


def commutative_fields(cls: type[Op]) -> tuple[str, ...]:
    """Name the fields that commute. One name stands for a tuple whose items do."""
    return getattr(cls, "__commutative__", ())


def check_commutative(cls: type[Op], defined: str = "") -> None:
    """Refuse fields that could not be swapped. Their types must be resolved by now."""
    names = commutative_fields(cls)
    fields = layout_of(cls).fields if names else ()
    for problem, hint in _problems([field for field in fields if field.name in names], fields):
        problem = f"op {cls.__name__}{defined} has commutative={quoted(names)}, but {problem}"
        raise RegistrationError(with_hint(problem, hint))


def _problems(commuting: list[Field], fields: tuple[Field, ...]) -> Iterator[tuple[str, str]]:
    if len(commuting) == 1 and not all(
        isinstance(option, Many) and option.container is tuple
        for option in commuting[0].type.options()
    ):
        hint = "name two fields or more, or one that is a tuple[T, ...]"
        yield f"{commuting[0].name} has nothing to change places with", hint
    for one, other in pairwise(commuting):
        types = [field.type.spell(lambda cls: cls.__name__) for field in (one, other)]
        if types[0] != types[1] or set(one.type.mentioned()) != set(other.type.mentioned()):
            problem = f"{one.name} holds {types[0]} and {other.name} holds {types[1]}"
            yield problem, "give them one type"
    for field in commuting:
        if not (field.spec.init and field.spec.compare):
            yield f"{field.name} is derived or not compared", "name the fields that it follows from"
        if isinstance(field.mark, Binds) or field.mark != commuting[0].mark:
            yield f"the order of {field.name} decides what a name means", "leave it out"
    names = {field.name for field in commuting}
    for field in fields:
        if isinstance(mark := field.mark, Binds):
            over = names.intersection(mark.over) if isinstance(mark.over, tuple) else set()
            if mark.value in names or (over and over != names):
                yield f"the binder {field.name} tells them apart", "leave out commutative="


def commuted(op: Op) -> Iterator[Op]:
    """Yield `op` with two neighbours swapped, for each pair that commutes."""
    names = commutative_fields(type(op))
    for one, other in pairwise(names):
        yield replaced(op, {one: getattr(op, other), other: getattr(op, one)})
    if len(names) == 1:
        items = getattr(op, names[0])
        for at in range(len(items) - 1):
            yield replaced(
                op, {names[0]: (*items[:at], items[at + 1], items[at], *items[at + 2 :])}
            )
