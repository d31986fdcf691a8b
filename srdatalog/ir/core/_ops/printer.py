"""`format_ir`: any IR as indented text, which `parse_ir` reads back."""

import re
import sys
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from .._base.op import Location, Op, display_name, is_node, require_op
from .._base.wording import clip
from .containers import FrozenMapping, gather, is_record, parts_of
from .encoding import view
from .layout import Field, layout_of
from .spelling import Speller, Verbatim, is_long, shortened
from .traversal import children, walk

_WIDTH = 72  # An op of a tree stays on one line with its operands up to this length.
_UNLIMITED = sys.maxsize
DEEPEST_INDENT = 40  # Deeper lines state their depth instead, which keeps the text linear.
_PLAIN_FILE = re.compile(r"[\w./\\<>:+~-]+")


def format_ir(root: Op, *, locations: bool = False, short: bool = False) -> str:
    """Show a program, one op or short expression a line. Fields at their default are left out.

    A subtree that is used several times is shown once, as `%1 = ...`, and then as `%1`. So is each
    node of a graph dialect, on a line of its own above its users. With `short`, long data and
    encoded values are only described, which suits a terminal but cannot be read back.
    """
    require_op(root)
    return "\n".join(_Printer(root, locations, short).lines(root))


def summarize(op: Op, depth: int = 2) -> str:
    """Show the top of an op on one line, in a time that does not depend on the ops below."""
    speller = ValueSpeller(short=True)

    def item(value: object) -> str:
        if isinstance(value, Op):
            return summarize(value, depth - 1)
        parts = parts_of(value)
        if parts and (len(parts[1]) > 3 or holds_ops(value)):
            texts = [*map(item, parts[1][:3])]
            return speller.enclose(value, parts[0], texts, cut=len(parts[1]) > 3)
        return shortened(value) or clip(speller.spell(value), 40)

    shown = shown_fields(op)
    if not depth and any(field.kind != "data" for field, _ in shown):
        return f"{display_name(type(op))}(...)"
    parts = [f"{field.name}={item(value)}" for field, value in shown]
    text = f"{display_name(type(op))}({_commas(parts)})"
    return summarize(op, depth - 1) if len(text) > 2 * _WIDTH and depth > 1 else text


def spell_value(value: object, *, short: bool = False) -> str:
    """Write data as it is typed in Python, and the same way on every run."""
    return ValueSpeller(short=short).spell(value)


class ValueSpeller(Speller):
    """Also summarizes an op that is a default, or is in a field for data."""

    def spell(self, value: object) -> str:
        return summarize(value, 3) if isinstance(value, Op) else super().spell(value)


class _Line(NamedTuple):
    """A value that gets a line of its own, after `lead`. A tuple's items may come below that."""

    lead: str
    value: object
    has_items_below: bool = False


class _Definition(NamedTuple):
    """A graph node, which gets a line unless it has one. If `is_ready`, its operands have."""

    node: Op
    is_ready: bool = False


