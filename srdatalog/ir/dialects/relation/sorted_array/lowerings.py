"""From `mir` to loops over ranges. Each step becomes statements around those of its `then`."""

from dataclasses import replace

from srdatalog.ir.core import Context, Op, inherited, lowering, select

from ... import mir
from ...expr import Call, Expr, Function, Number, Var
from ...iir import cf
from .ops import (
    DIALECT,
    SaAny,
    SaCommit,
    SaDelta,
    SaGroups,
    SaIndex,
    SaInsert,
    SaInsertRows,
    SaKeys,
    SaPrefCoop,
    SaPrepare,
    SaRange,
    SaRelation,
    SaRoot,
    SaRows,
    SaRuns,
    SaSlices,
    SaWithin,
)

Body = tuple[cf.Statement, ...]
_FROM, _TO = ("mir",), ("iir.cf", "relation.sorted_array", "expr")


@lowering(DIALECT, mir.Program, consumes=_FROM, produces=_TO)
def lower_program(op: mir.Program, ctx: Context) -> cf.Module:
    return cf.Module(ctx.lower_all((*op.relations, *op.strata), cf.Statement))


@lowering(DIALECT, mir.Relation, consumes=_FROM, produces=_TO)
def lower_relation(op: mir.Relation, ctx: Context) -> SaRelation:
    return SaRelation(op.name, op.kinds, tuple(order or (0,) for order in op.orders))


@lowering(DIALECT, mir.InsertFacts, consumes=_FROM, produces=_TO)
def lower_facts(op: mir.InsertFacts, ctx: Context) -> SaInsertRows:
    return SaInsertRows(op.relation, tuple(row or (0,) for row in op.rows))


@lowering(DIALECT, mir.Stratum, consumes=_FROM, produces=_TO)
def lower_stratum(op: mir.Stratum, ctx: Context) -> Body:
    """The first commit makes all rows so far the delta, from which the first round starts."""
    commits = tuple(SaCommit(name) for name in op.relations)
    once = (*ctx.lower_all(op.base, cf.Statement), *commits)
    if op.fixpoint is None:
        return once
    changed = tuple(SaAny(SaDelta(name)) for name in op.relations)
    return (*once, cf.While(changed, (*ctx.lower_all(op.fixpoint, cf.Statement), *commits)))


@lowering(DIALECT, mir.Fixpoint, consumes=_FROM, produces=_TO)
def lower_round(op: mir.Fixpoint, ctx: Context) -> Body:
    return ctx.lower_all(op.pipelines, cf.Statement)


@lowering(DIALECT, mir.ExecutePipeline, consumes=_FROM, produces=_TO)
def lower_pipeline(op: mir.ExecutePipeline, ctx: Context) -> cf.Statement:
    """Prepare the indexes and run the steps; both are skipped while the delta is empty."""
    scans = {scan.index: scan for scan in select(op, mir.Scan) if not _is_delta(scan)}
    prepare = [SaPrepare(_index(s), s.version is mir.Version.COMPLETE) for s in scans.values()]
    head = next(select(op, mir.InsertInto)).relation
    block = cf.Block(head, (*prepare, *ctx.lower_all(op.first, cf.Statement)))
    if isinstance(op.first, mir.Scan) and _is_delta(op.first):
        return cf.If(SaAny(SaDelta(op.first.index.relation)), (block,))
    return block


@lowering(DIALECT, mir.Scan, consumes=_FROM, produces=_TO)
def lower_scan(op: mir.Scan, ctx: Context) -> Body:
    """A join distributes over a union, so a range may be joined piece by piece."""
    name = _name(mir.Cursor(op.name, len(op.index.order), 0))
    then = ctx.lower_all(op.then, cf.Statement)
    if op.version is mir.Version.GROWING:
        return (_loop((name,), SaRuns(_index(op)), then, ctx),)
    rows = SaDelta(op.index.relation) if _is_delta(op) else SaRoot(_index(op))
    if isinstance(ctx.parent, mir.ExecutePipeline) and _drives_first_loop(op):
        return (cf.For((name,), SaSlices(rows, len(op.index.order)), then),)
    return (cf.Let(name, rows), *then)


