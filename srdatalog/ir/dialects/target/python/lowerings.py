"""From `expr`, `iir.cf` and `relation.sorted_array` to Python: mostly calls into `runtime`."""

from collections import defaultdict
from dataclasses import dataclass, field

from srdatalog.ir.core import Context, Op, lowering

from ... import expr
from ...iir import cf
from ...relation import sorted_array as sa
from ..emission import Faults, Names
from .module import Module
from .ops import (
    DIALECT,
    Assign,
    Break,
    Call,
    Constant,
    Evaluate,
    Expression,
    For,
    Function,
    If,
    Item,
    Name,
    Statement,
    Tuple,
    While,
)

_EXPR, _CF, _SA = ("expr",), ("iir.cf",), ("relation.sorted_array",)


@dataclass
class _Hoisted:
    functions: list[Function] = field(default_factory=list)
    hints: defaultdict[str, list[Assign]] = field(default_factory=lambda: defaultdict(list))


def _call(function: str, *arguments: Expression) -> Call:
    return Call(Name(function), arguments)


def _value(op: Op, ctx: Context) -> Expression:
    return ctx.lower(op, Expression)


def _variable(name: str, ctx: Context) -> Name:
    return Name(ctx.state(Names).of("v", name))


def _relation(name: str, ctx: Context) -> Name:
    return Name(ctx.state(Names).of("r", name))


def _range(op: sa.SaRange, ctx: Context) -> tuple[Expression, Constant]:
    return _value(op.rows, ctx), Constant(op.depth)


@lowering(DIALECT, expr.Number, consumes=_EXPR)
@lowering(DIALECT, expr.Symbol, consumes=_EXPR)
def lower_constant(op: expr.Number | expr.Symbol, ctx: Context) -> Constant:
    return Constant(op.value)


@lowering(DIALECT, expr.Var, consumes=_EXPR)
def lower_var(op: expr.Var, ctx: Context) -> Name:
    return _variable(op.name, ctx)


@lowering(DIALECT, expr.Call, consumes=_EXPR)
def lower_call(op: expr.Call, ctx: Context) -> Call:
    arguments = ctx.lower_all(op.arguments, Expression)
    name = op.function.name.lower()
    if op.function.is_partial:
        return _call("attempt", Constant(ctx.state(Faults).add(op)), Name(name), *arguments)
    return _call(name, *arguments)


@lowering(DIALECT, cf.Module, consumes=_CF)
def lower_module(op: cf.Module, ctx: Context) -> Module:
    body = ctx.lower_all(op.body, Statement)
    return Module(tuple(ctx.state(_Hoisted).functions), body, tuple(ctx.state(Faults).all))


@lowering(DIALECT, cf.Block, consumes=_CF)
def lower_block(op: cf.Block, ctx: Context) -> Evaluate:
    function = Function(ctx.state(Names).new("derive", op.label), ctx.lower_all(op.body, Statement))
    ctx.state(_Hoisted).functions.append(function)
    return Evaluate(_call(function.name))


@lowering(DIALECT, cf.Let, consumes=_CF)
def lower_let(op: cf.Let, ctx: Context) -> Assign:
    return Assign(_variable(op.name, ctx), _value(op.value, ctx))


@lowering(DIALECT, cf.Cell, consumes=_CF)
def lower_cell(op: cf.Cell, ctx: Context) -> Assign:
    return Assign(_variable(op.name, ctx), _call("box"))


@lowering(DIALECT, cf.Read, consumes=_CF)
def lower_read(op: cf.Read, ctx: Context) -> Item:
    return Item(_variable(op.cell, ctx))


@lowering(DIALECT, cf.Assign, consumes=_CF)
def lower_assign(op: cf.Assign, ctx: Context) -> Assign:
    return Assign(Item(_variable(op.cell, ctx)), _value(op.value, ctx))


@lowering(DIALECT, cf.If, consumes=_CF)
def lower_if(op: cf.If, ctx: Context) -> If:
    return If(_value(op.condition, ctx), ctx.lower_all(op.body, Statement))


@lowering(DIALECT, cf.While, consumes=_CF)
def lower_while(op: cf.While, ctx: Context) -> While:
    return While(ctx.lower_all(op.conditions, Expression), ctx.lower_all(op.body, Statement))


@lowering(DIALECT, cf.For, consumes=_CF)
def lower_for(op: cf.For, ctx: Context) -> list[Statement]:
    """The hints that follow this loop's key start afresh each time that it is entered."""
    names = tuple(_variable(name, ctx).identifier for name in op.names)
    items, body = _value(op.items, ctx), ctx.lower_all(op.body, Statement)
    if op.until is not None:
        body += (Break(Item(_variable(op.until, ctx))),)
    return [*ctx.state(_Hoisted).hints.pop(op.names[0], ()), For(names, items, body)]


