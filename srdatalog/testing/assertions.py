"""Comparing IR in a test, with a diff when it differs."""

import difflib
from collections.abc import Mapping, Sequence

from srdatalog.ir.core import Op, format_ir
from srdatalog.ir.core._base import brief, clip, display_name
from srdatalog.ir.core._ops import (
    Identity,
    Way,
    first_difference,
    is_same,
    sharing_differences,
    spell_value,
    spell_way,
)

_LINES_COMPARED = 1000  # From the first difference on. `difflib` is quadratic.
_LINES_SHOWN = 40


def assert_ir_equal(actual: Op | Sequence[Op] | None, expected: Op | Sequence[Op] | None) -> None:
    """Compare two programs, or two results of a rule, as `==` does, and show where they differ.

    The nodes of a graph dialect must also be shared alike.
    """
    __tracebackhide__ = True  # pytest then points at the caller.
    if problem := _problem(_as_ops(actual), _as_ops(expected)):
        raise AssertionError(f"{problem}\n{ir_diff(expected, actual, 'expected', 'actual')}")


def _problem(actual: object, expected: object) -> str | None:
    if not is_same(actual, expected):
        found, wanted, way = first_difference(actual, expected)
        ours, theirs = _describe(found), _describe(wanted)
        ours = "another object" if ours == theirs else ours
        return f"the IR differs at {_place(way)}: expected {theirs}, but found {ours}"
    for first, second, is_one in sharing_differences(actual, expected):
        wanted, found = ("two nodes", "one") if is_one else ("one node", "two")
        places = f"{_place(first)} and {_place(second)}"
        return f"the IR is shared differently at {places}: expected {wanted}, but found {found}"
    return None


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
    texts = (format_ir(item, short=True) if isinstance(item, Op) else brief(item) for item in items)
    return [line for text in texts for line in text.split("\n")]


def _place(way: Way) -> str:
    return clip(spell_way(way), 200) or "the root"


def _describe(value: object) -> str:
    if isinstance(value, Mapping):
        return f"the keys {clip(spell_value(tuple(value), short=True), 160)}"
    if type(value) is tuple:
        return f"{len(value)} item{'s' * (len(value) != 1)}"
    if isinstance(value, Identity):
        return brief(value.value)
    if isinstance(value, Op):
        return display_name(type(value))
    return clip(spell_value(value, short=True), 160)
