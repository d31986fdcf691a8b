"""Checking one rule: its shape, then the grounding and the types of each alternative."""

from collections.abc import Iterable, Iterator, Mapping

from srdatalog.ir.core import Op, VerificationError, children, walk

from ..expr import Call, Expr, Function, Kind, Number, Symbol, Var
from .clauses import (
    MAX_ALTERNATIVES,
    aggregates_in,
    alternatives,
    count_alternatives,
    grounded,
    lift_aggregates,
    occurrences,
    written_name,
)
from .ops import Aggregate, Aggregator, And, Atom, Cast, Reduce, Rule, Wildcard
from .schema import Schema, kind_of
from .spelling import Declared, Spelling

Errors = Iterator[VerificationError]

# Soufflé takes these functions on another kind of argument, too.
_OVERLOADS = {
    Function.ADD: (Kind.SYMBOL, "+ on symbols", "join them with cat(a, b)"),
    Function.TO_NUMBER: (Kind.NUMBER, "to_number of a number", "leave out to_number"),
    Function.TO_STRING: (Kind.SYMBOL, "to_string of a symbol", "leave out to_string"),
}


def error(op: Op, code: str, message: str, hint: str | None = None) -> VerificationError:
    return VerificationError(op=op, code=code, message=message, hint=hint)


def undeclared_relation(op: Op, name: str, schema: Declared) -> Errors:
    if name not in schema.relations:
        hint = schema.relation_names.hint(name, f"declare it: .decl {name}(...)")
        yield error(op, "undeclared-relation", f"relation {name} is not declared", hint)


def unknown_type(op: Op, name: str, schema: Declared) -> Errors:
    if name in ("float", "unsigned"):
        yield error(op, "unsupported", f"the type {name} is not supported", "use number")
    elif name not in schema.kinds and name not in schema.types:
        hint = schema.type_names.hint(name, "use number or symbol, or declare it with .type")
        yield error(op, "undeclared-type", f"type {name} is not declared", hint)


def rule_errors(rule: Rule, schema: Declared) -> Errors:
    if not rule.body and all(_is_plain_fact(head, schema) for head in rule.heads):
        return  # A program may hold these by the thousand.
    ops = list(walk(rule))
    for op in ops:
        yield from _name_errors(op, schema)
    yield from _wildcard_errors(rule, ops)
    aggregates = aggregates_in(rule)
    if unsupported := list(_shape_errors(rule, aggregates)):
        yield from unsupported
        return
    for body in alternatives(And(rule.body)):
        for head in rule.heads:
            clause = Rule((head,), body)
            clause = lift_aggregates(clause) if aggregates else clause
            yield from _grounding_errors(clause)
            kinds, parts = schema.infer(clause.body), list(walk(clause))
            # After an overload, the kinds around it are not those that its author meant.
            overloads = [found for op in parts for found in _overload_errors(op, kinds)]
            yield from overloads or (x for op in parts for x in _type_errors(op, kinds, schema))


def _is_plain_fact(head: Atom, schema: Schema) -> bool:
    pairs = schema.expected(head)
    fits = (isinstance(value, Number if kind is Kind.NUMBER else Symbol) for value, kind in pairs)
    return 0 < len(pairs) == len(head.arguments) and all(fits)


def _name_errors(op: Op, schema: Declared) -> Errors:
    if isinstance(op, Cast):
        yield from unknown_type(op, op.type, schema)
    if isinstance(op, Atom):
        yield from undeclared_relation(op, op.relation, schema)
        declared = schema.relations.get(op.relation)
        if declared and (wanted := len(declared.columns)) != len(op.arguments):
            count = f"{wanted} argument{'s' * (wanted != 1)}"
            columns = ", ".join(f"{column.name}: {column.type}" for column in declared.columns)
            message = f"{op.relation} takes {count}, not {len(op.arguments)}"
            yield error(op, "arity", message, f"it is declared as {op.relation}({columns})")


def _wildcard_errors(rule: Rule, ops: list[Op]) -> Errors:
    for op in ops:
        if not isinstance(op, Atom) or any(op is head for head in rule.heads):
            for child in children(op):
                if isinstance(child, Wildcard):
                    message = "_ has no value, so it can only be an argument of an atom in the body"
                    yield error(child, "ungrounded", message)


