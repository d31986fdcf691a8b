"""Graph dialects: each node once, its users, and questions that need one answer."""

import dataclasses
import random
from collections import Counter
from typing import Annotated

import pytest
from core_toys import StopAfter, driver_of, good, nest, only

from srdatalog.ir.core import (
    Binds,
    Dialect,
    Namespace,
    Op,
    Phase,
    Refers,
    children,
    inherited,
    lowering,
    operation,
    rewrite,
    select,
    transform,
    walk,
)
from srdatalog.testing import Context, assert_ir_equal

NN, TREE, ASM = Dialect("nn", graph=True), Dialect("tree"), Dialect("asm")
VARS = Namespace(name="variable")


@operation(NN)
class In(Op):
    name: str


@operation(NN)
class Param(Op):
    name: Annotated[str, Refers(VARS)]


@operation(NN)
class Relu(Op):
    x: Op


@operation(NN)
class Add(Op):
    a: Op
    b: Op


@operation(NN)
class AddRelu(Op):
    a: Op
    b: Op


@operation(NN)
class First(Op):
    """It is its first operand."""

    a: Op
    b: Op


@operation(TREE)
class Graph(Op):
    outputs: tuple[Op, ...]
    opset: int = 1


@operation(TREE)
class Print(Op):
    value: Op


@operation(TREE)
class If(Op):
    then: tuple[Op, ...]
    otherwise: tuple[Op, ...]


@operation(TREE)
class Def(Op):
    name: Annotated[str, Binds(VARS, over="following", value="value")]
    value: Op


@operation(ASM)
class Line(Op):
    text: str


@operation(ASM)
class Code(Op):
    lines: tuple[Op, ...]


class Compiler:
    def __init__(self, graph=True):
        self.nn = Dialect("nn", NN.ops, graph=graph)
        self.tree, self.asm = Dialect("tree", TREE.ops), Dialect("asm", ASM.ops)
        self.driver = driver_of(self.nn, self.tree, self.asm)

    def rewrite(self, program, **options):
        return self.driver.execute(program, self.driver.plan(["nn", "tree"]), **options)

    def lower(self, program):
        return self.driver.execute(program, self.driver.plan(["nn", "tree"], ["asm"]))


@pytest.fixture
def c():
    return Compiler()


def fuse(op, ctx):
    is_fused = isinstance(op.x, Add) and ctx.users(op.x) == 1
    return AddRelu(op.x.a, op.x.b) if is_fused else None


def residual(blocks):
    return nest(blocks, In("x"), lambda x: Relu(Add(x, Relu(x))))


def recount(root):
    return Counter(id(x) for op in walk(root) for x in children(op))


def test_a_node_is_rewritten_once_whatever_the_rule_asks(c):
    @rewrite(c.nn, Relu)
    def upgrade(op, ctx):
        ctx.state(list).append(ctx.fresh("t"))
        return First(op.x, op.x) if ctx.enclosing(Graph).opset == 20 else None

    result = c.rewrite(program := Graph((residual(200),), 20))
    assert result.stats.firings["upgrade"] == 400 and not result.report.diagnostics
    assert len(list(walk(result.program))) == len(list(walk(program)))


def test_only_a_node_with_one_user_is_fused(c):
    rewrite(c.nn, Relu)(fuse)
    x = In("x")
    shared = Add(x, x)
    result = good(c.rewrite(Graph((Relu(shared), shared, Relu(Add(x, shared))))))
    assert_ir_equal(result, Graph((Relu(shared), shared, AddRelu(x, shared))))


def test_a_node_fires_after_one_of_its_users_has_died_and_all_its_users_follow(c):
    rewrite(c.nn, Relu)(fuse)
    rewrite(c.nn, First)(lambda op, ctx: op.a)
    x = In("x")
    relu = Relu(total := Add(x, x))
    result = good(c.rewrite(Graph((Print(relu), Add(relu, x), First(x, total)))))
    fused = AddRelu(x, x)
    assert_ir_equal(result, Graph((Print(fused), Add(fused, x), x)))


