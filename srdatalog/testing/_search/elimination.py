"""Naming one of the rules that only run together, as the lowerings of a stage do.

A failing program uses a few *cases*: a rule, on a class of op. A case is *cleared* by a program
that passes and that depends on it, so `Sub` is left if `Sub(1, 2)` fails, but `Add(1, 2)` passes.
Failures that have suspects in common are put down to what they all share.
"""

from collections.abc import Iterator, Sequence
from itertools import count
from typing import NamedTuple

from srdatalog.ir.core import Firing, Op, children, rename_binders, walk, walk_paths
from srdatalog.ir.core._ops import bound_by, layout_of, references

from .._programs.generator import Generator
from .._programs.naming import closed_namespaces
from .._programs.spots import ANY_OP, Spot, size_of
from .trials import Bench, Case, Fault, Trial
from .windows import Windows

_KEPT = 6  # Passing runs, for each set of cases.
_EXAMINED = 80  # Passing runs, for each case that is to be cleared.
_CHANGES = 12  # To a leaf, before it is taken not to matter.
_LOOKING = {"ancestors", "enclosing", "given", "inherited", "lookup", "parent", "state"}
# Rules that share one of these work as one: each may hold up its end of another agreement.
_CHANNELS = ({"state"}, {"given"}, {"ancestors", "enclosing", "inherited", "lookup"})


class Verdict(NamedTuple):
    trial: Trial
    rules: list[str]  # The likeliest first.
    is_certain: bool


class Ledger:
    """The passing runs, and the `failures` of which none has all the cases of another."""

    def __init__(self, bench: Bench, generator: Generator, windows: Windows) -> None:
        self.failures: list[Trial] = []
        self._bench, self._generator, self._windows = bench, generator, windows
        self._passed: dict[frozenset[Case], list[Trial]] = {}
        self._cleared: dict[Case, bool] = {}

    def passed(self, trial: Trial) -> None:
        if 0 < len(trial.log.firings) < 40:
            cases = frozenset((firing.rule, type(firing.op)) for firing in trial.log.firings)
            kept = self._passed.setdefault(cases, [])
            kept.append(trial)
            if len(kept) > _KEPT:
                kept.remove(max(kept[1:-1], key=lambda each: size_of(each.program)))

    def failed(self, trial: Trial) -> None:
        self.failures = [x for x in self.failures if not _cases(trial) < _cases(x)] + [trial]

    def explains(self, fault: Fault) -> bool:
        return bool(fault.cases) and any(
            set() < _cases(x) <= set(fault.cases) for x in self.failures
        )

    def samples(self, trial: Trial) -> list[Trial]:
        """Return passing runs, those that are most like a failed one first."""
        cases = _cases(trial)
        ranked = sorted(self._passed, key=lambda each: (-len(each & cases), len(each)))
        return [other for each in ranked[:40] for other in self._passed[each][-2:]]

    def eliminate(self, failures: Sequence[Trial]) -> Iterator[Verdict]:
        groups: list[tuple[list[Trial], list[Case]]] = []
        for trial in sorted(failures, key=lambda each: size_of(each.program)):
            suspects = self._suspects(trial)
            for trials, common in groups:
                if shared := [case for case in common if case in suspects]:
                    trials.append(trial)
                    common[:] = shared
                    break
            else:
                groups.append(([trial], suspects))
        for trials, common in groups:
            fault, rules = trials[0].fault, list(dict.fromkeys(rule for rule, _ in common))
            assert fault is not None
            rivals = [x[0] for x, _ in groups if x[0].fault and x[0].fault.stage == fault.stage]
            if len(rules) == 1 and not self._is_widespread(rivals):
                yield Verdict(trials[0], rules, True)
            else:
                yield Verdict(trials[0], list(dict.fromkeys([*rules, *fault.suspects])), False)

    def _suspects(self, trial: Trial) -> list[Case]:
        assert trial.fault is not None
        cases, wrappers = trial.fault.cases, _wrappers(trial)
        suspects = [x for x in cases if wrappers.get(x, self._is_suspect(x, trial))]
        if not [case for case in suspects if case not in wrappers]:
            suspects += [x for x in cases if x not in wrappers and not self._is_basic(x)]
        misled = self._misled_by_names(trial)
        if misled and set(misled) <= set(suspects):
            suspects = misled
        mentions = self._bench.subject.mentions
        for channel in _CHANNELS:
            if any(channel & mentions[rule].names for rule, _ in suspects):
                suspects += [x for x in cases if channel & mentions[x[0]].names]
        return list(dict.fromkeys(suspects))

    def _is_suspect(self, case: Case, trial: Trial) -> bool:
        """A rule that looks up a name may be right under some binders, and wrong under others."""
        rule, cls = case
        if not (layout_of(cls).references and closed_namespaces([cls])):
            return not self._is_cleared(case)
        binders = sum(bool(bound_by(at.op)) for at in walk_paths(trial.program))
        uses = (at for at in walk_paths(trial.program) if type(at.op) is cls)
        if any(0 < sum(bool(bound_by(x[0])) for x in at.ancestors()) < binders for at in uses):
            return False  # The failure needs a binder that the rule cannot see.
        is_looking = bool(self._bench.subject.mentions[rule].names & _LOOKING)
        return is_looking or not self._is_cleared(case)

    def _misled_by_names(self, trial: Trial) -> list[Case]:
        """If the program passes with distinct names, return the cases that then act otherwise."""
        program, numbers = trial.program, count()
        for namespace in {x.mark.namespace: 0 for op in walk(program) for x in bound_by(op)}:
            program = rename_binders(program, namespace, lambda old: f"{old}{next(numbers)}")
        renamed = self._bench.attempt(program, trial.route)
        ours, theirs = trial.log.firings, renamed.log.firings
        if renamed.verdict != "passed" or [x.rule for x in ours] != [x.rule for x in theirs]:
            return []
        pairs = zip(_own_parts(ours), _own_parts(theirs), ours, strict=True)
        return [(x.rule, type(x.op)) for one, other, x in pairs if one != other]

    def _is_basic(self, case: Case) -> bool:
        """Tell whether a case is that of a literal, or of another leaf that passes on its own."""
        return not layout_of(case[1]).operand_fields and self._is_cleared(case)

    def _is_widespread(self, failures: Sequence[Trial]) -> bool:
        """If more cases fail than pass, the fault is likelier in what they all build on."""
        if len(failures) < 2 or (fault := failures[0].fault) is None:
            return False
        routes = self._bench.routes
        stage = routes.whole.rules[routes.number_of(fault.stage)]
        failing = set[Case]().union(*map(_cases, failures))
        others = {x for cases in self._passed for x in cases if x[0] in stage and x not in failing}
        return sum(map(self._is_cleared, sorted(others, key=str))) < len(failures)

    def _clean(self, case: Case) -> list[frozenset[Case]]:
        """Return the sets of cases, with that one, in which no program has failed."""
        failing = list(filter(None, map(_cases, self.failures)))
        return [x for x in self._passed if case in x and not any(each <= x for each in failing)]

    def _is_cleared(self, case: Case) -> bool:
        if case not in self._cleared:
            self._cleared[case] = self._has_witness(case)
        return self._cleared[case]

    def _has_witness(self, case: Case) -> bool:
        trials = [
            trial for cases in sorted(self._clean(case), key=len) for trial in self._passed[cases]
        ]
        return any(map(self._depends_on_all, trials[:_EXAMINED]))

    def _depends_on_all(self, trial: Trial) -> bool:
        """Tell whether each part of a program bears on its meaning, so that none is dead code."""
        ops = list(walk(trial.program))
        bound = {x.key for op in ops for x in bound_by(op) if not isinstance(x.mark.over, type)}
        if not bound <= {key for op in ops for key in references(op)}:
            return False
        found = self._generator.spots(trial.program)
        leaves = [x for x in found if isinstance(x.value, Op) and not children(x.value)]
        return all(self._windows.shows(leaf, trial.reading, _CHANGES) for leaf in leaves)


