"""The page of `opt --html` on large runs: python tests/benchmarks/run_page.py [OTHER_CHECKOUT]

Each workload runs as a whole process, with and without `--html`, and its page is then opened in a
new Chromium, at the input and at the last stage. Times are wall-clock seconds, the median of three
rounds, and those for opening include the browser's start. A second checkout is measured in turn.
"""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from srdatalog.ir.core import Dialect, Op, dump_ir, lowering, operation, rewrite

ROUNDS = 3
HERE = Path(__file__).resolve()
HIGH, MIDDLE, LOW = Dialect(name="high"), Dialect(name="middle"), Dialect(name="low")


@operation(HIGH)
class Num(Op):
    value: int


@operation(HIGH)
class Add(Op):
    lhs: Op
    rhs: Op


@operation(HIGH)
class Queue(Op):
    items: tuple[Op, ...]


@operation(HIGH)
class Countdown(Op):
    left: int


@operation(MIDDLE)
class Term(Op):
    value: int
    operands: tuple[Op, ...] = ()


@operation(LOW)
class Code(Op):
    value: int
    operands: tuple[Op, ...] = ()


@rewrite(HIGH, Add)
def fold_some(op, ctx):
    match op:
        case Add(Num(a), Num(b)) if a % 100 == 0:
            return Num(a + b)
    return None


@rewrite(HIGH, Queue)
def pop(op, ctx):
    return Queue(op.items[1:]) if len(op.items) > 49_500 else None


@rewrite(HIGH, Countdown)
def count(op, ctx):
    return Countdown(op.left - 1) if op.left else None


@lowering(MIDDLE, Num)
def lower_num(op, ctx):
    return Term(op.value)


@lowering(MIDDLE, Add)
def lower_add(op, ctx):
    return Term(0, (op.lhs, op.rhs))


@lowering(LOW, Term)
def lower_term(op, ctx):
    return Code(op.value, ctx.lower_all(op.operands, Code))


def tree(leaves):
    while len(leaves) > 1:
        leaves = list(map(Add, leaves[::2], leaves[1::2]))
    return leaves[0]


def workloads():
    """Yield a name, a program, its options, and its number of stages."""
    yield "131,071 ops, 3 stages", tree([*map(Num, range(2**16))]), ["--target", "low"], 3
    yield "a million firings", tree([Countdown(61) for _ in range(2**14)]), [], 1
    yield "500 firings on 50,000 operands", Queue(tuple(map(Num, range(50_000)))), [], 1


def timed(command, **options):
    start = time.perf_counter()
    done = subprocess.run(command, capture_output=True, check=True, **options)
    return time.perf_counter() - start, done.stdout


def seconds_to_open(page, view):
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        command = [shutil.which("chromium"), "--headless", "--disable-gpu"]
        command += ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]
        command += ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
        command += [f"--user-data-dir={profile}", "--dump-dom", f"{page.as_uri()}#{view}"]
        seconds, document = timed(command)
    if b'data-line="' not in document:
        sys.exit(f"view {view} of the page shows no IR")
    return seconds


def one_round(checkout, folder, options, stages):
    command = [sys.executable, "-m", "srdatalog", "opt", "in.json", "-m", str(HERE), *options]
    command += ["-o", "out.json"]
    place = {"cwd": folder, "env": os.environ | {"PYTHONPATH": str(checkout)}}
    page = folder / "run.html"
    plain, _ = timed(command, **place)
    with_page, _ = timed([*command, "--html", page.name], **place)
    opening = [seconds_to_open(page, view) for view in (0, stages)]
    return plain, with_page, page.stat().st_size / 1e6, *opening


def main(*others):
    checkouts = [HERE.parents[2], *(Path(other).resolve() for other in others)]
    titles = ("no page", "with page", "MB", "open input", "open last")
    print(" " * 24 + "".join(f"{title:>12}" for title in titles))
    for name, program, options, stages in workloads():
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "in.json").write_text(dump_ir(program))
            rounds = [
                [one_round(checkout, Path(folder), options, stages) for checkout in checkouts]
                for _ in range(ROUNDS)
            ]
        print(name)
        for checkout, own in zip(checkouts, zip(*rounds, strict=True), strict=True):
            medians = map(statistics.median, zip(*own, strict=True))
            print(f"  {checkout.name:22}" + "".join(f"{value:>12.1f}" for value in medians))


if __name__ == "__main__":
    main(*sys.argv[1:])
