"""The solver proposes a program on which a wrong rule shows, with no help from the search."""

import runpy
import subprocess
import sys
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Annotated

import pytest
from annotated_types import Gt, MultipleOf

from srdatalog.ir.core import (
    Compiler,
    Dialect,
    Op,
    PassDriver,
    lowering,
    operation,
    rewrite,
    select,
)
from srdatalog.testing import check_rules
from srdatalog.testing._isolation.guard import watched
from srdatalog.testing._solver import Problem, Solver

pytest.importorskip("z3")
BUGS = runpy.run_path(Path(__file__).parents[1] / "benchmarks" / "boundary_bugs.py")


def proposals(driver, pipeline, rule, meaning, root, offers=(), most=3_000_000, **options):
    """Yield each program that the solver proposes, and whether its replay goes wrong."""

    def run(program):
        result = driver.execute(program, pipeline, verify="none", max_steps=50)
        if result.cause:
            raise result.cause
        return result.program if result.report.ok and result.program is not program else None

    def is_wrong(program, given):
        try:
            before = meaning(program, given)
        except ArithmeticError:
            return False
        try:
            return meaning(run(program) or program, given) != before
        except ArithmeticError:
            return True

    [source, *_] = driver.compiler.dialects
    defaults = {"inputs": [None], "agree": None, "valid": lambda _: True, "fixed": {}, "seed": 0}
    options = defaults | {"classes": source.ops, "config": (), "state": ()} | options
    arguments = {"inputs": [(given,) for given in options["inputs"]], "roots": (root,)}
    with watched() as guard:
        solver = Solver(Problem(rule, run, meaning, **options | arguments), guard)
        for program in offers:
            solver.offer(program)
        while not solver.is_idle and solver.work < most:
            if (program := solver.step()) is not None:
                yield program, any(is_wrong(program, given) for given in options["inputs"])


def recorded(name, **options):
    [rule] = (rule for rule in BUGS["WORD"].rewrites if rule.name == name)
    others = [x for x in BUGS["DRIVER"].plan(["word"]).stages[0].rules if f":{name}:" not in x]
    pipeline = BUGS["DRIVER"].plan(["word"], disable=others)
    arguments = BUGS["DRIVER"], pipeline, rule, BUGS["evaluate"], BUGS["Expr"]
    return proposals(*arguments, inputs=BUGS["INPUTS"][:2], **options)


def first_wrong(proposed):
    found = next((program for program, is_wrong in proposed if is_wrong), None)
    proposed.close()
    return found


@pytest.mark.parametrize("name", BUGS["WITNESSES"])
def test_each_boundary_bug_is_found(name):
    assert first_wrong(recorded(name)) is not None


@pytest.mark.parametrize("name", BUGS["WITNESSES"])
def test_each_boundary_bug_has_a_witness_that_its_mended_form_keeps(name):
    witness, given = BUGS["WITNESSES"][name], BUGS["INPUTS"][0]
    before = BUGS["evaluate"](witness, given)

    def keeps(rule):
        try:
            return BUGS["evaluate"](rule.apply(witness, None) or witness, given) == before
        except ArithmeticError:
            return False

    rules = [x for x in BUGS["WORD"].rewrites if x.name in (name, f"{name}_mended")]
    assert [keeps(rule) for rule in rules] == [False, True]


def test_a_right_rule_is_made_to_fire_and_a_seed_repeats():
    first, second = (list(recorded("range_test_mended", most=200_000)) for _ in range(2))
    assert first == second and first and not any(is_wrong for _, is_wrong in first)


class Calc:
    """Unbounded integers under a root of another class, with opcodes as text."""

    def __init__(self):
        self.dialect, self.target = dialect, target = Dialect(name="calc"), Dialect(name="rv")

        class Expr(Op):
            pass

        @operation(dialect)
        class Lit(Expr):
            value: int

        @operation(dialect)
        class Param(Expr):
            pass

        @operation(dialect)
        class Call(Expr):
            name: str
            arguments: tuple[Expr, ...]

        @operation(dialect)
        class Scaled(Expr):
            factors: tuple[Annotated[int, Gt(0), MultipleOf(3)], ...]
            value: Expr

        @operation(dialect)
        class Main(Op):
            body: Expr

        @operation(target)
        class Load(Op):
            upper: int
            lower: int

        vars(self).update({cls.__name__: cls for cls in (Expr, *dialect.ops, Load)})
        compiler = Compiler()
        compiler.register_dialect(dialect)
        compiler.register_dialect(target)
        self.driver = PassDriver(compiler)

    def meaning(self, op, given):
        match op:
            case self.Lit(value):
                return value
            case self.Param():
                return 5
            case self.Load(upper, lower):
                return upper * 1000 + lower
            case self.Main(body):
                return self.meaning(body, given)
            case self.Scaled(factors, value):
                return sum(factors) * self.meaning(value, given)
            case self.Call("sum", arguments):
                return sum(self.meaning(x, given) for x in arguments)
        raise ArithmeticError

    def refuted(self, cls, function, root=None, meaning=None, **options):
        rewrite(self.dialect, cls, name="rule")(function)
        pipeline, [rule] = self.driver.plan(["calc"]), self.dialect.rewrites
        arguments = self.driver, pipeline, rule, meaning or self.meaning, root or self.Expr
        return first_wrong(proposals(*arguments, **options))


@pytest.fixture
def c():
    return Calc()


