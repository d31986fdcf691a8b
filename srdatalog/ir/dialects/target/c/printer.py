"""C text. Data appears only as numbers and escaped bytes, and the verifier vouches for names."""

from collections.abc import Iterable
from textwrap import fill

from srdatalog.ir.core import select

from .ops import (
    Address,
    Array,
    Assign,
    Break,
    Call,
    Declare,
    Evaluate,
    Expression,
    For,
    Function,
    Global,
    If,
    Integer,
    Item,
    Name,
    Statement,
    String,
    Table,
    Task,
    Type,
    While,
)

# Compilers take cubic time over nested loops, so one at this depth moves to a function of its own.
_DEEPEST = 6
_THREAD = "int thread MAY_GO_UNUSED"

_Body = tuple[Statement, ...]
_PLAIN = frozenset(range(32, 127)) - set(b'"\\?')  # A question mark could start a trigraph.


def print_module(
    symbols: tuple[bytes, ...],
    definitions: Iterable[Global | Table | Function | Task],
    setup: _Body,
    body: _Body,
) -> str:
    parts = ['#include "srdatalog.h"\n\nenum { thread = 0 };\n', *map(_definition, definitions)]
    if symbols:
        texts = "".join(f"    {{{_string(symbol)}, {len(symbol)}}},\n" for symbol in symbols)
        parts.append(f"\nstatic const Text symbols[] = {{\n{texts}}};")
        arguments = Name("symbols"), Integer(len(symbols))
        setup = (Evaluate(Call(Name("intern_all"), arguments)), *setup)
    for name, statements in (("declare", setup), ("evaluate", body)):
        parts.append(_functions(name, f"void {name}(void)", {}, statements))
    return "\n".join(parts) + "\n"


def _definition(op: Global | Table | Function | Task) -> str:
    match op:
        case Global(type, name):
            return f"static {type.value}{name};"
        case Table(name, values):
            items = fill(", ".join(map(_integer, values)), 96, subsequent_indent="    ")
            return f"\nstatic const Value {name}[] = {{\n    {items}\n}};"
        case Function(name, body):
            return _functions(name, f"RULE void {name}(void)", {}, body)
        case Task(name, rows, body):
            head = f"RULE void {name}_body(Range {rows}, {_THREAD})"
            text = _functions(name, head, {rows: Type.RANGE}, body)
            return f"{text}\nstatic Task {name} = {{{name}_body, 0}};"


def _functions(name: str, head: str, parameters: dict[str, Type], body: _Body) -> str:
    """Print a function, after those into which its deepest loops move."""
    functions, texts = [(head, parameters, body)], []
    for heading, outer, statements in functions:
        lines, types = [f"\n{heading} {{"], dict(outer)
        stack: list[tuple[int, int, Statement | None]] = [(1, 0, x) for x in reversed(statements)]
        while stack:
            depth, loops, statement = stack.pop()
            line = "}" if statement is None else _head(statement)
            if isinstance(statement, Declare):
                types[statement.name] = statement.type
            elif isinstance(statement, For) and loops == _DEEPEST:
                inner, used = f"{name}_deeper{len(functions)}", _free(statement, types)
                declared = "".join(f"{kind.value}{each}, " for each, kind in used.items())
                functions.append((f"RULE void {inner}({declared}{_THREAD})", used, (statement,)))
                line = f"{inner}({', '.join([*used, 'thread'])});"
            elif isinstance(statement, If | While | For):
                loops += isinstance(statement, For)
                stack += [(depth, 0, None), *((depth + 1, loops, x) for x in statement.body[::-1])]
            lines.append("    " * min(depth, 20) + line)
        texts.append("\n".join([*lines, "}"]))
    return "\n".join(reversed(texts))


def _free(loop: For, types: dict[str, Type]) -> dict[str, Type]:
    own = {op.name for op in select(loop, Declare)}
    used = (op.identifier for op in select(loop, Name) if op.identifier not in own)
    return {name: types[name] for name in used if name in types}


def _head(statement: Statement) -> str:
    match statement:
        case Declare(Type.CELL | Type.HINT as type, name, value):
            return f"{type.value}{name} = {{{_text(value)}}};"
        case Declare(type, name, value):
            return f"{type.value}{name} = {_text(value)};"
        case Assign(target, value):
            return f"{_text(target)} = {_text(value)};"
        case Evaluate(call):
            return f"{_text(call)};"
        case If(condition):
            return f"if ({_text(condition)}) {{"
        case While(conditions):
            return f"while ({' || '.join(map(_text, conditions)) or 0}) {{"
        case For(state, advance):
            return f"for ({_head(state)} {_text(advance)};) {{"
        case Break(condition):
            return f"if ({_text(condition)}) break;"
    raise TypeError(f"cannot print {statement.__class__.__name__}")


def _text(expression: Expression) -> str:
    match expression:
        case Name(identifier):
            return identifier
        case Integer(value):
            return _integer(value)
        case String(text):
            return _string(text)
        case Array(items):
            return f"(const Value[]){{{', '.join(map(_text, items))}}}"
        case Item(cell):
            return f"{cell.identifier}[0]"
        case Address(name):
            return f"&{name.identifier}"
        case Call(function, arguments):
            return f"{function.identifier}({', '.join(map(_text, arguments))})"
    raise TypeError(f"cannot print {type(expression).__name__}")


def _integer(value: int) -> str:
    return "INT32_MIN" if value == -(2**31) else str(value)


def _string(text: bytes) -> str:
    return '"' + "".join(chr(byte) if byte in _PLAIN else f"\\{byte:03o}" for byte in text) + '"'
