"""The mistakes that dialect authors make, each with the moment and the words that catch it."""

import inspect
from contextlib import contextmanager

import pytest
from core_toys import (
    Add,
    Block,
    Const,
    Neg,
    Print,
    Push,
    Splat,
    Var,
    driver_of,
    fold,
    good,
    nest,
    only,
    text,
)
from pydantic import ValidationError

from srdatalog.ir.core import (
    Dialect,
    Op,
    PassDependencyError,
    PipelineError,
    RegistrationError,
    VerificationError,
    lowering,
    operation,
    rewrite,
    verifier,
    walk,
)

both_decorators = pytest.mark.parametrize("decorator", [lowering, rewrite])


@contextmanager
def raises(kind, message, hint):
    with pytest.raises(kind) as caught:
        yield
    error = caught.value
    said = "\n".join(e["msg"] for e in error.errors()) if kind is ValidationError else error
    assert text(said) == f"{message}\n  hint: {hint}"


def lines(result):
    return [line.strip() for line in text(only(result)).splitlines()]


def rule(op, ctx):
    return None


@both_decorators
def test_matches_is_an_instance(toys, decorator):
    problem = "rule (HERE) matches an instance of Const"
    with raises(ValidationError, problem, "pass the class itself: Const"):
        decorator(toys.calc, Const(1))(rule)
    assert toys.calc.lowerings == toys.calc.rewrites == []


@pytest.mark.parametrize(("matches", "shown"), [(int, "int"), ("Add", "'Add'"), (None, "None")])
def test_matches_is_no_op_class(toys, matches, shown):
    problem = f"rule (HERE) matches {shown}, which is not a subclass of Op"
    with raises(
        ValidationError, problem, "pass one op class; stack the decorator to match several"
    ):
        rewrite(toys.calc, matches)(rule)


NAME_HINT = 'a dialect name is a string of dot-separated identifiers, such as "iir.cf"'


@pytest.mark.parametrize("field", ["consumes", "produces"])
@pytest.mark.parametrize(
    ("names", "problem", "hint"),
    [
        ("mir", "has {}='mir', which is not a tuple", 'write {}=("mir",)'),
        (["a", "b"], "has {}=['a', 'b'], which is not a tuple", 'write {}=("a", "b")'),
        (("",), "has '' in {}, which is no dialect name", NAME_HINT),
        (("a..b",), "has 'a..b' in {}, which is no dialect name", NAME_HINT),
        (("a, b",), "has 'a, b' in {}, which is no dialect name", NAME_HINT),
        ((Dialect("a"),), "has Dialect(name='a') in {}, which is no dialect name", NAME_HINT),
        (("a", "a"), 'has "a" twice in {}', "name each dialect once"),
    ],
)
def test_malformed_dialect_names(toys, field, names, problem, hint):
    with raises(ValidationError, f"rule (HERE) {problem.format(field)}", hint.format(field)):
        lowering(toys.calc, Const, **{field: names})(rule)


def test_typo_in_consumes(toys):
    pipeline = toys.driver.plan(("calc",))
    rewrite(toys.calc, Const, consumes=("stak",))(rule)
    for call in (
        toys.driver.validate_dependencies,
        lambda: toys.driver.plan(("calc",)),
        lambda: toys.driver.run(Const(1)),
        lambda: toys.driver.execute(Const(1), pipeline),
    ):
        with raises(
            PassDependencyError,
            'rule (in dialect "calc") consumes "stak", which is not registered',
            'register it, or correct consumes=; did you mean "stack"?',
        ):
            call()


def test_typo_in_produces(toys):
    lowering(toys.calc, Const, produces=("stak",))(rule)
    toys.driver.validate_dependencies()
    problem = 'calc:rule:Const produces "stak", which is not registered'
    with raises(PipelineError, problem, 'did you mean "stack"?'):
        toys.driver.plan(("calc",), ("stack",))


@pytest.mark.parametrize(
    ("function", "takes"),
    [(lambda: None, ""), (lambda op: None, "op"), (lambda op, ctx, x: None, "op, ctx, x")],
)
def test_rule_of_the_wrong_arity(toys, function, takes):
    with raises(
        ValidationError,
        f"<lambda> (HERE) takes ({takes}), but is called as (op, ctx)",
        "take exactly (op, ctx), and give any further parameter a default",
    ):
        rewrite(toys.calc, Const)(function)


def test_verifier_of_the_wrong_arity(toys):
    with raises(
        ValidationError,
        "rule (HERE) takes (op, ctx), but is called as (program)",
        "take exactly (program), and give any further parameter a default",
    ):
        verifier(toys.calc)(rule)
    assert toys.calc.verifier is None