@lowering(DIALECT, sa.SaRelation, consumes=_SA)
def lower_relation(op: sa.SaRelation, ctx: Context) -> Assign:
    declared = _call("declare", Constant(op.name), Constant(len(op.orders[0])))
    return Assign(_relation(op.name, ctx), declared)


@lowering(DIALECT, sa.SaIndex, consumes=_SA)
def lower_index(op: sa.SaIndex, ctx: Context) -> tuple[Expression, Expression]:
    """An index is passed as two arguments."""
    return _relation(op.relation, ctx), Tuple(tuple(map(Constant, op.order)))


@lowering(DIALECT, sa.SaPrepare, consumes=_SA)
def lower_prepare(op: sa.SaPrepare, ctx: Context) -> Evaluate:
    return Evaluate(_call("prepare", *ctx.lower_all(op.index, Expression), Constant(op.complete)))


@lowering(DIALECT, sa.SaRoot, consumes=_SA)
@lowering(DIALECT, sa.SaRuns, consumes=_SA)
def lower_read_index(op: sa.SaRoot | sa.SaRuns, ctx: Context) -> Call:
    return _call(
        "root" if isinstance(op, sa.SaRoot) else "runs", *ctx.lower_all(op.index, Expression)
    )


@lowering(DIALECT, sa.SaDelta, consumes=_SA)
def lower_delta(op: sa.SaDelta, ctx: Context) -> Call:
    return _call("delta", _relation(op.relation, ctx))


@lowering(DIALECT, sa.SaPrefCoop, consumes=_SA)
def lower_narrow(op: sa.SaPrefCoop, ctx: Context) -> Call:
    return _call("narrow", *_range(op.range, ctx), _value(op.key, ctx))


@lowering(DIALECT, sa.SaHint, consumes=_SA)
def lower_hint(op: sa.SaHint, ctx: Context) -> Call:
    hint = Name(ctx.state(Names).new("hint", op.key.name))
    rows, depth = _range(op.range, ctx)
    ctx.state(_Hoisted).hints[op.key.name].append(Assign(hint, _call("start", rows)))
    return _call("resume", rows, depth, _value(op.key, ctx), hint)


@lowering(DIALECT, sa.SaWithin, consumes=_SA)
def lower_within(op: sa.SaWithin, ctx: Context) -> Call:
    return _call("within", *_range(op.range, ctx), _value(op.least, ctx), _value(op.most, ctx))


@lowering(DIALECT, sa.SaDegree, consumes=_SA)
def lower_degree(op: sa.SaDegree, ctx: Context) -> Call:
    return _call("degree", _value(op.range.rows, ctx))


@lowering(DIALECT, sa.SaAny, consumes=_SA)
def lower_any(op: sa.SaAny, ctx: Context) -> Call:
    return _call("any_row", _value(op.rows, ctx))


@lowering(DIALECT, sa.SaSlices, consumes=_SA)
def lower_slices(op: sa.SaSlices, ctx: Context) -> Tuple:
    """Python has one thread, so the range stays in one piece."""
    return Tuple((_value(op.rows, ctx),))


@lowering(DIALECT, sa.SaGroups, consumes=_SA)
@lowering(DIALECT, sa.SaRows, consumes=_SA)
def lower_read_range(op: sa.SaGroups | sa.SaRows, ctx: Context) -> Call:
    return _call("groups" if isinstance(op, sa.SaGroups) else "remaining", *_range(op.range, ctx))


@lowering(DIALECT, sa.SaKeys, consumes=_SA)
def lower_keys(op: sa.SaKeys, ctx: Context) -> Call:
    choices = (Tuple(_range(each, ctx)) for each in op.ranges)
    return _call("keys_down" if op.descending else "keys", *choices)


@lowering(DIALECT, sa.SaInsert, consumes=_SA)
def lower_insert(op: sa.SaInsert, ctx: Context) -> Evaluate:
    row = Tuple(ctx.lower_all(op.values, Expression))
    return Evaluate(_call("insert", _relation(op.relation, ctx), row))


@lowering(DIALECT, sa.SaInsertRows, consumes=_SA)
def lower_insert_rows(op: sa.SaInsertRows, ctx: Context) -> Evaluate:
    return Evaluate(_call("insert_rows", _relation(op.relation, ctx), Constant(op.rows)))


@lowering(DIALECT, sa.SaCommit, consumes=_SA)
def lower_commit(op: sa.SaCommit, ctx: Context) -> Evaluate:
    return Evaluate(_call("commit", _relation(op.relation, ctx)))
