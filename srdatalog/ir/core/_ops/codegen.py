"""All generated code: the loops over an op's fields, unrolled for each class.

As in `dataclasses`, only field names and positions enter the text; values arrive as
arguments of a factory. Classes of the same shape therefore share one compiled factory.
"""

import dataclasses
import functools
from collections.abc import Callable, Mapping, Sequence
from textwrap import indent
from typing import Any

from .._base.op import Op

# Each operand field's name, and whether it holds a tuple.
Operands = tuple[tuple[str, bool], ...]
# What the text defines is beyond a type checker. Each caller declares the type that it gets.
Generated = Any


@functools.lru_cache(maxsize=4096)
def _factory(source: str, parameters: tuple[str, ...]) -> Generated:
    text = f"def factory({', '.join(parameters)}):\n{indent(source, '    ')}\n    return generated"
    namespace: dict[str, object] = {"__name__": __name__}
    exec(compile(text, "<srdatalog generated>", "exec"), namespace)
    return namespace["factory"]


def _define(parameters: str, lines: Sequence[str], values: Mapping[str, object]) -> Generated:
    source = "\n    ".join([f"def generated({parameters}):", *lines])
    function = _factory(source, tuple(values))(*values.values())
    specialize(function)
    return function


def specialize(function: Callable[..., object]) -> None:
    """Give a function code of its own, which the interpreter can tune to one class of op."""
    function.__code__ = function.__code__.replace()


def _setters(cls: type[Op]) -> dict[str, object]:
    """Return a setter for each field. A slot's own descriptor is the fastest way in."""
    setters: dict[str, object] = {}
    for field in dataclasses.fields(cls):
        setter = getattr(getattr(cls, field.name, None), "__set__", None)
        setters[f"__set_{field.name}"] = setter or functools.partial(_set_by_name, field.name)
    return setters


def _set_by_name(name: str, op: Op, value: object) -> None:
    object.__setattr__(op, name, value)


def initializer(cls: type[Op]) -> Generated:
    """`__init__`, with the signature that `dataclass` would give it."""
    values = {**_setters(cls), "__unset": dataclasses.MISSING}
    op = "__op" if "self" in cls.__dataclass_fields__ else "self"
    positional: list[str] = []
    keywords: list[str] = []
    lines = []
    for field in dataclasses.fields(cls):
        name = parameter = value = field.name
        if field.default is not dataclasses.MISSING:
            values[f"__default_{name}"] = field.default
            parameter = f"{name}=__default_{name}"
            value = name if field.init else f"__default_{name}"
        elif field.default_factory is not dataclasses.MISSING:
            values[f"__make_{name}"] = field.default_factory
            parameter = f"{name}=__unset"
            value = f"__make_{name}()" + (f" if {name} is __unset else {name}" * field.init)
        elif not field.init:
            continue
        if field.init:
            (keywords if field.kw_only else positional).append(parameter)
        lines.append(f"__set_{name}({op}, {value})")
    if hasattr(cls, "__post_init__"):
        lines.append(f"{op}.__post_init__()")
    return _define(", ".join([op, *positional, "*", *keywords]), lines, values)


def _operand_list(operands: Operands) -> str:
    return "".join(
        f"*(op.{name} if isinstance(op.{name}, tuple) else ()), " if many else f"op.{name}, "
        for name, many in operands
    )


def operand_getter(operands: Operands) -> Generated:
    """`(op) -> tuple`: whatever stands where an operand should, `None` and junk included."""
    return _define("op", [f"return ({_operand_list(operands)})"], {})


def shallow_test(operands: Operands) -> Generated:
    """`(op, known) -> bool`: true only if the ids of all operands are in `known`."""
    tests = ["False" if many else f"id(op.{name}) in known" for name, many in operands]
    return _define("op, known", [f"return {' and '.join(tests) or True}"], {})


