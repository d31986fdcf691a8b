"""From `expr`, `iir.cf` and `relation.sorted_array` to C: mostly calls into the runtime."""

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
    Address,
    Array,
    Assign,
    Break,
    Call,
    Declare,
    Evaluate,
    Expression,
    For,
    Function,
    Global,
    If,
    Integer,
    Item,
    Name,
    Statement,
    String,
    Table,
    Task,
    Type,
    While,
)

_EXPR, _CF, _SA = ("expr",), ("iir.cf",), ("relation.sorted_array",)


@dataclass
class _Hoisted:
    symbols: dict[bytes, int] = field(default_factory=dict)
    definitions: list[Global | Table | Function | Task] = field(default_factory=list)
    setup: list[Statement] = field(default_factory=list)
    hints: defaultdict[str, list[Declare]] = field(default_factory=lambda: defaultdict(list))


def _call(function: str, *arguments: Expression | int) -> Call:
    return Call(Name(function), tuple(Integer(x) if isinstance(x, int) else x for x in arguments))


def _value(op: Op, ctx: Context) -> Expression:
    return ctx.lower(op, Expression)


def _variable(name: str, ctx: Context) -> str:
    return ctx.state(Names).of("v", name)


def _cell(name: str, ctx: Context) -> Item:
    return Item(Name(_variable(name, ctx)))


def _relation(name: str, ctx: Context) -> Name:
    return Name(ctx.state(Names).of("r", name))


def _range(op: sa.SaRange, ctx: Context) -> tuple[Expression, int, int]:
    return _value(op.rows, ctx), op.arity, op.depth


def _encoded(value: int | bytes, ctx: Context) -> int:
    symbols = ctx.state(_Hoisted).symbols
    return symbols.setdefault(value, len(symbols)) if isinstance(value, bytes) else value


@lowering(DIALECT, expr.Number, consumes=_EXPR)
@lowering(DIALECT, expr.Symbol, consumes=_EXPR)
def lower_constant(op: expr.Number | expr.Symbol, ctx: Context) -> Integer:
    return Integer(_encoded(op.value, ctx))


@lowering(DIALECT, expr.Var, consumes=_EXPR)
def lower_var(op: expr.Var, ctx: Context) -> Name:
    return Name(_variable(op.name, ctx))


@lowering(DIALECT, expr.Call, consumes=_EXPR)
def lower_call(op: expr.Call, ctx: Context) -> Call:
    arguments = ctx.lower_all(op.arguments, Expression)
    name = f"fn_{op.function.name.lower()}"
    if op.function.is_partial:
        return _call(name, ctx.state(Faults).add(op), *arguments)
    if op.function.is_variadic:
        return _call(name, len(arguments), Array(arguments))
    return _call(name, *arguments)


@lowering(DIALECT, cf.Module, consumes=_CF)
def lower_module(op: cf.Module, ctx: Context) -> Module:
    body, hoisted = ctx.lower_all(op.body, Statement), ctx.state(_Hoisted)
    faults = tuple(ctx.state(Faults).all)
    return Module(
        tuple(hoisted.symbols), tuple(hoisted.definitions), tuple(hoisted.setup), body, faults
    )


@lowering(DIALECT, cf.Block, consumes=_CF)
def lower_block(op: cf.Block, ctx: Context) -> Evaluate:
    function = Function(ctx.state(Names).new("derive", op.label), ctx.lower_all(op.body, Statement))
    ctx.state(_Hoisted).definitions.append(function)
    return Evaluate(_call(function.name))


@lowering(DIALECT, cf.Let, consumes=_CF)
def lower_let(op: cf.Let, ctx: Context) -> Declare:
    kind = Type.RANGE if isinstance(op.value, sa.RangeExpr) else Type.VALUE
    return Declare(kind, _variable(op.name, ctx), _value(op.value, ctx))


@lowering(DIALECT, cf.Cell, consumes=_CF)
def lower_cell(op: cf.Cell, ctx: Context) -> Declare:
    return Declare(Type.CELL, _variable(op.name, ctx), Integer(0))


@lowering(DIALECT, cf.Read, consumes=_CF)
def lower_read(op: cf.Read, ctx: Context) -> Item:
    return _cell(op.cell, ctx)