def test_a_chain_of_deaths_asks_each_node_a_few_times(c):
    asked = []

    @rewrite(c.nn, First)
    def drop_second(op, ctx):
        asked.append(op)
        return op.a if ctx.users(op.a) == 1 else None

    nodes = [In("x")]
    for n in range(300):  # Each holds the operand of the one before, which waits for that to go.
        nodes.append(First(In(str(n)), getattr(nodes[-1], "a", nodes[-1])))
    result = good(c.rewrite(Graph((nest(0, nodes[1]), *nodes[2:]))))
    assert result.outputs == tuple(In(str(n)) for n in range(300))
    assert len(asked) <= 600


@pytest.mark.parametrize("once", [False, True])
def test_merging_equal_nodes_is_a_rule_on_each_node(c, once):
    phase = Phase(name="merge", once=once)
    rewrite(c.nn, Op, phase=phase)(lambda op, ctx: ctx.state(dict).setdefault(op, op))
    result = good(c.rewrite(Graph((Add(Relu(In("x")), Relu(In("x"))),))))
    assert_ir_equal(result, Graph((Add(relu := Relu(In("x")), relu),)))


def test_merging_equal_nodes_is_a_rule_on_the_whole(c):
    def merge(root, ctx):
        seen = {}
        return transform(root, Op, lambda op: seen.setdefault(op, op))

    rewrite(c.tree, Graph)(merge)
    result = c.rewrite(Graph((Relu(In("x")), Relu(In("x")))))
    assert len(list(walk(good(result)))) == 3 and result.stats.firings["merge"] == 1


def test_a_copy_of_a_shared_node_is_a_change_and_one_of_another_is_not(c):
    rewrite(c.nn, Relu, name="copy")(lambda op, ctx: Relu(dataclasses.replace(op.x)))
    x = In("x")
    result = c.rewrite(Graph((Relu(x), x)))
    assert_ir_equal(good(result), Graph((Relu(In("x")), In("x"))))
    assert result.stats.firings["copy"] == 1


def test_a_result_may_hold_the_matched_node(c):
    rewrite(c.nn, In, phase=Phase(name="wrap", once=True))(lambda op, ctx: Relu(op))
    x = In("x")
    assert_ir_equal(good(c.rewrite(Add(x, x))), Add(relu := Relu(x), relu))


def test_the_enclosing_op_is_current_when_its_operands_are_read(c):
    sizes = []

    @rewrite(c.nn, Relu)
    def drop(op, ctx):
        graph = ctx.enclosing(Graph)
        sizes.append((type(graph), len(list(select(graph, Relu)))))
        return op.x

    good(c.rewrite(Graph((nest(3, In("x"), Relu),))))
    assert sizes == [(Graph, 3), (Graph, 2), (Graph, 1)]


@inherited(root=0)
def depth(parent, field, above):
    return above + 1


@inherited(root=0)
def opset(parent, field, above):
    return getattr(parent, "opset", above)


QUESTIONS = {
    "parent": lambda ctx: ctx.parent,
    "ancestors": lambda ctx: list(ctx.ancestors()),
    "enclosing": lambda ctx: ctx.enclosing(Print),
    "snapshot": lambda ctx: ctx.snapshot(Print),
    "inherited": lambda ctx: ctx.inherited(depth),
    "lookup": lambda ctx: ctx.lookup(VARS, "v"),
}


@pytest.mark.parametrize("kind", ["rewrite", "lower"])
@pytest.mark.parametrize("question", QUESTIONS)
def test_a_question_with_several_answers_is_reported(c, kind, question):
    def ask(op, ctx):
        assert (ctx.inherited(opset), ctx.enclosing(Graph).opset) == (7, 7)
        QUESTIONS[question](ctx)
        return Line("x") if kind == "lower" else None

    (rewrite if kind == "rewrite" else lowering)(c.nn if kind == "rewrite" else c.asm, In)(ask)
    for cls in (Graph, Print, Def, Relu) if kind == "lower" else ():
        lowering(c.asm, cls)(lambda op, ctx: Code(children(op)))
    x = In("x")
    error = only(getattr(c, kind)(Graph((Print(x), Def("v", Relu(x)), Print(x)), 7)))
    assert (error.code, error.op_name) == ("ambiguous-position", "nn.In")
    good(getattr(c, kind)(Graph((Print(x),), 7)))


