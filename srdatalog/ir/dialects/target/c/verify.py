import re
from collections.abc import Collection
from functools import cache

from srdatalog.ir.core import Op, VerificationError, verifier

from ..scoping import name_errors
from .build import runtime_files
from .module import Module
from .ops import DIALECT, Declare, For, Function, Global, If, Name, Table, Task, While


@verifier(DIALECT)
def verify(program: object) -> list[VerificationError]:
    """Each name is an identifier that the runtime or the program defines before its use."""
    if not isinstance(program, Module):
        return []
    return list(
        name_errors(
            program,
            predefined=("thread", *_runtime_functions()),
            uses=lambda op: op.identifier if isinstance(op, Name) else None,
            defines=_defines,
            opens_scope=lambda op: isinstance(op, Function | Task | For | If | While),
        )
    )


@cache
def _runtime_functions() -> list[str]:
    header = runtime_files()["srdatalog.h"].decode()
    return re.findall(r"^\w[\w *]*?(\w+)\(", header, re.MULTILINE)


def _defines(op: Op) -> Collection[str]:
    match op:
        case Module(_, definitions):
            return [each.name for each in definitions if isinstance(each, Function | Task)]
        case Declare(_, name) | Global(_, name) | Table(name) | Task(_, name):
            return (name,)
    return ()
