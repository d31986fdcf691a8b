"""The meaning of programs, on each target."""

import pytest

from srdatalog import datalog

SMALLEST, LARGEST = -(2**31), 2**31 - 1
NUMBERS = {
    "1 + 2 * 3": 7, "10 - 3 - 2": 5, "2 ^ 2 ^ 3": 256, "-2 ^ 2": -4, "--2": 2, "2 ^ -1": 0,
    "0 ^ 0": 1, "(-1) ^ -3": -1, "(-1) ^ -2": 1, "3 ^ 40": 689956897, "2 * 3 ^ 2": 18,
    "-7 / 2": -3, "7 / -2": -3, "-7 % 2": -1, "7 % -2": 1, "2147483647 + 1": SMALLEST,
    "-2147483648 - 1": LARGEST, "-2147483648 / -1": SMALLEST, "-2147483648 % -1": 0,
    "-(-2147483648)": SMALLEST, "65536 * 65536": 0, "0xfF + 0b101": 260, "007": 7,
    "1 bshl 33": 2, "1 bshl 31": SMALLEST, "-8 bshr 1": -4, "-8 bshru 28": 15, "-8 bshru 32": -8,
    "1 bshl 1 + 1": 4, "6 band 3 bshl 1": 6, "1 bor 2 bxor 3 band 1": 3, "bnot 0 * 2": -2,
    "2 land 1 bor 4": 1, "1 lor 1 lxor 1": 1, "1 lxor 1 land 0": 1, "5 lxor 3": 0, "lnot 7": 0,
    "min(3, 1, 2)": 1, "max(3, 1, 5)": 5, 'strlen("é\\n")': 3, 'to_number("-12")': -12,
    'to_number(" +7x")': 7, 'to_number("-2147483648")': SMALLEST, "as(3, number)": 3,
    'to_number("0xcafe")': 51966, 'to_number("0b100")': 4, 'to_number("-0xFf")': -255,
    'to_number("-0b11")': -3, 'to_number("+0x1g")': 1, 'to_number("0b102")': 2,
    'to_number("-0x80000000")': SMALLEST, 'to_number("0x0007fffffff")': LARGEST,
    'to_number("0x")': 0, 'to_number("0b2")': 0, 'to_number("00x1")': 0, 'to_number("010")': 10,
    'to_number("0x0b1")': 177, 'to_number("12ab")': 12,
}  # fmt: skip
SYMBOLS = {
    'cat("a", "", "bc")': "abc", 'substr("hello", 1, 3)': "ell", 'substr("hello", 3, 99)': "lo",
    'substr("hello", 9, 1)': "", 'substr("hello", -1, 2)': "", 'substr("hello", 2, -1)': "llo",
    "to_string(-2147483648)": "-2147483648", 'min("b", "ab", "B")': "B", 'max("z", "é")': "é",
    r'"\"\\\t\x00\xff??/"': '"\\\t\0\udcff??/', '"// /* no comment"': "// /* no comment",
    r'"\101\0\60"': "A\x000",
}  # fmt: skip
EDGES = ".decl e(x: number, y: number) e(1, 2). e(1, 3). e(2, 3). e(3, 0).\n"


def rows(target, text, columns="x: number", **options):
    return datalog.run(f".decl r({columns}) .output r\n{text}", target=target, **options)["r"]


@pytest.mark.parametrize("disable", [(), ("fold_constants", "drop_identity")])
@pytest.mark.parametrize(("kind", "cases"), [("number", NUMBERS), ("symbol", SYMBOLS)])
def test_expressions(optimized, target, kind, cases, disable):
    facts = "\n".join(f"r({number}, {text})." for number, text in enumerate(cases))
    found = rows(target, facts, f"n: number, x: {kind}", disable=disable)
    assert dict(zip(cases, (value for _, value in found), strict=True)) == cases


