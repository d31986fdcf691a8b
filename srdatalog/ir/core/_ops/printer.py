"""`format_ir`: any IR as indented text."""

from collections import Counter
from enum import Enum

from .._base.op import Op, display_name
from .._base.wording import clip
from .field_types import is_record, record_values
from .layout import Field, layout_of
from .traversal import children, walk

_WIDTH = 72  # An op with its operands stays on one line up to this length.
_DEEPEST_INDENT = 40  # Deeper lines state their depth instead, which keeps the text linear.


def format_ir(root: Op, *, locations: bool = False) -> str:
    """Show a program, one op or short expression a line.

    A subtree that is used several times is shown once, as `%1 = ...`, and then as `%1`.
    Fields that hold their default are left out.
    """
    return "\n".join(line for line, _ in format_lines(root, locations=locations))


def format_lines(root: Op, *, locations: bool = False) -> list[tuple[str, Op]]:
    """Return the lines of `format_ir`, each with the outermost op that it shows."""
    if not isinstance(root, Op):
        raise TypeError(f"expected an op, but got {type(root).__name__}")
    return _Printer(root, locations).lines(root)


def summarize(op: Op, depth: int = 2) -> str:
    """Show the top of an op on one line, in a time that does not depend on what is below."""
    shown = _shown(op)
    if not depth and any(field.kind != "data" for field, _ in shown):
        return f"{display_name(type(op))}(...)"

    def item(value: object) -> str:
        if isinstance(value, Op):
            return summarize(value, depth - 1)
        if type(value) is tuple and value and (len(value) > 3 or isinstance(value[0], Op)):
            return f"[{_commas([*map(item, value[:3]), *['...'] * (len(value) > 3)])}]"
        return clip(_data(value), 40)

    parts = [f"{field.name}={item(value)}" for field, value in shown]
    text = f"{display_name(type(op))}({_commas(parts)})"
    return summarize(op, depth - 1) if len(text) > 2 * _WIDTH and depth > 1 else text


class _Printer:
    def __init__(self, root: Op, locations: bool) -> None:
        self._locations = locations
        self._uses = Counter(id(child) for op in walk(root) for child in children(op))
        self._labels: dict[int, str] = {}

    def lines(self, root: Op) -> list[tuple[str, Op]]:
        lines = []
        stack: list[tuple[int, str, Op, bool]] = [(0, "", root, True)]
        while stack:
            depth, text, op, show_op = stack.pop()
            if show_op:
                head, below = self._head(op)
                text += head
                stack += [(depth + step, lead, x, show) for step, lead, x, show in reversed(below)]
            marker = f"[{depth}] " if depth > _DEEPEST_INDENT else ""
            lines.append(("  " * min(depth, _DEEPEST_INDENT) + marker + text, op))
        return lines

    def _head(self, op: Op) -> tuple[str, list[tuple[int, str, Op, bool]]]:
        """Return an op's own line, and the lines or operands to be shown below it."""
        if id(op) in self._labels:
            return self._labels[id(op)], []
        label = ""
        if self._uses[id(op)] > 1:
            self._labels[id(op)] = f"%{len(self._labels) + 1}"
            label = f"{self._labels[id(op)]} = "
        if short := self._inline(op, _WIDTH):
            return label + short, []
        data, below = [], []
        for field, value in _shown(op):
            if isinstance(value, Op):
                below.append((1, f"{field.name}: ", value, True))
            elif field.kind == "ops" and isinstance(value, tuple) and value:
                below.append((1, f"{field.name}:", op, False))
                below += [
                    (2, "", x, True) if isinstance(x, Op) else (2, _data(x), op, False)
                    for x in value
                ]
            else:
                data.append(f"{field.name}={_data(value)}")
        return label + self._call(op, data, parentheses=not below), below

    def _inline(self, op: Op, width: int) -> str | None:
        """Show an op on one line, if that is short and introduces no shared op."""
        if (width := width - len(display_name(type(op))) - 2) < 0:
            return None
        parts = []
        for field, value in _shown(op):
            many = field.kind == "ops" and isinstance(value, tuple)
            items = []
            for item in value if many and isinstance(value, tuple) else (value,):
                text = self._operand(item, width) if width > 0 else None
                if text is None:
                    return None
                width -= len(text) + 2
                items.append(text)
            parts.append(f"{field.name}={f'[{_commas(items)}]' if many else items[0]}")
            width -= len(field.name) + 1
        return self._call(op, parts, parentheses=True) if width >= 0 else None

    def _operand(self, value: object, width: int) -> str | None:
        if not isinstance(value, Op):
            return _data(value)
        if self._uses[id(value)] > 1:
            return self._labels.get(id(value))
        return None if self._locations else self._inline(value, width)

    def _call(self, op: Op, parts: list[str], *, parentheses: bool) -> str:
        arguments = f"({_commas(parts)})" if parts or parentheses else ""
        place = f" @ {op.location}" if self._locations and op.location else ""
        return f"{display_name(type(op))}{arguments}{place}"


def _commas(parts: list[str]) -> str:
    return ", ".join(parts)


def _shown(op: Op) -> list[tuple[Field, object]]:
    shown = []
    for field in layout_of(type(op)).fields:
        value, default = getattr(op, field.name), field.spec.default
        comparable = type(default) is type(value) and isinstance(value, int | str | bytes)
        if not (default is value or (comparable and default == value)):
            shown.append((field, value))
    return shown


def _data(value: object) -> str:
    if type(value) is str or (type(value) is int and value.bit_length() < 64):
        return repr(value)
    if isinstance(value, Enum):
        return type(value).__name__ + (f".{value.name}" if value.name else f"({value.value!r})")
    if is_record(type(value)):  # Its own `repr` may hide fields, or show a set in any order.
        fields = [f"{name}={_data(item)}" for name, item in record_values(value).items()]
        return f"{type(value).__name__}({_commas(fields)})"
    if type(value) is tuple:
        return f"({_commas([_data(item) for item in value])}{',' * (len(value) == 1)})"
    if isinstance(value, frozenset):
        return f"frozenset({{{_commas(sorted(map(_data, value)))}}})"
    if isinstance(value, int) and value.bit_length() > 10_000:
        return hex(value)  # Python refuses to write so long a number in decimal.
    return repr(value)
