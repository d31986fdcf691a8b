"""All generated code: each op class's constructor, operand getter, rebuilder, `==` and `hash`.

As in `dataclasses`, only field names enter the text; values arrive as arguments of a factory.
Classes of the same shape therefore share one compiled factory.
"""

import dataclasses
import functools
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import islice
from textwrap import indent
from typing import Any, Literal

from .._base.op import SITE, Op
from .containers import frozen, gather, refill

# What a field holds: no op, one, a tuple of them, or ops anywhere inside containers.
Kind = Literal["data", "op", "ops", "nested"]
# What the text defines is beyond a type checker. Each caller declares the type that it gets.
Generated = Any


class _Setters:
    """A setter for each field of a class: its slot's own descriptor is the fastest way in.

    They are found anew when unpickled, because cloudpickle rebuilds a class without its slots.
    """

    def __init__(self, cls: type[Op], names: list[str]) -> None:
        self._arguments = cls, names
        own = {name: getattr(getattr(cls, name, None), "__set__", None) for name in names}
        setters = [own[name] or functools.partial(_set_by_name, name) for name in names]
        self.all = SITE.get, *setters

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return _Setters, self._arguments


def _set_by_name(name: str, op: Op, value: object) -> None:
    object.__setattr__(op, name, value)


def _set(op: str, name: str, value: str) -> str:
    return f"__set_{name}({op}, {value})"


@functools.lru_cache(maxsize=4096)
def _factory(source: str, parameters: tuple[str, ...]) -> Generated:
    text = f"def factory({', '.join(parameters)}):\n{indent(source, '    ')}\n    return generated"
    namespace: dict[str, object] = {"__name__": __name__}
    exec(compile(text, "<srdatalog generated>", "exec"), namespace)
    return namespace["factory"]


def _define(parameters: str, lines: Sequence[str], values: Mapping[str, object]) -> Generated:
    source = "\n    ".join([f"def generated({parameters}):", *lines])
    function = _factory(source, tuple(values))(*values.values())
    function.__code__ = function.__code__.replace()  # So that it is tuned to its one class.
    return function


def _setters(cls: type[Op]) -> tuple[str, dict[str, object]]:
    """Return the line that brings `__site` and each setter into scope, and what it needs."""
    names = ["__built__", *(field.name for field in dataclasses.fields(cls))]
    line = f"__site, {', '.join(f'__set_{name}' for name in names)} = __fields.all"
    return line, {"__fields": _Setters(cls, names)}


def constructor(cls: type[Op], mappings: Collection[str]) -> Generated:
    """`__init__`, with the signature that `dataclass` would give it. It freezes `mappings`."""
    setters, values = _setters(cls)
    values |= {"__unset": dataclasses.MISSING, "__frozen": frozen}
    op = "__op" if "self" in cls.__dataclass_fields__ else "self"
    positional: list[str] = []
    keywords: list[str] = []
    lines = [setters, "__site = __site()", _set(op, "__built__", "__site.origin")]
    for field in dataclasses.fields(cls):
        name = parameter = value = field.name
        if field.default is not dataclasses.MISSING:
            values[f"__default_{name}"] = field.default
            parameter = f"{name}=__default_{name}"
            value = name if field.init else f"__default_{name}"
        elif field.default_factory is not dataclasses.MISSING:
            values[f"__make_{name}"] = field.default_factory
            parameter = f"{name}=__unset"
            value = f"__make_{name}()"
            if field.init:
                value += f" if {name} is __unset else {name}"
        elif not field.init:
            continue
        if field.init:
            (keywords if field.kw_only else positional).append(parameter)
        if name == "location":
            value = "__site.location if location is None else location"
        lines.append(_set(op, name, f"__frozen({value})" if name in mappings else value))
    if hasattr(cls, "__post_init__"):
        lines.append(f"{op}.__post_init__()")
    function = _define(", ".join([op, *positional, "*", *keywords]), lines, values)
    function.__name__, function.__qualname__ = "__init__", f"{cls.__name__}.__init__"
    return function


def is_generated(function: object) -> bool:
    return getattr(function, "__module__", None) == __name__


def operand_getter(kinds: Mapping[str, Kind]) -> Generated:
    """`(op) -> list`: whatever stands where an operand should, `None` and junk included."""
    forms = {
        "op": "op.{0}",
        "ops": "*(op.{0} if isinstance(op.{0}, tuple) else (op.{0},))",
        "nested": "*gather(op.{0})",
    }
    items = [forms[kind].format(name) for name, kind in kinds.items() if kind != "data"]
    return _define("op", [f"return [{', '.join(items)}]"], {"gather": gather})


def rebuilder(cls: type[Op], kinds: Mapping[str, Kind]) -> Generated:
    """`(op, operands, origin) -> op`: a copy with other operands, as many as it had."""
    setters, values = _setters(cls)
    lines = [setters, "new = allocate(cls)", _set("new", "__built__", "origin")]
    is_fixed = all(kind in ("data", "op") for kind in kinds.values())
    if not is_fixed:
        lines.append("rest = iter(operands)")
    slot = 0
    for name, kind in {**kinds, "location": "data"}.items():
        if kind == "data":
            value = f"op.{name}"
        elif kind == "op":
            value, slot = f"operands[{slot}]" if is_fixed else "next(rest)", slot + 1
        else:
            value = f"take_{kind}(op.{name}, rest)"
        lines.append(_set("new", name, value))
    if hasattr(cls, "__post_init__"):
        lines.append("new.__post_init__()")
    names = {"allocate": object.__new__, "cls": cls, "take_ops": _ops, "take_nested": _nested}
    return _define("op, operands, origin", [*lines, "return new"], names | values)


def _ops(old: object, rest: Iterator[object]) -> object:
    return tuple(islice(rest, len(old))) if isinstance(old, tuple) else next(rest)


def _nested(old: object, rest: Iterator[object]) -> object:
    return refill(old, lambda: (next(rest),))[0]


def comparer(
    names: Sequence[str], opaque: Collection[str], most_calls: int | None, **values: object
) -> Generated:
    """`__eq__`, as a dataclass has it, for a `cls`. A subclass goes to `otherwise`.

    With `most_calls`, it notes itself in the list `calls`, or calls `deeply` if that is full.
    """
    lines = [
        "if other.__class__ is not op.__class__: return NotImplemented",
        "if op.__class__ is not cls: return otherwise(op, other)",
    ]
    unequal = {name: f" and not op.{name} == other.{name}" for name in names if name not in opaque}
    tests = [f"if op.{x} is not other.{x}{unequal.get(x, '')}: return False" for x in names]
    if most_calls is not None:
        lines += [f"if len(calls) >= {most_calls}: return deeply(op, other)", "calls.append(None)"]
        tests = ["try:", *(f"    {test}" for test in tests or ["pass"]), "finally: calls.pop()"]
    return _define("op, other", [*lines, *tests, "return True"], values)


def hasher(names: Sequence[str], opaque: Collection[str], **values: object) -> Generated:
    """`__hash__`, as a dataclass has it, for a `cls`. A subclass goes to `otherwise`."""
    items = [f"id(op.{name})" if name in opaque else f"op.{name}" for name in names]
    answer = f"return hash((salt, {', '.join(items)}))"
    return _define("op", ["if op.__class__ is not cls: return otherwise(op)", answer], values)
