"""`opt --trace`, and the options that choose what it shows."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

import typer

from srdatalog.ir.core import Compiler, Firing, Observer, Op, Pipeline, Stage
from srdatalog.ir.core._base import suggest, with_hint
from srdatalog.ir.core._ops import summarize
from srdatalog.ir.core._planning import rules_by_name
from srdatalog.ir.core._run import bind

from .conventions import UsageError
from .tables import printable

TraceOption = Annotated[bool, typer.Option("--trace", help="Show each firing.")]
TraceRuleOption = Annotated[
    list[str] | None,
    typer.Option(metavar="RULE", help="Trace only this rule, by name or id. Repeatable."),
]
TraceStageOption = Annotated[
    list[str] | None,
    typer.Option(metavar="STAGE", help="Trace only this stage, by name or number. Repeatable."),
]
TraceDeclinesOption = Annotated[
    bool, typer.Option("--trace-declines", help="Trace also where rules declined, and why.")
]


@dataclass(frozen=True)
class TraceFilter:
    """What the options ask for. With no rule or no stage, they ask for all."""

    rules: Sequence[str]
    stages: Sequence[str]
    declines: bool

    def select(self, pipeline: Pipeline, compiler: Compiler) -> dict[int, set[str]]:
        """Return the rules to trace, by the `id` of their stage: two stages may be equal."""
        numbers = {n for name in self.stages for n in _stage_numbers(pipeline, name)}
        selected = {
            id(bound.stage): set(bound.rule_ids)
            for number, bound in enumerate(bind(pipeline, compiler), 1)
            if number in numbers or not self.stages
        }
        if not self.rules:
            return selected
        known = rules_by_name(set[str]().union(*selected.values()))
        for name in self.rules:
            if name not in known:
                where = "the traced stages" if self.stages else "this pipeline"
                problem = f'--trace-rule: no rule of {where} is named "{name}"'
                hint = suggest(name, known) if known else "there is none"
                raise UsageError(with_hint(problem, hint))
        wanted = {rule_id for name in self.rules for rule_id in known[name]}
        return {key: ids & wanted for key, ids in selected.items() if ids & wanted}


def _stage_numbers(pipeline: Pipeline, name: str) -> list[int]:
    """A phase's name stands for each stage that runs the phase."""
    stages = dict(enumerate(pipeline.stages, 1))
    found = [number for number, stage in stages.items() if name in (stage.name, stage.phase)]
    if found := found or [number for number in stages if str(number) == name]:
        return found
    if not stages:
        hint = "there is none"
    elif name.isdigit():
        hint = "the stages are:" + "".join(f"\n    {n}. {each.name}" for n, each in stages.items())
    else:
        hint = suggest(name, [stage.name for stage in stages.values()])
    raise UsageError(with_hint(f'--trace-stage: no stage is named "{name}"', hint))


class Tracer(Observer):
    """Prints what rules do, or keeps that in `events` for a JSON document."""

    def __init__(
        self, wanted: TraceFilter, pipeline: Pipeline, compiler: Compiler, *, keep: bool
    ) -> None:
        self.events: list[dict[str, object]] = []
        self._selected = wanted.select(pipeline, compiler)
        self._declines, self._keep = wanted.declines, keep
        self._stage = ""
        self._rules: set[str] = set()

    def before_stage(self, stage: Stage, program: Op) -> None:
        self._stage, self._rules = stage.name, self._selected.get(id(stage), set())
        if id(stage) in self._selected:
            self._print(f"// {stage.name}")

    def fired(self, firing: Firing) -> None:
        if firing.rule not in self._rules:
            return
        op, result = summarize(firing.op), [summarize(new) for new in firing.result[:8]]
        if len(firing.result) > len(result):
            result.append(f"and {len(firing.result) - len(result):,} more")
        self._print(f"step {firing.step}: {firing.rule}{_place(firing.op)}")
        self._print(f"     {op}")
        self._print(f"  => {', '.join(result) or 'nothing'}")
        self._record("fired", firing.rule, op, step=firing.step, result=result)

    def declined(self, rule: str, op: Op, reason: str | None) -> None:
        if not self._declines or rule not in self._rules:
            return
        shown = summarize(op, depth=1)
        self._print(f"declined: {rule} on {shown}{_place(op)}" + (f": {reason}" if reason else ""))
        self._record("declined", rule, shown, reason=reason and str(reason))

    def _print(self, line: str) -> None:
        if not self._keep:
            print(printable(line), file=sys.stderr)

    def _record(self, event: str, rule: str, op: str, **more: object) -> None:
        if self._keep:
            self.events.append(
                {"event": event, "stage": self._stage, "rule": rule, "op": op, **more}
            )


def _place(op: Op) -> str:
    return f" at {op.location}" if op.location else ""
