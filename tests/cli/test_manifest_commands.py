import json
import os
import subprocess
import sys
from pathlib import Path

import jsonschema
import pytest

from srdatalog.ir.core import DialectEntry, Manifest, OpEntry, RuleEntry

LAMBDA = "-m lambda_compiler"


@pytest.mark.parametrize(
    "command",
    [
        "manifest export",
        "manifest check --source lam --target stack",
        "manifest diff m.json",
        "passes",
        "passes Add",
        "plan --source lam --target stack",
        "graph",
        "schema manifest",
    ],
)
@pytest.mark.parametrize("form", ["text", "json"])
@pytest.mark.slow
def test_a_file_answers_as_the_live_registry_does(cli, command, form):
    cli(f"manifest export {LAMBDA} -o m.json")
    live = cli(f"{command} {LAMBDA} --format {form}")
    assert (live.status, live.err) == (0, "")
    del sys.modules["lambda_compiler"]
    assert cli(f"{command} --manifest m.json --format {form}") == live
    assert "lambda_compiler" not in sys.modules
    assert isinstance(live.json, dict) if form == "json" else live.out


@pytest.mark.parametrize(
    ("kind", "command", "status"),
    [
        ("manifest", f"manifest export {LAMBDA}", 0),
        ("manifest", f"manifest export {LAMBDA} -o other.json", 0),
        ("pipeline", f"plan --source lam --target stack {LAMBDA}", 0),
        ("report", "manifest check calc.json", 0),
        ("report", "manifest check calc.json --source calc --target stack", 1),
        ("report", f"plan --source stack --target lam {LAMBDA}", 1),
        ("diff", f"manifest diff calc.json {LAMBDA}", 1),
        ("diff", f"manifest export --check calc.json {LAMBDA}", 1),
        ("diff", "manifest export --check calc.json -m calc", 0),
    ],
)
@pytest.mark.slow
def test_output_is_one_document_that_fits_its_schema(cli, kind, command, status):
    cli("manifest export -m calc -o calc.json")
    schema, outcome = cli(f"schema {kind}").json, cli(f"{command} --format json")
    assert outcome.status == status
    jsonschema.validate(outcome.json, schema)
    unversioned = {key: value for key, value in outcome.json.items() if key != "format_version"}
    for wrong in (unversioned, outcome.json | {"format_version": 9}, outcome.json | {"x": 1}):
        with pytest.raises(jsonschema.ValidationError):
            jsonschema.validate(wrong, schema)


def test_an_addition_is_stale_but_not_breaking(cli):
    cli("manifest export -m calc -o m.json")
    Path("more.py").write_text("from calc import *\n@operation(CALC)\nclass Neg(Op): pass")
    stale = cli("manifest export -m more --check m.json")
    assert (stale.status, stale.out) == (1, "compatible: added op calc.Neg\n")
    assert "m.json is out of date" in stale.err
    cli("manifest export -m more -o new.json")
    assert cli("manifest diff m.json new.json").status == 0
    assert cli("manifest diff new.json m.json").status == 1


@pytest.mark.parametrize(
    ("command", "text"),
    [
        (f"plan --source lamb {LAMBDA}", 'did you mean "lam"'),
        (f"plan --source lam --target stak {LAMBDA}", 'did you mean "stack"'),
        (f"plan --source lam --disable fold_ad {LAMBDA}", 'did you mean "fold_add"'),
        (f"plan --source , {LAMBDA}", "names no dialect"),
        (f"passes Lett {LAMBDA}", 'did you mean "Let"'),
        (f"manifest check --source lam --target stak {LAMBDA}", 'did you mean "stack"'),
        (f"manifest check --target stack {LAMBDA}", "go together"),
        (f"graph --manifest m.json {LAMBDA}", "give one"),
        ("manifest check absent.json", "absent.json: cannot be read"),
        ("manifest check .", "cannot be read"),
        (f"manifest export {LAMBDA} -o calc.py/m.json", "cannot be written"),
        (f"manifest export {LAMBDA} -o a --check b", "--check writes nothing"),
    ],
)
def test_a_wrong_call_exits_2(cli, command, text):
    outcome = cli(command)
    assert (outcome.status, outcome.out) == (2, "")
    assert text in outcome.err


def test_dialects_come_in_lists_or_one_by_one(cli):
    listed = cli(f"plan {LAMBDA} --source lam,flat --target stack --format json").json
    assert listed["source"] == ["flat", "lam"]
    assert (
        cli(f"plan {LAMBDA} --source flat --source lam --target stack --format json").json == listed
    )


