import json
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from srdatalog.ir.core import format_ir, load_ir

OPT = "opt example.json -m lambda_compiler"
FULL = f"{OPT} --target stack"


def test_it_prints_or_stores_the_result(cli, tutorial):
    lam = tutorial()
    expected = lam.driver.run(lam.EXAMPLE, lam.pipeline)
    assert cli(FULL).out == format_ir(expected) + "\n"
    assert cli(f"{FULL} -o out/result.json").out == ""
    assert load_ir(Path("out/result.json").read_text(), lam.compiler) == expected
    assert load_ir(cli(f"{FULL} -o -").out, lam.compiler) == expected
    assert cli(f"{FULL} --format json").json["program"] == cli(f"{FULL} -o -").json


def test_a_run_may_stop_and_go_on_from_a_file(cli, tutorial):
    tutorial()
    assert cli(f"{FULL} --stop-after 2") == cli(f"{FULL} --stop-after", "lower lam")
    assert cli(f"{FULL} --stop-after 2").out.startswith("flat.Module")
    assert cli(f"{FULL} --stop-after 1") == cli(OPT)
    cli(f"{FULL} --stop-after 2 -o flat.json")
    assert cli("opt flat.json -m lambda_compiler --target stack") == cli(FULL)


def test_a_stored_pipeline_runs_and_rules_can_be_left_out_of_it(cli, tutorial):
    tutorial().pipeline.save("p.json")
    assert cli(f"{OPT} --pipeline p.json") == cli(FULL)
    without = cli(f"{OPT} --pipeline p.json --disable fold_add")
    assert without == cli(f"{FULL} --disable lam:fold_add:Add") != cli(FULL)


def test_printing_between_stages(cli, tutorial):
    tutorial()
    idle = f"{FULL} --disable propagate_constant --disable drop_dead_let"

    def titles(option):
        return [line for line in cli(f"{idle} {option}").err.splitlines() if line.startswith("//")]

    changed = ["// after stage 2: lower lam", "// after stage 3: lower flat"]
    assert titles("--print-changed") == changed
    assert titles("--print-after-all") == ["// after stage 1: simplify (no change)", *changed]


def test_trace_and_stats(cli, tutorial):
    tutorial()
    text = cli(f"{FULL} --trace --stats")
    assert text.out == cli(FULL).out
    assert "step 2: lam:fold_add:Add" in text.err
    assert ["lam:drop_dead_let:Let", "2"] in map(str.split, text.err.splitlines())
    document = cli(f"{FULL} --trace --stats --format json").json
    steps = [event["step"] for event in document["trace"] if event["event"] == "fired"]
    assert steps == list(range(1, sum(document["stats"]["firings"].values()) + 1))


@pytest.mark.slow
def test_stop_at_step(cli, tutorial):
    lam = tutorial()
    assert cli(f"{FULL} --stop-at-step 0").out == format_ir(lam.EXAMPLE) + "\n"
    for step in range(1, 31):
        outcome = cli(f"{FULL} --stop-at-step {step} --stats --format json")
        assert (outcome.status, sum(outcome.json["stats"]["firings"].values())) == (0, step)
    beyond = cli(f"{FULL} --stop-at-step 1000")
    assert (beyond.out, beyond.err) == (cli(FULL).out, "note: the run ended after 31 steps\n")


@pytest.mark.slow
def test_a_crash_replays_in_a_new_process(cli, tutorial):
    tutorial("return [Load(depth)]", "return [Load(depth // 0)]")
    first = cli(FULL, "--reproducer", "my crash.json")
    assert (first.status, first.out) == (1, "")
    assert "in emit_term" in first.err
    assert "srdatalog/ir" not in first.err
    stored = json.loads(Path("my crash.json").read_text())
    assert [stage["name"] for stage in stored["pipeline"]["stages"]] == ["lower flat"]
    assert stored["ops"][-1]["op"] == "flat.Module"
    command = shlex.split(first.err.rpartition("replay with: ")[2])
    replay = subprocess.run([sys.executable, "-m", *command, "--format=json"], capture_output=True)
    assert (replay.returncode, json.loads(replay.stdout)["report"]) == (1, stored["report"])


def test_a_failure_that_needs_earlier_state_keeps_the_earlier_stages(cli, tutorial):
    tutorial("return [Load(depth)]", "return 1 if ctx.state(Hoisted).functions else [Load(depth)]")
    assert cli(f"{FULL} --reproducer r.json").status == 1
    assert json.loads(Path("r.json").read_text())["ops"][-1]["op"] == "lam.Program"
    assert "bad-result" in cli("opt r.json -m lambda_compiler").err


@pytest.mark.parametrize(
    ("old", "new", "options", "code"),
    [
        ("Num(a + b)", "Num([a])", "", "field-type"),
        ("Num(a + b)", "print('noise') or Var('z')", "", "unbound-name"),
        ('Var("one")', 'Var("two")', "", "unbound-name"),
        ("", "", "--source stack --target lam", "no-route"),
    ],
)
def test_a_finding_is_one_json_document(cli, tutorial, old, new, options, code):
    tutorial(old, new)
    outcome = cli(f"{OPT} {options} --format json --reproducer r.json --html p.html -o out.json")
    assert (outcome.status, outcome.json["report"]["diagnostics"][0]["code"]) == (1, code)
    assert not Path("out.json").exists()
    assert options or code in cli("opt r.json -m lambda_compiler").err


def test_success_writes_no_reproducer(cli, tutorial):
    tutorial()
    assert cli(f"{FULL} --reproducer r.json").status == 0
    assert not Path("r.json").exists()


@pytest.mark.parametrize(
    ("command", "text"),
    [
        (f"{FULL} --stop-after 9", "3. lower flat"),
        (f"{FULL} --stop-at-step -1", "Invalid value"),
        (f"{FULL} --disable fold", "no rule is named"),
        (f"{FULL} --pipeline p.json", "give neither"),
        (f"{FULL} --emit", "no source() method"),
        ("opt example.json -m calc", "load it with -m"),
        ("opt calc.py -m calc", "calc.py:1:1: not JSON"),
        ("opt absent.json -m calc", "cannot be read"),
        ("opt absent.dl", "absent.dl"),
    ],
)
def test_a_wrong_call_exits_2(cli, tutorial, command, text):
    tutorial()
    outcome = cli(command)
    assert (outcome.status, outcome.out) == (2, "")
    assert text in outcome.err


PATHS = """
.decl edge(x: number, y: number)
.decl path(x: number, y: number)
.input edge
.output path
path(x, y) :- edge(x, y).
path(x, z) :- path(x, y), edge(y, z).
"""


def test_datalog_goes_to_python_by_default(cli):
    Path("p.dl").write_text(PATHS)
    assert cli("opt p.dl").out.startswith("target.python.")
    assert cli("opt p.dl --target python") == cli("opt p.dl")
    assert compile(cli("opt p.dl --emit").out, "p.py", "exec").co_names
    assert cli("opt p.dl --target mir -o mir.json").status == 0
    assert cli("opt mir.json").out.startswith("mir.")
    assert "def " in cli("opt mir.json --target python --emit").out


@pytest.mark.parametrize("mistake", ["path(x :- .", "path(x, w) :- edge(x, x)."])
def test_a_datalog_error_shows_its_line(cli, mistake):
    Path("p.dl").write_text(PATHS + mistake)
    outcome = cli("opt p.dl")
    assert (outcome.status, outcome.out) == (1, "")
    assert "p.dl:8:" in outcome.err
    assert mistake in outcome.err
    assert cli("opt p.dl --format json").json["report"]["ok"] is False
