"""The planner, on registries written as a few words for each rule."""

import itertools
import types

import pytest
from core_toys import Add, Const, Expr, Toys, driver_of, fold, good

from srdatalog.ir.core import (
    Dialect,
    Manifest,
    Op,
    Pipeline,
    PipelineError,
    lowering,
    operation,
    rewrite,
)


def registry(*rules, order="abcdeft"):
    """Each letter is a dialect. "a>bc?d" lowers a to b and c, reading d; "a~b?c" rewrites a."""
    dialects = {name: Dialect(name) for name in order}
    for dialect in dialects.values():
        operation(dialect)(types.new_class("X", (Op,)))
    for rule in rules:
        produces, _, consumes = rule[2:].partition("?")
        home, decorator = dialects[rule[0]], lowering if rule[1] == ">" else rewrite
        options = {"produces": tuple(produces), "consumes": tuple(consumes), "name": rule}
        decorator(home, home.ops[0], **options)(fold)
    return driver_of(*dialects.values())


def stages(pipeline):
    return [" ".join(rule.split(":")[1] for rule in stage.rules) for stage in pipeline.stages]


PLANS = {
    "one of two back ends": ("a>t a>b", "a", "t", ["a>t"]),
    "the other back end": ("a>t a>b", "a", "b", ["a>b"]),
    "all products must reach the target": ("a>t a>bt", "a", "t", ["a>t"]),
    "a target is not lowered": ("a>b b>t", "a", "bt", ["a>b"]),
    "nothing to do": ("a>t", "t", "t", []),
    "producers first": ("a>b b>c c>t a>c", "a", "t", ["a>b a>c", "b>c", "c>t"]),
    "a source waits for its producers": ("a>b b>t", "ab", "t", ["a>b", "b>t"]),
    "producing the source is no cycle": ("a>at", "a", "t", ["a>at"]),
    "a read dialect stays": ("a>b b>t?c c>d d>t", "ac", "t", ["a>b", "b>t?c c>d", "d>t"]),
    "reading a dialect that never comes": ("a>t?b", "a", "t", ["a>t?b"]),
    "reading each other": ("a>t?b b>t?a", "ab", "t", ["a>t?b b>t?a"]),
    "one stage to one new dialect": ("a>bc b>t c>t", "a", "t", ["a>bc", "b>t c>t"]),
    "a shared dialect is rewritten at each level": (
        "a>b b>t e>t a~ e~ t~",
        "ae",
        "t",
        ["a~ e~", "a>b", "e~", "b>t e>t", "t~"],
    ),
    "a rewrite waits for what it reads": ("a>b b>t e~?b", "ae", "et", ["a>b", "e~?b", "b>t"]),
    "what a rewrite builds is lowered": ("a~b b~ a>t b>t", "a", "t", ["a~b b~", "a>t b>t"]),
    "no target, only rewrites": ("a>t a~ t~", "a", "", ["a~"]),
    "a cycle off the route": ("a>t b>c c>b", "a", "t", ["a>t"]),
}


@pytest.mark.parametrize(("rules", "source", "target", "expected"), PLANS.values(), ids=PLANS)
def test_plan(rules, source, target, expected):
    source, target = tuple(source), tuple(target)
    driver = registry(*rules.split())
    pipeline = driver.plan(source, target)
    assert stages(pipeline) == expected
    assert len({stage.name for stage in pipeline.stages}) == len(expected)
    assert Pipeline.model_validate_json(pipeline.model_dump_json()) == pipeline
    assert Manifest.from_compiler(driver.compiler).plan(source, target) == pipeline
    backwards = registry(*reversed(rules.split()), order="tfedcba")
    assert backwards.plan(source[::-1], target[::-1]) == pipeline


@pytest.mark.parametrize(
    ("rules", "source", "target", "problem"),
    [
        ("a>t", ("aa",), ("t",), 'source dialect "aa" is not registered\n  hint: did you mean "a"'),
        ("a>t", ("a",), ("tt",), 'target dialect "tt" is not registered\n  hint: did you mean "t"'),
        ("a>b", ("a",), ("t",), r'no route from "a" to \("t",\): no lowering leads out of "b"'),
        ("a>b b>c c>a", ("a",), ("t",), "cycle: a -> b -> c -> a"),
        ("a>b b>t?a", ("a",), ("t",), '"a" must stay for the lowerings of b'),
        ("a>t", "a", ("t",), r'write source=\("a",\)'),
        ("a>t", (), ("t",), "source is empty"),
    ],
)
def test_no_plan(rules, source, target, problem):
    with pytest.raises(PipelineError, match=problem):
        registry(*rules.split()).plan(source, target)


def test_disable():
    driver = registry("a>t", "a>b", "b>t", "a~")
    assert stages(driver.plan(("a",), ("t",), disable=("a>b", "a:a~:X"))) == ["a>t"]
    with pytest.raises(PipelineError, match='cannot disable "a>tt"'):
        driver.plan(("a",), ("t",), disable=("a>tt",))


def test_a_rule_on_a_base_class_counts_for_each_owner_of_a_subclass(toys):
    extra = Dialect("extra")

    @operation(extra)
    class Zero(Expr): ...

    toys.driver.compiler.register_dialect(extra)
    lowering(toys.stack, Expr)(fold)
    for source in (("calc",), ("extra",), ("calc", "extra")):
        (stage,) = toys.driver.plan(source, ("stack",)).stages
        assert (stage.kind, stage.dialects) == ("lowering", source)


def test_rules_are_tried_in_the_same_order_however_dialects_were_registered():
    for order in itertools.permutations(range(3)):
        toys = Toys()
        dialects = [toys.calc, toys.stack, toys.vector]
        for number in order:
            rewrite(dialects[number], Add)(lambda op, ctx, number=number: Const(number))
        toys.driver = driver_of(*(dialects[number] for number in order))
        assert good(toys.rewrite(Add(Const(5), Const(5)))) == Const(0)


def test_a_stored_pipeline_needs_its_rules(toys):
    rewrite(toys.calc, Add)(fold)
    stored = toys.driver.plan(("calc",)).model_dump_json()
    by_name = Pipeline.model_validate_json(stored.replace("calc:fold:Add", "fold"))
    assert toys.driver.run(Add(Const(1), Const(2)), by_name) == Const(3)
    with pytest.raises(PipelineError, match="needs the rewrite calc:fold:Add, which is not regis"):
        Toys().driver.execute(Const(1), Pipeline.model_validate_json(stored))
    with pytest.raises(PipelineError, match='names the dialect "calc"'):
        driver_of().execute(Const(1), by_name)
