"""The base contract: decorators, dialects, the compiler, and a driver with no pipeline."""

import json
import pickle
import pkgutil
from functools import partial

import pytest
from core_toys import Add, Const, Neg, Push, driver_of, fold
from pydantic import ValidationError

from srdatalog.ir import core
from srdatalog.ir.core import (
    Compiler,
    Dialect,
    FormatError,
    Lowering,
    Manifest,
    Op,
    PassDependencyError,
    PassDriver,
    PipelineError,
    RegistrationError,
    Rewrite,
    SrdatalogError,
    UnknownNameError,
    VerificationError,
    VerificationFailed,
    VerificationReport,
    lowering,
    passes,
    rewrite,
    verifier,
)

both_models = pytest.mark.parametrize("model", [Lowering, Rewrite])


def test_public_names():
    assert sorted(passes.__all__) == [
        *("Lowering", "PassDependencyError", "PassDriver", "Rewrite"),
        *("lowering", "rewrite", "verifier"),
    ]
    assert all(getattr(core, name) is getattr(passes, name) for name in passes.__all__)
    assert (core.dialect.Compiler, core.dialect.Dialect) == (Compiler, Dialect)
    assert not {module.name for module in pkgutil.iter_modules(core.__path__)} & {*core.__all__}


@both_models
def test_fields_and_defaults(model):
    expected = {"matches": Add, "apply": fold, "name": "", "consumes": (), "produces": ()}
    assert model(matches=Add, apply=fold).model_dump() == expected


@both_models
@pytest.mark.parametrize(
    "change",
    [{"extra": 1}, {"consumes": ["a"]}, {"name": 3}, {"name": "a:b"}, {"apply": 3}, {"apply": id}],
    ids=str,
)
def test_models_check_themselves_however_they_are_made(model, change):
    valid = model(matches=Add, apply=fold)
    with pytest.raises(ValidationError):
        model(**dict(valid) | change)
    with pytest.raises(ValidationError):
        valid.model_copy(update=change)


@both_models
def test_models_are_frozen_copy_and_dump(model):
    rule = model(matches=Add, apply=fold, consumes=("calc",))
    with pytest.raises(ValidationError, match="frozen"):
        rule.name = "other"
    assert rule.model_copy(update={"name": "x"}) == model(**dict(rule) | {"name": "x"})
    dumped = json.loads(rule.model_dump_json())
    assert (dumped["matches"], dumped["apply"]) == ("core_toys:Add", "core_toys:fold")


def test_decorators_append_a_model_and_return_the_function():
    dialect = Dialect(name="d")
    assert (dialect.lowerings, dialect.rewrites, dialect.verifier) == ([], [], None)
    assert rewrite(dialect, Add)(rewrite(dialect, Neg, name="negate")(fold)) is fold
    assert lowering(dialect, Const, consumes=("a",), produces=("b",))(fold) is fold
    assert dialect.rewrites == [
        Rewrite(matches=Neg, apply=fold, name="negate"),
        Rewrite(matches=Add, apply=fold, name="fold"),
    ]
    assert dialect.lowerings == [
        Lowering(matches=Const, apply=fold, name="fold", consumes=("a",), produces=("b",))
    ]
    assert fold(Neg(Const(1)), object()) == Const(-1)
    assert vars(fold) == {}
    assert not hasattr(dialect, "add_lowering")


def test_a_bare_op_class_can_be_matched():
    class Bare(Op):
        pass

    assert Lowering(matches=Bare, apply=fold).matches is Bare


def test_anonymous_rules_are_numbered_and_bare_names_select_rules(toys):
    for function in (lambda op, ctx: None, lambda op, ctx: None, partial(fold), fold):
        rewrite(toys.calc, Add)(function)
    ids = ("calc:<lambda>#1:Add", "calc:<lambda>#2:Add", "calc:fold#1:Add", "calc:fold:Add")
    assert toys.driver.plan(("calc",)).stages[0].rules == ids
    assert toys.driver.plan(("calc",), disable=("fold", ids[0])).stages[0].rules == ids[1:2]


@pytest.mark.parametrize("name", ["", "a b", "a.", "1a", "a-b", None])
def test_malformed_dialect_name(name):
    with pytest.raises(RegistrationError, match="is no dialect name"):
        Dialect(name=name)


