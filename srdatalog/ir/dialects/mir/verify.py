from collections.abc import Iterator
from dataclasses import dataclass, replace

from srdatalog.ir.core import Op, VerificationError, verifier

from ..expr import variables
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
    Found,
    InsertFacts,
    InsertInto,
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

_Errors = Iterator[VerificationError]


@verifier(DIALECT)
def verify(program: object) -> list[VerificationError]:
    """Names are bound before use, deltas stay in their fixpoint, and each access has an index."""
    if not isinstance(program, Program):
        return []
    relations = {relation.name: relation for relation in program.relations}
    errors: list[VerificationError] = []
    complete: set[str] = set()
    for stratum in program.strata:
        base = _Checker(relations, complete, stratum, in_fixpoint=False)
        for op in stratum.base:
            errors += base.facts(op) if isinstance(op, InsertFacts) else base.pipeline(op)
        for op in stratum.fixpoint.pipelines if stratum.fixpoint else ():
            errors += replace(base, in_fixpoint=True).pipeline(op)
        complete.update(stratum.relations)
    return errors


def _error(op: Op, code: str, message: str) -> VerificationError:
    return VerificationError(op=op, code=code, message=message)


@dataclass(frozen=True)
class _Checker:
    relations: dict[str, Relation]
    complete: set[str]
    stratum: Stratum
    in_fixpoint: bool

    def facts(self, op: InsertFacts) -> _Errors:
        for width in set(map(len, op.rows)):
            yield from self._insertion(op, op.relation, width)

    def pipeline(self, op: ExecutePipeline) -> _Errors:
        stack: list[tuple[Step, frozenset[str | Cursor], type[Step]]]
        stack = [(op.first, frozenset(), InsertInto)]
        while stack:
            step, bound, ending = stack.pop()
            reads, binds = _effects(step)
            for name in sorted(reads - bound, key=str):
                what = f"variable {name}" if isinstance(name, str) else f"cursor {_spell(name)}"
                yield _error(step, "unbound", f"{what} is used before it is bound")
            if isinstance(step, Scan):
                yield from self._scan(step)
            if isinstance(step, InsertInto):
                yield from self._insertion(step, step.relation, len(step.values))
            if isinstance(step, InsertInto | Collect | Found) and not isinstance(step, ending):
                yield _error(step, "misplaced", f"these steps must end in {ending.__name__}")
            if (
                isinstance(step, ColumnJoin)
                and step.sweep is not Sweep.ALL
                and ending is not Collect
            ):
                yield _error(step, "misplaced", "only a join in an aggregate can stop early")
            if (then := getattr(step, "then", None)) is not None:
                stack.append((then, bound | binds, ending))
            if isinstance(step, Aggregate | Exists):
                stack.append((step.body, bound, Found if isinstance(step, Exists) else Collect))

    def _scan(self, step: Scan) -> _Errors:
        name, order = step.index.relation, step.index.order
        orders = self.relations[name].orders if name in self.relations else ()
        if order not in (orders[:1] if step.version is Version.DELTA else orders):
            yield _error(step, "no-index", f"{step.version.value} {name} has no index {order}")
        if step.version is Version.COMPLETE:
            if name not in self.complete:
                yield _error(step, "wrong-version", f"no earlier stratum completes {name}")
        elif not (self.in_fixpoint and name in self.stratum.relations):
            message = f"{step.version.value} {name} is read outside the fixpoint of {name}"
            yield _error(step, "wrong-version", message)

    def _insertion(self, op: Op, name: str, width: int) -> _Errors:
        if name not in self.stratum.relations or name not in self.relations:
            yield _error(op, "misplaced", f"{name} is no relation of this stratum")
        elif width != (arity := len(self.relations[name].kinds)):
            yield _error(op, "arity", f"{name} has {arity} columns, but gets a row of {width}")


def _effects(step: Step) -> tuple[set[str | Cursor], set[str | Cursor]]:
    """Return the variables and cursors that a step reads, and those that it binds."""

    def read(*values: Op, cursors: tuple[Cursor, ...] = ()) -> set[str | Cursor]:
        return {*variables(*values), *cursors}

    def moved(cursor: Cursor, columns: int) -> Cursor:
        return replace(cursor, depth=cursor.depth + columns)

    match step:
        case Scan(name, index):
            return set(), {Cursor(name, len(index.order), 0)}
        case Lookup(cursor, keys):
            return read(*keys, cursors=(cursor,)), {moved(cursor, len(keys))}
        case Negation(cursor, keys):
            return read(*keys, cursors=(cursor,)), set()
        case ColumnJoin(variable, cursors, _, within):
            return read(*within, cursors=cursors), {variable, *(moved(x, 1) for x in cursors)}
        case CartesianJoin(names, cursor, _, within):
            return read(*within, cursors=(cursor,)), set(names)
        case Bind(variable, value):
            return read(value), {variable}
        case Aggregate(variable):
            return set(), {variable}
        case Filter(value) | Collect(value):
            return read(value), set()
        case InsertInto(_, values):
            return read(*values), set()
    return set(), set()


def _spell(cursor: Cursor) -> str:
    return f"{cursor.name} at depth {cursor.depth}"
