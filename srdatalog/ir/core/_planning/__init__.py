"""The registry as data, and planning from that alone."""

from .catalog import Catalog, every
from .phasing import earlier_phases
from .pipeline import excerpt, part_of, spellings
from .planner import disabled_rules, steps_alone
from .routes import PlanError, rules_by_name
from .schedules import named_steps

__all__ = [
    "Catalog",
    "PlanError",
    "disabled_rules",
    "earlier_phases",
    "every",
    "excerpt",
    "named_steps",
    "part_of",
    "rules_by_name",
    "spellings",
    "steps_alone",
]
