"""Each invariant of the dialects below `hir`, broken by hand."""

import pytest

from srdatalog.datalog.compilation import installed_driver
from srdatalog.ir.dialects import mir
from srdatalog.ir.dialects.expr import Function, Kind, Number, Var
from srdatalog.ir.dialects.iir import cf
from srdatalog.ir.dialects.relation import sorted_array as sa
from srdatalog.ir.dialects.target import c, python

X, ONE = Var("x"), Number(1)


def codes(program):
    return [(each.dialect, each.code) for each in installed_driver().verify(program).diagnostics]


def copying(relation="a", order=(0,), version="complete", cursor="s", last=None, **limits):
    last = last or mir.InsertInto("b", (X,))
    join = mir.ColumnJoin("x", (mir.Cursor(cursor, 1, 0),), last, **limits)
    return mir.ExecutePipeline(
        mir.Scan("s", mir.Index(relation, order), mir.Version(version), join)
    )


def strata(base=(), repeated=()):
    relations = tuple(mir.Relation(name, (Kind.NUMBER,), ((0,),)) for name in "ab")
    last = mir.Stratum(("b",), base, mir.Fixpoint(repeated))
    return mir.Program(relations, (mir.Stratum(("a",), (), None), last))


@pytest.mark.parametrize(
    ("program", "code"),
    [
        (strata((copying(),), (copying("b", version="delta"),)), None),
        (strata((copying(last=mir.InsertInto("b", (Var("y"),))),)), "unbound"),
        (strata((copying(cursor="other"),)), "unbound"),
        (strata((copying(within=(mir.Interval(ONE, ONE),)),)), None),
        (strata((copying(within=(mir.Interval(ONE, X),)),)), "unbound"),
        (strata((copying(sweep=mir.Sweep.UP_TO_FIRST),)), "misplaced"),
        (strata((copying(order=(1,)),)), "no-index"),
        (strata((copying("b", version="delta"),)), "wrong-version"),
        (strata((), (copying("a", version="delta"),)), "wrong-version"),
        (strata((), (copying("b", version="complete"),)), "wrong-version"),
        (strata((copying(last=mir.InsertInto("a", (X,))),)), "misplaced"),
        (strata((copying(last=mir.Collect(X)),)), "misplaced"),
        (strata((mir.InsertFacts("b", ((1, 2),)),)), "arity"),
    ],
)
def test_mir(program, code):
    assert codes(program) == ([("mir", code)] if code else [])


def test_an_aggregate_binds_its_result_only_after_its_body():
    step = mir.Aggregate("x", Function.ADD, mir.Collect(X), mir.InsertInto("b", (X,)))
    assert codes(strata((mir.ExecutePipeline(step),))) == [("mir", "unbound")]


@pytest.mark.parametrize(
    ("body", "code"),
    [
        ((cf.Let("x", ONE), cf.Cell("c"), cf.If(X, (cf.Assign("c", cf.Read("c")),))), None),
        ((cf.Let("x", X),), "unbound"),
        ((cf.If(ONE, (cf.Let("x", ONE),)), cf.Let("y", X)), "unbound"),
        ((cf.Let("x", ONE), cf.Block("b", (cf.Let("y", X),))), "unbound"),
        ((cf.Let("x", ONE), cf.Assign("x", ONE)), "unbound"),
        ((cf.Let("x", ONE), cf.If(ONE, (cf.Let("x", ONE),))), "rebound"),
    ],
)
def test_control_flow(body, code):
    assert codes(cf.Module(body)) == ([("iir.cf", code)] if code else [])


INDEX, ROOT = sa.SaIndex("e", (0, 1)), sa.SaRange(Var("root"), 2, 0)
HINT = cf.Let("found", sa.SaHint(ROOT, X))


@pytest.mark.parametrize(
    ("statement", "code"),
    [
        (cf.For(("x",), sa.SaKeys((ROOT,)), (HINT,)), None),
        (cf.For(("x",), sa.SaKeys((ROOT,), descending=True), (HINT,)), "unjustified-hint"),
        (cf.If(ONE, (cf.Let("x", ONE), HINT)), "unjustified-hint"),
        (cf.For(("y", "x"), sa.SaRows(ROOT), (HINT,)), "unjustified-hint"),
        (
            cf.For(
                ("x", "rows"),
                sa.SaGroups(ROOT),
                (cf.Let("found", sa.SaHint(sa.SaRange(Var("rows"), 2, 1), X)),),
            ),
            "unjustified-hint",
        ),
        (cf.Let("found", sa.SaPrefCoop(sa.SaRange(Var("root"), 2, 2), ONE)), "depth"),
        (cf.Let("found", sa.SaPrefCoop(sa.SaRange(Var("root"), 2, 1), ONE)), "depth"),
        (cf.For(("x",), sa.SaRows(ROOT), ()), "depth"),
        (sa.SaPrepare(sa.SaIndex("e", (1, 0)), True), "no-index"),
        (sa.SaCommit("other"), "no-index"),
        (sa.SaInsert("e", (ONE,)), "arity"),
    ],
)
def test_sorted_arrays(statement, code):
    declared = sa.SaRelation("e", (Kind.NUMBER,) * 2, ((0, 1),))
    program = cf.Module((declared, cf.Let("root", sa.SaRoot(INDEX)), statement))
    assert codes(program) == ([("relation.sorted_array", code)] if code else [])


def python_module(defined, used):
    loop = python.For(
        (defined,), python.Call(python.Name("box"), ()), (python.Break(python.Name(used)),)
    )
    return python.Module((python.Function("f", (loop,)),), ())


def c_module(defined, used):
    body = (
        c.Declare(c.Type.VALUE, defined, c.Call(c.Name("fn_negate"), (c.Integer(1),))),
        c.Break(c.Name(used)),
    )
    return c.Module((), (c.Function("f", body),), (), ())


@pytest.mark.parametrize(("dialect", "module"), [("python", python_module), ("c", c_module)])
def test_targets(dialect, module):
    assert codes(module("x", "x")) == []
    assert codes(module("x", "system")) == [(f"target.{dialect}", "unbound")]
    assert codes(module("x; y", "x; y")) == [(f"target.{dialect}", "bad-name")]
