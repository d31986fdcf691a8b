import contextlib
import sys

import pytest

from srdatalog.ir.core import (
    Compiler,
    Dialect,
    Op,
    PassDriver,
    VerificationFailed,
    lowering,
    operation,
    rewrite,
    walk,
)
from srdatalog.testing import bisect


@pytest.fixture
def search(tutorial):
    def run(old="", new="", *, reads_flat=True):
        lam = tutorial(old, new)
        meaning = __import__("lambda_meaning").meaning

        def is_seven(program):
            if reads_flat or isinstance(program, lam.Executable):
                return meaning(program) == 7
            return lam.evaluate(program) == 7

        return bisect(lam.driver, lam.EXAMPLE, lam.pipeline, is_seven)

    return run


@pytest.mark.parametrize("reads_flat", [True, False])
def test_a_correct_compiler_has_no_culprit(search, reads_flat):
    assert search(reads_flat=reads_flat) is None


@pytest.mark.parametrize(
    ("old", "new", "rule", "step"),
    [
        ("Num(a + b)", "Num(a * b)", "lam:fold_add:Add", 2),
        ("Num(binding.value.value)", "Num(-binding.value.value)", "lam:propagate_constant:Var", 1),
        ("ctx.uses(VARS, op.name)", "False", "lam:drop_dead_let:Let", 4),
    ],
)
def test_a_faulty_rewrite_is_found_exactly(search, old, new, rule, step):
    found = search(old, new)
    assert (found.rule, found.step, found.stages, found.exact) == (
        rule,
        step,
        ("simplify",),
        True,
    )
    assert str(found).startswith(f"{rule} breaks the predicate at step {step}")


BIND = "ctx.lower(op.value, Term), ctx.lower(op.body, Term)"
NAMED = [
    ("Constant(op.value)", "Constant(op.value + 1)", "flat:convert_num:Num"),
    ("ctx.lower(op.rhs, Term)", "ctx.lower(op.lhs, Term)", "flat:convert_add:Add"),
    (BIND, "ctx.lower(op.body, Term), ctx.lower(op.value, Term)", "flat:convert_let:Let"),
    ("[lhs, rhs, Plus()]", "[lhs, lhs, Plus()]", "stack:emit_term:Term"),
]
ENTANGLED = [
    ("return slot_of(op.name, ctx)", "return Slot(0)", "flat:convert_var:Var"),
    ("for name in captured_by(op))", "for name in ())", "flat:convert_lambda:Lambda"),
    ("Module(tuple(ctx.state(Hoisted).functions)", "Module(()", "flat:convert_program:Program"),
    ("(op.body, Instruction)", "(op.body, Instruction)[:-1]", "stack:emit_function:Function"),
    ("(op.main, Instruction)", "(op.main, Instruction)[::-1]", "stack:emit_module:Module"),
]


@pytest.mark.parametrize(("old", "new", "rule"), NAMED)
@pytest.mark.slow
def test_a_faulty_lowering_is_found_by_elimination(search, old, new, rule):
    found = search(old, new)
    assert (found.rule, found.exact) == (rule, False)
    assert "found by elimination" in str(found)


@pytest.mark.thorough
@pytest.mark.parametrize("reads_flat", [True, False])
@pytest.mark.parametrize(("old", "new", "rule"), NAMED + ENTANGLED)
def test_the_faulty_lowering_is_never_cleared(search, old, new, rule, reads_flat):
    found = search(old, new, reads_flat=reads_flat)
    assert rule in found.suspects
    assert found.rule in (rule, None)
    assert found.rule or (found.step is None and "suspects:" in str(found))


def test_a_faulty_rewrite_in_a_dialect_that_the_predicate_cannot_read(search):
    planted = (
        "@rewrite(FLAT, Constant)\ndef bump(op, ctx):\n    if op.value == 4: return Constant(5)\n"
    )
    found = search("# The stack machine", planted, reads_flat=False)
    assert (found.rule, found.stages) == ("flat:bump:Constant", ("rewrite flat",))
    assert (found.firing.op.value, found.exact) == (4, False)


def test_a_crash_that_breaks_nothing_first_is_passed_on(search):
    with pytest.raises(VerificationFailed, match="ZeroDivisionError"):
        search("[Load(depth)]", "[Load(depth // 0)]")


HIGH, LOW = Dialect(name="high"), Dialect(name="low")


@operation(HIGH)
class Num(Op):
    value: int


@operation(HIGH)
class Sub(Op):
    lhs: Op
    rhs: Op


@operation(HIGH)
class Add(Op):
    lhs: Op
    rhs: Op


@operation(LOW)
class Int(Op):
    value: int


@operation(LOW)
class Binary(Op):
    sign: int
    lhs: Op
    rhs: Op


@lowering(LOW, Num)
def lower_num(op, ctx):
    return Int(op.value)


