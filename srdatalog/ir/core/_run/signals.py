"""What unwinds a stage. These pass through the rules in `ctx.lower`, whatever those catch."""

from .._base.report import VerificationError
from .binding import BoundRule


class Halt(BaseException):
    """It carries diagnostics and perhaps their cause, or else just an exception to pass on."""

    def __init__(self, *diagnostics: VerificationError, cause: BaseException | None = None) -> None:
        super().__init__()
        self.diagnostics = diagnostics
        self.cause = cause


class Fault(BaseException):
    """An error that does not say where yet. The engine locates it, and halts.

    It is at the engine's cursor, unless `at` is another of its nodes.
    """

    def __init__(
        self,
        error: VerificationError,
        rule: BoundRule | None,
        cause: Exception | None = None,
        at: object = None,
    ) -> None:
        super().__init__()
        self.error, self.rule, self.cause, self.at = error, rule, cause, at


class Abandoned(BaseException):
    """Takes a rule out of `ctx.lower` when an observer has stopped the run."""


class OutOfStack(BaseException):
    """The system would start no further thread. The rules that this passes are not to blame."""


class UnexpectedInput(BaseException):
    """A lowering stage was given an op of a dialect that the pipeline does not expect there."""
