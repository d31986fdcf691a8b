"""The two sorted-array rewrites, each on and off: python tests/benchmarks/rewrites.py."""

import tempfile
from pathlib import Path

from datalog import make_facts, medians, ours

# The rule, the program, the target, the scale, and the number of rounds.
CASES = [
    ("count_as_product", "twohop", "python", "1", 1),
    ("count_as_product", "twohop", "c", "10", 3),
    ("hint_introduction", "triangle", "python", "0.3", 3),
    ("hint_introduction", "triangle", "c", "3", 5),
]


def main():
    print("rewrite            program   target  scale      on      off  faster")
    with tempfile.TemporaryDirectory() as folder:
        for rule, name, target, scale, rounds in CASES:
            facts, cache = Path(folder, scale), Path(folder, "cache")
            make_facts(facts, scale, "1")
            on = ours(name, facts, "--target", target)
            commands = [on, [*on, "--disable", rule]]
            if target == "c":
                medians(commands, cache, 1)  # Fills the cache.
            (with_it, *_), (without, *_) = medians(commands, cache, rounds)
            times = f"{with_it:>8.2f}{without:>9.2f}{without / with_it:>7.1f}x"
            print(f"{rule:<19}{name:<10}{target:<8}{scale:>5}{times}")


if __name__ == "__main__":
    main()
