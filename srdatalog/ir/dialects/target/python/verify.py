from collections.abc import Collection

from srdatalog.ir.core import Op, VerificationError, verifier

from ..scoping import name_errors
from .module import Module
from .ops import DIALECT, Assign, For, Function, If, Name, While
from .runtime import Database


@verifier(DIALECT)
def verify(program: object) -> list[VerificationError]:
    """Each name is an identifier that the runtime or the program defines before its use."""
    if not isinstance(program, Module):
        return []
    return list(
        name_errors(
            program,
            predefined=Database().namespace(),
            uses=lambda op: op.identifier if isinstance(op, Name) else None,
            defines=_defines,
            opens_scope=lambda op: isinstance(op, Function | For | If | While),
        )
    )


def _defines(op: Op) -> Collection[str]:
    match op:
        case Module(functions, body):
            return [f.name for f in functions] + [name for each in body for name in _defines(each)]
        case Assign(Name(identifier)):
            return (identifier,)
        case For(names):
            return names
    return ()
