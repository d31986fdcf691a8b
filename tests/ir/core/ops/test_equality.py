"""The one equality, and that what a field accepts comes back from every copy and file."""

import copy
import enum
import functools
import itertools
import math
import numbers
import pickle
import re
from collections.abc import Mapping
from dataclasses import InitVar, dataclass, field
from datetime import UTC, datetime, time, timedelta, timezone, tzinfo
from decimal import Decimal
from fractions import Fraction
from pathlib import PureWindowsPath
from typing import Annotated, Generic, NamedTuple, TypeVar

import pydantic
import pytest
from core_shapes import ODD_NAN
from core_toys import driver_of, nest

from srdatalog.ir.core import (
    Dialect,
    FormatError,
    Op,
    Opaque,
    Phase,
    RegistrationError,
    alpha_equal,
    children,
    dump_ir,
    exact_key,
    fold,
    format_ir,
    load_ir,
    map_children,
    operation,
    parse_ir,
    rewrite,
    transform,
)
from srdatalog.ir.core._ops import equality
from srdatalog.testing import assert_ir_equal

T = TypeVar("T")
E = Dialect("e")


class Level(enum.IntEnum):
    LOW = 1


class Lenient(enum.Enum):
    A, B = (1,), (2,)
    __eq__, __hash__ = (lambda self, other: True), (lambda self: 0)


class Open(enum.Enum):
    KNOWN = "known"

    @classmethod
    def _missing_(cls, value):
        member = object.__new__(cls)
        member._name_, member._value_ = None, value
        return member


class Pair(NamedTuple):
    a: object
    b: object = 0


class Limits(pydantic.BaseModel, frozen=True, extra="allow"):
    low: float = pydantic.Field(0, alias="high")
    high: float = pydantic.Field(0, alias="low")

    @functools.cached_property
    def width(self):
        return [self.high - self.low]


@dataclass(frozen=True, eq=False)
class Label:
    hint: str


@pydantic.dataclasses.dataclass(frozen=True)
class Arm:
    body: Op
    weight: int = pydantic.Field(1, alias="w")


Unusual = enum.Enum("Unusual", {"dark red": 1})


class Boxed(pydantic.BaseModel, Generic[T], frozen=True):
    item: T


BoxedInt = Boxed[int]  # Pydantic can pickle it only if it is first made at the top of a module.


@dataclass(frozen=True)
class Doubled:
    size: int
    names: tuple[str, ...] = ()

    def __post_init__(self):
        object.__setattr__(self, "size", 2 * self.size)
        object.__setattr__(self, "names", tuple(sorted(self.names)))


@operation(E)
class Sized(Op):
    value: Doubled | BoxedInt


@operation(E)
class Lit(Op):
    value: object


@operation(E)
class Keyed(Op):
    items: Mapping[object, object]


@operation(E)
class Many(Op):
    items: tuple[Op, ...]


@operation(E)
class Two(Op):
    a: Op
    b: Op | None = None


@operation(E)
class Switch(Op):
    arm: Arm
    limits: Limits | None = None


DRIVER = driver_of(E)
CET = timedelta(hours=1)
# No two of these are the same, though Python calls many of them equal.
VALUES = [
    *(0, False, 0.0, -0.0, 0j, complex(0, -0.0), Decimal(0), Decimal("0.0"), Fraction(0), None),
    *(1, True, 1.0, Level.LOW, Lenient.A, Lenient.B, Open.KNOWN, Open("x"), Open("y"), "1", b"1"),
    *(math.nan, -math.nan, ODD_NAN, complex(math.nan, 0), complex(ODD_NAN, 0), Decimal("NaN")),
    *(10**5000, 10**5000 + 1, Fraction(10**5000, 3), "\ud83d\ude00", "\U0001f600"),
    *((), (1, 0), (True, 0), Pair(1), Pair(1.0), frozenset(), frozenset({1}), frozenset({1.0})),
    *(time(1, tzinfo=timezone(CET)), time(1, tzinfo=timezone(CET, "CET")), time(0, tzinfo=UTC)),
    *(
        datetime(2030, 1, 1),
        datetime(2030, 1, 1, fold=1),
        PureWindowsPath("a"),
        PureWindowsPath("A"),
    ),
    *(Limits(), Limits(high=-0.0), Limits(low=-0.0), Limits(more=1), Limits(more=True)),
]
OPS = [*map(Lit, VALUES), Lit(Unusual(1)), Sized(Doubled(1)), Sized(BoxedInt(item=1))]
OPS += [*map(Keyed, [{1: 1, 2: 2}, {2: 2, 1: 1}, {True: 1, 2: 2}])]
COPIES = {
    "JSON": lambda op: load_ir(dump_ir(op), DRIVER.compiler),
    "text": lambda op: parse_ir(format_ir(op), DRIVER.compiler),
    "pickle": lambda op: pickle.loads(pickle.dumps(op)),
    "deepcopy": copy.deepcopy,
}


def passes(check, *arguments):
    try:
        check(*arguments)
    except AssertionError:
        return False
    return True


def holder(annotation, dialect):
    body = {"__annotations__": {"x": annotation}, "__module__": __name__}
    return operation(dialect)(type("Holder", (Op,), body))


