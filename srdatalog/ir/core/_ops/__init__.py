"""Ops as values: their fields, equality, traversal and printing."""

from .containers import is_record, parts_of, record_values, spell_step
from .layout import Steps, layout_of
from .printer import holds_ops, shown_fields, spell_value, summarize
from .splicing import Splice, with_operands
from .traversal import Link, bottom_up, climb, spell_path, walk_links

__all__ = [
    "Link",
    "Splice",
    "Steps",
    "bottom_up",
    "climb",
    "holds_ops",
    "is_record",
    "layout_of",
    "parts_of",
    "record_values",
    "shown_fields",
    "spell_path",
    "spell_step",
    "spell_value",
    "summarize",
    "walk_links",
    "with_operands",
]
