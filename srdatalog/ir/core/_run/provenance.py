"""The log of a run: which rules fired, and so which rule built which op."""

from collections.abc import Iterator
from typing import TypeAlias

from .._base.op import Op
from .._ops.traversal import children, walk
from .binding import BoundRule

Result: TypeAlias = "Op | tuple[Result, ...]"


class Provenance:
    """The engine only appends to these lists. They are indexed when a question is first asked.

    They also keep each op alive, so that no id is reused during the run.
    """

    def __init__(self, program: object) -> None:
        self.rules: list[BoundRule] = []  # For each firing: the rule,
        self.sites: list[int] = []  # the id of the op that the visitor had come to,
        self.results: list[Result] = []  # and what took its place.
        self.copies: list[Op] = []  # The driver's copies of ops whose operands changed,
        self.originals: list[Op] = []  # and those ops.
        self._input: Iterator[Op] = walk(program)
        self._builders: dict[int, BoundRule | None] = {}
        self._originals: dict[int, Op] = {}
        self._aside: list[Result] = []
        self._results_seen = 0
        self._replacers: tuple[int, dict[int, BoundRule]] = 0, {}

    def knows(self, op: Op) -> bool:
        """Tell whether `op` is of the input, or is in the log."""
        return id(op) in self._index()

    def builder(self, op: Op | None) -> BoundRule | None:
        """Return the rule that built `op`, or the op that it is a copy of."""
        return self._index().get(id(op)) if self.results or self._aside else None

    def changer(self, op: Op, stage: str | None) -> BoundRule | None:
        """Return the rule that replaced or removed operands of `op`, if just one did in `stage`."""
        if not self.copies or not self.is_copy(op):
            return None
        if self._replacers[0] < len(self.sites):
            self._replacers = len(self.sites), dict(zip(self.sites, self.rules, strict=True))
        versions = [op]
        while id(versions[-1]) in self._originals:
            versions.append(self._originals[id(versions[-1])])
        now, *earlier = ({id(x): x for x in children(version)} for version in versions)
        gone = {key for operands in earlier for key in operands} - now.keys()
        builders = {self.builder(x) for key, x in now.items() if key not in earlier[-1]}
        for suspects in (builders, set(map(self._replacers[1].get, gone))):
            rules = [rule for rule in suspects if rule is not None]
            if rules := [rule for rule in rules if rule.stage == stage] or rules:
                return rules[0] if len({rule.id for rule in rules}) == 1 else None
        return None

    def is_copy(self, op: Op) -> bool:
        return self.knows(op) and id(op) in self._originals

    def built_aside(self, rule: BoundRule, op: Result) -> None:
        """Record an op that is no rule's result, because a rule built it for `ctx.lower`."""
        self._aside.append(op)
        self._index()
        self._enter(rule, op)

    def clear(self) -> None:
        for log in (self.sites, self.results, self.copies, self.originals, self._aside):
            log.clear()
        self._builders.clear()
        self._originals.clear()

    def _index(self) -> dict[int, BoundRule | None]:
        builders = self._builders
        for op in self._input:
            builders[id(op)] = None
        seen = len(self._originals)
        if self._results_seen == len(self.results) and seen == len(self.copies):
            return builders
        copied = list(zip(map(id, self.copies[seen:]), self.originals[seen:], strict=True))
        self._originals.update(copied)
        for number in range(self._results_seen, len(self.results)):
            self._enter(self.rules[number], self.results[number])
        self._results_seen = len(self.results)
        for copy, original in copied:
            builders[copy] = builders.get(id(original))
        return builders

    def _enter(self, rule: BoundRule, result: Result) -> None:
        found = [result]
        for op in found:
            if isinstance(op, tuple):
                found += op
            elif id(op) not in self._builders and id(op) not in self._originals:
                self._builders[id(op)] = rule
                found += children(op)
