"""Graph dialects as text, and comparing how programs share their nodes."""

import random

import pytest
from core_toys import driver_of, nest

from srdatalog.ir.core import (
    Dialect,
    FormatError,
    Op,
    children,
    format_ir,
    operation,
    parse_ir,
)
from srdatalog.ir.core._ops import same_sharing
from srdatalog.testing import assert_ir_equal

NN, FN = Dialect("nn", graph=True), Dialect("fn")


@operation(NN)
class In(Op):
    name: str = "x"


@operation(NN)
class Add(Op):
    a: Op
    b: Op


@operation(FN)
class Func(Op):
    name: str
    body: tuple[Op, ...]


COMPILER = driver_of(NN, FN).compiler
X = In()
TWICE = Add(X, X)
FLAT = """\
%1 = nn.In()
%2 = nn.Add(a=%1, b=%1)
%3 = nn.In(name='y')
nn.Add(a=%2, b=%3)"""
MIXED = """\
fn.Func(name='module')
  body:
    fn.Func(name='f')
      %1 = nn.In()
      %2 = nn.Add(a=%1, b=%1)
      %3 = nn.Add
        a: %2
        b: fn.Func(name='inner')
          %4 = nn.In(name='y')
          body:
            %4
      body:
        %3
    fn.Func(name='g', body=[%2])"""


@pytest.mark.parametrize(
    ("text", "program"),
    [
        (FLAT, Add(TWICE, In("y"))),
        (
            MIXED,
            Func(
                "module", (Func("f", (Add(TWICE, Func("inner", (In("y"),))),)), Func("g", (TWICE,)))
            ),
        ),
    ],
    ids=["flat", "mixed"],
)
def test_each_node_has_a_line_above_its_users(text, program):
    assert format_ir(program) == text
    assert_ir_equal(parse_ir(text, COMPILER), program)


def test_the_text_is_linear_in_the_nodes():
    program = nest(3000, X, lambda x: Add(x, Add(x, X)))
    lines = (text := format_ir(program)).splitlines()
    assert len(lines) == 6001 and max(map(len, lines)) < 40
    assert_ir_equal(parse_ir(text, COMPILER), program)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (FLAT.rpartition("\n")[0], "3:1: the text ends with a definition"),
        (FLAT.replace("b=%3", "b=%1"), "3:1: %3 is never used"),
        (FLAT.replace("%3", "%2"), "3:1: %2 is defined twice"),
        (FLAT.replace("a=%1", "a=%3"), "2:15: %3 is not defined"),
        (FLAT + "\n%4 = nn.In()", "5:1: a file holds one op"),
        ("%1 = nn.In()\n%1", "2:1: expected the name of a field, or = after %1"),
    ],
    ids=lambda value: value[-20:],
)
def test_a_text_that_would_lose_a_node_is_refused(text, message):
    with pytest.raises(FormatError, match=f"^f.ir:{message}"):
        parse_ir(text, COMPILER, file="f.ir")


def test_assert_ir_equal_compares_the_sharing_of_nodes_only():
    with pytest.raises(AssertionError, match="at a and b: expected one node, but found two"):
        assert_ir_equal(Add(In(), In()), TWICE)
    with pytest.raises(
        AssertionError, match=r"at \[1\] and \[0\]: expected two nodes, but found one"
    ):
        assert_ir_equal([X, X], [X, In()])
    shared, apart = Func("f", (f := Func("g", (X,)), f)), Func("f", (f, Func("g", (X,))))
    assert_ir_equal(shared, apart)
    assert not same_sharing(shared, apart, every_op=True)


def test_same_sharing_agrees_with_numbering_every_position():
    def numbering(root, every_op):
        numbers, found = {}, [root]
        for op in found:
            found += children(op)
        counted = [op for op in found if every_op or not isinstance(op, Func)]
        return [numbers.setdefault(id(op), len(numbers)) for op in counted]

    def variant(op, copies):
        """An equal op, which reuses the original, an earlier copy, or neither."""
        if chance.random() < (0.85 if id(op) in copies else 0.25):
            return copies.get(id(op), op)
        operands = tuple(variant(x, copies) for x in children(op))
        copies[id(op)] = Func("f", operands) if isinstance(op, Func) else type(op)(*operands)
        return copies[id(op)]

    chance, verdicts = random.Random(0), []
    for _ in range(400):
        ops = [In(), In()]
        for _ in range(4):
            pair = chance.choices(ops, k=2)
            ops.append(Add(*pair) if chance.random() < 0.7 else Func("f", tuple(pair)))
        one, other = ops[-1], variant(ops[-1], {})
        assert one == other
        for every_op in (False, True):
            verdicts.append(numbering(one, every_op) == numbering(other, every_op))
            assert same_sharing(one, other, every_op=every_op) == verdicts[-1]
    assert 100 < sum(verdicts) < 700
