"""Running one program along one route, and saying what came of it."""

import copy
import traceback
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, TypeAlias, TypeVarTuple

from srdatalog.ir.core import Firing, Observer, Op, VerificationError
from srdatalog.ir.core._base import is_core

from .._isolation.forking import Refusal
from .._isolation.guard import Guard, Stuck
from .._programs.spots import Unfit, size_of
from ..findings import Kind
from ..replay import Log, StageEnd
from .oracle import Oracle, Reading
from .routes import Route, Routes
from .subject import Subject

_Ts = TypeVarTuple("_Ts")
Case: TypeAlias = tuple[str, type[Op]]  # A rule, and the class of an op that it fired on.
Verdict: TypeAlias = Literal[
    "invalid",  # The verifiers reject the program.
    "undefined",  # It has no meaning.
    "idle",  # The rule in question did not fire, so nothing more was asked.
    "refused",  # A stage did not take it, which is no rule's fault.
    "unread",  # `meaning` cannot read the result.
    "passed",
    "failed",
]

PATIENCE = 5.0  # Seconds, after which a rule is taken to hang.
MAKING = 300  # The work of making one program.
_HANG = 30_000
_LINES_PER_WORK = 10  # Of the evaluator.
_PATIENT_STEPS = 20_000
_KINDS: dict[str, Kind] = {
    "rule-raised": "raises",
    "no-fixpoint": "loops",
    "bad-result": "invalid-ir",
    "undeclared-dialect": "invalid-ir",
}
_NAMING = ("rule-raised", "undeclared-dialect", "field-type")  # The driver knows whose these are.


@dataclass(frozen=True)
class Fault:
    """What went wrong in the `firings` after the last program that was known to be good."""

    kind: Kind
    stage: str
    firings: Sequence[Firing] = ()
    result: Op | None = None
    reading: Reading | None = None  # That of the result.
    diagnostic: VerificationError | None = None
    cause: BaseException | None = None
    running: Sequence[str] = ()  # The rules of which one was running when it got stuck.

    @property
    def cases(self) -> list[Case]:
        found = [(firing.rule, type(firing.op)) for firing in self.firings]
        if (named := self.diagnostic) and named.rule and not named.blame and named.op:
            found.append((named.rule, type(named.op)))  # It has failed before it could fire.
        return list(dict.fromkeys(found))

    @property
    def suspects(self) -> list[str]:
        if self.diagnostic and self.diagnostic.rule and self.diagnostic.code in _NAMING:
            return [self.diagnostic.rule]
        return list(dict.fromkeys(self.running or (rule for rule, _ in self.cases)))

    @property
    def is_exhaustion(self) -> bool:
        """Tell whether time, memory or the stack ran out, as it may for a right rule too."""
        return isinstance(self.cause, Stuck | MemoryError | RecursionError | OverflowError)


@dataclass(frozen=True)
class Trial:
    program: Op
    route: Route
    verdict: Verdict
    log: Log = field(default_factory=Log)
    reading: Reading = field(default_factory=Reading)  # That of the program.
    fault: Fault | None = None

    def has_fired(self, rule: str) -> bool:
        return any(firing.rule == rule for firing in self.log.firings)


class Unconfigured(Refusal, LookupError):
    """A rule has asked for a configuration or a state that was not given."""


