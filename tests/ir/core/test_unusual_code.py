"""Dialect code that is valid though unusual, and faults that show only at a distance."""

import functools
from pathlib import Path
from typing import LiteralString, Self

import pytest
from core_toys import Add, Block, Const, Data, Neg, Toys, driver_of

from srdatalog.ir.core import (
    Dialect,
    Location,
    Manifest,
    Op,
    VerificationError,
    lowering,
    operation,
    rewrite,
    verifier,
    walk,
)


def test_rule_ids_owe_nothing_to_the_order_of_registration():
    def ids(order):
        dialects = {name: Dialect(name) for name in "abs"}
        for name in order:
            twin = operation(dialects[name])(type("Twin", (Op,), {}))
            lowering(dialects["s"], twin)(erase)
            lowering(dialects["s"], twin)(lambda op, ctx: [])
        manifest = Manifest.from_compiler(driver_of(*dialects.values()).compiler)
        return {rule.id: rule.matches for rule in manifest.dialects[-1].lowerings}

    def erase(op, ctx):
        return []

    assert ids("ab") == ids("ba")
    assert ids("ab")["s:erase:b.Twin"] == ids("ab")["s:<lambda>#1:b.Twin"] == "b.Twin"


@pytest.mark.parametrize("result", [[], Const(0)])
def test_a_rejected_parent_is_blamed_on_the_rule_that_changed_its_operand(result):
    toys = Toys()
    rewrite(toys.calc, Const, name="spoil")(lambda op, ctx: result if op.value == 1 else None)
    rewrite(toys.calc, Neg, name="innocent")(lambda op, ctx: op.operand)

    @verifier(toys.calc)
    def check(program):
        bad = [op for op in walk(program) if op in (Block(()), Block((Const(0),)))]
        return [VerificationError(op=op, message="useless") for op in bad]

    program = Add(Block((Const(1),)), Neg(Const(2)))
    [error] = toys.driver.execute(program, toys.driver.plan(("calc",))).report.diagnostics
    assert (error.path, error.rule) == ("lhs", "calc:spoil:Const")


@pytest.mark.parametrize(
    ("start", "grow"), [(1, lambda total, n: total * n), ("", lambda text, n: text + "a line\n")]
)
@pytest.mark.slow
def test_a_chain_of_ten_thousand_steps_may_grow(start, grow):
    toys = Toys()

    @rewrite(toys.calc, Add)
    def step(op, ctx):
        n = op.lhs.value
        return Add(Const(n - 1), Data(grow(op.rhs.value, n))) if n else op.rhs

    result = toys.driver.execute(Add(Const(10_000), Data(start)), toys.driver.plan(("calc",)))
    assert result.report.ok
    assert result.stats.firings.get("step") == 10_001
    assert "step" in result.stats.firings


def builds(cls, function):
    return functools.wraps(function)(lambda op, ctx: cls(function(op, ctx)))


def on_lhs(function):
    return functools.wraps(function)(lambda op, ctx: function(op.lhs, ctx))


def number(op: Add, ctx) -> int:
    return 3


def of_const(op: Const, ctx) -> Const:
    return Const(op.value + 2)


def with_amount(op: Add, ctx, amount) -> Const:
    return Const(amount)


@pytest.mark.parametrize(
    "rule",
    [
        builds(Const, number),
        on_lhs(of_const),
        functools.wraps(with_amount)(lambda *args: with_amount(*args, 3)),
        functools.wraps(with_amount)(lambda *args: with_amount(*args, amount=3)),
    ],
)
def test_a_wrapper_may_adapt_its_function(rule):
    toys = Toys()
    rewrite(toys.calc, Add)(rule)
    assert toys.driver.run(Add(Const(1), Const(2)), toys.driver.plan(("calc",))) == Const(3)


def test_rarer_annotations():
    dialect = Dialect("rare")

    @operation(dialect)
    class Node(Op):
        label: LiteralString
        tags: tuple[int, *tuple[str, ...]]
        after: Self | None
        parts: tuple[Op, *tuple[Op, ...]] | None

    leaf = Node("a", (1, "b", "c"), None, None)
    assert len(list(walk(Node("a", (1,), leaf, (leaf, Const(1)))))) == 3
    assert driver_of(dialect).verify(leaf).ok
    assert not driver_of(dialect).verify(Node("a", (1,), Const(1), None)).ok


@pytest.mark.parametrize("parts", [(Path("f"), 1, 1), ("f", 1, None)])
def test_a_location_holds_only_what_can_be_stored(parts):
    with pytest.raises(TypeError, match="a str and two ints"):
        Location(*parts)
