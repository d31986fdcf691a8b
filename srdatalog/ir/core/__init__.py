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
from ._base.report import Related, VerificationError, VerificationFailed, VerificationReport
from ._driver.driver import PassDriver
from ._formats import pickles as _pickles
from ._formats.ir_json import dump_ir, load_ir
from ._formats.ir_text import parse_ir
from ._ops.analysis import Inherited, analysis, inherited
from ._ops.editing import map_children, transform
from ._ops.equality import exact_key
from ._ops.marks import Binds, Encoded, Namespace, Opaque, Refers
from ._ops.printer import format_ir
from ._ops.renaming import alpha_equal, free_names, rename_binders, substitute
from ._ops.traversal import Ancestor, Position, children, fold, select, walk, walk_paths
from ._patterns.pattern import Pattern
from ._planning.entries import DialectEntry, FieldEntry, OpEntry, PhaseEntry, RuleEntry, TypeEntry
from ._planning.manifest import Manifest
from ._planning.manifest_diff import Change, ManifestDiff
from ._planning.pipeline import Pipeline, Stage
from ._registry.definition import operation
from ._registry.patterns import pattern
from ._registry.phases import Lower, Phase, Repeat
from ._registry.rules import Lowering, Rewrite
from ._run.context import Binding, Context
from ._run.observers import Firing, Observer
from ._run.results import RunResult, StageStats, Stats
from .dialect import Compiler, Dialect
from .passes import lowering, rewrite, verifier

_pickles.keep_released_names()

__all__ = [
    "Ancestor",
    "Binding",
    "Binds",
    "Change",
    "Compiler",
    "Context",
    "Dialect",
    "DialectEntry",
    "Encoded",
    "FieldEntry",
    "Firing",
    "FormatError",
    "Inherited",
    "Location",
    "Lower",
    "Lowering",
    "Manifest",
    "ManifestDiff",
    "Namespace",
    "Observer",
    "Op",
    "OpEntry",
    "Opaque",
    "PassDependencyError",
    "PassDriver",
    "Pattern",
    "Phase",
    "PhaseEntry",
    "Pipeline",
    "PipelineError",
    "Position",
    "Refers",
    "RegistrationError",
    "Related",
    "Repeat",
    "Rewrite",
    "RuleEntry",
    "RunResult",
    "SrdatalogError",
    "Stage",
    "StageStats",
    "Stats",
    "TypeEntry",
    "UnknownNameError",
    "VerificationError",
    "VerificationFailed",
    "VerificationReport",
    "alpha_equal",
    "analysis",
    "children",
    "dump_ir",
    "exact_key",
    "fold",
    "format_ir",
    "free_names",
    "inherited",
    "load_ir",
    "lowering",
    "map_children",
    "operation",
    "parse_ir",
    "pattern",
    "rename_binders",
    "rewrite",
    "select",
    "substitute",
    "transform",
    "verifier",
    "walk",
    "walk_paths",
]
