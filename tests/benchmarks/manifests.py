"""Register, export, load and plan a large registry: python tests/benchmarks/manifests.py.

The dialects form a chain. Each has 25 ops, and each op a rewrite and a lowering to the next
dialect, all of them annotated functions. Times are CPU time, the median of three rounds.
"""

import gc
import statistics
import sys
import tempfile
import time
from pathlib import Path

from srdatalog.ir.core import Compiler, Context, Dialect, Manifest, Op, lowering, operation, rewrite

OPS = 25
ROUNDS = 3
SIZES = (50, 100, 200, 400, 800)
PHASES = ("register", "export", "load", "plan")


def add_op(dialect, number, product):
    fields = {"__annotations__": {"operand": Op, "value": int}, "__module__": __name__}
    cls = operation(dialect)(type(f"Op{number}", (Op,), fields))

    @rewrite(dialect, cls)
    def simplify(op: cls, ctx: Context) -> Op | None:
        return None

    @lowering(dialect, cls, consumes=(dialect.name,), produces=(product,))
    def lower(op: cls, ctx: Context) -> Op:
        return op.operand


def register(count):
    compiler = Compiler()
    for level in range(count):
        dialect = Dialect(name=f"d{level}")
        for number in range(OPS):
            add_op(dialect, number, f"d{level + 1}")
        compiler.register_dialect(dialect)
    compiler.register_dialect(Dialect(name=f"d{count}"))
    return compiler


def one_round(count, path):
    gc.collect()
    marks = [time.process_time()]
    compiler = register(count)
    marks.append(time.process_time())
    Manifest.from_compiler(compiler).save(path)
    marks.append(time.process_time())
    manifest = Manifest.load(path)
    marks.append(time.process_time())
    pipeline = manifest.plan(["d0"], [f"d{count}"])
    marks.append(time.process_time())
    if sum(len(stage.rules) for stage in pipeline.stages) != 2 * OPS * count:
        sys.exit("the plan does not hold each rule once")
    return [marks[n + 1] - marks[n] for n in range(len(PHASES))]


def main():
    print("".join(f"{title:>10}" for title in ("dialects", "rules", *PHASES, "total", "us/rule")))
    with tempfile.TemporaryDirectory() as folder:
        for count in SIZES:
            rounds = [one_round(count, Path(folder, "manifest.json")) for _ in range(ROUNDS)]
            phases = [statistics.median(times) for times in zip(*rounds, strict=True)]
            rules, total = 2 * OPS * count, sum(phases)
            seconds = "".join(f"{value:>10.2f}" for value in (*phases, total))
            print(f"{count:>10}{rules:>10,}{seconds}{total / rules * 1e6:>10.0f}")


if __name__ == "__main__":
    main()
