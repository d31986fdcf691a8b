"""Patterns in `@rewrite` and `@lowering`, and the mistakes that decoration refuses."""

import copy
import functools
import inspect
import pickle
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

import pytest
from core_formulas import (
    TREE,
    Add,
    Expr,
    In,
    Mode,
    Mul,
    Neg,
    Num,
    Relu,
    Shapes,
    Sub,
    Sum,
    rules_on_trees,
)
from pydantic import BaseModel, ValidationError

from srdatalog.ir.core import (
    Binds,
    Compiler,
    Dialect,
    Manifest,
    Namespace,
    Op,
    PassDriver,
    Pattern,
    RegistrationError,
    Rewrite,
    lowering,
    operation,
    pattern,
    rewrite,
)


@pattern
def plus_constant(x: Expr, c: Num) -> Add:
    return Add(x, c)


def drop_zero(op: Add, ctx, x: Expr, c: Num):
    return x if c.value == 0 else None


def test_the_model_keeps_the_base_contract():
    dialect = Dialect(name="d")
    assert rewrite(dialect, plus_constant)(drop_zero) is drop_zero
    [rule] = dialect.rewrites
    assert (rule.matches, rule.pattern, rule.name) == (Add, plus_constant, "drop_zero")
    assert list(inspect.signature(rule.apply).parameters) == ["op", "ctx"]
    assert rule.apply(Add(Num(0), Neg(Num(1))), None) == Neg(Num(1))
    assert rule.apply(Add(Num(2), Num(1)), None) is None
    assert rule == rule.model_copy(update={"priority": 0})
    assert rule == Rewrite(matches=Add, apply=drop_zero, pattern=plus_constant, name="drop_zero")
    assert rule.model_dump()["pattern"] is plus_constant
    assert rule.model_dump(mode="json")["pattern"] == str(plus_constant)
    assert rule.model_dump(mode="json")["apply"] == f"{__name__}:drop_zero"
    assert Rewrite(matches=Add, apply=lambda op, ctx: None).pattern is None


def test_a_rule_with_a_pattern_is_pickled_by_public_names():
    rule = Rewrite(matches=Add, apply=drop_zero, pattern=plus_constant)
    assert pickle.loads(stored := pickle.dumps(rule)) == rule == copy.deepcopy(rule)
    assert b"core._" not in stored


@pytest.mark.parametrize("declined", [lambda op: None, lambda op: op], ids=["None", "op"])
def test_a_rule_that_declines_gets_the_next_match(declined):
    rules, run = rules_on_trees()

    @rewrite(rules, plus_constant)
    def drop(op, ctx, x, c):
        return x if c.value == 0 else declined(op)

    assert run(Sub(Add(Num(0), Num(5)), Add(Num(1), Num(2)))) == Sub(Num(5), Add(Num(1), Num(2)))


def test_patterns_and_plain_rules_are_tried_in_their_order():
    rules, run = rules_on_trees()
    rewrite(rules, pattern(lambda: Neg(Num(1))), name="a")(lambda op, ctx: Num(10))
    rewrite(rules, Neg, name="b")(lambda op, ctx: Num(20) if op.x.value < 3 else None)
    rewrite(rules, pattern(lambda x: Neg(x)), name="c")(lambda op, ctx, x: Num(30))
    rewrite(rules, pattern(lambda: Neg(Num(0))), name="d", priority=1)(lambda op, ctx: Num(40))
    assert [run(Neg(Num(n))).value for n in range(4)] == [40, 10, 20, 30]


def test_several_patterns_stack_on_one_function_which_names_them_all():
    rules, run = rules_on_trees()

    @rewrite(rules, pattern(lambda x: Sub(x, Num(0))))
    @rewrite(rules, pattern(lambda x: Sub(Num(0), Neg(x))))
    @rewrite(rules, pattern(lambda x: Neg(Neg(x))))
    def identity(op, ctx, x):
        return x

    program = Sub(Num(0), Neg(Sub(Neg(Neg(Num(7))), Num(0))))
    ids = ["rules:identity:Neg", "rules:identity:Sub", "rules:identity#2:Sub"]
    assert list(rules._rules) == ids
    assert run(program) == run(program, schedule=[identity]) == Num(7)
    assert run(program, disable=["identity"]) == run(program, disable=[identity]) == program


def test_one_pattern_twice_on_one_function_is_a_mistake():
    rewrite(dialect := Dialect(name="d"), plus_constant)(drop_zero)
    with pytest.raises(RegistrationError, match="already registered"):
        rewrite(dialect, plus_constant)(drop_zero)


