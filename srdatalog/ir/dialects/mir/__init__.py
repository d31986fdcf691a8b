"""`mir`: a program as strata of pipelines, with every join order and index decided.

A pipeline is a chain of steps. Each step runs the one in its `then` field once for each way in
which it succeeds, with more variables bound.
"""

from . import rewrites, verify  # noqa: F401
from .ops import (
    DIALECT,
    Aggregate,
    Bind,
    CartesianJoin,
    Collect,
    ColumnJoin,
    Cursor,
    ExecutePipeline,
    Exists,
    Filter,
    Fixpoint,
    Found,
    Index,
    InsertFacts,
    InsertInto,
    Interval,
    Lookup,
    Negation,
    Program,
    Relation,
    Scan,
    Step,
    Stratum,
    Sweep,
    Version,
)

__all__ = [
    "DIALECT",
    "Aggregate",
    "Bind",
    "CartesianJoin",
    "Collect",
    "ColumnJoin",
    "Cursor",
    "ExecutePipeline",
    "Exists",
    "Filter",
    "Fixpoint",
    "Found",
    "Index",
    "InsertFacts",
    "InsertInto",
    "Interval",
    "Lookup",
    "Negation",
    "Program",
    "Relation",
    "Scan",
    "Step",
    "Stratum",
    "Sweep",
    "Version",
]
