"""Each way in which a rule is asked again, and what it costs to answer a rule's questions.

Work is counted in calls of what the engine calls, never timed.
"""

import dataclasses
import functools
import gc
import random
import warnings
import weakref
from dataclasses import dataclass

import core_naive as naive
import pytest
from core_naive import VARS, Def, Fun, Label, Let, Node, Pair, Row
from core_toys import Add, Block, Code, Const, Data, Neg, Push, Return, Var, driver_of, good, nest

from srdatalog.ir.core import (
    Dialect,
    Location,
    Op,
    Phase,
    VerificationError,
    analysis,
    inherited,
    lowering,
    operation,
    rewrite,
    transform,
    walk,
)
from srdatalog.testing import Context

X, Y = naive.Var(0, "x"), naive.Var(0, "y")
LATER = Node(7)  # A rule turns it into something else, after the reader has been asked.


def run(program, rules, **options):
    source = Dialect("source", naive.SOURCE.ops)
    for cls, rule in rules.items():
        rewrite(source, cls)(rule)
    driver = driver_of(source)
    return good(driver.execute(program, driver.plan(["source"]), verify="none", **options))


def value_of_x(ctx):
    return (found := ctx.lookup(VARS, "x")) and found.value


ASKER = naive.Var(1, "x")
WAKES = {  # The program, what `LATER` becomes, and the question whose answer that changes.
    "a value": (Fun(0, (), (ASKER, Label(0, "x", LATER))), Node(0), value_of_x),
    "a binder's other operand": (
        Let(0, "x", Node(0), Pair(0, ASKER, LATER)),
        Node(0),
        lambda ctx: ctx.lookup(VARS, "x").op,
    ),
    "a new binder": (Fun(0, (), (ASKER, LATER)), Label(0, "x", Node(0)), value_of_x),
    "a binder that hides": (
        Fun(0, ("x",), (ASKER, LATER)),
        Label(0, "x", Node(0)),
        lambda ctx: type(ctx.lookup(VARS, "x").op),
    ),
    "a use that comes": (Fun(0, ("x",), (ASKER, LATER)), X, lambda ctx: ctx.uses(VARS, "x")),
    "uses that a binder takes": (
        Fun(0, ("x",), (ASKER, LATER, X)),
        Def(0, "x", Node(0)),
        lambda ctx: ctx.uses(VARS, "x"),
    ),
    "a name in the value that comes to be captured": (
        Fun(0, (), (ASKER, Row(0, (LATER, Label(0, "x", Y))))),
        Def(0, "y", Node(0)),
        value_of_x,
    ),
    "the parent": (Pair(0, ASKER, LATER), Node(0), lambda ctx: ctx.parent),
    "a far ancestor": (
        Fun(0, (), (Pair(0, ASKER, None), Pair(0, LATER, None))),
        Node(0),
        lambda ctx: ctx.enclosing(Fun),
    ),
    "an inherited value": (
        Pair(0, Row(0, (ASKER,)), LATER),
        Node(0),
        lambda ctx: ctx.inherited(naive.weight),
    ),
}


@pytest.mark.parametrize("change", WAKES)
def test_a_rule_is_asked_again_when_its_answer_changes(change):
    program, new, question = WAKES[change]
    answers = []
    rules = {
        naive.Var: lambda op, ctx: answers.append(question(ctx)) if op is ASKER else None,
        Node: lambda op, ctx: new if op is LATER else None,
    }
    result = run(program, rules)
    way = next(way for way, op in naive.positions(result) if op is ASKER)
    assert answers[0] != answers[-1] == question(naive.Naive(result, way))


def test_a_value_is_not_offered_where_one_of_its_names_is_bound_otherwise():
    program = Let(0, "y", Node(1), Let(0, "x", Y, Pair(0, X, Let(0, "y", Node(2), X))))
    result = run(program, {naive.Var: lambda op, ctx: value_of_x(ctx) if op == X else None})
    assert result.body.body == Pair(0, Y, Let(0, "y", Node(2), X))
    inner = naive.Var(1, "x")
    found = Context(inner, within=Let(0, "x", Y, Let(0, "y", Node(2), inner))).lookup(VARS, "x")
    assert (found.value, found.op.value) == (None, Y)


def counting_blocks():
    """Return a dialect, its block class, and a list with the width of each copy made of one."""
    dialect, copies = Dialect("source", naive.SOURCE.ops), []

    @operation(dialect)
    class Counted(Op):
        items: tuple[Op, ...]

        def __post_init__(self):
            copies.append(len(self.items))

    return dialect, Counted, copies


