"""A `Number` computes as an `int` does, and its term means the same to both ways of solving."""

import copy
import math
import operator
from fractions import Fraction
from functools import cache
from itertools import product

import pytest

from srdatalog.testing._solver.edges import try_edges
from srdatalog.testing._solver.numbers import Number, Path, TooLarge
from srdatalog.testing._solver.queries import ask_z3
from srdatalog.testing._solver.terms import FUNCTIONS, apply, constant, in_order

LOW, HIGH = -8, 7
FOLLOWED = {
    **{kind: function for kind, function in FUNCTIONS.items() if kind != "distance"},
    **{name: getattr(operator, name) for name in ("ne", "le", "gt", "ge")},
    "min": min,
    "max": max,
    "divmod": lambda a, b: divmod(a, b)[0] * 3 + divmod(5, b)[1],
    "by constants": lambda a, b: a // 4 + b % 4 + a // -4 + b % -4 + a % 3 + (a & 6) + (b | -3),
    "reflected": lambda a, b: (3 - a) * (5 // b) + (1 << (a & 3)) + (-9 >> (b & 3)),
    "unsigned": lambda a, b: (a & 15) // (b & 15) - (a & 15) % (b & 15),
    "unary": lambda a, b: abs(a) - ~b + -a * +b,
    "bits": lambda a, b: a.bit_length() * 8 + b.bit_count(),
    "powers": lambda a, b: a**3 + 2 ** (b & 7) + 4 ** (a & 3),
    "truth": lambda a, b: True + a * (a < b) + (not b) + (False ^ b),
    "rounding": lambda a, b: math.floor(a) + math.ceil(b) + math.trunc(copy.deepcopy(a)),
}
PINNED = {
    "index": lambda a, b: range(-20, 20)[a] + len([0] * b),
    "key": lambda a, b: {1: 5, -8: 6}.get(a, b),
    "float": lambda a, b: int(a / b) + (a < 2.5) + (b == 2.0) + int(a * 0.5),
    "fraction": lambda a, b: (Fraction(1, 2) < a) + (b == Fraction(2)),
    "text": lambda a, b: bin(a).count("1") + len(f"{b:x}{b}{b!r}"),
    "bytes": lambda a, b: a.to_bytes(1, "big", signed=True)[0] + b.real,
    "library": lambda a, b: math.gcd(a, b) + pow(a, 2, 5) + 3 ** abs(b) + round(a),
}


def run(function, a, b):
    path = Path({}, {})
    variables = [path.number(name, LOW, HIGH, value) for name, value in enumerate((a, b))]
    return path, outcome(function, *variables)


def outcome(function, a, b):
    try:
        return function(a, b)
    except (ZeroDivisionError, ValueError) as error:
        return type(error)


terms_of = cache(lambda root: in_order([root]))


def value_of(root, values):
    for term in (x for x in terms_of(root) if x not in values):
        operands = [values[x] for x in term.operands]
        values[term] = FUNCTIONS[term.kind](*operands) if operands else term.low
        assert term.low <= values[term] <= term.high
    return values[root]


@pytest.mark.parametrize("name", [*FOLLOWED, *PINNED])
def test_a_run_predicts_the_result_for_all_values_that_meet_its_conditions(name):
    function, pairs = (FOLLOWED | PINNED)[name], list(product(range(LOW, HIGH + 1), repeat=2))
    predicted, known = set(), {}
    for a, b in product((LOW, -3, 0, 2, HIGH), repeat=2):
        path, result = run(function, a, b)
        for pair in pairs:
            values = known.setdefault(pair, dict(zip(path.values, pair, strict=True)))
            if all(value_of(x, values) == held for x, held in path.conditions.items()):
                got = value_of(result.term, values) if type(result) is Number else result
                assert got == outcome(function, *pair), (a, b, pair)
                predicted.add(pair)
        assert (a, b) in predicted
    assert len(predicted) >= (25 if name in PINNED else 200)


@pytest.mark.parametrize("name", FOLLOWED)
def test_z3_and_the_edges_compute_as_python_does(name):
    pytest.importorskip("z3")
    for pair in [(LOW, -1), (LOW, 3), (HIGH, -2), (-5, 1), (6, 4)]:
        path, result = run(FOLLOWED[name], *pair)
        given = [(apply("==", x, constant(value)), True) for x, value in path.values.items()]
        given += path.conditions.items()
        if type(result) is Number and result.term.variables:
            given.append((apply("==", result.term, constant(result.value)), True))
        assert ask_z3(given, 10**6, 0).values == path.values
        assert try_edges(given, dict.fromkeys(path.values, 0), 10**4).values == path.values


def test_it_passes_for_an_int():
    number = Path({}, {}).number("n", LOW, HIGH, 3)
    match number:
        case int(bound):
            assert bound is number and not isinstance(number, bool) and number != "3"
        case _:
            pytest.fail("no int")


@pytest.mark.parametrize("function", [operator.lshift, operator.pow])
def test_a_huge_result_is_never_computed(function):
    with pytest.raises(TooLarge):
        function(3, Path({}, {}).number("n", 0, 2**40, 2**40))


def test_a_cache_hands_no_number_to_a_later_run():
    add, path = cache(operator.add), Path({}, {})
    assert type(add(path.number("n", LOW, HIGH, 3), 1)) is Number
    path.is_over = True
    assert type(add(3, 1)) is int
