"""The driver beside xDSL and beside plain recursion: python tests/benchmarks/driver.py [OPS].

Every contender gets a new tree of the same shape, and every result is checked. Times are CPU
time, the median of interleaved rounds. xDSL runs at its best: `Op.create`, one pattern that
dispatches on a dict, no recursive application, and collection paused.
"""

import gc
import statistics
import sys
import time
import tracemalloc

import driver_xdsl as peer
from workloads import RECURSION, Add, Const, Workloads

ROUNDS = 5


def cpu_time(build, run, check, *, pause=False):
    subject = build()
    gc.collect()
    if pause:
        gc.disable()
    started = time.process_time()
    result = run(subject)
    elapsed = time.process_time() - started
    gc.enable()
    if not check(result):
        sys.exit(f"wrong result from {run}")
    return elapsed


def medians(contenders):
    rounds = [[contender() for contender in contenders] for _ in range(ROUNDS)]
    return [statistics.median(times) for times in zip(*rounds, strict=True)]


def op_size():
    leaf = Const(1)
    ops = [None] * 10_000
    tracemalloc.start()
    for index in range(len(ops)):
        ops[index] = Add(leaf, leaf)
    size = tracemalloc.get_traced_memory()[0] / len(ops)
    tracemalloc.stop()
    return size


def main(ops=100_000):
    leaves = ops // 2
    ours, theirs = Workloads(leaves), peer.Workloads(leaves)
    print(f"{ops:,} ops; microseconds per op, median of {ROUNDS}")
    print(f"{'workload':<16}{'ours':>7}{'xDSL':>8}{'faster':>8}{'recursion':>11}{'slower':>8}"
          f"{'verify=each':>13}")  # fmt: skip
    for name in ("fold", "lower", "ctx.lower", "sparse", "verify"):
        build, run, check = ours.get(name, "none")
        mine, xdsl, floor, each = (
            seconds / ops * 1e6
            for seconds in medians(
                [
                    lambda: cpu_time(build, run, check),  # noqa: B023
                    lambda: cpu_time(*theirs.get(name), pause=True),  # noqa: B023
                    lambda: cpu_time(build, RECURSION[name], check, pause=True),  # noqa: B023
                    lambda: cpu_time(*ours.get(name, "each")),  # noqa: B023
                ]
            )
        )
        print(f"{name:<16}{mine:>7.2f}{xdsl:>8.2f}{xdsl / mine:>7.1f}x{floor:>11.2f}"
              f"{mine / floor:>7.1f}x{'' if name == 'verify' else f'{each:.2f}':>13}")  # fmt: skip
    print(f"a two-field op takes {op_size():.0f} bytes")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
