"""All generated code: what builds, reads, copies, checks, compares and hashes an op.

As in `dataclasses`, only field names enter the text; values arrive as arguments of a factory.
Classes of the same shape therefore share one compiled factory.
"""

import dataclasses
import functools
from collections.abc import Callable, Mapping, Sequence
from textwrap import indent
from typing import Any, Literal

from .._base.op import Op
from .._base.sites import IS_COMPILED, SITE, fill
from .containers import gather
from .field_types import FieldType, Many
from .scalars import CLASSES, PLAIN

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


def _filling(cls: type[Op], op: str, fields: dict[str, str]) -> tuple[list[str], dict[str, object]]:
    """Return the lines that set some fields and `__site`, and the values that they need."""
    location = fields.pop("location")
    if IS_COMPILED:
        values = "".join(f"{value}, " for value in fields.values())
        return [f"__site = __fill({op}, {location}, {tuple(fields)}, ({values}))"], {"__fill": fill}
    fields["location"] = f"__site.location if {location} is None else {location}"
    fields["__built__"] = "__site.origin"
    lines = [f"__site, {', '.join(f'__set_{name}' for name in fields)} = __fields.all"]
    lines += ["__site = __site()", *(f"__set_{name}({op}, {x})" for name, x in fields.items())]
    return lines, {"__fields": _Setters(cls, list(fields))}


def constructor(cls: type[Op], freezers: Mapping[str, Callable[[object], object]]) -> Generated:
    """`__init__`, with the signature that `dataclass` would give it. It applies `freezers`."""
    values: dict[str, object] = {"__unset": dataclasses.MISSING}
    values |= {f"__freeze_{name}": freeze for name, freeze in freezers.items()}
    op = "__op" if "self" in cls.__dataclass_fields__ else "self"
    positional: list[str] = []
    keywords: list[str] = []
    fields: dict[str, str] = {}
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
        fields[name] = f"__freeze_{name}({value})" if name in freezers else value
    lines, needed = _filling(cls, op, fields)
    if hasattr(cls, "__post_init__"):
        lines.append(f"if not (__site.is_draft and __site.is_draft({op})): {op}.__post_init__()")
    function = _define(", ".join([op, *positional, "*", *keywords]), lines, values | needed)
    function.__name__, function.__qualname__ = "__init__", f"{cls.__name__}.__init__"
    return function


def is_generated(function: object) -> bool:
    return getattr(function, "__module__", None) == __name__


def is_made_by_dataclass(function: object) -> bool:
    code = getattr(getattr(function, "__wrapped__", function), "__code__", None)
    return code is not None and code.co_qualname.startswith("__create_fn__.")


def operand_getter(kinds: Mapping[str, Kind]) -> Generated:
    """`(op) -> list`: whatever stands where an operand should, `None` and junk included."""
    forms = {
        "op": "op.{0}",
        "ops": "*(op.{0} if isinstance(op.{0}, tuple) else (op.{0},))",
        "nested": "*gather(op.{0})",
    }
    items = [forms[kind].format(name) for name, kind in kinds.items() if kind != "data"]
    return _define("op", [f"return [{', '.join(items)}]"], {"gather": gather})


def type_checker(types: Mapping[str, FieldType]) -> Generated:
    """`(op) -> bool`: whether each field's type accepts its value. Most need only its class."""
    values: dict[str, object] = {}
    tests = []
    for name, expected in types.items():
        values[f"accepts_{name}"] = expected.accepts
        known = CLASSES.union(expected.as_classes() or ())
        values[f"classes_{name}"] = frozenset(filter(expected.accepts_every, known))
        options = [f"type(op.{name}) in classes_{name}", f"accepts_{name}(op.{name})"]
        if ops := tuple(x for x in known if issubclass(x, Op) and expected.accepts_every(x)):
            values[f"ops_{name}"] = ops if len(ops) > 1 else ops[0]
            options.insert(0, f"isinstance(op.{name}, ops_{name})")
        if isinstance(expected, Many):  # It learns the classes that need no closer look.
            values[f"tuple_{name}"] = expected.container
            values[f"known_{name}"] = expected.parts[0].known_classes.issuperset
            options.insert(
                0, f"type(x := op.{name}) is tuple_{name} and known_{name}(map(type, x))"
            )
        tests.append(f"({' or '.join(options)})")
    return _define("op", [f"return {' and '.join(tests)}"], values)


Way = Literal["opaque", "encoded", "op", "other"]  # How a field counts in `==` and `hash`.
_HASH_KEYS: dict[Way, str] = {
    "opaque": "id(op.{0})",
    "encoded": "exact(viewed(op, '{0}'))",
    "op": "x.__hashed__ if isinstance(x := op.{0}, Op) else exact(x)",
    "other": "x if (x := op.{0}).__class__ in plain else exact(x)",
}
# What `comparer` does with two values, `a` and `b`, that are not one object.
_COMPARISONS: dict[Way, list[str]] = {
    "opaque": ["return False"],
    "encoded": ["pending.append((viewed(op, '{0}'), viewed(other, '{0}')))"],
    "op": [
        "if not (depth and isinstance(a, Op)): pending.append((a, b))",
        "elif not a.__compare__(b, pending, depth - 1): return False",
    ],
    "other": [
        "if type(a) is type(b) in plain:",
        "    if a != b: return False",
        "elif not (type(a) is type(b) is float and a == b != 0): pending.append((a, b))",
    ],
}


def hasher(ways: Mapping[str, Way], **values: object) -> Generated:
    """`(op) -> int`: the hash of an op whose operands have theirs."""
    keys = "".join(f"{_HASH_KEYS[way].format(name)}, " for name, way in ways.items())
    return _define("op", [f"return hash((salt, {keys}))"], values | {"Op": Op, "plain": PLAIN})


def comparer(ways: Mapping[str, Way], depth: int | None, **values: object) -> Generated:
    """`(op, other, pending, depth) -> bool`: one step of comparing two ops of the class `cls`.

    It enters operands to `depth` levels, and adds the pairs that it leaves open to `pending`.
    Given a `depth`, this is `__eq__` instead, which has `settle` compare those.
    A subclass goes to `otherwise`.
    """
    is_root = depth is not None
    parameters = "op, other" if is_root else "op, other, pending, depth"
    lines = [
        f"if not op.__class__ is other.__class__ is cls: return otherwise({parameters})",
        *([f"pending, depth = [], {depth}"] if is_root else []),
    ]
    for name, way in ways.items():
        lines.append(f"if (a := op.{name}) is not (b := other.{name}):")
        lines += [f"    {line.format(name)}" for line in _COMPARISONS[way]]
    lines.append("return not pending or settle(op, other, pending)" if is_root else "return True")
    return _define(parameters, lines, values | {"Op": Op, "plain": PLAIN})
