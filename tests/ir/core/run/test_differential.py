"""Random programs and rule sets give the same result as a naive recursive driver.

Every op has a `rank`. A random rule fires only on a rank above zero and builds ops of a lower one,
so every rule set terminates.
"""

import dataclasses
from typing import NamedTuple

from core_toys import driver_of
from hypothesis import given, settings
from hypothesis import strategies as st

from srdatalog.ir.core import (
    Dialect,
    Location,
    Op,
    children,
    lowering,
    operation,
    rewrite,
    walk,
    walk_paths,
)

seeded = settings(max_examples=50, derandomize=True, database=None, deadline=None)
SOURCE, TARGET = Dialect("source"), Dialect("target")


class Node(Op):
    __slots__ = ()


@operation(SOURCE)
class Leaf(Node):
    rank: int


@operation(SOURCE)
class Pair(Node):
    rank: int
    first: Op
    second: Op | None


@operation(SOURCE)
class Row(Node):
    rank: int
    items: tuple[Op, ...]


@operation(TARGET)
class Out(Op):
    """No rule matches it or takes it apart, so the nearest one above an op never changes."""

    rank: int
    items: tuple[Op, ...]
    note: str = ""


@st.composite
def programs(draw):
    """Each op takes its operands from the last few, so some are shared."""
    ops = [Leaf(draw(st.integers(0, 2)))]
    for line in range(draw(st.integers(1, 8))):
        older, rank = st.sampled_from(ops[:-5:-1]), st.integers(0, 2)
        many = st.lists(older, max_size=3).map(tuple)
        op = draw(
            st.builds(Row, rank, many)
            | st.builds(Pair, rank, older, older | st.none())
            | st.builds(Out, rank, many)
            | st.builds(Leaf, rank)
        )
        ops.append(
            dataclasses.replace(op, location=draw(st.sampled_from([None, Location("f", line, 1)])))
        )
    return Out(0, tuple(ops[-2:]))


REWRITES = {
    "leaf": lambda rank, parts: Leaf(rank),
    "delete": lambda rank, parts: [],
    "inline": lambda rank, parts: parts,
    "first": lambda rank, parts: parts[0] if parts else None,
    "reverse": lambda rank, parts: Row(rank, parts[::-1]),
    "twice": lambda rank, parts: Pair(rank, parts[0], parts[0]) if parts else None,
    "grow": lambda rank, parts: Pair(0, Row(rank, parts), Leaf(rank)),
    "split": lambda rank, parts: [Leaf(rank), Row(0, parts)],
}
LOWERINGS = {
    "twin": lambda rank, parts: Out(rank, parts),
    "reverse": lambda rank, parts: Out(rank, (Out(0, parts[::-1]), *parts[:1])),
    "inline": lambda rank, parts: [*parts, Out(rank, ())],
    "delete": lambda rank, parts: [],
}


class Rule(NamedTuple):
    matches: type
    shape: str
    ranks: frozenset
    looks: bool
    eager: bool = False

    def rewrite(self, op, ctx):
        if (
            not op.rank
            or op.rank not in self.ranks
            or (self.looks and ctx.enclosing(Out).rank == 1)
        ):
            return None
        return REWRITES[self.shape](op.rank - 1, children(op))

    def rewrite_by_parent(self, op, ctx):
        return None if self.looks and ctx.parent.rank else self.rewrite(op, ctx)

    def lower(self, op, ctx):
        if op.rank not in self.ranks:
            return None
        if self.shape not in LOWERINGS:
            return self._replace(looks=False).rewrite(op, ctx)
        parts = ctx.lower_all(children(op), Out) if self.eager else children(op)
        if self.looks:
            note = " ".join(f"{type(up).__name__}{up.rank}" for up, _, _ in ctx.ancestors())
            return Out(op.rank, parts, note)
        return LOWERINGS[self.shape](op.rank, parts)


def rule_sets(shapes, looks):
    classes = st.sampled_from([Node, Leaf, Pair, Row])
    ranks = st.sampled_from([frozenset(ranks) for ranks in ((0, 1, 2), (1,), (2,), (0, 2))])
    rule = st.builds(Rule, classes, st.sampled_from(sorted(shapes)), ranks, looks, st.booleans())
    return st.lists(rule, min_size=1, max_size=5)


class Misfit(Exception):
    pass