@lowering(DIALECT, cf.Assign, consumes=_CF)
def lower_assign(op: cf.Assign, ctx: Context) -> Assign:
    return Assign(_cell(op.cell, ctx), _value(op.value, ctx))


@lowering(DIALECT, cf.If, consumes=_CF)
def lower_if(op: cf.If, ctx: Context) -> If:
    return If(_value(op.condition, ctx), ctx.lower_all(op.body, Statement))


@lowering(DIALECT, cf.While, consumes=_CF)
def lower_while(op: cf.While, ctx: Context) -> While:
    return While(ctx.lower_all(op.conditions, Expression), ctx.lower_all(op.body, Statement))


@lowering(DIALECT, cf.For, consumes=_CF + _SA)
def lower_parallel_loop(op: cf.For, ctx: Context) -> Evaluate | None:
    """The body sees no outer name, so it can be a function that each thread calls."""
    if not isinstance(op.items, sa.SaSlices):
        return ctx.decline("it is not over slices")
    [name] = op.names
    rows, body = ctx.lower_all(op.items, Expression), ctx.lower_all(op.body, Statement)
    task = Task(ctx.state(Names).new("task", name), _variable(name, ctx), body)
    ctx.state(_Hoisted).definitions.append(task)
    return Evaluate(_call("for_slices", Address(Name(task.name)), *rows))


@lowering(DIALECT, cf.For, consumes=_CF + _SA)
def lower_loop(op: cf.For, ctx: Context) -> list[Statement] | None:
    """The hints that follow this loop's key start afresh each time that it is entered."""
    state = ctx.state(Names).new("loop", op.names[0])
    loop = Address(Name(state))
    values = [(Type.VALUE, _call("column", loop, offset)) for offset in range(len(op.names))]
    match op.items:
        case sa.SaRuns(index):
            kind, advance = Type.RUNS, "next_run"
            values = [(Type.RANGE, _call("this_run", loop, len(index.order)))]
        case sa.SaGroups():
            kind, advance = Type.LOOP, "next_key"
            values[1] = Type.RANGE, _call("turn", loop)
        case sa.SaKeys(_, descending):
            kind, advance = Type.LOOP, "previous_key" if descending else "next_key"
        case sa.SaRows():
            kind, advance = Type.LOOP, "next_row"
        case _:
            return ctx.decline("it is not over a range or an index")
    start = Declare(kind, state, _value(op.items, ctx))
    body: list[Statement] = [
        Declare(of, _variable(name, ctx), value)
        for name, (of, value) in zip(op.names, values, strict=True)
    ]
    body += ctx.lower_all(op.body, Statement)
    if op.until is not None:
        body.append(Break(_cell(op.until, ctx)))
    return [
        *ctx.state(_Hoisted).hints.pop(op.names[0], ()),
        For(start, _call(advance, loop), tuple(body)),
    ]


@lowering(DIALECT, sa.SaRelation, consumes=_SA)
def lower_relation(op: sa.SaRelation, ctx: Context) -> list[Statement]:
    """Relations are set up before the inputs are read into them, so nothing is left here."""
    hoisted, relation = ctx.state(_Hoisted), _relation(op.name, ctx)
    kinds = "".join(kind.value[0] for kind in op.kinds)
    made = [
        (
            Type.RELATION,
            relation,
            _call("new_relation", String(op.name.encode()), String(kinds.encode())),
        )
    ]
    for order in op.orders:
        index = lower_index(sa.SaIndex(op.name, order), ctx)
        made.append(
            (Type.INDEX, index, _call("new_index", relation, Array(tuple(map(Integer, order)))))
        )
    hoisted.definitions += [Global(kind, name.identifier) for kind, name, _ in made]
    hoisted.setup += [Assign(name, value) for _, name, value in made]
    return []


@lowering(DIALECT, sa.SaIndex, consumes=_SA)
def lower_index(op: sa.SaIndex, ctx: Context) -> Name:
    return Name(ctx.state(Names).of("i", op.relation, op.order))


@lowering(DIALECT, sa.SaPrepare, consumes=_SA)
def lower_prepare(op: sa.SaPrepare, ctx: Context) -> Evaluate:
    return Evaluate(_call("prepare", _value(op.index, ctx), int(op.complete)))


