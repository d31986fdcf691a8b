from collections.abc import Mapping
from dataclasses import dataclass
from random import Random
from typing import Annotated, NamedTuple

import pytest
from annotated_types import Ge, MinLen

from srdatalog.ir.core import (
    Binds,
    Compiler,
    Dialect,
    Location,
    Namespace,
    Op,
    Opaque,
    PassDriver,
    Refers,
    fold,
    operation,
    select,
    walk,
)
from srdatalog.testing import assert_ir_equal, shrink
from srdatalog.testing.shrinking import Shrinker

TOY, VARS = Dialect(name="toy"), Namespace(name="variable")


class Expr(Op):
    pass


class Statement(Op):
    pass


@operation(TOY)
class Num(Expr):
    value: int


@operation(TOY)
class Text(Expr):
    value: str | bytes | float | frozenset[int]


@operation(TOY)
class Var(Expr):
    name: Annotated[str, Refers(VARS)]


@operation(TOY)
class Neg(Expr):
    operand: Expr


@operation(TOY)
class Add(Expr):
    lhs: Expr
    rhs: Expr


@operation(TOY)
class Let(Expr):
    name: Annotated[str, Binds(VARS, over=("body",), value="value")]
    value: Expr
    body: Expr


@operation(TOY)
class Lambda(Expr):
    name: Annotated[str, Binds(VARS, over=("body",))]
    body: Expr


@operation(TOY)
class Many(Expr):
    items: tuple[Expr, ...]


class When(NamedTuple):
    test: Expr
    then: Expr


@dataclass(frozen=True)
class Key:
    by: Expr
    descending: bool


@operation(TOY)
class Table(Expr):
    columns: Mapping[str, tuple[tuple[Expr, Expr], ...]]
    whens: tuple[When, ...] = ()
    key: Key | None = None


@operation(TOY)
class Bounded(Expr):
    width: Annotated[int, Ge(8)]
    items: Annotated[tuple[Expr, ...], MinLen(2)]


@operation(TOY)
class Scale(Expr):
    factor: Num
    operand: Expr

    def __post_init__(self):
        if not self.factor.value:
            raise ValueError("a factor of 0")


@operation(TOY)
class Foreign(Expr):
    handle: Annotated[object, Opaque]


@operation(TOY)
class Define(Statement):
    name: Annotated[str, Binds(VARS, over="following", value="value")]
    value: Expr


@operation(TOY)
class Print(Statement):
    value: Expr


@operation(TOY)
class Block(Statement):
    body: tuple[Statement, ...]


@operation(TOY)
class Program(Op):
    body: tuple[Statement, ...]


COMPILER = Compiler()
COMPILER.register_dialect(TOY)
DRIVER = PassDriver(COMPILER)
BAD = Num(13)


def has(cls):
    return lambda program: any(select(program, cls))


def has_bad(program):
    return any(op.value == 13 for op in select(program, Num))


def total(program):
    return fold(program, lambda op, parts: op.value if isinstance(op, Num) else sum(parts))


def depth(program):
    return fold(program, lambda op, parts: 1 + max(parts, default=0))


def shrunk(program, still_fails, *, at_most=2000):
    """Shrink with few questions, each about a valid program."""
    asked, invalid = [], []

    def fails(candidate):
        asked.append(None)
        if len(asked) > at_most:
            pytest.fail(f"over {at_most} candidates")
        invalid.extend(DRIVER.verify(candidate).diagnostics)
        return still_fails(candidate)

    result = shrink(program, fails)
    assert not invalid
    assert still_fails(result)
    return result


def chain(length, op):
    for _ in range(length):
        op = Neg(op)
    return op


def doubled(times, op):
    for _ in range(times):
        op = Add(op, op)
    return op


def test_a_deep_program_is_halved():
    program = chain(3000, Add(BAD, chain(3000, Num(1))))
    assert shrunk(program, has_bad, at_most=150) == BAD


