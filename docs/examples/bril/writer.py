"""From ops to Bril's JSON, for a program that has left SSA form."""

import json
from dataclasses import asdict

from srdatalog.ir.core import Op, children, select

from .ops import Apply, Assign, Branch, Call, Const, Do, Function, Jump, Return, Var


def write(program: Op) -> str:
    functions = [write_function(function) for function in select(program, Function)]
    return json.dumps({"functions": functions}, default=asdict)


def write_function(op: Function) -> dict[str, object]:
    """An exit is left out if it does only what falling through does."""
    instrs: list[dict[str, object]] = []
    falls = [*(Jump(block.label, {}) for block in op.blocks[1:]), Return(None)]
    for block, fall in zip(op.blocks, falls, strict=True):
        instrs += [{"label": block.label}, *map(instruction, block.body)]
        instrs += [] if block.exit == fall else [instruction(block.exit)]
    args = [{"name": param.name, "type": param.type} for param in op.params]
    result = {"type": op.type} if op.type else {}
    return {"name": op.name, "args": args, **result, "instrs": instrs}


def instruction(op: Op) -> dict[str, object]:
    args = [child.name for child in children(op) if isinstance(child, Var)]
    match op:
        case Assign(name, kind, value):
            return {"dest": name, "type": kind} | instruction(value)
        case Do(value):
            return instruction(value)
        case Var(name):
            return {"op": "id", "args": [name]}
        case Const(constant):
            return {"op": "const", "value": constant}
        case Apply(opcode, operands) if len(args) == len(operands):
            return {"op": opcode, "args": args}
        case Call(function, operands) if len(args) == len(operands):
            return {"op": "call", "funcs": [function], "args": args}
        case Jump(label):
            return {"op": "jmp", "labels": [label]}
        case Branch(Var(), then, otherwise):
            return {"op": "br", "args": args, "labels": [then.label, otherwise.label]}
        case Return(Var() | None):
            return {"op": "ret", "args": args}
    raise ValueError(f"Bril has no instruction for {op}")