BODIES = {
    "e(x, y), e(y, _)": [1, 2],
    "e(x, _), !e(_, x)": [1],
    "e(x, 3); e(3, x)": [0, 1, 2],
    "e(x, y), !(x < 2; y = 0)": [2],
    "e(x, y), !(x = 1, e(y, _))": [2, 3],
    "e(x, _), !!e(x, 2), true, !false": [1],
    "e(x, _), false": [],
    "e(x, x + 1)": [1, 2],
    "e(x - 1, 3), e(x, _)": [2, 3],
    "x = y + 1, y = z, e(z, 0)": [4],
    "e(as(x, number), 0)": [3],
    "e(_, y), y != 0, x = 6 / y": [2, 3],
    "e(_, y), e(y, _), x = 6 / y": [2, 3],
    "e(1, x), e(a, b), e(b, c), c < a": [2, 3],
    "e(1, x), e(a, b), e(b, a)": [],
    "e(_, x), !(x != 0, 6 / x > 2)": [0, 3],
    "e(_, x), e(y, 9), y = 6 / x": [],
    "e(x, _), x < (max y : e(_, y)) - 1": [1],
    'x = 1, contains("b", "abc"), !contains("abc", "b"), "B" < "a"': [1],
    "x = count : e(_, _)": [4],
    "x = count : { e(a, _), e(_, a) }": [2],
    "x = sum y : e(_, y)": [8],
    "x = sum (y) * 2 : { e(_, y), y > 2 }": [12],
    "x = min (y) : e(1, y)": [2],
    "x = count : e(9, _) + sum y : e(9, y)": [0],
    "x = max y : e(9, y)": [],
    "e(g, _), x = g * 10 + count : e(g, _)": [12, 21, 31],
    "x = max x : e(x, _)": [3],
    "e(x, max y : e(1, y))": [1, 2],
    "e(x, _), !e(x, min y : e(1, y))": [2, 3],
    "n = max y : e(x, y), n > 0": [1, 2],
    "e(x, _), n = count : e(_, 3), x <= n": [1, 2],
}


def test_bodies(target):
    text = EDGES + "\n".join(f"r({n}, x) :- {body}." for n, body in enumerate(BODIES))
    found = rows(target, text, "n: number, x: number")
    assert {body: [x for n, x in found if n == i] for i, body in enumerate(BODIES)} == BODIES


def test_declarations(target):
    text = """
        .pragma "legacy" "on"  /* ignored */
        .type Id <: number  .type Other = Id  .type Any = Id | Other
        .decl a?, b(?x: Any) brie
        .decl yes, no() btree
        .output a?, b, yes, no()
        a?(1), b(2) :- true. .plan 0:(1)
        yes() :- a?(_). no() :- !yes().
    """
    assert datalog.run(text, target=target) == {"a?": [(1,)], "b": [(2,)], "yes": [()], "no": []}


def test_mutual_and_nonlinear_recursion(target):
    text = """
        .decl e, path(x: number, y: number) .decl even, odd(x: number)
        .input e .output path, even
        path(x, y) :- e(x, y).
        path(x, z) :- path(x, y), path(y, z).
        even(0). odd(y) :- even(x), e(x, y). even(y) :- odd(x), e(x, y).
    """
    answer = datalog.run(text, {"e": [(n, n + 1) for n in range(120)]}, target=target)
    assert answer["path"] == [(x, y) for x in range(121) for y in range(x + 1, 121)]
    assert answer["even"] == [(n,) for n in range(0, 121, 2)]


def test_a_round_costs_what_its_delta_does(target):
    """With a scan of the relation in each round, this would take an hour."""
    text = "r(0, 0). r(1, 1). r(n + 1, (x + y) % 1000) :- r(n, x), r(n - 1, y), n < 30000."
    x, y = 0, 1
    for _ in range(30_000):
        x, y = y, (x + y) % 1000
    assert rows(target, text, "n: number, x: number")[-1] == (30_000, x)


