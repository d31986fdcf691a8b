"""What rewrites need that compute something once, as a new relation for a rule to look it up in."""

from collections.abc import Callable

from srdatalog.ir.core import Context, Op, inherited

from ..expr import Expr, Kind, Number, Symbol, Var
from .clauses import alternatives, lift_aggregates
from .ops import And, Atom, Column, Declaration, Item, Program, Rule, Wildcard
from .schema import Schema, kind_of, uncast
from .strata import components, dependencies, reads, rules_of

_COLUMN = "column#"  # No written name holds a `#`, so this tells a table from a written relation.


class Survey:
    """The relations that were written, and which of them are recursive together."""

    def __init__(self, program: Program) -> None:
        self.schema = Schema(program)
        self._component: dict[str, frozenset[str]] = {}
        for names in components(dependencies(rules_of(program), self.schema.relations)):
            written = frozenset(name for name in names if not self._is_table(name))
            self._component |= dict.fromkeys(written, written)

    def _is_table(self, name: str) -> bool:
        return any(x.name.startswith(_COLUMN) for x in self.schema.relations[name].columns)

    def is_recursive(self, atom: Atom, rule: Rule) -> bool:
        return any(atom.relation in self._component.get(head.relation, ()) for head in rule.heads)

    def defined(self, rule: Rule) -> list[Item] | None:
        """Declare a new relation with its one rule, unless that reads another new relation."""
        if any(read.atom.relation not in self._component for read in reads(*rule.body)):
            return None
        [head] = rule.heads
        kinds = self.schema.infer(lift_aggregates(rule).body)
        types = [(kind_of(value, kinds) or Kind.NUMBER).value for value in head.arguments]
        columns = tuple(Column(f"{_COLUMN}{number}", type) for number, type in enumerate(types))
        return [Declaration(head.relation, columns), rule]


@inherited(root=None)
def surveyed(parent: Op, field: str, above: Survey | None) -> Survey | None:
    """The survey of the program that a rule is in.

    It is not made anew when an item changes, and need not be: no rewrite of a rule changes a
    written declaration, or makes two written relations recursive together.
    """
    return Survey(parent) if isinstance(parent, Program) else above


def tabulated(
    rule: Rule, ctx: Context, tabulate: Callable[[Rule, Survey, Context], list[Item] | None]
) -> list[Item] | None:
    """Try `tabulate` on each head with each alternative, and split the rule if it takes any."""
    if (survey := ctx.inherited(surveyed)) is None:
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
