"""Putting the outcome of a search into words."""

from collections import Counter
from collections.abc import Iterator
from textwrap import indent

from srdatalog.ir.core import Op, format_ir
from srdatalog.ir.core._base import clip, describe_exception, display_name, encodable, with_hint
from srdatalog.ir.core._registry import defined_at

from .. import _tuning as tuning
from .._isolation.guard import Stuck
from ..findings import Finding, RuleReport
from .oracle import shortened
from .search import Search
from .triage import Charge
from .trials import Fault


def report_on(search: Search) -> RuleReport:
    subject, triage, rules = search.subject, search.triage, search.subject.replay.rules
    findings = tuple(_finding(search, triage.findings[x]) for x in rules if x in triage.findings)
    unexplained = tuple(_finding(search, charge) for charge in triage.unexplained)
    failed = Counter({*triage.findings, *(x for each in triage.unexplained for x in each.rules)})
    checked = {rule: triage.judged[rule] + failed[rule] for rule in rules}
    never_fired = tuple(rule for rule in rules if not (checked[rule] or triage.fired[rule]))
    unjudged = [rule for rule in rules if not checked[rule] and rule not in subject.unchecked]
    problems = tuple(map(encodable, _problems(search, unjudged)))
    return RuleReport(
        findings=findings,
        unexplained=unexplained,
        never_fired=never_fired,
        problems=problems,
        warnings=tuple(map(encodable, _warnings(search))),
        checked=checked,
        unchecked=tuple(rule for rule in rules if not checked[rule] and rule in subject.unchecked),
        programs=triage.programs,
        seed=subject.seed,
        effort=subject.effort,
        solver=bool(subject.solver),
        ok=not (findings or unexplained or problems),
    )


def _finding(search: Search, charge: Charge) -> Finding:
    subject, (trial, fault, [rule, *others], _) = search.subject, charge
    number = fault.comparison.input if fault.comparison else min(trial.reading.values)
    finding = Finding(
        rule=rule,
        kind=fault.kind,
        message=encodable(_message(fault, others)),
        hint=_hint(search, charge),
        others=tuple(others),
        stage=subject.replay.stages[fault.stage].name,
        rule_location=defined_at(subject.replay.rules[rule].apply),
        program=_text(trial.log.program),
        result=_text(fault.result) if fault.result else None,
        input=next((encodable(shortened(x)) for x in subject.inputs[number]), None),
        meaning_before=encodable(trial.reading.spell(number)) if subject.meaning else None,
        meaning_after=encodable(fault.comparison.after.spell(number)) if fault.comparison else None,
        pipeline=subject.replay.excerpt(trial.log.route)[0],
    )
    return finding._with_ops(trial.log.program, fault.result)


def _message(fault: Fault, others: list[str]) -> str:
    if fault.kind == "changes-meaning":
        return "changes the meaning"
    if isinstance(fault.cause, Stuck):
        hangs = f"runs for over {tuning.PATIENCE:g} s"
        return str(fault.cause) if fault.cause.ended_process else hangs
    if fault.kind == "raises" and fault.cause:
        return f"raises {describe_exception(fault.cause)}"
    if fault.kind == "loops":
        return "fires for ever" + (f", in turn with {', '.join(others)}" if others else "")
    assert fault.diagnostic is not None
    return f"gives invalid IR: {clip(fault.diagnostic.message, 400)} [{fault.diagnostic.code}]"


def _hint(search: Search, charge: Charge) -> str | None:
    (_, fault, [rule, *_], is_by_elimination), replay = charge, search.subject.replay
    if search.triage.findings.get(rule) is not charge:
        return "to have the rule named, let meaning read the IR in between, half-lowered IR too"
    if is_by_elimination and rule in replay.optional:
        doubt = "meaning cannot read its result, so a later rule may be what mishandles that"
        return f"found by elimination: the program is compiled rightly without this rule; {doubt}"
    others = ", ".join(x for x in fault.suspects if x != rule)
    hint = f"found by elimination: {others} also fired, but passed without it"
    return hint if is_by_elimination else None


def _problems(search: Search, unjudged: list[str]) -> Iterator[str]:
    """Say what was not checked, and what to give so that it is."""
    runner, fired = search.runner, search.triage.fired
    if not search.generator.corpus.programs:
        why = search.seeding.obstacles or search.generator.obstacles or Counter(["none was made"])
        hint = "check the evaluator and root=, give valid programs as seeds=, or values as data="
        yield with_hint(f"no program has a meaning; most often: {_commonest(why)}", hint)
        return
    if not search.subject.replay.rules:
        yield with_hint("the pipeline has no rule to check", "plan it with the rules' dialects")
    for cls, (program, other) in search.uncommuting.items():
        problem = f"{display_name(cls)} is declared commutative, but these two differ in meaning"
        programs = "".join(f"\n{indent(_text(x), '    ')}" for x in (program, other))
        yield with_hint(f"{problem}:{programs}", "leave out commutative=")
    for error, log in runner.incomparable.values():
        rules = ", ".join(dict.fromkeys(firing.rule for firing in log.firings))
        raised, on = describe_exception(error), shortened(log.program)
        problem = f"comparing the meanings before and after {rules} raises {raised}\n  on: {on}"
        hint = "give agree= a function that returns true or false for any two meanings"
        yield with_hint(problem, hint)
    if rules := ", ".join(rule for rule in unjudged if not fired[rule]):
        hint = "give seeds= on which each fires, or more effort=, or else list it in unchecked="
        yield with_hint(f"never fired, so not checked: {rules}", hint)
    if rules := ", ".join(rule for rule in unjudged if fired[rule]):
        hint = "let meaning read what these rules give, or list them in unchecked="
        yield with_hint(f"fired, but no result could be judged: {rules}", hint)


def _warnings(search: Search) -> Iterator[str]:
    subject, triage, corpus = search.subject, search.triage, search.generator.corpus
    if corpus.programs and not corpus.interesting:
        problem = "every program that was made has the same meaning, so a change would hardly show"
        yield with_hint(problem, "give programs that do something as seeds=")
    if rules := ", ".join(rule for rule in sorted(triage.unread) if triage.judged[rule]):
        yield f"meaning could not read some of the results of: {rules}"
    if triage.refused:
        yield f"the pipeline refuses some valid programs; most often: {_commonest(triage.refused)}"
    for number, count in triage.given_up.items():
        problem = f'stage "{subject.replay.stages[number].name}" ran out of steps, time or memory'
        yield f"{problem} on {count:,} programs, which were skipped"
    if unfit := len(subject.seeds) - len(search.seeding.seeds):
        yield f"{unfit} of the seeds are invalid or have no meaning, and were not used"
    if subject.solver is None:
        problem = "z3 is not installed, so a fault that needs several exact numbers may be missed"
        yield with_hint(problem, "pip install z3-solver, or pass solver=False")


def _commonest(reasons: Counter[str]) -> str:
    return clip(reasons.most_common(1)[0][0], 400)


def _text(program: Op) -> str:
    try:
        return encodable(format_ir(program))
    except Exception:  # Invalid IR may hold anything.
        return shortened(program)
