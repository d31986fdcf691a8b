"""Comparing IR in a test, with a diff when it differs."""

import difflib
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from typing import TypeAlias

from srdatalog.ir.core import Op, format_ir
from srdatalog.ir.core._base import brief, clip, display_name
from srdatalog.ir.core._ops import (
    layout_of,
    parts_of,
    spell_step,
)

_LINES_COMPARED = 1000  # From the first difference on. `difflib` is quadratic.
_LINES_SHOWN = 80
_Way: TypeAlias = "tuple[str, _Way] | None"  # The last step of a path, and those before it.


def assert_ir_equal(actual: Op | Sequence[Op] | None, expected: Op | Sequence[Op] | None) -> None:
    """Compare two programs, or two results of a rule. Locations and sharing do not count.

    Unlike `==`, this tells `1` from `True` and `0.0` from `-0.0`, as the driver does.
    """
    __tracebackhide__ = True  # pytest then points at the caller.
    for path, found, wanted in islice(_differences(_as_ops(actual), _as_ops(expected)), 1):
        place = clip(path, 200) or "the root"
        problem = f"the IR differs at {place}: expected {wanted}, but found {found}"
        raise AssertionError(f"{problem}\n{ir_diff(expected, actual, 'expected', 'actual')}")


def ir_diff(old: object, new: object, old_name: str, new_name: str) -> str:
    before, after = _lines(old), _lines(new)
    same = next((n for n, (a, b) in enumerate(zip(before, after, strict=False)) if a != b), None)
    start = max(0, (min(len(before), len(after)) if same is None else same) - 3)
    window = slice(start, start + _LINES_COMPARED)
    diff = list(difflib.unified_diff(before[window], after[window], lineterm=""))[3:]
    lines = ["..." if line.startswith("@@") else clip(line, 300) for line in diff[:_LINES_SHOWN]]
    header = [f"--- {old_name}", f"+++ {new_name}", *["..."] * (start > 0)]
    return "\n".join([*header, *lines, *["..."] * (len(diff) > _LINES_SHOWN)])


def _as_ops(result: object) -> object:
    """A list of ops is as good as a tuple of them, and one op as good as a list of one."""
    if isinstance(result, list | tuple):
        return result[0] if len(result) == 1 else tuple(result)
    return result


def _lines(result: object) -> list[str]:
    items = result if isinstance(result, list | tuple) and result else [result]
    texts = (format_ir(item) if isinstance(item, Op) else brief(item) for item in items)
    return [line for text in texts for line in text.split("\n")]


def _differences(actual: object, expected: object) -> Iterator[tuple[str, str, str]]:
    """Yield the path of each difference, what is there, and what should be."""
    seen: set[tuple[int, int]] = set()
    stack: list[tuple[object, object, _Way]] = [(actual, expected, None)]
    while stack:
        a, b, way = stack.pop()
        if a is b or (id(a), id(b)) in seen:
            continue
        ours, theirs = parts_of(a), parts_of(b)
        parts: list[tuple[object, object, _Way]] = []
        if isinstance(a, Op) and type(a) is type(b):
            seen.add((id(a), id(b)))
            for field in (f for f in layout_of(type(a)).fields if f.spec.compare):
                x, y, step = getattr(a, field.name), getattr(b, field.name), f".{field.name}"
                if field.opaque and x is not y:
                    yield _spell((step, way)), "another object", brief(y)
                parts.append((x, y, (step, way)))
        elif ours and theirs and _same_shape(a, b) and list(ours[0]) == list(theirs[0]):
            specs = getattr(a, "__dataclass_fields__", {})
            for key, x, y in zip(ours[0], ours[1], theirs[1], strict=True):
                if key not in specs or specs[key].compare:
                    parts.append((x, y, (spell_step(a, key), way)))
        elif not _same_data(a, b):
            yield _spell(way), _describe(a), _describe(b)
        stack += reversed(parts)


def _spell(way: _Way) -> str:
    steps = []
    while way:
        step, way = way
        steps.append(step)
    return "".join(reversed(steps)).removeprefix(".")


def _same_shape(a: object, b: object) -> bool:
    return type(a) is type(b) or (isinstance(a, tuple) and isinstance(b, tuple))


def _same_data(a: object, b: object) -> bool:
    if type(a) is not type(b) or parts_of(a):
        return False
    return repr(a) == repr(b) if isinstance(a, float | complex) else a == b


def _describe(value: object) -> str:
    if isinstance(value, Mapping):
        return f"the keys {brief(list(value))}"
    if isinstance(value, tuple):
        return f"{len(value)} item{'s' * (len(value) != 1)}"
    return display_name(type(value)) if isinstance(value, Op) else brief(value)