def test_required_keyword_only_parameter(toys):
    with raises(
        ValidationError,
        "<lambda> (HERE) requires the keyword-only parameter width, but is called as (op, ctx)",
        "give width a default, or bind it with functools.partial",
    ):
        rewrite(toys.calc, Const)(lambda op, ctx, *, width: None)


def test_async_def(toys):
    async def slow(op, ctx=None): ...

    problem = "slow (HERE) is async, but the driver calls it directly"
    for register in (rewrite(toys.calc, Const), verifier(toys.calc)):
        with raises(ValidationError, problem, "use a plain def"):
            register(slow)


def test_generator_and_the_line_that_is_named(toys):
    def many(op, ctx):
        yield op

    hint = "return a list of ops instead of yielding them"
    with raises(ValidationError, "many (HERE) is a generator", hint):
        lowering(toys.calc, Const)(many)
    with pytest.raises(ValidationError, match=f"py:{inspect.getsourcelines(many)[1]}\\)"):
        lowering(toys.calc, Const)(many)


def test_annotation_does_not_cover_matches(toys):
    def narrow(op: Neg | Var, ctx): ...

    with raises(
        ValidationError,
        "narrow (HERE) matches Add, but its parameter op is annotated Neg | Var",
        "annotate it with Add or a base class, or correct the matched class",
    ):
        rewrite(toys.calc, Add)(narrow)


def test_verifier_without_its_dialect():
    with raises(TypeError, "expected a Dialect, but got rule (HERE)", "write @verifier(dialect)"):
        verifier(rule)


@both_decorators
def test_rule_decorator_without_its_arguments(decorator):
    with pytest.raises(TypeError, match="missing 1 required positional argument: 'matches'"):
        decorator(rule)
    usage = f"write @{decorator.__name__}(dialect, OpClass)"
    with raises(TypeError, "expected a Dialect, but got 'calc' (HERE)", usage):
        decorator("calc", Const)


def test_annotation_is_a_namesake_from_another_dialect(toys):
    def narrow(op: Add, ctx): ...

    namesake = operation(toys.stack)(type("Add", (Op,), {}))
    with pytest.raises(ValidationError, match=r"matches stack\.Add, .* is annotated calc\.Add"):
        rewrite(toys.stack, namesake)(narrow)


def test_operation_without_its_dialect():
    with raises(TypeError, "expected a Dialect, but got Bare (HERE)", "write @operation(dialect)"):

        @operation
        class Bare(Op): ...


def test_two_functions_with_one_id(toys):
    rewrite(toys.calc, Const)(rule)

    def other(op, ctx): ...

    with raises(
        RegistrationError,
        "rule calc:rule:Const is already registered: rule (HERE) and other (HERE) have the same id",
        "rename one, or pass name=",
    ):
        lowering(toys.calc, Const, name="rule")(other)
    assert (len(toys.calc.rewrites), toys.calc.lowerings) == (1, [])


def test_two_dialects_offer_to_lower_one_op(toys):
    lowering(toys.calc, Const, produces=("stack",))(rule)
    lowering(toys.stack, Const)(rule)
    with raises(
        PipelineError,
        '"calc" and "stack" both offer to lower calc.Const: calc:rule:Const and stack:rule:Const',
        "give one a higher priority=, disable one, or register both on one dialect",
    ):
        toys.driver.plan(("calc",), ("stack",))


def test_second_verifier(toys):
    first = verifier(toys.calc)(lambda program: [])

    def second(program): ...

    with raises(
        RegistrationError,
        'a verifier is already registered on "calc": <lambda> (HERE), so second (HERE) cannot be',
        "call both checks from one verifier",
    ):
        verifier(toys.calc)(second)
    assert toys.calc.verifier is first


@pytest.mark.parametrize("junk", [None, True, "bad", [3], {}])
def test_verifier_returns_junk(toys, junk):
    verifier(toys.calc)(lambda program: junk)
    assert lines(toys.rewrite(Const(1))) == [
        f"error[bad-result]: verifier <lambda> (HERE) returned {junk!r}",
        "hint: return a list of VerificationError or strings, empty when all is well",
    ]


