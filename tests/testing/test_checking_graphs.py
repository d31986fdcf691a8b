"""`check_rules`, `shrink` and `bisect` on graphs, with patterns and encoded data."""

from array import array
from types import SimpleNamespace
from typing import Annotated

import pytest
from toy_language import accused

from srdatalog.ir.core import (
    Compiler,
    Dialect,
    Encoded,
    Op,
    PassDriver,
    children,
    fold,
    operation,
    pattern,
    rewrite,
    select,
    walk,
)
from srdatalog.testing import bisect, check_rules, shrink

Weights = Annotated[array, Encoded(encode=tuple, decode=lambda items: array("q", items))]


class Tensor(Op):
    pass


@pytest.fixture
def g():
    nn = Dialect(name="nn", graph=True)

    @operation(nn)
    class Input(Tensor):
        pass

    @operation(nn)
    class Const(Tensor):
        weights: Weights

    @operation(nn)
    class Neg(Tensor):
        x: Tensor

    @operation(nn, commutative=("a", "b"))
    class Add(Tensor):
        a: Tensor
        b: Tensor

    def meaning(root):
        def value(op, operands):
            own = sum(op.weights) if isinstance(op, Const) else 3 * isinstance(op, Input)
            if type(op).__name__ == "Sub":
                return operands[0] - operands[1]
            return -operands[0] if isinstance(op, Neg) else own + sum(operands)

        return fold(root, value)

    def check(**options):
        defaults = {"seeds": [Const(array("q", [1, 2]))], "solver": False, "effort": 0.05}
        return check_rules(g.driver, g.plan(), root=Tensor, meaning=meaning, **defaults | options)

    (compiler := Compiler()).register_dialect(nn)
    g = SimpleNamespace(nn=nn, driver=PassDriver(compiler), meaning=meaning, check=check)
    g.plan = lambda: g.driver.plan(["nn"])
    vars(g).update({cls.__name__: cls for cls in nn.ops})
    return g


def doubled(g, times, op):
    for _ in range(times):
        op = g.Add(op, op)
    return op


def users(root, op):
    return sum(x is op for each in walk(root) for x in children(each))


@pytest.mark.parametrize("seed", range(3))
def test_a_rule_that_is_wrong_only_for_a_node_with_two_users(g, seed):
    @rewrite(g.nn, g.Neg)
    def cancel(op, ctx):
        if isinstance(op.x, g.Neg):
            return op.x.x if ctx.users(op.x) == 1 else op.x
        return None

    [finding] = g.check(seed=seed, effort=1).findings
    assert len(list(walk(finding.program))) == 4
    assert any(users(finding.program, op) == 2 for op in select(finding.program, g.Neg))


@pytest.mark.thorough
def test_a_seed_with_2_to_the_60_paths(g):
    rewrite(g.nn, g.Neg, name="drop")(lambda op, ctx: op.x)
    [finding] = g.check(seeds=[doubled(g, 60, g.Neg(g.Input()))]).findings
    assert finding.program == g.Neg(g.Input())


def test_a_right_rule_passes_on_such_a_seed(g):
    rewrite(g.nn, g.Neg)(lambda op, ctx: op.x.x if isinstance(op.x, g.Neg) else None)
    assert g.check(seeds=[doubled(g, 60, g.Neg(g.Neg(g.Input())))]).ok


def test_shrinking_keeps_the_users_that_the_failure_needs(g):
    shared = g.Neg(doubled(g, 100, g.Const(array("q", [7]))))
    program = g.Add(g.Neg(g.Add(shared, g.Input())), doubled(g, 3, g.Add(g.Input(), shared)))
    found = shrink(program, lambda p: any(users(p, op) > 1 for op in select(p, g.Neg)))
    assert isinstance(found, g.Add) and found.a is found.b and len(list(walk(found))) == 3


def test_bisect_names_a_rule_in_a_graph_with_2_to_the_200_paths(g):
    rewrite(g.nn, g.Input, name="right")(lambda op, ctx: g.Neg(g.Const(array("q", [-3]))))
    rewrite(g.nn, g.Neg, name="wrong")(lambda op, ctx: op.x)
    program = doubled(g, 200, g.Input())
    found = bisect(g.driver, program, g.plan(), lambda p: g.meaning(p) == 3 * 2**200)
    assert (found.rule, found.step, found.exact) == ("nn:wrong:Neg", 2, True)
    assert "nn:wrong:Neg breaks" in str(found)


def test_an_encoded_field_takes_its_values_from_the_seeds_and_from_data(g):
    rewrite(g.nn, g.Const, name="long")(lambda op, ctx: g.Input() if op.weights[2:] else None)
    long = array("q", [5, 6, 7])
    assert g.check().never_fired == ("nn:long:Const",)
    for options in ({"seeds": [g.Neg(g.Const(long))]}, {"data": {"Const.weights": [long]}}):
        assert [x.program for x in g.check(**options).findings] == [g.Const(long)]
    with pytest.raises(ValueError, match=r"Const.weights is Encoded, so no value can be made up"):
        g.check(seeds=[])


@pytest.mark.parametrize("seed", range(3))
def test_the_holes_of_a_pattern_are_filled(g, seed):
    add, neg = g.Add, g.Neg

    @pattern
    def deep(x: Tensor, y: Tensor, c: g.Const):
        return add(neg(add(neg(add(x, c)), neg(neg(y)))), neg(add(add(y, y), neg(x))))

    rewrite(g.nn, deep, name="wrong")(lambda op, ctx, x, y, c: x)
    assert accused(g.check(seed=seed)) == {"wrong": "changes-meaning"}


def test_an_op_that_is_wrongly_declared_commutative_is_a_problem(g):
    rewrite(g.nn, g.Neg)(lambda op, ctx: op.x.x if isinstance(op.x, g.Neg) else None)
    assert g.check().ok

    @operation(g.nn, commutative=("a", "b"))
    class Sub(Tensor):
        a: Tensor
        b: Tensor

    [problem] = g.check().problems
    assert problem.startswith("nn.Sub is declared commutative, but these two differ in meaning")
