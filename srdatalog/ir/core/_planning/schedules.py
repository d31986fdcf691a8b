"""Following a schedule, which gives the order of the stages outright."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from .._base.errors import PipelineError
from .._base.report import VerificationError
from .._base.wording import brief, quoted, suggest, with_hint
from .._registry.callables import describe
from .._registry.compiler import Compiler
from .._registry.patterns import function_of
from .._registry.phases import Disabled, Lower, Phase, Repeat, Step
from .catalog import Catalog, Use, every
from .entries import PhaseEntry, RuleEntry, describe_phase, stable_path
from .pipeline import Loop
from .routes import PlanError, Route, rules_by_name
from .staging import Staging


@dataclass(frozen=True)
class _Registered:
    """Stands for a function of a live registry, where its path might also be another's."""

    ids: frozenset[str]

    def __call__(self) -> None:
        """A step that is a rule is callable."""


def listed(schedule: Iterable[Step]) -> list[Step]:
    if isinstance(schedule, str | Phase) or not isinstance(schedule, Iterable):
        problem = f"schedule={brief(schedule)} is not a tuple of steps"
        raise PipelineError(with_hint(problem, "write schedule=(step,)"))
    return list(schedule)


def named_steps(schedule: Iterable[Step], compiler: Compiler) -> list[Step]:
    """Replace each function in a schedule with the rules that are registered for it."""

    def named(step: Step) -> Step:
        if isinstance(step, Repeat):
            inner = [x for x in map(named, step.steps) if not isinstance(x, Lower)]
            return Repeat(*inner, at_most=step.at_most)
        if not callable(step):
            return step
        if ids := _ids_of(step, compiler):
            return _Registered(ids)
        raise _error("unknown-name", f"{describe(step)} is no registered rewrite", _DECORATE)

    return list(map(named, listed(schedule)))


def named_rules(disable: Iterable[Disabled], compiler: Compiler) -> Iterable[Disabled]:
    """Replace each function among the rules to disable with the ids that it is registered under."""
    if isinstance(disable, str | Phase):
        return disable
    found: list[Disabled] = []
    for each in [disable] if callable(disable) else disable:
        if not callable(each):
            found.append(each)
        elif ids := _ids_of(each, compiler):
            found += sorted(ids)
        else:
            problem = f"cannot disable {describe(each)}: it is no registered rule"
            raise PipelineError(with_hint(problem, "decorate it, and register its dialect"))
    return found


def _ids_of(function: object, compiler: Compiler) -> frozenset[str]:
    return frozenset(
        rule_id
        for dialect in compiler.dialects
        for rule_id, rule in dialect._rules.items()
        if function in (rule.apply, function_of(rule.apply))
    )


_DECORATE = "decorate it with @rewrite, and register its dialect"


