from collections.abc import Iterator

from srdatalog.ir.core import Op, Position, VerificationError, verifier, walk_paths

from ...iir import cf
from .loops import why_no_hint
from .ops import (
    DIALECT,
    SaCommit,
    SaDelta,
    SaGroups,
    SaHint,
    SaIndex,
    SaInsert,
    SaInsertRows,
    SaPrefCoop,
    SaRange,
    SaRelation,
    SaRoot,
    SaRows,
    SaRuns,
    SaSlices,
    SaWithin,
)

_Errors = Iterator[VerificationError]


@verifier(DIALECT)
def verify(program: object) -> list[VerificationError]:
    """Depths are within arities, indexes are declared, and each hint has its loop."""
    checker = _Checker()
    return [error for position in walk_paths(program) for error in checker.errors(position)]


def _error(op: Op, code: str, message: str) -> VerificationError:
    return VerificationError(op=op, code=code, message=message)


class _Checker:
    """Sees the ops in the order in which they run."""

    def __init__(self) -> None:
        self._orders: dict[str, tuple[tuple[int, ...], ...]] = {}
        self._shapes: dict[str, tuple[int, int] | None] = {}  # The arity and depth of each range.

    def errors(self, position: Position) -> _Errors:
        match op := position.op:
            case SaRelation(name, _, orders):
                self._orders[name] = orders
            case cf.Let(name, value):
                self._shapes[name] = self._shape(value)
            case cf.For((*_, name), items):
                self._shapes[name] = self._shape(items)
                if (
                    isinstance(items, SaRows)
                    and len(op.names) != items.range.arity - items.range.depth
                ):
                    yield _error(op, "depth", "the loop does not name each remaining column")
            case SaRange(rows, arity, depth):
                if not 0 <= depth < arity:
                    yield _error(op, "depth", f"rows of {arity} columns have none at depth {depth}")
                elif self._shapes.get(rows.name, (arity, depth)) != (arity, depth):
                    message = f"{rows.name} is no range of arity {arity} at depth {depth}"
                    yield _error(op, "depth", message)
            case SaHint(narrowed, key):
                if reason := why_no_hint(narrowed.rows.name, key.name, position.ancestors()):
                    yield _error(op, "unjustified-hint", f"this search cannot resume: {reason}")
            case SaIndex(name, order) if order not in self._orders.get(name, ()):
                yield _error(op, "no-index", f"{name} has no index {order}")
            case SaInsert(name) | SaInsertRows(name) | SaCommit(name) | SaDelta(name):
                yield from self._relation_errors(op, name)

    def _relation_errors(self, op: Op, name: str) -> _Errors:
        if not self._orders.get(name):
            yield _error(op, "no-index", f"{name} is not declared")
            return
        arity = len(self._orders[name][0])
        rows = (op.values,) if isinstance(op, SaInsert) else getattr(op, "rows", ())
        if any(len(row) != arity for row in rows):
            yield _error(op, "arity", f"each row of {name} has {arity} columns")

    def _shape(self, op: Op) -> tuple[int, int] | None:
        match op:
            case SaRoot(index) | SaRuns(index):
                return len(index.order), 0
            case SaDelta(name) if self._orders.get(name):
                return len(self._orders[name][0]), 0
            case SaSlices(rows):
                return self._shape(rows)
            case SaWithin(narrowed):
                return narrowed.arity, narrowed.depth
            case SaPrefCoop(narrowed) | SaHint(narrowed) | SaGroups(narrowed):
                return narrowed.arity, narrowed.depth + 1
        return None
