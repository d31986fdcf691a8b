"""Running stages: dispatch, results, identity, locations, checks and observers."""

import itertools

import pytest
from core_toys import (
    Add,
    Block,
    Code,
    Const,
    Data,
    Expr,
    Minus,
    Neg,
    Plus,
    Print,
    Push,
    Return,
    Splat,
    StopAfter,
    Var,
    fold,
    good,
    only,
)

from srdatalog.ir.core import (
    Location,
    Observer,
    Op,
    Pipeline,
    VerificationError,
    VerificationFailed,
    lowering,
    operation,
    rewrite,
    verifier,
    walk,
)

both_styles = pytest.mark.parametrize("eager", [False, True])
SUM = Add(Add(Const(1), Const(2)), Var("x"))


def at(line):
    return Location("f", line, 1)


def test_stats_count_each_rule_and_time_each_stage(toys):
    rewrite(toys.calc, Add)(rewrite(toys.calc, Neg)(fold))
    toys.add_lowerings(Const)
    stats = toys.lower(Add(Add(Const(1), Const(2)), Const(3))).stats
    assert stats.firings == {"calc:fold:Add": 2, "calc:fold:Neg": 0, "stack:twin:Const": 1}
    assert stats.firings["fold"] == 2
    assert [stage.name for stage in stats.stages] == ["rewrite calc", "lower calc"]
    assert all(stage.seconds > 0 for stage in stats.stages)


@pytest.mark.parametrize(
    ("verify", "expected"),
    [
        ("each", ["calc Add", "calc Const", "stack Push"]),
        ("ends", ["calc Add", "stack Push"]),
        ("none", []),
    ],
)
def test_which_verifiers_run_when(toys, verify, expected):
    seen = []
    for dialect in toys.driver.compiler.dialects:
        verifier(dialect)(lambda op, d=dialect: seen.append(f"{d.name} {type(op).__name__}") or [])
    rewrite(toys.calc, Add)(fold)
    toys.add_lowerings()
    assert good(toys.lower(Add(Const(1), Const(2)), verify=verify)) == Push(3)
    assert seen == expected


@pytest.mark.parametrize("failure", ["not-lowered", "invalid"])
def test_a_failed_run_keeps_the_last_good_program(toys, failure):
    rewrite(toys.calc, Add)(fold)
    toys.add_lowerings()
    verifier(toys.stack)(lambda program: ["no"])
    rest = Var("x") if failure == "not-lowered" else Block(())
    result = toys.lower(Add(Add(Const(1), Const(2)), rest))
    assert (only(result).code, only(result).stage) == (failure, "lower calc")
    assert result.program == Add(Const(3), rest)


def test_run_chains_the_exception_of_a_rule(toys):
    toys.add_lowerings(eager=True)
    lowering(toys.stack, Var)(lambda op, ctx: {}[op.name])
    with pytest.raises(VerificationFailed, match="rule-raised") as caught:
        toys.driver.run(SUM, toys.driver.plan(("calc",), ("stack",)))
    assert isinstance(caught.value.__cause__, KeyError)
    assert caught.value.report.diagnostics[0].rule == "stack:<lambda>#1:Var"


def test_an_exception_is_described_by_its_type_and_text(toys):
    @rewrite(toys.calc, Const)
    def noted(op, ctx):
        error = ValueError("the cause")
        error.add_note("an aside")
        raise error

    assert only(toys.rewrite(Const(1))).message.startswith("noted raised ValueError: the cause (at")


def test_a_message_holds_no_address(toys):
    rewrite(toys.calc, Block)(lambda op, ctx: (item for item in op.body))
    assert "returned <generator object>, which" in only(toys.rewrite(Block(()))).message


def test_a_pipeline_needs_an_op(toys):
    assert only(toys.rewrite([Const(1)])).code == "unknown-op"


