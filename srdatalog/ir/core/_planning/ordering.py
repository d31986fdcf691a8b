"""Ordering rules into stages, from what they consume and produce, and from their phases."""

from collections import defaultdict
from collections.abc import Iterable
from graphlib import TopologicalSorter

from .._base.report import VerificationError
from .catalog import Catalog, every, products, reachable
from .phasing import Agenda
from .routes import PlanError, Route
from .staging import Staging

_Waits = tuple[dict[str, set[str]], ...]


class Ordering(Staging):
    """Lowers the dialect that is farthest from the target first.

    A dialect close to the target, such as shared scalar expressions, thus stays present for as
    long as it can, and its rewrites run at every level.
    """

    def __init__(self, catalog: Catalog, route: Route) -> None:
        super().__init__(route.source)
        self.route, self.agenda = route, Agenda(catalog, route)
        self.makes = products(route.lowerings)
        self.unphased = [use for use in every(route.rewrites) if use.rule.phase is None]
        self.distance: dict[str, int] = {}
        for name in TopologicalSorter(self.makes).static_order():
            below = (self.distance[made] + 1 for made in self.makes.get(name, ()))
            self.distance[name] = max(below, default=0)
        # A dialect stays until those that produce or read it go. It also waits, if it can,
        # for those whose rewrites produce it.
        self.must_wait = _inverse(
            (u.source, u.produces | u.consumes) for u in every(route.lowerings)
        )
        self.may_wait = _inverse((use.source, use.produces) for use in every(route.rewrites))
        self.ahead: set[str] = set()  # The dialects that are present, or certain to be.

    def run(self) -> None:
        while True:
            self._rewrite_all()
            if not (pending := self.present & self.makes.keys()):
                return self.agenda.check_end(self.present)
            group = self._next_group(sorted(pending, key=lambda d: (-self.distance[d], d)))
            self.agenda.check_lowering(group)
            self.lower(group, [use for name in group for use in self.route.lowerings[name]])

    def _rewrite_all(self) -> None:
        """Add the phases that are ready, then the other rewrites, until neither brings in more."""
        joined = 0
        while True:
            self._add_phases()
            if len(rewrites := self.runnable(self.unphased)) == joined:
                return
            self.rewrite(rewrites)
            joined = len(rewrites)

    def _add_phases(self) -> None:
        while True:
            self.ahead = reachable(self.makes, self.present)
            if not self.agenda.pending:
                return
            ready = {name: self.runnable(uses) for name, uses in self.agenda.members.items()}
            runnable = {use.rule.id for uses in ready.values() for use in uses}
            if (phase := self.agenda.take_ready(runnable, self.ahead)) is None:
                return
            if ready.get(phase.name):
                self.rewrite(ready[phase.name], phase.name, phase)

    def _next_group(self, pending: list[str]) -> set[str]:
        """Choose the dialects to lower next, out of `pending`, which lists the farthest first."""
        for_phases = self.agenda.needed(self.route.met - self.gone)
        for held in (for_phases | set(filter(self._reads_ahead, pending)), for_phases, set[str]()):
            for waits in ((self.must_wait, self.may_wait), (self.must_wait,)):
                for lead in pending:
                    if group := self._with_blockers(lead, waits, held):
                        return self._with_partners(group, pending, waits, held)
        stuck = pending[0]
        blockers = ", ".join(sorted(self.must_wait[stuck] & self.ahead - self.present))
        problem = (
            f'lowerings form a cycle: "{stuck}" must stay for the lowerings of '
            f"{blockers or 'later dialects'}, which read it but come only from lowering it"
        )
        hint = f'remove "{stuck}" from their consumes='
        raise PlanError(VerificationError(code="cycle", message=problem, hint=hint))

    def _reads_ahead(self, name: str) -> bool:
        """Tell whether a dialect's lowerings read one that lowering the others will bring."""
        read = {each for use in self.route.lowerings[name] for each in use.consumes} - self.present
        others = {source: made for source, made in self.makes.items() if read and source != name}
        return not read.isdisjoint(reachable(others, self.present) if read else ())

    def _with_blockers(self, name: str, waits: _Waits, held: set[str]) -> set[str]:
        """Return `name` and all that must go with it, or nothing if one of them cannot go yet."""
        group, queue = {name}, [name]
        while queue:
            current = queue.pop()
            blockers = {other for table in waits for other in table[current] & self.ahead}
            new = {other for other in blockers - group if other in self.makes}
            if not new <= self.present:
                return set()
            group |= new
            queue += new
        return group if held.isdisjoint(group) else set()

    def _with_partners(
        self, group: set[str], pending: list[str], waits: _Waits, held: set[str]
    ) -> set[str]:
        """Add the dialects that lower to the same place as the group does."""
        size = 0
        while size < len(group):
            size = len(group)
            made = {product for name in group for product in self.makes[name]}
            distance = max(self.distance[name] for name in group)
            for name in pending:
                shared = self.makes[name] & made
                level = self.distance[name] == distance
                if name not in group and (shared - self.present or (shared and level)):
                    group |= self._with_blockers(name, waits, held)
        return group


def _inverse(pairs: Iterable[tuple[str, frozenset[str]]]) -> dict[str, set[str]]:
    found: defaultdict[str, set[str]] = defaultdict(set)
    for source, others in set(pairs):
        for other in others:
            found[other].add(source)
    return found