def _cases(trial: Trial) -> set[Case]:
    return set(trial.fault.cases if trial.fault else ())


def _own_parts(firings: Sequence[Firing]) -> Iterator[list[object]]:
    """For each firing, yield the classes and the data of the ops that it was the first to hold."""
    seen: set[int] = set()
    for firing in firings:
        seen.update(map(id, walk(firing.op)))
        new = [op for result in firing.result for op in walk(result) if id(op) not in seen]
        seen.update(map(id, new))
        yield [
            (type(op), [getattr(op, x.name) for x in layout_of(type(op)).data_fields]) for op in new
        ]


def _wrappers(trial: Trial) -> dict[Case, bool]:
    """Say whether to suspect the lowering of a root such as `Module`, if its result shows that.

    Every program has that case, so no program can clear it or single it out.
    """
    assert trial.fault is not None
    roots = {id(trial.program), *(id(end.program) for end in trial.log.ends)}
    results = {id(firing.op): firing.result for firing in trial.fault.firings}

    def code_of(op: Op) -> list[Op]:
        return [x for new in results[id(op)] for x in code_of(new)] if id(op) in results else [op]

    found = {}
    for firing in trial.fault.firings:
        stage, op = trial.log.stages[firing.step - 1], firing.op
        places = (x.sort for x in Spot(op, ANY_OP).inside() if x.sort.holds_ops)
        may_nest = any(sort.accepts(op) or sort.accepts((op,)) for sort in places)
        if (
            stage.kind == "lowering"
            and id(op) in roots
            and not may_nest
            and len(firing.result) == 1
        ):
            [new] = firing.result
            wanted = [
                type(x) for child in children(op) if id(child) in results for x in code_of(child)
            ]
            given = (type(x) for place in walk_paths(new) for x in code_of(place.op))
            if not all(cls in given for cls in wanted):
                found[firing.rule, type(op)] = (
                    True  # It drops or reorders the code of its operands.
                )
            elif (
                wanted
                and len(children(new)) <= len(wanted)
                and not layout_of(type(new)).data_fields
            ):
                found[firing.rule, type(op)] = False  # It only holds that code.
    return found