@lowering(DIALECT, mir.Lookup, consumes=_FROM, produces=_TO)
def lower_lookup(op: mir.Lookup, ctx: Context) -> Body:
    narrowing, found = _narrow(op.cursor, op.keys)
    return (*narrowing, cf.If(found, ctx.lower_all(op.then, cf.Statement)))


@lowering(DIALECT, mir.Negation, consumes=_FROM, produces=_TO)
def lower_negation(op: mir.Negation, ctx: Context) -> Body:
    narrowing, found = _narrow(op.cursor, op.keys)
    absent = Call(Function.LOGICAL_NOT, (found,))
    return (*narrowing, cf.If(absent, ctx.lower_all(op.then, cf.Statement)))


@lowering(DIALECT, mir.ColumnJoin, consumes=_FROM, produces=_TO)
def lower_column_join(op: mir.ColumnJoin, ctx: Context) -> Body:
    """Take the keys of the smallest range, and keep those that all ranges have."""
    body = ctx.lower_all(op.then, cf.Statement)
    limiting, ranges = _limit(op.cursors, op.within)
    descending = op.sweep is mir.Sweep.DOWN_TO_FIRST
    if len(ranges) == 1 and not descending:
        loop = _loop((op.variable, _name(op.cursors[0], 1)), SaGroups(ranges[0]), body, ctx)
    else:
        for cursor in reversed(op.cursors):
            narrowing, found = _narrow(cursor, (Var(op.variable),))
            body = (*narrowing, cf.If(found, body))
        loop = _loop((op.variable,), SaKeys(ranges, descending), body, ctx)
    if op.sweep is not mir.Sweep.ALL and isinstance(
        aggregate := ctx.inherited(_owner), mir.Aggregate
    ):
        _, seen = _cells(aggregate)
        loop = replace(loop, until=seen)
    return (*limiting, loop)


@lowering(DIALECT, mir.CartesianJoin, consumes=_FROM, produces=_TO)
def lower_cartesian_join(op: mir.CartesianJoin, ctx: Context) -> Body:
    limiting, [rows] = _limit((op.cursor,), op.within)
    return (*limiting, _loop(op.variables, SaRows(rows), ctx.lower_all(op.then, cf.Statement), ctx))


@lowering(DIALECT, mir.Bind, consumes=_FROM, produces=_TO)
def lower_bind(op: mir.Bind, ctx: Context) -> Body:
    return (cf.Let(op.variable, op.value), *ctx.lower_all(op.then, cf.Statement))


@lowering(DIALECT, mir.Filter, consumes=_FROM, produces=_TO)
def lower_filter(op: mir.Filter, ctx: Context) -> cf.If:
    return cf.If(op.condition, ctx.lower_all(op.then, cf.Statement))


@lowering(DIALECT, mir.Aggregate, consumes=_FROM, produces=_TO)
def lower_aggregate(op: mir.Aggregate, ctx: Context) -> Body:
    total, seen = _cells(op)
    body = (cf.Cell(total), *ctx.lower_all(op.body, cf.Statement))
    then = (cf.Let(op.variable, cf.Read(total)), *ctx.lower_all(op.then, cf.Statement))
    if op.function is Function.ADD:
        return (*body, *then)
    return (cf.Cell(seen), *body, cf.If(cf.Read(seen), then))


@lowering(DIALECT, mir.Collect, consumes=_FROM, produces=_TO)
def lower_collect(op: mir.Collect, ctx: Context) -> Body | None:
    if not isinstance(aggregate := ctx.inherited(_owner), mir.Aggregate):
        return ctx.decline("it is in no aggregate")
    total, seen = _cells(aggregate)
    if aggregate.function is Function.ADD:
        return (cf.Assign(total, Call(Function.ADD, (cf.Read(total), op.value))),)
    value = Var(f"{aggregate.variable}.item")
    first = (cf.Assign(total, value), cf.Assign(seen, Number(1)))
    return (
        cf.Let(value.name, op.value),
        cf.If(Call(Function.LOGICAL_NOT, (cf.Read(seen),)), first),
        cf.Assign(total, Call(aggregate.function, (cf.Read(total), value))),
    )


