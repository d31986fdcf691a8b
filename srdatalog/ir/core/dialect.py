"""The registry: a `Dialect` holds ops and rules, and a `Compiler` holds dialects."""

from ._registry.dialect import Compiler, Dialect

__all__ = ["Compiler", "Dialect"]