def test_opcodes_and_tuples_of_operands_are_built(c):
    def rule(op, ctx):
        match op:
            case c.Call("sum", (x, c.Lit(n))) if n * 37 == 370_037:
                return x

    assert c.refuted(c.Call, rule).arguments[1] == c.Lit(10_001)


@pytest.mark.parametrize("is_cached", [False, True])
def test_an_op_is_compared_with_a_literal_and_may_be_hashed(c, is_cached):
    def rule(op, ctx):
        return c.Lit(0) if op.value == c.Lit(987_654) and op.factors else None

    meaning = cache(c.meaning) if is_cached else None
    assert c.refuted(c.Scaled, rule, meaning=meaning).value == c.Lit(987_654)


def test_a_shape_is_put_into_an_offered_program(c):
    def rule(op, ctx):
        return op.value.value if isinstance(op.value, c.Scaled) else None

    host = c.Main(c.Scaled((3,), c.Param()))
    assert isinstance(c.refuted(c.Scaled, rule, root=c.Main, offers=[host]).body.value, c.Scaled)


def test_an_offered_program_serves_a_rule_that_sees_through_holes(c):
    def rule(op, ctx):
        if type(op.value) is c.Lit and ctx.enclosing(c.Main) and op.value.value == sum(op.factors):
            return c.Lit(0) if op.value.value % 1001 == 500 else None

    found = c.refuted(c.Scaled, rule, root=c.Main, offers=[c.Main(c.Scaled((3, 6), c.Param()))])
    assert sum(found.body.factors) % 1001 == 500
    assert all(factor > 0 and factor % 3 == 0 for factor in found.body.factors)


def test_a_program_is_proposed_only_if_it_is_valid(c):
    def valid(program):
        return all(5000 < op.value < 5003 for op in select(program, c.Lit))

    found = c.refuted(c.Lit, lambda op, ctx: None if op.value % 2 else c.Param(), valid=valid)
    assert found == c.Lit(5002)


def test_a_field_with_given_values_keeps_them(c):
    def rule(op, ctx):
        return c.Lit(0) if isinstance(op.value, c.Lit) and op.value.value > 50 else None

    assert c.refuted(c.Scaled, rule, fixed={(c.Lit, "value"): [1, 77]}).value == c.Lit(77)


def test_a_crash_is_solved_for(c):
    def rule(op, ctx):
        return c.Param() if 1 // (op.value * 3 - 123_456) > 5 else None

    assert c.refuted(c.Lit, rule) == c.Lit(41_152)


def test_each_index_of_a_table_is_tried(c):
    table = [*range(23), 0, *range(24, 30)]

    def rule(op, ctx):
        return c.Lit(table[op.value]) if 0 <= op.value < 30 else None

    assert c.refuted(c.Lit, rule) == c.Lit(23)


def test_a_lowering_is_solved_for(c):
    @lowering(c.target, c.Lit)
    def split(op, ctx):
        upper, lower = divmod(op.value, 1000)
        return c.Load(upper, lower) if lower <= 617 else c.Load(upper + (lower > 618), lower - 1000)

    pipeline, [rule] = c.driver.plan(["calc"], ["rv"]), c.target.lowerings
    assert first_wrong(proposals(c.driver, pipeline, rule, c.meaning, c.Lit)).value % 1000 == 618


def checked(*names, **options):
    """Check some rules of the benchmark, and return the report and the names of those accused."""
    rules = BUGS["DRIVER"].plan(["word"]).stages[0].rules
    others = [x for x in rules if x.split(":")[1] not in names]
    pipeline = BUGS["DRIVER"].plan(["word"], disable=others)
    how = {"root": BUGS["Expr"], "meaning": BUGS["evaluate"], "inputs": BUGS["INPUTS"]}
    report = check_rules(BUGS["DRIVER"], pipeline, effort=0.04, **how, **options)
    return report, {finding.rule.split(":")[1] for finding in report.findings}


def test_check_rules_names_a_bug_only_with_the_solver():
    names = "hash_is_a_multiple", "hash_is_a_multiple_mended"
    report, accused = checked(*names)
    assert accused == {"hash_is_a_multiple"} and report.solver and not report.never_fired
    assert checked(*names, solver=False)[1] == set()


def test_folding_the_undefined_result_of_a_rule_is_no_excuse(c):
    def meaning(op):
        return 1 // (op != c.Call("sum", (c.Lit(77_001),))) * c.meaning(op, None)

    @rewrite(c.dialect, c.Scaled)
    def multiply(op, ctx):
        if isinstance(op.value, c.Lit):
            return c.Call("sum", (c.Lit(sum(op.factors) * op.value.value),))

    @rewrite(c.dialect, c.Call)
    def fold(op, ctx):
        return op.arguments[0] if op.name == "sum" and len(op.arguments) == 1 else None

    pipeline = c.driver.plan(["calc"])
    report = check_rules(c.driver, pipeline, root=c.Expr, meaning=meaning, effort=0.05)
    assert [finding.rule for finding in report.findings] == ["calc:multiply:Scaled"]


def test_z3_is_imported_only_to_solve():
    code = "import sys; from srdatalog.testing import *; sys.exit('z3' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.parametrize("module", [None, ModuleType("z3")], ids=["missing", "another"])
def test_without_z3_the_report_says_so(monkeypatch, module):
    monkeypatch.setitem(sys.modules, "z3", module)
    report, accused = checked("remainder_by_negation_mended")
    assert not accused and report.programs and not report.solver and "z3-solver" in str(report)
