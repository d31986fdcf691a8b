from collections.abc import Iterable
from dataclasses import replace

from srdatalog.ir.core import Context, Op, rewrite

from ..expr import Call, Function, Number, Var, may_fail, variables
from .clauses import lift_aggregates
from .goals import connected
from .ops import (
    DIALECT,
    Aggregate,
    Atom,
    Column,
    Constraint,
    Declaration,
    Directive,
    Input,
    Item,
    Literal,
    Program,
    Rule,
)
from .schema import Schema
from .strata import dependencies, reads, search


@rewrite(DIALECT, Program)
def drop_unused_relations(op: Program, ctx: Context) -> Program:
    """What no output depends on need not be computed. Inputs are still read, and so checked."""
    directives = [item for item in op.items if isinstance(item, Directive)]
    outputs = [item.relation for item in directives if not isinstance(item, Input)]
    needed = search(dependencies(op, Schema(op).relations), outputs).keys()
    declared = needed | {item.relation for item in directives}
    items: list[Item] = []
    for item in op.items:
        if isinstance(item, Rule):
            heads = tuple(head for head in item.heads if head.relation in needed)
            if heads:
                items.append(item if len(heads) == len(item.heads) else replace(item, heads=heads))
        elif not isinstance(item, Declaration) or item.name in declared:
            items.append(item)
    return Program(tuple(items))


@rewrite(DIALECT, Rule)
def settle_constant_constraints(op: Rule, ctx: Context) -> list[Rule] | None:
    """A true constraint says nothing, and a rule with a false one derives nothing."""
    for literal in op.body:
        match literal:
            case Constraint(Number(0)):
                return []
            case Constraint(Number()):
                return [Rule(op.heads, tuple(each for each in op.body if each is not literal))]
    return None


@rewrite(DIALECT, Rule)
def isolate_independent_goals(op: Rule, ctx: Context) -> list[Item] | None:
    """Goals that share no variable with the rest of a rule hold or not once and for all."""
    if len(op.body) < 3:
        return None
    in_heads = variables(*op.heads)
    for group in connected(op.body, variables):
        is_part = 1 < len(group) < len(op.body) and any(isinstance(x, Atom) for x in group)
        if is_part and variables(*group).isdisjoint(in_heads) and not may_fail(*group):
            holds = Atom(ctx.fresh("holds"), ())
            rest = _without(op, group)
            return [
                Declaration(holds.relation, ()),
                Rule((holds,), tuple(group)),
                Rule(op.heads, (holds, *rest)),
            ]
    return None


@rewrite(DIALECT, Rule, consumes=("expr",), produces=("expr",))
def hoist_aggregate(op: Rule, ctx: Context) -> list[Item] | None:
    """An aggregate that depends on nothing in its rule has one value, so compute it once."""
    for literal in op.body:
        match literal:
            case Constraint(Call(Function.EQUAL, (Var() as result, Aggregate() as aggregate))):
                rest = _without(op, [literal])
            case _:
                continue
        free = variables(*aggregate.body) - variables(aggregate.target)
        if not free.isdisjoint(variables(result, *op.heads, *rest)):
            ctx.decline("the aggregate shares a variable with the rule")
        elif any(reads(*rest)) and not may_fail(aggregate) and (program := ctx.enclosing(Program)):
            value = Atom(ctx.fresh(aggregate.aggregator.value), (result,))
            definition = Rule((value,), (literal,))
            kind = Schema(program).infer(lift_aggregates(definition).body)[result.name]
            return [
                Declaration(value.relation, (Column("value", kind.value),)),
                definition,
                Rule(op.heads, tuple(value if each is literal else each for each in op.body)),
            ]
    return None


def _without(rule: Rule, literals: Iterable[Op]) -> list[Literal]:
    dropped = set(map(id, literals))
    return [literal for literal in rule.body if id(literal) not in dropped]
