"""Programs that are deep, wide or heavily shared; rules that never end; threads and Ctrl-C."""

import contextvars
import gc
import pickle
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from core_loops import LOOPS, run_loop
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
    StopAfter,
    Toys,
    Var,
    fold,
    good,
    nest,
    only,
)

from srdatalog.ir.core import (
    Location,
    Op,
    VerificationFailed,
    lowering,
    rewrite,
    walk,
    walk_paths,
)
from srdatalog.ir.core._base import IS_COMPILED

pytestmark = pytest.mark.slow

DEPTH = 100_000 if IS_COMPILED else 20_000  # Either is far beyond the recursion limit.
both_styles = pytest.mark.parametrize("eager", [False, True])


@pytest.fixture(autouse=True)
def settings_are_left_alone():
    def settings():
        return gc.isenabled(), sys.getrecursionlimit(), threading.stack_size()

    before = settings()
    yield
    assert settings() == before


@pytest.fixture(scope="module")
def deep():
    return nest(DEPTH, Var("x"))


def assert_one_screen(value):
    text = str(value)
    assert len(text) < 1500 and text.count("\n") < 20


def test_deep_ops_are_values(deep):
    twin = pickle.loads(pickle.dumps(deep))
    assert twin == deep != Neg(deep)
    assert hash(twin) == hash(deep)
    assert repr(deep) == "Neg(operand=" * DEPTH + "Var(name='x')" + ")" * DEPTH
    assert sum(1 for _ in walk_paths(deep)) == DEPTH + 1


@pytest.mark.thorough
@both_styles
def test_deep_lowering_with_a_look_at_the_surroundings(toys, deep, eager):
    toys.add_lowerings(eager=eager)
    lowering(toys.stack, Var)(lambda op, ctx: Push(len(list(ctx.ancestors()))))
    assert good(toys.lower(deep, verify="none")) == nest(DEPTH, Push(DEPTH), Minus)


def test_deep_rewriting_in_which_every_rule_looks_around(toys, deep):
    def height(op, below):
        return 1 + max(below, default=0)

    rewrite(toys.calc, Neg)(lambda op, ctx: ctx.parent and Return(op.operand))
    rewrite(toys.calc, Return)(lambda op, ctx: ctx.enclosing(Add))
    rewrite(toys.calc, Block)(lambda op, ctx: Const(ctx.fold(op, height)))
    result = toys.rewrite(Block((deep,)), verify="none")
    assert (good(result), sum(result.stats.firings.values())) == (Const(DEPTH + 2), DEPTH + 1)


def test_a_deep_field_error_prints_in_one_screen(toys):
    report = toys.driver.verify(nest(DEPTH, Const("1")))
    assert report.diagnostics[0].path == ".".join(["operand"] * DEPTH)
    assert_one_screen(report)


def test_a_deep_failure_prints_in_one_screen(toys, deep):
    toys.add_lowerings(eager=True)
    lowering(toys.stack, Var)(lambda op, ctx: {}[repr(deep)])
    result = toys.lower(deep, verify="none")
    assert only(result).path.count("operand") == DEPTH
    assert_one_screen(VerificationFailed(result.report))


@both_styles
def test_stopping_deep_down(toys, eager):
    toys.add_lowerings(eager=eager)
    result = good(toys.lower(nest(3000, Const(1)), observers=[StopAfter(2000)]))
    assert sum(isinstance(op, Push | Minus) for op in walk(result)) == 2000


def test_a_deep_rule_sees_the_context_variables_of_the_caller(toys):
    variable = contextvars.ContextVar("variable")
    variable.set(7)
    rewrite(toys.calc, Var)(lambda op, ctx: Const(variable.get()))
    assert good(toys.rewrite(nest(3000, Var("x")))) == nest(3000, Const(7))


def test_only_ctx_lower_needs_threads_and_running_out_of_them_is_reported(toys, monkeypatch):
    def refuse(thread):
        raise RuntimeError("can't start new thread")

    monkeypatch.setattr(threading.Thread, "start", refuse)
    toys.add_lowerings(eager=True)
    assert only(toys.lower(nest(3000, Const(1)))).code == "too-deep"
    (deferred := Toys()).add_lowerings()
    assert good(deferred.lower(nest(3000, Const(1)))) == nest(3000, Push(1), Minus)
    rewrite(deferred.calc, Neg)(fold)
    assert good(deferred.rewrite(nest(3000, Const(1)))) == Const(1)


@both_styles
def test_a_graph_with_very_many_paths(toys, eager):
    def graph(leaf, cls=Add):
        return nest(500, leaf, lambda op: cls(op, op, location=Location("f", 1, 1)))

    toys.add_lowerings(eager=eager)
    program = graph(Const(1))
    assert good(toys.lower(program)) == graph(Push(1), Plus)
    assert only(toys.lower(graph(Var("x")))).code == "not-lowered"
    assert len(toys.driver.verify(graph(Const("1"))).diagnostics) == 1
    assert hash(pickle.loads(pickle.dumps(program))) == hash(program)
    assert len(repr(program)) < 2_000_000
    rewrite(toys.calc, Add)(fold)
    assert good(toys.rewrite(program)) == Const(2**500)