def _shape_errors(rule: Rule, aggregates: list[Aggregate]) -> Errors:
    if count_alternatives(And(rule.body)) > MAX_ALTERNATIVES:
        message = f"this rule multiplies out to more than {MAX_ALTERNATIVES} alternatives"
        yield error(rule, "too-complex", message, "move a disjunction into a relation of its own")
    hint = "move it into a relation of its own"
    for aggregate in aggregates:
        if count_alternatives(And(aggregate.body)) != 1:
            message = "a disjunction in an aggregate is not supported"
            yield error(aggregate, "unsupported", message, hint)
        for inner in aggregates_in(*children(aggregate))[:1]:
            yield error(inner, "unsupported", "nested aggregates are not supported", hint)


def _grounding_errors(clause: Rule) -> Errors:
    reduces = [literal for literal in clause.body if isinstance(literal, Reduce)]
    bound = grounded(clause.body)
    # What lacks only an aggregate's result is a consequence, to be told if there is no other cause.
    hoped_for = grounded(clause.body, [reduce.variable for reduce in reduces])
    uses = [use for use in occurrences(*clause.heads, *clause.body) if "#a" not in use.name]
    missing = [u for u in uses if u.name not in hoped_for] or [
        u for u in uses if u.name not in bound
    ]
    spelling = None
    for use in _first_uses(missing):
        if any(use.name in r.group and use.name in grounded(r.body) for r in reduces):
            yield error(
                use,
                "ungrounded",
                f"variable {use.name} is ungrounded: it is bound only inside an aggregate",
                "bind it outside to group by it; only min and max support such witnesses",
            )
        else:
            spelling = spelling or _spelling(bound)
            yield _ungrounded(use, spelling)
    for reduce in reduces:
        inside, spelling = grounded(reduce.body, reduce.group), None
        for use in _first_uses(occurrences(reduce.target, *reduce.body)):
            if use.name not in inside:
                spelling = spelling or _spelling(inside)
                yield _ungrounded(use, spelling)


def _first_uses(uses: Iterable[Var]) -> Iterable[Var]:
    first: dict[str, Var] = {}
    for use in uses:
        first.setdefault(use.name, use)
    return first.values()


def _spelling(bound: set[str]) -> Spelling:
    return Spelling(written_name(each) for each in bound if "#a" not in each)


def _ungrounded(use: Var, bound: Spelling) -> VerificationError:
    name = written_name(use.name)
    where = "the aggregate's body" if name != use.name else "the body"
    fix = f"make it an argument of a positive atom in {where}, or bind it with {name} = ..."
    return error(use, "ungrounded", f"variable {name} is ungrounded", bound.hint(name, fix))


def _overload_errors(op: Op, kinds: Mapping[str, Kind]) -> Errors:
    if isinstance(op, Call) and op.function in _OVERLOADS:
        kind, construct, hint = _OVERLOADS[op.function]
        if {kind_of(argument, kinds) for argument in op.arguments} == {kind}:
            yield error(op, "unsupported", f"{construct} is not supported", hint)


def _type_errors(op: Op, kinds: Mapping[str, Kind], schema: Schema) -> Errors:
    wanted: list[tuple[Expr, Kind | None]]
    match op:
        case Atom(user):
            wanted = list(schema.expected(op))
        case Call(function, arguments):
            user = function.value
            either = next(filter(None, (kind_of(each, kinds) for each in arguments)), None)
            listed = function.parameters + function.parameters[-1:] * len(arguments)
            wanted = [
                (value, kind or either) for value, kind in zip(arguments, listed, strict=False)
            ]
        case Cast(value, name):
            user, wanted = f"a cast to {name}", [(value, schema.kinds.get(name))]
        case Reduce(aggregator=Aggregator.SUM, target=target):
            user, wanted = "sum", [(target, Kind.NUMBER)]
        case _:
            return
    for value, kind in wanted:
        found = schema.kinds.get(value.type) if isinstance(value, Cast) else kind_of(value, kinds)
        if kind and found and found is not kind:
            what = written_name(value.name) if isinstance(value, Var) else "this"
            convert = "to_number" if kind is Kind.NUMBER else "to_string"
            message = f"{what} is a {found.value}, but {user} needs a {kind.value} here"
            yield error(value, "type-mismatch", message, f"{convert}(...) converts it")
