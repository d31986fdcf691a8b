"""Putting the outcome of a search into words."""

from collections import Counter
from collections.abc import Iterator

from srdatalog.ir.core import Op, format_ir
from srdatalog.ir.core._base import brief, clip, describe_exception, with_hint
from srdatalog.ir.core._registry import defined_at

from .._isolation.guard import Stuck
from ..findings import Finding, RuleReport
from .inquest import Charge
from .search import Search
from .trials import PATIENCE, Fault


def report_on(search: Search) -> RuleReport:
    subject, inquest = search.subject, search.inquest
    charges = [inquest.findings[rule] for rule in subject.rules if rule in inquest.findings]
    findings = tuple(_finding(search, charge) for charge in charges)
    unexplained = tuple(_finding(search, charge) for charge in inquest.unexplained)
    problems = tuple(_problems(search))
    reached = {*search.fired, *inquest.findings}
    return RuleReport(
        findings=findings,
        unexplained=unexplained,
        never_fired=tuple(rule for rule in subject.rules if rule not in reached),
        problems=problems,
        warnings=tuple(_warnings(search)),
        checked={rule: search.compared[rule] for rule in subject.rules},
        programs=search.bench.verdicts.total() - search.bench.verdicts["invalid"],
        seed=subject.seed,
        effort=subject.effort,
        ok=not (findings or unexplained or problems),
    )


def _finding(search: Search, charge: Charge) -> Finding:
    trial, [rule, *others], fault = charge.trial, charge.rules, charge.trial.fault
    assert fault is not None
    has_meaning = search.subject.meaning is not None
    finding = Finding(
        rule=rule,
        kind=fault.kind,
        message=_storable(_message(fault, others)),
        hint=_hint(search, charge),
        others=tuple(others),
        stage=fault.stage,
        rule_location=defined_at(search.subject.rules[rule].apply),
        program=_text(trial.program),
        result=_text(fault.result) if fault.result else None,
        meaning_before=_storable(str(trial.reading)) if has_meaning else None,
        meaning_after=_storable(str(fault.reading)) if fault.reading else None,
        pipeline=search.bench.routes.pipeline(trial.route),
    )
    return finding._with_ops(trial.program, fault.result)


def _message(fault: Fault, others: list[str]) -> str:
    if fault.kind == "changes-meaning":
        return "changes the meaning"
    if isinstance(fault.cause, Stuck):
        return str(fault.cause) if fault.cause.ended_process else f"runs for over {PATIENCE:g} s"
    if fault.kind == "raises" and fault.cause:
        return f"raises {describe_exception(fault.cause)}"
    if fault.kind == "loops":
        return "fires for ever" + (f", in turn with {', '.join(others)}" if others else "")
    assert fault.diagnostic is not None
    return f"gives invalid IR: {clip(fault.diagnostic.message, 400)} [{fault.diagnostic.code}]"


def _hint(search: Search, charge: Charge) -> str | None:
    trial, bench = charge.trial, search.bench
    assert trial.fault is not None
    if (
        charge.rules[0] not in search.inquest.findings
        or search.inquest.findings[charge.rules[0]] is not charge
    ):
        return "to have the rule named, let meaning read the IR in between, half-lowered IR too"
    if charge.is_by_elimination:
        others = ", ".join(x for x in trial.fault.suspects if x != charge.rules[0])
        return f"found by elimination: {others} also fired, but passed without it"
    if trial.fault.kind == "raises" and not trial.fault.is_exhaustion:
        after_all = search.inquest.adjusted(bench.routes.after_all(trial.route))
        if after_all != trial.route and bench.attempt(trial.program, after_all).fault is None:
            return "an optional rewrite hides this; if the rule relies on that, mark it as required"
    return None


def _problems(search: Search) -> Iterator[str]:
    """Say why a search has checked nothing."""
    bench, verdicts = search.bench, search.bench.verdicts
    if search.generator.stock.programs:
        return
    if verdicts["undefined"]:
        problem = f"no program has a meaning; most often: {_commonest(bench.oracle.obstacles)}"
        hint = "check the evaluator, give seeds= that it reads, or compare meanings with agree="
    elif verdicts["invalid"]:
        problem = f"the verifiers reject every program; most often: {_commonest(bench.rejections)}"
        hint = "give valid programs as seeds=, or values for fields as data="
    else:
        obstacles = search.generator.obstacles
        problem = "no program could be made" + (f": {_commonest(obstacles)}" if obstacles else "")
        hint = "check that root= can be built from the source's ops, or give seeds= or data="
    yield _storable(with_hint(problem, hint))


def _warnings(search: Search) -> Iterator[str]:
    inquest = search.inquest
    if (stock := search.generator.stock).programs and not stock.telling:
        problem = "every program that was made has the same meaning, so a change would hardly show"
        yield with_hint(problem, "give programs that do something as seeds=")
    unread = [x for x in search.subject.rules if search.fired[x] and not search.compared[x]]
    if unread := [rule for rule in unread if rule not in inquest.findings]:
        yield f"fired, but no result could be judged: {', '.join(unread)}"
    if search.refused:
        problem = "the pipeline refuses some valid programs"
        yield _storable(f"{problem}; most often: {_commonest(search.refused)}")
    for stage, count in inquest.given_up.items():
        problem = f'stage "{stage}" ran out of steps, time or memory'
        yield f"{problem} on {count:,} programs, which were skipped"
    if unfit := search.stocker.unfit_seeds:
        yield f"{unfit} of the seeds are invalid or have no meaning, and were not used"


def _commonest(reasons: Counter[str]) -> str:
    return clip(reasons.most_common(1)[0][0], 400)


def _text(program: Op) -> str:
    try:
        return _storable(format_ir(program))
    except Exception:  # Invalid IR may hold anything.
        return brief(program)


def _storable(text: str) -> str:
    return text.encode(errors="backslashreplace").decode()
