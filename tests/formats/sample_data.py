"""The ops of the samples of IR version 3, and of graph text. They must stay as they are."""

import math
from array import array
from dataclasses import dataclass
from typing import Annotated

from srdatalog.ir import core

D = core.Dialect(name="data", graph=True)
CODER = core.Encoded(encode=lambda x: (x.typecode, x.tobytes()), decode=lambda x: array(*x))


@dataclass(frozen=True, eq=False)
class Device:
    name: str


@core.operation(D)
class Weights(core.Op):
    values: Annotated[array, CODER]


@core.operation(D)
class Add(core.Op):
    a: core.Op
    b: core.Op
    device: Device | None = None
    padding: complex = 0


compiler = core.Compiler()
compiler.register_dialect(D)
device, small = Device("cpu"), Weights(array("B", [1, 2]))
twice = Add(small, small, device, -math.nan)
PROGRAM = Add(twice, Weights(array("B", range(256)) * 4), device, complex(0, -math.nan))
