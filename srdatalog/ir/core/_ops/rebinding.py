"""Rebuilding a program with other names for its bindings, and other ops for its references."""

from typing import Final

from .._base.op import Op, is_node
from .._base.sites import SITE
from .counts import Counts, Key, common, count, items
from .layout import Layout, layout_of, replaced, twin
from .names import Bound, bound_by, summary
from .scoping import Scopes

# The new names of the bindings that are for all of an ancestor, by the ancestor's class.
Wide = dict[type, dict[Key, str]]
_NO_TABLES: Final[list[Counts]] = []


class _Frame:
    """An op at one position. `table` says what becomes of each name that is free in it."""

    def __init__(self, op: Op, table: Counts, wide: Wide, choices: int) -> None:
        self.op, self.table, self.wide = op, table, wide
        self.choices = choices  # How many unrepeatable ones had been made before it.
        self.layout: Layout = layout_of(type(op))
        self.operands = self.layout.operands(op)
        self.slot = self.child = 0  # The next operand, among all slots and among those with ops.
        self.has_changed = False
        self.result = op
        # The rest differs only where a scope ends at the op.
        self.scopes: Scopes | None = None
        self.names: dict[Bound, str] | None = None
        self.own_table, self.tables, self.wide_below = table, _NO_TABLES, wide


class Rebinding:
    """One rebuilding. A subclass chooses the new names.

    A table holds only the names that change, each with its number in `replacements`. A shared op is
    rebuilt once for each thing that its free names become.
    """

    def __init__(self) -> None:
        self.replacements: list[Op | str] = [""]
        self.choices = 0  # How many names have been chosen that would not be chosen again.
        self._numbers: dict[str, int] = {}
        self._latest: dict[int, _Frame] = {}
        self._earlier: dict[object, Op] = {}

    def choose(self, op: Op, scopes: Scopes, table: Counts) -> dict[Bound, str]:
        """Give new names to some of the bindings in `scopes`. The others keep theirs."""
        raise NotImplementedError

    def may_change(self, op: Op, table: Counts, wide: Wide) -> bool:
        return True

    def name_for(self, op: Op, key: Key, value: Op) -> str | None:
        """Return the name that stands for `value` in `op`, or `None` to put it in place of `op`."""
        return None

    def number(self, replacement: Op | str) -> int:
        if isinstance(replacement, str):
            if replacement in self._numbers:
                return self._numbers[replacement]
            self._numbers[replacement] = len(self.replacements)
        self.replacements.append(replacement)
        return len(self.replacements) - 1

    def run(self, root: Op, table: Counts) -> Op:
        frame = self._enter(root, table, {})
        waiting: list[_Frame] = []
        while True:
            if frame.slot == len(frame.operands):
                self._leave(frame)
                if not waiting:
                    return frame.result
                result, frame = frame.result, waiting.pop()
                _deliver(frame, result)
            elif not isinstance(op := frame.operands[frame.slot], Op):
                frame.slot += 1
            else:
                table = frame.tables[frame.child] if frame.tables else frame.table
                if not self.may_change(op, table, frame.wide_below):
                    _deliver(frame, op)
                elif (known := self._recall(op, table, frame.wide_below)) is not None:
                    _deliver(frame, known)
                else:
                    waiting.append(frame)
                    frame = self._enter(op, table, frame.wide_below)

    def _enter(self, op: Op, table: Counts, wide: Wide) -> _Frame:
        frame = _Frame(op, table, wide, self.choices)
        if summary(op).has_scope:
            frame.scopes = scopes = Scopes(op)
            frame.names = names = self.choose(op, scopes, table)
            numbers = {bound: self.number(name) for bound, name in names.items()}
            frame.own_table, frame.tables = scopes.tables(table, numbers)
            if scopes.throughout:
                frame.wide_below = _wide_below(wide, scopes.throughout, names)
        return frame

    def _leave(self, frame: _Frame) -> None:
        frame.result = self._rebuilt(frame)
        if frame.choices == self.choices or is_node(frame.op):
            if (last := self._latest.get(id(frame.op))) is not None:
                self._earlier[_context(last.op, last.table, last.wide)] = last.result
            self._latest[id(frame.op)] = frame

    def _recall(self, op: Op, table: Counts, wide: Wide) -> Op | None:
        if (last := self._latest.get(id(op))) is None:
            return None
        if last.table is table and last.wide is wide:
            return last.result
        context = _context(op, table, wide)
        is_same = context == _context(op, last.table, last.wide)
        return last.result if is_same else self._earlier.get(context)

    def _rebuilt(self, frame: _Frame) -> Op:
        op, fields = frame.op, dict[str, object]()
        for field, space in frame.layout.reference_spaces:
            old = getattr(op, field)
            new = list(old) if isinstance(old, tuple) else [old]
            for index, name in enumerate(new):
                if isinstance(name, str) and (number := count(frame.own_table, (space, name))):
                    value = self.replacements[number]
                    if isinstance(value, Op):
                        if (other := self.name_for(op, (space, name), value)) is None:
                            return value
                        value = other
                    new[index] = value
            if (names := tuple(new) if isinstance(old, tuple) else new[0]) != old:
                fields[field] = names
        if frame.layout.binder_spaces:
            _rename(op, _own_names(frame), fields)
        origin = SITE.get().origin
        if not frame.has_changed:
            return replaced(op, fields, origin) if fields else op
        if fields:  # Its `__post_init__` is to see the new names only together with the operands.
            op = twin(op, origin)
            for field, names in fields.items():
                object.__setattr__(op, field, names)
        return frame.layout.rebuild(op, frame.operands, origin)


