from srdatalog.ir.core import Op, operation

from ..emission import Fault
from .ops import DIALECT, Function, Global, Statement, Table, Task
from .printer import print_module


@operation(DIALECT)
class Module(Op):
    """A whole program. `symbols` are interned first, so each is known by its position.

    `setup` runs before the inputs are read and `body` after. `faults` explains the numbers
    with which the program may fail.
    """

    symbols: tuple[bytes, ...]
    definitions: tuple[Global | Table | Function | Task, ...]
    setup: tuple[Statement, ...]
    body: tuple[Statement, ...]
    faults: tuple[Fault, ...] = ()

    def source(self) -> str:
        return print_module(self.symbols, self.definitions, self.setup, self.body)
