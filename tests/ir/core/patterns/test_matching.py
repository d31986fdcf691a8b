"""What a pattern matches, and what its holes get."""

import copy
import dataclasses
import math
import pickle
from collections.abc import Mapping
from typing import Annotated, Literal

import numpy as np
import pytest
from core_formulas import (
    Add,
    Arm,
    Expr,
    Guard,
    In,
    Mix,
    Mode,
    Mul,
    Neg,
    Node,
    Num,
    Relu,
    Shapes,
    Sub,
    Sum,
)

from srdatalog.ir.core import Dialect, Encoded, Location, Op, operation, pattern
from srdatalog.ir.core._patterns.index import PatternIndex

ONE, TWO, THREE = Num(1), Num(2), Num(3)


def found(formula, op):
    """List the matches, and hold the index to them."""
    made = pattern(formula) if not hasattr(formula, "matches") else formula
    matches = list(made.matches(op))
    assert not matches or PatternIndex([made]).candidates(op) == (0,)
    return matches


def test_holes_come_in_the_order_of_the_parameters():
    assert found(lambda y, x: Sub(x, Neg(y)), Sub(ONE, Neg(TWO))) == [(TWO, ONE)]
    assert found(lambda y, x: Sub(x, Neg(y)), Sub(Neg(TWO), ONE)) == []
    assert found(lambda: Neg(ONE), Neg(Num(1, location=Location("f", 1, 1)))) == [()]


def test_a_hole_takes_what_its_annotation_allows():
    def formula(c: Num | Sub, n: Literal[1, 2]):
        return Sub(c, Num(n))

    assert found(formula, Sub(THREE, TWO)) == [(THREE, 2)]
    for other in (Sub(Neg(ONE), TWO), Sub(ONE, THREE), Sub(ONE, Num(True))):
        assert found(formula, other) == []


def test_an_annotation_reaches_into_containers():
    def numbers(many: tuple[Num, ...], named: Mapping[str, object]):
        return Shapes(many=many, named=named)

    assert found(numbers, Shapes(many=(ONE,), named={"a": TWO}))
    assert not found(numbers, Shapes(many=(ONE, Neg(ONE)), named={}))
    assert not found(numbers, Shapes(many=(ONE,)))


def test_a_hole_that_is_used_twice_takes_equal_values():
    assert found(lambda x: Sub(x, x), Sub(Neg(Num(1)), Neg(Num(1)))) == [(Neg(ONE),)]
    assert found(lambda x: Sub(x, x), Sub(ONE, TWO)) == []
    assert found(lambda n: Sub(Num(n), Num(n)), Sub(Num(0.0), Num(-0.0))) == []
    assert len(found(lambda n: Sub(Num(n), Num(n)), Sub(Num(math.nan), Num(float("nan"))))) == 1


@pytest.mark.parametrize("constant", [0, 0.0, -0.0, False, math.nan])
def test_constants_are_compared_as_ops_are(constant):
    values = [0, 0.0, -0.0, False, float("nan")]
    matched = [repr(x) for x in values if found(lambda: Num(constant), Num(x))]
    assert matched == [repr(constant)]


def test_a_subclass_is_another_op():
    @operation(Dialect(name="more"))
    class SaturatingAdd(Add): ...

    assert found(lambda x, y: Add(x, y), SaturatingAdd(ONE, TWO)) == []
    assert len(found(lambda x, y: SaturatingAdd(x, y), SaturatingAdd(ONE, TWO))) == 2


HANDLE = []


@pytest.mark.parametrize(
    ("formula", "others"),
    [
        (lambda x: Shapes(maybe=x), [Shapes(maybe=ONE, sizes=(1,))]),
        (lambda x: Shapes(maybe=Neg(x)), [Shapes()]),
        (lambda x: Shapes(many=(TWO, x)), [Shapes(many=(ONE, TWO)), Shapes(many=(TWO, ONE, ONE))]),
        (lambda x: Shapes(rows=(("a", x),)), [Shapes(rows=(("b", ONE),)), Shapes()]),
        (
            lambda x: Shapes(named={"a": x, "b": TWO}),
            [Shapes(named={"b": TWO, "a": ONE}), Shapes(named={"a": ONE}), Shapes()],
        ),
        (lambda x: Shapes(arms=(Arm(7, x),)), [Shapes(arms=(Arm(8, ONE),))]),
        (lambda x: Shapes(guard=Guard(x)), [Shapes()]),
        (lambda x: Shapes(x, mode=Mode.EXACT, sizes=(1, 2)), [Shapes(ONE, sizes=(1, 2))]),
        (lambda x: Shapes(x, handle=HANDLE), [Shapes(ONE, handle=[]), Shapes(ONE)]),
    ],
)
def test_every_shape_of_field(formula, others):
    assert found(formula, formula(ONE)) == [(ONE,)]
    assert pattern(formula)(ONE) == formula(ONE)
    for other in others:
        assert found(formula, other) == []


