"""A query optimizer: from relational algebra, `rel`, to a physical plan, `phys`.

A row maps column names to values, and `None` is SQL's NULL. `query_meaning.py` runs both dialects.
"""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from math import prod
from typing import Annotated, Literal

from pydantic import BaseModel

from srdatalog.ir import core
from srdatalog.ir.core import Context, Dialect, Op, Phase, lowering, operation, rewrite

SCALAR, REL, PHYS = Dialect(name="scalar"), Dialect(name="rel"), Dialect(name="phys")
COLUMNS = core.Namespace(name="column", open=True)

SIMPLIFY = Phase(name="simplify")
PUSH_DOWN = Phase(name="push_down", after=(SIMPLIFY,), top_down=True)
ORDER_JOINS = Phase(name="order_joins", after=(PUSH_DOWN,), top_down=True, once=True)
PRUNE = Phase(name="prune", after=(ORDER_JOINS,), once=True)


class Statistics(BaseModel, frozen=True):
    rows: Mapping[str, int] = {}  # By table.
    selectivity: float = 0.1  # The share of rows that one comparison keeps.

    def estimate(self, op: Op, below: tuple[float, ...]) -> float:
        """Guess how many rows a plan gives, or what share of them a test keeps."""
        match op:
            case Scan(table):
                return self.rows.get(table, 1000)
            case Compare() | IsNull() | Not():
                return self.selectivity
        return prod(below)


class Expr(Op):
    """A number, or NULL."""


class Test(Op):
    """True, false or unknown. Only true keeps a row."""


class Plan(Op):
    """A bag of rows."""


@operation(SCALAR)
class Col(Expr):
    name: Annotated[str, core.Refers(COLUMNS)]


@operation(SCALAR)
class Lit(Expr):
    value: int | None


@operation(SCALAR)
class Add(Expr):
    lhs: Expr
    rhs: Expr


@operation(SCALAR)
class Compare(Test):
    sign: Literal["=", "<"]
    lhs: Expr
    rhs: Expr


@operation(SCALAR)
class IsNull(Test):
    value: Expr


@operation(SCALAR)
class Not(Test):
    test: Test


@operation(REL)
class Scan(Plan):
    table: str
    columns: tuple[str, ...]


@operation(REL)
class Filter(Plan):
    tests: tuple[Test, ...]  # All must hold.
    child: Plan


@operation(REL)
class Project(Plan):
    columns: Mapping[str, Expr]
    child: Plan


@operation(REL)
class Join(Plan):
    kind: Literal["inner", "left"]
    tests: tuple[Test, ...]
    left: Plan
    right: Plan


@core.analysis
def schema(op: Plan) -> frozenset[str]:
    if isinstance(op, Scan | Project):
        return frozenset(op.columns)
    return frozenset[str]().union(*map(schema, inputs(op)))


def inputs(op: Plan) -> list[Plan]:
    return [child for child in core.children(op) if isinstance(child, Plan)]


def reads(*ops: Op) -> frozenset[str]:
    return frozenset[str]().union(*(core.free_names(op, COLUMNS) for op in ops))


@core.verifier(REL)
def check_columns(program: Op) -> Iterable[core.VerificationError]:
    for op in core.select(program, Plan):
        given = [name for child in inputs(op) for name in schema(child)]
        read = reads(*(child for child in core.children(op) if not isinstance(child, Plan)))
        if missing := read.difference(given):
            yield core.VerificationError(op=op, message=f"no input has the column {min(missing)}")
        if len(set(given)) < len(given):
            yield core.VerificationError(op=op, message="both sides have a column of one name")


@rewrite(SCALAR, Add, phase=SIMPLIFY)
def fold_add(op: Add, ctx: Context) -> Expr | None:
    match op:
        case Add(Lit(int(a)), Lit(int(b))):
            return Lit(a + b)
        case Add(Lit(None), _) | Add(_, Lit(None)):
            return Lit(None)
    return None


@rewrite(SCALAR, Compare, phase=SIMPLIFY)
def equal_to_itself(op: Compare, ctx: Context) -> Test | None:
    """NULL = NULL is unknown. That is as good as false, except under a `Not`."""
    is_same = op.sign == "=" and op.lhs == op.rhs
    return Not(IsNull(op.lhs)) if is_same and isinstance(ctx.parent, Plan) else None


@rewrite(REL, Project, phase=SIMPLIFY, consumes=("scalar",), produces=("scalar",))
def merge_projects(op: Project, ctx: Context) -> Project | None:
    if not isinstance(inner := op.child, Project):
        return None
    columns = {name: core.substitute(x, COLUMNS, inner.columns) for name, x in op.columns.items()}
    return Project(columns, inner.child)


def where(tests: Iterable[Test], child: Plan) -> Plan:
    return Filter(kept, child) if (kept := tuple(tests)) else child


def split(tests: Iterable[Test], columns: frozenset[str]) -> tuple[list[Test], list[Test]]:
    """Part the tests that read only those columns from the others."""
    parts: tuple[list[Test], list[Test]] = [], []
    for test in tests:
        parts[not reads(test) <= columns].append(test)
    return parts


