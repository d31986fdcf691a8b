"""Random rules that look around see just what a naive driver would show them.

A test that compares only results cannot tell this: it must use rules whose answer no firing can
change, or else accept any fixpoint. So here each call is compared with the naive program as it then
is. To say where it stands, a rule reads all its ancestors, which the engine notes. So only some
calls are audited, and the others must still end at a fixpoint.
"""

import dataclasses
import functools
import random
from typing import NamedTuple

import core_naive as naive
import pytest
from core_naive import VARS, Def, Fun, Label, Let, Naive, Node, Out, Pair, Row, Var
from core_toys import driver_of, good

from srdatalog.ir.core import Dialect, Op, Phase, children, lowering, rewrite


def sibling(ctx, offset):
    for parent, field, index in ctx.ancestors():
        items = getattr(parent, field)
        is_flat = isinstance(parent, Row | Fun) and 0 <= index + offset < len(items)
        return items[index + offset] if is_flat else None
    return None


def name_of(op):
    return getattr(op, "name", "x")


def binding(op, ctx, part):
    found = ctx.lookup(VARS, name_of(op))
    return found and getattr(found, part)


QUESTIONS = {
    "nothing": lambda op, ctx: op,
    "parent": lambda op, ctx: ctx.parent,
    "before": lambda op, ctx: sibling(ctx, -1),
    "after": lambda op, ctx: sibling(ctx, 1),
    "function": lambda op, ctx: ctx.enclosing(Fun),
    "value": lambda op, ctx: binding(op, ctx, "value"),
    "binder": lambda op, ctx: binding(op, ctx, "op"),
    "uses": lambda op, ctx: ctx.uses(VARS, name_of(op)),
    "inherited": lambda op, ctx: ctx.inherited(naive.weight),
}
cached = functools.cache(lambda rank: Pair(0, Var(rank, "x"), None))
NAME_QUESTIONS = ("value", "binder", "uses")


def total(answer):
    return (
        sum(op.rank + 1 for _, op in naive.positions(answer))
        if isinstance(answer, Op)
        else answer or 0
    )


def pulled(op, rank, answer):
    """Put in the very op that was looked at, if that cannot go on for ever."""
    is_lower = isinstance(answer, Op) and all(x.rank <= rank for _, x in naive.positions(answer))
    return Pair(0, answer, None) if is_lower else None


SHAPES = {
    "same": lambda op, rank, answer: dataclasses.replace(op, rank=rank),
    "leaf": lambda op, rank, answer: Node(rank),
    "use": lambda op, rank, answer: Var(rank, name_of(op)),
    "first": lambda op, rank, answer: next(iter(children(op)), None),
    "last": lambda op, rank, answer: next(iter(children(op)[::-1]), None),
    "reverse": lambda op, rank, answer: Row(rank, children(op)[::-1]),
    "twice": lambda op, rank, answer: Row(0, children(op)[:1] * 2),
    "bind": lambda op, rank, answer: Let(rank, "y", Var(0, "x"), Row(0, children(op))),
    "define": lambda op, rank, answer: Def(rank, "z", Row(0, children(op))),
    "label": lambda op, rank, answer: Label(rank, "z", Row(0, children(op))),
    "pull": pulled,
    "cached": lambda op, rank, answer: cached(rank),
    "rebind": lambda op, rank, answer: dataclasses.replace(
        op, rank=rank, **{"name": "y"} if hasattr(op, "name") else {}
    ),
    "shadow": lambda op, rank, answer: [Def(rank, name_of(op), Var(0, "x")), Var(rank, "x")],
    "delete": lambda op, rank, answer: [],
    "inline": lambda op, rank, answer: list(children(op)),
    "split": lambda op, rank, answer: [
        Def(rank, "y", Var(rank, "z")),
        dataclasses.replace(op, rank=rank),
        Var(0, "y"),
    ],
}


class Rule(NamedTuple):
    matches: type
    question: str
    shape: str
    parity: int

    def result(self, op, answer, may_splice):
        if not op.rank or (total(answer) + self.parity) % 2:
            return None
        new = SHAPES[self.shape](op, op.rank - 1, answer)
        return new if may_splice or not isinstance(new, list) else None


def random_rules(rng, questions):
    classes = [Node, Node, Var, Var, Def, Let, Row, Pair, Label]
    return [
        Rule(rng.choice(classes), rng.choice(questions), rng.choice(list(SHAPES)), rng.randrange(2))
        for _ in range(rng.randrange(1, 5))
    ]


def ask(rule, op, ctx):
    answer = QUESTIONS[rule.question](op, ctx)
    if not isinstance(rule.result(op, answer, True), list):
        return answer, rule.result(op, answer, True)
    return answer, rule.result(op, answer, isinstance(ctx.parent, Row | Fun))