def test_a_lowering_takes_a_pattern():
    machine, compiler = Dialect(name="machine"), Compiler()

    @operation(machine)
    class Code(Op):
        text: str

    @lowering(machine, plus_constant)
    def add_immediate(op, ctx, x, c):
        return Code(f"{ctx.lower(x, Code).text}; addi {c.value}")

    lowering(machine, Neg)(lambda op, ctx: Code("neg"))
    compiler.register_dialect(TREE)
    compiler.register_dialect(machine)
    driver = PassDriver(compiler)
    pipeline = driver.plan(["tree"], ["machine"])
    assert driver.run(Add(Num(4), Neg(Num(1))), pipeline) == Code("neg; addi 4")
    failed = driver.execute(Add(Neg(Num(1)), Neg(Num(1))), pipeline)
    assert [problem.code for problem in failed.report.diagnostics] == ["not-lowered"]
    assert Manifest.from_compiler(compiler).lowerings_for("Add")[0].holes == ("x", "c")


def test_one_use_counts_the_users_in_the_current_program():
    rules, run = rules_on_trees()

    @rewrite(rules, pattern(lambda x: Relu(Relu(x)), one_use=True))
    def fuse(op, ctx, x):
        return In("fused")

    inner = Relu(In("x"))
    program = Mul(Relu(inner), Mul(In("zero"), inner))
    assert run(program) == program

    @rewrite(rules, pattern(lambda x: Mul(x, In("zero"))))
    def times_zero(op, ctx, x):
        return In("0")

    assert run(program) == Mul(In("fused"), In("0"))


def matched_by_class(x):
    match x:
        case Num():
            return Neg(x)
    return Sub(x, x)


def taken_apart(xs):
    match xs:
        case (a, b):
            return Add(a, b)
    return Sum(xs)


def hidden(n):
    try:
        return Num(n + 1)
    except Exception:
        return Num(n)


def unresolved(x: "Missing"):  # noqa: F821
    return Neg(x)


def wrong_root(x) -> Sub:
    return Neg(x)


def data_for_an_op(x: int):
    return Neg(x)


def untestable(xs: Sequence[Num]):
    return Sum(xs)


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda x, y: Neg(x), "does not use the hole y"),
        (lambda x, at: Neg(x, location=at), "does not use the hole at"),
        (lambda x: x, "is only the hole x"),
        (lambda x: (x, x), "returns a tuple, which is no op"),
        (lambda: None, "returns None, which is no op"),
        (lambda n: Num(n + 1), "computes with the hole n"),
        (lambda n: Sub(Num(n), Num(2 * n)), "computes with the hole n"),
        (lambda n: Sub(Num(n), In(f"{n}")), "computes with the hole n"),
        (lambda n: Sub(Num(n), In(f"{n!r}")), "computes with the hole n"),
        (lambda c: Sub(c, Num(c.value)), "computes with the hole c: it reads .value"),
        (lambda x, xs: Sum((x, *xs)), "computes with the hole xs"),
        (lambda key, x: Shapes(named={key: x}), "computes with the hole key"),
        (hidden, "computes with the hole n"),
        (lambda x: Neg(x) if x else Num(0), "branches on the hole x"),
        (lambda n: Num(n) if n == 0 else Num(1), "computes with the hole n"),
        (lambda x: Num(0) if x is None else Neg(x), "branches on the hole x"),
        (lambda m: Shapes(mode=m) if m is not Mode.FAST else Num(0), "branches on the hole m"),
        (lambda x: Num(0) if type(x) is Num else Neg(x), "branches on the hole x"),
        (lambda x: Num(0) if isinstance(x, Num) else Neg(x), "branches on the class of the hole x"),
        (matched_by_class, "branches on the class of the hole x"),
        (taken_apart, "branches on the hole xs"),
        (lambda x: Sub(x), "cannot be built from holes: TypeError"),
        (lambda x: Sub(x, 0), "it has a value of type int in Sub.b, where Expr belongs"),
        (lambda x: Sub(x, In("a")), "it has a value of type graph.In in Sub.b"),
        (lambda x: Sum([x]), r"type list in Sum.terms, where tuple\[Expr, ...\] belongs"),
        (lambda x: Neg((x,)), "it has a tuple of 1 in Neg.x"),
        (lambda x: Shapes(handle=(x,)), "has a hole inside the opaque Shapes.handle"),
        (data_for_an_op, "it has the hole x: int in Neg.x"),
        (lambda x, n=1: Sub(x, Num(n)), "has a default for the hole n"),
        (lambda *xs: Sum(xs), "has the parameter xs, which is not one positional hole"),
        (unresolved, "cannot resolve the annotation of the hole x"),
        (untestable, r"cannot test a value for the hole xs(.|\n)*use a tuple"),
        (wrong_root, "is annotated to return Sub, but its root is Neg"),
        (lambda x: functools.reduce(lambda a, _: Sub(a, a), range(60), x), "over 10,000 positions"),
        (lambda x: functools.reduce(lambda a, _: Neg(a), range(200), x), "over 100 deep"),
    ],
)
def test_a_mistaken_pattern_is_refused_with_its_place_and_a_fix(function, message):
    with pytest.raises(RegistrationError, match=message) as refusal:
        pattern(function)
    assert "test_pattern_rules.py:" in str(refusal.value) and "\n  hint: " in str(refusal.value)
    assert Neg(Num(1)).location is None


