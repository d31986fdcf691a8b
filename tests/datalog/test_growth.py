"""Programs whose work must grow with their input and no faster. Work is counted, not timed."""

import sys

import pytest

from srdatalog import datalog
from srdatalog.datalog.compilation import compile_program
from srdatalog.ir.dialects.target.python.runtime import Database

PRELUDE = """
    .decl n, p(x: number) .input n .output p
    .decl q(x: number, group: number) q(x, x % 4) :- n(x).
"""
LINEAR = [
    ("p(0). p(x + 1) :- p(x), n(x).", None),
    ("p(0). p(x) :- n(x), p(x - 1).", None),
    ("p(x) :- n(y), n(x), q(2 * x, y).", None),
    ("p(x) :- q(x, g), x < count : { q(y, g), y % 7 = 0 }.", None),
    ("p(c) :- n(a), q(b, c), n(c), b >= a, b < a + 2.", "narrow_by_inequality"),
    ("p(c) :- n(a), q(b, c), q(d, c), d < 5, b >= a, b < a + 2.", "narrow_by_inequality"),
    (".decl k(x: number) k(6). p(y) :- k(x), n(y), y < x, n(z), z < x, x = y * z.", None),
    (".decl k(x: number) k(6). p(y - z) :- k(x), q(y, w), q(z, w), x = y + z.", None),
    ("p(0). p(x + 1) :- p(x), n(m), x < m.", "narrow_by_inequality"),
    ("p(0). p(y) :- p(x), n(y), x < y, y - 2 < x.", "narrow_by_inequality"),
    ("p(x + y) :- n(x), n(y), y > x, y < x + 3.", "narrow_by_inequality"),
    ("p(x + y) :- n(y), n(x), y > x, y < x + 3.", "narrow_by_inequality"),
    ("p(x + y) :- n(x), n(y), y - x < 3, x - y < 3.", "narrow_by_inequality"),
    ("p(c) :- n(x), c = count : { n(y), y < x }.", "count_as_product"),
    ("p(c) :- n(x), c = count : { q(y, _), y < x }.", "count_as_product"),
    ("p(0). p(y) :- p(x), y = min z : { n(z), z > x }.", "stop_at_extreme"),
    ("p(y) :- n(x), y = max z : { q(z, g), z < x, z % 3 = 0 }.", "stop_at_extreme"),
    ("p(0). p(x) :- n(x), p(x / 2).", "tabulate_computed_key"),
    ("p(0). p(x) :- n(x), p(y), y = max(x - 1, 0).", "tabulate_computed_key"),
    ("p(0). p(x) :- n(x), y = x * 2 - 2, p(y / 2).", "tabulate_computed_key"),
    ("p(0). p(x) :- n(x), x > 0, p(x / 2), 0 = 0 % x.", "tabulate_computed_key"),
    (".decl k(x: number) k(1). p(0). p(x) :- n(x), k(c), p(x * c - 1).", "tabulate_computed_key"),
    ("p(x + y) :- n(x), n(y), x * 3 = y * 5.", "tabulate_computed_key"),
    ("p(0). p(x + 1) :- p(x), q(x, g), 0 < sum y : q(y, g).", "tabulate_aggregate"),
    (
        ".decl r(x: number, y: number) r(0, 0). r(x + 1, y) :- r(x, y), r(_, y), n(x)."
        "p(x) :- r(x, _).",
        "tabulate_used_columns",
    ),
    ("p(x + sum y : q(y, x % 4)) :- n(x).", "tabulate_aggregate"),
    ("p(x + s) :- n(x), g = x % 4, s = sum y : q(y, g).", "tabulate_aggregate"),
    (
        "p(0). p(x + 1), p(0) :- p(x), q(x, g), (x < 3; 0 < max y * 2 : q(y, g)).",
        "tabulate_aggregate",
    ),
]


def work_and_rows(code, size):
    calls = 0

    def count(frame, event, argument):
        nonlocal calls
        calls += event in ("call", "c_call")

    database, before = Database({"n": [list(range(size))]}), sys.getprofile()
    sys.setprofile(count)
    try:
        exec(code, database.namespace())
    finally:
        sys.setprofile(before)
    return calls, database.relations["p"].whole()


def growth_and_rows(text, *disable):
    """How much more work twice the input takes."""
    code = compile_program(datalog.parse(PRELUDE + text), "python", disable).source()
    (small, _), (large, rows) = work_and_rows(code, 120), work_and_rows(code, 240)
    return large / small, rows


@pytest.mark.thorough
@pytest.mark.parametrize(("text", "rule"), LINEAR)
def test_twice_the_input_takes_twice_the_work(text, rule):
    growth, rows = growth_and_rows(text)
    assert growth < 2.3
    if rule:
        growth_without, rows_without = growth_and_rows(text, rule)
        assert growth_without > 2.6
        assert rows_without == rows
