"""Timing contenders side by side. A contender is `(build, run, check)`."""

import gc
import sys
import time
from statistics import median


def cpu_time(build, run, check):
    subject = build()
    gc.collect()
    started = time.process_time()
    result = run(subject)
    elapsed = time.process_time() - started
    if not check(result):
        sys.exit(f"wrong result from {run}")
    return elapsed


def compare(first, *others, rounds=11):
    """Return the first's seconds, and its time over each other's: medians of interleaved rounds."""
    times = [[cpu_time(*each) for each in (first, *others)] for _ in range(rounds)]
    ratios = [median(row[0] / row[n + 1] for row in times) for n in range(len(others))]
    return median(row[0] for row in times), *ratios


def without_collection(build, run, check):
    def paused(subject):
        gc.disable()
        try:
            return run(subject)
        finally:
            gc.enable()

    return build, paused, check
