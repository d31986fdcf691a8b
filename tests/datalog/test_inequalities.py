"""A search narrowed by inequalities finds what a filter would, also where numbers wrap."""

import itertools

import pytest
from naive_datalog import COMPARISONS, EXTREMES, spell, value

from srdatalog import datalog

X, Y, THREE = ("var", "x"), ("var", "y"), ("const", 3)
SIDES = [Y, ("+", Y, THREE), ("-", Y, THREE), ("-", THREE, Y), ("-", ("+", X, Y), THREE)]
NUMBERS = [*EXTREMES, -4, -1, 0, 2, 3]


@pytest.mark.thorough
def test_each_comparison_at_the_ends_of_the_numbers(target):
    sets = [NUMBERS, EXTREMES[:2], EXTREMES[2:], [-1, 0, 2]]
    rows = [(group, y) for group, numbers in enumerate(sets) for y in numbers]
    text = ".decl n(x: number) .decl g(group: number, y: number) .input n, g"
    text += ".decl all, least, most(rule: number, group: number, x: number, y: number)"
    text += ".output all, least, most\n"
    found = []
    for rule, (side, sign) in enumerate(itertools.product(SIDES, ["<", "<=", ">", ">="])):
        goal, head = f"g(k, y), {spell(side)} {sign} x", f"({rule}, k, x, v) :- n(x), g(k, _)"
        text += f"all{head}, {goal}, v = y.\n"
        text += f"least{head}, v = min y : {{ {goal} }}. most{head}, v = max y : {{ {goal} }}.\n"
        for (group, y), x in itertools.product(rows, NUMBERS):
            if COMPARISONS[sign](value(side, {"x": x, "y": y}), x):
                found.append((rule, group, x, y))
    groups = [list(rows) for _, rows in itertools.groupby(sorted(found), key=lambda row: row[:3])]
    assert datalog.run(text, {"n": [(x,) for x in NUMBERS], "g": rows}, target=target) == {
        "all": sorted(found),
        "least": [rows[0] for rows in groups],
        "most": [rows[-1] for rows in groups],
    }
