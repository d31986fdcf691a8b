"""The driver beside its rivals: python tests/benchmarks/driver.py [compiled] [pure].

Each build is installed from this checkout into a new folder, and measured in its own process.
Every contender gets a new program of the same shape, and every result is checked. Times are CPU
time. The exit status is 1 if a figure misses its limit.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import by_hand
import workloads
from chains import CHAINS, chain
from timing import compare, without_collection
from workloads import located, ours

from srdatalog.ir.core._base import IS_COMPILED

OPS = 30_000
LEAVES = OPS // 2
# The most that we may take over the hand-written function: compiled, and in pure Python.
LIMITS = {
    "fold": (1.0, 2),
    "fold by match": (None, None),
    "lower": (1.5, 3),
    "ctx.lower": (2.0, 4),
    "19 ops": (2.0, 4),
    "30 match rules": (None, None),
}
TIMES_FASTER_THAN_XDSL = {"fold": 20, "lower": 12, "sparse": 8, "verify": 25}
missed = []


def figure(value, most=None, least=None):
    if value > (most or value) or value < (least or value):
        missed.append(value)
        return f"{value:8.2f} MISSED {most or least}"
    return f"{value:8.2f}"


def beside_match():
    print(f"{'':22}{'µs per op':>10}{'verify=each':>12}  over hand-written match")
    for name, limits in LIMITS.items():
        contenders = ours(name, LEAVES), ours(name, LEAVES, "each"), by_hand.by_hand(name, LEAVES)
        seconds, each, ratio = compare(*contenders, rounds=5 if "rules" in name else 21)
        cost = seconds / OPS * 1e6
        print(f"  {name:20}{cost:10.2f}{cost / each:12.2f}{figure(ratio, limits[not IS_COMPILED])}")


def beside_libraries():
    from driver_xdsl import with_xdsl
    from other_trees import with_ast, with_sqlglot

    print(f"{'times faster than':22}{'ast':>8}{'sqlglot':>8}{'xDSL':>8}")
    for name, least in TIMES_FASTER_THAN_XDSL.items():
        peers = (with_ast, with_sqlglot, with_xdsl) if name in LIMITS else (with_xdsl,)
        contenders = [without_collection(*peer(name, LEAVES)) for peer in peers]
        _, *trees, xdsl = compare(ours(name, LEAVES), *contenders, rounds=5)
        others = "".join(figure(1 / ratio) for ratio in trees)
        print(f"  {name:20}{others:16}{figure(1 / xdsl, least=least if IS_COMPILED else None)}")


def options():
    print("time over the default order, and over verify=none")
    for name in ("fold once", "fold top-down"):
        print(f"  {name:20}{figure(compare(ours(name, LEAVES), ours('fold', LEAVES))[1], 1.3)}")
    _, ratio = compare(ours("six stages", LEAVES, "each"), ours("six stages", LEAVES))
    print(f"  {'six stages, each':20}{figure(ratio, 1.5)}")


def values():
    def contender(task, ops):
        def pairs():
            make = located(ops.Const), located(ops.Add)
            sums = [make[1](make[0](n // 2), make[0](1)) for n in range(2 * OPS)]
            if task == "hash":
                list(map(hash, sums))
            return sums[::2], sums[1::2] if task != "build" else [x.location for x in sums[1::2]]

        def build(pair):
            return [ops.Add(x, x, location=place) for x, place in zip(*pair, strict=True)]

        tasks = {"build": build, "==": lambda pair: list(map(ops.Add.__eq__, *pair))}
        run = tasks.get(task, lambda pair: list(map(hash, pair[0])))
        return without_collection(pairs, run, all)

    print("Add(Const, Const) over a frozen dataclass")
    for task, most in {"build": 1.0, "==": 1.5, "hash": 1.5, "first hash": None}.items():
        _, ratio = compare(contender(task, workloads), contender(task, by_hand))
        print(f"  {task:20}{figure(ratio, most)}")


def names():
    from driver_xdsl import dead_chain

    print(f"{'20,000 definitions':22}{'seconds':>8}{'/ 2,000':>8}{'/ xDSL':>8}{'/ tuned':>8}")
    for name in CHAINS:
        peers = [dead_chain(20_000, is_tuned=False)]
        peers.append(without_collection(*dead_chain(20_000, is_tuned=True)))
        contenders = chain(name, 20_000), chain(name, 2000), *peers * ("dead" in name)
        seconds, growth, *xdsl = compare(*contenders, rounds=5)
        beside = "".join(
            map(figure, xdsl, [1.0 if IS_COMPILED and name == "dead chain" else None, None])
        )
        print(f"  {name:20}{seconds:8.2f}{figure(growth, 15)}{beside}")


def measure(build):
    if (build == "compiled") != IS_COMPILED:
        sys.exit("the engines could not be compiled here")
    print(f"\n{build.upper()}, {OPS:,} ops")
    for part in (beside_match, beside_libraries, options, values, names):
        part()
    return bool(missed)


def install_and_measure(build):
    with tempfile.TemporaryDirectory() as folder:
        install = [
            "-m",
            "pip",
            "install",
            "-q",
            "--no-deps",
            "-t",
            folder,
            Path(__file__).parents[2],
        ]
        environment = os.environ | {"SRDATALOG_PURE": "1" * (build == "pure"), "PYTHONPATH": folder}
        subprocess.run([sys.executable, *install], env=environment, check=True)
        command = [sys.executable, "-u", __file__, "--installed", build]
        return subprocess.run(command, env=environment).returncode


if __name__ == "__main__":
    if sys.argv[1:2] == ["--installed"]:
        sys.exit(measure(sys.argv[2]))
    sys.exit(max(map(install_and_measure, sys.argv[1:] or ["compiled", "pure"])))
