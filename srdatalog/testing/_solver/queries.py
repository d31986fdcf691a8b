"""Finding values that meet some conditions, with more effort at each level."""

from collections.abc import Sequence

from . import smt
from .terms import Condition

_LIMIT = 20_000
_CALL = 4000


class Queries:
    def __init__(self, seed: int) -> None:
        self.work = 0
        self._seed = seed
        self._answers: dict[tuple[frozenset[Condition], int], smt.Answer] = {}

    def answer(self, conditions: Sequence[Condition], level: int) -> smt.Answer:
        """The values now held meet all conditions but the last, so only some have to change."""
        related = _related(conditions)
        if (key := (frozenset(related), level)) not in self._answers:
            self._answers[key] = answer = self._solve(related, level)
            self.work += answer.work + _CALL
        return self._answers[key]

    def _solve(self, conditions: Sequence[Condition], level: int) -> smt.Answer:
        in_bits = level % 2 == 1 or not smt.is_arithmetic(conditions)
        return smt.solve(conditions, _LIMIT * 3**level, self._seed % 2**32, in_bits=in_bits)


def _related(conditions: Sequence[Condition]) -> list[Condition]:
    """Keep the conditions that share variables with the last, directly or through others."""
    variables, count = conditions[-1][0].variables, 0
    while len(variables) > count:
        count = len(variables)
        related = [each for each in conditions if each[0].variables & variables]
        variables = variables.union(*(term.variables for term, _ in related))
    return related
