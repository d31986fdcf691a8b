"""A rule or an evaluator that hangs, or builds a huge value, costs one program and not the run."""

import os
import subprocess
import sys

import pytest
from toy_language import Toy, accused

from srdatalog.ir.core import select
from srdatalog.testing import _tuning

pytestmark = pytest.mark.slow
needs_linux = pytest.mark.skipif(sys.platform != "linux", reason="it needs fork and memory limits")


def spin():
    while True:
        pass


@pytest.fixture
def t(monkeypatch):
    """A compiler with one wrong rule, which every test must still find."""
    monkeypatch.setattr(_tuning, "PATIENCE", 0.3)
    toy = Toy()
    toy.rewrite(toy.Sub, name="wrong")(lambda op, ctx: op.rhs if op.lhs == toy.Num(0) else None)
    return toy


def test_a_rule_that_hangs_is_named(t):
    t.rewrite(t.Div, name="hangs")(lambda op, ctx: spin() if op.rhs == t.Num(3) else None)
    assert accused(t.check(effort=0.2)) == {"wrong": "changes-meaning", "hangs": "loops"}


@needs_linux
@pytest.mark.parametrize("trouble", [lambda: bytes(2**40), sys.exit], ids=["huge", "exit"])
def test_a_rule_that_takes_all_memory_or_ends_the_process_is_named(t, trouble):
    t.rewrite(t.Div, name="fatal")(lambda op, ctx: trouble() if op.rhs == t.Num(3) else None)
    assert accused(t.check(effort=0.2)) == {"wrong": "changes-meaning", "fatal": "raises"}


@needs_linux
@pytest.mark.parametrize(
    "trouble", [spin, lambda: bytes(2**40), sys.exit], ids=["hang", "huge", "exit"]
)
def test_a_program_on_which_the_evaluator_is_stuck_is_skipped(t, trouble, tmp_path):
    def meaning(program):
        if t.Num(-1) in [op.lhs for op in select(program, t.Div)]:
            (tmp_path / "stuck").touch()
            trouble()
        return t.meaning(program)

    seed = t.Main(t.Div(t.Num(-1), t.Num(1)))
    report = t.check(meaning=meaning, seeds=[seed], effort=0.2)
    assert accused(report) == {"wrong": "changes-meaning"}
    assert (tmp_path / "stuck").exists()


def test_all_but_strategies_work_without_hypothesis(tmp_path):
    (tmp_path / "hypothesis.py").write_text("raise ImportError('not installed')")
    (tmp_path / "test_it.py").write_text(
        """
import pytest
from toy_language import Toy
from srdatalog.testing import *

def test_it(golden):
    t = Toy()
    t.rewrite(t.Sub)(lambda op, ctx: op.lhs)
    assert t.check(data={"Num.value": [1, 2]}).findings
    with pytest.raises(ImportError, match="pip install hypothesis"):
        programs(t.compiler, t.Main)
"""
    )
    path = os.pathsep.join([str(tmp_path), os.path.dirname(__file__)])  # noqa: PTH120
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-p", "srdatalog.testing.plugin", "--rule-coverage"],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": path, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0 and "1 passed" in done.stdout, done.stdout + done.stderr
