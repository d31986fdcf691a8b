"""What `check_rules` finds, and whom it names."""

import json
import math
from collections import Counter
from dataclasses import dataclass, replace

import jsonschema
import pytest
from hypothesis import strategies as st
from pydantic import BaseModel
from toy_language import VARS, Toy, accused, wrap

from srdatalog.ir.core import (
    Compiler,
    Dialect,
    FormatError,
    Lower,
    Op,
    PassDriver,
    Phase,
    VerificationError,
    free_names,
    operation,
    parse_ir,
    rename_binders,
    rewrite,
    select,
    transform,
    verifier,
    walk_paths,
)
from srdatalog.testing import RuleReport, Unknown, check_rules, checking
from srdatalog.testing._blame.elimination import Evidence, Failure
from srdatalog.testing._blame.replay import Replay
from srdatalog.testing._search.oracle import same

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture
def t():
    return Toy()


@pytest.fixture(params=[0, 1])
def seed(request):
    """A search that ends at its finding is cheap enough to be shown not to rest on luck."""
    return request.param


def size(program):
    return len(list(walk_paths(program)))


def add_right_rules(t):
    @t.rewrite(t.Add)
    def fold(op, ctx):
        match op:
            case t.Add(t.Num(a), t.Num(b)):
                return t.Num(wrap(a + b))

    @t.rewrite(t.Div)
    def divide_by_itself(op, ctx):
        """It is right only because a program that divides by zero has no meaning."""
        return t.Num(1) if op.lhs == op.rhs else None

    @t.rewrite(t.Let)
    def drop_dead(op, ctx):
        return None if ctx.uses(VARS, op.name) else op.body


def add_swap(t):
    @t.rewrite(t.Sub)
    def zero_minus(op, ctx):
        return op.rhs if op.lhs == t.Num(0) else None


@pytest.mark.slow
def test_right_rules_pass(t):
    add_right_rules(t)
    t.add_lowerings()
    report = t.check()
    assert report.ok, report
    assert (report.findings, report.never_fired, report.warnings) == ((), (), ())
    assert len(report.checked) == 10 and all(report.checked.values())
    assert str(report).startswith("no faulty rule found; 10 of 10 rules fired on ")


def test_a_finding_has_a_shrunk_program_its_result_and_both_meanings(t):
    add_swap(t)
    report = t.check()
    [finding] = report.findings
    assert (report.ok, finding.rule, finding.kind) == (
        False,
        "toy:zero_minus:Sub",
        "changes-meaning",
    )
    assert finding.program == t.Main(t.Sub(t.Num(0), t.Num(1)))
    assert finding.result == t.Main(t.Num(1)) == t.driver.run(finding.program, finding.pipeline)
    assert (finding.meaning_before, finding.meaning_after) == ("-1", "1")
    assert finding.rule_location.file.endswith("test_checking.py")
    assert str(report).splitlines()[1:-1] == [
        "  program:     toy.Main(body=toy.Sub(lhs=toy.Num(value=0), rhs=toy.Num(value=1)))",
        "  means:       -1",
        "  becomes:     toy.Main(body=toy.Num(value=1))",
        "  which means: 1",
    ]


MAGIC = {"mask": 0x5B}
NEEDLES = {
    "one subterm twice": "Sub(Add(Div() as a, _), b) if a == b",
    "a constant three levels down": "Add(Sub(Div(_, Num(c)), _), _) if c == MAGIC['mask']",
    "a computed constant": "Add(Num(c), Div()) if c * c - c == 2162",
    "related constants": "Add(Sub(_, Num(a)), Num(b)) if a + b == 77 and a > 20 < b",
}


@pytest.mark.thorough
@pytest.mark.parametrize("pattern", NEEDLES.values(), ids=NEEDLES)
def test_programs_are_aimed_at_a_rule(t, pattern, seed):
    scope = {**vars(t), "MAGIC": MAGIC}
    exec(f"def needle(op, ctx):\n match op:\n  case {pattern}: return Num(5)", scope)
    t.rewrite(t.Expr)(scope["needle"])
    report = t.check(effort=0.03 if "77" in pattern else 2, seed=seed, solver="77" in pattern)
    assert accused(report) == {"needle": "changes-meaning"}
    assert size(report.findings[0].program) <= 10


