"""The `golden` fixture fails when it should, and `--update-golden` mends the file."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from srdatalog.ir.core import Compiler, Dialect, Op, PassDriver, format_ir, operation, parse_ir
from srdatalog.testing import Golden

SUM = "calc.Add(lhs=calc.Const(value=1), rhs=calc.Const(value=2))\n"


@pytest.fixture
def calc(folder):
    sys.path.insert(0, str(folder))
    Path("sum.ir").write_text(SUM)
    return __import__("calc")


@pytest.mark.parametrize(
    ("expected", "message"),
    [(None, "does not exist"), ("calc.Const(value=4)", "value=3"), ("calc.Cnst", ":1:1: no op")],
)
def test_a_missing_different_or_broken_file_fails_until_it_is_updated(calc, expected, message):
    path = Path("sum.expected.ir")
    if expected:
        path.write_text(expected)
    with pytest.raises(AssertionError, match=f"(?s){message}.*--update-golden"):
        Golden(Path())(calc.driver, calc.fold, "sum.ir")
    Golden(Path(), update=True)(calc.driver, calc.fold, "sum.ir")
    assert path.read_text() == "calc.Const(value=3)\n"


def test_a_file_that_holds_keeps_its_comments(calc):
    Path("sum.expected.ir").write_bytes(text := b"// Three.\r\ncalc.Const(value = 3)\r\n")
    assert Golden(Path(), update=True)(calc.driver, "fold", "sum.ir") == calc.Const(3)
    assert Path("sum.expected.ir").read_bytes() == text


def test_a_test_can_name_its_expected_file_but_not_its_input(calc):
    golden = Golden(Path(), update=True)
    golden(calc.driver, calc.fold, "sum.ir", expected="folded.ir")
    assert Path("folded.ir").read_text() == "calc.Const(value=3)\n"
    with pytest.raises(ValueError, match="would overwrite the test's input"):
        golden(calc.driver, calc.fold, "sum.ir", expected="sum.ir")
    assert Path("sum.ir").read_text() == SUM


def run_pytest(*options):
    plugins = "-p", "srdatalog.testing.plugin", "-p", "no:cacheprovider"
    environment = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTEST_ADDOPTS": ""}
    command = [sys.executable, "-m", "pytest", *options, *plugins]  # Ours is the later plugin.
    return subprocess.run(command, env=environment, capture_output=True, text=True)


FOLDS = "import calc\ndef test_sum(golden): golden(calc.driver, calc.fold, 'sum.ir')\n"


@pytest.mark.slow
def test_the_option_reaches_the_fixture(calc):
    Path("test_sum.py").write_text(FOLDS)
    statuses = [run_pytest(*option).returncode for option in ([], ["--update-golden"], [])]
    assert statuses == [1, 0, 0]


@pytest.mark.parametrize("workers", [[], ["-p", "xdist.plugin", "-n", "2"]], ids=["one", "xdist"])
@pytest.mark.slow
def test_an_update_fails_if_two_tests_want_different_ir_in_one_file(calc, workers):
    plan = "calc.driver.plan(['calc'], disable=['fold'])"
    Path("test_sum.py").write_text(
        f"{FOLDS}def test_kept(golden): golden(calc.driver, {plan}, 'sum.ir')"
    )
    done = run_pytest("--update-golden", *workers)
    assert done.returncode == 1 and "two tests expect different IR" in done.stdout


OWN_OPTIONS = """
def pytest_addoption(parser):
    parser.addoption("--update-golden", action="store_true")
    parser.addoption("--rule-coverage", action="store_true")
"""
OWN_FIXTURE = "import pytest\n@pytest.fixture\ndef golden(): return 'theirs'"
USES_BOTH = """
import calc
def test_theirs(golden, pytestconfig):
    assert golden == "theirs" and pytestconfig.option.update_golden
def test_ours(srdatalog_golden):
    srdatalog_golden(calc.driver, calc.fold, "sum.ir")
"""


@pytest.mark.slow
def test_the_names_of_a_project_and_of_other_plugins_stay_theirs(calc):
    Path("conftest.py").write_text(OWN_OPTIONS)
    Path("other_plugin.py").write_text(OWN_FIXTURE)
    Path("test_both.py").write_text(USES_BOTH)
    theirs = run_pytest("-p", "other_plugin", "--update-golden", "--rule-coverage").stdout
    assert "1 failed, 1 passed" in theirs and "run pytest --srdatalog-update-golden" in theirs
    assert "rule coverage" not in theirs
    both = run_pytest("-p", "other_plugin", "--update-golden", "--srdatalog-update-golden").stdout
    assert "2 passed" in both


def test_a_golden_file_has_long_data_whole_and_the_sharing_of_nodes(tmp_path):
    graph, compiler = Dialect(name="g", graph=True), Compiler()

    @operation(graph)
    class Node(Op):
        data: bytes
        inputs: tuple[Op, ...] = ()

    compiler.register_dialect(graph)
    driver, data = PassDriver(compiler), bytes(range(256)) * 100
    shared, apart = Node(b"", (Node(data),) * 2), Node(b"", (Node(data), Node(data)))
    (tmp_path / "a.ir").write_text(format_ir(shared))
    Golden(tmp_path, update=True)(driver, driver.plan(["g"]), "a.ir")
    first, second = parse_ir((tmp_path / "a.expected.ir").read_text(), compiler).inputs
    assert first is second and first.data == data
    (tmp_path / "a.ir").write_text(format_ir(apart))
    with pytest.raises(AssertionError, match="shar"):
        Golden(tmp_path)(driver, driver.plan(["g"]), "a.ir")
