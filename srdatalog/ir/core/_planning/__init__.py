"""The registry as data, and planning from that alone."""

from .catalog import Catalog, every
from .pipeline import part_of, spellings
from .planner import disabled_rules
from .routes import PlanError, rules_by_name

__all__ = [
    "Catalog",
    "PlanError",
    "disabled_rules",
    "every",
    "part_of",
    "rules_by_name",
    "spellings",
]
