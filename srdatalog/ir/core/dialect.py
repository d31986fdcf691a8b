"""The registry: a `Dialect` holds ops and rules, and a `Compiler` holds dialects."""

from ._registry.compiler import Compiler
from ._registry.dialect import Dialect

__all__ = ["Compiler", "Dialect"]
