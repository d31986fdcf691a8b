"""Reports for a language's users: `render` and SARIF."""

import json
import os
from pathlib import Path

import jsonschema
import pytest
from core_toys import Const, Neg

from srdatalog.ir.core import Location, Related, VerificationError, VerificationReport, verifier
from srdatalog.ir.core._base import brief

SOURCE = "let x = 1\r\n\tlet 名前 = oops + x\r\nin (x +\r\n  1 +\r\n  2)\r\n"
UNBOUND = VerificationError(
    code="unbound",
    message="oops is not bound",
    hint="bind it",
    location=Location("a b.lam", 2, 11, end_column=15),
    related=(Related(message="x is", location=Location("a b.lam", 1, 5)),),
    path="body.value.lhs",
    op_name="lam.Var",
)
REPORT = VerificationReport(
    diagnostics=(
        UNBOUND,
        VerificationError(message="see [a](b) {0}", severity="note", location=Location("/c", 0, 0)),
        VerificationError(message="w", severity="warning", location=Location("C:\\d", 3, 4, 5, 5)),
        VerificationError(message="nowhere", rule="a:b:C", rule_location=Location("r.py", 7, 1)),
        VerificationError(message="bare", related=(Related(message="also"),)),
    )
)


def test_render_shows_source_lines_with_carets_and_no_ir():
    assert VerificationReport(diagnostics=(UNBOUND,)).render({"a b.lam": SOURCE}).splitlines() == [
        "a b.lam:2:11: error[unbound]: oops is not bound",
        "    2 | \tlet 名前 = oops + x",
        "      | \t           ^^^^",
        "  a b.lam:1:5: note: x is",
        "    1 | let x = 1",
        "      |     ^",
        "  hint: bind it",
        "1 error",
    ]


def test_a_range_of_several_lines_shows_its_first_and_last():
    assert (
        REPORT.render({"C:\\d": SOURCE})
        .partition("warning[invalid]: w\n")[2]
        .startswith("    3 | in (x +\n      |    ^^^^\n  ... |\n    5 |   2)\n      |   ^^\n")
    )


@pytest.mark.parametrize("sources", [{}, "", lambda file: None, "one line"])
def test_a_source_that_is_missing_or_too_short_is_left_out(sources):
    text = REPORT.render(sources)
    assert "oops is not bound" in text and "^^" not in text


def test_a_source_cannot_write_to_the_terminal():
    assert "\x1b" not in REPORT.render("\x1b[2J\n" * 9)


def test_ranges_and_related_places_are_stored():
    assert VerificationReport.from_json(REPORT.to_json()) == REPORT


def test_the_range_of_an_op_reaches_the_report(toys):
    verifier(toys.calc)(lambda program: [VerificationError(op=program.operand, message="no")])
    report = toys.driver.verify(Neg(Const(12, location=Location("f", 1, 2, end_column=4))))
    assert "    1 | -12\n      |  ^^\n" in report.render("-12")


def test_sarif_has_each_finding_with_its_place():
    [run] = json.loads(REPORT.to_sarif())["runs"]
    first, *others = run["results"]
    assert (first["ruleId"], first["level"]) == ("unbound", "error")
    assert first["locations"][0]["physicalLocation"] == {
        "artifactLocation": {"uri": "a%20b.lam"},
        "region": {"startLine": 2, "startColumn": 11, "endColumn": 15},
    }
    assert first["relatedLocations"][0]["message"] == {"text": "x is"}
    assert others[0]["message"] == {"text": r"see \[a\](b) {{0}}"}
    places = [each["locations"][0]["physicalLocation"] for each in others[:3]]
    assert [x["artifactLocation"]["uri"] for x in places] == ["file:///c", "file:///C:/d", "r.py"]


def test_sarif_has_all_that_github_demands():
    found = VerificationError(message="m", code="too-wide", hint="h", related=(Related(),))
    report = VerificationReport(diagnostics=(found, VerificationError(message="")))
    [run] = json.loads(report.to_sarif("stored.json"))["runs"]
    first, second = run["results"]
    places = [*first["locations"], *first["relatedLocations"], *second["locations"]]
    assert [x["physicalLocation"]["artifactLocation"]["uri"] for x in places] == ["stored.json"] * 3
    assert second["message"]["text"]
    assert run["tool"]["driver"]["rules"][0] == {
        "id": "too-wide",
        "shortDescription": {"text": "Too wide"},
        "fullDescription": {"text": "Too wide. For example: m"},
        "help": {"text": "For example: h"},
    }


@pytest.mark.parametrize(
    ("file", "uri"),
    [
        (r"src\my rules.py", "src/my%20rules.py"),
        (r".\a\b.py", "a/b.py"),
        (r"..\b.py", "../b.py"),
        (r"D:\a\b.py", "file:///D:/a/b.py"),
        (r"\\host\share\b.py", "file://host/share/b.py"),
    ],
)
def test_sarif_spells_a_windows_path_as_a_uri(file, uri):
    found = VerificationError(message="m", location=Location(file, 1, 1))
    [result] = json.loads(VerificationReport(diagnostics=(found,)).to_sarif())["runs"][0]["results"]
    assert result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"] == uri


@pytest.mark.skipif("SARIF_SCHEMA" not in os.environ, reason=".ci/run fetches the schema")
def test_sarif_fits_the_schema_of_version_2_1_0(cli):
    schema = json.loads(Path(os.environ["SARIF_SCHEMA"]).read_bytes())
    Path("p.dl").write_text(".decl a(x: number) a(y). b(1).")
    commands = ["check p.dl", "opt p.dl", "manifest check -m calc --source calc --target stack"]
    outputs = [cli(f"{command} --format sarif").out for command in commands]
    for text in (REPORT.to_sarif(), VerificationReport().to_sarif(), *outputs):
        jsonschema.validate(json.loads(text), schema, format_checker=jsonschema.FormatChecker())


def test_a_finding_about_a_live_registry_points_at_the_definition(cli):
    done = cli("manifest check -m calc --source calc --target stack --format sarif")
    place = done.json["runs"][0]["results"][0]["locations"][0]["physicalLocation"]
    line = Path(place["artifactLocation"]["uri"]).read_text().splitlines()
    assert (done.status, line[place["region"]["startLine"]]) == (1, "class Add(Op):")


@pytest.mark.parametrize("sources", [Path("a b.lam"), {"a b.lam": SOURCE.encode()}])
def test_a_source_that_is_no_text_is_named(sources):
    with pytest.raises(TypeError, match=r"the source of a b\.lam is \w+, not text"):
        REPORT.render(sources)


class Grid:
    def __repr__(self):
        return "[[1],\n [2]]"


@pytest.mark.parametrize(
    ("value", "shown"),
    [
        (2**20_000, "<int of 20,001 bits>"),
        (b"a" * 10**6, "(1,000,000 bytes)"),
        (Grid(), "[1], [2]"),
    ],
    ids=["int", "bytes", "lines"],
)
def test_a_value_in_a_message_is_short_and_on_one_line(value, shown):
    assert shown in brief(value)
