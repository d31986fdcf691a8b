"""Dialects and what is registered on them, checked as it is made."""

from .callables import defined_at, import_path, layers

__all__ = ["defined_at", "import_path", "layers"]