def test_compiler_keeps_the_order_of_registration():
    compiler, b, a = Compiler(), Dialect("b"), Dialect("a.x")
    assert compiler.dialects == []
    compiler.register_dialect(b)
    compiler.register_dialect(a)
    assert (compiler.dialects, compiler.get_dialect("a.x")) == ([b, a], a)
    with pytest.raises(KeyError, match=r'did you mean "a\.x"'):
        compiler.get_dialect("a.y")


def test_later_registrations_count():
    dialect = Dialect("d")
    driver = driver_of(dialect)
    driver.validate_dependencies()
    lowering(dialect, Add, consumes=("d", "e", "f"), produces=("unchecked",))(fold)
    for missing in "ef":
        with pytest.raises(PassDependencyError) as caught:
            driver.validate_dependencies()
        error = caught.value
        assert (error.pass_name, error.missing_dialect, error.in_dialect) == ("fold", missing, "d")
        driver.compiler.register_dialect(Dialect(missing))
    driver.validate_dependencies()


def test_verify_all_gathers_every_verifier(toys):
    def check(program):
        return [f"saw {program}", VerificationError(message="two", dialect="mine")]

    assert verifier(toys.calc)(check) is check is toys.calc.verifier
    verifier(toys.stack)(lambda program: program.missing)
    verifier(toys.vector)(lambda program: (text for text in ["lazy"]))
    assert [(e.dialect, e.code, e.message[:8]) for e in toys.driver.verify_all("x")] == [
        ("calc", "invalid", "saw x"),
        ("mine", "invalid", "two"),
        ("stack", "verifier-raised", "verifier"),
        ("vector", "invalid", "lazy"),
    ]


@pytest.mark.parametrize("program", [None, "text", [1], Add(Const(1), Const(2)), Op()])
def test_run_with_no_pipeline_returns_the_program_and_calls_no_rule(toys, program):
    rewrite(toys.calc, Op)(lambda op, ctx: pytest.fail("a rule was called"))
    assert toys.driver.run(program) is program


def test_run_validates_dependencies_and_then_verifies(toys):
    verifier(toys.calc)(lambda program: ["wrong"])
    with pytest.raises(RuntimeError, match="wrong") as caught:
        toys.driver.run(Const(1))
    assert caught.value.report == toys.driver.verify(Const(1))
    rewrite(toys.calc, Add, consumes=("missing",))(fold)
    with pytest.raises(PassDependencyError):
        toys.driver.run(Const(1))


def test_wrong_arguments_are_named(toys):
    with pytest.raises(TypeError, match="expected a Compiler"):
        PassDriver(toys.calc)
    with pytest.raises(TypeError, match="expected a Dialect"):
        Compiler().register_dialect("calc")
    with pytest.raises(TypeError, match="expected a Pipeline"):
        toys.driver.execute(Const(1), ("calc",))
    for option in ({"verify": True}, {"max_steps": -1}, {"state": [list]}, {"observers": [print]}):
        with pytest.raises((TypeError, ValueError), match=f"{next(iter(option))}="):
            toys.rewrite(Const(1), **option)


def test_models_survive_pickle(toys):
    rewrite(toys.calc, Add)(fold)
    lowering(toys.stack, Const)(lambda op, ctx: Push(op.value))
    passed, failed = toys.lower(Add(Const(1), Const(2))), toys.lower(Neg(Const(1)))
    manifest = Manifest.from_compiler(toys.driver.compiler)
    pipeline = manifest.plan(("calc",), ("stack",))
    for value in (toys.calc.rewrites[0], manifest, pipeline, passed, failed, failed.report):
        assert pickle.loads(pickle.dumps(value)) == value
    assert pickle.loads(pickle.dumps(passed)).stats.firings["fold"] == 1


@pytest.mark.parametrize(
    "error",
    [
        *(
            kind("text")
            for kind in (RegistrationError, PipelineError, UnknownNameError, FormatError)
        ),
        PassDependencyError("rule", "missing", "home"),
        PassDependencyError(pass_name="rule", missing_dialect="missing", in_dialect="home"),
        VerificationFailed(VerificationReport(diagnostics=(VerificationError(message="m"),))),
    ],
    ids=lambda error: type(error).__name__,
)
def test_exceptions_share_a_base_and_survive_pickle(error):
    copy = pickle.loads(pickle.dumps(error))
    assert isinstance(copy, SrdatalogError)
    assert (type(copy), str(copy), vars(copy)) == (type(error), str(error), vars(error))


def test_a_refusal_survives_pickle():
    with pytest.raises(ValidationError) as caught:
        Rewrite(matches=Add, apply=lambda op: None)
    assert "takes (op)" in str(pickle.loads(pickle.dumps(caught.value)))
