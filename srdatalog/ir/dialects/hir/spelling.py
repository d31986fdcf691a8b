"""Hints for misspelt names, at a cost that does not grow with the number of names."""

from bisect import bisect_left
from collections.abc import Iterable
from difflib import get_close_matches
from functools import cached_property

from .schema import Schema

_NEIGHBOURS = 16


class Spelling:
    """Known names. A typo spares a name's start or its end, so they are sorted from both."""

    def __init__(self, known: Iterable[str]) -> None:
        self._names = {name.lower(): name for name in sorted(known)}
        self._sorted = {step: sorted(name[::step] for name in self._names) for step in (1, -1)}

    def hint(self, name: str, otherwise: str) -> str:
        word, candidates = name.lower(), set[str]()
        for step, names in self._sorted.items():
            at = bisect_left(names, word[::step])
            candidates.update(x[::step] for x in names[max(at - _NEIGHBOURS, 0) : at + _NEIGHBOURS])
        close = [self._names[each] for each in get_close_matches(word, candidates, n=2)]
        return next((f'did you mean "{each}"?' for each in close if each != name), otherwise)


class Declared(Schema):
    """A schema, with what its verifier works out once for all the errors."""

    @cached_property
    def relation_names(self) -> Spelling:
        return Spelling(self.relations)

    @cached_property
    def type_names(self) -> Spelling:
        return Spelling(self.kinds)

    @cached_property
    def members(self) -> dict[str, tuple[str, ...]]:
        return {name: declared.members for name, declared in self.types.items()}
