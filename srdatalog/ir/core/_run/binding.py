"""Binding a pipeline, which is data, to the live rules that will run it."""

from collections.abc import Callable, Mapping
from typing import Final

from .._base.errors import PipelineError
from .._base.op import Op
from .._base.wording import brief, suggest, with_hint
from .._ops.layout import layout_of
from .._patterns.index import PatternIndex
from .._planning.pipeline import Pipeline, Stage
from .._planning.requirements import require_rules
from .._planning.routes import rules_by_name
from .._registry.compiler import Compiler
from .._registry.rules import Lowering, Rule

NO_OPERANDS: Final[list[object]] = []
_NO_TEXT: Final = {bool, int, float, bytes, type(None)}


class BoundRule:
    """A rule in one stage, as it applies to the ops of one dialect."""

    def __init__(
        self, rule_id: str, model: Rule, stage: str, number: int, produces: tuple[str, ...]
    ) -> None:
        self.id, self.model, self.name = rule_id, model, model.name
        self.apply: Callable[[Op, object], object] = model.apply
        self.stage = stage
        self.number = number  # Among the stage's rules.
        self.produces = produces


class Plan:
    """What one stage does with the ops of one class: the rules to ask, and how to rebuild."""

    def __init__(self, stage: "BoundStage", cls: type[Op], dialect: str) -> None:
        self.stage, self.layout, self.dialect = stage, layout_of(cls), dialect
        layout = self.layout
        self.is_lowered: bool = not stage.is_rewriting and dialect in stage.stage.dialects
        self.is_expected: bool = dialect in stage.before  # In the stage's input.
        self.is_allowed: bool = self.is_expected or self.is_lowered or dialect in stage.after
        self.is_node: bool = cls.__graph__
        self.rules: list[BoundRule] = stage.rules_for(cls, dialect)
        self.has_operands: bool = bool(layout.operand_fields)
        self.is_fixed: bool = layout.is_fixed  # Whether each operand field has one slot.
        self.is_flat: bool = all(field.kind != "nested" for field in layout.operand_fields)
        # An engine passes over such an op, as it does over `None`.
        self.is_inert: bool = self.is_allowed and not (
            self.is_lowered or self.rules or self.has_operands
        )
        data = [x for x in layout.fields if x.kind in ("data", "nested") and not x.opaque]
        self.data = [field.name for field in data]
        self.texts = [x.name for x in data if not set(x.type.as_classes() or [str]) <= _NO_TEXT]
        self.slot_of = {x.name: n for n, x in enumerate(layout.operand_fields)}  # If it is fixed.
        self._operands: Callable[[Op], list[object]] = layout.operands
        patterns = [rule.model.pattern for rule in self.rules]
        self._index = PatternIndex(patterns) if any(x is not None for x in patterns) else None

    def operands(self, op: Op) -> list[object]:
        """List what stands in each slot. Only a list that has items is the caller's to change."""
        getter = self._operands
        return getter(op) if self.has_operands else NO_OPERANDS

    def candidates(self, op: Op) -> list[BoundRule]:
        """Return the rules to ask, in order: all but those whose patterns cannot match."""
        if self._index is None:
            return self.rules
        return [self.rules[number] for number in self._index.candidates(op)]


class BoundStage:
    """A stage's live rules, and the dialects that may be present before and after it."""

    def __init__(self, stage: Stage, owners: Mapping[type, str], before: frozenset[str]) -> None:
        self.stage, self.name = stage, stage.name
        self.is_rewriting = stage.kind == "rewrite"
        self.top_down: bool = stage.top_down
        self.once: bool = stage.once
        self.before = self.after = before
        self.rule_ids: list[str] = []
        self.rules: list[BoundRule] = []
        self.has_graphs = False  # Whether ops of a graph dialect may be present.
        self.plans: dict[type, Plan] = {}
        self._owners = owners
        self._by_class: dict[tuple[type, str], list[BoundRule]] = {}

    def add(self, rule_id: str, rule: Rule, home: str, sources: set[str]) -> None:
        self.rule_ids.append(rule_id)
        for source in sorted(sources.intersection(self.stage.dialects)):
            implied = (source,) if self.is_rewriting else () if rule.produces else (home,)
            produces = tuple(dict.fromkeys((*implied, *rule.produces)))
            self.rules.append(BoundRule(rule_id, rule, self.name, len(self.rules), produces))
            self._by_class.setdefault((rule.matches, source), []).append(self.rules[-1])
            self.after = self.after.union(produces)

    def plan(self, op: Op) -> Plan:
        cls = type(op)
        plan = self.plans.get(cls)
        if plan is None:
            plan = self.plans.setdefault(cls, Plan(self, cls, self._owners.get(cls, "")))
        return plan

    def rules_for(self, cls: type[Op], dialect: str) -> list[BoundRule]:
        """Order them by priority, the most specific class, their dialect and their definition."""
        rules = [rule for base in cls.__mro__ for rule in self._by_class.get((base, dialect), ())]
        return sorted(rules, key=lambda rule: -rule.model.priority)


def bind(pipeline: Pipeline, compiler: Compiler) -> list[BoundStage]:
    if not isinstance(pipeline, Pipeline):
        problem = f"expected a Pipeline, but got {brief(pipeline)}"
        raise TypeError(with_hint(problem, "pass the result of driver.plan(source, target)"))
    dialects = {d.name: d for d in sorted(compiler.dialects, key=lambda dialect: dialect.name)}
    for name in (
        *pipeline.source,
        *pipeline.target,
        *[d for s in pipeline.stages for d in s.dialects],
    ):
        if name not in dialects:
            problem = f'the pipeline names the dialect "{name}", which is not registered'
            raise PipelineError(with_hint(problem, suggest(name, dialects)))
    require_rules(pipeline, compiler)
    owners = compiler._op_owners()
    registry = {i: (name, rule) for name, d in dialects.items() for i, rule in d._rules.items()}
    rank = {rule_id: number for number, rule_id in enumerate(registry)}
    sources: dict[type, set[str]] = {}
    for cls, owner in owners.items():
        for base in cls.__mro__:
            sources.setdefault(base, set()).add(owner)

    bound, present = [], frozenset(pipeline.source)
    for number, stage in enumerate(pipeline.stages):
        bound.append(this := BoundStage(stage, owners, present))
        for rule_id in sorted(_resolve(stage, registry), key=rank.__getitem__):
            home, rule = registry[rule_id]
            this.add(rule_id, rule, home, sources.get(rule.matches, set()))
        if stage.kind == "lowering":
            this.after = this.after.difference(stage.dialects)
        present = this.after
        for loop in pipeline.loops:  # Its next round starts with all that this one brought in.
            for earlier in bound[loop.first :] if loop.last == number else ():
                earlier.after = present
    for this in bound:
        this.has_graphs = any(x.graph for n, x in dialects.items() if n in this.before | this.after)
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