@rewrite(REL, Filter, phase=PUSH_DOWN, consumes=("scalar",), produces=("scalar",))
def push_filter(op: Filter, ctx: Context) -> Plan | None:
    """Below an outer join, a test of the right side would pad the rows that it should drop."""
    match op.child:
        case Filter(tests, child):
            return Filter((*op.tests, *tests), child)
        case Project(columns, child):
            moved = [core.substitute(test, COLUMNS, columns) for test in op.tests]
            return Project(columns, where(moved, child))
        case Join("inner", tests, left, right):
            return Join("inner", (*op.tests, *tests), left, right)
        case Join("left", tests, left, right):
            below, above = split(op.tests, schema(left))
            return where(above, Join("left", tests, where(below, left), right))
    return None


@rewrite(REL, Join, phase=PUSH_DOWN)
def push_join_tests(op: Join, ctx: Context) -> Join:
    """An outer join keeps each left row, whatever its tests say."""
    right, rest = split(op.tests, schema(op.right))
    left, rest = split(rest, schema(op.left)) if op.kind == "inner" else ([], rest)
    return Join(op.kind, tuple(rest), where(left, op.left), where(right, op.right))


@rewrite(REL, Join, phase=ORDER_JOINS)
def order_joins(op: Join, ctx: Context) -> Plan | None:
    """Start with the smallest input, and always take the step that gives the fewest rows."""
    tests, sides, work = list[Test](), list[Plan](), list[Plan]([op])
    while work:
        if isinstance(plan := work.pop(), Join) and plan.kind == "inner":
            tests, work = [*tests, *plan.tests], [*work, plan.right, plan.left]
        else:
            sides.append(plan)

    def rows(plan: Plan) -> float:
        return ctx.fold(plan, ctx.config(Statistics).estimate)

    def step(side: Plan) -> Join:
        return Join("inner", tuple(split(tests, schema(plan) | schema(side))[0]), plan, side)

    plan, *sides = sorted(sides, key=rows)
    while sides:
        plan = min(map(step, sides), key=rows)
        sides.remove(plan.right)
        tests = split(tests, schema(plan))[1]
    return plan


@core.inherited(root=None)
def needed(parent: Op, field: str, above: frozenset[str] | None) -> frozenset[str] | None:
    """The columns that something above reads, where `None` is all of them."""
    if isinstance(parent, Project) and field == "child":
        return reads(*(x for name, x in parent.columns.items() if above is None or name in above))
    if isinstance(parent, Filter | Join) and field != "tests" and above is not None:
        return above | reads(*parent.tests)
    return None


@rewrite(REL, Scan, phase=PRUNE)
@rewrite(REL, Project, phase=PRUNE)
def prune_columns(op: Scan | Project, ctx: Context) -> Plan | None:
    if (wanted := ctx.inherited(needed)) is None:
        return None
    if isinstance(op, Scan):
        return replace(op, columns=tuple(name for name in op.columns if name in wanted))
    return replace(op, columns={name: x for name, x in op.columns.items() if name in wanted})


class Physical(Op):
    """A way to compute a bag of rows."""


@operation(PHYS)
class Read(Physical):
    table: str
    columns: tuple[str, ...]


@operation(PHYS)
class Keep(Physical):
    tests: tuple[Test, ...]
    child: Physical


@operation(PHYS)
class Compute(Physical):
    columns: Mapping[str, Expr]
    child: Physical


@operation(PHYS)
class HashJoin(Physical):
    keys: tuple[tuple[Expr, Expr], ...]  # Of the left side and the right. With none, all rows meet.
    tests: tuple[Test, ...]
    padding: tuple[str, ...] | None  # The columns that are NULL in a left row with no partner.
    left: Physical
    right: Physical


@lowering(PHYS, Scan)
def lower_scan(op: Scan, ctx: Context) -> Read:
    return Read(op.table, op.columns)


@lowering(PHYS, Filter)
def lower_filter(op: Filter, ctx: Context) -> Keep:
    return Keep(op.tests, ctx.lower(op.child, Physical))


@lowering(PHYS, Project)
def lower_project(op: Project, ctx: Context) -> Compute:
    return Compute(op.columns, ctx.lower(op.child, Physical))


@lowering(PHYS, Join)
def lower_join(op: Join, ctx: Context) -> HashJoin:
    """An equality between the two sides becomes a key."""
    keys, tests = list[tuple[Expr, Expr]](), list[Test]()
    for test in op.tests:
        match test:
            case Compare("=", a, b) if reads(a) <= schema(op.left) and reads(b) <= schema(op.right):
                keys.append((a, b))
            case Compare("=", b, a) if reads(a) <= schema(op.left) and reads(b) <= schema(op.right):
                keys.append((a, b))
            case _:
                tests.append(test)
    padding = tuple(sorted(schema(op.right))) if op.kind == "left" else None
    left, right = ctx.lower(op.left, Physical), ctx.lower(op.right, Physical)
    return HashJoin(tuple(keys), tuple(tests), padding, left, right)


compiler = core.Compiler()
for dialect in (SCALAR, REL, PHYS):
    compiler.register_dialect(dialect)
driver = core.PassDriver(compiler)
pipeline = driver.plan(source=("rel", "scalar"), target=("phys", "scalar"))
