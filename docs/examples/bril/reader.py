"""From Bril's JSON to ops. The instructions of a function are cut into blocks on the way."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import count

from pydantic import BaseModel, ValidationError

from . import ops
from .analyses import graph
from .ops import Apply, Assign, Block, Branch, Call, Const, Do, Jump, Return, Type, Var, Variable
from .primitives import PRIMITIVES, TYPES


class Malformed(ValueError):
    """The text has not the form of a program. Whether it makes sense is for `verify.py` to say."""


class Item(BaseModel, strict=True):
    label: str | None = None
    op: str | None = None
    dest: str | None = None
    type: Type | None = None
    args: list[str] = []
    funcs: list[str] = []
    labels: list[str] = []
    value: ops.Value | None = None


class Argument(BaseModel, strict=True):
    name: str
    type: Type


class Function(BaseModel, strict=True):
    name: str
    args: list[Argument] = []
    type: Type | None = None
    instrs: list[Item] = []


class Program(BaseModel, strict=True):
    functions: list[Function]


def read(text: str | bytes) -> ops.Program:
    try:
        return ops.Program(tuple(map(read_function, Program.model_validate_json(text).functions)))
    except ValidationError as error:
        place, problem = error.errors()[0]["loc"], error.errors()[0]["msg"]
        raise Malformed(f"{'.'.join(map(str, place)) or 'the input'}: {problem}") from None


def read_function(source: Function) -> ops.Function:
    """Code that no path leads to is left out: it may read variables that nothing sets."""
    params = tuple(Variable(arg.name, arg.type) for arg in source.args)
    seen = {
        x.dest: Variable(x.dest, x.type) for x in source.instrs if x.dest is not None and x.type
    }
    taken = {param.name for param in params}
    others = tuple(variable for variable in seen.values() if variable.name not in taken)
    whole = ops.Function(source.name, params, source.type, tuple(read_blocks(source)), others)
    reached = set(graph(whole).order)
    return replace(whole, blocks=tuple(block for block in whole.blocks if block.label in reached))


def read_blocks(source: Function) -> Iterator[Block]:
    taken = {name for item in source.instrs for name in (item.label, *item.labels)}
    unused = (name for number in count() if (name := f"b{number}") not in taken)
    label, body = next(unused), list[ops.Statement]()
    for item in source.instrs:
        if isinstance(op := read_item(item, source.name), Assign | Do):
            body.append(op)
        elif op:
            yield Block(label, (), tuple(body), op)
            label, body = op.label if isinstance(op, Jump) and not item.op else next(unused), []
    yield Block(label, (), tuple(body), Return(None))


def read_item(item: Item, where: str) -> Assign | Do | Jump | Branch | Return | None:
    """A label ends the block before it, as a jump to it would."""
    args, dest, kind = tuple(map(Var, item.args)), item.dest, item.type
    constant = float(str(item.value)) if kind == "float" and type(item.value) is int else item.value
    value: ops.Expr | None = None
    match item.op, args, item.labels, item.funcs, dest:
        case "nop", (), [], [], None:
            return None
        case None, (), [], [], None if item.label is not None:
            return Jump(item.label, {})
        case "jmp", (), [label], [], None:
            return Jump(label, {})
        case "br", (condition,), [then, otherwise], [], None:
            return Branch(condition, Jump(then, {}), Jump(otherwise, {}))
        case "ret", () | (_,), [], [], None:
            return Return(args[0] if args else None)
        case "id", (source,), [], [], _:
            value = source
        case "const", (), [], [], _ if constant is not None and TYPES[type(constant)] == kind:
            value = Const(constant)
        case "call", _, [], [function], _:
            value = Call(function, args)
        case str(opcode), _, [], [], _ if opcode in PRIMITIVES:
            value = Apply(opcode, args)
    if value and dest is not None and kind:
        return Assign(dest, kind, value)
    if isinstance(value, Apply | Call) and dest is None:
        return Do(value)
    raise Malformed(f"in @{where}, {item.model_dump_json(exclude_defaults=True)} is no instruction")
