"""The matcher and the index, against trying every commuted form of the op."""

import inspect
from itertools import permutations, product

from core_formulas import Add, Expr, In, Mix, Mul, Neg, Num, Relu, Shapes, Sub, Sum
from hypothesis import given, settings
from hypothesis import strategies as st

from srdatalog.ir.core import children, pattern, walk
from srdatalog.ir.core._patterns.index import PatternIndex

# A formula is a hole's name, a number, a tuple of formulas, or a list of a class and its fields.
HOLES = {"x": Expr, "y": inspect.Parameter.empty, "c": Num, "n": int}
ORDERS = {Add: [(0, 1), (1, 0)], Mul: [(0, 1), (1, 0)]}
ORDERS[Mix] = [(a, 1, c, d) for a, c, d in permutations((0, 2, 3))]
WIDTHS = {Num: 1, Neg: 1, Add: 2, Sub: 2, Mix: 4, Sum: 1, Shapes: 2, Relu: 1, Mul: 2, In: 1}
QUICK = settings(max_examples=200, deadline=None, derandomize=True, database=None)


def formulas(leaves):
    def grow(part):
        few = st.lists(part, max_size=3).map(tuple)
        fields = [(Neg, part), (Sub, part, part), (Sum, few), (Shapes, st.none() | part, few)]
        fields += [(Add, part, part)] * 3 + [(Mix, part, part, part, part)]
        return st.one_of([st.tuples(st.just(cls), *rest).map(list) for cls, *rest in fields])

    return grow(st.recursive(st.sampled_from(leaves), grow, max_leaves=2))


NUMBERS = [[Num, 0], [Num, 1], [Num, 1.0]]
PATTERNS = formulas(["x", "y", "c", "x", "y", [Num, "n"], *NUMBERS])
VALUES = st.fixed_dictionaries(
    {
        **dict.fromkeys("xy", st.sampled_from([Num(0), Num(1), Neg(Num(1)), Add(Num(0), Num(1))])),
        "c": st.sampled_from([Num(0), Num(1), Neg(Num(1))]),
        "n": st.sampled_from([0, 1, 1.0]),
    }
)


def build(formula, holes):
    if isinstance(formula, list):
        return formula[0](*(build(part, holes) for part in formula[1:]))
    if isinstance(formula, tuple):
        return tuple(build(part, holes) for part in formula)
    return holes[formula] if isinstance(formula, str) else formula


def names_in(formula):
    parts = formula if isinstance(formula, list | tuple) else ()
    return {formula} if isinstance(formula, str) else set().union(*map(names_in, parts))


def as_pattern(formula, types=HOLES, **options):
    names = sorted(names_in(formula))

    def function(*holes):
        return build(formula, dict(zip(names, holes, strict=True)))

    kind = inspect.Parameter.POSITIONAL_ONLY
    parameters = [inspect.Parameter(name, kind, annotation=types[name]) for name in names]
    function.__signature__ = inspect.Signature(parameters)
    return pattern(function, **options)


def fields_of(op):
    return [getattr(op, name) for name in type(op).__match_args__[: WIDTHS[type(op)]]]


def commuted(formula):
    """List every way to write a formula."""
    if isinstance(formula, tuple):
        return list(product(*map(commuted, formula)))
    if not isinstance(formula, list):
        return [formula]
    cls, forms = formula[0], list(product(*map(commuted, formula[1:])))
    if cls is Sum:
        return [[Sum, order] for (terms,) in forms for order in permutations(terms)]
    orders = ORDERS.get(cls, [range(len(formula) - 1)])
    return [[cls, *(form[n] for n in order)] for form in forms for order in orders]


def fit(formula, value, holes, seen):
    """Match as written, and list in `seen` each op that a class of the formula has met."""
    if isinstance(formula, str):
        return Shapes(sizes=(holes.setdefault(formula, value),)) == Shapes(sizes=(value,))
    if isinstance(formula, list):
        seen.append((formula, value))
        return type(value) is formula[0] and fit((*formula[1:],), (*fields_of(value),), holes, seen)
    if isinstance(formula, tuple):
        pairs = zip(formula, value, strict=False)
        return len(formula) == len(value) and all(fit(*pair, holes, seen) for pair in pairs)
    return repr(formula) == repr(value)


