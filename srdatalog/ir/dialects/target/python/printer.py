"""Python text. Data appears only through `ascii`, and the verifier vouches for identifiers."""

from .ops import (
    Assign,
    Break,
    Call,
    Constant,
    Evaluate,
    Expression,
    For,
    Function,
    If,
    Item,
    Name,
    Statement,
    Tuple,
    While,
)

# CPython allows 20 nested loops, so a statement at this depth moves to a function of its own.
_DEEPEST = 16

_Body = tuple[Statement, ...]
_Definition = tuple[str, tuple[str, ...], _Body]  # A function's name, parameters and body.


def print_module(functions: tuple[Function, ...], body: _Body) -> str:
    definitions: list[_Definition] = [(function.name, (), function.body) for function in functions]
    main = _lines(body, 0, (), definitions)
    parts = []
    for name, parameters, inner in definitions:
        lines = _lines(inner, 1, parameters, definitions)
        parts.append("\n".join([f"def {name}({', '.join(parameters)}):", *lines]))
    return "\n\n\n".join([*parts, "\n".join(main)]) + "\n"


def _lines(body: _Body, depth: int, scope: tuple[str, ...], more: list[_Definition]) -> list[str]:
    indent, lines = "    " * depth, []
    for statement in body:
        if isinstance(statement, If | While | For):
            if depth >= _DEEPEST:
                more.append((f"deeper_{len(more)}", scope, (statement,)))
                lines.append(f"{indent}{more[-1][0]}({', '.join(scope)})")
            else:
                inner = scope + (statement.names if isinstance(statement, For) else ())
                lines += [
                    indent + _head(statement),
                    *_lines(statement.body, depth + 1, inner, more),
                ]
            continue
        lines.append(indent + _head(statement))
        if isinstance(statement, Assign) and isinstance(statement.target, Name):
            scope += (statement.target.identifier,)
    return lines or [f"{indent}pass"]


def _head(statement: Statement) -> str:
    match statement:
        case Assign(target, value):
            return f"{_text(target)} = {_text(value)}"
        case Evaluate(call):
            return _text(call)
        case If(condition):
            return f"if {_text(condition)}:"
        case While(conditions):
            return f"while {' or '.join(map(_text, conditions)) or False}:"
        case For(names, items):
            return f"for {', '.join(names)} in {_text(items)}:"
        case Break(condition):
            return f"if {_text(condition)}: break"
    raise TypeError(f"cannot print {type(statement).__name__}")


def _text(expression: Expression) -> str:
    match expression:
        case Name(identifier):
            return identifier
        case Constant(value):
            return ascii(value)
        case Tuple(items):
            return f"({', '.join(map(_text, items))}{',' * (len(items) == 1)})"
        case Call(function, arguments):
            return f"{function.identifier}({', '.join(map(_text, arguments))})"
        case Item(box):
            return f"{box.identifier}[0]"
    raise TypeError(f"cannot print {type(expression).__name__}")
