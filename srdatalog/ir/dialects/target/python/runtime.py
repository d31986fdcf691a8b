"""The state of a running program, and the names that its text can call."""

from collections.abc import Callable, MutableMapping
from operator import attrgetter

from ...expr.semantics import MEANING
from .columns import Columns, Value
from .ranges import (
    any_row,
    degree,
    groups,
    keys,
    keys_down,
    narrow,
    remaining,
    resume,
    start,
    within,
)
from .relations import Relation, insert, insert_rows, prepare, root, runs


class Faulted(Exception):
    """The program failed. The argument is the number of the fault."""


class Database:
    """The relations of one run of a program. Each takes its columns out of `inputs`."""

    def __init__(
        self,
        inputs: MutableMapping[str, Columns] | None = None,
        progress: Callable[[str, int], None] | None = None,
    ) -> None:
        self.relations: dict[str, Relation] = {}
        self._inputs = inputs or {}
        self._progress = progress
        self._faults: set[int] = set()

    def namespace(self) -> dict[str, object]:
        """Return all that the emitted text can name. Python's built-ins are not among it."""
        functions = (
            *(self.declare, self.attempt, self.commit, box),
            *(insert, insert_rows, prepare, root, runs),
            *(any_row, degree, groups, keys, keys_down, narrow, remaining, resume, start, within),
        )
        return {
            "__builtins__": {},
            "delta": attrgetter("delta"),
            **{function.name.lower(): meaning for function, meaning in MEANING.items()},
            **{function.__name__: function for function in functions},
        }

    def declare(self, name: str, width: int) -> Relation:
        self.relations[name] = Relation(name, width, self._inputs.pop(name, None))
        return self.relations[name]

    def attempt(self, fault: int, function: Callable[..., int], *arguments: Value) -> int:
        try:
            return function(*arguments)
        except ArithmeticError:
            self._faults.add(fault)
            return 0

    def commit(self, relation: Relation) -> None:
        if self._faults:
            raise Faulted(min(self._faults))
        if relation.commit() and self._progress:
            self._progress(relation.name, relation.size)


def box() -> list[int]:
    return [0]
