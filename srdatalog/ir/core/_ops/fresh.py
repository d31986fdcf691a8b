"""The supply of new names, which `ctx.fresh` and `substitute` share during a run."""

from collections.abc import Mapping
from contextvars import ContextVar
from typing import Final

from .._base.op import Op
from .containers import parts_of
from .layout import layout_of


class NameSupply:
    """Makes names that differ from each other, and from every string that it was shown.

    The program is read only once a name is needed.
    """

    def __init__(self, program: object) -> None:
        self._unread = [program]
        self._taken: set[str] = set()  # Only strings that end in a digit, as every new name does.
        self._numbers: dict[tuple[str, int], int] = {}

    def avoid_data(self, data: object) -> None:
        """Avoid the strings in the value of a field, but for those in its ops."""
        if isinstance(data, str):
            if data and "0" <= data[-1] <= "9":
                self._taken.add(data)
        elif isinstance(data, tuple) or isinstance(data, frozenset):  # noqa: SIM101  (Quicker.)
            for item in data:
                self.avoid_data(item)
        elif data is not None and not isinstance(data, int) and (parts := parts_of(data)):
            for item in [*parts[1], *(data if isinstance(data, Mapping) else ())]:
                self.avoid_data(item)

    def avoid(self, values: list[object]) -> None:
        """Avoid some strings, and those in some ops and all that is under them."""
        self._unread += values

    def fresh(self, prefix: str, first: int = 0) -> str:
        """Return a new name, `prefix_N`, where N is at least `first`."""
        if self._unread:
            self._read()
        number = self._numbers.get((prefix, first), first)
        while (name := f"{prefix}_{number}") in self._taken:
            number += 1
        self._numbers[prefix, first] = number + 1
        self._taken.add(name)
        return name

    def _read(self) -> None:
        found, self._unread = self._unread, []
        seen: set[int] = set()
        for op in found:
            if isinstance(op, str):
                self.avoid_data(op)
            elif isinstance(op, Op) and id(op) not in seen:
                seen.add(id(op))
                layout = layout_of(type(op))
                found += layout.operands(op)
                for field in layout.fields:
                    if field.kind in ("data", "nested") and not field.opaque:
                        self.avoid_data(getattr(op, field.name))


SUPPLY: Final[ContextVar[NameSupply | None]] = ContextVar("srdatalog.names", default=None)