@pytest.mark.parametrize("top_down", [False, True])
def test_a_shuffled_dead_chain_does_not_rebuild_its_blocks_for_each_link(top_down):
    source, Counted, copies = counting_blocks()
    phase = Phase(name="p", top_down=top_down)
    rewrite(source, Label, phase=phase)(lambda op, ctx: None if ctx.uses(VARS, op.name) else [])
    rewrite(source, Counted, phase=phase)(lambda op, ctx: None)
    chain = [Label(0, f"x{n + 1}", naive.Var(0, f"x{n}")) for n in range(600)]
    random.Random(0).shuffle(chain)
    program = Fun(0, (), (Counted(tuple(chain[:300])), Counted(tuple(chain[300:]))))
    driver = driver_of(source)
    assert [block.items for block in driver.run(program, driver.plan(["source"])).body] == [(), ()]
    assert len(copies) <= 8


def test_declarations_that_shadow_do_not_rebuild_their_block_for_each():
    source, Counted, copies = counting_blocks()
    rewrite(source, Pair)(lambda op, ctx: [Def(0, "x", op.first), naive.Var(1, "x")])
    counts = {}
    rewrite(source, Def)(lambda op, ctx: counts.update({id(op): ctx.uses(VARS, "x")}))
    driver = driver_of(source)
    program = Counted(tuple(Pair(0, naive.Var(0, "x"), None) for _ in range(300)))
    result = good(driver.execute(program, driver.plan(["source"]), verify="none"))
    assert [counts[id(op)] for op in result.items[::2]] == [2] * 299 + [1]
    assert len(copies) <= 5


def test_the_readers_of_a_name_do_not_hold_what_has_left_the_program():
    class Payload:
        pass

    def count_down(op, ctx):
        if op.rank == 0:
            gc.collect()
            return alive.append(len(made))
        made.add(payload := Payload())
        mark(new := naive.Var(0, "x")).append(payload)
        return Pair(op.rank - 1, new, None)

    made, alive, mark = weakref.WeakSet(), [], analysis(lambda op: [])
    rules = {Pair: count_down, naive.Var: lambda op, ctx: value_of_x(ctx) and None}
    run(Let(0, "x", Node(0), Pair(2000, X, None)), rules, max_steps=10**6)
    assert max(alive) < 40


@pytest.mark.parametrize("question", ["enclosing", "snapshot"])
def test_a_snapshot_is_analysed_once_and_a_rule_that_rebuilds_is_told_of_it(toys, question):
    calls = []
    size = analysis(lambda op: calls.append(op) or len(op.body))
    rewrite(toys.calc, Var, name="ask")(lambda op, ctx: Const(size(getattr(ctx, question)(Block))))
    result = toys.rewrite(Block(tuple(Var("x") for _ in range(400))))
    assert good(result) == Block((Const(400),) * 400)
    found = [(x.code, x.rule, "ctx.snapshot" in x.hint) for x in result.report.diagnostics]
    if question == "snapshot":
        assert (len(calls), found) == (1, [])
    else:
        assert (len(calls), found) == (400, [("rebuilds-ancestors", "calc:ask:Var", True)])


def test_a_snapshot_is_that_of_each_position(toys):
    rewrite(toys.calc, Var)(
        lambda op, ctx: Const(1) if len(ctx.snapshot(Block).body) == 1 else None
    )
    shared = Neg(Var("x"))
    result = good(toys.rewrite(Add(Block((shared, shared)), Block((shared,)))))
    assert result == Add(Block((shared, shared)), Block((Neg(Const(1)),)))


def test_a_large_given_value_is_read_once(toys):
    reads = []

    @dataclass(frozen=True)
    class Table:
        rows: tuple

        def __getattribute__(self, name):
            reads.extend([name] * (name == "rows"))
            return super().__getattribute__(name)

    given = Table((1, 2, 3))
    lowering(toys.stack, Block)(lambda op, ctx: Code(ctx.lower_all(op.body, Op, given=given)))
    lowering(toys.stack, Var)(lambda op, ctx: ctx.given(Table) and Push(0))
    names = tuple(Var(str(n)) for n in range(200))
    result = toys.lower(Block(names + names))
    assert sum(result.stats.firings.values()) == 201 and len(reads) <= 4


@pytest.mark.parametrize("kind", ["rewrite", "lower"])
@pytest.mark.parametrize("origin", ["constant", "cache"])
def test_an_op_from_elsewhere_gets_the_location_of_each_match(toys, kind, origin):
    leaf = Const if kind == "rewrite" else Push
    make = functools.cache(lambda: leaf(0))
    if origin == "constant":
        make()
    (rewrite if kind == "rewrite" else lowering)(toys.stack, Var)(lambda op, ctx: make())
    toys.add_lowerings(Block)
    for lines in ((1, None, 2), (3, 1)):
        places = [line and Location("f", line, 1) for line in lines]
        result = good(getattr(toys, kind)(Block(tuple(Var("x", location=x) for x in places))))
        assert [op.location for op in result.body] == places