class Bench:
    """`work` counts about a microsecond for each, but is the same on every machine."""

    def __init__(self, subject: Subject, guard: Guard) -> None:
        self.subject, self.guard = subject, guard
        self.routes, self.oracle = Routes(subject), Oracle(subject, guard)
        self.work = 0
        self._weight = 70 if subject.grammar.has_references else 35  # Of one op in one stage.
        self.rejections: Counter[str] = Counter()  # Why programs were invalid.
        self.verdicts: Counter[str] = Counter()

    @property
    def spent(self) -> int:
        """`work`, with that of the evaluator and of the calls that hung."""
        return self.work + self.oracle.lines // _LINES_PER_WORK + _HANG * self.guard.hangs

    def guarded(self, make: Callable[[*_Ts], Op | None], *arguments: *_Ts) -> Op | None:
        """Make a program, unless that fails or hangs: an op's own checks are a user's code too."""
        try:
            return self.guard.call(lambda: make(*arguments))
        except (Stuck, Unfit):
            return None

    def attempt(
        self,
        program: Op,
        route: Route,
        *,
        only_if: str | None = None,
        observers: Sequence[Observer] = (),
        is_patient: bool = False,
    ) -> Trial:
        """Judge a run, `only_if` a rule fires in it. It goes on until its result can be read."""
        trial = self._attempt(program, route, only_if, observers, is_patient)
        while trial.verdict == "unread" and (longer := trial.route.longer()):
            further = self._attempt(program, longer, only_if, (), is_patient)
            if further.verdict == "refused":
                break
            trial = further
        return trial

    def run(
        self,
        program: Op,
        route: Route,
        *,
        steps: int | None = None,
        observers: Sequence[Observer] = (),
        is_patient: bool = False,
    ) -> Log:
        """Run a program, perhaps only for some `steps`, or raise `Stuck`."""
        subject, log, size = self.subject, Log(steps), min(size_of(program), 10_000)

        def execute() -> None:
            log.result = subject.driver.execute(
                program,
                self.routes.pipeline(route),
                max_steps=(_PATIENT_STEPS if is_patient else 100) + 20 * size,
                state=copy.deepcopy(subject.state) if subject.state else (),
                observers=[log, *observers],
                config=subject.config,
            )

        try:
            self.guard.call(execute, PATIENCE if is_patient else None)
        except MemoryError as error:
            raise Stuck(error) from None
        self.work += (
            200 + self._weight * size * (1 + len(log.begun)) + 80 * min(len(log.firings), 1000)
        )
        return log

    def _attempt(
        self,
        program: Op,
        route: Route,
        only_if: str | None,
        observers: Sequence[Observer],
        is_patient: bool,
    ) -> Trial:
        seconds = PATIENCE if is_patient else None
        try:
            log = self.run(program, route, observers=observers, is_patient=is_patient)
        except Stuck as stuck:
            if (reading := self.oracle.original(program)) is None:
                return Trial(program, route, "undefined")
            stage = self.subject.pipeline.stages[route.last].name if route.rules else ""
            fault = Fault("raises" if stuck.ended_process else "loops", stage, cause=stuck)
            return Trial(program, route, "failed", reading=reading, fault=fault)
        error = next((x for x in log.result.report.diagnostics if x.severity == "error"), None)
        trial = Trial(program, route, "idle", log)
        if error and _is_unconfigured(log.result.cause):
            raise Unconfigured(error.message)
        if error and not log.begun:
            self.rejections[error.message] += 1
            return replace(trial, verdict="invalid")
        if only_if and not error and not trial.has_fired(only_if):
            return trial
        if (reading := self.oracle.original(program, seconds)) is None:
            return replace(trial, verdict="undefined")
        trial = replace(trial, reading=reading)
        return self._judge_error(trial, error) if error else self._judge_meaning(trial, seconds)

    def _judge_meaning(self, trial: Trial, seconds: float | None) -> Trial:
        program, result = trial.program, trial.log.result.program
        if result is program:
            return replace(trial, verdict="passed")
        reading = self.oracle.read(result, seconds)
        comparison = self.oracle.compare(program, trial.reading, result, reading)
        if comparison != "different":
            return replace(trial, verdict="passed" if comparison == "same" else "unread")
        *earlier, last = trial.log.ends
        good, fault = self._first_change(trial, [x for x in earlier if x.steps < last.steps])
        return replace(trial, verdict="failed", fault=fault or _change(trial, good, last, reading))

    def _judge_error(self, trial: Trial, error: VerificationError) -> Trial:
        log, stage = trial.log, trial.log.begun[-1]
        earlier = log.ends[: len(log.begun) - 1]
        _, fault = self._first_change(trial, earlier)
        is_verified = len(log.ends) == len(log.begun) and (error.blame or not error.rule)
        is_invalid = is_verified or error.code == "field-type"
        if not fault and (kind := _KINDS.get(error.code, "invalid-ir" if is_invalid else None)):
            firings = log.firings[earlier[-1].steps if earlier else 0 :]
            firings = firings[len(firings) // 2 :] if kind == "loops" else firings
            result = log.ends[-1].program if is_verified else None
            cause = log.result.cause if kind == "raises" else None
            fault = Fault(kind, stage.name, firings, result, diagnostic=error, cause=cause)
        return replace(trial, verdict="failed" if fault else "refused", fault=fault)

    def _first_change(self, trial: Trial, ends: Sequence[StageEnd]) -> tuple[int, Fault | None]:
        """Return the last step that is known to keep the meaning, and any change after it."""
        good = seen = 0
        for end in ends:
            if end.steps > seen:
                reading, seen = self.oracle.read(end.program), end.steps
                comparison = self.oracle.compare(trial.program, trial.reading, end.program, reading)
                if comparison == "different":
                    return good, _change(trial, good, end, reading)
                good = end.steps if comparison == "same" else good
        return good, None


def _change(trial: Trial, good: int, end: StageEnd, reading: Reading) -> Fault:
    stage, firings = trial.log.stages[end.steps - 1], trial.log.firings[good : end.steps]
    return Fault("changes-meaning", stage.name, firings, end.program, reading, cause=reading.error)


def _is_unconfigured(cause: BaseException | None) -> bool:
    frames = (frame for frame, _ in traceback.walk_tb(cause.__traceback__ if cause else None))
    return any(is_core(frame) and frame.f_code.co_name in ("config", "state") for frame in frames)
