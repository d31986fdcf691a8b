"""C text. Data appears only as numbers and escaped bytes, and the verifier vouches for names."""

from collections.abc import Iterable, Iterator
from textwrap import fill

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
    Name,
    Statement,
    String,
    Table,
    Task,
    While,
)

_Body = tuple[Statement, ...]
_PLAIN = frozenset(range(32, 127)) - set(b'"\\?')  # A question mark could start a trigraph.


def print_module(
    symbols: tuple[bytes, ...],
    definitions: Iterable[Global | Table | Function | Task],
    setup: _Body,
    body: _Body,
) -> str:
    parts = ['#include "srdatalog.h"\n\nenum { thread = 0 };\n', *map(_definition, definitions)]
    interning = ""
    if symbols:
        texts = "".join(f"    {{{_string(symbol)}, {len(symbol)}}},\n" for symbol in symbols)
        parts.append(f"\nstatic const Text symbols[] = {{\n{texts}}};")
        interning = f"    intern_all(symbols, {len(symbols)});\n"
    parts.append(f"\nvoid declare(void) {{\n{interning}{_block(setup)}}}")
    parts.append(f"\nvoid evaluate(void) {{\n{_block(body)}}}\n")
    return "\n".join(parts)


def _definition(op: Global | Table | Function | Task) -> str:
    match op:
        case Global(type, name):
            return f"static {type.value}{name};"
        case Table(name, values):
            items = fill(", ".join(map(_integer, values)), 96, subsequent_indent="    ")
            return f"\nstatic const Value {name}[] = {{\n    {items}\n}};"
        case Function(name, body):
            return f"\nRULE void {name}(void) {{\n{_block(body)}}}"
        case Task(name, rows, body):
            head = f"RULE void {name}_body(Range {rows}, int thread MAY_GO_UNUSED)"
            return f"\n{head} {{\n{_block(body)}}}\nstatic Task {name} = {{{name}_body, 0}};"


def _block(body: _Body) -> str:
    return "".join(f"{'    ' * min(depth, 20)}{line}\n" for depth, line in _lines(body))


def _lines(body: _Body) -> Iterator[tuple[int, str]]:
    stack: list[tuple[int, Statement | None]] = [(1, each) for each in reversed(body)]
    while stack:
        depth, statement = stack.pop()
        yield depth, "}" if statement is None else _head(statement)
        if isinstance(statement, If | While | For):
            stack += [(depth, None), *((depth + 1, each) for each in reversed(statement.body))]


def _head(statement: Statement) -> str:
    match statement:
        case Declare(type, name, value):
            return f"{type.value}{name} = {_text(value)};"
        case Assign(target, value):
            return f"{target.identifier} = {_text(value)};"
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
        case Address(name):
            return f"&{name.identifier}"
        case Call(function, arguments):
            return f"{function.identifier}({', '.join(map(_text, arguments))})"
    raise TypeError(f"cannot print {type(expression).__name__}")


def _integer(value: int) -> str:
    return "INT32_MIN" if value == -(2**31) else str(value)


def _string(text: bytes) -> str:
    return '"' + "".join(chr(byte) if byte in _PLAIN else f"\\{byte:03o}" for byte in text) + '"'
