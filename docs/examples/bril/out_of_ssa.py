"""Out of SSA form: constants get names, and the arguments of jumps become copies, or nothing."""

from collections.abc import Hashable, Iterator
from dataclasses import replace

from srdatalog.ir.core import Context, Op, exact_key, map_children, rewrite, transform

from .analyses import blocks, definitions, renamed
from .coalesce import coalesce
from .ops import BRIL, Assign, Atom, Block, Const, Do, Function, Jump, Let, Ssa, Type, Var, Variable
from .primitives import TYPES
from .schedule import NAME_CONSTANTS, OUT_OF_SSA


@rewrite(BRIL, Ssa, phase=NAME_CONSTANTS)
def name_constants(op: Ssa, ctx: Context) -> Ssa:
    """Bril's operands are names, so each constant operand gets one at the entry."""
    lets: dict[Hashable, Let] = {}

    def name(operand: Op) -> Var | None:
        if not isinstance(operand, Const):
            return None
        if (key := exact_key(operand)) not in lets:
            lets[key] = Let(ctx.fresh("c"), TYPES[type(operand.value)], operand)
        return Var(lets[key].name)

    named = transform(op, Op, lambda x: x if isinstance(x, Let | Jump) else map_children(x, name))
    entry, *rest = named.blocks
    return replace(op, blocks=(replace(entry, body=(*lets.values(), *entry.body)), *rest))


@rewrite(BRIL, Ssa, phase=OUT_OF_SSA)
def out_of_ssa(op: Ssa, ctx: Context) -> Function:
    """A parameter and its argument share a variable if they can. Otherwise the edge gets a copy."""
    shared, done, edges = coalesce(op), list[Block](), list[Block]()
    types = {name: kind for x in blocks(op).values() for name, kind in definitions(x).items()}
    types |= {param.name: param.type for param in op.params}

    def home(name: str) -> str:
        return shared[name].name if name in shared else name

    def copy_on(jump: Jump) -> Jump:
        if not (moves := {home(to): x for to, x in jump.args.items() if x != Var(home(to))}):
            return Jump(jump.label, {})
        copies = tuple(in_turn(moves, types, ctx))
        edges.append(Block(ctx.fresh("edge"), (), copies, Jump(jump.label, {})))
        return Jump(edges[-1].label, {})

    for block in (renamed(block, shared) for block in blocks(op).values()):
        body = [
            x if isinstance(x, Do) else Assign(home(x.name), x.type, x.value) for x in block.body
        ]
        done.append(Block(block.label, (), tuple(body), transform(block.exit, Jump, copy_on)))
    variables = {name: Variable(name, kind) for name, kind in types.items() if home(name) == name}
    params = tuple(replace(variables.pop(home(x.name)), type=x.type) for x in op.params)
    return Function(op.name, params, op.type, (*done, *edges), tuple(variables.values()))


def in_turn(moves: dict[str, Atom], types: dict[str, Type], ctx: Context) -> Iterator[Assign]:
    """Make copies that are meant to happen at once, overwriting nothing that is yet to be read."""
    while moves:
        needed = {value.name for value in moves.values() if isinstance(value, Var)}
        if needed >= moves.keys():  # Only cycles are left, so put one value aside.
            name, spare = next(iter(moves)), ctx.fresh("spare")
            types[spare] = types[name]
            yield Assign(spare, types[name], Var(name))
            moves = {key: renamed(value, {name: Var(spare)}) for key, value in moves.items()}
        for name in [name for name in moves if name not in needed]:
            x = moves.pop(name)
            yield Assign(name, types[x.name] if isinstance(x, Var) else TYPES[type(x.value)], x)
