"""Filling in a diagnostic: where its op stands, and which rule built it."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, islice

from .._base.op import Location, Op, display_name
from .._base.report import VerificationError
from .._ops.name_checks import Cursor
from .._ops.traversal import Link, Step, climb, spell_path, walk_links
from .._registry.callables import defined_at
from .binding import BoundRule

# Many errors deep in one program would make a report of quadratic size. Once its paths hold
# this many steps in all, a long one is cut to its last steps.
_STEPS_IN_FULL = 1_000_000
_SHORT_PATH = 64

# A diagnostic, its op, the rule to blame, and the op's position if the check knows which it means.
Finding = tuple[VerificationError, Op | None, BoundRule | None, Cursor | None]


class Locator:
    """Completes the diagnostics of one report. What a diagnostic already says is kept."""

    def __init__(self, owners: Mapping[type, str], stage: str | None = None) -> None:
        self._owners = owners
        self._stage = stage
        self._steps_left = _STEPS_IN_FULL
        self._rule_locations: dict[BoundRule, Location | None] = {}

    def complete(
        self,
        diagnostic: VerificationError,
        op: Op | None,
        ancestors: Iterable[Step] | None,
        rule: BoundRule | None,
        location: Location | None = None,
    ) -> VerificationError:
        facts: dict[str, object] = {"stage": self._stage}
        if op is not None:
            owner = self._owners.get(type(op))
            name = f"{owner}.{type(op).__name__}" if owner else display_name(type(op))
            facts |= {"op": op, "dialect": owner, "op_name": name}
            above = list(islice(ancestors or (), None if self._steps_left > 0 else _SHORT_PATH + 1))
            if ancestors is not None:
                cut = self._steps_left <= 0 and len(above) > _SHORT_PATH
                self._steps_left -= len(above) * (len(above) > _SHORT_PATH)
                facts["path"] = "..." * cut + spell_path(above)
            places = (node.location for node in (op, *(step[0] for step in above)))
            facts["location"] = next((p for p in places if isinstance(p, Location)), location)
        if rule is not None and diagnostic.rule is None:
            if rule not in self._rule_locations:
                self._rule_locations[rule] = defined_at(rule.model.apply)
            facts |= {"rule": rule.id, "rule_location": self._rule_locations[rule]}
        missing = {key: fact for key, fact in facts.items() if getattr(diagnostic, key) is None}
        return diagnostic.model_copy(update=missing)

    def complete_below(
        self,
        diagnostic: VerificationError,
        op: Op,
        top: Op,
        ancestors: Iterable[Step],
        rule: BoundRule | None,
    ) -> VerificationError:
        """Complete a diagnostic whose op may be under `top`, which has those ancestors."""
        at, location = _find({id(op)}, top).get(id(op), (None, top.location))
        steps = None if at is None else chain(climb(at), ancestors)
        return self.complete(diagnostic, op, steps, rule, location)

    def complete_all(
        self,
        findings: list[Finding],
        root: object,
    ) -> Iterator[VerificationError]:
        """Complete diagnostics whose ops are yet to be found under `root`."""
        wanted = {id(op) for _, op, _, known in findings if op is not None and known is None}
        places = _find(wanted, root) if wanted else {}
        for diagnostic, op, rule, known in findings:
            at, location = places.get(id(op), (None, None))
            ancestors = climb(at) if id(op) in places else None
            if known is not None:
                ancestors, location = known.steps(), known.location
            yield self.complete(diagnostic, op, ancestors, rule, location)


def _find(wanted: set[int], root: object) -> dict[int, tuple[Link, Location | None]]:
    """Return the first position of each wanted op, and the nearest location on the way there."""
    places = {}
    inherited: dict[int, Location] = {}
    for op, at in walk_links(root, once=True):
        own = op.location if isinstance(op.location, Location) else None
        location = own or (inherited.get(id(at[0])) if at else None)
        if location:
            inherited[id(op)] = location
        if id(op) in wanted:
            places[id(op)] = (at, location)
            if len(places) == len(wanted):
                break
    return places
