"""`bisect` on pipelines with phases, repeats, and a rewrite in several stages."""

from types import SimpleNamespace

import pytest
from pydantic import BaseModel

from srdatalog.ir.core import (
    Compiler,
    Dialect,
    Lower,
    Op,
    PassDriver,
    Phase,
    Repeat,
    lowering,
    operation,
    rewrite,
    verifier,
)
from srdatalog.testing import bisect


class Tuning(BaseModel, frozen=True):
    error: int


@pytest.fixture
def toy():
    """Four dialects that each wrap a scalar, and a lowering from each to the next."""
    a, b, c, out, e = dialects = [Dialect(name=name) for name in ("a", "b", "c", "out", "e")]

    @operation(e)
    class Num(Op):
        n: int

    @operation(e)
    class Neg(Op):
        operand: Op

    @operation(e)
    class Next(Op):
        operand: Op

    @operation(a)
    class A(Op):
        n: int

    @operation(b)
    class B(Op):
        e: Op

    @operation(c)
    class C(Op):
        e: Op

    @operation(out)
    class Out(Op):
        e: Op

    @lowering(b, A, produces=("b", "e"))
    def to_b(op, ctx):
        return B(Next(Next(Next(Neg(Num(op.n))))))

    lowering(c, B, name="to_c")(lambda op, ctx: C(op.e))
    lowering(out, C, name="to_out")(lambda op, ctx: Out(op.e))

    def value(op):
        match op:
            case Num(n):
                return n
            case Neg(operand):
                return -value(operand)
            case Next(operand):
                return value(operand) + 1
        raise TypeError(op)

    def search(*, reads_all=False, schedule=None, config=()):
        def is_right(op):
            if isinstance(op, A):
                return op.n == 10
            if not (reads_all or isinstance(op, Out)):
                raise TypeError(op)
            return value(op.e) == -7

        driver = PassDriver(compiler)
        toy.pipeline = driver.plan(["a"], ["out", "e"], schedule=schedule)
        return bisect(driver, A(10), toy.pipeline, is_right, config=config)

    compiler = Compiler()
    for dialect in dialects:
        compiler.register_dialect(dialect)
    toy = SimpleNamespace(e=e, c=c, Num=Num, Neg=Neg, Next=Next, C=C, Out=Out, search=search)
    toy.a, toy.out = a, out
    return toy


def add_folds(toy, *, wrong_at, neg=None, step=None):
    """Folding goes -10, -9, -8, -7, and is wrong for one of these."""

    @rewrite(toy.e, toy.Neg, **(neg or {}))
    def fold_neg(op, ctx):
        return toy.Num(-op.operand.n + 100 * (wrong_at == -10))

    @rewrite(toy.e, toy.Next, **(step or {}))
    def fold_next(op, ctx):
        if isinstance(op.operand, toy.Num):
            return toy.Num(op.operand.n + 1 + 100 * (wrong_at == op.operand.n + 1))
        return None


@pytest.mark.parametrize("consumes", [(), ("b",)])
@pytest.mark.parametrize(
    ("wrong_at", "rule", "step"), [(-10, "e:fold_neg:Neg", 2), (-8, "e:fold_next:Next", 4)]
)
def test_a_rewrite_in_several_stages_is_named(toy, consumes, wrong_at, rule, step):
    add_folds(toy, wrong_at=wrong_at, neg={"consumes": consumes})
    found = toy.search()
    assert (found.rule, found.step, len(found.stages)) == (rule, step, 1)
    assert consumes or sum(rule in stage.rules for stage in toy.pipeline.stages) > 1


def test_a_rewrite_is_named_beside_one_that_a_lowering_needs(toy):
    add_folds(toy, wrong_at=-8)

    @lowering(toy.out, toy.C, priority=1)
    def needs_folded_negation(op, ctx):
        assert "Neg" not in repr(op)
        return toy.Out(op.e)

    assert (toy.search().rule, toy.search().step) == ("e:fold_next:Next", 4)


