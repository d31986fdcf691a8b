"""`format_ir`: any IR as indented text, which `parse_ir` reads back."""

import re
from collections import Counter
from collections.abc import Iterable
from enum import Enum
from typing import NamedTuple

from .._base.op import Location, Op, display_name, require_op
from .._base.wording import clip
from .containers import FrozenMapping, gather, is_record, parts_of
from .layout import Field, layout_of
from .scalars import as_call
from .traversal import children, walk

_WIDTH = 72  # An op with its operands stays on one line up to this length.
DEEPEST_INDENT = 40  # Deeper lines state their depth instead, which keeps the text linear.
_PLAIN_FILE = re.compile(r"[\w./\\<>:+~-]+")
_PLAIN_MEMBER = re.compile(r"[^\W\d]\w*(\|[^\W\d]\w*)*")


def format_ir(root: Op, *, locations: bool = False) -> str:
    """Show a program, one op or short expression a line.

    A subtree that is used several times is shown once, as `%1 = ...`, and then as `%1`.
    Fields that hold their default are left out.
    """
    require_op(root)
    return "\n".join(_Printer(root, locations).lines(root))


def summarize(op: Op, depth: int = 2) -> str:
    """Show the top of an op on one line, in a time that does not depend on what is below."""

    def item(value: object) -> str:
        if isinstance(value, Op):
            return summarize(value, depth - 1)
        parts = parts_of(value)
        if parts and (len(parts[1]) > 3 or holds_ops(value)):
            return _enclose(value, parts[0], [*map(item, parts[1][:3])], cut=len(parts[1]) > 3)
        return clip(spell_value(value), 40)

    shown = shown_fields(op)
    if not depth and any(field.kind != "data" for field, _ in shown):
        return f"{display_name(type(op))}(...)"
    parts = [f"{field.name}={item(value)}" for field, value in shown]
    text = f"{display_name(type(op))}({_commas(parts)})"
    return summarize(op, depth - 1) if len(text) > 2 * _WIDTH and depth > 1 else text


class _Line(NamedTuple):
    """A value that gets a line of its own, after `lead`. A tuple's items may come below that."""

    lead: str
    value: object
    has_items_below: bool = False


class _Verbatim(NamedTuple):
    text: str


class _Printer:
    def __init__(self, root: Op, locations: bool) -> None:
        self._locations = locations
        self._uses = Counter(id(child) for op in walk(root) for child in children(op))
        self._labels: dict[int, str] = {}

    def lines(self, root: Op) -> list[str]:
        lines = []
        stack = [(0, _Line("", root))]
        while stack:
            depth, line = stack.pop()
            if isinstance(line.value, Op):
                head, below = self._op(line.value)
            elif line.has_items_below and isinstance(line.value, tuple):
                head, below = "", [_Line("", item) for item in line.value]
            else:
                head, below = self._container(line.value)
            stack += [(depth + 1, each) for each in reversed(below)]
            marker = f"[{depth}] " if depth > DEEPEST_INDENT else ""
            lines.append("  " * min(depth, DEEPEST_INDENT) + marker + line.lead + head)
        return lines

    def _op(self, op: Op) -> tuple[str, list[_Line]]:
        """Return an op's own line, and those below it."""
        if id(op) in self._labels:
            return self._labels[id(op)], []
        label = ""
        if self._uses[id(op)] > 1:
            self._labels[id(op)] = f"%{len(self._labels) + 1}"
            label = f"{self._labels[id(op)]} = "
        if short := self._inline_op(op, _WIDTH):
            return label + short + self._place(op), []
        fields = [(field.name, value, field.kind == "ops") for field, value in shown_fields(op)]
        head, below = _with_fields(display_name(type(op)), fields)
        return label + head + self._place(op), below

    def _container(self, value: object) -> tuple[str, list[_Line]]:
        parts, cls = parts_of(value), type(value)
        if parts is None or not holds_ops(value):
            return spell_value(value), []
        if short := self._inline(value, _WIDTH):
            return short, []
        pairs = list(zip(*parts, strict=True))
        if is_record(cls):
            return _with_fields(cls.__name__, [(str(key), item, False) for key, item in pairs])
        if cls is FrozenMapping:
            return "mapping", [_below(spell_value(key), item) for key, item in pairs]
        return "tuple", [_Line("", item) for item in parts[1]]

    def _inline_op(self, op: Op, width: int) -> str | None:
        """Show an op on one line, if that is short and introduces no shared op."""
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
            if self._uses[id(value)] > 1:
                return self._labels.get(id(value))
            return None if self._locations else self._inline_op(value, width)
        if (parts := parts_of(value)) is None or not holds_ops(value):
            return spell_value(value)
        texts = self._inline_each(parts[1], width - 2)
        text = None if texts is None else _enclose(value, parts[0], texts)
        return text if text and len(text) <= width else None

    def _place(self, op: Op) -> str:
        return f" @ {_spell_location(op.location)}" if self._locations and op.location else ""


