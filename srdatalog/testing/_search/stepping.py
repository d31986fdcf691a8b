"""Finding the firing that changes the meaning, where `meaning` reads the programs in between."""

from collections.abc import Sequence

from .._isolation.guard import Stuck
from .oracle import Comparison
from .trials import Bench, Trial

_MOST_STEPS = 60
_CONTROLS = 5  # Runs that end well, in which it must have judged some step rightly.


def faulty_step(bench: Bench, trial: Trial, passed: Sequence[Trial]) -> str | None:
    """Return the rule whose firing changes the meaning, if the evaluator can be trusted to tell.

    It is trusted if, in the runs that have `passed`, it never sees a change on the way.
    """
    fault = trial.fault
    if fault is None or fault.kind != "changes-meaning" or len(trial.log.firings) > _MOST_STEPS:
        return None
    first, last = fault.firings[0].step, fault.firings[-1].step
    verdicts = [*(_at_step(bench, trial, step) for step in range(first, last)), "different"]
    at = verdicts.index("different")
    if (at and verdicts[at - 1] != "same") or "same" in verdicts[at:]:
        return None
    suspects, controls = set(fault.suspects), 0
    for other in passed:
        steps = [x.step for x in other.log.firings[:_MOST_STEPS][:-1] if x.rule in suspects]
        if "different" in (seen := [_at_step(bench, other, step) for step in steps]):
            return None
        controls += "same" in seen
    return fault.firings[at].rule if controls >= _CONTROLS else None


def _at_step(bench: Bench, trial: Trial, step: int) -> Comparison:
    try:
        log = bench.run(trial.program, trial.route, steps=step)
    except Stuck:
        return "unknown"
    is_lowering = bool(log.stages) and log.stages[-1].kind == "lowering"
    if not log.result.report.ok or (is_lowering and not log.shows_all_steps()):
        return "unknown"
    reading = bench.oracle.read(program := log.result.program)
    if reading.error is not None:
        return "unknown"
    return bench.oracle.compare(trial.program, trial.reading, program, reading)
