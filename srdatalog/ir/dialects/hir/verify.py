"""Everything that can be wrong with a program that parses. `verify_rule` looks inside rules."""

from collections.abc import Iterable
from os.path import normpath

from srdatalog.ir.core import Op, Related, VerificationError, verifier

from .ops import DIALECT, Declaration, Directive, Output, Program, Rule, TypeDeclaration
from .schema import Schema
from .spelling import Declared
from .strata import components, dependencies, head_reads, rules_of, search
from .verify_rule import Errors, error, rule_errors, undeclared_relation, unknown_type


@verifier(DIALECT)
def verify(program: object) -> list[VerificationError]:
    """Names are declared once, rules are typed and grounded, and the program is stratified."""
    if not isinstance(program, Program):
        return []
    schema = Declared(program)
    errors = [found for item in program.items for found in _item_errors(item, schema)]
    errors += [*_output_errors(program), *_stratification_errors(program, schema)]
    # A rule is checked once for each head and alternative, but each fault is told once.
    return list({(e.message, _place(e.op)): e for e in errors}.values())


def _place(op: Op | None) -> object:
    return op and (op.location or id(op))


def _item_errors(item: Op, schema: Declared) -> Errors:
    match item:
        case Declaration(name, columns):
            if (first := schema.relations[name]) is not item:
                yield _redeclared(item, first, f"relation {name} is declared twice")
            for position, column in enumerate(columns):
                if other := next((x for x in columns[:position] if x.name == column.name), None):
                    yield _redeclared(column, other, f"{name} has two columns named {column.name}")
                yield from unknown_type(column, column.type, schema)
        case TypeDeclaration():
            yield from _type_errors(item, schema)
        case Directive(relation):
            yield from undeclared_relation(item, relation, schema)
        case Rule():
            yield from rule_errors(item, schema)


def _redeclared(op: Op, first: Op, message: str, hint: str | None = None) -> VerificationError:
    related = (Related(message="the first is here", location=first.location),)
    return VerificationError(
        op=op,
        code="redeclared",
        message=message,
        hint=hint,
        related=related if first.location else (),
    )


def _type_errors(item: TypeDeclaration, schema: Declared) -> Errors:
    if item.name in ("number", "symbol", "float", "unsigned"):
        yield error(item, "redeclared", f"type {item.name} is built in")
        return
    if (first := schema.types[item.name]) is not item:
        yield _redeclared(item, first, f"type {item.name} is declared twice")
    for member in item.members:
        yield from unknown_type(item, member, schema)
    if len({schema.kinds[member] for member in item.members if member in schema.kinds}) > 1:
        yield error(item, "type-mismatch", f"type {item.name} unites numbers and symbols")
    may_loop = item.name not in schema.kinds or len(item.members) > 1
    if may_loop and item.name in search(schema.members, item.members):
        yield error(item, "type-mismatch", f"type {item.name} is defined in terms of itself")


def _output_errors(program: Program) -> Errors:
    writers: dict[str, Output] = {}
    for item in program.items:
        if isinstance(item, Output) and item.filename is not None:
            first = writers.setdefault(normpath(item.filename), item)
            if first != item:
                message = f"{item.filename} is already the output file of {first.relation}"
                yield _redeclared(item, first, message, "give one of them another filename=")


def _stratification_errors(program: Program, schema: Schema) -> Errors:
    graph = dependencies(rules_of(program), schema.relations)
    stratum = {name: number for number, names in enumerate(components(graph)) for name in names}
    for rule in rules_of(program):
        for head, (atom, negated, aggregated) in head_reads(rule):
            together = stratum.get(head.relation, -1) == stratum.get(atom.relation)
            if together and (negated or aggregated):
                way = _way_back(search(graph, [atom.relation]), head.relation)
                cycle = " -> ".join([head.relation, *reversed(list(way))])
                how = "an aggregate over" if aggregated else "the negation of"
                yield error(
                    atom,
                    "unstratifiable",
                    f"{head.relation} depends on itself through {how} {atom.relation}: {cycle}",
                    f"{atom.relation} must be complete first, so it cannot use {head.relation}",
                )


def _way_back(previous: dict[str, str | None], node: str | None) -> Iterable[str]:
    while node is not None:
        yield node
        node = previous[node]
