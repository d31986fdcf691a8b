"""Running one program along one route, and saying what came of it."""

import traceback
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Literal

from srdatalog.ir.core import Firing, Op, VerificationError, walk
from srdatalog.ir.core._base import is_core

from .. import _tuning as tuning
from .._blame.locating import Window, first_break
from .._blame.replay import Log, Round, Route
from .._isolation.forking import Refusal
from .._isolation.guard import Guard, Stuck
from .._programs.cursors import Unfit, size_of
from .._programs.generator import Generator
from ..findings import Kind
from .oracle import Comparison, Oracle, Reading, Subject
from .tracing import Coverage

# The driver knows whose fault the first three are.
_NAMING = ("rule-raised", "undeclared-dialect", "field-type")
_KINDS: dict[str, Kind] = dict.fromkeys((*_NAMING, "bad-result"), "invalid-ir")
_KINDS |= {"rule-raised": "raises", "no-fixpoint": "loops"}


@dataclass(frozen=True)
class Fault:
    """What went wrong in the `firings` after the last program that was known to be good."""

    kind: Kind
    stage: int
    firings: Sequence[Firing] = ()
    result: Op | None = None
    cause: BaseException | None = None
    diagnostic: VerificationError | None = None
    window: Window | None = None
    comparison: Comparison | None = None
    running: Sequence[str] = ()  # The rules of which one was running when it got stuck.

    @cached_property
    def suspects(self) -> list[str]:
        named = [x.rule] if (x := self.diagnostic) and x.rule else []
        if x and named and x.code in _NAMING:
            return named
        unfired = [] if x and x.blame else named
        return list(dict.fromkeys([*self.running, *(each.rule for each in self.firings), *unfired]))

    @property
    def is_exhaustion(self) -> bool:
        """Tell whether time, memory or the stack ran out, as it may for a right rule too."""
        return isinstance(self.cause, Stuck | MemoryError | RecursionError | OverflowError)


@dataclass(frozen=True)
class Trial:
    """The `outcome` is one of these:

    invalid, undefined: the verifiers reject the program, or it has no meaning or is not `valid`.
    idle: the rule in question did not fire, so nothing more was asked.
    refused, unread: a stage did not take the program, or `meaning` cannot read the result.
    """

    log: Log
    outcome: Literal["invalid", "undefined", "idle", "refused", "unread", "passed", "failed"]
    reading: Reading = field(default_factory=Reading)  # That of the program.
    judged: Sequence[Firing] = ()  # Those whose effect was seen.
    fault: Fault | None = None


class Unconfigured(Refusal, LookupError):
    """A rule has asked for a configuration or a state that was not given."""


