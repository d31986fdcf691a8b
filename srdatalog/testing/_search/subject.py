"""What is being checked."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from pydantic import BaseModel

from srdatalog.ir.core import Lowering, Op, PassDriver, Pipeline, Rewrite
from srdatalog.ir.core._run import bind

from .._programs.grammar import Grammar
from .._programs.mentions import Mentions


@dataclass(frozen=True)
class Subject:
    driver: PassDriver
    pipeline: Pipeline
    grammar: Grammar
    meaning: Callable[[Op], object] | None
    agree: Callable[[object, object], object] | None
    seeds: tuple[Op, ...]
    config: tuple[BaseModel, ...]
    state: tuple[object, ...]
    effort: float
    seed: int

    @cached_property
    def stage_rules(self) -> list[tuple[str, ...]]:
        """The ids of each stage's rules. A stored pipeline may give them by name."""
        return [tuple(stage.rule_ids) for stage in bind(self.pipeline, self.driver.compiler)]

    @cached_property
    def rules(self) -> dict[str, Lowering | Rewrite]:
        """The rules of the pipeline, by id, in the order of their first stages."""
        dialects = self.driver.compiler.dialects
        known = {name: rule for dialect in dialects for name, rule in dialect._rules.items()}
        found = {name: known[name] for names in self.stage_rules for name in names}
        return {name: x for name, x in found.items() if isinstance(x, Lowering | Rewrite)}

    @cached_property
    def mentions(self) -> dict[str, Mentions]:
        return {name: Mentions(rule.apply, *self.config) for name, rule in self.rules.items()}

    def is_lowering(self, rule: str) -> bool:
        return isinstance(self.rules[rule], Lowering)

    def is_optional(self, name: str) -> bool:
        """Tell whether later rules have to do without this one."""
        rule = self.rules[name]
        return isinstance(rule, Rewrite) and not (
            rule.required or (rule.phase and rule.phase.required)
        )
