"""Ops as immutable values, their field types, and the ways to walk them."""

import copy
import dataclasses
import enum
import pickle
import sys
import types
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Annotated, Any, ClassVar, Literal, NamedTuple, NewType

import pytest
from core_toys import Add, Block, Const, Data, Expr, Neg, Return, Var, driver_of, good

from srdatalog.ir.core import (
    Dialect,
    Location,
    Op,
    Opaque,
    RegistrationError,
    children,
    operation,
    rewrite,
    walk,
    walk_paths,
)

PLACE = Location("f.calc", 3, 4)


class Colour(enum.Enum):
    RED = 1


@dataclass(frozen=True)
class Shape:
    sizes: tuple[int, ...]


class Pair(NamedTuple):
    a: int
    b: str


@dataclass
class Mutable:
    x: int


@dataclass(frozen=True)
class Leaky:
    x: list[int]


@dataclass(frozen=True)
class Hiding:
    x: Op


def op_with(annotation, dialect):
    body = {"__annotations__": {"x": annotation}, "__module__": __name__}
    return operation(dialect)(types.new_class("Holder", (Op,), {}, lambda ns: ns.update(body)))


@pytest.mark.parametrize(
    ("annotation", "right", "wrong"),
    [
        (int, 1, "1"),
        (float, 1, None),
        (bool, True, 1),
        (bytes, b"", ""),
        (str | None, None, 0),
        (Fraction, Fraction(1, 2), 0.5),
        (Colour, Colour.RED, 1),
        (Literal["a", 1], 1, True),
        (NewType("Name", str), "a", 1),
        (tuple[int, ...], (1, 2), [1, 2]),
        (tuple[int, str], (1, "a"), (1, "a", 2)),
        (tuple[tuple[str, int], ...], (("a", 1),), (("a", "b"),)),
        (frozenset[str], frozenset("a"), {"a"}),
        (Shape, Shape((1,)), Shape([1])),
        (Pair, Pair(1, "b"), Pair(1, 2)),
        (object, (1, Shape(())), (1, [])),
        (Any, "a", Const(1)),
        (Op, Const(1), None),
        (Expr | None, None, Block(())),
        (Const | Var, Var("x"), Neg(Var("x"))),
        (tuple[Expr, ...], (Const(1),), (Const(1), None)),
        (tuple[Op, ...], (), [Const(1)]),
        (tuple[Op | None, ...], (None, Const(1)), Const(1)),
        (tuple[Op, ...] | None, None, (1,)),
        (tuple[Const, Var], (Const(1), Var("x")), (Var("x"), Const(1))),
    ],
    ids=str,
)
def test_field_types_are_verified(annotation, right, wrong):
    dialect = Dialect("d")
    calc = Dialect("calc", [Block, Const, Neg, Var])
    cls, driver = op_with(annotation, dialect), driver_of(dialect, calc)
    assert driver.verify(cls(right)).ok
    (error,) = (x for x in driver.verify(cls(wrong)).diagnostics if x.severity == "error")
    assert (error.code, error.op_name, error.path) == ("field-type", "d.Holder", "")


@pytest.mark.parametrize(
    "annotation",
    [
        *(list, list[Op], dict[str, int], set[int], bytearray, Sequence[Op], Callable[[], int]),
        *(Mutable, Leaky, tuple[list[int], ...], list[int] | None, "list[Op]"),
        *(frozenset[Op], frozenset[Hiding], Mapping[Op, int], tuple[Annotated[list, Opaque], ...]),
    ],
    ids=str,
)
def test_field_types_that_are_refused(annotation):
    with pytest.raises(RegistrationError, match=r"field Holder\.x"):
        op_with(annotation, Dialect("d"))


def test_an_op_is_a_small_frozen_dataclass():
    op = Add(Const(1), rhs=Var("x"))
    assert dataclasses.replace(op, lhs=op.rhs) == Add(Var("x"), Var("x"))
    assert Add.__match_args__ == ("lhs", "rhs")
    assert sys.getsizeof(op) <= 96 and not hasattr(op, "__dict__")
    for change in (lambda: setattr(op, "other", 1), lambda: delattr(op, "lhs")):
        with pytest.raises(AttributeError, match="immutable"):
            change()


def test_location_is_keyword_only_and_outside_equality():
    here = Const(1, location=PLACE)
    assert (Const(1).location, here.location, str(PLACE)) == (None, PLACE, "f.calc:3:4")
    assert (here, hash(here), repr(here)) == (Const(1), hash(Const(1)), "Const(value=1)")
    with pytest.raises(TypeError):
        Const(1, PLACE)


