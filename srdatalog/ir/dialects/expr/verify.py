from collections.abc import Iterator

from srdatalog.ir.core import Op, VerificationError, verifier, walk

from .ops import DIALECT, Call, Number
from .semantics import LARGEST, SMALLEST


@verifier(DIALECT)
def verify(program: object) -> list[VerificationError]:
    """Numbers fit 32 bits, and each call has as many arguments as its function takes."""
    return [error for op in walk(program) for error in _errors(op)]


def _errors(op: Op) -> Iterator[VerificationError]:
    match op:
        case Number(value) if not SMALLEST <= value <= LARGEST:
            yield VerificationError(
                op=op,
                code="number-range",
                message="this number does not fit 32 bits",
                hint=f"numbers go from {SMALLEST} to {LARGEST}",
            )
        case Call(function, arguments):
            wanted, given = len(function.parameters), len(arguments)
            if given < wanted or (given > wanted and not function.is_variadic):
                count = f"{wanted} or more" if function.is_variadic else str(wanted)
                message = (
                    f"{function.value} takes {count} argument{'s' * (wanted > 1)}, not {given}"
                )
                yield VerificationError(op=op, code="arity", message=message)
