"""The samples in tests/formats are never rewritten: every later release must open them."""

import io
import json
import os
import pickle
import shutil
import sys
from pathlib import Path

import jsonschema
import pytest

from srdatalog.ir.core import (
    FormatError,
    Manifest,
    ManifestDiff,
    PassDriver,
    Pipeline,
    VerificationFailed,
    VerificationReport,
    dump_ir,
    load_ir,
    parse_ir,
)
from srdatalog.ir.core._base import documents
from srdatalog.testing import RuleReport

SAMPLES = Path(__file__).resolve().parents[3] / "formats"
MODELS = {
    "manifest": Manifest,
    "report": VerificationReport,
    "pipeline": Pipeline,
    "diff": ManifestDiff,
}
TEXT = (SAMPLES / "manifest-v1.json").read_text()


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize("kind", MODELS)
def test_a_document_of_each_version_opens(cli, kind, version):
    path = SAMPLES / f"{kind}-v{version}.json"
    assert MODELS[kind].load(path).format_version == version
    assert MODELS[kind].load(path).to_json() == path.read_text()
    jsonschema.validate(json.loads(path.read_text()), cli(f"schema {kind}").json)


@pytest.mark.parametrize(("version", "given", "after"), [(1, None, "1"), (2, "5", "5")])
def test_a_rule_report_opens(cli, version, given, after):
    path = SAMPLES / f"rule-report-v{version}.json"
    report = RuleReport.load(path)
    assert (report.format_version, report.to_json()) == (version, path.read_text())
    [finding] = report.findings
    assert (finding.rule, finding.input, finding.meaning_after) == ("calc:double:Add", given, after)
    jsonschema.validate(json.loads(path.read_text()), cli("schema rule-report").json)


def test_ir_a_pipeline_and_a_reproducer_of_version_1_run(cli):
    assert cli("opt -m calc", str(SAMPLES / "reproducer-v1.json")).status == 1
    stored = ["--pipeline", str(SAMPLES / "pipeline-v1.json"), str(SAMPLES / "ir-v1.json")]
    assert cli("opt -m calc", *stored).out == "stack.Push(value=6)\n"
    program = load_ir((SAMPLES / "ir-v1.json").read_bytes(), __import__("calc").compiler)
    assert program.lhs is program.rhs
    assert str(program.location) == "sum.calc:1:9"


def test_ir_text_a_pipeline_and_a_reproducer_of_version_2_run(cli):
    shutil.copytree(SAMPLES, ".", dirs_exist_ok=True)
    assert "too late" in cli("opt -m sample_ops reproducer-v2.json").err
    assert "2033-01-31" in cli("opt -m sample_ops --pipeline pipeline-v2.json text-v1.ir").out
    assert cli("manifest export -m sample_ops --check manifest-v2.json").status == 0
    sample = sys.modules["sample_ops"]
    for name, read in (("ir-v2.json", load_ir), ("text-v1.ir", parse_ir)):
        program = read(Path(name).read_bytes(), sample.compiler)
        assert (program, program.location) == (sample.PROGRAM, sample.PROGRAM.location)
        assert program.items["first"] is program.arms[0].body


@pytest.mark.parametrize("name", ["ir-v1", "ir-v2", "ir-v3", "reproducer-v1", "reproducer-v2"])
def test_a_file_of_ir_fits_its_schema(cli, name):
    schema = cli(f"schema {name.partition('-')[0]}").json
    jsonschema.validate(json.loads((SAMPLES / f"{name}.json").read_bytes()), schema)


