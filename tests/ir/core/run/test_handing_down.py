"""`given`, `insert_before`, `@inherited` and `ctx.report`, in a run and with a testing context."""

from dataclasses import dataclass

import core_naive as naive
import pytest
from core_toys import Add, Block, Code, Const, Minus, Neg, Plus, Push, Var, good, nest, only

from srdatalog.ir.core import Op, VerificationError, inherited, lowering, rewrite, walk
from srdatalog.testing import Context


@dataclass(frozen=True)
class Sign:
    value: int


def negate(op, ctx):
    return ctx.lower(op.operand, Op, given=Sign(-ctx.given(Sign, Sign(1)).value))


def signed(op, ctx):
    return Push(op.value * ctx.given(Sign, Sign(1)).value)


@pytest.mark.parametrize("eager", [False, True])
def test_a_given_value_reaches_all_below_and_nothing_beside(toys, eager):
    toys.add_lowerings(Add, eager=eager)
    lowering(toys.stack, Neg)(negate)
    lowering(toys.stack, Const)(signed)
    one = Const(1)
    result = good(toys.lower(Add(Neg(Add(one, Neg(one))), one)))
    assert result == Plus(Plus(Push(-1), Push(1)), Push(1))
    assert signed(one, Context(one, given=Sign(-1))) == Push(-1)


def test_a_graph_that_is_given_equal_values_stays_shared(toys):
    toys.add_lowerings(Add, eager=True)
    lowering(toys.stack, Neg)(negate)
    lowering(toys.stack, Const)(signed)
    result = good(toys.lower(nest(100, Const(1), lambda op: Add(op, Neg(op)))))
    assert len(list(walk(result))) <= 3 * 101


def test_a_value_that_was_not_given(toys):
    lowering(toys.stack, Const)(lambda op, ctx: ctx.given(Sign))
    assert "no Sign was given" in only(toys.lower(Const(1))).message


def flatten(op, ctx):
    """Each sum becomes a statement of its own, before the one that needs it."""
    lhs, rhs = ctx.lower(op.lhs, Push), ctx.lower(op.rhs, Push)
    ctx.insert_before(Neg, Plus(lhs, rhs))
    return Push(lhs.value + rhs.value)


@pytest.mark.parametrize("eager", [False, True])
def test_ops_are_inserted_in_order_before_the_nearest_statement(toys, eager):
    toys.add_lowerings(Const, Neg, Block, eager=eager)
    lowering(toys.stack, Add)(flatten)
    two = Add(Const(1), Const(1))
    first, second = Plus(Push(1), Push(1)), Plus(Push(2), Push(2))
    inner = Block((Neg(two),))
    assert good(toys.lower(Block((Neg(Add(two, two)), Neg(inner))))) == Code(
        (first, first, second, Minus(Push(4)), Minus(Code((first, Minus(Push(2))))))
    )


@pytest.mark.parametrize("wrap", [lambda op: Block((op,)), Neg])
def test_inserting_needs_a_statement_in_a_tuple(toys, wrap):
    toys.add_lowerings(Const, Neg, Block)
    lowering(toys.stack, Add)(flatten)
    assert only(toys.lower(wrap(Add(Const(1), Const(1))))).rule == "stack:flatten:Add"


def test_a_testing_context_keeps_what_is_inserted():
    op = Add(Const(1), Const(2))
    ctx = Context(op, within=Neg(op), lower=lambda op: Push(op.value))
    assert (flatten(op, ctx), ctx.inserted) == (Push(3), (Plus(Push(1), Push(2)),))


@inherited(root=1)
def sign(parent, field, above):
    return -above if isinstance(parent, Neg) else above


def test_a_graph_that_inherits_equal_values_stays_shared(toys):
    rewrite(toys.calc, Var, name="read")(lambda op, ctx: Const(ctx.inherited(sign)))
    result = toys.rewrite(nest(200, Var("x"), lambda op: Add(op, Neg(op))))
    assert len(list(walk(good(result)))) <= 4 * 201 and result.stats.firings["read"] == 2


def test_a_testing_context_answers_for_names_and_inherited_values():
    x = naive.Var(0, "x")
    let = naive.Let(0, "x", naive.Node(1), naive.Pair(0, x, naive.Var(0, "x")))
    ctx = Context(x, within=let)
    binding = ctx.lookup(naive.VARS, "x")
    assert (binding.op, binding.value, ctx.uses(naive.VARS, "x")) == (let, naive.Node(1), 2)
    assert ctx.lookup(naive.VARS, "y") is None
    assert Context(x, within=Neg(x)).inherited(sign) == -1


@pytest.mark.parametrize("severity", ["warning", "error"])
def test_a_rule_reports_once_and_an_error_fails_its_stage_at_the_end(toys, severity):
    @rewrite(toys.calc, Var)
    def complain(op, ctx):
        ctx.report(VerificationError(message=op.name, severity=severity))

    rewrite(toys.calc, Neg)(lambda op, ctx: op.operand)
    report = toys.rewrite(Add(Neg(Var("x")), Var("y"))).report
    assert [(each.message, each.rule) for each in report.diagnostics] == [
        *(("x", "calc:complain:Var"), ("y", "calc:complain:Var"))
    ]
    assert report.ok == (severity == "warning")
    complain(op := Var("z"), ctx := Context(op))
    assert [error.message for error in ctx.reported] == ["z"]


def test_given_takes_a_class():
    with pytest.raises(TypeError, match="takes a class"):
        Context(Const(1)).given(int | str, None)
