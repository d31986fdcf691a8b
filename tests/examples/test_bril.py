"""The Bril optimizer: each pass does its job, and no program changes its meaning."""

import json
import math
import os
import random
import re
import subprocess
import sys
from pathlib import Path

import pytest
from bril_programs import CONSTANTS, parse, random_program

from srdatalog.ir.core import select

EXAMPLES = Path(__file__).parents[2] / "docs/examples"
with pytest.MonkeyPatch.context() as patch:
    patch.syspath_prepend(EXAMPLES)
    from bril import driver, ops, pipeline, schedule
    from bril.analyses import graph
    from bril.meaning import TooLong, Trap, Unset, meaning
    from bril.primitives import PRIMITIVES
    from bril.reader import Malformed, read
    from bril.schedule import SCHEDULE, Budget
    from bril.writer import write


def load(text):
    return read(json.dumps(parse(text)))


def optimize(program, plan=pipeline, config=()):
    """Every stage is verified, and the result goes through JSON."""
    return read(write(driver.run(program, plan, config=config)))


def outcome(program, args):
    try:
        return meaning(program, args)
    except Unset:
        return None
    except Trap as trap:
        return *trap.printed, "trap"


def opcodes(program):
    functions = json.loads(write(program))["functions"]
    return [item["op"] for function in functions for item in function["instrs"] if "op" in item]


def in_loops(program):
    return {
        apply.opcode
        for function in program.functions
        for block in function.blocks
        if any(block.label in loop for loop in graph(function).loops.values())
        for apply in select(block, ops.Apply)
    }


def loop(body, before="", after="", params="n, k"):
    return f"""@main({params}) {{ i = const 0; one = const 1; {before}
        .test: more: bool = lt i n; br more .body .done;
        .body: {body} i = add i one; jmp .test;
        .done: {after} }}"""


IF = "p: bool = lt n k; br p .yes .no;"
SQUARE = "@square(x): int { y = mul x x; ret y; }"
INPUTS = [(0, 0), (1, 2), (4, -3), (3, 0)]


@pytest.mark.parametrize(
    ("rule", "body", "expected"),
    [
        ("propagate", "a = id n; b = id a; print b;", "print"),
        ("fold_constants", "a = const 6; b = mul a a; print b;", "const print"),
        ("apply_identity", "z = const 0; a = add z n; b = mul a z; print a b;", "const print"),
        ("apply_identity", "p: bool = le n n; q: bool = gt k k; print p q;", "const const print"),
        ("apply_identity", "z = const 0; d = sub n k; p: bool = eq d z; print p;", "eq print"),
        ("fold_branch", "p: bool = const true; br p .yes .no; .yes: print n; .no:", "print"),
        (
            "fold_branch",
            "p: bool = lt n k; q: bool = not p; br q .yes .no; .yes: print n; .no:",
            "lt br print ret",
        ),
        (
            "number_values",
            "a = add n k; b = mul a a; c = add n k; d = mul c c; print b d;",
            "add mul print",
        ),
        ("inline", "a = call @square n; b = call @square a; print b;", "mul mul print"),
        ("drop_uncalled", "print n;", "print"),
        ("merge_blocks", "jmp .b; .a: print k; ret; .b: print n; jmp .a;", "print print"),
    ],
)
@pytest.mark.slow
def test_a_rule_improves_a_program(rule, body, expected):
    program = load(f"@main(n, k) {{ {body} }} {SQUARE}")
    result = driver.execute(program, pipeline)
    assert opcodes(result.program) == expected.split()
    assert any(n for x in result.stats.stages for id, n in x.firings.items() if f":{rule}:" in id)
    for args in INPUTS:
        assert outcome(optimize(program), args) == outcome(program, args)


def test_a_chain_of_unused_values_goes_in_one_stage():
    program = load(f"@main(n) {{ {'n = add n n;' * 50} }}")
    only = driver.plan(("bril",), schedule=("into SSA", "simplify", "name constants", "out of SSA"))
    assert opcodes(driver.run(program, only)) == []


def test_a_counter_that_only_feeds_itself_is_removed():
    assert in_loops(optimize(load(loop("k = mul k i; print i;")))) == {"add", "lt", "print"}


def test_invariants_leave_a_loop_but_traps_stay():
    body = "a = mul k k; b = sub a n; c = div n k; d: char = int2char k; print b c d;"
    program = load(loop(body))
    assert in_loops(optimize(program)) == {"add", "lt", "print", "div", "int2char"}
    assert meaning(optimize(program), (0, 0)) == ()


