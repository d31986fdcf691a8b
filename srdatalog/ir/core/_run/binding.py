"""Binding a pipeline, which is data, to the live rules that will run it."""

from collections.abc import Callable, Iterable, Mapping
from inspect import isfunction
from operator import attrgetter
from types import NoneType
from typing import Final

from .._base.errors import PipelineError
from .._base.op import Op
from .._base.wording import brief, suggest, with_hint
from .._ops.layout import Layout, layout_of
from .._planning.pipeline import Pipeline, Stage
from .._planning.routes import rules_by_name
from .._registry.compiler import Compiler
from .._registry.rules import Lowering, Rule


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
        self.builds: dict[type, Plan] = {}  # The classes of those dialects that it has built.


def copy_directly(op: Op, plan: "Plan", operands: list[object], origin: object) -> Op:
    """Do what `plan.rebuild` does. Compiled, these loops are quicker than that generated Python."""
    new: Op = _ALLOCATE(type(op))
    object.__setattr__(new, "__built__", origin)
    for name in plan.kept:
        object.__setattr__(new, name, getattr(op, name))
    for slot, name in enumerate(plan.replaced):
        object.__setattr__(new, name, operands[slot])
    return new


_ALLOCATE: Final = object.__new__
IS_COMPILED: Final = not isfunction(copy_directly)


class Plan:
    """What one stage does with the ops of one class."""

    def __init__(
        self,
        layout: Layout,
        rules: list[BoundRule],
        *,
        is_lowered: bool = False,
        asks_again: bool = True,
        once: bool = False,
    ) -> None:
        self.layout, self.rules = layout, rules
        self.is_lowered = is_lowered
        self.asks_again = asks_again  # Whether an op is offered again after its operands change.
        self.is_offered = is_lowered or bool(rules)
        self.is_offered_anew = self.is_offered and not once  # Also if a rule built it.
        self.has_many_rules = len(rules) > 3 and not is_lowered
        self.is_inert = not self.is_offered and not layout.operand_fields
        self.all_operands: Callable[..., list[object]] | None = None
        if layout.operand_fields:
            self.all_operands = layout.operands
        # Those that the walker visits: the operands of an op to be lowered are left to its rule.
        self.operands = None if is_lowered else self.all_operands
        self.rebuild = layout.rebuild
        self.kept = ["location", *[field.name for field in layout.data_fields]]
        self.replaced = [field.name for field in layout.operand_fields]
        is_plain = layout.is_fixed and not hasattr(layout.cls, "__post_init__")
        self.is_copied_directly = is_plain and IS_COMPILED
        self.is_expected = True  # In the stage's input.
        self.any_operands: Callable[..., Iterable[object]] | None = self.all_operands
        if layout.is_fixed and len(layout.operand_fields) > 1:  # Quicker, but it gives a tuple.
            self.any_operands = attrgetter(*[field.name for field in layout.operand_fields])


FINISHED: Final = Plan(layout_of(Op), [])  # For what needs no visit.


class BoundStage:
    """A stage's live rules, and the dialects that may be present before and after it."""

    def __init__(self, stage: Stage, owners: Mapping[type, str], before: frozenset[str]) -> None:
        self.stage, self.name = stage, stage.name
        self.is_rewriting = stage.kind == "rewrite"
        self.top_down = stage.top_down or not self.is_rewriting
        self.asks_again = self.is_rewriting and not stage.once
        self.before = self.after = before
        self.rule_ids: list[str] = []
        self.rules: list[BoundRule] = []
        self.plans: dict[type, Plan] = {NoneType: FINISHED}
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

    def plan_for(self, cls: type[Op]) -> Plan | None:
        """Return the plan for a class, unless its ops have no business in this stage."""
        if (plan := self.plans.get(cls)) is not None:
            return plan
        dialect = self._owners.get(cls, "")
        is_lowered = not self.is_rewriting and dialect in self.stage.dialects
        if not (is_lowered or dialect in self.before or dialect in self.after):
            return None
        # By priority, then the most specific class, the dialect's name and the order of definition.
        rules = [rule for base in cls.__mro__ for rule in self._by_class.get((base, dialect), ())]
        rules.sort(key=lambda rule: -rule.model.priority)
        plan = Plan(
            layout_of(cls),
            rules,
            is_lowered=is_lowered,
            asks_again=self.asks_again,
            once=self.stage.once,
        )
        plan.is_expected = dialect in self.before
        return self.plans.setdefault(cls, plan)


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
