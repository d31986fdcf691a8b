from srdatalog.ir.core import Context, rewrite, select

from ...expr import Call, Function, Var, may_fail, variables
from ...iir import cf
from .loops import why_no_hint
from .ops import DIALECT, SaDegree, SaGroups, SaHint, SaPrefCoop, SaRows


@rewrite(DIALECT, SaPrefCoop, consumes=("iir.cf",))
def hint_introduction(op: SaPrefCoop, ctx: Context) -> SaHint | None:
    """While keys ascend, each is found at or after the last, so the search can resume there."""
    if not isinstance(op.key, Var):
        return ctx.decline("the key is no variable")
    if reason := why_no_hint(op.range.rows.name, op.key.name, ctx.ancestors()):
        return ctx.decline(reason)
    return SaHint(op.range, op.key)


@rewrite(
    DIALECT, cf.For, consumes=("relation.sorted_array",), produces=("relation.sorted_array", "expr")
)
def count_as_product(op: cf.For, ctx: Context) -> cf.Assign | None:
    """Adding the same amount for each row adds that amount times the number of rows."""
    match op:
        case cf.For(names, items, (cf.Assign(cell, Call(Function.ADD, (total, amount))),), None):
            if total != cf.Read(cell) or any(select(amount, cf.Read)):
                return ctx.decline("the loop does not just add to a cell")
        case _:
            return None
    match items, amount:
        case SaGroups(rows), SaDegree(group) if group.rows.name == names[-1]:
            return cf.Assign(cell, Call(Function.ADD, (total, SaDegree(rows))))
        case SaRows(rows), _:
            if not variables(amount).isdisjoint(names):
                return ctx.decline("the amount depends on the row")
            if may_fail(amount):
                return ctx.decline("the amount may fail, and there may be no row")
            product = Call(Function.MULTIPLY, (amount, SaDegree(rows)))
            return cf.Assign(cell, Call(Function.ADD, (total, product)))
    return None
