"""The package works where it is no folder of files: in a zip file, and frozen by PyInstaller."""

import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

import srdatalog

APP = """
import sys, srdatalog
from srdatalog.cli import main

print(srdatalog.__file__, file=sys.stderr)
main()
"""


def check_app(command, folder, inside):
    """Use all that the package reads: the grammar, the C runtime and the page's assets."""
    (folder / "p.dl").write_text(".decl a(x: number) .output a a(1).")
    environment = os.environ | {"XDG_CACHE_HOME": str(folder / "cache"), "CFLAGS": "-O0"}
    for words in ("run p.dl", "opt p.dl --target mir --html page.html"):
        done = subprocess.run(
            [*command, *words.split()], cwd=folder, env=environment, capture_output=True, text=True
        )
        assert done.returncode == 0 and inside in done.stderr, done.stderr
        assert "the C compiler" not in done.stderr
    assert (folder / "a.csv").read_text() == "1\n"
    assert "<script" in (folder / "page.html").read_text(encoding="utf-8")


@pytest.mark.slow
def test_a_zipapp(tmp_path):
    package = Path(srdatalog.__file__).parent
    with zipfile.ZipFile(tmp_path / "app.zip", "w") as archive:
        archive.writestr("__main__.py", APP)
        for file in package.rglob("*"):
            if file.is_file() and file.suffix not in (".so", ".pyc"):
                archive.write(file, file.relative_to(package.parent))
    check_app([sys.executable, "app.zip"], tmp_path, inside="app.zip")


@pytest.mark.slow
def test_a_frozen_app(tmp_path):
    pytest.importorskip("PyInstaller", reason=".ci/builds installs it, beside the compiled build")
    (tmp_path / "app.py").write_text(APP)
    unneeded = ("pytest", "hypothesis", "setuptools", "mypy", "IPython", "numpy")  # For speed.
    options = ["--log-level=ERROR", *(f"--exclude-module={name}" for name in unneeded)]
    subprocess.run(
        [sys.executable, "-m", "PyInstaller", *options, "app.py"], cwd=tmp_path, check=True
    )
    check_app([tmp_path / "dist" / "app" / "app"], tmp_path, inside="_internal")
