"""A typed, validated registry and driver for compiler passes. It knows no dialect.

This package is the public API; its submodules, except `passes` and `dialect`, are private.
"""

from .context import Context
from .definition import operation
from .dialect import Compiler, Dialect
from .driver import PassDriver
from .entries import DialectEntry, FieldEntry, OpEntry, RuleEntry
from .errors import (
    FormatError,
    PassDependencyError,
    PipelineError,
    RegistrationError,
    SrdatalogError,
    UnknownNameError,
)
from .ir_json import dump_ir, load_ir
from .manifest import Manifest
from .manifest_diff import Change, ManifestDiff
from .observers import Firing, Observer
from .op import Location, Op
from .passes import lowering, rewrite, verifier
from .pipeline import Pipeline, Stage
from .printer import format_ir
from .report import VerificationError, VerificationFailed, VerificationReport
from .results import RunResult, StageStats, Stats
from .rules import Lowering, Rewrite
from .traversal import Ancestor, Position, children, walk, walk_paths

__all__ = [
    "Ancestor",
    "Change",
    "Compiler",
    "Context",
    "Dialect",
    "DialectEntry",
    "FieldEntry",
    "Firing",
    "FormatError",
    "Location",
    "Lowering",
    "Manifest",
    "ManifestDiff",
    "Observer",
    "Op",
    "OpEntry",
    "PassDependencyError",
    "PassDriver",
    "Pipeline",
    "PipelineError",
    "Position",
    "RegistrationError",
    "Rewrite",
    "RuleEntry",
    "RunResult",
    "SrdatalogError",
    "Stage",
    "StageStats",
    "Stats",
    "UnknownNameError",
    "VerificationError",
    "VerificationFailed",
    "VerificationReport",
    "children",
    "dump_ir",
    "format_ir",
    "load_ir",
    "lowering",
    "operation",
    "rewrite",
    "verifier",
    "walk",
    "walk_paths",
]