def way_to(op, ctx, root):
    """Find the matched op's position in the naive program, from all its ancestors."""
    ways = [()]
    line = [*reversed(list(ctx.ancestors()))]
    assert (line[0].op if line else op) == root
    for (parent, field, index), below in zip(line, [*(x.op for x in line), op][1:], strict=True):
        paths = [
            path
            for path, x in naive.operands(parent)
            if x is below and path[0] == field and (index is None or path[1] == index)
        ]
        assert paths, "the parent's field holds the op itself"
        ways = [(*way, path) for way in ways for path in paths]
    return ways


class Ambiguous(BaseException):
    """One op stands twice in an inner tuple, which `ancestors` does not tell apart."""


def run(root, rules, phase, audit):
    """Run the rules, and check each call or firing against the naive program as `audit` says."""
    source, shadow = Dialect("source", naive.SOURCE.ops), [root]

    def register(number, rule):
        @rewrite(source, rule.matches, name=str(number), phase=phase)
        def audited(op, ctx):
            answer, new = ask(rule, op, ctx)
            if audit == "calls" or (audit == "firings" and new is not None):
                way, *others = way_to(op, ctx, shadow[0])
                if others:
                    raise Ambiguous
                reference = Naive(shadow[0], way)
                if rule.question not in NAME_QUESTIONS or not naive.has_duplicates(shadow[0]):
                    assert answer == QUESTIONS[rule.question](op, reference)
                if new is not None:
                    shadow[0] = reference.fired(new if isinstance(new, list) else [new])
            return new

    for number, rule in enumerate(rules):
        register(number, rule)
    driver = driver_of(source)
    result = driver.execute(root, driver.plan(["source"]), verify="none", max_steps=2000)
    if result.cause:
        raise result.cause
    return result, shadow[0]


def check_rewriting(seed, order, audit):
    rng = random.Random(seed)
    is_dense = seed % 3 == 0
    root = naive.dense_program(rng) if is_dense else naive.program(rng, 9, shared=seed % 2)
    kinds = [NAME_QUESTIONS, ["uses"], ["value"], list(QUESTIONS), ["inherited", "uses"]]
    rules = random_rules(rng, rng.choice(kinds[:3] if is_dense else kinds))
    phase = Phase(name="p", top_down="top" in order, once="once" in order)
    try:
        result, shadow = run(root, rules, phase, audit)
    except Ambiguous:
        return
    if not result.report.ok:  # A splice may come to stand where one op has to.
        assert [error.code for error in result.report.diagnostics] == ["bad-result"]
        return
    assert audit == "none" or result.program == shadow
    if naive.has_duplicates(result.program) or phase.once:
        return
    for way, op in naive.positions(result.program):
        for rule in (rule for rule in rules if isinstance(op, rule.matches)):
            assert ask(rule, op, Naive(result.program, way))[1] in (None, op, [op])


ORDERS = ["bottom up", "top down", "bottom up once", "top down once"]


@pytest.mark.thorough
@pytest.mark.parametrize("audit", ["calls", "firings", "none"])
@pytest.mark.parametrize("order", ORDERS)
def test_a_rewrite_sees_the_program_as_it_is(order, audit):
    for seed in range(20):
        check_rewriting(seed, order, audit)


def check_sharing(seed, order):
    rng = random.Random(seed)
    root, rules = naive.program(rng, 9, shared=True), random_rules(rng, list(QUESTIONS))
    phase = Phase(name="p", top_down="top" in order, once="once" in order)
    graph, tree = (run(x, rules, phase, "none")[0] for x in (root, naive.as_tree(root)))
    assert (graph.report.ok, graph.program) == (tree.report.ok, tree.program)


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.slow
def test_equal_programs_give_equal_results(order):
    for seed in range(60):
        check_sharing(seed, order)


WRAPPER = 8  # The rank of a source op that a lowering builds.


def rearranged(rng_seed, op):
    """Choose the ops that a lowering hands on: its operands or theirs, in any order or number."""
    rng = random.Random(f"{rng_seed} {op.rank} {type(op).__name__}")
    below = naive.positions(op)[1:]
    chosen = [
        (way, x) for way, x in below if len(way) == 1 or (len(way) == 2 and rng.random() < 0.2)
    ]
    chosen += chosen[:1] * (rng.random() < 0.2)
    rng.shuffle(chosen)
    return chosen[rng.random() < 0.2 :], rng.randrange(5)


def note(op, ctx):
    line = [(type(up).__name__, up.rank, field, index) for up, field, index in ctx.ancestors()]
    found = ctx.lookup(VARS, name_of(op))
    return repr(
        (
            line,
            found and naive.as_tree(found.op),
            ctx.uses(VARS, name_of(op)),
            ctx.inherited(naive.weight),
        )
    )


