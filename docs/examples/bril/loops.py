"""Moving work out of loops."""

from collections import defaultdict
from dataclasses import replace

from srdatalog.ir.core import Context, rewrite, select

from .analyses import blocks, definitions, graph, loops_around, reads, types
from .ops import BRIL, Apply, Atom, Jump, Let, Pointer, Ssa, Statement
from .primitives import PRIMITIVES, is_pure, type_of
from .schedule import HOIST


@rewrite(BRIL, Ssa, phase=HOIST)
def hoist_invariants(op: Ssa, ctx: Context) -> Ssa | None:
    """A pure value whose operands come from outside a loop is the same before the loop."""
    if not graph(op).loops or not is_well_typed(op):
        return None
    cfg, around = graph(op), loops_around(op)
    home = {name: label for label, block in blocks(op).items() for name in definitions(block)}
    bodies: dict[str, list[Statement]] = defaultdict(list)
    for label, statement in ((at, each) for at, x in blocks(op).items() for each in x.body):
        if isinstance(statement, Let) and is_pure(statement.value):
            sources = [home.get(name, cfg.entry) for name in reads(statement.value)]
            outside = [cfg.idom[x] for x in around[label] if cfg.loops[x].isdisjoint(sources)]
            label = home[statement.name] = min([label, *outside], key=lambda x: len(around[x]))
        bodies[label].append(statement)
    new = [replace(block, body=tuple(bodies[label])) for label, block in blocks(op).items()]
    return replace(op, blocks=tuple(new))


def is_well_typed(function: Ssa) -> bool:
    """Bril checks types as it runs, so a branch may be all that keeps an `add` from a `bool`."""
    known = types(function)
    for apply in filter(is_pure, select(function, Apply)):
        kinds = (type_of(arg, known) for arg in apply.args)
        given = tuple("ptr" if isinstance(kind, Pointer) else kind for kind in kinds)
        if given != PRIMITIVES[apply.opcode].takes:
            return False
    passed = [pair for jump in select(function, Jump) for pair in jump.args.items()]
    passed += [(x.name, x.value) for x in select(function, Let) if isinstance(x.value, Atom)]
    return all(type_of(arg, known) == known[name] for name, arg in passed)
