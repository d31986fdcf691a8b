"""The names in pickles: new ones name the public package, and older ones keep opening."""

import sys

from .._ops.layout import Steps
from .._ops.mappings import FrozenMapping
from .._ops.values import restore_op
from .._planning.entries import MarkEntry
from .._run.results import _ByRule

_CORE = "srdatalog.ir.core"
# The first release had these modules directly under the core.
_RELEASED_MODULES = {
    "_base": ("errors", "op", "report"),
    "_ops": ("traversal", "values"),
    "_registry": ("rules",),
    "_planning": ("entries", "manifest", "manifest_diff", "pipeline"),
    "_run": ("observers", "results"),
}
# What pickles need beside the public classes. The package has these too, outside its `__all__`.
_STORED = (FrozenMapping, MarkEntry, Steps, _ByRule, restore_op)


def keep_released_names() -> None:
    """Make each class of the core name it as its home, and let `pickle` find the older homes."""
    for layer, modules in _RELEASED_MODULES.items():
        for module in modules:
            sys.modules[f"{_CORE}.{module}"] = sys.modules[f"{_CORE}.{layer}.{module}"]
    for stored in _STORED:
        stored.__module__, stored.__qualname__ = _CORE, stored.__name__.lstrip("_")
        setattr(sys.modules[_CORE], stored.__qualname__, stored)
    publish(_CORE)


def publish(package: str) -> None:
    """Make the classes that a package exports from its own modules name it as their home."""
    for name, value in vars(sys.modules[package]).items():
        is_exported = isinstance(value, type) and value.__qualname__ == name
        if is_exported and value.__module__.startswith(f"{package}."):
            value.__module__ = package