@lowering(DIALECT, mir.Exists, consumes=_FROM, produces=_TO)
def lower_exists(op: mir.Exists, ctx: Context) -> Body:
    search = ctx.lower_all(op.body, cf.Statement)
    return (
        cf.Cell(op.name),
        *search,
        cf.If(cf.Read(op.name), ctx.lower_all(op.then, cf.Statement)),
    )


@lowering(DIALECT, mir.Found, consumes=_FROM, produces=_TO)
def lower_found(op: mir.Found, ctx: Context) -> cf.Assign | None:
    if not isinstance(test := ctx.inherited(_owner), mir.Exists):
        return ctx.decline("it is in no existence test")
    return cf.Assign(test.name, Number(1))


@lowering(DIALECT, mir.InsertInto, consumes=_FROM, produces=_TO)
def lower_insert(op: mir.InsertInto, ctx: Context) -> SaInsert:
    return SaInsert(op.relation, op.values or (Number(0),))


def _is_delta(scan: mir.Scan) -> bool:
    return scan.version is mir.Version.DELTA


def _index(scan: mir.Scan) -> SaIndex:
    return SaIndex(scan.index.relation, scan.index.order or (0,))


def _name(cursor: mir.Cursor, further: int = 0) -> str:
    return f"{cursor.name}.{cursor.depth + further}"


def _range(cursor: mir.Cursor) -> SaRange:
    return SaRange(Var(_name(cursor)), cursor.arity, cursor.depth)


def _narrow(cursor: mir.Cursor, keys: tuple[Expr, ...]) -> tuple[list[cf.Let], SaAny]:
    """Return the statements that narrow a cursor by each key, and the test that a row is left."""
    narrowing = []
    for key in keys:
        narrowing.append(cf.Let(_name(cursor, 1), SaPrefCoop(_range(cursor), key)))
        cursor = replace(cursor, depth=cursor.depth + 1)
    return narrowing, SaAny(Var(_name(cursor)))


def _limit(
    cursors: tuple[mir.Cursor, ...], within: tuple[mir.Interval, ...]
) -> tuple[list[cf.Let], tuple[SaRange, ...]]:
    """Return the statements that keep each cursor within the intervals, and the ranges left."""
    limiting, ranges = [], []
    for cursor in cursors:
        rows = _range(cursor)
        for interval in within:
            name = f"{rows.rows.name}.within"
            limiting.append(cf.Let(name, SaWithin(rows, interval.least, interval.most)))
            rows = replace(rows, rows=Var(name))
        ranges.append(rows)
    return limiting, tuple(ranges)


def _cells(aggregate: mir.Aggregate) -> tuple[str, str]:
    return f"{aggregate.variable}.total", f"{aggregate.variable}.seen"


@inherited(root=None)
def _owner(parent: Op, field: str, above: Op | None) -> Op | None:
    """The aggregate or existence test whose body a step is in."""
    return parent if field == "body" else above


def _loop(names: tuple[str, ...], items: cf.Sequence, body: Body, ctx: Context) -> cf.For:
    owner = ctx.inherited(_owner)
    return cf.For(names, items, body, until=owner.name if isinstance(owner, mir.Exists) else None)


def _drives_first_loop(scan: mir.Scan) -> bool:
    """Tell whether slicing a scan shares out the work, with no search repeated for each slice."""
    step = scan.then
    while isinstance(step, mir.Scan | mir.Lookup | mir.Negation | mir.Bind | mir.Filter):
        step = step.then
    match step:
        case mir.CartesianJoin(_, cursor):
            return cursor.name == scan.name
        case mir.ColumnJoin(_, cursors):
            return any(cursor.name == scan.name for cursor in cursors)
    return False
