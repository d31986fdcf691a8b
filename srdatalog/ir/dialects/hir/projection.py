"""Tabulating the columns of a recursive atom that its rule uses.

In `r(x + 1, y) :- r(x, y), r(_, y).` each new row of the second atom would be joined with all
that the first has for `y`. In `seen(y) :- r(_, y).` only a new `y` is a new row.
"""

from collections import Counter

from srdatalog.ir.core import Context, walk_paths

from ..expr import Var
from .ops import Atom, Item, Rule, Wildcard
from .tabulation import Survey


def tabulate_columns(rule: Rule, survey: Survey, ctx: Context) -> list[Item] | None:
    recursive = [x for x in rule.body if isinstance(x, Atom) and survey.is_recursive(x, rule)]
    if len(recursive) < 2:
        return None
    uses = Counter(each.op.name for each in walk_paths(rule) if isinstance(each.op, Var))
    for atom in recursive:
        used = {
            Var(f"column{column}"): value
            for column, value in enumerate(atom.arguments)
            if not isinstance(value, Wildcard)
            and not (isinstance(value, Var) and uses[value.name] == 1)
        }
        if 0 < len(used) < len(atom.arguments):
            name = ctx.fresh(atom.relation)
            row = Atom(atom.relation, tuple(Var(f"column{n}") for n in range(len(atom.arguments))))
            if table := survey.defined(Rule((Atom(name, tuple(used)),), (row,))):
                lookup = Atom(name, tuple(used.values()))
                return [
                    *table,
                    Rule(rule.heads, tuple(lookup if x is atom else x for x in rule.body)),
                ]
    return None
