"""Ops as values: their fields, equality, traversal and printing."""

from . import field_types
from .containers import (
    FrozenMapping,
    assemble,
    frozen,
    is_record,
    parts_of,
    spell_step,
)
from .differences import Way, first_difference, same_sharing, sharing_differences, spell_way
from .encoding import Cell, view
from .equality import Identity, exact, is_same
from .layout import Steps, layout_of, replaced
from .name_checks import name_faults
from .names import bound_by, bound_for_siblings, bound_throughout, references
from .printer import ValueSpeller, holds_ops, shown_fields, spell_value, summarize
from .records import record_values
from .splicing import Splice, with_operands
from .traversal import Link, bottom_up, climb, spell_path, walk_links

__all__ = [
    "Cell",
    "FrozenMapping",
    "Identity",
    "Link",
    "Splice",
    "Steps",
    "ValueSpeller",
    "Way",
    "assemble",
    "bottom_up",
    "bound_by",
    "bound_for_siblings",
    "bound_throughout",
    "climb",
    "exact",
    "field_types",
    "first_difference",
    "frozen",
    "holds_ops",
    "is_record",
    "is_same",
    "layout_of",
    "name_faults",
    "parts_of",
    "record_values",
    "references",
    "replaced",
    "same_sharing",
    "sharing_differences",
    "shown_fields",
    "spell_path",
    "spell_step",
    "spell_value",
    "spell_way",
    "summarize",
    "view",
    "walk_links",
    "with_operands",
]