def test_an_unmet_dependency_is_a_finding(cli):
    Path("needy.py").write_text(
        "from calc import *\nrewrite(CALC, Const, consumes=('gone',))(lambda op, ctx: None)"
    )
    outcome = cli("plan -m needy --source calc --format json")
    assert outcome.status == 1
    assert [d["code"] for d in outcome.json["diagnostics"]] == ["missing-dependency"]


def test_the_shipped_compiler_passes_its_check(cli):
    assert cli("manifest check --source hir,expr --target python").status == 0


def test_passes_shows_rules_of_base_classes(cli):
    rules = cli(f"passes Sum {LAMBDA} --format json").json["rules"]
    assert [(r["kind"], r["id"]) for r in rules] == [("lowering", "stack:emit_term:Term")]


def test_names_in_a_graph_or_a_table_stay_text(cli):
    name = 'x"]; <b>\\\n\x1b[red]'
    rule = RuleEntry(id=name, name="f", matches="end.X", apply="m:f")
    dialects = DialectEntry(name="end", ops=(OpEntry(name="end.X"),))
    Manifest(dialects=(dialects, DialectEntry(name=name, lowerings=(rule,)))).save("m.json")
    mermaid = cli("graph --manifest m.json").out.splitlines()
    assert mermaid[2].startswith('  d1["x#34;#93;#59;#32;#60;b#62;')
    assert mermaid[3:] == ["  d0 -->|1 lowering| d1"]
    dot = cli("graph --manifest m.json --format dot").out.splitlines()
    assert dot[4] == r'  "end" -> "x\"]; <b>\\\\n\\x1b[red]" [label="1 lowering"];'
    assert r"<b>\\n\x1b[red]" in cli("passes --manifest m.json").out


AWKWARD = """
import enum, functools, typing
from srdatalog.ir.core import *
D = Dialect(name="größe")
Color = enum.Enum("Color", "RED GREEN")
@operation(D)
class A(Op):
    one: typing.Optional[typing.Union[str, int]]
    two: typing.Literal["p", "q", "r", Color.RED]
    three: "frozenset[Color] | tuple[float, ...]"
classes = {operation(D)(type(name, (Op,), {"__module__": __name__})) for name in {"P", "Q", "R"}}
[rewrite(D, cls)(lambda op, ctx: None) for cls in classes]
rewrite(D, A)(functools.partial(lambda extra, op, ctx: None, 1))
"""


@pytest.mark.slow
def test_exports_are_the_same_bytes_everywhere(cli, folder):
    """The stored text pins the bytes for every Python version that runs this test."""
    Path("awkward.py").write_text(AWKWARD, encoding="utf-8")
    expected = (Path(__file__).with_name("awkward_manifest.json")).read_bytes()
    for seed, encoding, given in (("1", "utf-8", "awkward"), ("2", "ascii", folder / "awkward.py")):
        command = [sys.executable, "-m", "srdatalog", "manifest", "export", "-m", given]
        environment = os.environ | {"PYTHONHASHSEED": seed, "PYTHONIOENCODING": encoding}
        assert subprocess.check_output(command, env=environment) == expected
    assert "comp>" not in json.dumps(json.loads(expected))


@pytest.mark.parametrize("version", [1, 2])
def test_an_export_of_an_earlier_version_is_still_current(cli, version):
    Path("awkward.py").write_text(AWKWARD, encoding="utf-8")
    stored = Path(__file__).with_name(f"awkward_manifest_v{version}.json").read_bytes()
    Path("m.json").write_bytes(stored)
    done = cli("manifest export -m awkward --check m.json")
    assert (done.status, "values of enums were not compared" in done.err) == (0, True)
    Path("m.json").write_bytes(stored.replace(b'"one"', b'"uno"'))
    assert cli("manifest export -m awkward --check m.json").status == 1


@pytest.mark.slow
@pytest.mark.parametrize(
    "setting",
    [{"PYTHONIOENCODING": "ascii"}, {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONIOENCODING": ""}],
)
def test_a_name_that_the_locale_lacks_is_escaped(folder, setting):
    Manifest(dialects=()).save("old.json")
    Manifest(dialects=(DialectEntry(name="zoë"),)).save("new.json")
    command = [sys.executable, "-m", "srdatalog", "manifest", "diff", "old.json", "new.json"]
    printed = subprocess.check_output(command, env=os.environ | setting, text=True)
    assert printed == "compatible: added dialect zo\\xeb\n"