@pytest.mark.parametrize("sequence", [list, tuple])
def test_sequences_are_spliced(toys, sequence):
    rewrite(toys.calc, Var)(lambda op, ctx: sequence(Const(int(digit)) for digit in op.name))
    rewrite(toys.calc, Add)(lambda op, ctx: sequence([Var("56"), op.lhs]))
    program = Block((Var("12"), Var(""), Neg(Var("3")), Return(Var("")), Add(Var("7"), Var("8"))))
    expected = (Const(1), Const(2), Neg(Const(3)), Return(), Const(5), Const(6), Const(7))
    assert good(toys.rewrite(program)) == Block(expected)


def test_order_of_dispatch(toys):
    tried = []
    for dialect, cls, name in [
        (toys.calc, Op, "5"),
        (toys.stack, Const, "3"),
        (toys.calc, Expr, "4"),
        (toys.calc, Const, "z1"),
        (toys.calc, Const, "a2"),
    ]:
        rewrite(dialect, cls, name=name)(lambda op, ctx, name=name: tried.append(name[-1]))
    rewrite(toys.vector, Op)(lambda op, ctx: Const(0))
    assert good(toys.rewrite(Const(1))) == Const(0)
    assert "".join(tried) == "12345" * 2


@pytest.mark.parametrize(
    ("old", "new", "changed"),
    [
        (1, True, True),
        (1, 1.0, True),
        (0.0, -0.0, True),
        ((1, (0.0,)), (1, (-0.0,)), True),
        (frozenset({1}), frozenset({True}), True),
        (at(1), at(True), True),
        (float("nan"), float("nan"), False),
        (int("1" * 30), int("1" * 30), False),
        (at(1), at(1), False),
    ],
)
def test_what_counts_as_a_change(toys, old, new, changed):
    rewrite(toys.calc, Data, name="set")(lambda op, ctx: Data(new))
    program = Data(old)
    result = toys.rewrite(program)
    assert (good(result) is not program, result.stats.firings["set"]) == (changed, changed)


@pytest.mark.parametrize("same", [lambda op: op, lambda op: [op], lambda op: Block((*op.body,))])
def test_returning_the_op_or_a_copy_lets_the_next_rule_try(toys, same):
    rewrite(toys.calc, Block)(lambda op, ctx: same(op))
    rewrite(toys.calc, Block)(lambda op, ctx: op.body[0])
    assert good(toys.rewrite(Block((SUM,)))) is SUM


@both_styles
def test_identity_and_sharing_are_kept(toys, eager):
    rewrite(toys.calc, Add)(fold)
    toys.add_lowerings(eager=eager)
    shared, untouched = Neg(Add(Const(1), Const(2))), Neg(Const(0))
    program = Block((shared, untouched, Neg(shared)))
    assert good(toys.rewrite(program)).body[1] is untouched
    result = toys.lower(program)
    assert good(result).body[0] is result.program.body[2].operand
    assert (result.stats.firings["fold"], result.stats.firings["stack:twin:Neg"]) == (1, 3)


def test_lowerings_see_unlowered_children_and_may_leave_source_ops(toys):
    toys.add_lowerings(Const, Add)

    @lowering(toys.stack, Neg, produces=("calc", "stack"))
    def lower_neg(op, ctx):
        assert isinstance(op.operand, Const)
        return Minus(Add(op.operand, Const(0)))

    assert good(toys.lower(Neg(Const(1)))) == Minus(Plus(Push(1), Push(0)))


@both_styles
def test_lowering_descends_through_other_dialects(toys, eager):
    toys.add_lowerings(eager=eager)
    kept = Splat(Push(0))
    pipeline = toys.driver.plan(("calc", "stack", "vector"), ("stack", "vector"))
    result = toys.driver.run(Add(Splat(Const(1)), kept), pipeline)
    assert result == Plus(Splat(Push(1)), kept) and result.rhs is kept


def test_every_op_left_unlowered_is_reported(toys):
    toys.add_lowerings()
    report = toys.lower(Block((Var("x"), Const(1), Neg(Return())))).report
    assert [(error.path, error.message) for error in report.diagnostics] == [
        ("body[0]", "calc.Var(name='x') was not lowered: no lowering matches it"),
        ("body[2].operand", "calc.Return() was not lowered: no lowering matches it"),
    ]


