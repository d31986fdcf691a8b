"""What the solver is given, and a program with variables in place of its integers."""

import itertools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from pydantic import BaseModel

from srdatalog.ir.core import Lowering, Op, Rewrite
from srdatalog.ir.core._ops import assemble, field_types, parts_of, replaced

from .._programs.sorts import Option, Sort, any_of, fields_of
from .numbers import Number, Path

_LARGEST = 2**64  # Of a field that declares no bound.
Swap = Callable[[Op, Sort], Op]


@dataclass(frozen=True)
class Problem:
    """One rule. Its functions are called with programs whose integers are `Number`s."""

    rule: Rewrite | Lowering
    run: Callable[[Op], Op | None]  # It raises what a rule raises, and gives `None` if none fires.
    meaning: Callable[..., object]
    inputs: Sequence[tuple[object, ...]]  # What `meaning` takes after the program.
    agree: Callable[[object, object], object] | None
    valid: Callable[[Op], object]
    classes: Sequence[type[Op]]
    roots: tuple[type[Op], ...]
    fixed: Mapping[tuple[type, str], Sequence[object]]  # The only values that some fields take.
    config: tuple[BaseModel, ...]
    state: tuple[object, ...]
    seed: int

    def is_variable(self, option: Option) -> bool:
        sort = option.sort
        is_integer = option.type in (field_types.Instance(int), field_types.DATA)
        return is_integer and not sort.mark and (sort.owner, sort.field) not in self.fixed

    def symbolic(self, program: Op, path: Path, swap: Swap | None = None) -> Op:
        """Copy a program with a variable for each integer, or raise if a bound refuses one."""
        names = itertools.count()

        def number(value: int, option: Option) -> Number:
            made = path.number(next(names), *limits(option), value)
            if not option.bounds.admit(made):
                raise ValueError
            return made

        return self.rebuilt(program, number, swap)

    def concrete(self, program: Op, swap: Swap | None = None) -> Op:
        return self.rebuilt(program, lambda value, _: value, swap)

    def rebuilt(
        self, program: Op, number: Callable[[int, Option], object], swap: Swap | None = None
    ) -> Op:
        """Copy a program, with other integers and ops in it. A shared op stays shared."""
        copies: dict[int, tuple[Op, Op]] = {}  # Each keeps its original alive, and so its id.

        def copy_op(old: Op, sort: Sort) -> Op:
            if id(old) not in copies:
                op = swap(old, sort) if swap else old
                if id(op) not in copies:
                    fields = fields_of(type(op)).items()
                    values = {name: copy(getattr(op, name), inner) for name, inner in fields}
                    copies[id(op)] = op, (replaced(op, values) if values else op)
                copies[id(old)] = old, copies[id(op)][1]
            return copies[id(old)][1]

        def copy(value: object, sort: Sort) -> object:
            if isinstance(value, Op):
                return value if (sort.owner, sort.field) in self.fixed else copy_op(value, sort)
            value = value.value if type(value) is Number else value
            if sort.is_opaque or not (option := sort.option_for(value)):
                return value
            if type(value) is int and self.is_variable(option):
                return number(value, option)
            if (sort.owner, sort.field) in self.fixed or not (parts := parts_of(value)):
                return value
            items = [copy(x, option.sort_at(value, key)) for key, x in zip(*parts, strict=True)]
            return assemble(type(value), parts[0], items)

        return copy_op(program, any_of(*self.roots))


def limits(option: Option) -> tuple[int, int]:
    lower = [x for x in option.bounds.lower() if isinstance(x, int)]
    upper = [x for x in option.bounds.upper() if isinstance(x, int)]
    return max(lower, default=-_LARGEST), min(upper, default=_LARGEST)