class _Printer:
    def __init__(self, root: Op, locations: bool, short: bool) -> None:
        self._locations = locations
        self._data = ValueSpeller(short=short, numbered=True)
        self._uses = Counter(id(child) for op in walk(root) for child in children(op))
        self._labels: dict[int, str] = {}

    def lines(self, root: Op) -> list[str]:
        lines = []
        first = _Definition(root) if is_node(root) else _Line("", root)
        stack: list[tuple[int, _Line | _Definition]] = [(0, first)]
        while stack:
            depth, line = stack.pop()
            if isinstance(line, _Line):
                text, below = self._line(line)
            elif id(line.node) in self._labels:
                continue
            elif line.is_ready:
                text, below = self._op(line.node)
            else:
                before = [*self._definitions(line.node), _Definition(line.node, is_ready=True)]
                stack += [(depth, each) for each in reversed(before)]
                continue
            stack += [(depth + 1, each) for each in reversed(below)]
            marker = f"[{depth}] " if depth > DEEPEST_INDENT else ""
            lines.append("  " * min(depth, DEEPEST_INDENT) + marker + text)
        return lines

    def _line(self, line: _Line) -> tuple[str, Sequence[_Line | _Definition]]:
        """Return the text of a line, and the lines below it."""
        if line.has_items_below and isinstance(line.value, tuple):
            return line.lead, [_Line("", item) for item in line.value]
        value = line.value
        head, below = self._op(value) if isinstance(value, Op) else self._container(value)
        return line.lead + head, below

    def _definitions(self, op: Op) -> list[_Definition]:
        return [_Definition(x) for x in children(op) if is_node(x) and id(x) not in self._labels]

    def _has_label(self, op: Op) -> bool:
        return self._uses[id(op)] > (0 if is_node(op) else 1)

    def _op(self, op: Op) -> tuple[str, Sequence[_Line | _Definition]]:
        if id(op) in self._labels:
            return self._labels[id(op)], []
        label = ""
        if self._has_label(op):
            self._labels[id(op)] = f"%{len(self._labels) + 1}"
            label = f"{self._labels[id(op)]} = "
        if short := self._inline_op(op, _UNLIMITED if is_node(op) else _WIDTH):
            return label + short + self._place(op), []
        fields = [(field.name, value, field.kind == "ops") for field, value in shown_fields(op)]
        head, below = self._with_fields(display_name(type(op)), fields)
        return label + head + self._place(op), [*self._definitions(op), *below]

    def _container(self, value: object) -> tuple[str, list[_Line]]:
        parts, cls = parts_of(value), type(value)
        if parts is None or not holds_ops(value):
            return self._data.spell(value), []
        if short := self._inline(value, _WIDTH):
            return short, []
        pairs = list(zip(*parts, strict=True))
        if is_record(cls):
            fields = [(str(key), item, False) for key, item in pairs]
            return self._with_fields(self._data.record_name(value), fields)
        if cls is FrozenMapping:
            return "mapping", [_below(self._data.spell(key), item) for key, item in pairs]
        return "tuple", [_Line("", item) for item in parts[1]]

    def _inline_op(self, op: Op, width: int) -> str | None:
        """Show an op on one line, if that is short and introduces no op with a label."""
        if (width := width - len(display_name(type(op))) - 2) < 0:
            return None
        parts = []
        for field, value in shown_fields(op):
            items = value if field.kind == "ops" and isinstance(value, tuple) else None
            texts = self._inline_each((value,) if items is None else items, width)
            if texts is None:
                return None
            width -= sum(len(text) + 2 for text in texts) + len(field.name) + 1
            parts.append(f"{field.name}={texts[0] if items is None else f'[{_commas(texts)}]'}")
        return f"{display_name(type(op))}({_commas(parts)})" if width >= 0 else None

    def _inline_each(self, values: Iterable[object], width: int) -> list[str] | None:
        texts = []
        for value in values:
            if (text := self._inline(value, width) if width > 0 else None) is None:
                return None
            width -= len(text) + 2
            texts.append(text)
        return texts

    def _inline(self, value: object, width: int) -> str | None:
        if isinstance(value, Op):
            if self._has_label(value):
                return self._labels.get(id(value))
            return None if self._locations else self._inline_op(value, min(width, _WIDTH))
        if (parts := parts_of(value)) is None or not holds_ops(value):
            is_too_long = width <= _WIDTH and not self._data.short and is_long(value)
            return None if is_too_long else self._data.spell(value)
        texts = self._inline_each(parts[1], width - 2)
        text = None if texts is None else self._data.enclose(value, parts[0], texts)
        return text if text and len(text) <= width else None

    def _place(self, op: Op) -> str:
        return f" @ {_spell_location(op.location)}" if self._locations and op.location else ""

    def _with_fields(
        self, name: str, fields: list[tuple[str, object, bool]]
    ) -> tuple[str, list[_Line]]:
        """Put the fields that hold ops below the head of an op or record, and the others in it."""
        data, below = [], []
        for field, value, is_operand_tuple in fields:
            if holds_ops(value) or (is_operand_tuple and type(value) is tuple and value):
                below.append(_below(field, value, is_operand_tuple))
            else:
                data.append(f"{field}={self._data.spell(value)}")
        return name + (f"({_commas(data)})" if data or not below else ""), below


def _below(key: str, value: object, is_operand_tuple: bool = False) -> _Line:
    if type(value) is tuple and (is_operand_tuple or holds_ops(value)):
        return _Line(f"{key}:", value, has_items_below=True)
    return _Line(f"{key}: ", value)


def holds_ops(value: object) -> bool:
    if isinstance(value, Op) or (type(value) is tuple and value and isinstance(value[0], Op)):
        return True
    return any(found is not None for found in gather(value))


def _commas(parts: list[str]) -> str:
    return ", ".join(parts)


def shown_fields(op: Op) -> list[tuple[Field, object]]:
    """Return the fields that do not hold their default, with values for `spell_value`."""
    shown: list[tuple[Field, object]] = []
    for field in layout_of(type(op)).fields:
        value, default = getattr(op, field.name), field.spec.default
        comparable = type(default) is type(value) and isinstance(value, int | str | bytes)
        if not (default is value or (comparable and default == value)):
            opaque = field.opaque and value is not None
            shown.append(
                (field, Verbatim(f"<{type(value).__name__}>") if opaque else view(op, field))
            )
    return shown


def _spell_location(place: Location) -> str:
    if not isinstance(place, Location):
        return repr(place)
    file = place.file if _PLAIN_FILE.fullmatch(place.file) else repr(place.file)
    end = "" if place.end_line is None else f"{place.end_line}:"
    end += "" if place.end_column is None else str(place.end_column)
    return f"{file}:{place.line}:{place.column}{'-' if end else ''}{end}"
