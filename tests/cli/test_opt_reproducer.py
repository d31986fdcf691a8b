"""`opt --reproducer` shrinks what it stores, and keeps the failure and the input."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from srdatalog.cli import reproducers
from srdatalog.ir.core import dump_ir, walk
from srdatalog.ir.core._formats import Reproducer

FULL = "opt example.json -m lambda_compiler --target stack"
CRASH = "return [Load(depth)]", "return [Load(depth // 0)]"
TOY = """
import os
from calc import *
from srdatalog.ir.core import VerificationError, select, verifier

def summed(*numbers):
    program = Const(numbers[0])
    for number in numbers[1:]:
        program = Add(program, Const(number))
    return program
"""


@pytest.fixture
def store(cli, folder):
    """Fail on a sum with some more rules, and return the outcome and the stored program."""

    def run(rules, program):
        Path("toy.py").write_text(TOY + rules)
        sys.path.insert(0, str(folder))
        toy = __import__("toy")
        Path("p.json").write_text(dump_ir(eval(program, vars(toy))))
        done = cli("opt p.json -m toy --disable fold --reproducer r.json")
        assert done.status == 1
        return done, Reproducer.load("r.json", toy.compiler).program

    return run


def test_the_input_is_shrunk_and_the_whole_run_is_kept_beside_it(cli, tutorial):
    lam = tutorial(*CRASH)
    first = cli(f"{FULL} --reproducer r.json --format json")
    small, whole = (Reproducer.load(x, lam.compiler) for x in ("r.json", "r.full.json"))
    assert small.program == lam.Module((), lam.Slot(0))
    assert (whole.program, whole.pipeline) == (lam.EXAMPLE, lam.pipeline)
    assert "to 2\n" in first.err and "r.full.json" in first.err
    assert cli("opt r.full.json -m lambda_compiler --format json").json == first.json
    again = cli("opt r.json -m lambda_compiler --format json").json["report"]
    assert again == json.loads(Path("r.json").read_text())["report"]


def test_an_input_with_the_name_of_the_whole_run_is_left_alone(cli, tutorial):
    tutorial(*CRASH)
    text = Path("example.json").rename("r.full.json").read_text()
    assert cli("opt r.full.json -m lambda_compiler --target stack --reproducer r.json").status == 1
    assert Path("r.full.json").read_text() == text


def test_nothing_is_shrunk_if_the_whole_run_cannot_be_kept(cli, tutorial):
    lam = tutorial(*CRASH)
    Path("r.full.json").mkdir()
    done = cli(f"{FULL} --reproducer r.json")
    assert (done.status, "cannot be kept" in done.err) == (1, True)
    assert len(Reproducer.load("r.json", lam.compiler).program.functions) > 0


def test_a_least_input_needs_no_second_file(store):
    _, program = store("rewrite(CALC, Const)(lambda op, ctx: 1 / 0)", "Const(0)")
    assert (program.value, list(Path().glob("*.full.*"))) == (0, [])


def test_a_failure_that_its_file_does_not_repeat_is_told(store):
    rules = "once = [0]\nrewrite(CALC, Const)(lambda op, ctx: 1 / once.pop() if once else None)"
    assert "does not fail in the same way" in store(rules, "Const(0)")[0].err


def test_a_configuration_that_would_be_read_back_otherwise_is_refused(cli, tutorial):
    secret = "from pydantic import *\nclass Login(BaseModel, frozen=True):\n    key: SecretStr\n"
    Path("login.py").write_text(f"from lambda_compiler import LAM\n{secret}")
    tutorial(*CRASH)
    done = cli(f"{FULL} -m login --set Login.key=abc --reproducer r.json")
    assert (done.status, "its field key would be read back" in done.err) == (2, True)
    assert not Path("r.json").exists()


def test_a_device_gets_one_file(cli, tutorial):
    tutorial(*CRASH)
    done = cli(f"{FULL} --reproducer {os.devnull}")
    assert (done.status, "note:" in done.err) == (1, False)


RAISING = """
@rewrite(CALC, Const)
def check(op, ctx):
    if op.value > 40:
        raise ValueError(f"{op.value} is too large")
    if op.value < 5:
        %s
"""


@pytest.mark.parametrize(
    "otherwise",
    [
        "raise ValueError('too small')",
        "return 1",
        "raise SystemExit",
    ],
)
def test_it_does_not_slip_to_another_failure(store, otherwise):
    assert store(RAISING % otherwise, "summed(7, 8, 90, 9)")[1].value == 41


@pytest.mark.slow
def test_a_rule_may_print_and_die_on_a_candidate(folder):
    """This needs a process of its own: one with other threads, as pytest may be, does not fork."""
    Path("toy.py").write_text(TOY + RAISING % "print('noise', flush=True), os._exit(3)")
    Path("p.ir").write_text("calc.Const(value=90)")
    command = [sys.executable, "-m", "srdatalog", "opt", "p.ir", "-mtoy", "--reproducer=r.json"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, "noise" in done.stdout + done.stderr) == (1, False)
    assert json.loads(Path("r.json").read_text())["ops"][0]["fields"] == {"value": 41}


@pytest.mark.slow
def test_a_rule_that_hangs_on_a_candidate_costs_only_that_one(store):
    _, program = store(RAISING % "while op.value == 0: pass", "summed(7, 90)")
    assert program.value == 41


def test_a_verifiers_message_stays_the_same(store):
    rules = """
@verifier(CALC)
def check(program):
    odd = [op for op in select(program, Const) if op.value % 2]
    return [VerificationError(message=f"{op.value} is odd", op=op) for op in odd]
"""
    assert store(rules, "summed(2, 4, 77, 6, 9)")[1].value == 77


@pytest.mark.slow
def test_a_loop_stays_the_same_loop(store, monkeypatch):
    monkeypatch.setattr("srdatalog.ir.core._run.fuel.FIRINGS", 5000)  # The default takes seconds.
    rules = """
@rewrite(CALC, Const)
def swap(op, ctx):
    return Const(1 - op.value) if op.value in (0, 1) else None

@rewrite(CALC, Const)
def swap_large(op, ctx):
    return Const(101 - op.value) if op.value in (50, 51) else None
"""
    assert store(rules, "summed(7, 51, 9)")[1].value == 50


@pytest.mark.slow
def test_a_large_input_is_shrunk(store, monkeypatch):
    monkeypatch.setattr(reproducers, "SECONDS", 600)  # However busy the machine is.
    done, program = store(RAISING % "pass", "summed(*[7] * 1000, 90, *[8] * 1000)")
    assert (program.value, "shrunk from 4,001 ops to 1\n" in done.err) == (41, True)


def test_shrinking_ends_when_its_time_is_up(store, monkeypatch):
    monkeypatch.setattr(reproducers, "SECONDS", 0)
    done, program = store(RAISING % "pass", "summed(7, 90)")
    assert (len(list(walk(program))), "shrinking ended after" in done.err) == (3, True)