def check_lowering(seed):
    root = naive.program(random.Random(seed), 9, shared=seed % 3 > 0)
    if naive.has_duplicates(root):
        return
    source, target = Dialect("source", naive.SOURCE.ops), Dialect("target", naive.TARGET.ops)

    def pulls(op, ctx):
        """Lower a looked-up value that holds no reference to another that has one."""
        found = isinstance(op, Var) and op.rank == 1 and ctx.lookup(VARS, op.name)
        below = naive.positions(found.value) if found and found.value else None
        return (
            found
            if below and not any(isinstance(x, Var) and x.rank == 1 for _, x in below)
            else None
        )

    @lowering(target, Node, produces=("source", "target"))
    def lower(op, ctx):
        if op.rank == WRAPPER:
            return Out(WRAPPER, op.items)
        chosen, style = rearranged(seed, op)
        parts = tuple(x for _, x in chosen)
        parts += (found.value,) if (found := pulls(op, ctx)) else ()
        parts = (Row(WRAPPER, parts),) if style == 4 else parts
        parts = ctx.lower_all(parts, Out) if style == 0 else parts
        parts = (Out(9, parts),) if style == 1 else parts
        own = Out(op.rank, parts * (style != 2), note(op, ctx) * (op.rank > 0))
        return [*parts, own] if style == 2 and ctx.parent else own

    def expected(way):
        ctx = Naive(root, way)
        chosen, style = rearranged(seed, op := ctx.op)
        parts = tuple(x for below, _ in chosen for x in expected(way + below))
        parts += tuple(expected((*found.way, ("value",)))) if (found := pulls(op, ctx)) else ()
        parts = (Out(WRAPPER, parts),) if style == 4 else parts
        parts = (Out(9, parts),) if style == 1 else parts
        own = Out(op.rank, parts * (style != 2), note(op, ctx) * (op.rank > 0))
        return [*parts, own] if style == 2 and way else [own]

    driver = driver_of(source, target)
    result = driver.execute(root, driver.plan(["source"], ["target"]), verify="none")
    assert [good(result)] == expected(())


@pytest.mark.slow
def test_a_lowering_sees_the_unlowered_program_however_its_ops_are_rearranged():
    for seed in range(60):
        check_lowering(seed)


def check_inlining_once(seed):
    """Each use gets its own expansion of the value, whether or not that has been visited."""
    rng = random.Random(seed)
    names = [f"f{n}" for n in range(4)]

    def body(callable_names):
        calls = [Var(0, name) for name in callable_names if rng.random() < 0.5]
        return rng.choice([Node(1), Row(0, (Node(1), *calls))])

    labels = [Label(0, name, body(names[:n])) for n, name in enumerate(names)]
    calls = [Var(0, rng.choice(names)) for _ in range(4)]
    source, phase = (
        Dialect("source", naive.SOURCE.ops),
        Phase(name="p", once=True, top_down=seed % 2 == 0),
    )
    rewrite(source, Var, phase=phase)(lambda op, ctx: ctx.lookup(VARS, op.name).value)

    @rewrite(source, Node, phase=phase)
    def number(op, ctx):
        return Node(2 + int(ctx.fresh("t")[2:])) if op.rank == 1 else None

    def expanded(op):
        if isinstance(op, Var):
            return expanded(labels[names.index(op.name)].value)
        return Row(0, tuple(map(expanded, op.items))) if isinstance(op, Row) else op

    driver = driver_of(source)
    made = driver.run(Fun(0, (), (*calls, *labels)), driver.plan(["source"])).body[: len(calls)]
    got, wanted = (naive.positions(Row(0, x)) for x in (made, tuple(map(expanded, calls))))
    assert [(way, type(op)) for way, op in got] == [(way, type(op)) for way, op in wanted]
    numbers = [op.rank for _, op in got if type(op) is Node]
    assert sorted(numbers) == list(range(2, 2 + len(numbers)))


def test_once_offers_an_inlined_op_at_each_place():
    for seed in range(30):
        check_inlining_once(seed)


def check_state(seed):
    """Rules that note facts and decline, and rules that fire on those, in any order."""
    rng, source = random.Random(seed), Dialect("source", naive.SOURCE.ops)
    names = [f"n{n}" for n in range(6)]
    chain = [Def(0, name, Var(0, last)) for name, last in zip(names[1:], names, strict=False)]
    items = [Def(0, names[0], Node(1)), *chain, *(Var(0, name) for name in names)]
    rng.shuffle(items)

    @rewrite(source, Def)
    def note_constant(op, ctx):
        if type(op.value) is Node:
            ctx.state(dict)[op.name] = op.value

    rewrite(source, Var)(lambda op, ctx: ctx.state(dict).get(op.name))
    driver = driver_of(source)
    result = driver.run(Row(0, tuple(items)), driver.plan(["source"]))
    assert [op for _, op in naive.positions(result) if isinstance(op, Var)] == []


def test_a_reader_of_the_state_is_asked_again():
    for seed in range(30):
        check_state(seed)
