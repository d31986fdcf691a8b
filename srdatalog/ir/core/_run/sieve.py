"""Which of the many rules on one class are worth calling for an op."""

from typing import Final

from .._base.op import Op
from .calling import Call
from .patterns import Case, cases_of, is_word

PLAIN_CALLS: Final = 20_000  # Before so many, reading the rules' source would not pay.


class Sieve:
    """For one class in one stage. Ops whose fields have the same classes and words share a list."""

    def __init__(self, calls: list[Call]) -> None:
        self._calls = calls
        self._plain_calls = 0
        self._cases: list[list[Case]] = []  # For each call.
        self._fields: list[str] = []
        self._words: set[object] = set()
        self._lists: dict[tuple[object, ...], list[Call]] = {}

    def calls_for(self, op: Op) -> list[Call]:
        if self._plain_calls < PLAIN_CALLS:
            self._plain_calls += len(self._calls)
            return self._calls
        if not self._cases:
            self._read(type(op))
        traits: list[object] = []
        for name in self._fields:
            traits.append(type(value := getattr(op, name, None)))
            if self._words and is_word(value) and value in self._words:
                traits.append(value)
        if (calls := self._lists.get(key := tuple(traits))) is None:
            calls = self._lists[key] = self._sifted(op)
        return calls

    def _read(self, cls: type) -> None:
        self._cases = [cases_of(apply, cls) for _, apply in self._calls]
        tests = [test for cases in self._cases for case in cases for test in case.items()]
        self._fields = sorted({name for name, _ in tests})
        self._words = {x for _, options in tests for x in options if is_word(x)}

    def _sifted(self, op: Op) -> list[Call]:
        pairs = zip(self._calls, self._cases, strict=True)
        return [call for call, cases in pairs if any(_may_match(case, op) for case in cases)]


def _may_match(case: Case, op: Op) -> bool:
    return all(any(_may_be(getattr(op, name, None), x) for x in case[name]) for name in case)


def _may_be(value: object, option: object) -> bool:
    if isinstance(option, type):
        return isinstance(value, option)
    return not is_word(value) or value == option
