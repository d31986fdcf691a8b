"""Time the driver at scale. Exits with status 1 if a figure misses its limit.

    python tests/benchmarks/scale.py [import] [growth] [shapes] [loops] [firings] [text]

Each measurement runs in a process of its own, so that its peak memory is its own too.
"""

import gc
import multiprocessing
import os
import pickle
import resource
import subprocess
import sys
import time
import tracemalloc
from pathlib import Path
from statistics import median

sys.path.append(str(Path(__file__).parents[1] / "ir/core"))

import core_toys as toy
from core_loops import LOOPS, run_loop
from workloads import CALC, Add, Const, balanced, driver_for, located, ours

from srdatalog.ir.core import format_ir, parse_ir, rewrite

GROWTH_LIMIT, IMPORT_LIMIT, LOOP_SECONDS = 1.5, 1.3, 10
ONE_MODEL = "from pydantic import BaseModel\nclass Model(BaseModel):\n    value: int"


def alone(function, *arguments):
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        return pool.apply(function, arguments)


def seconds(function, *arguments):
    gc.collect()
    start = time.process_time()
    result = function(*arguments)
    return time.process_time() - start, result


def show(line, within_limit=True):
    print(line + "  MISSED" * (not within_limit), flush=True)
    return within_limit


def import_seconds(source):
    timed = f"import time\nt = time.perf_counter()\n{source}\nprint(time.perf_counter() - t)"
    cached = {k: v for k, v in os.environ.items() if k != "PYTHONDONTWRITEBYTECODE"}
    return float(subprocess.check_output([sys.executable, "-c", timed], env=cached))


def imports():
    pairs = [[*map(import_seconds, ("import srdatalog.ir.core", ONE_MODEL))] for _ in range(21)]
    mine, theirs = map(median, zip(*pairs, strict=True))
    line = f"import: {mine * 1e3:.0f} ms, pydantic {theirs * 1e3:.0f} ms, {mine / theirs:.2f}x"
    yield show(line, mine / theirs <= IMPORT_LIMIT)


def cost_per_op(name, ops):
    """Return the best time in µs, and the peak of bytes, for each op of a balanced tree."""
    if name == "errors":  # Every fifth leaf is every tenth op.
        tree = balanced(lambda n: located(Const)(n if n % 5 else "wrong"), located(Add), ops // 2)
        run, check = driver_for(CALC).verify, lambda report: len(report.diagnostics) == ops // 10
    else:
        build, run, check = ours(name, ops // 2)
        tree = build()
    times = [seconds(run, tree)[0] for _ in range(5 if ops < 500_000 else 3)]
    tracemalloc.start()
    result = run(tree)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert check(result)
    return min(times) * 1e6 / ops, peak / ops


def growth():
    print("per op, at 100,000 and at 1,000,000 ops:")
    for name in ("fold", "lower", "ctx.lower", "sparse", "verify", "errors"):
        (t0, m0), (t1, m1) = (alone(cost_per_op, name, ops) for ops in (100_000, 1_000_000))
        times = f"{t0:5.2f} {t1:5.2f} µs {t1 / t0:.2f}x"
        memory = f"{m0:4.0f} {m1:4.0f} bytes {m1 / m0:.2f}x"
        yield show(f"  {name:10} {times}   {memory}", max(t1 / t0, m1 / m0) <= GROWTH_LIMIT)


def shape_seconds(shape, task):
    toys = toy.Toys()
    toys.add_lowerings(eager=task == "ctx.lower")
    program = {
        "depth 100,000": lambda: toy.nest(100_000, toy.Const(1)),
        "2^500 paths": lambda: toy.nest(500, toy.Const(1), lambda op: toy.Add(op, op)),
        "200,000 splices": lambda: toy.Block(tuple(toy.Var("x") for _ in range(200_000))),
    }[shape]()
    if task == "rewrite":
        rewrite(toys.calc, toy.Add)(rewrite(toys.calc, toy.Neg)(toy.fold))
        rewrite(toys.calc, toy.Var)(lambda op, ctx: [toy.Const(0), toy.Const(1)])
    twin = pickle.loads(pickle.dumps(program)) if task == "==" else None
    tasks = {
        "rewrite": lambda op: toy.good(toys.rewrite(op, verify="none")),
        "verify": toys.driver.verify,
        "==": lambda op: op == twin,
        "hash": hash,
        "repr": repr,
        "pickle": pickle.dumps,
    }
    return seconds(tasks.get(task, lambda op: toy.good(toys.lower(op, verify="none"))), program)[0]


def shapes():
    every = ("rewrite", "lower", "ctx.lower", "verify", "==", "hash", "repr", "pickle")
    for shape, tasks in (
        ("depth 100,000", every),
        ("2^500 paths", every),
        ("200,000 splices", ("rewrite",)),
    ):
        timings = (f"{task} {alone(shape_seconds, shape, task):.2f}" for task in tasks)
        yield show(f"{shape}, in seconds: {', '.join(timings)}")


def loop_cost(kind, name):
    resource.setrlimit(
        resource.RLIMIT_AS, (4_096_000_000, resource.getrlimit(resource.RLIMIT_AS)[1])
    )
    spent, (result, _) = seconds(run_loop, kind, name, 100_000)
    assert toy.only(result).code == "no-fixpoint"
    unit = 2**20 if sys.platform == "darwin" else 2**10
    return spent, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / unit


def loops():
    print("stopping a loop inside 100,000 ops:")
    for kind, name in LOOPS:
        spent, megabytes = alone(loop_cost, kind, name)
        yield show(f"  {kind:8}{name:32}{spent:4.1f} s {megabytes:4.0f} MB", spent <= LOOP_SECONDS)


def peak_bytes(count):
    toys = toy.Toys()
    rewrite(toys.calc, toy.Const)(lambda op, ctx: toy.Const(op.value - 1) if op.value else None)
    toys.rewrite(toy.Const(1000))
    tracemalloc.start()
    toy.good(toys.rewrite(toy.Const(count), max_steps=count))
    return tracemalloc.get_traced_memory()[1]


def firings():
    few, many = (alone(peak_bytes, count) for count in (1000, 1_000_000))
    line = f"1,000 and 1,000,000 firings on one op: {few / 1e3:.0f} and {many / 1e3:.0f} kB"
    yield show(line, many <= 1.1 * few)


def parse_seconds(ops):
    tree = balanced(located(Const), located(Add), ops // 2)
    text = format_ir(tree, locations=True)
    spent, again = seconds(parse_ir, text, driver_for(CALC).compiler)
    assert again == tree
    return spent, len(text)


def text():
    (t0, size0), (t1, size1) = (alone(parse_seconds, ops) for ops in (10_000, 100_000))
    line = f"parsing 10,000 and 100,000 ops: {t0:.2f} and {t1:.2f} s"
    yield show(
        f"{line}, for {size1 / size0:.1f}x the text", t1 / t0 <= GROWTH_LIMIT * size1 / size0
    )


if __name__ == "__main__":
    parts = {"import": imports} | {x.__name__: x for x in (growth, shapes, loops, firings, text)}
    verdicts = [verdict for name in sys.argv[1:] or parts for verdict in parts[name]()]
    sys.exit(not all(verdicts))
