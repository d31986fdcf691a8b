"""Check a set of peephole rules all at once, with the default settings of `check_rules`.

python tests/benchmarks/planted_peepholes.py SET [SEED ...]

The sets are planted_bytes, planted_unsigned and planted_signed.
"""

import importlib
import sys
import time

from srdatalog.ir.core import walk_paths
from srdatalog.testing import check_rules

if __name__ == "__main__":
    rules = importlib.import_module(sys.argv[1])
    for seed in map(int, sys.argv[2:] or [0]):
        started = time.perf_counter()
        report = check_rules(
            rules.driver, rules.pipeline, root=rules.Expr, meaning=rules.meaning, seed=seed
        )
        seconds = time.perf_counter() - started
        sizes = {each.rule: len(list(walk_paths(each.program))) for each in report.findings}
        wrong = {rule for rule in report.checked if ":wrong_" in rule}
        print(
            f"seed {seed}: {len(wrong & sizes.keys())} of {len(wrong)} named in {seconds:.0f} s,",
            f"with at most {max(sizes.values(), default=0)} ops;",
            f"missed: {sorted(wrong - sizes.keys())}; accused: {sorted(sizes.keys() - wrong)};",
            f"never fired: {list(report.never_fired)}",
        )