def test_equality_and_repr_are_those_of_a_dataclass():
    ops = [Const(1), Const(2), Data(1), Neg(Const(1)), Return(), Return(Const(1)), Block(())]
    ops += [Block((Const(1),)), Block((Const(1), Const(2))), Block((Const(2), Const(1)))]
    for one in ops:
        twin = eval(repr(one))
        assert [other for other in ops if other == twin] == [one]
        assert hash(twin) == hash(one)


@pytest.mark.parametrize(
    "clone", [copy.copy, copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))]
)
def test_copies_keep_sharing_and_locations(clone):
    shared = Neg(Data(Pair(1, "b")), location=PLACE)
    result = clone(Block((shared, shared, Return())))
    assert result == Block((shared, shared, Return()))
    assert result.body[0] is result.body[1] and result.body[0].location == PLACE


def test_what_a_dataclass_may_declare():
    dialect = Dialect("d")

    @operation(dialect)
    class Base(Op):
        arity: ClassVar[int] = 1
        self: int

        def describe(self):
            return "base"

    @operation(dialect)
    class Rich(Base):
        op: tuple[Op, ...] = field(default_factory=tuple)
        note: str = field(default="", compare=False, repr=False, kw_only=True)
        size: int = field(init=False)

        def __post_init__(self):
            object.__setattr__(self, "size", len(self.op))

        def describe(self):
            return f"rich {super().describe()}"

    assert dialect.ops == [Base, Rich]
    assert Rich(1, note="a") == Rich(self=1, note="b") != Base(1)
    assert (repr(Rich(1)), Rich(1).describe()) == ("Rich(self=1, op=(), size=0)", "rich base")
    rewrite(dialect, Base)(lambda op, ctx: [] if op.self == 0 else None)
    driver = driver_of(dialect)
    assert good(driver.execute(Rich(1, (Base(0), Base(2))), driver.plan(("d",)))).size == 1


def test_plain_dataclasses_are_ops_too():
    @dataclass(frozen=True, slots=True)
    class Leaf(Op):
        value: int

    @dataclass(frozen=True, slots=True)
    class Node(Op):
        leaves: tuple[Leaf, ...]

    dialect = Dialect(name="d", ops=[Leaf, Node])
    rewrite(dialect, Leaf)(lambda op, ctx: Leaf(0))
    driver = driver_of(dialect)
    result = driver.run(Node((Leaf(1, location=PLACE),)), driver.plan(("d",)))
    assert (result, result.leaves[0].location) == (Node((Leaf(0),)), PLACE)


@pytest.mark.parametrize(
    ("source", "problem"),
    [
        ("class X: ...", "is not a subclass of Op"),
        ("class X(Op):\n location: int", "already has a field named location"),
        ("class X(Op):\n a: int = 0\n b: int", "without a default follows"),
        ("class X(Op):\n a: tuple[int, ...] = []", "mutable default"),
        ("class X(Op):\n a: dataclasses.InitVar[int]", "InitVar"),
        ("class Const(Op): ...", "already has an op named Const"),
        ("class X(Undecorated): ...", "Undecorated declares the field lhs, but is no dataclass"),
    ],
)
def test_malformed_op_classes(source, problem):
    class Undecorated(Op):
        lhs: Op

    names = {**globals(), "Undecorated": Undecorated, "D": Dialect("d", [Const])}
    with pytest.raises(RegistrationError, match=problem):
        exec(f"@operation(D)\n{source}", names)
    assert names["D"].ops == [Const]


def test_walks():
    x = Var("x")
    add = Add(x, x)
    root = Block((add, Return(), Return(add)))
    assert (children(root), children(add), children(Return())) == (root.body, (x, x), ())
    assert list(map(id, walk(root))) == list(map(id, (root, add, x, *root.body[1:])))
    positions = list(walk_paths(root))
    assert [position.path for position in positions] == [
        *("", "body[0]", "body[0].lhs", "body[0].rhs", "body[1]", "body[2]"),
        *("body[2].value", "body[2].value.lhs", "body[2].value.rhs"),
    ]
    assert list(positions[3].ancestors()) == [(add, "rhs", None), (root, "body", 0)]
    assert (positions[3].op, positions[3].parent, positions[0].parent) == (x, add, None)


def test_super_compares_and_hashes_alike_whatever_ran_before():
    dialect = Dialect("tags")

    @operation(dialect)
    class Base(Op):
        operand: Op

    @operation(dialect)
    class Tagged(Base):
        tag: str

        def __eq__(self, other):
            return super().__eq__(other)

        def __hash__(self):
            return super().__hash__()

    def answers():
        one, same, other = (Tagged(Const(1), tag) for tag in "aab")
        return one == same, one == other, hash(one)

    first = answers()
    assert {Base(Const(1)), Base(Const(1))} == {Base(Const(1))}
    assert answers() == first == (True, False, first[2])
