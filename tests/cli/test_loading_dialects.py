"""`-m` and the entry points."""

import importlib.util
import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

import srdatalog
from srdatalog.cli.registry import load_compiler


def dialect(name):
    return f"from srdatalog.ir.core import Dialect\nDIALECT = Dialect(name={name!r})\n"


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)


PACKAGE = {"a/pkg/__init__.py": "", "a/pkg/ops.py": dialect("x")}


@pytest.mark.parametrize(
    ("files", "given"),
    [
        ({"here.py": dialect("x")}, "here"),
        ({"here.py": dialect("x")}, "here here.py ./here.py"),
        ({"here.py": dialect("x")}, "here.py here"),
        ({"my-x.v2.py": dialect("x")}, "my-x.v2.py"),
        ({"a/json.py": dialect("x")}, "a/json.py"),
        ({"a/sibling.py": dialect("x"), "a/b.py": "from sibling import *"}, "a/b.py a/sibling.py"),
        ({"a/ops.py": dialect("x"), "a/b.py": "from .ops import DIALECT"}, "a/b.py a/ops.py"),
        (PACKAGE | {"a/pkg/b.py": "from .ops import DIALECT"}, "a/pkg/ops.py a/pkg/b.py"),
        (PACKAGE | {"a/pkg/b.py": "from pkg.ops import DIALECT"}, "a/pkg/b.py"),
        (PACKAGE | {"a/pkg/__init__.py": "from .ops import DIALECT"}, "a/pkg"),
        (PACKAGE | {"a/pkg/b.py": "from . import ops\nALL = [ops.DIALECT]"}, "a.pkg.b"),
    ],
)
def test_the_ways_to_name_a_module(folder, files, given):
    write(files)
    assert [d.name for d in load_compiler(given.split()).dialects] == ["x"]
    assert sys.modules["json"] is json


def test_two_files_of_one_name(folder):
    write({"a/dialect.py": dialect("x"), "b/dialect.py": dialect("y")})
    assert [d.name for d in load_compiler(["a/dialect.py", "b/dialect.py"]).dialects] == ["x", "y"]


def test_a_module_may_only_add_rules(cli):
    write({"extra.py": "import calc\ncalc.rewrite(calc.CALC, calc.Const)(lambda op, ctx: None)"})
    assert "calc:<lambda>#1:Const" in cli("passes -m calc -m extra").out


def test_what_a_module_prints_is_not_the_result(cli):
    write({"loud.py": dialect("x") + "print('hello')"})
    outcome = cli("manifest export -m loud")
    assert (outcome.json["dialects"][0]["name"], outcome.err) == ("x", "hello\n")


@pytest.mark.parametrize("given", ["bad", "bad.py"])
@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("def f():\n    1 / 0\nf()", ['bad.py", line 2, in f', "ZeroDivisionError"]),
        ("def f(:", ['bad.py", line 1', "SyntaxError"]),
        ("import not_installed", ['bad.py", line 1', "not_installed"]),
        ("import sys\nsys.exit(0)", ["called sys.exit", 'bad.py", line 2']),
        ("from calc import *\nrewrite(CALC, Add)(lambda op: op)", ["line 2", "takes (op)"]),
        ("from calc import *\ntry: Dialect('?')\nexcept ValueError: 1 / 0", ["no dialect name"]),
        ("x = 1", ["holds no dialect"]),
    ],
)
def test_a_failure_shows_the_users_frames_only(cli, given, text, expected):
    write({"bad.py": text})
    outcome = cli(f"passes -m {given}")
    assert (outcome.status, outcome.out) == (2, "")
    assert [part for part in (f'"{given}"', *expected) if part not in outcome.err] == []
    for foreign in (srdatalog.__path__[0], "importlib", "pydantic/"):
        assert foreign not in outcome.err


@pytest.mark.parametrize("given", ["absent", "absent.py", "calc.absent", "a/b.py", ".x", ""])
def test_a_missing_module(cli, given):
    outcome = cli("passes -m", given)
    assert outcome.status == 2
    assert f'no module or file is named "{given}"' in outcome.err


def test_two_dialects_of_one_name(cli):
    outcome = cli("passes -m calc -m lambda_compiler")
    assert outcome.status == 2
    assert '"stack" is already registered' in outcome.err


@pytest.mark.skipif(not importlib.util.find_spec("pip"), reason="pip is needed to install a wheel")
@pytest.mark.slow
def test_an_installed_package_takes_part(folder):
    info = "vec-1.0.dist-info"
    files = {
        "vec/__init__.py": dialect("vec"),
        f"{info}/METADATA": "Metadata-Version: 2.1\nName: vec\nVersion: 1.0\n",
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        f"{info}/entry_points.txt": "[srdatalog.dialects]\nvec = vec:DIALECT\nagain = vec\n",
        f"{info}/RECORD": "",
    }
    with zipfile.ZipFile("vec-1.0-py3-none-any.whl", "w") as wheel:
        for name, text in files.items():
            wheel.writestr(name, text)
    options = ["--no-index", "--disable-pip-version-check", "--no-compile", "--target", "site"]
    subprocess.run([sys.executable, "-m", "pip", "install", *options, wheel.filename], check=True)

    def export(*options):
        path = os.pathsep.join(filter(None, [str(folder / "site"), os.getenv("PYTHONPATH")]))
        command = [sys.executable, "-B", "-m", "srdatalog", "manifest", "export", *options]
        return subprocess.run(
            command, env=os.environ | {"PYTHONPATH": path}, capture_output=True, text=True
        )

    assert {"vec", "hir"} <= {d["name"] for d in json.loads(export().stdout)["dialects"]}
    write({"site/vec/__init__.py": "raise OSError('no GPU')"})
    broken = export()
    assert broken.returncode == 2
    assert 'entry point "again = vec" of vec' in broken.stderr
    assert "OSError: no GPU" in broken.stderr and "__init__.py:1" in broken.stderr
    others = export("--dialect", "expr")
    assert [dialect["name"] for dialect in json.loads(others.stdout)["dialects"]] == ["expr"]
    assert (others.returncode, others.stderr.startswith("warning: cannot load")) == (0, True)
    assert export("--dialect", "vec").returncode == 2
