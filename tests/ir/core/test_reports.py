"""Diagnostics: what the driver fills in, and how a report prints and travels."""

import re
from pathlib import Path

import pytest
from core_toys import Add, Block, Const, Neg, Var, fold, good
from pydantic import ValidationError

from srdatalog.ir import core
from srdatalog.ir.core import (
    Location,
    VerificationError,
    VerificationReport,
    rewrite,
    verifier,
    walk,
)

PROGRAM = Block((Const(0), Add(Neg(Var("x")), Const("1"), location=Location("f.calc", 3, 4))))


def unbound(program):
    return [
        VerificationError(op=op, message="x is unbound", code="unbound", hint="bind it")
        for op in walk(program)
        if isinstance(op, Var)
    ]


def test_a_report_reads_like_the_output_of_a_compiler(toys):
    verifier(toys.calc)(unbound)
    verifier(toys.stack)(lambda program: [VerificationError(message="odd", severity="warning")])
    assert str(toys.driver.verify(PROGRAM)).splitlines() == [
        "f.calc:3:4: error[field-type]: calc.Const.value holds '1', but is declared int",
        "  at body[1].rhs (calc.Const)",
        "  hint: build the op with a value of that type, or widen the annotation",
        "f.calc:3:4: error[unbound]: x is unbound",
        "  at body[1].lhs.operand (calc.Var)",
        "  hint: bind it",
        "warning[invalid]: odd",
        "2 errors, 1 warning",
    ]
    assert str(VerificationReport()) == "ok"


def test_a_report_round_trips_without_its_live_ops(toys):
    verifier(toys.calc)(unbound)
    verifier(toys.stack)(lambda program: ["half a pair: \ud800"])
    report = toys.driver.verify(PROGRAM)
    loaded = VerificationReport.model_validate_json(report.model_dump_json())
    assert (loaded, hash(loaded), loaded.ok, loaded.format_version) == (
        report,
        hash(report),
        False,
        1,
    )
    assert (report.diagnostics[1].op, loaded.diagnostics[1].op) == (Var("x"), None)


def test_what_a_verifier_gives_is_kept(toys):
    given = {"dialect": "d", "op_name": "n", "path": "p", "stage": "s", "rule": "r"}
    error = VerificationError(op=PROGRAM, message="m", location=Location("g", 1, 1), **given)
    verifier(toys.calc)(lambda program: [error])
    assert toys.driver.verify_all(PROGRAM) == [error]


def test_an_op_outside_the_program_has_no_path(toys):
    verifier(toys.stack)(lambda program: [VerificationError(op=Var("x"), message="m")])
    (error,) = toys.driver.verify_all(Const(1))
    assert (error.op_name, error.path) == ("calc.Var", None)


def test_a_warning_does_not_stop_a_run_and_is_reported_once(toys):
    verifier(toys.calc)(lambda program: [VerificationError(message="odd", severity="warning")])
    rewrite(toys.calc, Neg)(fold)
    result = toys.rewrite(Neg(Const(1)))
    assert (good(result), len(result.report.diagnostics)) == (Const(-1), 1)


def test_a_diagnostic_is_a_frozen_value():
    error = VerificationError(message="m")
    assert not isinstance(error, BaseException)
    for wrong in (
        lambda: setattr(error, "message", "n"),
        lambda: VerificationError(message="m", severity="fatal"),
        lambda: VerificationError(message="m", op="x"),
        lambda: VerificationReport(diagnostics=(error,), ok=True),
    ):
        with pytest.raises(ValidationError):
            wrong()


def test_the_docs_list_every_code_and_exception():
    page = (Path(__file__).parents[3] / "docs/diagnostics.md").read_text(encoding="utf-8")
    source = "".join(path.read_text("utf-8") for path in Path(core.__file__).parent.rglob("*.py"))
    codes = set(re.findall(r'\bcode(?:: str = |=)"([\w-]+)"', source))
    public = [getattr(core, name) for name in core.__all__]
    errors = {x.__name__ for x in public if isinstance(x, type) and issubclass(x, Exception)}
    assert {"invalid", "no-fixpoint", "cycle"} <= codes
    assert codes | errors <= set(re.findall(r"^\| `([\w-]+)` \|", page, re.MULTILINE))
