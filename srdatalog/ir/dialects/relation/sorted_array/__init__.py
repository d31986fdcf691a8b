"""`relation.sorted_array`: relations as arrays of sorted rows, and joins as searches in them.

The rows that agree on their first columns are a contiguous range, so narrowing a range to a key
is a binary search. A growing relation is a few disjoint sorted runs, merged when their sizes come
close, so that adding rows costs in proportion to their number.
"""

from . import lowerings, rewrites, verify  # noqa: F401
from .ops import (
    DIALECT,
    RangeExpr,
    SaAny,
    SaCommit,
    SaDegree,
    SaDelta,
    SaGroups,
    SaHint,
    SaIndex,
    SaInsert,
    SaInsertRows,
    SaKeys,
    SaPrefCoop,
    SaPrepare,
    SaRange,
    SaRelation,
    SaRoot,
    SaRows,
    SaRuns,
    SaSlices,
    SaWithin,
)

__all__ = [
    "DIALECT",
    "RangeExpr",
    "SaAny",
    "SaCommit",
    "SaDegree",
    "SaDelta",
    "SaGroups",
    "SaHint",
    "SaIndex",
    "SaInsert",
    "SaInsertRows",
    "SaKeys",
    "SaPrefCoop",
    "SaPrepare",
    "SaRange",
    "SaRelation",
    "SaRoot",
    "SaRows",
    "SaRuns",
    "SaSlices",
    "SaWithin",
]
