"""What follows from `Binds` and `Refers` outside a run, beside the naive resolver."""

from itertools import count
from typing import Annotated

import core_naive as naive
import pytest
from core_naive import VARS, Def, Fun, Label, Let, Naive, Node, Pair, Row, Var
from core_toys import driver_of, nest
from hypothesis import given, settings
from hypothesis import strategies as st

from srdatalog.ir.core import (
    Binds,
    Dialect,
    Location,
    Namespace,
    Op,
    Refers,
    RegistrationError,
    alpha_equal,
    free_names,
    operation,
    rename_binders,
    substitute,
    walk,
)
from srdatalog.ir.core._ops.names import count_free

seeded = settings(max_examples=80, derandomize=True, database=None, deadline=None)
randoms = st.randoms(use_true_random=True)


def evaluate(root, given={}):  # noqa: B006
    """Give each position its meaning: for a variable, where its binder is, or what it is given."""
    found = {}
    for way, op in naive.positions(root):
        found[way] = type(op), op.rank
        if isinstance(op, Var) and (binding := Naive(root, way).lookup(VARS, op.name)):
            found[way] = "bound", binding.way
        elif isinstance(op, Var) and op.name in given:
            for inner, meant in evaluate(given[op.name]).items():
                is_bound = meant[0] == "bound"
                found[way + inner] = ("bound", way + meant[1]) if is_bound else meant
        elif isinstance(op, Var):
            found[way] = "free", op.name
    return found


def some_program(random, size=7):
    while naive.has_duplicates(root := Fun(0, (), (naive.program(random, size, shared=True),))):
        pass
    return root


def check_free_names(random):
    root = some_program(random)
    assert free_names(root, VARS) == {x for kind, x in evaluate(root).values() if kind == "free"}


def check_substitution(random):
    root = some_program(random)
    names = random.sample(naive.NAMES, random.randrange(1, 3))
    values = {x: random.choice([some_program(random, 2), Var(0, "y"), Var(0, "z")]) for x in names}
    assert evaluate(substitute(root, VARS, values)) == evaluate(root, values)


def check_renaming(random):
    root, numbers = some_program(random), count()
    new = rename_binders(root, VARS, lambda old: f"{old}{next(numbers)}")
    assert evaluate(new) == evaluate(root)
    binders = [op for _, op in naive.positions(new) if isinstance(op, Let | Label)]
    assert len({op.name for op in binders}.difference(naive.NAMES)) == len(binders)
    assert alpha_equal(new, root)


def check_alpha_equality(random):
    root = some_program(random, 3)
    way, op = random.choice(naive.positions(root))
    if isinstance(op, Var | Let):
        other = Naive(root, way).fired([naive.replaced(op, ("name",), ["y"])])
        assert alpha_equal(root, other) == (evaluate(root) == evaluate(other))


@pytest.mark.parametrize(
    "check", [check_free_names, check_substitution, check_renaming, check_alpha_equality]
)
@seeded
@given(random=randoms)
@pytest.mark.slow
def test_each_reference_keeps_its_binder(check, random):
    check(random)


def test_only_a_binder_that_would_capture_is_renamed():
    x, y = Var(0, "x"), Var(0, "y")
    program = Pair(0, Let(0, "y", y, Pair(0, x, y)), Let(0, "y", x, y))
    assert substitute(program, VARS, {"x": y}) == Pair(
        0, Let(0, "y_1", y, Pair(0, y, Var(0, "y_1"))), Let(0, "y", y, y)
    )
    assert substitute(program, VARS, {"z": y}) is program


@pytest.mark.slow
def test_depth_and_sharing_are_no_obstacle():
    deep = nest(5000, Var(0, "x"), lambda body: Let(0, "y", Node(0), body))
    assert free_names(substitute(deep, VARS, {"x": "y"}), VARS) == {"y"}
    assert alpha_equal(deep, rename_binders(deep, VARS, str.upper))
    shared = Fun(0, ("y",), (nest(200, Var(0, "x"), lambda op: Pair(0, op, op)),))
    assert len(list(walk(new := substitute(shared, VARS, {"x": Var(0, "y")})))) == 202
    assert not alpha_equal(new, shared)


def test_a_definition_is_visible_only_after_it():
    x = Var(0, "x")
    assert free_names(Row(0, (Def(0, "x", Node(0)), x)), VARS) == set()
    assert free_names(Row(0, (Def(0, "x", x),)), VARS) == {"x"}


CLOSED, SOME = Namespace(name="label"), Dialect("some")


@operation(SOME)
class Unit(Op):
    body: tuple[Op, ...]


@operation(SOME)
class Mark(Op):
    name: Annotated[str, Binds(CLOSED, over=Unit)]


@operation(SOME)
class Goto(Op):
    names: Annotated[tuple[str, ...], Refers(CLOSED)]


