"""Running a module or a notebook cell again puts its new definitions in force."""

import importlib
import subprocess
import sys
from pathlib import Path

import pytest

from srdatalog.ir.core import RegistrationError

BASE = """
from srdatalog.ir.core import *
D, compiler = Dialect(name="d"), Compiler()
compiler.register_dialect(D)
driver = PassDriver(compiler)
"""
CELL = """
P = Phase(name="p", once={top} > 9)
@operation(D)
class Func(Op):
    body: "Num"
@operation(D)
class Num(Op):
    value: int
@rewrite(D, Num, phase=P)
def clamp(op: Num, ctx: Context) -> Num:
    return Num(min(op.value, {top}))
@verifier(D)
def check(program):
    return ["negative"] * (program.body.value < -{top})
def result(n):
    return driver.run(Func(Num(n)), driver.plan(["d"])).body.value
"""


@pytest.fixture
def load(folder):
    def run(name, text):
        Path(f"{name}.py").write_text(text)
        importlib.invalidate_caches()
        known = sys.modules.get(name)
        return importlib.reload(known) if known else importlib.import_module(name)

    sys.path.insert(0, str(folder))
    return run


@pytest.mark.parametrize("head", [BASE, "from base import *"], ids=["own", "imported"])
def test_a_module_reloads(load, head):
    load("base", BASE)
    assert load("lang", head + CELL.format(top=9)).result(50) == 9
    lang = load("lang", head + CELL.format(top=20))
    assert (lang.result(50), lang.result(-15)) == (20, -15)
    assert (list(lang.D.ops), len(lang.D.rewrites)) == ([lang.Func, lang.Num], 1)


def test_a_pipeline_planned_before_runs_the_new_rule(load):
    base = load("base", BASE)
    load("lang", "from base import *" + CELL.format(top=5))
    pipeline = base.driver.plan(["d"])
    lang = load("lang", "from base import *" + CELL.format(top=6))
    assert base.driver.run(lang.Func(lang.Num(7)), pipeline).body == lang.Num(6)


@pytest.mark.parametrize(
    "again",
    [
        "@rewrite(D, Num, phase=P)\ndef clamp(op, ctx): pass",
        "@verifier(D)\ndef check(program): return []",
        "@operation(D)\nclass Num(Op): pass",
    ],
)
def test_two_of_one_name_in_one_run_stay_a_mistake(load, again):
    load("base", BASE)
    load("lang", text := "from base import *" + CELL.format(top=9))
    with pytest.raises(RegistrationError):
        load("lang", text + again)


def python(script, **options):
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, **options)
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout


@pytest.mark.slow
def test_an_ipython_cell_runs_twice(tmp_path, monkeypatch):
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    show = "print(result(50))"
    cells = [BASE, CELL.format(top=9), show, CELL.format(top=9), CELL.format(top=20), show]
    script = f"""
from IPython.core.interactiveshell import InteractiveShell
for cell in {cells!r}:
    InteractiveShell.instance().run_cell(cell).raise_error()
"""
    assert python(script).split() == [b"9", b"20"]


@pytest.mark.slow
def test_ops_of_a_script_reach_a_worker_through_cloudpickle():
    send = "import cloudpickle, sys; cloudpickle.dump(Func(Num(1)), sys.stdout.buffer)"
    worker = "import pickle, sys; op = pickle.load(sys.stdin.buffer); print(type(op)(op.body), op)"
    sent = python(BASE + CELL.format(top=9) + send)
    assert python(worker, input=sent).split() == [b"Func(body=Num(value=1))"] * 2
