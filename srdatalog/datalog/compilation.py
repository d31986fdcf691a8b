"""Taking a valid program to a target, with whatever dialects are installed."""

from collections.abc import Iterable
from functools import cache
from importlib.metadata import entry_points

from srdatalog.ir.core import Compiler, Dialect, Op, PassDriver
from srdatalog.ir.dialects import hir

from .frontend import SOURCE


@cache
def installed_driver() -> PassDriver:
    compiler = Compiler()
    for entry in entry_points(group="srdatalog.dialects"):
        if isinstance(dialect := entry.load(), Dialect) and dialect not in compiler.dialects:
            compiler.register_dialect(dialect)
    return PassDriver(compiler)


def compile_program(
    program: hir.Program, target: str, disable: Iterable[str], driver: PassDriver | None = None
) -> Op:
    driver = driver or installed_driver()
    return driver.run(program, driver.plan(SOURCE, (f"target.{target}",), disable=disable))
