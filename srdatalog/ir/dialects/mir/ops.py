from dataclasses import dataclass
from enum import Enum

from srdatalog.ir.core import Dialect, Op, operation

from ..expr import Expr, Function, Kind

DIALECT = Dialect(name="mir")


@dataclass(frozen=True)
class Index:
    """A relation's rows, sorted by its columns in this order."""

    relation: str
    order: tuple[int, ...]


class Version(Enum):
    COMPLETE = "complete"  # Of an earlier stratum.
    GROWING = "growing"  # All rows so far, of a relation in the enclosing fixpoint.
    DELTA = "delta"  # The rows that its last round added, in the declared order of columns.


@dataclass(frozen=True)
class Cursor:
    """The rows of the scan `name` that agree with what is bound, on their first `depth` columns."""

    name: str
    arity: int
    depth: int


class Sweep(Enum):
    """Which of its values a join visits. Only the join of a minimum or maximum may stop early."""

    ALL = "all"
    UP_TO_FIRST = "up to first"  # Ascending, until one has been collected.
    DOWN_TO_FIRST = "down to first"


class Step(Op):
    __slots__ = ()


@operation(DIALECT)
class Interval(Op):
    """The numbers from `least` to `most`, to which a join keeps its first variable.

    If `most` is the smaller, the interval wraps around, and the join may also yield others.
    """

    least: Expr
    most: Expr


@operation(DIALECT)
class Scan(Step):
    """Opens an index, as the cursor `name` at depth 0."""

    name: str
    index: Index
    version: Version
    then: Step


@operation(DIALECT)
class Lookup(Step):
    """Moves a cursor down by one column for each key, and goes on if it still has a row."""

    cursor: Cursor
    keys: tuple[Expr, ...]
    then: Step


@operation(DIALECT)
class ColumnJoin(Step):
    """Binds each value that all cursors have in their next column, and moves them down to it."""

    variable: str
    cursors: tuple[Cursor, ...]
    then: Step
    within: tuple[Interval, ...] = ()
    sweep: Sweep = Sweep.ALL


@operation(DIALECT)
class CartesianJoin(Step):
    """Binds all remaining columns of a cursor, row by row."""

    variables: tuple[str, ...]
    cursor: Cursor
    then: Step
    within: tuple[Interval, ...] = ()


@operation(DIALECT)
class Bind(Step):
    variable: str
    value: Expr
    then: Step


@operation(DIALECT)
class Filter(Step):
    condition: Expr
    then: Step


@operation(DIALECT)
class Negation(Step):
    """Goes on if no row of a cursor continues with `keys`."""

    cursor: Cursor
    keys: tuple[Expr, ...]
    then: Step


@operation(DIALECT)
class Aggregate(Step):
    """Combines by `function` what `body` collects. Of nothing, only a sum goes on: it is 0."""

    variable: str
    function: Function
    body: Step
    then: Step


@operation(DIALECT)
class Collect(Step):
    """Ends the body of an `Aggregate`."""

    value: Expr


@operation(DIALECT)
class Exists(Step):
    """Goes on, once, if `body` gets to its end."""

    name: str
    body: Step
    then: Step


@operation(DIALECT)
class Found(Step):
    """Ends the body of an `Exists`."""


@operation(DIALECT)
class InsertInto(Step):
    """Ends a pipeline. Scans see the row once the round, or the stratum's base, is over."""

    relation: str
    values: tuple[Expr, ...]


@operation(DIALECT)
class ExecutePipeline(Op):
    first: Step


@operation(DIALECT)
class InsertFacts(Op):
    relation: str
    rows: tuple[tuple[int | bytes, ...], ...]


@operation(DIALECT)
class Fixpoint(Op):
    """Runs its pipelines in rounds, until one adds no row. Each starts from a delta."""

    pipelines: tuple[ExecutePipeline, ...]


@operation(DIALECT)
class Stratum(Op):
    """Completes relations that depend on each other: `base` runs once, and then the fixpoint."""

    relations: tuple[str, ...]
    base: tuple[InsertFacts | ExecutePipeline, ...]
    fixpoint: Fixpoint | None


@operation(DIALECT)
class Relation(Op):
    """`orders` lists its indexes. The first has the columns in their declared order."""

    name: str
    kinds: tuple[Kind, ...]
    orders: tuple[tuple[int, ...], ...]


@operation(DIALECT)
class Program(Op):
    """Whoever runs it supplies the input rows beforehand, and reads the relations afterwards."""

    relations: tuple[Relation, ...]
    strata: tuple[Stratum, ...]