def test_every_judge_tells_the_same_ops_apart():
    twins = list(map(COPIES["pickle"], OPS))
    for (m, one), (n, other) in itertools.product(enumerate(OPS), enumerate(twins)):
        deep = [nest(3, op, lambda x: Many((x,))) for op in (one, other)]
        assert (one == other) == (deep[0] == deep[1]) == (m == n), (m, n)
        if abs(m - n) < 4:
            assert alpha_equal(one, other) == passes(assert_ir_equal, one, other) == (m == n)
    assert len({*OPS, *twins}) == len(OPS)
    assert len({*map(exact_key, VALUES), *map(exact_key, copy.deepcopy(VALUES))}) == len(VALUES)


@pytest.mark.parametrize("how", COPIES)
def test_each_value_comes_back(how):
    program = Many(tuple(OPS))
    assert DRIVER.verify(program).ok
    assert_ir_equal(COPIES[how](program), program)


def test_the_driver_drops_no_change():
    dialect = Dialect("d")
    cls, results = holder(object, dialect), iter(VALUES[1:])
    rewrite(dialect, cls, phase=Phase(name="p", once=True))(lambda op, ctx: cls(next(results)))
    driver = driver_of(dialect)
    for old, new in itertools.pairwise(VALUES):
        assert driver.run(cls(old), driver.plan(["d"])).x is new


class Name(str):
    pass


class Size(tuple):
    pass


class Zone(tzinfo):
    pass


class Private(pydantic.BaseModel, frozen=True):
    _cache: int = 0


@dataclass(frozen=True)
class Scaled:
    scale: InitVar[int]


@pytest.mark.parametrize(
    ("annotation", "fix"),
    [
        (Name, "Encoded"),
        (Size, "Encoded"),
        (Private, "make it a field"),
        (Scaled, "make it a field"),
        (Level | enum.Enum("Level", "HIGH", module="other"), "rename one"),
    ],
)
def test_a_type_that_would_not_come_back_is_refused(annotation, fix):
    with pytest.raises(RegistrationError, match=rf"(?s)field Holder\.x.*hint: .*{fix}"):
        holder(annotation, Dialect("d"))


def test_so_is_such_a_value_of_an_accepted_type():
    numpy = pytest.importorskip("numpy")
    cases = [(str, Name("a")), (float, numpy.float64(1)), (numbers.Real, numpy.float32(1))]
    cases += [(tuple[int, ...], Size()), (tuple[int], Size([1])), (tuple[str, ...], (Name(),))]
    cases += [(time, time(1, tzinfo=Zone())), (object, (numpy.int64(1),)), (object, Private())]
    for annotation, value in cases:
        op = holder(annotation, dialect := Dialect("d"))(value)
        assert [x.code for x in driver_of(dialect).verify(op).diagnostics] == ["field-type"]
        with pytest.raises(FormatError, match=r"its field x .*\n.*Encoded"):
            dump_ir(op)
    assert Lit(numpy.float32(0)) != Lit(numpy.float32(-0.0))


def test_a_class_that_no_reader_would_find_is_not_written():
    stranger = enum.Enum("Level", "LOW", module="other")
    for value in (stranger.LOW, enum.Enum("Unheard", "OF").OF):
        with pytest.raises(FormatError, match="could not be read back"):
            dump_ir(Lit(value))


@pytest.mark.parametrize("how", COPIES)
def test_a_record_without_eq_equals_only_itself_and_stays_one(how):
    one, other = Label("end"), Label("end")
    assert Lit(one) == Lit(one) != Lit(other) and exact_key(one) != exact_key(other)
    back = COPIES[how](Many((Lit(one), Lit(other), Lit((one,)))))
    first, second, [third] = (op.value for op in back.items)
    assert first is third and first is not second and first.hint == "end"


def test_two_records_cannot_have_one_number():
    with pytest.raises(FormatError, match="two different records have the number 1"):
        parse_ir("e.Lit(value=(Label#1(hint='a'), Label#1(hint='b')))", DRIVER.compiler)


def test_a_record_is_rebuilt_by_its_fields():
    limits = Limits(low=2, high=1)
    program = Switch(Arm(Lit(1), w=9), limits)
    before = dump_ir(program)
    assert limits.width == [1] and dump_ir(program) == before
    assert transform(program, Lit, lambda op: Lit(2)) == Switch(Arm(Lit(2), w=9), limits)
    assert parse_ir("e.Switch(arm=Arm(body=e.Lit(value=1)))", DRIVER.compiler).arm.weight == 1
    with pytest.raises(FormatError, match='Arm lacks its field "body"'):
        parse_ir("e.Switch(arm=Arm(weight=2))", DRIVER.compiler)


def test_reading_normalizes_a_record_but_does_not_convert_it_twice():
    op = parse_ir("e.Sized(value=Doubled(size=2, names=('b', 'a')))", DRIVER.compiler)
    assert (op.value.size, op.value.names) == (2, ("a", "b"))


