"""Which of the bindings that an op opens each of its operands sees."""

from .._base.op import Op
from .containers import parts_of
from .counts import Counts, add, count, from_dict, put
from .layout import layout_of
from .names import Bound, bound_by, bound_for_siblings, bound_throughout, operands_in


class Scopes:
    """The bindings whose scopes lie within one op, and end at it."""

    def __init__(self, op: Op) -> None:
        self._op = op
        self.throughout = bound_throughout(op, once=True)
        self.own = [bound for bound in bound_by(op) if isinstance(bound.mark.over, tuple)]
        # For each operand in the order of `children`, what it binds for its later siblings.
        self.siblings = [
            bound_for_siblings(operand) if is_item else []
            for field in layout_of(type(op)).operand_fields
            for operand, is_item in operands_in(op, field)
        ]
        self.all = self.throughout + self.own + [x for some in self.siblings for x in some]

    def tables(self, outer: Counts, numbers: dict[Bound, int]) -> tuple[Counts, list[Counts]]:
        """Return the symbol table for the op's own references, and one for each operand.

        A table gives a number for a name. A binding enters it with its number in `numbers`, and one
        that has none takes its name out.
        """
        op, inner = self._op, _entered(outer, self.throughout, numbers)
        tables: list[Counts] = []
        for field in layout_of(type(op)).operand_fields:
            table = inner
            if own := [x for x in self.own if _is_over(x, field.name)]:
                table = _entered(outer, own + self.throughout, numbers)
            if operands_in(op, field):
                self._fill(tables, getattr(op, field.name), table, numbers, field.kind == "nested")
        return inner, tables

    def _fill(
        self,
        tables: list[Counts],
        value: object,
        table: Counts,
        numbers: dict[Bound, int],
        is_nested: bool,
    ) -> None:
        if isinstance(value, Op):
            tables.append(table)
            return
        for item in (parts_of(value) or ((), ()))[1]:
            if isinstance(item, Op):
                tables.append(table)
                table = _entered(table, self.siblings[len(tables) - 1], numbers)
            elif is_nested:
                self._fill(tables, item, table, numbers, is_nested)


def _is_over(bound: Bound, field: str) -> bool:
    return isinstance(bound.mark.over, tuple) and field in bound.mark.over


def _entered(table: Counts, bindings: list[Bound], numbers: dict[Bound, int]) -> Counts:
    """Open some bindings, of which a later one hides an earlier."""
    if len(bindings) == 1:
        key, number = bindings[0].key, numbers.get(bindings[0], 0)
        return table if count(table, key) == number else put(table, key, number)
    changes = {x.key: numbers.get(x, 0) - count(table, x.key) for x in bindings}
    return add(table, from_dict({key: change for key, change in changes.items() if change}))
