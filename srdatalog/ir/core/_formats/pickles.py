"""Keeping pickles readable: each names the modules that its classes were in when it was made."""

import sys

_CORE = "srdatalog.ir.core"
_RELEASED_MODULES = {
    "_base": ("errors", "op", "report"),
    "_ops": ("traversal", "values"),
    "_registry": ("rules",),
    "_planning": ("entries", "manifest", "manifest_diff", "pipeline"),
    "_run": ("observers", "results"),
}


def keep_released_names() -> None:
    """Let `pickle` find these modules directly under the core, too."""
    for layer, modules in _RELEASED_MODULES.items():
        for module in modules:
            sys.modules[f"{_CORE}.{module}"] = sys.modules[f"{_CORE}.{layer}.{module}"]
