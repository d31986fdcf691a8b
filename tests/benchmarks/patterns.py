"""300 patterns on one class, against 3 and one `match`: python tests/benchmarks/patterns.py.

Each contender rewrites the same 3,000 expressions. One in ten fits one of the three patterns that
all contenders have. The others are near misses, which differ only where the patterns do.
"""

import random

from timing import compare

from srdatalog.ir.core import Compiler, Dialect, Op, PassDriver, operation, pattern, rewrite

MANY, OPS = 300, 3_000
D = Dialect(name="d")


@operation(D)
class Num(Op):
    value: int


@operation(D)
class Neg(Op):
    x: Op


@operation(D)
class Pair(Op):
    a: Op
    b: Op


@operation(D, commutative=("a", "b"))
class Add(Op):
    a: Op
    b: Op


@operation(D)
class Block(Op):
    items: tuple[Op, ...]


KINDS = {f"K{n}": operation(D)(type(f"K{n}", (Op,), {})) for n in range(2 * MANY)}
NAMES = {"Num": Num, "Neg": Neg, "Pair": Pair, "Add": Add, **KINDS}
# Each is at once an expression and a `case`. A commuting formula needs two of those.
FORMULAS = {
    "operand classes": ["Pair(x, K{n}())"],
    "data constants": ["Pair(x, Num({n}))"],
    "deep down": ["Pair(x, Neg(Neg(Neg(Neg(Num({n}))))))"],
    "commuting": ["Add(x, Neg(Num({n})))", "Add(Neg(Num({n})), x)"],
}
FIRING = (0, MANY // 2, MANY - 1)


def formula(text, n):
    return eval(f"lambda x: {text.format(n=n)}", NAMES)


def with_patterns(texts, numbers):
    rules = Dialect(name="rules")
    for n in numbers:
        rewrite(rules, pattern(formula(texts[0], n)), name=f"rule{n}")(lambda op, ctx, x: x)
    return rules


def with_match(texts, root):
    cases = [f"  case {text.format(n=n)}: return x\n" for n in range(MANY) for text in texts]
    exec(f"def by_hand(op, ctx):\n match op:\n{''.join(cases)}", NAMES)
    rewrite(rules := Dialect(name="rules"), root)(NAMES["by_hand"])
    return rules


def contender(rules, program, expected):
    compiler = Compiler()
    compiler.register_dialect(D)
    compiler.register_dialect(rules)
    driver = PassDriver(compiler)
    pipeline = driver.plan(["d"])

    def run(subject):
        return driver.execute(subject, pipeline, verify="none").program

    run(program())  # The index is built at first use.
    return program, run, expected.__eq__


def measure(texts):
    choose = random.Random(0)
    numbers = [
        choose.choice(FIRING) if at % 10 == 0 else choose.randrange(MANY, 2 * MANY)
        for at in range(OPS)
    ]
    makers = [formula(choose.choice(texts), n) for n in numbers]

    def program():
        return Block(tuple(make(Num(-1 - at)) for at, make in enumerate(makers)))

    items = program().items
    expected = Block(tuple(op if at % 10 else Num(-1 - at) for at, op in enumerate(items)))
    dialects = (
        with_patterns(texts, range(MANY)),
        with_patterns(texts, FIRING),
        with_match(texts, type(items[0])),
    )
    return compare(*(contender(rules, program, expected) for rules in dialects), rounds=5)


def main():
    print(f"{'300 patterns that differ by':<30}{'ms':>8}{'over 3':>10}{'over match':>12}")
    for name, texts in FORMULAS.items():
        seconds, over_few, over_match = measure(texts)
        print(f"{name:<30}{seconds * 1000:>8.1f}{over_few:>10.2f}{over_match:>12.2f}", flush=True)


if __name__ == "__main__":
    main()
