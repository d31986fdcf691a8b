"""Dialects and what is registered on them, checked as it is made."""

from .callables import defined_at, import_path, layers
from .compiler import installed_compiler
from .patterns import function_of
from .plugins import offered

__all__ = ["defined_at", "function_of", "import_path", "installed_compiler", "layers", "offered"]
