"""Ordering rules into stages, from what they consume and produce."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from graphlib import TopologicalSorter
from typing import Literal

from .._base.errors import PassDependencyError, PipelineError
from .._base.wording import brief, suggest, with_hint
from .catalog import Catalog, Use, every, products, reachable
from .pipeline import Pipeline, Stage
from .routes import Route, rules_by_name, unknown_dialects, unknown_products


def plan(
    catalog: Catalog, source: Iterable[str], target: Iterable[str], disable: Iterable[str]
) -> Pipeline:
    for home, rule in catalog.rules():
        for name in rule.consumes:
            if name not in catalog.dialects:
                raise missing_dependency(rule.name, name, home, catalog.dialects)
    source, target = names(source, "source"), names(target, "target")
    if not source:
        raise PipelineError(with_hint("source is empty", "name the dialects of the input"))
    route = Route(catalog, source, target, _disabled(catalog, names(disable, "disable")))
    rewrites = [(d.name, rule) for d in catalog.dialects.values() for rule in d.rewrites]
    problems = [
        *unknown_dialects(catalog, source, target),
        *unknown_products(catalog, catalog.rules() if target else rewrites),
    ] or list(route.problems())
    if problems:
        raise PipelineError("\n".join(with_hint(p.message, p.hint or "") for p in problems[:10]))
    return Pipeline(source=source, target=target, stages=tuple(Scheduler(route).stages()))


def missing_dependency(
    rule: str, missing: str, home: str, known: Iterable[str]
) -> PassDependencyError:
    hint = f"register it, or correct consumes=; {suggest(missing, known)}"
    return PassDependencyError(rule, missing, home, hint)


def names(given: Iterable[str], parameter: str) -> tuple[str, ...]:
    listed = [given] if isinstance(given, str) else list(given)
    if isinstance(given, str) or not all(isinstance(name, str) for name in listed):
        problem = f"{parameter}={brief(given)} is not a tuple of names"
        example = given if isinstance(given, str) else "name"
        raise PipelineError(with_hint(problem, f'write {parameter}=("{example}",)'))
    return tuple(sorted(set(listed)))


def _disabled(catalog: Catalog, given: tuple[str, ...]) -> set[str]:
    known = rules_by_name(rule.id for _, rule in catalog.rules()) if given else {}
    for name in given:
        if name not in known:
            problem = f'cannot disable "{name}": no rule has that name'
            raise PipelineError(with_hint(problem, suggest(name, known)))
    return {rule_id for name in given for rule_id in known[name]}


class Scheduler:
    """Lowers the dialect that is farthest from the target first.

    A dialect close to the target, such as shared scalar expressions, thus stays present for as
    long as it can, and its rewrites run at every level.
    """

    def __init__(self, route: Route) -> None:
        self.route = route
        self.makes = products(route.lowerings)
        self.present = set(route.source)
        self.ahead = reachable(self.makes, self.present)  # Present, or certain to be.
        self.gone: set[str] = set()
        self.names: Counter[str] = Counter()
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

    def stages(self) -> Iterator[Stage]:
        while True:
            if rewrites := self._join_rewrites():
                yield self._stage("rewrite", {use.source for use in rewrites}, rewrites)
            if not (pending := self.present & self.makes.keys()):
                return
            group = self._next_group(sorted(pending, key=lambda d: (-self.distance[d], d)))
            uses = [use for name in group for use in self.route.lowerings[name]]
            yield self._stage("lowering", group, uses)
            self.present = self.present.union(*(use.produces for use in uses)) - group
            self.ahead -= group
            self.gone |= group

    def _join_rewrites(self) -> list[Use]:
        """Return the rewrites that can run now, and count what they produce as present."""
        while True:
            joined = [
                use
                for name in self.present
                for use in self.route.rewrites[name]
                if use.consumes <= self.present and use.produces & self.gone <= self.present
            ]
            if not (new := {name for use in joined for name in use.produces} - self.present):
                return joined
            self.present |= new
            self.ahead |= reachable(self.makes, new)

    def _next_group(self, pending: list[str]) -> set[str]:
        """Choose the dialects to lower next, out of `pending`, which lists the farthest first."""
        for waits in ((self.must_wait, self.may_wait), (self.must_wait,)):
            for lead in pending:
                if group := self._with_blockers(lead, waits):
                    return self._with_partners(group, pending, waits)
        stuck = pending[0]
        blockers = ", ".join(sorted(self.must_wait[stuck] & self.ahead - self.present))
        problem = (
            f'lowerings form a cycle: "{stuck}" must stay for the lowerings of '
            f"{blockers or 'later dialects'}, which read it but come only from lowering it"
        )
        raise PipelineError(with_hint(problem, f'remove "{stuck}" from their consumes='))

    def _with_blockers(self, name: str, waits: tuple[dict[str, set[str]], ...]) -> set[str]:
        """Return `name` and all that must go with it, or nothing if one of them is yet to come."""
        group, queue = {name}, [name]
        while queue:
            current = queue.pop()
            blockers = {other for table in waits for other in table[current] & self.ahead}
            if not (new := {other for other in blockers - group if other in self.makes}):
                continue
            if not new <= self.present:
                return set()
            group |= new
            queue += new
        return group

    def _with_partners(
        self, group: set[str], pending: list[str], waits: tuple[dict[str, set[str]], ...]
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
                    group |= self._with_blockers(name, waits)
        return group

    def _stage(
        self, kind: Literal["rewrite", "lowering"], dialects: set[str], uses: list[Use]
    ) -> Stage:
        listed = sorted(dialects)
        shown = listed if len(listed) <= 4 else [*listed[:3], f"{len(listed) - 3} more"]
        name = f"{'rewrite' if kind == 'rewrite' else 'lower'} {', '.join(shown)}"
        self.names[name] += 1
        return Stage(
            name=name if self.names[name] == 1 else f"{name} ({self.names[name]})",
            kind=kind,
            dialects=tuple(listed),
            rules=tuple(sorted({use.rule.id for use in uses})),
        )


def _inverse(pairs: Iterable[tuple[str, frozenset[str]]]) -> dict[str, set[str]]:
    found: defaultdict[str, set[str]] = defaultdict(set)
    for source, others in set(pairs):
        for other in others:
            found[other].add(source)
    return found
