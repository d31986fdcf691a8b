"""Comparing IR in a test, with a diff when it differs."""

import difflib
from collections.abc import Iterator, Sequence
from itertools import islice

from srdatalog.ir.core import Op, format_ir
from srdatalog.ir.core._base import brief, clip, display_name
from srdatalog.ir.core._ops import Link, climb, is_record, layout_of, record_values, spell_path

_LINES_COMPARED = 1000  # From the first difference on. `difflib` is quadratic.
_LINES_SHOWN = 80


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
    stack: list[tuple[object, object, Link]] = [(actual, expected, None)]
    while stack:
        a, b, at = stack.pop()
        if a is b or (id(a), id(b)) in seen:
            continue
        parts: list[tuple[object, object, Link]] = []
        if isinstance(a, Op) and type(a) is type(b):
            seen.add((id(a), id(b)))
            names = [field.name for field in layout_of(type(a)).fields if field.spec.compare]
            parts = [(getattr(a, n), getattr(b, n), (a, n, None, at)) for n in names]
        elif is_record(type(a)) and type(a) is type(b) and a == b:
            pairs = zip(record_values(a).values(), record_values(b).values(), strict=True)
            parts = [(x, y, at) for x, y in pairs if x == y]  # Only their types may differ.
        elif isinstance(a, tuple) and isinstance(b, tuple) and len(a) == len(b):
            parent, field, _, above = at or (Op(), "", None, None)
            pairs = zip(a, b, strict=True)
            parts = [(x, y, (parent, field, n, above)) for n, (x, y) in enumerate(pairs)]
        elif not _same_data(a, b):
            yield spell_path(climb(at)), _describe(a), _describe(b)
        stack += reversed(parts)


def _same_data(a: object, b: object) -> bool:
    if type(a) is not type(b) or isinstance(a, tuple):
        return False
    return repr(a) == repr(b) if isinstance(a, float | complex) else a == b


def _describe(value: object) -> str:
    if isinstance(value, tuple):
        return f"{len(value)} item{'s' * (len(value) != 1)}"
    return display_name(type(value)) if isinstance(value, Op) else brief(value)
