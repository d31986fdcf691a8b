"""Planning a pipeline: checking what is asked for, and having the stages ordered."""

from collections.abc import Iterable, Iterator

from .._base.errors import PassDependencyError, PipelineError
from .._base.report import VerificationError
from .._base.wording import brief, suggest, with_hint
from .._registry.callables import describe
from .._registry.phases import Disabled, Phase, Step
from .catalog import Catalog, every
from .entries import RuleEntry, stable_path
from .ordering import Ordering
from .phasing import phase_problems
from .pipeline import LeftOut, Pipeline, excerpt
from .routes import PlanError, Route, rules_by_name, unknown_dialects, unknown_products
from .schedules import Scheduling, listed


def plan(
    catalog: Catalog,
    source: Iterable[str],
    target: Iterable[str],
    disable: Iterable[Disabled],
    schedule: Iterable[Step] | None,
) -> Pipeline:
    for home, rule in catalog.rules():
        for name in rule.consumes:
            if name not in catalog.dialects:
                raise missing_dependency(rule.name, name, home, catalog.dialects)
    source, target = names(source, "source"), names(target, "target")
    if not source:
        raise PipelineError(with_hint("source is empty", "name the dialects of the input"))
    route = Route(catalog, source, target, disabled_rules(catalog, disable))
    rewrites = [(d.name, rule) for d in catalog.dialects.values() for rule in d.rewrites]
    problems = [
        *unknown_dialects(catalog, source, target),
        *unknown_products(catalog, catalog.rules() if target else rewrites),
        *(phase_problems(catalog) if schedule is None else ()),
    ] or list(route.problems())
    if problems:
        raise PlanError(*problems)
    left_out = tuple(LeftOut(rule=rule, reason=why) for rule, why in sorted(route.left_out.items()))
    if schedule is None:
        (ordering := Ordering(catalog, route)).run()
        stages, loops = tuple(ordering.stages), []
    else:
        (scheduling := Scheduling(catalog, route)).run(listed(schedule))
        stages, loops = tuple(scheduling.stages), scheduling.loops
    pipeline = Pipeline(
        source=source, target=target, stages=stages, loops=tuple(loops), left_out=left_out
    )
    if missing := list(_missing(catalog, route, pipeline, is_scheduled=schedule is not None)):
        raise PlanError(*missing)
    return pipeline


def missing_dependency(
    rule: str, missing: str, home: str, known: Iterable[str]
) -> PassDependencyError:
    hint = f"register it, or correct consumes=; {suggest(missing, known)}"
    return PassDependencyError(rule, missing, home, hint)


def names(given: Iterable[object], parameter: str) -> tuple[str, ...]:
    found = [given] if isinstance(given, str) else list(given)
    if isinstance(given, str) or not all(isinstance(name, str) for name in found):
        problem = f"{parameter}={brief(given)} is not a tuple of names"
        example = given if isinstance(given, str) else "name"
        raise PipelineError(with_hint(problem, f'write {parameter}=("{example}",)'))
    return tuple(sorted(set(map(str, found))))


def disabled_rules(catalog: Catalog, disable: Iterable[Disabled]) -> set[str]:
    """Return the ids that some names select, unless one of those rules is required."""
    given = [disable] if isinstance(disable, Phase) or callable(disable) else list(disable)
    phases = {each.name for each in given if isinstance(each, Phase)}
    others = [each for each in given if not (isinstance(each, Phase) or callable(each))]
    others += [x for each in given if callable(each) for x in _ids_by_path(catalog, each)]
    plain = names(disable if isinstance(disable, str) else others, "disable")
    if not (phases or plain):
        return set()
    rules = {rule.id: rule for _, rule in catalog.rules()}
    known = rules_by_name(rules)
    for name in plain:
        if name not in known and name not in catalog.phases:
            problem = f'cannot disable "{name}": no rule or phase has that name'
            raise PipelineError(with_hint(problem, suggest(name, [*known, *catalog.phases])))
    phases |= catalog.phases.keys() & set(plain)
    ids = {rule_id for name in plain for rule_id in known.get(name, ())}
    ids |= {rule.id for rule in rules.values() if rule.phase in phases}
    kept = {rule.phase for rule in rules.values() if rule.id not in ids}
    for rule in (rules[rule_id] for rule_id in sorted(ids)):
        if culprit := _requirement(catalog, rule, whole_phase=rule.phase not in kept):
            problem = f"cannot disable {culprit}: it is required"
            hint = "leave it in, since the result would be wrong without it"
            raise PlanError(VerificationError(code="required", message=problem, hint=hint))
    return ids


def _ids_by_path(catalog: Catalog, function: object) -> list[str]:
    """Find the rules of a function in a manifest, which knows it only by its import path."""
    path = stable_path(function)
    ids = [rule.id for _, rule in catalog.rules() if rule.apply == path]
    if not ids or "<" in path:
        problem = f"cannot disable {describe(function)}: no rule is known to have that function"
        raise PipelineError(with_hint(problem, "give the rule's name"))
    return ids


def _requirement(catalog: Catalog, rule: RuleEntry, *, whole_phase: bool) -> str | None:
    phase = catalog.phases.get(rule.phase or "")
    if whole_phase and phase is not None and phase.required:
        return f'phase "{phase.name}"'
    return rule.id if rule.required else None


def _missing(
    catalog: Catalog, route: Route, pipeline: Pipeline, *, is_scheduled: bool
) -> Iterator[VerificationError]:
    """Report what is required, and would have had ops to work on, but is in no stage."""
    planned = {rule_id for stage in pipeline.stages for rule_id in stage.rules}
    uses = [use for use in every(route.enabled) if use.consumes <= route.met]
    whole = {stage.phase for stage in pipeline.stages if stage.name == stage.phase}
    seen = set()
    for use in uses:
        rule, reason = use.rule, route.left_out.get(use.rule.id)
        if rule.id not in planned and (is_scheduled or reason):
            culprit = _requirement(catalog, rule, whole_phase=rule.phase not in whole)
            if culprit and culprit not in seen:
                seen.add(culprit)
                yield VerificationError(
                    code="required",
                    message=f"{culprit} is required, but {reason or 'the schedule leaves it out'}",
                    hint="widen the target" if reason else "add it to the schedule",
                )


def steps_alone(catalog: Catalog, steps: Iterable[Step]) -> Pipeline:
    """Plan some phases or rewrites for a test: on ops of any dialect, and whatever is required."""
    source = tuple(catalog.dialects)
    (scheduling := Scheduling(catalog, Route(catalog, source, ()))).run(listed(steps))
    stages, loops = tuple(scheduling.stages), tuple(scheduling.loops)
    return excerpt(Pipeline(source=source, stages=stages, loops=loops))