def test_a_fault_that_needs_depth_keeps_no_more():
    assert shrunk(chain(2000, Num(5)), lambda p: depth(p) > 30) == chain(30, Num(0))


def test_a_wide_program_is_halved():
    items = [Num(n) for n in range(3000)]
    found = shrunk(Many(tuple(items)), lambda p: {13, 2900} <= {x.value for x in select(p, Num)})
    assert found == Many((BAD, Num(2900)))


def test_scattered_items_go_in_one_pass():
    def has_the_even_ones(program):
        return isinstance(program, Text) and set(range(0, 200, 2)) <= program.value

    found = shrunk(Text(frozenset(range(200))), has_the_even_ones, at_most=1000)
    assert found == Text(frozenset(range(0, 200, 2)))


def test_a_graph_with_2_to_the_200_paths():
    assert shrunk(doubled(200, Add(Num(1), BAD)), has_bad, at_most=40) == BAD


@pytest.mark.slow
def test_a_fault_that_needs_the_sharing_keeps_it():
    found = shrunk(doubled(200, Neg(Num(3))), lambda p: total(p) > 2**40, at_most=5000)
    assert len(list(walk(found))) <= 42
    assert not has(Neg)(found)


def test_a_shared_op_is_replaced_only_by_what_fits_all_its_places():
    shared = Num(7)
    program = Scale(shared, doubled(10, Add(shared, Many((Var("x"), shared)))))
    found = shrunk(Lambda("x", program), lambda p: has(Scale)(p) and depth(p) > 9)
    assert depth(found) == 10


def test_ops_in_mappings_records_and_nested_tuples():
    pairs = tuple((Num(n), Neg(Num(n + 1))) for n in range(0, 20, 2))
    whens = (When(Num(1), Num(2)), When(Neg(Num(3)), Add(Num(4), Num(77))))
    table = Table({"first": pairs[:3], "second": pairs}, whens, Key(Neg(Num(99)), True))

    def needs(*values):
        return lambda p: isinstance(p, Table) and set(values) <= {x.value for x in select(p, Num)}

    assert_ir_equal(shrunk(table, needs(13)), Table({"a": ((Num(0), BAD),)}))
    assert_ir_equal(shrunk(table, needs(77)), Table({}, (When(Num(0), Num(77)),)))
    assert_ir_equal(shrunk(table, needs(99)), Table({}, (), Key(Num(99), False)))


def test_binders_stay_with_their_references():
    body = Lambda("arg", Add(Neg(Var("second")), Add(Var("arg"), Var("first"))))
    program = Let("first", Num(4), Let("second", Add(Var("first"), Num(2)), body))
    assert shrunk(program, lambda p: has(Lambda)(p) and has(Var)(p)) == Lambda("a", Var("a"))


def test_a_long_chain_of_bindings_is_halved():
    body = Var("x999")
    for n in reversed(range(1, 1000)):
        body = Let(f"x{n}", Add(Var(f"x{n - 1}"), BAD if n == 600 else Num(1)), body)
    assert shrunk(Let("x0", Num(1), body), has_bad, at_most=200) == BAD


def test_a_long_chain_of_definitions_is_halved():
    values = (Add(Var(f"x{n}"), BAD if n == 600 else Num(1)) for n in range(1000))
    rest = (Define(f"x{n}", value) for n, value in enumerate(values, 1))
    found = shrunk(Program((Define("x0", Num(1)), *rest)), has_bad, at_most=200)
    assert found == Program((Define("a", BAD),))


def test_statements_leave_their_block_together_and_the_root_stays():
    inner = Define("long", BAD), Print(Num(2)), Print(Neg(Var("long")))
    program = Program((Print(Num(1)), Block((Define("other", Num(3)), Block(inner)))))
    found = shrunk(program, lambda p: has_bad(p) and has(Var)(p))
    assert found == Program((Define("a", BAD), Print(Var("a"))))


