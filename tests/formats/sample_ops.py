"""The compiler of the samples of version 2, and of the text form. It must stay as it is."""

import enum
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from typing import Annotated

from pydantic import BaseModel

from srdatalog.ir import core

D, NAMES = core.Dialect(name="sample"), core.Namespace(name="name")
AGE = core.Phase(name="age", once=True, required=True)


class Color(enum.Enum):
    RED = 1


class Limit(BaseModel, frozen=True):
    year: int = 9999


@dataclass(frozen=True)
class Arm:
    color: Color
    body: core.Op


@core.operation(D)
class Day(core.Op):
    value: date
    name: Annotated[str | None, core.Refers(NAMES)] = None


@core.operation(D)
class Table(core.Op):
    name: Annotated[str, core.Binds(NAMES, over=("items",))]
    items: Mapping[str, core.Op]
    arms: tuple[Arm, ...] = ()


@core.rewrite(D, Day, phase=AGE, priority=2)
def age(op, ctx):
    return Day(op.value.replace(year=op.value.year + 1), op.name)


@core.verifier(D, config=Limit)
def check(program, limit):
    related = (core.Related(message="in this table", location=program.location),)
    late = [day for day in core.select(program, Day) if day.value.year > limit.year]
    return [core.VerificationError(op=day, message="too late", related=related) for day in late]


compiler = core.Compiler()
compiler.register_dialect(D)
day = Day(date(2030, 1, 31), location=core.Location("a b.txt", 2, 3, end_column=13))
items = {"first": day, "it's": Day(date(2000, 1, 1), "t")}
PROGRAM = Table("t", items, (Arm(Color.RED, day),), location=core.Location("a b.txt", 1, 1, 3, 2))