@pytest.mark.slow
def test_a_rule_that_is_wrong_only_on_overflow(t, seed):
    @t.rewrite(t.Div)
    def halve(op, ctx):
        match op:
            case t.Div(t.Sub(t.Num(0), x), t.Num(2)):
                return t.Div(x, t.Num(-2))

    [finding] = t.check(effort=2, seed=seed).findings
    assert finding.program == t.Main(t.Div(t.Sub(t.Num(0), t.Num(-128)), t.Num(2)))


@pytest.mark.slow
def test_a_rule_that_misreads_its_context(t, seed):
    @t.rewrite(t.Var)
    def propagate_outermost(op, ctx):
        lets = [x for x, part, _ in ctx.ancestors() if isinstance(x, t.Let) and part == "body"]
        value = [let.value for let in lets if let.name == op.name][-1]
        return value if isinstance(value, t.Num) else None

    assert accused(t.check(effort=2, seed=seed)) == {"propagate_outermost": "changes-meaning"}


@pytest.mark.slow
def test_a_substitution_that_captures(t, seed):
    @t.rewrite(t.Add)
    def float_let(op, ctx):
        return replace(op.lhs, body=t.Add(op.lhs.body, op.rhs)) if type(op.lhs) is t.Let else None

    [finding] = t.check(effort=2, seed=seed).findings
    assert len({let.name for let in select(finding.program, t.Let)}) == 1


def shadowing(t):
    """Each wrong lowering shows on this, so that naming it rests on no luck of the search."""
    inner = t.Let("x", t.Num(2), t.Div(t.Var("x"), t.Num(-1)))
    return t.Main(t.Let("x", t.Num(5), t.Sub(inner, t.Var("x"))))


WRONG_LOWERINGS = {
    "Sub": lambda t, op: [op.rhs, op.lhs, t.Step("sub")],
    "Div": lambda t, op: [op.lhs] if op.rhs == t.Num(-1) else [op.lhs, op.rhs, t.Step("div")],
    "Let": lambda t, op: [op.value, t.Step("bind", op.name), op.body],
}


@pytest.mark.slow
@pytest.mark.parametrize("name", ["Sub", "Div", pytest.param("Let", marks=pytest.mark.thorough)])
def test_the_wrong_lowering_is_named_among_those_of_its_stage(t, name, seed):
    t.add_lowerings(**{name: lambda op, ctx: WRONG_LOWERINGS[name](t, op)})
    report = t.check(effort=0.2 if name == "Let" else 0.02, seeds=[shadowing(t)], seed=seed)
    assert accused(report) == {f"lower_{name.lower()}": "changes-meaning"}, report


@pytest.mark.slow
@pytest.mark.parametrize("wrong", ["let", "var"])
def test_a_binder_is_told_from_a_reference_that_reads_its_context(t, wrong, seed):
    def lower_let(op, ctx):
        return [op.value, t.Step("bind"), op.body, *[t.Step("unbind")] * (wrong != "let")]

    def lower_var(op, ctx):
        names = [x.name for x, part, _ in ctx.ancestors() if type(x) is t.Let and part == "body"]
        depths = [depth for depth, name in enumerate(names) if name == op.name]
        return [t.Step("pick", depths[-1 if wrong == "var" else 0])]

    t.add_lowerings(Let=lower_let, Var=lower_var)
    # With only `Sub` around the inner binder, its lowering would remain a suspect too.
    added = transform(shadowing(t), t.Sub, lambda op: t.Add(op.lhs, op.rhs))
    report = t.check(effort=0.02, seeds=[shadowing(t), added], seed=seed)
    assert accused(report) == {f"lower_{wrong}": "changes-meaning"}, report


