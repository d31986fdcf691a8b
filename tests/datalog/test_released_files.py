"""What the first release wrote about the shipped dialects still holds, and still runs."""

import gzip
from pathlib import Path

import pytest

from srdatalog import datalog
from srdatalog.datalog.compilation import compile_program, installed_driver
from srdatalog.ir.core import Pipeline

HERE = Path(__file__).parent


def test_its_manifest_is_up_to_date(cli):
    stored = gzip.decompress((HERE / "released" / "manifest.json.gz").read_bytes())
    Path("manifest.json").write_bytes(stored)
    status, out, err = cli("manifest", "export", "--check", "manifest.json")
    note = "note: manifest.json is of version 1, so the values of enums were not compared\n"
    assert (status, err) == (0, note), out


@pytest.mark.parametrize("language", ["python", "c"])
@pytest.mark.slow
def test_its_pipeline_emits_what_a_new_one_does(language):
    stored = Pipeline.load(HERE / "released" / f"pipeline-{language}.json")
    program = datalog.parse_file(HERE / "every_rule.dl")
    emitted = installed_driver().run(program, stored).source()
    assert (stored.format_version, emitted) == (1, compile_program(program, language, ()).source())
