import json
import os
import select
import shlex
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from srdatalog.ir.core import format_ir
from srdatalog.testing import RuleReport, checking

BASE = "check-rules -m lambda_compiler --root Program --effort 0.01 --no-solver"
CHECK = f"{BASE} --meaning lambda_meaning:meaning"
WRONG_FOLD = "Num(a + b)", "Num(a * b)"


@pytest.fixture
def asked(monkeypatch, tutorial):
    """Record what the command asks of `check_rules`, and search for nothing."""
    calls = {}

    def check_rules(driver, pipeline, **options):
        calls.update(options, pipeline=pipeline, stages=[x.name for x in pipeline.stages])
        return RuleReport(checked={}, programs=0, seed=0, effort=1, ok=True)

    monkeypatch.setattr(checking, "check_rules", check_rules)
    calls["lam"] = tutorial()
    return calls


@pytest.mark.slow
def test_right_rules_pass_in_silence(cli, tutorial):
    tutorial()
    done = cli(f"{CHECK} --target stack --effort 0.04")
    assert (done.status, done.err) == (0, "")
    assert "no faulty rule found" in done.out


@pytest.mark.slow
def test_a_wrong_rule_is_a_finding_that_opt_replays(cli, tutorial):
    lam = tutorial(*WRONG_FOLD)
    done = cli(f"{CHECK} --format json --seed 3", "--reproducers", "-my findings/new")
    [finding] = RuleReport.from_json(done.out).findings
    assert (done.status, done.json["seed"]) == (1, 3)
    assert (finding.rule, finding.kind) == ("lam:fold_add:Add", "changes-meaning")
    command = shlex.split(done.err.rpartition("replay with: ")[2])
    assert command[-1] == "./-my findings/new/1-lam-fold_add-Add.json"
    assert cli("", *command[1:]).out == finding.result_text + "\n"
    assert cli("", *command[1:], "--stop-after=0").out == finding.program_text + "\n"
    assert format_ir(lam.EXAMPLE) != finding.program_text


CONFIGURED = """
from calc import *
from pydantic import BaseModel

class Division(BaseModel, frozen=True):
    divisor: int

@rewrite(CALC, Const, name="../../x $(y)")
def divide(op, ctx):
    print("noise")
    return op.value // ctx.config(Division).divisor and None
"""


@pytest.mark.slow
def test_a_crash_needs_no_meaning_and_replays_with_its_configuration(cli):
    Path("bug.py").write_text(CONFIGURED)
    line = "check-rules -m bug --root Const,Add --effort 0.01 --reproducers out"
    done = cli(f"{line} --set Division.divisor=0")
    assert (done.status, "error[raises]" in done.out, "noise" in done.out) == (1, True, False)
    [file] = Path("out").iterdir()
    assert file.name == "1-calc-x-y-Const.json"
    again = cli(f"opt {file} -m bug")
    assert (again.status, "ZeroDivisionError" in again.err) == (1, True)
    unset = cli(line)
    assert (unset.status, "Division" in unset.err, "Traceback" in unset.err) == (2, True, False)


@pytest.mark.parametrize(
    ("options", "stages"),
    [
        ("", ["simplify"]),
        ("--target stack", ["simplify", "lower lam", "lower flat"]),
        ("--target flat --disable simplify", ["lower lam"]),
        ("--target flat --schedule lower(lam)", ["lower lam"]),
    ],
)
def test_it_plans_as_opt_does(cli, asked, options, stages):
    done = cli(f"{BASE} {options}")
    assert (done.status, asked["stages"], asked["pipeline"].source) == (0, stages, ("lam",))
    assert ("only rewrites are checked" in done.err) == (not options)


def test_a_stored_pipeline(cli, asked):
    asked["lam"].pipeline.save("p.json")
    assert cli(f"{BASE} --pipeline p.json --disable fold_add").status == 0
    assert len(asked["stages"]) == 3
    assert "lam:fold_add:Add" not in asked["pipeline"].stages[0].rules


def test_options_reach_the_search(cli, asked):
    lam = asked["lam"]
    Path("one.ir").write_text("lam.Num(value=1)")
    more = "--root lam.Add,Expr --agree operator:eq --seed 5 --data Num.value=[1,2]"
    assert cli(f"{CHECK} example.json one.ir {more}").status == 0
    assert asked["root"] == (lam.Program, lam.Add, lam.Expr)
    assert asked["seeds"] == [lam.EXAMPLE, lam.Num(1)]
    assert (asked["effort"], asked["seed"], asked["data"]) == (0.01, 5, {"Num.value": [1, 2]})
    assert (asked["meaning"](lam.EXAMPLE), asked["agree"](1, 2)) == (7, False)


def test_inputs_a_precondition_and_unchecked_rules_reach_the_search(cli, asked):
    Path("envs.py").write_text("ENVS = [{'x': 1}]\nrun = lambda program, env: 0\nok = bool")
    more = "--meaning envs:run --valid envs:ok --unchecked fold_add,drop_alias --unchecked x"
    assert cli(f"{BASE} {more} --inputs envs:ENVS").status == 0
    assert (asked["inputs"], asked["valid"], asked["solver"]) == ([{"x": 1}], bool, False)
    assert list(asked["unchecked"]) == ["fold_add", "drop_alias", "x"]
    assert cli(f"{BASE} {more} --solver", "--inputs", '[{"x": 2}, 3]').status == 0
    assert (asked["inputs"], asked["solver"]) == ([{"x": 2}, 3], True)


