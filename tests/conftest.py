import compileall
import gc
import json
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

import srdatalog
from srdatalog.cli import main

EXAMPLES = Path(__file__).resolve().parents[1] / "docs" / "examples"


def pytest_sessionstart(session):
    """Hundreds of tests start a process, and each would otherwise compile the package anew."""
    if sys.dont_write_bytecode and not hasattr(session.config, "workerinput"):
        compileall.compile_dir(Path(srdatalog.__file__).parent, quiet=2)


def pytest_itemcollected(item):
    if item.get_closest_marker("thorough"):
        item.add_marker("slow")


def pytest_collection_finish():
    gc.freeze()  # Each full collection would otherwise search all that the tests have imported.


@dataclass
class Outcome:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """Work in a folder with the tutorial's compilers, and forget what is imported from it."""
    names = ("calc", "lambda_compiler", "lambda_meaning")
    for name in names:
        shutil.copy(EXAMPLES / f"{name}.py", tmp_path)
        monkeypatch.delitem(sys.modules, name, raising=False)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    before = set(sys.modules)
    yield tmp_path
    for name in set(sys.modules) - before:
        places = [vars(sys.modules[name]).get(key) for key in ("__file__", "__path__")]
        if str(tmp_path) in str(places):
            del sys.modules[name]


@pytest.fixture
def cli(folder, capsys):
    """Run `srdatalog` in this process. Words are split at spaces, except in further arguments."""

    def run(line, *more):
        with pytest.raises(SystemExit) as stop:
            main([*line.split(), *more])
        return Outcome(stop.value.code or 0, *capsys.readouterr())

    return run


@pytest.fixture
def tutorial(folder):
    """Import the tutorial's compiler, perhaps with a bug planted, and store its example."""

    def load(old="", new=""):
        from srdatalog.ir.core import dump_ir

        path = folder / "lambda_compiler.py"
        assert not old or path.read_text().count(old) == 1
        path.write_text(path.read_text().replace(old, new))
        sys.path.insert(0, str(folder))
        module = __import__("lambda_compiler")
        Path("example.json").write_text(dump_ir(module.EXAMPLE))
        return module

    return load
