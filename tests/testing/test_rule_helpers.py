"""`testing.Context` and `assert_ir_equal`."""

import pytest

from srdatalog.ir import core
from srdatalog.ir.core import Location, VerificationFailed, walk_paths
from srdatalog.testing import Context, assert_ir_equal


@pytest.fixture
def lam(tutorial):
    return tutorial()


def test_a_rule_sees_its_surroundings(lam):
    var = lam.Var("x")
    program = lam.Let("x", lam.Num(4), lam.Add(lam.Num(1), var))
    ctx = Context(var, within=program)
    assert isinstance(ctx, core.Context)
    assert lam.propagate_constant(var, ctx) == lam.Num(4)
    assert (ctx.parent, ctx.enclosing(lam.Let)) == (program.body, program)
    assert [field for _, field, _ in ctx.ancestors()] == ["rhs", "body"]


def test_a_position_chooses_among_the_uses_of_a_shared_op(lam):
    var = lam.Var("x")
    uses = [p for p in walk_paths(lam.Add(var, lam.Let("x", lam.Num(4), var))) if p.op is var]
    assert [lam.propagate_constant(var, Context(use)) for use in uses] == [None, lam.Num(4)]


def test_the_reason_for_declining_is_kept(lam):
    ctx = Context()
    assert lam.propagate_constant(lam.Var("x"), ctx) is None
    assert (ctx.reason, ctx.parent) == ("x is not bound to a number", None)


def test_a_function_may_stand_in_for_the_lowerings(lam):
    op, hoisted = lam.Lambda("lambda_0", lam.Num(1)), lam.Hoisted()
    ctx = Context(op, state=[hoisted], lower=lambda op: lam.Constant(9))
    assert_ir_equal(lam.convert_lambda(op, ctx), lam.Closure("lambda_1", ()))
    assert hoisted.functions == [lam.Function("lambda_1", lam.Constant(9))]


def test_the_real_lowerings_share_surroundings_and_state(lam):
    op = lam.Lambda("y", lam.Add(lam.Var("x"), lam.Lambda("z", lam.Var("y"))))
    ctx = Context(op, within=lam.Let("x", lam.Num(1), op), lower=(lam.driver, lam.pipeline))
    assert_ir_equal(lam.convert_lambda(op, ctx), lam.Closure("lambda_0", (lam.Slot(0),)))
    outer = ctx.state(lam.Hoisted).functions[1]
    assert_ir_equal(outer.body, lam.Sum(lam.Slot(1), lam.Closure("lambda_1", (lam.Slot(0),))))


def test_the_real_lowerings_splice_and_report(lam):
    ctx = Context(lower=(lam.driver, lam.pipeline))
    code = lam.emit_function(lam.Function("f", lam.Sum(lam.Slot(0), lam.Constant(1))), ctx).code
    assert_ir_equal(code, [lam.Load(0), lam.Push(1), lam.Plus()])
    partial = lam.driver.plan(["lam"], ["stack"], disable=["convert_num"])
    with pytest.raises(VerificationFailed, match="not-lowered"):
        Context(lower=(lam.driver, partial)).lower(lam.Num(1), lam.Term)


def test_misuse_is_explained(lam):
    with pytest.raises(RuntimeError, match=r"pass lower="):
        lam.convert_program(lam.EXAMPLE, Context())
    with pytest.raises(ValueError, match="the very op"):
        Context(lam.Num(1), within=lam.Program(lam.Num(1)))


def test_locations_and_sharing_do_not_count(lam):
    one = lam.Num(1, location=Location("a", 1, 1))
    assert assert_ir_equal([lam.Add(one, one)], lam.Add(lam.Num(1), lam.Num(1))) is None


def test_a_difference_is_shown_with_its_path(lam):
    def code(value):
        return lam.Routine("f", (*map(lam.Push, range(2000)), lam.Push(value), lam.Plus()))

    with pytest.raises(AssertionError) as failure:
        assert_ir_equal(code(True), code(1))
    assert str(failure.value).splitlines() == [
        "the IR differs at code[2000].value: expected 1, but found True",
        "--- expected",
        "+++ actual",
        "...",
        *(f"     stack.Push(value={number})" for number in range(1997, 2000)),
        "-    stack.Push(value=1)",
        "+    stack.Push(value=True)",
        "     stack.Plus()",
    ]


@pytest.mark.parametrize("actual", [None, [], 3])
def test_a_result_that_is_no_op_differs_from_one(lam, actual):
    with pytest.raises(AssertionError, match=r"at the root: expected lam\.Num"):
        assert_ir_equal(actual, lam.Num(1))