class Scheduling(Staging):
    def __init__(self, catalog: Catalog, route: Route) -> None:
        super().__init__(route.source)
        self.catalog, self.route = catalog, route
        self.loops: list[Loop] = []
        self._rules = {rule.id: rule for _, rule in catalog.rules()}
        self._ids = rules_by_name(self._rules)

    def run(self, schedule: Sequence[Step]) -> None:
        for step in schedule:
            self._add_step(step)
        if self.route.target and (left := sorted(self.present - set(self.route.target))):
            steps = ", ".join(f'Lower("{name}")' for name in left)
            problem = f"the schedule never lowers {quoted(left)}, which is not in the target"
            raise _error("bad-schedule", problem, f"add {steps} to it")

    def _add_step(self, step: Step) -> None:
        if isinstance(step, Repeat):
            first, place = len(self.stages), len(self.loops)
            for inner in step.steps:
                self._add_step(inner)
            if first < len(self.stages):
                loop = Loop(first=first, last=len(self.stages) - 1, at_most=step.at_most)
                self.loops.insert(place, loop)
        elif isinstance(step, Lower):
            self._add_lowering(step)
        elif (phase := self._phase(step)) is not None:
            joined = {rule.id for rule in self._rules.values() if rule.phase == phase.name}
            self._add_rewrites(f'phase "{phase.name}"', joined, phase.name, phase)
        else:
            rules = self._rewrites(step)
            if len(phases := {rule.phase for rule in rules}) > 1:
                problem = f"the rules named {rules[0].name} are of different phases"
                raise _error("bad-schedule", problem, "name one of them by its id")
            own = self.catalog.phases.get(phases.pop() or "")  # Its order may be what makes it end.
            self._add_rewrites(rules[0].name, {rule.id for rule in rules}, rules[0].name, own)

    def _phase(self, step: Step) -> PhaseEntry | None:
        if isinstance(step, Phase):
            given = describe_phase(step)
            if self.catalog.phases.get(step.name, given) != given:
                problem = f'two different phases are named "{step.name}"'
                raise _error("bad-schedule", problem, "schedule the one that the rules join")
            return given
        if not isinstance(step, str) or step not in self.catalog.phases:
            return None
        if any(self._rules[rule_id].phase != step for rule_id in self._ids.get(step, ())):
            problem = f'"{step}" names both a phase and a rule outside it'
            raise _error("bad-schedule", problem, "give the Phase itself, or the rule's id")
        return self.catalog.phases[step]

    def _rewrites(self, step: Step) -> list[RuleEntry]:
        if isinstance(step, str):
            ids, shown = self._ids.get(step, []), f'"{step}"'
            hint = suggest(step, [*self._ids, *self.catalog.phases])
        elif isinstance(step, _Registered):
            ids, shown, hint = sorted(step.ids), min(step.ids), _DECORATE
        elif callable(step):
            ids = [rule.id for rule in self._rules.values() if rule.apply == stable_path(step)]
            shown, hint = describe(step), _DECORATE
            if "<" in stable_path(step) and len({self._rules[x].name for x in ids}) > 1:
                raise _error("bad-schedule", f"several rules may be {shown}", "give it by name")
        else:
            problem = f"{brief(step)} is no step of a schedule"
            raise _error("bad-schedule", problem, "give a phase, a rewrite, a Lower or a Repeat")
        rewrites = {use.rule.id for use in every(self.catalog.rewrites)}
        if not (found := [self._rules[rule_id] for rule_id in ids if rule_id in rewrites]):
            hint = "a lowering runs in a Lower(dialect) step" if ids else hint
            raise _error("unknown-name", f"{shown} is no registered rewrite or phase", hint)
        return found

    def _add_rewrites(self, what: str, ids: set[str], name: str, phase: PhaseEntry | None) -> None:
        uses = [use for use in every(self.route.rewrites) if use.rule.id in ids]
        if joined := self.runnable(uses):
            self.rewrite(joined, name, phase)
        elif uses:
            use = min(uses, key=lambda use: len(use.consumes - self.present))
            raise self._absent(what, use.consumes | (use.produces & self.gone))

    def _add_lowering(self, step: Lower) -> None:
        what, uses = f"Lower({quoted(step.dialects).strip('(,)')})", list[Use]()
        for name in step.dialects:
            if name not in self.catalog.dialects:
                problem = f'{what} names "{name}", which is not registered'
                raise _error("unknown-name", problem, suggest(name, self.catalog.dialects))
            if name in self.present and not self.route.lowerings.get(name):
                problem = f'{what} has no lowering from "{name}" to {quoted(self.route.target)}'
                raise _error("bad-schedule", problem, "drop the step, or correct the target")
            uses += self.route.lowerings.get(name, ())
        made = {name for use in uses for name in use.produces}
        read = {name for use in uses for name in use.consumes & self.route.met} - made
        if not (needed := read.union(step.dialects)) <= self.present:
            raise self._absent(what, needed)
        self.lower(set(step.dialects), uses)

    def _absent(self, what: str, needed: Iterable[str]) -> PlanError:
        missing = sorted(set(needed) - self.present)
        problem = (
            f"in the schedule, {what} needs {quoted(missing)}, "
            f"but only {quoted(sorted(self.present))} is present at that point"
        )
        is_late = missing[0] in self.gone
        hint = f'before Lower("{missing[0]}")' if is_late else f'after what produces "{missing[0]}"'
        return _error("bad-schedule", problem, f"move the step {hint}")


def _error(code: str, message: str, hint: str) -> PlanError:
    return PlanError(VerificationError(code=code, message=message, hint=hint))