def test_a_right_rewrite_is_not_blamed_for_enabling_a_wrong_one(toy):
    first = Phase(name="first", before=(Lower("b"),))
    second = Phase(name="second", after=(Lower("b"),), before=(Lower("c"),))
    add_folds(toy, wrong_at=-9, neg={"phase": first}, step={"phase": second})
    found = toy.search()
    assert (found.suspects, found.stages) == (("e:fold_next:Next",), ("second",))


def test_a_right_rewrite_is_not_blamed_for_an_op_that_the_predicate_never_sees(toy):
    first = Phase(name="first", before=(Lower("b"),))
    second = Phase(name="second", after=(first,), before=(Lower("b"),))
    third = Phase(name="third", after=(second,), before=(Lower("b"),))

    @operation(toy.e)
    class Negative(Op):
        n: int

    rewrite(toy.e, toy.Neg, phase=first)(lambda op, ctx: Negative(op.operand.n))
    rewrite(toy.e, Negative, phase=second)(lambda op, ctx: toy.Num(-op.n))
    rewrite(toy.e, toy.Next, phase=third, name="wrong")(lambda op, ctx: op.operand)
    assert toy.search().suspects == ("e:wrong:Next",)


@pytest.mark.parametrize("reads_all", [True, False])
@pytest.mark.parametrize("order", [{}, {"once": True}, {"top_down": True}, {"required": True}])
def test_a_rule_of_a_phase_is_named(toy, order, reads_all):
    phase = Phase(name="fold", before=(Lower("b"),), **order)
    add_folds(toy, wrong_at=-8, neg={"phase": phase}, step={"phase": phase})
    found = toy.search(reads_all=reads_all)
    assert (found.rule, found.step, found.stages) == ("e:fold_next:Next", 4, ("fold",))
    assert found.exact == reads_all


def repeating(toy, wrong_at):
    """Each round of this schedule folds one op."""
    neg, step = Phase(name="neg"), Phase(name="step", once=True, top_down=True)
    add_folds(toy, wrong_at=wrong_at, neg={"phase": neg}, step={"phase": step})
    return [Lower("a"), Repeat(step, neg, at_most=9), Lower("b"), Lower("c")]


@pytest.mark.parametrize("reads_all", [True, False])
@pytest.mark.parametrize(("wrong_at", "step"), [(-9, 3), (-7, 5)])
def test_a_rule_is_named_in_any_round_of_a_repeat(toy, wrong_at, step, reads_all):
    found = toy.search(schedule=repeating(toy, wrong_at), reads_all=reads_all)
    assert (found.rule, found.step, found.stages) == ("e:fold_next:Next", step, ("step",))
    assert found.firing.result == (toy.Num(wrong_at + 100),)


def test_a_right_repeat_has_no_culprit(toy):
    assert toy.search(schedule=repeating(toy, None)) is None


@pytest.mark.parametrize("reads_all", [True, False])
def test_a_lowering_after_a_repeat_is_suspected(toy, reads_all):
    schedule = repeating(toy, None)

    @lowering(toy.out, toy.C, produces=("out", "e"), priority=1)
    def negate(op, ctx):
        return toy.Out(toy.Neg(op.e))

    found = toy.search(schedule=schedule, reads_all=reads_all)
    assert "out:negate:C" in found.suspects
    assert found.rule == ("out:negate:C" if reads_all else None)


def test_rules_and_verifiers_get_the_configuration(toy):
    verifier(toy.a, config=Tuning)(lambda program, tuning: [])

    @rewrite(toy.e, toy.Neg)
    def fold(op, ctx):
        return toy.Num(-op.operand.n + ctx.config(Tuning).error)

    assert toy.search(config=[Tuning(error=0)]) is None
    assert toy.search(config=iter([Tuning(error=1)])).rule == "e:fold:Neg"
    with pytest.raises(TypeError, match="not a list"):
        toy.search(config=Tuning(error=1))
