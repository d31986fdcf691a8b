"""A manifest's entries, indexed for planning and for questions."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from typing import NamedTuple

from .._base.errors import UnknownNameError
from .._base.wording import suggest, with_hint
from .entries import ANY_OP, DialectEntry, OpEntry, PhaseEntry, RuleEntry


class Use(NamedTuple):
    """A rule as it applies to the ops of one dialect, with all that is implied spelled out.

    A rule on a base class has one use for each dialect that owns a subclass.
    """

    rule: RuleEntry
    home: str  # The dialect that it is registered on.
    source: str
    consumes: frozenset[str]
    produces: frozenset[str]


Uses = dict[str, list[Use]]  # By source dialect.


class Catalog:
    def __init__(self, dialects: Iterable[DialectEntry], phases: Iterable[PhaseEntry] = ()) -> None:
        self.phases = {phase.name: phase for phase in phases}
        self.dialects = {entry.name: entry for entry in sorted(dialects, key=lambda d: d.name)}
        self.ops: dict[str, OpEntry] = {}
        self.owner: dict[str, str] = {}
        self.family: dict[str, list[str]] = {}  # For each class, the ops that are instances of it.
        for dialect in self.dialects.values():
            for op in dialect.ops:
                self.ops[op.name], self.owner[op.name] = op, dialect.name
                for cls in self.lineage(op.name):
                    self.family.setdefault(cls, []).append(op.name)
        self._sources = {
            cls: sorted({self.owner[op] for op in ops}) for cls, ops in self.family.items()
        }
        self.lowerings: Uses = {name: [] for name in self.dialects}
        self.rewrites: Uses = {name: [] for name in self.dialects}
        for home, dialect in self.dialects.items():
            for rule in dialect.lowerings:
                for source in self._sources.get(rule.matches, ()):
                    self._add(self.lowerings, rule, home, source, rule.produces or (home,))
            for rule in dialect.rewrites:
                for source in self._sources.get(rule.matches, ()):
                    self._add(self.rewrites, rule, home, source, (source, *rule.produces))

    @staticmethod
    def _add(uses: Uses, rule: RuleEntry, home: str, source: str, made: tuple[str, ...]) -> None:
        consumes = frozenset((source, *rule.consumes))
        uses[source].append(Use(rule, home, source, consumes, frozenset(made)))

    def lineage(self, op: str) -> tuple[str, ...]:
        return (op, *self.ops[op].bases, ANY_OP)

    def rules(self) -> Iterator[tuple[str, RuleEntry]]:
        """Yield each rule with the dialect that it is registered on."""
        for dialect in self.dialects.values():
            yield from ((dialect.name, rule) for rule in (*dialect.lowerings, *dialect.rewrites))

    def find_op(self, name: str) -> str:
        """Return the public name of an op. Its class name will do if that is unique."""
        found = [name] if name in self.ops else [op for op in self.ops if op.endswith(f".{name}")]
        if len(found) == 1:
            return found[0]
        if found:
            problem, hint = f'several ops are named "{name}"', f"choose from {', '.join(found)}"
        else:
            known = self.ops if "." in name else [op.rpartition(".")[2] for op in self.ops]
            problem, hint = f'no op is named "{name}"', suggest(name, known)
        raise UnknownNameError(with_hint(problem, hint))

    def rules_for(self, op: str, uses: Uses) -> tuple[RuleEntry, ...]:
        """Return the rules that match an op, in the order in which the driver tries them."""
        lineage = self.lineage(op)
        found = [use.rule for use in uses[self.owner[op]] if use.rule.matches in lineage]
        return tuple(sorted(found, key=lambda rule: (-rule.priority, lineage.index(rule.matches))))


def every(uses: Uses) -> Iterator[Use]:
    return (use for group in uses.values() for use in group)


def products(uses: Uses) -> dict[str, set[str]]:
    """For each dialect, the others that its rules produce."""
    return {
        source: {name for use in group for name in use.produces} - {source}
        for source, group in uses.items()
    }


def lowerable(lowerings: Uses, target: Collection[str]) -> set[str]:
    """Return the dialects that are in `target` or can be lowered to it."""
    offers = {(use.source, use.produces - {use.source}) for use in every(lowerings)}
    waiting: defaultdict[str, list[tuple[str, frozenset[str]]]] = defaultdict(list)
    for offer in offers:
        for name in offer[1]:
            waiting[name].append(offer)
    found, queue = set(target), list(target)
    while queue:
        for source, needs in waiting[queue.pop()]:
            if source not in found and needs <= found:
                found.add(source)
                queue.append(source)
    return found


def reachable(edges: dict[str, set[str]], start: Iterable[str]) -> set[str]:
    found = set(start)
    queue = list(found)
    while queue:
        new = edges.get(queue.pop(), set()) - found
        found |= new
        queue += new
    return found


def cycles(lowerings: Uses) -> Iterator[tuple[str, str]]:
    """Spell out cycles of lowerings, with a rule of each, until breaking them all leaves none."""
    edges = {source: sorted(made) for source, made in sorted(products(lowerings).items())}
    while True:
        try:
            TopologicalSorter(edges).prepare()
        except CycleError as error:
            ring = error.args[1][:0:-1]
        else:
            return
        start = ring.index(min(ring))
        ring = [*ring[start:], *ring[: start + 1]]
        rules = [
            next(use.rule.id for use in lowerings[source] if made in use.produces)
            for source, made in pairwise(ring)
        ]
        yield f"{' -> '.join(ring)} (by {', '.join(rules)})", rules[0]
        edges[ring[0]].remove(ring[1])


def rivals(uses: Iterable[Use]) -> Iterator[tuple[Use, Use]]:
    """Yield pairs of lowerings that two dialects offer for one op class, at one priority."""
    offers: defaultdict[object, dict[tuple[str, frozenset[str]], Use]] = defaultdict(dict)
    for use in uses:
        others = offers[use.source, use.rule.matches, use.rule.priority]
        if (use.home, use.produces) not in others:
            yield from ((other, use) for other in others.values() if other.home != use.home)
            others[use.home, use.produces] = use
