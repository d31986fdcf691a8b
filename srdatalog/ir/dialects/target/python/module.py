from srdatalog.ir.core import Op, operation

from ..emission import Fault
from .ops import DIALECT, Function, Statement
from .printer import print_module


@operation(DIALECT)
class Module(Op):
    """A whole program. `faults` explains the numbers with which it may fail."""

    functions: tuple[Function, ...]
    body: tuple[Statement, ...]
    faults: tuple[Fault, ...] = ()

    def source(self) -> str:
        return print_module(self.functions, self.body)
