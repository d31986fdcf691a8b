"""The parts of a pipeline on which a rule is tried."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cache

from srdatalog.ir.core import Pipeline

from .subject import Subject


@dataclass(frozen=True)
class Route:
    """The `rules` that each stage keeps. A run ends with the stage number `last`."""

    rules: tuple[tuple[str, ...], ...]
    last: int

    def used(self) -> list[str]:
        return list(dict.fromkeys(x for names in self.rules[: self.last + 1] for x in names))

    def without(self, dropped: Collection[str]) -> "Route":
        kept = (tuple(x for x in names if x not in dropped) for names in self.rules)
        return Route(tuple(kept), self.last)

    def with_stage(self, number: int, rules: tuple[str, ...]) -> "Route":
        return Route((*self.rules[:number], rules, *self.rules[number + 1 :]), self.last)

    def longer(self) -> "Route | None":
        later = (n for n in range(self.last + 1, len(self.rules)) if self.rules[n])
        return next((replace(self, last=number) for number in later), None)

    def shorter(self) -> "Route | None":
        earlier = (n for n in reversed(range(self.last)) if self.rules[n])
        return next((replace(self, last=number) for number in earlier), None)


class Routes:
    def __init__(self, subject: Subject) -> None:
        self._subject = subject
        self.whole = Route(tuple(subject.stage_rules), len(subject.stage_rules) - 1)
        self.required = self.whole.without(set(filter(subject.is_optional, subject.rules)))
        self.pipeline = cache(self._pipeline)  # The driver binds each pipeline only once.

    def alone(self, rule: str) -> list[Route]:
        """Return a route for each stage of a rule, with only what is required before it.

        A lowering cannot run without the others of its stage. Stages that get the same input
        count once.
        """
        found: dict[object, Route] = {}
        for number, names in enumerate(self.whole.rules):
            if rule in names:
                stage = self._subject.pipeline.stages[number]
                own = names if stage.kind == "lowering" else (rule,)
                key = *filter(None, self.required.rules[:number]), stage.top_down, stage.once
                found.setdefault(key, replace(self.required.with_stage(number, own), last=number))
        return list(found.values())

    def after_all(self, route: Route) -> Route:
        """Put back the optional stages before the last, since they may build what it matches."""
        return Route((*self.whole.rules[: route.last], *route.rules[route.last :]), route.last)

    def number_of(self, stage: str) -> int:
        return [each.name for each in self._subject.pipeline.stages].index(stage)

    def _pipeline(self, route: Route) -> Pipeline:
        whole = self._subject.pipeline
        kept = [n for n in range(route.last + 1) if route.rules[n] or not self.whole.rules[n]]
        stages = [whole.stages[n].model_copy(update={"rules": route.rules[n]}) for n in kept]
        loops = []
        for loop in (loop for loop in whole.loops if loop.last <= route.last):
            if inside := [at for at, n in enumerate(kept) if loop.first <= n <= loop.last]:
                loops.append(loop.model_copy(update={"first": inside[0], "last": inside[-1]}))
        return Pipeline(source=whole.source, stages=tuple(stages), loops=tuple(loops))