def test_nothing_is_hoisted_past_a_copy_that_changes_a_declared_type():
    program = load(loop("a = id p; b = add a a; print b;").replace("{", "{ p: bool = lt n k;", 1))
    phases = [schedule.INTO_SSA, schedule.HOIST, schedule.NAME_CONSTANTS, schedule.OUT_OF_SSA]
    assert meaning(driver.run(program, driver.plan(["bril"], schedule=phases)), (0, 0)) == ()


def test_a_loop_is_rotated_and_its_counter_needs_no_copy():
    rotated = optimize(load(loop("print i;")), config=[Budget(jump=2)])
    assert {"jmp", "id"}.isdisjoint(opcodes(rotated))
    assert opcodes(rotated).count("lt") == 2
    assert "jmp" in opcodes(optimize(load(loop("print i;")), config=[Budget(jump=0)]))


def test_a_jump_is_threaded_past_a_branch_that_it_decides():
    program = load(f"""@main(n, k) {{ {IF}
        .yes: q: bool = const false; jmp .join; .no: q: bool = const true;
        .join: br q .a .b; .a: print n; ret; .b: print k; }}""")
    assert opcodes(optimize(program)).count("br") == 1
    assert [meaning(optimize(program), args) for args in [(1, 2), (4, 3)]] == [("2",), ("4",)]


def test_a_back_edge_falls_through_to_its_header():
    [main] = driver.run(load(loop("print i;")), pipeline, config=[Budget(jump=0)]).functions
    assert [block.label for block in main.blocks[1:]] == ["body", "test", "done"]


def test_the_budget_limits_inlining_and_a_library_keeps_its_functions():
    text = f"@main(n) {{ a = call @square n; b = call @square a; print b; }} {SQUARE}"
    assert opcodes(optimize(load(text), config=[Budget(call=1)])).count("call") == 2
    library = optimize(load(text.replace("main", "fourth")))
    assert [function.name for function in library.functions] == ["fourth", "square"]


TRICKY = {
    "swap": loop("t = id n2; n2 = id k; k = id t;", "n2 = const 9;", "print n2 k;"),
    "lost copy": loop("old = id k; k = add k i;", "old = const 0;", "print old k;"),
    "unset int": loop(
        "y = add i k; br seen .use .set; .use: print x; .set: x = id y; seen: bool = const true;",
        "seen: bool = const false;",
    ),
    "unset pointer": f"""@main(n, k) {{ one = const 1; {IF}
        .yes: a: ptr<int> = alloc one; store a n; b: ptr<int> = id a;
        .no: br p .again .end; .again: c: ptr<int> = id b; b: ptr<int> = ptradd b one;
        n = add n one; r: bool = lt n k; br r .again .last; .last: v = load c; print v; free a;
        .end: }}""",
    "two types": loop(
        "br p .use .skip; .use: y = add x one; print y; .skip: print x;",
        f'{IF} .yes: x = id k; jmp .join; .no: x: char = const "c"; .join: print x;',
    ),
    "irreducible": f"""@main(n, k) {{ one = const 1; {IF}
        .yes: n = add n one; print n; .no: k = sub k one; p: bool = lt n k; br p .yes .end;
        .end: print n k; }}""",
    "unreachable": "@main(n, k) { print n; ret; print nothing; .a: jmp .a; .end: }",
    "empty": "@main(n, k) { call @f; call @f; .end: } @f() {}",
    "dead trap": "@main(n, k) { print n; x = div n k; print k; }",
    "zero divisor": f"@main(n, k) {{ z = const 0; {IF} .yes: x = div z z; print x; .no: }}",
    "aliases": """@main(n, k) { one = const 1; a: ptr<int> = alloc one; b: ptr<int> = alloc one;
        store a n; store b n; x = load a; store a k; y = load a; z = load b; print x y z;
        free a; free b; }""",
    "no result": f"""@main(n, k) {{ x = call @f n k; print x; }}
        @f(n, k): int {{ {IF} .no: ret n; .yes: }}""",
    "mutual recursion": """@main(n, k) { call @f n; }
        @f(n) { z = const 0; p: bool = gt n z; br p .on .end; .on: call @g n; .end: print n; }
        @g(n) { one = const 1; n = sub n one; call @f n; print n; }""",
    "zeros": """@main(n, k) { a: float = const 0; b: float = const -0.0; z = const 0;
        f: bool = const false; c: float = fdiv a b; d: float = fadd b a; print a b z f c d; }""",
}


@pytest.mark.parametrize("name", TRICKY)
@pytest.mark.slow
def test_a_tricky_program_keeps_its_meaning(name):
    program = load(TRICKY[name])
    expected = [outcome(program, args) for args in INPUTS]
    assert None not in expected
    assert [outcome(optimize(program), args) for args in INPUTS] == expected


