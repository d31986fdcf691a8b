"""What a program must satisfy, beyond the types of its fields and the binding of its names."""

from collections.abc import Iterator

from srdatalog.ir.core import Op, VerificationError, select, verifier, walk

from .analyses import jumps, live
from .ops import BRIL, Apply, Assign, Block, Call, Const, Do, Function, Jump, Let, Ssa
from .primitives import GIVE_NOTHING, PRIMITIVES, wrap


@verifier(BRIL)
def check(program: Op) -> list[VerificationError]:
    arity = {function.name: len(function.params) for function in select(program, Function)}
    void = {function.name for function in select(program, Function) if function.type is None}
    found = [fault for each in select(program, Function) for fault in faults(each, arity, void)]
    return [VerificationError(op=op, code="malformed", message=message) for op, message in found]


def faults(function: Function, arity: dict[str, int], void: set[str]) -> Iterator[tuple[Op, str]]:
    is_ssa = isinstance(function, Ssa)
    params = {block.label: {x.name for x in block.params} for block in function.blocks}
    for op in walk(function):
        match op:
            case Apply(opcode) if opcode not in PRIMITIVES:
                yield op, f"there is no operation {opcode}"
            case Apply(opcode, args) if len(PRIMITIVES[opcode].takes or args) != len(args):
                yield op, f"{opcode} cannot take {len(args)} argument(s)"
            case Call(name, args) if arity.get(name, len(args)) != len(args):
                yield op, f"@{name} cannot take {len(args)} argument(s)"
            case Assign(value=Apply(name)) | Let(value=Apply(name)) if name in GIVE_NOTHING:
                yield op, f"{name} gives no value"
            case Assign(value=Call(name)) | Let(value=Call(name)) if name in void:
                yield op, f"@{name} returns no value"
            case Do(Apply(opcode)) if opcode not in GIVE_NOTHING:
                yield op, f"{opcode} needs a destination"
            case Const(str(text)) if len(text) != 1:
                yield op, f"{text!r} is not one character"
            case Const(int(number)) if number != wrap(number):
                yield op, f"{number} does not fit in 64 bits"
            case Jump(label, args) if label in params and params[label] != set(args):
                yield op, f"the parameters of .{label} are {sorted(params[label])}"
            case Assign() | Function(locals=(_, *_)) if is_ssa:
                yield op, "a function in SSA form has no mutable variables"
            case Let() | Block(params=(_, *_)) if not is_ssa:
                yield op, "only a function in SSA form has lets and block parameters"
    entry, targets = next(iter(params), None), {x.label for b in function.blocks for x in jumps(b)}
    if entry is None or entry in targets or params[entry]:
        yield function, "a function starts with a block that has no parameters or predecessors"
    elif is_ssa and targets <= params.keys():
        for name in sorted(live(function)[entry] - {param.name for param in function.params}):
            yield function, f"{name} may be read before it has a value"
