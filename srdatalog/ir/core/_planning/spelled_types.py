"""Field types as a manifest spells them: the classes in one, and whether it fits in another."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from .entries import ANY_OP

_STRING = r"""b?'(?:[^'\\]|\\.)*+'?|b?"(?:[^"\\]|\\.)*+"?"""
_PATH_OR_STRING = re.compile(rf"(?P<string>{_STRING})|(?<![\w.-])[\w.-]++:(?:[\w<>]++\.)*+")
_NAME_OR_STRING = re.compile(rf"{_STRING}|[\w.]++=?")
_TOKEN = re.compile(rf"""{_STRING}|[\[\],|]|[^\s\[\],|'"]+""")
_DEEPEST = 50
_WIDER = {"bool": ("int", "float", "complex"), "int": ("float", "complex"), "float": ("complex",)}


class _Option(NamedTuple):
    name: str
    arguments: list[list["_Option"]]  # Each is a union.


def without_modules(text: str) -> str:
    """Cut each import path down to its last name. The strings of a `Literal` stay as they are."""
    return _PATH_OR_STRING.sub(lambda found: found["string"] or "", text)


def without_class_arguments(text: str) -> str:
    """Spell a generic op, such as `d.Block[d.Let]`, as manifests did before version 3."""
    kept, depth, previous, start = "", 0, "", 0
    for token in _TOKEN.finditer(text):
        if token[0] == "[" and (depth or _is_path(previous)):
            kept += "" if depth else text[start : token.start()]
            depth += 1
        elif token[0] == "]" and depth:
            depth, start = depth - 1, token.end()
        previous = token[0]
    return kept + text[start:]


def _is_path(name: str) -> bool:
    return "." in name or ":" in name


def with_numbered_holes(formula: str, holes: Sequence[str]) -> str:
    """Replace the name of each hole in the text of a pattern with its number."""
    numbers = {name: f"${number}" for number, name in enumerate(holes)}
    return _NAME_OR_STRING.sub(lambda found: numbers.get(found[0], found[0]), formula)


def mentioned(text: str) -> list[str]:
    return _TOKEN.findall(text)


def is_within(old: str, new: str, bases: Mapping[str, tuple[str, ...]]) -> bool:
    """Tell whether every value of one type is surely one of another. `bases` are those of ops."""
    if max(old.count("["), new.count("[")) > _DEEPEST:
        return False
    before, after = (_union(iter(_TOKEN.findall(text)))[0] for text in (old, new))
    return _fits(before, after, bases)


def _union(tokens: Iterator[str]) -> tuple[list[_Option], str]:
    """Read a union, and the token that ends it."""
    options: list[_Option] = []
    for token in tokens:
        if token in ",]":
            return options, token
        if token == "[" and options:
            end = ","
            while end == ",":
                argument, end = _union(tokens)
                options[-1].arguments.append(argument)
        elif token != "|":
            options.append(_Option(token, []))
    return options, ""


def _fits(old: list[_Option], new: list[_Option], bases: Mapping[str, tuple[str, ...]]) -> bool:
    each = [
        _Option(x.name, [value]) if x.name == "Literal" else x
        for x in old
        for value in (x.arguments if x.name == "Literal" else [[x]])
    ]
    return all(any(_option_fits(x, y, bases) for y in new) for x in each)


def _option_fits(old: _Option, new: _Option, bases: Mapping[str, tuple[str, ...]]) -> bool:
    if new.name == "object":
        is_op = (
            old.name == ANY_OP or old.name in bases or any(old.name in b for b in bases.values())
        )
        inner = [] if old.name == "Literal" else old.arguments
        is_data = not is_op and old.name not in ("Opaque", "Encoded")
        return is_data and all(_fits(x, [new], bases) for x in inner)
    if old.name == "Literal":
        if new.name == "Literal":
            return old.arguments[0] in new.arguments
        return bool(old.arguments[0]) and _option_fits(
            _class_of(old.arguments[0][0].name), new, bases
        )
    if not old.arguments or (_is_path(old.name) and not new.arguments):
        return not new.arguments and new.name in _with_bases(old.name, bases)
    if old.name != new.name:
        return False
    rest = [_Option("...", [])]
    if new.arguments[1:] == [rest] and old.arguments[1:] != [rest]:
        items = [item for item in old.arguments if item != [_Option("()", [])]]
        return all(_fits(item, new.arguments[0], bases) for item in items)
    pairs = zip(old.arguments, new.arguments, strict=False)
    return len(old.arguments) == len(new.arguments) and all(_fits(*pair, bases) for pair in pairs)


def _with_bases(name: str, bases: Mapping[str, tuple[str, ...]]) -> set[str]:
    """A base class that is no op of a dialect has the bases that follow it in all of its ops."""
    if name in bases:
        return {name, *bases[name], ANY_OP}
    above = [set(each[each.index(name) :]) for each in bases.values() if name in each]
    return {ANY_OP, *set.intersection(*above)} if above else {name, *_WIDER.get(name, ())}


def _class_of(literal: str) -> _Option:
    if literal[-1] in "'\"":
        return _Option("bytes" if literal[0] == "b" else "str", [])
    if literal.lstrip("-").isdigit():
        return _Option("int", [])
    return _Option(
        "bool" if literal in ("True", "False") else literal.rpartition(".")[0] or literal, []
    )
