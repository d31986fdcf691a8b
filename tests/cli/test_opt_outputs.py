"""`opt` loses no file, and what it writes can be read back."""

import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

import srdatalog
from srdatalog.ir.core import FormatError
from srdatalog.ir.core._base import refuse_overwriting

SUM = "calc.Add(lhs=calc.Const(value=1), rhs=calc.Const(value=2))\n"
DATALOG = ".decl n(x: number) .output n  n(1). n(x + 1) :- n(x), x < 9.\n"
OPT = [sys.executable, "-m", "srdatalog", "opt"]


@pytest.fixture
def files(cli, toy):
    """Make an input of each kind, and return a function that reads the whole folder."""
    Path("p.dl").write_text(DATALOG)
    Path("p.ir").write_text(SUM)
    Path("p.txt").write_text("crash\n")
    Path("mine.py").write_text("from calc import CALC, STACK\n")
    Path("link.json").symlink_to("p.ir")
    Path("dangling.json").symlink_to("new.json")
    Path("hard.json").hardlink_to("p.dl")
    Path("here").symlink_to(".")
    plan = cli("plan -m calc --source calc --format json").out
    Path("plan.full.json").write_text(plan)
    Path("r.json").write_text(
        cli("opt p.ir -m calc -o -").out.replace("{", f'{{"pipeline": {plan},', 1)
    )
    return lambda: {path: path.read_bytes() for path in Path().iterdir() if path.is_file()}


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("p.dl --html p.dl", "--html p.dl would overwrite the input p.dl"),
        ("p.dl -o here/p.dl", "overwrite the input"),
        ("p.dl --emit -o absent/../p.dl", "overwrite the input"),
        ("p.dl -o hard.json", "overwrite the input"),
        ("p.ir -m calc -o link.json", "overwrite the input"),
        ("p.ir -m calc --emit -o p.ir", "overwrite the input"),
        ("r.json -m calc -o r.json", "overwrite the input"),
        ("r.json -m calc --reproducer r.json", "overwrite the input"),
        ("p.txt --reader toy:read -o p.txt", "overwrite the input"),
        ("p.txt --reader toy:read --html toy.py", "overwrite the imported module"),
        ("p.ir -m mine -o calc.py", "overwrite the imported module"),
        ("p.ir -m mine.py --html mine.py", "overwrite the imported module"),
        ("p.ir -m calc --pipeline plan.full.json -o plan.full.json", "overwrite --pipeline"),
        ("p.ir -m calc --pipeline plan.full.json --reproducer plan.json", "overwrite --pipeline"),
        ("p.dl -o new.json --html ./new.json", "to one file"),
        ("p.dl -o new.json --html dangling.json", "to one file"),
        ("p.dl -o new.full.json --reproducer new.json", "to one file"),
        ("p.dl -o new.dl", "could not be read back"),
        ("p.dl --reproducer new.ir", "could not be read back"),
        ("p.dl --reproducer new.DL", "could not be read back"),
    ],
)
def test_a_call_that_would_lose_a_file_changes_none(cli, files, options, words):
    before = files()
    outcome = cli(f"opt {options}")
    assert (outcome.status, outcome.err.count("error:"), files()) == (2, 1, before)
    assert words in outcome.err


@pytest.mark.parametrize("name", ["q.ir", "q.IR", "q.json"])
def test_an_ir_file_may_be_replaced_with_its_result(cli, name):
    Path("p.ir").write_text(SUM)
    assert cli(f"opt p.ir -m calc --stop-after 0 -o {name}").status == 0
    assert cli(f"opt {name} -m calc -o ./{name}").status == 0
    assert cli(f"opt {name} -m calc --stop-after 0").out == "calc.Const(value=3)\n"


def test_a_device_may_take_every_output(cli):
    Path("p.ir").write_text(SUM)
    assert cli(f"opt p.ir -m calc -o {os.devnull} --html {os.devnull}").status == 0


