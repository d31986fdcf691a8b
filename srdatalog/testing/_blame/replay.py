"""Running a pipeline again and again: with some of its stages and rules, and up to some step."""

import copy
from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace
from functools import cache, partial
from itertools import takewhile
from typing import Literal

from pydantic import BaseModel

from srdatalog.ir import core
from srdatalog.ir.core import Firing, Lowering, Observer, Op, Pipeline, Rewrite, RunResult, Stage
from srdatalog.ir.core._planning import excerpt
from srdatalog.ir.core._run import bind

Verify = Literal["none", "ends", "each"]
_State = tuple[object, ...]
_Config = tuple[BaseModel, ...]


@dataclass(frozen=True)
class Route:
    """The stages from number `first` to number `last`, and the `rules` that each stage keeps."""

    rules: tuple[tuple[str, ...], ...]
    first: int
    last: int

    def used(self) -> list[str]:
        stages = self.rules[self.first : self.last + 1]
        return list(dict.fromkeys(rule for rules in stages for rule in rules))

    def without(self, dropped: Collection[str]) -> "Route":
        kept = (tuple(x for x in rules if x not in dropped) for rules in self.rules)
        return replace(self, rules=tuple(kept)) if dropped else self

    def with_stage(self, number: int, rules: tuple[str, ...]) -> "Route":
        return replace(self, rules=(*self.rules[:number], rules, *self.rules[number + 1 :]))

    def until(self, last: int) -> "Route":
        return replace(self, last=last)


@dataclass(eq=False)
class Round:
    """One run of a stage, which may be repeated. One that has failed has no `after`."""

    stage: Stage
    number: int  # That of the stage, in the whole pipeline.
    before: Op
    after: Op | None = None
    firings: list[Firing] = field(default_factory=list)

    @property
    def is_lowering(self) -> bool:
        return self.stage.kind == "lowering"


class Log(Observer):
    """One run. It stops after so many `steps`, or if a rule that it `needs` never fires."""

    result: RunResult
    numbers: dict[int, int]  # Of the stages, by their ids.
    horizon: int  # The last stage after which that rule may still fire.

    def __init__(self, program: Op, route: Route, steps: int = -1, needs: str = "") -> None:
        self.program, self.route, self._steps, self.needs = program, route, steps, needs
        self.rounds, self.firings = list[Round](), list[Firing]()

    def before_stage(self, stage: Stage, program: Op) -> None:
        self.rounds.append(Round(stage, number := self.numbers[id(stage)], program))
        if self.needs and number > self.horizon and not self.has_fired(self.needs):
            self._steps = len(self.firings)

    def fired(self, firing: Firing) -> None:
        self.firings.append(firing)
        self.rounds[-1].firings.append(firing)

    def after_stage(self, stage: Stage, program: Op) -> None:
        self.rounds[-1].after = program

    def should_stop(self) -> bool:
        return len(self.firings) == self._steps

    def round_of(self, firing: Firing) -> Round:
        return next(x for x in self.rounds if x.firings and x.firings[-1].step >= firing.step)

    def has_fired(self, rule: str) -> bool:
        return any(firing.rule == rule for firing in self.firings)

    def shows_all_steps(self) -> bool:
        """A stopped lowering drops results that have no place yet, such as a list in one slot."""
        present, last = set(map(id, core.walk(self.result.program))), self.firings[-1]
        lowered = (id(firing.op) for firing in self.round_of(last).firings)
        return present.isdisjoint(lowered) and present.issuperset(map(id, last.result))


class Replay:
    def __init__(
        self, driver: core.PassDriver, pipeline: Pipeline, state: _State, config: _Config
    ) -> None:
        self.driver, self.stages, self.state, self.config = driver, pipeline.stages, state, config
        self.guard: Callable[[Callable[[], RunResult]], RunResult] = lambda call: call()
        self._pipeline, self._bound = pipeline, bind(pipeline, driver.compiler)
        self.excerpt = cache(self._make_excerpt)  # The driver binds each pipeline only once.
        self.whole = Route(tuple(tuple(x.rule_ids) for x in self._bound), 0, len(self._bound) - 1)
        known = {name: x for each in driver.compiler.dialects for name, x in each._rules.items()}
        used = ((name, known[name]) for name in self.whole.used())
        self.rules = {name: x for name, x in used if isinstance(x, Lowering | Rewrite)}
        # The rules that later ones have to do without, and the route that does.
        free = [(n, x) for n, x in self.rules.items() if isinstance(x, Rewrite) and not x.required]
        self.optional = {name for name, x in free if not (x.phase and x.phase.required)}
        self._required = self.whole.without(self.optional)

    def run(self, program: Op, route: Route, steps: int = -1) -> Log:
        """Run without verifying, which would hide the programs that are to be judged."""
        log = Log(program, route, steps)
        log.result = self.guard(lambda: self.execute(log, "none", None))
        return log

    def execute(self, log: Log, verify: Verify, steps: int | None, *also: Observer) -> RunResult:
        pipeline, log.numbers = self.excerpt(log.route)
        own = (n for n, rules in enumerate(log.route.rules) if log.needs in rules)
        log.horizon = self.end_of_loop(max(own, default=0)) if log.needs else 0
        state, observers = copy.deepcopy(self.state), [log, *also]
        run = partial(self.driver.execute, state=state, observers=observers, config=self.config)
        return run(log.program, pipeline, verify=verify, max_steps=steps)

    def routes_for(self, rule: str) -> list[Route]:
        """List a route for each stage of a rule with only what is required, and then one with all.

        A lowering cannot run without the others of its stage. Stages with one input count once.
        """
        numbers = [number for number, rules in enumerate(self.whole.rules) if rule in rules]
        alone: dict[object, Route] = {}
        for number, stage in ((n, self.stages[n]) for n in numbers):
            own = self.whole.rules[number] if stage.kind == "lowering" else (rule,)
            key = *filter(None, self._required.rules[:number]), stage.top_down, stage.once
            alone.setdefault(key, self._required.with_stage(number, own).until(number))
        return list(dict.fromkeys([*alone.values(), self.whole.until(numbers[-1])]))

    def last_to_finish(self, number: int) -> int:
        """Return the last stage of required rewrites before the next lowering, or else that one."""
        later = takewhile(lambda stage: stage.kind == "rewrite", self.stages[number + 1 :])
        numbers = (n for n, _ in enumerate(later, number + 1) if self._required.rules[n])
        return max(numbers, default=number)

    def end_of_loop(self, number: int) -> int:
        """Return the last stage after which that one may run again, or else that one."""
        return max([number, *(x.last for x in self._pipeline.loops if x.first <= number <= x.last)])

    def _make_excerpt(self, route: Route) -> tuple[Pipeline, dict[int, int]]:
        """A stage that has lost all its rules is left out, and a loop that is cut runs once."""
        whole, span = self._pipeline, range(route.first, route.last + 1)
        kept = [n for n in span if route.rules[n] or not self.whole.rules[n]]
        stages = tuple(whole.stages[n].model_copy(update={"rules": route.rules[n]}) for n in kept)
        loops = [
            loop.model_copy(update={"first": inside[0], "last": inside[-1]})
            for loop in whole.loops
            if loop.first in span and loop.last in span
            if (inside := [at for at, n in enumerate(kept) if loop.first <= n <= loop.last])
        ]
        source = sorted(self._bound[route.first - 1].after) if route.first else whole.source
        target = whole.target if route == self.whole else ()
        part = Pipeline(source=tuple(source), target=target, stages=stages, loops=tuple(loops))
        return excerpt(part), {id(stage): n for stage, n in zip(part.stages, kept, strict=True)}
