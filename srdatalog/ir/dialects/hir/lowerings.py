"""From `hir` to `mir`. A rule passes through the lowerings on `Rule` from top to bottom."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import count

from srdatalog.ir.core import Context, lowering, select, transform

from .. import mir
from ..expr import Call, Expr, Function, Kind, Number, Symbol, Var
from . import clauses
from .goals import ORDERINGS
from .joins import plan_rule
from .ops import (
    DIALECT,
    And,
    Atom,
    Cast,
    Literal,
    Program,
    Reduce,
    Rule,
    Stratum,
    Wildcard,
)
from .schema import Schema, kind_of
from .strata import components, dependencies, needed_by_outputs, rules_of

_FOR_SYMBOLS = {
    Function.MINIMUM: Function.SYMBOL_MINIMUM,
    Function.MAXIMUM: Function.SYMBOL_MAXIMUM,
}


@lowering(DIALECT, Program, produces=("hir", "mir"))
def stratify(op: Program, ctx: Context) -> mir.Program:
    """Complete each relation after those it depends on, and index it as its readers need."""
    schema = ctx.state(Schema)
    schema.read(op)
    rules = defaultdict(list)
    for rule in _rules_to_run(op):
        rules[rule.heads[0].relation].append(rule)
    groups = components(dependencies(rules_of(op), schema.relations))
    strata = ctx.lower_all(
        [
            Stratum(tuple(names), tuple(r for name in names for r in rules[name]))
            for names in groups
        ],
        mir.Stratum,
    )
    orders = {
        name: {tuple(range(len(each.columns))): None} for name, each in schema.relations.items()
    }
    for scan in (scan for stratum in strata for scan in select(stratum, mir.Scan)):
        orders[scan.index.relation][scan.index.order] = None
    relations = [mir.Relation(name, schema.columns(name), tuple(orders[name])) for name in orders]
    return mir.Program(tuple(relations), strata)


def _rules_to_run(program: Program) -> Iterator[Rule]:
    """Yield a rule for each head. What no output needs must not fail, or count without end.

    That holds whichever rewrites have run, so such a rule is left out if it computes anything.
    """
    rules = rules_of(program)
    possible = [each for rule in rules for each in clauses.possible_alternatives(rule)]
    needed = needed_by_outputs(program, possible)
    for rule in rules:
        for head in rule.heads:
            if head.relation in needed or not any(select(rule, Call)):
                yield rule if len(rule.heads) == 1 else replace(rule, heads=(head,))


@lowering(DIALECT, Stratum, produces=("mir",))
def separate_recursion(op: Stratum, ctx: Context) -> mir.Stratum:
    """Pipelines that start from a delta are repeated; the others, and the facts, run once."""
    facts = defaultdict(list)
    base: list[mir.InsertFacts | mir.ExecutePipeline] = []
    repeated = []
    for rule in op.rules:
        [head] = rule.heads
        row = tuple(value.value for value in head.arguments if isinstance(value, Number | Symbol))
        if not rule.body and len(row) == len(head.arguments):
            facts[head.relation].append(row)
            continue
        for pipeline in ctx.lower_all(rule, mir.ExecutePipeline):
            if isinstance(scan := pipeline.first, mir.Scan) and scan.version is mir.Version.DELTA:
                repeated.append(pipeline)
            else:
                base.append(pipeline)
    base += [mir.InsertFacts(name, tuple(rows)) for name, rows in facts.items()]
    return mir.Stratum(
        op.relations, tuple(base), mir.Fixpoint(tuple(repeated)) if repeated else None
    )


@lowering(DIALECT, Rule, produces=("hir", "expr"), required=True)
def split_alternatives(op: Rule, ctx: Context) -> list[Rule] | None:
    """A rule with a disjunction derives what its alternatives derive."""
    if all(map(clauses.is_simple, op.body)):
        return ctx.decline("it has no group")
    return [Rule(op.heads, body) for body in clauses.alternatives(And(op.body))]


@lowering(DIALECT, Rule, produces=("hir", "expr"), required=True)
def lift_aggregates(op: Rule, ctx: Context) -> Rule | None:
    """An aggregate in an expression is a variable that a `Reduce` binds."""
    if not clauses.aggregates_in(op):
        return ctx.decline("it has no aggregate")
    return clauses.lift_aggregates(op)


@lowering(DIALECT, Rule, produces=("hir", "expr"), required=True)
def resolve_types(op: Rule, ctx: Context) -> Rule | None:
    """Casts have no effect, and symbols are ordered by functions of their own."""
    kinds = ctx.state(Schema).infer(op.body)

    def resolve(value: Expr) -> Expr:
        match value:
            case Cast(inner):
                return inner
            case Call(function, (first, *_)) if kind_of(first, kinds) is Kind.SYMBOL:
                if function in ORDERINGS:
                    return Call(function, (Call(Function.SYMBOL_ORDER, value.arguments), Number(0)))
                if function in _FOR_SYMBOLS:
                    return replace(value, function=_FOR_SYMBOLS[function])
        return value

    resolved = transform(op, Expr, resolve)
    return ctx.decline("nothing in it depends on a type") if resolved is op else resolved


@lowering(DIALECT, Rule, produces=("hir", "expr"), required=True)
def name_arguments(op: Rule, ctx: Context) -> Rule | None:
    """`r(x - 1)` means `t = x - 1, r(t)`, which leaves the planner free to start at either end."""
    numbers = count(1)

    def flatten(body: clauses.Body) -> clauses.Body:
        flat: list[Literal] = []
        for literal in body:
            if isinstance(literal, Reduce):
                literal = replace(literal, body=flatten(literal.body))
            elif isinstance(literal, Atom):
                arguments = list(literal.arguments)
                for column, value in enumerate(arguments):
                    is_result = isinstance(value, Var) and value.name in results
                    if is_result or not isinstance(value, Var | Number | Symbol | Wildcard):
                        arguments[column] = Var(f"argument#{next(numbers)}t")
                        flat.append(clauses.equation(arguments[column], value))
                literal = replace(literal, arguments=tuple(arguments))
            flat.append(literal)
        return tuple(flat)

    results = {literal.variable for literal in op.body if isinstance(literal, Reduce)}
    body = flatten(op.body)
    return Rule(op.heads, body) if next(numbers) > 1 else ctx.decline("its arguments are plain")


@lowering(DIALECT, Rule, produces=("mir", "expr"))
def plan_joins(op: Rule, ctx: Context) -> list[mir.ExecutePipeline]:
    """A new row needs a new row in one of its recursive atoms, so there is a pipeline for each."""
    stratum = ctx.enclosing(Stratum)
    growing = frozenset(stratum.relations if stratum else ())
    kinds = ctx.state(Schema).infer(op.body)
    recursive = [n for n, x in enumerate(op.body) if isinstance(x, Atom) and x.relation in growing]
    deltas: list[int | None] = [*recursive] or [None]
    return [mir.ExecutePipeline(plan_rule(op, growing, delta, kinds)) for delta in deltas]
