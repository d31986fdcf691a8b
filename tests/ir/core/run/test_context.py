"""What a rule can ask of its context."""

from dataclasses import dataclass, field

import pytest
from core_toys import (
    Add,
    Block,
    Code,
    Const,
    Minus,
    Neg,
    Plus,
    Push,
    Return,
    Var,
    fold,
    good,
    only,
)

from srdatalog.ir.core import Op, lowering, rewrite


@dataclass
class Found:
    ops: list = field(default_factory=list)


@pytest.mark.parametrize("style", ["rewrite", "deferred", "eager"])
def test_surroundings_are_the_source_ops_nearest_first(toys, style):
    seen = []

    def look(op, ctx):
        seen.append((ctx.parent, ctx.enclosing(Block), ctx.enclosing(Neg), list(ctx.ancestors())))
        return None if style == "rewrite" else Push(0)

    toys.add_lowerings(eager=style == "eager")
    (rewrite if style == "rewrite" else lowering)(toys.stack, Var)(look)
    run = toys.rewrite if style == "rewrite" else toys.lower
    x = Var("x")
    add = Add(x, x)
    block = Block((Const(1), add, x))
    good(run(block))
    good(run(x))
    assert seen == [
        (add, block, None, [(add, "lhs", None), (block, "body", 1)]),
        (add, block, None, [(add, "rhs", None), (block, "body", 1)]),
        (block, block, None, [(block, "body", 2)]),
        (None, None, None, []),
    ]


@pytest.mark.parametrize("eager", [False, True])
def test_an_operand_keeps_its_old_place_when_its_parent_is_skipped(toys, eager):
    @lowering(toys.stack, Add)
    def skip_neg(op, ctx):
        parts = (op.rhs.operand, op.lhs)
        return Code((Code(ctx.lower_all(parts, Op) if eager else parts),))

    paths = []
    lowering(toys.stack, Var)(
        lambda op, ctx: paths.append([a.field for a in ctx.ancestors()]) or []
    )
    good(toys.lower(Add(Var("a"), Neg(Var("b")))))
    assert paths == [["operand", "rhs"], ["lhs"]]


def test_a_shared_op_gets_an_answer_for_each_position(toys):
    rewrite(toys.calc, Var)(lambda op, ctx: Const(len(list(ctx.ancestors()))))
    shared = Neg(Var("x"))
    assert good(toys.rewrite(Add(shared, Neg(shared)))) == Add(Neg(Const(2)), Neg(Neg(Const(3))))


def test_a_rewrite_that_looked_around_and_declined_is_asked_again(toys):
    @rewrite(toys.calc, Var)
    def copy_next(op, ctx):
        block, _, index = next(ctx.ancestors())
        return block.body[index + 1] if isinstance(block.body[index + 1], Const) else None

    rewrite(toys.calc, Add)(fold)
    program = Block((Var("a"), Var("b"), Add(Const(1), Const(2))))
    assert good(toys.rewrite(program)) == Block((Const(3),) * 3)


def test_fresh_names_are_new_and_the_same_from_run_to_run(toys):
    rewrite(toys.calc, Const)(lambda op, ctx: Var(ctx.fresh("t")))
    one = Const(1)
    for _ in range(2):
        result = good(toys.rewrite(Block((one, one, Var("t_1")))))
        assert [var.name for var in result.body] == ["t_0", "t_2", "t_1"]


def test_hoisting_through_state(toys):
    toys.add_lowerings(Neg)
    lowering(toys.stack, Const)(
        lambda op, ctx: ctx.state(Found).ops.append(Push(op.value)) or Push(0)
    )

    @lowering(toys.stack, Block)
    def root(op, ctx):
        body = ctx.lower_all(op.body, Op)
        return Code((*ctx.state(Found).ops, *body))

    program, given = Block((Neg(Const(7)),)), Found([Push(6)])
    for _ in range(2):
        assert good(toys.lower(program)) == Code((Push(7), Minus(Push(0))))
    assert good(toys.lower(program, state=[given])) == Code((Push(6), Push(7), Minus(Push(0))))
    assert given.ops == [Push(6), Push(7)]


def test_fold_computes_each_op_once(toys):
    calls = []

    def size(op, below):
        calls.append(op)
        return 1 + sum(below)

    sizes = []
    rewrite(toys.calc, Op)(lambda op, ctx: sizes.append(ctx.fold(op, size)))
    shared = Neg(Const(1))
    good(toys.rewrite(Add(shared, Return(shared))))
    assert (sizes, len(calls)) == ([1, 2, 3, 6], 4)


def test_lower_all_takes_one_op_or_many_and_flattens(toys):
    lowering(toys.stack, Const)(lambda op, ctx: [Push(0)] * op.value)

    @lowering(toys.stack, Add)
    def both(op, ctx):
        return Plus(
            Code(ctx.lower_all(op.lhs, Push)), Code(ctx.lower_all([op.rhs, Const(1)], Push))
        )

    expected = Plus(Code((Push(0), Push(0))), Code((Push(0),)))
    assert good(toys.lower(Add(Const(2), Const(0)))) == expected


@pytest.mark.parametrize(("result", "became"), [(Code(()), "stack.Code"), ([], "0 ops")])
def test_lower_checks_what_it_returns(toys, result, became):
    lowering(toys.stack, Const)(lambda op, ctx: result)
    lowering(toys.stack, Neg, name="neg")(lambda op, ctx: Minus(ctx.lower(op.operand, Push)))
    error = only(toys.lower(Neg(Const(1))))
    assert (error.code, error.path) == ("bad-result", "operand")
    assert error.message == f"in neg, calc.Const lowered to {became}, where one Push was asked for"


def test_a_rule_cannot_swallow_a_failure_below_it(toys):
    @lowering(toys.stack, Neg)
    def careless(op, ctx):
        try:
            return ctx.lower(op.operand, Op)
        except Exception:
            return Push(0)

    assert only(toys.lower(Neg(Var("x")))).code == "not-lowered"


def test_the_context_is_back_in_place_after_lower(toys):
    toys.add_lowerings(Const, Block)
    parents = []

    @lowering(toys.stack, Neg)
    def after(op, ctx):
        operand = ctx.lower(op.operand, Push)
        parents.append(ctx.parent)
        return Minus(operand)

    block = Block((Neg(Const(1)),))
    good(toys.lower(block))
    assert parents == [block]


def test_a_rewrite_cannot_lower(toys):
    rewrite(toys.calc, Neg)(lambda op, ctx: ctx.lower(op.operand, Op))
    assert "only a lowering can call ctx.lower" in only(toys.rewrite(Neg(Const(1)))).message


def test_a_context_cannot_lower_after_its_stage(toys):
    kept = []
    lowering(toys.stack, Const)(lambda op, ctx: kept.append(ctx) or Push(0))
    good(toys.lower(Const(1)))
    with pytest.raises(RuntimeError, match="had ended"):
        kept[0].lower(Const(2), Op)