@pytest.mark.parametrize("is_live", [True, False])
def test_a_lowering_is_cleared_where_its_own_op_is_live_whatever_else_is_dead(t, is_live):
    t.add_lowerings()
    replay = Replay(t.driver, t.driver.plan(["toy"], ["vm"]), (), ())
    dead, x, sub = t.Num(9), t.Var("x"), t.Sub(t.Num(2), t.Num(2) if is_live else t.Num(9))
    evidence = Evidence(replay, lambda leaf: leaf.value != dead, lambda *_: None)
    for body in t.Num(1), t.Let("x", t.Num(1), x), t.Let("x", dead, sub):
        evidence.passed(replay.run(t.Main(body), replay.whole))
    log = replay.run(t.Main(t.Let("x", t.Num(1), t.Sub(x, t.Num(3)))), replay.whole)
    evidence.failed(failure := Failure(log, log.firings))
    [(_, suspects)] = evidence.blames([failure])
    assert (suspects == ["vm:lower_sub:Sub"]) != is_live, suspects


@pytest.mark.slow
def test_of_two_lowerings_that_disagree_neither_is_accused(t, seed):
    def lower_let(op, ctx):
        store = [op.value, t.Step("push", 1), t.Step("add"), t.Step("bind", op.name)]
        return [*store, op.body, t.Step("unbind")]

    t.add_lowerings(Let=lower_let)  # It stores one more, which `lower_var` does not undo.
    report = t.check(effort=0.02, seeds=[shadowing(t)], seed=seed)
    assert report.unexplained, report
    [failure] = report.unexplained
    assert {failure.rule, *failure.others} >= {"vm:lower_let:Let", "vm:lower_var:Var"}
    assert not report.findings and not report.ok


@pytest.mark.slow
@pytest.mark.parametrize("renames", [True, False])
def test_a_lookup_of_names_is_not_blamed_for_a_rare_fault(t, seed, renames):
    @t.rewrite(t.Main, phase=Phase(name="rename", once=True, required=True))
    def rename(op, ctx):
        return rename_binders(op, VARS, ctx.fresh) if renames else None

    def lower_var(op, ctx):
        return [t.Step("load", ctx.lookup(VARS, op.name).name)]

    def lower_sub(op, ctx):
        is_rare = type(op.lhs) is t.Var and op.rhs == t.Num(77)
        return [op.lhs, op.rhs, t.Step("add" if is_rare else "sub")]

    t.add_lowerings(Var=lower_var, Sub=lower_sub)
    rare = t.Main(t.Let("x", t.Num(5), t.Sub(t.Var("x"), t.Num(77))))
    report = t.check(effort=0.02, seeds=[rare, shadowing(t)], seed=seed)
    assert report.findings or report.unexplained
    assert accused(report).keys() <= {"lower_sub"}, report


def test_a_loop_is_found_though_another_rule_would_fire_first(t):
    @t.rewrite(t.Add, priority=1)
    def fold(op, ctx):
        return t.Num(t.meaning(op)) if not free_names(op, VARS) else None

    @t.rewrite(t.Add)
    def to_sub(op, ctx):
        return t.Sub(op.lhs, t.Num(-7)) if op == t.Add(t.Num(1), t.Num(7)) else None

    @t.rewrite(t.Sub)
    def to_add(op, ctx):
        return t.Add(op.lhs, t.Num(7)) if op == t.Sub(t.Num(1), t.Num(-7)) else None

    report = t.check(seeds=[t.Main(t.Add(t.Num(1), t.Num(7))), t.Main(t.Sub(t.Num(1), t.Num(-7)))])
    assert accused(report) == {"to_sub": "loops", "to_add": "loops"}, report


def test_words_that_only_the_evaluator_knows_are_tried():
    dialect, tables = Dialect(name="tables"), {"orders": 1, "parts": 2}

    @operation(dialect)
    class Scan(Op):
        table: str

    rewrite(dialect, Scan, name="misread")(lambda op, ctx: Scan("strap"[::-1]))
    (compiler := Compiler()).register_dialect(dialect)
    driver = PassDriver(compiler)
    options = {"root": Scan, "meaning": lambda op: tables[op.table], "effort": 0.02}
    [finding] = check_rules(driver, driver.plan(["tables"]), **options).findings
    assert finding.program == Scan("orders")