@lowering(DIALECT, sa.SaRoot, consumes=_SA)
def lower_root(op: sa.SaRoot, ctx: Context) -> Call:
    return _call("root", _value(op.index, ctx), len(op.index.order))


@lowering(DIALECT, sa.SaRuns, consumes=_SA)
def lower_runs(op: sa.SaRuns, ctx: Context) -> Call:
    return _call("runs", _value(op.index, ctx))


@lowering(DIALECT, sa.SaDelta, consumes=_SA)
def lower_delta(op: sa.SaDelta, ctx: Context) -> Call:
    return _call("delta", _relation(op.relation, ctx))


@lowering(DIALECT, sa.SaPrefCoop, consumes=_SA)
def lower_narrow(op: sa.SaPrefCoop, ctx: Context) -> Call:
    return _call("narrow", *_range(op.range, ctx), _value(op.key, ctx))


@lowering(DIALECT, sa.SaHint, consumes=_SA)
def lower_hint(op: sa.SaHint, ctx: Context) -> Call:
    hint, (rows, arity, depth) = ctx.state(Names).new("hint", op.key.name), _range(op.range, ctx)
    ctx.state(_Hoisted).hints[op.key.name].append(Declare(Type.HINT, hint, _call("start", rows)))
    return _call("resume", rows, arity, depth, _value(op.key, ctx), Name(hint))


@lowering(DIALECT, sa.SaWithin, consumes=_SA)
def lower_within(op: sa.SaWithin, ctx: Context) -> Call:
    return _call("within", *_range(op.range, ctx), _value(op.least, ctx), _value(op.most, ctx))


@lowering(DIALECT, sa.SaDegree, consumes=_SA)
def lower_degree(op: sa.SaDegree, ctx: Context) -> Call:
    return _call("degree", _value(op.range.rows, ctx), op.range.arity)


@lowering(DIALECT, sa.SaAny, consumes=_SA)
def lower_any(op: sa.SaAny, ctx: Context) -> Call:
    return _call("any_row", _value(op.rows, ctx))


@lowering(DIALECT, sa.SaSlices, consumes=_SA)
def lower_slices(op: sa.SaSlices, ctx: Context) -> tuple[Expression, Integer]:
    """What is to be sliced is passed as two arguments."""
    return _value(op.rows, ctx), Integer(op.arity)


@lowering(DIALECT, sa.SaGroups, consumes=_SA)
@lowering(DIALECT, sa.SaRows, consumes=_SA)
def lower_read_range(op: sa.SaGroups | sa.SaRows, ctx: Context) -> Call:
    return _call("over", *_range(op.range, ctx))


@lowering(DIALECT, sa.SaKeys, consumes=_SA)
def lower_keys(op: sa.SaKeys, ctx: Context) -> Call:
    loops = [_call("over", *_range(each, ctx)) for each in op.ranges]
    while len(loops) > 1:  # A tournament, which nests less deeply than a chain.
        loops = [*loops[2:], _call("smaller", *loops[:2])]
    return loops[0]


@lowering(DIALECT, sa.SaInsert, consumes=_SA)
def lower_insert(op: sa.SaInsert, ctx: Context) -> Evaluate:
    row = Array(ctx.lower_all(op.values, Expression))
    return Evaluate(
        _call("insert", _relation(op.relation, ctx), Name("thread"), len(op.values), row)
    )


@lowering(DIALECT, sa.SaInsertRows, consumes=_SA)
def lower_insert_rows(op: sa.SaInsertRows, ctx: Context) -> Evaluate:
    values = tuple(_encoded(value, ctx) for row in op.rows for value in row)
    table = Table(ctx.state(Names).new("facts", op.relation), values)
    ctx.state(_Hoisted).definitions.append(table)
    return Evaluate(
        _call("insert_rows", _relation(op.relation, ctx), Name(table.name), len(op.rows))
    )


@lowering(DIALECT, sa.SaCommit, consumes=_SA)
def lower_commit(op: sa.SaCommit, ctx: Context) -> Evaluate:
    return Evaluate(_call("commit", _relation(op.relation, ctx)))