@lowering(LOW, Add)
def lower_add(op, ctx):
    return Binary(1, op.lhs, op.rhs)


@lowering(LOW, Sub)
def lower_sub_backwards(op, ctx):
    return Binary(-1, op.rhs, op.lhs)


@rewrite(HIGH, Add)
def fold_but_for_500(op, ctx):
    match op:
        case Add(Num(a), Num(b)):
            ctx.state(list).append(a)
            return Num(a + b + (len(ctx.state(list)) == 500))
    return None


def value(op):
    match op:
        case Num(n) | Int(n):
            return n
        case Add(a, b):
            return value(a) + value(b)
        case Sub(a, b):
            return value(a) - value(b)
        case Binary(sign, a, b):
            return value(a) + sign * value(b)
    raise TypeError(op)


def whole_value(program):
    if len({type(op) in LOW.ops for op in walk(program)}) > 1:
        raise TypeError("half lowered")
    return value(program)


COMPILER = Compiler()
COMPILER.register_dialect(HIGH)
COMPILER.register_dialect(LOW)
DRIVER = PassDriver(COMPILER)
PIPELINE = DRIVER.plan(["high"], ["low"])


@pytest.mark.parametrize(
    ("program", "step"),
    [(Sub(Num(10), Num(3)), 1), (Add(Sub(Num(2), Num(2)), Sub(Num(10), Num(3))), 5)],
)
def test_a_predicate_that_reads_mixed_ir_gives_the_exact_lowering(program, step):
    found = bisect(DRIVER, program, PIPELINE, lambda p: value(p) == 7)
    assert (found.rule, found.step, found.exact) == ("low:lower_sub_backwards:Sub", step, True)
    assert found.firing.op == Sub(Num(10), Num(3))
    assert (value(found.before), value(found.after)) == (7, -7)


def test_a_predicate_that_rejects_mixed_ir_does_not_blame_the_first_step():
    def is_seven(program):
        with contextlib.suppress(TypeError):
            return (
                not ("Num(" in repr(program) and "Binary(" in repr(program)) and value(program) == 7
            )
        return False

    program = Add(Sub(Num(3), Num(3)), Add(Num(1), Sub(Num(1000), Num(994))))
    found = bisect(DRIVER, program, PIPELINE, is_seven)
    assert (found.rule, found.exact) == ("low:lower_sub_backwards:Sub", False)
    assert found.firing.op == Sub(Num(1000), Num(994))


def test_a_predicate_that_cannot_read_the_result_gets_no_name():
    def is_seven(program):
        if "Binary(" in repr(program) or "Int(" in repr(program):
            raise TypeError("only high")
        return value(program) == 7

    found = bisect(DRIVER, Sub(Num(10), Num(3)), PIPELINE, is_seven)
    assert (found.rule, found.stages, str(found.error)) == (None, ("lower high",), "only high")


def test_a_long_stage_is_halved_with_fresh_state_each_time():
    ops, asked, state = [Num(1) for _ in range(1024)], [], []
    while len(ops) > 1:
        ops = list(map(Add, ops[::2], ops[1::2]))
    found = bisect(
        DRIVER, ops[0], PIPELINE, lambda p: asked.append(p) or value(p) == 1024, state=[state]
    )
    assert (found.step, found.exact, state) == (500, True, [])
    assert len(asked) < 20


def test_the_predicate_must_hold_at_first():
    with pytest.raises(ValueError, match="does not hold for the input"):
        bisect(DRIVER, Num(1), PIPELINE, lambda p: value(p) == 7)


@pytest.mark.slow
def test_a_smaller_program_on_which_the_predicate_hangs_is_given_up():
    hung = []

    def is_seven(program):
        if program == Num(3):
            hung.append(program)
            while True:
                pass
        return whole_value(program) == 7

    found = bisect(DRIVER, Sub(Num(10), Num(3)), PIPELINE, is_seven)
    assert (found.rule, bool(hung)) == ("low:lower_sub_backwards:Sub", True)
    events, before = [], sys.gettrace()
    sys.settrace(lambda frame, event, argument: events.append(event))  # As a debugger would.
    value(Num(1))
    sys.settrace(before)
    assert "call" in events


def test_the_expected_value_may_be_any_constant_of_the_predicate():
    expected = 4711
    program = Sub(Num(5000), Num(289))
    found = bisect(DRIVER, program, PIPELINE, lambda p: whole_value(p) == expected)
    assert (found.rule, found.before) == ("low:lower_sub_backwards:Sub", Sub(Num(4711), Num(0)))


def test_a_profiler_keeps_watching():
    seen, before = [], sys.getprofile()

    def is_seven(program):
        seen.append(sys.getprofile())
        return whole_value(program) == 7

    assert not bisect(DRIVER, Sub(Num(10), Num(3)), PIPELINE, is_seven).exact
    assert set(seen) == {before}
