"""Running a module or a notebook cell again puts its new definitions in force."""

import importlib
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

from srdatalog.ir.core import PipelineError, RegistrationError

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


OPS = """
@operation(D)
class Num(Op):
    value: int
@operation(D)
class Neg(Op):
    x: Op
"""


def rules(*names, op="Num"):
    lines = [f"@rewrite(D, {op})\ndef {name}(op, ctx): pass\n" for name in names]
    return "from base import *\n" + "".join(lines)


def names(dialect):
    return [rule.name for rule in dialect.rewrites]


@pytest.mark.parametrize("later", ["a", "", "ba", "cab", "acb", "c"])
def test_a_reload_leaves_the_rules_that_a_new_process_would_have(load, later):
    base = load("base", BASE + OPS)
    load("first", rules("before"))
    load("mine", rules(*"ab"))
    load("last", rules("after"))
    revision = base.D._revision
    load("mine", rules(*later))
    assert names(base.D) == ["before", *later, "after"]
    assert base.D._revision > revision


def test_a_reload_keeps_the_place_of_a_module_that_it_imports(load):
    base = load("base", BASE + OPS)
    Path("inner.py").write_text(rules("b"))
    for _ in range(2):
        load("outer", rules("a") + "import inner\n" + rules("c"))
        assert names(base.D) == ["a", "b", "c"]


def test_a_deleted_rule_stops_firing_though_a_run_had_bound_it(load):
    base = load("base", BASE + OPS)
    load("mine", "from base import *\nrewrite(D, Num, name='zero')(lambda op, ctx: Num(0))")
    pipeline = base.driver.plan(["d"])
    assert base.driver.run(base.Num(7), pipeline) == base.Num(0)
    load("mine", "")
    with pytest.raises(PipelineError, match="d:zero:Num, which is not registered"):
        base.driver.run(base.Num(7), pipeline)
    assert base.driver.run(base.Num(7), base.driver.plan(["d"])) == base.Num(7)


def test_a_reload_drops_ops_and_verifiers_too(load):
    base = load("base", BASE)
    load("lang", "from base import *" + CELL.format(top=9))
    lang = load("lang", "from base import *" + OPS + "@verifier(D)\ndef renamed(p): return []")
    assert (list(base.D.ops), base.D.verifier) == ([lang.Num, lang.Neg], lang.renamed)
    load("lang", "")
    assert (list(base.D.ops), base.D.verifier) == ([], None)


def test_importing_anew_is_like_a_reload(load):
    base = load("base", BASE + OPS)
    load("mine", rules("a"))
    del sys.modules["mine"]
    assert names(base.D) == ["a"]
    load("mine", "")
    assert names(base.D) == []


def test_running_a_script_again_is_like_a_reload(load):
    base = load("base", BASE + OPS)
    for later in ("ab", "b"):
        Path("script.py").write_text(rules(*later))
        runpy.run_path("script.py", run_name="__main__")
        assert names(base.D) == list(later)


@pytest.mark.parametrize("was_loaded", [False, True])
def test_an_import_that_fails_halfway_leaves_no_rule(load, was_loaded):
    base = load("base", BASE + OPS)
    if was_loaded:
        load("mine", rules("a", "b"))
    with pytest.raises(ZeroDivisionError):
        load("mine", rules("a") + "assert len(D.rewrites) == 1\n1 / 0\n" + rules("b"))
    assert names(base.D) == []
    load("mine", rules("a", "b"))
    assert names(base.D) == ["a", "b"]


def test_a_new_dialect_is_refused_until_the_modules_of_its_rules_follow(load):
    earlier = load("base", BASE + OPS).D
    load("mine", rules("a"))
    base = load("base", BASE + OPS)
    with pytest.raises(RegistrationError, match="lacks what mine had registered"):
        base.driver.plan(["d"])
    load("mine", rules("a"))
    assert base.driver.plan(["d"]).stages[0].rules == ("d:a:Num",)
    assert (names(earlier), len(earlier.ops)) == (["a"], 2)  # For a driver that still holds it.


def test_a_pattern_of_earlier_classes_is_refused(load):
    base = load("base", BASE)
    load("ops", "from base import *" + OPS)
    text = "from ops import *\nrewrite(D, pattern(lambda x: Neg(Neg(x))))(lambda op, ctx, x: x)"
    load("mine", text)
    ops = load("ops", "from base import *" + OPS)
    with pytest.raises(RegistrationError, match=r"holds d\.Neg as it was before"):
        base.driver.plan(["d"])
    load("mine", text)
    assert base.driver.run(ops.Neg(ops.Neg(ops.Num(1))), base.driver.plan(["d"])) == ops.Num(1)


def notebook(*cells):
    space = {"__name__": "__main__"}
    for number, cell in enumerate([BASE + OPS, *cells]):
        exec(compile(cell, f"<cell {number}>", "exec"), space)
    return [(rule.name, rule.matches.__name__) for rule in space["D"].rewrites]


def cell(function, *decorators):
    return "".join(f"@rewrite(D, {x})\n" for x in decorators) + f"def {function}(op, ctx): pass\n"


LAMBDAS = "for n in (1, 2): rewrite(D, Num)(lambda op, ctx, n=n: Num(n))"


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ([cell("f", "Num, name='a'"), cell("f", "Neg, name='b'")], [("a", "Num"), ("b", "Neg")]),
        ([cell("_", "Num, name='a'"), cell("_", "Num, name='b'")], [("a", "Num"), ("b", "Num")]),
        ([cell("_", "Num"), cell("_", "Neg"), cell("_", "Num")], [("_", "Num"), ("_", "Neg")]),
        ([cell("f", "Num", "Neg"), cell("f", "Num", "Neg")], [("f", "Neg"), ("f", "Num")]),
        ([cell("f", "Num", "Neg"), cell("f", "Num")], [("f", "Num")]),
        ([cell("f", "Num"), "rewrite(D, Neg)(f)"], [("f", "Num"), ("f", "Neg")]),
        ([cell("f", "Num"), cell("g", "Num"), cell("f", "Num")], [("f", "Num"), ("g", "Num")]),
        (
            [cell("f", "Num") + cell("g", "Num"), cell("g", "Num") + cell("f", "Num")],
            [("g", "Num"), ("f", "Num")],
        ),
        ([LAMBDAS, LAMBDAS], [("<lambda>", "Num")] * 2),
    ],
)
def test_a_cell_replaces_only_the_rule_of_the_same_name_and_op(cells, expected):
    assert notebook(*cells) == expected


@pytest.mark.parametrize(
    "cells",
    [
        [cell("f", "Num"), cell("f", "Neg")],
        [LAMBDAS, LAMBDAS.replace("(1, 2)", "(3,)")],
        [LAMBDAS, LAMBDAS.replace("Num(n)", "Num(-n)")],
    ],
)
def test_a_rule_that_may_be_an_edit_or_an_addition_is_refused(cells):
    with pytest.raises(RegistrationError, match="cannot tell whether"):
        notebook(*cells)
