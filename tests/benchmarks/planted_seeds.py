"""Each example's test programs, as seeds for `planted.py`."""

import importlib
import runpy
import sys
from pathlib import Path
from random import Random

from srdatalog.ir.core import parse_ir

TESTS = Path(__file__).resolve().parents[1] / "examples"
BRIL = [
    "@main(n, k) { c = const 2; x = add c n; y = mul c c; print x y; }",
    "@main(n, k) { x = call @f n; print x; } @f(a): int { print a; ret a; }",
]


def golden(compiler, *patterns):
    files = sorted(file for pattern in patterns for file in TESTS.glob(f"golden/{pattern}.ir"))
    return [parse_ir(x.read_text(), compiler) for x in files if ".expected" not in x.name]


def lam():
    module = importlib.import_module("lambda_compiler")
    found = golden(module.compiler, "lam_*", "drop_*", "fold_*", "propagate_*")
    return [module.EXAMPLE, *(x if type(x) is module.Program else module.Program(x) for x in found)]


def query():
    module, tests = importlib.import_module("query_optimizer"), tests_in("test_query_optimizer")
    database = importlib.import_module("query_meaning").DATABASE
    made = [tests["random_query"](module, database, Random(number)) for number in range(10)]
    return [*golden(module.compiler, "query_*"), tests["three_tables"](module), *made]


def bril():
    tests = tests_in("test_bril")
    marks = tests["test_a_rule_improves_a_program"].pytestmark
    [cases] = [mark.args[1] for mark in marks if mark.name == "parametrize"]
    texts = [f"@main(n, k) {{ {body} }} {tests['SQUARE']}" for _, body, _ in cases]
    loops = ["k = mul k i; print i;", "a = mul k k; b = sub a n; c = div n k; print b c;"]
    texts += [*map(tests["loop"], loops), *tests["TRICKY"].values(), *BRIL]
    return list(map(tests["load"], texts))


def tests_in(module):
    sys.path.append(str(TESTS))
    return runpy.run_path(str(TESTS / f"{module}.py"))