def reordered(value):
    if isinstance(value, dict):
        return {key: reordered(value[key]) for key in reversed(value)}
    return list(map(reordered, value)) if isinstance(value, list) else value


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
def test_files_as_they_arrive(cli, encoding):
    text = json.dumps(reordered(json.loads(TEXT)), indent="\t").replace("\n", "\r\n")
    Path("m.json").write_bytes(text.encode(encoding))
    assert cli("manifest export --manifest m.json").out == TEXT
    assert (
        cli("manifest export --check m.json --manifest", str(SAMPLES / "manifest-v1.json")).status
        == 0
    )


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ("", "m.json:1:1: not JSON: the file is empty"),
        (TEXT[:40], "not JSON: the file ends too early"),
        ('{\n  "a": 1\n  "b": 2}', "m.json:3:3: not JSON: Expecting ',' delimiter"),
        ("{\n<<<<<<< HEAD\n", "m.json:2:1: not JSON: a merge conflict is unresolved"),
        ("[]", "at the top level: expected an object"),
        ("{}", "at format_version: expected 1, 2 or 3, found nothing"),
        ('{"format_version": true}', "expected 1, 2 or 3, found True"),
        ('{"format_version": 4, "new": 1}', "4 is newer than 3\n  hint: upgrade"),
        ('{"format_version": 1}', "at dialects: this field is missing"),
        ('{"format_version": 1, "format_version": 1}', "appears twice"),
        (TEXT.replace('"bases"', '"basis"', 1), "at dialects[0].ops[0].basis: no such field"),
        (TEXT.replace("true", '"yes"', 1), "fields[0].required: Input should be a valid boolean"),
        (TEXT.replace('"name": "stack"', '"name": "calc"'), '"calc" is listed 2 times'),
        (b'{"\xe9": 1}', "byte 2 is not valid UTF-8"),
        ("[" * 1_000_000, "nested deeper than the limit of 100 levels"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_bad_file_gives_its_name_the_place_and_the_cause(data, message):
    with pytest.raises(FormatError) as refusal:
        Manifest.from_json(data, file="m.json")
    assert str(refusal.value).startswith("m.json")
    assert message in str(refusal.value)


def test_a_huge_file_is_refused(tmp_path):
    with (tmp_path / "m.json").open("wb") as stream:
        stream.truncate(documents.MAX_BYTES + 1)
    with pytest.raises(FormatError, match="larger than the limit of 128 MiB"):
        Manifest.load(tmp_path / "m.json")


def test_a_failed_write_leaves_the_old_file_whole(tmp_path, monkeypatch):
    def full(descriptor):
        raise OSError(28, "No space left on device")

    (path := tmp_path / "m.json").write_text("old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(FormatError, match="No space left"):
        Manifest.from_json(TEXT).save(path)
    assert [(p.name, p.read_text()) for p in tmp_path.iterdir()] == [("m.json", "old")]


def test_a_write_keeps_links_and_permissions(tmp_path):
    (path := tmp_path / "m.json").touch(0o640)
    (link := tmp_path / "link.json").symlink_to(path)
    Manifest.from_json(TEXT).save(link)
    assert (path.read_text(), path.stat().st_mode & 0o777) == (TEXT, 0o640)


def test_pickles_of_the_first_release_open(folder):
    sys.path.insert(0, str(folder))
    stored, calc = pickle.loads((SAMPLES / "objects-v1.pickle").read_bytes()), __import__("calc")
    program = stored["program"]
    assert program.lhs is program.rhs and str(program.lhs.location) == "a.calc:1:5"
    assert calc.driver.run(program, stored["pipeline"]) == stored["good"].program == calc.Push(2)
    assert stored["manifest"].plan(("calc",), ("stack",)).stages == stored["pipeline"].stages
    assert stored["good"].stats.firings["fold"] == 1
    assert "a.calc" not in str(stored["result"].report) and "at rhs" in str(stored["result"].report)
    assert stored["diff"].breaking and stored["error"].missing_dialect == "b"
    assert stored["rule"] == calc.CALC.rewrites[0]


def sample_module(name, monkeypatch):
    monkeypatch.syspath_prepend(SAMPLES)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.delitem(sys.modules, name, raising=False)
    return __import__(name)


def test_ir_of_version_3_and_graph_text_open(monkeypatch):
    sample = sample_module("sample_data", monkeypatch)
    for name, read in (("ir-v3.json", load_ir), ("text-v2.ir", parse_ir)):
        program = read((SAMPLES / name).read_bytes(), sample.compiler)
        assert program.device is program.a.device and program.a.a is program.a.b
        assert dump_ir(program) == dump_ir(sample.PROGRAM)
        assert list(program.b.values) == [*range(256)] * 4


def test_pickles_with_private_paths_open_and_new_ones_name_none(monkeypatch):
    sample = sample_module("sample_ops", monkeypatch)
    stored = pickle.loads((SAMPLES / "objects-v2.pickle").read_bytes())
    driver, named = PassDriver(sample.compiler), set()
    good = driver.execute(stored["program"], stored["pipeline"])
    fresh = {"good": good, "manifest": Manifest.from_compiler(sample.compiler), "stats": good.stats}
    with pytest.raises(VerificationFailed) as failure:
        driver.run(sample.PROGRAM, config=[sample.Limit(year=2000)])

    class Spy(pickle.Unpickler):
        def find_class(self, module, name):
            named.add(f"{module}.{name}")
            return super().find_class(module, name)

    again, *_ = Spy(io.BytesIO(pickle.dumps((stored, fresh, failure.value)))).load()
    assert [name for name in named if name.startswith("srdatalog") and "._" in name] == []
    assert "srdatalog.ir.core.Location" in named and again["rule"] == sample.D.rewrites[0]
    for each in (stored, again):
        assert each["program"] == sample.PROGRAM and each["items"] == sample.PROGRAM.items
        assert each["good"].program == good.program and each["good"].stats.firings
        assert "too late" in str(each["failure"]) and each["position"].path == 'items["first"]'
        assert (each["phase"], each["namespace"]) == (sample.AGE, sample.NAMES)
        assert each["manifest"].plan(["sample"]).stages == each["pipeline"].stages
        assert each["diff"].changes and each["rules"].findings
