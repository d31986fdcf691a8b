"""The supply of new names, which `ctx.fresh` and `substitute` share during a run."""

from collections.abc import Mapping
from contextvars import ContextVar
from typing import Final

from .._base.op import Op
from .containers import parts_of
from .layout import layout_of


class NameSupply:
    """Makes names that differ from each other, and from every string in the ops it was shown.

    Those ops are read only once a name is needed, and each of them only once.
    """

    def __init__(self, program: object) -> None:
        self._input = program  # `None` once it has been read.
        self._unread: list[object] = []
        self._read: dict[int, Op] = {}  # It holds each op, so that its id is not used again.
        self._taken: set[str] = set()
        self._numbers: dict[tuple[str, int], int] = {}

    def begin_stage(self, program: Op) -> None:
        """Avoid the names in `program`, and let go of the ops of earlier stages."""
        self._unread, self._read = [program], {}

    def avoid(self, built: object) -> None:
        """Avoid the names in an op, a string, or a list or tuple of those. It takes no time."""
        self._unread.append(built)

    def fresh(self, prefix: str, first: int = 0) -> str:
        """Return a new name, `prefix_N`, where N is at least `first`."""
        self._read_all()
        number = self._numbers.get((prefix, first), first)
        while (name := f"{prefix}_{number}") in self._taken:
            number += 1
        self._numbers[prefix, first] = number + 1
        self._taken.add(name)
        return name

    def _read_all(self) -> None:
        values, self._unread = self._unread, []
        values.append(self._input)
        self._input = None
        while values:
            value = values.pop()
            if isinstance(value, str):
                self._taken.add(value)
            elif isinstance(value, Op):
                if id(value) not in self._read:
                    self._read[id(value)] = value
                    for field in layout_of(type(value)).fields:
                        if not field.opaque:
                            values.append(getattr(value, field.name))
            elif type(value) is tuple or isinstance(value, (list, frozenset)):
                values.extend(value)
            elif value is not None and not isinstance(value, int) and (parts := parts_of(value)):
                values.extend(parts[1])
                if isinstance(value, Mapping):
                    values.extend(value)


SUPPLY: Final[ContextVar[NameSupply | None]] = ContextVar("srdatalog.names", default=None)
