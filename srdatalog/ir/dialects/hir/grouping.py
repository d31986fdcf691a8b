"""Tabulating an aggregate whose groups a join may come to many times.

`sum v : e(g, v)` becomes `sum s : total(g, s)`, which is over one row or none, with
`total(g, s) :- e(g, _), s = sum v : e(g, v).`
"""

from dataclasses import replace

from srdatalog.ir.core import Context, Op, map_children

from ..expr import Call, Expr, Kind, Var, may_fail, variables
from .clauses import aggregates_in, equation, grounded, is_simple, outer_variables, with_replaced
from .ops import Aggregate, Aggregator, Atom, Item, Rule
from .schema import Schema
from .tabulation import Survey, projected

_OVER_TABLE = {Aggregator.COUNT: Aggregator.SUM}


def tabulate_groups(rule: Rule, survey: Survey, ctx: Context) -> list[Item] | None:
    outer = outer_variables(rule)
    joined = [literal for literal in rule.body if isinstance(literal, Atom)]
    is_one_pass = len(joined) == 1 and not survey.is_recursive(joined[0], rule)
    for written in aggregates_in(rule):
        aggregate, group = _grouped(written, outer - variables(written.target))
        atoms = [literal for literal in aggregate.body if isinstance(literal, Atom)]
        if not joined or (is_one_pass and group.keys() <= grounded(joined)):
            ctx.decline("the join comes to each group once")
        elif len(atoms) != 1 or not all(map(is_simple, aggregate.body)):
            ctx.decline("the aggregate is not over one atom")
        elif not group or not group.keys() <= grounded(atoms):
            ctx.decline("the groups are not those of the atom's columns")
        elif _is_a_search(aggregate, survey.schema):
            ctx.decline("a search gives the result")
        elif may_fail(written):
            ctx.decline("it may fail in a group to which the join never comes")
        else:
            result = Var(name := ctx.fresh(aggregate.aggregator.value))
            body = projected(atoms[0], set(group)), equation(result, aggregate)
            if table := survey.defined(Rule((Atom(name, (*map(Var, group), result)),), body)):
                aggregator = _OVER_TABLE.get(aggregate.aggregator, aggregate.aggregator)
                lookup = Aggregate(aggregator, result, (Atom(name, (*group.values(), result)),))
                return [*table, with_replaced(rule, written, lookup)]
    return None


def _grouped(aggregate: Aggregate, outer: set[str]) -> tuple[Aggregate, dict[str, Expr]]:
    """Name the arguments computed from outside, and map each group variable to its value."""
    group: dict[str, Expr] = {}

    def named(value: Op) -> Op:
        if isinstance(value, Call) and variables(value) <= outer:
            group[name := f"group#{len(group)}g"] = value
            return Var(name)
        return value

    body = tuple(map_children(x, named) if isinstance(x, Atom) else x for x in aggregate.body)
    group |= {name: Var(name) for name in sorted(variables(*body) & outer)}
    return replace(aggregate, body=body), group


def _is_a_search(aggregate: Aggregate, schema: Schema) -> bool:
    """The size of a range and the numbers at its ends need no pass over it."""
    match aggregate:
        case Aggregate(Aggregator.COUNT, _, (_,)):
            return True
        case Aggregate(Aggregator.MIN | Aggregator.MAX, Var(name), (atom,)):
            return schema.infer([atom]).get(name) is Kind.NUMBER
    return False
