"""`hir`: a Datalog program as it was written, with its source locations.

Its lowerings order the relations into strata, bring each rule to a normal form, and plan its joins.
"""

from . import lowerings, rewrites, verify  # noqa: F401
from .ops import (
    DIALECT,
    Aggregate,
    Aggregator,
    And,
    Atom,
    Cast,
    Column,
    Constraint,
    Declaration,
    Directive,
    Input,
    Item,
    Literal,
    Not,
    Or,
    Output,
    PrintSize,
    Program,
    Reduce,
    Rule,
    Stratum,
    TypeDeclaration,
    Wildcard,
)
from .schema import Schema

__all__ = [
    "DIALECT",
    "Aggregate",
    "Aggregator",
    "And",
    "Atom",
    "Cast",
    "Column",
    "Constraint",
    "Declaration",
    "Directive",
    "Input",
    "Item",
    "Literal",
    "Not",
    "Or",
    "Output",
    "PrintSize",
    "Program",
    "Reduce",
    "Rule",
    "Schema",
    "Stratum",
    "TypeDeclaration",
    "Wildcard",
]
