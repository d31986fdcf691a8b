"""Tabulating a value that a join knows before it knows the variables in it.

In `r(x) :- n(x), r(x / 2).` a new row of `r` gives `x / 2`, and no lookup leads on to `x`. So the
rule becomes `r(x) :- n(x), half(h, x), r(h).` with `half(x / 2, x) :- n(x).`
"""

from collections.abc import Iterator
from itertools import dropwhile
from typing import NamedTuple

from srdatalog.ir.core import Context, transform

from ..expr import Call, Expr, Function, Var, may_fail, variables
from .clauses import Body, aggregates_in, grounded
from .goals import Reach, connected
from .ops import Atom, Constraint, Item, Literal, Rule
from .schema import uncast
from .tabulation import Survey, projected


class _Key(NamedTuple):
    """`value` is a part of `user`, and is known when just the variables `reached` are."""

    value: Call
    user: Literal
    reached: set[str]
    each_round: bool


def tabulate_key(rule: Rule, survey: Survey, ctx: Context) -> list[Item] | None:
    if any(isinstance(x, Atom) for x in dropwhile(lambda x: not may_fail(x), rule.body)):
        ctx.decline("another order of joins might reach a failure, or avoid one")
        return None
    for key in _stuck_keys(rule, survey):
        if source := _source(key, rule.body):
            name = ctx.fresh("computed")
            inputs = tuple(map(Var, sorted(variables(key.value))))
            if table := survey.defined(Rule((Atom(name, (key.value, *inputs)),), source)):
                return [*table, _looking_up(key, Atom(name, (Var(name), *inputs)), rule)]
    return None


def _stuck_keys(rule: Rule, survey: Survey) -> Iterator[_Key]:
    """A recursive rule must start at each delta. Another can start at whichever atom suits it."""
    if not (equations := list(_equations(rule.body))):
        return
    atoms = [literal for literal in rule.body if isinstance(literal, Atom)]
    columns = [
        {_column(x).name for x in map(uncast, atom.arguments) if isinstance(x, Var | Call)}
        for atom in atoms
    ]
    reach = Reach(columns, [Call(Function.EQUAL, sides) for _, sides in equations])
    starts = [reach.starting_at(names) for names in columns]
    deltas = [starts[n] for n, atom in enumerate(atoms) if survey.is_recursive(atom, rule)]
    for user, sides in equations:
        for known, value in (sides, sides[::-1]):
            given, inputs = variables(known), variables(value)
            is_needed = deltas or not any(given | inputs <= reached for reached in starts)
            if isinstance(value, Call) and given and inputs and is_needed:
                for reached in deltas or starts:
                    if given <= reached and inputs.isdisjoint(reached):
                        yield _Key(value, user, reached, each_round=bool(deltas))


def _source(key: _Key, body: Body) -> Body | None:
    """Return literals that give all inputs of a key, at no more cost than the join has anyway."""
    inputs = variables(key.value)
    for literal in body:
        if isinstance(literal, Atom) and inputs <= grounded([literal]):
            return (projected(literal, inputs),)
    others = [literal for literal in body if literal is not key.user]
    apart = [x for x in others if _is_plain(x) and variables(x).isdisjoint(key.reached)]
    groups = (group for group in connected(apart, variables) if inputs & variables(*group))
    source = tuple(literal for group in groups for literal in group)
    names = variables(*source)
    if sum(isinstance(literal, Atom) for literal in source) > 1:
        is_restricted = any(names & variables(x) for x in others if x not in source)
        if is_restricted or not key.each_round:
            return None
    return source if inputs | names <= grounded(source) else None


def _looking_up(key: _Key, row: Atom, rule: Rule) -> Rule:
    user = transform(key.user, Call, lambda call: row.arguments[0] if call == key.value else None)
    at = rule.body.index(key.user)
    return Rule(rule.heads, (*rule.body[:at], row, user, *rule.body[at + 1 :]))


def _equations(body: Body) -> Iterator[tuple[Literal, tuple[Expr, Expr]]]:
    """Yield the sides of each equation. A computed argument is equal to its column."""
    for literal in filter(_is_plain, body):
        match literal:
            case Constraint(Call(Function.EQUAL, (left, right))):
                yield literal, (uncast(left), uncast(right))
            case Atom(_, arguments):
                for value in map(uncast, arguments):
                    if isinstance(value, Call):
                        yield literal, (_column(value), value)


def _is_plain(literal: Literal) -> bool:
    return not may_fail(literal) and not aggregates_in(literal)


def _column(argument: Expr) -> Var:
    return argument if isinstance(argument, Var) else Var(f"column#{id(argument)}")
