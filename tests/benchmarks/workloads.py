"""The driver's workloads, written as a user would write them, and again as plain recursion."""

import types
from functools import partial

from srdatalog.ir.core import (
    Compiler,
    Dialect,
    Op,
    PassDriver,
    lowering,
    operation,
    rewrite,
    walk,
)

RARE_CLASSES = 200
RARE_EVERY = 50  # One leaf in 50 is one op in 100.

CALC, TWIN, RARE = Dialect("calc"), Dialect("twin"), Dialect("rare")


@operation(CALC)
class Const(Op):
    value: int


@operation(CALC)
class Add(Op):
    lhs: Op
    rhs: Op


@operation(TWIN)
class TwinConst(Op):
    value: int


@operation(TWIN)
class TwinAdd(Op):
    lhs: Op
    rhs: Op


@rewrite(CALC, Add)
def fold(op, ctx):
    if isinstance(op.lhs, Const) and isinstance(op.rhs, Const):
        return Const(op.lhs.value + op.rhs.value)
    return None


@lowering(TWIN, Const)
def lower_const(op, ctx):
    return TwinConst(op.value)


@lowering(TWIN, Add)
def lower_add(op, ctx):
    return TwinAdd(op.lhs, op.rhs)


@lowering(TWIN, Add)
def lower_add_now(op, ctx):
    return TwinAdd(ctx.lower(op.lhs, Op), ctx.lower(op.rhs, Op))


def to_const(op, ctx):
    return Const(op.value)


def rare_class(number):
    fields = {"__annotations__": {"value": int}, "__module__": __name__}
    cls = operation(RARE)(types.new_class(f"Rare{number}", (Op,), {}, lambda ns: ns.update(fields)))
    rewrite(RARE, cls, produces=("calc",))(to_const)
    return cls


RARE_OPS = [rare_class(number) for number in range(RARE_CLASSES)]


def balanced(leaf, join, count):
    level = [leaf(number) for number in range(count)]
    while len(level) > 1:
        pairs = [join(level[i], level[i + 1]) for i in range(0, len(level) - 1, 2)]
        level = pairs + level[len(pairs) * 2 :]
    return level[0]


def rare_index(number):
    """Which rare class the leaf of that number has, if any."""
    return None if number % RARE_EVERY else number // RARE_EVERY % RARE_CLASSES


def sparse_leaf(number):
    index = rare_index(number)
    return Const(number) if index is None else RARE_OPS[index](number)


def driver_for(*dialects):
    compiler = Compiler()
    for dialect in dialects:
        compiler.register_dialect(dialect)
    return PassDriver(compiler)


class Workloads:
    def __init__(self, leaves):
        self.leaves = leaves
        self.total = sum(range(leaves))

    def get(self, name, verify):
        """Return how to build the input, run the workload, and check its result."""
        driver = driver_for(CALC, TWIN, RARE)
        build = partial(balanced, sparse_leaf if name == "sparse" else Const, Add, self.leaves)
        if name == "verify":
            return build, lambda tree: driver.verify(tree).ok, bool
        if name == "fold":
            pipeline, check = driver.plan(("calc",)), lambda op: op == Const(self.total)
        elif name == "sparse":
            pipeline = driver.plan(("calc", "rare"), disable=("fold",))
            check = partial(self.holds_only, Add, Const)
        else:
            other_style = "lower_add_now" if name == "lower" else "lower_add"
            pipeline = driver.plan(("calc",), ("twin",), disable=("fold", other_style))
            check = partial(self.holds_only, TwinAdd, TwinConst)
        return build, lambda tree: driver.execute(tree, pipeline, verify=verify).program, check

    def holds_only(self, inner, leaf, root):
        values = [
            op.value if type(op) is leaf else None for op in walk(root) if type(op) is not inner
        ]
        return values == list(range(self.leaves))


def recursive_fold(op):
    if type(op) is Const:
        return op
    return Const(recursive_fold(op.lhs).value + recursive_fold(op.rhs).value)


def recursive_lower(op):
    if type(op) is Const:
        return TwinConst(op.value)
    return TwinAdd(recursive_lower(op.lhs), recursive_lower(op.rhs))


def recursive_sparse(op):
    if type(op) is Add:
        lhs, rhs = recursive_sparse(op.lhs), recursive_sparse(op.rhs)
        return op if lhs is op.lhs and rhs is op.rhs else Add(lhs, rhs)
    return op if type(op) is Const else Const(op.value)


def recursive_verify(op):
    if type(op) is Const:
        return isinstance(op.value, int)
    operands = isinstance(op.lhs, Op) and isinstance(op.rhs, Op)
    return operands and recursive_verify(op.lhs) and recursive_verify(op.rhs)


RECURSION = {
    "fold": recursive_fold,
    "lower": recursive_lower,
    "ctx.lower": recursive_lower,
    "sparse": recursive_sparse,
    "verify": recursive_verify,
}
