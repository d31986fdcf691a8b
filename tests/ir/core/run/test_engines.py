"""What the engines promise, each on the smallest program that shows it."""

import contextvars
import dataclasses
import threading
import tracemalloc

import core_naive as naive
import pytest
from core_naive import VARS, Def, Let, Node, Row
from core_toys import (
    Add,
    Block,
    Code,
    Const,
    Data,
    Minus,
    Neg,
    Plus,
    Push,
    Return,
    Splat,
    Var,
    driver_of,
    fold,
    good,
    nest,
    only,
)

from srdatalog.ir.core import (
    Dialect,
    Location,
    Op,
    Phase,
    VerificationError,
    lowering,
    rewrite,
    select,
    verifier,
    walk,
)


def test_rules_that_are_right_alone_are_right_together(toys):
    """`Add(Var(name), value)` stands for an assignment."""

    @rewrite(toys.calc, Add)
    def drop_unused(op, ctx):
        return None if list(select(ctx.parent, Var)).count(op.lhs) > 1 else []

    @rewrite(toys.calc, Add)
    def reuse_earlier(op, ctx):
        block, _, index = next(ctx.ancestors())
        return next((Add(op.lhs, x.lhs) for x in block.body[:index] if x.rhs == op.rhs), None)

    program = Block((Add(Var("a"), Const(3)), Add(Var("b"), Const(3)), Return(Var("b"))))
    assert good(toys.rewrite(program)) == Block(program.body[1:])


def test_an_insertion_is_seen_by_its_own_guard(toys):
    @rewrite(toys.calc, Var)
    def add_fence(op, ctx):
        block, _, index = next(ctx.ancestors())
        return None if block.body[index + 1 : index + 2] == (Return(),) else [op, Return()]

    assert good(toys.rewrite(Block((Var("x"),)))) == Block((Var("x"), Return()))


def test_a_result_with_equal_operands_built_anew_is_no_change(toys):
    rewrite(toys.calc, Neg)(lambda op, ctx: Neg(Const(op.operand.value % 256)))
    result = toys.rewrite(Neg(Const(258)))
    assert (good(result), sum(result.stats.firings.values())) == (Neg(Const(2)), 1)


def test_an_untouched_function_is_not_swept_again(toys):
    asked = []

    @rewrite(toys.calc, Var)
    def wait(op, ctx):
        asked.append(op.name)
        return Const(0) if Const(-1) in ctx.enclosing(Block).body else None

    rewrite(toys.calc, Neg)(fold)
    functions = Block((Var("idle"),)), Block((Var("x"), Neg(Const(1))))
    assert good(toys.rewrite(Add(*functions))).rhs == Block((Const(0), Const(-1)))
    assert asked == ["idle", "x", "x"]


def test_a_dead_chain_asks_each_definition_twice_at_most():
    source, asked = Dialect("source", naive.SOURCE.ops), []
    rewrite(source, Def)(lambda op, ctx: asked.append(op) if ctx.uses(VARS, op.name) else [])
    chain = tuple(Def(0, f"x{n + 1}", naive.Var(0, f"x{n}")) for n in range(2000))
    driver = driver_of(source)
    assert driver.run(Row(0, chain), driver.plan(["source"])) == Row(0, ())
    assert len(asked) < 2000


def test_a_long_chain_of_desugared_lets_is_no_loop():
    source = Dialect("source", naive.SOURCE.ops)
    rewrite(source, naive.Pair)(lambda op, ctx: Row(0, (naive.Var(0, op.first.name),)))
    rewrite(source, Row)(lambda op, ctx: Node(op.items[0].rank + 1))

    @rewrite(source, naive.Var)
    def propagate(op, ctx):
        return None if isinstance(ctx.parent, naive.Pair) else ctx.lookup(VARS, op.name).value

    program = naive.Var(0, "x1000")
    for n in range(1000, 0, -1):
        program = Let(0, f"x{n}", naive.Pair(0, naive.Var(0, f"x{n - 1}"), None), program)
    driver = driver_of(source)
    result = driver.run(Let(0, "x0", Node(0), program), driver.plan(["source"]))
    assert list(walk(result))[-1] == Node(1000)


@pytest.mark.thorough
def test_a_sort_in_45_000_single_swaps_ends_with_the_default_limits(toys):
    @rewrite(toys.calc, Block, name="swap")
    def swap(op, ctx):
        for n in range(len(op.body) - 1):
            if op.body[n].value > op.body[n + 1].value:
                return Block((*op.body[:n], op.body[n + 1], op.body[n], *op.body[n + 2 :]))

    result = toys.rewrite(Block(tuple(map(Const, [*range(300, -1, -1), *range(301, 600)]))))
    assert [op.value for op in good(result).body] == list(range(600))
    assert result.stats.firings["swap"] == 45_150