def test_each_rule_is_tried_alone_so_that_none_hides_another(t):
    t.rewrite(t.Add, name="first", priority=1)(
        lambda op, ctx: t.Sub(op.lhs, t.Sub(t.Num(0), op.rhs))
    )
    t.rewrite(t.Add, name="hidden")(lambda op, ctx: op.lhs)
    assert accused(t.check()) == {"hidden": "changes-meaning"}


@pytest.mark.thorough
def test_each_faulty_rule_has_one_finding_even_with_no_meaning(t):
    @t.rewrite(t.Div)
    def crash(op, ctx):
        match op:
            case t.Div(t.Num(a), t.Num(b)):
                return t.Num(wrap(a // b))

    t.rewrite(t.Let, name="unbind")(lambda op, ctx: op.body)
    t.rewrite(t.Sub, name="grow")(lambda op, ctx: t.Sub(op.lhs, t.Add(op.rhs, t.Num(0))))
    report = t.check(meaning=None)
    assert accused(report) == {"crash": "raises", "unbind": "invalid-ir", "grow": "loops"}
    assert "raises ZeroDivisionError" in str(report) and "[unbound-name]" in str(report)
    assert all(finding.meaning_before is None for finding in report.findings)


@pytest.mark.slow
def test_two_rules_that_undo_each_other_are_both_named(t):
    zero = t.Num(0)
    t.rewrite(t.Sub, name="there")(lambda op, ctx: t.Add(op.lhs, zero) if op.rhs == zero else None)
    t.rewrite(t.Add, name="back")(lambda op, ctx: t.Sub(op.lhs, zero) if op.rhs == zero else None)
    report = t.check(seeds=[t.Main(t.Sub(t.Num(3), zero))])
    assert accused(report) == {"there": "loops", "back": "loops"}
    assert {x.others for x in report.findings} == {("toy:there:Sub",), ("toy:back:Add",)}


def test_a_rule_that_is_not_reached_is_a_problem(t):
    t.rewrite(t.Num, name="unreachable")(lambda op, ctx: t.Num(0) if op.value > 127 else None)
    report = t.check()
    assert not report.ok and report.never_fired == ("toy:unreachable:Num",)
    assert "error: never fired, so not checked: toy:unreachable:Num\n  hint: give seeds=" in str(
        report
    )
    assert "the check is incomplete" in str(report)


@pytest.mark.parametrize("name", ["unreachable", "toy:unreachable:Num"])
def test_a_rule_may_be_left_unchecked_but_is_still_searched(t, name):
    t.rewrite(t.Num, name="unreachable")(lambda op, ctx: t.Num(0) if op.value > 127 else None)
    report = t.check(unchecked=[name])
    assert report.ok and report.unchecked == report.never_fired == ("toy:unreachable:Num",)
    assert "note: left unchecked: toy:unreachable:Num" in str(report)
    add_swap(t)
    assert accused(t.check(unchecked=[name, "zero_minus"])) == {"zero_minus": "changes-meaning"}


def test_a_pipeline_with_no_rule_is_no_success(t):
    assert "the pipeline has no rule to check" in t.check().problems[0]


def test_only_valid_programs_reach_a_rule(t):
    @verifier(t.source)
    def no_sevens(program):
        sevens = [op for op in select(program, t.Num) if op.value == 7]
        return [VerificationError(op=op, message="seven") for op in sevens]

    t.rewrite(t.Num)(lambda op, ctx: t.Num(8) if op.value == 7 else None)
    t.rewrite(t.Var)(lambda op, ctx: None if ctx.lookup(VARS, op.name) else t.Num(0))
    report = t.check()
    assert not report.findings and len(report.never_fired) == 2 and report.programs > 50


@pytest.mark.slow
def test_a_rule_may_rely_on_a_required_phase(t):
    expand = Phase(name="expand", required=True)
    later = Phase(name="later", after=(expand,))
    t.rewrite(t.Add, phase=expand)(lambda op, ctx: t.Sub(op.lhs, t.Sub(t.Num(0), op.rhs)))
    t.rewrite(t.Add, phase=later, name="relies")(lambda op, ctx: t.Num(0))
    report = t.check(unchecked=["relies"])
    assert report.ok and report.never_fired == ("toy:relies:Add",)


def test_agree_replaces_equality(t):
    t.rewrite(t.Add)(lambda op, ctx: op.lhs if op.rhs == t.Num(0) else None)

    def meaning(program):
        return t.meaning(program), size(program)

    def refines(before, after):
        return after[0] == before[0] and after[1] <= before[1]

    assert t.check(meaning=meaning).findings
    assert t.check(meaning=meaning, agree=refines).ok


def test_nan_agrees_with_itself(t):
    add_swap(t)
    report = t.check(meaning=lambda program: [math.nan * t.meaning(program)])
    assert report.ok and report.checked["toy:zero_minus:Sub"]
    assert "has the same meaning" in report.warnings[0]


@pytest.mark.slow
def test_seeds_are_varied(t, seed):
    def is_known(name):
        return sum(map(ord, name)) == 1223

    @t.rewrite(t.Let)
    def special(op, ctx):
        return t.Num(0) if is_known(op.name) and op.value == t.Num(0) else None

    given = t.Main(t.Let("abracadabras", t.Num(3), t.Add(t.Num(1), t.Num(2))))
    assert is_known("abracadabras") and t.check().never_fired
    assert accused(t.check(seeds=[given], seed=seed)) == {"special": "changes-meaning"}


def test_a_seed_that_is_of_no_use_is_reported(t):
    add_swap(t)
    report = t.check(seeds=[t.Main(t.Var("loose"))])
    assert report.warnings == ("1 of the seeds are invalid or have no meaning, and were not used",)


@pytest.mark.parametrize("values", [[0, 64], st.sampled_from([0, 64])], ids=["list", "strategy"])
def test_data_gives_the_values_of_a_field(t, values):
    add_swap(t)
    t.rewrite(t.Num, name="odd")(lambda op, ctx: t.Num(0) if op.value % 2 else None)
    report = t.check(data={"Num.value": values})
    assert [x.program for x in report.findings] == [t.Main(t.Sub(t.Num(0), t.Num(64)))]
    assert report.never_fired == ("toy:odd:Num",)


def test_config_reaches_the_rules(t):
    class Options(BaseModel, frozen=True):
        reckless: bool = False

    t.rewrite(t.Div)(lambda op, ctx: op.lhs if ctx.config(Options).reckless else None)
    assert t.check().never_fired
    assert t.check(config=[Options(reckless=True)]).findings


@pytest.mark.slow
def test_effort_scales_the_search_and_a_seed_repeats_it(t):
    add_right_rules(t)
    first = t.check(seed=1, effort=0.01)
    assert first == t.check(seed=1, effort=0.01, fork=False)
    assert first.checked != t.check(seed=2, effort=0.01).checked
    assert t.check(seed=1, effort=0.04).programs > 1.5 * first.programs


def test_an_evaluator_that_reads_nothing_is_no_success(t):
    add_swap(t)
    report = t.check(meaning=lambda program: program.missing)
    assert not report.ok and not report.findings
    assert "no program has a meaning; most often: meaning raises AttributeError" in str(report)


def test_an_evaluator_that_cannot_read_the_target_accuses_no_lowering(t):
    t.add_lowerings()
    report = t.check(meaning=lambda program: t.meaning(program.body))
    assert not report.findings and not report.ok
    assert report.problems[0].startswith("fired, but no result could be judged: ")


def test_an_evaluator_that_is_not_repeatable_accuses_no_rule(t):
    add_right_rules(t)
    calls = iter(range(10**9))
    report = t.check(meaning=lambda program: next(calls), effort=0.02)
    assert not report.findings and "one program gives two that do not agree" in str(report)


def test_each_input_is_judged_alone(t):
    """Every program traps on the first input, and the rule is wrong only on the last."""
    t.rewrite(t.Add, name="wrong")(lambda op, ctx: op.lhs)

    def meaning(program, scale):
        return t.meaning(program) * (scale > 1) // scale

    [finding] = t.check(meaning=meaning, inputs=[0, 1, 2]).findings
    assert (finding.input, finding.meaning_before != finding.meaning_after) == ("2", True)
    assert "  input:       2\n" in str(finding)
    assert t.check(meaning=meaning, inputs=[0, 1]).ok


def test_a_result_that_traps_on_one_input_is_a_finding(t):
    t.rewrite(t.Add, name="traps")(lambda op, ctx: t.Sub(op.lhs, t.Sub(t.Num(0), op.rhs)))

    def meaning(program, has_sub):
        return t.meaning(program) // (has_sub or not any(select(program, t.Sub)))

    [finding] = t.check(meaning=meaning, inputs=[True, False]).findings
    assert finding.input == "False" and "ZeroDivisionError" in finding.meaning_after


def test_valid_limits_the_source_programs_but_not_the_results(t):
    t.rewrite(t.Div)(lambda op, ctx: t.Sub(op.lhs, t.Num(0)))

    def valid(program):
        divisors = {op.rhs for op in select(program, t.Div)}
        return divisors <= {t.Num(1)} and not any(select(program, t.Sub))

    assert t.check().findings
    assert t.check(valid=valid, seeds=[t.Main(t.Div(t.Num(5), t.Num(1)))]).ok
    assert "most often: valid= rejects it" in str(t.check(valid=lambda program: False))


@pytest.mark.parametrize(("error", "kinds"), [(Unknown, []), (KeyError, ["changes-meaning"])])
def test_an_evaluator_that_cannot_tell_is_never_a_finding(t, error, kinds):
    t.rewrite(t.Add)(lambda op, ctx: t.Sub(op.lhs, t.Sub(t.Num(0), op.rhs)))

    def meaning(program):
        if size(program) > 6:
            raise error
        return t.meaning(program)

    report = t.check(meaning=meaning, seeds=[t.Main(t.Sub(t.Num(0), t.Num(0)))])
    assert [finding.kind for finding in report.findings] == kinds
    assert kinds or report.ok


@dataclass
class Boxed:
    value: object


@pytest.mark.parametrize(
    "box", [lambda x: x, lambda x: [(x,)], lambda x: Counter([(x,)]), lambda x: {0: {x}}, Boxed]
)
@pytest.mark.parametrize(
    ("before", "after", "agree"),
    [(0.0, -0.0, False), (1, 1.0, False), (math.nan, -math.nan, True), (0.5, 0.25 * 2, True)],
)
def test_floats_agree_only_if_no_program_could_tell_them_apart(box, before, after, agree):
    assert bool(same(box(before), box(after))) is agree


def test_the_sign_of_zero_is_part_of_the_meaning(t):
    add_swap(t)
    [finding] = t.check(meaning=lambda program: 0.0 * t.meaning(program)).findings
    assert {finding.meaning_before, finding.meaning_after} == {"0.0", "-0.0"}


def test_a_comparison_that_raises_is_a_problem_even_if_others_succeed(t):
    add_swap(t)
    report = t.check(agree=lambda before, after: before == after or 1 // 0)
    assert not report.ok and report.checked["toy:zero_minus:Sub"]
    assert "after toy:zero_minus:Sub raises ZeroDivisionError" in report.problems[0]


@pytest.mark.parametrize("wrong", [None, "widen", "lower_num"])
def test_a_lowering_is_judged_once_the_required_rewrites_have_made_it_legal(t, wrong):
    def lower_num(op, ctx):
        return [t.Step("push", op.value + (wrong == "lower_num"))]

    @rewrite(t.target, t.Step, phase=Phase(name="legal", after=(Lower("toy"),), required=True))
    def widen(op, ctx):
        is_wide = op.opcode == "push" and abs(op.argument) > 7
        return t.Step("wide", op.argument + (wrong == "widen")) if is_wide else None

    def meaning(op):
        if any(x.opcode == "push" and abs(x.argument) > 7 for x in select(op, t.Step)):
            raise ValueError("the machine cannot run this yet")
        return t.meaning(
            transform(op, t.Step, lambda x: replace(x, opcode="push") if x.opcode == "wide" else x)
        )

    t.add_lowerings(Num=lower_num)
    report = t.check(meaning=meaning, effort=0.015)
    assert list(accused(report)) == ([wrong] if wrong else []), report
    assert wrong or report.ok, report


def test_the_report_says_whether_the_solver_took_part(t, monkeypatch):
    add_swap(t)
    assert t.check(solver=None).solver is True
    assert str(t.check(solver=False)).endswith("(seed 0, no solver)")
    monkeypatch.setattr(checking, "is_installed", lambda: False)
    report = t.check(solver=None)
    assert (
        report.findings and report.solver is False and "z3 is not installed" in report.warnings[0]
    )
    with pytest.raises(ImportError, match="pip install z3-solver"):
        t.check(solver=True)


def test_a_report_is_a_document(t, cli):
    add_swap(t)
    report = t.check()
    report.save("report.json")
    stored = RuleReport.load("report.json")
    assert stored == report and str(stored) == str(report)
    jsonschema.validate(json.loads(report.to_json()), cli("schema rule-report").json)
    assert parse_ir(stored.findings[0].program_text, t.compiler) == report.findings[0].program
    with pytest.raises(FormatError, match="holds its programs as text"):
        transform(stored.findings[0].program, t.Num, lambda op: op)
    with pytest.raises(FormatError, match="ok must be true exactly when"):
        RuleReport.from_json(report.to_json().replace('"ok": false', '"ok": true'))


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"root": int}, TypeError, "is no op class"),
        ({"meaning": 3}, TypeError, "meaning=3 is not a function"),
        ({"meaning": None, "agree": max}, ValueError, "no meanings to compare"),
        ({"meaning": abs, "inputs": [1]}, TypeError, r"cannot be called as \(program, input\)"),
        ({"meaning": max, "inputs": []}, ValueError, "inputs= is empty"),
        ({"meaning": None, "inputs": [1]}, ValueError, "no evaluator"),
        ({"meaning": max, "inputs": {"x": 1}}, TypeError, r"write inputs=\[...\]"),
        ({"meaning": lambda program, env: 0}, TypeError, "exactly if inputs= is given"),
        ({"valid": True}, TypeError, "valid=True is not a function"),
        ({"unchecked": "fold"}, TypeError, r"write unchecked=\[...\]"),
        ({"unchecked": ["fold"]}, ValueError, "no rule of the pipeline"),
        ({"solver": "z3"}, TypeError, "neither true nor false"),
        ({"effort": 0}, ValueError, "effort=0 is no positive number"),
        ({"seed": [1]}, TypeError, "programs go in seeds="),
        ({"seeds": [1]}, TypeError, "seeds= holds 1, which is no op"),
        ({"seeds": 1}, TypeError, r"write seeds=\[...\]"),
        ({"data": {"Num.valeu": [1]}}, ValueError, "Num.value"),
        ({"data": {"Num.value": ["1"]}}, TypeError, "data= gives '1' for Num.value"),
        ({"data": {"Num.value": 1}}, TypeError, "give a list of values"),
        ({"data": [1]}, TypeError, "data= is .*, not a mapping"),
    ],
)
def test_bad_arguments(t, options, error, message):
    with pytest.raises(error, match=message):
        t.check(**options)


def test_a_root_of_another_dialect_or_a_compiler_for_a_driver(t):
    with pytest.raises(ValueError, match="no op of toy is a Code"):
        t.check(root=t.Code)
    with pytest.raises(TypeError, match=r"pass PassDriver\(compiler\)"):
        check_rules(t.compiler, t.driver.plan(["toy"]), root=t.Main)


def test_a_missing_configuration_is_the_callers_mistake(t):
    class Options(BaseModel, frozen=True):
        level: int

    t.rewrite(t.Div)(lambda op, ctx: op.lhs if ctx.config(Options).level else None)
    with pytest.raises(LookupError, match="Options"):
        t.check()
