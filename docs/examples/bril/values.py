"""Values that need not be computed: those that are at hand, and those that nothing needs."""

from collections import defaultdict, deque
from collections.abc import Container
from dataclasses import replace

from srdatalog.ir.core import Context, rewrite, transform

from .analyses import blocks, graph, incoming, reads, renamed
from .ops import BRIL, Apply, Atom, Block, Branch, Jump, Let, Ssa, Var
from .primitives import EFFECTS, is_pure
from .schedule import NUMBER_VALUES, REMOVE_DEAD


@rewrite(BRIL, Ssa, phase=NUMBER_VALUES)
def number_values(op: Ssa, ctx: Context) -> Ssa:
    """What a dominator has computed is still at hand, as is the one value that a parameter gets."""
    same: dict[str, Atom] = {}
    # For each value, the last few blocks that computed it. To keep all would take quadratic time.
    computed: dict[Apply, deque[tuple[str, Var]]] = defaultdict(lambda: deque(maxlen=8))
    for label, block in blocks(op).items():
        for name in (param.name for param in block.params):
            args = [renamed(jump.args[name], same) for jump in incoming(op)[label]]
            if len(others := set(args) - {Var(name)}) == 1:
                [same[name]] = others
        for let in (statement for statement in block.body if isinstance(statement, Let)):
            if isinstance(let.value, Apply) and let.value.opcode not in EFFECTS:
                earlier = computed[renamed(let.value, same)]
                if at_hand := [var for at, var in earlier if graph(op).dominates(at, label)]:
                    same[let.name] = at_hand[0]
                else:
                    earlier.append((label, Var(let.name)))
    return replace(op, blocks=tuple(renamed(without(x, same), same) for x in blocks(op).values()))


@rewrite(BRIL, Ssa, phase=REMOVE_DEAD)
def remove_dead(op: Ssa, ctx: Context) -> Ssa:
    """Only effects, traps, branches and results need values. A cycle of names needs nothing."""
    unneeded: dict[str, list[str]] = defaultdict(list)  # With the names that each would need.
    work: list[str] = []
    for label, block in blocks(op).items():
        for name, arg in (pair for jump in incoming(op)[label] for pair in jump.args.items()):
            unneeded[name] += reads(arg)
        for statement in block.body:
            if isinstance(statement, Let) and is_pure(statement.value):
                unneeded[statement.name] += reads(statement.value)
            else:
                work += reads(statement.value)
        if not isinstance(exit := block.exit, Jump):
            work += reads(exit.condition if isinstance(exit, Branch) else exit)
    while work:
        work += unneeded.pop(work.pop(), ())
    return replace(op, blocks=tuple(without(block, unneeded) for block in blocks(op).values()))


def without(block: Block, names: Container[str]) -> Block:
    """Remove the lets and parameters that define some names, and the arguments for those."""

    def trim(jump: Jump) -> Jump:
        return Jump(jump.label, {name: x for name, x in jump.args.items() if name not in names})

    params = tuple(param for param in block.params if param.name not in names)
    body = tuple(x for x in block.body if not (isinstance(x, Let) and x.name in names))
    new = Block(block.label, params, body, transform(block.exit, Jump, trim))
    return block if new == block else new
