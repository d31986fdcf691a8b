"""Finding everything that is wrong with a manifest, at once."""

from collections.abc import Iterable, Iterator, Sequence

from .._base.report import VerificationError
from .._base.wording import suggest
from .._registry.callables import defined_at
from .._registry.dialect import Dialect
from .catalog import Catalog, cycles, every, lowerable, rivals
from .entries import ANY_OP, OpEntry
from .ordering import Ordering
from .phasing import phase_problems
from .routes import PlanError, Route, ambiguity, cycle_error, unknown_dialects, unknown_products
from .spelled_types import mentioned


def problems(
    catalog: Catalog, source: tuple[str, ...], target: tuple[str, ...]
) -> Iterator[VerificationError]:
    yield from _rule_problems(catalog)
    yield from unknown_products(catalog, catalog.rules())
    unknown = list(unknown_dialects(catalog, source, target))
    yield from unknown
    unknown += (of_phases := list(phase_problems(catalog)))
    yield from of_phases
    anywhere = [*map(cycle_error, cycles(catalog.lowerings)), *_rivals_on_any_route(catalog)]
    if unknown or not target:
        yield from anywhere
        return
    route = Route(catalog, source, target)
    on_route = list(route.problems())
    yield from on_route
    reported = set(on_route)
    for problem in anywhere:
        if problem not in reported:  # It stands in the way of some other route only.
            yield problem.model_copy(update={"severity": "warning"})
    met = {*source, *route.lowerings}
    if not on_route and all(u.produces <= catalog.dialects.keys() for u in every(route.rewrites)):
        ordering = Ordering(catalog, route)
        try:
            ordering.run()
        except PlanError as error:
            yield from error.problems
        met |= ordering.present  # Rewrites may bring in a dialect that only they lead out of.
    for rule, reason in sorted(route.left_out.items()):
        message, hint = f"{rule} is left out: {reason}", "register a lowering, or widen the target"
        yield VerificationError(code="no-route", rule=rule, message=message, hint=hint)
    yield from _unlowered(catalog, route, sorted(met - set(target)))


def at_definitions(
    found: Iterable[VerificationError], dialects: Sequence[Dialect]
) -> Iterator[VerificationError]:
    """Point each finding at the rule, op or dialect that it is about, if that is a live one."""
    rules = {rule_id: rule for dialect in dialects for rule_id, rule in dialect._rules.items()}
    places = {name: place for dialect in dialects for name, place in dialect._places.items()}
    for problem in found:
        rule = rules.get(problem.rule or "")
        place = (
            defined_at(rule.apply) if rule else places.get(problem.op_name or problem.dialect or "")
        )
        yield problem.model_copy(update={"location": place}) if place else problem


def _rule_problems(catalog: Catalog) -> Iterator[VerificationError]:
    for home, rule in catalog.rules():
        for name in rule.consumes:
            if name not in catalog.dialects:
                yield VerificationError(
                    code="missing-dependency",
                    dialect=home,
                    rule=rule.id,
                    message=f'{rule.id} consumes "{name}", which is not registered',
                    hint=suggest(name, catalog.dialects),
                )
        if rule.matches not in catalog.family:
            yield VerificationError(
                code="unknown-name",
                dialect=home,
                rule=rule.id,
                message=f"{rule.id} matches {rule.matches}, which no registered dialect owns",
                hint=f"register the op's dialect; {suggest(rule.matches, catalog.ops)}",
            )


def _rivals_on_any_route(catalog: Catalog) -> Iterator[VerificationError]:
    """Report rivals if the results of one are a target that both reach. Two back ends are not."""
    viable: dict[frozenset[str], set[str]] = {}
    for one, other in rivals(every(catalog.lowerings)):
        for chosen, second in ((one, other), (other, one)):
            target = chosen.produces - {chosen.source}
            if target not in viable:
                viable[target] = lowerable(catalog.lowerings, target)
            if second.produces - {second.source} <= viable[target]:
                yield ambiguity(one, other)
                break


def _unlowered(catalog: Catalog, route: Route, dialects: list[str]) -> Iterator[VerificationError]:
    ops, lowered = [], set()
    for name in dialects:
        # A dialect with no route is reported as such, so there any lowering counts.
        uses = route.lowerings.get(name, catalog.lowerings[name])
        matched = {use.rule.matches for use in uses}
        for entry in catalog.dialects[name].ops:
            ops.append(entry.name)
            if not matched.isdisjoint(catalog.lineage(entry.name)):
                lowered.add(entry.name)
    parts = _parts(catalog, lowered)
    for op in (op for op in ops if op not in lowered):
        excuse = None
        if op in parts:
            excuse = f", so the lowering of {parts[op]} must take it apart"
        elif len(catalog.family[op]) > 1 and not catalog.ops[op].fields:
            excuse = ", so it may serve only as a base class"
        yield VerificationError(
            code="not-lowered",
            severity="note" if excuse else "error",
            dialect=catalog.owner[op],
            op_name=op,
            message=f"no rule lowers {op}{excuse or ''}",
            hint=None if excuse else "register a lowering for it or for a base class",
        )


def _parts(catalog: Catalog, lowered: set[str]) -> dict[str, str]:
    """Map the ops that are evidently lowered along with a parent to that parent.

    They stand in a field of a lowered op, under a class whose members in their dialect have no
    lowerings. A member that another field asks for by name may have one, for that field.
    """
    named = {cls for op in catalog.ops.values() for cls in _field_classes(op)}
    found: dict[str, str] = {}
    seen = {ANY_OP}
    queue = [(op, op) for op in sorted(lowered)]
    for op, whole in queue:
        for cls in _field_classes(catalog.ops[op]):
            members = [] if cls in seen else catalog.family.get(cls, [])
            seen.add(cls)
            one_by_one = {
                catalog.owner[m] for m in members if m in lowered and (m == cls or m not in named)
            }
            for member in members:
                if not (
                    member in lowered or member in found or catalog.owner[member] in one_by_one
                ):
                    found[member] = whole
                    queue.append((member, whole))
    return found


def _field_classes(op: OpEntry) -> list[str]:
    return [cls for field in op.fields for cls in mentioned(field.type)]
