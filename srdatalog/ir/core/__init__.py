"""A typed, validated registry and driver for compiler passes. It knows no dialect.

This package is the public API; its submodules, except `passes` and `dialect`, are private.
"""

from ._base.errors import (
    FormatError,
    PassDependencyError,
    PipelineError,
    RegistrationError,
    SrdatalogError,
    UnknownNameError,
)
from ._base.op import Location, Op
from ._base.report import VerificationError, VerificationFailed, VerificationReport
from ._formats import pickles as _pickles
from ._formats.ir_json import dump_ir, load_ir
from ._ops.printer import format_ir
from ._ops.traversal import Ancestor, Position, children, walk, walk_paths
from ._planning.entries import DialectEntry, FieldEntry, OpEntry, RuleEntry
from ._planning.manifest import Manifest
from ._planning.manifest_diff import Change, ManifestDiff
from ._planning.pipeline import Pipeline, Stage
from ._registry.definition import operation
from ._registry.rules import Lowering, Rewrite
from ._run.context import Context
from ._run.driver import PassDriver
from ._run.observers import Firing, Observer
from ._run.results import RunResult, StageStats, Stats
from .dialect import Compiler, Dialect
from .passes import lowering, rewrite, verifier

_pickles.keep_released_names()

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