def test_names_are_looked_up_and_counted_from_nodes(c):
    counts = []

    @rewrite(c.nn, Param)
    def inline(op, ctx):
        value = ctx.lookup(VARS, op.name).value
        return value if isinstance(value, In) else None

    @rewrite(c.tree, Def)
    def drop(op, ctx):
        counts.append((op.name, ctx.uses(VARS, op.name)))
        return None if counts[-1][1] else []

    x, b = In("x"), Param("b")
    wide = nest(50, Add(Param("a"), b), lambda op: Add(op, op))
    result = good(c.rewrite(Graph((Def("a", x), Def("b", Relu(x)), Print(wide), Print(b)))))
    wide = nest(50, Add(x, b), lambda op: Add(op, op))
    assert_ir_equal(result, Graph((Def("b", Relu(x)), Print(wide), Print(b))))
    assert set(counts) == {("a", 1), ("a", 0), ("b", 1)}


def test_a_statement_beside_nodes_is_one_op_at_each_position(c):
    @rewrite(c.tree, Print)
    def number(op, ctx):
        return [Def(f"v{next(ctx.ancestors()).index}", op.value)] * 2

    shared = Print(x := In("x"))
    expected = Graph((Def("v0", x), Def("v0", x), Def("v2", x), Def("v2", x)))
    assert_ir_equal(good(c.rewrite(Graph((shared, shared)))), expected)


def test_shared_statements_with_too_many_positions_are_refused(c):
    rewrite(c.nn, Relu)(fuse)
    error = only(c.rewrite(nest(60, Print(In("x")), lambda op: Graph((op, op)))))
    assert error.code == "too-many-positions" and "graph=True" in error.hint


@pytest.mark.parametrize(
    ("argument", "message"),
    [(lambda op: In("x"), "not in the program"), (lambda op: Print(op), "graph=True")],
)
def test_users_takes_a_node_of_the_program(c, argument, message):
    rewrite(c.nn, Relu)(lambda op, ctx: ctx.users(argument(op)) and None)
    error = only(c.rewrite(Relu(In("x"))))
    assert error.code == "rule-raised" and message in error.message


def test_a_testing_context_counts_users():
    relu = Relu(total := Add(x := In("x"), x))
    assert fuse(relu, Context(relu, within=Graph((relu,)))) == AddRelu(x, x)
    assert fuse(relu, Context(relu, within=Graph((relu, total)))) is None
    assert Context(relu).users(x) == 2
    with pytest.raises(ValueError, match="several users"):
        Context(total, within=Graph((relu, total))).enclosing(Relu)


def test_stopping_gives_the_graph_as_it_stands(c):
    rewrite(c.nn, Relu)(fuse)
    result = good(c.rewrite(Graph((residual(5),)), observers=[StopAfter(2)]))
    assert len(list(select(result, AddRelu))) == 2 and len(list(walk(result))) == 15


def to_statements(c, eager):
    @lowering(c.asm, Add)
    def add(op, ctx):
        a, b, name = ctx.lower(op.a, Line), ctx.lower(op.b, Line), ctx.fresh("t")
        ctx.insert_before(Print, Line(f"{name} = {a.text} + {b.text}"))
        return Line(name)

    lowering(c.asm, In)(lambda op, ctx: Line(op.name))
    lowering(c.asm, Print)(lambda op, ctx: Line(f"print {ctx.lower(op.value, Line).text}"))
    parts = (lambda ops, ctx: ctx.lower_all(ops, Op)) if eager else (lambda ops, ctx: ops)
    lowering(c.asm, Graph)(lambda op, ctx: Code(parts(op.outputs, ctx)))
    lowering(c.asm, If)(lambda op, ctx: [*parts(op.then, ctx), *parts(op.otherwise, ctx)])
    return add