def test_holes_for_data_inside_containers():
    def formula(n, label, body, mode):
        return Shapes(sizes=(n, 2, n), arms=(Arm(label, body),), mode=mode)

    assert found(formula, formula(5, 6, ONE, Mode.EXACT)) == [(5, 6, ONE, Mode.EXACT)]
    assert found(formula, Shapes(sizes=(5, 2, 6), arms=(Arm(6, ONE),))) == []


def test_an_optional_hole_takes_none_unless_it_is_annotated():
    def present(x: Expr):
        return Shapes(maybe=x)

    assert (found(lambda x: Shapes(maybe=x), Shapes()), found(present, Shapes())) == ([(None,)], [])


def test_a_field_that_is_not_compared_is_ignored_unless_it_has_a_hole():
    op = Shapes(guard=Guard(ONE, "why"), comment="said")
    assert found(lambda x: Shapes(guard=Guard(x)), op) == [(ONE,)]
    assert found(lambda a, b: Shapes(guard=Guard(ONE, a), comment=b), op) == [("why", "said")]


def test_an_opaque_hole_that_is_used_twice_takes_one_object():
    def twice(handle: list):
        return Sub(Shapes(handle=handle), Shapes(handle=handle))

    assert found(twice, twice(HANDLE)) == [(HANDLE,)]
    assert found(twice, Sub(Shapes(handle=[]), Shapes(handle=[]))) == []
    assert found(twice, twice("no list")) == []


def test_encoded_values_are_compared_by_their_encoding_which_is_made_once():
    encoded = []

    def encode(array):
        encoded.append(array)
        return tuple(array.tolist())

    Array = Annotated[np.ndarray, Encoded(encode=encode, decode=np.array)]

    @operation(Dialect(name="arrays"))
    class Dense(Expr):
        weights: Array
        more: tuple[Array, ...] = ()

    def twice(w: Array):
        return Sub(Dense(w), Dense(np.array([0, 0]), (np.array([1]), w)))

    made, weights = pattern(twice), np.array([1, 2])
    op = Sub(Dense(weights), Dense(np.zeros(2, int), (np.array([1]), weights.copy())))
    encoded.clear()
    for _ in range(3):
        [(hole,)] = found(made, op)
    assert hole is weights and len(encoded) == len(set(map(id, encoded)))
    assert not found(made, Sub(Dense(weights), Dense(np.array([0, 0]), (np.array([1]), -weights))))
    assert not found(made, Sub(Dense(weights), Dense(np.array([0, 1]), (np.array([1]), weights))))


def test_commuting_fields_match_in_any_order_and_the_written_one_first():
    assert found(lambda x, y: Add(x, y), Add(ONE, TWO)) == [(ONE, TWO), (TWO, ONE)]
    assert found(lambda x: Neg(Add(Add(ONE, TWO), x)), Neg(Add(THREE, Add(TWO, ONE)))) == [(THREE,)]
    assert found(lambda x: Mix(ONE, x, TWO, THREE), Mix(THREE, ONE, ONE, TWO)) == [(ONE,)]
    assert found(lambda x: Mix(ONE, x, TWO, THREE), Mix(THREE, ONE, TWO, TWO)) == []
    assert found(lambda x: Sum((x, Neg(x), ONE)), Sum((ONE, Neg(TWO), TWO))) == [(TWO,)]


def test_equal_matches_come_once_unless_they_are_of_different_nodes():
    assert len(found(lambda x, y: Add(x, y), Add(Num(1), Num(1)))) == 1
    assert len(found(lambda x, y: Mul(x, y), Mul(In("a"), In("a")))) == 2


