"""Into SSA form, by the method of Cytron and others, with block parameters for its phi nodes."""

from dataclasses import replace

from srdatalog.ir.core import Context, rewrite, transform

from . import ops
from .analyses import blocks, definitions, graph, live
from .ops import BRIL, Apply, Assign, Block, Const, Do, Function, Jump, Let, Ssa, Var, Variable
from .schedule import INTO_SSA

Names = dict[str, Variable | Let]  # The definition that each old name stands for, at some point.
ZEROS: dict[str, ops.Value] = {"int": 0, "bool": False, "float": 0.0, "char": "0"}


@rewrite(BRIL, Function, phase=INTO_SSA)
def into_ssa(op: Function, ctx: Context) -> Ssa:
    """Each definition gets a name of its own. This also repairs SSA in which blocks were copied."""
    op, done = initialized(op), list[Block]()
    now: Names = {param.name: param for param in op.params}
    taken, at_end = set(now), dict[str, Names]()

    def fresh(name: str) -> str:
        new = ctx.fresh(name) if name in taken else name
        taken.add(name)
        return new

    def current(var: Var) -> Var:
        return Var(now[var.name].name)

    def pass_on(jump: Jump) -> Jump:
        params = new_params[jump.label].items()
        return Jump(jump.label, {to: jump.args.get(x) or current(Var(x)) for x, to in params})

    new_params = {label: {x: fresh(x) for x in names} for label, names in parameters(op).items()}
    for label, block in blocks(op).items():
        if sources := graph(op).predecessors[label]:  # The first is done; any would agree with it.
            now = {name: at_end[sources[0]][name] for name in live(op)[label]}
        now |= {param.name: param for param in block.params}
        params = {old: Variable(new, now[old].type) for old, new in new_params[label].items()}
        now |= params
        body: list[ops.Statement] = []
        for statement in (transform(statement, Var, current) for statement in block.body):
            if not isinstance(statement, Do):
                old = statement.name
                statement = now[old] = Let(fresh(old), statement.type, statement.value)
            body.append(statement)
        exit = transform(transform(block.exit, Var, current), Jump, pass_on)
        done.append(Block(label, tuple(params.values()), tuple(body), exit))
        at_end[label] = now
    return Ssa(op.name, op.params, op.type, tuple(done))


def parameters(function: Function) -> dict[str, dict[str, None]]:
    """For each block, its parameters, then the live variables that reach it from several places."""
    every = blocks(function).values()
    found = {block.label: dict.fromkeys(x.name for x in block.params) for block in every}
    work = [(name, block.label) for block in every for name in definitions(block)]
    for name, label in work:
        for join in graph(function).frontiers[label]:
            if name in live(function)[join] and name not in found[join]:
                found[join][name] = None
                work.append((name, join))
    return found


def initialized(function: Function) -> Function:
    """No valid run reads an unset variable, but a copy that we add might. So give it any value."""
    (entry, *rest), body = function.blocks, list[ops.Statement]()
    for x in (local for local in function.locals if local.name in live(function)[entry.label]):
        if isinstance(x.type, str):
            body.append(Assign(x.name, x.type, Const(ZEROS[x.type])))
        else:  # There is no null pointer.
            body.append(Assign(x.name, x.type, Apply("alloc", (Const(1),))))
            body.append(Do(Apply("free", (Var(x.name),))))
    entry = replace(entry, body=(*body, *entry.body))
    return replace(function, blocks=(entry, *rest)) if body else function