def test_equal_operands_shrink_together():
    def twin():
        return Neg(Add(Num(40), Num(2)))

    found = shrunk(Add(twin(), twin()), lambda p: isinstance(p, Add) and p.lhs == p.rhs)
    assert found == Add(Num(0), Num(0))


def test_bounds_and_an_ops_own_checks_hold():
    bounded = Bounded(64, (Num(1), Num(2), Num(3)))
    assert shrunk(bounded, has(Bounded)) == Bounded(8, (Num(0), Num(0)))
    assert shrunk(Scale(Num(9), Num(9)), has(Scale)) == Scale(Num(1), Num(0))


@pytest.mark.parametrize(
    ("value", "holds", "least"),
    [
        ("a needle here", lambda x: "dl" in x, "dl"),
        (b"abc\0def", lambda x: b"\0" in x, b"\0"),
        (123.456, lambda x: 100 < x < 200, 123.0),
    ],
)
def test_data_shrinks(value, holds, least):
    assert shrunk(Text(value), lambda p: holds(p.value)) == Text(least)


@pytest.mark.parametrize("limit", [1, 2, 3, 100, 12345, -1, -77])
def test_a_number_reaches_its_limit(limit):
    assert shrunk(Num(limit * 1000), lambda p: p.value / limit >= 1) == Num(limit)


def test_a_huge_number_comes_to_an_end():
    assert shrunk(Num(10**50), lambda p: p.value > 10**40, at_most=20_000).value < 10**40 * 1.001


def test_an_opaque_value_and_a_location_are_kept():
    handle, place = (Num(1), []), Location("a.toy", 3, 1)
    found = shrunk(Neg(Many((Foreign(handle), Neg(Num(2), location=place)))), has(Foreign))
    assert found.handle is handle
    found = shrunk(Many((Neg(Num(2), location=place),)), has(Neg))
    assert (found, found.location) == (Neg(Num(0)), place)


def test_an_invalid_program_shrinks_too():
    def fails_with(code):
        return lambda p: any(d.code == code for d in DRIVER.verify(p).diagnostics)

    assert shrink(Neg(Add(Num(1), Var("loose"))), fails_with("unbound-name")) == Var("a")
    assert shrink(Add(Num(1), Neg(Neg([2]))), fails_with("field-type")) == Neg([2])


def random_program(random, size, names=()):
    if size < 2:
        return Var(random.choice(names)) if names and random.random() < 0.5 else Num(size + 40)
    left, name = random.randrange(1, size), random.choice("xyz")
    first = random_program(random, left, names)
    if random.random() < 0.3:
        return Let(name, first, random_program(random, size - left, (*names, name)))
    second = random_program(random, size - left, names)
    return random.choice(
        [Add(first, second), Many((first, Neg(second))), Table({name: ((first, second),)})]
    )


@pytest.mark.parametrize("seed", range(8))
def test_any_program_ends_at_the_least_one(seed):
    program = Add(Neg(Num(5)), random_program(Random(seed), 15 * (seed + 1)))
    assert shrunk(program, has(Neg)) == Neg(Num(0))


def test_a_candidate_on_which_the_predicate_raises_does_not_fail():
    assert shrink(Add(Num(6), Num(3)), lambda p: p.lhs.value // p.rhs.value > 1) == Add(
        Num(2), Num(1)
    )


@pytest.mark.parametrize("limit", [{"budget": 0}, {"until": lambda: True}])
def test_a_spent_shrinker_returns_what_it_has(limit):
    program, shrinker = Neg(BAD), Shrinker(has_bad, **limit)
    assert (shrinker.shrunk(program), shrinker.is_spent) == (program, True)


@pytest.mark.parametrize(
    ("arguments", "error", "text"),
    [
        (([BAD], has_bad), TypeError, "expected an op"),
        ((BAD, True), TypeError, "not a function"),
        ((Num(1), has_bad), ValueError, "does not hold"),
    ],
)
def test_a_wrong_call_is_refused(arguments, error, text):
    with pytest.raises(error, match=text):
        shrink(*arguments)
