"""`programs`: the generator as a Hypothesis strategy."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from enum import Enum
from typing import Annotated, Literal

import pytest
from annotated_types import Gt, Le, Len, MultipleOf, Predicate
from hypothesis import HealthCheck, find, given, settings
from toy_language import VARS, Toy

from srdatalog.ir.core import (
    Compiler,
    Dialect,
    Op,
    Opaque,
    PassDriver,
    VerificationError,
    free_names,
    operation,
    select,
    verifier,
    walk,
)
from srdatalog.testing import programs

QUICK = settings(
    max_examples=60, deadline=None, derandomize=True, database=None,
    suppress_health_check=list(HealthCheck),
)  # fmt: skip


def drawn(strategy):
    found = []
    QUICK(given(strategy)(lambda program: found.append(program)))()
    return found


def compiler_of(*classes):
    dialect, compiler = Dialect(name="d"), Compiler()
    for cls in classes:
        operation(dialect)(cls)
    compiler.register_dialect(dialect)
    return compiler, dialect


@pytest.mark.slow
def test_programs_are_well_scoped_and_pass_the_verifiers():
    t = Toy()

    @verifier(t.source)
    def no_zero_divisor(program):
        zeros = [op for op in select(program, t.Div) if op.rhs == t.Num(0)]
        return [VerificationError(op=op, message="zero") for op in zeros]

    found = drawn(programs(t.compiler, t.Main))
    ops = [op for program in found for op in walk(program)]
    assert all(t.driver.verify(program).ok and not free_names(program, VARS) for program in found)
    assert set(map(type, ops)) == set(t.source.ops)
    numbers = {op.value for op in ops if type(op) is t.Num}
    assert numbers & {-128, 127} and numbers <= set(range(-128, 128))
    assert any(isinstance(op, t.Add | t.Sub | t.Div) and op.lhs == op.rhs for op in ops)


class Colour(Enum):
    RED = 1
    BLUE = 2


@dataclass(frozen=True)
class Span:
    start: Annotated[int, Gt(0), Le(9)]
    day: date


@pytest.mark.slow
def test_programs_are_well_typed_and_within_their_bounds():
    class Node(Op):
        step: Annotated[int, MultipleOf(4), Gt(-9), Le(40)]
        share: Annotated[float, Gt(0), Le(1)]
        word: Annotated[str, Len(2, 4), Predicate(str.islower)]
        kind: Literal["x", 3] | Colour | None
        spans: Annotated[tuple[Span, ...], Len(1, 2)]
        below: Mapping[str, Op]

    compiler, dialect = compiler_of(Node)
    found = drawn(programs(compiler, *dialect.ops))
    nodes = [op for program in found for op in walk(program)]
    assert all(PassDriver(compiler).verify(program).ok for program in found)
    assert {op.step for op in nodes} <= set(range(-8, 41, 4))
    assert all(0 < op.share <= 1 and 2 <= len(op.word) <= 4 and op.word.islower() for op in nodes)
    assert {op.kind for op in nodes} == {"x", 3, Colour.RED, Colour.BLUE, None}
    assert {len(op.spans) for op in nodes} == {1, 2}
    assert all(0 < span.start <= 9 for op in nodes for span in op.spans)
    assert any(op.below for op in nodes)


@pytest.mark.thorough
def test_hypothesis_finds_a_small_program():
    t = Toy()
    found = find(programs(t.compiler, t.Expr), lambda x: any(select(x, t.Div)), settings=QUICK)
    assert len(list(select(found, t.Div))) == 1 and len(list(walk(found))) <= 5


@pytest.mark.thorough
def test_a_large_seed_shrinks_by_its_structure():
    class Leaf(Op):
        word: str
        number: int

    class Many(Op):
        items: tuple[Op, ...]

    def has_the_word(program):
        return any(getattr(op, "word", "") == "s" * 60 for op in walk(program))

    compiler, dialect = compiler_of(Leaf, Many)
    leaf, many = dialect.ops
    seed = many((leaf("a", 1), many((leaf("b", 2), many((leaf("s" * 60, 999), leaf("c", 3)))))))
    verifier(dialect)(lambda op: [] if has_the_word(op) else ["no word"])
    found = find(programs(compiler, many, seeds=[seed]), has_the_word, settings=QUICK)
    assert found == many((leaf("s" * 60, 0),))


@pytest.mark.slow
def test_an_opaque_field_takes_the_given_values():
    class Handle(Op):
        value: Annotated[object, Opaque]

    compiler, dialect = compiler_of(Handle)
    with pytest.raises(ValueError, match=r'pass data=\{"Handle.value"'):
        programs(compiler, *dialect.ops)
    values = [[], {}]
    found = drawn(programs(compiler, *dialect.ops, data={"Handle.value": values}))
    assert {id(op.value) for op in found} == set(map(id, values))


@pytest.mark.slow
def test_seeds_help_where_chance_gives_nothing_valid():
    class Signed(Op):
        signature: str
        number: int

    compiler, dialect = compiler_of(Signed)
    verifier(dialect)(lambda op: [] if len(op.signature) == 60 else ["unsigned"])
    [cls] = dialect.ops
    with pytest.raises(ValueError, match="no valid program could be made: unsigned"):
        programs(compiler, cls)
    found = drawn(programs(compiler, cls, seeds=[cls("s" * 60, 1)]))
    assert len({op.number for op in found}) > 5