@pytest.mark.parametrize("eager", [False, True])
def test_each_node_is_emitted_once_before_its_first_user(c, eager):
    to_statements(c, eager)
    twice = Add(x := In("x"), x)
    program = Graph((Print(x), Print(Add(twice, twice)), If((Print(twice),), (Print(twice),))))
    assert [line.text for line in good(c.lower(program)).lines] == [
        *("print x", "t_0 = x + x", "t_1 = t_0 + t_0", "print t_1", "print t_0", "print t_0")
    ]
    many = Graph((Print(nest(300, x, lambda op: Add(op, op))),))
    assert len(good(c.lower(many)).lines) == 301


@pytest.mark.parametrize("eager", [False, True])
def test_a_node_is_not_emitted_where_a_later_user_cannot_see_it(c, eager):
    to_statements(c, eager)
    use = Print(Add(x := In("x"), x))
    for program in (If((use,), (use,)),), (If((use,), ()), use):
        assert only(c.lower(Graph(program))).code == "ambiguous-position"
    assert len(good(c.lower(Graph((If((use, use), ()),)))).lines) == 3


def test_a_lowering_that_declines_takes_no_statement_of_a_node_with_it(c):
    lowering(c.asm, Print, name="tries")(lambda op, ctx: ctx.lower(op.value, Line) and None)
    to_statements(c, False)
    result = good(c.lower(Graph((Print(Add(In("x"), In("y"))),))))
    assert [line.text for line in result.lines] == ["t_1 = x + y", "print t_1"]


def test_a_node_that_is_given_different_values_is_reported(c):
    lowering(c.asm, Graph)(lambda op, ctx: Code(ctx.lower_all(op.outputs, Op, given=op.opset)))
    lowering(c.asm, In)(lambda op, ctx: Line(str(ctx.given(int))))
    x = In("x")
    assert len(list(select(good(c.lower(Graph((Graph((x,), 2), Graph((x,), 2))))), Line))) == 1
    assert only(c.lower(Graph((Graph((x,), 2), Graph((x,), 3))))).code == "ambiguous-position"


def random_graph(rng):
    nodes = [In("x"), In("y")]
    for _ in range(rng.randrange(4, 25)):
        a, b = (rng.choice(nodes[-rng.choice([2, 5, 30]) :]) for _ in range(2))
        nodes.append(rng.choice([Relu(a), Relu(a), Add(a, b), Add(a, b), First(a, b)]))
    return Graph((nodes[-1], *(Print(x) for x in rng.sample(nodes, 2))))


RULES = {Relu: fuse, First: lambda op, ctx: op.a}


class Recount:
    def __init__(self, root):
        self.counts = recount(root)

    def users(self, op):
        return self.counts[id(op)]


def replaced(root, old, new):
    return transform(root, type(old), lambda op: new if op is old else None)


def naive(root):
    """Fire the first rule that would, rebuild the whole program, and begin again."""
    for op in reversed(list(walk(root))):
        if type(op) in RULES and (new := RULES[type(op)](op, Recount(root))) is not None:
            return naive(replaced(root, op, new))
    return root


@pytest.mark.parametrize("top_down", [False, True])
def test_users_agree_with_a_recount_and_results_with_a_naive_driver(top_down):
    c, phase, late = Compiler(), Phase(name="p", top_down=top_down), []

    def audited(op, ctx):
        graph = ctx.enclosing(Graph)
        counts = recount(graph)
        assert counts[id(op)], "the graph holds the very op"
        assert all(ctx.users(x) == counts[id(x)] for x in walk(graph) if x.__graph__)
        new, declined = RULES[type(op)](op, ctx), ctx.state(list)
        late.extend(op for _ in range(new is not None and any(x is op for x in declined)))
        declined.append(op)
        return new

    for cls in RULES:
        rewrite(c.nn, cls, phase=phase)(audited)
    plain = Compiler()
    for cls, rule in RULES.items():
        rewrite(plain.nn, cls, phase=phase)(rule)
    for seed in range(150):
        program = random_graph(random.Random(seed))
        without_first = transform(program, First, lambda op: op.a)
        result = good(c.rewrite(program, verify="none"))
        assert naive(result) is result
        assert_ir_equal(good(plain.rewrite(program, verify="none")), result)
        assert_ir_equal(good(plain.rewrite(without_first, verify="none")), naive(without_first))
    assert late, "some node fired only after one of its users had died"


