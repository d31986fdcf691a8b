"""Bringing a rule's body to normal form: atoms, negated atoms, constraints and `Reduce`s."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import chain, count, product
from math import prod

from srdatalog.ir.core import Op, children, walk

from ..expr import Call, Expr, Function, Var, may_fail, variables
from .ops import Aggregate, Aggregator, And, Atom, Cast, Constraint, Literal, Not, Or, Reduce, Rule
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


def is_simple(literal: Literal) -> bool:
    if isinstance(literal, Not):
        return isinstance(literal.literal, Atom)
    return not isinstance(literal, And | Or)


def equation(left: Expr, right: Expr) -> Constraint:
    place = right.location
    return Constraint(Call(Function.EQUAL, (left, right), location=place), location=place)


def map_value(value: Expr, change: Callable[[Expr], Expr]) -> Expr:
    """Apply `change` bottom-up throughout an expression, though not inside an aggregate."""
    match value:
        case Call(_, arguments):
            value = replace(value, arguments=tuple([map_value(x, change) for x in arguments]))
        case Cast(inner):
            value = replace(value, value=map_value(inner, change))
    return change(value)


def map_atom(atom: Atom, change: Callable[[Expr], Expr]) -> Atom:
    return replace(atom, arguments=tuple([map_value(x, change) for x in atom.arguments]))


def map_literal(literal: Literal, change: Callable[[Expr], Expr]) -> Literal:
    match literal:
        case Atom():
            return map_atom(literal, change)
        case Not(inner):
            return replace(literal, literal=map_literal(inner, change))
        case Constraint(condition):
            return replace(literal, condition=map_value(condition, change))
        case Reduce(target=target, body=body):
            inside = tuple(map_literal(each, change) for each in body)
            return replace(literal, target=map_value(target, change), body=inside)
    return literal


def with_replaced(rule: Rule, aggregate: Aggregate, substitute: Expr) -> Rule:
    """Replace an aggregate in a rule's heads and simple literals."""

    def change(value: Expr) -> Expr:
        return substitute if value is aggregate else value

    body = (map_literal(each, change) if is_simple(each) else each for each in rule.body)
    return Rule(tuple(map_atom(head, change) for head in rule.heads), tuple(body))


def occurrences(*ops: Op) -> Iterator[Var]:
    """Yield each use of a variable outside aggregates, in written order."""
    stack = list(reversed(ops))
    while stack:
        if isinstance(op := stack.pop(), Var):
            yield op
        elif not isinstance(op, Aggregate | Reduce):
            stack += reversed(children(op))


def outer_variables(rule: Rule) -> set[str]:
    """Return the variables by which a rule may group its aggregates."""
    return {variable.name for variable in occurrences(*rule.heads, *rule.body)}


def aggregates_in(*ops: Op) -> list[Aggregate]:
    return [each for op in ops for each in walk(op) if isinstance(each, Aggregate)]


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

    def lift(value: Expr) -> Expr:
        if not isinstance(value, Aggregate):
            return value
        name = f"{value.aggregator.value}#a{next(numbers)}"
        [inside] = alternatives(And(value.body))
        group = frozenset(variables(*inside) & outer - variables(value.target))
        reduce = Reduce(
            name, group, value.aggregator, value.target, inside, location=value.location
        )
        body.append(_localized(reduce, f"#{next(numbers)}"))
        return Var(name, location=value.location)

    for literal in rule.body:
        body.append(map_literal(literal, lift))
    heads = tuple(map_atom(head, lift) for head in rule.heads)
    return replace(rule, heads=heads, body=_with_witnesses(body))


def written_name(name: str) -> str:
    """Undo the renaming of an aggregate's variable. No written name holds a `#`."""
    return name.partition("#")[0]


def _localized(reduce: Reduce, suffix: str) -> Reduce:
    def rename(value: Expr) -> Expr:
        if isinstance(value, Var) and value.name not in reduce.group:
            return replace(value, name=value.name + suffix)
        return value

    body = tuple(map_literal(literal, rename) for literal in reduce.body)
    return replace(reduce, target=map_value(reduce.target, rename), body=body)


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
