"""`transform` and its kin, `exact_key`, `@analysis`, and fields that hold more than ops."""

import functools
import gc
import weakref
from collections.abc import Mapping
from typing import Annotated, Final, Generic, TypeVar, Unpack

import pytest
from core_toys import Add, Block, Const, Data, Neg, Return, Var, driver_of, good, nest, only

from srdatalog.ir.core import (
    Dialect,
    FormatError,
    Location,
    Op,
    Opaque,
    RegistrationError,
    analysis,
    children,
    dump_ir,
    exact_key,
    fold,
    map_children,
    operation,
    rewrite,
    select,
    transform,
    walk_paths,
)

HERE, T = Location("p", 1, 2), TypeVar("T")
MORE = Dialect("more")


@operation(MORE)
class Case(Op):
    whens: tuple[tuple[Op, tuple[Op, ...]], ...]
    items: Mapping[str, Op]


@pytest.mark.parametrize("top_down", [False, True])
def test_transform_applies_once_and_keeps_sharing_and_locations(top_down):
    x = Var("x", location=HERE)
    new = transform(Add(x, x), Var, lambda op: Neg(Var(op.name * 2)), top_down=top_down)
    assert new == Add(Neg(Var("xx")), Neg(Var("xx")))
    assert new.lhs is new.rhs and new.lhs.operand.location == HERE


def test_top_down_goes_on_into_the_operands_of_a_result():
    seen = []

    def strip(op):
        seen.append(op)
        return op.operand

    program = Neg(Neg(Var("x")))
    assert transform(program, Neg, strip, top_down=True) == Var("x")
    assert seen == [program, program.operand]


def test_results_are_spliced_into_any_tuple_of_any_length():
    def twice(op):
        return [op, op] if op.name == "x" else []

    x, y, one = Var("x"), Var("y"), Const(1)
    assert transform(Case(((one, (x, y)),), {}), Var, twice) == Case(((one, (x, x)),), {})
    assert map_children(Block((x, y)), twice) == Block((x, x))
    assert transform(Return(y), Var, twice) == Return()
    for program in (Case(((x, ()),), {}), Case((), {"k": y}), x):
        with pytest.raises(ValueError, match="twice"):
            transform(program, Var, twice)


def test_select_gives_parents_first_and_stops_below_the_root():
    inner = Block((Var("b"),))
    program = Block((Var("a"), inner, Neg(Var("c"))))
    assert [op.name for op in select(program, Var, stop=Block)] == ["a", "c"]
    assert list(select(program, Block)) == [program, inner]


@pytest.mark.slow
def test_the_toolkit_has_no_depth_limit():
    deep = nest(20_000, Var("x"))
    assert fold(deep, lambda op, below: 1 + sum(below)) == 20_001
    for top_down in (False, True):
        new = transform(deep, Var, lambda op: Const(1), top_down=top_down)
        assert list(select(new, Const)) == [Const(1)]
    assert hash(exact_key(deep)) == hash(exact_key(nest(20_000, Var("x"))))


@pytest.mark.parametrize(
    "call",
    [
        lambda root: transform(root, Op, print),
        lambda root: map_children(root, print),
        lambda root: select(root, Op),
        lambda root: fold(root, print),
    ],
)
def test_a_root_that_is_no_op_is_refused(call):
    with pytest.raises(TypeError, match="expected an op, but got tuple"):
        call((Const(1),))


def test_a_path_spells_the_real_place_and_a_mapping_is_frozen():
    given = {"total": Var("c")}
    case = Case(((Const(0), ()), (Var("a"), (Var("b"),))), given)
    given.clear()
    paths = [position.path for position in walk_paths(case) if isinstance(position.op, Var)]
    assert paths == ["whens[1][0]", "whens[1][1][0]", 'items["total"]']
    with pytest.raises(TypeError):
        case.items["other"] = Var("d")


def test_type_arguments_unpack_and_final(toys):
    @operation(toys.calc)
    class Lit(Op, Generic[T]):
        value: T

    @operation(toys.calc)
    class Wrap(Lit[Op]):
        rest: tuple[int, Unpack[tuple[Op, ...]]]  # noqa: UP044
        version: Final = 1

    wrap = Wrap(Const(1), (2, Var("x")))
    assert children(wrap) == (Const(1), Var("x")) and toys.driver.verify(wrap).ok
    assert not toys.driver.verify(Wrap(1, (2,))).ok


def test_cached_properties_and_super_under_a_decorator():
    def traced(method):
        return functools.wraps(method)(lambda self: f"<{method(self)}>")

    class Base(Op):
        def text(self):
            return "base"

    @operation(Dialect("d"))
    class InitVariable(Base):
        uses: "tuple[InitVariable, ...]" = ()

        @functools.cached_property
        def token(self):
            return object()

        @traced
        def text(self):
            return super().text()

    op = InitVariable()
    assert op.token is op.token and op.text() == "<base>" and op == InitVariable()


def test_an_opaque_field_holds_anything_by_identity(toys):
    @operation(toys.calc)
    class Extern(Op):
        table: Annotated[list[Op], Opaque]

    rewrite(toys.calc, Var)(lambda op, ctx: Const(1))
    table = [Var("x")]
    assert Extern(table) == Extern(table) != Extern([Var("x")])
    assert len({Extern(table), Extern(table)}) == 1
    assert good(toys.rewrite(Add(Extern(table), Var("x")))) == Add(Extern(table), Const(1))
    with pytest.raises(FormatError, match="Extern: its field table"):
        dump_ir(Extern(table))


@pytest.mark.parametrize(
    "annotation", [list[Op], dict[str, Op], frozenset[Op], Mapping[Op, int], tuple[set[int], ...]]
)
def test_a_shape_that_cannot_be_supported_is_refused_with_the_field_and_the_fix(annotation):
    with pytest.raises(RegistrationError, match=r"(?s)Wrong\.field.*hint: "):
        operation(Dialect("d"))(type("Wrong", (Op,), {"__annotations__": {"field": annotation}}))


def test_an_op_hidden_in_data_is_reported(toys):
    driver = driver_of(toys.calc)
    assert only(driver.execute(Data((Var("x"),)), driver.plan(["calc"]))).code == "field-type"


def test_an_analysis_runs_once_for_each_op_at_any_depth():
    asked = []

    @analysis
    def height(op):
        asked.append(id(op))
        return 1 + max(map(height, children(op)), default=0)

    deep = nest(20_000, Var("x"), lambda op: Add(op, op))
    assert (height(deep), height(Neg(deep))) == (20_001, 20_002)
    assert len(asked) == 20_002


@pytest.mark.slow
def test_analyses_may_call_one_another_and_only_what_is_asked_may_fail():
    @analysis
    def even(op):
        return odd(op.lhs) if isinstance(op, Add) else op.name == "x"

    @analysis
    def odd(op):
        return even(op.lhs) if isinstance(op, Add) else op.name != "x"

    assert even(nest(5000, Var("x"), lambda op: Add(op, Const(1))))
    with pytest.raises(AttributeError, match="name"):
        even(nest(5000, Const(1), lambda op: Add(op, Const(1))))


def test_a_result_lives_as_long_as_its_op():
    class Fact:
        pass

    fact, op = analysis(lambda op: Fact()), Var("x")
    kept = weakref.ref(fact(op))
    assert kept() is fact(op)
    del op
    gc.collect()
    assert kept() is None