@pytest.mark.parametrize("opcode", [name for name in PRIMITIVES if PRIMITIVES[name].compute])
@pytest.mark.slow
def test_folding_agrees_with_the_evaluator(opcode):
    takes = PRIMITIVES[opcode].takes
    values = [json.loads(text) for text in dict.fromkeys(CONSTANTS[takes[0]])]
    values = [*map(float, values), math.nan, math.inf] if takes[0] == "float" else values
    cases = [(a,) for a in values] if len(takes) == 1 else [(a, b) for a in values for b in values]
    applies = [
        ops.Apply(opcode, tuple(map(ops.Const, x))) for x in cases if opcode != "div" or x[1]
    ]
    lets = [ops.Let(f"x{n}", "int", apply) for n, apply in enumerate(applies)]
    show = ops.Do(ops.Apply("print", tuple(ops.Var(let.name) for let in lets)))
    block = ops.Block("start", (), (*lets, show), ops.Return(None))
    program = ops.Program((ops.Ssa("main", (), None, (block,)),))
    folded = driver.run(program, pipeline)
    assert meaning(folded) == meaning(program)
    assert len([x for x in select(folded, ops.Apply) if x.opcode == opcode]) < len(lets) * 0.6


@pytest.mark.thorough
@pytest.mark.parametrize("first", range(0, 60, 20))
def test_random_programs_keep_their_meaning(first):
    compared = 0
    for seed in range(first, first + 20):
        program = read(json.dumps(random_program(random.Random(seed))))
        optimized = optimize(program, config=[Budget(call=400, jump=20)] * (seed % 2))
        assert len(opcodes(optimized)) < len(opcodes(program)), seed
        for args in [(3, 5, 1.5), (0, -1, math.nan), (2**63 - 1, 2, -0.0), (7, 7, math.inf)]:
            if (expected := outcome(program, args)) is not None:
                compared += 1
                assert outcome(optimized, args) == expected, seed
    assert compared > 40


@pytest.mark.thorough
def test_no_pass_needs_another_to_be_right():
    optional = [rule.name for rule in ops.BRIL.rewrites if not rule.phase.required]
    for name in optional:
        plan = driver.plan(("bril",), schedule=SCHEDULE, disable=[name])
        for text in list(TRICKY.values())[:6]:
            program = load(text)
            assert outcome(optimize(program, plan), (1, 2)) == outcome(program, (1, 2)), name


@pytest.mark.slow
def test_many_branches_and_live_variables_do_not_multiply():
    names = [f"v{n}" for n in range(150)]
    start = "".join(f"{x} = id n; n = mul n n;" for x in names)
    step = "p: bool = lt {0} n; br p .a{0} .b{0}; .a{0}: {0} = add {0} n; .b{0}:"
    program = load(
        f"@main(n) {{ {start} {''.join(map(step.format, names))} print {' '.join(names)}; }}"
    )
    result = driver.execute(program, pipeline, verify="ends")
    assert meaning(result.program) == meaning(program)
    assert len(opcodes(result.program)) < 2 * len(opcodes(program))
    assert sum(n for stage in result.stats.stages for n in stage.firings.values()) < 10 * len(names)


@pytest.mark.parametrize(
    ("body", "printed"),
    [
        ("a = const -7; b = const 2; c = div a b; print c;", "-3"),
        (f"a = const {2**63 - 1}; b = add a a; print b;", "-2"),
        ("z: float = const -0.0; a: float = fdiv x z; b: float = fdiv z z; print a b;", "-inf nan"),
        ('c: char = const "b"; n = char2int c; p: bool = cge c c; print c n p;', "b 98 true"),
        ("z = const 0; print z; a = div z z;", "0 trap"),
        ("n = const 1; p: ptr<int> = alloc n;", "trap"),
        ("n = const 1; p: ptr<int> = alloc n; v = load p; free p;", "trap"),
        (
            "n = const 1; p: ptr<int> = alloc n; q: ptr<int> = ptradd p n; store q n; free p;",
            "trap",
        ),
        ("p: bool = const true; n = add p p;", "trap"),
    ],
)
def test_the_evaluator(body, printed):
    assert " ".join(outcome(load(f"@main(x: float) {{ {body} }}"), None)) == printed