def _with_fields(name: str, fields: list[tuple[str, object, bool]]) -> tuple[str, list[_Line]]:
    """Put the fields that hold ops below the head of an op or record, and the others in it."""
    data, below = [], []
    for field, value, is_operand_tuple in fields:
        if holds_ops(value) or (is_operand_tuple and type(value) is tuple and value):
            below.append(_below(field, value, is_operand_tuple))
        else:
            data.append(f"{field}={spell_value(value)}")
    return name + (f"({_commas(data)})" if data or not below else ""), below


def _below(key: str, value: object, is_operand_tuple: bool = False) -> _Line:
    if type(value) is tuple and (is_operand_tuple or holds_ops(value)):
        return _Line(f"{key}:", value, has_items_below=True)
    return _Line(f"{key}: ", value)


def holds_ops(value: object) -> bool:
    if isinstance(value, Op) or (type(value) is tuple and value and isinstance(value[0], Op)):
        return True
    return any(found is not None for found in gather(value))


def _enclose(value: object, keys: Iterable[object], texts: list[str], *, cut: bool = False) -> str:
    cls, pairs, more = type(value), zip(keys, texts, strict=False), ["..."] if cut else []
    if is_record(cls):  # Its own `repr` may hide fields, or show a set in any order.
        return f"{cls.__name__}({_commas([f'{key}={text}' for key, text in pairs] + more)})"
    if cls is FrozenMapping:
        return f"{{{_commas([f'{spell_value(key)}: {text}' for key, text in pairs] + more)}}}"
    return f"[{_commas(texts + more)}]"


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
            shown.append((field, _Verbatim(f"<{type(value).__name__}>") if opaque else value))
    return shown


def _spell_location(place: Location) -> str:
    if not isinstance(place, Location):
        return repr(place)
    file = place.file if _PLAIN_FILE.fullmatch(place.file) else repr(place.file)
    end = "" if place.end_line is None else f"{place.end_line}:"
    end += "" if place.end_column is None else str(place.end_column)
    return f"{file}:{place.line}:{place.column}{'-' if end else ''}{end}"


def spell_value(value: object) -> str:
    """Write data as it is typed in Python, and the same way on every run."""
    if type(value) is str or (type(value) is int and value.bit_length() < 64):
        return repr(value)
    if isinstance(value, _Verbatim):
        return value.text
    if isinstance(value, Op):  # As a default, or in a field that is for data.
        return summarize(value, 3)
    if isinstance(value, Enum):
        has_name = _PLAIN_MEMBER.fullmatch(value.name or "")
        return type(value).__name__ + (f".{value.name}" if has_name else f"({value.value!r})")
    if type(value) is tuple:
        return f"({_commas(list(map(spell_value, value)))}{',' if len(value) == 1 else ''})"
    if parts := parts_of(value):
        return _enclose(value, parts[0], list(map(spell_value, parts[1])))
    if isinstance(value, frozenset):
        return f"frozenset({{{_commas(sorted(map(spell_value, value)))}}})"
    if isinstance(value, int) and value.bit_length() > 10_000:
        return hex(value)  # Python refuses to write so long a number in decimal.
    if value is not ... and (call := as_call(value)):
        return f"{call[0]}({_commas(list(map(repr, call[1])))})"
    return repr(value)
