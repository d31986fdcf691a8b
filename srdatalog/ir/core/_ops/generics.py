"""A generic op class with type arguments, such as `Block[Let]`, as the type of a field."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from .._base.op import Op, facts_of
from .containers import gather
from .field_types import FieldType, Instance, Namer


@dataclass(frozen=True)
class Applied(Instance):
    """An op of `cls` whose fields also fit `arguments`, of which `None` allows anything.

    `resolve` gives the types that the arguments make of the fields of `cls` or a subclass.
    """

    arguments: tuple[FieldType | None, ...]
    resolve: Callable[[type[Op], Applied], dict[str, FieldType]] = field(compare=False)
    _resolved: dict[type, dict[str, FieldType]] = field(default_factory=dict, compare=False)

    def accepts(self, value: object) -> bool:
        """Such types may nest as deep as the program, so check operands first, and remember."""
        if not (isinstance(value, Op) and isinstance(value, self.cls)):
            return False
        stack: list[tuple[Applied, Op]] = [(self, value)]
        while stack:
            applied, op = stack[-1]
            if applied in facts_of(op):
                stack.pop()
            elif unknown := list(applied._unknown_below(op)):
                stack += unknown
            else:
                fields = applied._fields(op).items()
                facts_of(op)[applied] = all(x.accepts(getattr(op, name)) for name, x in fields)
        return bool(facts_of(value)[self])

    def accepts_every(self, cls: type) -> bool:
        return False

    def spell(self, name: Namer) -> str:
        arguments = (each.spell(name) if each else "Any" for each in self.arguments)
        return f"{name(self.cls)}[{', '.join(arguments)}]"

    def _fields(self, op: Op) -> dict[str, FieldType]:
        if type(op) not in self._resolved:
            self._resolved[type(op)] = self.resolve(type(op), self)
        return self._resolved[type(op)]

    def _unknown_below(self, op: Op) -> Iterator[tuple[Applied, Op]]:
        for name, expected in self._fields(op).items():
            for inner in (each for each in expected.nested() if isinstance(each, Applied)):
                for x in gather(getattr(op, name)):
                    if isinstance(x, Op) and isinstance(x, inner.cls) and inner not in facts_of(x):
                        yield inner, x
