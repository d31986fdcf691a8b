"""Helpers for testing a dialect: call one rule, compare IR, and find the rules that are wrong.

pytest imports this package in every run, for the plugin inside it. So the helpers, which need
the core and pydantic, are imported only when they are first used.
"""

import importlib
from typing import TYPE_CHECKING

__all__ = [
    "Bisection",
    "Context",
    "Finding",
    "Golden",
    "RuleReport",
    "Unknown",
    "assert_ir_equal",
    "bisect",
    "check_rules",
    "programs",
    "shrink",
]

if TYPE_CHECKING:
    from .assertions import assert_ir_equal
    from .bisection import Bisection, bisect
    from .checking import check_rules
    from .context import Context
    from .findings import Finding, RuleReport, Unknown
    from .golden import Golden
    from .shrinking import shrink
    from .strategies import programs
else:
    _MODULES = dict.fromkeys(("Finding", "RuleReport", "Unknown"), "findings")
    _MODULES |= {"Bisection": "bisection", "bisect": "bisection", "check_rules": "checking"}
    _MODULES |= {"Context": "context", "Golden": "golden", "assert_ir_equal": "assertions"}
    _MODULES |= {"programs": "strategies", "shrink": "shrinking"}

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module(f".{_MODULES[name]}", __name__), name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
