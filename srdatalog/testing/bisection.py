"""`bisect`: which rule broke the program?"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from pydantic import BaseModel

from srdatalog.ir.core import Firing, Op, PassDriver, Pipeline
from srdatalog.ir.core._base import describe_exception, with_hint

from .assertions import ir_diff
from .finishing import find_turn
from .narrowing import Judge, Window, narrow
from .reduction import reduced
from .replay import Replay


@dataclass(frozen=True)
class Bisection:
    """How far `bisect` got. The predicate holds on `before`, but not on `after`.

    If `exact`, those two are the whole program on both sides of `firing`. Otherwise the predicate
    could not judge each step, and they are the closest pair that it could, perhaps made smaller.
    `suspects` has the ids of the rules that remain, the likeliest first, and `stages` says where
    they ran. `error` is what the predicate raises on `after`, if anything.
    """

    suspects: tuple[str, ...]
    stages: tuple[str, ...]
    firing: Firing | None = field(repr=False)
    exact: bool
    before: Op = field(repr=False)
    after: Op = field(repr=False)
    error: Exception | None = None

    @property
    def rule(self) -> str | None:
        """The id of the rule at fault, unless several remain suspect."""
        return self.suspects[0] if len(self.suspects) == 1 else None

    @property
    def step(self) -> int | None:
        """The number of the firing at fault, as `opt --trace` and `--stop-at-step` count."""
        return self.firing.step if self.firing else None

    def __str__(self) -> str:
        stages = " or ".join(f'"{name}"' for name in self.stages)
        step = f" at step {self.step}," if self.firing else ""
        lines = [f"{self.rule or 'a rule'} breaks the predicate{step} in stage {stages}"]
        if not self.rule:
            lines.append(f"  suspects: {', '.join(self.suspects)}")
            lines.append("  hint: to narrow these down, let the predicate read the IR in between")
        elif not self.exact:
            lines.append("  found by elimination: the predicate cannot judge the steps in between")
        if self.error:
            lines.append(f"  the predicate raises {describe_exception(self.error)}")
        return "\n".join([*lines, ir_diff(self.before, self.after, "before", "after")])


def bisect(
    driver: PassDriver,
    program: Op,
    pipeline: Pipeline,
    predicate: Callable[[Op], object],
    *,
    state: Iterable[object] = (),
    config: Iterable[BaseModel] = (),
) -> Bisection | None:
    """Find the first rule application after which `predicate(program)` no longer holds.

    Returns `None` if it holds after every stage. The predicate may raise on IR that it cannot
    read. The pipeline runs many times, each time with a deep copy of `state`, and with `config`.
    """
    if not predicate(program):
        problem = "the predicate does not hold for the input, so no rule can have broken it"
        raise ValueError(with_hint(problem, "state what is true before the pipeline runs"))
    if isinstance(config, BaseModel):
        raise TypeError(with_hint("config= is one model, not a list", "write config=[...]"))
    replay = Replay(driver, pipeline, tuple(state), tuple(config))
    judge = Judge(predicate, replay)
    judge.accept(program)
    if (window := narrow(judge, replay, program)) is None:
        return None
    firings = window.log.firings[window.good : window.bad]
    exact = len(firings) == 1
    suspects, before, after, site = _rules(window), window.before, window.after, None
    if not exact and (turn := find_turn(judge, replay, window)):
        suspects = turn.suspects
        firings = [turn.firing] if len(suspects) == 1 else firings
        before, after = turn.without.result.program, turn.including.result.program
    elif not exact and (found := _reduce(judge, replay, window)):
        fewer, before, after, site = found
        suspects = [rule for rule in fewer if rule in suspects] or suspects
    firings = [firing for firing in firings if firing.rule in suspects]
    at_site = [firing for firing in firings if firing.op is site] or firings
    return Bisection(
        suspects=tuple(suspects),
        stages=tuple(dict.fromkeys(window.log.stages[f.step - 1].name for f in firings)),
        firing=at_site[0] if len(at_site) == len(suspects) == 1 else None,
        exact=exact,
        before=before,
        after=after,
        error=_raised(predicate, after),
    )


def _rules(window: Window) -> list[str]:
    return list(dict.fromkeys(f.rule for f in window.log.firings[window.good : window.bad]))


def _reduce(
    judge: Judge, replay: Replay, window: Window
) -> tuple[list[str], Op, Op, Op | None] | None:
    """Return the suspects on a smaller program, that program, its result, and where it is from."""
    stages = replay.only(window.log.begun[window.first : window.last + 1])
    reduction = reduced(judge, stages, window.log.start_of(window.first))
    if reduction is None:
        return None
    before, after = reduction.witness.program, reduction.witness.log.result.program
    for end in reduction.passing[-1].log.ends if reduction.passing else ():
        judge.verdict(end.program)  # This teaches it which dialects the predicate reads.
    if not reduction.passing and judge.verdict(after) is None:
        return None  # For all that is known, the predicate cannot read any result of these stages.
    suspects = reduction.suspects
    if len(suspects) > 1 and (again := narrow(judge, stages, before)):
        suspects = [rule for rule in suspects if rule in _rules(again)] or _rules(again)
    return suspects, before, after, reduction.site


def _raised(predicate: Callable[[Op], object], program: Op) -> Exception | None:
    try:
        predicate(program)
    except Exception as error:
        return error
    return None