def test_an_open_file_or_a_pipe_counts_as_what_it_leads_to(folder):
    with Path("calc.py").open("a") as stream, pytest.raises(FormatError, match="stdout would"):
        refuse_overwriting([("stdout", stream.fileno())], [("the input", "calc.py")])
    reader, writer = os.pipe()
    with pytest.raises(FormatError, match="to one file"):
        refuse_overwriting([("stdout", writer), ("--html", f"/dev/fd/{writer}")])
    os.close(reader), os.close(writer)


def test_an_unverified_result_that_no_file_can_hold_is_refused(cli, tutorial):
    tutorial("Num(a + b)", "Num(str(a))")
    command = "opt example.json -m lambda_compiler --verify none --stop-at-step 2"
    outcome = cli(f"{command} -o bad.json")
    assert (outcome.status, "could not be read back" in outcome.err) == (2, True)
    assert not Path("bad.json").exists()
    assert cli(command).status == 0


@pytest.mark.slow
def test_redirected_ir_is_utf8_in_any_code_page(toy):
    text = "src.Name(text='caf\u00e9 \u03bb')\n".encode()
    Path("p.ir").write_bytes(text)
    env = {**os.environ, "PYTHONIOENCODING": "cp1252"}
    assert subprocess.check_output([*OPT, "p.ir", "-m", "toy"], env=env) == text


@pytest.mark.slow
def test_a_result_for_dev_stdout_is_appended_where_stdout_is(folder):
    Path("p.ir").write_text(SUM)
    Path("log").write_text("earlier\n")
    with Path("log").open("a") as log:
        subprocess.run([*OPT, "p.ir", "-mcalc", "-o/dev/stdout"], stdout=log, check=True)
    assert Path("log").read_text().startswith("earlier\n{")


@pytest.mark.parametrize(
    ("name", "text", "code", "line"),
    [
        ("p.ir", "calc.Add\n  lhs: calc.Cons(value=1)\n", "syntax", 2),
        ("p.json", "{\n\n,", "syntax", 3),
        ("p.json", '{"format_version": 1}', "unreadable-input", 1),
    ],
)
def test_an_input_that_cannot_be_read_still_gives_a_document(cli, name, text, code, line):
    Path(name).write_text(text)
    outcome = cli(f"opt {name} -m calc --format sarif")
    [result] = outcome.json["runs"][0]["results"]
    place = result["locations"][0]["physicalLocation"]
    assert (outcome.status, result["ruleId"]) == (2, code)
    assert (place["artifactLocation"]["uri"], place["region"]["startLine"]) == (name, line)
    assert cli(f"opt {name} -m calc --format json").json["report"]["ok"] is False


def test_a_file_with_a_misleading_name_gets_a_hint(cli):
    Path("text.json").write_text(SUM)
    Path("json.ir").write_text('{"format_version": 1}')
    assert "end its name with .ir" in cli("opt text.json -m calc").err
    assert "end its name with .json" in cli("opt json.ir -m calc").err


@pytest.mark.parametrize("name", ["p.ir", "p.json"])
def test_stored_datalog_takes_the_targets_that_its_source_does(cli, name):
    Path("p.dl").write_text(DATALOG)
    assert cli(f"opt p.dl --stop-after 0 -o {name}").status == 0
    assert cli(f"opt {name} --target mir") == cli("opt p.dl --target mir")
    assert cli(f"opt {name} --target mir").out.startswith("mir.Program")


@pytest.mark.slow
def test_the_page_is_written_from_a_zip_file(folder):
    package = Path(srdatalog.__file__).parent
    with zipfile.ZipFile("app.zip", "w") as archive:
        for file in package.rglob("*"):
            if file.is_file() and file.suffix not in (".so", ".pyc"):
                archive.write(file, file.relative_to(package.parent))
        start = "from srdatalog import cli\nassert 'app.zip' in cli.__file__\ncli.main()"
        archive.writestr("__main__.py", start)
    Path("p.ir").write_text(SUM)
    subprocess.check_output([sys.executable, "app.zip", "opt", "p.ir", "-mcalc", "--html=p.html"])
    assert "class Printer" in Path("p.html").read_text("utf-8")