def test_the_first_of_very_many_matches_comes_at_once():
    wide = pattern(
        lambda a, b, c, d, e, f, g, h, i, j, k, m: Sum((a, b, c, d, e, f, g, h, i, j, k, m))
    )
    terms = tuple(map(Num, range(12)))
    assert next(wide.matches(Sum(terms))) == terms


def test_a_hole_may_take_a_very_deep_op():
    def chain():
        op = ONE
        for _ in range(20_000):
            op = Neg(op)
        return op

    assert len(found(lambda x: Add(x, x), Add(chain(), chain()))) == 1


@pattern(one_use=True)
def scaled(x: Node, y: Node) -> Mul:
    return Mul(Relu(x), y)


def test_one_use_is_about_users_outside_the_match():
    x = In("x")
    inner = Relu(x)
    assert found(scaled, Mul(x, inner)) == [(x, x)]  # What a hole takes may be shared.
    assert found(scaled, Mul(inner, Mul(inner, x))) == []
    assert list(scaled.matches(Mul(inner, x), lambda node: 2)) == []
    square = pattern(lambda x: Mul(Relu(x), Relu(x)), one_use=True)
    assert found(square, Mul(inner, inner)) == [(x,)]
    assert list(square.matches(Mul(inner, inner), lambda node: 3)) == []


def test_one_use_lets_constants_be_shared_and_asks_nothing_about_trees():
    def ask(node):
        raise AssertionError(node)

    with_constant = pattern(lambda x: Mul(x, Relu(In("k"))), one_use=True)
    assert len(list(with_constant.matches(Mul(In("x"), Relu(In("k"))), ask))) == 1
    shared = Neg(ONE)
    in_tree = pattern(lambda x, y: Sub(Neg(x), y), one_use=True)
    assert list(in_tree.matches(Sub(shared, Neg(shared)), ask)) == [(ONE, Neg(shared))]


def test_calling_a_pattern_builds_it_also_inside_another():
    @pattern
    def square(x: Node) -> Mul:
        inner = Relu(x)
        return Mul(inner, inner)

    built = square(In("x"))
    assert built == Mul(Relu(In("x")), Relu(In("x"))) and built.a is built.b
    assert found(lambda y: Relu(square(y)), Relu(built)) == [(In("x"),)]
    with pytest.raises(TypeError, match=r"takes \(x\), but got 2"):
        square(built, built)


def test_post_init_checks_and_derives_for_real_ops_only():
    @operation(Dialect(name="checked"))
    class Shift(Op):
        x: Op
        by: int
        depth: int = dataclasses.field(init=False)

        def __post_init__(self):
            object.__setattr__(self, "by", self.by % 8)
            if not isinstance(self.x, Num | Shift):
                raise TypeError("only numbers shift")
            object.__setattr__(self, "depth", getattr(self.x, "depth", 0) + 1)

    made = pattern(lambda x, n: Shift(Shift(x, -1), n))
    assert found(made, Shift(Shift(ONE, 7), 3)) == [(ONE, 3)]
    assert made(ONE, 3).depth == 2
    with pytest.raises(TypeError, match="only numbers"):
        made(Neg(ONE), 3)


def test_a_pattern_shows_its_formula():
    def formula(x, c: Num, n: int | None):
        return Sub(Shapes(x, named={"k": c}, arms=(Arm(n, ONE),), comment="c"), Add(x, Num(0.5)))

    assert str(pattern(formula)) == (
        "tree.Sub(tree.Shapes(maybe=x, named={'k': c}, arms=(Arm(label=n, body=tree.Num(1)),)), "
        "tree.Add(x, tree.Num(0.5))) where c: tree.Num, n: int | None"
    )
    assert str(scaled) == "graph.Mul(graph.Relu(x), y) where x: Node, y: Node; one use"
    assert (scaled.name, scaled.root, scaled.holes) == ("scaled", Mul, ("x", "y"))


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_a_pattern_is_frozen_and_can_be_copied(clone):
    with pytest.raises(AttributeError):
        scaled.one_use = False
    assert found(clone(pattern(lambda x, y: scaled(x, y))), Mul(In("y"), Relu(In("x")))) == [
        (In("x"), In("y"))
    ]
