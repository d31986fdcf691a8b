"""What every target keeps track of while it is lowered to."""

import re
from dataclasses import dataclass

from srdatalog.ir.core import Location

from ..expr import Call, Function


class Names:
    """Identifiers for the IR's names. Of a program's own text they keep only letters and digits."""

    def __init__(self) -> None:
        self._identifiers: dict[tuple[str, object], str] = {}
        self._stems: dict[str, int] = {}

    def of(self, role: str, name: str, detail: object = None) -> str:
        """Return the same identifier for the same arguments, and another for any others."""
        key = role, (name, detail)
        if key not in self._identifiers:
            self._identifiers[key] = self.new(role, name)
        return self._identifiers[key]

    def new(self, role: str, name: str) -> str:
        stem = f"{role}_{re.sub('[^A-Za-z0-9]', '', name.partition('#')[0])[:24]}"
        self._stems[stem] = number = self._stems.get(stem, 0) + 1
        return f"{stem}_{number}"


@dataclass(frozen=True)
class Fault:
    """An error that the program may run into."""

    code: str
    message: str
    location: Location | None


class Faults:
    """Numbers the calls that may fail, in the order in which they are evaluated.

    A call that fails records its number and gives 0; the next commit stops the program with the
    lowest number. So the error depends neither on the order of rows nor on threads.
    """

    def __init__(self) -> None:
        self.all: list[Fault] = []

    def add(self, call: Call) -> int:
        if call.function is Function.TO_NUMBER:
            fault = "not-a-number", "to_number got a symbol that is no 32-bit number"
        else:
            fault = "division-by-zero", "division by zero"
        self.all.append(Fault(*fault, call.location))
        return len(self.all) - 1
