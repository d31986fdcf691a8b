"""Finding values that meet some conditions, with more effort at each level."""

from collections.abc import Sequence

from .edges import try_edges
from .smt import ask_z3
from .terms import Answer, Condition, Values

LIMITS = 3000, 10_000, 40_000, 200_000, 400_000, 2_000_000, 4_000_000, 10_000_000  # Edges, z3, ...


class Queries:
    def __init__(self, seed: int) -> None:
        self.work, self._seed = 0, seed
        self._answers: dict[tuple[frozenset[Condition], int], Answer] = {}

    def answer(self, conditions: Sequence[Condition], values: Values, level: int) -> Answer:
        """The `values` meet all but the last condition, so only those tied to it have to change."""
        variables, count = conditions[-1][0].variables, 0
        while len(variables) > count:
            tied, count = [x for x in conditions if x[0].variables & variables], len(variables)
            variables = variables.union(*(term.variables for term, _ in tied))
        if (key := (frozenset(tied), level)) not in self._answers:
            limit = LIMITS[level]
            new = ask_z3(tied, limit, self._seed) if level % 2 else try_edges(tied, values, limit)
            self._answers[key] = new
            self.work += new.work
        return self._answers[key]
