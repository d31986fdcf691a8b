"""What rewrites need that compute something once, as a new relation for a rule to look it up in."""

from collections.abc import Callable

from srdatalog.ir.core import Context

from ..expr import Expr, Kind, Number, Symbol, Var
from .clauses import alternatives, lift_aggregates
from .ops import And, Atom, Column, Declaration, Item, Program, Rule, Wildcard
from .schema import Schema, kind_of, uncast
from .strata import components, dependencies, reads


class Survey:
    """The relations that were written, and which of them are recursive together."""

    def __init__(self) -> None:
        self.schema = Schema()
        self._component: dict[str, frozenset[str]] = {}

    def read(self, program: Program) -> None:
        if not self.schema.relations:
            self.schema.read(program)
            groups = components(dependencies(program, self.schema.relations))
            self._component = {name: names for names in map(frozenset, groups) for name in names}

    def is_recursive(self, atom: Atom, rule: Rule) -> bool:
        return any(atom.relation in self._component.get(head.relation, ()) for head in rule.heads)

    def defined(self, rule: Rule) -> list[Item] | None:
        """Declare a new relation with its one rule, unless that reads another new relation."""
        if any(read.atom.relation not in self.schema.relations for read in reads(*rule.body)):
            return None
        [head] = rule.heads
        kinds = self.schema.infer(lift_aggregates(rule).body)
        types = [(kind_of(value, kinds) or Kind.NUMBER).value for value in head.arguments]
        columns = tuple(Column(f"column{number}", type) for number, type in enumerate(types))
        return [Declaration(head.relation, columns), rule]


def surveyed(ctx: Context) -> Survey | None:
    """Return the run's survey, if the matched rule is in a program."""
    if (program := ctx.enclosing(Program)) is None:
        return None
    survey = ctx.state(Survey)
    survey.read(program)
    return survey


def tabulated(
    rule: Rule, ctx: Context, tabulate: Callable[[Rule, Survey, Context], list[Item] | None]
) -> list[Item] | None:
    """Try `tabulate` on each head with each alternative, and split the rule if it takes any."""
    if (survey := surveyed(ctx)) is None:
        return None
    parts = [Rule((head,), body) for body in alternatives(And(rule.body)) for head in rule.heads]
    results = [tabulate(part, survey, ctx) or [part] for part in parts]
    items = [item for result in results for item in result]
    return items if len(items) > len(parts) else None


def projected(atom: Atom, names: set[str]) -> Atom:
    """Return an atom that matches all that `atom` may match, and has no variables but `names`."""

    def kept(value: Expr) -> Expr:
        is_wanted = isinstance(value, Var) and value.name in names
        return value if is_wanted or isinstance(value, Number | Symbol) else Wildcard()

    return Atom(atom.relation, tuple(kept(uncast(value)) for value in atom.arguments))
