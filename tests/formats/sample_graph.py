"""The compiler of the sample manifest of version 3. It must stay as it is."""

import enum
from dataclasses import field
from typing import Annotated

from srdatalog.ir import core

D = core.Dialect(name="net", graph=True)


class Access(enum.Flag):
    READ = 1
    WRITE = 2


def to_bounds(span):
    return span.start, span.stop


def from_bounds(bounds):
    return range(*bounds)


@core.operation(D)
class Slice(core.Op):
    span: Annotated[range, core.Encoded(encode=to_bounds, decode=from_bounds)]
    access: Access = Access.READ
    note: str = field(default="", compare=False, kw_only=True)


@core.operation(D, commutative=("a", "b"))
class Join(core.Op):
    a: core.Op
    b: core.Op


@core.pattern(one_use=True)
def twice(x: core.Op, part: Slice) -> Join:
    return Join(Join(x, part), part)


@core.rewrite(D, twice)
def once(op, ctx, x, part):
    return Join(x, part)


compiler = core.Compiler()
compiler.register_dialect(D)
