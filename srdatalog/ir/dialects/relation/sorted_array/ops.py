from srdatalog.ir.core import Dialect, Op, operation

from ...expr import Expr, Kind, Var
from ...iir.cf import Sequence, Statement

DIALECT = Dialect(name="relation.sorted_array")


class RangeExpr(Expr):
    """An expression whose value is a range of rows."""

    __slots__ = ()


@operation(DIALECT)
class SaIndex(Op):
    """A relation's rows with the columns in this order. A row of no columns is stored as `(0,)`."""

    relation: str
    order: tuple[int, ...]


@operation(DIALECT)
class SaRange(Op):
    """Names a range whose rows have `arity` columns, and agree on the first `depth`."""

    rows: Var
    arity: int
    depth: int


@operation(DIALECT)
class SaRoot(RangeExpr):
    """All rows of a complete relation."""

    index: SaIndex


@operation(DIALECT)
class SaDelta(RangeExpr):
    """The rows that the last commit added."""

    relation: str


@operation(DIALECT)
class SaPrefCoop(RangeExpr):
    """Narrows a range to the rows that have `key` in their next column."""

    range: SaRange
    key: Expr


@operation(DIALECT)
class SaHint(RangeExpr):
    """`SaPrefCoop`, resuming where it ended in the previous turn of the loop that binds `key`."""

    range: SaRange
    key: Var


@operation(DIALECT)
class SaWithin(RangeExpr):
    """Narrows a range to the rows whose next column is from `least` to `most`. Its depth stays.

    If `most` is the smaller, the numbers wrap around. Should that leave rows at both ends of the
    range, those between them are kept too.
    """

    range: SaRange
    least: Expr
    most: Expr


@operation(DIALECT)
class SaDegree(Expr):
    """The number of rows in a range."""

    range: SaRange


@operation(DIALECT)
class SaAny(Expr):
    """1 if a range has a row, and otherwise 0."""

    rows: RangeExpr | Var


@operation(DIALECT)
class SaRuns(Sequence):
    """The disjoint ranges that make up a growing relation."""

    index: SaIndex


@operation(DIALECT)
class SaSlices(Sequence):
    """A range, cut up in any way. Turns of the loop may run at once, and see no outer name."""

    rows: RangeExpr
    arity: int


@operation(DIALECT)
class SaGroups(Sequence):
    """Each value in a range's next column, ascending, and the range narrowed to it."""

    range: SaRange


@operation(DIALECT)
class SaKeys(Sequence):
    """Each value in the next column of whichever range is smallest, in order."""

    ranges: tuple[SaRange, ...]
    descending: bool = False


@operation(DIALECT)
class SaRows(Sequence):
    """The remaining columns of each row in a range, ascending."""

    range: SaRange


@operation(DIALECT)
class SaRelation(Statement):
    """Declares a relation. The first of `orders` is the declared order of its columns."""

    name: str
    kinds: tuple[Kind, ...]
    orders: tuple[tuple[int, ...], ...]


@operation(DIALECT)
class SaPrepare(Statement):
    """Makes an index ready for reading. If its relation is `complete`, it becomes one run."""

    index: SaIndex
    complete: bool


@operation(DIALECT)
class SaInsert(Statement):
    """Sets a row aside for the next commit."""

    relation: str
    values: tuple[Expr, ...]


@operation(DIALECT)
class SaInsertRows(Statement):
    relation: str
    rows: tuple[tuple[int | bytes, ...], ...]


@operation(DIALECT)
class SaCommit(Statement):
    """Adds the rows set aside. Those that are new become the delta."""

    relation: str
