"""`check_rules` on every example and on `expr`, and on some of the benchmark's planted faults."""

import subprocess
import sys
from pathlib import Path

import pytest

from srdatalog.ir.core import Op
from srdatalog.testing import check_rules

pytestmark = pytest.mark.slow
BENCHMARKS = Path(__file__).parents[1] / "benchmarks"


@pytest.fixture
def planted(example, monkeypatch):
    monkeypatch.syspath_prepend(BENCHMARKS)
    return example("planted")


@pytest.mark.thorough
@pytest.mark.parametrize("compiler", ["lam", "query", "expr", "bril"])
def test_every_rule_is_judged_and_none_is_faulty(planted, compiler):
    arguments = planted.arguments_for(compiler, with_seeds=True)
    report = check_rules(**arguments, effort=0.02, solver=False)
    assert report.ok and all(report.checked.values()), report


def test_calc(example):
    def meaning(op):
        return meaning(op.lhs) + meaning(op.rhs) if isinstance(op, calc.Add) else op.value

    calc = example("calc")
    pipeline = calc.driver.plan(["calc"], ["stack"])
    report = check_rules(calc.driver, pipeline, root=Op, meaning=meaning, effort=0.02)
    assert report.checked["calc:fold:Add"] and not report.findings, report


def test_each_planted_fault_still_fits_its_source(planted):
    for fault in planted.FAULTS:
        is_expr = fault.file.startswith("expr/")
        folder = planted.EXPR_FOLDER.parent if is_expr else planted.ROOT / "docs/examples"
        assert (folder / fault.file).read_text().count(fault.old) == 1, fault.name


def test_the_benchmark_names_a_fault():
    command = [sys.executable, BENCHMARKS / "planted.py", "--quick", "0 - x"]
    output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert output.endswith("1 of 1 named within 60 s; 0 right rules accused\n")
