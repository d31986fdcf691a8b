"""Binding a pipeline, which is data, to the live rules that will run it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from .._base.errors import PipelineError
from .._base.wording import brief, suggest, with_hint
from .._planning.pipeline import Pipeline, Stage
from .._planning.routes import rules_by_name
from .._registry.dialect import Compiler
from .._registry.rules import Lowering, Rule


@dataclass(eq=False, slots=True)
class BoundRule:
    """A rule in one stage of one run, as it applies to the ops of one dialect."""

    id: str
    model: Rule
    apply: Callable[..., Any]  # `model.apply`, which is slower to reach. It may return anything.
    stage: str
    produces: tuple[str, ...]
    # The classes that it has built and may build, each with its `Layout.is_shallow`.
    builds: dict[type, Callable[..., bool]] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return self.model.name


@dataclass
class BoundStage:
    """A stage's live rules, and the dialects that may be present before and after it."""

    stage: Stage
    rule_ids: list[str]
    rules: dict[tuple[type, str], list[BoundRule]]  # By matched class and the op's dialect.
    before: frozenset[str]
    after: frozenset[str]

    def rules_for(self, cls: type, dialect: str) -> tuple[BoundRule, ...]:
        """The most specific class goes first, then by dialect name, then definition order."""
        return tuple(rule for base in cls.__mro__ for rule in self.rules.get((base, dialect), ()))


def bind(pipeline: Pipeline, compiler: Compiler, owners: Mapping[type, str]) -> list[BoundStage]:
    if not isinstance(pipeline, Pipeline):
        problem = f"expected a Pipeline, but got {brief(pipeline)}"
        raise TypeError(with_hint(problem, "pass the result of driver.plan(source, target)"))
    dialects = {d.name: d for d in sorted(compiler.dialects, key=lambda dialect: dialect.name)}
    for name in (
        *pipeline.source,
        *pipeline.target,
        *(d for s in pipeline.stages for d in s.dialects),
    ):
        if name not in dialects:
            problem = f'the pipeline names the dialect "{name}", which is not registered'
            raise PipelineError(with_hint(problem, suggest(name, dialects)))
    registry = {i: (name, rule) for name, d in dialects.items() for i, rule in d._rules.items()}
    rank = {rule_id: number for number, rule_id in enumerate(registry)}
    sources: dict[type, set[str]] = {}
    for cls, owner in owners.items():
        for base in cls.__mro__:
            sources.setdefault(base, set()).add(owner)

    bound, present = [], frozenset(pipeline.source)
    for stage in pipeline.stages:
        rule_ids = sorted(_resolve(stage, registry), key=rank.__getitem__)
        rules: dict[tuple[type, str], list[BoundRule]] = {}
        after = set(present)
        for rule_id in rule_ids:
            home, rule = registry[rule_id]
            for source in sources.get(rule.matches, set()).intersection(stage.dialects):
                implied = (home,) * (not rule.produces) if stage.kind == "lowering" else (source,)
                produces = tuple(dict.fromkeys((*implied, *rule.produces)))
                use = BoundRule(rule_id, rule, rule.apply, stage.name, produces)
                rules.setdefault((rule.matches, source), []).append(use)
                after.update(produces)
        if stage.kind == "lowering":
            after.difference_update(stage.dialects)
        bound.append(BoundStage(stage, rule_ids, rules, present, frozenset(after)))
        present = bound[-1].after
    return bound


def _resolve(stage: Stage, registry: Mapping[str, tuple[str, Rule]]) -> set[str]:
    """Return the ids of a stage's rules, which a stored pipeline may also give by name."""
    known = {} if all(map(registry.__contains__, stage.rules)) else rules_by_name(registry)
    found = set()
    for name in stage.rules:
        ids = [name] if name in registry else known.get(name, [])
        fits = {
            i for i in ids if isinstance(registry[i][1], Lowering) == (stage.kind == "lowering")
        }
        if not fits:
            problem = f'stage "{stage.name}" needs the {stage.kind} {name}, which is not registered'
            hint = "plan the pipeline again" + ("" if ids else f"; {suggest(name, known)}")
            raise PipelineError(with_hint(problem, hint))
        found |= fits
    return found
