"""Phases, schedules and priorities: where a rule runs, and which mistakes are refused."""

import pytest
from core_toys import Add, Block, Code, Const, Neg, Push, StopAfter, Var, fold, good, only
from pydantic import ValidationError

from srdatalog.ir.core import (
    Dialect,
    Lower,
    Manifest,
    Phase,
    Pipeline,
    PipelineError,
    RegistrationError,
    Repeat,
    lowering,
    rewrite,
)

FIRST = Phase(name="first")
SECOND = Phase(name="second", after=(FIRST,))


def join(dialect, phase, cls=Const, name=None, **options):
    rewrite(dialect, cls, phase=phase, name=name or f"in_{phase.name}", **options)(fold)


def plan(toys, *target, **options):
    """Plan from the registry and from its manifest alone, and store the pipeline."""
    pipeline = toys.driver.plan(("calc",), target, **options)
    stored = Manifest.from_json(Manifest.from_compiler(toys.driver.compiler).to_json())
    assert stored.plan(("calc",), target, **options) == pipeline
    assert Pipeline.from_json(pipeline.to_json()) == pipeline
    return pipeline


def names(pipeline):
    return [stage.name for stage in pipeline.stages]


def test_phases_follow_after_and_before_not_their_names(toys):
    toys.add_lowerings()
    join(toys.calc, SECOND)
    join(toys.calc, Phase(name="zero", before=(FIRST,)))
    join(toys.calc, FIRST)
    join(toys.stack, Phase(name="any"), Push)
    join(toys.stack, Phase(name="after", after=(Lower("calc"),)), Push)
    rewrite(toys.calc, Add)(fold)
    assert names(plan(toys, "stack")) == [
        *("zero", "first", "second", "rewrite calc", "lower calc", "after", "any")
    ]


def test_order_holds_through_a_phase_that_no_rule_joins(toys):
    join(toys.calc, Phase(name="a", after=(SECOND,)))
    join(toys.calc, FIRST)
    assert names(plan(toys)) == ["first", "a"]


def test_a_phase_has_the_rules_of_every_dialect_and_they_run_nowhere_else(toys):
    join(toys.calc, FIRST, Add)
    join(toys.vector, FIRST, Neg)
    rewrite(toys.calc, Var)(lambda op, ctx: Const(1))
    pipeline = plan(toys)
    assert pipeline.stages[0].rules == ("calc:in_first:Add", "vector:in_first:Neg")
    program = Add(Var("x"), Neg(Add(Const(1), Const(2))))
    assert toys.driver.run(program, pipeline) == Add(Const(1), Const(-3))


@pytest.mark.parametrize(("top_down", "order"), [(False, [2, 1, 0]), (True, [0, 1, 2])])
def test_top_down_offers_an_op_before_its_operands(toys, top_down, order):
    seen = []
    phase = Phase(name="p", top_down=top_down, once=True)
    rewrite(toys.calc, Add, phase=phase)(lambda op, ctx: seen.append(op.lhs.value))
    good(toys.rewrite(Add(Const(0), Add(Const(1), Add(Const(2), Var("x"))))))
    assert seen == order


@pytest.mark.parametrize("top_down", [False, True])
def test_once_offers_the_ops_of_the_input_and_never_what_a_rule_built(toys, top_down):
    phase = Phase(name="p", once=True, top_down=top_down)
    rewrite(toys.calc, Var, phase=phase, name="prime")(lambda op, ctx: Var(op.name + "'"))
    rewrite(toys.calc, Neg, phase=phase)(lambda op, ctx: Neg(Add(op.operand, Var("new"))))
    assert good(toys.rewrite(Neg(Neg(Var("x"))))) == Neg(
        Add(Neg(Add(Var("x'"), Var("new"))), Var("new"))
    )


