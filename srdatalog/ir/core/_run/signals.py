"""What unwinds a stage. These pass through the rules in `ctx.lower`, whatever those catch."""

from typing import TYPE_CHECKING

from .._base.op import Op
from .._base.report import VerificationError

if TYPE_CHECKING:
    from .frames import Frame


class Halt(BaseException):
    """It carries diagnostics and perhaps their cause, or else just an exception to pass on."""

    def __init__(self, *diagnostics: VerificationError, cause: BaseException | None = None) -> None:
        super().__init__()
        self.diagnostics = diagnostics
        self.cause = cause


class Abandoned(BaseException):
    """Takes a rule out of `ctx.lower` when an observer has stopped the run."""


class Exceeded(BaseException):
    """One of the `limits` was reached."""

    def __init__(self, limit: str, value: int) -> None:
        super().__init__()
        self.limit, self.value = limit, value


class Undeclared(BaseException):
    """A rule has built an op of a dialect that it does not produce."""

    def __init__(self, cls: type) -> None:
        super().__init__()
        self.cls = cls


class Unbuildable(BaseException):
    """An op cannot take its new operands."""

    def __init__(self, frame: "Frame", slot: int | None, cause: Exception) -> None:
        super().__init__()
        self.frame, self.slot, self.cause = frame, slot, cause


class Ambiguous(BaseException):
    """An op stands at several positions under the op whose lowering returned it."""

    def __init__(self, op: Op, host: "Frame") -> None:
        super().__init__()
        self.op, self.host = op, host


class OutOfStack(BaseException):
    """The system would start no further thread. The rules that this passes are not to blame."""
