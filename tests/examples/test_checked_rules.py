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


@pytest.mark.parametrize("compiler", ["lam", "query", "expr"])
def test_every_rule_fires_and_none_is_faulty(planted, compiler):
    report = check_rules(**planted.arguments_for(compiler), effort=0.2)
    assert report.ok, report
    assert all(report.checked.values()), report


def test_the_bril_optimizer(planted):
    report = check_rules(**planted.arguments_for("bril", with_seeds=True), effort=0.2)
    assert report.ok, report
    assert len(report.never_fired) <= 3, report


def test_with_no_seeds_the_search_reaches_prints_jumps_and_branches(planted):
    report = check_rules(**planted.arguments_for("bril"), effort=0.5)
    assert report.ok, report
    for rule in ("fold_constants:Apply", "merge_blocks:Function", "fold_branch:Branch"):
        assert report.checked[f"bril:{rule}"], report


def test_calc(example):
    def meaning(op):
        return meaning(op.lhs) + meaning(op.rhs) if isinstance(op, calc.Add) else op.value

    calc = example("calc")
    pipeline = calc.driver.plan(["calc"], ["stack"])
    report = check_rules(calc.driver, pipeline, root=Op, meaning=meaning, effort=0.1)
    assert report.ok and all(report.checked.values()), report


def test_each_planted_fault_still_fits_its_source(planted):
    for fault in planted.FAULTS:
        is_expr = fault.file.startswith("expr/")
        folder = planted.ROOT / ("srdatalog/ir/dialects" if is_expr else "docs/examples")
        assert (folder / fault.file).read_text().count(fault.old) == 1, fault.name


def test_of_two_lowerings_that_disagree_the_right_one_is_not_accused():
    command = [sys.executable, BENCHMARKS / "planted.py", "captures are in the wrong order"]
    output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert output.endswith("; 0 right rules accused\n")


def test_the_benchmark_runs():
    command = [sys.executable, BENCHMARKS / "planted.py", "--effort", "0.1", "0 - x"]
    output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert output.endswith("1 of 1 named within 60 s; 0 right rules accused\n")