def test_uncompared_and_opaque_fields():
    @dataclass(frozen=True)
    class Noted:
        note: str = field(compare=False)

    @operation(Dialect("d"))
    class Held(Op):
        noted: Noted
        thing: Annotated[list, Opaque]
        note: int = field(default=0, compare=False)

    thing = []
    one, others = Held(Noted("a"), thing), [Held(Noted("b"), thing), Held(Noted("a"), thing, 1)]
    assert {one, *others} == {one} and one != Held(Noted("a"), [])
    assert not any(equality.is_same(Two(one), Two(x), every_field=True) for x in others)
    assert equality.is_same(Two(one), Two(copy.copy(one)), every_field=True)
    assert not equality.is_immutable(Noted("a"))


@pytest.mark.parametrize("options", [{}, {"slots": True}, {"eq": False}])
def test_a_plain_dataclass_gets_the_same_equality(options):
    @dataclass(frozen=True, **options)
    class Plain(Op):
        value: float
        below: Op | None = None

    Dialect("d", [Plain])
    assert len({Plain(x) for x in (0.0, -0.0, float("nan"), float("nan"))}) == 3
    one, other = (nest(3000, Plain(1), lambda x: Plain(1, x)) for _ in "ab")
    assert one == other and hash(one) == hash(other) and repr(one) == repr(other)


def test_an_eq_of_ones_own_can_only_tell_more_operands_apart():
    dialect = Dialect("d")

    @operation(dialect)
    class Column(Op):
        name: str

        def __eq__(self, other):
            return Two(self, other)

    @operation(dialect)
    class Symbol(Op):
        __eq__, __hash__ = object.__eq__, object.__hash__

    assert Two(Column("a")) == Two(Column("a")) != Two(Column("b"))
    assert len({exact_key(Column(name)) for name in "aab"}) == 2
    assert len({Two(symbol := Symbol()), Two(symbol), Two(Symbol())}) == 2


@pytest.fixture
def steps(monkeypatch):
    """The pairs that the loop of a comparison has taken up."""
    taken, merge = [], equality._merge
    monkeypatch.setattr(equality, "_merge", lambda *x: taken.append(x) or merge(*x))
    return taken


def test_a_comparison_is_linear_however_the_two_sides_share(steps):
    def layers(shift):
        row = [Lit(1) for _ in range(30)]
        for _ in range(60):
            row = [Two(row[n], row[(n * shift + 1) % 30]) for n in range(30)]
        return Many(tuple(row))

    assert layers(1) == layers(7)
    assert len(steps) < 10 * 30 * 60


def test_a_rebuilt_op_is_compared_without_entering_its_operands(steps):
    deep = nest(500, Lit(1), Two)
    assert Two(deep, deep) == Two(deep, deep) and Many((deep,) * 50) == Many((deep,) * 50)
    assert len(steps) == 1


def test_comparing_each_link_of_a_chain_with_the_next_is_linear(steps):
    op = nest(2000, Lit(1), Two)
    while isinstance(op, Two):
        assert op != op.a
        op = op.a
    assert len(steps) < 50 * 2000


def test_repr_names_a_shared_op_and_is_still_python():
    program = nest(40, Lit(1), lambda x: Two(x, Many((x,))))
    assert len(text := repr(program)) < 2000
    assert (again := eval(text)) == program and again.a is again.b.items[0]


def test_map_children_lines_up_with_children():
    x, y = Lit("x"), Lit("y")
    seen = []
    assert map_children(program := Many((x, x, y)), seen.append) is program
    assert seen == list(children(program))

    def rebuild(op, operands):
        rest = iter(operands)
        return map_children(op, lambda _: next(rest))

    assert fold(program, rebuild) == program


def test_type_arguments_are_checked_at_any_depth():
    dialect = Dialect("d")

    class Typed(Op, Generic[T]):
        pass

    @operation(dialect)
    class Value(Typed[T]):
        value: T

    @operation(dialect)
    class Wrap(Typed[T]):
        inner: tuple[Typed[T], ...]

    @operation(dialect)
    class Root(Op):
        number: Typed[int]
        anything: Typed[list[int]] | None = None

    def errors(leaf):
        program = Root(nest(2000, Value(leaf), lambda x: Wrap((x, x))), Value("any"))
        return [x.message for x in driver_of(dialect).verify(program).diagnostics]

    assert errors(1) == []
    assert errors("1") == ["d.Root.number holds d.Wrap(...), but is declared Typed[int]"]


@pytest.mark.parametrize("annotation", [Op, Two, tuple[Op, ...] | Op, Op | None, object])
def test_pydantic_keeps_an_op_whole_or_refuses(annotation):
    program = Two(Lit(12345))
    model = pydantic.create_model("Response", program=(annotation, ...))(program=program)
    assert model.program is program
    for dump in (model.model_dump, model.model_dump_json):
        with pytest.raises(ValueError, match=re.escape("PlainSerializer(dump_ir)")):
            dump()
    assert pydantic.TypeAdapter(annotation | int).dump_json(5) == b"5"
    whole = pydantic.TypeAdapter(Annotated[Op, pydantic.PlainSerializer(dump_ir)])
    assert load_ir(whole.dump_python(program, mode="json"), DRIVER.compiler) == program
