"""Rule sets that never end. Each starts at `Var("x")`, and names its guilty rules "loop..."."""

from core_toys import Add, Block, Const, Data, Minus, Neg, Push, Return, Toys, Var, fold

from srdatalog.ir.core import Op, lowering, rewrite

REWRITES = {
    "undo": {Var: lambda op, ctx: Data(0), Data: lambda op, ctx: Var("x")},
    "deeper": {Var: lambda op, ctx: Return(op)},
    "doubling tree": {Var: lambda op, ctx: Block((Var("x"), Var("x")))},
    "wider": {Return: lambda op, ctx: Return(Block((*getattr(op.value, "body", ()), Const(0))))},
    "longer name": {Var: lambda op, ctx: Var(ctx.fresh(op.name))},
    "doubling name": {Var: lambda op, ctx: Var(op.name * 2)},
    "squaring": {Data: lambda op, ctx: Data(op.value**2)},
    "searching upwards": {Var: lambda op, ctx: Return(Var(str(len(list(ctx.ancestors())))))},
    "sweep after sweep": {
        Var: lambda op, ctx: Var(op.name + "'") if ctx.parent.value is op else None
    },
}
LOWERINGS = {
    "itself": {Var: lambda op, ctx: op},
    "deeper": {Var: lambda op, ctx: Minus(Var("x"))},
    "through ctx.lower": {Var: lambda op, ctx: Minus(ctx.lower(Var("x"), Op))},
    "doubling name": {Var: lambda op, ctx: Var(op.name * 2)},
    "doubling name through ctx.lower": {Var: lambda op, ctx: ctx.lower(Var(op.name * 2), Op)},
    "itself through ctx.lower": {Var: lambda op, ctx: ctx.lower(op, Op)},
    "looking at the parent": {Var: lambda op, ctx: ctx.parent and Var("x")},
    "splicing": {Var: lambda op, ctx: [Push(0), op]},
}
LOOPS = [("rewrite", name) for name in REWRITES] + [("lower", name) for name in LOWERINGS]


def run_loop(kind, name, size):
    """Run a loop in the middle of `size` innocent ops. Return the result and the guilty ids."""
    toys = Toys()
    rules = (REWRITES if kind == "rewrite" else LOWERINGS)[name]
    for cls, function in rules.items():
        if kind == "rewrite":
            rewrite(toys.calc, cls, name="loop")(function)
        else:
            lowering(toys.stack, cls, name="loop", produces=("calc", "stack"))(function)
    rewrite(toys.calc, Neg)(fold) if kind == "rewrite" else toys.add_lowerings()
    body = [Add(Neg(Const(n)), Const(n)) for n in range(size // 4)]
    body.insert(len(body) // 2, Return(Var("x")) if kind == "rewrite" else Var("x"))
    body += [Data(3)] * (name == "squaring")
    home = "calc" if kind == "rewrite" else "stack"
    guilty = sorted(f"{home}:loop:{cls.__name__}" for cls in rules)
    return getattr(toys, kind)(Block(tuple(body)), verify="none"), guilty
