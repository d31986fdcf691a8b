from collections.abc import Iterable
from dataclasses import replace

from srdatalog.ir.core import Context, Op, rewrite, select

from ..expr import Call, Number, Var, may_fail, variables
from .clauses import (
    aggregates_in,
    equation,
    is_simple,
    outer_variables,
    with_replaced,
)
from .computed_keys import tabulate_key
from .goals import connected
from .grouping import tabulate_groups
from .ops import (
    DIALECT,
    Atom,
    Constraint,
    Declaration,
    Directive,
    Item,
    Literal,
    Program,
    Rule,
    Wildcard,
)
from .projection import tabulate_columns
from .strata import needed_by_outputs, reads, rules_of
from .tabulation import surveyed, tabulated


@rewrite(DIALECT, Program)
def drop_unused_relations(op: Program, ctx: Context) -> Program:
    """What no output depends on need not be computed. Inputs are still read, and so checked."""
    needed = needed_by_outputs(op, rules_of(op))
    declared = needed | {item.relation for item in op.items if isinstance(item, Directive)}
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
    if len(op.body) < 2:
        return None
    in_heads = variables(*op.heads)
    for group in connected(op.body, variables):
        is_search = any(
            isinstance(value, Var | Wildcard)
            for x in group
            if isinstance(x, Atom)
            for value in x.arguments
        )
        is_apart = len(group) < len(op.body) and variables(*group).isdisjoint(in_heads)
        if is_search and is_apart and not may_fail(*group):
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
    if all(read.aggregated for read in reads(*op.body)):
        return None
    # Over nothing, `min` and `max` give no row: that must not stop a rule's other heads.
    plain = [*filter(is_simple, op.body), *(op.heads if len(op.heads) == 1 else ())]
    if not (aggregates := aggregates_in(*plain)):
        return None
    outer = outer_variables(op)
    for aggregate in aggregates:
        if not outer.isdisjoint(variables(*aggregate.body) - variables(aggregate.target)):
            ctx.decline("the aggregate shares a variable with the rule")
        elif not may_fail(aggregate) and (survey := ctx.inherited(surveyed)):
            result = Var(ctx.fresh(aggregate.aggregator.value))
            value = Atom(result.name, (result,))
            if table := survey.defined(Rule((value,), (equation(result, aggregate),))):
                rule = with_replaced(op, aggregate, result)
                return [*table, Rule(rule.heads, (value, *rule.body))]
    return None


@rewrite(DIALECT, Rule, consumes=("expr",), produces=("expr",))
def tabulate_computed_key(op: Rule, ctx: Context) -> list[Item] | None:
    """A function that cannot be undone can be written out as a relation, and that looked up."""
    computes = any(any(select(literal, Call)) for literal in op.body)
    return tabulated(op, ctx, tabulate_key) if computes else None


@rewrite(DIALECT, Rule, consumes=("expr",), produces=("expr",))
def tabulate_aggregate(op: Rule, ctx: Context) -> list[Item] | None:
    """One pass over an atom gives the aggregate of each group, however often a join comes to it."""
    return tabulated(op, ctx, tabulate_groups) if op.body and aggregates_in(op) else None


@rewrite(DIALECT, Rule, consumes=("expr",), produces=("expr",))
def tabulate_used_columns(op: Rule, ctx: Context) -> list[Item] | None:
    """Rows that differ only in columns that a rule ignores derive the same, so one is enough."""
    joins = len(reads(*op.body)) > 1
    return tabulated(op, ctx, tabulate_columns) if joins else None


def _without(rule: Rule, literals: Iterable[Op]) -> list[Literal]:
    dropped = set(map(id, literals))
    return [literal for literal in rule.body if id(literal) not in dropped]
