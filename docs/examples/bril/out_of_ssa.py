"""Out of SSA form: constants get names, and the arguments of jumps become copies, or nothing."""

from collections.abc import Hashable, Iterator
from dataclasses import replace

from srdatalog.ir.core import Context, Op, exact_key, map_children, rewrite, transform

from .analyses import blocks, renamed, types
from .coalesce import coalesce
from .ops import BRIL, Assign, Atom, Block, Const, Function, Jump, Let, Ssa, Type, Var, Variable
from .primitives import type_of
from .schedule import NAME_CONSTANTS, OUT_OF_SSA


@rewrite(BRIL, Ssa, phase=NAME_CONSTANTS)
def name_constants(op: Ssa, ctx: Context) -> Ssa:
    """Bril's operands are names, so each constant operand gets one at the entry."""
    lets: dict[Hashable, Let] = {}

    def name(operand: Op) -> Var | None:
        if not isinstance(operand, Const):
            return None
        if (key := exact_key(operand)) not in lets:
            lets[key] = Let(ctx.fresh("c"), type_of(operand, {}), operand)
        return Var(lets[key].name)

    named = transform(op, Op, lambda x: x if isinstance(x, Let | Jump) else map_children(x, name))
    entry, *rest = named.blocks
    return replace(op, blocks=(replace(entry, body=(*lets.values(), *entry.body)), *rest))


@rewrite(BRIL, Ssa, phase=OUT_OF_SSA)
def out_of_ssa(op: Ssa, ctx: Context) -> Function:
    """A parameter and its argument share a variable if they can. Otherwise the edge gets a copy."""
    shared, known, done, edges = coalesce(op), types(op), list[Block](), list[Block]()

    def home(name: str) -> str:
        return shared[name].name if name in shared else name

    def copy_on(jump: Jump) -> Jump:
        if not (moves := {home(to): x for to, x in jump.args.items() if x != Var(home(to))}):
            return Jump(jump.label, {})
        copies = tuple(in_turn(moves, known, ctx))
        edges.append(Block(ctx.fresh("edge"), (), copies, Jump(jump.label, {})))
        return Jump(edges[-1].label, {})

    for block in (renamed(block, shared) for block in blocks(op).values()):
        block = transform(block, Let, lambda let: Assign(home(let.name), let.type, let.value))
        done.append(Block(block.label, (), block.body, transform(block.exit, Jump, copy_on)))
    variables = {name: Variable(name, kind) for name, kind in known.items() if home(name) == name}
    params = tuple(replace(variables.pop(home(x.name)), type=x.type) for x in op.params)
    return Function(op.name, params, op.type, (*done, *edges), tuple(variables.values()))


def in_turn(moves: dict[str, Atom], known: dict[str, Type], ctx: Context) -> Iterator[Assign]:
    """Make copies that are meant to happen at once, overwriting nothing that is yet to be read."""
    while moves:
        needed = {value.name for value in moves.values() if isinstance(value, Var)}
        if needed >= moves.keys():  # Only cycles are left, so put one value aside.
            name, spare = next(iter(moves)), ctx.fresh("spare")
            known[spare] = known[name]
            yield Assign(spare, known[name], Var(name))
            moves = {key: renamed(value, {name: Var(spare)}) for key, value in moves.items()}
        for name in [name for name in moves if name not in needed]:
            yield Assign(name, type_of(moves[name], known), moves.pop(name))
