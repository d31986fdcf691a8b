"""Phases, schedules, settings, readers and `.ir` files on the command line."""

import json
import shutil
from pathlib import Path

import jsonschema
import pytest

ROOT = Path(__file__).parents[2]
QUERY = "-m query_optimizer"
PLAN = f"plan {QUERY} --source rel,scalar --target phys,scalar"


@pytest.fixture(autouse=True)
def query(folder):
    shutil.copy(ROOT / "docs/examples/query_optimizer.py", folder)
    shutil.copy(ROOT / "tests/examples/golden/query_order_joins.ir", "q.ir")


def test_plan_passes_and_graph_show_phases(cli):
    assert "2. push_down (top-down)\n" in cli(PLAN).out
    assert "order_joins\n" in cli(f"passes Join {QUERY}").out
    assert '"phase:simplify" -> "phase:push_down"' in cli(f"graph {QUERY} --format dot").out
    assert "prune" not in cli(f"{PLAN} --disable prune").out


def test_a_schedule_is_planned_stored_and_run(cli):
    steps = "prune, repeat(simplify, push_down, at_most=3), lower(rel)"
    done = cli(f"{PLAN} --format json --schedule", steps)
    assert done.json["loops"] == [{"first": 1, "last": 2, "at_most": 3}]
    jsonschema.validate(done.json, cli("schema pipeline").json)
    Path("p.json").write_text(done.out)
    direct = cli(f"opt q.ir {QUERY} --target phys,scalar --schedule", steps)
    assert direct.out.startswith("phys.HashJoin")
    assert direct.out == cli(f"opt q.ir {QUERY} --pipeline p.json").out


@pytest.mark.parametrize(
    ("steps", "status", "words"),
    [("prune", 1, 'add Lower("rel")'), ("prun", 1, '"prune"'), ("repeat(prune)", 2, "at_most=N")],
)
def test_a_wrong_schedule(cli, steps, status, words):
    done = cli(f"{PLAN} --schedule", steps)
    assert done.status == status and words in done.out + done.err


@pytest.mark.parametrize("small", "tv")
def test_set_gives_the_configuration(cli, small):
    done = cli(f"opt q.ir {QUERY} --set", f'Statistics.rows={{"{small}": 1}}')
    assert done.out.partition("table=")[2].startswith(f"'{small}'")


@pytest.mark.parametrize(
    ("setting", "words"),
    [
        ("Statistics.row=1", 'did you mean "rows"'),
        ("Statistic.rows=1", 'did you mean "Statistics"'),
        ("Statistics.selectivity=low", "valid number"),
        ("rows", "Class.field=value"),
    ],
)
def test_a_wrong_setting(cli, setting, words):
    done = cli(f"opt q.ir {QUERY} --set {setting}")
    assert done.status == 2 and words in done.err


def test_a_reproducer_stores_the_configuration(cli):
    rule = "lambda op, ctx: 1 / ctx.config(Statistics).selectivity and None"
    Path("bug.py").write_text(f"from query_optimizer import *\nrewrite(REL, Scan)({rule})")
    assert cli("opt q.ir -m bug").status == 0
    assert cli("opt q.ir -m bug --set Statistics.selectivity=0 --reproducer r.json").status == 1
    jsonschema.validate(json.loads(Path("r.json").read_text()), cli("schema reproducer").json)
    assert "ZeroDivisionError" in cli("opt r.json -m bug").err


def test_an_export_can_be_limited_to_dialects(cli):
    manifest = cli(f"manifest export {QUERY} --dialect scalar").json
    assert [each["name"] for each in manifest["dialects"]] == ["scalar"]
    assert [each["name"] for each in manifest["phases"]] == ["simplify"]
    jsonschema.validate(cli(f"manifest export {QUERY}").json, cli("schema manifest").json)


def test_ir_text_is_written_and_read_again(cli):
    assert cli(f"opt q.ir {QUERY} --stop-after 0 -o same.ir").status == 0
    assert cli(f"opt same.ir {QUERY}") == cli(f"opt q.ir {QUERY}")
    Path("bad.ir").write_text("rel.Scn")
    done = cli(f"opt bad.ir {QUERY}")
    assert done.status == 2 and "bad.ir:1:1" in done.err


def test_a_reader_parses_any_other_text(cli):
    Path("sums.py").write_text("import calc\nread = lambda text: calc.Const(int(text))")
    Path("n.txt").write_text("7\r\n", encoding="utf-8-sig")
    assert cli("opt n.txt -m calc --reader sums:read").out == "calc.Const(value=7)\n"
    Path("n.txt").write_text("seven")
    done = cli("opt n.txt -m calc --reader sums:read")
    assert done.status and "invalid literal" in done.err
