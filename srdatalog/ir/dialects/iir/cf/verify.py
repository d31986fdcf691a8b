from collections.abc import Iterator, Mapping

from srdatalog.ir.core import Op, VerificationError, children, verifier, walk

from ...expr import Var
from .ops import DIALECT, Assign, Block, Cell, For, If, Let, Module, Read, Statement, While

_Scope = Mapping[str, str]  # For each name in scope, "value" or "cell".


@verifier(DIALECT)
def verify(program: object) -> list[VerificationError]:
    """Each name is in scope where it is used, as what it is, and hides no other."""
    errors: list[VerificationError] = []
    bodies: list[tuple[tuple[Statement, ...], _Scope]] = []
    if isinstance(program, Module | Statement):
        bodies.append((program.body if isinstance(program, Module) else (program,), {}))
    for body, outer in bodies:
        scope = dict(outer)
        for statement in body:
            errors += _use_errors(statement, scope)
            match statement:
                case Let(name) | Cell(name):
                    errors += _bind(statement, (name,), scope)
                case For(names, _, inner):
                    inside = dict(scope)
                    errors += _bind(statement, names, inside)
                    bodies.append((inner, inside))
                case If(_, inner) | While(_, inner):
                    bodies.append((inner, dict(scope)))
                case Block(_, inner):
                    bodies.append((inner, {}))
    return errors


def _bind(op: Statement, names: tuple[str, ...], scope: dict[str, str]) -> list[VerificationError]:
    errors = []
    for name in names:
        if name in scope:
            errors.append(
                VerificationError(op=op, code="rebound", message=f"{name} is already bound")
            )
        scope[name] = "cell" if isinstance(op, Cell) else "value"
    return errors


def _use_errors(statement: Statement, scope: _Scope) -> Iterator[VerificationError]:
    operands = [child for child in children(statement) if not isinstance(child, Statement)]
    uses: list[Op] = [statement, *(op for operand in operands for op in walk(operand))]
    for op in uses:
        match op:
            case Var(name):
                wanted = "value"
            case Read(name) | Assign(name) | For(until=str(name)):
                wanted = "cell"
            case _:
                continue
        if scope.get(name) != wanted:
            yield VerificationError(
                op=op, code="unbound", message=f"no {wanted} {name} is in scope"
            )