class Naive:
    """The driver as its description reads: no memo, no budget, one answer for each position."""

    def __init__(self, rules, method, above=()):
        self.rules, self.method, self.above = rules, method, above

    def inside(self, op):
        return Naive(self.rules, self.method, (op, *self.above))

    def ancestors(self):
        return [(op, None, None) for op in self.above]

    def enclosing(self, cls):
        return next(op for op in self.above if isinstance(op, cls))

    @property
    def parent(self):
        return self.above[0]

    def first_result(self, op, ctx):
        for cls in type(op).__mro__:
            for rule in self.rules:
                if rule.matches is cls and (new := getattr(rule, self.method)(op, ctx)) is not None:
                    return [new] if isinstance(new, Op) else list(new)
        return None

    def rewritten(self, op):
        op = rebuild(op, self.inside(op).rewritten)
        result = self.first_result(op, self)
        return (
            [op]
            if result is None
            else [x for new in result for x in self.rewritten(located(new, op))]
        )

    def lowered(self, op):
        if isinstance(op, Out):
            return [rebuild(op, self.inside(op).lowered)]
        self.matched = op
        old = set(map(id, walk(op)))

        def finish(new):
            if id(new) in old:
                return self.inside(op).lowered(new)
            return [rebuild(new, finish)] if isinstance(new, Out) else self.lowered(new)

        return [x for new in self.first_result(op, self) for x in finish(located(new, op))]

    def lower_all(self, ops, cls):
        results = tuple(x for op in ops for x in self.inside(self.matched).lowered(op))
        FINISHED.extend(results)
        return results


FINISHED = []


def rebuild(op, visit):
    match op:
        case Row() | Out():
            return dataclasses.replace(op, items=tuple(x for item in op.items for x in visit(item)))
        case Pair():
            first, second = visit(op.first), visit(op.second) if op.second else []
            if len(first) != 1 or len(second) > 1:
                raise Misfit
            return dataclasses.replace(op, first=first[0], second=second[0] if second else None)
    return op


def located(new, matched):
    """Give the ops that a rule built, down to those it was given, the matched op's location."""
    if any(new is old for old in (*children(matched), *FINISHED)):
        return new
    new = rebuild(new, lambda operand: [located(operand, matched)])
    return dataclasses.replace(new, location=matched.location)


def execute(program, rules, method):
    source, target = Dialect("source", SOURCE.ops), Dialect("target", TARGET.ops)
    for rule in rules:
        decorator = lowering if method == "lower" else rewrite
        produces = ("source", "target") * (method == "lower")
        decorator(source, rule.matches, produces=produces, name=str(len(source._rules)))(
            getattr(rule, method)
        )
    driver = driver_of(source, target)
    pipeline = driver.plan(("source", "target"), ("target",) * (method == "lower"))
    return driver.execute(program, pipeline)


def assert_same(result, reference):
    FINISHED.clear()
    try:
        (expected,) = reference()
    except Misfit:
        assert [error.code for error in result.report.diagnostics] == ["bad-result"]
        return
    assert result.report.ok, str(result.report)
    assert result.program == expected
    places = [[at.op.location for at in walk_paths(op)] for op in (result.program, expected)]
    assert places[0] == places[1]


@seeded
@given(programs(), rule_sets(REWRITES, st.booleans()))
def test_rewriting(program, rules):
    result = execute(program, rules, "rewrite")
    assert_same(result, lambda: Naive(rules, "rewrite").rewritten(program))


@seeded
@given(programs(), rule_sets(REWRITES, st.booleans()))
def test_rewrites_that_read_changing_surroundings_end_at_a_fixpoint(program, rules):
    result = execute(program, rules, "rewrite_by_parent")
    assert {error.code for error in result.report.diagnostics} <= {"bad-result"}
    for position in walk_paths(result.program) if result.report.ok else ():
        naive = Naive(rules, "rewrite_by_parent", [up.op for up in position.ancestors()])
        assert naive.first_result(position.op, naive) is None


@seeded
@given(
    programs(),
    rule_sets(LOWERINGS, st.booleans()) | rule_sets(LOWERINGS | REWRITES, st.just(False)),
    st.booleans(),
)
def test_lowering(program, rules, eager):
    rules = [*rules, Rule(Node, "twin", frozenset(range(3)), False, eager)]
    assert_same(execute(program, rules, "lower"), lambda: Naive(rules, "lower").lowered(program))
