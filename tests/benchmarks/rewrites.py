"""The two sorted-array rewrites, each on and off: python tests/benchmarks/rewrites.py [SCALE].

Times are for the whole process. On the Python target they are also given for deriving the one
relation in whose rule the rewrite fires, with the index that it needs.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

from datalog import PROGRAMS, make_facts, medians, ours

CASES = [("count_as_product", "twohop", "through"), ("hint_introduction", "triangle", "triangle")]
RELATION_ALONE = """
import sys, time
from srdatalog import datalog
program, facts, relation, *disable = sys.argv[1:]
marks = []
datalog.run_file(program, facts=facts, target="python", disable=disable,
                 progress=lambda name, rows: marks.append((name, time.process_time())))
print(next(end - begin for (_, begin), (name, end) in zip(marks, marks[1:]) if name == relation))
"""


def show(rule, what, on, off):
    print(f"{rule:<19}{what:<28}{on:>7.2f}{off:>8.2f}{off / on:>7.1f}x", flush=True)


def main(scale="1"):
    print(f"{f'scale {scale}; seconds':<47}     on     off  faster")
    with tempfile.TemporaryDirectory() as folder:
        facts, cache = Path(folder, "facts"), Path(folder, "cache")
        make_facts(facts, scale, "1")
        for rule, name, relation in CASES:
            for target, rounds in (("c", 5), ("python", 1)):  # The median passes over the build.
                on = ours(name, facts, "--target", target)
                results = medians([on, [*on, "--disable", rule]], cache, rounds)
                show(rule, f"{name}, {target}", *(seconds for seconds, _, _ in results))
            on = [sys.executable, "-P", "-c", RELATION_ALONE, PROGRAMS / f"{name}.dl", facts / name]
            commands = [*on, relation], [*on, relation, rule]
            times = (float(subprocess.check_output(command)) for command in commands)
            show(rule, f"{relation} alone, python", *times)


if __name__ == "__main__":
    main(*sys.argv[1:])