def test_an_inherited_value_follows_a_change_in_another_field(c):
    @inherited(root="")
    def beside(parent, field, above):
        return parent.a.x.name if isinstance(parent, Add) and field == "b" else above

    seen = []

    @rewrite(c.nn, In)
    def rename(op, ctx):
        seen.append((op.name, ctx.inherited(beside)))
        return In("new") if op.name == "old" else None

    @rewrite(c.nn, Param)
    def wait(op, ctx):
        return In("late") if ctx.inherited(beside) == "new" else None

    result = good(c.rewrite(Add(Relu(In("old")), Relu(Param("p"))), verify="none"))
    assert result == Add(Relu(In("new")), Relu(In("late"))) and ("late", "new") in seen


def test_an_inherited_function_that_reads_only_data_is_called_once_for_each_field(c):
    calls = []
    level = inherited(root=0)(lambda parent, field, above: calls.append(field) or above)
    rewrite(c.nn, Relu)(lambda op, ctx: fuse(op, ctx) if ctx.inherited(level) == 0 else None)
    assert c.rewrite(Graph((residual(100),))).stats.firings["nn:<lambda>#1:Relu"] == 100
    assert len(calls) < 1500  # There are 401 edges, and 100 firings.


@pytest.mark.parametrize(
    "lower",
    [
        lambda op, ctx: [Code(ctx.lower_all(op.then, Op)) for _ in "ab"],
        lambda op, ctx: [Code(ctx.lower_all(Print(x.value), Op)) for x in op.then],
        lambda op, ctx: [y for x in op.then[::-1] for y in ctx.lower_all(x, Op)][::-1],
    ],
    ids=["twice", "new statements", "backwards"],
)
def test_a_user_that_may_not_follow_the_statements_is_reported(c, lower):
    lowering(c.asm, If, name="first", priority=1, produces=("tree", "asm"))(lower)
    to_statements(c, False)
    total = Add(x := In("x"), x)
    assert (
        only(c.lower(Graph((If((Print(total), Print(total)), ()),)))).code == "ambiguous-position"
    )


@pytest.mark.parametrize(
    "lower",
    [
        lambda op, ctx: [Print(x.value) for x in op.then],
        lambda op, ctx: ctx.lower_all([Print(x.value) for x in op.then], Op),
        lambda op, ctx: [y for x in op.then for y in ctx.lower_all(x, Op)],
    ],
    ids=["a list", "one call", "one by one"],
)
def test_statements_that_are_lowered_in_order_are_one_block(c, lower):
    lowering(c.asm, If, name="first", priority=1, produces=("tree", "asm"))(lower)
    to_statements(c, False)
    total = Add(x := In("x"), x)
    result = good(c.lower(Graph((If((Print(total), Print(total)), ()),))))
    assert [line.text for line in result.lines] == ["t_0 = x + x", "print t_0", "print t_0"]


def test_a_node_that_its_result_holds_is_offered_again(c):
    rewrite(c.nn, In, name="wrap")(lambda op, ctx: Relu(op) if type(ctx.parent) is Graph else None)
    rewrite(c.nn, In, name="rename")(lambda op, ctx: In("new"))
    assert good(c.rewrite(Graph((In("old"),)))) == Graph((Relu(In("new")),))


def test_a_new_node_has_the_users_of_the_one_that_it_replaces(c):
    lowering(c.asm, Relu, produces=("nn",))(lambda op, ctx: First(op.x, op.x))
    lowering(c.asm, First)(lambda op, ctx: Line(str(ctx.users(op))))
    lowering(c.asm, Graph)(lambda op, ctx: Code(op.outputs))
    assert good(c.lower(Graph((Relu(In("x")),) * 3))) == Code((Line("3"),) * 3)
