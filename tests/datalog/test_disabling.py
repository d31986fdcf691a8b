"""Disabling a rule is refused, or changes nothing: neither an answer nor a failure."""

from functools import cache
from pathlib import Path

import pytest

from srdatalog import datalog
from srdatalog.datalog import compilation
from srdatalog.datalog.compilation import compile_program, installed_driver
from srdatalog.ir.core import Compiler, Dialect, PassDriver, PipelineError, lowering, select
from srdatalog.ir.dialects import expr
from srdatalog.ir.dialects.target import python

EVERY_RULE = Path(__file__).with_name("every_rule.dl").read_text()
PRELUDE = """
    .decl e(x: number, y: number) e(1, 2). e(0, 3). e(2, 0).
    .decl r(x: number) .output r r(1).
    .decl fails(x: number) fails(6 / x) :- e(x, _).
"""
NEAR_A_FAILURE = {
    "": [(1,)],
    "r(x) :- fails(x), 1 > 2.": [(1,)],
    "r(x) :- fails(x), 6 / (1 + 1) = 4.": [(1,)],
    "r(x) :- e(x, _), (fails(x), false; e(x, 0)), r(x / 2).": [(1,), (2,)],
    "r(x) :- e(x, _), 6 / x > 1, x / (1 + 1) > 8.": [(1,)],
    "r(x) :- fails(x), 1 < 2.": "division-by-zero",
    "r(x) :- e(x, _), x / (1 - 1) > 8.": "division-by-zero",
    'r(to_number(cat("x", "1"))).': "not-a-number",
}


def rules(target, kind):
    stages = installed_driver().plan(datalog.SOURCE, [f"target.{target}"]).stages
    return sorted({rule for stage in stages if stage.kind == kind for rule in stage.rules})


REWRITES = rules("python", "rewrite")
LOWERINGS = [(target, rule) for target in ("python", "c") for rule in rules(target, "lowering")]

BELOW_MIR = ("expr", "iir.cf", "relation.sorted_array")


@cache
def sample_in(dialects):
    driver, program = installed_driver(), datalog.parse(EVERY_RULE)
    if dialects == datalog.SOURCE:
        return program
    return driver.run(program, driver.plan(datalog.SOURCE, dialects))


@cache
def outcome(text, target, *disable):
    try:
        return datalog.run(text, target=target, disable=disable)
    except datalog.EvaluationError as error:
        return error.report.diagnostics[0].code


@pytest.mark.parametrize("target", ["python", "c"])
def test_the_sample_fires_every_rule(target):
    driver = installed_driver()
    pipeline = driver.plan(datalog.SOURCE, [f"target.{target}"])
    firings = driver.execute(datalog.parse(EVERY_RULE), pipeline).stats.firings
    assert rules(target, "rewrite") == REWRITES
    assert [rule for rule in REWRITES + rules(target, "lowering") if not firings[rule]] == []


@pytest.mark.thorough
@pytest.mark.parametrize("rule", REWRITES)
def test_no_rewrite_is_needed_for_the_answer(target, rule):
    assert outcome(EVERY_RULE, target, rule) == outcome(EVERY_RULE, target)


@pytest.mark.thorough
@pytest.mark.parametrize(("language", "rule"), LOWERINGS)
def test_a_lowering_that_a_program_needs_cannot_be_disabled(language, rule, monkeypatch):
    source = BELOW_MIR if rule.startswith("target.") else datalog.SOURCE  # It saves time.
    monkeypatch.setattr(compilation, "SOURCE", source)
    with pytest.raises(PipelineError, match=f"cannot disable {rule}: "):
        compile_program(sample_in(source), language, [rule])


@pytest.mark.thorough
@pytest.mark.parametrize("text", NEAR_A_FAILURE)
@pytest.mark.parametrize(
    "disable",
    [[REWRITES], pytest.param([[rule] for rule in REWRITES], marks=pytest.mark.slow)],
    ids=["all", "each"],
)
def test_no_rewrite_decides_whether_a_program_fails(text, disable):
    expected = NEAR_A_FAILURE[text]
    for names in ([], *disable):
        found = outcome(PRELUDE + text, "python", *names)
        assert found == (expected if isinstance(expected, str) else {"r": expected}), names


def test_an_unused_relation_that_counts_without_end_is_not_run():
    text = PRELUDE + ".decl n(x: number) n(0). n(x + 1) :- n(x)."
    module = compile_program(datalog.parse(text), "python", ["drop_unused_relations"])
    assert not any(select(module, python.While))


def test_a_lowering_that_a_program_does_not_need_can_be_disabled():
    assert outcome(PRELUDE, "python", "lower_negation") == {"r": [(1,)]}


def test_a_plugin_can_take_the_place_of_a_disabled_lowering():
    plugin, compiler = Dialect(name="plugin"), Compiler()

    @lowering(plugin, expr.Symbol, consumes=("expr",), produces=("target.python",))
    def shout(op, ctx):
        return python.Constant(op.value.upper())

    for dialect in (*installed_driver().compiler.dialects, plugin):
        compiler.register_dialect(dialect)
    text = PRELUDE + '.decl s(x: symbol) .output s s("a") :- e(1, _).'
    disable = ["target.python:lower_constant:Symbol"]
    answer = datalog.run(text, target="python", disable=disable, driver=PassDriver(compiler))
    assert answer["s"] == [("A",)]


@pytest.mark.parametrize(
    ("rule", "why"),
    [("resolve_types", "it is required"), ("lower_var", "this program needs it to lower expr.Var")],
)
def test_the_command_line_refuses_a_rule_that_is_needed(cli, rule, why):
    Path("p.dl").write_text(PRELUDE + "r(x) :- e(x, _).")
    status, out, err = cli("run", "p.dl", "--target", "python", "--disable", rule)
    assert (status, out, Path("r.csv").exists()) == (2, "", False)
    assert rule in err
    assert why in err
