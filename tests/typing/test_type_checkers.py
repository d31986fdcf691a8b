"""Both type checkers agree with the marked lines, in a project that only imports the package."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

HERE = Path(__file__).parent
ROOT = HERE.parents[1]
FILES = [
    *HERE.glob("marked_*.py"),
    *(
        ROOT / "docs/examples" / name
        for name in ("calc.py", "lambda_compiler.py", "query_optimizer.py")
    ),
]


def run(folder, *arguments):
    command = [sys.executable, "-m", *arguments]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=600)
    assert done.returncode == 1, done.stdout + done.stderr
    return done.stdout


def mypy(folder):
    output = run(folder, "mypy", "--strict", "--config-file=", "--output=json", ".")
    found = map(json.loads, filter(None, output.splitlines()))
    return {(e["file"], e["line"]): e["message"] for e in found if e["severity"] == "error"}


def pyright(folder):
    settings = {"typeCheckingMode": "strict", "reportMatchNotExhaustive": False}
    (folder / "pyrightconfig.json").write_text(json.dumps(settings))
    output = run(folder, "pyright", "--outputjson", "--pythonpath", sys.executable)
    found = json.loads(output[output.index('{\n    "version"') :])["generalDiagnostics"]
    return {(Path(e["file"]).name, e["range"]["start"]["line"] + 1): e["message"] for e in found}


@pytest.mark.parametrize("checker", [mypy, pyright])
def test_exactly_the_marked_lines_are_errors(checker, tmp_path):
    marked = set()
    for path in FILES:
        shutil.copy(path, tmp_path)
        lines = enumerate(path.read_text(encoding="utf-8").splitlines(), start=1)
        marked |= {(path.name, number) for number, line in lines if line.endswith("# wrong")}
    errors = checker(tmp_path)
    unmarked = [f"{place}: {text}" for place, text in errors.items() if place not in marked]
    assert not unmarked, "\n".join(unmarked)
    assert marked - errors.keys() == set()


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.name)
def test_nothing_is_silenced(path):
    assert not re.search(r"cast\(|\bAny\b|: *ignore", path.read_text(encoding="utf-8"))


def test_the_public_api_has_no_any():
    stubs = list((ROOT / "stubs").rglob("*.pyi"))
    assert stubs
    assert [
        path for path in stubs if re.search(r"[\[ ]Any\b(?! \w)", path.read_text("utf-8"))
    ] == []
