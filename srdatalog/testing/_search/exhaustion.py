"""Runs that use up their steps, time, memory or stack. A right rule may, as on `10 ** 10 ** 10`."""

import traceback
from dataclasses import replace

from srdatalog.ir.core import Op
from srdatalog.ir.core._registry import layers

from .._isolation.guard import Stuck
from .._programs.spots import spots
from .trials import Bench, Trial

_MODEST = 256  # On numbers up to this, no rule has an excuse.
_STEPS_FOLLOWED = 30


def confirmed(bench: Bench, trial: Trial) -> Trial | None:
    """Return the failure with its suspects, if neither the limits nor the input explain it."""
    assert trial.fault is not None
    if trial.fault.is_exhaustion and not _stays_modest(bench, trial):
        return None
    patient = bench.attempt(trial.program, trial.route, is_patient=True)
    if (fault := patient.fault) is None or not (fault.is_exhaustion or fault.kind == "loops"):
        return None
    if not trial.fault.is_exhaustion:
        return trial
    if fault.suspects or not isinstance(fault.cause, Stuck):
        return patient
    running = _running(bench, patient, fault.cause)
    return replace(patient, fault=replace(fault, running=running)) if running else None


def is_modest(program: Op) -> bool:
    values = (spot.value for spot in spots(program, once=True))
    return all(abs(value) <= _MODEST for value in values if isinstance(value, int))


def _stays_modest(bench: Bench, trial: Trial) -> bool:
    """Follow a run step by step, since small numbers may be folded into large ones first."""
    built = [trial.program]
    for steps in range(_STEPS_FOLLOWED):
        if not all(map(is_modest, built)):
            return False
        try:
            log = bench.run(trial.program, trial.route, steps=steps)
        except Stuck:
            return steps > 0  # Or else it is a verifier that hangs.
        if len(log.firings) < steps:
            break
        built = [op for firing in log.firings[-1:] for op in firing.result]
    return True


def _running(bench: Bench, trial: Trial, stuck: Stuck) -> list[str]:
    """Return the rule that was at work. Of a process that was killed, only the stage is known."""
    names = trial.route.rules[trial.route.last]
    if stuck.cause is None:
        return list(names)
    entries = [(x, layers(bench.subject.rules[x].apply)[-1]) for x in names]
    for frame, _ in reversed(list(traceback.walk_tb(stuck.cause.__traceback__))):
        if found := [x for x, f in entries if getattr(f, "__code__", None) is frame.f_code]:
            return found
    return []
