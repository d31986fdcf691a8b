"""An optimizer for Bril, the IR of Cornell's compiler course. `schedule.py` lists its passes."""

from srdatalog.ir.core import Compiler, PassDriver

from . import calls, control, into_ssa, loops, out_of_ssa, simplify, values, verify  # noqa: F401
from .ops import BRIL
from .schedule import SCHEDULE

compiler = Compiler()
compiler.register_dialect(BRIL)
driver = PassDriver(compiler)
pipeline = driver.plan(("bril",), schedule=SCHEDULE)
