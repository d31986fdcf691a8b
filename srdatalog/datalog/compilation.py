"""Taking a valid program to a target, with whatever dialects are installed."""

import warnings
from collections.abc import Collection
from functools import cache

from srdatalog.ir.core import Manifest, Op, PassDriver, PipelineError, VerificationFailed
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
    program: hir.Program, target: str, disable: Collection[str], driver: PassDriver | None = None
) -> Op:
    """Lower a program. A lowering may be disabled if it is not needed, or a plugin takes over."""
    driver = driver or installed_driver()
    try:
        return driver.run(program, driver.plan(SOURCE, (f"target.{target}",), disable=disable))
    except VerificationFailed as error:
        for found in error.report.diagnostics if disable else ():
            if found.code == "not-lowered" and found.op_name:
                _refuse_to_disable(found.op_name, disable, driver)
        raise


def _refuse_to_disable(op: str, disable: Collection[str], driver: PassDriver) -> None:
    for rule in Manifest.from_compiler(driver.compiler).lowerings_for(op):
        for name in {rule.id, rule.name}.intersection(disable):
            raise PipelineError(
                f"cannot disable {name}: this program needs it to lower {op}\n"
                "  hint: leave it in, or register another lowering for that op"
            )