@pytest.mark.slow
def test_a_rule_that_never_fires_exits_1_unless_it_is_unchecked(cli):
    Path("idle.py").write_text(
        "from calc import *\nrewrite(CALC, Const, name='idle')(lambda *_: None)"
    )
    done = cli(line := "check-rules -m idle --root Const,Add --effort 0.02 --no-solver")
    assert (done.status, "never fired, so not checked: calc:idle:Const" in done.out) == (1, True)
    assert cli(f"{line} --unchecked idle").status == 0


@pytest.mark.slow
def test_a_reproducer_does_not_replace_the_seed_that_it_came_from(cli, tutorial):
    tutorial(*WRONG_FOLD)
    cli(f"{CHECK} --reproducers found")
    before = (first := Path("found/1-lam-fold_add-Add.json")).stat().st_ino
    assert cli(f"{CHECK} {first} --reproducers found").status == 1
    assert first.stat().st_ino == before and Path("found/2-lam-fold_add-Add.json").exists()


def test_programs_are_read_by_a_parser(cli, asked):
    Path("sums.py").write_text("from lambda_compiler import *\nread = lambda text: Num(int(text))")
    Path("n.txt").write_text("7")
    assert cli(f"{BASE} n.txt --reader sums:read").status == 0
    assert asked["seeds"] == [asked["lam"].Num(7)]


def test_a_failed_plan_is_a_finding(cli, tutorial):
    tutorial()
    done = cli(f"{BASE} --source stack --target lam --format json")
    assert (done.status, done.json["diagnostics"][0]["code"]) == (1, "no-route")


@pytest.mark.parametrize(
    ("command", "text"),
    [
        ("check-rules -m calc", "--root"),
        ("check-rules -m absent --root Add", "no module or file"),
        ("check-rules -m calc --root Ad", 'did you mean "Add"'),
        ("check-rules -m calc --root ,", "names no op"),
        ("check-rules --root Program", "choose from"),
        ("check-rules -m calc --root Push", "no rule to check"),
        ("check-rules -m calc --root Push --source calc", "no op of calc is a Push"),
        (f"{BASE} --meaning lambda_meaning", "MODULE:FUNCTION"),
        (f"{BASE} --meaning lambda_meaning:meanig", 'did you mean "meaning"'),
        (f"{BASE} --meaning lambda_compiler:add", "cannot be called as (program)"),
        (f"{BASE} --agree operator:eq", "give --meaning too"),
        (f"{BASE} --inputs [1]", "give --meaning too"),
        (f"{BASE} --meaning operator:add --inputs [1", "is no list"),
        (f"{BASE} --meaning operator:add --inputs operator:absent", "is no list"),
        (f"{BASE} --meaning operator:neg --inputs [1]", "cannot be called as (program, input)"),
        (f"{BASE} --unchecked fold_ad", 'did you mean "fold_add"'),
        (f"{BASE} --effort 0", "no positive number"),
        (f"{BASE} --effort nan", "no positive number"),
        (f"{BASE} --seed x", "Invalid value"),
        (f"{BASE} --disable fold", "no rule is named"),
        (f"{BASE} --pipeline p.json --target stack", "give neither"),
        (f"{BASE} --data Num.value=1", "write --data"),
        (f"{BASE} --data Num.valu=[1]", "Num.value"),
        (f"{BASE} --reproducers calc.py/out", "calc.py is not a folder"),
        (f"{BASE} absent.ir", "cannot be read"),
    ],
)
@pytest.mark.slow
def test_a_wrong_call_exits_2(cli, tutorial, command, text):
    tutorial()
    done = cli(command)
    assert (done.status, done.out) == (2, "")
    assert text in done.err


def start(line, **options):
    return subprocess.Popen([sys.executable, "-m", "srdatalog", *line.split()], **options)


@pytest.mark.slow
def test_a_terminal_shows_progress_and_is_left_blank(folder):
    ours, theirs = pytest.importorskip("pty").openpty()
    with start(
        f"{CHECK} --target flat --format json --effort 0.04", stdout=subprocess.PIPE, stderr=theirs
    ) as run:
        os.close(theirs)
        shown = b""
        with os.fdopen(ours, "rb", buffering=0) as terminal, suppress(OSError):  # It is closed.
            while chunk := terminal.read(4096):
                shown += chunk
        assert json.load(run.stdout)["ok"]
    assert b"rules fired, 0 findings" in shown
    assert b"\n" not in shown and not shown.split(b"\r")[-2].strip()


HOLDING = """
import os
from calc import *

pipe = int(os.environ["PIPE"])

@rewrite(CALC, Const)
def report(op, ctx):
    os.write(pipe, b".")
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="there is only one process")
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.slow
def test_an_interrupt_leaves_no_process_behind(folder, number):
    """Every process of the command holds a pipe, which so ends only when they all have."""
    Path("holding.py").write_text(HOLDING)
    ours, theirs = os.pipe()
    with start(
        "check-rules -m holding --root Const,Add --effort 100000",
        env=os.environ | {"PIPE": str(theirs)},
        pass_fds=[theirs],
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    ) as run:
        os.close(theirs)
        assert os.read(ours, 1) == b"."
        run.send_signal(number)
        assert run.wait(60) in (130, -number)
        assert b"Traceback" not in run.stderr.read()
    for _ in range(3):  # What the pipe still holds comes first.
        assert select.select([ours], [], [], 60)[0]
        rest = os.read(ours, 2**20)
    os.close(ours)
    assert rest == b""