class Model(BaseModel, frozen=True):
    n: int


@dataclass(frozen=True)
class Positive:
    n: int

    def __post_init__(self):
        assert self.n > 0


def test_a_record_that_checks_its_fields_is_named_with_the_way_around_it():
    @operation(Dialect(name="d"))
    class Holder(Op):
        record: Model | Positive

    with pytest.raises(RegistrationError, match=r"Positive.__post_init__, which computes with"):
        pattern(lambda n: Holder(Positive(n)))
    with pytest.raises(RegistrationError, match=r"Model\.model_construct"):
        pattern(lambda n: Holder(Model(n=n)))
    made = pattern(lambda n: Holder(Model.model_construct(n=n)))
    assert list(made.matches(Holder(Model(n=3)))) == [(3,)]


def test_the_decorator_is_strict():
    with pytest.raises(RegistrationError, match="one_use='yes'"):
        pattern(one_use="yes")(lambda x: Neg(x))
    with pytest.raises(RegistrationError, match="is no function"):
        pattern(True)
    with pytest.raises(TypeError, match="@pattern"):
        Pattern()


def narrower(op, ctx, x: Num, c: Num): ...
def other_root(op: Sub, ctx, x, c): ...


@pytest.mark.parametrize("decorator", [rewrite, lowering])
@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda op, ctx: None, r"takes \(op, ctx\), but is called as \(op, ctx, x, c\)"),
        (lambda op, ctx, x, c, more: None, r"but is called as \(op, ctx, x, c\)"),
        (lambda op, ctx, c, x: None, "would get the hole x in its parameter c"),
        (lambda op, ctx, x, limit=3: None, "would get the hole c in its parameter limit"),
        (narrower, "has a parameter x that does not take every Expr"),
        (other_root, "matches Add, but its parameter op is annotated Sub"),
    ],
)
def test_a_function_must_fit_the_holes(decorator, function, message):
    dialect = Dialect(name="d")
    with pytest.raises(ValidationError, match=message):
        decorator(dialect, plus_constant)(function)
    assert dialect.rewrites == dialect.lowerings == []


def wider(op: Op, ctx, x: object, c: Expr | None, limit: int = 3): ...


@pytest.mark.parametrize("function", [wider, lambda op, ctx, a, _: None, lambda op, *rest: None])
def test_a_function_may_be_wider_than_the_holes_or_rename_them(function):
    rewrite(dialect := Dialect(name="d"), plus_constant)(function)
    assert dialect.rewrites[0].apply(Add(Num(1), Num(2)), None) is None


def test_a_model_is_checked_against_its_pattern():
    with pytest.raises(ValidationError, match="decorate wrong_root with @pattern"):
        rewrite(Dialect(name="d"), wrong_root)(lambda op, ctx: None)
    with pytest.raises(ValidationError, match="has a pattern whose root is Add"):
        Rewrite(matches=Sub, apply=drop_zero, pattern=plus_constant)
    with pytest.raises(ValidationError, match="has pattern='x'"):
        Rewrite(matches=Sub, apply=lambda op, ctx: None, pattern="x")


NAMES = Namespace(name="names")


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["a", "b"], "is not a tuple of field names"),
        ("ab", "is not a tuple of field names"),
        (("a", "bb"), r'"bb", which is no field\n.*did you mean "b"'),
        (("a", "a"), 'names "a" twice'),
        (("a",), "a has nothing to change places with"),
        (("a", "c"), "a holds Expr and c holds Num"),
        (("a", "body"), "the binder name tells them apart"),
    ],
)
def test_fields_that_cannot_commute_are_refused(names, message):
    dialect = Dialect(name="d")
    with pytest.raises(RegistrationError, match=f"op Odd .*{message}"):

        @operation(dialect, commutative=names)
        class Odd(Op):
            a: Expr
            b: Expr
            c: Num
            name: Annotated[str, Binds(NAMES, over=("body",))]
            body: Expr

    assert dialect.ops == []


def test_a_subclass_may_stop_commuting():
    @operation(Dialect(name="d"), commutative=())
    class Concat(Add): ...

    assert len(list(pattern(lambda x, y: Concat(x, y)).matches(Concat(Num(1), Num(2))))) == 1
