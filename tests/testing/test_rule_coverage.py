import re
import subprocess
import sys
from pathlib import Path

import pytest

TESTS = """
from calc import *
from srdatalog import testing


def test_through_the_driver():
    assert driver.run(Const(1), driver.plan(["calc"], ["stack"])) == Push(1)

def test_declining_is_no_firing():
    assert fold(Add(Push(1), Push(2)), testing.Context()) is None

def test_directly():
    assert fold(Add(Const(1), Const(2)), testing.Context()) == Const(3)
"""


def run_pytest(options):
    command = [sys.executable, "-m", "pytest", "-p", "no:hypothesispytest", *options]
    return subprocess.run(command, capture_output=True, text=True)


@pytest.mark.parametrize(
    ("options", "status", "text"),
    [
        ("--rule-coverage -k=driver", 0, "never fired: calc:fold:Add (calc.py:"),
        ("--rule-coverage-fail -k=not(directly)", 1, "1 of 2 rules fired"),
        ("--rule-coverage-fail", 0, "2 of 2 rules fired"),
        ("--rule-coverage-fail --rule-coverage-dialects=stack -k=driver", 0, "1 of 1 rules"),
        ("--rule-coverage-dialects=stack,clac", 4, 'did you mean "calc"'),
    ],
)
@pytest.mark.slow
def test_rule_coverage(folder, options, status, text):
    Path("test_calc.py").write_text(TESTS)
    done = run_pytest(options.split())
    assert text in done.stdout
    assert done.returncode == status


PHASED = """
from calc import *
from srdatalog.ir.core import Phase, Repeat, rewrite

DOWN, ONCE = Phase(name="down", top_down=True), Phase(name="once", once=True, required=True)

@rewrite(CALC, Add, phase=DOWN)
def drop_zero(op, ctx):
    return op.lhs if op.rhs == Const(0) else None

@rewrite(CALC, Const, phase=ONCE)
def halve(op, ctx):
    return Const(op.value // 2)

def test_planned():
    assert driver.run(Const(4), driver.plan(["calc"], ["stack"])) == Push(2)

def test_scheduled():
    pipeline = driver.plan(["calc"], schedule=[Repeat(DOWN, ONCE, at_most=2)])
    assert driver.run(Add(Const(8), Const(1)), pipeline) == Const(2)
"""


@pytest.mark.parametrize(("options", "unfired"), [("-k=planned", {"drop_zero"}), ("", set())])
@pytest.mark.slow
def test_the_rules_of_phases_are_covered(folder, options, unfired):
    Path("test_phased.py").write_text(PHASED)
    done = run_pytest(["--rule-coverage", *options.split()])
    assert set(re.findall(r"never fired: calc:(\w+)", done.stdout)) == {"fold", *unfired}
    assert done.returncode == 0


def test_the_plugin_is_inert_without_its_flags(folder):
    Path("test_inert.py").write_text(
        "import sys\n"
        "def test_inert():\n"
        "    assert 'srdatalog.testing.plugin' in sys.modules\n"
        "    assert not {'srdatalog.ir.core', 'pydantic'} & sys.modules.keys()\n"
    )
    done = run_pytest([])
    assert (done.returncode, "rule coverage" in done.stdout) == (0, False)


CHECKED = """
from calc import *
from srdatalog.testing import check_rules

def test_rules():
    check_rules(driver, driver.plan(["calc"]), root=Op, effort=0.02, fork=FORK)
"""


@pytest.mark.parametrize("fork", [True, False])
@pytest.mark.slow
def test_the_firings_of_check_rules_count(folder, fork):
    Path("test_calc.py").write_text(CHECKED.replace("FORK", str(fork)))
    done = run_pytest(["--rule-coverage"])
    assert "1 of 2 rules fired" in done.stdout and "never fired: stack:" in done.stdout


@pytest.mark.slow
def test_the_workers_of_xdist_add_up(folder):
    pytest.importorskip("xdist")
    driven, direct = TESTS.split("def test_declining")
    Path("test_driven.py").write_text(f"{driven}rewrite(CALC, Const, name='idle')(lambda *_: None)")
    Path("test_direct.py").write_text(f"{TESTS.split('def ')[0]}def test_declining{direct}")
    done = run_pytest(["--rule-coverage-fail", "-n2", "--dist=loadfile", "-v"])
    assert "[gw0]" in done.stdout and "[gw1]" in done.stdout and "3 passed" in done.stdout
    assert "2 of 3 rules fired" in done.stdout and "never fired: calc:idle" in done.stdout
    assert done.returncode == 1


UNUSUAL = """
from calc import *
from srdatalog import testing

class Proxy:
    @property
    def __class__(self):
        raise SystemExit

def test_both():
    ctx = testing.Context()
    assert (lambda proxy, other: [])(Proxy(), None) == []
    pipeline = driver.plan(["calc"], ["stack"], disable=["calc:fold:Add"])
    testing.check_rules(driver, pipeline, root=Const, effort=0.01, fork=False)
    assert fold(Add(Const(1), Const(2)), ctx) == Const(3)
"""


@pytest.mark.slow
def test_direct_calls_count_beside_a_proxy_and_after_a_search(folder):
    Path("test_calc.py").write_text(UNUSUAL)
    done = run_pytest(["--rule-coverage-fail", "--rule-coverage-dialects=calc"])
    assert "1 of 1 rules fired" in done.stdout
    assert done.returncode == 0
