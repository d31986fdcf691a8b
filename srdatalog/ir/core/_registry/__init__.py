"""Dialects and what is registered on them, checked as it is made."""

from .callables import defined_at, import_path, layers
from .compiler import register_plugins
from .plugins import Plugin, load_plugins, offered

__all__ = [
    "Plugin",
    "defined_at",
    "import_path",
    "layers",
    "load_plugins",
    "offered",
    "register_plugins",
]