def brute_force(formula, op):
    found = set()
    for form in commuted(formula):
        holes = {}
        if fit(form, op, holes, []) and all(
            name == "y" or isinstance(value, HOLES[name]) for name, value in holes.items()
        ):
            found.add(repr(tuple(holes[name] for name in sorted(holes))))
    return found


@QUICK
@given(PATTERNS, VALUES, VALUES, st.data())
def test_each_match_is_found_once(formula, values, others, data):
    class Mostly(dict):
        def __getitem__(self, name):
            return (others if data.draw(st.integers(0, 5)) == 5 else values)[name]

    op = build(data.draw(st.sampled_from(commuted(formula))), Mostly())
    made = as_pattern(formula)
    matches = list(map(repr, made.matches(op)))
    assert sorted(matches) == sorted(brute_force(formula, op))
    assert not matches or PatternIndex([made]).candidates(op) == (0,)


@settings(QUICK, max_examples=40)
@given(st.lists(st.none() | PATTERNS, min_size=4, max_size=8), VALUES)
def test_the_index_keeps_every_match_in_order(written, values):
    patterns = [formula and as_pattern(formula) for formula in written]
    index = PatternIndex(patterns)
    for op in (build(commuted(formula)[-1], values) for formula in written if formula):
        candidates = index.candidates(op)
        matching = [n for n, made in enumerate(patterns) if not made or list(made.matches(op))]
        assert [n for n in candidates if n in matching] == matching
        assert all(patterns[n].root is type(op) for n in candidates if patterns[n])


def test_the_index_rules_out_by_class_constant_length_key_and_annotation():
    def typed(c: Num, x):
        return Sub(c, x)

    groups = [
        [lambda x, *, n=n: Neg(Add(x, Neg(Num(n)))) for n in range(50)],
        [lambda x, *, n=n: Sum((x,) * n) for n in range(1, 5)],
        [lambda x, *, key=key: Shapes(named={key: x}) for key in "abc"],
        [lambda x: Neg(Sub(x, x)), lambda x: Neg(Neg(x))],
    ]
    patterns = [pattern(formula) for group in groups for formula in group]
    index = PatternIndex([*patterns, pattern(typed), None])
    for number, made in enumerate(patterns):
        assert index.candidates(made(Num(-1))) == (number, len(patterns) + 1)
    assert index.candidates(Sub(Neg(Num(1)), Num(1))) == (len(patterns) + 1,)


@st.composite
def graphs(draw):
    nodes = [In("a"), In("b")]
    for _ in range(draw(st.integers(2, 6))):
        a, b = (nodes[-draw(st.integers(1, min(3, len(nodes))))] for _ in range(2))
        nodes.append(draw(st.sampled_from([Relu(a), Mul(a, b)])))
    return nodes[-1]


ON_GRAPHS = [
    [Relu, [Relu, "x"]],
    [Mul, [Relu, "x"], "y"],
    [Mul, [Relu, "x"], [Relu, "y"]],
    [Relu, [Mul, "x", "y"]],
    [Mul, [Mul, "x", "y"], [Relu, "z"]],
    [Mul, [Mul, [Relu, "x"], "y"], "z"],
]
ONE_USE = [as_pattern(x, dict.fromkeys("xyz", object), one_use=True) for x in ON_GRAPHS]


@QUICK
@given(graphs())
def test_one_use_keeps_the_matches_whose_inner_nodes_have_no_user_outside(root):
    edges = [(user, operand) for user in walk(root) for operand in children(user)]

    def users(node):
        return sum(operand is node for _, operand in edges)

    for op, (formula, made) in product(walk(root), zip(ON_GRAPHS, ONE_USE, strict=True)):
        expected = set()
        for form in commuted(formula):
            if fit(form, op, holes := {}, seen := []):
                inside = {id(node) for _, node in seen}
                inner = inside - {id(op)}
                if all(id(user) in inside for user, operand in edges if id(operand) in inner):
                    expected.add(tuple(id(holes[name]) for name in sorted(holes)))
        assert sorted(tuple(map(id, x)) for x in made.matches(op, users)) == sorted(expected)
