"""A large registry, from decoration to plan: python tests/benchmarks/manifests.py [OPS]

The dialects form a chain. Each has 25 rewrites and 25 lowerings to the next dialect, all of them
annotated functions, spread over its OPS op classes (10 by default, 25 at most). Times are CPU
time, the median of three rounds.
"""

import gc
import statistics
import sys
import tempfile
import time
from pathlib import Path

from srdatalog.ir.core import Compiler, Context, Dialect, Manifest, Op, lowering, operation, rewrite

PAIRS = 25
ROUNDS = 3
SIZES = (50, 100, 200, 400)
PHASES = ("register", "export", "load", "plan")


def add_op(dialect, number):
    fields = {"__annotations__": {"operand": Op, "value": int}, "__module__": __name__}
    return operation(dialect)(type(f"Op{number}", (Op,), fields))


def add_rules(dialect, cls, number, product):
    @rewrite(dialect, cls, name=f"simplify{number}")
    def simplify(op: cls, ctx: Context) -> Op | None:
        return None

    @lowering(dialect, cls, consumes=(dialect.name,), produces=(product,), name=f"lower{number}")
    def lower(op: cls, ctx: Context) -> Op:
        return op.operand


def register(count, ops):
    compiler = Compiler()
    for level in range(count):
        dialect = Dialect(name=f"d{level}")
        classes = [add_op(dialect, number) for number in range(ops)]
        for number in range(PAIRS):
            add_rules(dialect, classes[number % ops], number, f"d{level + 1}")
        compiler.register_dialect(dialect)
    compiler.register_dialect(Dialect(name=f"d{count}"))
    return compiler


def one_round(count, ops, path):
    gc.collect()
    marks = [time.process_time()]
    compiler = register(count, ops)
    marks.append(time.process_time())
    Manifest.from_compiler(compiler).save(path)
    marks.append(time.process_time())
    manifest = Manifest.load(path)
    marks.append(time.process_time())
    pipeline = manifest.plan(["d0"], [f"d{count}"])
    marks.append(time.process_time())
    if sum(len(stage.rules) for stage in pipeline.stages) != 2 * PAIRS * count:
        sys.exit("the plan does not hold each rule once")
    return [marks[n + 1] - marks[n] for n in range(len(PHASES))]


def main(ops=10):
    print("".join(f"{title:>10}" for title in ("dialects", "rules", *PHASES, "total", "us/rule")))
    with tempfile.TemporaryDirectory() as folder:
        for count in SIZES:
            rounds = [one_round(count, ops, Path(folder, "manifest.json")) for _ in range(ROUNDS)]
            phases = [statistics.median(times) for times in zip(*rounds, strict=True)]
            rules, total = 2 * PAIRS * count, sum(phases)
            seconds = "".join(f"{value:>10.2f}" for value in (*phases, total))
            print(f"{count:>10}{rules:>10,}{seconds}{total / rules * 1e6:>10.0f}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