@pytest.mark.parametrize("body", [".again: jmp .again;", "call @main;"])
def test_an_endless_program_stays_endless(body):
    with pytest.raises(TooLong):
        meaning(optimize(load(f"@main() {{ {body} }}")))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("{", "the input: Invalid JSON"),
        ("[]", "the input: Input should be an object"),
        ('{"functions": [{"name": "f", "instrs": [{"args": 1}]}]}', "functions.0.instrs.0.args"),
        ('{"functions": [{"name": "f", "instrs": [{}]}]}', "in @f, {} is no instruction"),
        ("@f() { x: word = const 1; }", "functions.0.instrs.0.type"),
        ("@f() { x = frob; }", '"op":"frob"'),
        ("@f() { x = const true; }", "is no instruction"),
        ("@f(x) { br x .a; .a: }", "is no instruction"),
        ("@f(x) { y = add x; }", "add cannot take 1 argument"),
        ("@f(x) { add x x; }", "add needs a destination"),
        ("@f(x) { y = print x; }", "print gives no value"),
        ("@f(x) { call @f; }", "@f cannot take 0 argument"),
        ("@f() { x = call @f; }", "@f returns no value"),
        ('@f() { x: char = const "ab"; }', "'ab' is not one character"),
        ("@f() { x = const 9223372036854775808; }", "does not fit in 64 bits"),
        ("@f() { jmp .nowhere; }", "unbound-name.*nowhere"),
        ("@f() { call @g; }", "unbound-name.*g"),
        ("@f() { print x; }", "unbound-name.*x"),
        ("@f() { .a: .a: }", "duplicate-name.*a"),
        ("@f(x, x) {}", "duplicate-name.*x"),
        ("@f() {} @f() {}", "duplicate-name.*f"),
    ],
)
def test_a_malformed_program_is_reported(text, message):
    try:
        said = str(driver.execute(load(text) if "@" in text else read(text), pipeline).report)
    except Malformed as error:
        said = str(error)
    assert re.search(message if ".*" in message else re.escape(message), said)
    assert "raised" not in said


def function(*blocks, cls=ops.Ssa):
    return cls("f", (), None, blocks)


X, ONE, STOP = ops.Variable("x", "int"), ops.Const(1), ops.Return(None)


@pytest.mark.parametrize(
    ("op", "message"),
    [
        (function(), "starts with a block"),
        (function(ops.Block("a", (), (), ops.Jump("a", {}))), "starts with a block"),
        (function(ops.Block("a", (), (ops.Let("x", "int", ops.Var("x")),), STOP)), "may be read"),
        (function(ops.Block("a", (), (ops.Do(ops.Apply("frob", ())),), STOP)), "no operation"),
        (
            function(ops.Block("a", (), (), ops.Jump("b", {})), ops.Block("b", (X,), (), STOP)),
            "the parameters of .b are ['x']",
        ),
        (
            function(ops.Block("a", (), (ops.Let("x", "int", ONE),), STOP), cls=ops.Function),
            "only a function in SSA form",
        ),
        (ops.Ssa("f", (), None, (ops.Block("a", (), (), STOP),), (X,)), "no mutable variables"),
    ],
)
def test_the_verifier_guards_what_the_passes_rely_on(op, message):
    assert message in str(driver.verify(ops.Program((op,))))


def command(text, hash_seed=0):
    environment = os.environ | {"PYTHONPATH": str(EXAMPLES), "PYTHONHASHSEED": str(hash_seed)}
    arguments = [sys.executable, "-m", "bril"]
    return subprocess.run(arguments, input=text, capture_output=True, text=True, env=environment)


@pytest.mark.slow
def test_the_command_gives_one_result_whatever_the_hashes():
    functions = [x for n in range(8) for x in random_program(random.Random(n))["functions"]]
    calls_none = [x for x in functions if not any("funcs" in item for item in x["instrs"])]
    text = json.dumps({"functions": [x | {"name": f"f{n}"} for n, x in enumerate(calls_none)]})
    expected = write(driver.run(read(text), pipeline)) + "\n"
    assert len(calls_none) > 4
    assert [command(text, seed).stdout for seed in (1, 2)] == [expected, expected]


@pytest.mark.slow
@pytest.mark.parametrize("text", ["{", json.dumps(parse("@main() { jmp .nowhere; }"))])
def test_the_command_fails_with_a_report(text):
    done = command(text)
    assert (done.returncode, done.stdout) == (1, "")
    assert done.stderr.startswith("error[")


def test_the_manual_quotes_the_optimizer_as_it_is():
    source = "".join(path.read_text(encoding="utf-8") for path in EXAMPLES.glob("bril/*.py"))
    page = (EXAMPLES.parent / "bril.md").read_text(encoding="utf-8")
    quoted = "\n\n\n".join(re.findall(r"```py\n(.*?)\n```", page, re.DOTALL)).split("\n\n\n")
    assert len(quoted) > 4
    assert [part for part in quoted if part not in source] == []
