"""`format_ir`, `dump_ir` and `load_ir`."""

import enum
import json
from dataclasses import dataclass, field
from decimal import Decimal
from fractions import Fraction
from typing import NamedTuple

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from srdatalog.ir.core import (
    Compiler,
    Dialect,
    FormatError,
    Location,
    Op,
    dump_ir,
    format_ir,
    load_ir,
    operation,
    walk,
)
from srdatalog.testing import assert_ir_equal

T = Dialect(name="t")


class Kind(enum.Enum):
    ODD = object()


class Access(enum.Flag):
    READ = 1
    WRITE = 2


class Span(NamedTuple):
    start: int
    end: int


@dataclass(frozen=True)
class Type:
    pass


@dataclass(frozen=True)
class Pointer(Type):
    to: Type
    access: Access = Access.READ


@operation(T)
class Leaf(Op):
    value: object = None


@operation(T)
class Typed(Op):
    what: Kind | Span | Type


@operation(T)
class Node(Op):
    first: Op | None
    rest: tuple[Op, ...] = ()
    count: int = field(default=0, kw_only=True)


COMPILER = Compiler()
COMPILER.register_dialect(T)


def again(program):
    return load_ir(dump_ir(program), COMPILER)


SCALARS = st.one_of(
    st.none(),
    st.booleans(),
    st.integers(),
    st.floats(),
    st.text(),
    st.binary(),
    st.fractions(),
    st.frozensets(st.integers()),
)
DATA = st.recursive(SCALARS, lambda inner: st.lists(inner, max_size=3).map(tuple), max_leaves=4)
PROGRAMS = st.recursive(
    DATA.map(Leaf),
    lambda inner: st.builds(Node, st.none() | inner, st.lists(inner, max_size=3).map(tuple)),
    max_leaves=8,
)


@settings(max_examples=60, deadline=None)
@given(PROGRAMS)
def test_any_program_comes_back(program):
    assert_ir_equal(again(program), program)
    assert format_ir(again(program)) == format_ir(program)


@pytest.mark.parametrize(
    "op",
    [
        *map(Leaf, [-(10**5000), "\udcff", 1 - 2j, Decimal("1.10"), Fraction(1, 3), -0.0]),
        *map(Typed, [Kind.ODD, Span(1, 2), Pointer(Pointer(Type(), Access(3)), Access(0))]),
    ],
    ids=lambda op: type(op).__name__,
)
def test_every_kind_of_data_comes_back(op):
    assert_ir_equal(again(op), op)
    assert format_ir(again(op)) == format_ir(op)


def test_sharing_and_locations_are_kept():
    program = Leaf(1, location=Location("a.t", 2, 3))
    for _ in range(200):
        program = Node(program, (program,))
    ops = list(walk(again(program)))
    assert (len(ops), ops[-1].location) == (201, Location("a.t", 2, 3))
    assert len(format_ir(program).splitlines()) == 601


@pytest.mark.slow
def test_there_is_no_depth_limit():
    program = Leaf()
    for _ in range(5_000):
        program = Node(program)
    assert again(program) == program
    assert max(map(len, format_ir(program).splitlines())) < 200


def test_data_that_could_not_be_read_back_is_not_written():
    deep = Type()
    for _ in range(99):
        deep = Pointer(deep)
    assert again(Typed(deep)) == Typed(deep)
    with pytest.raises(FormatError, match="deeper than the limit of 100"):
        dump_ir(Typed(Pointer(deep)))
    with pytest.raises(FormatError, match=r"cannot store t\.Leaf"):
        dump_ir(Leaf([1]))


def test_the_printed_form():
    shared = Node(Leaf("x"), count=2)
    assert format_ir(Node(shared, (Leaf(), shared, Typed(Kind.ODD)))).splitlines() == [
        "t.Node",
        "  first: %1 = t.Node(first=t.Leaf(value='x'), count=2)",
        "  rest:",
        "    t.Leaf()",
        "    %1",
        "    t.Typed(what=Kind.ODD)",
    ]
    assert format_ir(Leaf(location=Location("a", 1, 2)), locations=True) == "t.Leaf() @ a:1:2"


@pytest.mark.parametrize(
    ("name", "fields", "message"),
    [
        ("t.Leef", {}, 'did you mean "t.Leaf"'),
        ("other.Leaf", {}, 'register the dialect "other"'),
        ("t.Leaf", {"valeu": 1}, 'did you mean "value"'),
        ("t.Node", {}, 'lacks its field "first"'),
        ("t.Node", {"first": 5}, "t.Node.first holds 5"),
        ("t.Node", {"first": None, "rest": [1]}, "t.Node.rest holds"),
        ("t.Node", {"first": None, "count": "1"}, "declared int"),
        ("t.Node", {"first": {"ref": 0}}, "not the number of an earlier op"),
        ("t.Leaf", {"value": {"record": ["Path", {}]}}, 'mentions a record "Path"'),
        ("t.Typed", {"what": {"enum": ["Kind", "EVEN"]}}, 'no member "EVEN"'),
        ("t.Leaf", {"value": {"set": "1"}}, "no value of this format"),
    ],
)
def test_a_wrong_row_is_refused(name, fields, message):
    text = json.dumps({"format_version": 1, "ops": [{"op": name, "fields": fields}]})
    with pytest.raises(FormatError, match=r"^p\.json: at ops\[0\]: ") as refusal:
        load_ir(text, COMPILER, file="p.json")
    assert message in str(refusal.value)