def test_a_rule_may_keep_ops_that_it_could_not_build(toys):
    rewrite(toys.calc, Neg)(lambda op, ctx: Add(op.operand, op.operand.operand))
    pipeline = toys.driver.plan(("calc", "stack"))
    assert toys.driver.run(Neg(Minus(Push(1))), pipeline) == Add(Minus(Push(1)), Push(1))


@pytest.mark.parametrize("location", [None, at(1)])
def test_an_undeclared_op_is_found_anywhere_in_a_later_result(toys, location):
    class Stray(Op): ...

    made = {"a": Const(0), "b": Block((Push(1),)), "c": Stray()}
    rewrite(toys.calc, Var)(lambda op, ctx: Neg(made[op.name]))
    for name, problem in (("b", "but produces only"), ("c", "which no registered dialect owns")):
        error = only(toys.rewrite(Add(Var("a"), Var(name), location=location), verify="none"))
        assert (error.code, error.path) == ("undeclared-dialect", "rhs")
        assert problem in error.message


def test_the_result_stays_within_the_target(toys):
    toys.add_lowerings()
    rewrite(toys.stack, Push, produces=("vector",))(lambda op, ctx: Splat(Code(())))
    stages = toys.driver.plan(("calc",), ("stack", "vector")).stages
    pipeline = Pipeline(source=("calc",), target=("stack",), stages=stages)
    error = only(toys.driver.execute(Const(1), pipeline, verify="none"))
    assert error.message == 'vector.Splat is not in the pipeline\'s target, ("stack",)'


@pytest.mark.parametrize("program", [Neg(3), Block([Const(1)]), Block((Const(1), 3))])
@pytest.mark.parametrize("stage", ["rewrite", "lower"])
def test_junk_in_an_operand_is_reported_even_without_verification(toys, program, stage):
    rewrite(toys.calc, Add)(fold) if stage == "rewrite" else toys.add_lowerings()
    assert only(getattr(toys, stage)(program, verify="none")).code == "field-type"


def test_post_init_checks_the_copies_of_the_driver(toys):
    @operation(toys.calc)
    class Full(Op):
        body: tuple[Op, ...]

        def __post_init__(self):
            if not self.body:
                raise ValueError("empty")

    rewrite(toys.calc, Var, name="drop")(lambda op, ctx: [])
    error = only(toys.rewrite(Full((Var("x"),))))
    assert (error.code, error.rule) == ("bad-result", "calc:drop:Var")
    assert error.message.startswith("calc.Full refused its new operands: ValueError: empty")


def test_new_ops_inherit_the_location_of_the_matched_op(toys):
    constant = Const(0)
    rewrite(toys.calc, Neg)(
        lambda op, ctx: [Add(constant, op.operand), Return(Const(1), location=at(9))]
    )
    old = Var("x")
    result = good(toys.rewrite(Block((Neg(old, location=at(2)),), location=at(1))))
    assert [op.location for op in walk(result)] == [at(1), at(2), at(2), None, at(9), at(2)]
    assert constant.location is None and result.body[0].rhs is old


@both_styles
def test_lowered_ops_inherit_locations(toys, eager):
    toys.add_lowerings(eager=eager)
    program = Add(Const(1, location=at(2)), Neg(Const(2, location=at(4))), location=at(1))
    assert [op.location for op in walk(good(toys.lower(program)))] == [at(1), at(2), None, at(4)]


def reject(cls):
    return lambda program: [
        VerificationError(op=op, message="no") for op in walk(program) if isinstance(op, cls)
    ]


@both_styles
@pytest.mark.parametrize("verify", ["each", "ends"])
@pytest.mark.parametrize("location", [None, at(1)])
def test_the_builder_is_named_after_other_rules_changed_its_op(toys, eager, verify, location):
    toys.add_lowerings(eager=eager)
    rewrite(toys.stack, Push)(lambda op, ctx: Push(0))
    verifier(toys.stack)(reject(Minus))
    error = only(toys.lower(Block((Neg(Const(1), location=location),)), verify=verify))
    assert (error.rule, error.path, error.location) == ("stack:twin:Neg", "body[0]", location)


