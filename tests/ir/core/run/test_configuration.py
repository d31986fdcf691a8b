"""`ctx.config`, and verifiers that take a configuration."""

import pytest
from core_toys import Add, Const, Var, good, nest, only
from pydantic import BaseModel, ValidationError

from srdatalog.ir.core import RegistrationError, VerificationFailed, rewrite, verifier, walk


class Width(BaseModel, frozen=True):
    bits: int = 8


class Target(BaseModel, frozen=True):
    name: str


class Loose(BaseModel):
    bits: int = 8


def test_a_rule_reads_what_is_given_or_else_the_defaults(toys):
    rewrite(toys.calc, Var)(lambda op, ctx: Const(ctx.config(Width).bits))
    pipeline = toys.driver.plan(("calc",))
    assert toys.driver.run(Var("x"), pipeline, config=[Width(bits=32)]) == Const(32)
    assert toys.driver.run(Var("x"), pipeline) == Const(8)


def test_reading_it_keeps_a_graph_shared(toys):
    rewrite(toys.calc, Var, name="bits")(lambda op, ctx: Const(ctx.config(Width).bits))
    result = toys.rewrite(nest(200, Var("x"), lambda x: Add(x, x)), config=[Width(bits=1)])
    assert (len(list(walk(good(result)))), result.stats.firings["bits"]) == (201, 1)


@pytest.mark.parametrize(
    ("cls", "words"),
    [(Target, "config=[Target(name=...)]"), (Loose, "frozen=True"), (dict, "pydantic model")],
)
def test_a_class_that_cannot_be_read_is_reported_with_its_fix(toys, cls, words):
    rewrite(toys.calc, Var)(lambda op, ctx: ctx.config(cls) and None)
    error = only(toys.rewrite(Var("x")))
    assert error.code == "rule-raised" and words in str(error)
    assert str(error).count("hint:") == 1


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ([Loose()], "not frozen"),
        (Width(), "not a list"),
        ({"bits": 1}, "not a list"),
        ([Width], "a class"),
        ([Width(), Width()], "a second"),
    ],
)
def test_a_wrong_argument_is_refused_before_any_rule_runs(toys, config, message):
    with pytest.raises(ValueError, match=message):
        toys.rewrite(Var("x"), config=config)


def test_a_verifier_takes_it_as_its_second_argument(toys):
    @verifier(toys.calc, config=Width)
    def fits(program, width):
        return ["too wide"] * (program.value >= 2**width.bits)

    assert toys.driver.verify(Const(300), config=[Width(bits=16)]).ok
    assert toys.driver.run(Const(300), config=[Width(bits=16)]) == Const(300)
    assert good(toys.rewrite(Const(300), config=[Width(bits=16)])) == Const(300)
    with pytest.raises(VerificationFailed, match="too wide"):
        toys.driver.run(Const(300))


def test_a_verifier_is_checked_against_its_configuration(toys):
    with pytest.raises(RegistrationError, match="not frozen"):
        verifier(toys.calc, config=Loose)
    with pytest.raises(ValidationError, match=r"\(program, config\)"):
        verifier(toys.calc, config=Width)(lambda program: [])
    assert toys.calc.verifier is None


def test_run_takes_state(toys):
    rewrite(toys.calc, Var)(lambda op, ctx: Const(ctx.state(list).pop()))
    assert toys.driver.run(Var("x"), toys.driver.plan(("calc",)), state=[[5]]) == Const(5)
