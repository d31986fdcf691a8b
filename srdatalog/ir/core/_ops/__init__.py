"""Ops as values: their fields, equality, traversal and printing."""

from .field_types import is_record, record_values
from .layout import layout_of
from .printer import format_lines, summarize
from .traversal import Link, bottom_up, climb, map_operands, spell_path, walk_links

__all__ = [
    "Link",
    "bottom_up",
    "climb",
    "format_lines",
    "is_record",
    "layout_of",
    "map_operands",
    "record_values",
    "spell_path",
    "summarize",
    "walk_links",
]