def test_a_rule_that_only_moves_an_op_is_not_its_builder(toys):
    rewrite(toys.calc, Var, name="build")(lambda op, ctx: Return())
    rewrite(toys.calc, Neg, name="move")(lambda op, ctx: Block((op.operand,)))
    verifier(toys.calc)(
        lambda program: reject(Return | Const)(program) * isinstance(program, Block)
    )
    assert only(toys.rewrite(Neg(Var("x")))).rule == "calc:build:Var"
    assert only(toys.rewrite(Neg(Const(1)))).rule is None


def test_a_misfit_is_blamed_on_the_rule_that_put_it_there(toys):
    rewrite(toys.calc, Const, name="name_it")(lambda op, ctx: Var("x"))
    error = only(toys.rewrite(Print(Const(1))))
    assert (error.code, error.rule) == ("field-type", "calc:name_it:Const")


def test_max_steps_counts_the_firings_of_a_stage(toys):
    rewrite(toys.calc, Const)(lambda op, ctx: Const(op.value - 1) if op.value else None)
    toys.add_lowerings()
    assert good(toys.lower(Const(5), max_steps=5)) == Push(0)
    assert only(toys.lower(Const(6), max_steps=5)).code == "no-fixpoint"


def test_observers_see_stages_firings_and_refusals(toys):
    events = []

    class Log(Observer):
        def before_stage(self, stage, program):
            events.append((stage.name, program))

        def after_stage(self, stage, program):
            events.append(program)

        def fired(self, firing):
            events.append((firing.step, firing.rule, firing.op, firing.result))

        def declined(self, rule, op, reason):
            events.append((rule, op, reason))

    rewrite(toys.calc, Const, name="why")(lambda op, ctx: ctx.decline("no") if op.value else None)
    rewrite(toys.calc, Neg)(fold)
    toys.add_lowerings()
    good(toys.lower(Neg(Const(0)), observers=[Log()]))
    assert events == [
        ("rewrite calc", Neg(Const(0))),
        ("calc:why:Const", Const(0), None),
        (1, "calc:fold:Neg", Neg(Const(0)), (Const(0),)),
        ("calc:why:Const", Const(0), None),
        Const(0),
        ("lower calc", Const(0)),
        (2, "stack:twin:Const", Const(0), (Push(0),)),
        Push(0),
    ]
    good(toys.lower(Const(1), observers=[Log()]))
    assert ("calc:why:Const", Const(1), "no") in events


def value_of(op):
    match op:
        case Const(value) | Push(value):
            return value
        case Add(lhs, rhs) | Plus(lhs, rhs):
            return value_of(lhs) + value_of(rhs)
        case Block(body) | Code(body):
            return sum(map(value_of, body))


@both_styles
def test_stopping_at_any_step_gives_the_program_as_it_stands(toys, eager):
    rewrite(toys.calc, Add)(fold)
    toys.add_lowerings(eager=eager)
    program = Add(Block((Add(Const(1), Const(2)), Const(4))), Const(8))
    total = sum(toys.lower(program).stats.firings.values())
    seen = []
    for steps in range(total + 1):
        observer = StopAfter(steps)
        seen.append(good(toys.lower(program, observers=[observer])))
        assert (len(observer.firings), value_of(seen[-1])) == (steps, 15)
    assert seen[0] is program and seen[-1] == good(toys.lower(program))
    assert all(before != after for before, after in itertools.pairwise(seen))


@both_styles
def test_an_exception_in_an_observer_is_not_blamed_on_a_rule(toys, eager):
    class Broken(Observer):
        def fired(self, firing):
            raise ZeroDivisionError

    toys.add_lowerings(eager=eager)
    with pytest.raises(ZeroDivisionError):
        toys.lower(Neg(Const(1)), observers=[Broken()])
