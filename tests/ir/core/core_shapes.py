"""Op classes of random shapes, and random programs of them."""

import dataclasses
import enum
import json
import math
import struct
import sys
from array import array
from collections import UserString
from collections.abc import Mapping
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from fractions import Fraction
from pathlib import PurePosixPath
from types import EllipsisType, ModuleType
from typing import Annotated, Generic, NamedTuple, TypeVar
from uuid import UUID

import pydantic
from pydantic import BaseModel, Field, RootModel

from srdatalog.ir.core import Compiler, Dialect, Encoded, Location, Op, operation

T = TypeVar("T")


class Color(enum.Enum):
    RED = 1
    GREEN = 2


class Limits(BaseModel, frozen=True):
    low: int
    name: str = ""


class Arm(NamedTuple, Generic[T]):
    guard: str
    body: T


@dataclasses.dataclass(frozen=True)
class Box(Generic[T]):
    item: T
    weight: int = 0


class Sizes(RootModel[tuple[int, ...]], frozen=True):
    pass


@pydantic.dataclasses.dataclass(frozen=True)
class Weighted:
    weight: int = Field(1, alias="w")


Array = Annotated[
    array, Encoded(encode=lambda x: (x.typecode, x.tobytes()), decode=lambda x: array(*x))
]
Table = Annotated[dict, Encoded(encode=json.dumps, decode=json.loads)]
Text = Annotated[UserString, Encoded(encode=str, decode=UserString)]
[ODD_NAN] = struct.unpack(">d", bytes.fromhex("7ff4000000000123"))
TEXTS = ["", "x", "it's", 'a "b"', "a\\b", "two\nlines", "// no", " @ f:1:2", "größe\u2028", "%1"]
DATA = {
    int: [0, -1, 2**70],
    float: [0.5, -0.0, float("inf"), 1e-300, math.nan, -math.nan, ODD_NAN],
    complex: [1j, -2 + 0.5j, complex(-0.0, -0.0), complex(-math.nan, math.inf)],
    bool: [False, True],
    str: TEXTS,
    bytes: [b"", b"\x00'\xff", bytes(range(256)) * 5],
    Color: list(Color),
    Decimal: [Decimal("1.10"), Decimal("-0"), Decimal("sNaN7")],
    Fraction: [Fraction(-1, 3)],
    date: [date(2030, 1, 31)],
    time: [time(12, 30)],
    datetime: [datetime(2030, 1, 31, 1, 2, 3, 4), datetime(2030, 1, 1, tzinfo=UTC)],
    timedelta: [timedelta(days=-1, microseconds=5)],
    UUID: [UUID(int=7)],
    PurePosixPath: [PurePosixPath("a/b c")],
    EllipsisType: [...],
    Limits: [Limits(low=1), Limits(low=0, name="n")],
    frozenset[str]: [frozenset(), frozenset(TEXTS[:3])],
    Sizes: [Sizes((1, 2))],
    Weighted: [Weighted(w=9), Weighted()],
    Array: [array("i"), array("d", [0.5, -0.0]), array("b", range(100))],
    Table: [{}, {"a": [1, None]}],
    frozenset[Text]: [frozenset(map(UserString, TEXTS[:3]))],
    Mapping[Text, int]: [{UserString("b"): 1, UserString("a"): 2}],
}
FILES = ["a.py", "my file.py", "C:\\x:1.py", "'q", "a//b", "", " x", "é\n"]


def shape(random, depth):
    """Return an annotation, and a function that makes a value of it from a maker of ops."""
    kind = random.randrange(9 if depth else 2)
    if kind == 0:
        return Op, lambda op: op()
    if kind == 1:
        cls = random.choice(list(DATA))
        return cls, lambda op: random.choice(DATA[cls])
    (first, one), (second, other) = shape(random, depth - 1), shape(random, depth - 1)

    def some():
        return random.sample(TEXTS, random.randrange(4))

    return [
        (tuple[first, ...], lambda op: tuple(one(op) for _ in some())),
        (tuple[Op, ...], lambda op: tuple(op() for _ in some())),
        (tuple[first, second], lambda op: (one(op), other(op))),
        (Mapping[str, first], lambda op: {key: one(op) for key in some()}),
        (first | None, lambda op: one(op) if random.randrange(3) else None),
        (Arm[first], lambda op: Arm(random.choice(TEXTS), one(op))),
        (Box[first], lambda op: Box(one(op), random.randrange(2))),
    ][kind - 2]


def language(random, is_mixed=False):
    """Return a compiler for some new op classes, and a program. `Leaf` is the first class.

    If `is_mixed`, some of the classes are of a graph dialect.
    """
    dialect, makers = Dialect("shapes"), {}
    graph = Dialect("nodes", graph=True) if is_mixed else dialect
    module = sys.modules["shapes"] = ModuleType("shapes")
    for number in range(4):
        fields = {f"f{n}": shape(random, 3) for n in range(random.randrange(4))}
        fields = fields if number else {"value": (int, lambda op: random.randrange(3))}
        annotations = {name: annotation for name, (annotation, _) in fields.items()}
        body = {"__annotations__": annotations, "__module__": "shapes"}
        owner = random.choice([dialect, graph]) if is_mixed else dialect
        cls = operation(owner)(type(f"Op{number}" if number else "Leaf", (Op,), body))
        setattr(module, cls.__name__, cls)
        makers[cls] = [make for _, make in fields.values()]
    made, classes = [], list(makers)

    def op(depth):
        if made and random.random() < 0.15:
            return random.choice(made)
        cls = random.choice(classes[1:]) if depth else classes[0]
        values = [make(lambda: op(random.randrange(depth))) for make in makers[cls]]
        ends = random.choice([(), (None, 9), (7, 1), (7, None)])
        place = Location(random.choice(FILES), 2, 3, *ends) if random.randrange(2) else None
        made.append(cls(*values, location=place))
        return made[-1]

    compiler = Compiler()
    for each in dict.fromkeys([dialect, graph]):
        compiler.register_dialect(each)
    return compiler, op(3)


def parts(value):
    """List the keys and items of an op or a container, the slow and sure way."""
    if isinstance(value, Mapping):
        return [(f'["{key}"]', item) for key, item in value.items()]
    if isinstance(value, Arm):
        return [(f".{name}", item) for name, item in value._asdict().items()]
    if isinstance(value, tuple):
        return [(f"[{index}]", item) for index, item in enumerate(value)]
    if isinstance(value, Op | Box):
        names = [field.name for field in dataclasses.fields(value) if field.name != "location"]
        return [(f".{name}", getattr(value, name)) for name in names]
    return []


def ops_in(value):
    """List each op at each of its positions, parents first."""
    below = [op for _, item in parts(value) for op in ops_in(item)]
    return [value, *below] if isinstance(value, Op) else below