def test_an_op_that_a_rule_has_built_keeps_its_location_when_another_moves_it(toys):
    rewrite(toys.calc, Var)(lambda op, ctx: Const(0))
    rewrite(toys.calc, Return)(lambda op, ctx: op.value.operand)
    inner, outer = Location("f", 1, 1), Location("f", 2, 1)
    assert (
        good(toys.rewrite(Return(Neg(Var("x", location=inner)), location=outer))).location == inner
    )


def test_what_rules_leave_in_cycles_is_collected_during_a_run(toys):
    class Cycle:
        def __init__(self):
            self.itself = self

    made, most = weakref.WeakSet(), [0]

    @rewrite(toys.calc, Var)
    def litter(op, ctx):
        made.add(Cycle())
        most[0] = max(most[0], len(made))
        return Const(0)

    thresholds = gc.get_threshold()
    good(toys.rewrite(Block(tuple(Var("x") for _ in range(12_000)))))
    assert most[0] < 4000 and gc.get_threshold() == thresholds


def test_a_few_positions_with_many_ancestors_are_not_too_many(toys):
    rewrite(toys.calc, Var)(lambda op, ctx: list(ctx.ancestors()) and None)
    program = nest(300, x := Var("x"), lambda op: Block((x, x, x, op)))
    result = toys.rewrite(program)
    assert result.program is program and not result.report.diagnostics


def test_a_tree_that_is_used_as_a_graph_is_told_so(toys):
    rewrite(toys.calc, Neg, name="look")(lambda op, ctx: ctx.enclosing(Block) or Return(op.operand))
    [warning] = toys.rewrite(nest(8, Var("x"), lambda op: Add(op, Neg(op)))).report.diagnostics
    assert (warning.code, warning.rule) == ("sharing-lost", "calc:look:Neg")
    assert warning.message.startswith("17 ops became 511") and "graph=True" in warning.hint


def test_a_result_that_only_shares_more_is_dropped_with_a_warning(toys):
    def merge(root, ctx):
        seen = {}
        return transform(root, Op, lambda op: seen.setdefault(op, op))

    rewrite(toys.calc, Add)(merge)
    result = toys.rewrite(Add(Neg(Var("x")), Neg(Var("x"))))
    assert [(x.code, x.severity) for x in result.report.diagnostics] == [
        ("sharing-dropped", "warning")
    ]
    assert len(list(walk(result.program))) == 5
    assert not toys.rewrite(Add(Var("x"), Var("x"))).report.diagnostics


def test_run_passes_warnings_on(toys):
    finding = VerificationError(message="truncated", severity="warning")
    rewrite(toys.calc, Data)(lambda op, ctx: ctx.report(finding))
    with pytest.warns(UserWarning, match="truncated"):
        assert toys.driver.run(Data(1), toys.driver.plan(["calc"])) == Data(1)
    with warnings.catch_warnings(action="error"):
        toys.driver.run(Const(1), toys.driver.plan(["calc"]))


def test_no_fresh_name_is_one_that_a_rule_has_spelled(toys):
    rewrite(toys.calc, Data)(lambda op, ctx: dataclasses.replace(Var("t"), name=f"t_{op.value}"))
    rewrite(toys.calc, Const)(lambda op, ctx: Var(ctx.fresh("t")))
    result = good(toys.rewrite(Block((Data(0), Const(0), Data(2), Const(0)))))
    assert [op.name for op in result.body] == ["t_0", "t_1", "t_2", "t_3"]


def test_a_testing_context_inserts_an_op_that_is_already_lowered(toys):
    toys.add_lowerings()
    lower = toys.driver, toys.driver.plan(("calc",), ("stack",))
    ctx = Context(op := Var("x"), within=Block((Neg(op),)), lower=lower)
    ctx.insert_before(Neg, Push(1), Const(2))
    assert ctx.inserted == (Push(1), Push(2))


def test_inherited_values_that_differ_on_each_path_are_refused_early(toys):
    calls, path = [], inherited(root="")(lambda parent, field, above: f"{above}.{field}")
    rewrite(toys.calc, Neg)(lambda op, ctx: calls.append(ctx.inherited(path)))
    [error] = toys.rewrite(nest(60, Var("x"), lambda op: Add(op, Neg(op)))).report.diagnostics
    assert error.code == "too-many-positions" and len(calls) < 5000


def test_a_cached_op_gets_each_location_also_if_the_lowering_looks_around(toys):
    make = functools.cache(Push)
    lowering(toys.stack, Var)(lambda op, ctx: ctx.parent and make(0))
    toys.add_lowerings(Block)
    places = [Location("f", line, 1) for line in (1, 2, 3)]
    result = good(toys.lower(Block(tuple(Var("x", location=x) for x in places))))
    assert [op.location for op in result.body] == places