def test_verification_reports_unbound_and_duplicate_names():
    first = Mark("a", location=Location("p", 1, 1))
    inner = Unit((Mark("a"), Mark("b"), Goto(("a", "b"))))
    program = Unit((Goto(("a", "b")), first, inner, Mark("a"), Var(0, "anything")))
    unbound, twice = driver_of(SOME, naive.SOURCE).verify(program).diagnostics
    assert (unbound.code, unbound.path) == ("unbound-name", "body[0]")
    assert unbound.message == 'the label "b" is not bound here'
    assert (twice.code, twice.path) == ("duplicate-name", "body[3]")
    assert [related.location for related in twice.related] == [first.location]


def test_no_op_can_stand_where_only_a_name_can():
    assert substitute(Goto(("a", "b")), CLOSED, {"a": "c"}) == Goto(("c", "b"))
    with pytest.raises(ValueError, match='holds "a" as a name'):
        substitute(Goto(("a", "b")), CLOSED, {"a": Unit(())})


@pytest.mark.parametrize(
    ("annotation", "message"),
    [
        (Annotated[str, Binds(CLOSED, over=("bdy",))], r'"bdy".*\n.*body'),
        (Annotated[str, Binds(CLOSED, over=("number",))], '"number"'),
        (Annotated[str, Binds(CLOSED, over=("body",), value="number")], '"number"'),
        (Annotated[int, Refers(CLOSED)], "str"),
        (Annotated[str, Refers(CLOSED), Binds(CLOSED, over="following")], "Wrong.name"),
        (Annotated[str, Refers], "Refers"),
    ],
)
def test_a_wrong_declaration_is_refused_at_definition(annotation, message):
    fields = {"name": annotation, "number": int, "body": Op}
    with pytest.raises(RegistrationError, match=message):
        operation(Dialect("d"))(type("Wrong", (Op,), {"__annotations__": fields}))


@pytest.mark.parametrize("over", ["body", (), ["body"], int])
def test_over_is_fields_following_or_a_class(over):
    with pytest.raises(RegistrationError, match="hint: write over="):
        Binds(CLOSED, over=over)


def test_a_namespace_alone_marks_nothing_and_is_refused():
    with pytest.raises(RegistrationError, match=r"Use\.name .*a namespace is no mark"):

        @operation(Dialect(name="d"))
        class Use(Op):
            name: Annotated[str, VARS]


@pytest.mark.parametrize(
    ("function", "more"), [(free_names, ()), (substitute, ({},)), (rename_binders, (str,))]
)
def test_the_name_of_a_namespace_does_not_stand_for_it(function, more):
    with pytest.raises(TypeError, match="expected a Namespace, but got 'variable'"):
        function(Op(), "variable", *more)


def test_substituting_does_not_enter_what_it_leaves_alone():
    rest = nest(100, Var(0, "y"), lambda op: Pair(0, op, None))
    result = substitute(Pair(0, Var(0, "x"), rest), VARS, {"x": "z"})
    assert (result.first, result.second) == (Var(0, "z"), rest)
    assert result.second is rest


def test_substituting_does_not_go_through_a_large_mapping():
    class Huge(dict):
        def __iter__(self):
            raise AssertionError

    values = Huge({f"v{number}": f"w{number}" for number in range(1000)})
    assert substitute(Var(0, "v7"), VARS, values) == Var(0, "w7")


def test_an_op_stays_shared_under_binders_that_do_not_concern_it():
    graph = nest(200, Var(0, "x"), lambda op: Pair(0, op, Fun(0, ("y",), (op,))))
    assert len(list(walk(substitute(graph, VARS, {"x": Node(1)})))) == 401
    y = Var(0, "y")
    twice = nest(
        100, Var(0, "x"), lambda op: Row(0, (y, Fun(0, ("y",), (op,)), Fun(1, ("y",), (op,))))
    )
    assert len(list(walk(substitute(twice, VARS, {"x": y})))) == 302
    assert alpha_equal(twice, twice)


@operation(SOME)
class Use(Op):
    name: Annotated[str, Refers(VARS)]


@operation(SOME)
class Member(Op):
    base: Annotated[str, Refers(VARS)]
    member: str


def test_substituting_drops_no_data():
    assert substitute(Member("p", "x"), VARS, {"p": Use("q")}) == Member("q", "x")
    for value in (Member("q", "x"), Unit(()), Var(1, "q")):
        with pytest.raises(ValueError, match='beside its field "member"'):
            substitute(Member("p", "x"), VARS, {"p": value})
    assert substitute(Use("p"), VARS, {"p": Member("q", "x")}) == Member("q", "x")
    assert substitute(Var(1, "p"), VARS, {"p": Node(2)}) == Node(2)  # Every `Node` has a rank.


