"""Computing something once for all its inputs, as a new relation in which a rule can look it up."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from srdatalog.ir.core import walk

from ..expr import Call, Expr, Function, Kind, Number, Symbol, Var, variables
from .clauses import Body, equation, lift_aggregates, map_literal
from .goals import Reach
from .ops import (
    Aggregate,
    Aggregator,
    Atom,
    Column,
    Constraint,
    Declaration,
    Item,
    Literal,
    Program,
    Rule,
    Wildcard,
)
from .schema import Schema, kind_of, uncast
from .strata import components, dependencies


class ComputedKey(NamedTuple):
    """`value` is a part of `user`, and `source` has all its variables."""

    value: Call
    user: Literal
    source: Atom


class Survey:
    """The relations of a program as it was first seen, which rewriting does not change much."""

    def __init__(self) -> None:
        self.schema = Schema()
        self._component: dict[str, list[str]] = {}

    def read(self, program: Program) -> None:
        if not self.schema.relations:
            self.schema.read(program)
            groups = components(dependencies(program, self.schema.relations))
            self._component = {name: names for names in groups for name in names}

    def recursive_with(self, heads: Iterable[Atom]) -> set[str]:
        return {name for head in heads for name in self._component.get(head.relation, ())}


def unreachable_key(body: Body, recursive: set[str]) -> ComputedKey | None:
    """Find a value that is known where a join must start, though its variables are not.

    In `r(x) :- n(x), r(x / 2).` a new row of `r` gives `x / 2`, and no lookup leads on to `x`.
    """
    atoms = [literal for literal in body if isinstance(literal, Atom)]
    equations = list(_equations(body))
    columns = [columns_of(atom) for atom in atoms]
    reach = Reach(columns, [Call(Function.EQUAL, sides) for _, sides in equations])
    reached = [reach.starting_at(names) for names in columns]
    deltas = [reached[n] for n, atom in enumerate(atoms) if atom.relation in recursive]
    for user, sides in equations:
        for known, value in (sides, sides[::-1]):
            given, inputs = variables(known), variables(value)
            if not (isinstance(value, Call) and given and inputs):
                continue
            if not deltas and any(given | inputs <= names for names in reached):
                continue  # The planner can start there.
            is_stuck = any(given <= names and not inputs <= names for names in deltas or reached)
            sources = (atom for atom, names in zip(atoms, columns, strict=True) if inputs <= names)
            if is_stuck and (source := next(sources, None)):
                return ComputedKey(value, user, _projected(source, inputs))
    return None


def key_table(
    heads: tuple[Atom, ...], body: Body, key: ComputedKey, name: str, schema: Schema
) -> list[Item]:
    """Return a relation of each value of `key` with its inputs, and the rule that uses it."""
    result, inputs = Var(name), tuple(map(Var, sorted(variables(key.value))))
    user = map_literal(key.user, lambda value: result if value == key.value else value)
    at = next(n for n, literal in enumerate(body) if literal is key.user)
    rule = Rule(heads, (*body[:at], Atom(name, (result, *inputs)), user, *body[at + 1 :]))
    return [*defined(Rule((Atom(name, (key.value, *inputs)),), (key.source,)), schema), rule]


def group_table(
    aggregate: Aggregate, atom: Atom, group: set[str], name: str, schema: Schema
) -> tuple[list[Item], Aggregate]:
    """Return a relation of each group's result, and an aggregate over the one row that it has."""
    result = Var(name)
    row = Atom(name, (*map(Var, sorted(group)), result))
    definition = Rule((row,), (_projected(atom, group), equation(result, aggregate)))
    aggregator = aggregate.aggregator
    combined = Aggregator.SUM if aggregator is Aggregator.COUNT else aggregator
    return defined(definition, schema), Aggregate(combined, result, (row,))


def defined(rule: Rule, schema: Schema) -> list[Item]:
    """Return the only rule of a new relation, after the declaration that it implies."""
    [head] = rule.heads
    kinds = schema.infer(lift_aggregates(rule).body)
    types = [(kind_of(value, kinds) or Kind.NUMBER).value for value in head.arguments]
    columns = tuple(Column(f"column{number}", type) for number, type in enumerate(types))
    return [Declaration(head.relation, columns), rule]


def columns_of(atom: Atom) -> set[str]:
    """Name what an atom binds: its variables, and a column for each computed argument."""
    return {_column(x).name for x in map(uncast, atom.arguments) if isinstance(x, Var | Call)}


def _equations(body: Body) -> Iterator[tuple[Literal, tuple[Expr, Expr]]]:
    """Yield the sides of each equation. A computed argument is equal to its column."""
    for literal in body:
        if any(isinstance(op, Aggregate) for op in walk(literal)):
            continue
        match literal:
            case Constraint(Call(Function.EQUAL, (left, right))):
                yield literal, (uncast(left), uncast(right))
            case Atom(_, arguments):
                for value in map(uncast, arguments):
                    if isinstance(value, Call):
                        yield literal, (_column(value), value)


def _column(argument: Expr) -> Var:
    return argument if isinstance(argument, Var) else Var(f"column#{id(argument)}")


def _projected(atom: Atom, names: set[str]) -> Atom:
    def kept(value: Expr) -> Expr:
        is_wanted = isinstance(value, Var) and value.name in names
        return value if is_wanted or isinstance(value, Number | Symbol) else Wildcard()

    return Atom(atom.relation, tuple(kept(uncast(value)) for value in atom.arguments))
