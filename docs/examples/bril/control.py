"""Saving jumps."""

from dataclasses import replace

from srdatalog.ir.core import Context, rewrite

from .analyses import blocks, graph, incoming, live, size
from .into_ssa import into_ssa
from .ops import BRIL, Branch, Const, Function, Jump, Return, Ssa, Var
from .schedule import COPY_TAILS, LAY_OUT, MERGE_BLOCKS, Budget

FEW_LIVE = 16  # Threading bypasses a join, so later ones may need a parameter for all that is live.


@rewrite(BRIL, Function, phase=MERGE_BLOCKS)
def merge_blocks(op: Function, ctx: Context) -> Function:
    """A block with one way in, which is a plain jump, can be the end of the block that jumps."""
    left, merged = dict(blocks(op)), []
    for label in blocks(op):
        if block := left.pop(label, None):
            body, exit = list(block.body), block.exit
            while isinstance(exit, Jump) and not exit.args and len(incoming(op)[exit.label]) == 1:
                body += left[exit.label].body
                exit = left.pop(exit.label).exit
            merged.append(replace(block, body=tuple(body), exit=exit))
    return replace(op, blocks=tuple(merged))


@rewrite(BRIL, Function, phase=LAY_OUT)
def lay_out(op: Function, ctx: Context) -> Function:
    """A jump to the next block is free, as is a return at the end. Back edges get first choice."""
    at = {label: number for number, label in enumerate(blocks(op))}
    entry, *rest = blocks(op).values()
    rest.sort(key=lambda x: at[x.exit.label] - 0.5 if isinstance(x.exit, Jump) else at[x.label])
    rest.sort(key=lambda x: x.exit == Return(None))
    return replace(op, blocks=(entry, *rest))


@rewrite(BRIL, Function, phase=COPY_TAILS)
def copy_tails(op: Function, ctx: Context) -> Function | None:
    """A jump to a small block may go to a copy of its own instead, which then merges with it."""
    result, budget = [], ctx.config(Budget).jump
    for block in blocks(op).values():
        if isinstance(jump := block.exit, Jump) and len(incoming(op)[jump.label]) > 1:
            target = blocks(op)[jump.label]
            if size(target) <= budget and (not isinstance(op, Ssa) or rotates_or_threads(op, jump)):
                copy = replace(target, label=ctx.fresh(target.label))
                result += [replace(block, exit=Jump(copy.label, jump.args)), copy]
                continue
        result.append(block)
    if len(result) == len(blocks(op)):
        return None
    copied = replace(op, blocks=tuple(result))
    return into_ssa(copied, ctx) if isinstance(op, Ssa) else copied


def rotates_or_threads(function: Ssa, jump: Jump) -> bool:
    """In SSA form a copy brings new parameters, so it must decide a branch or rotate a loop."""
    match blocks(function)[jump.label].exit, graph(function).loops.get(jump.label):
        case Branch(Var(condition)), None:
            is_decided = isinstance(jump.args.get(condition), Const)
            return is_decided and len(live(function)[jump.label]) <= FEW_LIVE
        case Branch(_, then, otherwise), frozenset() as loop if len(loop) > 1:
            return then.label not in loop or otherwise.label not in loop
    return False