@pytest.mark.slow
def test_memory_follows_the_program_and_not_the_firings(toys):
    rewrite(toys.calc, Neg)(lambda op, ctx: Neg(Const(n - 1)) if (n := op.operand.value) else None)

    def peak(firings):
        tracemalloc.start()
        assert good(toys.rewrite(Neg(Const(firings)), max_steps=10**7)) == Neg(Const(0))
        size = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return size

    few = max(peak(1000), peak(1000))
    assert peak(20_000) < 1.1 * few


def test_one_op_in_two_fields_is_lowered_for_each(toys):
    lowering(toys.stack, Add)(lambda op, ctx: Plus(op.rhs, op.lhs))
    lowering(toys.stack, Var)(lambda op, ctx: Push(int(next(ctx.ancestors()).field == "rhs")))
    x = Var("x")
    assert good(toys.lower(Add(x, x))) == Plus(Push(1), Push(0))


def test_a_block_that_is_lowered_to_a_nest_stays_the_parent(toys):
    @lowering(toys.stack, Block)
    def to_nest(op, ctx):
        rest = Push(0)
        for statement in op.body:
            rest = Plus(statement, rest)
        return rest

    lowering(toys.stack, Var)(lambda op, ctx: Push(next(ctx.ancestors()).index))
    result = good(toys.lower(Block(tuple(Var("x") for _ in range(3000)))))
    assert [op.value for op in select(result, Push)] == [*range(2999, -1, -1), 0]


@pytest.mark.slow
def test_the_positions_that_a_graph_does_have_are_no_loop(toys, low_limits):
    depth = 17 if low_limits == 1 else 13
    rewrite(toys.calc, Var)(lambda op, ctx: Const(len(list(ctx.ancestors()))))
    result = toys.rewrite(nest(depth, Var("x"), lambda op: Add(op, op)), verify="none")
    assert len(list(select(good(result), Const))) == 2**depth


@pytest.mark.parametrize("kind", ["rewrite", "lower"])
def test_a_graph_with_too_many_positions_names_the_rule_that_looks(toys, kind):
    toys.add_lowerings(Add)
    home, register = (toys.calc, rewrite) if kind == "rewrite" else (toys.stack, lowering)
    new = None if kind == "rewrite" else Push(0)
    register(home, Var, name="look")(lambda op, ctx: ctx.enclosing(Block) or new)
    error = only(getattr(toys, kind)(nest(40, Var("x"), lambda op: Add(op, op))))
    assert (error.code, error.rule) == ("too-many-positions", f"{home.name}:look:Var")


def test_a_position_that_cannot_be_told_is_reported(toys):
    toys.add_lowerings(Block)
    lowering(toys.stack, Data)(lambda op, ctx: Push(0))
    lowering(toys.stack, Add)(lambda op, ctx: Push(0))
    lowering(toys.stack, Return)(lambda op, ctx: Minus(op.value.rhs))
    lowering(toys.stack, Var)(lambda op, ctx: Push(len(next(ctx.ancestors()).field)))
    x, huge = Var("x"), nest(40, Data(0), lambda op: Add(op, op))
    assert only(toys.lower(Block((huge, Return(Add(x, x)))))).code == "ambiguous-position"


def test_a_rewrite_stays_on_its_thread(toys):
    threads = set()
    rewrite(toys.calc, Op)(lambda op, ctx: threads.add(threading.current_thread()))
    good(toys.rewrite(nest(3000, Var("x"))))
    assert threads == {threading.current_thread()}


def test_a_deep_lowering_has_room_and_keeps_what_it_writes_to_a_context_variable(toys):
    count = contextvars.ContextVar("count", default=0)

    def descend(frames):
        return descend(frames - 1) if frames else count.set(count.get() + 1)

    lowering(toys.stack, Neg)(lambda op, ctx: descend(299) and Minus(ctx.lower(op.operand, Op)))
    toys.add_lowerings(Const)
    good(toys.lower(nest(600, Const(0))))
    assert count.get() == 600


def test_an_op_that_existed_before_is_never_changed(toys):
    zero, place = Const(0), Location("p", 1, 1)
    rewrite(toys.calc, Var)(lambda op, ctx: Neg(zero))
    result = good(toys.rewrite(Var("x", location=place)))
    assert (result, result.location, zero.location) == (Neg(zero), place, None)


