"""`repr` of an op, at any depth, and in a length that is linear in the ops."""

from collections import Counter
from collections.abc import Iterator

from .._base.op import Op
from .containers import FrozenMapping, is_record, parts_of
from .encoding import Cell, EncodeError, view
from .layout import layout_of
from .printer import holds_ops
from .spelling import is_long, own_repr, shortened
from .traversal import children, walk


def represent(root: Op) -> str:
    """Write an op as Python. A shared one with operands is named at its first use, with `:=`."""
    uses = Counter(id(child) for op in walk(root) for child in children(op))
    names: dict[int, str] = {}
    leaves: dict[int, str] = {}  # Their text is kept, since it may take a digest of long data.
    text: list[str] = []
    stack: list[Op | str] = [root]
    while stack:
        op = stack.pop()
        if isinstance(op, str):
            text.append(op)
        elif known := names.get(id(op)) or leaves.get(id(op)):
            text.append(known)
        elif not children(op):
            text.append(leaves.setdefault(id(op), "".join(map(_as_text, _call(op)))))
        elif uses[id(op)] > 1:
            names[id(op)] = f"_{len(names) + 1}"
            stack += [")", *reversed(_call(op)), f"({names[id(op)]} := "]
        else:
            stack += reversed(_call(op))
    return "".join(text)


def _call(op: Op) -> list[Op | str]:
    pieces: list[Op | str] = [f"{type(op).__name__}("]
    for number, field in enumerate(f for f in layout_of(type(op)).fields if f.spec.repr):
        pieces.append(f"{', ' if number else ''}{field.name}=")
        pieces += _pieces(view(op, field), has_cells=bool(field.coders))
    return [*pieces, ")"]


def _pieces(value: object, *, has_cells: bool) -> Iterator[Op | str]:
    """Spell a value as its own `repr` would, but shorten it, and leave its ops to the caller."""
    cls, parts = type(value), parts_of(value)
    if isinstance(value, Op):
        yield value if cls.__repr__ is represent else repr(value)
    elif not (has_ops := holds_ops(value)) and (text := _short_text(value)):
        yield text
    elif isinstance(value, frozenset) and has_cells:
        yield f"frozenset({{{', '.join(sorted(map(_flat, value)))}}})"
    elif parts and parts[1] and (has_ops or has_cells or is_long(value)):
        start, end = "(", ",)" if len(parts[1]) == 1 else ")"
        labels = [""] * len(parts[1])
        if is_record(cls):
            labels, start, end = [f"{key}=" for key in parts[0]], f"{cls.__name__}(", ")"
        elif cls is FrozenMapping:
            labels, start, end = [f"{_flat(key)}: " for key in parts[0]], "{", "}"
        for number, (label, item) in enumerate(zip(labels, parts[1], strict=True)):
            yield (", " if number else start) + label
            yield from _pieces(item, has_cells=has_cells)
        yield end
    else:
        yield repr(value)


def _as_text(piece: Op | str) -> str:
    return piece if isinstance(piece, str) else repr(piece)


def _flat(data: object) -> str:
    return "".join(map(_as_text, _pieces(data, has_cells=True)))


def _short_text(value: object) -> str | None:
    try:
        return (own_repr(value) if isinstance(value, Cell) else None) or shortened(value)
    except EncodeError:
        return shortened(value)
