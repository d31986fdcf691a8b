"""Ops as values: their fields, equality, traversal and printing."""

from . import field_types
from .containers import (
    FrozenMapping,
    assemble,
    frozen,
    is_record,
    parts_of,
    record_values,
    spell_step,
)
from .equality import exact
from .layout import Steps, layout_of, replaced
from .name_checks import duplicates, unbound
from .names import bound_by, bound_for_siblings, bound_throughout, references
from .printer import holds_ops, shown_fields, spell_value, summarize
from .splicing import Splice, with_operands
from .traversal import Link, bottom_up, climb, spell_path, walk_links

__all__ = [
    "FrozenMapping",
    "Link",
    "Splice",
    "Steps",
    "assemble",
    "bottom_up",
    "bound_by",
    "bound_for_siblings",
    "bound_throughout",
    "climb",
    "duplicates",
    "exact",
    "field_types",
    "frozen",
    "holds_ops",
    "is_record",
    "layout_of",
    "parts_of",
    "record_values",
    "references",
    "replaced",
    "shown_fields",
    "spell_path",
    "spell_step",
    "spell_value",
    "summarize",
    "unbound",
    "walk_links",
    "with_operands",
]
