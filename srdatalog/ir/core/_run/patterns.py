"""What a rule asks of an op's fields, as read from its source, if it is just one `match`.

Whatever cannot be told for certain counts as asking nothing, so that the rule is called.
"""

import ast
import linecache
from collections.abc import Iterator
from contextlib import suppress
from enum import Enum, EnumType
from functools import lru_cache
from types import CodeType, FunctionType, ModuleType
from typing import TypeAlias

# For each field that a `case` tests, the classes and the words of which it takes any one.
Case: TypeAlias = dict[str, list[object]]


def is_word(value: object) -> bool:
    return type(value) is str or isinstance(value, Enum)


def cases_of(rule: object, cls: type) -> list[Case]:
    """List the cases in which a rule may do more than return `None` for an op of a class."""
    if not isinstance(rule, FunctionType) or (match := _only_match(rule)) is None:
        return [{}]
    patterns = [x.pattern for x in match.cases if x.guard or not all(map(_declines, x.body))]
    return [case for x in patterns for each in _choices(x) for case in _cases(each, rule, cls)]


def _cases(pattern: ast.pattern, rule: FunctionType, cls: type) -> list[Case]:
    if not isinstance(pattern, ast.MatchClass) or not (wanted := _class(pattern.cls, rule)):
        return [{}]
    if not issubclass(cls, wanted):
        return []
    fields = getattr(cls, "__dataclass_fields__", ())
    tests = [
        *zip(getattr(wanted, "__match_args__", ()), pattern.patterns, strict=False),
        *zip(pattern.kwd_attrs, pattern.kwd_patterns, strict=True),
    ]
    options = {name: [_option(x, rule) for x in _choices(test)] for name, test in tests}
    return [{name: x for name, x in options.items() if name in fields and None not in x}]


def _choices(pattern: ast.pattern) -> list[ast.pattern]:
    match pattern:
        case ast.MatchAs(pattern=ast.pattern() as inner):
            return _choices(inner)
        case ast.MatchOr(patterns=patterns):
            return [choice for each in patterns for choice in _choices(each)]
    return [pattern]


def _option(pattern: ast.pattern, rule: FunctionType) -> object:
    """Return the class or the word that a pattern needs, or else `None`."""
    match pattern:
        case ast.MatchClass(cls=name):
            return _class(name, rule)
        case ast.MatchValue(value=ast.Constant(value=str(word))):
            return word
        case ast.MatchValue(value=ast.Attribute(value=name, attr=member)):
            if isinstance(enum := _named(name, rule), EnumType):
                return enum.__members__.get(member)
    return None


def _class(name: ast.expr, rule: FunctionType) -> type | None:
    """With a metaclass, `isinstance` could mean anything."""
    return cls if type(cls := _named(name, rule)) is type else None


def _named(name: ast.expr, rule: FunctionType) -> object:
    code = rule.__code__
    match name:
        case ast.Name(id=free) if free in code.co_freevars and rule.__closure__:
            with suppress(ValueError):  # The variable is yet to be set.
                return rule.__closure__[code.co_freevars.index(free)].cell_contents
        case ast.Name(id=other) if other not in code.co_varnames + code.co_cellvars:
            return rule.__globals__.get(other)
        case ast.Attribute(value=owner, attr=attribute):
            if isinstance(module := _named(owner, rule), ModuleType):
                return vars(module).get(attribute)
    return None


def _only_match(rule: FunctionType) -> ast.Match | None:
    code = rule.__code__
    source = "".join(linecache.getlines(code.co_filename, rule.__globals__))
    if (definition := _definitions(source).get(code)) is None:
        return None
    match definition.body[ast.get_docstring(definition) is not None :]:
        case [ast.Match(subject=ast.Name(id=subject)) as match, *rest]:
            if subject in code.co_varnames[: code.co_argcount][:1] and all(map(_declines, rest)):
                return match
    return None


def _declines(statement: ast.stmt) -> bool:
    match statement:
        case ast.Pass() | ast.Return(value=None | ast.Constant(value=None)):
            return True
    return False


@lru_cache(maxsize=32)
def _definitions(source: str) -> dict[CodeType, ast.FunctionDef]:
    """Index a file's functions by their code, so that one which was edited since is not found."""
    try:
        tree = ast.parse(source)
        module = compile(tree, "<rules>", "exec", dont_inherit=True)
    except (SyntaxError, ValueError, RecursionError):
        return {}
    nodes = (node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef))
    starts = {(x.name, min([x.lineno, *(d.lineno for d in x.decorator_list)])): x for x in nodes}
    codes = {code: (code.co_name, code.co_firstlineno) for code in _codes_in(module)}
    return {code: starts[start] for code, start in codes.items() if start in starts}


def _codes_in(code: CodeType) -> Iterator[CodeType]:
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield constant
            yield from _codes_in(constant)
