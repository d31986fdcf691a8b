"""The phases of a route: which can run on it, and what each is waiting for."""

from collections.abc import Collection, Iterator
from graphlib import CycleError, TopologicalSorter

from .._base.report import VerificationError
from .._base.wording import quoted, suggest
from .catalog import Catalog, Use, every
from .entries import PhaseEntry
from .routes import PlanError, Route


def earlier_phases(catalog: Catalog) -> dict[str, set[str]]:
    """For each phase, those that it is declared to follow, by either of the two."""
    earlier = {name: set(phase.after) for name, phase in sorted(catalog.phases.items())}
    for name, phase in catalog.phases.items():
        for later in phase.before:
            earlier.setdefault(later, set()).add(name)
    return earlier


def phase_problems(catalog: Catalog) -> Iterator[VerificationError]:
    """Report what is wrong with the phases on any route."""
    for name, phase in sorted(catalog.phases.items()):
        for other in (*phase.after, *phase.before):
            if other not in catalog.phases:
                yield _unknown(f'phase "{name}" is placed by the phase', other, catalog.phases)
        for dialect in (*phase.after_lowering, *phase.before_lowering):
            if dialect not in catalog.dialects:
                yield _unknown(
                    f'phase "{name}" is placed by the dialect', dialect, catalog.dialects
                )
    for _, rule in catalog.rules():
        if rule.phase is not None and rule.phase not in catalog.phases:
            yield _unknown(f"{rule.id} joins the phase", rule.phase, catalog.phases)
    try:
        TopologicalSorter({k: sorted(v) for k, v in earlier_phases(catalog).items()}).prepare()
    except CycleError as error:
        ring = error.args[1][:-1]
        start = ring.index(min(ring))
        yield VerificationError(
            code="cycle",
            message=f"phases form a cycle: {' -> '.join([*ring[start:], *ring[: start + 1]])}",
            hint="remove one of these from the after= or before= of another",
        )


def _unknown(subject: str, name: str, known: Collection[str]) -> VerificationError:
    message = f'{subject} "{name}", which is not registered'
    return VerificationError(code="unknown-name", message=message, hint=suggest(name, known))


def members(route: Route) -> dict[str, list[Use]]:
    """Return the rules of each phase that the dialects of a route could ever let run."""
    found: dict[str, list[Use]] = {}
    for use in every(route.rewrites):
        if use.rule.phase is not None and use.consumes <= route.met:
            found.setdefault(use.rule.phase, []).append(use)
    return found


class Agenda:
    """The phases that are yet to be placed. One with no rules only passes on its constraints."""

    def __init__(self, catalog: Catalog, route: Route) -> None:
        self._catalog = catalog
        self._earlier = earlier_phases(catalog)
        self.members = members(route)
        self.pending = dict(sorted(catalog.phases.items()))

    def take_ready(self, runnable: Collection[str], unlowered: set[str]) -> PhaseEntry | None:
        """Return the next phase that can run, given which rules can and what is still to go."""
        for name, phase in self.pending.items():
            waits = not self._earlier[name].isdisjoint(self.pending)
            can_run = all(use.rule.id in runnable for use in self.members.get(name, ()))
            if can_run and not waits and unlowered.isdisjoint(phase.after_lowering):
                return self.pending.pop(name)
        return None

    def needed(self, coming: set[str]) -> set[str]:
        """Return the dialects that should stay for a phase, unless it can do with those coming."""
        names = {name for phase in self.pending.values() for name in phase.before_lowering}
        for phase in self.pending:
            by_rule: dict[str, list[Use]] = {}
            for use in self.members.get(phase, ()):
                if use.consumes <= coming:
                    by_rule.setdefault(use.rule.id, []).append(use)
            for uses in by_rule.values():
                names |= frozenset.intersection(*(use.consumes for use in uses))
        return names

    def check_lowering(self, dialects: set[str]) -> None:
        for name, phase in self.pending.items():
            if name in self.members and (early := sorted(dialects & set(phase.before_lowering))):
                raise self._never(name, f'"{early[0]}" is lowered before it can start')

    def check_end(self, present: set[str]) -> None:
        """Refuse a phase that is left over, unless it belongs after the end of this pipeline."""
        for name in self.pending:
            awaited = {d for each in self._chain(name) for d in each.after_lowering} & present
            later = present - awaited
            uses = self.members.get(name, [])
            fits = {use.rule.id for use in uses if use.consumes <= later}
            for use in (use for use in uses if use.rule.id not in fits):
                needs = quoted(sorted(use.consumes - later))
                raise self._never(name, f"{use.rule.id} needs {needs}, which would be gone by then")
            for dialect in sorted(awaited) if uses else ():
                if not self._catalog.lowerings[dialect]:
                    raise self._never(name, f'nothing lowers "{dialect}"')

    def _chain(self, name: str) -> list[PhaseEntry]:
        """Return a pending phase, and those that it waits for."""
        names = [name]
        for each in names:
            names += sorted((self._earlier[each] & self.pending.keys()) - set(names))
        return [self.pending[each] for each in names]

    def _never(self, name: str, reason: str) -> PlanError:
        chain = self._chain(name)
        awaited = [f'phase "{each.name}"' for each in chain[1:]]
        awaited += [f'Lower("{d}")' for each in chain for d in each.after_lowering]
        waits = ", ".join(awaited) or "the dialects of all its rules"
        return PlanError(
            VerificationError(
                code="unplaced-phase",
                rule=next((use.rule.id for use in self.members.get(name, ())), None),
                message=f'phase "{name}" can never run: it waits for {waits}, and {reason}',
                hint="correct its after= or before=, or move some of its rules to another phase",
            )
        )
