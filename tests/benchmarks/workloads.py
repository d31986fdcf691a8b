"""The driver's workloads, written as a user would write them. Every op has a location."""

import itertools
import types
from functools import partial

from srdatalog.ir.core import (
    Compiler,
    Dialect,
    Location,
    Op,
    PassDriver,
    Phase,
    lowering,
    operation,
    rewrite,
    walk,
)

RARE_CLASSES = 200
RARE_EVERY = 50  # One leaf in 50 is one op in 100.
PATTERNS = 30
SMALL_LEAVES, SMALL_RUNS = 10, 1500
STAGES = 6

CALC, TWIN, RARE = Dialect("calc"), Dialect("twin"), Dialect("rare")
LINES = itertools.count(1)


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


def fold(op, ctx):
    if isinstance(op.lhs, Const) and isinstance(op.rhs, Const):
        return Const(op.lhs.value + op.rhs.value)
    return None


def fold_by_match(op, ctx):
    match op:
        case Add(Const(a), Const(b)):
            return Const(a + b)
    return None


def lower_const(op, ctx):
    return TwinConst(op.value)


def lower_add(op, ctx):
    return TwinAdd(op.lhs, op.rhs)


def lower_add_now(op, ctx):
    return TwinAdd(ctx.lower(op.lhs, Op), ctx.lower(op.rhs, Op))


def to_const(op, ctx):
    return Const(op.value)


def pattern(number):
    """The text of a case. Pattern `number` matches once in the program, near its leaves."""
    return f"case Add(Add(Const({4 * number}), x), Add(_, Const())):"


def pattern_rules():
    rule = "def pattern{0}(op, ctx):\n    match op:\n        {1}\n            return x\n"
    text, names = "\n".join(rule.format(n, pattern(n)) for n in range(PATTERNS)), {}
    exec(text, globals(), names)
    return names.values()


def step_rule(number):
    """It changes another op in a hundred."""
    return lambda op, ctx: Const(-1) if op.value % RARE_EVERY == number else None


def rare_class(number):
    fields = {"__annotations__": {"value": int}, "__module__": __name__}
    return operation(RARE)(
        types.new_class(f"Rare{number}", (Op,), {}, lambda ns: ns.update(fields))
    )


RARE_OPS = [rare_class(number) for number in range(RARE_CLASSES)]


def balanced(leaf, join, count):
    level = [leaf(number) for number in range(count)]
    while len(level) > 1:
        pairs = [join(level[i], level[i + 1]) for i in range(0, len(level) - 1, 2)]
        level = pairs + level[len(pairs) * 2 :]
    return level[0]


def located(cls):
    return lambda *fields: cls(*fields, location=Location("input", next(LINES), 1))


def rare_index(number):
    """Which rare class the leaf of that number has, if any."""
    return None if number % RARE_EVERY else number // RARE_EVERY % RARE_CLASSES


def sparse_leaf(number):
    index = rare_index(number)
    return located(Const if index is None else RARE_OPS[index])(number)


def expected_leaves(name, leaves):
    """What a workload leaves of the numbers in the tree, from left to right."""
    if "fold" in name or name == "19 ops":
        return [sum(range(leaves))]
    if "rules" in name:
        return [n for n in range(leaves) if n >= 4 * PATTERNS or n % 4 == 1]
    if name == "six stages":
        return [n if n % RARE_EVERY >= STAGES else -1 for n in range(leaves)]
    return list(range(leaves))


def driver_for(*dialects):
    compiler = Compiler()
    for dialect in dialects:
        compiler.register_dialect(dialect)
    return PassDriver(compiler)


def planned(name):
    calc, twin, rare = (Dialect(dialect.name, dialect.ops) for dialect in (CALC, TWIN, RARE))
    if "lower" in name:
        lowering(twin, Const)(lower_const)
        lowering(twin, Add)(lower_add if name == "lower" else lower_add_now)
    elif "rules" in name:
        for rule in pattern_rules():
            rewrite(calc, Add)(rule)
    elif name == "sparse":
        for cls in RARE_OPS:
            rewrite(rare, cls, produces=("calc",))(to_const)
    elif name == "six stages":
        for number in range(STAGES):
            rewrite(calc, Const, phase=Phase(name=f"step{number}"))(step_rule(number))
    else:
        order = {"top_down": "top-down" in name, "once": "once" in name}
        phase = Phase(name="fold", **order) if any(order.values()) else None
        rewrite(calc, Add, phase=phase)(fold_by_match if "match" in name else fold)
    driver = driver_for(calc, twin, rare)
    source = ("calc", "rare") if name == "sparse" else ("calc",)
    return driver, driver.plan(source, ("twin",) if "lower" in name else ())


def ours(name, leaves, verify="none"):
    """Return how to build the input, run the workload, and check its result."""
    driver, pipeline = planned(name)
    leaves, runs = (SMALL_LEAVES, SMALL_RUNS) if name == "19 ops" else (leaves, 1)
    leaf = sparse_leaf if name == "sparse" else located(Const)
    classes = (TwinConst, TwinAdd) if "lower" in name else (Const, Add)

    def run(tree):
        for _ in range(runs):
            result = driver.execute(tree, pipeline, verify=verify).program
        return result

    def check(root):
        ops = list(walk(root))
        values = [op.value for op in ops if type(op) is classes[0]]
        is_whole = all(op.location and type(op) in classes for op in ops)
        return is_whole and values == expected_leaves(name, leaves)

    build = partial(balanced, leaf, located(Add), leaves)
    if name == "verify":
        return build, lambda tree: driver.verify(tree).ok, bool
    return build, run, check
