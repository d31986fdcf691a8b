from dataclasses import replace

from srdatalog.ir.core import Context, rewrite

from ..expr import Expr, Function, Number, Var, may_fail, variables
from .intervals import limit_on
from .ops import (
    DIALECT,
    Aggregate,
    Bind,
    CartesianJoin,
    Collect,
    ColumnJoin,
    Filter,
    Interval,
    Negation,
    Step,
    Sweep,
)

_Join = ColumnJoin | CartesianJoin
_Check = Filter | Bind | Negation
_SWEEPS = {Function.MINIMUM: Sweep.UP_TO_FIRST, Function.MAXIMUM: Sweep.DOWN_TO_FIRST}


@rewrite(DIALECT, ColumnJoin, consumes=("expr",), produces=("expr",))
@rewrite(DIALECT, CartesianJoin, consumes=("expr",), produces=("expr",))
def narrow_by_inequality(op: _Join, ctx: Context) -> Step | None:
    """The values that pass an inequality lie side by side, so a join need visit no others."""
    if op.within:
        return None
    variable, *later = _bound_by(op)
    checks, then = _checks_after(op)
    within: list[Interval] = []
    provisos: list[Expr] = []
    kept: list[_Check] = []
    for check in checks:
        if isinstance(check, Bind):
            later.append(check.variable)
        elif (
            isinstance(check, Filter)
            and variables(check.condition).isdisjoint(later)
            and (limit := limit_on(variable, check.condition))
        ):
            within.append(limit.interval)
            if limit.exact_if is not None:
                provisos.append(limit.exact_if)
                continue
        kept.append(check)
    if not within:
        return None
    for check in reversed(kept):
        then = replace(check, then=then)
    step: Step = replace(op, then=then, within=tuple(within))
    for proviso in provisos:
        step = Filter(proviso, step)
    return step


@rewrite(DIALECT, Filter, consumes=("expr",))
def drop_true_filter(op: Filter, ctx: Context) -> Step | None:
    """A condition that always holds stops nothing."""
    return op.then if isinstance(op.condition, Number) and op.condition.value else None


@rewrite(DIALECT, ColumnJoin, consumes=("expr",))
@rewrite(DIALECT, CartesianJoin, consumes=("expr",))
def stop_at_extreme(op: _Join, ctx: Context) -> ColumnJoin | None:
    """Values come in order, so the first that an aggregate collects from either end is extreme."""
    if isinstance(op, ColumnJoin) and op.sweep is not Sweep.ALL:
        return None
    outer = (x for x in ctx.ancestors() if x.field == "body" or isinstance(x.op, _Join))
    match next(outer, None), _bound_by(op):
        case (Aggregate(function=function), _, _), [variable] if function in _SWEEPS:
            last = op.then
            while then := getattr(last, "then", None):
                last = then
            if last != Collect(Var(variable)):
                return ctx.decline("the aggregate is not over the values of this join")
            if may_fail(op):
                return ctx.decline("a later value may make the program fail")
            cursors = op.cursors if isinstance(op, ColumnJoin) else (op.cursor,)
            return ColumnJoin(variable, cursors, op.then, op.within, _SWEEPS[function])
    return None


def _bound_by(join: _Join) -> tuple[str, ...]:
    return (join.variable,) if isinstance(join, ColumnJoin) else join.variables


def _operands(check: _Check) -> tuple[Expr, ...]:
    if isinstance(check, Negation):
        return check.keys
    return (check.condition if isinstance(check, Filter) else check.value,)


def _checks_after(join: _Join) -> tuple[list[_Check], Step]:
    """Split off the steps after a join that cannot fail and do not loop."""
    checks, step = [], join.then
    while isinstance(step, _Check) and not may_fail(*_operands(step)):
        checks.append(step)
        step = step.then
    return checks, step