def test_verifying_after_each_firing_names_the_rule_that_broke_the_program(toys):
    rewrite(toys.calc, Var, name="build")(lambda op, ctx: Return())
    rewrite(toys.calc, Data, name="remove")(lambda op, ctx: [])

    @verifier(toys.calc)
    def check(program):
        last = program.body[-1]
        return [VerificationError(op=last, message="last")] * isinstance(last, Return)

    program = Block((Var("x"), Data(1)))
    late, early = only(toys.rewrite(program)), only(toys.rewrite(program, verify="firing"))
    assert (late.rule, late.blame) == ("calc:build:Var", "built")
    assert (early.rule, early.blame) == ("calc:remove:Data", "broke")
    assert early.built_by == "calc:build:Var"


def test_what_was_checked_and_is_unchanged_is_not_checked_again(toys):
    class Counting(type):
        def __instancecheck__(cls, value):
            return checked.append(value) or True

    checked, kind = [], Counting("Kind", (Op,), {})
    cls = dataclasses.make_dataclass("Holder", [("of", kind)], bases=(Op,), frozen=True)
    calc = Dialect("calc", [*toys.calc.ops, cls])
    rewrite(calc, Neg)(fold)
    driver = driver_of(calc)
    good(driver.execute(Add(cls(Var("n")), Neg(Const(1))), driver.plan(["calc"])))
    assert checked.count(Var("n")) == 1


def test_a_warning_is_not_repeated_when_its_op_moves(toys):
    rewrite(toys.calc, Return)(lambda op, ctx: [])
    warn = [VerificationError(op=(x := Var("x")), severity="warning", message="unused")]
    verifier(toys.calc)(lambda program: warn)
    assert len(toys.rewrite(Block((Return(), x))).report.diagnostics) == 1


def test_a_lowering_runs_after_the_dialect_that_it_consumes_exists(toys):
    atom = Dialect("atom", [Var])
    calc = Dialect("calc", [Block, Neg])
    lowering(toys.vector, Block)(lambda op, ctx: Splat(op.body[0]))
    lowering(toys.stack, Neg)(lambda op, ctx: Minus(op.operand))
    lowering(toys.stack, Splat)(lambda op, ctx: Code((op.operand,)))
    lowering(toys.stack, Var, consumes=("vector",))(
        lambda op, ctx: ctx.enclosing(Splat) and Push(0)
    )
    driver = driver_of(atom, calc, toys.vector, toys.stack)
    pipeline = driver.plan(("calc", "atom"), ("stack",))
    assert driver.run(Block((Neg(Var("x")),)), pipeline) == Code((Minus(Push(0)),))


def test_a_registration_outdates_a_bound_pipeline(toys):
    rewrite(toys.calc, Var)(lambda op, ctx: Const(1))
    pipeline = toys.driver.plan(("calc",))
    assert toys.driver.run(Var("x"), pipeline) == Const(1)
    verifier(toys.calc)(lambda program: ["no constants"] * isinstance(program, Const))
    assert only(toys.driver.execute(Var("x"), pipeline)).message == "no constants"


def test_once_offers_no_copy_of_an_op_inside_its_own_result(toys):
    phase = Phase(name="peel", once=True, top_down=True)
    rewrite(toys.calc, Return, phase=phase)(lambda op, ctx: [op, op])
    rewrite(toys.calc, Var, phase=phase)(lambda op, ctx: Add(Var(ctx.fresh("t")), op))
    copies = [Return(Add(Var(name), Var("x"))) for name in ("t_0", "t_1")]
    assert good(toys.rewrite(Block((Return(Var("x")),)))) == Block(tuple(copies))


def test_dropping_a_binder_that_is_used_wakes_only_those_concerned():
    source, calls = Dialect("source", naive.SOURCE.ops), []

    @rewrite(source, Def)
    def drop(op, ctx):
        calls.append(op)
        return [] if not ctx.uses(VARS, op.name) or op.value == naive.Var(0, op.name) else None

    names = [f"x{n}" for n in range(100)]
    firsts, uses = [Def(0, x, Node(0)) for x in names], [naive.Var(0, x) for x in names]
    copies = [op for use in uses for op in (Def(0, use.name, use), use)]
    driver = driver_of(source)
    assert driver.run(Row(0, (*firsts, *copies)), driver.plan(["source"])).items == (*firsts, *uses)
    assert len(calls) <= 400


def test_enclosing_sees_a_new_source_op_and_also_the_op_that_it_stands_for(toys):
    lowering(toys.stack, Return, produces=("calc",))(lambda op, ctx: Block((op.value,)))
    toys.add_lowerings(Block, Const)
    seen = []

    @lowering(toys.stack, Var)
    def look(op, ctx):
        seen.append((ctx.parent, ctx.enclosing(Return), ctx.enclosing(Block)))
        return Push(0)

    x, y = Var("x"), Var("y")
    outer = Return(inner := Block((y, Const(1))))
    good(toys.lower(Block((Return(x), outer))))
    assert seen == [(Return(x), Return(x), Block((x,))), (inner, outer, inner)]
