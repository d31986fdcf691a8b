"""Taking a valid program to a target, with whatever dialects are installed."""

import warnings
from collections.abc import Iterable
from functools import cache

from srdatalog.ir.core import Op, PassDriver
from srdatalog.ir.core._registry import installed_compiler
from srdatalog.ir.dialects import hir

from .frontend import SOURCE


@cache
def installed_driver() -> PassDriver:
    compiler, failures = installed_compiler("srdatalog.dialects", SOURCE)
    for failure in failures.values():
        warnings.warn(failure, stacklevel=2)
    return PassDriver(compiler)


def compile_program(
    program: hir.Program, target: str, disable: Iterable[str], driver: PassDriver | None = None
) -> Op:
    driver = driver or installed_driver()
    return driver.run(program, driver.plan(SOURCE, (f"target.{target}",), disable=disable))
