"""Finding the dialects that a command works on."""

from collections.abc import Sequence
from importlib.metadata import entry_points

from srdatalog.ir.core import Compiler


def load_compiler(modules: Sequence[str] | None) -> Compiler:
    """Register the dialects of `modules`, or else those of the `srdatalog.dialects` entry points."""
    compiler = Compiler()
    for entry in entry_points(group="srdatalog.dialects"):
        compiler.register_dialect(entry.load())
    return compiler
