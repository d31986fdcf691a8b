"""Holding a pipeline that was planned earlier to what the registry requires now."""

from collections.abc import Iterator
from contextlib import suppress

from .._base.report import VerificationError
from .._registry.compiler import Compiler
from .._registry.rulebook import phase_of
from .catalog import Catalog, every
from .manifest import Manifest
from .ordering import Ordering
from .phasing import phase_problems
from .pipeline import Pipeline, is_excerpt, spellings
from .routes import PlanError, Route


def require_rules(pipeline: Pipeline, compiler: Compiler) -> None:
    """Raise `PipelineError` if a pipeline lacks something required that a new plan would have."""
    if is_excerpt(pipeline) or not (absent := dict(_absent(pipeline, compiler))):
        return
    catalog = Manifest.from_compiler(compiler)._catalog()
    listed = {name for stage in pipeline.stages for name in stage.rules}
    unused = {rule.id for _, rule in catalog.rules() if listed.isdisjoint(spellings(rule.id))}
    route = Route(catalog, pipeline.source, _target(pipeline, catalog), unused - absent.keys())
    culprits = sorted({absent[rule_id] for rule_id in _due(catalog, route) & absent.keys()})
    problems = [
        VerificationError(
            code="required",
            message=f"{culprit} is required, but the pipeline lacks it",
            hint="plan the pipeline again",
        )
        for culprit in culprits
    ]
    if problems:
        raise PlanError(*problems)


def _absent(pipeline: Pipeline, compiler: Compiler) -> Iterator[tuple[str, str]]:
    """Yield the id of each rule that is missed, with the rule or phase that is required."""
    listed = {name for stage in pipeline.stages for name in stage.rules}
    rules = [
        (rule_id, rule, phase, not listed.isdisjoint(spellings(rule_id)))
        for dialect in compiler.dialects
        for rule_id, rule in dialect._rules.items()
        if ((phase := phase_of(rule)) and phase.required) or rule.required
    ]
    # Some rules of a required phase may be disabled, though not all.
    kept = {phase.name for _, _, phase, is_listed in rules if phase and is_listed}
    for rule_id, rule, phase, is_listed in rules:
        if phase and phase.required and phase.name not in kept:
            yield rule_id, f'phase "{phase.name}"'
        elif rule.required and not is_listed:
            yield rule_id, rule_id


def _target(pipeline: Pipeline, catalog: Catalog) -> tuple[str, ...]:
    """Return the target. One that lowers without naming any leads to whatever it leaves."""
    lowered = {name for x in pipeline.stages if x.kind == "lowering" for name in x.dialects}
    if pipeline.target or not lowered:
        return pipeline.target
    return tuple(sorted(catalog.dialects.keys() - lowered))


def _due(catalog: Catalog, route: Route) -> set[str]:
    """Return the rules that a plan of this route would have, or could not do without."""
    if not any(route.problems()) and not any(phase_problems(catalog)):
        with suppress(PlanError):
            (ordering := Ordering(catalog, route)).run()
            return {rule for stage in ordering.stages for rule in stage.rules} | set(route.left_out)
    # Only a schedule can order these rules, and it must have each that meets its dialects.
    uses = [*every(route.enabled), *every(route.lowerings)]
    return {use.rule.id for use in uses if use.consumes <= route.met}