def _deliver(frame: _Frame, result: Op) -> None:
    """Put the next operand's result in its slot, under the new names that it binds for siblings."""
    if frame.scopes is not None and frame.names:
        declared, names = frame.scopes.siblings[frame.child], frame.names
        fields: dict[str, object] = {}
        _rename(result, [(bound, names[bound]) for bound in declared if bound in names], fields)
        result = replaced(result, fields, SITE.get().origin) if fields else result
    if result is not frame.operands[frame.slot]:
        frame.operands[frame.slot], frame.has_changed = result, True
    frame.slot += 1
    frame.child += 1


def _wide_below(wide: Wide, bindings: list[Bound], names: dict[Bound, str]) -> Wide:
    inner: Wide = {}
    for bound in bindings:
        if isinstance(cls := bound.mark.over, type):
            inner.setdefault(cls, {})
            if bound in names:
                inner[cls][bound.key] = names[bound]
    return {cls: some for cls, some in (wide | inner).items() if some}


def _own_names(frame: _Frame) -> list[tuple[Bound, str]]:
    found = []
    if frame.scopes is not None and frame.names:
        found = [(bound, frame.names[bound]) for bound in frame.scopes.own if bound in frame.names]
    for bound in bound_by(frame.op) if frame.wide else []:
        if isinstance(cls := bound.mark.over, type) and bound.key in frame.wide.get(cls, ()):
            found.append((bound, frame.wide[cls][bound.key]))
    return found


def _rename(op: Op, names: list[tuple[Bound, str]], fields: dict[str, object]) -> None:
    """Note in `fields` the values that give those bindings of `op` those names."""
    by_field: dict[str, dict[int, str]] = {}
    for bound, name in names:
        if name != bound.key[1]:
            by_field.setdefault(bound.field.name, {})[bound.number] = name
    for field, changes in by_field.items():
        old = getattr(op, field)
        new = list(old) if isinstance(old, tuple) else [old]
        places = [index for index, name in enumerate(new) if isinstance(name, str)]
        for number, name in changes.items():
            new[places[number]] = name
        fields[field] = tuple(new) if isinstance(old, tuple) else new[0]


def _context(op: Op, table: Counts, wide: Wide) -> object:
    """Return all that the rebuilding of an op depends on."""
    known = summary(op)
    free = [(key, count(table, key)) for key in common(known.free, table)]
    exported = [
        (cls, key, wide[cls][key])
        for cls, names in known.exported.items()
        if cls in wide
        for key, _ in items(names)
        if key in wide[cls]
    ]
    return id(op), frozenset(free), frozenset(exported)
