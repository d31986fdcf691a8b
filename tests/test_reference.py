"""`.ci/reference.py`, run on a copy of the package."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent


@pytest.mark.slow
def test_check_fails_on_a_stale_page_and_on_a_missing_docstring(tmp_path):
    pytest.importorskip("ruff")
    for folder in (".ci", "srdatalog"):
        shutil.copytree(ROOT / folder, tmp_path / folder, ignore=shutil.ignore_patterns("*.pyc"))
    shutil.copy(ROOT / "pyproject.toml", tmp_path)
    (tmp_path / "docs").mkdir()

    def reference(*options, seed="0"):
        command = [sys.executable, tmp_path / ".ci/reference.py", *options]
        environment = os.environ | {"PYTHONHASHSEED": seed}
        done = subprocess.run(command, env=environment, capture_output=True, encoding="utf-8")
        return done.returncode, done.stdout

    assert reference() == reference("--check", seed="1") == (0, "")
    flow = tmp_path / "srdatalog/ir/flow/__init__.py"
    flow.write_text('__all__ = ["prune"]\ndef prune(node: int, *, most: int = 2) -> None: ...\n')
    status, output = reference("--check")
    assert status == 1 and "docs/api.md is stale" in output
    assert "+def prune(node: int, *, most: int = 2) -> None: ..." in output
    assert reference() == reference("--check") == (1, "flow.prune has no docstring\n")
