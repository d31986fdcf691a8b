"""Saving calls."""

from dataclasses import replace
from functools import cache

from srdatalog.ir.core import Context, rename_binders, rewrite, select, transform

from . import ops
from .analyses import size
from .ops import BRIL, FUNCTIONS, LABELS, VARS, Block, Call, Jump, Let, Return, Ssa, Variable
from .schedule import DROP_UNCALLED, INLINE, Budget


@rewrite(BRIL, Ssa, phase=INLINE)
def inline(op: Ssa, ctx: Context) -> Ssa:
    """A call is a jump into a copy of the callee, whose returns jump back."""
    done: list[Block] = []
    for block in op.blocks:
        label, params, body = block.label, block.params, list[ops.Statement]()
        for each in block.body:
            if isinstance(call := each.value, Call) and (callee := worth_inlining(call, op, ctx)):
                back = ctx.fresh("back")
                result = (Variable(each.name, each.type),) if isinstance(each, Let) else ()
                entry, *rest = copy_of(callee, back, result, ctx)
                args = {param.name: arg for param, arg in zip(entry.params, call.args, strict=True)}
                done += [Block(label, params, tuple(body), Jump(entry.label, args)), entry, *rest]
                label, params, body = back, result, []
            else:
                body.append(each)
        done.append(Block(label, params, tuple(body), block.exit))
    return replace(op, blocks=tuple(done))


def worth_inlining(call: Call, caller: Ssa, ctx: Context) -> Ssa | None:
    """No calls are multiplied, and a large function is copied only once, into `main`."""
    binding = ctx.lookup(FUNCTIONS, call.function)
    if not binding or not isinstance(callee := binding.op, Ssa) or callee.name == caller.name:
        return None
    is_small = size(*callee.blocks) <= ctx.config(Budget).call
    if ctx.uses(FUNCTIONS, callee.name) == 1:
        is_worth = is_small or caller.name == "main"
    else:
        is_worth = is_small and not any(select(callee, Call))
    may_give_nothing = callee.type and any(block.exit == Return(None) for block in callee.blocks)
    return callee if is_worth and not may_give_nothing else None


def copy_of(callee: Ssa, back: str, result: tuple[Variable, ...], ctx: Context) -> list[Block]:
    """Return its blocks under new names. The first takes the arguments."""
    fresh = cache(ctx.fresh)
    new = rename_binders(rename_binders(callee, VARS, fresh), LABELS, ctx.fresh)
    new = transform(new, Jump, lambda x: Jump(x.label, {fresh(k): v for k, v in x.args.items()}))
    new = transform(new, Return, lambda x: Jump(back, {r.name: x.value for r in result if x.value}))
    return [replace(new.blocks[0], params=new.params), *new.blocks[1:]]


@rewrite(BRIL, Ssa, phase=DROP_UNCALLED)
def drop_uncalled(op: Ssa, ctx: Context) -> list[Ssa] | None:
    """A program is entered only at `main`. Without one it is a library, and keeps everything."""
    may_be_entered = op.name == "main" or not ctx.lookup(FUNCTIONS, "main")
    return None if may_be_entered or ctx.uses(FUNCTIONS, op.name) else []
