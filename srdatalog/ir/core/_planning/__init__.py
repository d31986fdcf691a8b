"""The registry as data, and planning from that alone."""

from .catalog import Catalog, every
from .pipeline import spellings
from .routes import rules_by_name

__all__ = ["Catalog", "every", "rules_by_name", "spellings"]
