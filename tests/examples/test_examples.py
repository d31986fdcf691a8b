"""The compilers in docs/examples. The let/lambda compiler must agree with its evaluator."""

import re
import runpy
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from srdatalog.ir.core import VerificationFailed, walk

EXAMPLES = Path(__file__).parents[2] / "docs/examples"
lam = SimpleNamespace(**runpy.run_path(str(EXAMPLES / "lambda_compiler.py")))
Add, Call, Lambda, Let, Num, Program, Var = (
    getattr(lam, name) for name in ("Add", "Call", "Lambda", "Let", "Num", "Program", "Var")
)
OPTIMIZATIONS = ("fold_add", "propagate_constant", "drop_dead_let", "drop_alias")


@pytest.mark.parametrize(
    ("name", "printed"), [("calc.py", "Push(value=3)\n"), ("lambda_compiler.py", "compiled: 7\n")]
)
def test_example_runs(name, printed, capsys):
    runpy.run_path(str(EXAMPLES / name), run_name="__main__")
    assert printed in capsys.readouterr().out


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (Let("x", Num(1), Let("y", Add(Var("x"), Num(2)), Add(Var("y"), Var("x")))), Num(4)),
        (Let("x", Num(1), Let("x", Add(Var("x"), Var("x")), Var("x"))), Num(2)),
        (Let("x", Num(1), Lambda("x", Var("x"))), Lambda("x", Var("x"))),
        (Let("x", Num(1), Lambda("y", Var("x"))), Lambda("y", Num(1))),
        (Let("f", Lambda("x", Var("x")), Let("g", Var("f"), Num(0))), Num(0)),
    ],
)
def test_optimizations_respect_scope(before, after):
    assert lam.driver.run(Program(before), lam.driver.plan(("lam",))) == Program(after)


def test_closure_conversion_hoists_functions_and_captures_free_names():
    program = Program(Lambda("x", Lambda("y", Add(Var("x"), Var("y")))))
    inner = lam.Function("lambda_1", lam.Sum(lam.Slot(1), lam.Slot(0)))
    outer = lam.Function("lambda_0", lam.Closure("lambda_1", (lam.Slot(0),)))
    converted = lam.driver.run(program, lam.driver.plan(("lam",), ("flat",)))
    assert converted == lam.Module((inner, outer), lam.Closure("lambda_0", ()))


@pytest.mark.parametrize(
    ("program", "code"),
    [
        (Program(Let("x", Var("x"), Num(0))), "unbound-name"),
        (lam.Module((), lam.Closure("f", ())), "unbound-name"),
    ],
)
def test_names_are_checked(program, code):
    with pytest.raises(VerificationFailed, match=rf"error\[{code}\]"):
        lam.driver.run(program)


def expression(random, kind, scope, size):
    """Make a well-typed expression. `kind` counts its parameters, each of which is a number."""
    name, part = random.choice("xyz"), size // 2
    known = [Var(each) for each in scope if scope[each] == kind]
    choice = random.randrange(4) if size else None
    if choice == 0:
        bound = random.randrange(2)
        body = expression(random, kind, {**scope, name: bound}, size - 1)
        return Let(name, expression(random, bound, scope, part), body)
    if choice == 1:
        return Call(expression(random, kind + 1, scope, part), expression(random, 0, scope, part))
    if known and (not size or choice == 2) and random.randrange(4):
        return random.choice(known)
    if kind:
        return Lambda(name, expression(random, kind - 1, {**scope, name: 0}, size))
    if not size:
        return Num(random.randrange(100))
    shared = expression(random, 0, scope, part)
    return Add(shared, shared if choice == 2 else expression(random, 0, scope, part))


@settings(max_examples=100, derandomize=True, database=None, deadline=None)
@given(st.randoms(use_true_random=True), st.sets(st.sampled_from(OPTIMIZATIONS)))
@pytest.mark.slow
def test_compiled_programs_give_what_the_evaluator_gives(random, disabled):
    program = Program(expression(random, 0, {}, 12))
    pipeline = lam.driver.plan(("lam",), ("stack",), disable=disabled)
    executable = lam.driver.run(program, pipeline)
    assert {type(op) for op in walk(executable)} <= set(lam.STACK.ops)
    assert lam.run(executable) == lam.evaluate(program)


def test_the_tutorial_quotes_the_compiler_as_it_is():
    source = (EXAMPLES / "lambda_compiler.py").read_text(encoding="utf-8")
    page = (EXAMPLES.parent / "tutorial.md").read_text(encoding="utf-8")
    code = "\n\n\n".join(re.findall(r"```py(?:thon)?\n(.*?)\n```", page, re.DOTALL))
    quoted = [part for part in code.split("\n\n\n") if part.startswith(("@", "def ", "class "))]
    assert len(quoted) > 12
    assert [part for part in quoted if part not in source and "def rename" not in part] == []
