"""What can go wrong with a program that is itself valid."""

from srdatalog.ir.core import Location, SrdatalogError, VerificationError, VerificationReport


class InputError(SrdatalogError, ValueError):
    """A program, a fact file or a row cannot be read, or an output cannot be written."""


class EvaluationError(SrdatalogError, RuntimeError):
    """A program failed while it ran, as by dividing by zero. `report` says where and why."""

    def __init__(self, report: VerificationReport) -> None:
        super().__init__(report)
        self.report = report

    def __str__(self) -> str:
        return "\n".join(map(str, self.report.diagnostics))


def failure(
    code: str, message: str, hint: str | None = None, location: Location | None = None
) -> EvaluationError:
    diagnostic = VerificationError(code=code, message=message, hint=hint, location=location)
    return EvaluationError(VerificationReport(diagnostics=(diagnostic,)))


def out_of_memory() -> EvaluationError:
    hint = "look for a recursion that counts without a bound, or a join that is a product"
    return failure("out-of-memory", "the program ran out of memory", hint)
