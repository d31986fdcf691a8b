"""Bringing a rule's body to normal form: atoms, negated atoms, constraints and `Reduce`s."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import chain, count, product
from math import prod

from srdatalog.ir.core import Op, analysis, children, select, transform

from ..expr import Call, Expr, Function, Var, may_fail, variables
from ..expr.analyses import constant
from .ops import Aggregate, Aggregator, And, Atom, Constraint, Literal, Not, Or, Reduce, Rule
from .schema import uncast

Body = tuple[Literal, ...]
MAX_ALTERNATIVES = 4096

_PAIRS = (
    (Function.EQUAL, Function.NOT_EQUAL),
    (Function.LESS, Function.GREATER_EQUAL),
    (Function.GREATER, Function.LESS_EQUAL),
)
_OPPOSITE = dict(_PAIRS) | {right: left for left, right in _PAIRS}


def count_alternatives(literal: Literal, negated: bool = False) -> int:
    match literal:
        case Not(inner):
            return count_alternatives(inner, not negated)
        case And(parts) | Or(parts):
            counts = [count_alternatives(part, negated) for part in parts]
            return prod(counts) if isinstance(literal, And) != negated else sum(counts)
    return 1


def alternatives(literal: Literal, negated: bool = False) -> list[Body]:
    """Multiply out disjunctions, and push negation down to the atoms. Written order is kept."""
    match literal:
        case Not(inner):
            return alternatives(inner, not negated)
        case And(parts) | Or(parts):
            options = [alternatives(part, negated) for part in parts]
            if isinstance(literal, And) != negated:
                return [tuple(chain(*choice)) for choice in product(*options)]
            if negated:  # What precedes a division in a negated group still guards it.
                for at, part in enumerate(parts):
                    guards = [x for x in parts[:at] if isinstance(x, Atom | Constraint)]
                    if guards and may_fail(part):
                        options[at] = [(*guards, *body) for body in options[at]]
            return list(chain(*options))
        case Constraint(Call(function) as call) if negated and function in _OPPOSITE:
            return [(replace(literal, condition=replace(call, function=_OPPOSITE[function])),)]
        case Constraint(condition) if negated:
            return [(replace(literal, condition=Call(Function.LOGICAL_NOT, (condition,))),)]
    return [(Not(literal, location=literal.location) if negated else literal,)]


def possible_alternatives(rule: Rule) -> list[Rule]:
    """Return the alternatives of a rule that have no constraint which is constant and false."""
    if not rule.body:  # A program may hold facts by the thousand.
        return [rule]
    return [
        Rule(rule.heads, body)
        for body in alternatives(And(rule.body))
        if not any(isinstance(x, Constraint) and constant(x.condition) == 0 for x in body)
    ]


def is_simple(literal: Literal) -> bool:
    if isinstance(literal, Not):
        return isinstance(literal.literal, Atom)
    return not isinstance(literal, And | Or)


def equation(left: Expr, right: Expr) -> Constraint:
    place = right.location
    return Constraint(Call(Function.EQUAL, (left, right), location=place), location=place)


def with_replaced(rule: Rule, aggregate: Aggregate, value: Expr) -> Rule:
    return transform(rule, Aggregate, lambda each: value if each is aggregate else None)


def occurrences(*ops: Op) -> list[Var]:
    """Return each use of a variable outside aggregates, in written order."""
    return [use for op in ops for use in ((op,) if isinstance(op, Var) else _occurrences_in(op))]


@analysis
def _occurrences_in(op: Op) -> list[Var]:
    return [] if isinstance(op, Aggregate | Reduce) else occurrences(*children(op))


def outer_variables(rule: Rule) -> set[str]:
    """Return the variables by which a rule may group its aggregates."""
    return {variable.name for variable in occurrences(*rule.heads, *rule.body)}


def aggregates_in(*ops: Op) -> list[Aggregate]:
    return [each for op in ops for each in select(op, Aggregate)]


def grounded(body: Iterable[Literal], given: Iterable[str] = ()) -> set[str]:
    """Return the variables that a normal body binds: by an atom, an equation or an aggregate."""
    bound = set(given)
    bindings: list[tuple[str, set[str] | frozenset[str]]] = []
    for literal in body:
        match literal:
            case Atom(_, arguments):
                bound |= {x.name for x in map(uncast, arguments) if isinstance(x, Var)}
            case Constraint(Call(Function.EQUAL, (left, right))):
                for name, value in ((uncast(left), right), (uncast(right), left)):
                    if isinstance(name, Var):
                        bindings.append((name.name, variables(value)))
            case Reduce(variable, group):
                bindings.append((variable, group))
    while new := {name for name, needs in bindings if needs <= bound} - bound:
        bound |= new
    return bound


def lift_aggregates(rule: Rule) -> Rule:
    """Turn each aggregate of a rule without disjunctions into a `Reduce` before its literal."""
    outer = outer_variables(rule)
    numbers = count(1)
    body: list[Literal] = []

    def lift(value: Aggregate) -> Var:
        name = f"{value.aggregator.value}#a{next(numbers)}"
        [inside] = alternatives(And(value.body))
        group = frozenset(variables(*inside) & outer - variables(value.target))
        reduce = Reduce(name, group, value.aggregator, value.target, inside)
        body.append(_localized(reduce, f"#{next(numbers)}"))
        return Var(name)

    for literal in rule.body:
        body.append(transform(literal, Aggregate, lift))
    heads = tuple(transform(head, Aggregate, lift) for head in rule.heads)
    return replace(rule, heads=heads, body=_with_witnesses(body))


def written_name(name: str) -> str:
    """Undo the renaming of an aggregate's variable. No written name holds a `#`."""
    return name.partition("#")[0]


def _localized(reduce: Reduce, suffix: str) -> Reduce:
    return transform(reduce, Var, lambda x: x if x.name in reduce.group else Var(x.name + suffix))


def _with_witnesses(body: list[Literal]) -> Body:
    """Bind the variables that only the body of a `min` or `max` mentions in an atom.

    They take their values from the rows at which the extreme is reached, so the rule joins
    that body once more, and asks for the target to equal the result.
    """
    reduces = [literal for literal in body if isinstance(literal, Reduce)]
    for reduce in reduces:
        bound = grounded(body, [each.variable for each in reduces])
        witnesses = reduce.group - bound
        is_extreme = reduce.aggregator in (Aggregator.MIN, Aggregator.MAX)
        if is_extreme and witnesses and witnesses <= grounded(reduce.body, bound):
            position = body.index(reduce)
            body[position] = _localized(replace(reduce, group=reduce.group - witnesses), "#w")
            # The join guards each use of a witness, unless it needs those guards itself.
            uses = [n for n in range(position) if witnesses & variables(body[n])]
            at = uses[0] if uses and not may_fail(reduce) else position + 1
            body[at:at] = [*reduce.body, equation(Var(reduce.variable), reduce.target)]
    return tuple(body)
