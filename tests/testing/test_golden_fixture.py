"""The `golden` fixture fails when it should, and `--update-golden` mends the file."""

import subprocess
import sys
from pathlib import Path

import pytest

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


@pytest.mark.slow
def test_the_option_reaches_the_fixture(calc):
    test = "import calc\ndef test_sum(golden): golden(calc.driver, calc.fold, 'sum.ir')"
    Path("test_sum.py").write_text(test)
    statuses = [
        subprocess.run([sys.executable, "-m", "pytest", *option], capture_output=True).returncode
        for option in ([], ["--update-golden"], [])
    ]
    assert statuses == [1, 0, 0]