def _copying(cls: type[Op], changed: Sequence[str]) -> list[str]:
    """Lines that make `current` a copy of `op`, with `new_x` in each changed field `x`."""
    lines = ["current = allocate(cls)"]
    for field in dataclasses.fields(cls):
        value = f"new_{field.name}" if field.name in changed else f"op.{field.name}"
        lines.append(f"__set_{field.name}(current, {value})")
    return lines


def _for_copying(cls: type[Op]) -> dict[str, object]:
    return {"allocate": object.__new__, "cls": cls, **_setters(cls)}


def copier(cls: type[Op], changed: Sequence[str]) -> Generated:
    """`(op, *values) -> op`: a copy with new values in the `changed` fields."""
    parameters = ", ".join(["op", *(f"new_{name}" for name in changed)])
    return _define(parameters, [*_copying(cls, changed), "return current"], _for_copying(cls))


def checker(
    tests: Mapping[str, tuple[type, ...] | Callable[[object], bool]], operands: Operands
) -> Generated:
    """`(op) -> tuple | None`: the operands, or `None` if a field fails its test."""
    conditions, values = [], {}
    for name, test in tests.items():
        by_class = isinstance(test, tuple)
        call = f"isinstance(op.{name}, test_{name})" if by_class else f"test_{name}(op.{name})"
        conditions.append(f"(op.location is None or {call})" if name == "location" else call)
        values[f"test_{name}"] = test[0] if isinstance(test, tuple) and len(test) == 1 else test
    lines = [f"if {' and '.join(conditions)}:", f"    return ({_operand_list(operands)})"]
    return _define("op", lines, values)


def visitor(
    cls: type[Op], operands: Operands, stage: Mapping[str, object], *, rewriting: bool
) -> Generated:
    """`(op, at, room) -> op | Splice`: one step of the traversal that `engine` describes.

    It visits the operands, copies the op if any changed, and offers the outcome to the rules.
    """
    lines = [
        "key = id(op)",
        "known = key in done",
        "if known and (result := done[key]) is not None: return result",
        "if held and key in held: context._uses += 1; return op",
        "if not room: return engine.stacks.deeper(generated, op, at)",
        "room -= 1",
        "uses = context._uses",
        "current = op",
    ]
    for name, many in operands:
        old, new = f"old_{name}", f"new_{name}"
        lines.append(f"{old} = op.{name}")
        if many:
            lines.append(f"{new} = engine.visit_each(op, {name!r}, {old}, at, room)")
        else:
            lines.append(f"try: visit = visitors[type({old})]")
            lines.append("except KeyError: visit = engine.first_visit")
            link = f"(op, {name!r}, None, at)"
            lines.append(f"{new} = visit({old}, {link}, room) if visit else {old}")
    if operands:
        lines.append(f"if {' or '.join(f'new_{n} is not old_{n}' for n, _ in operands)}:")
        lines += [
            f"    if type(new_{n}) is Splice:"
            f" new_{n} = engine.fit(new_{n}, old_{n}, (op, {n!r}, None, at))"
            for n, many in operands
            if not many
        ]
        lines += [f"    {line}" for line in _copying(cls, [name for name, _ in operands])]
        lines.append("    provenance.copies.append(current)")
        lines.append("    provenance.originals.append(op)")
        if hasattr(cls, "__post_init__"):
            lines.append("    engine.finish(current, at)")
    offer = "engine.rewrite(rules, current, key, at, room)" if stage["rules"] else "current"
    lines += [
        f"result = {offer}",
        "if context._uses != uses: return engine.used_surroundings(op, result)",
    ]
    if rewriting:
        lines += ["if result is current is not op: done[id(result)] = result", "done[key] = result"]
    else:  # A lowering stage has entered every op that could be met again.
        lines += ["if known: done[key] = result"]
    lines.append("return result")
    return _define("op, at, room", lines, {**stage, **(_for_copying(cls) if operands else {})})
