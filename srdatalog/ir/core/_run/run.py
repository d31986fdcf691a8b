"""The state of one `execute`: what its stages share, and who is watching."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

from .._base.op import Op
from .._base.report import VerificationError
from .._ops.field_types import is_record, record_values
from .._ops.layout import layout_of
from .._ops.traversal import walk
from .context import Memory
from .observers import Observer
from .provenance import Provenance


class Halt(BaseException):
    """Unwinds a stage, through rules that called `ctx.lower`, whatever they catch.

    It carries diagnostics and perhaps their cause, or else just an exception to pass on.
    """

    def __init__(self, *diagnostics: VerificationError, cause: BaseException | None = None) -> None:
        super().__init__()
        self.diagnostics = diagnostics
        self.cause = cause


class Run:
    def __init__(
        self,
        program: Op,
        owners: Mapping[type, str],
        max_steps: int | None,
        state: Iterable[object],
        observers: Sequence[Observer],
    ) -> None:
        self.input = program
        self.owners = owners
        self.max_steps = max_steps
        self.observers = observers
        self.memory = Memory(state, lambda: set(_strings(program)))
        self.provenance = Provenance(program)
        self.stopped = False

    def release(self) -> None:
        """Drop the intermediate ops now, rather than whenever the collector finds their cycle."""
        self.provenance.clear()
        self.memory.folds.clear()

    def notify(self, event: Callable[[Observer], object]) -> bool:
        """Call `event` on every observer, and tell whether any answered true."""
        try:
            return any([event(observer) for observer in self.observers])  # noqa: C419
        except Exception as error:
            raise Halt(cause=error) from None

    def should_stop(self) -> bool:
        self.stopped = self.stopped or self.notify(lambda observer: observer.should_stop())
        return self.stopped


def _strings(program: Op) -> Iterator[str]:
    values = [getattr(op, name) for op in walk(program) for name in layout_of(type(op)).data_fields]
    for value in values:
        if isinstance(value, str):
            yield value
        elif isinstance(value, tuple | frozenset):
            values += value
        elif is_record(type(value)):
            values += record_values(value).values()
