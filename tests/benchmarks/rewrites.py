"""The two sorted-array rewrites, each on and off: python tests/benchmarks/rewrites.py [SCALE].

Times are for the whole process, and the answers are compared.
"""

import sys
import tempfile
from pathlib import Path

from datalog import make_facts, medians, ours

CASES = [
    ("count_as_product", "twohop"),
    ("hint_introduction", "twohop"),
    ("hint_introduction", "triangle"),
]


def main(scale="1"):
    print(f"{f'scale {scale}; seconds':<38}     on     off  faster")
    with tempfile.TemporaryDirectory() as folder:
        facts, cache = Path(folder, "facts"), Path(folder, "cache")
        make_facts(facts, scale, "1")
        for rule, name in CASES:
            for target in ("python", "c"):
                command = ours(name, facts, "--target", target)
                commands = [command, [*command, "--disable", rule]]
                (on, *_), (off, *_) = medians(commands, cache)
                what = f"{name}, {target}"
                print(f"{rule:<19}{what:<19}{on:>7.2f}{off:>8.2f}{off / on:>7.1f}x", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