def test_verifier_raises_and_the_others_still_run(toys):
    verifier(toys.calc)(lambda program: [1 // 0])
    verifier(toys.stack)(lambda program: ["also wrong"])
    crash, other = toys.driver.verify(Const(1)).diagnostics
    assert (crash.code, crash.dialect, other.message) == ("verifier-raised", "calc", "also wrong")
    assert text(crash.message).startswith("verifier <lambda> (HERE) raised ZeroDivisionError: ")
    assert text(crash.message).endswith("by zero (at HERE)")
    assert crash.hint == "return findings instead of raising, and expect a root of any dialect"


@pytest.mark.parametrize("junk", [3, False, "", [None], [[]], Const])
def test_rule_returns_no_op(toys, junk):
    rewrite(toys.calc, Const, name="junk")(lambda op, ctx: junk)
    first, *rest = lines(toys.rewrite(Neg(Const(1))))
    assert first.startswith("error[bad-result]: junk returned ")
    assert first.endswith(", which is neither an op nor a list of ops")
    assert rest == [
        'at operand (calc.Const), in stage "rewrite calc"',
        "rule calc:junk:Const defined at HERE",
        "hint: return an op, a list or tuple of ops, or None to decline",
    ]


def test_rule_is_annotated_to_return_no_op(toys):
    def count(op, ctx) -> int: ...

    problem = "count (HERE) is annotated to return int, which is no op"
    with raises(ValidationError, problem, "return an op, a list or tuple of ops, or None"):
        rewrite(toys.calc, Const)(count)


@pytest.mark.parametrize("count", [0, 2])
@pytest.mark.parametrize(
    ("program", "slot", "where"),
    [(Neg(Var("x")), "calc.Neg.operand", "operand"), (Var("x"), "the root", "the root")],
)
def test_several_ops_or_none_for_one_slot(toys, count, program, slot, where):
    rewrite(toys.calc, Var, name="split")(lambda op, ctx: [Const(0)] * count)
    assert lines(toys.rewrite(program)) == [
        f"error[bad-result]: split returned {count} ops, but {slot} holds exactly one",
        f'at {where} (calc.Var), in stage "rewrite calc"',
        "rule calc:split:Var defined at HERE",
        "hint: return one op here; a list can be spliced only into a tuple field, "
        "and what ctx.insert_before adds makes a list too",
    ]


@pytest.mark.parametrize("verify", ["each", "none"])
def test_rule_builds_an_undeclared_dialect(toys, verify):
    toys.add_lowerings(Const, Block)
    lowering(toys.stack, Add, name="lower_add")(lambda op, ctx: Splat(op.lhs))
    assert lines(toys.lower(Block((Const(0), Add(Const(1), Const(2)))), verify=verify)) == [
        'error[undeclared-dialect]: lower_add built vector.Splat, but produces only ("stack",)',
        'at body[1] (calc.Add), in stage "lower calc"',
        "rule stack:lower_add:Add defined at HERE",
        'hint: add "vector" to produces=',
    ]


@pytest.mark.parametrize("eager", [False, True])
def test_op_left_unlowered(toys, eager):
    toys.add_lowerings(eager=eager)
    lowering(toys.stack, Var, name="local")(lambda op, ctx: ctx.decline("it is global"))
    lowering(toys.stack, Var)(rule)
    assert lines(toys.lower(Add(Const(1), Neg(Var("x"))), verify="none")) == [
        "error[not-lowered]: calc.Var(name='x') was not lowered: "
        "stack:local:Var declined: it is global; stack:rule:Var declined",
        'at rhs.operand (calc.Var), in stage "lower calc"',
        "hint: register a lowering for this case",
    ]


def test_rule_never_converges(toys):
    rewrite(toys.calc, Const, name="count")(lambda op, ctx: Const(op.value + 1))
    assert lines(toys.rewrite(Const(0), max_steps=1000)) == [
        "error[no-fixpoint]: reached max_steps=1,000; "
        "no fixpoint after 1,001 steps: calc:count:Const kept firing",
        'at the root (calc.Const), in stage "rewrite calc"',
        "rule calc:count:Const defined at HERE",
        "hint: make each rule decline what it, or the others, produce, or give it a phase with "
        "once=True; if the chain does end, pass a higher max_steps=",
    ]


def test_two_rewrites_undo_each_other(toys):
    rewrite(toys.calc, Add)(fold)
    rewrite(toys.calc, Var, name="there")(lambda op, ctx: Neg(Const(0)))
    rewrite(toys.calc, Neg, name="back")(lambda op, ctx: Var("x"))
    error = only(toys.rewrite(Block((Add(Const(1), Const(2)), Var("x"))), max_steps=99))
    assert error.message.endswith("after 100 steps: calc:back:Neg, calc:there:Var kept firing")


def test_lowerings_form_a_cycle(toys):
    lowering(toys.calc, Const, produces=("stack",))(rule)
    lowering(toys.stack, Push, produces=("calc",), name="back")(rule)
    lowering(toys.stack, Push, produces=("vector",), name="out")(rule)
    with raises(
        PipelineError,
        "lowerings form a cycle: calc -> stack -> calc (by calc:rule:Const, stack:back:Push)",
        "remove or disable one of these lowerings, or make one of the dialects a target",
    ):
        toys.driver.plan(("calc",), ("vector",))


def test_rule_raises(toys):
    rewrite(toys.calc, Var, name="look_up")(lambda op, ctx: {}[op.name])
    result = toys.rewrite(Block((Const(0), Add(Var("x"), Const(1)))))
    assert isinstance(result.cause, KeyError)
    assert lines(result) == [
        "error[rule-raised]: look_up raised KeyError: 'x' (at HERE)",
        'at body[1].lhs (calc.Var), in stage "rewrite calc"',
        "rule calc:look_up:Var defined at HERE",
        "hint: to leave an op alone, return None or ctx.decline(reason)",
    ]


@pytest.mark.slow
def test_deep_nesting_is_no_mistake(toys):
    rewrite(toys.calc, Neg)(fold)
    assert good(toys.rewrite(nest(100_001, Const(1)))) == Const(-1)


def test_field_of_a_mutable_type():
    dialect = Dialect("d")
    problem = "field Bad.body (HERE): list is not known to be immutable"
    with raises(RegistrationError, problem, "use a tuple, as in tuple[Op, ...]"):

        @operation(dialect)
        class Bad(Op):
            body: list[Op]

    assert dialect.ops == []


def test_field_is_assigned_to():
    with raises(
        AttributeError,
        "cannot change Const.value: ops are immutable",
        "build a new op, as with dataclasses.replace(op, value=...)",
    ):
        Const(1).value = 2


def test_field_holds_the_wrong_type(toys):
    assert lines(toys.rewrite(Block((Print(Var("x")),)))) == [
        "error[field-type]: calc.Print.value holds calc.Var(...), but is declared calc.Const",
        "at body[0] (calc.Print)",
        "hint: build the op with a value of that type, or widen the annotation",
    ]


def test_rule_builds_what_a_verifier_rejects(toys):
    @verifier(toys.calc)
    def no_self_addition(program):
        twice = [op for op in walk(program) if isinstance(op, Add) and op.lhs == op.rhs]
        return [VerificationError(op=op, code="twice", message="x + x") for op in twice]

    rewrite(toys.calc, Neg, name="culprit")(lambda op, ctx: Add(Var("a"), Var("b")))
    rewrite(toys.calc, Var, name="after")(lambda op, ctx: Const(0))
    rewrite(toys.calc, Block, name="last")(lambda op, ctx: Add(Const(1), *op.body))
    assert lines(toys.rewrite(Block((Neg(Const(5)),)))) == [
        "error[twice]: x + x",
        'at rhs (calc.Add), in stage "rewrite calc"',
        "built by rule calc:culprit:Neg defined at HERE",
    ]


def test_two_dialects_with_one_name():
    with raises(
        RegistrationError,
        'a dialect named "d" is already registered (HERE), so the one (HERE) cannot be',
        "register each once, under its own name",
    ):
        driver_of(Dialect("d"), Dialect("d"))


def test_two_dialects_own_one_op():
    compiler = driver_of(Dialect("a", [Const])).compiler
    problem = 'op Const belongs to both "a" (HERE) and "b" (HERE)'
    with raises(RegistrationError, problem, "list each op in one dialect"):
        compiler.register_dialect(Dialect("b", [Var, Const]))
    compiler.register_dialect(Dialect("b", [Var]))
    assert [dialect.name for dialect in compiler.dialects] == ["a", "b"]


@pytest.mark.parametrize("verify", ["each", "ends", "none"])
@pytest.mark.parametrize("rules", ["no rule", "rewrite", "rewrite to stack", "lowering"])
def test_op_of_no_source_dialect(toys, verify, rules):
    if rules == "lowering":
        toys.add_lowerings()
    elif rules != "no rule":
        rewrite(toys.calc, Const, produces=("stack",) * ("stack" in rules))(rule)
    run = toys.lower if rules == "lowering" else toys.rewrite
    error = only(run(Neg(Push(1)), verify=verify))
    assert (error.code, error.path, error.hint) == (
        "unknown-op",
        "operand",
        'add "stack" to source=',
    )
    assert error.message == 'stack.Push is not in the pipeline\'s source, ("calc",)'