def test_higher_priority_goes_first_whatever_the_dialect_and_class(toys):
    rewrite(toys.calc, Var, name="low")(lambda op, ctx: Const(1))
    rewrite(toys.vector, Var.__base__, name="high", priority=1)(
        lambda op, ctx: Const(2) if isinstance(op, Var) else None
    )
    assert good(toys.rewrite(Var("x"))) == Const(2)
    rules = Manifest.from_compiler(toys.driver.compiler).rewrites_for("Var")
    assert [rule.name for rule in rules] == ["high", "low"]


@pytest.mark.parametrize(("priority", "value"), [(1, 7), (-1, 3)])
def test_priority_settles_two_lowerings_of_one_op(toys, priority, value):
    toys.add_lowerings()
    lowering(toys.vector, Const, produces=("stack",), priority=priority)(lambda op, ctx: Push(7))
    assert toys.driver.run(Const(3), plan(toys, "stack")) == Push(value)


def test_a_schedule_gives_the_order_outright_and_may_repeat_a_step(toys):
    toys.add_lowerings()
    join(toys.calc, FIRST)
    join(toys.calc, SECOND)
    rewrite(toys.calc, Add, name="alone")(lambda op, ctx: None)
    pipeline = plan(toys, "stack", schedule=(SECOND, "alone", "first", SECOND, Lower("calc")))
    assert names(pipeline) == ["second", "alone", "first", "second (2)", "lower calc"]


def count_down(op, ctx):
    return Const(op.value - 1) if op.value else None


@pytest.mark.parametrize(("start", "end", "rounds"), [(2, 0, 3), (9, 4, 5)])
def test_a_repeat_ends_when_a_round_changes_nothing_or_at_its_count(toys, start, end, rounds):
    rewrite(toys.calc, Const, phase=Phase(name="step", once=True))(count_down)
    result = toys.driver.execute(Const(start), plan(toys, schedule=[Repeat(count_down, at_most=5)]))
    assert (result.program, len(result.stats.stages)) == (Const(end), rounds)
    assert result.stats.firings["count_down"] == start - end


def test_repeats_nest_and_can_be_stopped(toys):
    rewrite(toys.calc, Const, phase=Phase(name="step", once=True))(count_down)
    pipeline = plan(toys, schedule=[Repeat(Repeat("step", at_most=2), "step", at_most=3)])
    assert toys.driver.run(Const(20), pipeline) == Const(11)
    assert toys.driver.execute(Const(20), pipeline, observers=[StopAfter(4)]).program == Const(16)


@pytest.mark.parametrize(
    ("schedule", "message"),
    [
        ((FIRST,), r'never lowers \("calc",\).*\n  hint: add Lower\("calc"\)'),
        ((Lower("calc"), FIRST), r'phase "first" needs \("calc",\).*\n.*before Lower\("calc"\)'),
        (("late", Lower("calc")), r'needs \("stack",\).*\n.*after what produces "stack"'),
        (("frist", Lower("calc")), r'"frist" is no registered.*\n.*"first"'),
        ((Lower("clac"),), r'"clac", which is not registered\n.*"calc"'),
        ((Phase(name="first", once=True),), 'two different phases are named "first"'),
        ((print,), "no registered rewrite"),
        (FIRST, "not a tuple of steps"),
        ((3,), "3 is no step"),
    ],
)
def test_a_wrong_schedule_is_refused_with_its_fix(toys, schedule, message):
    toys.add_lowerings()
    join(toys.calc, FIRST)
    join(toys.stack, Phase(name="late"), Push)
    with pytest.raises(PipelineError, match=message):
        toys.driver.plan(("calc",), ("stack",), schedule=schedule)


@pytest.mark.parametrize("name", [FIRST, "first"])
def test_a_phase_can_be_disabled(toys, name):
    join(toys.calc, FIRST)
    join(toys.calc, SECOND)
    assert names(plan(toys, disable=[name])) == ["second"]
    assert names(plan(toys, disable=[name], schedule=(FIRST, SECOND))) == ["second"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"disable": ["must"]}, 'cannot disable phase "must": it is required'),
        ({"disable": ["in_must"]}, 'cannot disable phase "must": it is required'),
        ({"disable": [FIRST]}, "cannot disable calc:in_first:Const: it is required"),
        ({"schedule": [FIRST]}, 'phase "must" is required, but the schedule leaves it out'),
        ({"schedule": ["must"]}, "calc:in_first:Const is required, but the schedule leaves"),
    ],
)
def test_what_is_required_cannot_be_left_out(toys, options, message):
    join(toys.calc, Phase(name="must", required=True))
    join(toys.calc, FIRST, required=True)
    with pytest.raises(PipelineError, match=message):
        toys.driver.plan(("calc",), **options)