def test_a_value_that_declares_a_name_captures_nothing():
    hole, y, declaration = Var(0, "hole"), Var(0, "y"), Def(0, "y", Node(0))
    assert substitute(Row(0, (y, hole)), VARS, {"hole": declaration}) == Row(0, (y, declaration))
    with pytest.raises(ValueError, match='binds "y" outside itself'):
        substitute(Row(0, (hole, y)), VARS, {"hole": declaration})
    assert substitute(Fun(0, ("y",), (hole, y)), VARS, {"hole": declaration}) == Fun(
        0, ("y_1",), (declaration, Var(0, "y_1"))
    )


def test_a_function_that_would_capture_is_refused():
    term = Let(0, "y", Node(0), Pair(0, Var(0, "Y"), Var(0, "y")))
    with pytest.raises(ValueError, match="'Y', which would capture a reference"):
        rename_binders(term, VARS, str.upper)
    with pytest.raises(ValueError, match="'z', which would be bound twice"):
        rename_binders(Fun(0, ("x", "y"), ()), VARS, lambda old: "z")


def test_a_class_sees_only_names_and_operands_that_belong_together():
    @operation(Dialect("strict"))
    class Used(Op):
        name: Annotated[str, Binds(VARS, over=("body",))]
        body: Use

        def __post_init__(self):
            assert self.name.startswith("%")
            assert self.name == self.body.name

    one, other = Used("%a", Use("%a")), Used("%b", Use("%b"))
    assert rename_binders(one, VARS, lambda old: "%b") == other
    assert alpha_equal(one, other)


def faults_in(program, *dialects):
    found = driver_of(SOME, naive.SOURCE, *dialects).verify(program).diagnostics
    return [(each.code, each.path) for each in found]


def test_a_binder_that_can_bind_nothing_is_an_error_unless_it_is_the_root():
    declaration = Def(0, "x", Node(0))
    assert faults_in(declaration) == faults_in(Mark("a")) == []
    misplaced = Row(0, (declaration, Pair(0, declaration, None)))
    assert faults_in(misplaced) == [("misplaced-binder", "items[1].first")]
    assert faults_in(naive.Case(0, (("a", (declaration,)),), {"b": declaration})) == [
        ("misplaced-binder", 'named["b"]')
    ]
    mark = Mark("a")
    assert faults_in(Pair(0, Unit((mark,)), mark)) == [("misplaced-binder", "second")]


def test_a_fault_in_a_shared_op_is_reported_where_it_is_one():
    goto, mark = Goto(("a",)), Mark("a")
    assert faults_in(Pair(0, Unit((mark, goto)), goto)) == [("unbound-name", "second")]
    twice = Pair(0, Unit((mark,)), Unit((mark, mark)))
    assert faults_in(twice) == [("duplicate-name", "second.body[1]")]
    doubled = Unit((nest(100, mark, lambda op: Pair(0, op, op)),))
    assert [code for code, _ in faults_in(doubled)] == ["duplicate-name"]


def test_an_op_of_no_registered_dialect_is_an_error():
    report = driver_of(SOME).verify(Unit((Node(0),)))
    assert (report.ok, [each.code for each in report.diagnostics]) == (False, ["unknown-op"])
    assert not driver_of(SOME).verify(Node(0)).ok
    assert not driver_of(SOME).verify(Unit((Op(),))).ok
    assert [each.severity for each in driver_of(SOME).verify(Op()).diagnostics] == ["warning"]


GRAPH = Dialect("graph", graph=True)


@operation(GRAPH)
class Join(Op):
    operands: tuple[Op, ...]
    labels: Annotated[tuple[str, ...], Refers(CLOSED)] = ()
    label: Annotated[str | None, Binds(CLOSED, over=Unit)] = None


def residual(layers):
    """Each layer binds a label and uses one, and has twice the paths of the one below."""
    node = Join(())
    for number in range(layers):
        node = Join((node, Join((node,), (f"w{number}",), f"n{number}")))
    return node


def test_a_node_binds_and_refers_once_however_many_users_it_has():
    marks = tuple(Mark(f"w{number}") for number in range(300))
    program = Unit((*marks, residual(300)))
    assert faults_in(program, GRAPH) == []
    assert [code for code, _ in faults_in(Unit(program.body[2:]), GRAPH)] == ["unbound-name"] * 2
    again = Unit((*program.body, Join((), label="n7")))
    assert faults_in(again, GRAPH) == [("duplicate-name", "body[301]")]
    assert count_free([program.body[-1]], ("label", "w0")) == 1
    numbers = count()
    renamed = rename_binders(program, CLOSED, lambda old: f"v{next(numbers)}")
    assert (next(numbers), len(list(walk(renamed)))) == (600, len(list(walk(program))))
    assert alpha_equal(renamed, program)