@pytest.mark.thorough
@pytest.mark.parametrize("kind", ["rewrite", "lower"])
def test_a_wide_tuple_in_which_every_op_is_spliced(toys, kind):
    leaf = Const(0) if kind == "rewrite" else Push(0)
    (rewrite if kind == "rewrite" else lowering)(toys.stack, Var)(lambda op, ctx: [leaf, leaf])
    toys.add_lowerings(Block)
    result = good(
        getattr(toys, kind)(Block(tuple(Var("x") for _ in range(2 * DEPTH))), verify="none")
    )
    assert result.body == (leaf,) * 4 * DEPTH


@pytest.mark.thorough
@pytest.mark.parametrize(("kind", "name"), LOOPS)
def test_a_loop_is_stopped_and_named(kind, name, low_limits):
    size = 100_000 // low_limits if name in ("undo", "itself") else 100
    result, guilty = run_loop(kind, name, size)
    assert only(result).code == "no-fixpoint"
    assert only(result).message.endswith(f"steps: {', '.join(guilty)} kept firing")
    assert_one_screen(result.report)


@pytest.mark.parametrize(
    "step",
    [
        lambda n, name: Add(Const(n), Var(name)),
        lambda n, name: Add(Const(n), Var(name + "'")),
        lambda n, name: Neg(Add(Const(n), Var(name))),
    ],
    ids=["in place", "longer", "deeper"],
)
def test_a_chain_of_ten_thousand_steps_ends(toys, step):
    @rewrite(toys.calc, Add)
    def count_down(op, ctx):
        return step(op.lhs.value - 1, op.rhs.name) if op.lhs.value else None

    result = toys.rewrite(Add(Const(10_000), Var("x" * 1000)))
    assert (result.report.ok, result.stats.firings["count_down"]) == (True, 10_000)


def test_a_chain_over_shrinking_data_ends(toys):
    rewrite(toys.calc, Var)(lambda op, ctx: Var(op.name[1:]))
    assert good(toys.rewrite(Var("x" * 20_000))) == Var("")


def test_a_chain_may_be_as_long_as_the_input_is_deep(toys, deep, low_limits):
    @rewrite(toys.calc, Return)
    def sink(op, ctx):
        return Neg(Return(op.value.operand)) if isinstance(op.value, Neg) else op.value

    assert good(toys.rewrite(Return(deep), verify="none")) == deep


def test_data_that_nests_for_ever_is_reported(toys):
    rewrite(toys.calc, Data, name="wrap")(lambda op, ctx: Data((op.value,)))
    error = only(toys.rewrite(Data(0)))
    assert (error.code, error.rule) == ("too-deep", "calc:wrap:Data")


def test_a_deep_tree_becomes_flat_code(toys, deep):
    minus = Push(-1)
    toys.add_lowerings(Block)
    lowering(toys.stack, Neg)(lambda op, ctx: [op.operand, minus])
    lowering(toys.stack, Var)(lambda op, ctx: Push(0))
    assert good(toys.lower(Block((deep,)), verify="none")).body == (Push(0), *[minus] * DEPTH)


def test_many_chains_may_add_up_to_more_than_one_loop_is_allowed(toys, low_limits):
    rewrite(toys.calc, Const)(lambda op, ctx: Const(op.value - 1) if op.value else None)
    program = Block(tuple(Const(100) for _ in range(3500 // low_limits)))
    assert good(toys.rewrite(program)) == Block((Const(0),) * len(program.body))


def test_one_driver_serves_many_threads(toys):
    toys.add_lowerings(eager=True)
    meeting = threading.Barrier(8)

    @lowering(toys.stack, Var)
    def count(op, ctx):
        meeting.wait(timeout=60)
        ctx.state(list).append(ctx.fresh("t"))
        return Push(int(op.name) + len(ctx.state(list)) + int(ctx.state(list)[-1][2:]))

    def compile_one(n):
        return good(toys.lower(Block((nest(500, Var(str(n))), Var(str(n))))))

    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(compile_one, range(8)))
    assert results == [Code((nest(500, Push(n + 1), Minus), Push(n + 3))) for n in range(8)]


@pytest.mark.skipif(sys.platform == "win32", reason="signals one thread")
@pytest.mark.parametrize("depth", [1, 5000])
@pytest.mark.parametrize("kind", ["rewrite", "lower"])
def test_ctrl_c_stops_a_run(toys, depth, kind):
    calls, before = [], set(threading.enumerate())

    def endless(op, ctx):
        calls.append(op)
        if len(calls) == 10:
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        return Var(str(len(calls))) if len(calls) < 1_000_000 else []

    toys.add_lowerings(eager=True)
    (rewrite if kind == "rewrite" else lowering)(toys.stack, Var, produces=("calc", "stack"))(
        endless
    )
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            getattr(toys, kind)(nest(depth, Var("x")), max_steps=10**9)
    finally:
        signal.signal(signal.SIGINT, handler)
    for thread in set(threading.enumerate()) - before:
        thread.join(timeout=30)
    assert len(calls) < 500_000 and set(threading.enumerate()) == before
    assert good(toys.lower(Neg(Const(1)))) == Minus(Push(1))


def test_a_run_leaves_collection_off_if_it_was_off(toys):
    gc.disable()
    try:
        assert isinstance(good(toys.rewrite(Const(1))), Op) and not gc.isenabled()
    finally:
        gc.enable()