class Runner:
    def __init__(self, subject: Subject, guard: Guard, generator: Generator) -> None:
        self.subject, self.guard, self.replay = subject, guard, subject.replay
        self.oracle, self.generator, self.charged = Oracle(subject, guard), generator, 0
        self.incomparable: dict[type, tuple[Exception, Log]] = {}  # What comparing has raised.
        self.replay.guard = lambda call: guard.call(call, tuning.PATIENCE)
        self._runs = self._running = 0
        self.tried = set[object]()  # Programs and routes, which no target needs to run again.
        self._doubt: Counter[int] = Counter()  # By stage: whether `meaning` can read its result.

    @property
    def work(self) -> int:
        hanging = tuning.WORK_TO_HANG * self.guard.hangs
        return self.charged + self.generator.work + self.oracle.meter.work + hanging

    def made(self, make: Callable[[], Op | None]) -> Op | None:
        """Make a program, unless that fails or hangs: an op's own checks are a user's code too."""
        self.charged += tuning.WORK_TO_EDIT
        try:
            return self.guard.call(make)
        except (Stuck, Unfit, RecursionError):
            return None

    def attempt(
        self, program: Op, route: Route, coverage: Coverage | None = None, seconds: float = 0
    ) -> Trial:
        """Judge a run, if any rule that `coverage` watches fires. It goes on until it can be read.

        With `seconds`, the limits are generous.
        """
        route, rule = self.readable(route), coverage.rule if coverage else ""
        trial = self._attempt(Log(program, route, needs=rule), coverage, seconds)
        while trial.outcome == "unread" and any(route.rules[route.last + 1 :]):
            self._doubt[route.last] += 1
            route = self.readable(route.until(route.last + 1))
            further = self._attempt(Log(program, route, needs=rule), None, seconds)
            trial = further if further.outcome in ("unread", "passed", "failed") else trial
        return trial

    def readable(self, route: Route) -> Route:
        """Extend a route to the first stage whose result `meaning` may well read."""
        later = [n for n in range(route.last, len(route.rules)) if n < 0 or route.rules[n]]
        hopeful = (n for n in later if self._doubt[n] < tuning.FEW)
        return route.until(next(hopeful, max(later, default=route.last)))

    def _attempt(self, log: Log, coverage: Coverage | None, seconds: float) -> Trial:
        oracle, program, route, rule = self.oracle, log.program, log.route, log.needs
        # The cheaper of the two comes first, since it may save the other.
        is_cheap = oracle.meter.work * self._runs <= self._running * oracle.reads
        reading = oracle.original(program, seconds) if is_cheap else None
        if not (reading if is_cheap else oracle.admits(program)):
            return Trial(log, "undefined")
        # Verifying takes much of the time, so most runs leave it for the end.
        is_thorough = bool(seconds) or self._runs % tuning.FEW == 0 or not self.subject.meaning
        error = self._run(log, coverage, seconds, is_thorough)
        if isinstance(error, VerificationError) and len(log.rounds) > 1 and not is_thorough:
            error = self._run(log := Log(program, route, needs=rule), None, seconds, True)
        if isinstance(error, VerificationError) and not log.rounds:
            oracle.obstacle = partial("the verifiers say: {}".format, error.message)
            return Trial(log, "invalid")
        if rule and not (error or log.has_fired(rule)):
            return Trial(log, "idle", reading or Reading())
        if not (reading := reading or oracle.original(program, seconds)):
            return Trial(log, "undefined")
        if isinstance(error, Stuck):
            number = log.rounds[-1].number if log.rounds else route.last
            fault = Fault("raises" if error.ended_process else "loops", number, cause=error)
            return Trial(log, "failed", reading, fault=fault)
        trial = self._judged(log, reading, log.rounds[: -1 if error else None], seconds)
        return self._with_error(trial, error) if error and not trial.fault else trial

    def _run(
        self, log: Log, coverage: Coverage | None, seconds: float, is_thorough: bool
    ) -> Stuck | VerificationError | None:
        steps, size = tuning.PATIENT_STEPS if seconds else tuning.STEPS, size_of(log.program)
        steps += tuning.STEPS_FOR_AN_OP * min(size, tuning.PATIENT_STEPS)
        run = partial(self.replay.execute, log, "each" if is_thorough else "ends", steps)
        try:
            call = partial(coverage.of, partial(run, coverage), is_run=True) if coverage else run
            log.result = self.guard.call(call, seconds or None)
        except (Stuck, MemoryError) as error:
            return error if isinstance(error, Stuck) else Stuck(error)
        changed = sum(1 for x in log.rounds if x.after and x.firings for _ in walk(x.after))
        ops = (3 + len(log.rounds)) * size + (5 if is_thorough else 3) * changed
        work = tuning.WORK_TO_RUN + tuning.WORK_FOR_AN_OP * ops
        work += tuning.WORK_TO_FIRE * len(log.firings)
        self._runs, self._running = self._runs + 1, self._running + work
        self.charged += work + (len(coverage.points) if coverage else 0)
        found = next((x for x in log.result.report.diagnostics if x.severity == "error"), None)
        frames = traceback.walk_tb(getattr(log.result.cause, "__traceback__", None))
        if found and any(is_core(x) and x.f_code.co_name in ("config", "state") for x, _ in frames):
            raise Unconfigured(found.message)
        return found

    def _judged(self, log: Log, reading: Reading, rounds: Sequence[Round], seconds: float) -> Trial:
        """The last result that can be read decides. If it is wrong, look for the first that is."""
        seen, words = list[tuple[Round, Comparison]](), len(self.oracle.words)
        for each, after in reversed([(x, x.after) for x in rounds if x.firings and x.after]):
            found = self.oracle.compare(log.program, reading, after, seconds)
            if found.error:
                self.incomparable.setdefault(type(found.error), (found.error, log))
            # The evaluator may refuse IR that a required rewrite has yet to make legal.
            last = self.replay.last_to_finish(each.number)
            later = [x.verdict for y, x in seen[:1] if y.number <= last]
            is_finished_later = later and (each.is_lowering or "fails" in later)
            if found.verdict == "raises" and (last > log.route.last or is_finished_later):
                found = found._replace(verdict="unread")
            seen.insert(0, (each, found))
            self._doubt[each.number] -= tuning.MANY * (found.verdict != "unread")
            if found.verdict == "holds":
                break
        if len(self.oracle.words) > words and any(x.after.errors for _, x in seen):
            return self._judged(log, reading, rounds, seconds)  # It does read such ops, then.
        if window := first_break(log, [(each, x.verdict) for each, x in seen]):
            found, number = dict(seen)[window.rounds[-1]], window.rounds[-1].number
            cause = found.after.errors.get(found.input)
            what = window.firings, window.after, cause, None, window, found
            return Trial(log, "failed", reading, fault=Fault("changes-meaning", number, *what))
        good = seen[0][0].firings[-1].step if seen and seen[0][1].verdict == "holds" else 0
        return Trial(log, "unread" if log.firings[good:] else "passed", reading, log.firings[:good])

    def _with_error(self, trial: Trial, error: VerificationError) -> Trial:
        last = trial.log.rounds[-1]
        is_rejected = last.after is not None and (error.blame or not error.rule)
        if not (kind := _KINDS.get(error.code, "invalid-ir" if is_rejected else None)):
            return replace(trial, outcome="refused")
        firings = last.firings[len(last.firings) // 2 :] if kind == "loops" else last.firings
        cause = trial.log.result.cause if kind == "raises" else None
        fault = Fault(kind, last.number, firings, last.after if is_rejected else None, cause, error)
        return replace(trial, outcome="failed", fault=fault)