def test_a_cycle_of_phases_is_spelled_out(toys):
    join(toys.calc, Phase(name="third", after=(SECOND,), before=(FIRST,)))
    with pytest.raises(PipelineError, match="first -> second -> third -> first"):
        plan(toys)
    [error] = Manifest.from_compiler(toys.driver.compiler).check().diagnostics
    assert error.code == "cycle"


@pytest.mark.parametrize(
    ("home", "cls", "place"),
    [("calc", Const, {"after": (Lower("calc"),)}), ("stack", Push, {"before": (Lower("calc"),)})],
)
def test_a_phase_that_can_never_run_is_refused(toys, home, cls, place):
    toys.add_lowerings()
    join(getattr(toys, home), Phase(name="never", **place), cls)
    with pytest.raises(PipelineError, match=r'phase "never".*\n  hint'):
        plan(toys, "stack")


def test_a_phase_beyond_the_target_is_simply_absent(toys):
    toys.add_lowerings()
    join(toys.stack, Phase(name="patch", after=(Lower("calc"),), required=True), Push)
    assert (names(plan(toys)), names(plan(toys, "stack"))) == ([], ["lower calc", "patch"])


def test_two_different_phases_of_one_name(toys):
    join(toys.calc, FIRST)
    with pytest.raises(RegistrationError, match='two different phases are named "first"'):
        join(toys.calc, Phase(name="first", once=True), Add)
    plugin = Dialect("plugin")
    join(plugin, Phase(name="first", top_down=True))
    with pytest.raises(RegistrationError, match='two different phases are named "first"'):
        toys.driver.compiler.register_dialect(plugin)
    join(toys.vector, Phase(name="first"))
    assert len(plan(toys).stages[0].rules) == 2


@pytest.mark.parametrize(
    "fields", [{"name": ""}, {"after": [FIRST]}, {"after": ("first",)}, {"once": 1}, {"topdown": 1}]
)
def test_a_phase_is_strict(fields):
    with pytest.raises(ValidationError):
        Phase(**{"name": "p"} | fields)


def test_the_order_of_a_stored_stage_is_not_that_of_its_rules(toys):
    rewrite(toys.calc, Var, name="b")(lambda op, ctx: Const(1))
    rewrite(toys.calc, Var, name="a")(lambda op, ctx: Const(2))
    pipeline = plan(toys)
    for rules in (pipeline.stages[0].rules, pipeline.stages[0].rules[::-1]):
        stage = pipeline.stages[0].model_copy(update={"rules": rules})
        stored = Pipeline(source=("calc",), stages=(stage,)).to_json()
        assert '"format_version": 1' in stored
        assert toys.driver.run(Var("x"), Pipeline.from_json(stored)) == Const(1)


def test_a_rewrite_whose_product_has_no_route_is_left_out_with_a_reason(toys):
    toys.add_lowerings()
    rewrite(toys.calc, Neg, produces=("vector",), name="vectorize")(fold)
    pipeline = plan(toys, "stack")
    [left] = pipeline.left_out
    assert left.rule == "calc:vectorize:Neg" and '"vector"' in left.reason
    assert toys.driver.run(Block((Const(1),)), pipeline) == Code((Push(1),))


def test_renaming_without_once_is_a_loop_and_the_report_offers_once(toys):
    rewrite(toys.calc, Var)(lambda op, ctx: Var(ctx.fresh("v")))
    error = only(toys.rewrite(Var("x"), max_steps=50))
    assert error.code == "no-fixpoint" and "once" in error.hint
