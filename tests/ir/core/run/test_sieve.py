"""Of many rules on one class, those whose `match` cannot fit an op are not called."""

import operator
import runpy
import sys
from abc import ABC
from enum import Enum, StrEnum
from functools import reduce, wraps
from itertools import product

import core_toys
import pytest
from core_toys import Add, Block, Const, Data, Expr, Neg, Toys, Var

from srdatalog.ir.core import Observer, rewrite
from srdatalog.ir.core._run import EVERY_RUN
from srdatalog.ir.core._run.patterns import cases_of
from srdatalog.ir.core._run.sieve import PLAIN_CALLS

Color = Enum("Color", "RED BLUE")
Code = StrEnum("Code", "add sub")


class Anything(ABC):  # noqa: B024
    @classmethod
    def __subclasshook__(cls, other):
        return True


def nested(op, ctx):
    """A docstring is no obstacle."""
    match op:
        case Add(Neg(Const(a)), Const(b)):
            return Const(b - a)
    return None


def either(op, ctx):
    match op:
        case Add(Var() | Neg() as x, rhs=core_toys.Var("zero")) | Add(Var("zero"), x):
            return x
        case Neg():
            return Const(0)
        case _:
            return None


def by_base(op, ctx):
    match op:
        case Add(Data(), Expr() as x):
            return x


def by_word(op, ctx):
    match op:
        case Data("add" | Color.RED):
            return Const(1)
        case Data(Code.sub):
            return Const(2)


def by_number(op, ctx):
    match op:
        case Data(1):
            return Const(3)


def virtual(op, ctx):
    match op:
        case Add(Anything(), Data(2)):
            return Const(4)


def with_an_end(op, ctx):
    match op:
        case Add(Var("end"), _):
            return Const(5)
    return Const(6) if getattr(op, "rhs", None) == Data(3) else None


def of_an_operand(op, ctx):
    match getattr(op, "lhs", None):
        case Data(4):
            return Const(7)


def shadowing(op, ctx, Var=Data):
    match op:
        case Add(Var(5), _):
            return Const(8)


def closing_over(Var):
    def closed(op, ctx):
        match op:
            case Add(_, Var(6)):
                return Const(9)

    return closed


@wraps(nested)
def wrapped(op, ctx):
    return Const(10) if getattr(op, "lhs", None) == Data(7) else None


RULES = [nested, either, by_base, by_word, by_number, virtual, with_an_end, of_an_operand]
RULES += [shadowing, closing_over(Data), wrapped]


@pytest.mark.parametrize(
    ("rule", "cls", "cases"),
    [
        (nested, Add, [{"lhs": [Neg], "rhs": [Const]}]),
        (either, Add, [{"lhs": [Var, Neg], "rhs": [Var]}, {"lhs": [Var]}]),
        (either, Const, []),
        (by_word, Data, [{"value": ["add", Color.RED]}, {"value": [Code.sub]}]),
        (closing_over(Data), Add, [{"rhs": [Data]}]),
        (virtual, Add, [{"rhs": [Data]}]),
        (by_number, Data, [{}]),
        *[(x, Add, [{}]) for x in (with_an_end, of_an_operand, shadowing, wrapped, operator.add)],
    ],
)
def test_what_a_rule_is_known_to_ask(rule, cls, cases):
    assert cases_of(rule, cls) == cases


@pytest.mark.parametrize("edit", ["Var(), _", "(", "\0"])
def test_a_file_that_has_changed_since_it_ran_is_not_believed(tmp_path, edit):
    text = "def rule(op, ctx):\n  match op:\n    case Add(Neg(), _):\n      return op.rhs\n"
    kept, edited = tmp_path / "kept.py", tmp_path / "edited.py"
    rules = []
    for file in (kept, edited):
        file.write_text(text)
        rules.append(runpy.run_path(file, vars(core_toys))["rule"])
    edited.write_text(text.replace("Neg(), _", edit))
    assert [cases_of(rule, Add) for rule in rules] == [[{"lhs": [Neg]}], [{}]]


@pytest.fixture
def unobserved():
    """An observed run has no sieve, and `--rule-coverage` observes every run."""
    kept = EVERY_RUN.copy()
    EVERY_RUN.clear()
    yield
    EVERY_RUN.extend(kept)


def after_many_others(*ops):
    """The sieve starts when so many calls have been made."""
    filler = (x for n in range(PLAIN_CALLS // 4) for x in (Add(Const(n), Const(n)), Data(None)))
    return Block((*filler, Block(ops)))


@pytest.mark.slow
@pytest.mark.parametrize("order", [RULES, RULES[::-1]])
def test_the_result_is_that_of_asking_every_rule(order, unobserved):
    toys = Toys()
    for (number, rule), cls in product(enumerate(order), (Add, Data)):
        rewrite(toys.calc, cls, name=f"rule{number}")(rule)
    data = map(Data, ["add", "sub", "other", *Code, *Color, *range(8), True, 1.0, ()])
    leaves = [*data, Const(1), Neg(Const(2)), Neg(Var("x")), *map(Var, ("x", "zero", "end"))]
    program = after_many_others(*leaves, *(Add(*pair) for pair in product(leaves, leaves)))
    observed = toys.rewrite(program, observers=[Observer()]).program  # It asks every rule.
    assert observed.body[-1] != program.body[-1]
    assert toys.rewrite(program).program == observed


def test_a_rule_that_cannot_match_is_not_called(toys, unobserved):
    for number in range(4):
        rewrite(toys.calc, Add, name=f"rule{number}")(nested)
    chain = reduce(lambda x, n: Add(x, Const(n)), range(PLAIN_CALLS), Var("x"))
    calls = []
    sys.setprofile(lambda frame, event, _: calls.append(event == "call" and frame.f_code))
    try:
        result = toys.rewrite(Block((chain, Add(Neg(Const(1)), Const(3)))), verify="none")
    finally:
        sys.setprofile(None)
    assert result.program.body[1] == Const(2)
    assert sum(code is nested.__code__ for code in calls) == PLAIN_CALLS + 1