@pytest.mark.slow
def test_a_rule_of_sixty_variables(target):
    body = ", ".join(f"e(v{n}, v{n + 1})" for n in range(60))
    text = f".decl e(x: number, y: number) e(0, 1). e(1, 2). e(2, 0).\nr(v0, v60 + c) :- {body}"
    text += f", c = count : {{ {body.replace('v', 'w')} }}."
    assert rows(target, text, "x: number, y: number") == [(0, 3), (1, 4), (2, 5)]


def test_expressions_nested_to_the_limit(target):
    assert rows(target, f"r(x{' + 1' * 127}) :- x = 1.") == [(128,)]


def test_names_and_strings_stay_data(target):
    text = r"""
        .decl import, main(insert: symbol, int: symbol) .output import
        main("\"); exit(1); //", "''' %s {0} \\"). main("*/", "\n#error").
        import(thread, def) :- main(thread, def), main(lambda, for), lambda = thread.
    """
    expected = [('"); exit(1); //', "''' %s {0} \\"), ("*/", "\n#error")]
    assert datalog.run(text, target=target) == {"import": expected}


@pytest.mark.parametrize(
    ("rule", "code", "column"),
    [
        ("r(1 / (6 / y)) :- e(_, y).", "division-by-zero", 10),
        ("r(x) :- e(x, y), x % (y - 3) = 0, 1 / y = 1.", "division-by-zero", 20),
        ('r(to_number("2147483648")).', "not-a-number", 3),
        ('r(to_number("100000000000")).', "not-a-number", 3),
        ('r(to_number("0x80000000")).', "not-a-number", 3),
        (f'r(to_number("-0b{"1" * 32}")).', "not-a-number", 3),
    ],
)
def test_a_failure_is_located(target, rule, code, column):
    with pytest.raises(datalog.EvaluationError) as raised:
        rows(target, EDGES + rule)
    [error] = raised.value.report.diagnostics
    assert (error.code, error.location.line, error.location.column) == (code, 3, column)


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ({}, "there are no rows for .input edge"),
        ({"edge": [], "edges": []}, 'did you mean "edge"'),
        ({"edge": [(1,)]}, r"row 1 of edge must be a tuple \(x, y\)"),
        ({"edge": [(1, "a"), ("1", "a")]}, "x in row 2 of edge must be an int"),
        ({"edge": [(2**31, "a")]}, "an int of 32 bits"),
        ({"edge": [(1, 2)]}, "y in row 1 of edge must be a str"),
    ],
)
def test_rows_from_python_are_checked(inputs, message):
    with pytest.raises(datalog.InputError, match=message):
        datalog.run(".decl edge(x: number, y: symbol) .input edge", inputs)


def test_a_dot_joins_names_unless_it_ends_a_rule(target):
    text = """
        .type geo.Id <: number .decl geo.v1.node(x: geo.Id) .output geo.v1.node
        geo.v1.node(1).geo.v1.node(y) :- geo.v1.node(x), x < 2,
            y = 2 * x.geo.v1.node(5) :- true.r(0).
    """
    answer = datalog.run(f".decl r(x: number) .output r {text}", target=target)
    assert answer == {"r": [(0,)], "geo.v1.node": [(1,), (2,), (5,)]}


@pytest.mark.parametrize("disable", [(), ("tabulate_aggregate",)])
@pytest.mark.parametrize(
    "body",
    [
        "n = max v * 2 : e(v, w), q = 6 / w",
        "q = 6 / w, n = max v * 2 : e(v, w)",
        "e(k, 2), e(k, 3), n = max v * 2 : { e(v, w), v > 0 }, q = 6 / w * k",
    ],
)
def test_a_division_sees_only_the_witnesses(target, body, disable):
    text = f".decl e(x: number, y: number) e(1, 0). e(1, 2). e(1, 3). e(4, 2). r(q) :- {body}."
    assert rows(target, text, disable=disable) == [(3,)]
